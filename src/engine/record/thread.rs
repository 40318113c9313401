//! This thread's side of recording: entering and leaving spans.
//!
//! Every entry stands in its own thread's [`OpenList`]. A recording reads the list of the thread
//! that records it, and those that are subscribed to its command buffer.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::notes::{Note, Notes, TooManyMarks};
use super::open_list::{Entry, EntryCell, OpenList, Origin, Owner};
use super::{Binding, SpanState, Target, ids};

/// The lists of all threads, present and past.
static LISTS: boxcar::Vec<OpenList> = boxcar::Vec::new();
/// Those of threads that have ended.
static SPARE_LISTS: Mutex<Vec<&'static OpenList>> = Mutex::new(Vec::new());

/// Has no destructor, so that reaching it costs no check.
struct Local {
    list: Cell<Option<&'static OpenList>>,
    cells: Cell<&'static [EntryCell]>,
    /// A command buffer to which the list is subscribed. While this thread records it, the list
    /// stays subscribed between spans, so that entering one takes no lock.
    subscribed: Cell<Option<Binding>>,
    /// The command buffer that this thread is recording.
    recording: Cell<Option<Binding>>,
    /// The list's sequence when that one last read it, and so saw the entries up to there.
    recorded_at: Cell<u64>,
    has_notes: Cell<bool>,
}

/// Dropping it gives back the thread's list.
#[derive(Default)]
struct Owned {
    /// The notes for the thread's `gpu = true` spans.
    notes: RefCell<Notes>,
    /// The `recording` and `recorded_at` of those that it left for another, newest last.
    interrupted: RefCell<Interrupted>,
}

const MAX_INTERRUPTED: usize = 16;
type Interrupted = SmallVec<[(Binding, u64); MAX_INTERRUPTED]>;

thread_local! {
    static LOCAL: Local = const {
        Local {
            list: Cell::new(None),
            cells: Cell::new(&[]),
            subscribed: Cell::new(None),
            recording: Cell::new(None),
            recorded_at: Cell::new(0),
            has_notes: Cell::new(false),
        }
    };
    static OWNED: Owned = Owned::default();
}

impl Drop for Owned {
    fn drop(&mut self) {
        with(|thread| {
            thread.local.has_notes.set(false);
            while let Some(last) = thread.open().len().checked_sub(1) {
                thread.exit(last);
            }
            thread.switch_recording(None);
            thread.local.list.set(None);
            SPARE_LISTS.lock().push(thread.owner.list);
        });
    }
}

/// The spans that the current thread has entered.
#[derive(Clone, Copy)]
pub(crate) struct ThreadSpans<'a> {
    local: &'a Local,
    pub owner: Owner<'a>,
}

/// Gives `None` while the thread is being torn down.
#[inline(always)]
pub(crate) fn with<R>(use_spans: impl FnOnce(ThreadSpans<'_>) -> R) -> Option<R> {
    // SAFETY: `Local` has no destructor, so it lives as long as this thread, which the reference
    // cannot leave. `LocalKey::with` would keep a large closure from being inlined.
    let local = unsafe { &*LOCAL.with(std::ptr::from_ref) };
    let list = local.list.get().or_else(|| claim_list(local))?;
    let owner = Owner {
        list,
        cells: &local.cells,
    };
    Some(use_spans(ThreadSpans { local, owner }))
}

#[cold]
fn claim_list(local: &Local) -> Option<&'static OpenList> {
    OWNED.try_with(|_| ()).ok()?;
    let spare = SPARE_LISTS.lock().pop();
    local.list.set(Some(
        spare.unwrap_or_else(|| &LISTS[LISTS.push_with(OpenList::new)]),
    ));
    local.list.get()
}

/// Differs whenever this thread's entries do, and from one thread to the next.
#[inline]
pub(super) fn version() -> u64 {
    LOCAL
        .with(|local| local.list.get())
        .map_or(0, OpenList::version)
}

impl ThreadSpans<'_> {
    #[inline]
    pub(crate) fn open(self) -> &'static [EntryCell] {
        self.owner.open()
    }

    pub(super) fn entries(self) -> impl DoubleEndedIterator<Item = Entry> + Clone {
        self.open().iter().filter_map(EntryCell::entry)
    }

    #[inline]
    pub(crate) fn enter(self, profiler: u32, span: &'static SpanState) {
        span.note_entered_on(ids::thread_number());
        let amendments = span.amendments();
        self.owner.push(
            span,
            span.id(),
            Origin {
                profiler,
                amendments,
            },
        );
        if let Target::Buffer(buffer) = span.target()
            && self.local.subscribed.get() != Some(buffer)
        {
            self.subscribe(buffer);
        }
    }

    #[inline(never)]
    pub(super) fn subscribe(self, buffer: Binding) {
        if let Some(before) = self
            .local
            .subscribed
            .get()
            .filter(|&before| before != buffer)
        {
            self.unsubscribe(before);
        }
        buffer.subscribe(self.owner.list);
        self.local.subscribed.set(Some(buffer));
    }

    /// Ends a subscription, unless an entry needs it. That entry's exit then ends it.
    #[inline(never)]
    pub(super) fn unsubscribe(self, buffer: Binding) {
        let is_needed = || self.entries().any(|entry| entry.names(buffer.allocation));
        buffer.unsubscribe(self.owner.list, is_needed);
        if self.local.subscribed.get() == Some(buffer) {
            self.local.subscribed.set(None);
        }
    }

    /// Removes the entry at this index of `open`.
    #[inline]
    pub(crate) fn exit(self, index: usize) {
        let cell = &self.open()[index];
        let Some(entry) = cell.entry() else { return };
        if self.local.has_notes.get() {
            self.hand_over_notes(cell, entry.id);
        }
        let is_seen = cell.is_seen();
        self.owner.remove(index);
        if let Target::Buffer(buffer) = entry.span.target() {
            if !is_seen {
                buffer.withdraw(entry.id);
            }
            if self.local.recording.get() != Some(buffer)
                || self.local.subscribed.get() != Some(buffer)
            {
                self.unsubscribe(buffer);
            }
        }
    }

    /// Leaves an entry of the span that another thread made, as when a guard was sent from there.
    #[cold]
    pub(crate) fn exit_elsewhere(self, span: &SpanState) {
        self.other_lists_of(span).any(|list| list.leave(span.id()));
    }

    /// The lists of the other threads that may have entered a span.
    pub(super) fn other_lists_of(
        self,
        span: &SpanState,
    ) -> impl Iterator<Item = &'static OpenList> {
        let own = self.owner.list;
        let all = (!span.is_at_home())
            .then(|| LISTS.iter())
            .into_iter()
            .flatten();
        all.map(|(_, list)| list)
            .filter(move |&list| !std::ptr::eq(list, own))
    }

    /// A recording is about to read this thread's entries.
    #[inline]
    pub(super) fn note_recording(self, buffer: Binding) {
        if self.local.recording.get() != Some(buffer) {
            self.switch_recording(Some(buffer));
        }
        self.local.recorded_at.set(self.owner.sequence());
    }

    pub(super) fn stop_recording(self, buffer: Binding) {
        if self.local.recording.get() == Some(buffer) {
            self.local.recording.set(None);
            self.switch_recording(None);
        }
        self.with_interrupted(|all| all.retain(|(other, _)| *other != buffer));
    }

    #[inline(never)]
    fn switch_recording(self, next: Option<Binding>) {
        if let Some(before) = self.local.recording.replace(next) {
            self.with_interrupted(|all| {
                all.retain(|(other, _)| *other != before);
                if all.len() == MAX_INTERRUPTED {
                    all.remove(0);
                }
                all.push((before, self.local.recorded_at.get()));
            });
        }
        if let Some(other) = self
            .local
            .subscribed
            .get()
            .filter(|&other| Some(other) != next)
        {
            self.unsubscribe(other);
        }
    }

    fn with_interrupted<R>(self, change: impl FnOnce(&mut Interrupted) -> R) -> Option<R> {
        OWNED
            .try_with(|owned| change(&mut owned.interrupted.borrow_mut()))
            .ok()
    }

    fn with_notes<R>(self, change: impl FnOnce(&mut Notes) -> R) -> Option<R> {
        let change = |owned: &Owned| {
            let notes = &mut *owned.notes.borrow_mut();
            let result = change(notes);
            self.local.has_notes.set(!notes.0.is_empty());
            result
        };
        OWNED.try_with(change).ok()
    }

    /// Keeps a note until this thread records a command, or leaves the note's entry.
    pub(super) fn keep(self, note: Note) -> Result<(), TooManyMarks> {
        self.owner.advance();
        self.with_notes(|notes| notes.push(note)).unwrap_or(Ok(()))
    }

    /// Moves the notes that are kept for some entries.
    #[inline]
    pub(super) fn take_notes(self, entries: &[Entry], into: &mut Vec<Note>) {
        #[cold]
        fn take(thread: ThreadSpans<'_>, entries: &[Entry], into: &mut Vec<Note>) {
            let is_wanted =
                |note: &mut Note| entries.iter().any(|entry| Some(entry.id) == note.entry);
            thread.with_notes(|notes| into.extend(notes.0.extract_if(.., is_wanted)));
        }
        if self.local.has_notes.get() {
            take(self, entries, into);
        }
    }

    /// The command buffers that this thread is recording and that have seen an entry, newest last.
    pub(super) fn holders(
        self,
        cell: &EntryCell,
        entry: u64,
    ) -> SmallVec<[Binding; MAX_INTERRUPTED]> {
        let current = self
            .local
            .recording
            .get()
            .map(|buffer| (buffer, self.local.recorded_at.get()));
        let has_seen = |(buffer, sequence): (Binding, u64)| {
            let is_own = buffer.state.profiler.load(Relaxed) == cell.origin().profiler;
            (is_own && sequence >= entry).then_some(buffer)
        };
        let holders = |all: &mut Interrupted| {
            all.iter()
                .copied()
                .chain(current)
                .filter_map(has_seen)
                .collect()
        };
        self.with_interrupted(holders).unwrap_or_default()
    }

    /// Sends the notes of an entry that is being left to its latest zone, if it has one.
    #[cold]
    fn hand_over_notes(self, cell: &EntryCell, entry: u64) {
        let holder = self.holders(cell, entry).pop();
        self.with_notes(|notes| match holder {
            Some(buffer) => buffer.forward(notes.take_for(entry)),
            None => notes.take_for(entry).for_each(drop),
        });
    }
}
