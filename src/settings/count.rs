//! How far a run has come, and a sink that stops at its end.

use std::time::{Duration, Instant};

use super::words::Length;
use crate::analysis::FrameStatus;
use crate::model::{Frame, RunEnding, SinkError};
use crate::sink::Sink;

/// How long a program that shows no progress is taken to be loading.
pub(super) const LOADING: Duration = Duration::from_secs(30);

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
    ///
    /// A program may pause in its warm-up to compile shaders, but it may also never render again.
    /// So until a frame has been measured, a limit in time is at least [`LOADING`].
    pub(super) fn has_reached(&self, length: Length, now: Instant) -> bool {
        match length {
            Length::Frames(frames) => self.frames >= self.warm_up.saturating_add(frames),
            Length::Time(time) => {
                let is_warming_up = (1..=self.warm_up).contains(&self.frames);
                let time = if is_warming_up {
                    time.max(LOADING)
                } else {
                    time
                };
                self.start.is_some_and(|start| now - start >= time)
            }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture;

    #[test]
    fn a_pause_in_the_warm_up_does_not_use_up_a_limit_in_time() {
        let seconds = Duration::from_secs;
        let (mut count, limit) = (FrameCount::new(2), Length::Time(seconds(1)));
        let frames = [0, 1, 2].map(|index| fixture::frame(index, &[(0, "pass", 0, 10)]));
        for frame in &frames[..2] {
            count.add(frame);
            assert!(!count.has_reached(limit, frame.cpu_end() + seconds(5)));
            assert!(count.has_reached(limit, frame.cpu_end() + seconds(30)));
        }
        count.add(&frames[2]);
        assert!(!count.has_reached(limit, frames[2].cpu_end()));
        assert!(count.has_reached(limit, frames[1].cpu_end() + seconds(1)));
    }
}
