//! Turns CPU spans and frames into the events of one file.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::events::{EventBuffer, FORMAT, Process, Track};
use super::flows::Flows;
use super::gaps::GapTracks;
use super::gpu::QueueTracks;
use super::hook::PerfettoHook;
use super::thread::ThreadTrack;
use crate::engine::health::panic_text;
use crate::model::{Error, Frame, QueueId, SinkError};
use crate::sink::append_file::AppendFile;

/// What the buffer of events keeps of its memory after a large write.
const KEPT_BYTES: usize = 4 << 20;
/// Past this many queues, as when devices come and go, all are forgotten. Those that are still in
/// use go on in new tracks.
pub(super) const MAX_QUEUES: usize = 4096;

/// One trace file, with the state of its tracks and the events that wait to be written.
pub(super) struct Trace {
    file: AppendFile,
    pub events: EventBuffer,
    flows: Flows,
    frames: Track,
    frames_named: bool,
    queues: FxHashMap<QueueId, QueueTracks>,
    gaps: GapTracks,
    hook: Option<Arc<PerfettoHook>>,
    threads: Vec<ThreadTrack>,
    /// The first error in writing CPU spans, kept for the next flush to return.
    failure: Option<Error>,
    dropped_spans: u64,
}

impl Trace {
    pub(super) fn create(path: &Path, epoch: Instant) -> Result<Self, Error> {
        let file = AppendFile::create(path, &FORMAT)?;
        let mut events = EventBuffer::new(epoch);
        let frames = events.new_track(Process::Cpu);
        Ok(Self {
            file,
            events,
            flows: Flows::default(),
            frames,
            frames_named: false,
            queues: FxHashMap::default(),
            gaps: GapTracks::default(),
            hook: None,
            threads: Vec::new(),
            failure: None,
            dropped_spans: 0,
        })
    }

    pub(super) fn read_spans_from(&mut self, hook: Arc<PerfettoHook>) {
        self.hook = Some(hook);
    }

    pub(super) fn write_spans(&mut self) {
        if let Err(error) = self.write(Self::add_spans) {
            self.failure.get_or_insert(error);
        }
    }

    pub(super) fn write_frame(&mut self, frame: &Frame) -> Result<(), Error> {
        self.file.announce_name();
        self.write(|trace| trace.add_frame(&frame.joined()))
    }

    fn add_frame(&mut self, frame: &Frame) {
        // The spans go first, so that the arrows have somewhere to start.
        self.add_spans();
        self.events
            .start('X', self.frames, frame.cpu_start())
            .time("dur", frame.cpu_end() - frame.cpu_start())
            .put("cat", "frame")
            .put("name", format_args!("frame {}", frame.index()))
            .args()
            .time("gpu_time_us", frame.gpu_time())
            .put("verdict", format_args!("{}", frame.verdict()))
            .time("unzoned_time_us", frame.unzoned_time())
            .put("lost_zones", frame.lost_zones())
            .put("lost_command_buffers", frame.lost_command_buffers())
            .flag("partial", frame.is_partial())
            .flag("remainder", frame.is_remainder())
            .flag("not_fully_timed", !frame.is_fully_timed());
        if self.queues.len() > MAX_QUEUES {
            self.queues.clear();
            self.gaps.forget_queues();
        }
        for queue in frame.busy_queues() {
            let tracks = self.queues.entry(queue.id()).or_default();
            tracks.write(queue, frame.index(), &mut self.flows, &mut self.events);
        }
        for queue in frame.busy_queues() {
            let work_track = |queue| self.queues.get(&queue)?.first();
            self.gaps.write(queue, work_track, &mut self.events);
        }
    }

    pub(super) fn flush(&mut self) -> Result<(), SinkError> {
        self.file.announce_name();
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
        let Some(hook) = &self.hook else { return };
        hook.heaps.write(self.frames, &mut self.events);
        for reader in hook.spans.take_new_readers() {
            (self.threads).push(ThreadTrack::new(reader, &mut self.events));
        }
        let now = Instant::now();
        self.threads.retain_mut(|thread| {
            thread.add_spans(now, &mut self.flows, &mut self.events);
            !thread.is_finished()
        });

        let dropped = hook.spans.take_dropped();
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

    /// Writes the events that `add` makes: all of them, or after a failure or a panic, none.
    pub(super) fn write(&mut self, add: impl FnOnce(&mut Self)) -> Result<(), Error> {
        let written = match catch_unwind(AssertUnwindSafe(|| add(self))) {
            // With no event to write, an earlier run's trace stays.
            Ok(()) if self.events.bytes.is_empty() => Ok(()),
            Ok(()) => {
                if !std::mem::replace(&mut self.frames_named, true) {
                    self.events.name_track(self.frames, "Frames");
                }
                self.file.append(&mut self.events.bytes)
            }
            Err(panic) => {
                self.events.bytes.clear();
                let cause = format!("the writer panicked: {}", panic_text(&*panic));
                Err(self.file.write_error(io::Error::other(cause)))
            }
        };
        self.events.bytes.shrink_to(KEPT_BYTES);
        if written.is_ok() {
            self.threads.iter_mut().for_each(ThreadTrack::note_written);
        } else {
            self.start_over();
        }
        written
    }

    /// After events were lost, keeps later ones from relying on them: tracks are named again, open
    /// slices are closed, and no arrow starts at a lost span.
    fn start_over(&mut self) {
        self.flows.forget();
        self.gaps.forget_names();
        self.frames_named = false;
        self.queues.values_mut().for_each(QueueTracks::forget_name);
        for thread in &mut self.threads {
            thread.start_over(&mut self.events);
        }
    }
}
