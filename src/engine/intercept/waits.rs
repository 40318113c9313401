//! Wrappers that only look for `VK_ERROR_DEVICE_LOST`, so that it is reported before they return.

use std::ffi::c_void;

use ash::vk;

use super::device;
use super::forward::call;

macro_rules! observe {
    ($($wrapper:ident($handle:ty $(, $argument:ident: $type:ty)*);)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: $handle,
            $($argument: $type),*
        ) -> vk::Result {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            let result = call!(
                next,
                unsafe extern "system" fn($handle, $($type),*) -> vk::Result,
                handle, $($argument),*
            );
            device.map_or(result, |device| device.observe(result))
        }
    )*};
}

observe! {
    device_idle(vk::Device);
    queue_idle(vk::Queue);
    bind_sparse(vk::Queue, count: u32, infos: *const c_void, fence: vk::Fence);
    fences(vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64);
    fence_status(vk::Device, fence: vk::Fence);
    event_status(vk::Device, event: vk::Event);
    semaphores(vk::Device, info: *const c_void, timeout: u64);
    semaphore_value(vk::Device, semaphore: vk::Semaphore, value: *mut u64);
    query_results(
        vk::Device, pool: vk::QueryPool, first: u32, count: u32, size: usize, data: *mut c_void,
        stride: vk::DeviceSize, flags: vk::QueryResultFlags
    );
    acquire(
        vk::Device, swapchain: vk::SwapchainKHR, timeout: u64, semaphore: vk::Semaphore,
        fence: vk::Fence, index: *mut u32
    );
    acquire2(vk::Device, info: *const c_void, index: *mut u32);
    swapchain_status(vk::Device, swapchain: vk::SwapchainKHR);
    presented(vk::Device, swapchain: vk::SwapchainKHR, id: u64, timeout: u64);
}
