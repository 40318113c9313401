//! Where frames begin and end, and which submissions each must wait for.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::arrivals::{Arrivals, EndedFrame, FlushRequest, FrameObserver, ResolvedSubmission};
use super::polls::{self, Polled};
use super::verdict::FrameThread;
use super::waits::{WaitId, WaitLog};
use super::{CpuHook, NextFrame, Sampling};
use crate::engine::health::HealthLog;
use crate::engine::options::Options;
use crate::engine::prefetch;
use crate::engine::time::{HostClock, Wakeup};
use crate::model::{Creation, Creations, Ending, WaitKind};

/// How often a program that never ends a frame gets one.
const STREAM_INTERVAL: Duration = Duration::from_secs(1);
/// How long after its deadline the assembler may take to answer a flush.
const ANSWER_TIME: Duration = Duration::from_secs(1);
/// Ended frames beyond this many do not wait for the assembler's next poll.
const BACKLOG: usize = 256;

thread_local! {
    /// Whether this thread has submitted work since it last ended a frame.
    static HAS_SUBMITTED: Cell<bool> = const { Cell::new(false) };
    /// Whether its current submit has had work, timed or not.
    static HAS_NEW_WORK: Cell<bool> = const { Cell::new(false) };
    /// Cached, as `thread::current` clones an `Arc` that our background threads also clone.
    static THREAD_ID: ThreadId = std::thread::current().id();
}

/// The frame that has not ended yet, and all that waits for the assembler.
struct OpenFrame {
    start: Instant,
    submissions: usize,
    first_submission: Option<Instant>,
    untimed: bool,
    lost_zones: u64,
    /// The strongest kind of ending so far. Weaker kinds no longer end frames.
    ended_by: Ending,
    /// For `end_after`: the submits that had work, timed or not.
    submits: u32,
    first_swapchain: Option<Instant>,
    waits: WaitLog,
    creations: Creations,
    arrivals: Arrivals,
}

/// The application's side of frames: it ends them, and counts their submissions.
///
/// What it learns waits in [`Arrivals`] for the assembler's thread.
pub(crate) struct FrameBoundaries {
    open: Mutex<OpenFrame>,
    /// The open frame. Written with `open` locked.
    index: AtomicU64,
    /// Held while a frame ends, so that hooks hear of frames in order.
    hooks: Mutex<Vec<Arc<dyn CpuHook>>>,
    pub(super) clock: HostClock,
    pub(super) wakeup: Arc<Wakeup>,
    stopped: AtomicBool,
    health: Arc<HealthLog>,
}

impl FrameBoundaries {
    pub(crate) fn new(
        options: &Options,
        health: &Arc<HealthLog>,
        hooks: Vec<Arc<dyn CpuHook>>,
    ) -> Self {
        Self {
            open: Mutex::new(OpenFrame {
                start: options.clock.now(),
                submissions: 0,
                first_submission: None,
                untimed: false,
                lost_zones: 0,
                ended_by: Ending::Partial,
                submits: 0,
                first_swapchain: None,
                waits: WaitLog::new(),
                creations: Creations::default(),
                arrivals: Arrivals::default(),
            }),
            index: AtomicU64::new(0),
            hooks: Mutex::new(hooks),
            clock: options.clock.clone(),
            wakeup: Arc::default(),
            stopped: AtomicBool::new(false),
            health: health.clone(),
        }
    }

    pub(crate) fn stop(&self) {
        self.stopped.store(true, Ordering::Release);
        self.wakeup.wake();
    }

    /// Stops, and waits for the assembler's last round.
    pub(crate) fn stop_and_wait(&self, timeout: Duration) {
        self.stop();
        self.wakeup.wait_for_end(timeout);
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Acquire)
    }

    /// The index of the open frame.
    pub(crate) fn index(&self) -> u64 {
        self.index.load(Ordering::Relaxed)
    }

    /// Makes the open frame wait for a submission, until `submissions_resolved` brings it. Returns
    /// the index of that frame.
    pub(crate) fn submission_started(&self, at: Instant) -> u64 {
        polls::interrupt();
        HAS_SUBMITTED.set(true);
        let mut open = self.open.lock();
        open.submissions += 1;
        HAS_NEW_WORK.set(true);
        if open.first_submission.is_none() {
            open.first_submission = Some(at);
            prefetch::back(&open.arrivals.ended);
            self.wakeup.notify();
        }
        self.index()
    }

    /// Notes that the open frame ran a recording that has no timestamps.
    pub(crate) fn note_untimed(&self) {
        HAS_NEW_WORK.set(true);
        self.open.lock().untimed = true;
    }

    /// Notes that the open frame lost a zone that no submission knows of.
    pub(crate) fn note_lost_zone(&self) {
        if !self.health.is_forked() {
            self.open.lock().lost_zones += 1;
        }
    }

    /// The calling thread is about to block.
    pub(crate) fn wait_began(&self, kind: WaitKind) -> WaitId {
        polls::interrupt();
        // The clock is read under the lock, as at a frame's end, so each wait lies in its frame.
        self.open.lock().waits.begin(kind, self.clock.now())
    }

    pub(crate) fn wait_ended(&self, wait: WaitId) {
        self.open.lock().waits.end(wait, self.clock.now());
    }

    /// The calling thread has asked about an object, without blocking.
    pub(crate) fn polled(&self, kind: WaitKind, object: u64, found: Polled) {
        if let Some(wait) = polls::note(kind, object, found, || self.clock.now()) {
            let mut open = self.open.lock();
            // A loop that outlasted a frame was not on the thread that ends frames.
            if wait.during.start >= open.start {
                open.waits.push(wait);
            }
        }
    }

    pub(crate) fn created(&self, creation: Creation) {
        self.open.lock().creations.push(creation);
    }

    pub(crate) fn name_creation(&self, object: (i32, u64), name: &str) {
        self.open.lock().creations.name(object, name);
    }

    pub(crate) fn submissions_resolved(&self, resolved: &mut Vec<ResolvedSubmission>) {
        self.open.lock().arrivals.resolved.append(resolved);
        self.wakeup.wake();
    }

    pub(crate) fn end(&self, ending: Ending) {
        if !self.health.tell_if_forked() {
            self.end_if(ending, |open| ending >= open.ended_by);
        }
    }

    /// Ends the frame once it has this many submits with work, unless the program has ended one itself.
    pub(crate) fn end_after(&self, submits: u32) {
        let mut open = self.open.lock();
        open.submits = u32::from(HAS_NEW_WORK.take()).saturating_add(open.submits);
        drop(open);
        self.end_if(Ending::Submits(submits), |open| {
            open.submits >= submits && open.ended_by < Ending::Present
        });
    }

    pub(crate) fn swapchain_created(&self) {
        let now = self.clock.now();
        self.open.lock().first_swapchain.get_or_insert(now);
    }

    /// When the program created its first swapchain.
    #[cfg(feature = "reports")]
    pub(crate) fn first_swapchain(&self) -> Option<Instant> {
        self.open.lock().first_swapchain
    }

    /// Ends a frame to carry late zones. Returns the index of the frame that is open afterwards.
    pub(super) fn end_for_late_zones(&self) -> u64 {
        self.end_if(Ending::Partial, |_| true)
    }

    /// Ends a frame that holds too much, if it is still open.
    pub(super) fn end_overgrown(&self, frame: u64) {
        self.end_if(Ending::Partial, |_| self.index() == frame);
    }

    /// In a program that ends no frames, ends one each [`STREAM_INTERVAL`]. Returns when the next
    /// is due.
    pub(super) fn stream(&self, now: Instant, has_late_zones: bool) -> Option<Instant> {
        let due = |open: &OpenFrame| {
            let since = open
                .first_submission
                .or(has_late_zones.then_some(open.start));
            since
                .filter(|_| open.ended_by == Ending::Partial)
                .map(|at| at + STREAM_INTERVAL)
        };
        let at = due(&self.open.lock())?;
        if at <= now {
            self.end_if(Ending::Partial, |open| {
                due(open).is_some_and(|at| at <= now)
            });
        }
        Some(at)
    }

    /// Whether the application has ever ended a frame.
    pub(crate) fn is_ended_by_application(&self) -> bool {
        self.open.lock().ended_by != Ending::Partial
    }

    fn end_if(&self, ending: Ending, wanted: impl FnOnce(&OpenFrame) -> bool) -> u64 {
        let hooks = self.hooks.lock();
        let mut open = self.open.lock();
        let index = self.index();
        if !wanted(&open) || self.is_stopped() {
            return index;
        }
        let end = self.clock.now();
        let partial = ending == Ending::Partial;
        let (waits, dropped_waits) = open.waits.end_frame(end);
        polls::interrupt();
        let ended = EndedFrame {
            thread: (!partial).then(|| FrameThread {
                id: THREAD_ID.with(|id| *id),
                submits: HAS_SUBMITTED.take(),
            }),
            waits,
            dropped_waits,
            creations: std::mem::take(&mut open.creations),
            index,
            start: std::mem::replace(&mut open.start, end),
            end,
            ending,
            untimed: std::mem::take(&mut open.untimed),
            lost_zones: std::mem::take(&mut open.lost_zones),
            submissions: std::mem::take(&mut open.submissions),
        };
        open.first_submission = None;
        // A flush in mid-frame must not shift the frames against the program's iterations.
        if !partial {
            open.submits = 0;
        }
        open.ended_by = open.ended_by.max(ending);
        self.index.store(index + 1, Ordering::Relaxed);
        if !hooks.is_empty() {
            // The assembler hears last, so that no sink gets a frame before its hook has ended it.
            drop(open);
            for hook in hooks.iter() {
                self.health
                    .guard("an output", || hook.frame_ended(index, partial));
            }
            open = self.open.lock();
        }
        open.arrivals.ended.push_back(ended);
        let backlog = open.arrivals.ended.len();
        drop(open);
        if backlog.is_multiple_of(BACKLOG) {
            self.wakeup.wake();
        }
        self.wakeup.notify();
        index + 1
    }

    /// Moves what is waiting into `into`. Both keep their capacity.
    pub(super) fn collect(&self, into: &mut Arrivals) {
        let mut open = self.open.lock();
        into.waits.extend(open.waits.take_ended());
        let arrivals = &mut open.arrivals;
        into.ended.append(&mut arrivals.ended);
        into.resolved.append(&mut arrivals.resolved);
        into.flushes.append(&mut arrivals.flushes);
        into.requests.append(&mut arrivals.requests);
        into.observers.append(&mut arrivals.observers);
    }

    pub(crate) fn request_frame(&self, sampling: &Arc<Sampling>) -> NextFrame {
        let (next, request) = NextFrame::request(sampling, self.index());
        if !self.health.tell_if_forked() {
            self.open.lock().arrivals.requests.push(request);
            self.wakeup.notify();
        }
        next
    }

    pub(crate) fn add_observer(&self, observer: FrameObserver) {
        self.open.lock().arrivals.observers.push(observer);
    }

    /// Ends the open frame if it has submissions, and waits until all frames so far are in the
    /// sinks' queues. Returns whether they are.
    pub(crate) fn deliver_all(&self, deadline: Instant) -> bool {
        let before = self.end_if(Ending::Partial, |open| open.submissions > 0);
        let (answer, answered) = mpsc::channel();
        self.open.lock().arrivals.flushes.push(FlushRequest {
            before,
            deadline,
            answer,
        });
        self.wakeup.wake();
        answered.recv_timeout(deadline - self.clock.now() + ANSWER_TIME) == Ok(true)
    }
}
