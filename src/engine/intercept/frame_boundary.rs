//! `VkFrameBoundaryEXT`, with which a program says where its frames end.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::device;
use super::forward::{array, call};
use crate::engine::device::chain;
use crate::engine::shared::{DeviceState, ProfilerShared};
use crate::model::Ending;

/// The id of the frame that a `pNext` chain marks as ending.
///
/// # Safety
///
/// The chain is valid.
unsafe fn ended_frame(chain: *const c_void) -> Option<u64> {
    // SAFETY: as the caller promises.
    let boundary = unsafe { chain::find::<vk::FrameBoundaryEXT<'_>>(chain) }?;
    let ends = (boundary.flags).contains(vk::FrameBoundaryFlagsEXT::FRAME_END);
    ends.then_some(boundary.frame_id)
}

/// Ends the frame if a batch of a call that has returned `result` marks its end, or if submits
/// are to end frames.
///
/// All batches of one call belong to one frame, so it ends once however many of them are marked.
///
/// # Safety
///
/// `chains`, the `pNext` of each batch, are valid.
pub(super) unsafe fn after_submit(
    device: Option<&DeviceState>,
    chains: impl DoubleEndedIterator<Item = *const c_void>,
    result: vk::Result,
) -> vk::Result {
    if let Some(device) = device.filter(|_| result == vk::Result::SUCCESS) {
        let profiler = &device.profiler;
        // SAFETY: as the caller promises.
        let marked = chains.rev().find_map(|chain| unsafe { ended_frame(chain) });
        device.guard(|| match marked {
            Some(id) => {
                profiler.presents.marked_in_submit(id);
                profiler.frames.end(Ending::Marked);
            }
            None if profiler.options.submits_per_frame > 0 => {
                profiler
                    .frames
                    .end_after(profiler.options.submits_per_frame);
            }
            None => {}
        });
    }
    result
}

/// How a present ends the frame, if it does.
///
/// # Safety
///
/// `info` is valid.
pub(super) unsafe fn of_present(
    profiler: &ProfilerShared,
    info: &vk::PresentInfoKHR<'_>,
) -> Option<Ending> {
    // SAFETY: as the caller promises.
    let (swapchains, marked) = unsafe {
        (
            array(info.p_swapchains, info.swapchain_count),
            ended_frame(info.p_next),
        )
    };
    let swapchains = swapchains.iter().map(|swapchain| swapchain.as_raw());
    match marked {
        Some(id) => (profiler.presents.ends_marked_frame(swapchains, id)).then_some(Ending::Marked),
        None => (profiler.presents.ends_frame(swapchains)).then_some(Ending::Present),
    }
}

pub(super) unsafe extern "system" fn bind_sparse<const I: usize>(
    queue: vk::Queue,
    count: u32,
    binds: *const vk::BindSparseInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(queue, I) };
    let result = call!(next, vk::PFN_vkQueueBindSparse, queue, count, binds, fence);
    let result = device
        .as_ref()
        .map_or(result, |device| device.observe(result));
    // SAFETY: the application's handle and array are valid.
    unsafe {
        let chains = array(binds, count).iter().map(|bind| bind.p_next);
        after_submit(device.as_deref(), chains, result)
    }
}
