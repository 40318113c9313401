//! `tracing-vulkan study`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use tracing_vulkan::command::Plan;

use crate::FAILED;
use crate::args::StudyArgs;
use crate::launch::Launch;
use crate::process::{PAGE, Process};
use crate::signals::Signals;
use crate::summary::in_our_words;
use crate::terminal::Terminal;

/// The report has the rest.
const MAX_LINES: usize = 40;

pub fn study(args: &StudyArgs) -> Result<i32> {
    let plan = Plan {
        settings: format!(
            "study=.,study-after={},study-repeats={},study-commands={},study-counters={}",
            args.after, args.repeats, args.commands, args.counters
        ),
        study_zones: args.zones.clone(),
        study_metrics: args.metric.clone(),
        ..Plan::default()
    };
    let launch = Launch::new(&args.program, &args.out, plan)?;

    let terminal = Terminal::stderr();
    let bar = ProgressBar::new_spinner().with_message("waiting for frames");
    if terminal.is_interactive() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    let (mut shown, mut reports) = (Vec::<PathBuf>::new(), 0);
    let outcome = launch.run(&mut Signals::catch()?, |processes| {
        show_progress(&bar, processes);
        for process in processes {
            let Some(result) =
                (process.status.study.clone()).filter(|_| !shown.contains(&process.private))
            else {
                continue;
            };
            shown.push(process.private.clone());
            bar.finish_and_clear();
            match result {
                Ok(table) => {
                    // The first report is the one in the directory itself.
                    if reports == 0
                        && let Err(error) = process.move_results_to(&args.out)
                    {
                        terminal.error(&format!("{error:#}"));
                    }
                    reports += 1;
                    print(&terminal, process, &table);
                }
                Err(error) => {
                    process.remove_empty_results();
                    terminal.error(&format!("{}: {}", process.name(), in_our_words(&error)));
                }
            }
            if args.exit
                && let Err(error) = launch.end_processes()
            {
                terminal.error(&format!("cannot end the program: {error}"));
            }
        }
    });
    bar.finish_and_clear();
    let outcome = outcome?;

    for process in outcome
        .processes
        .iter()
        .filter(|it| it.status.study.is_none())
    {
        let (name, frames) = (process.name(), process.status.frames);
        terminal.error(&match process.status.study_progress {
            None => format!("{name} ended after {frames} frames, before its study; lower --after"),
            Some(_) => format!("{name} ended during its study; run it longer, or lower --repeats"),
        });
    }
    Ok(match outcome.status {
        0 if reports == 0 => FAILED.into(),
        status => status,
    })
}

fn show_progress(bar: &ProgressBar, processes: &[Process]) {
    let Some(Process { status, .. }) = processes.iter().find(|it| it.is_running) else {
        return;
    };
    match status.study_progress {
        Some((done, Some(total))) => {
            let style = ProgressStyle::with_template("studying {wide_bar} {pos}/{len} frames");
            bar.set_style(style.expect("the template is valid"));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
        Some((_, None)) => bar.set_message("looking at the frame"),
        None => bar.set_message(format!("waiting, at frame {}", status.frames)),
    }
}

fn print(terminal: &Terminal, process: &Process, table: &str) {
    terminal.heading(&format!("tracing-vulkan: {}", process.name()));
    let (notes, rows): (Vec<_>, Vec<_>) = table.lines().partition(|it| it.starts_with("note: "));
    for (index, row) in rows.iter().enumerate() {
        match index {
            // The first line and the last are sentences.
            _ if index == 0 || index + 1 == rows.len() => terminal.text(row),
            ..MAX_LINES => terminal.raw(&format!(
                "{}\n",
                console::truncate_str(row, terminal.width(), "…")
            )),
            MAX_LINES => terminal.text(&format!("and {} more rows", rows.len() - 1 - MAX_LINES)),
            _ => {}
        }
    }
    terminal.text(
        "EPC is a zone's cost on an empty GPU, FPC how long it runs among other work, and IDC what \
         it adds to the frame.",
    );
    for note in notes {
        terminal.note(&in_our_words(&note["note: ".len()..]));
    }
    terminal.text(&format!("Report: {}", process.out.join(PAGE).display()));
}
