//! The spans that one thread has entered. It pushes and pops them with no lock, and any other
//! thread can read them.
//!
//! `model_check` compiles this file a second time, over `loom`'s atomics.

use std::iter::successors;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::SpanState;
use super::static_ref::StaticRef;
use super::sync::{AtomicBool, AtomicU32, AtomicU64, Mutex, fence};
use crate::model::SpanId;

/// Set in a cell's id once its entry has been left from outside its thread.
const LEFT: u64 = 1 << 63;
/// The low bits of an id count a list's changes, and the others hold the list's number.
const COUNT_BITS: u32 = 44;

/// One entry of a span.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Never 0, unique in the process, and rising on each thread.
    pub id: u64,
    pub cell: &'static EntryCell,
    /// Its memory goes to another span once this one has closed.
    pub span: &'static SpanState,
    pub span_id: SpanId,
}

impl Entry {
    /// Whether it has not been left since it was read.
    pub(super) fn is_open(self) -> bool {
        self.cell.holds(self.id)
    }
}

/// Whether two ids come from one list.
pub(super) fn are_of_one_list(id: u64, other: u64) -> bool {
    id >> COUNT_BITS == other >> COUNT_BITS
}

/// Holds one entry after another. It stays in its list, and is never freed.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct EntryCell {
    /// 0 while it holds none.
    id: AtomicU64,
    span: StaticRef<SpanState>,
    span_id: AtomicU64,
    /// The id of its last entry in which a command was recorded.
    seen: AtomicU64,
    below: StaticRef<Self>,
    above: StaticRef<Self>,
    // The rest is for its own thread alone.
    profiler: AtomicU32,
    /// How often the span's values had changed when it was entered.
    pub amendments: AtomicU32,
    /// The id of an entry, and the frame in which a recording first met that.
    pub(super) first_frame: (AtomicU64, AtomicU64),
}

impl EntryCell {
    #[inline]
    pub(super) fn holds(&self, entry: u64) -> bool {
        self.id.load(Relaxed) == entry
    }

    /// Its entry, unless that has been left. Another thread than the list's gets parts of two
    /// entries if one replaces the other meanwhile.
    #[inline]
    pub(crate) fn entry(&'static self) -> Option<Entry> {
        let id = Some(self.id.load(Acquire)).filter(|id| (1..LEFT).contains(id))?;
        Some(Entry {
            id,
            cell: self,
            span: self.span()?,
            span_id: self.span_id(),
        })
    }

    /// Its entry, even if that has been left from outside.
    pub(crate) fn last_entry(&'static self) -> Option<Entry> {
        Some(Entry {
            id: self.id.load(Relaxed) & !LEFT,
            cell: self,
            span: self.span()?,
            span_id: self.span_id(),
        })
    }

    #[inline]
    pub(super) fn span(&self) -> Option<&'static SpanState> {
        self.span.get()
    }

    #[inline]
    pub(crate) fn span_id(&self) -> SpanId {
        SpanId(self.span_id.load(Relaxed))
    }

    pub(crate) fn profiler(&self) -> u32 {
        self.profiler.load(Relaxed)
    }

    /// Whether a command has been recorded during its entry.
    #[inline]
    pub(crate) fn is_seen(&self) -> bool {
        self.holds(self.seen.load(Relaxed))
    }

    /// For the list's own thread.
    #[inline]
    pub(super) fn mark_seen(&self, entry: u64) {
        self.seen.store(entry, Relaxed);
    }

    /// For another thread, which must not undo the mark of a newer entry.
    pub(super) fn mark_seen_elsewhere(&self, entry: u64) {
        self.seen.fetch_max(entry, Relaxed);
    }

    fn is_left(&self) -> bool {
        self.id.load(Relaxed) >= LEFT
    }

    /// The cells in use above this one, oldest first.
    #[inline]
    pub(crate) fn newer(&self) -> impl Iterator<Item = &'static Self> + Clone + use<> {
        successors(self.above.get(), |cell| cell.above.get()).take_while(|cell| !cell.holds(0))
    }
}

/// A chain of cells. It is reused when its thread ends, and never freed.
#[repr(align(128))]
pub(crate) struct OpenList {
    /// Rises with each push and pop. No two lists have the same value.
    sequence: AtomicU64,
    /// Rises with each other change. No two lists have the same value.
    other_changes: AtomicU64,
    /// The newest cell in use, or `base`.
    top: StaticRef<EntryCell>,
    /// Whether an entry may have been left from outside.
    has_left: AtomicBool,
    /// Other threads hold this while they walk the chain, and the owner while it reorders it.
    chain: Mutex<()>,
    /// Stands below the oldest entry, and holds none.
    base: EntryCell,
}

impl OpenList {
    pub(super) fn new(number: usize) -> Self {
        let first = (number as u64 + 1) << COUNT_BITS;
        Self {
            sequence: AtomicU64::new(first),
            other_changes: AtomicU64::new(first),
            top: StaticRef::default(),
            has_left: AtomicBool::new(false),
            chain: Mutex::new(()),
            base: EntryCell::default(),
        }
    }

    /// No entry so far has a larger id.
    #[inline]
    pub(super) fn sequence(&self) -> u64 {
        self.sequence.load(Acquire)
    }

    #[inline]
    pub(super) fn other_changes(&self) -> u64 {
        self.other_changes.load(Acquire)
    }

    /// Differs after every change. Read it before the entries.
    #[inline]
    pub(super) fn version(&self) -> u64 {
        self.sequence() + self.other_changes()
    }

    /// Makes every recording that follows this list look at all of it again.
    pub(super) fn note_other_change(&self) {
        self.other_changes.fetch_add(1, Release);
    }

    /// Shows any thread the entries, oldest first.
    pub(super) fn read(&self, mut show: impl FnMut(Entry)) {
        let _chain = self.chain.lock();
        for entry in self.base.newer().filter_map(EntryCell::entry) {
            fence(Acquire);
            if entry.is_open() {
                show(entry);
            }
        }
    }

    /// Marks the oldest entry of a span as left, since the owner pops the newest. Returns whether
    /// there was one.
    pub(super) fn leave(&self, span: SpanId) -> bool {
        let _chain = self.chain.lock();
        let mark = |Entry {
                        id, cell, span_id, ..
                    }| {
            span_id == span
                && cell
                    .id
                    .compare_exchange(id, id | LEFT, Relaxed, Relaxed)
                    .is_ok()
        };
        let found = self.base.newer().filter_map(EntryCell::entry).any(mark);
        if found {
            self.has_left.store(true, Relaxed);
            self.note_other_change();
        }
        found
    }
}

/// The right to change a list. One thread has it at a time.
#[derive(Clone, Copy)]
pub(crate) struct Owner(pub(super) &'static OpenList);

impl Owner {
    /// The newest cell in use. If there is none, a cell whose span id no span has.
    #[inline]
    pub(crate) fn top(self) -> &'static EntryCell {
        self.0.top.get().unwrap_or(&self.0.base)
    }

    pub(crate) fn oldest_first(self) -> impl Iterator<Item = &'static EntryCell> + Clone {
        self.0.base.newer()
    }

    pub(crate) fn newest_first(self) -> impl Iterator<Item = &'static EntryCell> + Clone {
        successors(Some(self.top()), |cell| cell.below.get()).take_while(|cell| !cell.holds(0))
    }

    /// The entries that were made after the list had this sequence.
    #[inline(always)]
    pub(super) fn entries_since(self, sequence: u64) -> NewEntries {
        NewEntries {
            newest: self.0.top.get(),
            since: sequence,
        }
    }

    /// Publishes a change, and returns an id that no entry has.
    #[inline]
    pub(super) fn advance(self) -> u64 {
        let next = self.0.sequence.load(Relaxed) + 1;
        self.0.sequence.store(next, Release);
        next
    }

    #[inline]
    pub(super) fn push(
        self,
        span: &'static SpanState,
        span_id: SpanId,
        profiler: u32,
    ) -> &'static EntryCell {
        let cell = self.top().above.get().unwrap_or_else(|| self.grow());
        let id = self.0.sequence.load(Relaxed) + 1;
        // A reader that sees the new parts then also sees that the old entry has gone.
        fence(Release);
        cell.span.set(span);
        cell.span_id.store(span_id.0, Relaxed);
        cell.profiler.store(profiler, Relaxed);
        cell.id.store(id, Release);
        self.0.top.set(cell);
        self.0.sequence.store(id, Release);
        cell
    }

    #[cold]
    fn grow(self) -> &'static EntryCell {
        let cell = &*Box::leak(Box::default());
        link(self.top(), cell);
        cell
    }

    /// Removes the entry in the top cell.
    #[inline]
    pub(super) fn pop(self, cell: &'static EntryCell) {
        cell.id.store(0, Release);
        self.0.top.set(cell.below.get().unwrap_or(&self.0.base));
        self.advance();
    }

    /// Makes one of the cells in use the top one, to be popped next.
    pub(super) fn raise(self, cell: &'static EntryCell) {
        if std::ptr::eq(cell, self.top()) {
            return;
        }
        let (_no_readers, top) = (self.0.chain.lock(), self.top());
        // With a spare cell above the top, every link has a cell to point at.
        let spare = top.above.get().unwrap_or_else(|| self.grow());
        if let Some((below, above)) = cell.below.get().zip(cell.above.get()) {
            link(below, above);
            link(top, cell);
            link(cell, spare);
        }
    }

    #[inline]
    pub(crate) fn may_have_left(self) -> bool {
        self.0.has_left.load(Relaxed)
    }

    /// The newest of a profiler's cells whose entry was left from outside.
    pub(crate) fn find_left(self, profiler: u32) -> Option<&'static EntryCell> {
        let _no_marking = self.0.chain.lock();
        let mut left = self.newest_first().filter(|cell| cell.is_left()).peekable();
        self.0.has_left.store(left.peek().is_some(), Relaxed);
        left.find(|cell| cell.profiler() == profiler)
    }
}

/// A list's newest entries, for its own thread.
#[derive(Clone, Copy, Default)]
pub(super) struct NewEntries {
    newest: Option<&'static EntryCell>,
    since: u64,
}

impl NewEntries {
    /// The cell of the newest entry, and the entries before it. `None` if there is no entry.
    #[inline(always)]
    pub(super) fn split_newest(self) -> Option<(&'static EntryCell, Self)> {
        let cell = self.newest?;
        let newest = cell.below.get();
        (cell.id.load(Relaxed) > self.since).then_some((cell, Self { newest, ..self }))
    }

    #[inline]
    pub(super) fn oldest_first(self) -> impl Iterator<Item = Entry> {
        let newest_first = successors(self.split_newest(), |(_, older)| older.split_newest());
        let (oldest, len) =
            newest_first.fold((None, 0), |(_, len), (cell, _)| (Some(cell), len + 1));
        let cells = successors(oldest, |cell| cell.above.get()).take(len);
        cells.filter_map(EntryCell::entry)
    }
}

fn link(below: &'static EntryCell, above: &'static EntryCell) {
    above.below.set(below);
    below.above.set(above);
}
