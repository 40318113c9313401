//! The commands that the driver has, and what each needs in order to be handed out.

use std::collections::HashMap;
use std::ffi::{CStr, c_char};
use std::sync::LazyLock;

use ash::vk::{self, Handle as _};
use ash::{amd, ext, khr, nv};

use super::state::Handle;
use super::{breadcrumbs, performance, scopes};
use super::{buffers, clock, commands, creation, device, instance, memory, queries, submit, sync};

/// Takes a command buffer, microseconds and a tag.
pub const UNKNOWN_COMMAND: &CStr = c"vkCmdDrawFutureEXT";

#[derive(Clone, Copy)]
enum Needs {
    /// Vulkan 1.x.
    Core(u32),
    Instance(&'static CStr),
    Device(&'static CStr),
}

type Function = unsafe extern "system" fn();

macro_rules! table {
    ($($needs:expr => { $($name:ident: $function:path,)* })*) => {{
        // A constant, as the first call may come from a thread with little stack.
        const ROWS: &[(&str, Needs, *const ())] =
            &[$($((stringify!($name), $needs, $function as *const ()),)*)*];
        let rows = ROWS.iter();
        HashMap::from_iter(rows.map(|&(name, needs, function)| (name, (needs, erase(function)))))
    }};
}

fn erase(function: *const ()) -> Function {
    // SAFETY: it is a function, and whoever asks for it by name casts it to the name's type.
    unsafe { std::mem::transmute::<*const (), Function>(function) }
}

static TABLE: LazyLock<HashMap<&str, (Needs, Function)>> = LazyLock::new(|| {
    table! {
        Needs::Core(0) => {
            vkGetInstanceProcAddr: get_instance_proc_addr,
            vkGetDeviceProcAddr: get_device_proc_addr,
            vkEnumerateInstanceExtensionProperties: instance::enumerate_extensions,
            vkCreateInstance: instance::create,
            vkDestroyInstance: instance::destroy,
            vkEnumeratePhysicalDevices: instance::enumerate_physical_devices,
            vkEnumerateDeviceExtensionProperties: instance::enumerate_device_extensions,
            vkEnumerateDeviceLayerProperties: instance::enumerate_device_layers,
            vkGetPhysicalDeviceProperties: instance::get_properties,
            vkGetPhysicalDeviceFeatures: instance::get_features,
            vkGetPhysicalDeviceQueueFamilyProperties: instance::get_queue_families,
            vkGetPhysicalDeviceMemoryProperties: memory::get_properties,
            vkCreateDevice: creation::create_device,
            vkDestroyDevice: device::destroy,
            vkGetDeviceQueue: device::get_queue,
            vkCreateComputePipelines: device::create_compute_pipelines,
            vkCreateGraphicsPipelines: device::create_graphics_pipelines,
            vkCreateBuffer: memory::create_buffer,
            vkDestroyBuffer: memory::destroy_buffer,
            vkGetBufferMemoryRequirements: memory::get_requirements,
            vkAllocateMemory: memory::allocate,
            vkFreeMemory: memory::free,
            vkBindBufferMemory: memory::bind,
            vkMapMemory: memory::map,
            vkUnmapMemory: memory::unmap,
            vkCreateQueryPool: queries::create_pool,
            vkDestroyQueryPool: queries::destroy_pool,
            vkGetQueryPoolResults: queries::get_results,
            vkCreateFence: sync::create_fence,
            vkDestroyFence: sync::destroy_fence,
            vkResetFences: sync::reset_fences,
            vkGetFenceStatus: sync::get_fence_status,
            vkWaitForFences: sync::wait_for_fences,
            vkCreateSemaphore: sync::create_semaphore,
            vkDestroySemaphore: sync::destroy_semaphore,
            vkDeviceWaitIdle: sync::device_wait_idle,
            vkQueueWaitIdle: sync::queue_wait_idle,
            vkQueueSubmit: submit::submit,
            vkQueueBindSparse: breadcrumbs::bind_sparse,
            vkGetEventStatus: breadcrumbs::event_status,
            vkCreateCommandPool: buffers::create_pool,
            vkDestroyCommandPool: buffers::destroy_pool,
            vkResetCommandPool: buffers::reset_pool,
            vkAllocateCommandBuffers: buffers::allocate,
            vkFreeCommandBuffers: buffers::free,
            vkResetCommandBuffer: buffers::reset,
            vkBeginCommandBuffer: buffers::begin,
            vkEndCommandBuffer: buffers::end,
            vkCmdDispatch: commands::dispatch,
            vkCmdDraw: commands::draw,
            vkCmdCopyBuffer: commands::copy_buffer,
            vkCmdFillBuffer: commands::fill_buffer,
            vkCmdPipelineBarrier: commands::pipeline_barrier,
            vkCmdWriteTimestamp: commands::write_timestamp,
            vkCmdBeginQuery: scopes::begin_query,
            vkCmdEndQuery: scopes::end_query,
            vkCmdResetQueryPool: commands::reset_queries,
            vkCmdCopyQueryPoolResults: commands::copy_results,
            vkCmdExecuteCommands: commands::execute,
            vkCmdBeginTransformFeedbackEXT: commands::begin_transform_feedback,
            vkCmdBeginTransformFeedback2EXT: commands::begin_transform_feedback2,
            vkCmdExecuteGeneratedCommandsEXT: commands::execute_generated,
            vkCmdSetPerformanceMarkerINTEL: breadcrumbs::set_performance_marker,
            vkCmdSetPerformanceStreamMarkerINTEL: breadcrumbs::set_performance_stream_marker,
            vkCmdInitializeGraphScratchMemoryAMDX: commands::provisional,
            vkCmdDispatchGraphAMDX: commands::provisional,
            vkCmdDispatchGraphIndirectAMDX: commands::provisional,
            vkCmdDispatchGraphIndirectCountAMDX: commands::provisional,
            vkCmdDrawFutureEXT: commands::unknown,
        }
        Needs::Core(1) => {
            vkEnumerateInstanceVersion: instance::enumerate_version,
            vkGetPhysicalDeviceProperties2: instance::get_properties2,
            vkGetPhysicalDeviceFeatures2: instance::get_features2,
            vkGetDeviceQueue2: device::get_queue2,
        }
        Needs::Core(2) => {
            vkResetQueryPool: queries::reset,
            vkGetSemaphoreCounterValue: sync::get_semaphore_value,
            vkSignalSemaphore: sync::signal_semaphore,
            vkWaitSemaphores: sync::wait_semaphores,
        }
        Needs::Core(3) => {
            vkQueueSubmit2: submit::submit2,
            vkCmdBeginRendering: commands::begin_rendering,
            vkCmdEndRendering: commands::end_rendering,
        }
        Needs::Instance(khr::get_physical_device_properties2::NAME) => {
            vkGetPhysicalDeviceProperties2KHR: instance::get_properties2,
            vkGetPhysicalDeviceFeatures2KHR: instance::get_features2,
        }
        Needs::Instance(ext::debug_utils::NAME) => {
            vkCmdBeginDebugUtilsLabelEXT: commands::begin_label,
            vkCmdEndDebugUtilsLabelEXT: commands::end_label,
            vkSetDebugUtilsObjectNameEXT: device::set_object_name,
        }
        Needs::Device(ext::host_query_reset::NAME) => {
            vkResetQueryPoolEXT: queries::reset,
        }
        Needs::Device(khr::timeline_semaphore::NAME) => {
            vkGetSemaphoreCounterValueKHR: sync::get_semaphore_value,
            vkSignalSemaphoreKHR: sync::signal_semaphore,
            vkWaitSemaphoresKHR: sync::wait_semaphores,
        }
        Needs::Device(ext::calibrated_timestamps::NAME) => {
            vkGetPhysicalDeviceCalibrateableTimeDomainsEXT: instance::get_time_domains,
            vkGetCalibratedTimestampsEXT: clock::get_calibrated_timestamps,
        }
        Needs::Device(khr::calibrated_timestamps::NAME) => {
            vkGetPhysicalDeviceCalibrateableTimeDomainsKHR: instance::get_time_domains,
            vkGetCalibratedTimestampsKHR: clock::get_calibrated_timestamps,
        }
        Needs::Device(khr::performance_query::NAME) => {
            vkEnumeratePhysicalDeviceQueueFamilyPerformanceQueryCountersKHR: performance::enumerate_counters,
            vkGetPhysicalDeviceQueueFamilyPerformanceQueryPassesKHR: performance::get_passes,
            vkAcquireProfilingLockKHR: performance::acquire,
            vkReleaseProfilingLockKHR: performance::release,
        }
        Needs::Device(khr::swapchain::NAME) => {
            vkCreateSwapchainKHR: device::create_swapchain,
            vkDestroySwapchainKHR: device::destroy_swapchain,
            vkQueuePresentKHR: device::present,
            vkAcquireNextImageKHR: breadcrumbs::acquire,
            vkAcquireNextImage2KHR: breadcrumbs::acquire2,
            vkGetSwapchainStatusKHR: breadcrumbs::swapchain_status,
            vkWaitForPresentKHR: breadcrumbs::wait_for_present,
            vkWaitForPresent2KHR: breadcrumbs::wait_for_present2,
        }
        Needs::Device(amd::buffer_marker::NAME) => {
            vkCmdWriteBufferMarkerAMD: breadcrumbs::write_marker,
        }
        Needs::Device(nv::device_diagnostic_checkpoints::NAME) => {
            vkCmdSetCheckpointNV: breadcrumbs::set_checkpoint,
            vkGetQueueCheckpointDataNV: breadcrumbs::get_checkpoints,
        }
        Needs::Device(ext::device_fault::NAME) => {
            vkGetDeviceFaultInfoEXT: breadcrumbs::get_fault,
        }
    }
});

pub fn has(command: &str) -> bool {
    TABLE.contains_key(command)
}

/// # Safety
///
/// `name` must be a C string.
unsafe fn look_up(name: *const c_char) -> Option<(Needs, Function)> {
    // SAFETY: the caller vouches for the string.
    let name = unsafe { CStr::from_ptr(name) };
    TABLE.get(name.to_str().ok()?).copied()
}

pub unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let handle = std::ptr::with_exposed_provenance::<Handle>(instance.as_raw() as usize);
    // SAFETY: Vulkan requires a C string, and an instance that is valid or null.
    let ((needs, function), handle) = unsafe { (look_up(name)?, handle.as_ref()) };
    let state = handle.map_or_else(instance::current, |h| h.driver).lock();
    let instance = handle.and_then(|handle| state.instances.get(&handle.key));
    let gpu = &state.script.gpu;
    let present = match needs {
        Needs::Core(minor) => vk::api_version_minor(gpu.version) >= minor,
        Needs::Instance(extension) => instance?.has(extension),
        Needs::Device(extension) => gpu.extensions.contains(&extension),
    };
    present.then_some(function)
}

unsafe extern "system" fn get_device_proc_addr(
    handle: &Handle,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: Vulkan requires a C string.
    let (needs, function) = unsafe { look_up(name)? };
    let state = handle.driver.lock();
    let device = state.devices.get(&handle.key)?;
    let present = match needs {
        Needs::Core(minor) => vk::api_version_minor(device.instance.version) >= minor,
        Needs::Instance(extension) => device.instance.has(extension),
        Needs::Device(extension) => device.enabled.has(extension),
    };
    present.then_some(function)
}
