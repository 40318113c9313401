//! The thread that puts submissions together into frames, delivers them, and emits warnings.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::FrameRequest;
use super::Worker;
use super::boundaries::{Ended, Frames, Inbox, Resolved};
use crate::engine::health::HealthLog;
use crate::engine::options::Options;
use crate::engine::time::Parker;
use crate::model::{Frame, FrameData, SubmissionData};

const POLL: Duration = Duration::from_millis(4);
/// Zones and submissions after which a frame that is still open is ended as partial. A program
/// whose window is minimized may submit for hours and present nothing.
const MAX_OPEN: usize = 1 << 20;

#[derive(Default)]
struct Gathered {
    arrived: usize,
    zones: usize,
    lost_zones: u64,
    submissions: Vec<SubmissionData>,
}

pub(super) struct FrameAssembler {
    frames: Arc<Frames>,
    health: Arc<HealthLog>,
    workers: Vec<Worker>,
    stall_timeout: Duration,
    inbox: Inbox,
    parker: Parker,
    /// The next frame to deliver.
    next: u64,
    gathered: BTreeMap<u64, Gathered>,
    /// Submissions that delivered frames stopped waiting for.
    overdue: usize,
    /// Those that have arrived since, and ride on the next frame.
    late: Vec<SubmissionData>,
}

impl FrameAssembler {
    pub(super) fn new(
        frames: Arc<Frames>,
        options: &Options,
        health: Arc<HealthLog>,
        workers: Vec<Worker>,
    ) -> Self {
        Self {
            parker: Parker::new(&frames.wakeup, &frames.clock),
            frames,
            health,
            workers,
            stall_timeout: options.stall_timeout,
            inbox: Inbox::default(),
            next: 0,
            gathered: BTreeMap::new(),
            overdue: 0,
            late: Vec::new(),
        }
    }

    pub(super) fn run(mut self) {
        loop {
            let stopped = self.frames.is_stopped();
            let now = self.frames.clock.now();
            self.frames.collect(&mut self.inbox);
            self.gather();
            let stall = self.deliver(now);
            let stream = self.frames.stream(now, !self.late.is_empty());
            self.emit_warnings();
            let flush = self.answer_flushes(now);
            if stopped {
                return;
            }
            let deadline = [stall, stream, flush].into_iter().flatten().min();
            self.parker.park(POLL, deadline);
        }
    }

    fn gather(&mut self) {
        for Resolved {
            frame,
            data,
            lost_zones,
        } in self.inbox.resolved.drain(..)
        {
            if frame < self.next {
                self.overdue -= 1;
                self.late
                    .extend(data.map(|data| SubmissionData { late: true, ..data }));
            } else {
                let gathered = self.gathered.entry(frame).or_default();
                gathered.arrived += 1;
                gathered.lost_zones += lost_zones;
                gathered.zones += data.as_ref().map_or(0, |data| data.zones.len());
                gathered.submissions.extend(data);
            }
        }
        if let Some((&frame, newest)) = self.gathered.last_key_value()
            && newest.zones + newest.submissions.len() > MAX_OPEN
        {
            self.frames.end_overgrown(frame);
        }
        self.inbox.requests.retain(FrameRequest::is_wanted);
    }

    /// Delivers the frames that are whole or have waited enough. Returns when the next one has.
    fn deliver(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let ended = self.inbox.ended.front()?;
            let arrived = self.gathered.get(&ended.index).map_or(0, |g| g.arrived);
            let missing = ended.submissions - arrived;
            if missing > 0 {
                let waited_for =
                    |flush: &super::boundaries::FlushRequest| ended.index < flush.before;
                let mut flushes = self
                    .inbox
                    .flushes
                    .iter()
                    .filter(|flush| waited_for(flush))
                    .peekable();
                // A flush that is waiting for this frame wants it whole.
                let patience = match flushes.peek() {
                    Some(_) if ended.index + 1 == self.frames.index() => {
                        flushes.map(|f| f.deadline).min()
                    }
                    _ => ended.end.checked_add(self.stall_timeout),
                };
                if patience.is_none_or(|until| now < until) {
                    return patience;
                }
            }
            let ended = self.inbox.ended.pop_front()?;
            self.overdue += missing;
            self.publish(&ended, missing > 0);
        }
    }

    fn publish(&mut self, ended: &Ended, overdue: bool) {
        let Gathered {
            lost_zones,
            mut submissions,
            ..
        } = self.gathered.remove(&ended.index).unwrap_or_default();
        submissions.splice(..0, self.late.drain(..));
        submissions.sort_by_key(|submission| submission.queue.id);
        let frame = Frame(Arc::new(FrameData {
            index: ended.index,
            cpu_start: ended.start,
            cpu_end: ended.end,
            partial: ended.partial,
            untimed: ended.untimed,
            overdue,
            lost_zones,
            submissions,
        }));
        self.next = ended.index + 1;

        let has_own_zones = frame
            .0
            .submissions
            .iter()
            .any(|submission| !submission.late);
        if has_own_zones && frame.is_fully_timed() {
            // The old frame is freed outside the lock, which the application takes.
            let _old = self.frames.latest.lock().replace(frame.clone());
            if !ended.partial || !self.frames.is_paced() {
                self.inbox.requests.retain(|request| !request.offer(&frame));
            }
        }
        self.inbox.taps.retain_mut(|tap| tap(&frame));
        for worker in &self.workers {
            worker.send(&frame);
        }
    }

    /// Passes on to the sinks each flush that is done waiting. Returns the next one's deadline.
    fn answer_flushes(&mut self, now: Instant) -> Option<Instant> {
        for mut flush in std::mem::take(&mut self.inbox.flushes) {
            let arrived = self.next >= flush.before && self.overdue == 0;
            if arrived && !self.late.is_empty() {
                flush.before = self.frames.end_for_late_zones();
            }
            if !arrived || !self.late.is_empty() {
                if now < flush.deadline {
                    self.inbox.flushes.push(flush);
                    continue;
                }
                let error = self.frames.timed_out("submitted work to finish on the GPU");
                // The caller may have given up already.
                let _ = flush.answers.send(Err(error));
            }
            for worker in &self.workers {
                worker.flush(flush.answers.clone());
            }
        }
        self.inbox.flushes.iter().map(|flush| flush.deadline).min()
    }

    fn emit_warnings(&self) {
        for warning in self.health.take_warnings() {
            let emit = || tracing::warn!(target: "tracing_vulkan", "{warning}");
            // Another layer's panic must not end the delivery of frames.
            let _ = catch_unwind(AssertUnwindSafe(|| self.health.with_dispatch(emit)));
        }
    }
}
