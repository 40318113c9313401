//! Hardware counters.

use std::sync::Arc;

use super::source::Source;
use crate::vulkan::Gpu;

/// The options of a request that only counter sources read.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {}

/// The device's source of hardware counters, or why it has none, with the remedy.
pub(super) fn open(gpu: &Arc<Gpu>, _: &Settings) -> Result<Box<dyn Source>, String> {
    Err(format!("{} offers no hardware counters", gpu.support.name))
}
