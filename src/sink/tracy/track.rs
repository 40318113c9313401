//! Gives each queue a GPU track, and sends its zones there.

use std::ffi::CStr;
use std::sync::{Arc, LazyLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::client::{Client, Context, leak};
use super::fit::{Event, fit};
use super::location::locate;
use crate::model::SinkError;
use crate::model::{Frame, Queue, QueueId, QueueInfo};
use crate::sink::Sink;

/// Tracy has 255 contexts and frees none. Other code counts its ids up from 0, so ours count down.
const FIRST_ID: u8 = 254;
const MAX_TRACKS: usize = 128;

/// The client never frees a name.
const MAX_NAMES: u8 = 16;
const SHARED_NAME: &str = "several queues";

/// The zero of every track's clock.
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
static TRACKS: Mutex<Vec<Track>> = Mutex::new(Vec::new());

fn nanos(at: Instant) -> i64 {
    at.saturating_duration_since(*EPOCH).as_nanos() as i64
}

pub(crate) struct TracySink(Client);

impl TracySink {
    pub(super) fn new(client: Client) -> Self {
        LazyLock::force(&EPOCH);
        Self(client)
    }
}

impl Sink for TracySink {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        for queue in frame.queues() {
            let mut tracks = TRACKS.lock();
            // Also with no viewer, so that tracks are not all created just as one connects.
            let index = choose(&mut tracks, self.0, queue);
            let track = &mut tracks[index];
            track.hand_to(queue);
            track.send(self.0, queue);
        }
        Ok(())
    }
}

/// The queue's own track, or that of a namesake that is gone, or a new one, or the longest idle.
fn choose(tracks: &mut Vec<Track>, client: Client, queue: Queue<'_>) -> usize {
    let start = queue.zones().next().map(|zone| zone.start());
    let inherits = |track: &Track| {
        track.is_abandoned() && track.name == queue.name() && Some(track.reached) <= start
    };
    let own = tracks.iter().position(|track| track.owner == queue.id());
    if let Some(index) = own.or_else(|| tracks.iter().position(inherits)) {
        return index;
    }
    if tracks.len() < MAX_TRACKS {
        tracks.push(Track::new(client, FIRST_ID - tracks.len() as u8, queue));
        return tracks.len() - 1;
    }
    let rank = |track: &Track| {
        let busy = Some(track.reached) > start;
        let misnamed = track.name != queue.name() && track.name != SHARED_NAME;
        (busy, !track.is_abandoned(), misnamed, track.reached)
    };
    let indices = 0..tracks.len();
    indices.min_by_key(|&i| rank(&tracks[i])).unwrap_or(0)
}

struct Track {
    context: Context,
    owner: QueueId,
    /// Dead once the device is destroyed and its frames are dropped.
    alive: Weak<QueueInfo>,
    name: String,
    names: u8,
    plot: &'static CStr,
    /// The last time that was sent.
    reached: Instant,
}

impl Track {
    fn new(client: Client, id: u8, queue: Queue<'_>) -> Self {
        // Just after it accepts a viewer, an on-demand client replays the contexts that exist. One
        // that is created in between would arrive twice.
        if client.is_connected() {
            std::thread::sleep(Duration::from_millis(10));
        }
        let mut track = Self {
            context: client.new_context(id, nanos(Instant::now())),
            owner: queue.id(),
            alive: Weak::new(),
            name: String::new(),
            names: 0,
            plot: c"",
            reached: *EPOCH,
        };
        track.rename(queue.name());
        track
    }

    fn is_abandoned(&self) -> bool {
        self.alive.strong_count() == 0
    }

    fn hand_to(&mut self, queue: Queue<'_>) {
        // A track has one name, which must also be true of the zones that it holds already.
        if self.name != queue.name() && self.name != SHARED_NAME {
            if self.owner != queue.id() {
                self.rename(SHARED_NAME);
            } else if self.names < MAX_NAMES {
                self.rename(queue.name());
            }
        }
        self.owner = queue.id();
        if let Some(last) = queue.submissions.last() {
            self.alive = Arc::downgrade(&last.queue);
        }
    }

    fn rename(&mut self, name: &str) {
        self.context.set_name(name);
        self.plot = leak(&format!("Submit to execution (ms): {name}"));
        name.clone_into(&mut self.name);
        self.names += 1;
    }

    /// An end or a time without its begin crashes a viewer. So the connection is checked before
    /// each event, and once it is found missing, the rest is dropped.
    fn send(&mut self, client: Client, queue: Queue<'_>) -> Option<()> {
        let recording = || client.is_recording().then_some(());
        recording()?;
        self.sync();
        for submission in queue.submissions() {
            client.plot(self.plot, submission.delay().as_secs_f64() * 1e3);
            fit(submission, &mut self.reached, |event| match event {
                Event::Begin(zone) => {
                    let location = locate(zone.data().callsite, zone.packed_fields());
                    recording().map(|()| self.context.begin(location))
                }
                Event::End => recording().map(|()| self.context.end()),
                Event::Time(at) => {
                    let at = nanos(at);
                    recording().map(|()| self.context.time(at))
                }
            })?;
        }
        Some(())
    }

    /// Tracy's clock drifts from `Instant`, and a new viewer has heard no earlier sync.
    fn sync(&self) {
        // The length of the call bounds its error, so one that was interrupted is repeated.
        for _ in 0..8 {
            let before = Instant::now();
            self.context.sync(nanos(before));
            if before.elapsed() < Duration::from_micros(2) {
                return;
            }
        }
    }
}
