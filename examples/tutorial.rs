//! The program of `docs/tutorial.md`: three compute passes, of which one is slow by mistake.
//!
//! ```text
//! cargo build --example tutorial --features reports
//! tracing-vulkan run --frames 100 -- target/debug/examples/tutorial
//! ```

use ash::vk::{self, Handle};
use clap::Parser;
use testkit::rig::{self, Compute, Config, Gpu};
use tracing::info_span;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Error, GpuLayer};

/// The picture's width and height, in pixels.
const SIZE: u32 = 128;
/// A workgroup's width and height.
const GROUP: u32 = 8;
const FRAMES: u32 = 1000;

/// Stands in for each pass's shader. `rounds` sets how much it computes for a pixel.
const SHADER: &str = "
    @group(0) @binding(0) var<storage, read_write> pixels: array<f32>;
    struct Constants { size: u32, rounds: u32 }
    var<immediate> constants: Constants;

    @compute @workgroup_size(8, 8)
    fn main(@builtin(global_invocation_id) id: vec3u) {
        var value = f32(id.x ^ id.y);
        for (var round = 0u; round < constants.rounds; round++) {
            value = sin(value) + 1.0;
        }
        if all(id.xy < vec2(constants.size)) {
            pixels[id.y * constants.size + id.x] = value;
        }
    }";

/// Renders 1,000 frames with no window. One of the passes is slow by mistake.
#[derive(Parser)]
struct Args {
    /// Runs the program as it is once the mistake is mended.
    #[arg(long)]
    fixed: bool,
}

fn record(gpu: &Gpu, shader: Compute<'_>, cmd: vk::CommandBuffer, fixed: bool) {
    let pass = |groups, rounds| {
        gpu.barrier(cmd);
        shader.dispatch(cmd, [groups, groups, 1], [SIZE, rounds, 0, 0]);
    };
    // The mistake: a dispatch counts workgroups, not pixels.
    let blur_groups = if fixed { SIZE / GROUP } else { SIZE };

    info_span!("lighting", gpu = cmd.as_raw()).in_scope(|| pass(SIZE / GROUP, 40));
    info_span!("blur", gpu = cmd.as_raw()).in_scope(|| pass(blur_groups, 8));
    info_span!("tonemap", gpu = cmd.as_raw()).in_scope(|| pass(SIZE / GROUP, 4));
}

fn main() -> Result<(), Error> {
    let args = Args::parse();
    let (layer, profiler) = GpuLayer::builder().with_env()?.build();
    let log = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(log)
        .with(layer)
        .with(LevelFilter::INFO)
        .init();
    // SAFETY: the `Gpu` makes every call through the watched entry.
    let entry = unsafe { profiler.watch(rig::load()) };
    let gpu = Gpu::new(entry, &Config::unvalidated());
    let pixels = gpu.buffer(u64::from(SIZE * SIZE) * 4);
    let shader = gpu.compute(SHADER, &[pixels]);

    for _ in 0..FRAMES {
        let cmd = gpu.record(|cmd| record(&gpu, shader, cmd, args.fixed));
        gpu.run(&[cmd]);
        gpu.free(cmd);
        // With a window, presenting would do this.
        profiler.end_frame();
    }
    profiler.flush()
}
