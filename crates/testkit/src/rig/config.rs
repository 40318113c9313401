//! What to create an instance and a device with.

use std::ffi::CStr;

use ash::vk;

/// Change it with `Config { statistics: true, ..Config::default() }`.
#[derive(Clone, Debug)]
pub struct Config {
    pub api: u32,
    /// Takes a driver that runs on the CPU, even where there is a real GPU.
    pub software: bool,
    /// The validation layer, with synchronization validation. `RIG_VALIDATION=0` overrides it.
    pub validation: bool,
    pub debug_utils: bool,
    /// Needs Vulkan 1.3. Also enables the extension, for its `KHR` names.
    pub sync2: bool,
    /// Needs Vulkan 1.3. Also enables the extension, for its `KHR` names.
    pub dynamic_rendering: bool,
    /// Needs Vulkan 1.1.
    pub multiview: bool,
    /// Needs Vulkan 1.2.
    pub timeline: bool,
    /// Needs Vulkan 1.2.
    pub host_query_reset: bool,
    pub statistics: bool,
    /// Asks for features through `VkPhysicalDeviceVulkan1xFeatures`, not a struct for each.
    pub versioned_features: bool,
    /// How many queues to create in each family, if it has as many.
    pub queues_per_family: u32,
    pub instance_extensions: Vec<&'static CStr>,
    pub device_extensions: Vec<&'static CStr>,
}

impl Default for Config {
    /// Vulkan 1.3 as an engine would use it, validated.
    fn default() -> Self {
        Self {
            debug_utils: true,
            sync2: true,
            dynamic_rendering: true,
            multiview: true,
            timeline: true,
            ..Self::bare(vk::API_VERSION_1_3)
        }
    }
}

impl Config {
    /// The given version with no feature, validated.
    pub fn bare(api: u32) -> Self {
        Self {
            api,
            software: false,
            validation: true,
            debug_utils: false,
            sync2: false,
            dynamic_rendering: false,
            multiview: false,
            timeline: false,
            host_query_reset: false,
            statistics: false,
            versioned_features: false,
            queues_per_family: 1,
            instance_extensions: Vec::new(),
            device_extensions: Vec::new(),
        }
    }

    /// The default without the validation layer, for examples and benchmarks.
    pub fn unvalidated() -> Self {
        Self {
            validation: false,
            ..Self::default()
        }
    }

    pub(super) fn validates(&self) -> bool {
        self.validation && std::env::var_os("RIG_VALIDATION").is_none_or(|value| value != "0")
    }

    pub(super) fn create_device(
        &self,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        queues: &[vk::DeviceQueueCreateInfo<'_>],
    ) -> ash::Device {
        let extensions: Vec<_> = (self.device_extensions.iter().copied())
            .chain(self.sync2.then_some(ash::khr::synchronization2::NAME))
            .chain(
                self.dynamic_rendering
                    .then_some(ash::khr::dynamic_rendering::NAME),
            )
            .map(CStr::as_ptr)
            .collect();
        let features =
            vk::PhysicalDeviceFeatures::default().pipeline_statistics_query(self.statistics);
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(queues)
            .enabled_extension_names(&extensions)
            .enabled_features(&features);

        let mut v11 = vk::PhysicalDeviceVulkan11Features::default().multiview(self.multiview);
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(self.timeline)
            .host_query_reset(self.host_query_reset);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .synchronization2(self.sync2)
            .dynamic_rendering(self.dynamic_rendering);
        let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
        let mut timeline =
            vk::PhysicalDeviceTimelineSemaphoreFeatures::default().timeline_semaphore(true);
        let mut reset = vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true);
        let mut sync2 =
            vk::PhysicalDeviceSynchronization2Features::default().synchronization2(true);
        let mut dynamic =
            vk::PhysicalDeviceDynamicRenderingFeatures::default().dynamic_rendering(true);
        let (versioned, single) = (self.versioned_features, !self.versioned_features);
        let chain: [(bool, &mut dyn vk::ExtendsDeviceCreateInfo); 8] = [
            (versioned, &mut v11),
            (versioned, &mut v12),
            (versioned && self.api >= vk::API_VERSION_1_3, &mut v13),
            (single && self.multiview, &mut multiview),
            (single && self.timeline, &mut timeline),
            (single && self.host_query_reset, &mut reset),
            (single && self.sync2, &mut sync2),
            (single && self.dynamic_rendering, &mut dynamic),
        ];
        for (wanted, next) in chain {
            if wanted {
                info = info.push_next(next);
            }
        }
        // SAFETY: the physical device is the instance's, and `info` borrows all it points to.
        unsafe { instance.create_device(physical, &info, None) }
            .unwrap_or_else(|error| panic!("cannot create a device for {self:?}: {error}"))
    }
}
