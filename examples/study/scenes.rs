//! The scenes, each as the commands of one frame.

use ash::vk::{self, Handle};
use testkit::rig::{Canvas, CanvasConfig, Gpu};
use tracing::info_span;

use super::bottlenecks;

pub type Scene<'a> = Box<dyn Fn(vk::CommandBuffer) + 'a>;

/// The zones of the scenes that hold three equal pieces of work.
pub const THREE: [&str; 3] = ["first", "second", "third"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// A small renderer's frame, with draws and dispatches.
    Frame,
    /// Three equal, narrow, independent dispatches.
    Overlap,
    /// The same with barriers between them.
    Barriers,
    /// Three equal, narrow draws in one pass.
    Draws,
    /// A 128 MiB copy and an arithmetic loop, with hardware counters.
    Bottlenecks,
}

impl Kind {
    /// A scene of three equal pieces takes only the first `pieces` of them.
    pub fn build(self, gpu: &Gpu, pieces: usize) -> Scene<'_> {
        match self {
            Self::Frame => frame(gpu),
            Self::Overlap => dispatches(gpu, pieces, false),
            Self::Barriers => dispatches(gpu, pieces, true),
            Self::Draws => draws(gpu, pieces),
            Self::Bottlenecks => bottlenecks::scene(gpu),
        }
    }
}

/// Each triangle covers the image, and each fragment loops for `rounds`.
fn shading(rounds: u32) -> String {
    format!(
        "@vertex
        fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {{
            let corner = index % 3u;
            return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
        }}

        @fragment
        fn fragment(@builtin(position) place: vec4<f32>) -> @location(0) vec4<f32> {{
            var state = u32(place.x) + 4096u * u32(place.y);
            for (var round = 0u; round < {rounds}u; round++) {{
                state = (state ^ (state >> 15u)) * 747796405u + 2891336453u;
            }}
            return unpack4x8unorm(state);
        }}"
    )
}

fn canvas<'a>(gpu: &'a Gpu, name: &str, config: CanvasConfig<'_>, rounds: u32) -> Canvas<'a> {
    let wgsl = &shading(rounds);
    let canvas = gpu.canvas(CanvasConfig { wgsl, ..config });
    gpu.set_name(canvas.image.handle, &format!("{name} target"));
    gpu.set_name(canvas.pipelines[0], name);
    canvas
}

fn dispatches(gpu: &Gpu, pieces: usize, barriers: bool) -> Scene<'_> {
    let spinners = THREE.map(|name| (name, gpu.spinner()));
    Box::new(move |cmd| {
        for (index, (name, spinner)) in spinners.iter().enumerate().take(pieces) {
            if barriers && index > 0 {
                gpu.barrier(cmd);
            }
            info_span!("piece", gpu = cmd.as_raw(), gpu.name = name)
                .in_scope(|| spinner.dispatch(cmd, 1, 30_000));
        }
    })
}

fn draws(gpu: &Gpu, pieces: usize) -> Scene<'_> {
    let canvas = canvas(gpu, "narrow", CanvasConfig::dynamic(), 30_000);
    Box::new(move |cmd| {
        canvas.pass(cmd, || {
            for name in &THREE[..pieces] {
                info_span!("piece", gpu = cmd.as_raw(), gpu.name = name)
                    .in_scope(|| canvas.draw(cmd));
            }
        });
    })
}

fn frame(gpu: &Gpu) -> Scene<'_> {
    let size = if gpu.is_real() { 256 } else { 64 };
    let sized = |config| CanvasConfig { size, ..config };
    let shadow = canvas(gpu, "shadow", sized(CanvasConfig::dynamic()), 20);
    let opaque = canvas(gpu, "opaque", sized(CanvasConfig::dynamic()), 100);
    let overlay = canvas(gpu, "overlay", sized(CanvasConfig::legacy(1)), 10);
    let wgsl = &shading(300);
    let config = CanvasConfig::dynamic();
    let foliage = opaque.pipeline(CanvasConfig { wgsl, ..config }, 0);
    gpu.set_name(foliage, "foliage");
    let [cull, particles, lighting] = ["cull", "particles", "lighting"].map(|name| {
        let spinner = gpu.spinner();
        gpu.set_name(spinner.compute.pipeline, name);
        spinner
    });

    Box::new(move |cmd| {
        let _scene = info_span!("scene", gpu = cmd.as_raw()).entered();
        info_span!("prepare", gpu = true).in_scope(|| {
            info_span!("cull", gpu = true).in_scope(|| cull.dispatch(cmd, 4, 6_000));
            info_span!("particles", gpu = true).in_scope(|| particles.dispatch(cmd, 4, 8_000));
        });
        info_span!("shadows", gpu = true).in_scope(|| {
            for cascade in 0..2 {
                info_span!("cascade", gpu = true, cascade)
                    .in_scope(|| shadow.pass(cmd, || shadow.draw_in(cmd, 0, 3, 2 + cascade)));
            }
        });
        info_span!("gbuffer", gpu = true).in_scope(|| {
            opaque.pass(cmd, || {
                info_span!("terrain", gpu = true, material = "rock").in_scope(|| opaque.draw(cmd));
                info_span!("props", gpu = true, material = "rock").in_scope(|| {
                    opaque.draw_in(cmd, 0, 6, 1);
                    opaque.draw(cmd);
                });
                info_span!("trees", gpu = true, material = "leaf").in_scope(|| {
                    opaque.bind(cmd, foliage);
                    // SAFETY: the command buffer is in a pass that the bound pipeline fits.
                    unsafe { gpu.device.cmd_draw(cmd, 3, 2, 0, 0) };
                });
            });
        });
        gpu.barrier(cmd);
        info_span!("lighting", gpu = true).in_scope(|| lighting.dispatch(cmd, size / 4, 5_000));
        info_span!("overlay", gpu = true).in_scope(|| overlay.pass(cmd, || overlay.draw(cmd)));
    })
}
