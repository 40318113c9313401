//! Makes one pass slow in one frame of 500, and lets hitch capture find it.
//!
//! `cargo run --example hitch --features reports -- --out DIR`

use std::path::PathBuf;
use std::process::ExitCode;

use ash::vk::Handle;
use clap::Parser;
use testkit::rig::{self, Config, Gpu};
use tracing::info_span;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_vulkan::sink::Hitches;
use tracing_vulkan::{Error, GpuLayer};

const FRAMES: u32 = 500;
const SLOW_FRAME: u32 = 300;

/// Makes one pass slow in one frame of 500, and lets hitch capture find it.
#[derive(Parser)]
struct Args {
    /// Where the captures go.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

fn run(args: &Args) -> Result<(), Error> {
    // A driver that runs on the CPU is held up by other processes, hence the wide margin.
    let hitches = Hitches::over_median(20.0)?
        .debounce(10)
        .on_hitch(|hitch| println!("{hitch}"))
        .save_to(&args.out)?;
    let (layer, profiler) = GpuLayer::builder().sink(hitches).build();
    let warnings = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(layer)
        .with(warnings.with_filter(LevelFilter::WARN))
        .init();
    // SAFETY: the `Gpu` makes every call through the watched entry.
    let entry = unsafe { profiler.watch(rig::load()) };
    let gpu = Gpu::new(entry, &Config::unvalidated());
    let spinner = gpu.spinner();

    // Drivers compile a shader when it first runs.
    gpu.run(&[gpu.record(|cmd| spinner.spin(cmd, 1, 1))]);
    for frame in 0..FRAMES {
        let lights = if frame == SLOW_FRAME { 300 } else { 1 };
        let cmd = gpu.record(|cmd| {
            let _scene = info_span!("scene", gpu = cmd.as_raw()).entered();
            info_span!("geometry", gpu = true).in_scope(|| spinner.spin(cmd, 2, 10_000));
            info_span!("shadow", gpu = true, lights).in_scope(|| {
                (0..lights).for_each(|_| spinner.spin(cmd, 2, 10_000));
            });
            info_span!("lighting", gpu = true).in_scope(|| spinner.spin(cmd, 2, 20_000));
        });
        gpu.run(&[cmd]);
        gpu.free(cmd);
        profiler.end_frame();
    }
    profiler.flush()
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
