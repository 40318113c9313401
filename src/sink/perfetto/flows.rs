//! The arrows ("flows" to Perfetto) from a CPU span to its GPU zones.
//!
//! A span may be entered many times, and its zones arrive later. So recent entries are remembered,
//! and each zone's arrow starts at the one that recorded it.

use std::thread::ThreadId;
use std::time::Instant;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::model::{SpanId, Zone};

/// A span is forgotten once between one and two times this many others have been seen.
const GENERATION: usize = 100_000;
const MAX_STARTS_PER_SPAN: usize = 16;

/// One entry of a span, at which arrows may start.
struct FlowStart {
    flow: u64,
    at: Instant,
    thread: ThreadId,
}

type Generation = FxHashMap<SpanId, SmallVec<[FlowStart; 1]>>;

/// The recent entries of each span. To bound memory, `old` is forgotten whenever `young` fills up.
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
        let starts = self.refresh(span);
        if starts.len() == MAX_STARTS_PER_SPAN {
            // The first entry stays, so that a zone older than all the others still gets an arrow.
            starts.remove(1);
        }
        starts.push(FlowStart { flow, at, thread });
        flow
    }

    /// The span's last entry before the submit, on the recording thread if there was one.
    pub(super) fn source(&mut self, zone: Zone<'_>) -> Option<u64> {
        let span = zone.span_id();
        if !self.young.contains_key(&span) && !self.old.contains_key(&span) {
            return None;
        }
        let starts = self.refresh(span).iter();
        starts
            .filter(|start| start.at <= zone.submitted())
            .max_by_key(|start| (start.thread == zone.thread().id(), start.at))
            .map(|start| start.flow)
    }

    /// The span's entries, moved to `young`. A span that is still entered or submitted is thus
    /// never forgotten.
    fn refresh(&mut self, span: SpanId) -> &mut SmallVec<[FlowStart; 1]> {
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
