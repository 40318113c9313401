//! Timestamp query pools, lent out in blocks.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use super::RawDevice;
use super::block::{BLOCK, BLOCKS_PER_POOL, Block, FreeBlocks, QueryResult};
use super::resets::ResetCommands;
use crate::model::{LossReason, NoticeKind};

/// All timestamp queries of one device.
pub(crate) struct QueryPools {
    pub raw: Arc<RawDevice>,
    pub resets: ResetCommands,
    max_blocks: usize,
    /// Held while a pool is created, so that threads which run out together add only one.
    growing: Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    free: FreeBlocks,
    lent: usize,
}

impl QueryPools {
    pub(crate) fn new(raw: Arc<RawDevice>, max_queries: usize) -> Self {
        // Slot numbers must stay clear of the values that `QuerySlot` uses for losses.
        let max_queries = max_queries.min(1 << 31);
        Self {
            raw,
            resets: ResetCommands::default(),
            max_blocks: max_queries.div_ceil(BLOCK as usize),
            growing: Mutex::default(),
            state: Mutex::default(),
        }
    }

    /// # Safety
    ///
    /// The device is retired but still exists, and all of its work has completed.
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: as the caller promises.
        unsafe {
            self.resets.destroy(&self.raw.device);
            for pool in std::mem::take(&mut self.state.lock().free).into_pools() {
                self.raw.device.destroy_query_pool(pool, None);
            }
        }
    }

    /// Whether three quarters are lent. The rest is kept for zones.
    pub(crate) fn are_scarce(&self) -> bool {
        let pools = self.raw.quirks.max_query_pools;
        let in_pools = pools.map_or(usize::MAX, |pools| pools * BLOCKS_PER_POOL as usize);
        let max = self.max_blocks.min(in_pools);
        self.state.lock().lent >= max - max / 4
    }

    /// Lends a block. It is already reset, on a device that can reset from the host.
    pub(crate) fn take_block(&self) -> Result<Block, LossReason> {
        loop {
            let mut state = self.state.lock();
            if state.lent >= self.max_blocks {
                return Err(LossReason::QueryLimit);
            }
            if let Some(block) = state.free.take_lowest() {
                state.lent += 1;
                return Ok(block);
            }
            drop(state);
            self.add_pool()?;
        }
    }

    #[cold]
    fn add_pool(&self) -> Result<(), LossReason> {
        let _alone = self.growing.lock();
        let state = self.state.lock();
        let pools = state.free.pool_count();
        if state.lent < pools * BLOCKS_PER_POOL as usize {
            return Ok(());
        }
        drop(state);
        if self.raw.quirks.max_query_pools == Some(pools) {
            let message = "the driver has room for only a few query pools, and the profiler's share \
                is used up, whatever `Builder::max_queries` says; keep fewer timed command buffers \
                recorded or in flight";
            self.raw.health.notice(NoticeKind::Unsupported, message);
            return Err(LossReason::QueryLimit);
        }
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(BLOCKS_PER_POOL * BLOCK);
        // SAFETY: the device is alive, and timestamp pools need no feature.
        let pool = self.raw.check("vkCreateQueryPool", unsafe {
            self.raw.device.create_query_pool(&info, None)
        })?;
        // SAFETY: the pool is new.
        unsafe { self.raw.reset_queries(pool, 0, info.query_count) };
        self.state.lock().free.add_pool(pool);
        Ok(())
    }

    /// Resets blocks whose every run has completed, if the device can do that from the host.
    pub(crate) fn reset_blocks(&self, blocks: &[Block]) {
        self.raw.while_alive(|| {
            for run in blocks.chunk_by(|a, b| a.precedes(*b)) {
                let count = run.len() as u32 * BLOCK;
                // SAFETY: the device is alive, and the caller owns the blocks.
                unsafe { self.raw.reset_queries(run[0].pool, run[0].first(), count) };
            }
        });
    }

    /// Takes back blocks whose every run has completed, and that nothing can run again.
    pub(crate) fn give_back(&self, blocks: &mut Vec<Block>) {
        if blocks.is_empty() {
            return;
        }
        self.reset_blocks(blocks);
        let mut state = self.state.lock();
        state.lent -= blocks.len();
        blocks
            .drain(..)
            .for_each(|block| state.free.give_back(block));
    }

    /// Reads from the start of `first` on, through blocks that follow it in its pool.
    ///
    /// Never call this on an application's thread: on lavapipe it waits for the whole device.
    pub(crate) fn read(&self, first: Block, results: &mut [QueryResult]) -> Result<(), LossReason> {
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: the caller owns these queries, which have been reset; nothing waits.
        let result = unsafe {
            self.raw
                .device
                .get_query_pool_results(first.pool, first.first(), results, flags)
        };
        match result {
            Err(vk::Result::NOT_READY) => Ok(()),
            result => self.raw.check("vkGetQueryPoolResults", result),
        }
    }
}
