//! Wrappers that learn a pipeline's shaders and topology.
//!
//! They read no pointer that Vulkan says is ignored, as it may dangle.

use std::ffi::CStr;
use std::hash::BuildHasher;
use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Part, Handle};
use rustc_hash::FxBuildHasher;

use super::chain;
use super::device::{self, Device};
use super::forward::{array, call};
use crate::engine::record::{Object, Topology};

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
                    let created = array(infos, count).iter().zip(array(pipelines, count));
                    for (info, &pipeline) in created.filter(|(_, pipeline)| !pipeline.is_null()) {
                        let name = format!("pipeline {:#x}", pipeline.as_raw());
                        let shaders = $learn(&device, info, pipeline);
                        device.shared.objects.insert(pipeline, Object::new(name, shaders));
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

/// A shader module goes by its code, as its handle is usually reused at once.
pub(super) unsafe fn module(info: &vk::ShaderModuleCreateInfo<'_>) -> Arc<Object> {
    // As bytes: drivers put up with the unaligned code that `include_bytes!` gives.
    // SAFETY: the caller promises a valid create info.
    let code = unsafe { array(info.p_code.cast::<u8>(), info.code_size as u32) };
    Object::new(
        format!("shader {:08x}", FxBuildHasher.hash_one(code) as u32),
        Vec::new(),
    )
}

unsafe fn shader(device: &Device, stage: &vk::PipelineShaderStageCreateInfo<'_>) -> Arc<Object> {
    // SAFETY: the caller promises a valid stage, whose name is a C string.
    let (inline, entry) = unsafe {
        (
            chain::find(stage.p_next).map(|info| module(info)),
            CStr::from_ptr(stage.p_name).to_string_lossy(),
        )
    };
    let module = inline
        .filter(|_| stage.module.is_null())
        .unwrap_or_else(|| device.shared.objects.get(stage.module));
    Object::new(
        format!(" ({} {entry})", format!("{:?}", stage.stage).to_lowercase()),
        vec![module],
    )
}

unsafe fn learn_compute(
    device: &Device,
    info: &vk::ComputePipelineCreateInfo<'_>,
    _: vk::Pipeline,
) -> Vec<Arc<Object>> {
    // SAFETY: the caller promises a valid create info.
    vec![unsafe { shader(device, &info.stage) }]
}

unsafe fn learn_graphics(
    device: &Device,
    info: &vk::GraphicsPipelineCreateInfo<'_>,
    pipeline: vk::Pipeline,
) -> Vec<Arc<Object>> {
    let shared = &device.shared;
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
        let has = |part| parts.map_or(is_whole, |parts| parts.flags.intersects(part));
        let has_stages = has(Part::PRE_RASTERIZATION_SHADERS | Part::FRAGMENT_SHADER);
        let stages = array(info.p_stages, if has_stages { info.stage_count } else { 0 });

        let is_mesh = stages
            .iter()
            .any(|stage| stage.stage == vk::ShaderStageFlags::MESH_EXT);
        let topology = if has(Part::VERTEX_INPUT_INTERFACE) && !is_mesh {
            Some(own_topology(info))
        } else {
            libraries
                .iter()
                .map(|&library| shared.pipelines.topology(library))
                .find(|&topology| topology != Topology::UNKNOWN)
        };
        shared
            .pipelines
            .insert(pipeline, topology.unwrap_or(Topology::UNKNOWN));

        let linked = libraries
            .iter()
            .flat_map(|&library| shared.objects.get(library).parts.clone());
        stages
            .iter()
            .map(|stage| shader(device, stage))
            .chain(linked)
            .collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_that_is_not_aligned_is_named_like_any_other() {
        let words = [0x0707_0707_u32; 9];
        let name = |offset| {
            let info = vk::ShaderModuleCreateInfo {
                p_code: words.as_ptr().wrapping_byte_add(offset),
                code_size: 32,
                ..Default::default()
            };
            // SAFETY: that many bytes follow.
            unsafe { module(&info) }.name()
        };
        assert_eq!(name(1), name(0));
    }
}
