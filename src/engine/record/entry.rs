//! Lists of open spans, and notes addressed to their zones.

use smallvec::SmallVec;

use crate::model::{Callsite, SpanId, Work};

/// A span as it is entered.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub id: SpanId,
    pub callsite: Callsite,
    pub packed_fields: &'a [u8],
}

/// One entry of a span.
#[derive(Debug)]
pub(super) struct Entry {
    /// Unique in the process, and rising on each thread.
    pub id: u64,
    pub thread: u32,
    pub profiler: u32,
    pub span: SpanId,
    pub callsite: Callsite,
    pub packed_fields: Vec<u8>,
    /// Entering an open span again only counts.
    depth: u32,
    /// Whether a recording has seen it.
    pub used: bool,
    /// How many recordings that have not ended hold a zone for it.
    pub holders: u16,
}

/// Open spans, oldest first. Closed entries stay behind them, to lend their buffers.
#[derive(Debug, Default)]
pub(super) struct Entries {
    items: Vec<Entry>,
    len: usize,
}

impl Entry {
    /// A recording has opened a zone for it.
    #[inline]
    pub(super) fn hold(&mut self) {
        self.used = true;
        self.holders = self.holders.wrapping_add(1);
    }
}

impl Entries {
    #[inline]
    pub(super) fn open(&mut self) -> &mut [Entry] {
        &mut self.items[..self.len]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub(super) fn find(&mut self, span: SpanId) -> Option<&mut Entry> {
        self.open().iter_mut().rfind(|entry| entry.span == span)
    }

    #[inline(always)]
    pub(super) fn enter(&mut self, profiler: u32, span: Span<'_>) {
        if let Some(entry) = self.find(span.id) {
            entry.depth += 1;
            return;
        }
        if self.len == self.items.len() {
            self.grow(span);
        }
        let entry = &mut self.items[self.len];
        (entry.id, entry.thread) = super::thread::next_id();
        entry.profiler = profiler;
        entry.span = span.id;
        entry.callsite = span.callsite;
        entry.depth = 1;
        entry.used = false;
        entry.holders = 0;
        entry.packed_fields.clear();
        if !span.packed_fields.is_empty() {
            entry.packed_fields.extend_from_slice(span.packed_fields);
        }
        self.len += 1;
    }

    #[cold]
    fn grow(&mut self, span: Span<'_>) {
        self.items.push(Entry {
            id: 0,
            thread: 0,
            profiler: 0,
            span: span.id,
            callsite: span.callsite,
            packed_fields: Vec::new(),
            depth: 0,
            used: false,
            holders: 0,
        });
    }

    /// If this closes the entry, returns whether a recording saw it.
    #[inline(always)]
    pub(super) fn exit(&mut self, span: SpanId, notes: &mut PendingUpdates) -> Option<bool> {
        let used = match self.open().last() {
            Some(&Entry {
                span: last,
                depth: 1,
                used,
                ..
            }) if last == span => {
                self.len -= 1;
                used
            }
            _ => self.exit_any(span)?,
        };
        if !notes.0.is_empty() {
            notes.forget_unless_held(&self.items[self.len]);
        }
        Some(used)
    }

    #[cold]
    fn exit_any(&mut self, span: SpanId) -> Option<bool> {
        let index = self.open().iter().rposition(|entry| entry.span == span)?;
        let entry = &mut self.items[index];
        entry.depth -= 1;
        if entry.depth > 0 {
            return None;
        }
        let used = entry.used;
        self.items[index..self.len].rotate_left(1);
        self.len -= 1;
        Some(used)
    }

    /// Gives a span new values, if it is open.
    pub(super) fn amend(&mut self, span: SpanId, packed_fields: &[u8], notes: &mut PendingUpdates) {
        if let Some(entry) = self.find(span) {
            packed_fields.clone_into(&mut entry.packed_fields);
            notes.push(Some(entry.id), Update::PackedFields(packed_fields.into()));
        }
    }
}

#[derive(Debug)]
pub(crate) enum Update {
    /// The span's values have changed to these.
    PackedFields(SmallVec<[u8; 96]>),
    Mark(SmallVec<[u8; 96]>),
    Work(Work),
}

/// Something for a zone, which waits for its command buffer's next command.
#[derive(Debug)]
pub(super) struct PendingUpdate {
    /// Not the span, whose last entry may still have a zone open. `None` means the innermost zone.
    pub entry: Option<u64>,
    pub kind: Update,
}

/// Notes in the order in which they were made.
#[derive(Debug, Default)]
pub(super) struct PendingUpdates(pub Vec<PendingUpdate>);

impl PendingUpdates {
    /// Bounds the notes that no command ever comes for.
    const MAX: usize = 1024;

    pub(super) fn push(&mut self, entry: Option<u64>, kind: Update) {
        let last = self.0.last_mut().filter(|last| last.entry == entry);
        match (last.map(|last| &mut last.kind), kind) {
            (Some(Update::Work(sum)), Update::Work(work)) => *sum += work,
            (Some(Update::PackedFields(old)), Update::PackedFields(new)) => *old = new,
            (_, kind) => {
                if self.0.len() == Self::MAX {
                    self.0.drain(..Self::MAX / 2);
                }
                self.0.push(PendingUpdate { entry, kind });
            }
        }
    }

    /// Drops the notes for a closed entry that no recording will come for. While one waits, every
    /// edge takes the long way.
    #[cold]
    fn forget_unless_held(&mut self, closed: &Entry) {
        if closed.holders == 0 {
            self.0.retain(|note| note.entry != Some(closed.id));
        }
    }
}
