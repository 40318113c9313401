//! Where any thread notes the spans that name a command buffer.

use std::sync::atomic::Ordering::Relaxed;

use super::entry::{Entries, PendingUpdates, Span, Update};
use super::{CommandBufferState, thread};
use crate::model::SpanId;

#[derive(Debug, Default)]
pub(super) struct BufferSpans {
    pub entries: Entries,
    pub notes: PendingUpdates,
}

/// One allocation of a command buffer. It goes dead when that is freed, even if the handle returns.
#[derive(Clone, Copy)]
pub(crate) struct Binding {
    pub slot: &'static CommandBufferState,
    /// Unique in the process.
    pub allocation: u64,
}

impl PartialEq for Binding {
    fn eq(&self, other: &Self) -> bool {
        self.allocation == other.allocation
    }
}

impl Binding {
    #[inline(always)]
    fn change<R>(self, change: impl FnOnce(&mut BufferSpans) -> R) -> Option<R> {
        let mut buffer_spans = self.slot.buffer_spans.lock();
        (self.slot.allocation.load(Relaxed) == self.allocation).then(|| {
            // Whoever must see this change is ordered after it by the application's own means.
            self.slot.has_mail.store(true, Relaxed);
            change(&mut buffer_spans)
        })
    }

    /// While an untimed recording is under way, a value that `timed_since` can be asked about.
    #[inline]
    pub(crate) fn untimed(self) -> Option<u32> {
        self.slot
            .untimed
            .load(Relaxed)
            .then(|| self.slot.timed_recordings.load(Relaxed))
    }

    #[inline]
    pub(crate) fn timed_since(self, untimed: u32) -> bool {
        self.slot.timed_recordings.load(Relaxed) != untimed
            && self.slot.allocation.load(Relaxed) == self.allocation
    }

    #[inline(always)]
    pub(crate) fn enter(self, span: Span<'_>) {
        self.change(|buffer_spans| buffer_spans.entries.enter(0, span));
    }

    /// If this closes the span's entry, returns whether a recording saw it.
    #[inline(always)]
    pub(crate) fn exit(self, span: SpanId) -> Option<bool> {
        self.change(|buffer_spans| buffer_spans.entries.exit(span, &mut buffer_spans.notes))?
    }

    pub(crate) fn amend(self, span: SpanId, packed_fields: &[u8]) {
        self.change(|buffer_spans| {
            buffer_spans
                .entries
                .amend(span, packed_fields, &mut buffer_spans.notes);
        });
    }

    /// Leaves a note for a span that is open here or on this thread, or else for the newest here.
    pub(crate) fn note(self, span: Option<SpanId>, kind: Update) {
        let on_thread = span.and_then(thread::entry_of);
        self.change(|buffer_spans| {
            let entry = match span {
                Some(span) => buffer_spans.entries.find(span),
                None => buffer_spans.entries.open().last_mut(),
            };
            let entry = entry.map(|entry| entry.id).or(on_thread);
            buffer_spans.notes.push(entry, kind);
        });
    }
}
