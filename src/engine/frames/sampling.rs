//! Which recordings are timed, and the request for one fully timed frame.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::model::Frame;
use crate::model::fork::Origin;

/// Decides whether a recording is timed.
#[derive(Debug, Default)]
pub(crate) struct Sampling {
    paused: AtomicBool,
    /// One frame in this many is timed. 0 means 1.
    interval: AtomicU32,
    demands: AtomicUsize,
    origin: Origin,
}

impl Sampling {
    pub(crate) fn set_paused(&self, paused: bool) {
        self.paused.store(paused, Relaxed);
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.paused.load(Relaxed)
    }

    pub(crate) fn set_interval(&self, frames: u32) {
        self.interval.store(frames, Relaxed);
    }

    /// Whether a recording that is begun in this frame is timed.
    pub(crate) fn times(&self, frame: u64) -> bool {
        let interval = self.interval.load(Relaxed).max(1);
        self.demands.load(Relaxed) > 0
            || (!self.paused.load(Relaxed) && frame.is_multiple_of(interval.into()))
    }

    /// Times every recording, even while paused, until the result is dropped.
    fn demand(self: &Arc<Self>) -> Demand {
        self.demands.fetch_add(1, Relaxed);
        Demand(self.clone())
    }
}

/// Overrides pausing and sampling while it lives.
#[derive(Debug)]
struct Demand(Arc<Sampling>);

impl Drop for Demand {
    fn drop(&mut self) {
        self.0.demands.fetch_sub(1, Relaxed);
    }
}

#[derive(Debug)]
enum Answer {
    Waiting { _demand: Demand },
    Ready(Frame),
}

#[derive(Debug)]
struct AnswerCell {
    answer: Mutex<Answer>,
    answered: Condvar,
    /// The profiler's. No frame comes in a forked child.
    origin: Origin,
}

/// The assembler's end of a [`NextFrame`].
pub(super) struct FrameRequest {
    first: u64,
    cell: Weak<AnswerCell>,
}

impl FrameRequest {
    pub(super) fn is_wanted(&self) -> bool {
        self.cell.strong_count() > 0
    }

    /// Offers a fully timed frame. Returns whether the request is over.
    pub(super) fn offer(&self, frame: &Frame) -> bool {
        let Some(cell) = self.cell.upgrade() else {
            return true;
        };
        if frame.index() < self.first {
            return false;
        }
        *cell.answer.lock() = Answer::Ready(frame.clone());
        cell.answered.notify_all();
        true
    }
}

/// A frame that was asked for with [`Profiler::next_frame`](crate::Profiler::next_frame).
///
/// Dropping it withdraws the request.
///
/// ```
/// # let (_layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// let next = profiler.next_frame();
/// // In each frame from then on:
/// if let Some(frame) = next.poll() {
///     println!("{}", tracing_vulkan::analysis::Table::new(&frame));
/// }
/// ```
#[derive(Debug)]
#[must_use = "dropping this withdraws the request"]
pub struct NextFrame(Arc<AnswerCell>);

impl NextFrame {
    /// Asks for a fully timed frame with an index of at least `first`.
    pub(super) fn request(sampling: &Arc<Sampling>, first: u64) -> (Self, FrameRequest) {
        let next = Self(Arc::new(AnswerCell {
            answer: Mutex::new(Answer::Waiting {
                _demand: sampling.demand(),
            }),
            answered: Condvar::new(),
            origin: sampling.origin,
        }));
        let cell = Arc::downgrade(&next.0);
        (next, FrameRequest { first, cell })
    }

    /// The frame, if it has arrived. This never blocks.
    pub fn poll(&self) -> Option<Frame> {
        self.wait(Duration::ZERO)
    }

    /// Waits for the frame. The application must go on submitting and ending frames meanwhile.
    pub fn wait(&self, timeout: Duration) -> Option<Frame> {
        if self.0.origin.is_inherited() {
            return None;
        }
        let mut answer = self.0.answer.lock();
        if !timeout.is_zero() {
            let waiting = |answer: &mut Answer| matches!(answer, Answer::Waiting { .. });
            self.0
                .answered
                .wait_while_for(&mut answer, waiting, timeout);
        }
        match &*answer {
            Answer::Ready(frame) => Some(frame.clone()),
            Answer::Waiting { .. } => None,
        }
    }
}
