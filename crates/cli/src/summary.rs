//! A run's verdict and its costliest zones.

use tracing_vulkan::analysis::{PathStats, Stats, Summary};
use tracing_vulkan::command::{ms, remarks};

use crate::terminal::Terminal;

const ROWS: usize = 15;

/// The library's messages name its methods. These are the command's words for them.
const REMEDIES: [(&str, &str); 7] = [
    ("`submits-per-frame=", "`--submits-per-frame="),
    ("`Benchmark::warm_up`", "--warm-up"),
    ("see `Profiler::health`", "see the warnings above"),
    (
        "`Builder::stall_timeout`",
        "`stall-timeout` in TRACING_VULKAN",
    ),
    (
        "`Builder::max_queued_frames`",
        "`max-queued-frames` in TRACING_VULKAN",
    ),
    (
        "let it exit, or call `Profiler::flush`",
        "it crashed, was killed or ended with `_exit`",
    ),
    ("; `Profiler::metrics` lists the metrics", ""),
];

pub fn in_our_words(message: &str) -> String {
    (REMEDIES.iter()).fold(message.to_owned(), |text, (from, to)| {
        text.replace(from, to)
    })
}

/// `ending` says what ended the frames.
pub fn print(terminal: &Terminal, summary: &Summary, ending: Option<&str>) {
    if let Some(verdict) = summary.verdict() {
        terminal.heading(&verdict.to_string());
    }
    let runs = match summary.runs().len() {
        1 => String::new(),
        runs => format!(" in {runs} runs"),
    };
    let frames = summary.frame_count();
    terminal.text(&format!(
        "{frames} frame{}{runs} on {}{}",
        if frames == 1 { "" } else { "s" },
        Vec::from_iter(summary.device_names()).join(", "),
        ending.map_or(String::new(), |ending| format!(
            "; a frame ends at {ending}"
        )),
    ));
    print_zones(terminal, summary);
    for remark in remarks(summary) {
        terminal.note(&in_our_words(&remark));
    }
}

pub fn print_zones(terminal: &Terminal, summary: &Summary) {
    let Ok(frame) = summary.gpu_time() else {
        return;
    };
    // A zone may be missing from some frames, and those count for its cost too.
    let cost = |stats: &Stats| (stats.mean()).mul_f64(stats.count() as f64 / frame.count() as f64);
    let row = |stats: &Stats, path: &str| {
        let share = match frame.mean().is_zero() {
            true => "-".to_owned(),
            false => format!("{:.1}%", 100.0 * cost(stats).div_duration_f64(frame.mean())),
        };
        let (median, p95, frames) = (ms(stats.median()), ms(stats.p95()), stats.count());
        vec![
            ms(cost(stats)),
            share,
            median,
            p95,
            frames.to_string(),
            path.to_owned(),
        ]
    };
    let is_zone = |path: &&PathStats| path.work().is_some();
    let mut zones = Vec::from_iter(
        summary
            .paths()
            .iter()
            .filter(is_zone)
            .chain(summary.unzoned()),
    );
    zones.sort_by_key(|zone| std::cmp::Reverse(cost(zone.per_frame())));

    let titles = ["ms/frame", "share", "median", "p95", "frames", "zone"];
    let mut rows = vec![titles.map(str::to_owned).to_vec(), row(frame, "(frame)")];
    rows.extend((zones.iter().take(ROWS)).map(|zone| row(zone.per_frame(), zone.path())));
    terminal.table(&rows);
    if zones.len() > ROWS {
        terminal.text(&format!("and {} cheaper zones", zones.len() - ROWS));
    }
}
