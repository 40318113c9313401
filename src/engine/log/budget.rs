//! Bounds the memory of one device's finished recordings, whatever holds them: command buffers,
//! submissions in flight, or the history of a crash report.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{Event, Log};
use crate::model::{Bytes, Work};

const MAX_BYTES: usize = 256 << 20;

/// One recording's part of the bytes that its device's finished recordings hold.
#[derive(Default)]
pub(super) struct Share {
    all: Arc<AtomicUsize>,
    own: usize,
}

impl Share {
    /// An empty share of the same budget.
    pub(super) fn sibling(&self) -> Self {
        Self {
            all: self.all.clone(),
            own: 0,
        }
    }

    /// Counts a log that has just been finished. One that does not fit loses its zones.
    #[inline]
    pub(super) fn take(&mut self, log: &mut Log) {
        if !self.resize(log) || Bytes::has_overflowed(&log.bytes) {
            self.make_room(log);
        }
        log.flags.over_budget |= log.calls.iter().any(|call| call.log.flags.over_budget);
    }

    /// Returns whether the budget holds.
    fn resize(&mut self, log: &Log) -> bool {
        self.give_back();
        self.own = footprint(log);
        self.all.fetch_add(self.own, Relaxed) + self.own <= MAX_BYTES
    }

    #[cold]
    fn make_room(&mut self, log: &mut Log) {
        // Its memory may be left over from a larger recording.
        log.events.shrink_to_fit();
        log.bytes.shrink_to_fit();
        if !self.resize(log) || Bytes::has_overflowed(&log.bytes) {
            strip(log);
            self.resize(log);
        }
    }

    pub(super) fn give_back(&mut self) {
        if self.own > 0 {
            self.all.fetch_sub(std::mem::take(&mut self.own), Relaxed);
        }
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.give_back();
    }
}

pub(super) fn footprint(log: &Log) -> usize {
    let events = log.events.capacity() * size_of::<Event>();
    size_of::<Log>() + events + log.bytes.capacity() + log.auto.footprint()
}

/// Keeps only what counts the zones by callsite, and what later command buffers depend on.
fn strip(log: &mut Log) {
    log.flags.over_budget = true;
    log.events.retain(|event| match event {
        Event::Fields { .. } | Event::Mark { .. } | Event::AddWork { .. } => false,
        _ => event.work() == Work::new(),
    });
    log.events.shrink_to_fit();
    log.added_work = Vec::new();
    let bytes = std::mem::take(&mut log.bytes);
    for label in &mut log.labels_left_open {
        label.packed_fields = Bytes::store(&mut log.bytes, label.packed_fields.of(&bytes));
    }
}
