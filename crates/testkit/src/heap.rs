//! An allocator that counts calls for each thread, and bytes for the process while asked to.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicIsize};

pub struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

static WEIGHING: AtomicBool = AtomicBool::new(false);
static GROWTH: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);

/// How often this thread allocates or reallocates during `work`.
pub fn allocations(work: impl FnOnce()) -> u64 {
    let before = ALLOCATIONS.get();
    work();
    ALLOCATIONS.get() - before
}

/// Follows the heap of the whole process while it lives. There is one at a time.
pub struct Scales(());

impl Scales {
    pub fn start() -> Self {
        GROWTH.store(0, Relaxed);
        PEAK.store(0, Relaxed);
        WEIGHING.store(true, Relaxed);
        Self(())
    }

    /// Bytes allocated and not freed since the start.
    pub fn growth(&self) -> isize {
        GROWTH.load(Relaxed)
    }

    pub fn peak(&self) -> isize {
        PEAK.load(Relaxed)
    }
}

impl Drop for Scales {
    fn drop(&mut self) {
        WEIGHING.store(false, Relaxed);
    }
}

#[inline]
fn note(freed: usize, allocated: usize) {
    if allocated > 0 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
    }
    if WEIGHING.load(Relaxed) {
        let change = allocated as isize - freed as isize;
        PEAK.fetch_max(GROWTH.fetch_add(change, Relaxed) + change, Relaxed);
    }
}

// SAFETY: every call goes to the system's allocator unchanged, and counting never allocates.
unsafe impl GlobalAlloc for Counting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        // SAFETY: the caller's contract.
        unsafe { System.alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        note(0, layout.size());
        // SAFETY: the caller's contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        note(layout.size(), size);
        // SAFETY: the caller's contract.
        unsafe { System.realloc(memory, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        note(layout.size(), 0);
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(memory, layout) }
    }
}
