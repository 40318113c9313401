//! Attaches breadcrumbs to the engine: each device gets a monitor, and perhaps a watchdog.

use std::sync::Arc;

use super::monitor::CrashReports;
use super::{fault, markers, watchdog};
use crate::engine::device::{DeviceRequest, PhysicalDevice};
use crate::engine::extension::{DeviceExtension, Extension, NewDevice};
use crate::engine::threads::spawn_own_thread;
use crate::engine::time::Parker;
use crate::model::NoticeKind;

impl Extension for CrashReports {
    fn request_features(&self, physical: &PhysicalDevice<'_>, request: &mut DeviceRequest<'_>) {
        markers::request_features(physical, self.settings.mechanism, request);
        fault::request_feature(physical, request);
    }

    unsafe fn attach(self: Arc<Self>, device: &NewDevice<'_>) -> Arc<dyn DeviceExtension> {
        // SAFETY: as the caller promises.
        let monitor = unsafe { self.add_monitor(device) };
        if let Err(error) = self.settings.check_file() {
            (device.raw.health).notice(NoticeKind::Sink, error.to_string());
        }
        if let Some(timeout) = self.settings.watchdog {
            let (weak, parker) = (
                Arc::downgrade(&monitor),
                Parker::new(&monitor.watchdog, device.clock),
            );
            spawn_own_thread("gpu-watchdog", &device.raw.health, move || {
                watchdog::run(&weak, parker, timeout);
            });
        }
        monitor
    }
}
