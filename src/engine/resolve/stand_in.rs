//! Writes the timestamp that a recording left out at its start, if the command buffer before it
//! has none at its end to serve instead.
//!
//! This is rare, as the command buffer's later recordings write their own.

use std::sync::Arc;

use ash::vk;

use crate::engine::log::{Event, Placement, QuerySlot, Recording, Slots, Timing};
use crate::engine::shared::{DeviceState, SubmitResources};
use crate::model::LossReason;

/// Whether the command buffers of a batch so far end with a timestamp of ours.
///
/// That of a reusable one does not count, as its next run may overwrite it before it is read.
#[derive(Default)]
pub(crate) struct BatchEnd(bool);

impl BatchEnd {
    /// Adds a command buffer, which is `None` if we never saw it. Returns whether it follows a
    /// timestamp.
    pub(crate) fn add(&mut self, recording: Option<&Recording>) -> bool {
        let follows = self.0;
        self.0 = recording.is_some_and(|Recording { log, .. }| match log.flags.has_commands {
            true => log.flags.is_timed_primary && !log.flags.reusable && log.end().index().is_ok(),
            false => follows,
        });
        follows
    }
}

/// Adds a primary with one timestamp, or with the reason why there is none. Returns its command
/// buffer.
#[cold]
pub(super) fn add(
    (device, queue): (&DeviceState, usize),
    resources: &mut SubmitResources,
    can_insert: bool,
) -> Option<vk::CommandBuffer> {
    let mut recording = device.recordings.take(0);
    let log = &mut Arc::get_mut(&mut recording)?.log;
    let recorded = match can_insert {
        true => record(device, queue, &mut log.slots),
        false => Err(LossReason::NoTimestamps),
    };
    log.flags.is_stand_in = true;
    log.events.push(Event::End {
        at: recorded.map_or_else(QuerySlot::lost, |(_, at)| at),
        placement: Placement::Exact,
    });
    resources.primaries.push(recording);
    let (buffer, _) = recorded.ok()?;
    resources.internal_buffers.push(buffer);
    Some(buffer)
}

fn record(
    DeviceState {
        raw,
        queries,
        queues,
        ..
    }: &DeviceState,
    queue: usize,
    slots: &mut Slots,
) -> Result<(vk::CommandBuffer, QuerySlot), LossReason> {
    let (mut at, mut pool) = (QuerySlot::UNSET, queues[queue].resource_pool.lock());
    let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
    let buffer = pool.internal_buffers.record(raw, once, |cmd| {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        at = slots.write_timestamp(queries, Timing::On { reset_on: None }, cmd, stage, 1);
    })?;
    slots.seal();
    Ok((buffer, at))
}
