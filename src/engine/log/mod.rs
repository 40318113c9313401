//! What a recording leaves behind: its zones, its queries, and the secondaries that it runs.
//!
//! `record` writes a [`Log`], and `resolve` reads it with the [`Timestamps`] of each run.

mod recording;
mod slots;
mod timestamps;

use std::any::Any;
use std::sync::Arc;
use std::thread::Thread;

use smallvec::SmallVec;

pub(crate) use self::recording::{Recording, RecordingPool};
pub(crate) use self::slots::{QuerySlot, Slots, Timing};
pub(crate) use self::timestamps::{INVALID, Run, Timestamps};
use crate::model::{Bytes, Callsite, PackedFields, SpanId, Work};

/// What made a zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ZoneKind {
    Span,
    Label,
    /// A root that stands for the labels that earlier command buffers left open. A new one starts
    /// each time one of them is closed.
    Stretch,
    /// A single draw or dispatch, in a study.
    Command,
}

#[derive(Clone, Debug)]
pub(crate) struct RecordedZone {
    pub callsite: Option<Callsite>,
    pub span: SpanId,
    pub own_work: Work,
    pub packed_fields: Bytes,
    pub start: QuerySlot,
    pub end: QuerySlot,
    pub depth: u32,
    pub thread: u16,
    pub kind: ZoneKind,
    pub widened: bool,
}

impl RecordedZone {
    /// Whether it is a zone that users see, or miss.
    #[inline]
    pub(crate) fn is_real(&self) -> bool {
        self.kind != ZoneKind::Stretch
    }
}

#[derive(Clone, Debug)]
pub(crate) struct RecordedMark {
    pub zone: u32,
    pub name: Bytes,
    pub at: QuerySlot,
}

/// One execution of a secondary.
pub(crate) struct Call {
    /// How many of the caller's zones come before it.
    pub after: usize,
    /// How many of the caller's zones contain it.
    pub depth: u32,
    pub recording: Arc<Recording>,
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
    /// Its zones are kept only for extensions, and reach no frame.
    pub silent: bool,
    /// An extension chose its timestamps, which therefore need not be in order.
    pub timed_by_extension: bool,
    pub starts_resuming: bool,
    pub ends_suspended: bool,
}

/// All that was noted between one `vkBeginCommandBuffer` and its `vkEndCommandBuffer`.
#[derive(Default)]
pub(crate) struct Log {
    /// Parents before children.
    pub zones: Vec<RecordedZone>,
    pub marks: Vec<RecordedMark>,
    pub bytes: Vec<u8>,
    pub threads: Vec<Thread>,
    pub calls: Vec<Call>,
    /// The zones of all secondaries that it runs.
    pub called_zones: usize,
    pub slots: Slots,
    /// Work outside every zone, which belongs to the zone that runs this secondary.
    pub loose_work: Work,
    /// For each label of an earlier command buffer that it closes, how many zones come before.
    pub labels_closed: Vec<usize>,
    /// The labels that it leaves open, outermost first.
    pub labels_left_open: Vec<(SpanId, Bytes)>,
    pub flags: RecordingFlags,
    /// What each extension noted while it was recorded.
    pub extension_data: SmallVec<[Box<dyn Any + Send + Sync>; 2]>,
}

/// A zone or a call of a secondary, with its index among those of its kind.
pub(crate) enum Item<'a> {
    Zone(usize, &'a RecordedZone),
    Call(usize, &'a Call),
}

impl Log {
    /// The zones and the calls, in the order in which they start.
    pub(crate) fn items(&self) -> impl Iterator<Item = Item<'_>> {
        let mut zones = self.zones.iter().enumerate().peekable();
        let mut calls = self.calls.iter().enumerate().peekable();
        std::iter::from_fn(move || {
            let next_zone = zones.peek().map_or(usize::MAX, |&(index, _)| index);
            match calls.next_if(|(_, call)| call.after <= next_zone) {
                Some((index, call)) => Some(Item::Call(index, call)),
                None => zones.next().map(|(index, zone)| Item::Zone(index, zone)),
            }
        })
    }

    /// What the extension that notes a `T` has noted.
    pub(crate) fn extension_data<T: Any>(&self) -> Option<&T> {
        self.extension_data
            .iter()
            .find_map(|data| data.downcast_ref())
    }

    pub(crate) fn zone_count(&self) -> usize {
        self.zones.len() + self.called_zones
    }

    pub(crate) fn has_reusable_queries(&self) -> bool {
        self.flags.reusable && !self.slots.blocks.is_empty()
    }

    /// Whether the resolver has anything to do when it has run.
    pub(crate) fn matters(&self) -> bool {
        !(self.zones.is_empty()
            && self.extension_data.is_empty()
            && self.slots.blocks.is_empty()
            && self.calls.is_empty()
            && self.labels_closed.is_empty()
            && self.labels_left_open.is_empty())
    }

    #[inline]
    pub(crate) fn packed_fields(&self, packed_fields: Bytes) -> PackedFields<'_> {
        PackedFields(packed_fields.of(&self.bytes))
    }

    #[inline]
    pub(crate) fn push_zone(&mut self, zone: RecordedZone) -> u32 {
        let index = self.zones.len();
        if index == self.zones.capacity() {
            // Doubling would double the memory per zone in flight.
            self.zones.reserve_exact((index / 16).max(16));
        }
        self.zones.push(zone);
        index as u32
    }

    /// Empties a log whose blocks and calls have been given back.
    pub(super) fn clear(&mut self) {
        self.zones.clear();
        self.marks.clear();
        self.bytes.clear();
        self.threads.clear();
        self.labels_closed.clear();
        self.labels_left_open.clear();
        self.called_zones = 0;
        self.loose_work = Work::new();
        self.flags = RecordingFlags::default();
        self.extension_data.clear();
    }
}
