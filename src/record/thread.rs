//! What belongs to one thread: its ids, and its open `gpu = true` spans.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::entry::{Entries, Note, NoteKind, Notes, Span};
use crate::model::SpanId;

const IDS_PER_CLAIM: u64 = 1 << 24;

struct Counters {
    /// Changes with the thread's open spans. 0 while it has none, and else unique in the process.
    epoch: Cell<u64>,
    next_id: Cell<u64>,
    number: Cell<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Ambient {
    pub entries: Entries,
    pub notes: Notes,
}

thread_local! {
    static COUNTERS: Counters = const {
        Counters { epoch: Cell::new(0), next_id: Cell::new(0), number: Cell::new(0) }
    };
    static AMBIENT: RefCell<Ambient> = RefCell::default();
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
pub(super) fn with_ambient<R>(read: impl FnOnce(&mut Ambient) -> R) -> Option<R> {
    AMBIENT
        .try_with(|ambient| Some(read(&mut *ambient.try_borrow_mut().ok()?)))
        .ok()?
}

#[inline(always)]
fn change<R>(change: impl FnOnce(&mut Ambient) -> R) -> Option<R> {
    with_ambient(|ambient| {
        let result = change(ambient);
        let idle = ambient.entries.is_empty() && ambient.notes.0.is_empty();
        let epoch = if idle { 0 } else { next_id().0 };
        COUNTERS.with(|counters| counters.epoch.set(epoch));
        result
    })
}

#[inline]
pub(crate) fn enter(hub: u32, span: Span<'_>) {
    change(|ambient| ambient.entries.enter(hub, span));
}

/// If this closes the span's entry, returns whether a recording saw it.
#[inline]
pub(crate) fn exit(span: SpanId) -> Option<bool> {
    change(|ambient| {
        let used = ambient.entries.exit(span)?;
        if !used {
            ambient.notes.forget(span);
        }
        Some(used)
    })?
}

pub(crate) fn amend(span: SpanId, extras: &[u8]) {
    if with_ambient(|ambient| ambient.entries.amend(span, extras)) == Some(true) {
        note(Note {
            span: Some(span),
            kind: NoteKind::Extras(extras.into()),
        });
    }
}

pub(crate) fn note(note: Note) {
    change(|ambient| ambient.notes.push(note));
}
