//! The submissions that a crash report lists.
//!
//! They stand apart from those in flight, as a lost device may claim that all work has completed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::log::BreadcrumbLog;
use crate::engine::extension::Submit;
use crate::engine::log::{Recording, RecordingPool};

/// How many finished submissions a report shows before those in flight.
const HISTORY: usize = 4;

/// How many submissions are kept that the driver calls complete although markers are missing.
const MAX_DOUBTED: usize = 256;

/// One submission, kept with its recordings so that a report can list its zones.
#[derive(Clone)]
pub(super) struct TrackedSubmission {
    pub frame: u64,
    /// Also tells the submissions of one queue apart.
    pub submitted: Instant,
    pub primaries: Vec<Arc<Recording>>,
    /// The run of each recording's markers, in the order of `Recording::visit`.
    pub runs: Vec<u32>,
    /// Whether it is known to have completed on a working device.
    pub finished: bool,
}

impl TrackedSubmission {
    /// Whether all of its markers have landed. `None` if it leaves none in memory.
    fn has_all_markers(&self) -> Option<bool> {
        let (mut runs, mut all) = (self.runs.iter(), None);
        for primary in &self.primaries {
            primary.visit(&mut |recording| {
                if let Some((&run, breadcrumbs)) =
                    runs.next().zip(BreadcrumbLog::of(&recording.log))
                    && let Some(reached) = breadcrumbs.reached(run)
                {
                    all = Some(all.unwrap_or(true) && reached == breadcrumbs.written());
                }
            });
        }
        all
    }

    /// Whether it holds a study's queries or the driver's profiling lock, which are freed only
    /// with their recordings and so must not wait in the history.
    fn holds_scarce_resources(&self) -> bool {
        let mut holds = false;
        for primary in &self.primaries {
            primary.visit(&mut |recording| holds |= recording.log.flags.timed_by_extension);
        }
        holds
    }
}

/// One queue's submissions in flight, after the last few that have finished.
#[derive(Default)]
pub(super) struct History(Mutex<VecDeque<TrackedSubmission>>);

impl History {
    pub(super) fn list(&self) -> Vec<TrackedSubmission> {
        self.0.lock().iter().cloned().collect()
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    /// Lists a submission, before the driver gets it.
    pub(super) fn push(&self, submit: &Submit<'_>) {
        let mut runs = Vec::new();
        for primary in submit.primaries {
            primary.visit(&mut |recording| {
                runs.push(BreadcrumbLog::of(&recording.log).map_or(0, BreadcrumbLog::start_run));
            });
        }
        self.0.lock().push_back(TrackedSubmission {
            frame: submit.frame,
            submitted: submit.submitted,
            primaries: submit.primaries.to_vec(),
            runs,
            finished: false,
        });
    }

    /// Unlists the last submission, which the driver refused.
    pub(super) fn pop(&self) {
        let _refused = self.0.lock().pop_back();
    }

    /// Notes that the driver calls the submissions up to this one complete.
    ///
    /// One whose markers are missing was cut short by a loss that no call has met yet. It stays
    /// unfinished until a later one shows that the device works.
    pub(super) fn finish(&self, submitted: Instant, recordings: &RecordingPool) {
        let mut submissions = self.0.lock();
        let claimed = submissions.partition_point(|tracked| tracked.submitted <= submitted);
        let mut finished = submissions.partition_point(|tracked| tracked.finished);
        for (index, tracked) in submissions.iter().enumerate().take(claimed).skip(finished) {
            if tracked.has_all_markers().unwrap_or(index == finished) {
                finished = index + 1;
            }
        }
        finished = finished.max(claimed.saturating_sub(MAX_DOUBTED));

        let mut old = Vec::new();
        for index in (0..finished).rev() {
            submissions[index].finished = true;
            if index + HISTORY < finished || submissions[index].holds_scarce_resources() {
                old.extend(submissions.remove(index));
            }
        }
        drop(submissions);
        for primary in old.into_iter().flat_map(|tracked| tracked.primaries) {
            recordings.recycle(primary);
        }
    }
}
