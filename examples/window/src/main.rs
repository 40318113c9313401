//! A real window, whose frames come from `vkQueuePresentKHR` alone. Resize it, and they go on.
//!
//! `cargo run --package window -- --windows 2`

mod app;
mod scene;
mod screen;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::error::Error;

use clap::Parser;
use testkit::rig;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Frame, GpuLayer};
use winit::event_loop::EventLoop;

/// Draws to windows, and prints the zones of every 60th frame.
#[derive(Parser)]
struct Args {
    /// End after this many frames
    #[arg(long)]
    frames: Option<u64>,
    /// How many windows to open
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=8))]
    windows: u8,
}

fn print(frame: &Frame) {
    if frame.index().is_multiple_of(60) {
        println!("frame {}", frame.index());
        for zone in frame.zones() {
            let indent = 2 + 2 * zone.depth();
            println!("{:indent$}{} {:.2?}", "", zone.name(), zone.duration());
        }
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    let events = EventLoop::new()
        .map_err(|error| format!("no X display ({error}); set DISPLAY, or use xvfb-run"))?;

    let (layer, profiler) = GpuLayer::builder().sink(print).build();
    tracing_subscriber::registry().with(layer).init();
    // SAFETY: every Vulkan call goes through this entry.
    let entry = unsafe { profiler.watch(rig::load()) };

    let gpu = rig::Gpu::new(entry, &screen::config(&events, rig::Config::unvalidated()));
    events.run_app(&mut app::App::new(&gpu, args.windows, args.frames))?;
    drop(gpu);
    println!("{} frames, {}", profiler.frame_index(), profiler.health());
    Ok(())
}
