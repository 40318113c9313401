//! What a recording leaves behind: its events, its queries, and the secondaries that it runs.
//!
//! `record` appends to a [`Log`]. Off the application's threads, the one [`interpreter`] turns logs
//! into a [`Tree`], and `resolve` gives that the [`Timestamps`] of each run.

mod auto;
mod budget;
mod event;
mod interpreter;
mod recording;
mod slots;
mod timestamps;
mod tree;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::thread::Thread;

use smallvec::SmallVec;

pub(crate) use self::auto::{Activity, AutoLog, AutoZone, Targets, WorkKind};
pub(crate) use self::event::{Assembly, Event, Placement, ZoneKind};
pub(crate) use self::recording::{Recording, RecordingPool};
pub(crate) use self::slots::{QuerySlot, Slots, Timing};
pub(crate) use self::timestamps::{INVALID, Run, Timestamps};
pub(crate) use self::tree::{CarriedLabels, Node, Tree};
use crate::engine::{hint, prefetch};
use crate::model::{Bytes, LossReason, PackedFields, SpanId, Work};

/// In bytes: the events of about ten zones.
const PREFETCH_AHEAD: usize = 512;

/// One of the application's labels that a recording begins and does not end.
pub(crate) struct LabelLeftOpen {
    pub span: SpanId,
    pub packed_fields: Bytes,
    /// A range of `Log::spans_around_labels`: the spans that were entered before it began.
    pub spans_around: Range<usize>,
}

/// What a submit must know of a recording.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RecordingFlags {
    /// It may be submitted again, so its queries must be made ready for that.
    pub reusable: bool,
    pub simultaneous: bool,
    /// It, or a secondary that it runs, is reusable and has queries.
    pub holds_reusable: bool,
    /// It, or a secondary that it runs, has commands but was not timed.
    pub untimed: bool,
    pub has_commands: bool,
    /// It is a primary with commands, whose time its frame wants.
    pub is_timed_primary: bool,
    /// It was given no timestamps at its ends, to leave the queries to zones.
    pub spares_queries: bool,
    /// It has no timestamp before its first command, and starts where the one before it ends.
    pub lacks_start: bool,
    /// It is ours, and holds only the timestamp that the next one lacks.
    pub is_stand_in: bool,
    /// Its zones are kept only for extensions, and reach no frame.
    pub silent: bool,
    /// An extension chose its timestamps, which therefore need not be in order.
    pub timed_by_extension: bool,
    /// It is a secondary that can hold no timestamp, so its zones are widened in its caller.
    pub borrows_times: bool,
    pub starts_resuming: bool,
    pub ends_suspended: bool,
    /// It ends a label that an earlier command buffer began.
    pub ends_carried_label: bool,
    /// A secondary that it runs matters to the resolver.
    pub call_matters: bool,
    /// It, or a secondary that it runs, found no room for its fields and counts.
    pub over_budget: bool,
}

/// All that was noted between one `vkBeginCommandBuffer` and its `vkEndCommandBuffer`.
#[derive(Default)]
pub(crate) struct Log {
    pub events: Vec<Event>,
    /// How many zones the events open.
    pub zones: u32,
    pub bytes: Vec<u8>,
    pub threads: Vec<Thread>,
    pub added_work: Vec<Work>,
    pub auto: AutoLog,
    /// The secondaries that it runs, in order.
    pub calls: Vec<Arc<Recording>>,
    pub slots: Slots,
    /// Outermost first.
    pub labels_left_open: Vec<LabelLeftOpen>,
    pub spans_around_labels: Vec<SpanId>,
    pub flags: RecordingFlags,
    /// What each extension noted while it was recorded.
    pub extension_data: SmallVec<[Box<dyn Any + Send + Sync>; 2]>,
}

impl Log {
    /// What the extension that notes a `T` has noted.
    pub(crate) fn extension_data<T: Any>(&self) -> Option<&T> {
        self.extension_data
            .iter()
            .find_map(|data| data.downcast_ref())
    }

    pub(crate) fn has_reusable_queries(&self) -> bool {
        self.flags.reusable && !self.slots.blocks.is_empty()
    }

    /// Whether the resolver has anything to do when it has run.
    pub(crate) fn matters(&self) -> bool {
        self.zones > 0
            || self.flags.is_timed_primary
            || self.flags.ends_carried_label
            || self.flags.call_matters
            || !(self.extension_data.is_empty()
                && self.slots.blocks.is_empty()
                && self.labels_left_open.is_empty())
    }

    /// A timed primary's timestamp before its first command, unless it lacks one.
    pub(crate) fn start(&self) -> Option<QuerySlot> {
        let first = || {
            self.events.iter().find_map(|event| match *event {
                Event::Edge { at, .. } => Some(at),
                _ => None,
            })
        };
        (!self.flags.lacks_start).then(|| self.unless_spared(first()))
    }

    /// A timed primary's timestamp after its last command.
    pub(crate) fn end(&self) -> QuerySlot {
        self.unless_spared(match self.events.last() {
            Some(&Event::End { at, .. }) => Some(at),
            _ => None,
        })
    }

    fn unless_spared(&self, slot: Option<QuerySlot>) -> QuerySlot {
        match self.flags.spares_queries {
            true => QuerySlot::lost(LossReason::QueryLimit),
            false => slot.unwrap_or_else(|| QuerySlot::lost(LossReason::Internal)),
        }
    }

    /// Call this at each edge, for the events of the next few.
    #[inline(always)]
    pub(crate) fn prefetch_ahead(&self) {
        prefetch::after(&self.events, PREFETCH_AHEAD);
    }

    /// For an empty log that is about to be written.
    pub(crate) fn prefetch(&mut self) {
        prefetch::spare(&mut self.events, PREFETCH_AHEAD);
        prefetch::spare(&mut self.auto.zones, PREFETCH_AHEAD);
        prefetch::after(&self.threads, 0);
        prefetch::after(&self.slots.blocks, 0);
        prefetch::after(&self.slots.written, 0);
    }

    #[inline]
    pub(crate) fn packed_fields(&self, packed_fields: Bytes) -> PackedFields<'_> {
        PackedFields(packed_fields.of(&self.bytes))
    }

    /// For the events that most commands log.
    #[inline(always)]
    pub(crate) fn push(&mut self, event: Event) {
        hint::push(&mut self.events, event);
    }

    /// Appends one of the events that open a zone, and returns the zone's number.
    #[inline(always)]
    pub(crate) fn open_zone(&mut self, event: Event, packed: Bytes) -> u32 {
        let zone = self.zones;
        self.push(event);
        self.zones += 1;
        if !packed.is_empty() {
            hint::rare();
            self.events.push(Event::Fields { zone, packed });
        }
        zone
    }

    /// Returns its index in `auto`.
    #[inline]
    pub(crate) fn add_auto_zone(&mut self, zone: AutoZone) -> usize {
        hint::push(&mut self.auto.zones, zone);
        prefetch::after(&self.auto.zones, PREFETCH_AHEAD);
        self.auto.zones.len() - 1
    }

    pub(crate) fn add_work(&mut self, zone: u32, work: Work) {
        let index = self.added_work.len() as u32;
        self.added_work.push(work);
        self.events.push(Event::AddWork { zone, index });
    }

    /// Says which thread records from here on.
    pub(crate) fn set_thread(&mut self, thread: Thread) {
        self.events
            .push(Event::Thread(thread_index(&mut self.threads, &thread)));
    }

    /// Empties a log whose blocks and calls have been given back.
    pub(super) fn clear(&mut self) {
        self.events.clear();
        self.zones = 0;
        self.bytes.clear();
        self.threads.clear();
        self.added_work.clear();
        self.auto.clear();
        self.labels_left_open.clear();
        self.spans_around_labels.clear();
        self.flags = RecordingFlags::default();
        self.extension_data.clear();
    }
}

/// A thread's place in a list, to which it is added if it is new.
fn thread_index(threads: &mut Vec<Thread>, thread: &Thread) -> u16 {
    let known = threads.iter().position(|known| known.id() == thread.id());
    known.unwrap_or_else(|| {
        threads.push(thread.clone());
        threads.len() - 1
    }) as u16
}
