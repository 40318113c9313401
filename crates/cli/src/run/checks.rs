//! The gates of `run`: its budgets and its baseline.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use tracing_vulkan::analysis::{self, Summary, Verdict};

use super::results::{Measured, write};
use crate::args::{RunArgs, Statistic};
use crate::compare;
use crate::gate::{self, Judgement};
use crate::process::{BASELINE, COMPARISON, PAGE};
use crate::terminal::Terminal;

pub fn has_budget(args: &RunArgs) -> bool {
    args.frame_budget.is_some() || !args.budget.is_empty()
}

/// Also refuses the flags that would have no effect.
pub fn load_baseline(args: &RunArgs) -> Result<Option<Summary>> {
    let checks = &args.checks;
    ensure!(
        args.statistic.is_none() || has_budget(args),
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

/// Whether every run took place, and was as long as asked.
pub fn are_complete(args: &RunArgs, runs: &[Measured]) -> bool {
    let is_long_enough = |run: &Measured| {
        !run.is_warm_up
            && run.summary.frame_count() >= args.frames.unwrap_or(0)
            && (args.seconds.is_none() || run.process.status.has_reached_limit)
    };
    runs.len() == args.runs as usize && runs.iter().all(is_long_enough)
}

/// Prints and saves the outcome of the gates, and returns its exit status.
pub fn judge(args: &RunArgs, run: &Summary, baseline: Option<&Summary>) -> Result<i32> {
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
            comparison.save_report(args.out.join(PAGE), &judgement.outcome())?;
        }
    }
    judgement.print(&terminal);
    write(
        &args.out.join(COMPARISON),
        judgement.lines().join("\n") + "\n" + &table,
    )?;
    Ok(judgement.status())
}
