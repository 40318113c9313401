//! The work submitted between two frame ends.

use std::fmt;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::{
    Creations, FrameVerdict, MarkData, Queue, QueueGap, QueueInfo, Wait, Work, Zone, ZoneData,
    merge_overlaps,
};

/// The work, zones and marks of one submission, which [`Submission`](super::Submission) and [`Zone`]
/// borrow.
#[derive(Clone, Debug)]
pub(crate) struct SubmissionData {
    pub queue: Arc<QueueInfo>,
    pub submitted: Instant,
    /// Whether an earlier frame submitted this, and stopped waiting for it.
    pub late: bool,
    /// When it ran, in nanoseconds after the submit: in order, without overlaps, and around every
    /// zone. Never empty in a frame.
    pub busy: Vec<Range<u64>>,
    /// The parts of `busy` that hold commands and no zone. That leaves out the moment between two
    /// command buffers of a batch.
    pub unzoned: Vec<Range<u64>>,
    /// The counts of the commands that lie in no zone.
    #[cfg_attr(not(feature = "reports"), allow(dead_code))]
    pub unzoned_work: Work,
    /// The queue's gaps since its previous submission, in order.
    pub gaps: Vec<QueueGap>,
    /// Parents before children.
    pub zones: Vec<ZoneData>,
    /// Sorted by zone, then by time.
    pub marks: Vec<MarkData>,
    /// The packed fields of the zones, and the names of the marks.
    pub bytes: Vec<u8>,
    /// The threads that recorded the zones.
    pub threads: Vec<Thread>,
}

// The compiler cannot infer this, as a callsite holds a trait object. Callsites never change, so a
// panic cannot leave one half updated.
impl RefUnwindSafe for SubmissionData {}

impl SubmissionData {
    /// One that has no work yet.
    pub(crate) fn new(queue: Arc<QueueInfo>, submitted: Instant) -> Self {
        Self {
            queue,
            submitted,
            late: false,
            busy: Vec::new(),
            unzoned: Vec::new(),
            unzoned_work: Work::new(),
            gaps: Vec::new(),
            zones: Vec::new(),
            marks: Vec::new(),
            bytes: Vec::new(),
            threads: Vec::new(),
        }
    }

    /// About how much memory it holds.
    pub(crate) fn heap_bytes(&self) -> usize {
        let times =
            size_of_val(&*self.busy) + size_of_val(&*self.unzoned) + size_of_val(&*self.gaps);
        let zones = size_of_val(&*self.zones) + size_of_val(&*self.marks) + self.bytes.len();
        size_of::<Self>() + times + zones
    }

    pub(crate) fn instant(&self, nanos: u64) -> Instant {
        self.submitted + Duration::from_nanos(nanos)
    }

    pub(crate) fn instants(&self, nanos: &Range<u64>) -> Range<Instant> {
        self.instant(nanos.start)..self.instant(nanos.end)
    }
}

/// What ends a frame, from the weakest kind to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    /// A flush, or the passing of time.
    #[default]
    Partial,
    /// This many submits, with the option `submits_per_frame`.
    Submits(u32),
    Present,
    /// By a `VkFrameBoundaryEXT`.
    Marked,
    Explicit,
}

/// The strongest kind of ending in a run so far.
#[cfg(feature = "reports")]
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RunEnding(pub Ending);

#[cfg(feature = "reports")]
impl RunEnding {
    /// Returns whether the frames so far were only submits, and this one is the program's own.
    pub(crate) fn starts_anew_at(&mut self, frame: &Frame) -> bool {
        let earlier = self.0;
        self.0 = earlier.max(frame.0.ending.unwrap_or_default());
        matches!(earlier, Ending::Submits(_)) && self.0 >= Ending::Present
    }

    /// How many submits each frame is, or 0 if the program ends its frames.
    pub(crate) fn submits(self) -> u32 {
        match self.0 {
            Ending::Submits(submits) => submits,
            _ => 0,
        }
    }
}

/// The contents of a [`Frame`], which all its clones share.
#[derive(Clone, Debug)]
pub(crate) struct FrameData {
    pub index: u64,
    pub cpu_start: Instant,
    pub cpu_end: Instant,
    pub partial: bool,
    /// `None` if it has no submission, as its end then says nothing of how work is divided.
    #[cfg_attr(not(feature = "reports"), allow(dead_code))]
    pub ending: Option<Ending>,
    /// The application ended the frame, but earlier partial frames hold some of its work.
    pub remainder: bool,
    /// The frame is partial because it held too much.
    #[cfg_attr(not(feature = "reports"), allow(dead_code))]
    pub overgrown: bool,
    /// Some of the frame's recordings had no timestamps, as profiling was paused or sampled.
    pub untimed: bool,
    /// Some of the frame's submissions stalled, and arrive in a later frame.
    pub overdue: bool,
    pub lost_zones: u64,
    pub lost_buffers: u64,
    /// Queue by queue, in submission order.
    pub submissions: Vec<SubmissionData>,
    pub waits: Vec<Wait>,
    pub creations: Creations,
    pub verdict: FrameVerdict,
}

/// The work submitted between two frame ends. Cloning is cheap.
///
/// ```
/// use tracing_vulkan::{Frame, GpuLayer};
///
/// let (layer, profiler) = GpuLayer::builder()
///     .sink(|frame: &Frame| println!("frame {}: {:?}", frame.index(), frame.gpu_time()))
///     .build();
/// ```
#[derive(Clone)]
pub struct Frame(pub(crate) Arc<FrameData>);

impl Frame {
    /// The frame's number. Frames count from 0, and each is delivered once.
    pub fn index(&self) -> u64 {
        self.0.index
    }

    /// All zones: queue by queue, in GPU order, parents before children.
    pub fn zones(&self) -> impl Iterator<Item = Zone<'_>> + Clone {
        self.queues().flat_map(Queue::zones)
    }

    pub(crate) fn zone_count(&self) -> usize {
        self.0.submissions.iter().map(|s| s.zones.len()).sum()
    }

    /// About how much memory the frame holds.
    pub(crate) fn heap_bytes(&self) -> usize {
        let submissions = self.0.submissions.iter().map(SubmissionData::heap_bytes);
        let calls = size_of_val(&*self.0.waits) + self.0.creations.heap_bytes();
        size_of::<FrameData>() + calls + submissions.sum::<usize>()
    }

    /// Whether the frame has a zone that is not late.
    pub(crate) fn has_own_zones(&self) -> bool {
        (self.0.submissions.iter())
            .any(|submission| !submission.late && !submission.zones.is_empty())
    }

    /// Whether the frame has timed work that is not late.
    pub(crate) fn has_own_work(&self) -> bool {
        self.0.submissions.iter().any(|submission| !submission.late)
    }

    /// The queues that ran zones in this frame. [`busy_queues`](Self::busy_queues) also has those
    /// that ran only unzoned work.
    pub fn queues(&self) -> impl Iterator<Item = Queue<'_>> + Clone {
        (self.busy_queues()).filter(|queue| queue.submissions().next().is_some())
    }

    /// The queues that ran timed work in this frame, with zones or without.
    pub fn busy_queues(&self) -> impl Iterator<Item = Queue<'_>> + Clone {
        self.0
            .submissions
            .chunk_by(|a, b| a.queue.id == b.queue.id)
            .map(|submissions| Queue { submissions })
    }

    /// The time during which any queue ran the frame's work, in a zone or not.
    ///
    /// [Late](Zone::is_late) submissions are left out.
    pub fn gpu_time(&self) -> Duration {
        total_time(self.busy_queues().flat_map(Queue::punctual_work))
    }

    /// The part of [`gpu_time`](Self::gpu_time) in which no queue ran a zone.
    pub fn unzoned_time(&self) -> Duration {
        self.gpu_time() - covered(self.busy_queues().flat_map(Queue::punctual_roots))
    }

    /// Whether the GPU, the CPU or presentation decided how long the frame took.
    pub fn verdict(&self) -> FrameVerdict {
        self.0.verdict
    }

    /// How long each thread was blocked in each kind of Vulkan wait during the frame.
    ///
    /// A wait that outlasts a frame is split at its end. Polls are left out: those are calls with
    /// a time-out below 10 µs.
    pub fn waits(&self) -> impl Iterator<Item = &Wait> + Clone {
        self.0.waits.iter()
    }

    /// When the previous frame ended, or when the profiler was built.
    pub fn cpu_start(&self) -> Instant {
        self.0.cpu_start
    }

    /// When the application ended the frame. The GPU may have gone on after that.
    pub fn cpu_end(&self) -> Instant {
        self.0.cpu_end
    }

    /// Whether the frame was ended by a flush, by time or by its size, not by the application.
    pub fn is_partial(&self) -> bool {
        self.0.partial
    }

    /// Whether this is only the rest of a frame, whose first zones went out in a
    /// [partial](Self::is_partial) one, as after a flush in mid-frame.
    ///
    /// Statistics should leave such a frame out.
    pub fn is_remainder(&self) -> bool {
        self.0.remainder
    }

    /// Whether every recording in the frame was timed and arrived in time.
    ///
    /// This is false while profiling is paused or sampled, and when a submission stalled.
    /// Statistics should leave such a frame out.
    pub fn is_fully_timed(&self) -> bool {
        !self.0.untimed && !self.0.overdue
    }

    /// How many of the frame's zones were lost. [`Health`](super::Health) has the reasons.
    pub fn lost_zones(&self) -> u64 {
        self.0.lost_zones
    }

    /// How many of the frame's command buffers could not be timed, such as those on a queue that
    /// has no timestamps. [`gpu_time`](Self::gpu_time) lacks their work, and
    /// [`Health`](super::Health) has the reasons.
    pub fn lost_command_buffers(&self) -> u64 {
        self.0.lost_buffers
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Frame")
            .field("index", &self.index())
            .field("partial", &self.is_partial())
            .field("zones", &self.zones().collect::<Vec<_>>())
            .finish_non_exhaustive()
    }
}

/// The time during which at least one of the zones was running.
pub(crate) fn covered<'a>(zones: impl Iterator<Item = Zone<'a>>) -> Duration {
    total_time(zones.map(|zone| zone.start()..zone.end()))
}

/// The time that lies in at least one of the ranges.
pub(crate) fn total_time(ranges: impl Iterator<Item = Range<Instant>>) -> Duration {
    merge_overlaps(ranges)
        .iter()
        .map(|time| time.end - time.start)
        .sum()
}
