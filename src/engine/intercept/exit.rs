//! Delivers the last frames and stops our threads, when the process exits with a device alive.
//!
//! `exit` runs the destructors of drivers, layers and Tracy while other threads go on. Windows
//! ends those threads first, and needs none of this.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::device;
use crate::engine::resolve::stop_resolver;
use crate::engine::threads::at_exit;

/// How long an exit waits for the last frames.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// The process that has the threads. A child that it forks has the handler, but not them.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Call this for each new device: handlers run newest first, and its driver may have added some.
pub(super) fn arm() {
    OWNER.store(std::process::id(), Relaxed);
    at_exit(flush_and_stop);
}

extern "C" fn flush_and_stop() {
    // The handler is registered once for each device. Only its first call does the work.
    if OWNER.swap(0, Relaxed) == std::process::id() {
        for device in device::all() {
            device.guard(|| {
                let frames = &device.profiler.frames;
                // Nobody is left to hear of an error.
                let _ = frames.flush_within(EXIT_TIMEOUT);
                frames.stop();
                stop_resolver(&device, Duration::ZERO);
            });
        }
    }
}
