//! Which extensions and features a device is created with, and which of ours can be added.

use std::ffi::{CStr, CString, c_char};

use ash::vk::{self, TaggedStructure};

use super::chain::{self, Chain};
use super::forward::{array, cast};
use super::instance::Instance;
use crate::engine::device::Mechanism;

#[derive(Debug, Default)]
pub(super) struct Extensions(Vec<CString>);

impl Extensions {
    /// # Safety
    ///
    /// Each name is a C string.
    pub(super) unsafe fn from_names(names: &[*const c_char]) -> Self {
        // SAFETY: as the caller promises.
        Self(
            names
                .iter()
                .map(|&name| unsafe { CStr::from_ptr(name) }.to_owned())
                .collect(),
        )
    }

    pub(super) fn from_properties(properties: &[vk::ExtensionProperties]) -> Self {
        Self(
            properties
                .iter()
                .filter_map(|extension| Some(extension.extension_name_as_c_str().ok()?.to_owned()))
                .collect(),
        )
    }

    pub(super) fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|known| known.as_c_str() == name)
    }
}

/// A physical device, and what it offers.
pub(super) struct Physical<'a> {
    instance: &'a Instance,
    pub handle: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    /// The newest version that both the instance and the device allow.
    pub api_version: u32,
    pub extensions: Extensions,
}

impl<'a> Physical<'a> {
    /// # Safety
    ///
    /// The physical device belongs to the instance.
    pub(super) unsafe fn new(instance: &'a Instance, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: as the caller promises.
        let (properties, extensions) = unsafe {
            (
                instance.next.get_physical_device_properties(handle),
                instance.next.enumerate_device_extension_properties(handle),
            )
        };
        Self {
            instance,
            handle,
            properties,
            api_version: properties.api_version.min(instance.api_version),
            extensions: Extensions::from_properties(&extensions.unwrap_or_default()),
        }
    }

    /// A function that Vulkan 1.1 took from `VK_KHR_get_physical_device_properties2`.
    fn second_generation(&self, core: &CStr, khr: &CStr) -> vk::PFN_vkVoidFunction {
        if self.api_version >= vk::API_VERSION_1_1 {
            return self.instance.function(core);
        }
        let enabled = self
            .instance
            .extensions
            .has(ash::khr::get_physical_device_properties2::NAME);
        enabled.then(|| self.instance.function(khr)).flatten()
    }

    fn get_features2(&self) -> vk::PFN_vkVoidFunction {
        self.second_generation(
            c"vkGetPhysicalDeviceFeatures2",
            c"vkGetPhysicalDeviceFeatures2KHR",
        )
    }

    /// Whether the device has the extension, and the instance has what all of ours depend on.
    pub(super) fn offers(&self, extension: &CStr) -> bool {
        self.extensions.has(extension) && self.get_features2().is_some()
    }

    /// One struct of features, which the device must know.
    pub(super) fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut features = T::default();
        if let Some(get) = self.get_features2() {
            let mut head = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
            // SAFETY: the function has this type, and the chain is valid.
            unsafe { cast::<_, vk::PFN_vkGetPhysicalDeviceFeatures2>(get)(self.handle, &mut head) };
        }
        features
    }

    /// The extension through which crash breadcrumbs leave their marks, if they are on and need one.
    pub(super) fn marker_extension(&self) -> Option<&'static CStr> {
        let (markers, checkpoints) = (
            ash::amd::buffer_marker::NAME,
            ash::nv::device_diagnostic_checkpoints::NAME,
        );
        let choices = match self
            .instance
            .profiler
            .options
            .breadcrumbs
            .as_ref()?
            .mechanism
        {
            Some(Mechanism::Fills) => return None,
            Some(Mechanism::Checkpoints) => [checkpoints, markers],
            _ => [markers, checkpoints],
        };
        choices.into_iter().find(|extension| self.offers(extension))
    }

    pub(super) fn offers_performance_queries(&self) -> bool {
        self.offers(ash::khr::performance_query::NAME)
            && self
                .features::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>()
                .performance_counter_query_pools
                != 0
    }

    pub(super) fn driver(&self) -> String {
        let get = self.second_generation(
            c"vkGetPhysicalDeviceProperties2",
            c"vkGetPhysicalDeviceProperties2KHR",
        );
        let known = self.api_version >= vk::API_VERSION_1_2
            || self.extensions.has(ash::khr::driver_properties::NAME);
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        if let Some(get) = get.filter(|_| known) {
            let mut head = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
            // SAFETY: the function has this type, and the device knows the struct.
            unsafe {
                cast::<_, vk::PFN_vkGetPhysicalDeviceProperties2>(get)(self.handle, &mut head);
            };
        }
        match (driver.driver_name_as_c_str(), driver.driver_info_as_c_str()) {
            (Ok(name), Ok(info)) if !name.is_empty() => {
                format!("{} {}", name.to_string_lossy(), info.to_string_lossy())
            }
            _ => format!("driver version {:#x}", self.properties.driver_version),
        }
    }

    /// Whether this calibration extension can read the clock that timestamps use.
    pub(super) fn calibrates_with(&self, calibration: &Calibration) -> bool {
        let get = self
            .offers(calibration.extension)
            .then(|| self.instance.function(calibration.list_domains));
        let Some(get) = get.flatten() else {
            return false;
        };
        let mut domains = [vk::TimeDomainKHR::CLOCK_MONOTONIC; 16];
        let mut count = 0;
        // SAFETY: the function has this type, and is never told of more room than there is.
        unsafe {
            let get = cast::<_, vk::PFN_vkGetPhysicalDeviceCalibrateableTimeDomainsKHR>(get);
            let _ = get(self.handle, &mut count, std::ptr::null_mut());
            count = count.min(domains.len() as u32);
            let _ = get(self.handle, &mut count, domains.as_mut_ptr());
        }
        domains.contains(&vk::TimeDomainKHR::DEVICE)
    }
}

pub(super) struct Calibration {
    pub extension: &'static CStr,
    list_domains: &'static CStr,
    pub read: &'static CStr,
}

/// The older name first, as layers that predate the newer one warn about it.
pub(super) const CALIBRATIONS: [Calibration; 2] = [
    Calibration {
        extension: ash::ext::calibrated_timestamps::NAME,
        list_domains: c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
        read: c"vkGetCalibratedTimestampsEXT",
    },
    Calibration {
        extension: ash::khr::calibrated_timestamps::NAME,
        list_domains: c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
        read: c"vkGetCalibratedTimestampsKHR",
    },
];

/// A feature that was an extension with a struct of its own, and is part of Vulkan 1.2.
pub(super) trait Promoted:
    TaggedStructure + vk::ExtendsPhysicalDeviceFeatures2 + Default + Copy
{
    const NAME: &str;
    const EXTENSION: &CStr;
    fn flag(&mut self) -> &mut vk::Bool32;
    fn core_flag<'a>(core: &'a mut vk::PhysicalDeviceVulkan12Features<'_>) -> &'a mut vk::Bool32;

    /// # Safety
    ///
    /// The create info is valid.
    unsafe fn is_enabled(info: &vk::DeviceCreateInfo<'_>) -> bool {
        // SAFETY: as the caller promises.
        let (own, core) = unsafe {
            (
                chain::find::<Self>(info.p_next),
                chain::find::<vk::PhysicalDeviceVulkan12Features<'_>>(info.p_next),
            )
        };
        own.copied().is_some_and(|mut own| *own.flag() != 0)
            || core
                .copied()
                .is_some_and(|mut core| *Self::core_flag(&mut core) != 0)
    }
}

macro_rules! promoted {
    ($struct:ident, $flag:ident, $extension:expr, $name:literal) => {
        impl Promoted for vk::$struct<'_> {
            const NAME: &'static str = $name;
            const EXTENSION: &'static CStr = $extension;

            fn flag(&mut self) -> &mut vk::Bool32 {
                &mut self.$flag
            }

            fn core_flag<'a>(
                core: &'a mut vk::PhysicalDeviceVulkan12Features<'_>,
            ) -> &'a mut vk::Bool32 {
                &mut core.$flag
            }
        }
    };
}

promoted!(
    PhysicalDeviceHostQueryResetFeatures,
    host_query_reset,
    ash::ext::host_query_reset::NAME,
    "host query reset"
);
promoted!(
    PhysicalDeviceTimelineSemaphoreFeatures,
    timeline_semaphore,
    ash::khr::timeline_semaphore::NAME,
    "timeline semaphores"
);

/// A copy of the application's create info, with what is supported of our needs added.
pub(super) struct Amended<'a> {
    original: &'a vk::DeviceCreateInfo<'a>,
    enabled: Extensions,
    names: Vec<*const c_char>,
    chain: Chain,
    base_features: Option<vk::PhysicalDeviceFeatures>,
    /// The features that are supported, but whose struct stands behind one of unknown size.
    pub out_of_reach: Vec<&'static str>,
}

impl<'a> Amended<'a> {
    /// # Safety
    ///
    /// The create info is valid for the physical device.
    pub(super) unsafe fn new(
        physical: &Physical<'_>,
        original: &'a vk::DeviceCreateInfo<'a>,
    ) -> Self {
        // SAFETY: as the caller promises.
        let mut amended = unsafe {
            let names = array(
                original.pp_enabled_extension_names,
                original.enabled_extension_count,
            );
            Self {
                original,
                enabled: Extensions::from_names(names),
                names: names.to_vec(),
                chain: Chain::new(original.p_next),
                base_features: original.p_enabled_features.as_ref().copied(),
                out_of_reach: Vec::new(),
            }
        };
        amended.add_promoted::<vk::PhysicalDeviceHostQueryResetFeatures<'_>>(physical);
        amended.add_promoted::<vk::PhysicalDeviceTimelineSemaphoreFeatures<'_>>(physical);
        amended.add_statistics(physical);
        if physical.instance.profiler.options.breadcrumbs.is_some() {
            amended.add_breadcrumbs(physical);
        }
        if physical.instance.profiler.options.performance_queries {
            amended.add_performance_queries(physical);
        }
        if !CALIBRATIONS
            .iter()
            .any(|calibration| amended.enabled.has(calibration.extension))
            && let Some(calibration) = CALIBRATIONS
                .iter()
                .find(|calibration| physical.calibrates_with(calibration))
        {
            amended.add_extension(calibration.extension);
        }
        amended
    }

    fn add_extension(&mut self, name: &'static CStr) {
        if !self.enabled.has(name) {
            self.names.push(name.as_ptr());
        }
    }

    fn add_promoted<T: Promoted>(&mut self, physical: &Physical<'_>) {
        let in_core = physical.api_version >= vk::API_VERSION_1_2;
        // SAFETY: see `new`.
        if unsafe { T::is_enabled(self.original) }
            || !(in_core || physical.offers(T::EXTENSION))
            || *physical.features::<T>().flag() == 0
        {
            return;
        }
        // The two structs may not both be in the chain (VUID-VkDeviceCreateInfo-pNext-02830).
        let flag = if self.chain.has::<vk::PhysicalDeviceVulkan12Features<'_>>() {
            self.chain.amend().map(T::core_flag)
        } else {
            self.chain.amend_or_add().map(T::flag)
        };
        let Some(flag) = flag else {
            return self.out_of_reach.push(T::NAME);
        };
        *flag = vk::TRUE;
        if !in_core {
            self.add_extension(T::EXTENSION);
        }
    }

    fn add_breadcrumbs(&mut self, physical: &Physical<'_>) {
        if let Some(extension) = physical.marker_extension() {
            self.add_extension(extension);
        }
        type Fault<'a> = vk::PhysicalDeviceFaultFeaturesEXT<'a>;
        if physical.offers(ash::ext::device_fault::NAME)
            && physical.features::<Fault<'_>>().device_fault != 0
        {
            match self.chain.amend_or_add::<Fault<'_>>() {
                Some(features) => features.device_fault = vk::TRUE,
                None => return self.out_of_reach.push("fault descriptions"),
            }
            self.add_extension(ash::ext::device_fault::NAME);
        }
    }

    fn add_performance_queries(&mut self, physical: &Physical<'_>) {
        if !physical.offers_performance_queries() {
            return;
        }
        match self
            .chain
            .amend_or_add::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>()
        {
            Some(features) => features.performance_counter_query_pools = vk::TRUE,
            None => return self.out_of_reach.push("performance queries"),
        }
        self.add_extension(ash::khr::performance_query::NAME);
    }

    fn add_statistics(&mut self, physical: &Physical<'_>) {
        // SAFETY: see `new`, and `Physical::new`.
        let (enabled, offered) = unsafe {
            (
                base_features(self.original),
                physical
                    .instance
                    .next
                    .get_physical_device_features(physical.handle),
            )
        };
        if enabled.pipeline_statistics_query != 0 || offered.pipeline_statistics_query == 0 {
            return;
        }
        let features = if self.chain.has::<vk::PhysicalDeviceFeatures2<'_>>() {
            self.chain
                .amend::<vk::PhysicalDeviceFeatures2<'_>>()
                .map(|head| &mut head.features)
        } else {
            Some(self.base_features.get_or_insert_default())
        };
        match features {
            Some(features) => features.pipeline_statistics_query = vk::TRUE,
            None => self.out_of_reach.push("pipeline statistics"),
        }
    }

    pub(super) fn info(&mut self) -> vk::DeviceCreateInfo<'_> {
        vk::DeviceCreateInfo {
            p_next: self.chain.head(),
            p_enabled_features: self
                .base_features
                .as_ref()
                .map_or(std::ptr::null(), std::ptr::from_ref),
            ..*self.original
        }
        .enabled_extension_names(&self.names)
    }
}

/// The Vulkan 1.0 features that a device is created with.
///
/// # Safety
///
/// The create info is valid.
pub(super) unsafe fn base_features(info: &vk::DeviceCreateInfo<'_>) -> vk::PhysicalDeviceFeatures {
    // SAFETY: as the caller promises.
    let (chained, plain) = unsafe {
        (
            chain::find::<vk::PhysicalDeviceFeatures2<'_>>(info.p_next),
            info.p_enabled_features.as_ref(),
        )
    };
    chained
        .map(|head| &head.features)
        .or(plain)
        .copied()
        .unwrap_or_default()
}
