//! Benchmarks a small scene, and compares it with earlier runs.
//!
//! ```text
//! cargo build --example benchmark --features reports
//! benchmark=target/debug/examples/benchmark
//! for run in 1 2 3 4 5; do $benchmark --out old --keep-runs 5; $benchmark --out new --keep-runs 5; done
//! $benchmark --load new/baseline.json --baseline old/baseline.json
//! ```

use std::path::{Path, PathBuf};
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
    /// Where `frames.csv`, `baseline.json`, `summary.txt` and `report.html` go.
    #[arg(long, value_name = "DIR", required_unless_present = "load")]
    out: Option<PathBuf>,
    /// How many of the last runs in that directory its `baseline.json` holds.
    #[arg(long, value_name = "N", default_value_t = 1)]
    keep_runs: usize,
    /// Takes the runs from these baselines, and runs nothing.
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "out")]
    load: Vec<PathBuf>,
    /// The baselines of earlier runs, to compare with.
    #[arg(long, value_name = "FILE", num_args = 1..)]
    baseline: Vec<PathBuf>,
    /// Fails on `missing` and `unsure` too.
    #[arg(long, requires = "baseline")]
    strict: bool,
    /// Fails too if a work count grew by more than this.
    #[arg(long, value_name = "PERCENT", requires = "baseline")]
    work_tolerance: Option<f64>,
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

/// Runs the scene, and returns the runs that are kept.
fn measure(args: &Args, out: &Path) -> Result<Summary, Error> {
    let benchmark = Benchmark::create(out)?
        .warm_up(WARM_UP)
        .keep_runs(args.keep_runs);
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
    match args.keep_runs {
        0 | 1 => Ok(benchmark.summary()),
        _ => Summary::load(out.join("baseline.json")),
    }
}

fn load(files: &[PathBuf]) -> Result<Summary, Error> {
    let runs: Result<Vec<_>, _> = files.iter().map(Summary::load).collect();
    Summary::combine(runs?)
}

fn run(args: &Args) -> Result<(), Error> {
    // First, as this run may write over the files.
    let baseline = (!args.baseline.is_empty()).then(|| load(&args.baseline));
    let baseline = baseline.transpose()?;
    let summary = match &args.out {
        Some(out) => measure(args, out)?,
        None => load(&args.load)?,
    };
    println!("{summary}");
    if let Some(baseline) = baseline {
        let tolerance = Tolerance::default().percent(args.tolerance);
        let comparison = summary.compare_within(&baseline, tolerance)?;
        println!("\n{comparison}");
        match args.strict {
            true => comparison.check_strict()?,
            false => comparison.check()?,
        }
        if let Some(percent) = args.work_tolerance {
            comparison.check_work(percent)?;
        }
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
