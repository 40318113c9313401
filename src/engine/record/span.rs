//! What is known of one live span. Recordings read it through the span's entries.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use spin::mutex::SpinMutex;

use super::open_list::{Entry, EntryCell};
use super::{Binding, CommandBufferState, StaticRef, ids};
use crate::engine::hint;
use crate::model::{Callsite, CallsiteInfo, PackedFields, SpanId};

/// Which commands belong to a span.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Cpu,
    /// Those that its thread records. `implied` if only the option for all spans says so.
    Thread {
        profiler: u32,
        implied: bool,
    },
    Buffer(Binding),
}

/// The spans that one command buffer's recordings follow.
#[derive(Clone, Copy)]
pub(super) struct TargetFilter {
    pub allocation: u64,
    /// The target code of its profiler's `gpu = true` spans, with `implied` set.
    threads: u64,
}

impl TargetFilter {
    pub(super) fn new(allocation: u64, profiler: u32) -> Self {
        let threads = thread_code(profiler, true);
        Self {
            allocation,
            threads,
        }
    }
}

#[inline]
fn thread_code(profiler: u32, implied: bool) -> u64 {
    (u64::from(profiler) + 1) << 1 | u64::from(implied)
}

/// A span's identity, target and values. The memory is reused for later spans, and never freed.
#[derive(Default)]
pub(crate) struct SpanState {
    id: AtomicU64,
    callsite: StaticRef<CallsiteInfo>,
    /// An allocation, or else 0 for the CPU, or twice one more than a profiler, plus `implied`.
    target: AtomicU64,
    buffer: StaticRef<CommandBufferState>,
    /// The number of the thread that made it, or 0 once another has entered it.
    home: AtomicU32,
    /// Where it, or an earlier span in this memory, was last entered.
    last_cell: StaticRef<EntryCell>,
    amendments: AtomicU32,
    has_fields: AtomicBool,
    /// Never held while the application's code runs.
    packed_fields: SpinMutex<Vec<u8>, spin::Yield>,
}

impl SpanState {
    /// Gives the memory to a new span, which has no target and no fields yet.
    #[inline]
    pub(crate) fn start(&self, callsite: Callsite) {
        let (id, thread) = ids::next();
        // First, so that whoever reads one of the new values also reads that the span is another.
        self.id.store(id, Relaxed);
        self.callsite.set(callsite);
        self.home.store(thread, Relaxed);
        self.has_fields.store(false, Release);
    }

    /// For a span with no entries.
    pub(crate) fn set_fields(&self, packed_fields: PackedFields<'_>) {
        packed_fields.0.clone_into(&mut self.packed_fields.lock());
        self.has_fields.store(true, Release);
    }

    /// Whether its newest entry has not been left.
    #[inline]
    pub(crate) fn is_entered(&self) -> bool {
        let entry = self.last_cell.get().and_then(EntryCell::entry);
        entry.is_some_and(|entry| entry.span_id == self.id())
    }

    /// Makes an entry that was never left look like no span's.
    #[inline]
    pub(crate) fn close(&self) {
        self.id.store(u64::MAX, Relaxed);
    }

    #[inline]
    pub(crate) fn id(&self) -> SpanId {
        SpanId(self.id.load(Relaxed))
    }

    #[inline]
    pub(crate) fn callsite(&self) -> Option<Callsite> {
        self.callsite.get()
    }

    /// For a span with no entries. `thread::retarget` also moves those.
    #[inline]
    pub(crate) fn set_target(&self, target: Target) {
        let code = match target {
            Target::Cpu => 0,
            Target::Thread { profiler, implied } => thread_code(profiler, implied),
            Target::Buffer(buffer) => {
                self.buffer.set(buffer.state);
                buffer.allocation
            }
        };
        self.target.store(code, Release);
    }

    /// In a race with `set_target`, this may give a binding that is dead, which does no harm.
    #[inline]
    pub(crate) fn target(&self) -> Target {
        match (self.target.load(Acquire), self.buffer.get()) {
            (allocation @ ids::FIRST.., Some(state)) => {
                Target::Buffer(Binding { state, allocation })
            }
            (code @ 2..ids::FIRST, _) => Target::Thread {
                profiler: (code >> 1) as u32 - 1,
                implied: code & 1 == 1,
            },
            _ => Target::Cpu,
        }
    }

    /// The allocation of the command buffer that it names.
    #[inline]
    pub(super) fn allocation(&self) -> Option<u64> {
        Some(self.target.load(Relaxed)).filter(|&code| code >= ids::FIRST)
    }

    #[inline]
    pub(crate) fn is_cpu_only(&self) -> bool {
        self.target.load(Relaxed) == 0
    }

    #[inline]
    pub(super) fn note_entry(&self, cell: &'static EntryCell, thread: u32) {
        self.last_cell.set(cell);
        if self.home.load(Relaxed) != thread {
            hint::rare();
            self.home.store(0, Relaxed);
        }
    }

    /// Whether no other thread than the one with this number can have entered it.
    pub(super) fn is_only_on(&self, thread: u32) -> bool {
        self.home.load(Relaxed) == thread
    }

    /// Differs after each `amend`.
    #[inline]
    pub(crate) fn amendments(&self) -> u32 {
        self.amendments.load(Relaxed)
    }

    /// Adds values, and replaces those that it has already.
    pub(super) fn amend(&self, changes: PackedFields<'_>) {
        let packed_fields = &mut *self.packed_fields.lock();
        if !self.has_fields.swap(true, Relaxed) {
            packed_fields.clear();
        }
        for (key, value) in changes {
            key.remove(packed_fields);
            key.push(packed_fields, value);
        }
        self.amendments.fetch_add(1, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn with_fields<R>(&self, read: impl FnOnce(PackedFields<'_>) -> R) -> R {
        #[inline(never)]
        fn locked<R>(span: &SpanState, read: impl FnOnce(PackedFields<'_>) -> R) -> R {
            read(PackedFields(&span.packed_fields.lock()))
        }
        match self.has_fields.load(Acquire) {
            true => {
                hint::rare();
                locked(self, read)
            }
            false => read(PackedFields::default()),
        }
    }
}

impl Entry {
    /// Whether its span has not closed.
    #[inline]
    pub(crate) fn is_alive(self) -> bool {
        self.span.id() == self.span_id
    }

    pub(super) fn target(self) -> Target {
        let target = self.span.target();
        if self.is_alive() { target } else { Target::Cpu }
    }

    /// Whether it holds the commands that its own thread records into a command buffer, unless its
    /// span has closed.
    #[inline]
    pub(super) fn passes(self, filter: TargetFilter) -> bool {
        let code = self.span.target.load(Acquire);
        code == filter.allocation || code | 1 == filter.threads
    }

    /// Whether it holds the commands that any thread records into a command buffer.
    pub(super) fn names(self, allocation: u64) -> bool {
        self.span.target.load(Acquire) == allocation && self.is_alive()
    }
}
