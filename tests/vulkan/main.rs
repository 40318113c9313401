//! The profiler on a real driver, under the validation layer.

mod application;
mod auto_zones;
mod clock;
mod counts;
mod devices;
mod engines;
mod fields;
mod frames;
mod harness;
mod labels;
mod layers;
mod lifecycle;
mod passes;
mod queries;
mod queues;
mod sampling;
mod secondaries;
mod spy;
mod threads;
mod verdicts;
mod whole_frame;
mod zones;

/// What nearly every test needs.
mod prelude {
    pub use std::time::{Duration, Instant};

    pub use ash::vk::{self, Handle};
    pub use testkit::rig::*;
    pub use testkit::{Capture, PATIENCE, wait_until};
    pub use tracing::{Level, info_span};
    pub use tracing_vulkan::{Builder, Frame, GpuLayer, LossReason, NoticeKind, Zone};

    /// A rig whose frame 0 has ended, so that a slow machine does not end a frame by itself.
    pub fn rig() -> Rig {
        rig_with(GpuLayer::builder())
    }

    pub fn rig_with(builder: Builder) -> Rig {
        paced(Rig::with(patient(builder)))
    }

    pub fn rig_on(config: &Config) -> Rig {
        paced(Rig::on(Capture::new(patient(GpuLayer::builder())), config))
    }

    /// Keeps a slow machine from looking like a stalled queue.
    pub fn patient(builder: Builder) -> Builder {
        builder.stall_timeout(PATIENCE).flush_timeout(PATIENCE)
    }

    pub fn paced(rig: Rig) -> Rig {
        rig.frame();
        rig
    }

    /// Records some work in a zone of its own.
    pub fn leaf(gpu: &Gpu, cmd: vk::CommandBuffer, name: &str) {
        info_span!("leaf", gpu = cmd.as_raw(), gpu.name = name).in_scope(|| gpu.work(cmd));
    }

    /// Records and runs one zone.
    pub fn run_leaf(gpu: &Gpu, name: &str) {
        gpu.run(&[gpu.record(|cmd| leaf(gpu, cmd, name))]);
    }

    pub fn trees(frames: &[Frame]) -> Vec<String> {
        frames.iter().map(tree).collect()
    }
}
