//! How far a run has come, and a sink that stops at its end.

use std::time::Instant;

use super::words::Length;
use crate::analysis::FrameStatus;
use crate::model::{Frame, RunEnding, SinkError};
use crate::sink::Sink;

/// Counts frames as a benchmark does.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FrameCount {
    /// The frames that are whole and timed, with those of the warm-up.
    pub frames: u64,
    pub ending: RunEnding,
    warm_up: u64,
    /// The end of the warm-up so far, or else of the first frame with work.
    start: Option<Instant>,
}

impl FrameCount {
    pub(super) fn new(warm_up: u64) -> Self {
        Self {
            warm_up,
            ..Self::default()
        }
    }

    fn restart_for(&mut self, frame: &Frame) {
        if self.ending.starts_anew_at(frame) {
            (self.frames, self.start) = (0, None);
        }
    }

    pub(super) fn add(&mut self, frame: &Frame) {
        self.restart_for(frame);
        let is_counted = FrameStatus::of(frame) == FrameStatus::Measured;
        self.frames += u64::from(is_counted);
        if (is_counted && self.frames <= self.warm_up)
            || (self.start.is_none() && frame.has_own_work())
        {
            self.start = Some(frame.cpu_end());
        }
    }

    /// Whether this much has passed since the warm-up.
    pub(super) fn has_reached(&self, length: Length, now: Instant) -> bool {
        match length {
            Length::Frames(frames) => self.frames >= self.warm_up.saturating_add(frames),
            Length::Time(time) => self.start.is_some_and(|start| now - start >= time),
        }
    }
}

/// Passes on the frames of a run of a given length, however many more the program renders.
pub(super) struct Until<S> {
    sink: S,
    count: FrameCount,
    length: Length,
}

impl<S> Until<S> {
    pub(super) fn new(sink: S, warm_up: u64, length: Length) -> Self {
        let count = FrameCount::new(warm_up);
        Self {
            sink,
            count,
            length,
        }
    }
}

impl<S: Sink> Sink for Until<S> {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self.count.restart_for(frame);
        if self.count.has_reached(self.length, frame.cpu_end()) {
            return Ok(());
        }
        self.count.add(frame);
        self.sink.frame(frame)
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        self.sink.flush()
    }
}
