//! Benchmarks a small scene, and compares it with an earlier run.
//!
//! ```text
//! cargo run --example benchmark --features reports -- --out old
//! cargo run --example benchmark --features reports -- --out new --baseline old/baseline.json
//! ```

use std::path::PathBuf;
use std::process::ExitCode;

use ash::vk::{self, Handle};
use clap::Parser;
use testkit::rig::{self, Config, Gpu, Spinner};
use tracing::{info, info_span};
use tracing_subscriber::prelude::*;
use tracing_vulkan::analysis::{Summary, Tolerance};
use tracing_vulkan::sink::Benchmark;
use tracing_vulkan::{Error, GpuLayer};

const WARM_UP: u64 = 30;

/// Benchmarks a small scene. Exits with 1 on a regression, and with 2 on any other error.
#[derive(Parser)]
struct Args {
    /// Where `frames.csv`, `baseline.json` and `summary.txt` go.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The `baseline.json` of an earlier run, to compare with.
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// How much slower a zone may get.
    #[arg(long, value_name = "PERCENT", default_value_t = 10.0)]
    tolerance: f64,
    /// How many frames to measure.
    #[arg(long, default_value_t = 300)]
    frames: u32,
    /// Gives the shadow pass this much more work, to see the comparison fail.
    #[arg(long, value_name = "PERCENT", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=500))]
    slower: u32,
}

fn scene(spinner: Spinner<'_>, cmd: vk::CommandBuffer, slower: u32) {
    let _scene = info_span!("scene", gpu = cmd.as_raw()).entered();
    info_span!("geometry", gpu = true).in_scope(|| {
        spinner.spin(cmd, 1, 5000);
        info!(gpu = true, "culled");
        spinner.spin(cmd, 1, 10_000);
        info!(gpu = true, "drawn");
    });
    for cascade in 0..3 {
        let rounds = 100 * (100 + slower);
        info_span!("shadow", gpu = true, cascade).in_scope(|| spinner.spin(cmd, 1, rounds));
    }
    info_span!("lighting", gpu = true).in_scope(|| spinner.spin(cmd, 1, 30_000));
}

fn run(args: &Args) -> Result<(), Error> {
    // First, as this run may write over the file.
    let baseline = args.baseline.as_ref().map(Summary::load).transpose()?;
    let benchmark = Benchmark::create(&args.out)?.warm_up(WARM_UP);
    let (layer, profiler) = GpuLayer::builder().sink(benchmark.clone()).build();
    tracing_subscriber::registry().with(layer).init();
    // SAFETY: the `Gpu` makes every call through the watched entry.
    let entry = unsafe { profiler.watch(rig::load()) };
    let gpu = Gpu::new(entry, &Config::unvalidated());
    let spinner = gpu.spinner();

    for _ in 0..WARM_UP + u64::from(args.frames) {
        let cmd = gpu.record(|cmd| scene(spinner, cmd, args.slower));
        gpu.run(&[cmd]);
        gpu.free(cmd);
        profiler.end_frame();
    }
    profiler.flush()?;

    let summary = benchmark.summary();
    println!("{summary}");
    if let Some(baseline) = baseline {
        let tolerance = Tolerance::default().percent(args.tolerance);
        let comparison = summary.compare_within(&baseline, tolerance)?;
        println!("\n{comparison}");
        comparison.check()?;
    }
    Ok(())
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    match error {
        Error::TooSlow { .. } => ExitCode::from(1),
        _ => ExitCode::from(2),
    }
}
