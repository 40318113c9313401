//! A thread's CPU spans as slices.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::events::{EventBuffer, MAX_LEVELS, Process, Track};
use super::flows::Flows;
use crate::engine::frames::CpuSpan;
use crate::model::Frame;
use crate::sink::span_buffer::{SpanEvent, SpanReader};

/// Each event of a thread comes at least this long after the last. At one time, Perfetto sorts ends
/// before begins, so an empty span would end its parent instead of itself.
const STEP: Duration = Duration::from_nanos(1);

/// Adds the frames' creations of pipelines, shaders and memory, to a trace that has no CPU spans.
pub(super) fn add_creations(frames: &[Frame], events: &mut EventBuffer) {
    let mut tracks = FxHashMap::default();
    for creation in frames.iter().flat_map(|frame| &frame.0.creations.longest) {
        let thread = &creation.thread;
        let track = *tracks.entry(thread.id()).or_insert_with(|| {
            let (track, id) = (events.new_track(Process::Cpu), format!("{:?}", thread.id()));
            events.name_track(track, creation.thread_name.as_ref().unwrap_or(&id));
            track
        });
        events
            .start('X', track, creation.start)
            .time("dur", creation.duration)
            .put("cat", "vulkan")
            .put("name", creation.command)
            .args()
            .put("object", &creation.name)
            .put("shaders", &creation.shaders)
            .put("bytes", creation.bytes);
    }
}

/// The track that shows one thread's spans.
pub(super) struct ThreadTrack {
    reader: SpanReader<Instant>,
    track: Track,
    named: bool,
    /// How many slices are open in the file, and how many will be once the events are written.
    open_in_file: usize,
    open: usize,
    /// How many open spans are nested too deeply to have a slice.
    too_deep: usize,
    /// When a slice last began or ended.
    last: Instant,
}

impl ThreadTrack {
    pub(super) fn new(reader: SpanReader<Instant>, events: &mut EventBuffer) -> Self {
        Self {
            track: events.new_track(Process::Cpu),
            named: false,
            open_in_file: 0,
            open: 0,
            too_deep: 0,
            last: reader.since,
            reader,
        }
    }

    pub(super) fn add_spans(
        &mut self,
        until: Instant,
        flows: &mut Flows,
        events: &mut EventBuffer,
    ) {
        let thread = self.reader.thread.id();
        if !std::mem::replace(&mut self.named, true) {
            let id = format!("{thread:?}");
            events.name_track(self.track, self.reader.name.as_ref().unwrap_or(&id));
        }
        while let Some(event) = self.reader.next(until) {
            match event {
                // Perfetto would drop the begin, and take the end for that of an outer span.
                SpanEvent::Begin(..) if self.open == MAX_LEVELS => self.too_deep += 1,
                SpanEvent::End(..) if self.too_deep > 0 => self.too_deep -= 1,
                SpanEvent::Begin(at, span) => {
                    self.last = at.max(self.last + STEP);
                    let mut begin = events.start('B', self.track, self.last);
                    begin
                        .put("cat", span.callsite.target())
                        .put("name", span.packed_fields.name(Some(span.callsite)));
                    if span.id != CpuSpan::OF_CALL {
                        begin.flow("flow_out", flows.enter(span.id, thread, at));
                    }
                    begin
                        .args()
                        .fields(span.packed_fields.fields(Some(span.callsite)));
                    self.open += 1;
                }
                SpanEvent::End(at, amended) if self.open > 0 => {
                    self.last = at.max(self.last + STEP);
                    let mut end = events.start('E', self.track, self.last);
                    // An end's arguments replace its begin's. Its name cannot: Perfetto would look
                    // for an open slice of that name.
                    if let Some(span) = amended {
                        end.args()
                            .fields(span.packed_fields.fields(Some(span.callsite)));
                        if let Some(name) = span.packed_fields.dynamic_name() {
                            end.put("name", name);
                        }
                    }
                    self.open -= 1;
                }
                // `start_over` has closed this span's slice already.
                SpanEvent::End(..) => {}
            }
        }
    }

    /// Whether the thread has ended, and all its spans have been added.
    pub(super) fn is_finished(&self) -> bool {
        self.reader.is_finished()
    }

    /// The events so far have reached the file.
    pub(super) fn note_written(&mut self) {
        self.open_in_file = self.open;
    }

    /// The events since the last write are lost, so this closes the slices that the file has open.
    pub(super) fn start_over(&mut self, events: &mut EventBuffer) {
        (self.named, self.open, self.too_deep) = (false, 0, 0);
        self.last += STEP;
        for _ in 0..self.open_in_file {
            events
                .start('E', self.track, self.last)
                .args()
                .flag("end_lost", true);
        }
    }
}
