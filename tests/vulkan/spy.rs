//! A `vkGetInstanceProcAddr` between the profiler and the loader, which notes what passes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::mem::transmute;
use std::sync::Mutex;

use crate::prelude::*;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    Timestamp,
    BeginLabel(String),
    EndLabel,
    BeginRendering,
    EndRendering,
    /// The copy in `Gpu::work`.
    Work,
}

type Function = unsafe extern "system" fn();

thread_local! {
    static CALLS: RefCell<Vec<(vk::CommandBuffer, Call)>> = RefCell::default();
}

/// The loader's trampolines, which serve every instance and device alike.
static NEXT: Mutex<BTreeMap<CString, Function>> = Mutex::new(BTreeMap::new());

/// The size of each query pool that a live device has created.
static POOLS: Mutex<BTreeMap<vk::Device, Vec<u32>>> = Mutex::new(BTreeMap::new());

pub fn rig(builder: Builder) -> Rig {
    let capture = Capture::new(patient(builder));
    // SAFETY: the function forwards to the loader, which `load` keeps loaded.
    let entry = unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    };
    let gpu = Gpu::new(capture.watch(entry), &Config::default());
    gpu.assume_risky_labels();
    paced(Rig { gpu, capture })
}

/// Takes what this thread has recorded into the command buffer.
pub fn calls(cmd: vk::CommandBuffer) -> Vec<Call> {
    CALLS.with_borrow_mut(|calls| {
        let calls = calls.extract_if(.., |(into, _)| *into == cmd);
        calls.map(|(_, call)| call).collect()
    })
}

pub fn timestamps(cmd: vk::CommandBuffer) -> usize {
    calls(cmd)
        .iter()
        .filter(|call| **call == Call::Timestamp)
        .count()
}

/// The open labels at each piece of work, as a debugger would show them. They must balance.
pub fn label_paths(cmd: vk::CommandBuffer) -> Vec<String> {
    let (mut open, mut paths) = (Vec::new(), Vec::new());
    for call in calls(cmd) {
        match call {
            Call::BeginLabel(name) => open.push(name),
            Call::EndLabel => drop(open.pop().expect("a label was ended twice")),
            Call::Work => paths.push(open.join("/")),
            Call::Timestamp | Call::BeginRendering | Call::EndRendering => {}
        }
    }
    assert!(open.is_empty(), "left open: {open:?}");
    paths
}

pub fn pool_sizes(gpu: &Gpu) -> Vec<u32> {
    let pools = POOLS.lock().unwrap();
    pools.get(&gpu.device.handle()).cloned().unwrap_or_default()
}

fn note(cmd: vk::CommandBuffer, call: Call) {
    CALLS.with_borrow_mut(|calls| calls.push((cmd, call)));
}

macro_rules! spies {
    ($($name:ident: $kind:ident, |$($arg:ident: $type:ty),*| $(-> $result:ty)? $before:block)*) => {
        $(
            #[allow(non_snake_case, unused_unsafe)]
            unsafe extern "system" fn $name($($arg: $type),*) $(-> $result)? {
                let next = NEXT.lock().unwrap()[&CString::new(stringify!($name)).unwrap()];
                // SAFETY: the arguments are valid for the command, and `next` is that command.
                unsafe {
                    $before
                    transmute::<Function, vk::$kind>(next)($($arg),*)
                }
            }
        )*

        const SPIED: &[&str] = &[$(stringify!($name)),*];

        fn spy(name: &CStr) -> Option<Function> {
            // SAFETY: the caller casts it back to the type that goes with the name.
            unsafe {
                match name.to_str().ok()?.trim_end_matches("KHR") {
                    $(stringify!($name) => Some(transmute::<vk::$kind, Function>($name)),)*
                    _ => None,
                }
            }
        }
    };
}

spies! {
    vkCmdWriteTimestamp: PFN_vkCmdWriteTimestamp,
    |cmd: vk::CommandBuffer, stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32| {
        note(cmd, Call::Timestamp);
    }
    vkCmdWriteTimestamp2: PFN_vkCmdWriteTimestamp2,
    |cmd: vk::CommandBuffer, stage: vk::PipelineStageFlags2, pool: vk::QueryPool, query: u32| {
        note(cmd, Call::Timestamp);
    }
    vkBeginCommandBuffer: PFN_vkBeginCommandBuffer,
    |cmd: vk::CommandBuffer, info: *const vk::CommandBufferBeginInfo<'_>| -> vk::Result {
        // A command buffer that has been freed may have had this handle.
        calls(cmd);
    }
    vkCmdBeginDebugUtilsLabelEXT: PFN_vkCmdBeginDebugUtilsLabelEXT,
    |cmd: vk::CommandBuffer, label: *const vk::DebugUtilsLabelEXT<'_>| {
        let name = (*label).label_name_as_c_str().unwrap();
        note(cmd, Call::BeginLabel(name.to_string_lossy().into_owned()));
    }
    vkCmdEndDebugUtilsLabelEXT: PFN_vkCmdEndDebugUtilsLabelEXT,
    |cmd: vk::CommandBuffer| {
        note(cmd, Call::EndLabel);
    }
    vkCmdBeginRendering: PFN_vkCmdBeginRendering,
    |cmd: vk::CommandBuffer, info: *const vk::RenderingInfo<'_>| {
        note(cmd, Call::BeginRendering);
    }
    vkCmdEndRendering: PFN_vkCmdEndRendering,
    |cmd: vk::CommandBuffer| {
        note(cmd, Call::EndRendering);
    }
    vkCmdCopyBuffer: PFN_vkCmdCopyBuffer,
    |cmd: vk::CommandBuffer, from: vk::Buffer, to: vk::Buffer, count: u32,
     regions: *const vk::BufferCopy| {
        note(cmd, Call::Work);
    }
    vkCreateQueryPool: PFN_vkCreateQueryPool,
    |device: vk::Device, info: *const vk::QueryPoolCreateInfo<'_>,
     allocator: *const vk::AllocationCallbacks<'_>, pool: *mut vk::QueryPool| -> vk::Result {
        POOLS.lock().unwrap().entry(device).or_default().push((*info).query_count);
    }
    vkDestroyDevice: PFN_vkDestroyDevice,
    |device: vk::Device, allocator: *const vk::AllocationCallbacks<'_>| {
        POOLS.lock().unwrap().remove(&device);
    }
}

/// Hides `PROTECTED` from the driver, so that the profiler meets it on devices that lack it.
unsafe extern "system" fn create_command_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    let next = NEXT.lock().unwrap()[c"vkCreateCommandPool"];
    // SAFETY: the arguments are valid for the command, and `next` is that command.
    unsafe {
        let info = (*info).flags((*info).flags & !vk::CommandPoolCreateFlags::PROTECTED);
        transmute::<Function, vk::PFN_vkCreateCommandPool>(next)(device, &info, allocator, pool)
    }
}

/// The profiler writes no labels under a layer that can crash on them. The spy's tests record on
/// one thread and free no command buffer, which is safe, so it passes every layer off as a new one.
unsafe extern "system" fn enumerate_layers(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    layers: *mut vk::LayerProperties,
) -> vk::Result {
    let next = NEXT.lock().unwrap()[c"vkEnumerateDeviceLayerProperties"];
    // SAFETY: the arguments are valid for the command, `next` is that command, and it has written `count` layers.
    unsafe {
        let result = transmute::<Function, vk::PFN_vkEnumerateDeviceLayerProperties>(next)(
            physical, count, layers,
        );
        for index in 0..if layers.is_null() { 0 } else { *count as usize } {
            (*layers.add(index)).spec_version = vk::HEADER_VERSION_COMPLETE;
        }
        result
    }
}

fn intercept(name: &CStr, found: vk::PFN_vkVoidFunction) -> vk::PFN_vkVoidFunction {
    let found = found?;
    // SAFETY: the caller casts it back to the type that goes with the name.
    Some(unsafe {
        match name.to_bytes() {
            b"vkGetDeviceProcAddr" => {
                transmute::<vk::PFN_vkGetDeviceProcAddr, Function>(get_device_proc_addr)
            }
            b"vkCreateCommandPool" => {
                transmute::<vk::PFN_vkCreateCommandPool, Function>(create_command_pool)
            }
            b"vkEnumerateDeviceLayerProperties" => {
                transmute::<vk::PFN_vkEnumerateDeviceLayerProperties, Function>(enumerate_layers)
            }
            _ => spy(name).unwrap_or(found),
        }
    })
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let loader = load();
    // SAFETY: the caller passes a valid instance or null, and a C string.
    unsafe {
        let wanted = CStr::from_ptr(name);
        if wanted == c"vkGetDeviceProcAddr" && !instance.is_null() {
            for name in SPIED.iter().chain(&[
                "vkGetDeviceProcAddr",
                "vkCreateCommandPool",
                "vkEnumerateDeviceLayerProperties",
            ]) {
                let name = CString::new(*name).unwrap();
                let next = loader.get_instance_proc_addr(instance, name.as_ptr());
                NEXT.lock().unwrap().extend(next.map(|next| (name, next)));
            }
        }
        intercept(wanted, loader.get_instance_proc_addr(instance, name))
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let next = NEXT.lock().unwrap()[c"vkGetDeviceProcAddr"];
    // SAFETY: the caller passes a valid device and a C string.
    unsafe {
        let next = transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(next);
        intercept(CStr::from_ptr(name), next(device, name))
    }
}
