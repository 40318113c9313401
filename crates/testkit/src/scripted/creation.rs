//! `vkCreateDevice`: what was asked for, and whether it may be.

use std::ffi::{CStr, CString};

use ash::{ext, khr, vk};

use super::device::Device;
use super::execute::Queue;
use super::gpu::Features;
use super::instance::{Instance, check_extensions};
use super::state::{Chain, Handle, Ignored, Out, Outcome, Stop, array, known, names};

/// What one call of `vkCreateDevice` asked for.
#[derive(Clone, Debug)]
pub struct Creation {
    pub extensions: Vec<CString>,
    pub chain: Vec<vk::StructureType>,
    pub features: Features,
}

impl Creation {
    pub fn has(&self, extension: &CStr) -> bool {
        self.extensions.iter().any(|name| **name == *extension)
    }

    fn check(&self, instance: &Instance) -> Outcome {
        use vk::StructureType as Kind;
        let modern = instance.version >= vk::API_VERSION_1_2;
        let bundled = self
            .chain
            .contains(&Kind::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
        rule!(modern || !bundled, "Vulkan12Features needs Vulkan 1.2");
        for (kind, extension) in [
            (
                Kind::PHYSICAL_DEVICE_HOST_QUERY_RESET_FEATURES,
                ext::host_query_reset::NAME,
            ),
            (
                Kind::PHYSICAL_DEVICE_TIMELINE_SEMAPHORE_FEATURES,
                khr::timeline_semaphore::NAME,
            ),
        ] {
            if self.chain.contains(&kind) {
                rule!(!bundled, "{kind:?} stands beside Vulkan12Features (02830)");
                rule!(
                    modern || self.has(extension),
                    "{kind:?} needs {extension:?}"
                );
            }
        }
        let backed = self.has(khr::performance_query::NAME) >= self.features.performance_queries;
        rule!(backed, "performance queries need their extension");
        let backed = self.has(ext::device_fault::NAME) >= self.features.device_fault;
        rule!(backed, "deviceFault needs its extension");
        let dependents = [
            ext::device_fault::NAME,
            ash::nv::device_diagnostic_checkpoints::NAME,
            khr::performance_query::NAME,
            ext::host_query_reset::NAME,
            khr::timeline_semaphore::NAME,
            ext::calibrated_timestamps::NAME,
            khr::calibrated_timestamps::NAME,
        ];
        if dependents.iter().any(|name| self.has(name)) {
            instance.require_properties2()?;
        }
        Ok(())
    }
}

fn enabled_features(chain: &Chain) -> Features {
    macro_rules! on {
        ($field:ident in $($kind:ident),+) => {
            $(chain.get::<vk::$kind>().is_some_and(|found| found.$field == vk::TRUE))||+
        };
    }
    Features {
        host_query_reset: on!(host_query_reset in
            PhysicalDeviceVulkan12Features, PhysicalDeviceHostQueryResetFeatures),
        timeline_semaphores: on!(timeline_semaphore in
            PhysicalDeviceVulkan12Features, PhysicalDeviceTimelineSemaphoreFeatures),
        protected_memory: on!(protected_memory in
            PhysicalDeviceVulkan11Features, PhysicalDeviceProtectedMemoryFeatures),
        multiview: on!(multiview in
            PhysicalDeviceVulkan11Features, PhysicalDeviceMultiviewFeatures),
        dynamic_rendering: on!(dynamic_rendering in
            PhysicalDeviceVulkan13Features, PhysicalDeviceDynamicRenderingFeatures),
        synchronization2: on!(synchronization2 in
            PhysicalDeviceVulkan13Features, PhysicalDeviceSynchronization2Features),
        performance_queries: on!(performance_counter_query_pools in
            PhysicalDevicePerformanceQueryFeaturesKHR),
        device_fault: on!(device_fault in PhysicalDeviceFaultFeaturesEXT),
        draw_indirect_count: on!(draw_indirect_count in PhysicalDeviceVulkan12Features),
    }
}

pub unsafe extern "system" fn create_device(
    physical: &Handle,
    info: &vk::DeviceCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    physical.driver.call("vkCreateDevice", |state| {
        // SAFETY: Vulkan requires the pointers of a create info to be valid.
        let (chain, extensions, requests) = unsafe {
            (
                Chain::new(info.p_next)?,
                names(
                    info.pp_enabled_extension_names,
                    info.enabled_extension_count,
                ),
                array(info.p_queue_create_infos, info.queue_create_info_count),
            )
        };
        let script = &mut state.script;
        let instance = known(state.instances.get(&physical.key), "instance")?;
        let creation = Creation {
            extensions,
            chain: chain.kinds(),
            features: enabled_features(&chain),
        };
        script.creations.push(creation.clone());

        creation.check(instance)?;
        let once = info.p_enabled_features.is_null()
            || chain.get::<vk::PhysicalDeviceFeatures2>().is_none();
        rule!(once, "Features2 stands beside pEnabledFeatures (00373)");
        check_extensions(&creation.extensions, &script.gpu.extensions, &script.gpu)?;
        if !script.gpu.features().covers(creation.features) {
            return Err(Stop::With(vk::Result::ERROR_FEATURE_NOT_PRESENT));
        }

        let key = script.new_key();
        out.write(script.new_handle(key, physical.driver));
        let mut queues = Vec::new();
        for request in requests {
            let family = script.gpu.families.get(request.queue_family_index as usize);
            let offered = known(family, "queue family")?.queues;
            rule!(request.queue_count <= offered, "too many queues");
            for index in 0..request.queue_count {
                let handle = script.new_handle(key, physical.driver);
                queues.push(Queue::new(handle, request, index, physical.now()));
            }
        }
        let device = Device::new(instance.clone(), creation, queues);
        state.devices.insert(key, device);
        Ok(())
    })
}
