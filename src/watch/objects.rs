//! Wrappers that learn what render passes, pipelines and query pools are, and what things are named.

use std::ffi::CStr;

use ash::vk::{self, Handle};
use smallvec::SmallVec;

use super::chain;
use super::device::{self, Device};
use super::forward::{array, call};
use crate::record::Topology;

/// Wraps a call that creates one object, with our part once it has succeeded.
macro_rules! create {
    ($($wrapper:ident($info:ty, $object:ty) => $part:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: vk::Device,
            info: *const $info,
            allocator: *const vk::AllocationCallbacks<'_>,
            object: *mut $object,
        ) -> vk::Result {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            let result = call!(
                next,
                unsafe extern "system" fn(vk::Device, *const $info, *const vk::AllocationCallbacks<'_>, *mut $object) -> vk::Result,
                handle, info, allocator, object
            );
            if let (Some(device), vk::Result::SUCCESS) = (device, result) {
                // SAFETY: the create info is valid, and the driver has written the handle.
                device.guard(|| unsafe {
                    let part: fn(&Device, &$info, $object) = $part;
                    part(&device, &*info, *object);
                });
            }
            result
        }
    )*};
}

/// Wraps a call that destroys one object, with our part first: the driver may reuse the handle.
macro_rules! destroy {
    ($($wrapper:ident($object:ty) => $part:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: vk::Device,
            object: $object,
            allocator: *const vk::AllocationCallbacks<'_>,
        ) {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            if let Some(device) = device {
                let part: fn(&Device, $object) = $part;
                device.guard(|| part(&device, object));
            }
            call!(next, unsafe extern "system" fn(vk::Device, $object, *const vk::AllocationCallbacks<'_>), handle, object, allocator);
        }
    )*};
}

create! {
    create_render_pass(vk::RenderPassCreateInfo<'_>, vk::RenderPass) => |device, info, pass| {
        let multiview = chain::find::<vk::RenderPassMultiviewCreateInfo<'_>>(info.p_next);
        let mut masks = SmallVec::from_slice(multiview.map_or(&[], |views| array(views.p_view_masks, views.subpass_count)));
        masks.resize(info.subpass_count as usize, 0);
        device.shared.render_passes.write().insert(pass, masks);
    };
    create_render_pass2(vk::RenderPassCreateInfo2<'_>, vk::RenderPass) => |device, info, pass| {
        let masks = array(info.p_subpasses, info.subpass_count).iter().map(|subpass| subpass.view_mask).collect();
        device.shared.render_passes.write().insert(pass, masks);
    };
    create_query_pool(vk::QueryPoolCreateInfo<'_>, vk::QueryPool) => |device, info, pool| {
        if info.query_type == vk::QueryType::PERFORMANCE_QUERY_KHR {
            device.performance_pools.write().insert(pool);
        }
    };
    create_swapchain(vk::SwapchainCreateInfoKHR<'_>, vk::SwapchainKHR)
        => |device, info, new| device.shared.hub.presents.replace(info.old_swapchain.as_raw(), Some(new.as_raw()));
}

destroy! {
    destroy_render_pass(vk::RenderPass) => |device, pass| drop(device.shared.render_passes.write().remove(&pass));
    destroy_query_pool(vk::QueryPool) => |device, pool| {
        device.performance_pools.write().remove(&pool);
    };
    destroy_pipeline(vk::Pipeline) => |device, pipeline| device.shared.pipelines.remove(pipeline);
    destroy_swapchain(vk::SwapchainKHR) => |device, old| device.shared.hub.presents.replace(old.as_raw(), None);
}

pub(super) unsafe extern "system" fn create_graphics_pipelines<const I: usize>(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(
        next,
        vk::PFN_vkCreateGraphicsPipelines,
        handle,
        cache,
        count,
        infos,
        allocator,
        pipelines
    );
    if let Some(device) = device {
        // SAFETY: the create infos are valid, and the driver writes every handle even if it fails.
        device.guard(|| unsafe {
            for (info, &pipeline) in array(infos, count).iter().zip(array(pipelines, count)) {
                if pipeline != vk::Pipeline::null() {
                    device.shared.pipelines.insert(
                        pipeline,
                        topology(&device, info).unwrap_or(Topology::UNKNOWN),
                    );
                }
            }
        });
    }
    result
}

/// Reads no pointer that Vulkan says is ignored, as it may dangle.
unsafe fn topology(device: &Device, info: &vk::GraphicsPipelineCreateInfo<'_>) -> Option<Topology> {
    use vk::GraphicsPipelineLibraryFlagsEXT as Part;

    // SAFETY: the caller promises a valid create info, and each pointer is read only where it counts.
    unsafe {
        let libraries = chain::find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next)
            .map_or(&[][..], |linked| {
                array(linked.p_libraries, linked.library_count)
            });
        let flags = chain::find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(info.p_next)
            .map_or(u64::from(info.flags.as_raw()), |flags| flags.flags.as_raw());
        let is_whole =
            libraries.is_empty() && flags & vk::PipelineCreateFlags2KHR::LIBRARY.as_raw() == 0;
        let parts = chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next);
        let has = |part| parts.map_or(is_whole, |parts| parts.flags.contains(part));

        if !has(Part::VERTEX_INPUT_INTERFACE) {
            let mut linked = libraries
                .iter()
                .map(|&library| device.shared.pipelines.topology(library));
            return linked.find(|&topology| topology != Topology::UNKNOWN);
        }
        let is_vertex = |stage: &vk::PipelineShaderStageCreateInfo<'_>| {
            stage.stage == vk::ShaderStageFlags::VERTEX
        };
        if has(Part::PRE_RASTERIZATION_SHADERS)
            && !array(info.p_stages, info.stage_count).iter().any(is_vertex)
        {
            return None;
        }
        let dynamic = info.p_dynamic_state.as_ref().map_or(&[][..], |state| {
            array(state.p_dynamic_states, state.dynamic_state_count)
        });
        let fixed = |state| {
            (!dynamic.contains(&state))
                .then(|| info.p_input_assembly_state.as_ref())
                .flatten()
        };
        Some(Topology::new(
            fixed(vk::DynamicState::PRIMITIVE_TOPOLOGY).map(|assembly| assembly.topology),
            fixed(vk::DynamicState::PRIMITIVE_RESTART_ENABLE)
                .map(|assembly| assembly.primitive_restart_enable != 0),
        ))
    }
}

pub(super) unsafe extern "system" fn set_name<const I: usize>(
    handle: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    // SAFETY: the application's handle and name info are valid; the name is null or a C string.
    let ((device, next), object, name) = unsafe {
        let name = (*info).p_object_name;
        (
            device::find(handle, I),
            &*info,
            if name.is_null() {
                c""
            } else {
                CStr::from_ptr(name)
            },
        )
    };
    if let (Some(device), vk::ObjectType::QUEUE) = (device, object.object_type)
        && let Some(lane) = device.lane(vk::Queue::from_raw(object.object_handle))
    {
        lane.rename(&name.to_string_lossy());
    }
    call!(next, vk::PFN_vkSetDebugUtilsObjectNameEXT, handle, info)
}
