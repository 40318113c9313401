//! Counts the primitives of a draw, from the topology in force.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ash::vk::{self, Handle};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::Recorder;

/// A pipeline's input assembly, packed so that it fits a cache entry beside its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Topology(u8);

impl Topology {
    const KIND: u8 = 0x0f;
    const RESTART: u8 = 0x10;
    const DYNAMIC_KIND: u8 = 0x20;
    const DYNAMIC_RESTART: u8 = 0x40;
    pub(crate) const UNKNOWN: Self = Self(Self::KIND);

    /// `None` stands for dynamic state.
    pub(crate) fn new(kind: Option<vk::PrimitiveTopology>, restart: Option<bool>) -> Self {
        let kind = kind.map_or(Self::DYNAMIC_KIND, |kind| {
            u8::try_from(kind.as_raw()).map_or(Self::KIND, |kind| kind.min(Self::KIND))
        });
        Self(kind | restart.map_or(Self::DYNAMIC_RESTART, |on| u8::from(on) * Self::RESTART))
    }

    fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }
}

const CACHE_BITS: u32 = 12;

/// The topology of each graphics pipeline.
pub(crate) struct Pipelines {
    all: RwLock<FxHashMap<vk::Pipeline, Topology>>,
    /// Keeps binds off the lock, whose cache line all recording threads would fight over.
    cache: Box<[AtomicU64; 1 << CACHE_BITS]>,
}

impl Default for Pipelines {
    fn default() -> Self {
        Self {
            all: RwLock::default(),
            cache: Box::new([const { AtomicU64::new(0) }; 1 << CACHE_BITS]),
        }
    }
}

impl Pipelines {
    /// The cache entry, and its key. The multiplication is a bijection, so they name one handle.
    #[inline]
    fn entry(&self, pipeline: vk::Pipeline) -> (&AtomicU64, u64) {
        let mixed = pipeline.as_raw().wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (
            &self.cache[(mixed >> (64 - CACHE_BITS)) as usize],
            (mixed << CACHE_BITS) | 0x100,
        )
    }

    pub(crate) fn insert(&self, pipeline: vk::Pipeline, topology: Topology) {
        self.all.write().insert(pipeline, topology);
        self.entry(pipeline).0.store(0, Relaxed);
    }

    pub(crate) fn remove(&self, pipeline: vk::Pipeline) {
        self.all.write().remove(&pipeline);
        self.entry(pipeline).0.store(0, Relaxed);
    }

    #[inline]
    pub(crate) fn topology(&self, pipeline: vk::Pipeline) -> Topology {
        let (entry, key) = self.entry(pipeline);
        let cached = entry.load(Relaxed);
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
        let (entry, key) = self.entry(pipeline);
        entry.store(key | u64::from(topology.0), Relaxed);
        topology
    }
}

/// Primitives are `(vertices - skip) / step`, with the division done by a reciprocal.
#[derive(Clone, Copy, Debug)]
struct Rule {
    skip: u32,
    /// 2⁶³ / step, rounded up; 0 if the topology is unknown.
    reciprocal: u64,
}

impl Rule {
    const UNKNOWN: Self = Self {
        skip: 0,
        reciprocal: 0,
    };

    /// By `VkPrimitiveTopology`. What patches become depends on tessellation.
    const BY_KIND: [Self; 10] = [
        Self::new(0, 1),
        Self::new(0, 2),
        Self::new(1, 1),
        Self::new(0, 3),
        Self::new(2, 1),
        Self::new(2, 1),
        Self::new(0, 4),
        Self::new(3, 1),
        Self::new(0, 6),
        Self::new(4, 2),
    ];

    const fn new(skip: u32, step: u64) -> Self {
        Self {
            skip,
            reciprocal: (1_u64 << 63).div_ceil(step),
        }
    }

    #[inline]
    fn primitives(self, vertices: u32) -> u64 {
        ((u128::from(vertices.saturating_sub(self.skip)) * u128::from(self.reciprocal)) >> 63)
            as u64
    }
}

/// The input assembly state of one recording.
#[derive(Debug)]
pub(super) struct Assembly {
    /// For plain draws, and for indexed ones.
    rules: [Rule; 2],
    pipeline: Topology,
    dynamic_kind: Topology,
    dynamic_restart: bool,
}

impl Default for Assembly {
    fn default() -> Self {
        Self {
            rules: [Rule::UNKNOWN; 2],
            pipeline: Topology::UNKNOWN,
            dynamic_kind: Topology::UNKNOWN,
            dynamic_restart: false,
        }
    }
}

impl Assembly {
    fn update(&mut self) {
        let pipeline = self.pipeline;
        let kind = if pipeline.has(Topology::DYNAMIC_KIND) {
            self.dynamic_kind
        } else {
            pipeline
        };
        let restart = pipeline.has(Topology::RESTART)
            || (pipeline.has(Topology::DYNAMIC_RESTART) && self.dynamic_restart);
        let rule = Rule::BY_KIND
            .get(usize::from(kind.0 & Topology::KIND))
            .copied()
            .unwrap_or(Rule::UNKNOWN);
        // With restart, the count depends on the indices.
        self.rules = [rule, if restart { Rule::UNKNOWN } else { rule }];
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let graphics = point == vk::PipelineBindPoint::GRAPHICS;
        if graphics {
            self.set_assembly(self.origin.device.pipelines.topology(pipeline));
        }
        if self.is_probed() && (graphics || point == vk::PipelineBindPoint::COMPUTE) {
            self.probe_pipeline(!graphics, Some(pipeline));
        }
    }

    pub(crate) fn bind_shaders(&mut self, stages: &[vk::ShaderStageFlags]) {
        if stages.contains(&vk::ShaderStageFlags::VERTEX) {
            self.set_assembly(Topology::new(None, None));
        }
        for &stage in stages {
            self.probe_pipeline(stage == vk::ShaderStageFlags::COMPUTE, None);
        }
    }

    #[inline]
    fn set_assembly(&mut self, topology: Topology) {
        if self.assembly.pipeline != topology {
            self.assembly.pipeline = topology;
            self.assembly.update();
        }
    }

    pub(crate) fn set_topology(&mut self, kind: vk::PrimitiveTopology) {
        self.assembly.dynamic_kind = Topology::new(Some(kind), None);
        self.assembly.update();
    }

    pub(crate) fn set_restart(&mut self, on: bool) {
        self.assembly.dynamic_restart = on;
        self.assembly.update();
    }

    #[inline]
    pub(crate) fn count_draw(&mut self, indexed: bool, vertices: u32, instances: u32) {
        let rule = self.assembly.rules[usize::from(indexed)];
        let instances = u64::from(instances);
        let work = &mut self.work;
        work.draws = work.draws.wrapping_add(1);
        work.instances = work.instances.wrapping_add(instances);
        work.vertices = work.vertices.wrapping_add(u64::from(vertices) * instances);
        if rule.reciprocal == 0 {
            work.draws_of_unknown_topology = work.draws_of_unknown_topology.wrapping_add(1);
        } else {
            work.primitives = work
                .primitives
                .wrapping_add(rule.primitives(vertices) * instances);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reciprocal_divides_exactly() {
        for step in [1, 2, 3, 4, 6] {
            for vertices in (0..40).chain(u32::MAX - 40..=u32::MAX) {
                let expected = u64::from(vertices.saturating_sub(2)) / step;
                assert_eq!(Rule::new(2, step).primitives(vertices), expected);
            }
        }
    }
}
