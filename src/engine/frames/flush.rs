//! Waits for frames to reach their sinks: on request, and on the ways out of a program.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::boundaries::FrameBoundaries;
use super::sink_queue::SinkQueue;
use crate::engine::health::HealthLog;
use crate::engine::threads::is_own_thread;
use crate::engine::time::Wakeup;
use crate::model::{Error, NoticeKind};

/// Flushes one profiler.
pub(crate) struct Flusher {
    pub sinks: Vec<Arc<SinkQueue>>,
    frames: Arc<FrameBoundaries>,
    resolvers: Mutex<Vec<Weak<Wakeup>>>,
    timeout: Duration,
    health: Arc<HealthLog>,
}

impl Flusher {
    pub(crate) fn new(
        frames: &Arc<FrameBoundaries>,
        sinks: Vec<Arc<SinkQueue>>,
        timeout: Duration,
        health: &Arc<HealthLog>,
    ) -> Self {
        Self {
            sinks,
            frames: frames.clone(),
            resolvers: Mutex::default(),
            timeout,
            health: health.clone(),
        }
    }

    /// Lets a flush wake this resolver instead of waiting for its next poll.
    pub(crate) fn add_resolver(&self, wakeup: &Arc<Wakeup>) {
        let mut resolvers = self.resolvers.lock();
        resolvers.retain(|wakeup| wakeup.strong_count() > 0);
        resolvers.push(Arc::downgrade(wakeup));
    }

    /// See `Profiler::flush`.
    pub(crate) fn flush(&self) -> Result<(), Error> {
        if self.health.tell_if_forked() {
            return Err(Error::Forked);
        }
        if is_own_thread() {
            return Err(Error::FlushInSink);
        }
        let late = self.wait(Duration::MAX);
        self.health.warnings.wait();
        let errors = Vec::from_iter(self.sinks.iter().filter_map(|sink| sink.take_error()));
        let timeout = late.map(|waiting_for| Error::Timeout {
            after: self.timeout,
            waiting_for,
        });
        errors.into_iter().chain(timeout).next().map_or(Ok(()), Err)
    }

    /// Flushes where no error can be returned. A sink's failure stays for the next `flush`.
    ///
    /// A program passes several such places as it ends, and a blocked sink costs it one time-out.
    pub(crate) fn flush_quietly(&self) {
        if is_own_thread() || self.health.is_forked() {
            return;
        }
        if let Some(late) = self.wait(self.timeout) {
            let message = format!(
                "the outputs may not be whole yet, as the profiler stopped waiting for {late}; \
                 call `Profiler::flush` later, or raise `Builder::flush_timeout`"
            );
            self.health.notice(NoticeKind::Sink, message);
        }
        self.health.warnings.wait();
    }

    /// Returns what did not finish in time. For `blocked_after`, see [`SinkQueue::wait`].
    fn wait(&self, blocked_after: Duration) -> Option<String> {
        if self.frames.is_stopped() {
            return None;
        }
        self.health.warn_if_no_zones(false);
        let deadline = self.frames.clock.deadline(self.timeout);
        for wakeup in self.resolvers.lock().iter().filter_map(Weak::upgrade) {
            wakeup.wake();
        }
        let mut late = Vec::new();
        if !self.frames.deliver_all(self.before_reserve(deadline)) {
            late.push("submitted work to finish on the GPU".to_owned());
        }
        let tickets = Vec::from_iter(self.sinks.iter().map(|sink| sink.flush()));
        for (sink, ticket) in self.sinks.iter().zip(tickets) {
            if !sink.wait(ticket, deadline, blocked_after) {
                late.push(match sink.backlog() {
                    0 => format!("the sink `{}` to flush", sink.name),
                    frames => format!("the sink `{}` to take {frames} frames", sink.name),
                });
            }
        }
        (!late.is_empty()).then(|| late.join(", and "))
    }

    /// When to stop waiting for frames. The last tenth of the time is left for the sinks to save
    /// those that came.
    fn before_reserve(&self, deadline: Instant) -> Instant {
        deadline - (deadline - self.frames.clock.now()) / 10
    }
}

/// The last flush of one profiler's sinks, as the process ends. Returns what they have missed.
///
/// The exiting thread may be a sink's own.
pub(crate) fn finish_sinks(
    sinks: &[Arc<SinkQueue>],
    timeout: Duration,
    exiting: Option<std::thread::ThreadId>,
) -> Vec<String> {
    use super::sink_queue::FlushTicket;

    let Some(first) = sinks.first() else {
        return Vec::new();
    };
    let [frames_due, deadline] = [timeout - timeout / 5, timeout].map(|t| first.clock.deadline(t));
    let flushes = Vec::from_iter(sinks.iter().map(|sink| (sink, sink.flush_new_frames())));
    let wait = |sink: &SinkQueue, ticket, deadline| {
        let is_exiting = exiting.is_some_and(|thread| sink.runs_on(thread));
        let blocked_after = if is_exiting { Duration::ZERO } else { timeout };
        sink.wait(ticket, deadline, blocked_after)
    };
    // A sink that cannot take all of its frames must still save those that it has taken.
    let skipped = Vec::from_iter(flushes.iter().map(|&(sink, ticket)| {
        wait(sink, ticket, frames_due);
        sink.skip_frames()
    }));

    let mut missed = Vec::new();
    for ((sink, ticket), skipped) in flushes.into_iter().zip(skipped) {
        let is_flushed = wait(sink, ticket, deadline);
        // It is being dropped now, and may be writing a file as it is.
        let is_whole = is_flushed && wait(sink, FlushTicket::END, deadline);
        let what = match (skipped + sink.backlog(), is_flushed) {
            (0, true) => (!is_whole).then(|| "was still being dropped".to_owned()),
            (0, false) => Some("did not finish its last flush".to_owned()),
            (frames, true) => Some(format!("missed its last {frames} frames")),
            (frames, false) => Some(format!(
                "missed its last {frames} frames, and was not flushed"
            )),
        };
        missed.extend(what.map(|what| {
            format!(
                "the sink `{}` {what}; make it faster, or raise `Builder::flush_timeout`",
                sink.name
            )
        }));
        missed.extend(sink.take_error().map(|error| error.to_string()));
    }
    missed
}
