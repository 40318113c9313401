//! Studies a scene, prints what each zone costs, and writes the report.
//!
//! `cargo run --example study --features reports -- --out DIR`

mod bottlenecks;
mod check;
mod scenes;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use testkit::rig::{self, Config, Gpu};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_vulkan::study::{ReportWriter, Request, Results};
use tracing_vulkan::{GpuLayer, Profiler};

use scenes::{Kind, Scene};

/// Studies a scene, prints what each zone costs, and writes the report.
#[derive(Debug, Parser)]
struct Args {
    /// Where the report goes.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Puts it in a new directory there, named after the time.
    #[arg(long)]
    dated: bool,
    /// Opens it in the browser.
    #[arg(long)]
    open: bool,
    /// What to study.
    #[arg(long, value_enum, default_value_t = Kind::Frame)]
    scene: Kind,
    /// How often each measurement is repeated.
    #[arg(long, default_value_t = 5)]
    repeats: usize,
    /// Holds the costs against unprofiled timings, and fails if they miss their targets. For the
    /// scenes `overlap`, `barriers` and `draws`, on a GPU that runs work side by side.
    #[arg(long)]
    check: bool,
    /// Runs under the validation layer.
    #[arg(long)]
    validate: bool,
}

fn render(gpu: &Gpu, profiler: &Profiler, scene: &Scene<'_>) {
    gpu.render(scene);
    profiler.end_frame();
}

fn study(
    gpu: &Gpu,
    profiler: &Profiler,
    scene: &Scene<'_>,
    request: Request,
) -> Result<Results, Box<dyn Error>> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} frames")?;
    let bar = ProgressBar::new(profiler.frames_needed(&request)? as u64).with_style(style);
    let mut study = profiler.study(request)?;
    loop {
        render(gpu, profiler, scene);
        let progress = study.progress();
        if let Some(total) = progress.total() {
            bar.set_length(total as u64);
        }
        bar.set_position(progress.done() as u64);
        if let Some(results) = study.poll() {
            bar.finish_and_clear();
            return Ok(results?);
        }
    }
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    if args.check && matches!(args.scene, Kind::Frame | Kind::Bottlenecks) {
        return Err("--check needs --scene overlap, barriers or draws".into());
    }
    // A driver that runs on the CPU can take seconds over one frame.
    let patience = std::time::Duration::from_secs(60);
    let builder = GpuLayer::builder()
        .stall_timeout(patience)
        .flush_timeout(patience);
    let (layer, profiler) = builder.build();
    let warnings = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(layer)
        .with(warnings.with_filter(LevelFilter::WARN))
        .init();
    let config = Config {
        validation: args.validate,
        ..Config::default()
    };
    // SAFETY: the `Gpu` makes every call through the watched entry.
    let gpu = Gpu::new(unsafe { profiler.watch(rig::load()) }, &config);
    let scene = args.scene.build(&gpu, 3);

    // Drivers compile a shader when it first runs, and a GPU takes a while to raise its clocks.
    for _ in 0..if gpu.is_real() { 200 } else { 2 } {
        render(&gpu, &profiler, &scene);
    }
    profiler.flush()?;

    let request = Request::new()
        .repeats(args.repeats)
        .commands(args.scene == Kind::Frame)
        .counters(args.scene == Kind::Bottlenecks)
        .report(
            ReportWriter::new(&args.out)
                .dated(args.dated)
                .open(args.open),
        );
    let results = study(&gpu, &profiler, &scene, request)?;
    println!("{results}");
    if let Some(directory) = results.report_dir() {
        let page = directory.map_err(ToString::to_string)?.join("report.html");
        println!("The report is {}", page.display());
    }
    if args.check {
        profiler.pause();
        check::against_unprofiled(&gpu, args.scene, &results)?;
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
