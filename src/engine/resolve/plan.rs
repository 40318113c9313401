//! What one of the application's submits needs added, so that its zones can be read.

use std::sync::Arc;
use std::time::Instant;

use ash::vk::{self, AccessFlags, PipelineStageFlags};
use smallvec::SmallVec;

use super::lane::{InFlight, Lane, Load, Source};
use crate::engine::device::{BLOCK, Cmd, Gpu, Page, Query, Signal};
use crate::engine::frames::Resolved;
use crate::engine::record::Recording;
use crate::model::LossReason;

/// Helpers for one batch, each with the index of the command buffer that it goes before.
pub(crate) type Insertions = SmallVec<[(usize, vk::CommandBuffer); 4]>;

type Helpers = SmallVec<[vk::CommandBuffer; 4]>;

pub(crate) struct Plan<'a> {
    lane: &'a Lane,
    load: Option<Load>,
    untimed: bool,
    sealed: Option<(u64, Instant, Option<Signal>)>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(lane: &'a Lane) -> Self {
        Self {
            lane,
            load: None,
            untimed: false,
            sealed: None,
        }
    }

    /// Adds one batch's command buffers. Where helpers cannot be inserted, it makes none.
    pub(crate) fn add_batch(
        &mut self,
        batch: impl Iterator<Item = Option<Arc<Recording>>>,
        can_insert: bool,
    ) -> Insertions {
        let lane = self.lane;
        let first = self.load.as_ref().map_or(0, |load| load.primaries.len());
        let first_source = self.load.as_ref().map_or(0, |load| load.sources.len());
        let mut insertions = Insertions::new();
        let (mut uncopied, mut len) = (first, 0);
        for recording in batch {
            len += 1;
            let Some(recording) = recording else { continue };
            let traits = recording.log.traits;
            self.untimed |= traits.untimed;
            if !recording.log.matters() {
                continue;
            }
            let load = self
                .load
                .get_or_insert_with(|| lane.supplies.lock().loads.pop().unwrap_or_default());
            // A barrier costs the GPU, so results are copied only at the end, and before a
            // recording runs again. No pass is suspended there, as one that resumes is not timed.
            if traits.simultaneous
                && traits.holds_reusable
                && load.primaries[uncopied..]
                    .iter()
                    .any(|other| Arc::ptr_eq(other, &recording))
            {
                insertions.extend(
                    copy_results(lane, load, uncopied, can_insert)
                        .into_iter()
                        .map(|helper| (len - 1, helper)),
                );
                uncopied = load.primaries.len();
            }
            load.primaries.push(recording);
        }
        if let Some(load) = &mut self.load {
            insertions.extend(
                copy_results(lane, load, uncopied, can_insert)
                    .into_iter()
                    .map(|helper| (len, helper)),
            );
            insertions.insert_many(
                0,
                reset_queries(lane, load, first, can_insert)
                    .into_iter()
                    .map(|helper| (0, helper)),
            );
            let again = reset_again(lane, load, first, first_source);
            insertions.insert_many(0, again.map(|helper| (0, helper)));
        }
        insertions
    }

    /// Puts the submission in the open frame. Returns the signal that must follow its work.
    pub(crate) fn seal(&mut self) -> Option<Signal> {
        let frames = &self.lane.device.profiler.frames;
        if self.untimed {
            frames.note_untimed();
        }
        let load = self.load.as_mut()?;
        let signal = self
            .lane
            .supplies
            .lock()
            .completion
            .next(&self.lane.device.gpu);
        load.failure = load.failure.or(signal.err());
        let submitted = self.lane.device.profiler.options.clock.now();
        let frame = frames.submission_started(submitted);
        self.lane.trace(frame, submitted, &load.primaries);
        self.sealed = Some((frame, submitted, signal.ok()));
        signal.ok()
    }

    /// The driver took the work. `signalled` says whether it took the signal too.
    pub(crate) fn submitted(mut self, signalled: Result<(), LossReason>) {
        let (Some(load), Some((frame, submitted, signal))) = (self.load.take(), self.sealed) else {
            return;
        };
        // Only a study's recordings hold claims, and they count as untimed.
        for primary in load.primaries.iter().filter(|_| self.untimed) {
            primary.visit(&mut |recording| {
                if let Some(findings) = &recording.log.findings {
                    *findings.claim.lock() = None;
                }
            });
        }
        match signal.filter(|_| signalled.is_ok()) {
            Some(signal) => {
                self.lane.in_flight.lock().push_back(InFlight {
                    frame,
                    submitted,
                    signal,
                    load,
                });
                self.lane.resolver.notify();
            }
            None => {
                let reason = load
                    .failure
                    .or(signalled.err())
                    .unwrap_or(LossReason::Internal);
                self.hand_in_lost(&load, reason);
                self.lane.supplies.lock().stranded.push(load);
            }
        }
    }

    /// The driver refused the work, and nothing of it runs.
    pub(crate) fn failed(mut self) {
        if let Some(load) = self.load.take() {
            self.hand_in_lost(&load, LossReason::SubmitFailed);
            if self.sealed.is_some() {
                self.lane.untrace();
            }
            self.lane
                .give_back(load, self.sealed.and_then(|(.., signal)| signal));
        }
    }

    fn hand_in_lost(&self, load: &Load, reason: LossReason) {
        let lost_zones = self.lane.lose(load, reason);
        if let Some((frame, ..)) = self.sealed {
            self.lane
                .device
                .profiler
                .frames
                .submissions_resolved(&mut vec![Resolved {
                    frame,
                    data: None,
                    lost_zones,
                }]);
        }
    }
}

/// Records a helper that saves and resets the queries of the reusable recordings from `first` on.
fn copy_results(lane: &Lane, load: &mut Load, first: usize, can_insert: bool) -> Helpers {
    let gpu = &*lane.device.gpu;
    let mut reusable = SmallVec::<[&Recording; 16]>::new();
    for primary in load.primaries[first..]
        .iter()
        .filter(|primary| primary.log.traits.holds_reusable)
    {
        primary.visit(&mut |recording| {
            reusable.extend(recording.log.has_reusable_queries().then_some(recording));
        });
    }
    if reusable.is_empty() {
        return Helpers::new();
    }
    let mut next_page = load.pages.len();
    let helper = (can_insert && lane.family.runs_query_commands()).then(|| {
        for _ in reusable.iter().flat_map(|recording| &recording.log.blocks) {
            load.pages.push(gpu.take_page().ok()?);
        }
        let commands = |cmd| copy_and_reset(cmd, gpu, &reusable, &load.pages[next_page..]);
        lane.supplies.lock().helpers.record(gpu, commands).ok()
    });
    let helper = helper.flatten();

    let mut helpers = Helpers::from_iter(helper);
    for recording in reusable {
        let mut host = recording.host_run.lock();
        if helper.is_none() && can_insert && recording.log.traits.simultaneous {
            // Its next run may be submitted before this one ends, so the host cannot stand in.
            helpers.extend_from_slice(&recording.log.resets);
            load.failure.get_or_insert(LossReason::DriverError);
        } else if std::mem::replace(&mut host.needs_reset, helper.is_none()) {
            // The application has waited for the previous run, or it could not submit this one.
            gpu.reset_blocks(&recording.log.blocks);
        }
        if host.number > 0 {
            let segments = recording
                .log
                .findings
                .iter()
                .flat_map(|findings| &findings.segments);
            segments
                .flat_map(|segment| &segment.query)
                .for_each(Query::reset);
            load.repeats = true;
        }
        host.number += 1;
        load.sources.push(match helper {
            Some(_) => Source::Pages(next_page),
            None => Source::Queries { run: host.number },
        });
        next_page += recording.log.blocks.len();
    }
    load.helpers.extend(helper);
    helpers
}

fn copy_and_reset(cmd: Cmd, gpu: &Gpu, recordings: &[&Recording], mut pages: &[Page]) {
    let transfer = (PipelineStageFlags::TRANSFER, AccessFlags::TRANSFER_WRITE);
    // The last copy into these pages must have landed.
    cmd.barrier(gpu, transfer, transfer);
    for log in recordings.iter().map(|recording| &recording.log) {
        for slots in &log.written {
            let (block, start) = ((slots.start / BLOCK) as usize, slots.start % BLOCK);
            cmd.copy_queries(
                gpu,
                log.blocks[block],
                start..start + slots.len() as u32,
                &pages[block],
            );
        }
        pages = &pages[log.blocks.len()..];
    }
    for recording in recordings {
        cmd.reset_queries(gpu, &recording.log.blocks);
    }
    cmd.barrier(
        gpu,
        transfer,
        (PipelineStageFlags::HOST, AccessFlags::HOST_READ),
    );
}

/// On a device with no host reset, the helpers that reset the queries from `first` on.
fn reset_queries(lane: &Lane, load: &mut Load, first: usize, can_insert: bool) -> Helpers {
    let mut resets = Helpers::new();
    if !lane.device.gpu.support.host_query_reset {
        for primary in &load.primaries[first..] {
            primary.visit(&mut |recording| resets.extend_from_slice(&recording.log.resets));
        }
    }
    if !can_insert && !resets.is_empty() {
        load.failure.get_or_insert(LossReason::NoTimestamps);
        resets.clear();
    }
    resets
}

/// Records a helper that resets, ahead of the batch, the queries that `copy_results` resets after it.
///
/// It is for the validation layer, which forgets a reset in the batch that wrote the query, and
/// would report 00830 at the next run. Vulkan does not need it, so a failure is no loss.
fn reset_again(
    lane: &Lane,
    load: &mut Load,
    first: usize,
    first_source: usize,
) -> Option<vk::CommandBuffer> {
    let gpu = &*lane.device.gpu;
    let sources = &load.sources[first_source..];
    let copied = |source: &Source| matches!(source, Source::Pages(_));
    if !gpu.support.host_query_reset
        || !load.repeats
        || sources.is_empty()
        || !sources.iter().all(copied)
    {
        return None;
    }
    let commands = |cmd: Cmd| {
        for primary in &load.primaries[first..] {
            primary.visit(&mut |Recording { log, .. }| {
                if log.has_reusable_queries() {
                    cmd.reset_queries(gpu, &log.blocks);
                }
            });
        }
    };
    let helper = lane.supplies.lock().helpers.record(gpu, commands).ok()?;
    load.helpers.push(helper);
    Some(helper)
}
