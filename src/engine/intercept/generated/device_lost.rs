//! The commands that are wrapped only because they may report a lost device.
//!
//! Written by `cargo xtask generate` from vk.xml 1.4.366. Do not edit.

use std::ffi::c_void;

use ash::vk;

crate::engine::intercept::device_lost::device_lost_wrappers! {
    vkCreateSharedSwapchainsKHR(device: vk::Device, swapchainCount: u32, pCreateInfos: *const vk::SwapchainCreateInfoKHR, pAllocator: *const vk::AllocationCallbacks, pSwapchains: *mut vk::SwapchainKHR) -> vk::Result;
    vkGetEventStatus(device: vk::Device, event: vk::Event) -> vk::Result;
    vkGetPastPresentationTimingEXT(device: vk::Device, pPastPresentationTimingInfo: *const c_void, pPastPresentationTimingProperties: *mut c_void) -> vk::Result;
    vkGetPastPresentationTimingGOOGLE(device: vk::Device, swapchain: vk::SwapchainKHR, pPresentationTimingCount: *mut u32, pPresentationTimings: *mut vk::PastPresentationTimingGOOGLE) -> vk::Result;
    vkGetRefreshCycleDurationGOOGLE(device: vk::Device, swapchain: vk::SwapchainKHR, pDisplayTimingProperties: *mut vk::RefreshCycleDurationGOOGLE) -> vk::Result;
    vkGetSwapchainCounterEXT(device: vk::Device, swapchain: vk::SwapchainKHR, counter: vk::SurfaceCounterFlagsEXT, pCounterValue: *mut u64) -> vk::Result;
    vkGetSwapchainStatusKHR(device: vk::Device, swapchain: vk::SwapchainKHR) -> vk::Result;
    vkQueueSetPerfHintQCOM(queue: vk::Queue, pPerfHintInfo: *const c_void) -> vk::Result;
}
