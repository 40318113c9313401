//! Decides when a frame is whole, and puts its lanes together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use puffin::{FrameData, NanoSecond, ScopeDetails, ScopeId, ThreadInfo};

use super::global::GlobalScopes;
use super::gpu::queue_lane;
use super::hook::PuffinHook;
use super::scopes::{ScopeRegistry, ScopeText};
use super::stream::{LaneWriter, PuffinClock, TimeRange};
use super::threads::ThreadLanes;
use super::{Destinations, Puffin};
use crate::model::SinkError;
use crate::model::{Frame, Queue};
use crate::sink::Sink;

/// How many frames may wait for the application to call puffin's `new_frame` again. After that, the
/// sink makes the call itself.
const MAX_HELD_FRAMES: usize = 16;
const MAX_HELD_BYTES: usize = 256 << 20;

/// Holds each frame until the CPU scopes of its time have arrived, then sends it as a puffin frame.
pub(super) struct PuffinSink {
    hook: Arc<PuffinHook>,
    global: GlobalScopes,
    destinations: Destinations,
    stretch_frames: bool,
    clock: PuffinClock,
    scopes: ScopeRegistry,
    threads: ThreadLanes,
    frame_scope: ScopeId,
    /// Frames that wait for the application's own scopes.
    held: VecDeque<Frame>,
    /// When the last published frame ended.
    last_end: Option<NanoSecond>,
    /// The lowest index that the next frame may have. A viewer forgets all its frames when an index
    /// does not rise.
    next_index: u64,
    is_paused: bool,
    /// Whether any frame so far was ended by the application, and not by a flush or a limit.
    application_ends_frames: bool,
    started: Instant,
}

impl PuffinSink {
    pub(super) fn new(hook: Arc<PuffinHook>, puffin: Puffin) -> Self {
        let mut scopes = ScopeRegistry::default();
        let frame = ScopeDetails::from_scope_name("CPU frame").with_function_name("tracing_vulkan");
        Self {
            hook,
            global: GlobalScopes::install(),
            destinations: puffin.destinations,
            stretch_frames: puffin.stretch_frames,
            clock: PuffinClock::measure(),
            frame_scope: scopes.table.add(frame),
            scopes,
            threads: ThreadLanes::default(),
            held: VecDeque::new(),
            last_end: None,
            next_index: 0,
            is_paused: false,
            application_ends_frames: false,
            started: Instant::now(),
        }
    }

    /// The time by which all puffin scopes of the oldest held frame have been reported, once it is
    /// known. That is the end of the next frame, as a scope around the call that ends a frame
    /// closes only after the call.
    fn scopes_due(&self) -> Option<Instant> {
        let next = usize::from(!self.held.front()?.is_partial());
        self.held.get(next).map(Frame::cpu_end)
    }

    fn gather(&mut self, until: Instant) {
        // A thread gets its reader before it reports its identity scope. Taking the scopes first
        // therefore finds a reader for each of them.
        let reported = self.global.take(until);
        self.threads
            .add_threads(self.hook.buffers.take_new_readers());
        if self.threads.add_reported(reported, &mut self.scopes) {
            self.global.request_names();
        }
    }

    /// The next frame's time on puffin's clock. It never overlaps that of the frame before.
    fn advance(&mut self, start: Instant, end: Instant) -> TimeRange {
        let start = self.clock.nanos(start).max(self.last_end.unwrap_or(0));
        let end = self.clock.nanos(end).max(start);
        self.last_end = Some(end);
        TimeRange { start, end }
    }

    fn publish_oldest(&mut self, scopes_due: Instant) -> Result<(), SinkError> {
        let Some(frame) = self.held.pop_front() else {
            return Ok(());
        };
        self.gather(scopes_due);
        let window = self.advance(frame.cpu_start(), frame.cpu_end());
        let mut lanes = self.threads.lanes(window, &mut self.scopes);
        self.is_paused ^= self.hook.take_pause_toggle(frame.index());
        if self.is_paused {
            return Ok(());
        }
        let queues = frame.busy_queues();
        lanes.extend(queues.map(|queue| queue_lane(queue, self.clock, &mut self.scopes)));

        let mut notes = notes(&frame);
        let mut range = window;
        let work = frame.busy_queues().flat_map(Queue::punctual_work);
        let gpu_end = work.map(|work| self.clock.nanos(work.end)).max();
        if let Some(gpu_end) = gpu_end.filter(|&end| end > window.end) {
            // The length of a partial frame means nothing, so stretching it falsifies no figure.
            if self.stretch_frames || frame.is_partial() {
                range.end = gpu_end;
            } else {
                notes.add("the GPU ends later: zoom out");
            }
        }
        lanes.push(self.frame_lane(window, notes));
        self.send(frame.index(), lanes, range)
    }

    /// Sends the CPU scopes since the last frame as a frame of their own. In a program that ends no
    /// frames, nothing else would show the spans after its last submission.
    fn publish_rest(&mut self, now: Instant) -> Result<(), SinkError> {
        self.gather(now);
        if !self.threads.has_unshown_scopes() {
            return Ok(());
        }
        let window = self.advance(self.started, now);
        let mut lanes = self.threads.lanes(window, &mut self.scopes);
        lanes.push(self.frame_lane(window, ScopeText("partial".to_owned())));
        self.send(self.next_index, lanes, window)
    }

    fn frame_lane(&mut self, window: TimeRange, mut notes: ScopeText) -> (ThreadInfo, LaneWriter) {
        let left_out =
            self.hook.buffers.take_dropped() + std::mem::take(&mut self.threads.left_out);
        if left_out > 0 {
            notes.add(format_args!("CPU scopes left out: {left_out}"));
        }
        let mut lane = LaneWriter::default();
        lane.begin(self.frame_scope, &notes, window.start);
        lane.end(window.end);
        let info = ThreadInfo {
            start_time_ns: None,
            name: "Frames".to_owned(),
        };
        (info, lane)
    }

    fn send(
        &mut self,
        index: u64,
        lanes: Vec<(ThreadInfo, LaneWriter)>,
        range: TimeRange,
    ) -> Result<(), SinkError> {
        let index = index.max(self.next_index);
        self.next_index = index + 1;
        let lanes = lanes.into_iter();
        let streams = lanes.map(|(info, lane)| (info, lane.finish(range)));
        let names = std::mem::take(&mut self.scopes.table.new);
        let frame = FrameData::new(index, streams.collect(), names, false)
            .map_err(|error| format!("puffin refused frame {index}: {error:?}"))?;
        self.destinations.send(frame, &self.scopes.table.all)
    }
}

fn notes(frame: &Frame) -> ScopeText {
    let mut notes = ScopeText::default();
    if frame.is_partial() {
        notes.add("partial");
    }
    if frame.is_remainder() {
        notes.add("the rest of a partial frame");
    }
    if !frame.is_fully_timed() {
        notes.add("not fully timed");
    }
    if frame.lost_zones() > 0 {
        notes.add(format_args!("zones lost: {}", frame.lost_zones()));
    }
    notes
}

impl Sink for PuffinSink {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self.application_ends_frames |= !frame.is_partial();
        self.held.push_back(frame.joined());
        let bytes: usize = self.held.iter().map(Frame::heap_bytes).sum();
        if self.held.len() > MAX_HELD_FRAMES || bytes > MAX_HELD_BYTES {
            self.global.take_over();
        }
        if !self.global.application_cuts() && !self.global.has_cut_since(frame.cpu_end()) {
            self.global.cut();
        }
        let mut result = Ok(());
        while let Some(scopes_due) = self
            .scopes_due()
            .filter(|&at| self.global.has_cut_since(at))
        {
            result = result.and(self.publish_oldest(scopes_due));
        }
        result
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        let now = Instant::now();
        let newest = self.held.back().map(Frame::cpu_end);
        if !self.global.application_cuts()
            || newest.is_some_and(|end| !self.global.has_cut_since(end))
        {
            self.global.cut();
        }
        let mut result = Ok(());
        while !self.held.is_empty() {
            result = result.and(self.publish_oldest(now));
        }
        if !self.application_ends_frames {
            result = result.and(self.publish_rest(now));
        }
        result.and(self.destinations.flush())
    }
}
