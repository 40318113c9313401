//! Frames of chosen times, with which users test their sinks.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustc_hash::FxBuildHasher;

use super::{
    Bytes, CallsiteInfo, Creations, Ending, Error, FieldKey, Frame, FrameData, FrameVerdict,
    GapCause, MarkData, OneLine, QueueGap, QueueId, QueueInfo, QueueKind, SpanId, SubmissionData,
    Value, Work, ZoneData, merge_overlaps, uncovered,
};

/// No id of a real span or queue has this bit.
const BUILT: u64 = 1 << 63;
/// Keeps every sum of times in range.
const MAX_TIME: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Makes a [`Frame`] of chosen times, to test a [`Sink`](crate::Sink) with no GPU.
///
/// Times count from the frame's start, at which each queue's work is submitted in one call.
///
/// ```
/// use std::time::Duration;
/// use tracing_vulkan::{Frame, ZoneBuilder};
///
/// let ms = Duration::from_millis;
/// let shadow = ZoneBuilder::new("shadow", ms(1)..ms(2));
/// let scene = ZoneBuilder::new("scene", ms(1)..ms(5)).child(shadow);
/// let frame = Frame::builder().index(7).zone(scene).build()?;
///
/// assert_eq!(frame.gpu_time(), ms(4));
/// assert_eq!(frame.zones().last().unwrap().path(), "scene/shadow");
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct FrameBuilder {
    index: u64,
    duration: Duration,
    is_partial: bool,
    lost_zones: u64,
    /// The last one takes what is added.
    queues: Vec<QueueWork>,
}

#[derive(Clone, Debug)]
struct QueueWork {
    name: String,
    kind: QueueKind,
    roots: Vec<ZoneBuilder>,
    unzoned: Vec<Range<Duration>>,
}

/// A zone and all that lies in it, for a [`FrameBuilder`]. Each is a span of its own.
#[derive(Clone, Debug)]
#[must_use = "pass it to `FrameBuilder::zone` or `ZoneBuilder::child`"]
pub struct ZoneBuilder {
    name: String,
    during: Range<Duration>,
    field_names: Vec<String>,
    packed_fields: Vec<u8>,
    own_work: Work,
    marks: Vec<(String, Duration)>,
    children: Vec<ZoneBuilder>,
}

impl Frame {
    /// Starts a frame for a test: a whole one of 16 ms, with index 0 and no work.
    pub fn builder() -> FrameBuilder {
        let builder = FrameBuilder {
            index: 0,
            duration: Duration::from_millis(16),
            is_partial: false,
            lost_zones: 0,
            queues: Vec::new(),
        };
        builder.queue("graphics", QueueKind::Graphics)
    }
}

impl FrameBuilder {
    /// Sets its index. Frames of one duration follow each other in time as their indices do.
    pub fn index(mut self, index: u64) -> Self {
        self.index = index;
        self
    }

    /// Sets the time from its start to its end on the CPU.
    pub fn duration(mut self, duration: Duration) -> Self {
        self.duration = duration;
        self
    }

    /// Sets whether it is [partial](Frame::is_partial).
    pub fn partial(mut self, is_partial: bool) -> Self {
        self.is_partial = is_partial;
        self
    }

    /// Sets how many zones it has [lost](Frame::lost_zones).
    pub fn lost_zones(mut self, zones: u64) -> Self {
        self.lost_zones = zones;
        self
    }

    /// Puts what follows on the queue of this name, which has the same id in every frame. Until
    /// then, that is a queue named `graphics`.
    pub fn queue(mut self, name: impl Into<String>, kind: QueueKind) -> Self {
        let name = name.into();
        let known = self.queues.iter().position(|queue| queue.name == name);
        let (roots, unzoned) = (known.map(|index| self.queues.remove(index)))
            .map_or_else(Default::default, |known| (known.roots, known.unzoned));
        self.queues.push(QueueWork {
            name,
            kind,
            roots,
            unzoned,
        });
        self
    }

    /// Adds a root zone.
    pub fn zone(mut self, zone: ZoneBuilder) -> Self {
        self.last_queue().roots.push(zone);
        self
    }

    /// Keeps the queue busy for this time, whether zones cover it or not.
    pub fn busy(mut self, during: Range<Duration>) -> Self {
        self.last_queue().unzoned.push(during);
        self
    }

    fn last_queue(&mut self) -> &mut QueueWork {
        self.queues.last_mut().expect("a builder starts with one")
    }

    /// Builds the frame. It has no waits, and so its verdict is unclear.
    ///
    /// # Errors
    ///
    /// If a time ends before it starts, if a zone or a mark lies outside its parent, or if a time
    /// is over 100 years.
    pub fn build(self) -> Result<Frame, Error> {
        static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

        let end = self
            .duration
            .as_nanos()
            .checked_mul(u128::from(self.index) + 1);
        let Some(end) = end.filter(|&end| end <= MAX_TIME.as_nanos()) else {
            return Err(invalid(
                "its index times its duration is over 100 years; lower one",
            ));
        };
        let cpu_end = *EPOCH + Duration::from_nanos(end as u64);
        let cpu_start = cpu_end - self.duration;
        let mut submissions = Vec::new();
        for queue in self.queues {
            submissions.extend(queue.submission(cpu_start)?);
        }
        submissions.sort_by_key(|submission| submission.queue.id);
        let ending = match self.is_partial {
            true => Ending::Partial,
            false => Ending::Explicit,
        };
        let busy = submissions
            .iter()
            .flat_map(|it| it.busy.iter().map(|time| it.instants(time)));
        let in_frame = busy.map(|time| time.start.min(cpu_end)..time.end.min(cpu_end));
        Ok(Frame(Arc::new(FrameData {
            index: self.index,
            cpu_start,
            cpu_end,
            partial: self.is_partial,
            ending: (!submissions.is_empty()).then_some(ending),
            remainder: false,
            overgrown: false,
            untimed: false,
            overdue: false,
            lost_zones: self.lost_zones,
            lost_buffers: 0,
            waits: Vec::new(),
            creations: Creations::default(),
            verdict: FrameVerdict {
                gpu_busy: super::total_time(in_frame),
                ..FrameVerdict::default()
            },
            submissions,
        })))
    }
}

fn invalid(cause: impl Into<String>) -> Error {
    let (what, cause) = ("the frame to build".to_owned(), cause.into());
    Error::Invalid { what, cause }
}

/// The time in nanoseconds, if it lies in `outer`.
fn nanos(name: &str, time: &Range<Duration>, outer: &Range<Duration>) -> Result<Range<u64>, Error> {
    if ![outer.start, time.start, time.end, outer.end].is_sorted() {
        let name = OneLine(name);
        return Err(invalid(format!(
            "`{name}` has the time {time:?}; give one that runs forward, within {outer:?}"
        )));
    }
    Ok(time.start.as_nanos() as u64..time.end.as_nanos() as u64)
}

impl QueueWork {
    /// `None` if it has no work.
    fn submission(self, submitted: Instant) -> Result<Option<SubmissionData>, Error> {
        let queue = Arc::new(QueueInfo {
            id: QueueId(BUILT | FxBuildHasher.hash_one(&self.name)),
            name: self.name.as_str().into(),
            device: "test device".into(),
            kind: self.kind,
            family: 0,
            wrong_times: None,
        });
        let mut data = SubmissionData::new(queue, submitted);
        data.threads.push(std::thread::current());
        let always = Duration::ZERO..MAX_TIME;
        store_all(self.roots, None, &always, &mut data)?;
        let zoned = merge_overlaps(data.zones.iter().map(|zone| zone.start..zone.end));
        let more = self
            .unzoned
            .iter()
            .map(|time| nanos(&self.name, time, &always));
        let more = more.collect::<Result<Vec<_>, _>>()?;
        data.busy = merge_overlaps(zoned.iter().cloned().chain(more));
        data.unzoned = uncovered(&data.busy, &zoned);
        let gap = |pair: &[Range<u64>]| QueueGap {
            during: data.instants(&(pair[0].end..pair[1].start)),
            cause: GapCause::Driver,
            signalled: None,
        };
        data.gaps = data.busy.windows(2).map(gap).collect();
        Ok((!data.busy.is_empty()).then_some(data))
    }
}

/// Appends siblings in the order of their starts, each followed by its descendants.
fn store_all(
    mut zones: Vec<ZoneBuilder>,
    parent: Option<usize>,
    outer: &Range<Duration>,
    data: &mut SubmissionData,
) -> Result<(), Error> {
    static NEXT_SPAN: AtomicU64 = AtomicU64::new(BUILT);

    zones.sort_by_key(|zone| zone.during.start);
    for mut zone in zones {
        let (index, time) = (data.zones.len(), nanos(&zone.name, &zone.during, outer)?);
        FieldKey::Name.push(&mut zone.packed_fields, Value::Text(&zone.name));
        data.zones.push(ZoneData {
            callsite: Some(CallsiteInfo::of_built_zone(&zone.field_names)),
            span: SpanId(NEXT_SPAN.fetch_add(1, Relaxed)),
            start: time.start,
            end: time.end,
            own_work: zone.own_work,
            packed_fields: Bytes::store(&mut data.bytes, &zone.packed_fields),
            depth: parent.map_or(0, |parent| data.zones[parent].depth + 1),
            descendants: 0,
            to_parent: parent.map_or(0, |parent| (index - parent) as u32),
            thread: 0,
            widened: false,
            is_carried: false,
        });
        zone.marks.sort_by_key(|&(_, at)| at);
        for (name, at) in zone.marks {
            data.marks.push(MarkData {
                zone: index as u32,
                at: nanos(&name, &(at..at), &zone.during)?.start,
                name: Bytes::store(&mut data.bytes, name.as_bytes()),
            });
        }
        store_all(zone.children, Some(index), &zone.during, data)?;
        data.zones[index].descendants = (data.zones.len() - index - 1) as u32;
    }
    Ok(())
}

impl ZoneBuilder {
    /// A zone that runs for this time after the frame's start.
    pub fn new(name: impl Into<String>, during: Range<Duration>) -> Self {
        Self {
            name: name.into(),
            during,
            field_names: Vec::new(),
            packed_fields: Vec::new(),
            own_work: Work::new(),
            marks: Vec::new(),
            children: Vec::new(),
        }
    }

    /// Adds a zone inside this one.
    pub fn child(mut self, child: ZoneBuilder) -> Self {
        self.children.push(child);
        self
    }

    /// Sets a field.
    pub fn field(mut self, name: &str, value: Value<'_>) -> Self {
        let index = self.field_names.iter().position(|known| known == name);
        let index = index.unwrap_or_else(|| {
            self.field_names.push(name.to_owned());
            self.field_names.len() - 1
        });
        self.set(FieldKey::Field(index as u16), value)
    }

    /// Sets its colour, as `0xRRGGBB`.
    pub fn color(self, color: u32) -> Self {
        self.set(FieldKey::Color, Value::U64(color.into()))
    }

    /// Sets the work that lies in none of its children.
    pub fn own_work(mut self, work: Work) -> Self {
        self.own_work = work;
        self
    }

    /// Adds a mark, at this time after the frame's start.
    pub fn mark(mut self, name: impl Into<String>, at: Duration) -> Self {
        self.marks.push((name.into(), at));
        self
    }

    fn set(mut self, key: FieldKey, value: Value<'_>) -> Self {
        key.remove(&mut self.packed_fields);
        key.push(&mut self.packed_fields, value);
        self
    }
}
