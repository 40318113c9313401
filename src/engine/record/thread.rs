//! What belongs to one thread: its ids, and its open `gpu = true` spans.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::entry::{Entries, PendingUpdates, Span, Update};
use crate::model::SpanId;

const IDS_PER_CLAIM: u64 = 1 << 24;

struct Counters {
    /// Changes with the thread's open spans. 0 while it has none, and else unique in the process.
    epoch: Cell<u64>,
    next_id: Cell<u64>,
    number: Cell<u32>,
}

#[derive(Debug, Default)]
pub(super) struct ThreadSpans {
    pub entries: Entries,
    pub notes: PendingUpdates,
}

impl ThreadSpans {
    #[inline]
    fn is_idle(&self) -> bool {
        self.entries.is_empty() && self.notes.0.is_empty()
    }

    /// For when notes have been taken.
    pub(super) fn rest_if_idle(&self) {
        if self.is_idle() {
            COUNTERS.with(|counters| counters.epoch.set(0));
        }
    }
}

thread_local! {
    static COUNTERS: Counters = const {
        Counters { epoch: Cell::new(0), next_id: Cell::new(0), number: Cell::new(0) }
    };
    static AMBIENT: RefCell<ThreadSpans> = RefCell::default();
}

#[inline]
pub(super) fn epoch() -> u64 {
    COUNTERS.with(|counters| counters.epoch.get())
}

/// An id that is unique in the process and never 0, and this thread's number.
#[inline]
pub(crate) fn next_id() -> (u64, u32) {
    COUNTERS.with(|counters| {
        if counters.next_id.get().is_multiple_of(IDS_PER_CLAIM) {
            claim_ids(counters);
        }
        (
            counters.next_id.replace(counters.next_id.get() + 1),
            counters.number.get(),
        )
    })
}

#[inline]
pub(super) fn number() -> u32 {
    match COUNTERS.with(|counters| counters.number.get()) {
        0 => next_id().1,
        number => number,
    }
}

#[cold]
fn claim_ids(counters: &Counters) {
    static NEXT_CLAIM: AtomicU64 = AtomicU64::new(IDS_PER_CLAIM);
    static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);

    counters
        .next_id
        .set(NEXT_CLAIM.fetch_add(IDS_PER_CLAIM, Ordering::Relaxed));
    if counters.number.get() == 0 {
        counters
            .number
            .set(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed));
    }
}

/// Gives `None` while the thread is being torn down.
#[inline(always)]
pub(super) fn with_thread_spans<R>(read: impl FnOnce(&mut ThreadSpans) -> R) -> Option<R> {
    AMBIENT
        .try_with(|thread_spans| Some(read(&mut *thread_spans.try_borrow_mut().ok()?)))
        .ok()?
}

#[inline(always)]
fn change<R>(change: impl FnOnce(&mut ThreadSpans) -> R) -> Option<R> {
    with_thread_spans(|thread_spans| {
        let result = change(thread_spans);
        let epoch = if thread_spans.is_idle() {
            0
        } else {
            next_id().0
        };
        COUNTERS.with(|counters| counters.epoch.set(epoch));
        result
    })
}

#[inline]
pub(crate) fn enter(profiler: u32, span: Span<'_>) {
    change(|thread_spans| thread_spans.entries.enter(profiler, span));
}

/// If this closes the span's entry, returns whether a recording saw it.
#[inline]
pub(crate) fn exit(span: SpanId) -> Option<bool> {
    change(|thread_spans| thread_spans.entries.exit(span, &mut thread_spans.notes))?
}

pub(super) fn entry_of(span: SpanId) -> Option<u64> {
    with_thread_spans(|thread_spans| thread_spans.entries.find(span).map(|entry| entry.id))?
}

pub(crate) fn amend(span: SpanId, packed_fields: &[u8]) {
    change(|thread_spans| {
        thread_spans
            .entries
            .amend(span, packed_fields, &mut thread_spans.notes);
    });
}

pub(crate) fn note(span: SpanId, kind: Update) {
    if let Some(entry) = entry_of(span) {
        change(|thread_spans| thread_spans.notes.push(Some(entry), kind));
    }
}

/// A recording that holds zones for these entries is ending.
pub(super) fn release(held: impl Iterator<Item = u64>) {
    if epoch() == 0 {
        return;
    }
    with_thread_spans(|thread_spans| {
        for id in held {
            if let Some(entry) = thread_spans.entries.open().iter_mut().find(|e| e.id == id) {
                entry.holders = entry.holders.wrapping_sub(1);
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Work;

    /// Returns the epoch after an entry that adds work last, and whose recording may end first.
    fn epoch_after_a_last_note(recording_ends: bool) -> u64 {
        let span = tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            tracing::info_span!("span").metadata().unwrap()
        });
        let id = SpanId(next_id().0);
        let (callsite, packed_fields) = (crate::model::CallsiteInfo::of(span), &[][..]);
        enter(
            1,
            Span {
                id,
                callsite,
                packed_fields,
            },
        );
        with_thread_spans(|thread_spans| thread_spans.entries.find(id).unwrap().hold());
        release(entry_of(id).into_iter().filter(|_| recording_ends));
        note(id, Update::Work(Work::new()));
        exit(id);
        epoch()
    }

    #[test]
    fn a_note_keeps_the_thread_off_the_quick_way_only_while_a_recording_may_take_it() {
        assert_eq!(epoch_after_a_last_note(true), 0);
        assert_ne!(epoch_after_a_last_note(false), 0);

        with_thread_spans(|thread_spans| {
            thread_spans.notes.0.clear();
            thread_spans.rest_if_idle();
        });
        assert_eq!(epoch(), 0);
    }
}
