//! Tells how far the gate can be trusted on this machine: how often it fails unchanged code, and
//! how often a zone that has more work.
//!
//! ```text
//! cargo run --example gate_trial --features reports -- --out DIR
//! ```

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use ash::vk::Handle;
use clap::Parser;
use testkit::rig::{self, Config, Gpu};
use tracing::info_span;
use tracing_subscriber::prelude::*;
use tracing_vulkan::analysis::Summary;
use tracing_vulkan::sink::Benchmark;
use tracing_vulkan::{Error, GpuLayer};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDE: usize = 5;
const WARM_UP: u64 = 10;

/// Runs a small scene in many processes, and compares those runs with each other. Exits with 1 if
/// five runs a side fail over 5% of unchanged comparisons, or under 95% of the slower ones.
#[derive(Parser)]
struct Args {
    /// Where the runs are saved. Those that are there already are used again.
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many unchanged runs to make. A slower one follows every second of them.
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(10..))]
    runs: u16,
    /// How many frames each run measures.
    #[arg(long, default_value_t = 100)]
    frames: u64,
    /// How much more work the shadow pass has in the slower runs.
    #[arg(long, value_name = "PERCENT", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=500))]
    slower: u32,
    /// Makes one run, and saves it as the file `--out`.
    #[arg(long, hide = true)]
    child: bool,
}

fn measure(args: &Args) -> Result<()> {
    let benchmark = Benchmark::new().warm_up(WARM_UP);
    let (layer, profiler) = GpuLayer::builder().sink(benchmark.clone()).build();
    tracing_subscriber::registry().with(layer).init();
    // SAFETY: the `Gpu` makes every call through the watched entry.
    let entry = unsafe { profiler.watch(rig::load()) };
    let gpu = Gpu::new(entry, &Config::unvalidated());
    let spinner = gpu.spinner();
    let passes = [
        ("geometry", 15_000),
        ("shadow", 100 * (100 + args.slower)),
        ("lighting", 30_000),
    ];
    for _ in 0..WARM_UP + args.frames {
        let cmd = gpu.record(|cmd| {
            let scene = info_span!("scene", gpu = cmd.as_raw()).entered();
            for (name, rounds) in passes {
                let _pass = info_span!("pass", gpu = true, gpu.name = name).entered();
                spinner.spin(cmd, 1, rounds);
            }
            drop(scene);
            spinner.spin(cmd, 1, 5000);
        });
        gpu.run(&[cmd]);
        gpu.free(cmd);
        profiler.end_frame();
    }
    profiler.flush()?;
    Ok(benchmark.summary().save(&args.out)?)
}

/// Loads a run, which a new process makes first if its file is not there.
fn run(file: &Path, frames: u64, slower: u32) -> Result<Summary> {
    if !file.exists() {
        let mut child = Command::new(std::env::current_exe()?);
        child.args(["--child", "--out"]).arg(file);
        child.args([format!("--frames={frames}"), format!("--slower={slower}")]);
        if !child.status()?.success() {
            return Err(format!("the run for {} failed", file.display()).into());
        }
    }
    Ok(Summary::load(file)?)
}

fn shuffled(runs: &[Summary], seed: u32) -> Vec<Summary> {
    let mut order = Vec::from_iter(0..runs.len());
    order.sort_by_cached_key(|index| {
        let mut hasher = DefaultHasher::new();
        (seed, index).hash(&mut hasher);
        hasher.finish()
    });
    order.iter().map(|&index| runs[index].clone()).collect()
}

/// Prints and returns the percentage of pairs whose second side is too slow for its first.
fn share(title: &str, pairs: impl Iterator<Item = [Vec<Summary>; 2]>) -> Result<f64> {
    let (mut all, mut failed, mut strictly) = (0, 0, 0);
    for [before, after] in pairs {
        let comparison = Summary::combine(after)?.compare(&Summary::combine(before)?)?;
        all += 1;
        failed += u32::from(matches!(comparison.check(), Err(Error::TooSlow { .. })));
        strictly += u32::from(comparison.check_strict().is_err());
    }
    let [failed, strictly] = [failed, strictly].map(|n| 100.0 * f64::from(n) / f64::from(all));
    println!("{failed:5.1}%  {strictly:5.1}%  {all:11}  {title}");
    Ok(failed)
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    if args.child {
        return measure(&args).map(|()| ExitCode::SUCCESS);
    }
    let (mut same, mut slower) = (Vec::new(), Vec::new());
    for index in 0..args.runs {
        let file = |percent| args.out.join(format!("run-{index}-plus-{percent}.json"));
        same.push(run(&file(0), args.frames, 0)?);
        if index % 2 == 1 {
            slower.push(run(&file(args.slower), args.frames, args.slower)?);
        }
    }
    let first = |runs: &[Summary]| Summary::combine(runs[..SIDE].to_vec());
    let (before, after) = (first(&same)?, first(&slower)?);
    println!("{before}\n\n{}\n", after.compare(&before)?);

    println!(" check  strict  comparisons");
    let unchanged = |side: usize| {
        let orders = (0..1000).map(|seed| shuffled(&same, seed));
        orders.map(move |runs| [0, side].map(|start| runs[start..][..side].to_vec()))
    };
    share("unchanged, one run a side", unchanged(1))?;
    let false_alarms = share("unchanged, five a side", unchanged(SIDE))?;
    let in_order = same.windows(2 * SIDE).flat_map(|runs| {
        [[0, SIDE], [SIDE, 0]].map(|starts| starts.map(|start| runs[start..][..SIDE].to_vec()))
    });
    share("unchanged, five in a row and the next five", in_order)?;
    let changed = (0..1000).map(|seed| {
        [(&same, seed), (&slower, !seed)].map(|(runs, seed)| shuffled(runs, seed)[..SIDE].to_vec())
    });
    let title = format!("`shadow` with {}% more work, five a side", args.slower);
    let found = share(&title, changed)?;
    Ok(ExitCode::from(u8::from(false_alarms > 5.0 || found < 95.0)))
}
