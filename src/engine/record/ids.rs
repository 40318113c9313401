//! Ids for spans, labels and allocations, which threads take without contending.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

const IDS_PER_CLAIM: u64 = 1 << 24;
/// No id is smaller.
pub(super) const FIRST: u64 = IDS_PER_CLAIM;

thread_local! {
    static NEXT_ID: Cell<u64> = const { Cell::new(0) };
    static THREAD_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// An id that is unique in the process, and this thread's number.
#[inline]
pub(super) fn next() -> (u64, u32) {
    if NEXT_ID.get().is_multiple_of(IDS_PER_CLAIM) {
        claim();
    }
    (NEXT_ID.replace(NEXT_ID.get() + 1), THREAD_NUMBER.get())
}

/// Never 0.
#[inline]
pub(super) fn thread_number() -> u32 {
    match THREAD_NUMBER.get() {
        0 => next().1,
        number => number,
    }
}

#[cold]
fn claim() {
    static NEXT_CLAIM: AtomicU64 = AtomicU64::new(FIRST);
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);

    NEXT_ID.set(NEXT_CLAIM.fetch_add(IDS_PER_CLAIM, Relaxed));
    if THREAD_NUMBER.get() == 0 {
        THREAD_NUMBER.set(NEXT_NUMBER.fetch_add(1, Relaxed));
    }
}
