//! Gives each queue a GPU track, and sends its zones there.

use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::client::{Client, GpuContext, TimePlot};
use super::fit::{TrackEvent, fit};
use super::frames::Frames;
use super::location::{UNZONED, locate_gpu};
use super::right_of_way::FRAME_MARKS;
use super::{backlog, gpu_thread, heaps, memory};
use crate::engine::frames::sink_context;
use crate::model::{Frame, Queue, QueueId, QueueInfo, SinkError, Submission};
use crate::sink::Sink;

/// Tracy has 255 contexts and frees none. Other code counts its ids up from 0, so ours count down.
const FIRST_ID: u8 = 254;
const MAX_TRACKS: usize = 128;

/// How often a track follows its queue's change of name. The client never frees a name.
const MAX_NAMES: u8 = 16;
/// The name of a track that has shown queues of different names.
const SHARED_NAME: &str = "several queues";
const DELAY: &str = "Submit to execution";

/// What the client queues for one zone: four events of 32 bytes.
const ZONE_BYTES: usize = 128;

/// The zero of every track's clock.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static TRACKS: Mutex<Vec<GpuTrack>> = Mutex::new(Vec::new());

fn nanos(at: Instant) -> i64 {
    at.saturating_duration_since(*EPOCH).as_nanos() as i64
}

/// Sends each frame's zones to their queues' tracks.
pub(crate) struct TracySink {
    client: Client,
    frames: Arc<Frames>,
}

impl TracySink {
    pub(super) fn new(client: Client, frames: Arc<Frames>) -> Self {
        LazyLock::force(&EPOCH);
        Self { client, frames }
    }
}

impl Sink for TracySink {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        let frame = &frame.joined();
        let zones = frame.zone_count();
        let unzoned = frame.0.submissions.iter().map(|data| data.unzoned.len());
        let fits = backlog::admit(self.client, (zones + unzoned.sum::<usize>()) * ZONE_BYTES);
        if let Some(notice) = heaps::take_notice() {
            sink_context::notice(notice);
        }
        if !fits {
            let notice = "Tracy's viewer does not keep up, so it misses GPU zones, events and the \
                          fields of CPU zones; use fewer zones and shorter fields";
            sink_context::notice(notice.to_owned());
            sink_context::record_behind(zones);
            return Ok(());
        }
        memory::repeat(self.client);
        self.frames.plot_gpu_time(frame);
        for queue in frame.busy_queues() {
            let mut tracks = TRACKS.lock();
            // Tracks are made even with no viewer, so that few are made just as one connects.
            let index = choose(&mut tracks, self.client, queue);
            let track = &mut tracks[index];
            track.assign_to(self.client, queue);
            track.send(self.client, queue);
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        gpu_thread::flush();
        Ok(())
    }
}

/// The index of the track for `queue`. In order of preference: its own, that of a destroyed queue
/// of the same name, a new one, or the one that has been idle longest.
fn choose(tracks: &mut Vec<GpuTrack>, client: Client, queue: Queue<'_>) -> usize {
    let start = queue.busy_ranges().next().map(|work| work.start);
    let inherits = |track: &GpuTrack| {
        track.is_abandoned() && track.name == queue.name() && Some(track.last_sent) <= start
    };
    let own = tracks.iter().position(|track| track.owner == queue.id());
    if let Some(index) = own.or_else(|| tracks.iter().position(inherits)) {
        return index;
    }
    if tracks.len() < MAX_TRACKS {
        tracks.push(GpuTrack::new(client, FIRST_ID - tracks.len() as u8, queue));
        return tracks.len() - 1;
    }
    let rank = |track: &GpuTrack| {
        let busy = Some(track.last_sent) > start;
        let misnamed = track.name != queue.name() && track.name != SHARED_NAME;
        (busy, !track.is_abandoned(), misnamed, track.last_sent)
    };
    let indices = 0..tracks.len();
    indices.min_by_key(|&i| rank(&tracks[i])).unwrap_or(0)
}

/// A GPU context in Tracy, with the Vulkan queue whose zones it shows at present.
struct GpuTrack {
    context: GpuContext,
    owner: QueueId,
    /// Has no strong references once the owner's device is destroyed and its frames are dropped.
    alive: Weak<QueueInfo>,
    name: String,
    /// How many names the track has been given.
    names: u8,
    delay: TimePlot,
    /// The last time that was sent.
    last_sent: Instant,
}

impl GpuTrack {
    fn new(client: Client, id: u8, queue: Queue<'_>) -> Self {
        let context = gpu_thread::new_context(client, id, || nanos(Instant::now()));
        context.set_name(queue.name());
        Self {
            context,
            owner: queue.id(),
            alive: Weak::new(),
            name: queue.name().to_owned(),
            names: 1,
            delay: client.new_time_plot(DELAY, Some(queue.name())),
            last_sent: *EPOCH,
        }
    }

    fn is_abandoned(&self) -> bool {
        self.alive.strong_count() == 0
    }

    fn assign_to(&mut self, client: Client, queue: Queue<'_>) {
        // A track has one name, which must also be true of the zones that it holds already.
        if self.name != queue.name() && self.name != SHARED_NAME {
            if self.owner != queue.id() {
                self.rename(client, SHARED_NAME);
            } else if self.names < MAX_NAMES {
                self.rename(client, queue.name());
            }
        }
        self.owner = queue.id();
        if let Some(last) = queue.submissions.last() {
            self.alive = Arc::downgrade(&last.queue);
        }
    }

    fn rename(&mut self, client: Client, name: &str) {
        self.context.set_name(name);
        self.delay = client.new_time_plot(DELAY, Some(name));
        name.clone_into(&mut self.name);
        self.names += 1;
    }

    /// Sends the queue's zones. An end or a time without its begin crashes a viewer that has just
    /// connected. So the connection is checked before each event, and after a break the rest is
    /// dropped.
    fn send(&mut self, client: Client, queue: Queue<'_>) -> Option<()> {
        let collecting = || {
            FRAME_MARKS.give();
            client.is_collecting().then_some(())
        };
        collecting()?;
        self.sync();
        // Tracy puts a point at the time of the call, so a frame's several points would stack.
        let delays = queue.all_submissions().map(Submission::work_delay);
        self.delay.add(delays.max()?);
        // By depth, the own or inherited colours of the last zone and its ancestors.
        let mut colors = Vec::new();
        for submission in queue.all_submissions() {
            fit(submission, &mut self.last_sent, |event| match event {
                TrackEvent::Begin(zone) => {
                    colors.truncate(zone.depth());
                    let color = zone.color().or_else(|| *colors.last()?);
                    colors.push(color);
                    let location = locate_gpu(zone, color);
                    collecting().map(|()| self.context.begin(location))
                }
                TrackEvent::BeginUnzoned => collecting().map(|()| self.context.begin(&UNZONED)),
                TrackEvent::End => collecting().map(|()| self.context.end()),
                TrackEvent::Time(at) => {
                    let at = nanos(at);
                    collecting().map(|()| self.context.time(at))
                }
            })?;
        }
        Some(())
    }

    /// Tells Tracy what the track's clock reads now. This is repeated in each frame, as Tracy's
    /// clock drifts from `Instant`, and a new viewer has heard no earlier reading.
    fn sync(&self) {
        // The reading is off by up to the length of the call, so a slow call is repeated.
        for _ in 0..8 {
            let before = Instant::now();
            self.context.sync(nanos(before));
            if before.elapsed() < Duration::from_micros(2) {
                return;
            }
        }
    }
}
