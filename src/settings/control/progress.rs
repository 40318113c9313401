//! Counts a program's frames, and says what is due.

use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::Instant;

use parking_lot::Mutex;

use crate::engine::health::HealthLog;
use crate::engine::shared::ProfilerShared;
use crate::engine::threads::own_health;
use crate::model::{Ending, Frame, SinkError};
use crate::settings::count::{FrameCount, LOADING};
use crate::settings::parse::Settings;
use crate::settings::status::StatusFile;
use crate::settings::words::Length;
use crate::sink::Sink;

const STUDY_AFTER: Length = Length::Frames(30);

/// What the [`Counter`] and the `gpu-control` thread share.
pub(super) struct Progress {
    counts: Mutex<Counts>,
    study_after: Option<Length>,
    exit_after: Option<Length>,
    pub status: Option<Arc<StatusFile>>,
    pub thread: OnceLock<Thread>,
}

/// The study and the exit each have a count, as only the exit waits for the warm-up.
#[derive(Clone, Copy)]
struct Counts {
    study: FrameCount,
    exit: FrameCount,
    /// `None` until there has been work.
    gpu_seconds: Option<f64>,
}

#[derive(Default, PartialEq, Eq)]
pub(super) struct Due {
    pub study: bool,
    pub exit: bool,
}

impl Progress {
    pub(super) fn new(settings: &Settings<'_>, status: Option<Arc<StatusFile>>) -> Self {
        let study_after = settings.study_after.unwrap_or(STUDY_AFTER);
        Self {
            counts: Mutex::new(Counts {
                study: FrameCount::new(0),
                exit: FrameCount::new(settings.warm_up()),
                gpu_seconds: None,
            }),
            study_after: settings.study.is_some().then_some(study_after),
            exit_after: settings.exit_after,
            status,
            thread: OnceLock::new(),
        }
    }

    /// `None` until there has been work.
    pub(super) fn frames(&self) -> Option<u64> {
        let counts = self.counts.lock();
        counts.gpu_seconds.map(|_| counts.exit.frames)
    }

    /// Nothing is due while the program is loading: it has a new swapchain, and has not presented.
    pub(super) fn due(&self, profiler: &ProfilerShared) -> Due {
        let (counts, now) = (*self.counts.lock(), profiler.options.clock.now());
        let is_loading = counts.exit.ending.0 < Ending::Present
            && (profiler.frames.first_swapchain()).is_some_and(|at| now - at < LOADING);
        match is_loading {
            true => Due::default(),
            false => self.reached(&counts, now),
        }
    }

    fn reached(&self, counts: &Counts, now: Instant) -> Due {
        Due {
            study: (self.study_after).is_some_and(|it| counts.study.has_reached(it, now)),
            exit: (self.exit_after).is_some_and(|it| counts.exit.has_reached(it, now)),
        }
    }

    /// Tells the command, if there is one.
    pub(super) fn show(&self, health: &HealthLog) {
        let Some(file) = &self.status else { return };
        // Two threads call this. Each reads under the file's lock, so the last writes the newest.
        file.update(|status| {
            let counts = *self.counts.lock();
            let health = health.snapshot();
            status.has_device = !health.devices().is_empty();
            status.has_work = counts.gpu_seconds.is_some() || health.lost_zones() > 0;
            status.gpu_seconds = counts.gpu_seconds.unwrap_or_default();
            status.frames = counts.exit.frames;
            status.frames_end_at = in_words(counts.exit.ending.0).map(str::to_owned);
            status.has_reached_limit = self.reached(&counts, Instant::now()).exit;
            let losses = health.losses().map(|(reason, count)| {
                format!(
                    "{count} zones were lost because {reason}; {}",
                    reason.remedy()
                )
            });
            let notices = health.notices().iter().filter(|_| !file.is_layer);
            status.warnings = losses.chain(notices.map(ToString::to_string)).collect();
        });
    }
}

fn in_words(ending: Ending) -> Option<&'static str> {
    match ending {
        Ending::Partial => None,
        Ending::Submits(1) => Some("each submit"),
        Ending::Submits(_) => Some("a given number of submits"),
        Ending::Present => Some("each present"),
        Ending::Marked => Some("the program's frame boundaries"),
        Ending::Explicit => Some("the program's calls of `end_frame`"),
    }
}

/// Counts the frames, and wakes the thread when something is due.
pub(super) struct Counter(pub Arc<Progress>);

impl Sink for Counter {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        let (mut counts, now) = (self.0.counts.lock(), frame.cpu_end());
        let was_due = self.0.reached(&counts, now);
        counts.study.add(frame);
        counts.exit.add(frame);
        let has_work = frame.has_own_work() || frame.lost_command_buffers() > 0;
        let is_first = has_work && counts.gpu_seconds.is_none();
        if has_work {
            *counts.gpu_seconds.get_or_insert(0.0) += frame.gpu_time().as_secs_f64();
        }
        if is_first || self.0.reached(&counts, now) != was_due {
            self.0.thread.get().inspect(|thread| thread.unpark());
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        own_health().inspect(|health| self.0.show(health));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture;

    #[test]
    fn a_thread_that_waited_for_the_status_file_writes_no_stale_counts() {
        let directory = tempfile::tempdir().unwrap();
        let file = Arc::new(StatusFile {
            run: directory.path().into(),
            directory: directory.path().into(),
            is_layer: true,
            status: Mutex::default(),
            _lock: tempfile::tempfile().unwrap(),
        });
        let progress = Arc::new(Progress::new(&Settings::default(), Some(file.clone())));
        let (_layer, profiler) = crate::GpuLayer::builder().build();
        let health = &profiler.parts().shared.health;
        std::thread::scope(|scope| {
            let _writing = file.status.lock();
            scope.spawn(|| progress.show(health));
            // If that thread takes longer to reach the lock, the test only proves less.
            std::thread::sleep(std::time::Duration::from_millis(20));
            let frame = fixture::frame(0, &[(0, "pass", 0, 10)]);
            Counter(progress.clone()).frame(&frame).unwrap();
        });
        assert_eq!(file.status.lock().frames, 1);
    }
}
