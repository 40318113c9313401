//! This thread's side of recording: entering and leaving spans.
//!
//! Every entry stands in its own thread's [`OpenList`]. A recording reads the list of the thread
//! that records it, and those that are subscribed to its command buffer.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::notes::{Note, Notes, TooManyMarks};
use super::open_list::{Entry, EntryCell, OpenList, Owner};
use super::{Binding, CommandBufferState, SpanState, Target, ids};
use crate::model::fork::Mutex;

/// The lists of all threads, present and past.
static LISTS: boxcar::Vec<OpenList> = boxcar::Vec::new();
/// Those of threads that have ended.
static SPARE_LISTS: Mutex<Vec<&'static OpenList>> = Mutex::new(Vec::new());

/// An `Option<Binding>` that one comparison tests.
struct BindingCell(Cell<u64>, Cell<Option<&'static CommandBufferState>>);

impl BindingCell {
    const fn new() -> Self {
        Self(Cell::new(0), Cell::new(None))
    }

    #[inline]
    fn is(&self, allocation: u64) -> bool {
        self.0.get() == allocation
    }

    fn get(&self) -> Option<Binding> {
        let allocation = self.0.get();
        self.1.get().map(|state| Binding { state, allocation })
    }

    fn set(&self, buffer: Option<Binding>) {
        self.0.set(buffer.map_or(0, |buffer| buffer.allocation));
        self.1.set(buffer.map(|buffer| buffer.state));
    }
}

/// Has no destructor, so that reaching it costs no check.
struct Local {
    list: Cell<Option<&'static OpenList>>,
    /// The thread's number, once it has a list.
    number: Cell<u32>,
    has_notes: Cell<bool>,
    /// A command buffer to which the list is subscribed. While this thread records it, the list
    /// stays subscribed between spans, so that entering one takes no lock.
    subscribed: BindingCell,
    /// The command buffer that this thread is recording.
    recording: BindingCell,
    /// The list's sequence when that one last read it, and so saw the entries up to there.
    recorded_at: Cell<u64>,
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
            number: Cell::new(0),
            has_notes: Cell::new(false),
            subscribed: BindingCell::new(),
            recording: BindingCell::new(),
            recorded_at: Cell::new(0),
        }
    };
    static OWNED: Owned = Owned::default();
}

impl Drop for Owned {
    fn drop(&mut self) {
        let Some(thread) = current() else { return };
        thread.local.has_notes.set(false);
        while let Some(cell) = thread.owner.newest_first().next() {
            thread.exit(cell);
        }
        thread.switch_recording(None);
        thread.local.list.set(None);
        // A recording that this thread left unfinished must notice the list's next owner.
        thread.list().note_other_change();
        SPARE_LISTS.lock().push(thread.list());
    }
}

/// The spans that the current thread has entered. It cannot be sent to another thread.
#[derive(Clone, Copy)]
pub(crate) struct ThreadSpans {
    local: &'static Local,
    pub owner: Owner,
}

/// `None` while the thread is being torn down.
#[inline(always)]
pub(crate) fn current() -> Option<ThreadSpans> {
    // SAFETY: `Local` has no destructor, so it lives as long as this thread. It is not `Sync`, so
    // the reference cannot leave the thread.
    let local = unsafe { &*LOCAL.with(std::ptr::from_ref) };
    let owner = Owner(local.list.get().or_else(|| claim_list(local))?);
    Some(ThreadSpans { local, owner })
}

#[cold]
fn claim_list(local: &Local) -> Option<&'static OpenList> {
    OWNED.try_with(|_| ()).ok()?;
    let spare = SPARE_LISTS.lock().pop();
    local.number.set(ids::thread_number());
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

impl ThreadSpans {
    #[inline]
    pub(super) fn list(self) -> &'static OpenList {
        self.owner.0
    }

    /// Oldest first.
    pub(super) fn entries(self) -> impl Iterator<Item = Entry> + Clone {
        self.owner.oldest_first().filter_map(EntryCell::entry)
    }

    #[inline(always)]
    pub(crate) fn enter(self, profiler: u32, span: &'static SpanState) -> &'static EntryCell {
        let cell = self.owner.push(span, span.id(), profiler);
        span.note_entry(cell, self.local.number.get());
        if span
            .allocation()
            .is_some_and(|named| !self.local.subscribed.is(named))
        {
            self.subscribe(span);
        }
        cell
    }

    /// Subscribes the list to the command buffer that a span names.
    #[inline(never)]
    pub(super) fn subscribe(self, span: &SpanState) {
        let Target::Buffer(buffer) = span.target() else {
            return;
        };
        if let Some(before) = self
            .local
            .subscribed
            .get()
            .filter(|&before| before != buffer)
        {
            self.unsubscribe(before);
        }
        buffer.subscribe(self.list());
        self.local.subscribed.set(Some(buffer));
    }

    /// Ends a subscription, unless an entry needs it. That entry's exit then ends it.
    pub(super) fn unsubscribe(self, buffer: Binding) {
        let is_needed = || self.entries().any(|entry| entry.names(buffer.allocation));
        buffer.unsubscribe(self.list(), is_needed);
        if self.local.subscribed.is(buffer.allocation) {
            self.local.subscribed.set(None);
        }
    }

    /// Removes the entry in one of the cells in use.
    pub(crate) fn exit(self, cell: &'static EntryCell) {
        if let Some(span) = cell.span() {
            self.owner.raise(cell);
            self.exit_top(cell, span);
        }
    }

    /// Removes the entry in the top cell, which is of this span.
    #[inline(always)]
    pub(crate) fn exit_top(self, cell: &'static EntryCell, span: &SpanState) {
        if self.local.has_notes.get() {
            self.hand_over_notes(cell);
        }
        self.owner.pop(cell);
        let stays = |named| self.local.recording.is(named) && self.local.subscribed.is(named);
        if !span.allocation().is_none_or(stays) {
            self.unsubscribe_from_target(span);
        }
    }

    #[inline(never)]
    fn unsubscribe_from_target(self, span: &SpanState) {
        if let Target::Buffer(buffer) = span.target() {
            self.unsubscribe(buffer);
        }
    }

    /// Leaves one entry of a span, on whichever thread it was made. Returns whether there was one.
    #[cold]
    pub(crate) fn exit_anywhere(self, span: &SpanState) -> bool {
        let mut lists = std::iter::once(self.list()).chain(self.other_lists_of(span));
        lists.any(|list| list.leave(span.id()))
    }

    /// The lists of the other threads that may have entered a span.
    pub(super) fn other_lists_of(
        self,
        span: &SpanState,
    ) -> impl Iterator<Item = &'static OpenList> + use<> {
        let all = (!span.is_only_on(self.local.number.get())).then(|| LISTS.iter());
        let all = all.into_iter().flatten().map(|(_, list)| list);
        all.filter(move |&list| !std::ptr::eq(list, self.list()))
    }

    /// Whether this thread's last command went into this command buffer.
    #[inline]
    pub(super) fn is_recording(self, buffer: Binding) -> bool {
        self.local.recording.is(buffer.allocation)
    }

    /// The current recording is about to read this thread's entries. Returns the list's sequence.
    #[inline]
    pub(super) fn note_read(self) -> u64 {
        let sequence = self.list().sequence();
        self.local.recorded_at.set(sequence);
        sequence
    }

    pub(super) fn stop_recording(self, buffer: Binding) {
        if self.local.recording.is(buffer.allocation) {
            self.local.recording.set(None);
            self.switch_recording(None);
        }
        self.with_interrupted(|all| all.retain(|(other, _)| *other != buffer));
    }

    #[inline(never)]
    pub(super) fn switch_recording(self, next: Option<Binding>) {
        if let Some(before) = self.local.recording.get() {
            self.with_interrupted(|all| {
                all.retain(|(other, _)| *other != before);
                if all.len() == MAX_INTERRUPTED {
                    all.remove(0);
                }
                all.push((before, self.local.recorded_at.get()));
            });
        }
        self.local.recording.set(next);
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

    /// The command buffers that this thread is recording and that have seen an entry, newest last.
    pub(super) fn holders(self, entry: Entry) -> SmallVec<[Binding; MAX_INTERRUPTED]> {
        let current = self
            .local
            .recording
            .get()
            .map(|buffer| (buffer, self.local.recorded_at.get()));
        let has_seen = |(buffer, sequence): (Binding, u64)| {
            let is_own = buffer.state.profiler.load(Relaxed) == entry.cell.profiler();
            (is_own && sequence >= entry.id).then_some(buffer)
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
        self.list().note_other_change();
        self.with_notes(|notes| notes.push(note)).unwrap_or(Ok(()))
    }

    /// Moves the notes that are kept for some entries. Returns whether others remain.
    pub(super) fn take_notes(
        self,
        is_wanted: impl Fn(Entry) -> bool,
        into: &mut Vec<Note>,
    ) -> bool {
        if self.local.has_notes.get() {
            for entry in self.entries().filter(|&entry| is_wanted(entry)) {
                self.with_notes(|notes| into.extend(notes.take_for(entry.id)));
            }
        }
        self.local.has_notes.get()
    }

    /// Sends the notes of an entry that is being left to its latest zone, if it has one.
    #[cold]
    fn hand_over_notes(self, cell: &'static EntryCell) {
        let Some(entry) = cell.last_entry() else {
            return;
        };
        let holder = self.holders(entry).pop();
        self.with_notes(|notes| match holder {
            Some(buffer) => buffer.forward(notes.take_for(entry.id)),
            None => notes.take_for(entry.id).for_each(drop),
        });
    }
}
