//! A Vulkan instance, as the profiler uses it.

use std::ffi::{CStr, CString, c_char};

use ash::vk;

use super::ffi::array;

/// The driver's side of one watched instance.
pub(crate) struct RawInstance {
    /// The driver's own functions, past our wrappers.
    pub next: ash::Instance,
    pub api_version: u32,
    /// Those that are enabled, ours among them.
    pub extensions: ExtensionNames,
    pub get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
}

impl RawInstance {
    pub(crate) fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        // SAFETY: the instance is alive while the application uses it or its children.
        unsafe { (self.get_proc_addr)(self.next.handle(), name.as_ptr()) }
    }
}

/// A list of Vulkan extensions.
#[derive(Debug, Default)]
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
