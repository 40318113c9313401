//! Hardware counters.

#[cfg(feature = "nvperf")]
mod nvperf;
mod performance_query;

use std::sync::Arc;

#[cfg(feature = "nvperf")]
pub(crate) use self::nvperf::{release_at_exit, release_device};

use super::request::Settings;
use super::source::Source;
use crate::study::device::StudyDevice;

const NVIDIA: u32 = 0x10de;

/// The device's source of hardware counters, or why it has none, with the remedy.
pub(super) fn open(
    device: &Arc<StudyDevice>,
    settings: &Settings,
) -> Result<Box<dyn Source>, String> {
    let (name, is_nvidia) = (&device.raw.support.name, device.handles.vendor_id == NVIDIA);
    #[cfg(feature = "nvperf")]
    if is_nvidia || settings.nvperf.library.is_some() {
        return nvperf::open(device, settings);
    }
    if is_nvidia {
        return Err(format!(
            "the hardware counters of {name} need the `nvperf` feature of tracing-vulkan"
        ));
    }
    if settings.locks_clocks {
        let message = format!(
            "the clocks of {name} are not locked: `Request::lock_clocks` is for NVIDIA GPUs"
        );
        device
            .raw
            .health
            .notice(crate::model::NoticeKind::Driver, message);
    }
    performance_query::open(device)
}
