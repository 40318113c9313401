//! What settings have the profiler do by itself, in a program that makes no calls for it: start a
//! study, flush at a signal, and end the process.

mod guard;
mod progress;
mod study;

use std::io::Write;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use super::parse::Settings;
use super::protocol::{EXIT, RECENT};
use super::rolling::RollingTable;
use super::status::StatusFile;
use crate::analysis::Summary;
use crate::builder::Builder;
use crate::engine::options::COMPILED_OUT;
use crate::engine::shared::ProfilerShared;
use crate::engine::threads::spawn;
use crate::model::NoticeKind;
use crate::profiler::Profiler;
use guard::{EXIT_TIME, Guard};
use progress::{Counter, Progress};
use study::PlannedStudy;

const POLL: Duration = Duration::from_millis(100);

pub(super) fn add(
    mut builder: Builder,
    settings: &Settings<'_>,
    status: Option<Arc<StatusFile>>,
) -> Builder {
    if let Some(interval) = settings.table_every {
        let file = status.as_ref().map(|status| status.directory.join(RECENT));
        let show = move |summary: &Summary| match &file {
            Some(file) => Ok(summary.save(file)?),
            None => Ok(writeln!(std::io::stderr(), "{summary}\n")?),
        };
        builder = builder.sink(RollingTable::new(interval, Box::new(show)));
    }
    let (request, flushes) = (study::request(settings), settings.flush_on_signal);
    let is_idle = request.is_none() && settings.exit_after.is_none() && status.is_none();
    if COMPILED_OUT || (is_idle && !flushes) {
        return builder;
    }
    let progress = Arc::new(Progress::new(settings, status));
    builder = builder.sink(Counter(progress.clone()));
    let guarded = flushes.then(|| settings.opened.clone());
    let is_ending = settings.is_process_ending.clone();
    builder.on_built.push(Box::new(move |profiler: &Profiler| {
        let parts = profiler.parts();
        let control = Control {
            profiler: Arc::downgrade(&parts.shared),
            progress: progress.clone(),
            study: PlannedStudy::new(request, &parts.studies, progress.status.clone()),
            guard: Guard::new(guarded, is_ending),
        };
        // It does not count as one of the profiler's own threads, as those may not flush.
        match spawn("gpu-control", move || control.run()) {
            Ok(thread) => drop(progress.thread.set(thread.thread().clone())),
            Err(error) => parts.shared.health.notice(
                NoticeKind::Internal,
                format!("cannot start the thread `gpu-control`: {error}; raise the thread limit"),
            ),
        }
    }));
    builder
}

/// The `gpu-control` thread, which ends with the profiler.
struct Control {
    profiler: Weak<ProfilerShared>,
    progress: Arc<Progress>,
    study: PlannedStudy,
    guard: Guard,
}

impl Control {
    fn run(mut self) {
        let status = self.progress.status.as_deref();
        while let Some(profiler) = self.profiler.upgrade() {
            if profiler.frames.is_stopped() {
                return thread::sleep(EXIT_TIME);
            }
            let due = self.progress.due(&profiler);
            let is_asked_to_exit = status.is_some_and(|it| it.run.join(EXIT).exists());
            if due.exit || is_asked_to_exit || self.guard.has_caught() {
                self.guard.end_process(&profiler, status);
                if !cfg!(windows) {
                    return;
                }
                // On Windows the program may yet handle what was caught, and run on.
                self.guard.catch_signals();
                continue;
            }
            if due.study {
                self.study.start(&profiler);
            }
            self.study.show_progress();
            // The status goes before the save, as the command removes an idle process's results.
            let frames = self.progress.frames();
            self.progress.show(&profiler.health);
            if let Some(frames) = frames {
                self.guard.protect(frames);
            }
            drop(profiler);
            thread::park_timeout(POLL);
        }
    }
}
