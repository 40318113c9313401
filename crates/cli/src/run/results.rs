//! Gathers, saves and prints what the processes of a run have measured.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tracing_vulkan::analysis::Summary;
use tracing_vulkan::command::{self, WARM_UP};

use crate::process::{BASELINE, COMPARISON, FRAMES, PAGE, Process, SUMMARY};
use crate::summary;
use crate::terminal::Terminal;

/// A process that has frames.
pub struct Measured {
    pub process: Process,
    pub summary: Summary,
    /// Whether those are the frames of its warm-up.
    pub is_warm_up: bool,
}

/// Moves the main process's results to `out` and returns them, and prints those of the others.
///
/// That is the busiest process, and in later runs, the busiest of the same program.
pub fn collect(
    terminal: &Terminal,
    processes: Vec<Process>,
    out: &Path,
    first: Option<&Measured>,
) -> Result<Option<Measured>> {
    let mut main = None;
    for mut process in processes {
        // The layer's gate knows neither the budgets nor which process the baseline is for.
        let _ = fs::remove_file(process.out.join(COMPARISON));
        let Some((summary, is_warm_up)) = load(&mut process)? else {
            terminal.error(&format!(
                "{} did GPU work, but ended no frame in which all of it was timed; check \
                 --submits-per-frame, and see its files in {}",
                process.name(),
                process.out.display()
            ));
            (process.status.warnings.iter()).for_each(|warning| terminal.note(warning));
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

pub fn print(terminal: &Terminal, process: &Process, summary: &Summary) {
    terminal.raw("\n");
    terminal.heading(&format!("tracing-vulkan: {}", process.name()));
    summary::print(terminal, summary, process.status.frames_end_at.as_deref());
    let remarks = command::remarks(summary);
    let warnings = process.status.warnings.iter();
    (warnings.filter(|it| !remarks.contains(it))).for_each(|warning| terminal.note(warning));
}

/// Saves the summary of several runs, beside the page and the frames of the last.
pub fn save_combined(summary: &Summary, last: &Process, out: &Path) -> Result<()> {
    summary.save(out.join(BASELINE))?;
    write(&out.join(SUMMARY), format!("{summary}\n"))?;
    for name in [PAGE, FRAMES] {
        write(&out.join(name), fs::read(last.out.join(name))?)?;
    }
    Ok(())
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).with_context(|| format!("cannot write {}", path.display()))
}
