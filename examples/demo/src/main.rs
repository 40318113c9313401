//! Renders a small deferred frame offscreen, and shows it live in Tracy and puffin.
//!
//! `scripts/demo.sh --frames 120 --out demo-out`

mod passes;
mod renderer;
mod scene;
mod tracy_port;

use std::error::Error;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use testkit::rig::{self, Config, Gpu};
use tracing::info_span;
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;
use tracing_vulkan::analysis::Table;
use tracing_vulkan::sink::{Perfetto, Puffin};
use tracing_vulkan::{Builder, GpuLayer, Profiler};

use self::renderer::Renderer;
use self::scene::Scene;

/// The first frames are slow while the driver compiles, so the printed one is a later one.
const WARM_UP: u64 = 30;

/// Renders a small deferred frame offscreen, and shows it live in Tracy and puffin.
#[derive(Debug, Parser)]
struct Args {
    /// End after N frames, and not at Ctrl-C
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    frames: Option<u64>,
    /// Render at most N frames a second [default: 60, or 30 on a driver that runs on the CPU]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    fps: Option<u32>,
    /// Create DIR, and leave demo.puffin, trace.json and the last frame's picture in it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Where to serve puffin_viewer
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8585")]
    puffin: SocketAddr,
    /// Run under the Vulkan validation layer
    #[arg(long)]
    validate: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(&Args::parse()) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(args: &Args) -> Result<(), Box<dyn Error>> {
    let (layer, profiler) = outputs(args)?.build();
    let warnings = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_filter(LevelFilter::WARN);
    tracing_subscriber::registry()
        .with(layer)
        .with(warnings)
        .init();
    // SAFETY: every Vulkan call goes through the returned entry.
    let entry = unsafe { profiler.watch(rig::load()) };

    let config = Config {
        validation: args.validate,
        ..Config::default()
    };
    let gpu = Gpu::new(entry, &config);
    let scene = Scene::new(&gpu);
    match args.frames {
        Some(frames) => println!("Rendering {frames} frames on {}.", gpu.name()),
        None => println!("Rendering on {} until Ctrl-C.", gpu.name()),
    }
    render(&scene, &profiler, args)?;

    profiler.flush()?;
    if let Some(directory) = &args.out {
        save_picture(&scene, &directory.join("frame.ppm"))?;
        let directory = directory.display();
        println!("Saved {directory}/demo.puffin: open it with `puffin_viewer FILE`.");
        println!("Saved {directory}/trace.json: open it at https://ui.perfetto.dev.");
    }
    println!("Zones lost: {}.", profiler.health().lost_zones());
    Ok(())
}

fn outputs(args: &Args) -> Result<Builder, Box<dyn Error>> {
    // A driver that runs on the CPU can take seconds over the first frame's shaders.
    let patience = Duration::from_secs(60);
    let mut builder = (GpuLayer::builder().tracy())
        .stall_timeout(patience)
        .flush_timeout(patience);
    tracy_port::announce();
    let mut puffin = Puffin::new().serve_at(args.puffin).or_else(|error| {
        println!("Going on with another port for puffin: {error}.");
        Puffin::new().serve_at("127.0.0.1:0")
    })?;
    if let Some(directory) = &args.out {
        std::fs::create_dir_all(directory).map_err(|error| {
            let directory = directory.display();
            format!("cannot create `{directory}`: {error}; give `--out` another directory")
        })?;
        puffin = puffin.file(directory.join("demo.puffin"))?;
        builder = builder.perfetto(Perfetto::create(directory.join("trace.json"))?);
    }

    if let Some(address) = puffin.address() {
        println!("puffin: puffin_viewer --url {address}");
    }
    Ok(builder.puffin(puffin))
}

fn render(scene: &Scene<'_>, profiler: &Profiler, args: &Args) -> Result<(), Box<dyn Error>> {
    let (frames, is_software) = (args.frames.unwrap_or(u64::MAX), !scene.gpu.is_real());
    // A driver that runs on the CPU would not keep up with 60 frames a second.
    let fps = args.fps.unwrap_or(if is_software { 30 } else { 60 });
    let frame_time = Duration::from_secs(1) / fps;
    std::thread::scope(|threads| {
        let mut renderer = Renderer::new(scene, threads)?;
        let mut start = Instant::now();
        for index in 0..frames {
            let zones = is_software.then(|| profiler.next_frame());
            renderer.render(index);
            info_span!("wait for next frame")
                .in_scope(|| std::thread::sleep(frame_time.saturating_sub(start.elapsed())));
            // With a window, presenting would do this.
            profiler.end_frame();
            start = Instant::now();
            // lavapipe gives out timestamps only while it is idle. If the next frame kept it busy,
            // zones would come too late for a live view.
            if let Some(zones) = zones {
                info_span!("wait for zones").in_scope(|| zones.wait(Duration::from_secs(2)));
            }

            if index + 1 == frames.min(WARM_UP) {
                profiler.flush()?;
                let frame = profiler.latest_frame();
                let frame = frame.ok_or_else(|| format!("no zones: {}", profiler.health()))?;
                println!("\n{}", Table::new(&frame));
            }
        }
        Ok(())
    })
}

fn save_picture(scene: &Scene<'_>, path: &Path) -> Result<(), String> {
    let extent = scene.output.extent;
    let mut ppm = format!("P6 {} {} 255\n", extent.width, extent.height).into_bytes();
    for pixel in scene.gpu.pixels(scene.output) {
        ppm.extend(&pixel.to_le_bytes()[..3]);
    }
    std::fs::write(path, ppm).map_err(|error| format!("cannot write `{}`: {error}", path.display()))
}
