//! From a command buffer's handle to its state, without a lock in the common case.
//!
//! Slots are reused but never freed, so a stale reference is safe to check against its handle.

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};
use spin::mutex::SpinMutex;

use super::buffer_spans::{Binding, BufferSpans};
use super::stack::Open;
use super::{AllocationInfo, Recorder, thread};
use crate::engine::hash::spread;

/// The state of one command buffer.
#[repr(C, align(128))]
pub(crate) struct CommandBufferState {
    /// 0 while the slot is free.
    handle: AtomicU64,
    pub(super) has_mail: AtomicBool,
    pub(super) untimed: AtomicBool,
    profiler: AtomicU32,
    /// Changes only with the buffer_spans locked.
    pub(super) allocation: AtomicU64,
    pub(super) timed_recordings: AtomicU32,
    /// Never held across a call that leaves the crate, as that might enter a span.
    pub(super) buffer_spans: SpinMutex<BufferSpans, spin::Yield>,
    /// `Some` whenever `handle` is not 0.
    recorder: UnsafeCell<Option<Recorder>>,
}

// SAFETY: only `recorder` is not `Sync`, and its accessors demand Vulkan's external synchronization.
unsafe impl Sync for CommandBufferState {}

// A recorder moves between the threads that record its command buffer, which that `Sync` assumes.
const _: fn(&Recorder) -> &dyn Send = |recorder| recorder;

const CACHE_BITS: u32 = 5;

thread_local! {
    static CACHE: [Cell<Option<&'static CommandBufferState>>; 1 << CACHE_BITS] =
        const { [const { Cell::new(None) }; 1 << CACHE_BITS] };
}

static SLOTS: RwLock<FxHashMap<u64, &'static CommandBufferState>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
/// Each with the buffer for open zones that its last recorder had.
static FREE: Mutex<Vec<(&'static CommandBufferState, Vec<Open>)>> = Mutex::new(Vec::new());

#[inline]
fn cache_index(handle: u64) -> usize {
    (spread(handle) >> (64 - CACHE_BITS)) as usize
}

/// The slot, if this thread has used it lately. `handle` must not be 0.
#[inline]
pub(crate) fn cached(handle: u64) -> Option<&'static CommandBufferState> {
    CACHE
        .with(|cache| cache[cache_index(handle)].get())
        .filter(|slot| slot.handle.load(Acquire) == handle)
}

#[inline]
pub(crate) fn find(handle: u64) -> Option<&'static CommandBufferState> {
    #[cold]
    fn search(handle: u64) -> Option<&'static CommandBufferState> {
        let slot = *SLOTS.read().get(&handle)?;
        CACHE.with(|cache| cache[cache_index(handle)].set(Some(slot)));
        Some(slot)
    }
    if handle == 0 {
        return None;
    }
    cached(handle).or_else(|| search(handle))
}

/// What a `gpu` number names, among the command buffers of one profiler.
#[inline]
pub(crate) fn bind(profiler: u32, handle: u64) -> Option<Binding> {
    let slot = find(handle)?;
    let allocation = slot.allocation.load(Acquire);
    // Checked afterwards, as another thread may free the command buffer and reuse its slot.
    (slot.profiler.load(Acquire) == profiler && slot.handle.load(Acquire) == handle)
        .then_some(Binding { slot, allocation })
}

/// Gives a newly allocated command buffer a slot.
pub(crate) fn register(handle: u64, allocation_info: AllocationInfo) {
    let (slot, open) = FREE.lock().pop().unwrap_or_else(|| {
        let slot = Box::leak(Box::new(CommandBufferState {
            handle: AtomicU64::new(0),
            has_mail: AtomicBool::new(false),
            untimed: AtomicBool::new(false),
            profiler: AtomicU32::new(0),
            allocation: AtomicU64::new(0),
            timed_recordings: AtomicU32::new(0),
            buffer_spans: SpinMutex::default(),
            recorder: UnsafeCell::new(None),
        }));
        (slot, Vec::new())
    });
    slot.profiler
        .store(allocation_info.device.profiler.id, Release);
    // SAFETY: the slot has no handle yet, so nothing else reaches its recorder.
    unsafe { *slot.recorder.get() = Some(Recorder::new(slot, allocation_info, open)) };
    slot.start_allocation();
    slot.handle.store(handle, Release);
    SLOTS.write().insert(handle, slot);
}

impl CommandBufferState {
    /// Kills every binding made so far.
    fn start_allocation(&self) {
        let mut buffer_spans = self.buffer_spans.lock();
        buffer_spans.entries.clear();
        buffer_spans.notes.0.clear();
        self.untimed.store(false, Relaxed);
        self.allocation.store(thread::next_id().0, Release);
    }

    /// Frees the slot. Call this before the driver frees the handle, which it may reuse at once.
    ///
    /// Keep the result until the driver has freed the handle. What an extension holds for a
    /// recording, such as the profiling lock, may have to outlive the command buffer.
    ///
    /// # Safety
    ///
    /// As for [`Self::recorder`].
    pub(crate) unsafe fn release(&'static self) -> Option<impl Sized + use<>> {
        SLOTS.write().remove(&self.handle.swap(0, Release));
        self.start_allocation();
        // SAFETY: as the caller promises.
        let mut recorder = unsafe { (*self.recorder.get()).take() }?;
        let kept = recorder.take_extension_state();
        recorder.reset();
        FREE.lock()
            .push((self, std::mem::take(&mut recorder.stack.open)));
        (!kept.0.is_empty() || kept.1.is_some()).then_some(kept)
    }

    /// # Safety
    ///
    /// The slot's command buffer is alive, and this thread has exclusive access to it for as long
    /// as it uses the result.
    #[inline]
    #[allow(
        clippy::mut_from_ref,
        reason = "Vulkan's rules make the access exclusive"
    )]
    pub(crate) unsafe fn recorder(&self) -> &mut Recorder {
        // SAFETY: as the caller promises; a slot with a handle has a recorder.
        unsafe { (*self.recorder.get()).as_mut().unwrap_unchecked() }
    }

    /// # Safety
    ///
    /// The slot's command buffer is alive and executable, and stays so while the result is used.
    pub(crate) unsafe fn executable(&self) -> &Recorder {
        // SAFETY: nothing changes the recorder of an executable command buffer that may run twice.
        unsafe { (*self.recorder.get()).as_ref().unwrap_unchecked() }
    }

    /// Only with the buffer_spans locked.
    #[inline]
    pub(super) fn clear_mail(&self) {
        self.has_mail.store(false, Relaxed);
    }

    #[inline]
    pub(crate) fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }
}

/// A `&'static T` that can be replaced through a shared reference.
pub(crate) struct StaticRef<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Default for StaticRef<T> {
    fn default() -> Self {
        Self(AtomicPtr::default(), PhantomData)
    }
}

impl<T> StaticRef<T> {
    #[inline]
    pub(crate) fn set(&self, value: &'static T) {
        self.0.store(std::ptr::from_ref(value).cast_mut(), Release);
    }

    #[inline]
    pub(crate) fn get(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or came from a `&'static T`.
        unsafe { self.0.load(Acquire).as_ref() }
    }
}

/// Asks for the memory that the items after the last will go into.
///
/// The resolver's core read it last, and each lock of the next span would wait for the miss.
#[inline(always)]
pub(super) fn prefetch_spare<T>(items: &[T]) {
    let ahead = items.as_ptr_range().end.cast::<u8>().wrapping_add(512);
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: a prefetch never faults, and changes nothing that a program can see.
    unsafe {
        std::arch::asm!("prefetchw [{0}]", "prefetchw [{0} + 64]", in(reg) ahead, options(nostack, preserves_flags, readonly));
    }
    let _ = ahead;
}
