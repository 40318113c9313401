//! From the subscriber's id of a live span to our state for it.
//!
//! The registry's extensions would cost an allocation and two locks per span.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use rustc_hash::FxHashMap;
use tracing::span::Id;

use crate::engine::options::COMPILED_OUT;
use crate::engine::record::{SpanState, StaticRef};
use crate::model::fork::Mutex;

/// The place of one live span. An entry that is never left points here for ever, so it is reused
/// but never freed.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct LiveSpan {
    /// The subscriber's id, or 0.
    key: AtomicU64,
    pub state: SpanState,
    pub counted_as_lost: AtomicBool,
    /// Whether it is in the map, and not in a shard.
    overflows: bool,
}

impl LiveSpan {
    #[inline]
    fn close(&self) {
        self.state.close();
        self.key.store(0, Release);
    }
}

/// How a `Registry` lays out an id: an index from 1, and above it a thread's number.
const INDEX_BITS: u32 = if usize::BITS == 64 { 38 } else { 22 };
const THREAD_BITS: u32 = if usize::BITS == 64 { 13 } else { 8 };

const THREADS: usize = 1024;
const SPANS_PER_THREAD: usize = 256;

type Shard = [LiveSpan; SPANS_PER_THREAD];

/// What dropped layers and closed spans have left.
static SPARE_SHARDS: Mutex<Vec<&'static Shard>> = Mutex::new(Vec::new());
static SPARE_SPANS: Mutex<Vec<&'static LiveSpan>> = Mutex::new(Vec::new());

/// Live spans by the subscriber's id.
///
/// A `Registry` makes an id from a thread's number and a small index that it soon reuses. Taking
/// those apart gives each live span a place of its own, in memory that stays with its thread.
/// Any other id goes to the map, so only speed depends on that layout.
pub(super) struct LiveSpans {
    shards: Box<[StaticRef<Shard>; THREADS]>,
    overflow: Mutex<FxHashMap<u64, &'static LiveSpan>>,
    overflow_len: AtomicUsize,
}

impl Default for LiveSpans {
    fn default() -> Self {
        Self {
            shards: boxed_array(),
            overflow: Mutex::default(),
            overflow_len: AtomicUsize::new(0),
        }
    }
}

impl Drop for LiveSpans {
    fn drop(&mut self) {
        for shard in self.shards.iter().filter_map(StaticRef::get) {
            shard.iter().for_each(LiveSpan::close);
            SPARE_SHARDS.lock().push(shard);
        }
        self.overflow.get_mut().values().copied().for_each(spare);
    }
}

fn spare(span: &'static LiveSpan) {
    span.close();
    SPARE_SPANS.lock().push(span);
}

/// Builds the array on the heap, as a small stack has no room for it.
pub(super) fn boxed_array<T: Default, const N: usize>() -> Box<[T; N]> {
    let items: Box<[T]> = (0..N).map(|_| T::default()).collect();
    items
        .try_into()
        .unwrap_or_else(|_| unreachable!("it has N items"))
}

/// The shard and the place in it where a span stands, unless it is in the map.
#[inline]
fn place(key: u64) -> (usize, usize) {
    let thread = (key >> INDEX_BITS) & ((1 << THREAD_BITS) - 1);
    (thread as usize % THREADS, key as usize % SPANS_PER_THREAD)
}

/// Whether no span that is live at the same time can have the same place.
#[inline]
fn has_own_place(key: u64) -> bool {
    let (thread, index) = place(key);
    key & ((1 << (INDEX_BITS + THREAD_BITS)) - 1) == (thread as u64) << INDEX_BITS | index as u64
}

impl LiveSpans {
    /// The caller starts the span's state, before the subscriber gives out the id.
    #[inline(always)]
    pub(super) fn insert(&self, id: &Id) -> &'static LiveSpan {
        let key = id.into_u64();
        let span = match self.at_place(key) {
            Some(span) if has_own_place(key) && span.key.load(Acquire) == 0 => span,
            _ => self.make_room(key),
        };
        span.key.store(key, Release);
        span.counted_as_lost.store(false, Relaxed);
        span
    }

    #[cold]
    fn make_room(&self, key: u64) -> &'static LiveSpan {
        let mut overflow = self.overflow.lock();
        if has_own_place(key) {
            let (thread, index) = place(key);
            let spare = || SPARE_SHARDS.lock().pop();
            let shard = self.shards[thread].get().or_else(spare);
            let shard = shard.unwrap_or_else(|| Box::leak(boxed_array()));
            self.shards[thread].set(shard);
            if shard[index].key.load(Acquire) == 0 {
                return &shard[index];
            }
        }
        let new = || {
            &*Box::leak(Box::new(LiveSpan {
                overflows: true,
                ..LiveSpan::default()
            }))
        };
        let span = SPARE_SPANS.lock().pop().unwrap_or_else(new);
        overflow.insert(key, span);
        self.overflow_len.store(overflow.len(), Relaxed);
        span
    }

    #[inline]
    fn at_place(&self, key: u64) -> Option<&'static LiveSpan> {
        let (thread, index) = place(key);
        Some(&self.shards[thread].get()?[index])
    }

    #[inline(always)]
    pub(super) fn get(&self, id: &Id) -> Option<&'static LiveSpan> {
        #[cold]
        fn search(spans: &LiveSpans, key: u64) -> Option<&'static LiveSpan> {
            spans.overflow.lock().get(&key).copied()
        }
        let key = id.into_u64();
        match self
            .at_place(key)
            .filter(|span| span.key.load(Acquire) == key)
        {
            _ if COMPILED_OUT => None,
            None if self.overflow_len.load(Relaxed) > 0 => search(self, key),
            placed => placed,
        }
    }

    #[inline]
    pub(super) fn remove(&self, span: &'static LiveSpan) {
        match span.overflows {
            true => self.remove_from_overflow(span),
            false => span.close(),
        }
    }

    #[cold]
    fn remove_from_overflow(&self, span: &'static LiveSpan) {
        let mut overflow = self.overflow.lock();
        overflow.remove(&span.key.load(Relaxed));
        self.overflow_len.store(overflow.len(), Relaxed);
        spare(span);
    }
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
        let place = |span: &tracing::Span| {
            let key = span.id().unwrap().into_u64();
            assert!(super::has_own_place(key));
            super::place(key)
        };

        let (first, second) = (span(), span());
        let elsewhere = std::thread::scope(|scope| scope.spawn(span).join().unwrap());
        assert_ne!(place(&first), place(&second));
        assert_ne!(place(&first).0, place(&elsewhere).0);

        let freed = place(&second);
        drop(second);
        assert_eq!(place(&span()), freed);
    }
}
