//! One sink's thread and bounded queue.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use super::{Sink, sink_context};
use crate::engine::health::{HealthLog, panic_text};
use crate::engine::options::Options;
use crate::engine::threads::spawn_own_thread;
use crate::engine::time::HostClock;
use crate::engine::waitable::Waitable;
use crate::model::{Error, Frame, LossReason, NoticeKind, SinkError};

/// What the frames that wait for one sink may hold. A single frame always finds room.
const MAX_BYTES: usize = 256 << 20;

enum Job {
    /// With its size in bytes.
    Frame(Frame, usize),
    Flush,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    /// The frames that the sink has not finished with, and their size.
    frames: usize,
    bytes: usize,
    /// Whether a frame has been sent since the last flush was asked for.
    is_unflushed: bool,
    flushes_asked: u64,
    flushes_done: u64,
    /// When the sink's present call began.
    busy_since: Option<Instant>,
    /// The first failure that no flush has returned.
    error: Option<Error>,
    thread: Option<ThreadId>,
    /// No more frames will come.
    closed: bool,
    /// The sink has been dropped.
    ended: bool,
}

/// A flush that a sink has been asked for.
#[derive(Clone, Copy)]
pub(crate) struct FlushTicket(u64);

impl FlushTicket {
    /// One that is done only once the sink has been dropped.
    pub(super) const END: Self = Self(u64::MAX);
}

/// The bounded queue to one sink.
pub(crate) struct SinkQueue {
    pub(super) name: &'static str,
    state: Waitable<State>,
    max_frames: usize,
    /// The frames that the sink never got.
    missed: Arc<AtomicU64>,
    pub(super) clock: HostClock,
    health: Arc<HealthLog>,
}

impl SinkQueue {
    pub(crate) fn start(
        name: &'static str,
        sink: Box<dyn Sink>,
        options: &Options,
        health: &Arc<HealthLog>,
    ) -> Arc<Self> {
        let queue = Arc::new(Self {
            name,
            state: Waitable::default(),
            max_frames: options.max_queued_frames,
            missed: Arc::default(),
            clock: options.clock.clone(),
            health: health.clone(),
        });
        let own = queue.clone();
        if spawn_own_thread("gpu-sink", health, move || own.run(sink)).is_none() {
            queue.state.lock().ended = true;
        }
        queue
    }

    /// `bytes` is the frame's size.
    pub(super) fn send(&self, frame: &Frame, bytes: usize) {
        let refusal = self.state.update(|state| {
            if state.ended {
                return Some(LossReason::SinkFailed);
            }
            let is_full = state.frames > 0 && state.bytes + bytes > MAX_BYTES;
            if is_full || state.frames >= self.max_frames {
                return Some(LossReason::SinkBehind);
            }
            state.frames += 1;
            state.bytes += bytes;
            state.is_unflushed = true;
            state.jobs.push_back(Job::Frame(frame.clone(), bytes));
            None
        });
        let Some(reason) = refusal else { return };
        self.missed.fetch_add(1, Relaxed);
        (self.health).record_loss(reason, None, frame.zone_count() as u64);
        if reason == LossReason::SinkBehind {
            let (name, remedy) = (self.name, reason.remedy());
            let message = format!("the sink `{name}` is missing frames; {remedy}");
            self.health.notice(NoticeKind::Sink, message);
        }
    }

    /// Has the sink flushed and dropped, once it has taken its frames.
    pub(super) fn close(&self) {
        self.flush_new_frames();
        self.state.update(|state| state.closed = true);
    }

    /// Asks for a flush after the frames sent so far.
    pub(crate) fn flush(&self) -> FlushTicket {
        self.state.update(State::ask_for_flush)
    }

    /// Like `flush`, but content with the last one if no frame has been sent since.
    pub(super) fn flush_new_frames(&self) -> FlushTicket {
        self.state.update(|state| match state.is_unflushed {
            true => state.ask_for_flush(),
            false => FlushTicket(state.flushes_asked),
        })
    }

    /// Returns whether the flush was done in time.
    ///
    /// It does not wait for a sink that has been in one call for `blocked_after`, however late the
    /// deadline is.
    pub(super) fn wait(
        &self,
        ticket: FlushTicket,
        deadline: Instant,
        blocked_after: Duration,
    ) -> bool {
        let is_done = |state: &State| state.ended || state.flushes_done >= ticket.0;
        is_done(&self.state.wait(|state| {
            let now = self.clock.now();
            let busy_for = state.busy_since.map_or(Duration::ZERO, |since| now - since);
            match is_done(state) {
                true => Duration::ZERO,
                false => (deadline - now).min(blocked_after.saturating_sub(busy_for)),
            }
        }))
    }

    /// Waits for the sink to be dropped.
    pub(crate) fn wait_for_end(&self, timeout: Duration) {
        drop(self.state.wait_until(timeout, |state| state.ended));
    }

    pub(super) fn take_error(&self) -> Option<Error> {
        self.state.lock().error.take()
    }

    /// How many frames the sink has not finished with.
    pub(super) fn backlog(&self) -> usize {
        self.state.lock().frames
    }

    pub(super) fn runs_on(&self, thread: ThreadId) -> bool {
        self.state.lock().thread == Some(thread)
    }

    /// Drops the frames that are waiting, so that a flush comes next. Returns their number.
    pub(super) fn skip_frames(&self) -> usize {
        let state = &mut *self.state.lock();
        let (before, mut zones) = (state.frames, 0);
        state.jobs.retain(|job| {
            if let Job::Frame(frame, bytes) = job {
                state.frames -= 1;
                state.bytes -= bytes;
                zones += frame.zone_count() as u64;
            }
            matches!(job, Job::Flush)
        });
        self.health.record_loss(LossReason::SinkBehind, None, zones);
        let skipped = before - state.frames;
        self.missed.fetch_add(skipped as u64, Relaxed);
        skipped
    }

    /// The sink's thread.
    fn run(&self, mut sink: Box<dyn Sink>) {
        self.state.lock().thread = Some(std::thread::current().id());
        sink_context::enter(self.missed.clone());
        while let Some(job) = self.next_job() {
            match job {
                Job::Frame(frame, bytes) => {
                    if !self.call(|| sink.frame(&frame)) {
                        let zones = frame.zone_count() as u64;
                        self.health.record_loss(LossReason::SinkFailed, None, zones);
                    }
                    drop(frame);
                    let mut state = self.state.lock();
                    state.frames -= 1;
                    state.bytes -= bytes;
                    state.busy_since = None;
                }
                Job::Flush => {
                    self.call(|| sink.flush());
                    self.state.update(|state| {
                        state.flushes_done += 1;
                        state.busy_since = None;
                    });
                }
            }
        }
        self.health.guard("dropping a sink", || drop(sink));
        self.state.update(|state| state.ended = true);
    }

    fn next_job(&self) -> Option<Job> {
        let has_news = |state: &State| state.closed || !state.jobs.is_empty();
        let mut state = self.state.wait_until(Duration::MAX, has_news);
        let job = state.jobs.pop_front()?;
        state.busy_since = Some(self.clock.now());
        Some(job)
    }

    /// Keeps the sink's panics and errors from the rest of the profiler.
    fn call(&self, call: impl FnOnce() -> Result<(), SinkError>) -> bool {
        let source = match catch_unwind(AssertUnwindSafe(|| self.health.with_dispatch(call))) {
            Ok(Ok(())) => return true,
            Ok(Err(error)) => error,
            Err(panic) => format!("it panicked: {}", panic_text(&*panic)).into(),
        };
        if self.state.lock().error.is_none() {
            let sink = self.name.into();
            let error = Error::Sink { sink, source };
            self.health.notice(NoticeKind::Sink, error.to_string());
            self.state.lock().error = Some(error);
        }
        false
    }
}

impl State {
    fn ask_for_flush(&mut self) -> FlushTicket {
        self.is_unflushed = false;
        // One that has not begun serves all who ask.
        if !matches!(self.jobs.back(), Some(Job::Flush)) {
            self.jobs.push_back(Job::Flush);
            self.flushes_asked += 1;
        }
        FlushTicket(self.flushes_asked)
    }
}
