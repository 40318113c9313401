//! What one recording holds: its zones, its queries, and the secondaries that it runs.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::Thread;

use ash::vk;
use parking_lot::Mutex;

use super::Trail;
use super::probe::Findings;
use crate::engine::device::{BLOCK, Block, Gpu};
use crate::model::{Bytes, Callsite, LossReason, PackedFields, SpanId, Work};

/// The slot of a timestamp among the recording's blocks, or why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Edge(u32);

impl Edge {
    const REASONS: [LossReason; 8] = [
        LossReason::Internal,
        LossReason::NoLegalPlace,
        LossReason::Protected,
        LossReason::NoTimestamps,
        LossReason::SimultaneousUse,
        LossReason::QueryLimit,
        LossReason::DriverError,
        LossReason::DeviceLost,
    ];
    pub(super) const UNSET: Self = Self(u32::MAX);

    pub(super) fn lost(reason: LossReason) -> Self {
        let index = Self::REASONS.iter().position(|known| *known == reason);
        Self(u32::MAX - index.unwrap_or(0) as u32)
    }

    #[inline]
    pub(crate) fn slot(self) -> Result<usize, LossReason> {
        match Self::REASONS.get((u32::MAX - self.0) as usize) {
            Some(&reason) => Err(reason),
            None => Ok(self.0 as usize),
        }
    }
}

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
pub(crate) struct Recorded {
    pub callsite: Option<Callsite>,
    pub span: SpanId,
    pub own_work: Work,
    pub packed_fields: Bytes,
    pub start: Edge,
    pub end: Edge,
    pub depth: u32,
    pub thread: u16,
    pub kind: ZoneKind,
    pub widened: bool,
}

impl Recorded {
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
    pub at: Edge,
}

/// One execution of a secondary.
pub(crate) struct Call {
    /// How many of the caller's zones come before it.
    pub after: usize,
    /// How many of the caller's zones contain it.
    pub depth: u32,
    pub recording: Arc<Recording>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Traits {
    /// It may be submitted again, so its queries must be made ready for that.
    pub reusable: bool,
    pub simultaneous: bool,
    /// It, or a secondary that it runs, is reusable and has queries.
    pub holds_reusable: bool,
    /// It, or a secondary that it runs, has commands but was not timed.
    pub untimed: bool,
    pub has_commands: bool,
    /// Its zones are kept only for a study or for breadcrumbs, and reach no frame.
    pub silent: bool,
    pub starts_resuming: bool,
    pub ends_suspended: bool,
}

#[derive(Default)]
pub(crate) struct Log {
    /// Parents before children.
    pub zones: Vec<Recorded>,
    pub marks: Vec<RecordedMark>,
    pub bytes: Vec<u8>,
    pub threads: Vec<Thread>,
    pub calls: Vec<Call>,
    /// The zones of all secondaries that it runs.
    pub called_zones: usize,
    pub blocks: Vec<Block>,
    /// A command buffer that resets each block, where the host may be unable to.
    pub resets: Vec<vk::CommandBuffer>,
    /// The slots that hold timestamps. No range crosses from one block into the next.
    pub written: Vec<Range<u32>>,
    /// Slots taken, with those that multiview skips.
    pub slots: u32,
    /// Work outside every zone, which belongs to the zone that runs this secondary.
    pub loose_work: Work,
    /// For each label of an earlier command buffer that it closes, how many zones come before.
    pub labels_closed: Vec<usize>,
    /// The labels that it leaves open, outermost first.
    pub labels_left_open: Vec<(SpanId, Bytes)>,
    pub traits: Traits,
    /// Present if it was recorded for a study, and so makes no ordinary zones.
    pub findings: Option<Box<Findings>>,
    /// Present if breadcrumbs are on.
    pub trail: Option<Box<Trail>>,
}

impl Log {
    pub(crate) fn zone_count(&self) -> usize {
        self.zones.len() + self.called_zones
    }

    pub(crate) fn has_reusable_queries(&self) -> bool {
        self.traits.reusable && (!self.blocks.is_empty() || self.findings.is_some())
    }

    /// Whether the resolver has anything to do when it has run.
    pub(crate) fn matters(&self) -> bool {
        !(self.zones.is_empty()
            && self.findings.is_none()
            && self.trail.is_none()
            && self.blocks.is_empty()
            && self.calls.is_empty()
            && self.labels_closed.is_empty()
            && self.labels_left_open.is_empty())
    }

    #[inline]
    pub(crate) fn packed_fields(&self, packed_fields: Bytes) -> PackedFields<'_> {
        PackedFields(packed_fields.of(&self.bytes))
    }

    #[inline]
    pub(super) fn push_zone(&mut self, zone: Recorded) -> u32 {
        let index = self.zones.len();
        if index == self.zones.capacity() {
            // Doubling would double the memory per zone in flight.
            self.zones.reserve_exact((index / 16).max(16));
        }
        self.zones.push(zone);
        index as u32
    }

    /// The slot for a timestamp of one view, if it just extends the last range that was written.
    #[inline]
    pub(super) fn next_slot(&self) -> Option<(Edge, Block, u32)> {
        let extends = self.written.last()?.end == self.slots && !self.slots.is_multiple_of(BLOCK);
        extends.then_some((Edge(self.slots), *self.blocks.last()?, self.slots % BLOCK))
    }

    #[inline]
    pub(super) fn take_next_slot(&mut self) {
        self.slots += 1;
        if let Some(range) = self.written.last_mut() {
            range.end = self.slots;
        }
    }

    /// Takes the `views` consecutive slots that one timestamp needs.
    ///
    /// With `reset_on`, each block comes with a command buffer that resets it on that family.
    #[inline]
    pub(super) fn take_slots(
        &mut self,
        gpu: &Gpu,
        views: u32,
        reset_on: Option<u32>,
    ) -> Result<(Edge, Block, u32), LossReason> {
        let capacity = self.blocks.len() as u32 * BLOCK;
        if self.slots + views > capacity {
            let block = gpu.take_block()?;
            if let Some(family) = reset_on {
                let reset = gpu.reset_of(block, family);
                self.resets
                    .push(reset.inspect_err(|_| gpu.give_back(&mut vec![block]))?);
            }
            self.blocks.push(block);
            self.slots = capacity;
        }
        let slot = self.slots;
        self.slots += views;
        match self.written.last_mut() {
            Some(range) if range.end == slot && !slot.is_multiple_of(BLOCK) => range.end += 1,
            _ => self.written.push(slot..slot + 1),
        }
        Ok((
            Edge(slot),
            self.blocks[(slot / BLOCK) as usize],
            slot % BLOCK,
        ))
    }

    pub(super) fn give_back(&mut self, gpu: &Gpu) {
        gpu.give_back(&mut self.blocks);
        if let Some(trail) = &mut self.trail {
            gpu.give_back_pages(&mut trail.pages);
        }
    }

    /// Empties a log whose blocks and calls have been given back.
    pub(super) fn clear(&mut self) {
        self.zones.clear();
        self.marks.clear();
        self.bytes.clear();
        self.threads.clear();
        self.resets.clear();
        self.written.clear();
        self.labels_closed.clear();
        self.labels_left_open.clear();
        self.called_zones = 0;
        self.slots = 0;
        self.loose_work = Work::new();
        self.traits = Traits::default();
        self.findings = None;
        self.trail = None;
    }
}

/// The state of a reusable recording's queries where the host has to read and reset them.
#[derive(Debug, Default)]
pub(crate) struct HostRun {
    /// Counts the runs. A reader that finds another number than its own is too late.
    pub number: u64,
    pub needs_reset: bool,
}

/// A finished recording, shared by its command buffer and the submissions that run it.
pub(crate) struct Recording {
    pub log: Log,
    pub host_run: Mutex<HostRun>,
    /// Whether the resolver has seen a run of it.
    pub has_run: AtomicBool,
    pub(super) gpu: Arc<Gpu>,
}

impl Recording {
    /// Visits this recording, and then each secondary that it runs, in order.
    pub(crate) fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        for call in &self.log.calls {
            call.recording.visit(visitor);
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.log.give_back(&self.gpu);
    }
}
