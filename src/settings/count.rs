//! How far a run has come, and a sink that stops at its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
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
    /// The end of the first frame after the warm-up. Until then, that of the last frame of the
    /// warm-up, or else of the first frame with work.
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
        if (is_counted && self.frames - 1 <= self.warm_up)
            || (self.start.is_none() && frame.has_own_work())
        {
            self.start = Some(frame.cpu_end());
        }
    }

    /// Whether this much has passed since the warm-up.
    ///
    /// A program may pause in its warm-up to compile shaders, but it may also never render again.
    /// So during the warm-up, a limit in time is at least [`LOADING`].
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
///
/// The flush before the profiler ends the process ends the run too. A benchmark that got further
/// frames would save itself again, as unfinished.
pub(super) struct Until<S> {
    sink: S,
    count: FrameCount,
    length: Option<Length>,
    is_process_ending: Arc<AtomicBool>,
    had_last_flush: bool,
}

impl<S> Until<S> {
    pub(super) fn new(
        sink: S,
        warm_up: u64,
        length: Option<Length>,
        is_process_ending: &Arc<AtomicBool>,
    ) -> Self {
        Self {
            sink,
            count: FrameCount::new(warm_up),
            length,
            is_process_ending: is_process_ending.clone(),
            had_last_flush: false,
        }
    }
}

impl<S: Sink> Sink for Until<S> {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self.count.restart_for(frame);
        let has_reached = |length| self.count.has_reached(length, frame.cpu_end());
        if self.had_last_flush || self.length.is_some_and(has_reached) {
            return Ok(());
        }
        self.count.add(frame);
        self.sink.frame(frame)
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        self.had_last_flush = self.is_process_ending.load(Relaxed);
        self.sink.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture;
    use crate::sink::Benchmark;

    #[test]
    fn only_the_flush_that_precedes_the_end_of_the_process_ends_a_run() {
        let (benchmark, is_ending) = (Benchmark::new().warm_up(0), Arc::default());
        let mut sink = Until::new(benchmark.clone(), 0, None, &is_ending);
        for index in 0..3 {
            is_ending.store(index > 0, Relaxed);
            (sink.frame(&fixture::frame(index, &[(0, "pass", 0, 10)]))).unwrap();
            sink.flush().unwrap();
        }
        assert_eq!(benchmark.summary().frame_count(), 2);
    }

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
        assert!(!count.has_reached(limit, frames[1].cpu_end() + seconds(1)));
        assert!(count.has_reached(limit, frames[2].cpu_end() + seconds(1)));
    }
}
