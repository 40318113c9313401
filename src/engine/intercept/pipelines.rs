//! Wrappers that time the creation of pipelines, and learn their shaders and topology.
//!
//! They read no pointer that Vulkan says is ignored, as it may dangle.

use std::ffi::c_void;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, Handle};

use super::call_span::command;
use super::creation::{Request, create};
use super::device;
use super::forward::{array, call};
use super::objects::created;
use crate::engine::device::chain;
use crate::engine::device::newer::PipelineBinaryInfo;
use crate::engine::objects::NewObject;
use crate::engine::shared::{DeviceState, Topology};

macro_rules! create_pipelines {
    ($($wrapper:ident($info:ty, $function:ty) as $name:literal => $stages:expr, $learn:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            handle: vk::Device,
            cache: vk::PipelineCache,
            count: u32,
            infos: *const $info,
            allocator: *const vk::AllocationCallbacks<'_>,
            pipelines: *mut vk::Pipeline,
        ) -> vk::Result {
            // SAFETY: the application's handle is valid.
            let (device, next) = unsafe { device::find(handle, I) };
            let call = || call!(next, $function, handle, cache, count, infos, allocator, pipelines);
            // SAFETY: the create infos are valid, and the driver writes every handle.
            let result = unsafe {
                let describe = |device: &DeviceState| request(device, array(infos, count), $stages);
                create(device.as_deref(), command!($name), pipelines, describe, call)
            };
            if let Some(device) = device {
                // SAFETY: the create infos are valid, and the driver writes every handle even if
                // it fails.
                device.guard(|| unsafe {
                    device.raw.health.fail_point("create pipeline");
                    let pairs = array(infos, count).iter().zip(array(pipelines, count));
                    for (info, &pipeline) in pairs.filter(|(_, pipeline)| !pipeline.is_null()) {
                        let learn: unsafe fn(&DeviceState, &$info, vk::Pipeline) = $learn;
                        learn(&device, info, pipeline);
                    }
                });
            }
            result
        }
    )*};
}

create_pipelines! {
    create_graphics(vk::GraphicsPipelineCreateInfo<'_>, vk::PFN_vkCreateGraphicsPipelines)
        as "vkCreateGraphicsPipelines" => |info| graphics_stages(info), learn_graphics;
    create_compute(vk::ComputePipelineCreateInfo<'_>, vk::PFN_vkCreateComputePipelines)
        as "vkCreateComputePipelines" => |info| std::slice::from_ref(&info.stage), learn_compute;
    create_ray_tracing_nv(vk::RayTracingPipelineCreateInfoNV<'_>, vk::PFN_vkCreateRayTracingPipelinesNV)
        as "vkCreateRayTracingPipelinesNV" => |info| array(info.p_stages, info.stage_count), |_, _, _| ();
}

pub(super) unsafe extern "system" fn create_ray_tracing<const I: usize>(
    handle: vk::Device,
    deferred: vk::DeferredOperationKHR,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let call = || {
        call!(
            next,
            vk::PFN_vkCreateRayTracingPipelinesKHR,
            handle,
            deferred,
            cache,
            count,
            infos,
            allocator,
            pipelines
        )
    };
    let command = command!("vkCreateRayTracingPipelinesKHR");
    // SAFETY: the create infos are valid. A deferred call does not return `SUCCESS`.
    unsafe {
        let stages = |info: &vk::RayTracingPipelineCreateInfoKHR<'_>| {
            array(info.p_stages.cast(), info.stage_count)
        };
        let infos = array(infos, count);
        let describe = |device: &DeviceState| request(device, infos, stages);
        let result = create(device.as_deref(), command, pipelines, describe, call);
        if let (Some(device), vk::Result::SUCCESS) = (device, result) {
            for (info, &handle) in infos.iter().zip(array(pipelines, count)) {
                device.guard(|| learn(&device, handle, stages(info), &[], info.p_next));
            }
        }
        result
    }
}

unsafe fn request<'a, Info>(
    device: &DeviceState,
    infos: &'a [Info],
    stages: impl Fn(&'a Info) -> &'a [vk::PipelineShaderStageCreateInfo<'a>],
) -> Request {
    let mut request = Request {
        count: infos.len() as u32,
        ..Request::default()
    };
    for info in infos {
        // SAFETY: the caller promises valid stages.
        unsafe { request.add_stages(device, stages(info)) };
    }
    request
}

unsafe fn learn(
    device: &DeviceState,
    handle: vk::Pipeline,
    stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    libraries: &[vk::Pipeline],
    next: *const c_void,
) {
    // SAFETY: the caller promises valid stages, and a valid chain.
    unsafe {
        let binaries = chain::find::<PipelineBinaryInfo>(next);
        let pipeline = NewObject::Pipeline {
            handle,
            stages,
            libraries,
            from_binaries: binaries.is_some_and(|info| info.binary_count > 0),
        };
        created(device, pipeline);
    }
}

unsafe fn learn_compute(
    device: &DeviceState,
    info: &vk::ComputePipelineCreateInfo<'_>,
    handle: vk::Pipeline,
) {
    let stages = std::slice::from_ref(&info.stage);
    // SAFETY: the caller promises a valid create info.
    unsafe { learn(device, handle, stages, &[], info.p_next) };
}

unsafe fn libraries<'a>(info: &'a vk::GraphicsPipelineCreateInfo<'_>) -> &'a [vk::Pipeline] {
    // SAFETY: the caller promises a valid create info.
    unsafe {
        chain::find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next).map_or(&[], |linked| {
            array(linked.p_libraries, linked.library_count)
        })
    }
}

/// Whether the create info itself holds the state of any of these parts.
unsafe fn has_part(info: &vk::GraphicsPipelineCreateInfo<'_>, part: Part) -> bool {
    // SAFETY: the caller promises a valid create info.
    unsafe {
        let flags = chain::find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(info.p_next)
            .map_or(u64::from(info.flags.as_raw()), |flags| flags.flags.as_raw());
        let is_whole = libraries(info).is_empty()
            && flags & vk::PipelineCreateFlags2KHR::LIBRARY.as_raw() == 0;
        let parts = chain::find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next);
        parts.map_or(is_whole, |parts| parts.flags.intersects(part))
    }
}

unsafe fn graphics_stages<'a>(
    info: &'a vk::GraphicsPipelineCreateInfo<'_>,
) -> &'a [vk::PipelineShaderStageCreateInfo<'a>] {
    // SAFETY: the caller promises a valid create info, whose stages count only in these parts.
    unsafe {
        match has_part(
            info,
            Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER,
        ) {
            true => array(info.p_stages, info.stage_count),
            false => &[],
        }
    }
}

unsafe fn learn_graphics(
    device: &DeviceState,
    info: &vk::GraphicsPipelineCreateInfo<'_>,
    pipeline: vk::Pipeline,
) {
    // SAFETY: the caller promises a valid create info, and each pointer is read only where it
    // counts.
    unsafe {
        let (libraries, stages) = (libraries(info), graphics_stages(info));
        let mut linked = libraries
            .iter()
            .map(|&library| device.pipelines.topology(library));
        let is_mesh = stages
            .iter()
            .any(|stage| stage.stage == vk::ShaderStageFlags::MESH_EXT)
            || linked.clone().any(|topology| topology == Topology::MESH);
        let topology = if is_mesh {
            Some(Topology::MESH)
        } else if has_part(info, Part::VERTEX_INPUT_INTERFACE) {
            Some(own_topology(info))
        } else {
            linked.find(|&topology| topology != Topology::UNKNOWN)
        };
        device
            .pipelines
            .insert(pipeline, topology.unwrap_or(Topology::UNKNOWN));

        learn(device, pipeline, stages, libraries, info.p_next);
    }
}

unsafe fn own_topology(info: &vk::GraphicsPipelineCreateInfo<'_>) -> Topology {
    // SAFETY: the caller promises a valid create info that has vertex input state.
    unsafe {
        let dynamic = info.p_dynamic_state.as_ref().map_or(&[][..], |state| {
            array(state.p_dynamic_states, state.dynamic_state_count)
        });
        let fixed = |state| {
            if dynamic.contains(&state) {
                None
            } else {
                info.p_input_assembly_state.as_ref()
            }
        };
        Topology::new(
            fixed(vk::DynamicState::PRIMITIVE_TOPOLOGY).map(|assembly| assembly.topology),
            fixed(vk::DynamicState::PRIMITIVE_RESTART_ENABLE)
                .map(|assembly| assembly.primitive_restart_enable != 0),
        )
    }
}
