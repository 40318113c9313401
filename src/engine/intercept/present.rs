//! `vkQueuePresentKHR`, which ends frames.

use ash::vk;

use super::call_span::command;
use super::forward::call;
use super::waits::block;
use super::{device, frame_boundary};
use crate::model::WaitKind;

pub(super) unsafe extern "system" fn present<const I: usize>(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(queue, I) };
    let Some(device) = device else {
        return call!(next, vk::PFN_vkQueuePresentKHR, queue, info);
    };
    // The frame ends before the driver's call, which may block while other threads submit the next
    // frame's work.
    device.guard(|| {
        let profiler = &device.profiler;
        profiler.health.fail_point("present");
        // SAFETY: the application's present info is valid.
        if let Some(ending) = unsafe { frame_boundary::of_present(profiler, &*info) } {
            profiler.frames.end(ending);
        }
    });
    let command = command!("vkQueuePresentKHR");
    block(Some(&device), command, WaitKind::Present, || {
        call!(next, vk::PFN_vkQueuePresentKHR, queue, info)
    })
}
