//! One timed run of the commands recorded during one entry of a span.

use std::fmt;
use std::thread::Thread;
use std::time::{Duration, Instant};

use super::{
    Callsite, PackedFields, Queue, Submission, SubmissionData, Value, Work, covered, join_path,
};

/// Identifies a span. All zones of one span share it, and it is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SpanId(pub(crate) u64);

impl SpanId {
    /// The id as a number, to write to a file. It means nothing in another process.
    pub fn as_u64(self) -> u64 {
        self.0
    }
}

/// A range in the byte store of a recording or a submission: its length above its start. Two
/// fields would be stored apart and loaded together, which stalls the processor.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bytes(u64);

impl Bytes {
    const MAX_STORE: usize = 128 << 20;

    #[inline]
    pub(crate) fn store(store: &mut Vec<u8>, bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            return Self::default();
        }
        Self::write(store, |store| store.extend_from_slice(bytes))
    }

    /// The range that `append` adds to `store`. If the store overflows, the range is empty.
    pub(crate) fn write(store: &mut Vec<u8>, append: impl FnOnce(&mut Vec<u8>)) -> Self {
        let start = store.len();
        append(store);
        if Self::has_overflowed(store) {
            store.truncate(Self::MAX_STORE + 1);
            return Self::default();
        }
        Self(((store.len() - start) as u64) << 32 | start as u64)
    }

    /// Whether something has found no room in `store`.
    #[inline]
    pub(crate) fn has_overflowed(store: &[u8]) -> bool {
        store.len() > Self::MAX_STORE
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.0 >> 32 == 0
    }

    #[inline]
    pub(crate) fn of(self, store: &[u8]) -> &[u8] {
        &store[self.0 as u32 as usize..][..(self.0 >> 32) as usize]
    }
}

/// One zone as its submission stores it: in a flat list, each zone followed by its descendants.
#[derive(Clone, Debug)]
pub(crate) struct ZoneData {
    pub callsite: Option<Callsite>,
    pub span: SpanId,
    /// Nanoseconds after the submit.
    pub start: u64,
    pub end: u64,
    pub own_work: Work,
    pub packed_fields: Bytes,
    pub depth: u32,
    /// How many of the zones that follow lie inside this one.
    pub descendants: u32,
    /// How many zones earlier the parent is in the list, or 0 for a root.
    pub to_parent: u32,
    /// An index into the submission's threads.
    pub thread: u16,
    pub widened: bool,
    /// Whether it is of a label that an earlier command buffer began.
    pub is_carried: bool,
}

/// One mark as its submission stores it. `zone` is an index into the submission's zones.
#[derive(Clone, Debug)]
pub(crate) struct MarkData {
    pub zone: u32,
    pub name: Bytes,
    /// Nanoseconds after the submit.
    pub at: u64,
}

/// The commands recorded into one command buffer during one entry of a span, for one run.
///
/// ```
/// fn print(frame: &tracing_vulkan::Frame) {
///     for zone in frame.zones() {
///         let indent = "  ".repeat(zone.depth());
///         println!("{indent}{} {:?}", zone.name(), zone.duration());
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Zone<'a> {
    pub(crate) queue: Queue<'a>,
    pub(crate) submission: &'a SubmissionData,
    pub(crate) index: usize,
}

impl<'a> Zone<'a> {
    pub(crate) fn data(self) -> &'a ZoneData {
        &self.submission.zones[self.index]
    }

    pub(crate) fn packed_fields(self) -> PackedFields<'a> {
        PackedFields(self.data().packed_fields.of(&self.submission.bytes))
    }

    /// The value of `gpu.name`, or else the span's name, or the label's.
    pub fn name(self) -> &'a str {
        self.packed_fields().name(self.data().callsite)
    }

    /// The names from the root down to this zone, joined by `/`.
    pub fn path(self) -> String {
        let names: Vec<_> = std::iter::successors(Some(self), |zone| zone.parent())
            .map(Zone::name)
            .collect();
        join_path(names.into_iter().rev())
    }

    /// The span that made this zone. Each label counts as a span of its own.
    pub fn span_id(self) -> SpanId {
        self.data().span
    }

    /// How many zones contain this one. Roots have depth 0.
    pub fn depth(self) -> usize {
        self.data().depth as usize
    }

    /// When the GPU finished what came before the zone, on the CPU's clock.
    pub fn start(self) -> Instant {
        self.submission.instant(self.data().start)
    }

    /// When the GPU finished the zone's commands, on the CPU's clock.
    pub fn end(self) -> Instant {
        self.submission.instant(self.data().end)
    }

    /// The time from start to end.
    pub fn duration(self) -> Duration {
        Duration::from_nanos(self.data().end - self.data().start)
    }

    /// The part of the duration that no child covers.
    pub fn self_time(self) -> Duration {
        self.duration().saturating_sub(covered(self.children()))
    }

    /// The span's target. A label has none, and an automatic zone has `vulkan`.
    pub fn target(self) -> Option<&'a str> {
        Some(self.data().callsite?.target())
    }

    /// The span's level. A label has none.
    pub fn level(self) -> Option<tracing::Level> {
        Some(self.data().callsite?.level())
    }

    /// The span's source file. A label has none.
    pub fn file(self) -> Option<&'a str> {
        self.data().callsite?.file()
    }

    /// The span's source line. A label has none.
    pub fn line(self) -> Option<u32> {
        self.data().callsite?.line()
    }

    /// The value of `gpu.color`, or the label's colour, as `0xRRGGBB`.
    pub fn color(self) -> Option<u32> {
        self.packed_fields().color()
    }

    /// The names and values of the span's fields, without `gpu`, `gpu.name` and `gpu.color`.
    pub fn fields(self) -> impl Iterator<Item = (&'a str, Value<'a>)> + Clone {
        self.packed_fields().fields(self.data().callsite)
    }

    /// The value of one field.
    pub fn field(self, name: &str) -> Option<Value<'a>> {
        self.fields()
            .find_map(|(key, value)| (key == name).then_some(value))
    }

    /// The queue that ran the zone.
    pub fn queue(self) -> Queue<'a> {
        self.queue
    }

    /// The submission that holds the zone.
    pub fn submission(self) -> Submission<'a> {
        Submission {
            queue: self.queue,
            data: self.submission,
        }
    }

    /// The thread that recorded the zone's first command.
    pub fn thread(self) -> &'a Thread {
        &self.submission.threads[usize::from(self.data().thread)]
    }

    /// When the application called `vkQueueSubmit`.
    pub fn submitted(self) -> Instant {
        self.submission.submitted
    }

    /// Whether an edge was moved because no timestamp was legal where the span put it, or because it
    /// lay inside a render pass on a tile-based GPU.
    ///
    /// Such a zone may cover more than its own commands, and may overlap its siblings.
    pub fn is_widened(self) -> bool {
        self.data().widened
    }

    /// Whether the zone was submitted in an earlier frame, which stopped waiting for it.
    pub fn is_late(self) -> bool {
        self.submission.late
    }

    /// The zone that directly contains this one.
    pub fn parent(self) -> Option<Zone<'a>> {
        let back = self.data().to_parent as usize;
        (back > 0).then(|| Zone {
            index: self.index - back,
            ..self
        })
    }

    /// The zones directly inside this one, in GPU order.
    pub fn children(self) -> impl Iterator<Item = Zone<'a>> + Clone {
        let first = self.index + 1;
        self.submission()
            .siblings(first..first + self.data().descendants as usize)
    }

    /// The work recorded in this zone and in none of its children.
    pub fn own_work(self) -> Work {
        self.data().own_work
    }

    /// The work recorded in this zone, its children included.
    pub fn work(self) -> Work {
        self.submission.zones[self.index..=self.index + self.data().descendants as usize]
            .iter()
            .map(|zone| zone.own_work)
            .sum()
    }

    /// The marks set directly in this zone, in GPU order.
    pub fn marks(self) -> impl Iterator<Item = Mark<'a>> + Clone {
        let submission = self.submission;
        let index = self.index as u32;
        let first = submission.marks.partition_point(|mark| mark.zone < index);
        submission.marks[first..]
            .iter()
            .take_while(move |mark| mark.zone == index)
            .scan(self.data().start, move |previous, mark| {
                let since = mark.at.saturating_sub(std::mem::replace(previous, mark.at));
                Some(Mark {
                    name: str::from_utf8(mark.name.of(&submission.bytes)).unwrap_or_default(),
                    at: submission.instant(mark.at),
                    duration: Duration::from_nanos(since),
                })
            })
    }
}

impl fmt::Debug for Zone<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Zone")
            .field("name", &self.name())
            .field("depth", &self.depth())
            .field("duration", &self.duration())
            .finish_non_exhaustive()
    }
}

/// A named point inside a zone, made by an event with a `gpu` field.
///
/// ```
/// // While recording, inside a span with a `gpu` field:
/// tracing::info!(gpu = true, "opaque done");
///
/// fn print(zone: tracing_vulkan::Zone<'_>) {
///     for mark in zone.marks() {
///         println!("{} after {:?}", mark.name(), mark.duration());
///     }
/// }
/// ```
///
/// In a `gpu = true` span, a mark goes to the command buffer that the thread records next, or to the
/// last one if the span is left first. It is left out where no timestamp is legal, past 1,024 marks
/// between two commands, and if its zone has ended. [`Health::lost_marks`](crate::Health::lost_marks)
/// counts those.
#[derive(Clone, Copy, Debug)]
pub struct Mark<'a> {
    name: &'a str,
    at: Instant,
    duration: Duration,
}

impl<'a> Mark<'a> {
    /// The event's `gpu.name`, or else its message.
    pub fn name(self) -> &'a str {
        self.name
    }

    /// When the GPU finished the commands before the mark.
    pub fn at(self) -> Instant {
        self.at
    }

    /// The time since the zone's previous mark, or since its start.
    pub fn duration(self) -> Duration {
        self.duration
    }
}
