//! The command buffers that save the results of reusable recordings, kept from one run to the next.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk;

use super::{Block, Cmd, InternalCommandBuffers, Page, Pages, RawDevice};
use crate::model::LossReason;

/// The bound is generous, as a recording needs one copy for each run that has not been read yet.
const MAX_KEPT_COPIES: usize = 256;
/// Bounds the memory of kept copies to 8 MiB, as a page is 1 KiB.
const MAX_KEPT_PAGES: usize = 8192;

/// Names the queries of one recording. No other recording ever has an equal one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CopyKey {
    serial: u64,
    first_block: Block,
}

impl CopyKey {
    pub(crate) fn new(first_block: Block) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            serial: NEXT.fetch_add(1, Relaxed),
            first_block,
        }
    }

    /// Whether this live recording has taken over the first block of `older`. If so, `older` is
    /// gone, and its copies are of no more use.
    fn succeeds(self, older: Self) -> bool {
        self.first_block == older.first_block && self.serial != older.serial
    }
}

/// A command buffer that copies queries into its pages and resets them. It owns no queries.
#[derive(Default)]
pub(crate) struct ResultCopy {
    pub buffer: vk::CommandBuffer,
    pub pages: Vec<Page>,
    /// The recordings that it serves, in order. Empty if it runs only once.
    keys: Vec<CopyKey>,
}

/// One queue's copies that no submission holds, so that none of them is pending or unread.
#[derive(Default)]
pub(crate) struct CopyCache {
    /// Ready to run again, the least recently used first.
    kept: VecDeque<ResultCopy>,
    kept_pages: usize,
    /// With no command buffer and no pages. Their vectors keep their memory.
    blank: Vec<ResultCopy>,
}

/// What copies are made of.
pub(crate) struct CopyParts<'a> {
    pub buffers: &'a mut InternalCommandBuffers,
    pub pages: &'a Pages,
}

impl CopyCache {
    /// Lends a copy that was recorded for just these recordings.
    pub(crate) fn take(&mut self, keys: &[CopyKey]) -> Option<ResultCopy> {
        self.remove(self.kept.iter().rposition(|copy| copy.keys == keys)?)
    }

    /// Lends a new copy into `page_count` pages. With no `keys`, it will not be kept.
    pub(crate) fn record(
        &mut self,
        raw: &RawDevice,
        mut parts: CopyParts<'_>,
        keys: &[CopyKey],
        page_count: usize,
        commands: impl FnOnce(Cmd<'_>, &[Page]),
    ) -> Result<ResultCopy, LossReason> {
        let mut usage = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        if let Some(first) = keys.first() {
            usage = vk::CommandBufferUsageFlags::empty();
            let is_dead = |copy: &ResultCopy| first.succeeds(copy.keys[0]);
            if let Some(dead) = self.kept.iter().position(is_dead) {
                self.evict(dead, &mut parts);
            }
        }
        let mut copy = self.blank.pop().unwrap_or_default();
        let recorded = (0..page_count)
            .try_for_each(|_| parts.pages.take().map(|page| copy.pages.push(page)))
            .and_then(|()| (parts.buffers).record(raw, usage, |cmd| commands(cmd, &copy.pages)));
        match recorded {
            Ok(buffer) => {
                copy.buffer = buffer;
                copy.keys.extend_from_slice(keys);
                Ok(copy)
            }
            Err(reason) => {
                parts.pages.give_back(&mut copy.pages);
                self.blank.push(copy);
                Err(reason)
            }
        }
    }

    /// Takes back a copy that has run or will not, and whose pages have been cleared.
    pub(crate) fn give_back(&mut self, copy: ResultCopy, mut parts: CopyParts<'_>) {
        if copy.keys.is_empty() {
            return self.take_apart(copy, &mut parts);
        }
        self.kept_pages += copy.pages.len();
        self.kept.push_back(copy);
        while self.kept.len() > MAX_KEPT_COPIES || self.kept_pages > MAX_KEPT_PAGES {
            self.evict(0, &mut parts);
        }
    }

    fn remove(&mut self, index: usize) -> Option<ResultCopy> {
        let copy = self.kept.remove(index)?;
        self.kept_pages -= copy.pages.len();
        Some(copy)
    }

    fn evict(&mut self, index: usize, parts: &mut CopyParts<'_>) {
        if let Some(copy) = self.remove(index) {
            self.take_apart(copy, parts);
        }
    }

    fn take_apart(&mut self, mut copy: ResultCopy, parts: &mut CopyParts<'_>) {
        parts.buffers.give_back(std::mem::take(&mut copy.buffer));
        parts.pages.give_back_cleared(&mut copy.pages);
        copy.keys.clear();
        self.blank.push(copy);
    }
}
