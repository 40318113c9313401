//! What a Tracy viewer receives from the real client, over loopback.

#![cfg(feature = "tracy-custom")]

mod bounds;
mod connections;
mod cpu;
mod gpu;
mod messages;
mod plots;
// Only there does the crate watch the client's sockets.
#[cfg(unix)]
mod stalls;
mod threads;

use ash::vk::{self, Handle};
use testkit::rig::{Gpu, Rig};
use tracing::info_span;
use tracing_vulkan::{Builder, GpuLayer, Profiler};

/// With `tracy`, keeping to loopback is the feature's job, and under test.
fn alone(story: impl FnOnce()) {
    testkit::tracy::alone(cfg!(feature = "tracy"), story);
}

fn tracy() -> Builder {
    // A slow machine must not look like a stalled queue.
    let builder = GpuLayer::builder().stall_timeout(testkit::PATIENCE);
    builder.flush_timeout(testkit::PATIENCE).tracy()
}

/// Without a view of the client's sockets, only a moment with no viewer tells one from the next.
fn await_departure(profiler: &Profiler) {
    if !cfg!(unix) {
        profiler.flush().unwrap();
    }
}

/// A zone of the given name around some work.
fn pass(gpu: &Gpu, cmd: vk::CommandBuffer, name: &str) {
    info_span!("pass", gpu = cmd.as_raw(), gpu.name = name).in_scope(|| gpu.work(cmd));
}

/// Runs a frame with one zone, and returns when Tracy's client has it.
fn frame_of(rig: &Rig, name: &str) {
    rig.run(&[rig.record(|cmd| pass(rig, cmd, name))]);
    rig.profiler().end_frame();
    rig.frames();
}

/// Many zones for little GPU time, as they share two timestamps.
#[cfg(feature = "tracy")]
fn nest(gpu: &Gpu, cmd: vk::CommandBuffer, depth: usize) {
    let enter = |_| info_span!("level", gpu = true).entered();
    let levels: Vec<_> = (0..depth).map(enter).collect();
    gpu.work(cmd);
    levels.into_iter().rev().for_each(drop);
}

#[cfg(all(feature = "tracy", target_os = "linux"))]
fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmRSS"));
    let size = line.unwrap().split_whitespace().nth(1);
    size.unwrap().parse().unwrap()
}
