//! The submissions that a crash report lists.
//!
//! They stand apart from those in flight, as a lost device may claim that all work has completed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::Lane;
use crate::engine::record::Recording;
use crate::engine::time::Wakeup;

/// How many finished submissions a report shows before those in flight.
const HISTORY: usize = 4;

/// How many submissions are kept whose completion their marks contradict.
const MAX_DOUBTED: usize = 256;

#[derive(Clone)]
pub(crate) struct Traced {
    pub frame: u64,
    /// Also tells the submissions of one queue apart.
    pub submitted: Instant,
    pub primaries: Vec<Arc<Recording>>,
    /// The run of each recording's trail, in the order of `Recording::visit`.
    pub runs: Vec<u32>,
    /// Whether it is known to have completed on a working device.
    pub finished: bool,
}

impl Traced {
    /// Whether all of its marks have landed. `None` if it leaves none in memory.
    fn has_all_marks(&self) -> Option<bool> {
        let (mut runs, mut all) = (self.runs.iter(), None);
        for primary in &self.primaries {
            primary.visit(&mut |recording| {
                if let Some((&run, trail)) = runs.next().zip(recording.log.trail.as_ref())
                    && let Some(reached) = trail.reached(run)
                {
                    all = Some(reached == trail.written());
                }
            });
        }
        all
    }

    /// A study's queries and the driver's profiling lock go only when their recordings do.
    fn holds_study(&self) -> bool {
        let mut holds = false;
        for primary in &self.primaries {
            primary.visit(&mut |recording| holds |= recording.log.findings.is_some());
        }
        holds
    }
}

pub(super) struct Trace {
    pub watchdog: Arc<Wakeup>,
    pub submissions: Mutex<VecDeque<Traced>>,
}

impl Lane {
    pub(crate) fn traced(&self) -> Vec<Traced> {
        self.trace
            .iter()
            .flat_map(|trace| trace.submissions.lock().clone())
            .collect()
    }

    /// `None` after a loss too, so that the list and the marks stay as the loss left them.
    fn open_trace(&self) -> Option<&Trace> {
        self.trace.as_ref().filter(|_| !self.device.gpu.is_lost())
    }

    /// Lists a submission, before the driver gets it.
    pub(super) fn trace(&self, frame: u64, submitted: Instant, primaries: &[Arc<Recording>]) {
        let Some(trace) = self.open_trace() else {
            return;
        };
        let mut runs = Vec::new();
        for primary in primaries {
            primary.visit(&mut |recording| {
                let trail = recording.log.trail.as_ref();
                runs.push(trail.map_or(0, |trail| trail.start_run()));
            });
        }
        let primaries = primaries.to_vec();
        trace.submissions.lock().push_back(Traced {
            frame,
            submitted,
            primaries,
            runs,
            finished: false,
        });
        trace.watchdog.notify();
    }

    /// Unlists the last submission, which the driver refused.
    pub(super) fn untrace(&self) {
        let _refused = self
            .open_trace()
            .and_then(|trace| trace.submissions.lock().pop_back());
    }

    /// Notes that the driver calls the submissions up to this one complete.
    ///
    /// One whose marks are missing was cut short by a loss that no call has met yet. It stays
    /// unfinished until a later one shows that the device works.
    pub(super) fn finish_traced(&self, submitted: Instant) {
        let Some(trace) = self.open_trace() else {
            return;
        };
        let mut submissions = trace.submissions.lock();
        let claimed = submissions.partition_point(|traced| traced.submitted <= submitted);
        let mut finished = submissions.partition_point(|traced| traced.finished);
        for (index, traced) in submissions.iter().enumerate().take(claimed).skip(finished) {
            if traced.has_all_marks().unwrap_or(index == finished) {
                finished = index + 1;
            }
        }
        finished = finished.max(claimed.saturating_sub(MAX_DOUBTED));

        let mut old = Vec::new();
        for index in (0..finished).rev() {
            submissions[index].finished = true;
            if index + HISTORY < finished || submissions[index].holds_study() {
                old.extend(submissions.remove(index));
            }
        }
        drop(submissions);
        for primary in old.into_iter().flat_map(|traced| traced.primaries) {
            self.device.recycle(primary);
        }
    }
}
