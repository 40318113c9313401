//! Ends the process, and keeps its results through a sudden end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use crate::engine::shared::ProfilerShared;
use crate::settings::signals::{self, Signals};
use crate::settings::status::StatusFile;
use crate::sink::Benchmark;

/// A process that is exiting flushes by itself, and no signal of ours may cut that short.
pub(super) const EXIT_TIME: Duration = Duration::from_secs(10);

pub(super) struct Guard {
    /// With `flush-on-signal`, the benchmarks that are to outlast a sudden end.
    benchmarks: Option<Vec<Benchmark>>,
    signals: Option<Signals>,
    /// Tells the benchmarks that the next flush is the last.
    is_ending: Arc<AtomicBool>,
    /// The frames at the last call of `protect`, and at the last save.
    seen_frames: u64,
    saved_frames: u64,
}

impl Guard {
    pub(super) fn new(benchmarks: Option<Vec<Benchmark>>, is_ending: Arc<AtomicBool>) -> Self {
        Self {
            // On Windows, handlers stand in a chain, so an early one is in nobody's way.
            signals: (cfg!(windows) && benchmarks.is_some()).then(Signals::delay),
            benchmarks,
            is_ending,
            seen_frames: 0,
            saved_frames: 0,
        }
    }

    pub(super) fn catch_signals(&mut self) {
        self.signals.get_or_insert_with(Signals::delay);
    }

    pub(super) fn has_caught(&self) -> bool {
        self.signals.as_ref().is_some_and(Signals::has_caught)
    }

    /// Call this now and then once the program has done work, with its frames so far.
    pub(super) fn protect(&mut self, frames: u64) {
        if self.benchmarks.is_none() {
            return;
        }
        // The handlers come this late as some libraries add theirs only where there is none.
        self.catch_signals();
        // No signal comes before `_exit`, so a young run and one that has paused are saved early.
        let has_paused = std::mem::replace(&mut self.seen_frames, frames) == frames;
        if has_paused || frames > self.saved_frames + self.saved_frames / 2 {
            self.saved_frames = frames;
            self.save(false);
        }
    }

    /// Flushes, and then lets the signal that was caught end the process, or else ends it.
    pub(super) fn end_process(&mut self, profiler: &ProfilerShared, status: Option<&StatusFile>) {
        let has_crashed = || self.signals.as_ref().is_some_and(Signals::has_crashed);
        // A thread that crashed in a submit holds the flush up for too long.
        if has_crashed() {
            self.save(true);
        }
        // On Windows, a program may outlive what was caught.
        (self.is_ending).store(!(cfg!(windows) && self.has_caught()), Relaxed);
        profiler.flusher.flush_quietly();
        // The program may have crashed meanwhile, or begun to exit.
        if has_crashed() {
            self.save(true);
        } else if profiler.frames.is_stopped() {
            std::thread::sleep(EXIT_TIME);
        }
        if !self.signals.take().is_some_and(|it| it.has_caught()) {
            status.inspect(|status| status.update(|status| status.was_ended = true));
            signals::terminate();
        }
    }

    fn save(&self, has_crashed: bool) {
        (self.benchmarks.iter().flatten()).for_each(|benchmark| benchmark.save_so_far(has_crashed));
    }
}
