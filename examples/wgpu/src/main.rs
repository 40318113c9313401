//! Profiles a stock `wgpu` program, and holds its zones against `wgpu`'s own timestamps.
//!
//! ```text
//! cargo run -p wgpu-example -- --labels
//! ```

mod scene;

use std::error::Error;
use std::time::Duration;

use clap::Parser;
use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
use tracing_vulkan::analysis::Table;
use tracing_vulkan::study::{Metric, Request};
use tracing_vulkan::{GpuLayer, Profiler};

use crate::scene::{PASSES, Scene};

const FRAMES: usize = 15;

/// Renders a few frames with wgpu, and prints their zones.
#[derive(Parser)]
struct Args {
    /// Has wgpu pass its labels on, as `WGPU_DEBUG=1` does in most programs.
    #[arg(long)]
    labels: bool,
    /// Runs under the validation layer.
    #[arg(long)]
    validate: bool,
    /// Takes a study too.
    #[arg(long)]
    study: bool,
    /// Only renders, with no profiler inside, as a program for the command `tracing-vulkan`.
    #[arg(long, conflicts_with = "study")]
    stock: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let args = Args::parse();
    let mut flags = wgpu::InstanceFlags::empty();
    flags.set(wgpu::InstanceFlags::DEBUG, args.labels);
    flags.set(wgpu::InstanceFlags::VALIDATION, args.validate);
    if args.stock {
        let scene = Scene::new(flags)?;
        return (0..FRAMES).try_for_each(|_| scene.render().map(drop));
    }

    let builder = GpuLayer::builder().label_zones(true).auto_zones(true);
    let (layer, profiler) = builder.with_env()?.build();
    let log = fmt::layer()
        .with_writer(std::io::stderr)
        .with_filter(LevelFilter::WARN);
    tracing_subscriber::registry()
        .with(log)
        .with(layer)
        .with(LevelFilter::INFO)
        .init();
    // SAFETY: no other thread uses the environment.
    unsafe { profiler.watch_process() }?;

    let scene = Scene::new(flags)?;
    compare(&scene, &profiler)?;
    if args.study {
        study(&scene, &profiler)?;
    }
    println!("Zones lost: {}.", profiler.lost_zones());
    Ok(())
}

fn compare(scene: &Scene, profiler: &Profiler) -> Result<(), Box<dyn Error>> {
    let mut samples = PASSES.map(|_| Vec::new());
    for index in 1..=FRAMES {
        let own_times = scene.render()?;
        // With a window, presenting would do this.
        profiler.end_frame();
        profiler.flush()?;
        let frame = profiler
            .latest_frame()
            .ok_or_else(|| profiler.health().to_string())?;
        let passes = frame.zones().filter(|zone| zone.depth() == 0);
        let passes = passes.filter(|zone| zone.work().draws() + zone.work().dispatches() > 0);
        for ((samples, zone), own) in samples.iter_mut().zip(passes).zip(own_times) {
            samples.push([zone.duration(), own].map(|time| time.as_secs_f64() * 1e6));
        }
        if index == FRAMES {
            println!("{}\n", Table::new(&frame));
        }
    }
    for (name, mut samples) in PASSES.into_iter().zip(samples) {
        samples.sort_by(|a, b| (a[0] - a[1]).total_cmp(&(b[0] - b[1])));
        let [zone, own] = samples.get(FRAMES / 2).ok_or("a pass has no zone")?;
        let mut gaps = Vec::from_iter(samples.iter().map(|[zone, own]| (zone - own).abs()));
        gaps.sort_by(f64::total_cmp);
        let closest = gaps[2];
        println!(
            "{name}: the zone took {zone:.1} µs, and by wgpu's timestamps {own:.1} µs; \
             in the three closest frames they differ by up to {closest:.1} µs"
        );
    }
    Ok(())
}

fn study(scene: &Scene, profiler: &Profiler) -> Result<(), Box<dyn Error>> {
    let mut study = profiler.study(Request::new().repeats(2))?;
    let results = loop {
        scene.render()?;
        profiler.end_frame();
        if let Some(results) = study.wait(Duration::from_millis(1)) {
            break results?;
        }
    };
    for row in &results.rows()[1..] {
        match row.get(Metric::EPC) {
            Ok(cost) => println!("`{}` costs {:.1} µs alone", row.path(), cost.median() / 1e3),
            Err(why) => println!("`{}` has no cost: {why}", row.path()),
        }
    }
    Ok(())
}
