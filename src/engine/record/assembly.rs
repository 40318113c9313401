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
        let assembly = self.assembly.in_force[usize::from(indexed)];
        self.count(Event::Draw {
            assembly,
            vertices,
            instances,
        });
    }
}
