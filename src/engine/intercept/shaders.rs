//! Wrappers that create shaders, and the names and sizes of a pipeline's shaders.

use ash::vk;

use super::call_span::command;
use super::creation::{MAX_NAME, Request, create};
use super::device;
use super::forward::{array, call, string};
use super::objects::created;
use crate::engine::device::chain;
use crate::engine::objects::NewObject;
use crate::engine::shared::{DeviceState, ShaderModule};

impl Request {
    fn add_shader(&mut self, module: &str, entry: &str, bytes: usize) {
        self.bytes += bytes as u64;
        let names = &mut self.shaders;
        if names.len() <= MAX_NAME {
            let comma = if names.is_empty() { "" } else { ", " };
            let colon = if module.is_empty() { "" } else { ":" };
            names.extend([comma, module, colon, entry]);
            if names.len() > MAX_NAME {
                names.truncate(names.floor_char_boundary(MAX_NAME));
                names.push_str(" ...");
            }
        }
    }

    /// # Safety
    ///
    /// The stages are valid.
    pub(super) unsafe fn add_stages(
        &mut self,
        device: &DeviceState,
        stages: &[vk::PipelineShaderStageCreateInfo<'_>],
    ) {
        let modules = device.shader_modules.read();
        for stage in stages {
            // SAFETY: as the caller promises.
            let (entry, code, name) = unsafe {
                (
                    string(stage.p_name).to_string_lossy(),
                    chain::find::<vk::ShaderModuleCreateInfo<'_>>(stage.p_next),
                    chain::find::<vk::DebugUtilsObjectNameInfoEXT<'_>>(stage.p_next)
                        .map(|info| string(info.p_object_name).to_string_lossy()),
                )
            };
            match modules.get(&stage.module) {
                Some(module) => self.add_shader(&module.name, &entry, module.bytes),
                None => {
                    let bytes = code.map_or(0, |code| code.code_size);
                    self.add_shader(&name.unwrap_or_default(), &entry, bytes);
                }
            }
        }
    }
}

pub(super) unsafe extern "system" fn create_module<const I: usize>(
    handle: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the application's handle and create info are valid.
    let ((device, next), bytes) = unsafe { (device::find(handle, I), (*info).code_size) };
    let describe = |_: &DeviceState| Request {
        count: 1,
        bytes: bytes as u64,
        ..Request::default()
    };
    let call = || {
        call!(
            next,
            vk::PFN_vkCreateShaderModule,
            handle,
            info,
            allocator,
            module
        )
    };
    let command = command!("vkCreateShaderModule");
    // SAFETY: the driver writes the handle if it succeeds.
    let result = unsafe { create(device.as_deref(), command, module, describe, call) };
    if let (Some(device), vk::Result::SUCCESS) = (device, result) {
        // SAFETY: the create info is valid, and the driver has written the handle.
        device.guard(|| unsafe {
            device.raw.health.fail_point("create object");
            let name = String::new();
            (device.shader_modules.write()).insert(*module, ShaderModule { name, bytes });
            created(&device, NewObject::ShaderModule(*module, &*info));
        });
    }
    result
}

pub(super) unsafe extern "system" fn create_objects<const I: usize>(
    handle: vk::Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    shaders: *mut vk::ShaderEXT,
) -> vk::Result {
    // SAFETY: the application's handle and array are valid.
    let ((device, next), asked) = unsafe { (device::find(handle, I), array(infos, count)) };
    let describe = |_: &DeviceState| {
        let mut request = Request {
            count,
            ..Request::default()
        };
        for info in asked {
            let entry = match info.code_type {
                // SAFETY: SPIR-V comes with the name of its entry point.
                vk::ShaderCodeTypeEXT::SPIRV => unsafe { string(info.p_name) },
                _ => c"binary",
            };
            request.add_shader("", &entry.to_string_lossy(), info.code_size);
        }
        request
    };
    let call = || {
        call!(
            next,
            vk::PFN_vkCreateShadersEXT,
            handle,
            count,
            infos,
            allocator,
            shaders
        )
    };
    let command = command!("vkCreateShadersEXT");
    // SAFETY: the driver writes the handles if it succeeds.
    let result = unsafe { create(device.as_deref(), command, shaders, describe, call) };
    if let (Some(device), vk::Result::SUCCESS) = (device, result) {
        // SAFETY: the create infos are valid, and the driver has written the handles.
        device.guard(|| unsafe {
            for (info, &shader) in asked.iter().zip(array(shaders, count)) {
                created(&device, NewObject::Shader(shader, info));
            }
        });
    }
    result
}
