//! Tracy's own macros, from `tracy_cpp.cpp`. Only `scripts/bench.sh` links that in.

#![allow(unexpected_cfgs, reason = "the script sets `tracy_cpp`")]

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use testkit::rig::Gpu;
use testkit::stage::Stage;

use crate::contenders::Method;

/// The same as `Api` in the C++ file.
#[repr(C)]
struct Api {
    create: unsafe extern "C" fn(
        vk::PFN_vkGetPhysicalDeviceProperties,
        vk::PFN_vkGetDeviceProcAddr,
        vk::PhysicalDevice,
        vk::Device,
        vk::Queue,
        vk::CommandBuffer,
    ) -> *mut c_void,
    destroy: unsafe extern "C" fn(*mut c_void),
    collect: unsafe extern "C" fn(*mut c_void, vk::CommandBuffer),
    gpu_zones: unsafe extern "C" fn(*mut c_void, vk::CommandBuffer, u32),
    cpu_and_gpu_zones: unsafe extern "C" fn(*mut c_void, vk::CommandBuffer, u32),
    zones_with_fields: unsafe extern "C" fn(*mut c_void, vk::CommandBuffer, u32),
}

#[cfg(tracy_cpp)]
fn api() -> Option<&'static Api> {
    unsafe extern "C" {
        safe static TRACY_CPP: Api;
    }
    Some(&TRACY_CPP)
}

#[cfg(not(tracy_cpp))]
fn api() -> Option<&'static Api> {
    None
}

/// Which macros stand around each draw.
#[derive(Clone, Copy)]
pub enum Macros {
    Gpu,
    CpuAndGpu,
    /// The CPU zone also gets a number and a text.
    WithFields,
}

pub struct TracyCpp {
    api: &'static Api,
    context: *mut c_void,
    macros: Macros,
    _gpu: Arc<Gpu>,
}

impl TracyCpp {
    /// All of these must be on one driver, as the C++ file keeps one set of functions.
    pub fn new(gpu: &Arc<Gpu>, macros: Macros) -> Option<Self> {
        let api = api()?;
        let functions = gpu.instance.fp_v1_0();
        // SAFETY: the handles are one device's, and no other thread uses its queue.
        let context = unsafe {
            (api.create)(
                functions.get_physical_device_properties,
                functions.get_device_proc_addr,
                gpu.physical,
                gpu.device.handle(),
                gpu.queue().handle,
                gpu.allocate(gpu.queue()),
            )
        };
        Some(Self {
            api,
            context,
            macros,
            _gpu: gpu.clone(),
        })
    }
}

impl Method for TracyCpp {
    fn prepare(&mut self, stage: &Stage) {
        // SAFETY: the command buffer is recording, outside a pass.
        unsafe { (self.api.collect)(self.context, stage.cmd) };
    }

    fn zones(&mut self, stage: &Stage, count: u32) {
        let zones = match self.macros {
            Macros::Gpu => self.api.gpu_zones,
            Macros::CpuAndGpu => self.api.cpu_and_gpu_zones,
            Macros::WithFields => self.api.zones_with_fields,
        };
        // SAFETY: the command buffer is recording, in a pass with a pipeline bound.
        unsafe { zones(self.context, stage.cmd, count) };
    }
}

impl Drop for TracyCpp {
    fn drop(&mut self) {
        // SAFETY: the device is alive, and every frame has been waited for.
        unsafe { (self.api.destroy)(self.context) };
    }
}
