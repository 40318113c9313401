//! Counts the primitives of a draw, from the topology in force.

use ash::vk;

use super::Recorder;
use crate::engine::shared::Topology;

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
pub(super) struct InputAssemblyState {
    /// For plain draws, and for indexed ones.
    rules: [Rule; 2],
    pipeline: Topology,
    dynamic_kind: Topology,
    dynamic_restart: bool,
}

impl Default for InputAssemblyState {
    fn default() -> Self {
        Self {
            rules: [Rule::UNKNOWN; 2],
            pipeline: Topology::UNKNOWN,
            dynamic_kind: Topology::UNKNOWN,
            dynamic_restart: false,
        }
    }
}

impl InputAssemblyState {
    fn update(&mut self) {
        let kind = self.pipeline.kind().or(self.dynamic_kind.kind());
        let restart = self.pipeline.restart().unwrap_or(self.dynamic_restart);
        let rule = kind.and_then(|kind| Rule::BY_KIND.get(usize::from(kind)));
        let rule = rule.copied().unwrap_or(Rule::UNKNOWN);
        // With restart, the count depends on the indices.
        self.rules = [rule, if restart { Rule::UNKNOWN } else { rule }];
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let graphics = point == vk::PipelineBindPoint::GRAPHICS;
        if graphics {
            self.set_assembly(self.allocation_info.device.pipelines.topology(pipeline));
        }
        for extension in &mut self.extensions {
            extension.bind_pipeline(point, Some(pipeline));
        }
    }

    pub(crate) fn bind_shaders(&mut self, stages: &[vk::ShaderStageFlags]) {
        if stages.contains(&vk::ShaderStageFlags::VERTEX) {
            self.set_assembly(Topology::new(None, None));
        }
        for &stage in stages {
            let point = match stage {
                vk::ShaderStageFlags::COMPUTE => vk::PipelineBindPoint::COMPUTE,
                _ => vk::PipelineBindPoint::GRAPHICS,
            };
            for extension in &mut self.extensions {
                extension.bind_pipeline(point, None);
            }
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
