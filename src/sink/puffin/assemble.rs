//! Decides when a frame is whole, and puts its lanes together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use puffin::{FrameData, NanoSecond, ScopeDetails, ScopeId, ThreadInfo};

use super::gpu::queue_lane;
use super::hook::PuffinHook;
use super::lane::{Clock, Lane, Window};
use super::scopes::{Scopes, Text};
use super::tap::Tap;
use super::threads::Threads;
use super::{Outputs, Puffin};
use crate::model::SinkError;
use crate::model::{Frame, Queue};
use crate::sink::Sink;

/// How many frames wait for an application that has called `new_frame` to call it again.
pub(super) const PATIENCE: usize = 16;

pub(super) struct PuffinSink {
    hook: Arc<PuffinHook>,
    tap: Tap,
    outputs: Outputs,
    stretch_frames: bool,
    clock: Clock,
    scopes: Scopes,
    threads: Threads,
    frame_scope: ScopeId,
    /// Frames that wait for the application's own scopes.
    held: VecDeque<Frame>,
    /// Where the last frame ended.
    reached: Option<NanoSecond>,
    /// A viewer forgets all it has when an index does not rise.
    next_index: u64,
    is_paused: bool,
    /// Whether the application ends frames.
    is_paced: bool,
    started: Instant,
}

impl PuffinSink {
    pub(super) fn new(hook: Arc<PuffinHook>, puffin: Puffin) -> Self {
        let mut scopes = Scopes::default();
        let frame = ScopeDetails::from_scope_name("CPU frame").with_function_name("tracing_vulkan");
        Self {
            hook,
            tap: Tap::install(),
            outputs: puffin.outputs,
            stretch_frames: puffin.stretch_frames,
            clock: Clock::measure(),
            frame_scope: scopes.table.add(frame),
            scopes,
            threads: Threads::default(),
            held: VecDeque::new(),
            reached: None,
            next_index: 0,
            is_paused: false,
            is_paced: false,
            started: Instant::now(),
        }
    }

    /// When the oldest held frame's scopes have been reported. One around the call that ends a
    /// frame is reported only during the next.
    fn settled(&self) -> Option<Instant> {
        let next = usize::from(!self.held.front()?.is_partial());
        self.held.get(next).map(Frame::cpu_end)
    }

    fn gather(&mut self, until: Instant) {
        // A thread gets its reader before it reports its identity scope. Taking the scopes first
        // therefore finds a reader for each of them.
        let reported = self.tap.take(until);
        self.threads
            .add_threads(self.hook.buffers.take_new_readers());
        if self.threads.add_reported(reported, &mut self.scopes) {
            self.tap.request_names();
        }
    }

    fn advance(&mut self, start: Instant, end: Instant) -> Window {
        let start = self.clock.nanos(start).max(self.reached.unwrap_or(0));
        let end = self.clock.nanos(end).max(start);
        self.reached = Some(end);
        Window { start, end }
    }

    fn publish_oldest(&mut self, settled: Instant) -> Result<(), SinkError> {
        let Some(frame) = self.held.pop_front() else {
            return Ok(());
        };
        self.gather(settled);
        let window = self.advance(frame.cpu_start(), frame.cpu_end());
        let mut lanes = self.threads.lanes(window, &mut self.scopes);
        self.is_paused ^= self.hook.take_pause_toggle(frame.index());
        if self.is_paused {
            return Ok(());
        }
        let queues = frame.queues();
        lanes.extend(queues.map(|queue| queue_lane(queue, self.clock, &mut self.scopes)));

        let mut notes = notes(&frame);
        let mut range = window;
        let roots = frame.queues().flat_map(Queue::punctual_roots);
        let gpu_end = roots.map(|root| self.clock.nanos(root.end())).max();
        if let Some(gpu_end) = gpu_end.filter(|&end| end > window.end) {
            // A partial frame has no frame time to keep true.
            if self.stretch_frames || frame.is_partial() {
                range.end = gpu_end;
            } else {
                notes.add("the GPU ends later: zoom out");
            }
        }
        lanes.push(self.frame_lane(window, notes));
        self.send(frame.index(), lanes, range)
    }

    /// In a program that ends no frames, none carries the spans after its last submission.
    fn publish_rest(&mut self, now: Instant) -> Result<(), SinkError> {
        self.gather(now);
        if !self.threads.has_news() {
            return Ok(());
        }
        let window = self.advance(self.started, now);
        let mut lanes = self.threads.lanes(window, &mut self.scopes);
        lanes.push(self.frame_lane(window, Text("partial".to_owned())));
        self.send(self.next_index, lanes, window)
    }

    fn frame_lane(&mut self, window: Window, mut notes: Text) -> (ThreadInfo, Lane) {
        let left_out =
            self.hook.buffers.take_dropped() + std::mem::take(&mut self.threads.left_out);
        if left_out > 0 {
            notes.add(format_args!("CPU scopes left out: {left_out}"));
        }
        let mut lane = Lane::default();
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
        lanes: Vec<(ThreadInfo, Lane)>,
        range: Window,
    ) -> Result<(), SinkError> {
        let index = index.max(self.next_index);
        self.next_index = index + 1;
        let lanes = lanes.into_iter();
        let streams = lanes.map(|(info, lane)| (info, lane.finish(range)));
        let names = std::mem::take(&mut self.scopes.table.new);
        let frame = FrameData::new(index, streams.collect(), names, false)
            .map_err(|error| format!("puffin refused frame {index}: {error:?}"))?;
        self.outputs.send(frame, &self.scopes.table.all)
    }
}

fn notes(frame: &Frame) -> Text {
    let mut notes = Text::default();
    if frame.is_partial() {
        notes.add("partial");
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
        self.is_paced |= !frame.is_partial();
        self.held.push_back(frame.clone());
        if self.held.len() > PATIENCE {
            self.tap.take_over();
        }
        if !self.tap.application_cuts() && !self.tap.has_cut_since(frame.cpu_end()) {
            self.tap.cut();
        }
        let mut result = Ok(());
        while let Some(settled) = self.settled().filter(|&at| self.tap.has_cut_since(at)) {
            result = result.and(self.publish_oldest(settled));
        }
        result
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        let now = Instant::now();
        let newest = self.held.back().map(Frame::cpu_end);
        if !self.tap.application_cuts() || newest.is_some_and(|end| !self.tap.has_cut_since(end)) {
            self.tap.cut();
        }
        let mut result = Ok(());
        while !self.held.is_empty() {
            result = result.and(self.publish_oldest(now));
        }
        if !self.is_paced {
            result = result.and(self.publish_rest(now));
        }
        result.and(self.outputs.flush())
    }
}
