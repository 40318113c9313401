//! The unit in which timestamp queries are lent out.

use ash::vk;

/// Slots in a block: room for a multiview timestamp, which takes up to 32.
pub(crate) const BLOCK: u32 = 64;
/// Keeps a pool at 4,096 queries, which is MoltenVK's limit.
pub(super) const BLOCKS_PER_POOL: u32 = 64;

/// A value, and whether it is available.
pub(crate) type QueryResult = [u64; 2];

/// Consecutive queries that one recording owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Block {
    /// Dense on a device, and consecutive within a pool.
    pub id: u32,
    pub(super) pool: vk::QueryPool,
}

impl Block {
    pub(super) fn first(self) -> u32 {
        self.id % BLOCKS_PER_POOL * BLOCK
    }

    /// Whether one call can read both.
    pub(crate) fn precedes(self, next: Self) -> bool {
        self.id + 1 == next.id && self.pool == next.pool
    }
}
