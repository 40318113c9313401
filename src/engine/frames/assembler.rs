//! The thread that puts submissions together into frames, and delivers them.
//!
//! It runs none of the application's code, so nothing that blocks there can stop it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::SinkQueue;
use super::arrivals::{Arrivals, EndedFrame, FlushRequest, ResolvedSubmission};
use super::boundaries::FrameBoundaries;
use super::sampling::FrameRequest;
use super::verdict::Judge;
use super::waits::{self, WaitPiece};
use crate::engine::gaps::Idle;
use crate::engine::health::HealthLog;
use crate::engine::options::Options;
use crate::engine::time::Parker;
use crate::model::{Ending, Frame, FrameData, FrameVerdict, NoticeKind, SubmissionData};

const POLL: Duration = Duration::from_millis(4);
/// How soon a round that panicked is tried again.
const RETRY: Duration = Duration::from_millis(100);
/// Past either of these, a frame that is still open is ended as partial. A program whose window is
/// minimized may submit for hours and present nothing.
const MAX_OPEN_ITEMS: usize = 1 << 20;
const MAX_OPEN_FIELD_BYTES: usize = 64 << 20;
/// When this much is gathered, frames no longer wait for submissions that have not finished.
const MAX_HELD_BYTES: usize = 256 << 20;

/// Resolved submissions, and their size.
#[derive(Default)]
struct Submissions {
    list: Vec<(SubmissionData, Vec<Idle>)>,
    /// Zones, marks, batches and gaps.
    items: usize,
    field_bytes: usize,
    bytes: usize,
}

impl Submissions {
    /// Returns the bytes that it has gained.
    fn push(&mut self, data: SubmissionData, idle: Vec<Idle>) -> usize {
        let bytes = data.heap_bytes() + size_of_val(&*idle);
        self.items += data.busy.len() + idle.len() + data.zones.len() + data.marks.len();
        self.field_bytes += data.bytes.len();
        self.bytes += bytes;
        self.list.push((data, idle));
        bytes
    }

    fn is_overgrown(&self) -> bool {
        self.items > MAX_OPEN_ITEMS || self.field_bytes > MAX_OPEN_FIELD_BYTES
    }
}

/// The submissions of one frame that have been resolved so far.
#[derive(Default)]
struct Gathered {
    arrived: usize,
    lost_zones: u64,
    lost_buffers: u64,
    submissions: Submissions,
}

/// Waits until an ended frame has all of its submissions, and then sends it to the sinks.
pub(crate) struct FrameAssembler {
    /// The newest fully timed frame that has zones.
    latest: Arc<Mutex<Option<Frame>>>,
    frames: Arc<FrameBoundaries>,
    health: Arc<HealthLog>,
    sinks: Vec<Arc<SinkQueue>>,
    stall_timeout: Duration,
    arrivals: Arrivals,
    parker: Parker,
    /// The next frame to deliver.
    next: u64,
    gathered: BTreeMap<u64, Gathered>,
    /// Submissions that delivered frames stopped waiting for.
    overdue: usize,
    /// Those that have arrived since, and go out with the next frame.
    late: Submissions,
    /// The size of `gathered` and `late` together.
    held_bytes: usize,
    /// Whether partial frames have taken some of the work of the frame that the application is in.
    is_split: bool,
    judge: Judge,
}

impl FrameAssembler {
    pub(crate) fn new(
        frames: Arc<FrameBoundaries>,
        options: &Options,
        health: Arc<HealthLog>,
        sinks: Vec<Arc<SinkQueue>>,
        latest: Arc<Mutex<Option<Frame>>>,
    ) -> Self {
        Self {
            parker: Parker::new(&frames.wakeup, &frames.clock),
            frames,
            health,
            sinks,
            latest,
            stall_timeout: options.stall_timeout,
            arrivals: Arrivals::default(),
            next: 0,
            gathered: BTreeMap::new(),
            overdue: 0,
            late: Submissions::default(),
            held_bytes: 0,
            is_split: false,
            judge: Judge::default(),
        }
    }

    pub(crate) fn run(mut self) {
        let health = self.health.clone();
        loop {
            let stopped = self.frames.is_stopped();
            let deadline = health.guard("the frame thread", || self.run_once());
            if stopped {
                return;
            }
            // After a panic, whatever was left undone is tried again soon.
            let retry = || Some(self.frames.clock.deadline(RETRY));
            self.parker.park(POLL, deadline.unwrap_or_else(retry));
        }
    }

    /// Does all that is due. Returns when more will be, even if nothing new comes.
    fn run_once(&mut self) -> Option<Instant> {
        let now = self.frames.clock.now();
        self.frames.collect(&mut self.arrivals);
        self.gather();
        if !self.arrivals.ended.is_empty() {
            self.health.fail_point("assemble");
        }
        let stall = self.deliver(now);
        let stream = self.frames.stream(now, !self.late.list.is_empty());
        let flush = self.answer_flushes(now);
        [stall, stream, flush].into_iter().flatten().min()
    }

    fn gather(&mut self) {
        for ResolvedSubmission {
            frame,
            data,
            idle,
            lost_zones,
            lost_buffers,
        } in self.arrivals.resolved.drain(..)
        {
            let late = frame < self.next;
            let submissions = if late {
                self.overdue -= 1;
                &mut self.late
            } else {
                let gathered = self.gathered.entry(frame).or_default();
                gathered.arrived += 1;
                gathered.lost_zones += lost_zones;
                gathered.lost_buffers += lost_buffers;
                &mut gathered.submissions
            };
            if let Some(data) = data {
                self.held_bytes += submissions.push(SubmissionData { late, ..data }, idle);
            }
        }
        if let Some((&frame, newest)) = self.gathered.last_key_value()
            && newest.submissions.is_overgrown()
        {
            self.frames.end_overgrown(frame);
        }
        if self.late.is_overgrown() {
            self.frames.end_overgrown(self.next);
        }
        self.arrivals.requests.retain(FrameRequest::is_wanted);
    }

    /// Delivers the frames that are whole or have waited enough. Returns when the next one has.
    fn deliver(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let ended = self.arrivals.ended.front()?;
            let arrived = self.gathered.get(&ended.index).map_or(0, |g| g.arrived);
            let missing = ended.submissions - arrived;
            let held = self.held_bytes
                + self.arrivals.ended.len() * size_of::<EndedFrame>()
                + self.arrivals.waits.len() * size_of::<WaitPiece>();
            if missing > 0 && held <= MAX_HELD_BYTES {
                let waited_for = |flush: &FlushRequest| ended.index < flush.before;
                let mut flushes = self
                    .arrivals
                    .flushes
                    .iter()
                    .filter(|flush| waited_for(flush))
                    .peekable();
                // A flush that is waiting for this frame wants it whole.
                let timeout = match flushes.peek() {
                    Some(_) if ended.index + 1 == self.frames.index() => {
                        flushes.map(|f| f.deadline).min()
                    }
                    _ => ended.end.checked_add(self.stall_timeout),
                };
                if timeout.is_none_or(|until| now < until) {
                    return timeout;
                }
            }
            let ended = self.arrivals.ended.pop_front()?;
            self.overdue += missing;
            self.publish(ended, missing > 0);
        }
    }

    fn publish(&mut self, ended: EndedFrame, overdue: bool) {
        let Gathered {
            lost_zones,
            lost_buffers,
            submissions: own,
            ..
        } = self.gathered.remove(&ended.index).unwrap_or_default();
        let late = std::mem::take(&mut self.late);
        self.held_bytes -= own.bytes + late.bytes;
        let overgrown = own.is_overgrown() || late.is_overgrown();
        let explained = |(mut data, idle): (SubmissionData, Vec<Idle>)| {
            idle.iter()
                .for_each(|idle| idle.explain(data.queue.id, &mut data.gaps));
            data
        };
        let mut submissions = Vec::from_iter(late.list.into_iter().chain(own.list).map(explained));
        submissions.sort_by_key(|submission| submission.queue.id);
        let waits = Vec::from_iter(self.arrivals.waits.drain(..ended.waits));
        let partial = ended.ending == Ending::Partial;
        let mut frame = Frame(Arc::new(FrameData {
            index: ended.index,
            cpu_start: ended.start,
            cpu_end: ended.end,
            partial,
            ending: Some(ended.ending).filter(|_| ended.submissions > 0),
            untimed: ended.untimed,
            remainder: self.is_split && !partial,
            overgrown: overgrown && partial,
            overdue,
            lost_zones: lost_zones + ended.lost_zones,
            lost_buffers,
            submissions,
            waits: waits::totals(&waits),
            creations: ended.creations,
            verdict: FrameVerdict::default(),
        }));
        self.next = ended.index + 1;
        let has_work =
            ended.untimed || lost_zones + lost_buffers > 0 || overdue || frame.has_own_work();
        self.is_split = partial && (self.is_split || has_work);
        let health = self.health.clone();
        if ended.dropped_waits > 0 {
            let message = "hundreds of threads waited for Vulkan in one frame, so it lacks some \
                           waits and has no verdict; use a pool of threads";
            health.notice(NoticeKind::Unsupported, message);
        }
        let thread = ended.thread.filter(|_| ended.dropped_waits == 0);
        let judge = || self.judge.verdict(&frame, thread, &waits);
        if let Some(verdict) = health.guard("the frame thread", judge)
            && let Some(data) = Arc::get_mut(&mut frame.0)
        {
            data.verdict = verdict;
        }
        health.guard("the frame thread", || self.offer(&frame));
        let bytes = frame.heap_bytes();
        for sink in &self.sinks {
            sink.send(&frame, bytes);
        }
    }

    /// Shows a frame to those who have asked for one, other than the sinks.
    fn offer(&mut self, frame: &Frame) {
        self.health.fail_point("offer");
        if frame.has_own_zones() && frame.is_fully_timed() {
            // The old frame is freed outside the lock, which the application takes.
            let _old = self.latest.lock().replace(frame.clone());
            if !frame.is_partial() || !self.frames.is_ended_by_application() {
                self.arrivals
                    .requests
                    .retain(|request| !request.offer(frame));
            }
        }
        self.arrivals
            .observers
            .retain_mut(|observer| observer(frame));
    }

    /// Answers each flush that is done waiting. Returns the next one's deadline.
    fn answer_flushes(&mut self, now: Instant) -> Option<Instant> {
        for mut flush in std::mem::take(&mut self.arrivals.flushes) {
            let arrived = self.next >= flush.before && self.overdue == 0;
            if arrived && !self.late.list.is_empty() {
                flush.before = self.frames.end_for_late_zones();
            }
            let is_done = arrived && self.late.list.is_empty();
            if is_done || now >= flush.deadline {
                // The caller may have given up already.
                let _ = flush.answer.send(is_done);
            } else {
                self.arrivals.flushes.push(flush);
            }
        }
        self.arrivals
            .flushes
            .iter()
            .map(|flush| flush.deadline)
            .min()
    }
}

impl Drop for FrameAssembler {
    fn drop(&mut self) {
        self.sinks.iter().for_each(|sink| sink.close());
    }
}
