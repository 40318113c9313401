//! What a physical device offers.

use std::ffi::CStr;

use ash::vk;

use super::ffi::cast;
use super::{ExtensionNames, Position, RawInstance};

const VALIDATION: &CStr = c"VK_LAYER_KHRONOS_validation";

/// A physical device, and what it offers.
pub(crate) struct PhysicalDevice<'a> {
    pub instance: &'a RawInstance,
    pub handle: vk::PhysicalDevice,
    pub properties: vk::PhysicalDeviceProperties,
    /// The newest version that both the instance and the device allow.
    pub api_version: u32,
    pub extensions: ExtensionNames,
}

/// What a driver says of itself.
pub(super) struct Driver {
    /// 0 if it does not say.
    pub id: vk::DriverId,
    /// Its name and version.
    pub description: String,
}

impl<'a> PhysicalDevice<'a> {
    /// # Safety
    ///
    /// The physical device belongs to the instance.
    pub(crate) unsafe fn new(instance: &'a RawInstance, handle: vk::PhysicalDevice) -> Self {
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
            extensions: ExtensionNames::from_properties(&extensions.unwrap_or_default()),
        }
    }

    /// A function that Vulkan 1.1 took from `VK_KHR_get_physical_device_properties2`.
    fn properties2_function(&self, core: &CStr, khr: &CStr) -> vk::PFN_vkVoidFunction {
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
        self.properties2_function(
            c"vkGetPhysicalDeviceFeatures2",
            c"vkGetPhysicalDeviceFeatures2KHR",
        )
    }

    /// Whether the device has the extension, and the instance has
    /// `VK_KHR_get_physical_device_properties2`, on which every extension that we add depends.
    pub(crate) fn offers(&self, extension: &CStr) -> bool {
        self.extensions.has(extension) && self.get_features2().is_some()
    }

    /// One struct of features, which the device must know.
    pub(crate) fn features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut features = T::default();
        if let Some(get) = self.get_features2() {
            let mut head = vk::PhysicalDeviceFeatures2::default().push_next(&mut features);
            // SAFETY: the function has this type, and the chain is valid.
            unsafe { cast::<_, vk::PFN_vkGetPhysicalDeviceFeatures2>(get)(self.handle, &mut head) };
        }
        features
    }

    pub(super) fn name(&self) -> String {
        let name = self.properties.device_name_as_c_str().unwrap_or(c"GPU");
        name.to_string_lossy().into_owned()
    }

    /// The version of the Khronos validation layer, if it stands between us and the driver.
    pub(super) fn validation_layer(&self) -> Option<u32> {
        if self.instance.position == Position::Layer {
            return self.validation_tool();
        }
        self.instance
            .function(c"vkEnumerateDeviceLayerProperties")?;
        // SAFETY: see `new`. The loader answers with the layers that the instance has enabled.
        let layers = unsafe {
            self.instance
                .next
                .enumerate_device_layer_properties(self.handle)
        };
        layers
            .iter()
            .flatten()
            .find(|layer| layer.layer_name_as_c_str() == Ok(VALIDATION))
            .map(|layer| layer.spec_version)
    }

    /// A layer cannot list the others, but those below it list themselves as tools.
    fn validation_tool(&self) -> Option<u32> {
        let get = (self.instance).function(c"vkGetPhysicalDeviceToolPropertiesEXT")?;
        let mut tools = vec![vk::PhysicalDeviceToolProperties::default(); 16];
        let mut count = tools.len() as u32;
        // SAFETY: the function has this type, and there is room for that many.
        let _ = unsafe {
            cast::<_, vk::PFN_vkGetPhysicalDeviceToolProperties>(get)(
                self.handle,
                &mut count,
                tools.as_mut_ptr(),
            )
        };
        let tool = tools
            .iter()
            .find(|tool| tool.layer_as_c_str() == Ok(VALIDATION))?;
        // It ends with the number of Vulkan's header, which alone tells an old layer from a new one.
        let header = tool
            .version_as_c_str()
            .ok()?
            .to_str()
            .ok()?
            .rsplit('.')
            .next()?;
        Some(vk::make_api_version(0, 1, 3, header.parse().ok()?))
    }

    pub(super) fn driver(&self) -> Driver {
        let get = self.properties2_function(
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
        let description = match (driver.driver_name_as_c_str(), driver.driver_info_as_c_str()) {
            (Ok(name), Ok(info)) if !name.is_empty() => {
                format!("{} {}", name.to_string_lossy(), info.to_string_lossy())
            }
            _ => format!("driver version {:#x}", self.properties.driver_version),
        };
        Driver {
            id: driver.driver_id,
            description,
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

/// One of the two extensions that read the GPU's clock, with the names of its functions.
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
