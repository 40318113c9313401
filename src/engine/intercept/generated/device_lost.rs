//! The commands that are wrapped only because they may report a lost device.
//!
//! Written by `cargo xtask generate` from vk.xml 1.4.366. Do not edit.

use std::ffi::c_void;

use ash::vk;

crate::engine::intercept::device_lost::device_lost_wrappers! {
    vkAcquireNextImage2KHR(device: vk::Device, pAcquireInfo: *const vk::AcquireNextImageInfoKHR, pImageIndex: *mut u32) -> vk::Result;
    vkAcquireNextImageKHR(device: vk::Device, swapchain: vk::SwapchainKHR, timeout: u64, semaphore: vk::Semaphore, fence: vk::Fence, pImageIndex: *mut u32) -> vk::Result;
    vkCreateSharedSwapchainsKHR(device: vk::Device, swapchainCount: u32, pCreateInfos: *const vk::SwapchainCreateInfoKHR, pAllocator: *const vk::AllocationCallbacks, pSwapchains: *mut vk::SwapchainKHR) -> vk::Result;
    vkDeviceWaitIdle(device: vk::Device) -> vk::Result;
    vkGetEventStatus(device: vk::Device, event: vk::Event) -> vk::Result;
    vkGetFenceStatus(device: vk::Device, fence: vk::Fence) -> vk::Result;
    vkGetPastPresentationTimingEXT(device: vk::Device, pPastPresentationTimingInfo: *const c_void, pPastPresentationTimingProperties: *mut c_void) -> vk::Result;
    vkGetPastPresentationTimingGOOGLE(device: vk::Device, swapchain: vk::SwapchainKHR, pPresentationTimingCount: *mut u32, pPresentationTimings: *mut vk::PastPresentationTimingGOOGLE) -> vk::Result;
    vkGetQueryPoolResults(device: vk::Device, queryPool: vk::QueryPool, firstQuery: u32, queryCount: u32, dataSize: usize, pData: *mut c_void, stride: vk::DeviceSize, flags: vk::QueryResultFlags) -> vk::Result;
    vkGetRefreshCycleDurationGOOGLE(device: vk::Device, swapchain: vk::SwapchainKHR, pDisplayTimingProperties: *mut vk::RefreshCycleDurationGOOGLE) -> vk::Result;
    vkGetSemaphoreCounterValue(device: vk::Device, semaphore: vk::Semaphore, pValue: *mut u64) -> vk::Result;
    vkGetSwapchainCounterEXT(device: vk::Device, swapchain: vk::SwapchainKHR, counter: vk::SurfaceCounterFlagsEXT, pCounterValue: *mut u64) -> vk::Result;
    vkGetSwapchainStatusKHR(device: vk::Device, swapchain: vk::SwapchainKHR) -> vk::Result;
    vkQueueSetPerfHintQCOM(queue: vk::Queue, pPerfHintInfo: *const c_void) -> vk::Result;
    vkQueueWaitIdle(queue: vk::Queue) -> vk::Result;
    vkWaitForFences(device: vk::Device, fenceCount: u32, pFences: *const vk::Fence, waitAll: vk::Bool32, timeout: u64) -> vk::Result;
    vkWaitForPresent2KHR(device: vk::Device, swapchain: vk::SwapchainKHR, pPresentWait2Info: *const c_void) -> vk::Result;
    vkWaitForPresentKHR(device: vk::Device, swapchain: vk::SwapchainKHR, presentId: u64, timeout: u64) -> vk::Result;
    vkWaitSemaphores(device: vk::Device, pWaitInfo: *const vk::SemaphoreWaitInfo, timeout: u64) -> vk::Result;
}
