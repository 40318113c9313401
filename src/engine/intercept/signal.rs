//! `vkSignalSemaphore`, which may end a queue's gap.
//!
//! During the call, the resolver does not look for completed work. Older validation layers note a
//! signal only after the call. If another thread sees the work that it released complete before
//! that, they stall for ten seconds and report an error.

use std::sync::atomic::Ordering::SeqCst;

use ash::vk;

use super::device;
use super::forward::call;
use crate::model::GapCause;

pub(super) unsafe extern "system" fn signal<const I: usize>(
    handle: vk::Device,
    info: *const vk::SemaphoreSignalInfo<'_>,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let signal = || call!(next, vk::PFN_vkSignalSemaphore, handle, info);
    let Some(device) = device else {
        return signal();
    };
    device.guard(|| {
        // SAFETY: the application's signal info is valid.
        let (info, now) = (unsafe { &*info }, device.profiler.options.clock.now());
        if let Some(semaphore) = device.semaphore(info.semaphore) {
            semaphore.signal(info.value, GapCause::Host, Some(now));
        }
    });
    device.raw.host_signals.fetch_add(1, SeqCst);
    let result = signal();
    device.raw.host_signals.fetch_sub(1, SeqCst);
    device.observe(result)
}
