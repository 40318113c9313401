//! Wrappers and creation-time amendments.

use std::sync::Arc;

use ash::vk;

use crate::hub::Hub;

pub(crate) unsafe fn entry(_: &Arc<Hub>, entry: ash::Entry) -> ash::Entry {
    entry
}

pub(crate) unsafe fn raw(
    _: &Arc<Hub>,
    _: vk::PFN_vkGetInstanceProcAddr,
) -> Option<vk::PFN_vkGetInstanceProcAddr> {
    None
}
