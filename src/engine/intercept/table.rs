//! Finds a command's wrapper by its name. Every other function is the driver's own pointer.

use std::ffi::CStr;

use super::forward::Function;
use super::generated::state::STATE_COMMANDS;
pub(super) use super::generated::wrappers::NAMES;
use super::generated::wrappers::WRAPPERS;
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

/// Defines `NAMES` and `WRAPPERS` from rows of a command, its wrapper and its type.
///
/// A wrapper takes its row's index as a constant, and finds the driver's function by it. Each alias
/// has its own row, as a driver may offer only one of them.
macro_rules! wrappers {
    ($($name:ident => $($path:ident)::+ as $type:ty;)*) => {
        enum Index { $($name,)* }

        pub(crate) const NAMES: &[&std::ffi::CStr] = &[$(
            match std::ffi::CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                Ok(name) => name,
                Err(_) => panic!("a name ends with its only NUL"),
            },
        )*];

        pub(in crate::engine::intercept) static WRAPPERS: &[$crate::engine::intercept::forward::Function] = &[$({
            // A wrapper whose signature is not the command's fails to compile here.
            let wrapper: $type = $crate::engine::intercept::$($path)::+::<{ Index::$name as usize }>;
            // SAFETY: it is handed out only for this command, and so is called with this type.
            unsafe { $crate::engine::intercept::forward::cast(wrapper) }
        },)*];
    };
}
pub(super) use wrappers;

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
