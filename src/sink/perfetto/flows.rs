//! Remembers recent entries of spans, so that a zone's arrow can start at the right one.

use std::thread::ThreadId;
use std::time::Instant;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{SpanId, Zone};

/// A span is forgotten once between one and two times this many others have been seen.
const GENERATION: usize = 100_000;
const ENTRIES_PER_SPAN: usize = 16;

struct Entry {
    flow: u64,
    at: Instant,
    thread: ThreadId,
}

type Generation = FxHashMap<SpanId, SmallVec<[Entry; 1]>>;

#[derive(Default)]
pub(super) struct Flows {
    young: Generation,
    old: Generation,
    last: u64,
}

impl Flows {
    /// Notes an entry, and returns the id of the arrows that start there.
    pub(super) fn enter(&mut self, span: SpanId, thread: ThreadId, at: Instant) -> u64 {
        self.last += 1;
        let flow = self.last;
        let entries = self.refresh(span);
        if entries.len() == ENTRIES_PER_SPAN {
            // The first stays, as the start of last resort.
            entries.remove(1);
        }
        entries.push(Entry { flow, at, thread });
        flow
    }

    /// The span's last entry before the submit, on the recording thread if there was one.
    pub(super) fn source(&mut self, zone: Zone<'_>) -> Option<u64> {
        let span = zone.span_id();
        if !self.young.contains_key(&span) && !self.old.contains_key(&span) {
            return None;
        }
        let entries = self.refresh(span).iter();
        entries
            .filter(|entry| entry.at <= zone.submitted())
            .max_by_key(|entry| (entry.thread == zone.thread().id(), entry.at))
            .map(|entry| entry.flow)
    }

    /// Keeps a span alive for as long as it is entered or its recording is submitted.
    fn refresh(&mut self, span: SpanId) -> &mut SmallVec<[Entry; 1]> {
        let mut earlier = self.old.remove(&span);
        if self.young.len() >= GENERATION && !self.young.contains_key(&span) {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.clear();
        }
        let entry = self.young.entry(span);
        entry.or_insert_with(|| earlier.take().unwrap_or_default())
    }

    pub(super) fn forget(&mut self) {
        self.young.clear();
        self.old.clear();
    }
}
