//! From the subscriber's id of a live span to our state for it.
//!
//! The registry's extensions would cost an allocation and two locks per span.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tracing::span::Id;

use crate::engine::options::COMPILED_OUT;
use crate::engine::record::SpanState;

/// The place of one live span. An entry that is never left points here for ever, so it is reused
/// but never freed.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct LiveSpan {
    /// The subscriber's id, or 0.
    key: AtomicU64,
    pub state: SpanState,
    pub counted_as_lost: AtomicBool,
}

impl LiveSpan {
    #[inline]
    fn close(&self) {
        self.state.close();
        self.key.store(0, Release);
    }
}

/// How a `Registry` lays out an id, less one: an index, and above it a thread's number.
const INDEX_BITS: u32 = if usize::BITS == 64 { 38 } else { 22 };
const THREAD_BITS: u32 = if usize::BITS == 64 { 13 } else { 8 };

const THREADS: usize = 1024;
const SPANS_PER_THREAD: usize = 256;

type Shard = &'static [LiveSpan];

/// What dropped layers and closed spans have left.
static SPARE_SHARDS: Mutex<Vec<Shard>> = Mutex::new(Vec::new());
static SPARE_SPANS: Mutex<Vec<&'static LiveSpan>> = Mutex::new(Vec::new());

/// Live spans by the subscriber's id.
///
/// A `Registry` makes an id from a thread's number and a small index that it soon reuses. Taking
/// those apart gives each live span a place of its own, in memory that stays with its thread.
/// Any other id goes to the map, so only speed depends on that layout.
pub(super) struct LiveSpans {
    shards: Box<[OnceLock<Shard>]>,
    overflow: Mutex<FxHashMap<u64, &'static LiveSpan>>,
    overflow_len: AtomicUsize,
}

impl Default for LiveSpans {
    fn default() -> Self {
        Self {
            shards: (0..THREADS).map(|_| OnceLock::new()).collect(),
            overflow: Mutex::default(),
            overflow_len: AtomicUsize::new(0),
        }
    }
}

impl Drop for LiveSpans {
    fn drop(&mut self) {
        for &shard in self.shards.iter().filter_map(OnceLock::get) {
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

#[inline]
fn place(key: u64) -> Option<(usize, usize)> {
    let index = (key - 1) & ((1 << INDEX_BITS) - 1);
    let thread = ((key - 1) >> INDEX_BITS) & ((1 << THREAD_BITS) - 1);
    (index < SPANS_PER_THREAD as u64 && thread < THREADS as u64)
        .then_some((thread as usize, index as usize))
}

#[cold]
fn new_shard() -> Shard {
    let new = || Vec::from_iter((0..SPANS_PER_THREAD).map(|_| LiveSpan::default())).leak() as Shard;
    SPARE_SHARDS.lock().pop().unwrap_or_else(new)
}

impl LiveSpans {
    /// The caller starts the span's state, before the subscriber gives out the id.
    #[inline(always)]
    pub(super) fn insert(&self, id: &Id) -> &'static LiveSpan {
        let key = id.into_u64();
        let placed =
            place(key).map(|(thread, index)| &self.shards[thread].get_or_init(new_shard)[index]);
        let free = placed.filter(|span| span.key.load(Acquire) == 0);
        let span = free.unwrap_or_else(|| self.insert_in_overflow(key));
        span.key.store(key, Release);
        span.counted_as_lost.store(false, Relaxed);
        span
    }

    #[cold]
    fn insert_in_overflow(&self, key: u64) -> &'static LiveSpan {
        let span = SPARE_SPANS
            .lock()
            .pop()
            .unwrap_or_else(|| Box::leak(Box::default()));
        let mut overflow = self.overflow.lock();
        overflow.insert(key, span);
        self.overflow_len.store(overflow.len(), Relaxed);
        span
    }

    #[inline]
    fn placed(&self, key: u64) -> Option<&'static LiveSpan> {
        let (thread, index) = place(key)?;
        let span = self.shards.get(thread)?.get()?.get(index)?;
        (span.key.load(Acquire) == key).then_some(span)
    }

    #[inline]
    pub(super) fn get(&self, id: &Id) -> Option<&'static LiveSpan> {
        #[cold]
        fn search(spans: &LiveSpans, key: u64) -> Option<&'static LiveSpan> {
            spans.overflow.lock().get(&key).copied()
        }
        match self.placed(id.into_u64()) {
            _ if COMPILED_OUT => None,
            None if self.overflow_len.load(Relaxed) > 0 => search(self, id.into_u64()),
            placed => placed,
        }
    }

    #[inline]
    pub(super) fn remove(&self, id: &Id) {
        match self.placed(id.into_u64()) {
            Some(span) => span.close(),
            None if self.overflow_len.load(Relaxed) > 0 => self.remove_from_overflow(id.into_u64()),
            None => {}
        }
    }

    #[cold]
    fn remove_from_overflow(&self, key: u64) {
        let mut overflow = self.overflow.lock();
        overflow.remove(&key).into_iter().for_each(spare);
        self.overflow_len.store(overflow.len(), Relaxed);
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
