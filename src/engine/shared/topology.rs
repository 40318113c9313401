//! The topology of each graphics pipeline, from which a draw's primitives are counted.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, Handle};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use crate::engine::hash::spread;

/// A pipeline's input assembly, packed so that it fits a cell of the cache beside its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Topology(u8);

impl Topology {
    const KIND: u8 = 0x0f;
    const RESTART: u8 = 0x10;
    const DYNAMIC_KIND: u8 = 0x20;
    const DYNAMIC_RESTART: u8 = 0x40;
    pub(crate) const UNKNOWN: Self = Self(Self::KIND);
    /// Unknown too, as mesh shaders take no vertex input.
    pub(crate) const MESH: Self = Self(Self::KIND | 0x80);

    /// `None` stands for dynamic state.
    pub(crate) fn new(kind: Option<vk::PrimitiveTopology>, restart: Option<bool>) -> Self {
        let kind = kind.map_or(Self::DYNAMIC_KIND, |kind| {
            u8::try_from(kind.as_raw()).map_or(Self::KIND, |kind| kind.min(Self::KIND))
        });
        Self(kind | restart.map_or(Self::DYNAMIC_RESTART, |on| u8::from(on) * Self::RESTART))
    }

    /// The `VkPrimitiveTopology`. `None` if it is dynamic state.
    pub(crate) fn kind(self) -> Option<u8> {
        (self.0 & Self::DYNAMIC_KIND == 0).then_some(self.0 & Self::KIND)
    }

    /// Whether primitive restart is on. `None` if it is dynamic state.
    pub(crate) fn restart(self) -> Option<bool> {
        (self.0 & Self::DYNAMIC_RESTART == 0).then_some(self.0 & Self::RESTART != 0)
    }
}

const CACHE_BITS: u32 = 12;

/// The topology of each graphics pipeline.
pub(crate) struct Pipelines {
    all: RwLock<FxHashMap<vk::Pipeline, Topology>>,
    /// Keeps binds off the lock, whose cache line all recording threads would fight over.
    cache: Box<[AtomicU64]>,
}

impl Default for Pipelines {
    fn default() -> Self {
        Self {
            all: RwLock::default(),
            cache: (0..1 << CACHE_BITS).map(|_| AtomicU64::new(0)).collect(),
        }
    }
}

impl Pipelines {
    /// The pipeline's cell in the cache, and its key there. No other pipeline has both.
    #[inline]
    fn cell(&self, pipeline: vk::Pipeline) -> (&AtomicU64, u64) {
        let mixed = spread(pipeline.as_raw());
        (
            &self.cache[(mixed >> (64 - CACHE_BITS)) as usize],
            (mixed << CACHE_BITS) | 0x100,
        )
    }

    pub(crate) fn insert(&self, pipeline: vk::Pipeline, topology: Topology) {
        self.all.write().insert(pipeline, topology);
        self.cell(pipeline).0.store(0, Relaxed);
    }

    pub(crate) fn remove(&self, pipeline: vk::Pipeline) {
        self.all.write().remove(&pipeline);
        self.cell(pipeline).0.store(0, Relaxed);
    }

    #[inline]
    pub(crate) fn topology(&self, pipeline: vk::Pipeline) -> Topology {
        let (cell, key) = self.cell(pipeline);
        let cached = cell.load(Relaxed);
        if cached & !0xff == key {
            return Topology(cached as u8);
        }
        self.search(pipeline)
    }

    #[cold]
    fn search(&self, pipeline: vk::Pipeline) -> Topology {
        let topology = self
            .all
            .read()
            .get(&pipeline)
            .copied()
            .unwrap_or(Topology::UNKNOWN);
        let (cell, key) = self.cell(pipeline);
        cell.store(key | u64::from(topology.0), Relaxed);
        topology
    }
}
