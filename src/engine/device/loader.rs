//! What the Vulkan loader adds to handles and create infos, as its header `vk_layer.h` lays it out.

use std::ffi::c_void;

use ash::vk::{self, Handle};

/// `VkLayerInstanceCreateInfo` or `VkLayerDeviceCreateInfo`, without the larger members of the first's
/// union.
#[repr(C)]
#[cfg_attr(not(feature = "watch-process"), allow(dead_code))]
pub(crate) struct LayerCreateInfo {
    pub s_type: vk::StructureType,
    pub p_next: *mut Self,
    pub function: u32,
    pub value: *mut c_void,
}

fn first_word(handle: u64) -> *mut usize {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}

/// The first word of a dispatchable handle, which the loader makes the same for all objects of
/// one device, and for an instance and its physical devices.
///
/// # Safety
///
/// The handle is valid.
pub(crate) unsafe fn dispatch_key(handle: u64) -> usize {
    // SAFETY: the loader's interface makes every dispatchable handle point at such a word.
    unsafe { first_word(handle).read() }
}

/// Gives an object that a layer has made its device's key, by which lower layers find their state.
///
/// The loader's callback for this does the same, but under a lock that it also holds while
/// `vkDestroyDevice` waits for our threads.
///
/// # Safety
///
/// The object is a new, dispatchable one of this device.
pub(super) unsafe fn adopt(device: vk::Device, object: impl Handle) {
    // SAFETY: as the caller promises.
    unsafe { first_word(object.as_raw()).write(dispatch_key(device.as_raw())) };
}
