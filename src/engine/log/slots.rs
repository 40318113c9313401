//! The queries that one recording writes its timestamps into.

use std::ops::Range;

use ash::vk;

use crate::engine::device::{BLOCK, Block, Cmd, QueryPools};
use crate::model::LossReason;

/// The slot of a timestamp among the recording's blocks, or why there is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct QuerySlot(u32);

impl QuerySlot {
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
    /// No timestamp was wanted, or none is written yet.
    pub(crate) const UNSET: Self = Self(u32::MAX);
    pub(crate) const NO_LEGAL_PLACE: Self = Self(u32::MAX - 1);

    pub(crate) fn lost(reason: LossReason) -> Self {
        let index = Self::REASONS.iter().position(|known| *known == reason);
        Self(u32::MAX - index.unwrap_or(0) as u32)
    }

    #[inline]
    pub(crate) fn index(self) -> Result<usize, LossReason> {
        match Self::REASONS.get((u32::MAX - self.0) as usize) {
            Some(&reason) => Err(reason),
            None => Ok(self.0 as usize),
        }
    }
}

/// Whether a recording writes timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timing {
    /// It was begun while paused, or in a frame that is not sampled.
    Off,
    On {
        /// The queue family on which its queries are reset, if the host may be unable to.
        reset_on: Option<u32>,
    },
    /// Its zones are counted as lost, each time they run.
    Impossible(LossReason),
}

/// The blocks of queries that one recording owns. Slots are numbered through all of them.
#[derive(Default)]
pub(crate) struct Slots {
    pub blocks: Vec<Block>,
    /// A command buffer that resets each block, if [`Timing::On`] asked for that.
    pub resets: Vec<vk::CommandBuffer>,
    /// The slots that hold timestamps, once `seal` has been called. No range crosses from one block
    /// into the next.
    pub written: Vec<Range<u32>>,
    /// The slots taken, with those that multiview skips.
    pub len: u32,
    /// The first of the written slots that `written` does not list yet.
    unlisted: u32,
    /// The last block, while `open_end` is not 0.
    open_block: Block,
    /// The slot after that block, or 0 once no more timestamps may be written there.
    open_end: u32,
}

impl Slots {
    /// Records a timestamp, which takes a slot for each of the render pass's `views`.
    #[inline(always)]
    pub(crate) fn write_timestamp(
        &mut self,
        queries: &QueryPools,
        timing: Timing,
        cmd: Cmd<'_>,
        stage: vk::PipelineStageFlags,
        views: u32,
    ) -> QuerySlot {
        if self.len + views > self.open_end
            && let Err(none) = self.next_block(queries, timing)
        {
            return none;
        }
        let slot = self.len;
        self.len += 1;
        if views > 1 {
            self.skip_to(slot + views);
        }
        cmd.timestamp(&queries.raw, stage, self.open_block, slot % BLOCK);
        QuerySlot(slot)
    }

    /// An error is the slot that says why there is none.
    #[cold]
    fn next_block(&mut self, queries: &QueryPools, timing: Timing) -> Result<(), QuerySlot> {
        match timing {
            Timing::On { reset_on } => self.add_block(queries, reset_on).map_err(QuerySlot::lost),
            Timing::Off => Err(QuerySlot::UNSET),
            Timing::Impossible(reason) => Err(QuerySlot::lost(reason)),
        }
    }

    /// Call this when the recording's `Timing` stops being `On`.
    pub(crate) fn stop(&mut self) {
        self.open_end = 0;
    }

    /// Lists the slots written so far, and leaves those up to `next` unwritten.
    #[cold]
    fn skip_to(&mut self, next: u32) {
        if self.unlisted < self.len {
            self.written.push(self.unlisted..self.len);
        }
        (self.unlisted, self.len) = (next, next);
    }

    /// Call this after the last timestamp.
    pub(crate) fn seal(&mut self) {
        self.skip_to(self.len);
    }

    fn add_block(&mut self, queries: &QueryPools, reset_on: Option<u32>) -> Result<(), LossReason> {
        let block = queries.take_block()?;
        if let Some(family) = reset_on {
            let reset = queries.resets.for_block(&queries.raw, block, family);
            self.resets
                .push(reset.inspect_err(|_| queries.give_back(&mut vec![block]))?);
        }
        self.skip_to(self.blocks.len() as u32 * BLOCK);
        self.blocks.push(block);
        (self.open_block, self.open_end) = (block, self.len + BLOCK);
        Ok(())
    }

    /// Returns the blocks. Every run of the recording must have completed.
    pub(super) fn give_back(&mut self, queries: &QueryPools) {
        queries.give_back(&mut self.blocks);
        self.resets.clear();
        self.written.clear();
        self.stop();
        (self.len, self.unlisted) = (0, 0);
    }
}
