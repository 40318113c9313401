//! The thread that reports a submission which makes no progress.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::{Cause, Monitor};
use crate::engine::time::{HostClock, Parker};

/// Where a busy queue stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Front {
    /// Tells which submission is the next to finish.
    pub submitted: Instant,
    /// How many of its marks have landed.
    pub marks: u64,
    /// What it means if the queue stays here.
    pub cause: Cause,
}

#[derive(Clone, Default)]
struct Queue {
    front: Option<Front>,
    /// Since when it has stood there. `None` once that has been reported.
    since: Option<Instant>,
}

impl Queue {
    fn check(
        &mut self,
        front: Option<Front>,
        now: Instant,
        clock: &HostClock,
        timeout: Duration,
    ) -> Option<Cause> {
        if self.front != front {
            // `now` is from before the reading, and a pause of this thread may lie between.
            (self.front, self.since) = (front, Some(clock.now()));
            return None;
        }
        self.since.take_if(|since| now - *since >= timeout)?;
        Some(front?.cause)
    }
}

/// Returns when the device is gone. Each submit notifies `wakeup`.
pub(super) fn run(
    monitor: &Weak<Monitor>,
    mut parker: Parker,
    clock: &HostClock,
    timeout: Duration,
) {
    let poll = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_millis(100));
    let mut queues = Vec::new();
    while let Some(monitor) = monitor.upgrade() {
        let (now, fronts) = (clock.now(), monitor.fronts());
        queues.resize(fronts.len(), Queue::default());
        let causes = queues.iter_mut().zip(fronts);
        let causes = causes.filter_map(|(queue, front)| queue.check(front, now, clock, timeout));
        // A hang on one queue is the likely reason for a wait on another.
        if let Some(cause) = causes.min_by_key(|&cause| cause != Cause::Hang) {
            monitor.deliver(cause);
        }
        drop(monitor);
        let busy = queues.iter().any(|queue| queue.front.is_some());
        parker.park(poll, busy.then(|| now + poll));
    }
}
