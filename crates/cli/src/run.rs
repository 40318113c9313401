//! `tracing-vulkan run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tracing_vulkan::analysis::{self, Summary, Verdict};
use tracing_vulkan::command::{self, Plan, RECENT, WARM_UP};

use crate::args::{RunArgs, Statistic, setting_of};
use crate::gate::{self, Judgement};
use crate::launch::Launch;
use crate::process::{BASELINE, COMPARISON, FRAMES, PAGE, Process, SUMMARY};
use crate::signals::Signals;
use crate::terminal::Terminal;
use crate::{FAILED, compare, summary};

/// A process that has frames.
struct Measured {
    process: Process,
    summary: Summary,
    /// Whether those are the frames of its warm-up.
    is_warm_up: bool,
}

pub fn run(args: &RunArgs) -> Result<i32> {
    let terminal = Terminal::stderr();
    // An earlier `passed` must never speak for this run.
    let _ = fs::remove_file(args.out.join(COMPARISON));
    let baseline = load_baseline(args)?;
    let mut signals = Signals::catch()?;
    let (mut runs, mut status) = (Vec::<Measured>::new(), 0);
    for number in 1..=args.runs {
        let mut out = args.out.clone();
        if args.runs > 1 {
            terminal.text(&format!("tracing-vulkan: run {number} of {}", args.runs));
            out.push(format!("run-{number}"));
        }
        // Only the page of a single run shows the comparison that counts.
        let shown = baseline.as_ref().filter(|_| args.runs == 1);
        let launch = Launch::new(&args.program, &out, plan(args, shown.is_some()))?;
        if let Some(baseline) = shown {
            baseline.save(launch.directory.path().join(command::BASELINE))?;
        }
        let outcome = launch.run(&mut signals, |all| print_recent(&terminal, all))?;
        let main = collect(&terminal, outcome.processes, &out, runs.first())?;
        status = match outcome.status {
            0 if outcome.has_failed => FAILED.into(),
            status => status,
        };
        let is_last = main.is_none() || status != 0 || signals.endings > 0;
        runs.extend(main);
        if is_last {
            break;
        }
    }

    let is_gated = baseline.is_some() || args.frame_budget.is_some() || !args.budget.is_empty();
    let is_long_enough = |run: &Measured| {
        !run.is_warm_up
            && args
                .frames
                .is_none_or(|frames| run.summary.frame_count() >= frames)
            && (args.seconds.is_none() || run.process.status.has_reached_limit)
    };
    let is_whole = runs.len() == args.runs as usize && runs.iter().all(is_long_enough);
    let judged = match runs.last() {
        Some(last) => {
            let summary = Summary::combine(runs.iter().map(|run| run.summary.clone()))?;
            if args.runs > 1 {
                summary.save(args.out.join(BASELINE))?;
                write(&args.out.join(SUMMARY), format!("{summary}\n"))?;
                for name in [PAGE, FRAMES] {
                    write(&args.out.join(name), fs::read(last.process.out.join(name))?)?;
                }
            }
            print(&terminal, &last.process, &summary);
            let judged = (is_gated && is_whole).then(|| judge(args, &summary, baseline.as_ref()));
            terminal.text(&format!("Results: {}", args.out.join(PAGE).display()));
            judged.transpose()?
        }
        None => {
            if args.out.join(BASELINE).exists() {
                terminal.note(&format!(
                    "{} still has an earlier run's results",
                    args.out.display()
                ));
            }
            None
        }
    };
    if is_gated && judged.is_none() {
        terminal.bad(
            "failed: the gate lacks the results of a run, or one ended too soon; let each pass its \
             warm-up and reach --frames or --seconds",
        );
    }
    Ok(match status {
        0 if is_gated => judged.unwrap_or(FAILED.into()),
        status => status,
    })
}

fn load_baseline(args: &RunArgs) -> Result<Option<Summary>> {
    let checks = &args.checks;
    ensure!(
        args.statistic.is_none() || args.frame_budget.is_some() || !args.budget.is_empty(),
        "--statistic does nothing without --budget or --frame-budget; add one"
    );
    if args.baseline.is_empty() {
        ensure!(
            !checks.strict && checks.tolerance.is_none() && checks.work_tolerance.is_none(),
            "--tolerance, --strict and --work-tolerance do nothing without --baseline; add that"
        );
        return Ok(None);
    }
    let files = gate::files(&args.baseline)?;
    let of_runs = (1..=args.runs).map(|number| args.out.join(format!("run-{number}")));
    let written = of_runs.filter(|_| args.runs > 1).chain([args.out.clone()]);
    let real = |path: &PathBuf| path.canonicalize().ok();
    let written = Vec::from_iter(written.filter_map(|out| real(&out.join(BASELINE))));
    ensure!(
        !files
            .iter()
            .filter_map(real)
            .any(|it| written.contains(&it)),
        "this run would replace its own baseline; choose another --out"
    );
    gate::load(&files).map(Some)
}

fn plan(args: &RunArgs, has_baseline: bool) -> Plan {
    let timed = |name: &str, time| Some(format!("{name}={}", setting_of(time?)));
    let switch = |is_on: bool, setting: &str| is_on.then(|| setting.to_owned());
    let tolerance = args.checks.tolerance.filter(|_| has_baseline);
    let settings = [
        Some(format!("benchmark=.,warm-up={}", args.warm_up)),
        args.frames.map(|frames| format!("exit-after={frames}")),
        timed("exit-after", args.seconds),
        timed("table-every", args.table_every),
        switch(args.tracy, "tracy"),
        (args.puffin).map(|at| at.map_or("puffin".to_owned(), |at| format!("puffin={at}"))),
        switch(args.perfetto, "perfetto"),
        switch(args.hitches || args.hitch_budget.is_some(), "hitches"),
        switch(args.hitches, "hitch-multiple=2"),
        timed("hitch-budget", args.hitch_budget),
        switch(args.breadcrumbs, "breadcrumbs=crash.txt"),
        switch(has_baseline, "baseline=baseline.json"),
        switch(has_baseline && args.checks.strict, "strict"),
        tolerance.map(|percent| format!("tolerance={percent}")),
        (args.checks.work_tolerance.filter(|_| has_baseline))
            .map(|percent| format!("work-tolerance={percent}")),
    ];
    Plan {
        settings: Vec::from_iter(settings.into_iter().flatten()).join(","),
        ..Plan::default()
    }
}

fn print_recent(terminal: &Terminal, processes: &[Process]) {
    for process in processes {
        let file = process.private.join(RECENT);
        if let Ok(recent) = Summary::load(&file)
            && fs::remove_file(file).is_ok()
        {
            let (name, frames) = (process.name(), recent.frame_count());
            let verdict = recent.verdict().unwrap_or_default().bottleneck();
            terminal.heading(&format!("{name}, the last {frames} frames: {verdict}"));
            summary::print_zones(terminal, &recent);
        }
    }
}

/// Moves the main process's results to `out` and returns them, and prints those of the others.
///
/// That is the busiest process, and in later runs, the busiest of the same program.
fn collect(
    terminal: &Terminal,
    processes: Vec<Process>,
    out: &Path,
    first: Option<&Measured>,
) -> Result<Option<Measured>> {
    let mut main = None;
    for mut process in processes {
        // Its gate knows nothing of budgets, nor of which process the baseline is for.
        let _ = fs::remove_file(process.out.join(COMPARISON));
        let Some((summary, is_warm_up)) = load(&mut process)? else {
            terminal.error(&format!(
                "{} did GPU work, but ended no frame in which all of it was timed; check \
                 --submits-per-frame, and see its files in {}",
                process.name(),
                process.out.display()
            ));
            print_warnings(terminal, &process);
            continue;
        };
        let is_same = |first: &Measured| first.process.status.program == process.status.program;
        if main.is_none() && first.is_none_or(is_same) {
            process.move_results_to(out)?;
            main = Some(Measured {
                process,
                summary,
                is_warm_up,
            });
        } else {
            print(terminal, &process, &summary);
            terminal.text(&format!("Results: {}", process.out.join(PAGE).display()));
        }
    }
    Ok(main)
}

/// Its summary, or else that of its warm-up, whose files then take the place of the empty ones.
/// Also returns whether it is the warm-up's.
fn load(process: &mut Process) -> Result<Option<(Summary, bool)>> {
    let measured = |directory: &Path| {
        let summary = Summary::load(directory.join(BASELINE)).ok();
        summary.filter(|summary| summary.frame_count() > 0)
    };
    let warm_up = process.private.join(WARM_UP);
    let (None, Some(summary)) = (measured(&process.out), measured(&warm_up)) else {
        return Ok(measured(&process.out).map(|summary| (summary, false)));
    };
    for entry in warm_up.read_dir()?.flatten() {
        write(
            &process.out.join(entry.file_name()),
            fs::read(entry.path())?,
        )?;
    }
    let note = "the program ended during the warm-up, so these are the frames of that";
    process.status.warnings.push(note.to_owned());
    Ok(Some((summary, true)))
}

fn print(terminal: &Terminal, process: &Process, summary: &Summary) {
    terminal.raw("\n");
    terminal.heading(&format!("tracing-vulkan: {}", process.name()));
    summary::print(terminal, summary, process.status.frames_end_at.as_deref());
    let remarks = command::remarks(summary);
    let warnings = process.status.warnings.iter();
    (warnings.filter(|it| !remarks.contains(it))).for_each(|warning| terminal.note(warning));
}

fn print_warnings(terminal: &Terminal, process: &Process) {
    (process.status.warnings.iter()).for_each(|warning| terminal.note(warning));
}

/// Prints and saves the outcome of the gates, and returns its exit status.
fn judge(args: &RunArgs, run: &Summary, baseline: Option<&Summary>) -> Result<i32> {
    let (terminal, mut judgement) = (Terminal::stderr(), Judgement::default());
    let statistic = match args.statistic.unwrap_or(Statistic::Median) {
        Statistic::Mean => analysis::Statistic::Mean,
        Statistic::Min => analysis::Statistic::Min,
        Statistic::Median => analysis::Statistic::Median,
        Statistic::P95 => analysis::Statistic::P95,
        Statistic::P99 => analysis::Statistic::P99,
        Statistic::Max => analysis::Statistic::Max,
    };
    if let Some(budget) = args.frame_budget {
        judgement.add(run.check_frame_budget(statistic, budget));
    }
    for (path, budget) in &args.budget {
        judgement.add(run.check_budget(path, statistic, *budget));
    }
    let mut table = String::new();
    if let Some(baseline) = baseline
        && let Some(comparison) = judgement.compare(baseline, run, &args.checks)
    {
        let runs = [baseline, run].map(|side| side.runs().len());
        compare::print(&terminal, &comparison, runs, |row| {
            row.verdict() != Verdict::Same
        });
        table = format!("{comparison}\n");
        if args.runs > 1 {
            comparison.save_report(args.out.join(PAGE), judgement.failure().as_ref())?;
        }
    }
    judgement.print(&terminal);
    write(
        &args.out.join(COMPARISON),
        judgement.lines().join("\n") + "\n" + &table,
    )?;
    Ok(judgement.status())
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
