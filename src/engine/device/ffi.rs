//! Reads the pointers and functions that cross Vulkan's C interface.

use std::ffi::{CStr, c_char};

/// Gives an erased function its type back, or erases one.
///
/// # Safety
///
/// Both types are function pointers, and the result is called only with its true signature.
#[inline]
pub(crate) const unsafe fn cast<From: Copy, To: Copy>(function: From) -> To {
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&function) }
}

/// An array from a Vulkan call, whose pointer may be anything if it is empty.
///
/// # Safety
///
/// Unless `len` is 0 or `start` is null, the array is valid for `'a`.
pub(crate) unsafe fn array<'a, T>(start: *const T, len: u32) -> &'a [T] {
    if len == 0 || start.is_null() {
        return &[];
    }
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(start, len as usize) }
}

/// A string from a Vulkan call. Drivers take a null pointer for an empty name, so this does too.
///
/// # Safety
///
/// Unless it is null, the string is valid for `'a`.
pub(crate) unsafe fn string<'a>(start: *const c_char) -> &'a CStr {
    if start.is_null() {
        return c"";
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(start) }
}

/// A copy of an info struct from a Vulkan call. A driver that needs nothing from it takes a null
/// pointer, so that gives the default.
///
/// # Safety
///
/// Unless it is null, the struct is valid.
#[inline]
pub(crate) unsafe fn or_default<T: Copy + Default>(info: *const T) -> T {
    // SAFETY: as the caller promises.
    unsafe { info.as_ref() }.copied().unwrap_or_default()
}
