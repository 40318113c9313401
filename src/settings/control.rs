//! What settings have the profiler do by itself, in a program that makes no calls for it: start a
//! study, flush at a signal, and end the process.

use std::io::Write;
use std::sync::{Arc, OnceLock, Weak};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::count::{FrameCount, LOADING};
use super::parse::Settings;
use super::protocol::{EXIT, RECENT};
use super::rolling::RollingTable;
use super::signals::{self, Signals};
use super::status::StatusFile;
use super::words::Length;
use crate::analysis::Summary;
use crate::builder::Builder;
use crate::engine::health::HealthLog;
use crate::engine::options::COMPILED_OUT;
use crate::engine::shared::ProfilerShared;
use crate::engine::threads::{own_health, spawn};
use crate::model::{Ending, Error, Frame, NoticeKind, SinkError};
use crate::profiler::Profiler;
use crate::sink::{Benchmark, Sink};
use crate::study::{self, Metric, Missing, ReportWriter, Request, Results, Studies, Study};

const POLL: Duration = Duration::from_millis(100);
/// A process that is exiting flushes by itself, and no signal of ours may cut that short.
const EXIT_TIME: Duration = Duration::from_secs(10);
const STUDY_AFTER: Length = Length::Frames(30);

/// What the sink and the thread share.
struct Progress {
    counts: Mutex<Counts>,
    study_after: Option<Length>,
    exit_after: Option<Length>,
    status: Option<Arc<StatusFile>>,
    thread: OnceLock<Thread>,
}

/// The study and the exit each have a count, as only the exit waits for the warm-up.
#[derive(Clone, Copy)]
struct Counts {
    study: FrameCount,
    exit: FrameCount,
    /// `None` until there has been work.
    gpu_seconds: Option<f64>,
}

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
    let (request, flushes) = (request(settings), settings.flush_on_signal);
    let is_idle = request.is_none() && settings.exit_after.is_none() && status.is_none();
    if COMPILED_OUT || (is_idle && !flushes) {
        return builder;
    }
    let progress = Arc::new(Progress {
        counts: Mutex::new(Counts {
            study: FrameCount::new(0),
            exit: FrameCount::new(settings.warm_up()),
            gpu_seconds: None,
        }),
        study_after: (request.as_ref()).map(|_| settings.study_after.unwrap_or(STUDY_AFTER)),
        exit_after: settings.exit_after,
        status,
        thread: OnceLock::new(),
    });
    builder = builder.sink(Counter(progress.clone()));
    let guarded = flushes.then(|| settings.opened.clone());
    let start = move |profiler: &Profiler| start(profiler, progress, request, guarded);
    builder.on_built.push(Box::new(start));
    builder
}

fn request(settings: &Settings<'_>) -> Option<Request> {
    let mut request = Request::new()
        .report(ReportWriter::new(settings.study.as_ref()?))
        .commands(settings.study_commands)
        .counters(settings.study_counters);
    request = settings.study_zones.iter().fold(request, Request::zones);
    request = (settings.study_metrics.iter()).fold(request, Request::add_metric);
    Some((settings.study_repeats.into_iter()).fold(request, Request::repeats))
}

fn start(
    profiler: &Profiler,
    progress: Arc<Progress>,
    request: Option<Request>,
    guarded: Option<Vec<Benchmark>>,
) {
    let parts = profiler.parts();
    let control = Control {
        profiler: Arc::downgrade(&parts.shared),
        studies: Arc::downgrade(&parts.studies),
        progress: progress.clone(),
        request,
        study: None,
        // On Windows, handlers stand in a chain, so an early one is in nobody's way.
        signals: (cfg!(windows) && guarded.is_some()).then(Signals::delay),
        guarded,
        seen_frames: 0,
        saved_frames: 0,
    };
    // It does not count as one of the profiler's own threads, as those may not flush.
    match spawn("gpu-control", move || control.run()) {
        Ok(thread) => drop(progress.thread.set(thread.thread().clone())),
        Err(error) => parts.shared.health.notice(
            NoticeKind::Internal,
            format!("cannot start the thread `gpu-control`: {error}; raise the thread limit"),
        ),
    }
}

impl Progress {
    /// Whether the study is due, and whether the exit is.
    fn due(&self, now: Instant) -> [bool; 2] {
        let Counts { study, exit, .. } = *self.counts.lock();
        [(study, self.study_after), (exit, self.exit_after)]
            .map(|(count, length)| length.is_some_and(|length| count.has_reached(length, now)))
    }

    fn show(&self, health: &HealthLog) {
        if let Some(status) = &self.status {
            let counts = *self.counts.lock();
            let [_, has_reached_limit] = self.due(Instant::now());
            status.update(|status| status.has_reached_limit = has_reached_limit);
            status.show(counts.exit, counts.gpu_seconds, &health.snapshot());
        }
    }

    fn end_study(&self, result: &Result<Results, Error>, health: &HealthLog) {
        let table = result.as_ref().map_err(Error::to_string).and_then(table);
        match (&self.status, table) {
            (Some(status), table) => status.update(|status| status.study = Some(table)),
            (None, Err(error)) => health.notice(NoticeKind::Sink, error),
            (None, Ok(_)) => {}
        }
    }
}

/// The error says why there is no report that is worth opening.
fn table(results: &Results) -> Result<String, String> {
    if let Some(Err(error)) = results.report_dir() {
        return Err(error.to_string());
    }
    let zones = results.rows().iter().skip(1);
    let mut costs = zones.flat_map(|row| [Metric::EPC, Metric::IDC].map(|metric| row.get(metric)));
    if costs.clone().any(|cost| cost.is_ok()) {
        return Ok(results.to_string());
    }
    let why = costs.find_map(|cost| cost.err().filter(|why| *why != Missing::NotRequested));
    let why = match why {
        Some(Missing::FramesDiffer) => "its frames differ; hold the scene still, or if the \
            program ends no frames, give the submits of one iteration as `submits-per-frame=N`"
            .to_owned(),
        Some(why) => why.to_string(),
        None => "no zone was picked; check the patterns, and that the frame has zones".to_owned(),
    };
    Err(format!("the study measured no cost: {why}"))
}

/// Counts the frames, and wakes the thread when something is due.
struct Counter(Arc<Progress>);

impl Sink for Counter {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        let was_due = self.0.due(frame.cpu_end());
        let mut counts = self.0.counts.lock();
        counts.study.add(frame);
        counts.exit.add(frame);
        let has_work = frame.has_own_work() || frame.lost_command_buffers() > 0;
        let is_first = has_work && counts.gpu_seconds.is_none();
        if has_work {
            *counts.gpu_seconds.get_or_insert(0.0) += frame.gpu_time().as_secs_f64();
        }
        drop(counts);
        if is_first || self.0.due(frame.cpu_end()) != was_due {
            self.0.thread.get().inspect(|thread| thread.unpark());
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        own_health().inspect(|health| self.0.show(health));
        Ok(())
    }
}

/// The `gpu-control` thread, which ends with the profiler.
struct Control {
    profiler: Weak<ProfilerShared>,
    studies: Weak<Studies>,
    progress: Arc<Progress>,
    /// The study that is yet to start.
    request: Option<Request>,
    study: Option<Study>,
    /// With `flush-on-signal`, the benchmarks that are to outlast a sudden end.
    guarded: Option<Vec<Benchmark>>,
    signals: Option<Signals>,
    /// The frames at the last round, and at the last save.
    seen_frames: u64,
    saved_frames: u64,
}

impl Control {
    fn run(mut self) {
        while let Some(profiler) = self.profiler.upgrade() {
            if profiler.frames.is_stopped() {
                return thread::sleep(EXIT_TIME);
            }
            let [studies, exits] = self.due(&profiler);
            let status = self.progress.status.clone();
            let exits = exits || status.as_ref().is_some_and(|it| it.run.join(EXIT).exists());
            if exits || self.signals.as_ref().is_some_and(Signals::has_caught) {
                self.end_process(&profiler);
                if !cfg!(windows) {
                    return;
                }
                // There the program may yet handle what was caught, and run on.
                self.signals = Some(Signals::delay());
                continue;
            }
            if let Some(request) = self.request.take_if(|_| studies) {
                self.start_study(&profiler, request);
            }
            if let (Some(status), Some(study)) = (status, &self.study) {
                let progress = (study.progress().done(), study.progress().total());
                status.update(|status| status.study_progress = Some(progress));
            }
            self.progress.show(&profiler.health);
            self.guard_results();
            drop(profiler);
            thread::park_timeout(POLL);
        }
    }

    /// Flushes, and then lets the signal that was caught end the process, or else ends it.
    fn end_process(&mut self, profiler: &ProfilerShared) {
        let has_crashed = || self.signals.as_ref().is_some_and(Signals::has_crashed);
        // A thread that crashed in a submit holds the flush up for too long.
        if has_crashed() {
            self.save(true);
        }
        profiler.flusher.flush_quietly();
        // The program may have crashed meanwhile, or begun to exit.
        if has_crashed() {
            self.save(true);
        } else if profiler.frames.is_stopped() {
            thread::sleep(EXIT_TIME);
        }
        if !self.signals.take().is_some_and(|it| it.has_caught()) {
            let status = self.progress.status.as_ref();
            status.inspect(|status| status.update(|status| status.was_ended = true));
            signals::terminate();
        }
    }

    fn guard_results(&mut self) {
        let counts = *self.progress.counts.lock();
        if self.guarded.is_none() || counts.gpu_seconds.is_none() {
            return;
        }
        // Not before, as some libraries add a handler only where there is none.
        self.signals.get_or_insert_with(Signals::delay);
        // No signal comes before `_exit`, so a young run and one that has paused are saved early.
        let frames = counts.exit.frames;
        let has_paused = std::mem::replace(&mut self.seen_frames, frames) == frames;
        if has_paused || frames > self.saved_frames + self.saved_frames / 2 {
            self.saved_frames = frames;
            self.save(false);
        }
    }

    fn save(&self, has_crashed: bool) {
        (self.guarded.iter().flatten()).for_each(|benchmark| benchmark.save_so_far(has_crashed));
    }

    /// Like [`Progress::due`], but the submits of a program that is loading bring nothing about.
    fn due(&self, profiler: &ProfilerShared) -> [bool; 2] {
        let now = profiler.options.clock.now();
        let is_loading = self.progress.counts.lock().exit.ending.0 < Ending::Present
            && (profiler.frames.first_swapchain()).is_some_and(|at| now - at < LOADING);
        self.progress.due(now).map(|is_due| is_due && !is_loading)
    }

    fn start_study(&mut self, profiler: &ProfilerShared, request: Request) {
        let Some(studies) = self.studies.upgrade() else {
            return;
        };
        let (progress, health) = (self.progress.clone(), profiler.health.clone());
        let request = request.on_done(move |result| progress.end_study(result, &health));
        match study::start(&studies, profiler.latest_frame().as_ref(), request) {
            Ok(study) => self.study = Some(study),
            Err(error) => self.progress.end_study(&Err(error), &profiler.health),
        }
    }
}
