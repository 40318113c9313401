//! A Vulkan instance, as the profiler uses it.

use std::ffi::{CStr, CString, c_char};

use ash::vk;

use super::ffi::array;

/// The instance's functions that a layer calls by name. It must load them as the instance is created:
/// later, the bottom of the chain answers with the top.
const LOADED_BY_LAYER: &[&CStr] = &[
    c"vkCmdBeginDebugUtilsLabelEXT",
    c"vkCmdEndDebugUtilsLabelEXT",
    c"vkCmdInsertDebugUtilsLabelEXT",
    c"vkDestroyInstance",
    c"vkGetPhysicalDeviceCalibrateableTimeDomainsEXT",
    c"vkGetPhysicalDeviceCalibrateableTimeDomainsKHR",
    c"vkGetPhysicalDeviceFeatures2",
    c"vkGetPhysicalDeviceFeatures2KHR",
    c"vkGetPhysicalDeviceProperties2",
    c"vkGetPhysicalDeviceProperties2KHR",
    c"vkGetPhysicalDeviceToolPropertiesEXT",
    c"vkSetDebugUtilsObjectNameEXT",
];

/// Where the wrappers of an instance stand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    /// Between the application and the loader.
    Entry,
    /// In the loader's chain of layers.
    #[cfg_attr(not(feature = "watch-process"), allow(dead_code))]
    Layer,
}

/// The driver's side of one watched instance.
#[derive(Clone)]
pub(crate) struct RawInstance {
    /// The driver's own functions, past our wrappers.
    pub next: ash::Instance,
    pub api_version: u32,
    /// Those that are enabled, ours among them.
    pub extensions: ExtensionNames,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub position: Position,
    /// In the order of [`LOADED_BY_LAYER`]. Empty for an entry.
    loaded: Vec<vk::PFN_vkVoidFunction>,
}

impl RawInstance {
    /// # Safety
    ///
    /// The instance has just been created through `get_proc_addr`, with this version and these
    /// extensions.
    pub(crate) unsafe fn new(
        (get_proc_addr, position): (vk::PFN_vkGetInstanceProcAddr, Position),
        handle: vk::Instance,
        api_version: u32,
        extensions: ExtensionNames,
    ) -> Self {
        let static_fn = ash::StaticFn {
            get_instance_proc_addr: get_proc_addr,
        };
        let names = LOADED_BY_LAYER
            .iter()
            .filter(|_| position == Position::Layer);
        // SAFETY: as the caller promises.
        unsafe {
            Self {
                next: ash::Instance::load(&static_fn, handle),
                api_version,
                extensions,
                get_proc_addr,
                position,
                loaded: names
                    .map(|name| get_proc_addr(handle, name.as_ptr()))
                    .collect(),
            }
        }
    }

    pub(crate) fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        match self.position {
            // SAFETY: the instance is alive while the application uses it or its children.
            Position::Entry => unsafe { (self.get_proc_addr)(self.next.handle(), name.as_ptr()) },
            Position::Layer => self.loaded[LOADED_BY_LAYER.iter().position(|&it| it == name)?],
        }
    }

    /// A copy for one device. A layer learns the next `vkGetDeviceProcAddr` only as that is created.
    #[cfg_attr(not(feature = "watch-process"), allow(dead_code))]
    pub(crate) fn for_device(&self, get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr) -> Self {
        let next = &self.next;
        let first = ash::InstanceFnV1_0 {
            get_device_proc_addr,
            ..next.fp_v1_0().clone()
        };
        let (second, third) = (next.fp_v1_1().clone(), next.fp_v1_3().clone());
        Self {
            next: ash::Instance::from_parts_1_3(next.handle(), first, second, third),
            ..self.clone()
        }
    }
}

/// A list of Vulkan extensions.
#[derive(Clone, Debug, Default)]
pub(crate) struct ExtensionNames(Vec<CString>);

impl ExtensionNames {
    /// # Safety
    ///
    /// Each name is a C string.
    pub(crate) unsafe fn from_names(names: &[*const c_char]) -> Self {
        // SAFETY: as the caller promises.
        Self(
            names
                .iter()
                .map(|&name| unsafe { CStr::from_ptr(name) }.to_owned())
                .collect(),
        )
    }

    /// Those that a device is created with.
    ///
    /// # Safety
    ///
    /// The create info is valid.
    pub(crate) unsafe fn of_device(info: &vk::DeviceCreateInfo<'_>) -> Self {
        // SAFETY: as the caller promises.
        unsafe {
            Self::from_names(array(
                info.pp_enabled_extension_names,
                info.enabled_extension_count,
            ))
        }
    }

    pub(crate) fn from_properties(properties: &[vk::ExtensionProperties]) -> Self {
        Self(
            properties
                .iter()
                .filter_map(|extension| Some(extension.extension_name_as_c_str().ok()?.to_owned()))
                .collect(),
        )
    }

    pub(crate) fn has(&self, name: &CStr) -> bool {
        self.0.iter().any(|known| known.as_c_str() == name)
    }
}
