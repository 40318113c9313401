//! The spans that one thread has entered. It pushes and pops them with no lock, and any other
//! thread can read them.
//!
//! `model_check` compiles this file a second time, over `loom`'s atomics.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::SpanState;
use super::static_ref::StaticRef;
use super::sync::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, FIRST_LIST_LEN, Mutex, fence};
use crate::model::SpanId;

/// One entry of a span.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Never 0, unique in the process, and rising on each thread.
    pub id: u64,
    /// Its memory goes to another span once this one has closed.
    pub span: &'static SpanState,
    /// [`Entry::LEFT`] once another thread has left the entry.
    pub span_id: SpanId,
}

impl Entry {
    /// It was left from outside, and only waits for its thread to remove it.
    const LEFT: SpanId = SpanId(0);
}

/// What only an entry's own thread needs of it.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub profiler: u32,
    /// How often the span's values had changed when it was entered.
    pub amendments: u32,
}

/// The place of one entry in a list.
#[derive(Default)]
pub(crate) struct EntryCell {
    /// 0 while the other parts of the entry are being written.
    id: AtomicU64,
    span: StaticRef<SpanState>,
    span_id: AtomicU64,
    /// The entry's id, once a recording on another thread has seen it.
    seen_elsewhere: AtomicU64,
    /// Whether a recording on its own thread has seen it.
    pub(super) seen: AtomicBool,
    /// One more than the frame in which a recording was first begun during it, or 0.
    pub(super) first_frame: AtomicU64,
    profiler: AtomicU32,
    amendments: AtomicU32,
}

impl EntryCell {
    #[inline]
    fn write(&self, entry: Entry, origin: Origin) {
        self.id.store(0, Relaxed);
        fence(Release);
        self.span.set(entry.span);
        self.span_id.store(entry.span_id.0, Relaxed);
        self.id.store(entry.id, Release);
        self.seen.store(false, Relaxed);
        self.first_frame.store(0, Relaxed);
        self.profiler.store(origin.profiler, Relaxed);
        self.amendments.store(origin.amendments, Relaxed);
    }

    /// Only with the list locked.
    fn copy_from(&self, other: &Self) {
        if let Some(entry) = other.entry() {
            self.write(entry, other.origin());
        }
        self.seen.store(other.seen.load(Relaxed), Relaxed);
        self.first_frame
            .store(other.first_frame.load(Relaxed), Relaxed);
        self.seen_elsewhere
            .store(other.seen_elsewhere.load(Relaxed), Relaxed);
    }

    /// For the list's own thread.
    #[inline]
    pub(crate) fn entry(&self) -> Option<Entry> {
        Some(Entry {
            id: self.id.load(Acquire),
            span: self.span.get()?,
            span_id: self.span_id(),
        })
    }

    /// For another thread. `None` if the entry was popped meanwhile.
    fn whole_entry(&self) -> Option<Entry> {
        let entry = self.entry()?;
        fence(Acquire);
        (entry.id != 0 && entry.id == self.id.load(Relaxed)).then_some(entry)
    }

    #[inline]
    pub(crate) fn span_id(&self) -> SpanId {
        SpanId(self.span_id.load(Relaxed))
    }

    #[inline]
    pub(crate) fn origin(&self) -> Origin {
        Origin {
            profiler: self.profiler.load(Relaxed),
            amendments: self.amendments.load(Relaxed),
        }
    }

    /// Whether a command has been recorded during the entry.
    #[inline]
    pub(crate) fn is_seen(&self) -> bool {
        self.seen.load(Relaxed) || self.seen_elsewhere.load(Relaxed) == self.id.load(Relaxed)
    }
}

/// The part of a thread's list that other threads see. It is reused, and never freed.
#[repr(align(128))]
pub(crate) struct OpenList {
    /// Rises with each change that the owner makes. No two lists have the same value.
    sequence: AtomicU64,
    outside_changes: AtomicU64,
    len: AtomicUsize,
    /// Whether an entry may have been left from outside.
    has_left: AtomicBool,
    /// Other threads hold this while they read, and the owner while it moves entries.
    cells: Mutex<&'static [EntryCell]>,
}

impl OpenList {
    /// The low bits of a sequence count changes, and the others hold the list's number.
    const COUNT_BITS: u32 = 44;

    pub(super) fn new(number: usize) -> Self {
        Self {
            sequence: AtomicU64::new((number as u64 + 1) << Self::COUNT_BITS),
            outside_changes: AtomicU64::new(0),
            len: AtomicUsize::new(0),
            has_left: AtomicBool::new(false),
            cells: Mutex::new(&[]),
        }
    }

    /// Whether one thread made both entries, and this one before the other.
    pub(super) fn is_earlier(id: u64, other: u64) -> bool {
        id < other && id >> Self::COUNT_BITS == other >> Self::COUNT_BITS
    }

    /// Differs after every change. Read it before the entries.
    #[inline]
    pub(super) fn version(&self) -> u64 {
        self.sequence.load(Acquire) + self.outside_changes.load(Acquire)
    }

    /// Makes every recording that follows this list read it again.
    pub(super) fn note_outside_change(&self) {
        self.outside_changes.fetch_add(1, Release);
    }

    /// Shows the entries, oldest first. Those for which `sees` says `true` count as seen.
    pub(super) fn read(&self, mut sees: impl FnMut(Entry) -> bool) {
        let cells = self.cells.lock();
        for cell in &cells[..self.len.load(Acquire)] {
            let Some(entry) = cell.whole_entry() else {
                break;
            };
            if sees(entry) {
                cell.seen_elsewhere.store(entry.id, Relaxed);
            }
        }
    }

    /// Marks the oldest entry of a span as left, since the owner pops the newest. Returns whether
    /// there was one.
    pub(super) fn leave(&self, span: SpanId) -> bool {
        let cells = self.cells.lock();
        let mark = |cell: &EntryCell| {
            cell.span_id() == span
                && (cell
                    .span_id
                    .compare_exchange(span.0, Entry::LEFT.0, Relaxed, Relaxed))
                .is_ok()
        };
        let found = cells[..self.len.load(Acquire)].iter().any(mark);
        if found {
            self.has_left.store(true, Relaxed);
            self.note_outside_change();
        }
        found
    }
}

/// The right to change a list. One thread has it at a time.
#[derive(Clone, Copy)]
pub(crate) struct Owner<'a> {
    pub(super) list: &'static OpenList,
    /// The list's cells, which the owner reads without the lock.
    pub(super) cells: &'a Cell<&'static [EntryCell]>,
}

impl Owner<'_> {
    /// The open entries, oldest first.
    #[inline]
    pub(crate) fn open(self) -> &'static [EntryCell] {
        &self.cells.get()[..self.list.len.load(Relaxed)]
    }

    /// No entry so far has a larger id.
    #[inline]
    pub(super) fn sequence(self) -> u64 {
        self.list.sequence.load(Relaxed)
    }

    /// Publishes a change, and returns an id that no entry has.
    #[inline]
    pub(super) fn advance(self) -> u64 {
        let next = self.sequence() + 1;
        self.list.sequence.store(next, Release);
        next
    }

    #[inline]
    pub(super) fn push(self, span: &'static SpanState, span_id: SpanId, origin: Origin) {
        let (len, id) = (self.list.len.load(Relaxed), self.sequence() + 1);
        let cell = self.cells.get().get(len).unwrap_or_else(|| self.grow(len));
        cell.write(Entry { id, span, span_id }, origin);
        self.list.len.store(len + 1, Release);
        self.list.sequence.store(id, Release);
    }

    /// Returns the cell after the `len` that are in use.
    #[cold]
    fn grow(self, len: usize) -> &'static EntryCell {
        let mut cells = self.list.cells.lock();
        if cells.len() == len {
            // Doubling keeps what is leaked below what is in use.
            let larger =
                Vec::from_iter((0..(len * 2).max(FIRST_LIST_LEN)).map(|_| EntryCell::default()));
            larger
                .iter()
                .zip(*cells)
                .for_each(|(new, old)| new.copy_from(old));
            *cells = larger.leak();
        }
        self.cells.set(*cells);
        &cells[len]
    }

    #[inline]
    pub(super) fn remove(self, index: usize) {
        if index + 1 == self.list.len.load(Relaxed) {
            self.list.len.store(index, Release);
        } else {
            self.close_gap(index);
        }
        self.advance();
    }

    #[cold]
    fn close_gap(self, index: usize) {
        let (_no_readers, open) = (self.list.cells.lock(), self.open());
        for pair in open[index..].windows(2) {
            pair[0].copy_from(&pair[1]);
        }
        self.list.len.store(open.len() - 1, Release);
    }

    /// The newest of a profiler's entries that were left from outside.
    #[inline]
    pub(crate) fn find_left(self, profiler: u32) -> Option<usize> {
        #[cold]
        fn search(owner: Owner<'_>, profiler: u32) -> Option<usize> {
            let (_no_marking, mut open) = (owner.list.cells.lock(), owner.open().iter());
            let is_left = |cell: &EntryCell| cell.span_id() == Entry::LEFT;
            owner
                .list
                .has_left
                .store(open.clone().any(is_left), Relaxed);
            open.rposition(|cell| is_left(cell) && cell.origin().profiler == profiler)
        }
        self.list
            .has_left
            .load(Relaxed)
            .then(|| search(self, profiler))?
    }
}
