//! What the layer knows of each live span.
//!
//! The registry's extensions would cost an allocation and two locks per span.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use spin::mutex::SpinMutex;
use tracing::span::Id;

use crate::engine::options::COMPILED_OUT;
use crate::engine::record::{Binding, CommandBufferState, Span, StaticRef, thread};
use crate::model::{Callsite, CallsiteInfo, PackedFields, SpanId};

/// Which commands belong to a span.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum SpanTarget {
    Cpu,
    /// `implied` if only the option for all spans says so.
    Thread {
        implied: bool,
    },
    Buffer(Binding),
}

/// The parts that most spans never touch.
#[derive(Default)]
pub(super) struct ColdState {
    packed_fields: Vec<u8>,
    /// Entries, on any thread, that a later `gpu` value applies to.
    pub waiting: u32,
    /// The command buffer in which the span is open on behalf of those entries.
    pub opened_late: Option<Binding>,
}

#[derive(Default)]
#[repr(align(128))]
pub(super) struct SpanState {
    /// The subscriber's id, or 0.
    key: AtomicU64,
    id: AtomicU64,
    callsite: StaticRef<CallsiteInfo>,
    slot: StaticRef<CommandBufferState>,
    /// An allocation, or one of the small numbers that no allocation has.
    target: AtomicU64,
    has_fields: AtomicBool,
    pub counted_as_lost: AtomicBool,
    pub cold: SpinMutex<ColdState, spin::Yield>,
}

impl SpanState {
    #[inline]
    pub(super) fn start(&self, callsite: Callsite, packed_fields: PackedFields<'_>) {
        self.id.store(thread::next_id().0, Relaxed);
        self.callsite.set(callsite);
        self.counted_as_lost.store(false, Relaxed);
        self.has_fields.store(!packed_fields.0.is_empty(), Relaxed);
        if !packed_fields.0.is_empty() {
            packed_fields
                .0
                .clone_into(&mut self.cold.lock().packed_fields);
        }
    }

    pub(super) fn amend(&self, changes: PackedFields<'_>) {
        let packed_fields = &mut self.cold.lock().packed_fields;
        if !self.has_fields.swap(true, Relaxed) {
            packed_fields.clear();
        }
        for (key, value) in changes {
            key.remove(packed_fields);
            key.push(packed_fields, value);
        }
    }

    #[inline]
    pub(super) fn id(&self) -> SpanId {
        SpanId(self.id.load(Relaxed))
    }

    #[inline]
    pub(super) fn callsite(&self) -> Option<Callsite> {
        self.callsite.get()
    }

    #[inline]
    pub(super) fn set_target(&self, target: SpanTarget) {
        let code = match target {
            SpanTarget::Cpu => 0,
            SpanTarget::Thread { implied } => 1 + u64::from(implied),
            SpanTarget::Buffer(buffer) => {
                self.slot.set(buffer.slot);
                buffer.allocation
            }
        };
        self.target.store(code, Release);
    }

    /// In a race with `set_target`, this may give a binding that is dead, which does no harm.
    #[inline]
    pub(super) fn target(&self) -> SpanTarget {
        match (self.target.load(Acquire), self.slot.get()) {
            (code @ (1 | 2), _) => SpanTarget::Thread { implied: code == 2 },
            (0, _) | (_, None) => SpanTarget::Cpu,
            (allocation, Some(slot)) => SpanTarget::Buffer(Binding { slot, allocation }),
        }
    }

    #[inline(always)]
    pub(super) fn view(&self, read: impl FnOnce(Span<'_>)) {
        #[inline(never)]
        fn locked(state: &SpanState, read: impl FnOnce(Span<'_>)) {
            if let Some(span) = state.view_with(Some(&state.cold.lock())) {
                read(span);
            }
        }
        if self.has_fields.load(Relaxed) {
            locked(self, read);
        } else if let Some(span) = self.view_with(None) {
            read(span);
        }
    }

    #[inline]
    pub(super) fn view_with<'a>(&self, cold: Option<&'a ColdState>) -> Option<Span<'a>> {
        Some(Span {
            id: self.id(),
            callsite: self.callsite()?,
            packed_fields: cold
                .filter(|_| self.has_fields.load(Relaxed))
                .map_or(&[], |cold| &cold.packed_fields),
        })
    }
}

const THREADS: usize = 1024;
const SPANS_PER_THREAD: usize = 256;

type Shard = [SpanState; SPANS_PER_THREAD];

/// Live spans by the subscriber's id.
///
/// A `Registry` makes an id from a thread's number and a small index that it soon reuses. Taking
/// those apart gives each live span a place of its own, in memory that stays with its thread.
/// Any other id goes to the map, so only speed depends on that layout.
pub(super) struct Spans {
    shards: Box<[OnceLock<Box<Shard>>; THREADS]>,
    overflow: Mutex<FxHashMap<u64, Arc<SpanState>>>,
    overflow_len: AtomicUsize,
}

impl Default for Spans {
    fn default() -> Self {
        Self {
            shards: Box::new([const { OnceLock::new() }; THREADS]),
            overflow: Mutex::default(),
            overflow_len: AtomicUsize::new(0),
        }
    }
}

#[inline]
fn place(key: u64) -> Option<(usize, usize)> {
    const INDEX_BITS: u32 = 38;
    const THREAD_BITS: u32 = 13;
    let index = (key - 1) & ((1 << INDEX_BITS) - 1);
    let thread = ((key - 1) >> INDEX_BITS) & ((1 << THREAD_BITS) - 1);
    (index < SPANS_PER_THREAD as u64 && thread < THREADS as u64)
        .then_some((thread as usize, index as usize))
}

impl Spans {
    #[inline(always)]
    pub(super) fn insert(&self, id: &Id, start: impl FnOnce(&SpanState)) {
        let key = id.into_u64();
        let placed =
            place(key).map(|(thread, index)| &self.shards[thread].get_or_init(new_shard)[index]);
        let spare;
        let state = match placed.filter(|state| state.key.load(Acquire) == 0) {
            Some(state) => state,
            None => {
                spare = self.insert_in_overflow(key);
                &spare
            }
        };
        start(state);
        state.key.store(key, Release);
    }

    #[cold]
    fn insert_in_overflow(&self, key: u64) -> Arc<SpanState> {
        let state = Arc::<SpanState>::default();
        let mut overflow = self.overflow.lock();
        overflow.insert(key, state.clone());
        self.overflow_len.store(overflow.len(), Relaxed);
        state
    }

    #[inline]
    fn placed(&self, key: u64) -> Option<&SpanState> {
        let (thread, index) = place(key)?;
        Some(&self.shards[thread].get()?[index]).filter(|state| state.key.load(Acquire) == key)
    }

    #[inline]
    pub(super) fn with(&self, id: &Id, read: impl FnOnce(&SpanState)) {
        #[cold]
        fn search(spans: &Spans, key: u64, read: impl FnOnce(&SpanState)) {
            let state = spans.overflow.lock().get(&key).cloned();
            if let Some(state) = state {
                read(&state);
            }
        }
        if COMPILED_OUT {
            return;
        }
        match self.placed(id.into_u64()) {
            Some(state) => read(state),
            None if self.overflow_len.load(Relaxed) > 0 => search(self, id.into_u64(), read),
            None => {}
        }
    }

    #[inline]
    pub(super) fn remove(&self, id: &Id) {
        match self.placed(id.into_u64()) {
            Some(state) => state.key.store(0, Release),
            None if self.overflow_len.load(Relaxed) > 0 => self.remove_from_overflow(id.into_u64()),
            None => {}
        }
    }

    #[cold]
    fn remove_from_overflow(&self, key: u64) {
        let mut overflow = self.overflow.lock();
        overflow.remove(&key);
        self.overflow_len.store(overflow.len(), Relaxed);
    }
}

#[cold]
fn new_shard() -> Box<Shard> {
    Box::new(std::array::from_fn(|_| SpanState::default()))
}

#[cfg(test)]
mod tests {
    use tracing_subscriber::prelude::*;

    #[test]
    fn the_registry_gives_each_live_span_a_place_of_its_own() {
        let dispatch = tracing::Dispatch::new(
            tracing_subscriber::registry().with(tracing::level_filters::LevelFilter::TRACE),
        );
        let span = || tracing::dispatcher::with_default(&dispatch, || tracing::info_span!("span"));
        let place = |span: &tracing::Span| super::place(span.id().unwrap().into_u64()).unwrap();

        let (first, second) = (span(), span());
        let elsewhere = std::thread::scope(|scope| scope.spawn(span).join().unwrap());
        assert_ne!(place(&first), place(&second));
        assert_ne!(place(&first).0, place(&elsewhere).0);

        let freed = place(&second);
        drop(second);
        assert_eq!(place(&span()), freed);
    }
}
