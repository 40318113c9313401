//! Instances, and what the physical device says about itself.

use std::ffi::{CStr, CString};

use ash::khr;
use ash::vk::{self, Handle as _};

use super::gpu::Gpu;
use super::state::{CURRENT, Chain, Handle, Ignored, Out, Outcome, Shared, Stop};
use super::state::{enumerate, known, names};

#[derive(Clone)]
pub struct Instance {
    physical_device: u64,
    /// The lower of what the application asked for and what the GPU has.
    pub version: u32,
    pub extensions: Vec<CString>,
}

impl Instance {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
    }

    pub fn require_properties2(&self) -> Outcome {
        let present = self.version >= vk::API_VERSION_1_1
            || self.has(khr::get_physical_device_properties2::NAME);
        rule!(present, "needs 1.1 or get_physical_device_properties2");
        Ok(())
    }
}

pub fn current() -> &'static Shared {
    CURRENT.get().expect("`Driver::entry` ran on this thread")
}

pub fn check_extensions(asked: &[CString], offered: &[&CStr], gpu: &Gpu) -> Outcome {
    for (index, name) in asked.iter().enumerate() {
        rule!(!asked[..index].contains(name), "{name:?} is listed twice");
        if !offered.contains(&name.as_c_str()) {
            return Err(Stop::With(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
        }
        if gpu.broken_extensions.contains(&name.as_c_str()) {
            return Err(Stop::With(vk::Result::ERROR_INITIALIZATION_FAILED));
        }
    }
    Ok(())
}

fn described(extensions: &[&CStr]) -> Vec<vk::ExtensionProperties> {
    let blank = vk::ExtensionProperties::default().spec_version(1);
    let describe = |name: &&CStr| blank.extension_name(name).unwrap();
    extensions.iter().map(describe).collect()
}

pub extern "system" fn enumerate_version(version: Out<u32>) -> vk::Result {
    current().call("vkEnumerateInstanceVersion", |state| {
        version.write(state.script.gpu.version);
        Ok(())
    })
}

pub unsafe extern "system" fn enumerate_extensions(
    _layer: Ignored,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    current().call("vkEnumerateInstanceExtensionProperties", |state| {
        let all = described(&state.script.gpu.instance_extensions);
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&all, count, out) }
    })
}

pub unsafe extern "system" fn create(
    info: &vk::InstanceCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    // SAFETY: Vulkan requires the pointers of a create info to be valid.
    let (extensions, application) = unsafe {
        (
            names(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            ),
            info.p_application_info.as_ref(),
        )
    };
    let asked = application.map_or(0, |a| a.api_version);
    current().call("vkCreateInstance", |state| {
        let script = &mut state.script;
        check_extensions(&extensions, &script.gpu.instance_extensions, &script.gpu)?;
        if script.gpu.version == vk::API_VERSION_1_0 && asked >= vk::API_VERSION_1_1 {
            return Err(Stop::With(vk::Result::ERROR_INCOMPATIBLE_DRIVER));
        }
        let key = script.new_key();
        out.write(script.new_handle(key, current()));
        let instance = Instance {
            physical_device: script.new_handle(key, current()),
            version: asked.clamp(vk::API_VERSION_1_0, script.gpu.version),
            extensions,
        };
        state.instances.insert(key, instance);
        Ok(())
    })
}

pub extern "system" fn destroy(instance: Option<&Handle>, _: Ignored) {
    let Some(handle) = instance else { return };
    _ = handle.driver.call("vkDestroyInstance", |state| {
        let instance = known(state.instances.remove(&handle.key), "instance")?;
        let script = &mut state.script;
        script.free_handle(handle.key, instance.physical_device);
        script.free_handle(handle.key, handle.raw());
        script.free_key(handle.key);
        Ok(())
    });
}

pub unsafe extern "system" fn enumerate_physical_devices(
    instance: &Handle,
    count: &mut u32,
    out: *mut vk::PhysicalDevice,
) -> vk::Result {
    instance.on_instance("vkEnumeratePhysicalDevices", |instance, _| {
        let all = [vk::PhysicalDevice::from_raw(instance.physical_device)];
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&all, count, out) }
    })
}

pub unsafe extern "system" fn enumerate_device_extensions(
    physical: &Handle,
    _layer: Ignored,
    count: &mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    physical.on_instance("vkEnumerateDeviceExtensionProperties", |_, gpu| {
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&described(&gpu.extensions), count, out) }
    })
}

pub unsafe extern "system" fn enumerate_device_layers(
    physical: &Handle,
    count: &mut u32,
    out: *mut vk::LayerProperties,
) -> vk::Result {
    physical.on_instance("vkEnumerateDeviceLayerProperties", |_, gpu| {
        let layer = vk::LayerProperties::default().layer_name(c"VK_LAYER_KHRONOS_validation");
        let layers = gpu
            .validation_layer
            .map(|version| layer.unwrap().spec_version(version));
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(layers.as_slice(), count, out) }
    })
}

/// It sets fields in place, since each step of a builder takes a kilobyte of a debug build's stack.
fn properties(gpu: &Gpu) -> vk::PhysicalDeviceProperties {
    let timed = gpu.families.iter().all(|family| family.valid_bits > 0);
    let mut properties = vk::PhysicalDeviceProperties::default();
    properties.limits.timestamp_period = gpu.period;
    properties.limits.timestamp_compute_and_graphics = timed.into();
    properties.limits.non_coherent_atom_size = 64;
    properties.api_version = gpu.version;
    properties.vendor_id = gpu.vendor_id;
    properties.device_type = vk::PhysicalDeviceType::DISCRETE_GPU;
    for (to, &from) in properties.device_name.iter_mut().zip(b"Scripted GPU") {
        *to = from as std::ffi::c_char;
    }
    properties
}

pub extern "system" fn get_properties(physical: &Handle, out: Out<vk::PhysicalDeviceProperties>) {
    _ = physical.on_instance("vkGetPhysicalDeviceProperties", |_, gpu| {
        out.write(properties(gpu));
        Ok(())
    });
}

pub unsafe extern "system" fn get_properties2(
    physical: &Handle,
    out: &mut vk::PhysicalDeviceProperties2,
) {
    _ = physical.on_instance("vkGetPhysicalDeviceProperties2", |instance, gpu| {
        instance.require_properties2()?;
        out.properties = properties(gpu);
        // SAFETY: Vulkan requires a valid chain, which is an output here.
        unsafe {
            Chain::new(out.p_next)?.fill(|driver: &mut vk::PhysicalDeviceDriverProperties| {
                *driver = driver
                    .driver_id(gpu.driver_id)
                    .driver_name(c"scripted")
                    .unwrap();
            });
        }
        Ok(())
    });
}

pub extern "system" fn get_features(physical: &Handle, out: Out<vk::PhysicalDeviceFeatures>) {
    _ = physical.on_instance("vkGetPhysicalDeviceFeatures", |_, _| {
        out.write(vk::PhysicalDeviceFeatures::default());
        Ok(())
    });
}

pub unsafe extern "system" fn get_features2(
    physical: &Handle,
    out: &mut vk::PhysicalDeviceFeatures2,
) {
    _ = physical.on_instance("vkGetPhysicalDeviceFeatures2", |instance, gpu| {
        instance.require_properties2()?;
        let has = gpu.features();
        out.features = vk::PhysicalDeviceFeatures::default();
        // SAFETY: Vulkan requires a valid chain, which is an output here.
        unsafe {
            let chain = Chain::new(out.p_next)?;
            chain.fill(|out: &mut vk::PhysicalDeviceHostQueryResetFeatures| {
                out.host_query_reset = has.host_query_reset.into();
            });
            chain.fill(|out: &mut vk::PhysicalDeviceTimelineSemaphoreFeatures| {
                out.timeline_semaphore = has.timeline_semaphores.into();
            });
            chain.fill(|out: &mut vk::PhysicalDevicePerformanceQueryFeaturesKHR| {
                out.performance_counter_query_pools = has.performance_queries.into();
            });
            chain.fill(|out: &mut vk::PhysicalDeviceFaultFeaturesEXT| {
                out.device_fault = has.device_fault.into();
            });
            if gpu.version >= vk::API_VERSION_1_2 {
                chain.fill(|out: &mut vk::PhysicalDeviceVulkan12Features| {
                    out.host_query_reset = has.host_query_reset.into();
                    out.timeline_semaphore = has.timeline_semaphores.into();
                    out.draw_indirect_count = has.draw_indirect_count.into();
                });
            }
        }
        Ok(())
    });
}

pub unsafe extern "system" fn get_queue_families(
    physical: &Handle,
    count: &mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    _ = physical.on_instance("vkGetPhysicalDeviceQueueFamilyProperties", |_, gpu| {
        let all = Vec::from_iter(gpu.families.iter().map(|family| {
            vk::QueueFamilyProperties::default()
                .queue_flags(family.flags)
                .queue_count(family.queues)
                .timestamp_valid_bits(family.valid_bits)
        }));
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&all, count, out) }
    });
}

pub unsafe extern "system" fn get_time_domains(
    physical: &Handle,
    count: &mut u32,
    out: *mut vk::TimeDomainKHR,
) -> vk::Result {
    physical.on_instance("vkGetPhysicalDeviceCalibrateableTimeDomainsKHR", |_, _| {
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&[vk::TimeDomainKHR::DEVICE], count, out) }
    })
}
