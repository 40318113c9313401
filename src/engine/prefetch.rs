//! Asks for memory shortly before it is written.
//!
//! The resolver's core often had it last, and the application's next lock would wait for the miss.

use std::collections::VecDeque;

const LINE: usize = 64;

#[inline(always)]
fn line(address: *const u8) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) address, options(nostack, preserves_flags, readonly));
    }
    let _ = address;
}

#[inline]
fn bytes<T>(start: *const T, len: usize) {
    let (start, end) = (start.cast::<u8>(), start.addr() + len);
    for address in (start.addr() / LINE * LINE..end).step_by(LINE) {
        line(start.with_addr(address));
    }
}

#[inline]
pub(crate) fn whole<T>(value: *const T) {
    bytes(value, size_of::<T>());
}

/// The memory that the next items will go into, up to so many bytes.
#[inline]
pub(crate) fn spare<T>(items: &mut Vec<T>, most: usize) {
    let spare = items.spare_capacity_mut();
    bytes(spare.as_ptr(), size_of_val(spare).min(most));
}

/// The place where the next item will most likely go.
#[inline]
pub(crate) fn back<T>(items: &VecDeque<T>) {
    let (front, back) = items.as_slices();
    whole(
        if back.is_empty() { front } else { back }
            .as_ptr_range()
            .end,
    );
}

/// The place so many bytes after the last item.
#[inline(always)]
pub(crate) fn after<T>(items: &[T], bytes: usize) {
    line(items.as_ptr_range().end.cast::<u8>().wrapping_add(bytes));
}
