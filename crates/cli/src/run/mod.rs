//! `tracing-vulkan run`.

mod checks;
mod results;

use std::fs;

use anyhow::Result;
use tracing_vulkan::analysis::Summary;
use tracing_vulkan::command::{self, Plan, RECENT};

use crate::args::{RunArgs, setting_of};
use crate::launch::Launch;
use crate::process::{BASELINE, COMPARISON, PAGE, Process};
use crate::signals::Signals;
use crate::terminal::Terminal;
use crate::{FAILED, summary};
use results::Measured;

pub fn run(args: &RunArgs) -> Result<i32> {
    let terminal = Terminal::stderr();
    // An earlier `passed` must never speak for this run.
    let _ = fs::remove_file(args.out.join(COMPARISON));
    let baseline = checks::load_baseline(args)?;
    let mut signals = Signals::catch()?;
    let (runs, status) = measure(args, baseline.as_ref(), &mut signals)?;

    let is_gated = baseline.is_some() || checks::has_budget(args);
    let mut judged = None;
    if let Some(last) = runs.last() {
        let summary = Summary::combine(runs.iter().map(|run| run.summary.clone()))?;
        if args.runs > 1 {
            results::save_combined(&summary, &last.process, &args.out)?;
        }
        results::print(&terminal, &last.process, &summary);
        judged = (is_gated && checks::are_complete(args, &runs))
            .then(|| checks::judge(args, &summary, baseline.as_ref()));
        terminal.text(&format!("Results: {}", args.out.join(PAGE).display()));
    } else if args.out.join(BASELINE).exists() {
        let out = args.out.display();
        terminal.note(&format!("{out} still has an earlier run's results"));
    }
    let gate_status = match judged {
        Some(status) => status?,
        None if is_gated => {
            terminal.bad(
                "failed: the gate lacks the results of a run, or one ended too soon; let each pass \
                 its warm-up and reach --frames or --seconds",
            );
            FAILED.into()
        }
        None => 0,
    };
    Ok(if status == 0 { gate_status } else { status })
}

/// Runs the program as often as asked, or until a run fails. Also returns the last exit status.
fn measure(
    args: &RunArgs,
    baseline: Option<&Summary>,
    signals: &mut Signals,
) -> Result<(Vec<Measured>, i32)> {
    let terminal = Terminal::stderr();
    // Only the page of a single run shows the comparison that counts.
    let baseline = baseline.filter(|_| args.runs == 1);
    let (mut runs, mut status) = (Vec::new(), 0);
    for number in 1..=args.runs {
        let mut out = args.out.clone();
        if args.runs > 1 {
            terminal.text(&format!("tracing-vulkan: run {number} of {}", args.runs));
            out.push(format!("run-{number}"));
        }
        let launch = Launch::new(&args.program, &out, plan(args, baseline.is_some()))?;
        if let Some(baseline) = baseline {
            baseline.save(launch.directory.path().join(command::BASELINE))?;
        }
        let outcome = launch.run(signals, |all| print_recent(&terminal, all))?;
        let main = results::collect(&terminal, outcome.processes, &out, runs.first())?;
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
    Ok((runs, status))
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
