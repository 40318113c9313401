//! A queue's share of a frame, and its submissions.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{SubmissionData, Zone, covered};

/// Identifies a queue across frames. It is never reused in a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct QueueId(pub(crate) u64);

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
    pub name: String,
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
///     for queue in frame.queues() {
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

    pub(crate) fn busy_ranges(self) -> impl Iterator<Item = Range<Instant>> {
        self.roots().map(|zone| zone.start()..zone.end())
    }

    /// The time during which a zone was running. Late zones are left out.
    pub fn busy(self) -> Duration {
        covered(self.punctual_roots())
    }

    /// The time between the first zone and the last that no zone covers.
    ///
    /// Work recorded outside every span is part of it. Late zones are left out.
    pub fn idle(self) -> Duration {
        let first = self.punctual_roots().map(Zone::start).min();
        let last = self.punctual_roots().map(Zone::end).max();
        first.zip(last).map_or(Duration::ZERO, |(first, last)| {
            (last - first).saturating_sub(self.busy())
        })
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
    fn zone(self, index: usize) -> Zone<'a> {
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
