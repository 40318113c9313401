//! Follows the topology in force, from which a draw's primitives are counted.

use ash::vk;

use super::Recorder;
use crate::engine::log::{Assembly, Event};
use crate::engine::shared::Topology;

/// The input assembly state of one recording.
#[derive(Debug)]
pub(super) struct InputAssemblyState {
    /// For plain draws, and for indexed ones.
    in_force: [Assembly; 2],
    pipeline: Topology,
    dynamic_kind: Topology,
    dynamic_restart: bool,
}

impl Default for InputAssemblyState {
    fn default() -> Self {
        Self {
            in_force: [Assembly::UNKNOWN; 2],
            pipeline: Topology::UNKNOWN,
            dynamic_kind: Topology::UNKNOWN,
            dynamic_restart: false,
        }
    }
}

impl InputAssemblyState {
    fn update(&mut self) {
        let kind = self.pipeline.kind().or(self.dynamic_kind.kind());
        let plain = kind.map_or(Assembly::UNKNOWN, Assembly);
        // With restart, the count depends on the indices.
        let restart = self.pipeline.restart().unwrap_or(self.dynamic_restart);
        self.in_force = [plain, if restart { Assembly::UNKNOWN } else { plain }];
    }
}

impl Recorder {
    #[inline]
    pub(crate) fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: vk::Pipeline) {
        let graphics = point == vk::PipelineBindPoint::GRAPHICS;
        if graphics {
            self.set_assembly(self.allocation_info.device.pipelines.topology(pipeline));
        }
        self.auto.bind(point, pipeline);
        for extension in &mut self.extensions {
            extension.bind_pipeline(point, Some(pipeline));
        }
    }

    /// `shaders` is empty if all of the stages are unbound.
    pub(crate) fn bind_shaders(
        &mut self,
        stages: &[vk::ShaderStageFlags],
        shaders: &[vk::ShaderEXT],
    ) {
        if stages.contains(&vk::ShaderStageFlags::VERTEX) {
            self.set_assembly(Topology::new(None, None));
        }
        for (index, &stage) in stages.iter().enumerate() {
            let point = match stage {
                vk::ShaderStageFlags::COMPUTE => vk::PipelineBindPoint::COMPUTE,
                _ => vk::PipelineBindPoint::GRAPHICS,
            };
            if let vk::ShaderStageFlags::COMPUTE | vk::ShaderStageFlags::FRAGMENT = stage {
                self.auto
                    .bind(point, shaders.get(index).copied().unwrap_or_default());
            }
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
        let assembly = self.assembly.in_force[usize::from(indexed)];
        self.count(Event::Draw {
            assembly,
            vertices,
            instances,
        });
    }
}
