//! A queue's share of a frame, and its submissions.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{QueueGap, SubmissionData, Zone, covered, total_time};

/// What tables, reports and viewers call the work that lies in no zone.
pub(crate) const UNZONED: &str = "(unzoned)";

/// Identifies a queue across frames. It is never reused in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub(crate) u64);

impl QueueId {
    /// The id as a number, to write to a file. It means nothing in another process.
    pub fn as_u64(self) -> u64 {
        self.0
    }
}

/// The most general work that a queue can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum QueueKind {
    /// Graphics, and usually compute and transfer too.
    Graphics,
    /// Compute without graphics.
    Compute,
    /// Transfers only.
    Transfer,
    /// Video decoding or encoding.
    Video,
    /// Anything else, such as optical flow.
    Other,
}

impl fmt::Display for QueueKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Graphics => "graphics",
            Self::Compute => "compute",
            Self::Transfer => "transfer",
            Self::Video => "video",
            Self::Other => "other",
        })
    }
}

/// What frames know about a Vulkan queue. All submissions to it share one, until it is renamed.
#[derive(Clone, Debug)]
pub(crate) struct QueueInfo {
    pub id: QueueId,
    pub name: Arc<str>,
    pub device: Arc<str>,
    pub kind: QueueKind,
    pub family: u32,
    /// The text of the `WrongTimes` notice, if its driver has one.
    pub wrong_times: Option<&'static str>,
}

/// What one queue ran in one frame.
///
/// ```
/// fn print(frame: &tracing_vulkan::Frame) {
///     for queue in frame.busy_queues() {
///         println!("{}: busy {:?}, idle {:?}", queue.name(), queue.busy(), queue.idle());
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Queue<'a> {
    /// Never empty.
    pub(crate) submissions: &'a [SubmissionData],
}

impl<'a> Queue<'a> {
    fn info(self) -> &'a QueueInfo {
        &self.submissions[self.submissions.len() - 1].queue
    }

    /// The queue's identity, which stays when its name changes.
    pub fn id(self) -> QueueId {
        self.info().id
    }

    /// The queue's debug name, or else its device and kind.
    pub fn name(self) -> &'a str {
        &self.info().name
    }

    /// The name of the physical device.
    pub fn device_name(self) -> &'a str {
        &self.info().device
    }

    pub(crate) fn wrong_times(self) -> Option<&'static str> {
        self.info().wrong_times
    }

    /// What the queue can do.
    pub fn kind(self) -> QueueKind {
        self.info().kind
    }

    /// The index of the queue's family.
    pub fn family(self) -> u32 {
        self.info().family
    }

    /// The submissions that have zones, in order.
    pub fn submissions(self) -> impl Iterator<Item = Submission<'a>> + Clone {
        (self.all_submissions()).filter(|submission| !submission.data.zones.is_empty())
    }

    /// With those that have no zones, which the application never sees.
    pub(crate) fn all_submissions(self) -> impl Iterator<Item = Submission<'a>> + Clone {
        self.submissions
            .iter()
            .map(move |data| Submission { queue: self, data })
    }

    /// The queue's zones in GPU order, parents before children.
    pub fn zones(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        self.submissions().flat_map(Submission::zones)
    }

    /// The zones of depth 0, in GPU order.
    pub fn roots(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        self.submissions().flat_map(Submission::roots)
    }

    /// The roots that are not [late](Zone::is_late), and so belong to this frame.
    pub(crate) fn punctual_roots(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        self.roots().filter(|zone| !zone.is_late())
    }

    /// When the queue ran work, late submissions included.
    pub(crate) fn busy_ranges(self) -> impl Iterator<Item = Range<Instant>> + Clone {
        self.all_submissions().flat_map(Submission::busy)
    }

    /// The submissions that are not late.
    pub(crate) fn punctual(self) -> impl Iterator<Item = Submission<'a>> + Clone {
        (self.all_submissions()).filter(|submission| !submission.data.late)
    }

    /// When the queue ran this frame's own work.
    pub(crate) fn punctual_work(self) -> impl Iterator<Item = Range<Instant>> + Clone {
        self.punctual().flat_map(Submission::busy)
    }

    /// Whether this frame ran commands outside every zone.
    pub(crate) fn has_unzoned_work(self) -> bool {
        (self.punctual()).any(|submission| !submission.data.unzoned.is_empty())
    }

    /// How long late submissions ran commands outside every zone, if they did.
    pub(crate) fn late_unzoned_time(self) -> Option<Duration> {
        let late = self.all_submissions().filter(|it| it.data.late);
        let times = late.flat_map(Submission::unzoned);
        times.map(|it| it.end - it.start).reduce(|a, b| a + b)
    }

    /// The time during which the queue ran work, in a zone or not.
    ///
    /// Like the other times here, it leaves out [late](Zone::is_late) submissions.
    pub fn busy(self) -> Duration {
        total_time(self.punctual_work())
    }

    /// The part of [`busy`](Self::busy) that no zone covers.
    pub fn unzoned_time(self) -> Duration {
        self.busy() - covered(self.punctual_roots())
    }

    /// The time between the frame's first work and its last in which the queue ran nothing.
    pub fn idle(self) -> Duration {
        let first = self.punctual_work().next().map(|work| work.start);
        let inner = self.gaps().filter(|gap| Some(gap.start()) >= first);
        inner.map(QueueGap::duration).sum()
    }

    /// When and why the queue ran nothing, in order.
    ///
    /// The first gaps lie between an earlier frame's work and this one's, and are not part of
    /// [`idle`](Self::idle). Next to work that was not timed there are no gaps.
    pub fn gaps(self) -> impl Iterator<Item = &'a QueueGap> + Clone {
        self.punctual().flat_map(|submission| &submission.data.gaps)
    }
}

impl fmt::Debug for Queue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.info().fmt(f)
    }
}

/// One call of `vkQueueSubmit` or `vkQueueSubmit2` that ran at least one zone.
///
/// ```
/// fn longest_delay(queue: tracing_vulkan::Queue<'_>) -> Option<std::time::Duration> {
///     queue.submissions().map(|submission| submission.delay()).max()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Submission<'a> {
    pub(crate) queue: Queue<'a>,
    pub(crate) data: &'a SubmissionData,
}

impl<'a> Submission<'a> {
    pub(crate) fn zone(self, index: usize) -> Zone<'a> {
        Zone {
            queue: self.queue,
            submission: self.data,
            index,
        }
    }

    /// The outermost zones of a range of whole subtrees.
    pub(crate) fn siblings(
        self,
        mut range: Range<usize>,
    ) -> impl Iterator<Item = Zone<'a>> + Clone {
        std::iter::from_fn(move || {
            let zone = self.zone(range.next()?);
            range.start += zone.data().descendants as usize;
            Some(zone)
        })
    }

    /// When it ran, in order.
    pub(crate) fn busy(self) -> impl Iterator<Item = Range<Instant>> + Clone {
        self.data.busy.iter().map(|time| self.data.instants(time))
    }

    /// When it ran commands outside every zone, in order.
    pub(crate) fn unzoned(self) -> impl Iterator<Item = Range<Instant>> + Clone {
        (self.data.unzoned.iter()).map(|time| self.data.instants(time))
    }

    /// The time from the call to the start of its work.
    pub(crate) fn work_delay(self) -> Duration {
        Duration::from_nanos(self.data.busy[0].start)
    }

    /// When the application made the call.
    pub fn submitted(self) -> Instant {
        self.data.submitted
    }

    /// The time from the call to the start of its first zone.
    pub fn delay(self) -> Duration {
        Duration::from_nanos(self.data.zones[0].start)
    }

    /// The zones in GPU order, parents before children.
    pub fn zones(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        (0..self.data.zones.len()).map(move |index| self.zone(index))
    }

    /// The zones of depth 0, in GPU order.
    pub fn roots(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        self.siblings(0..self.data.zones.len())
    }
}

impl fmt::Debug for Submission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.zones()).finish()
    }
}
