//! Adds the extensions and features that the profiler needs to a copy of `VkDeviceCreateInfo`.

use std::ffi::{CStr, c_char};

use ash::vk::{self, TaggedStructure};

use super::chain::{self, Chain};
use super::ffi::array;
use super::physical::CALIBRATIONS;
use super::{ExtensionNames, PhysicalDevice};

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
pub(crate) struct DeviceRequest<'a> {
    original: &'a vk::DeviceCreateInfo<'a>,
    /// The extensions that the application itself enabled.
    pub asked: ExtensionNames,
    names: Vec<*const c_char>,
    chain: Chain,
    base_features: Option<vk::PhysicalDeviceFeatures>,
    /// The features that are supported, but whose struct stands behind one of unknown size.
    pub out_of_reach: Vec<&'static str>,
}

impl<'a> DeviceRequest<'a> {
    /// # Safety
    ///
    /// The create info is valid for the physical device.
    pub(crate) unsafe fn new(
        physical: &PhysicalDevice<'_>,
        original: &'a vk::DeviceCreateInfo<'a>,
    ) -> Self {
        // SAFETY: as the caller promises.
        let mut request = unsafe {
            let names = array(
                original.pp_enabled_extension_names,
                original.enabled_extension_count,
            );
            Self {
                original,
                asked: ExtensionNames::from_names(names),
                names: names.to_vec(),
                chain: Chain::new(original.p_next),
                base_features: original.p_enabled_features.as_ref().copied(),
                out_of_reach: Vec::new(),
            }
        };
        request.add_promoted::<vk::PhysicalDeviceHostQueryResetFeatures<'_>>(physical);
        request.add_promoted::<vk::PhysicalDeviceTimelineSemaphoreFeatures<'_>>(physical);
        if !CALIBRATIONS
            .iter()
            .any(|calibration| request.asked.has(calibration.extension))
            && let Some(calibration) = CALIBRATIONS
                .iter()
                .find(|calibration| physical.calibrates_with(calibration))
        {
            request.add_extension(calibration.extension);
        }
        request
    }

    pub(crate) fn add_extension(&mut self, name: &'static CStr) {
        if !self.asked.has(name) {
            self.names.push(name.as_ptr());
        }
    }

    fn add_promoted<T: Promoted>(&mut self, physical: &PhysicalDevice<'_>) {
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

    /// Enables an extension and one flag of its feature struct, if the device offers both.
    ///
    /// `name` tells the user what is missing, should the struct be out of reach.
    pub(crate) fn add_feature<T: TaggedStructure + vk::ExtendsPhysicalDeviceFeatures2 + Default>(
        &mut self,
        physical: &PhysicalDevice<'_>,
        name: &'static str,
        extension: &'static CStr,
        flag: impl Fn(&mut T) -> &mut vk::Bool32,
    ) {
        if !physical.offers(extension) || *flag(&mut physical.features()) == 0 {
            return;
        }
        match self.chain.amend_or_add() {
            Some(features) => *flag(features) = vk::TRUE,
            None => return self.out_of_reach.push(name),
        }
        self.add_extension(extension);
    }

    /// Like `add_feature`, for a feature of Vulkan 1.0.
    pub(crate) fn add_base_feature(
        &mut self,
        physical: &PhysicalDevice<'_>,
        name: &'static str,
        flag: impl Fn(&mut vk::PhysicalDeviceFeatures) -> &mut vk::Bool32,
    ) {
        // SAFETY: see `new`, and `PhysicalDevice::new`.
        let (mut enabled, mut offered) = unsafe {
            (
                base_features(self.original),
                physical
                    .instance
                    .next
                    .get_physical_device_features(physical.handle),
            )
        };
        if *flag(&mut enabled) != 0 || *flag(&mut offered) == 0 {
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
            Some(features) => *flag(features) = vk::TRUE,
            None => self.out_of_reach.push(name),
        }
    }

    pub(crate) fn info(&mut self) -> vk::DeviceCreateInfo<'_> {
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
