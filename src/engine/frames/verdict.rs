//! Decides what held each frame back.
//!
//! A frame is judged by what happened between its start and its end: when the GPU was busy, with
//! the work of any frame, and what the thread that ended the frame waited for. The kind of a wait
//! alone says little. Under vertical sync a program may wait for a fence while the GPU is idle, and
//! a GPU-bound one may wait in acquire.

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use super::waits::{Evidence, WaitPiece};
use crate::model::{Bottleneck, Frame, FrameVerdict, Queue, WaitKind, merge_overlaps};

// Shares of the frame's time.
/// A GPU that is this busy has no time to spare.
const SATURATED: f64 = 0.95;
/// One that is less busy than this clearly has some.
const SPARE: f64 = 0.85;
/// A thread that spends this much in one way spends most of the frame so.
const MOST: f64 = 0.55;
/// A thread that waits this long for the swapchain has its pace set by that.
const PACED: f64 = 0.15;
const NEGLIGIBLE: f64 = 0.05;
/// A present, and waking from a wait, can take this long when nothing sets a pace.
const OVERHEAD: Duration = Duration::from_micros(500);

/// Bounds what is kept of work that runs after the end of its frame.
const MAX_RANGES: usize = 1 << 16;

/// The application's thread that ended a frame.
#[derive(Clone, Copy, Debug)]
pub(super) struct FrameThread {
    pub id: ThreadId,
    /// Whether it submitted any of the frame's work.
    pub submits: bool,
}

/// Judges frames in order, and keeps the work that runs on into later ones.
#[derive(Default)]
pub(super) struct Judge {
    /// When the GPU was busy, in order and without overlaps.
    busy: VecDeque<Range<Instant>>,
    untimed: UntimedWork,
}

/// Until when work of unknown times may have run.
#[derive(Clone, Copy, Default)]
enum UntimedWork {
    #[default]
    None,
    Until(Instant),
    Ongoing,
}

impl Judge {
    /// `thread` is `None` if none ended the frame, or if its waits are not all known.
    pub(super) fn verdict(
        &mut self,
        frame: &Frame,
        thread: Option<FrameThread>,
        waits: &[WaitPiece],
    ) -> FrameVerdict {
        let during = frame.cpu_start()..frame.cpu_end();
        let time = during.end - during.start;
        self.add_work(frame);
        let mut verdict = FrameVerdict {
            gpu_busy: self.busy_in(&during),
            misses_work: match self.untimed {
                UntimedWork::None => false,
                UntimedWork::Until(end) => during.start < end,
                UntimedWork::Ongoing => true,
            },
            ..FrameVerdict::default()
        };
        let Some(thread) = thread.filter(|_| !time.is_zero()) else {
            return verdict;
        };
        let is_own = |wait: &WaitPiece| wait.thread.id() == thread.id;
        let certain = |wait: &&WaitPiece| is_own(wait) && wait.evidence != Evidence::SeldomPolled;
        for wait in waits.iter().filter(certain) {
            match wait.kind.is_presentation() {
                true => verdict.present_wait += wait.duration,
                false => verdict.gpu_wait += wait.duration,
            }
        }
        verdict.cpu_time = time.saturating_sub(verdict.gpu_wait + verdict.present_wait);

        let mut submissions = frame.busy_queues().flat_map(Queue::all_submissions);
        let facts = Facts {
            time,
            busy: verdict.gpu_busy,
            misses_work: verdict.misses_work,
            has_backlog: submissions.any(|submission| submission.work_delay() > time / 2),
            presents: waits.iter().any(|wait| wait.kind.is_presentation()),
        };
        // A thread that submits, acquires or presents for this one may hold it up where we cannot
        // see that.
        let possible = |wait: &&WaitPiece| {
            let presents = matches!(wait.kind, WaitKind::Acquire | WaitKind::Present);
            is_own(wait) || !thread.submits || presents
        };
        let least = facts.decide(self.blame(waits.iter().filter(certain), time));
        let most = facts.decide(self.blame(waits.iter().filter(possible), time));
        if least == most && !frame.is_remainder() {
            verdict.bottleneck = least;
        }
        verdict
    }

    fn add_work(&mut self, frame: &Frame) {
        let work = merge_overlaps(frame.busy_queues().flat_map(Queue::busy_ranges));
        if !frame.is_fully_timed() || frame.lost_command_buffers() > 0 {
            self.untimed = UntimedWork::Ongoing;
        } else if let (UntimedWork::Ongoing, Some(first)) = (self.untimed, work.first()) {
            // Queues start their work in order.
            self.untimed = UntimedWork::Until(first.start);
        }
        if let Some(first) = work.first() {
            let untouched = self.busy.partition_point(|busy| busy.end < first.start);
            let merged = merge_overlaps(self.busy.drain(untouched..).chain(work));
            self.busy.extend(merged);
        }
        let over = (self.busy).partition_point(|busy| busy.end <= frame.cpu_start());
        self.busy.drain(..over);
        if self.busy.len() > MAX_RANGES {
            self.busy.truncate(MAX_RANGES);
            self.untimed = UntimedWork::Ongoing;
        }
    }

    fn busy_in(&self, during: &Range<Instant>) -> Duration {
        let first = self.busy.partition_point(|busy| busy.end <= during.start);
        (self.busy.range(first..))
            .take_while(|busy| busy.start < during.end)
            .map(|busy| busy.end.min(during.end) - busy.start.max(during.start))
            .sum()
    }

    fn blame<'a>(&self, waits: impl Iterator<Item = &'a WaitPiece>, frame: Duration) -> Blame {
        let mut blame = Blame::default();
        for wait in waits.filter(|wait| !wait.duration.is_zero()) {
            let Range { start, end } = wait.during;
            let busy_share = self.busy_in(&wait.during).div_duration_f64(end - start);
            let while_busy = wait.duration.mul_f64(busy_share.min(1.0));
            let while_idle = wait.duration.saturating_sub(while_busy);
            // A swapchain that lets the thread go in the middle of the GPU's work did not wait for
            // that work.
            let after = frame.mul_f64(NEGLIGIBLE).max(OVERHEAD);
            if !wait.kind.is_presentation() {
                blame.gpu += while_busy;
                blame.idle_gpu += while_idle;
            } else if self.busy_in(&(end..end + after)) == after {
                blame.swapchain += wait.duration;
            } else {
                blame.gpu += while_busy;
                blame.swapchain += while_idle;
            }
        }
        blame
    }
}

/// The time of a frame's waits, by what they were really for.
#[derive(Default)]
struct Blame {
    gpu: Duration,
    swapchain: Duration,
    /// Waits for a GPU that had nothing that it could run.
    idle_gpu: Duration,
}

/// What a frame's verdict rests on, apart from its waits.
struct Facts {
    time: Duration,
    busy: Duration,
    misses_work: bool,
    /// Whether the frame's work had to queue for long.
    has_backlog: bool,
    presents: bool,
}

impl Facts {
    fn decide(&self, blame: Blame) -> Bottleneck {
        let share = |time: Duration| time.div_duration_f64(self.time);
        let busy = share(self.busy);
        let waited = share(blame.gpu + blame.swapchain + blame.idle_gpu);
        let has_spare_gpu = busy < SPARE && !self.misses_work;
        // Work that waits for a swapchain's image leaves the GPU idle, and its fence unsignalled.
        let paced = match self.presents {
            true => blame.swapchain + blame.idle_gpu,
            false => Duration::ZERO,
        };
        let only_if = |holds, bottleneck| match holds {
            true => bottleneck,
            false => Bottleneck::Unclear,
        };
        if busy >= SATURATED {
            // Background work can keep a queue busy, and hold nothing up.
            only_if(waited >= NEGLIGIBLE || self.has_backlog, Bottleneck::Gpu)
        } else if share(paced) >= PACED && paced > OVERHEAD {
            only_if(has_spare_gpu, Bottleneck::Presentation)
        } else if share(blame.gpu) >= MOST {
            Bottleneck::Gpu
        } else {
            let mostly_ran = 1.0 - waited >= MOST && has_spare_gpu;
            only_if(waited < NEGLIGIBLE || mostly_ran, Bottleneck::Cpu)
        }
    }
}
