//! The unit in which timestamp queries are lent out.

use ash::vk;

/// Slots in a block: room for a multiview timestamp, which takes up to 32.
pub(crate) const BLOCK: u32 = 64;
/// Keeps a pool at 4,096 queries, which is MoltenVK's limit.
pub(super) const BLOCKS_PER_POOL: u32 = 64;

/// A value, and whether it is available.
pub(crate) type QueryResult = [u64; 2];

/// Consecutive queries that one recording owns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

/// A device's pools, and which of their blocks are not lent out.
#[derive(Default)]
pub(super) struct FreeBlocks {
    /// Each with a bit set for every free block.
    pools: Vec<(vk::QueryPool, u64)>,
    /// No pool before this one has a free block.
    first: usize,
}

const _: () = assert!(BLOCKS_PER_POOL == u64::BITS);

impl FreeBlocks {
    pub(super) fn pool_count(&self) -> usize {
        self.pools.len()
    }

    pub(super) fn into_pools(self) -> impl Iterator<Item = vk::QueryPool> {
        self.pools.into_iter().map(|(pool, _)| pool)
    }

    pub(super) fn add_pool(&mut self, pool: vk::QueryPool) {
        self.pools.push((pool, u64::MAX));
    }

    /// The lowest, so that blocks in use are neighbours and are read in few calls.
    pub(super) fn take_lowest(&mut self) -> Option<Block> {
        while self.pools.get(self.first)?.1 == 0 {
            self.first += 1;
        }
        let (pool, free) = &mut self.pools[self.first];
        let id = self.first as u32 * BLOCKS_PER_POOL + free.trailing_zeros();
        *free &= *free - 1;
        Some(Block { id, pool: *pool })
    }

    /// Does nothing once the pools have been destroyed.
    pub(super) fn give_back(&mut self, block: Block) {
        let index = (block.id / BLOCKS_PER_POOL) as usize;
        if let Some((_, free)) = self.pools.get_mut(index) {
            *free |= 1 << (block.id % BLOCKS_PER_POOL);
            self.first = self.first.min(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use ash::vk::{self, Handle};

    use super::FreeBlocks;

    #[test]
    fn each_block_is_lent_once_and_the_lowest_first() {
        let mut free = FreeBlocks::default();
        let take_all =
            |free: &mut FreeBlocks| Vec::from_iter(std::iter::from_fn(|| free.take_lowest()));
        free.add_pool(vk::QueryPool::from_raw(7));
        let mut lent = take_all(&mut free);
        free.add_pool(vk::QueryPool::from_raw(3));
        lent.extend(take_all(&mut free));
        let places = lent.iter().map(|it| (it.id, it.pool.as_raw(), it.first()));
        assert!(places.eq((0..128).map(|id| (id, if id < 64 { 7 } else { 3 }, id % 64 * 64))));

        for id in [127, 63, 0, 64] {
            free.give_back(lent[id]);
        }
        assert_eq!(take_all(&mut free), [0, 63, 64, 127].map(|id| lent[id]));
    }
}
