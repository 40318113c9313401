//! The submissions that a crash report lists.
//!
//! They stand apart from those in flight, as a lost device may claim that all work has completed.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::Lane;
use crate::pace::Pace;
use crate::record::Recording;

/// How many finished submissions a report shows before those in flight.
const HISTORY: usize = 4;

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

pub(super) struct Trace {
    pub watchdog: Arc<Pace>,
    pub submissions: Mutex<VecDeque<Traced>>,
}

impl Lane {
    pub(crate) fn traced(&self) -> Vec<Traced> {
        self.trace
            .iter()
            .flat_map(|trace| trace.submissions.lock().clone())
            .collect()
    }

    /// Lists a submission, before the driver gets it.
    pub(super) fn trace(&self, frame: u64, submitted: Instant, primaries: &[Arc<Recording>]) {
        let Some(trace) = &self.trace else { return };
        let mut runs = Vec::new();
        for primary in primaries {
            primary.visit(&mut |recording| {
                runs.push(
                    recording
                        .log
                        .trail
                        .as_ref()
                        .map_or(0, |trail| trail.start_run()),
                )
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
        trace.watchdog.nudge();
    }

    /// Unlists the last submission, which the driver refused.
    pub(super) fn untrace(&self) {
        let _refused = self
            .trace
            .as_ref()
            .and_then(|trace| trace.submissions.lock().pop_back());
    }

    /// Notes that the submissions up to this one have completed.
    pub(super) fn finish_traced(&self, submitted: Instant) {
        let Some(trace) = &self.trace else { return };
        let mut submissions = trace.submissions.lock();
        let finished = submissions.partition_point(|traced| traced.submitted <= submitted);
        submissions
            .range_mut(..finished)
            .for_each(|traced| traced.finished = true);
        let old: Vec<_> = submissions
            .drain(..finished.saturating_sub(HISTORY))
            .collect();
        drop(submissions);
        old.into_iter()
            .flat_map(|traced| traced.primaries)
            .for_each(|primary| self.device.recycle(primary));
    }
}
