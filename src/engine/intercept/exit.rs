//! Delivers the last frames and stops our threads, when the process exits with a device alive.
//!
//! `exit` runs the destructors of drivers, layers and Tracy while other threads go on. Windows
//! ends those threads first, and needs none of this.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::device;

/// How long an exit waits for the last frames.
const PATIENCE: Duration = Duration::from_secs(1);

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> c_int;
}

/// The process that has the threads. A child that it forks has the handler, but not them.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Call this for each new device: handlers run newest first, and its driver may have added some.
pub(super) fn arm() {
    OWNER.store(std::process::id(), Relaxed);
    // SAFETY: the handler does not unwind. If there is no room for it, there is nothing else to try.
    unsafe { atexit(at_exit) };
}

extern "C" fn at_exit() {
    // Once is enough, and this may have been registered many times.
    if OWNER.swap(0, Relaxed) == std::process::id() {
        for device in device::all() {
            device.guard(|| {
                let frames = &device.shared.profiler.frames;
                // Nobody is left to hear of an error.
                let _ = frames.flush_within(PATIENCE);
                frames.stop();
                device
                    .resolver
                    .lock()
                    .stop(&device.shared.profiler.options.clock, Duration::ZERO);
            });
        }
    }
}
