//! One sink's thread and bounded queue.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};

use super::{Sink, sink_context};
use crate::engine::health::{HealthLog, panic_text};
use crate::engine::threads::spawn_own_thread;
use crate::model::{Error, SinkError};
use crate::model::{Frame, LossReason, NoticeKind};

/// Bounds a queue of very large frames to a few hundred megabytes.
const MAX_QUEUED_ZONES: usize = 1 << 21;

enum Job {
    Frame(Frame),
    Flush(Sender<Result<(), Error>>),
}

/// What has been sent to the sink, and not yet taken.
#[derive(Debug, Default)]
struct Backlog {
    frames: AtomicUsize,
    zones: AtomicUsize,
    /// The frames that found no room.
    missed: Arc<AtomicU64>,
}

/// The assembler's end of the bounded queue to one sink.
#[derive(Debug)]
pub(crate) struct SinkQueue {
    name: &'static str,
    jobs: Sender<Job>,
    backlog: Arc<Backlog>,
    max_frames: usize,
    health: Arc<HealthLog>,
}

impl SinkQueue {
    pub(crate) fn start(
        name: &'static str,
        sink: Box<dyn Sink>,
        max_frames: usize,
        health: &Arc<HealthLog>,
        alive: Sender<()>,
    ) -> Self {
        let (jobs, inbox) = mpsc::channel();
        let backlog = Arc::<Backlog>::default();
        let thread = SinkThread {
            name,
            sink,
            backlog: backlog.clone(),
            health: health.clone(),
            error: None,
            _alive: alive,
        };
        spawn_own_thread("gpu-sink", health, move || thread.run(&inbox));
        Self {
            name,
            jobs,
            backlog,
            max_frames,
            health: health.clone(),
        }
    }

    pub(crate) fn send(&self, frame: &Frame) {
        let zones = frame.zone_count();
        if self.backlog.frames.load(Ordering::Relaxed) >= self.max_frames
            || self.backlog.zones.load(Ordering::Relaxed) >= MAX_QUEUED_ZONES
        {
            self.backlog.missed.fetch_add(1, Ordering::Relaxed);
            let reason = LossReason::SinkBehind;
            self.health.record_loss(reason, None, zones as u64);
            let message = format!(
                "the sink `{}` is missing frames; {}",
                self.name,
                reason.remedy()
            );
            return self.health.notice(NoticeKind::Sink, message);
        }
        self.backlog.frames.fetch_add(1, Ordering::Relaxed);
        self.backlog.zones.fetch_add(zones, Ordering::Relaxed);
        if self.jobs.send(Job::Frame(frame.clone())).is_err() {
            self.health
                .record_loss(LossReason::SinkFailed, None, zones as u64);
        }
    }

    /// Answers once the frames sent so far have been taken and flushed.
    pub(crate) fn flush(&self, answer: Sender<Result<(), Error>>) {
        // A sink whose thread never started is in `health` already.
        let _ = self.jobs.send(Job::Flush(answer));
    }
}

/// Calls one sink, and keeps its panics and errors from the rest of the profiler.
struct SinkThread {
    name: &'static str,
    sink: Box<dyn Sink>,
    backlog: Arc<Backlog>,
    health: Arc<HealthLog>,
    /// The first failure since the last flush.
    error: Option<Error>,
    /// Dropped after the sink, which tells that its files and ports are free.
    _alive: Sender<()>,
}

impl SinkThread {
    fn run(mut self, inbox: &Receiver<Job>) {
        sink_context::enter(self.health.clone(), self.backlog.missed.clone());
        for job in inbox {
            match job {
                Job::Frame(frame) => {
                    let zones = frame.zone_count();
                    if !self.call(|sink| sink.frame(&frame)) {
                        self.health
                            .record_loss(LossReason::SinkFailed, None, zones as u64);
                    }
                    self.backlog.frames.fetch_sub(1, Ordering::Relaxed);
                    self.backlog.zones.fetch_sub(zones, Ordering::Relaxed);
                }
                Job::Flush(answer) => {
                    self.call(|sink| sink.flush());
                    // If the caller gave up, the next flush gets the error.
                    if let Err(unheard) = answer.send(self.error.take().map_or(Ok(()), Err)) {
                        self.error = unheard.0.err();
                    }
                }
            }
        }
    }

    fn call(&mut self, call: impl FnOnce(&mut dyn Sink) -> Result<(), SinkError>) -> bool {
        let call = || self.health.with_dispatch(|| call(&mut *self.sink));
        let source = match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => error,
            Err(panic) => format!("it panicked: {}", panic_text(&*panic)).into(),
        };
        if self.error.is_none() {
            let error = Error::Sink {
                sink: self.name.into(),
                source,
            };
            self.health.notice(NoticeKind::Sink, error.to_string());
            self.error = Some(error);
        }
        false
    }
}
