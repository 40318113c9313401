//! `vkQueuePresentKHR`, which ends frames.

use ash::vk::{self, Handle};

use super::device;
use super::forward::{array, call};
use crate::engine::frames::Ending;

pub(super) unsafe extern "system" fn present<const I: usize>(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    // SAFETY: the application's handle and present info are valid.
    let ((device, next), swapchains) = unsafe {
        (
            device::find(queue, I),
            array((*info).p_swapchains, (*info).swapchain_count),
        )
    };
    let Some(device) = device else {
        return call!(next, vk::PFN_vkQueuePresentKHR, queue, info);
    };
    // The frame ends before the driver's call, which may block while other threads submit the next
    // frame's work.
    device.guard(|| {
        let profiler = &device.profiler;
        profiler.health.fail_point("present");
        if profiler
            .presents
            .ends_frame(swapchains.iter().map(|swapchain| swapchain.as_raw()))
        {
            profiler.frames.end(Ending::Present);
        }
    });
    device.observe(call!(next, vk::PFN_vkQueuePresentKHR, queue, info))
}
