//! Loses a simulated device in the middle of a frame, and prints the report.
//!
//! `cargo run --example crash -- [--out FILE]`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use testkit::scripted::{Commands, Context, Driver, Gpu};
use tracing::{info_span, instrument};
use tracing_subscriber::prelude::*;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::crash::Breadcrumbs;

const FATAL_FRAME: u32 = 2;

/// Loses a simulated device in the middle of a frame, and prints the report.
#[derive(Parser)]
struct Args {
    /// Also appends the report to this file.
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[instrument(skip(cmd), fields(gpu = cmd.raw()))]
fn scene(cmd: Commands, frame: u32) {
    info_span!("shadows", gpu = true, cascades = 4).in_scope(|| cmd.work(0, 300));
    info_span!("lighting", gpu = true).in_scope(|| {
        info_span!("cull_lights", gpu = true).in_scope(|| cmd.work(0, 100));
        info_span!("reflections", gpu = true, bounces = 2).in_scope(|| match frame {
            FATAL_FRAME => cmd.hang(),
            _ => cmd.work(0, 500),
        });
    });
    info_span!("tonemap", gpu = true).in_scope(|| cmd.work(0, 100));
}

fn main() -> ExitCode {
    let mut breadcrumbs = Breadcrumbs::new().on_report(|report| println!("{report}\n"));
    if let Some(path) = Args::parse().out {
        breadcrumbs = breadcrumbs.file(path);
    }
    let (layer, profiler) = GpuLayer::builder().breadcrumbs(breadcrumbs).build();
    tracing_subscriber::registry().with(layer).init();

    println!("This device and its loss are simulated. No real GPU is used.\n");
    let gpu = Gpu::default()
        .with(ash::amd::buffer_marker::NAME)
        .with(ash::ext::device_fault::NAME);
    let driver = Driver::new(gpu.clone());
    // SAFETY: the `Context` makes every call through the watched entry.
    let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &gpu);

    for frame in 0..=FATAL_FRAME {
        context.run(0, |cmd| scene(cmd, frame));
        context.run(0, |cmd| {
            info_span!("ui", gpu = cmd.raw()).in_scope(|| cmd.work(0, 50));
        });
        profiler.end_frame();
    }
    driver.wait_for_hang(context.queue(0, 0));
    driver.lose_devices();

    // Most programs panic here. The report is out before the call returns.
    println!("vkDeviceWaitIdle returned {:?}", context.wait_idle());
    let health = profiler.health();
    health
        .notices()
        .iter()
        .for_each(|notice| eprintln!("error: {notice}"));
    match health.notices() {
        [] => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}
