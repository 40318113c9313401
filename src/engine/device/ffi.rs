//! Reads the pointers and functions that cross Vulkan's C interface.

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
