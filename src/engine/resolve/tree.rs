//! Builds one submission's zone tree from its recordings and their times.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::engine::log::{Item, Log, QuerySlot, RecordedZone, Run, Timestamps};
use crate::engine::shared::ProfilerShared;
use crate::model::{
    Bytes, Callsite, LossReason, MarkData, PackedFields, SpanId, SubmissionData, Work, ZoneData,
};

/// After this many frames without it, a name no longer counts against the limit.
const NAME_LIFETIME: u64 = 64;

/// The run-time names in use: each one's hash, and the last frame that had it.
#[derive(Debug, Default)]
pub(super) struct Names {
    last_used: FxHashMap<u64, u64>,
    last_sweep: u64,
}

impl Names {
    fn admit(&mut self, name: &str, frame: u64, limit: usize) -> bool {
        let hash = FxBuildHasher.hash_one(name);
        if self.last_used.len() >= limit && !self.last_used.contains_key(&hash) {
            if std::mem::replace(&mut self.last_sweep, frame) != frame {
                self.last_used
                    .retain(|_, used| *used + NAME_LIFETIME > frame);
            }
            if self.last_used.len() >= limit {
                return false;
            }
        }
        self.last_used.insert(hash, frame);
        true
    }
}

/// The application's labels that earlier command buffers of a queue left open.
///
/// They are forgotten when the frame ends, so that one that is never closed does not pile up.
#[derive(Debug, Default)]
pub(super) struct CarriedLabels {
    frame: u64,
    labels: Vec<(SpanId, Vec<u8>)>,
}

/// A zone that the ones that follow may lie in.
#[derive(Clone, Copy, Debug)]
struct Ancestor {
    /// Its depth if no zone had been dropped.
    level: u32,
    index: usize,
}

/// One run of one recording.
#[derive(Clone, Copy)]
struct Part<'a> {
    log: &'a Log,
    run: Run,
    level: u32,
    /// Whether the same span may be open around it already.
    called: bool,
}

/// Makes one submission's zones from its recordings, and counts those that cannot be right as lost.
pub(super) struct TreeBuilder<'a> {
    profiler: &'a ProfilerShared,
    names: &'a mut Names,
    frame: u64,
    timestamps: &'a Timestamps,
    runs: std::slice::Iter<'a, Run>,
    ancestors: SmallVec<[Ancestor; 32]>,
    data: SubmissionData,
    lost_zones: u64,
}

impl<'a> TreeBuilder<'a> {
    pub(super) fn new(
        profiler: &'a ProfilerShared,
        names: &'a mut Names,
        frame: u64,
        timestamps: &'a Timestamps,
        data: SubmissionData,
    ) -> Self {
        Self {
            profiler,
            names,
            frame,
            timestamps,
            runs: timestamps.runs.iter(),
            ancestors: SmallVec::new(),
            data,
            lost_zones: 0,
        }
    }

    pub(super) fn add_primary(&mut self, log: &Log, carried: &mut CarriedLabels) {
        if std::mem::replace(&mut carried.frame, self.frame) != self.frame {
            carried.labels.clear();
        }
        let Some(&run) = self.runs.next() else { return };
        self.leave_to(0);
        let part = Part {
            log,
            run,
            level: carried.labels.len() as u32,
            called: false,
        };
        if !log.flags.silent {
            self.continue_labels(part, carried);
        }
        self.add_part(part);

        carried
            .labels
            .truncate(carried.labels.len().saturating_sub(log.labels_closed.len()));
        let left_open = log
            .labels_left_open
            .iter()
            .map(|&(span, packed_fields)| (span, packed_fields.of(&log.bytes).to_vec()));
        carried.labels.extend(left_open);
        carried.labels.truncate(self.profiler.options.max_depth);
    }

    /// Gives each carried label a zone, from the start of the recording to where it is closed.
    fn continue_labels(&mut self, part: Part<'_>, carried: &CarriedLabels) {
        let zones = &part.log.zones;
        for (level, (span, packed_fields)) in carried.labels.iter().enumerate() {
            let closed_after = part.log.labels_closed.get(carried.labels.len() - 1 - level);
            let mut stretches = zones[..closed_after.copied().unwrap_or(zones.len())]
                .iter()
                .filter(|zone| !zone.is_real());
            if let Some(first) = stretches.next() {
                let last = stretches.next_back().unwrap_or(first);
                let label = RecordedZone {
                    span: *span,
                    own_work: Work::new(),
                    end: last.end,
                    widened: first.widened || last.widened,
                    ..*first
                };
                let thread = self.thread_index(&part.log.threads[usize::from(first.thread)]);
                self.add_zone(
                    part,
                    &label,
                    level as u32,
                    PackedFields(packed_fields),
                    thread,
                );
            }
        }
    }

    fn add_part(&mut self, mut part: Part<'_>) {
        let log = part.log;
        let threads: SmallVec<[u16; 4]> = log
            .threads
            .iter()
            .map(|thread| self.thread_index(thread))
            .collect();
        let mut marks = log.marks.iter().peekable();
        let mut closed = log.labels_closed.iter().peekable();
        for item in log.items() {
            let (index, zone) = match item {
                Item::Zone(index, zone) => (index, zone),
                Item::Call(_, call) => {
                    let Some(&run) = self.runs.next() else { return };
                    self.add_part(Part {
                        log: &call.recording.log,
                        run,
                        level: part.level + call.depth,
                        called: true,
                    });
                    continue;
                }
            };
            while closed.next_if(|&&after| after == index).is_some() {
                part.level = part.level.saturating_sub(1);
            }
            let level = part.level + zone.depth;
            self.leave_to(level);
            let repeated = part.called
                && self
                    .ancestors
                    .iter()
                    .any(|ancestor| self.data.zones[ancestor.index].span == zone.span);
            let kept = if zone.is_real() && !repeated && !log.flags.silent {
                self.add_zone(
                    part,
                    zone,
                    level,
                    log.packed_fields(zone.packed_fields),
                    threads[usize::from(zone.thread)],
                )
            } else {
                self.give_to_parent(zone.own_work);
                !self.ancestors.is_empty()
            };
            while let Some(mark) = marks.next_if(|mark| mark.zone as usize == index) {
                if kept
                    && let (Ok(at), Some(owner)) = (self.time(part, mark.at), self.ancestors.last())
                {
                    let name = Bytes::store(&mut self.data.bytes, mark.name.of(&log.bytes));
                    self.data.marks.push(MarkData {
                        zone: owner.index as u32,
                        name,
                        at,
                    });
                }
            }
        }
    }

    #[inline(always)]
    fn time(&self, part: Part<'_>, slot: QuerySlot) -> Result<u64, LossReason> {
        self.timestamps.time(part.run, slot)
    }

    /// Returns whether the zone is kept. The children of one that is not go to its parent.
    #[inline(always)]
    fn add_zone(
        &mut self,
        part: Part<'_>,
        zone: &RecordedZone,
        level: u32,
        packed_fields: PackedFields<'_>,
        thread: u16,
    ) -> bool {
        let (start, end) = match self.check(part, zone, packed_fields) {
            Ok(times) => times,
            Err(reason) => {
                self.lose(reason, zone.callsite, zone.own_work);
                return false;
            }
        };
        let index = self.data.zones.len();
        let packed_fields = Bytes::store(&mut self.data.bytes, packed_fields.0);
        self.data.zones.push(ZoneData {
            callsite: zone.callsite,
            span: zone.span,
            start,
            end,
            own_work: zone.own_work,
            packed_fields,
            depth: self.ancestors.len() as u32,
            descendants: 0,
            to_parent: self
                .ancestors
                .last()
                .map_or(0, |parent| (index - parent.index) as u32),
            thread,
            widened: zone.widened,
        });
        self.ancestors.push(Ancestor { level, index });
        true
    }

    #[inline(always)]
    fn check(
        &mut self,
        part: Part<'_>,
        zone: &RecordedZone,
        packed_fields: PackedFields<'_>,
    ) -> Result<(u64, u64), LossReason> {
        let (start, end) = (self.time(part, zone.start)?, self.time(part, zone.end)?);
        let parent = self
            .ancestors
            .last()
            .map(|parent| &self.data.zones[parent.index]);
        if end < start || parent.is_some_and(|parent| start < parent.start || parent.end < end) {
            return Err(LossReason::InvalidTimestamps);
        }
        let options = &self.profiler.options;
        if self.ancestors.len() >= options.max_depth {
            return Err(LossReason::DepthLimit);
        }
        if packed_fields.0.is_empty() {
            return Ok((start, end));
        }
        if packed_fields.is_overlong() {
            return Err(LossReason::FieldLimit);
        }
        match packed_fields.dynamic_name() {
            Some(name) if !self.names.admit(name, self.frame, options.max_names) => {
                Err(LossReason::NameLimit)
            }
            _ => Ok((start, end)),
        }
    }

    #[cold]
    fn lose(&mut self, reason: LossReason, callsite: Option<Callsite>, work: Work) {
        self.profiler.health.record_loss(reason, callsite, 1);
        self.lost_zones += 1;
        self.give_to_parent(work);
    }

    fn give_to_parent(&mut self, work: Work) {
        if let Some(parent) = self.ancestors.last() {
            self.data.zones[parent.index].own_work += work;
        }
    }

    /// Closes the ancestors that a zone at `level` does not lie in.
    #[inline(always)]
    fn leave_to(&mut self, level: u32) {
        while let Some(&Ancestor { level: own, index }) = self.ancestors.last()
            && own >= level
        {
            self.data.zones[index].descendants = (self.data.zones.len() - index - 1) as u32;
            self.ancestors.pop();
        }
    }

    fn thread_index(&mut self, thread: &std::thread::Thread) -> u16 {
        let threads = &mut self.data.threads;
        let index = threads.iter().position(|known| known.id() == thread.id());
        index.unwrap_or_else(|| {
            threads.push(thread.clone());
            threads.len() - 1
        }) as u16
    }

    /// The submission, if it has any zone, and the number of zones lost.
    pub(super) fn finish(mut self) -> (Option<SubmissionData>, u64) {
        self.leave_to(0);
        self.data.marks.sort_by_key(|mark| (mark.zone, mark.at));
        (
            (!self.data.zones.is_empty()).then_some(self.data),
            self.lost_zones,
        )
    }
}
