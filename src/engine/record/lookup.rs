//! From a command buffer's handle to its state, without a lock in the common case.
//!
//! States are reused but never freed, so a stale reference is safe to check against its handle.

use std::cell::{Cell, UnsafeCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use rustc_hash::{FxBuildHasher, FxHashMap};
use spin::mutex::SpinMutex;

use super::inbox::{Binding, Inbox};
use super::recorder::Scratch;
use super::{AllocationInfo, Recorder, ids};
use crate::engine::hash::spread;
use crate::model::fork::{Mutex, RwLock};

/// The state of one command buffer.
#[derive(Default)]
#[repr(C, align(128))]
pub(crate) struct CommandBufferState {
    /// 0 while no command buffer has it.
    handle: AtomicU64,
    /// Whether the inbox has changed since a command last read it.
    pub(super) has_unread_inbox: AtomicBool,
    pub(super) profiler: AtomicU32,
    /// Changes only with the inbox locked.
    pub(super) allocation: AtomicU64,
    /// `Some` whenever `handle` is not 0.
    recorder: UnsafeCell<Option<Recorder>>,
    /// Never held across a call that leaves the crate, as that might enter a span.
    pub(super) inbox: SpinMutex<Inbox, spin::Yield>,
    /// Its debug name.
    pub(super) name: SpinMutex<String, spin::Yield>,
}

// SAFETY: only `recorder` is not `Sync`, and its accessors demand Vulkan's external synchronization.
unsafe impl Sync for CommandBufferState {}

// A recorder moves between the threads that record its command buffer, which that `Sync` assumes.
const _: fn(&Recorder) -> &dyn Send = |recorder| recorder;

const CACHE_BITS: u32 = 7;

thread_local! {
    static CACHE: [Cell<Option<&'static CommandBufferState>>; 1 << CACHE_BITS] =
        const { [const { Cell::new(None) }; 1 << CACHE_BITS] };
}

static STATES: RwLock<FxHashMap<u64, &'static CommandBufferState>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
/// Each with the memory that its last recorder had.
static FREE: Mutex<Vec<(&'static CommandBufferState, Scratch)>> = Mutex::new(Vec::new());

#[inline]
fn cache_index(handle: u64) -> usize {
    (spread(handle) >> (64 - CACHE_BITS)) as usize
}

#[inline]
pub(crate) fn find(handle: u64) -> Option<&'static CommandBufferState> {
    #[cold]
    #[inline(never)]
    fn search(handle: u64) -> Option<&'static CommandBufferState> {
        let state = *STATES.read().get(&handle)?;
        CACHE.with(|cache| cache[cache_index(handle)].set(Some(state)));
        Some(state)
    }
    if handle == 0 {
        return None;
    }
    let cached = CACHE.with(|cache| cache[cache_index(handle)].get());
    match cached {
        Some(state) if state.handle.load(Acquire) == handle => cached,
        _ => search(handle),
    }
}

/// What a `gpu` number names, among the command buffers of one profiler.
#[inline]
pub(crate) fn bind(profiler: u32, handle: u64) -> Option<Binding> {
    let state = find(handle)?;
    let allocation = state.allocation.load(Acquire);
    // Checked afterwards, as another thread may free the command buffer and reuse its state.
    (state.profiler.load(Acquire) == profiler && state.handle.load(Acquire) == handle)
        .then_some(Binding { state, allocation })
}

/// Gives a newly allocated command buffer a state.
pub(crate) fn register(handle: u64, allocation_info: AllocationInfo) {
    let new = || (&*Box::leak(Box::default()), Scratch::default());
    let (state, scratch) = FREE.lock().pop().unwrap_or_else(new);
    state
        .profiler
        .store(allocation_info.device.profiler.id, Release);
    state.start_allocation();
    // SAFETY: the state has no handle yet, so nothing else reaches its recorder.
    unsafe { *state.recorder.get() = Some(Recorder::new(state, allocation_info, scratch)) };
    state.handle.store(handle, Release);
    STATES.write().insert(handle, state);
}

/// Makes every command buffer unknown, and leaks its state. For a forked child.
#[cfg(unix)]
pub(crate) fn forget_all() {
    for (_, state) in STATES.write().drain() {
        state.handle.store(0, Release);
    }
}

impl CommandBufferState {
    pub(crate) fn rename(&self, name: &str) {
        name.clone_into(&mut self.name.lock());
    }

    /// Kills every binding made so far.
    fn start_allocation(&self) {
        self.rename("");
        let mut inbox = self.inbox.lock();
        inbox.lists.clear();
        inbox.notes.0.clear();
        self.allocation.store(ids::next().0, Release);
    }

    /// Frees the state. Call this before the driver frees the handle, which it may reuse at once.
    ///
    /// Keep the result until the driver has freed the handle. What an extension holds for a
    /// recording, such as the profiling lock, may have to outlive the command buffer.
    ///
    /// # Safety
    ///
    /// As for [`Self::recorder`].
    pub(crate) unsafe fn release(&'static self) -> Option<impl Sized + use<>> {
        STATES.write().remove(&self.handle.swap(0, Release));
        self.start_allocation();
        // SAFETY: as the caller promises.
        let mut recorder = unsafe { (*self.recorder.get()).take() }?;
        let kept = recorder.take_extension_state();
        recorder.reset();
        FREE.lock().push((self, recorder.into_scratch()));
        (!kept.0.is_empty() || kept.1.is_some()).then_some(kept)
    }

    /// # Safety
    ///
    /// The state's command buffer is alive, and this thread has exclusive access to it for as long
    /// as it uses the result.
    #[inline]
    #[allow(
        clippy::mut_from_ref,
        reason = "Vulkan's rules make the access exclusive"
    )]
    pub(crate) unsafe fn recorder(&self) -> &mut Recorder {
        // SAFETY: as the caller promises; a state with a handle has a recorder.
        unsafe { (*self.recorder.get()).as_mut().unwrap_unchecked() }
    }

    /// # Safety
    ///
    /// The state's command buffer is alive and executable, and stays so while the result is used.
    pub(crate) unsafe fn executable(&self) -> &Recorder {
        // SAFETY: nothing changes the recorder of an executable command buffer that may run twice.
        unsafe { (*self.recorder.get()).as_ref().unwrap_unchecked() }
    }

    #[inline]
    pub(super) fn has_unread_inbox(&self) -> bool {
        self.has_unread_inbox.load(Relaxed)
    }
}
