//! `tracing-vulkan compare`.

use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::json;
use tracing_vulkan::analysis::{Change, Comparison, Stats, Verdict};
use tracing_vulkan::command::{ms, one_line};

use crate::args::{CompareArgs, Format};
use crate::gate::{self, Judgement};
use crate::summary::in_our_words;
use crate::terminal::Terminal;

const TITLES: [&str; 5] = ["verdict", "change", "old ms", "new ms", "zone"];

pub fn compare(args: &CompareArgs) -> Result<i32> {
    let (old, new) = match (args.results.len(), &args.new[..]) {
        (2, []) => args.results.split_at(1),
        (_, []) => bail!("give one old result and one new, or put --new before the new ones"),
        (_, new) => (&args.results[..], new),
    };
    let (old, new) = (
        gate::load(&gate::files(old)?)?,
        gate::load(&gate::files(new)?)?,
    );
    let mut judgement = Judgement::default();
    let Some(comparison) = judgement.compare(&old, &new, &args.checks) else {
        bail!("{}", judgement.failures().join("; "));
    };
    let (terminal, runs) = (Terminal::stdout(), [&old, &new].map(|it| it.runs().len()));
    match args.format {
        Format::Table => {
            print(&terminal, &comparison, runs, |_| true);
            judgement.print(&terminal);
        }
        Format::Markdown => terminal.raw(&markdown(&comparison, runs, &judgement)),
        Format::Json => terminal.raw(&format!("{:#}\n", json(&comparison, runs, &judgement))),
    }
    if let Some(page) = &args.page {
        comparison.save_report(page, &judgement.outcome())?;
    }
    Ok(judgement.status())
}

/// Prints the frame, and the other rows that `wanted` picks.
pub fn print(
    terminal: &Terminal,
    comparison: &Comparison,
    runs: [usize; 2],
    wanted: impl Fn(&Change) -> bool,
) {
    terminal.heading(&heading(runs));
    let rows = changes(comparison).into_iter().enumerate();
    let rows = rows.filter(|&(index, change)| index == 0 || wanted(change));
    let titles = TITLES.map(str::to_owned).to_vec();
    terminal.table(&Vec::from_iter(
        [titles].into_iter().chain(rows.map(|(_, it)| cells(it))),
    ));
    for remark in comparison.remarks() {
        terminal.note(&in_our_words(remark));
    }
}

fn heading([old, new]: [usize; 2]) -> String {
    let runs = if new == 1 { "run" } else { "runs" };
    format!("Median GPU time per frame, in {new} new {runs} against {old} old")
}

fn medians(change: &Change) -> [Option<Duration>; 2] {
    [change.baseline(), change.run()].map(|stats| stats.map(Stats::median))
}

fn percent(change: &Change) -> Option<f64> {
    let [old, new] = medians(change);
    Some(100.0 * (new?.div_duration_f64(old.filter(|old| !old.is_zero())?) - 1.0))
}

/// The frame, then what got slower, and each kind with its largest change first.
fn changes(comparison: &Comparison) -> Vec<&Change> {
    let mut rows = Vec::from_iter(comparison.paths().iter().chain(comparison.unzoned()));
    rows.sort_by_key(|change| {
        let [old, new] = medians(change).map(Option::unwrap_or_default);
        let is = |verdict| change.verdict() == verdict;
        std::cmp::Reverse((is(Verdict::Slower), !is(Verdict::Same), old.abs_diff(new)))
    });
    rows.insert(0, comparison.frame());
    rows
}

fn cells(change: &Change) -> Vec<String> {
    let [old, new] = medians(change).map(|time| time.map_or("-".to_owned(), ms));
    let percent = percent(change).map_or("-".to_owned(), |percent| format!("{percent:+.1}%"));
    vec![
        change.verdict().to_string(),
        percent,
        old,
        new,
        change.path().to_owned(),
    ]
}

fn markdown(comparison: &Comparison, runs: [usize; 2], judgement: &Judgement) -> String {
    let mut text = String::new();
    for line in judgement.lines() {
        text += &format!("**{}**\n\n", as_text(&line));
    }
    text += &format!("{}:\n\n| {} |\n", heading(runs), TITLES.join(" | "));
    text += "|---|--:|--:|--:|---|\n";
    for change in changes(comparison) {
        let mut cells = cells(change);
        cells[4] = as_text(change.path());
        text += &format!("| {} |\n", cells.join(" | "));
    }
    for remark in comparison.remarks() {
        text += &format!("\n{}\n", as_text(&in_our_words(remark)));
    }
    text
}

fn as_text(text: &str) -> String {
    let escaped = |c: char| {
        let is_markup = "\\`*_[]<>|&~#$@!".contains(c);
        is_markup.then_some('\\').into_iter().chain([c])
    };
    one_line(text).chars().flat_map(escaped).collect()
}

fn json(
    comparison: &Comparison,
    [old, new]: [usize; 2],
    judgement: &Judgement,
) -> serde_json::Value {
    let row = |change: &Change| {
        let [old, new] = medians(change).map(|time| Some(time?.as_nanos() as f64 / 1e6));
        json!({
            "path": change.path(),
            "verdict": change.verdict().to_string().to_lowercase(),
            "old_ms": old,
            "new_ms": new,
            "change_percent": percent(change),
        })
    };
    json!({
        "passed": judgement.status() == 0,
        "failures": judgement.failures(),
        "old_runs": old,
        "new_runs": new,
        "rows": Vec::from_iter(changes(comparison).into_iter().map(row)),
        "remarks": Vec::from_iter(comparison.remarks().map(in_our_words)),
    })
}
