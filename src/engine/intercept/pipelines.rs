//! Wrappers that learn a pipeline's shaders and topology.
//!
//! They read no pointer that Vulkan says is ignored, as it may dangle.

use std::ffi::c_void;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, Handle};

use super::device;
use super::forward::{array, call};
use super::objects::created;
use crate::engine::device::chain;
use crate::engine::device::newer::PipelineBinaryInfo;
use crate::engine::extension::NewObject;
use crate::engine::shared::{DeviceState, Topology};

macro_rules! create_pipelines {
    ($($wrapper:ident($info:ty, $function:ty) => $learn:ident;)*) => {$(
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
            let result = call!(next, $function, handle, cache, count, infos, allocator, pipelines);
            if let Some(device) = device {
                // SAFETY: the create infos are valid, and the driver writes every handle even if
                // it fails.
                device.guard(|| unsafe {
                    device.raw.health.fail_point("create pipeline");
                    let pairs = array(infos, count).iter().zip(array(pipelines, count));
                    for (info, &pipeline) in pairs.filter(|(_, pipeline)| !pipeline.is_null()) {
                        $learn(&device, info, pipeline);
                    }
                });
            }
            result
        }
    )*};
}

create_pipelines! {
    create_graphics(vk::GraphicsPipelineCreateInfo<'_>, vk::PFN_vkCreateGraphicsPipelines)
        => learn_graphics;
    create_compute(vk::ComputePipelineCreateInfo<'_>, vk::PFN_vkCreateComputePipelines)
        => learn_compute;
}

unsafe fn is_from_binaries(next: *const c_void) -> bool {
    // SAFETY: the caller promises a valid chain.
    unsafe { chain::find::<PipelineBinaryInfo>(next) }.is_some_and(|info| info.binary_count > 0)
}

unsafe fn learn_compute(
    device: &DeviceState,
    info: &vk::ComputePipelineCreateInfo<'_>,
    handle: vk::Pipeline,
) {
    let stages = std::slice::from_ref(&info.stage);
    // SAFETY: the caller promises a valid create info.
    unsafe {
        created(
            device,
            NewObject::Pipeline {
                handle,
                stages,
                libraries: &[],
                from_binaries: is_from_binaries(info.p_next),
            },
        );
    };
}

unsafe fn learn_graphics(
    device: &DeviceState,
    info: &vk::GraphicsPipelineCreateInfo<'_>,
    pipeline: vk::Pipeline,
) {
    // SAFETY: the caller promises a valid create info, and each pointer is read only where it
    // counts.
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
        let has = |part| parts.map_or(is_whole, |parts| parts.flags.intersects(part));
        let has_stages = has(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER);
        let stages = array(info.p_stages, if has_stages { info.stage_count } else { 0 });

        let mut linked = libraries
            .iter()
            .map(|&library| device.pipelines.topology(library));
        let is_mesh = stages
            .iter()
            .any(|stage| stage.stage == vk::ShaderStageFlags::MESH_EXT)
            || linked.clone().any(|topology| topology == Topology::MESH);
        let topology = if is_mesh {
            Some(Topology::MESH)
        } else if has(Part::VERTEX_INPUT_INTERFACE) {
            Some(own_topology(info))
        } else {
            linked.find(|&topology| topology != Topology::UNKNOWN)
        };
        device
            .pipelines
            .insert(pipeline, topology.unwrap_or(Topology::UNKNOWN));

        created(
            device,
            NewObject::Pipeline {
                handle: pipeline,
                stages,
                libraries,
                from_binaries: is_from_binaries(info.p_next),
            },
        );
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
