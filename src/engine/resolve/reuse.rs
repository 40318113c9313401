//! Our own command buffers around a batch, which save and reset queries between two runs.

use ash::vk::{self, AccessFlags, PipelineStageFlags};
use smallvec::SmallVec;

use crate::engine::device::{BLOCK, Cmd, CopyKey, CopyParts, Page, RawDevice, ResultCopy};
use crate::engine::log::Recording;
use crate::engine::shared::{DeviceState, ResultSource, SubmitResources};
use crate::model::LossReason;

type CommandBuffers = SmallVec<[vk::CommandBuffer; 4]>;

/// Saves and resets the queries of one batch of a submit.
///
/// In each method, `first` is the index of a primary of that batch.
#[derive(Clone, Copy)]
pub(super) struct BatchQueries<'a> {
    pub device: &'a DeviceState,
    pub queue: usize,
    /// Whether command buffers can be added to it.
    pub can_insert: bool,
}

impl BatchQueries<'_> {
    /// Whether a primary's queries may have to be saved or reset around the batch.
    pub(super) fn concerns(self, primary: &Recording) -> bool {
        !self.device.raw.support.host_query_reset || primary.log.flags.holds_reusable
    }

    /// A copy of these recordings' results: one that an earlier run left, or else a new one.
    fn copy_for(self, recordings: &[&Recording]) -> Option<ResultCopy> {
        let DeviceState { raw, pages, .. } = self.device;
        // Many reusable recordings run only once, so a copy is kept from the second run on.
        let key = |recording: &&Recording| {
            let mut host = recording.host_run.lock();
            let new = || CopyKey::new(recording.log.slots.blocks[0]);
            (host.number > 0).then(|| *host.copy_key.get_or_insert_with(new))
        };
        let keys: Option<SmallVec<[CopyKey; 16]>> = recordings.iter().map(key).collect();

        let pool = &mut *self.device.queues[self.queue].resource_pool.lock();
        if let Some(kept) = keys.as_ref().and_then(|keys| pool.copies.take(keys)) {
            return Some(kept);
        }
        let buffers = &mut pool.internal_buffers;
        let blocks = recordings.iter().map(|it| it.log.slots.blocks.len());
        let copy = pool.copies.record(
            raw,
            CopyParts { buffers, pages },
            keys.as_deref().unwrap_or_default(),
            blocks.sum(),
            |cmd, pages| copy_and_reset(cmd, raw, recordings, pages),
        );
        copy.ok()
    }

    /// What must run after the reusable recordings from `first` on, to save and reset their
    /// queries.
    pub(super) fn copy_results(
        self,
        resources: &mut SubmitResources,
        first: usize,
    ) -> CommandBuffers {
        let device = self.device;
        let mut reusable = SmallVec::<[&Recording; 16]>::new();
        let primaries = resources.primaries[first..].iter();
        for primary in primaries.filter(|primary| primary.log.flags.holds_reusable) {
            primary.visit(&mut |recording| {
                reusable.extend(recording.log.has_reusable_queries().then_some(recording));
            });
        }
        if reusable.is_empty() {
            return CommandBuffers::new();
        }
        let can_copy =
            self.can_insert && device.raw.queues[self.queue].family.runs_query_commands();
        let copy = can_copy.then(|| self.copy_for(&reusable)).flatten();

        let mut buffers = CommandBuffers::from_iter(copy.as_ref().map(|copy| copy.buffer));
        let mut next_page = 0;
        for recording in reusable {
            let (mut host, slots) = (recording.host_run.lock(), &recording.log.slots);
            if copy.is_none() && self.can_insert && recording.log.flags.simultaneous {
                // Its next run may be submitted before this one ends, so the host cannot reset it.
                buffers.extend_from_slice(&slots.resets);
                resources.failure.get_or_insert(LossReason::DriverError);
            } else if std::mem::replace(&mut host.needs_reset, copy.is_none()) {
                // The application has waited for the previous run, or it could not submit this one.
                device.queries.reset_blocks(&slots.blocks);
            }
            resources.repeats |= host.number > 0;
            host.number += 1;
            resources.sources.push(match copy {
                Some(_) => ResultSource::Pages {
                    copy: resources.copies.len(),
                    first: next_page,
                },
                None => ResultSource::Queries { run: host.number },
            });
            next_page += slots.blocks.len();
        }
        resources.copies.extend(copy);
        buffers
    }

    /// What must run before the recordings from `first` on, where nothing has reset their queries.
    pub(super) fn reset_queries(
        self,
        resources: &mut SubmitResources,
        first: usize,
    ) -> CommandBuffers {
        let on_host = self.device.raw.support.host_query_reset;
        let mut resets = CommandBuffers::new();
        let primaries = resources.primaries[first..].iter();
        for primary in primaries.filter(|primary| self.concerns(primary)) {
            primary.visit(&mut |recording| {
                let slots = &recording.log.slots;
                if !on_host || std::mem::take(&mut recording.host_run.lock().ran_unprepared) {
                    // A recording whose last run may still be pending has command buffers that
                    // reset its queries. Any other can be reset from the host.
                    if slots.resets.is_empty() {
                        self.device.queries.reset_blocks(&slots.blocks);
                    }
                    resets.extend_from_slice(&slots.resets);
                }
            });
        }
        if !self.can_insert && !resets.is_empty() {
            resources.failure.get_or_insert(LossReason::NoTimestamps);
            resets.clear();
        }
        resets
    }

    /// For `Quirks::reset_queries_twice`: resets before the batch what `copy_results` has reset
    /// after the last one. Vulkan does not need it, so a failure is no loss.
    pub(super) fn reset_again(
        self,
        resources: &mut SubmitResources,
        first: usize,
        first_source: usize,
    ) -> Option<vk::CommandBuffer> {
        let raw = &*self.device.raw;
        let sources = &resources.sources[first_source..];
        let copied = |source: &ResultSource| matches!(source, ResultSource::Pages { .. });
        if !raw.quirks.reset_queries_twice
            || !raw.support.host_query_reset
            || !resources.repeats
            || sources.is_empty()
            || !sources.iter().all(copied)
        {
            return None;
        }
        let mut pool = self.device.queues[self.queue].resource_pool.lock();
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        let buffer = pool.internal_buffers.record(raw, once, |cmd| {
            for primary in &resources.primaries[first..] {
                primary.visit(&mut |Recording { log, .. }| {
                    if log.has_reusable_queries() {
                        cmd.reset_queries(raw, &log.slots.blocks);
                    }
                });
            }
        });
        let buffer = buffer.ok()?;
        resources.internal_buffers.push(buffer);
        Some(buffer)
    }
}

fn copy_and_reset(cmd: Cmd<'_>, raw: &RawDevice, recordings: &[&Recording], mut pages: &[Page]) {
    let transfer = (PipelineStageFlags::TRANSFER, AccessFlags::TRANSFER_WRITE);
    // The last copy into these pages must have landed.
    cmd.barrier(raw, transfer, transfer);
    for slots in recordings.iter().map(|recording| &recording.log.slots) {
        for written in &slots.written {
            let (block, start) = ((written.start / BLOCK) as usize, written.start % BLOCK);
            let range = start..start + written.len() as u32;
            cmd.copy_queries(raw, slots.blocks[block], range, &pages[block]);
        }
        pages = &pages[slots.blocks.len()..];
    }
    for recording in recordings {
        cmd.reset_queries(raw, &recording.log.slots.blocks);
    }
    cmd.barrier(
        raw,
        transfer,
        (PipelineStageFlags::HOST, AccessFlags::HOST_READ),
    );
}
