//! Finds a command's wrapper by its name. Every other function is the driver's own pointer.

use std::ffi::{CStr, c_char};

use ash::vk::{self, Handle};

use super::device::{self, note_unknown_handle};
use super::forward::{Function, call, cast};
use super::generated::state::STATE_COMMANDS;
pub(super) use super::generated::wrappers::NAMES;
use super::generated::wrappers::WRAPPERS;
use super::instance;
use crate::engine::health::HealthLog;
use crate::engine::shared::TABLE_LEN;

const _: () = assert!(NAMES.len() <= TABLE_LEN, "raise `TABLE_LEN`");

/// Our wrapper for a command that the driver has, if it needs one.
pub(super) fn wrapper(name: &CStr, health: &HealthLog) -> Option<Function> {
    if let Ok(index) = NAMES.binary_search(&name) {
        return Some(WRAPPERS[index]);
    }
    if name.to_bytes().starts_with(b"vkCmd") && STATE_COMMANDS.binary_search(&name).is_err() {
        health.note_unknown_command(&name.to_string_lossy());
    }
    None
}

/// `vkGetDeviceProcAddr`.
pub(crate) unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let Some(device) = device::get(handle.as_raw()) else {
        let instance = instance::newest()?;
        note_unknown_handle(&instance.profiler.health, "a device");
        return call!(
            instance.raw.function(c"vkGetDeviceProcAddr"),
            vk::PFN_vkGetDeviceProcAddr,
            handle,
            name
        );
    };
    // SAFETY: the application's arguments, and the name is a C string.
    let (next, name) = unsafe { ((device.get_proc_addr)(handle, name)?, CStr::from_ptr(name)) };
    if name == c"vkGetDeviceProcAddr" {
        // SAFETY: this is that function.
        return Some(unsafe { cast::<vk::PFN_vkGetDeviceProcAddr, _>(get_proc_addr) });
    }
    device
        .guard(|| wrapper(name, &device.raw.health))
        .flatten()
        .or(Some(next))
}

#[cfg(test)]
mod tests {
    use super::{NAMES, STATE_COMMANDS};

    #[test]
    fn a_binary_search_finds_each_name_in_one_table_only() {
        for (table, other) in [(NAMES, STATE_COMMANDS), (STATE_COMMANDS, NAMES)] {
            for (index, name) in table.iter().enumerate() {
                assert_eq!(table.binary_search(name), Ok(index), "{name:?}");
                assert!(!other.contains(name), "{name:?}");
            }
        }
    }
}
