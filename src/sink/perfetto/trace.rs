//! Turns CPU spans and frames into the events of one file.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::events::{Events, Side, Track};
use super::file::ArrayFile;
use super::flows::Flows;
use super::gpu::QueueTracks;
use super::spans::{Buffer, Edge, Spans, ThreadSpans};
use crate::model::{Error, SinkError};
use crate::model::{Frame, PackedFields, QueueId};

struct ThreadTrack {
    spans: Arc<ThreadSpans>,
    track: Track,
    named: bool,
    /// The buffer that the thread gets next, so that neither is allocated again.
    spare: Buffer,
    /// How many slices are open in the file, and how many will be once the events are written.
    open_in_file: usize,
    open: usize,
    /// The time of the last edge.
    last: Instant,
}

pub(super) struct Trace {
    file: ArrayFile,
    events: Events,
    flows: Flows,
    frames: Track,
    queues: FxHashMap<QueueId, QueueTracks>,
    spans: Option<Arc<Spans>>,
    threads: Vec<ThreadTrack>,
    /// What the next flush must report.
    failure: Option<Error>,
    dropped_spans: u64,
}

impl Trace {
    pub(super) fn create(path: &Path, epoch: Instant) -> Result<Self, Error> {
        let mut file = ArrayFile::create(path, Events::FIRST)?;
        let mut events = Events::new(epoch);
        let frames = events.new_track(Side::Cpu);
        events.name_track(frames, "Frames");
        file.append(&mut events.bytes)?;
        Ok(Self {
            file,
            events,
            flows: Flows::default(),
            frames,
            queues: FxHashMap::default(),
            spans: None,
            threads: Vec::new(),
            failure: None,
            dropped_spans: 0,
        })
    }

    pub(super) fn follow(&mut self, spans: Arc<Spans>) {
        self.spans = Some(spans);
    }

    pub(super) fn write_spans(&mut self) {
        self.add_spans();
        if let Err(error) = self.commit() {
            self.failure.get_or_insert(error);
        }
    }

    pub(super) fn write_frame(&mut self, frame: &Frame) -> Result<(), Error> {
        // The spans go first, so that the arrows have somewhere to start.
        self.add_spans();
        self.events
            .start('X', self.frames, frame.cpu_start())
            .time("dur", frame.cpu_end() - frame.cpu_start())
            .put("cat", "frame")
            .put("name", format_args!("frame {}", frame.index()))
            .args()
            .time("gpu_time_us", frame.gpu_time())
            .put("lost_zones", frame.lost_zones())
            .flag("partial", frame.is_partial())
            .flag("not_fully_timed", !frame.is_fully_timed());
        for queue in frame.queues() {
            let tracks = self.queues.entry(queue.id()).or_default();
            tracks.write(queue, frame.index(), &mut self.flows, &mut self.events);
        }
        self.commit()
    }

    pub(super) fn flush(&mut self) -> Result<(), SinkError> {
        self.write_spans();
        if let Some(error) = self.failure.take() {
            return Err(error.into());
        }
        match std::mem::take(&mut self.dropped_spans) {
            0 => Ok(()),
            spans => Err(format!(
                "{spans} CPU spans are missing from the trace, as they came faster than it could \
                 be written; filter out the most frequent spans, or use a faster disk"
            )
            .into()),
        }
    }

    fn add_spans(&mut self) {
        let Some(spans) = &self.spans else { return };
        let newcomers = std::mem::take(&mut *spans.newcomers.lock());
        self.threads
            .extend(newcomers.into_iter().map(|spans| ThreadTrack {
                spans,
                track: self.events.new_track(Side::Cpu),
                named: false,
                spare: Buffer::default(),
                open_in_file: 0,
                open: 0,
                last: Instant::now(),
            }));
        self.threads.retain_mut(|thread| {
            // Asked first, as the thread may still add edges and then exit.
            let alive = Arc::weak_count(&thread.spans) > 0;
            thread.add_edges(&mut self.flows, &mut self.events);
            alive
        });

        let dropped = spans.dropped.swap(0, Relaxed);
        if dropped > 0 {
            self.dropped_spans += dropped;
            self.events
                .start('i', self.frames, Instant::now())
                .put("s", "t")
                .put("name", "CPU spans dropped")
                .args()
                .put("spans", dropped);
        }
    }

    fn commit(&mut self) -> Result<(), Error> {
        let written = self.file.append(&mut self.events.bytes);
        if written.is_ok() {
            for thread in &mut self.threads {
                thread.open_in_file = thread.open;
            }
        } else {
            self.start_over();
        }
        written
    }

    /// Keeps later events from relying on those that never reached the file.
    fn start_over(&mut self) {
        self.flows.forget();
        self.queues.values_mut().for_each(QueueTracks::forget_name);
        for thread in &mut self.threads {
            thread.named = false;
            thread.open = 0;
            for _ in 0..thread.open_in_file {
                self.events
                    .start('E', thread.track, thread.last)
                    .args()
                    .flag("end_lost", true);
            }
        }
    }
}

impl ThreadTrack {
    fn add_edges(&mut self, flows: &mut Flows, events: &mut Events) {
        std::mem::swap(&mut *self.spans.buffer.lock(), &mut self.spare);
        let thread = &self.spans.thread;
        if !std::mem::replace(&mut self.named, true) {
            let id = format!("{:?}", thread.id());
            events.name_track(self.track, thread.name().unwrap_or(&id));
        }
        for edge in self.spare.edges.drain(..) {
            match edge {
                Edge::Begin {
                    at,
                    id,
                    callsite,
                    packed_fields,
                } => {
                    let packed_fields = PackedFields(packed_fields.of(&self.spare.bytes));
                    events
                        .start('B', self.track, at)
                        .put("cat", callsite.target())
                        .put("name", packed_fields.name(Some(callsite)))
                        .flow("flow_out", flows.enter(id, thread.id(), at))
                        .args()
                        .fields(packed_fields.fields(Some(callsite)));
                    self.open += 1;
                    self.last = at;
                }
                Edge::End(at) if self.open > 0 => {
                    events.start('E', self.track, at);
                    self.open -= 1;
                    self.last = at;
                }
                // Its slice was closed after a failed write.
                Edge::End(_) => {}
            }
        }
        self.spare.bytes.clear();
    }
}
