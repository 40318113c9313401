//! Where frames begin and end, and the desk at which submissions are announced and handed in.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::assembler::FrameAssembler;
use super::{CpuHook, Worker, is_own_thread, spawn_own_thread};
use super::{FrameRequest, Sampling};
use crate::engine::health::HealthLog;
use crate::engine::options::{COMPILED_OUT, Options};
use crate::engine::time::{HostClock, Wakeup};
use crate::model::Error;
use crate::model::{Frame, SubmissionData};

/// How often a program that never ends a frame gets one.
const STREAM_INTERVAL: Duration = Duration::from_secs(1);
/// Ended frames beyond this many do not wait for the assembler's next poll.
const BACKLOG: usize = 256;

/// What ends a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    /// A flush, or the passing of time.
    Partial,
    Present,
    Explicit,
}

#[derive(Debug)]
pub(super) struct Ended {
    pub index: u64,
    pub start: Instant,
    pub end: Instant,
    pub partial: bool,
    pub untimed: bool,
    pub submissions: usize,
}

/// A submission's zones, for the frame in which it was announced.
#[derive(Debug)]
pub(crate) struct Resolved {
    pub frame: u64,
    pub data: Option<SubmissionData>,
    pub lost_zones: u64,
}

pub(super) struct FlushRequest {
    /// The frames before this one must be delivered.
    pub before: u64,
    pub deadline: Instant,
    pub answers: Sender<Result<(), Error>>,
}

/// Sees each frame on the assembler's thread, until it returns `false`.
pub(crate) type Tap = Box<dyn FnMut(&Frame) -> bool + Send>;

/// What waits for the assembler.
#[derive(Default)]
pub(super) struct Inbox {
    pub ended: VecDeque<Ended>,
    pub resolved: Vec<Resolved>,
    pub flushes: Vec<FlushRequest>,
    pub requests: Vec<FrameRequest>,
    pub taps: Vec<Tap>,
}

struct Desk {
    start: Instant,
    submissions: usize,
    first_submission: Option<Instant>,
    untimed: bool,
    /// The strongest kind of ending so far. Weaker kinds no longer end frames.
    paced_by: Ending,
    inbox: Inbox,
}

pub(crate) struct Frames {
    desk: Mutex<Desk>,
    /// The open frame. Written with the desk locked.
    index: AtomicU64,
    /// Held while a frame ends, so that hooks hear of frames in order.
    hooks: Mutex<Vec<Arc<dyn CpuHook>>>,
    resolvers: Mutex<Vec<Weak<Wakeup>>>,
    flush_timeout: Duration,
    pub(super) clock: HostClock,
    unreported: Mutex<Option<Error>>,
    pub(super) wakeup: Arc<Wakeup>,
    pub(super) stopped: AtomicBool,
    pub sampling: Arc<Sampling>,
    pub latest: Mutex<Option<Frame>>,
}

impl Frames {
    pub(crate) fn start(
        options: &Options,
        health: &Arc<HealthLog>,
        wakeup: Arc<Wakeup>,
        workers: Vec<Worker>,
        hooks: Vec<Arc<dyn CpuHook>>,
    ) -> Arc<Self> {
        let frames = Arc::new(Self {
            desk: Mutex::new(Desk {
                start: options.clock.now(),
                submissions: 0,
                first_submission: None,
                untimed: false,
                paced_by: Ending::Partial,
                inbox: Inbox::default(),
            }),
            index: AtomicU64::new(0),
            hooks: Mutex::new(hooks),
            resolvers: Mutex::default(),
            flush_timeout: options.flush_timeout,
            clock: options.clock.clone(),
            unreported: Mutex::default(),
            wakeup,
            stopped: AtomicBool::new(false),
            sampling: Arc::default(),
            latest: Mutex::default(),
        });
        let assembler = FrameAssembler::new(frames.clone(), options, health.clone(), workers);
        if COMPILED_OUT || spawn_own_thread("gpu-frames", health, || assembler.run()).is_none() {
            frames.stop();
        }
        frames
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::Release);
        self.wakeup.wake();
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// The index of the open frame.
    pub(crate) fn index(&self) -> u64 {
        self.index.load(Ordering::Relaxed)
    }

    /// Whether a recording begun now is timed.
    pub(crate) fn times_now(&self) -> bool {
        self.sampling.times(self.index())
    }

    /// Announces a submission with zones, which must then be handed in. Returns its frame.
    pub(crate) fn submission_started(&self, at: Instant) -> u64 {
        let mut desk = self.desk.lock();
        desk.submissions += 1;
        if desk.first_submission.is_none() {
            desk.first_submission = Some(at);
            self.wakeup.notify();
        }
        self.index()
    }

    /// Notes that the open frame ran a recording that has no timestamps.
    pub(crate) fn note_untimed(&self) {
        self.desk.lock().untimed = true;
    }

    pub(crate) fn submissions_resolved(&self, resolved: &mut Vec<Resolved>) {
        self.desk.lock().inbox.resolved.append(resolved);
        self.wakeup.wake();
    }

    pub(crate) fn end(&self, ending: Ending) {
        self.end_if(ending, |desk| ending >= desk.paced_by);
    }

    /// Ends a frame to carry late zones. Returns the index of the frame that is open afterwards.
    pub(super) fn end_for_late_zones(&self) -> u64 {
        self.end_if(Ending::Partial, |_| true)
    }

    /// Ends a frame that holds too much, if it is still open.
    pub(super) fn end_overgrown(&self, frame: u64) {
        self.end_if(Ending::Partial, |_| self.index() == frame);
    }

    /// Ends a frame in a program that ends none, if it is time. Returns when to ask again.
    pub(super) fn stream(&self, now: Instant, has_late_zones: bool) -> Option<Instant> {
        let due = |desk: &Desk| {
            let since = desk
                .first_submission
                .or(has_late_zones.then_some(desk.start));
            since
                .filter(|_| desk.paced_by == Ending::Partial)
                .map(|at| at + STREAM_INTERVAL)
        };
        let at = due(&self.desk.lock())?;
        if at <= now {
            self.end_if(Ending::Partial, |desk| {
                due(desk).is_some_and(|at| at <= now)
            });
        }
        Some(at)
    }

    /// Whether the application has ever ended a frame.
    pub(super) fn is_paced(&self) -> bool {
        self.desk.lock().paced_by != Ending::Partial
    }

    fn end_if(&self, ending: Ending, wanted: impl FnOnce(&Desk) -> bool) -> u64 {
        let hooks = self.hooks.lock();
        let mut desk = self.desk.lock();
        let index = self.index();
        if !wanted(&desk) || self.is_stopped() {
            return index;
        }
        let end = self.clock.now();
        let partial = ending == Ending::Partial;
        let ended = Ended {
            index,
            start: std::mem::replace(&mut desk.start, end),
            end,
            partial,
            untimed: std::mem::take(&mut desk.untimed),
            submissions: std::mem::take(&mut desk.submissions),
        };
        desk.first_submission = None;
        desk.paced_by = desk.paced_by.max(ending);
        self.index.store(index + 1, Ordering::Relaxed);
        if !hooks.is_empty() {
            // The assembler hears last, so that no sink gets a frame before its hook has ended it.
            drop(desk);
            hooks
                .iter()
                .for_each(|hook| hook.frame_ended(index, partial));
            desk = self.desk.lock();
        }
        desk.inbox.ended.push_back(ended);
        let backlog = desk.inbox.ended.len();
        drop(desk);
        if backlog.is_multiple_of(BACKLOG) {
            self.wakeup.wake();
        }
        self.wakeup.notify();
        index + 1
    }

    /// Moves what is waiting into `into`. Both keep their capacity.
    pub(super) fn collect(&self, into: &mut Inbox) {
        let inbox = &mut self.desk.lock().inbox;
        into.ended.append(&mut inbox.ended);
        into.resolved.append(&mut inbox.resolved);
        into.flushes.append(&mut inbox.flushes);
        into.requests.append(&mut inbox.requests);
        into.taps.append(&mut inbox.taps);
    }

    pub(crate) fn request(&self, request: FrameRequest) {
        self.desk.lock().inbox.requests.push(request);
        self.wakeup.notify();
    }

    pub(crate) fn tap(&self, tap: Tap) {
        self.desk.lock().inbox.taps.push(tap);
    }

    /// Lets a flush wake this resolver instead of waiting for its next poll.
    pub(crate) fn add_resolver(&self, wakeup: &Arc<Wakeup>) {
        let mut resolvers = self.resolvers.lock();
        resolvers.retain(|wakeup| wakeup.strong_count() > 0);
        resolvers.push(Arc::downgrade(wakeup));
    }

    /// Flushes where no error can be returned. A sink's failure stays for the next `flush`.
    pub(crate) fn flush_quietly(&self) {
        if let Err(error @ Error::Sink { .. }) = self.flush() {
            self.unreported.lock().get_or_insert(error);
        }
    }

    pub(crate) fn flush(&self) -> Result<(), Error> {
        self.flush_within(self.flush_timeout)
    }

    /// The flush time-out applies too.
    pub(crate) fn flush_within(&self, patience: Duration) -> Result<(), Error> {
        let deadline = self.clock.deadline(patience.min(self.flush_timeout));
        if is_own_thread() {
            return Err(Error::FlushInSink);
        }
        if self.is_stopped() {
            return Ok(());
        }
        let before = self.end_if(Ending::Partial, |desk| desk.submissions > 0);
        let (answers, answered) = mpsc::channel();
        // The assembler gives up on the GPU a little earlier, so that the sinks still save what came.
        let reserve = deadline.saturating_duration_since(self.clock.now()) / 10;
        self.desk.lock().inbox.flushes.push(FlushRequest {
            before,
            deadline: deadline - reserve,
            answers,
        });
        for wakeup in self.resolvers.lock().iter().filter_map(Weak::upgrade) {
            wakeup.wake();
        }
        self.wakeup.wake();

        let mut result = self.unreported.lock().take().map_or(Ok(()), Err);
        loop {
            match answered.recv_timeout(deadline.saturating_duration_since(self.clock.now())) {
                Ok(answer) => result = result.and(answer),
                Err(RecvTimeoutError::Disconnected) => return result,
                Err(RecvTimeoutError::Timeout) => return result.and(Err(self.timed_out("a sink"))),
            }
        }
    }

    pub(super) fn timed_out(&self, waiting_for: &'static str) -> Error {
        Error::Timeout {
            after: self.flush_timeout,
            waiting_for: waiting_for.into(),
        }
    }
}
