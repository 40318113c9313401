//! The thread that reports a submission which makes no progress.

use std::sync::Weak;
use std::time::{Duration, Instant};

use super::Cause;
use super::monitor::{Monitor, OldestPending};
use crate::engine::time::{HostClock, Parker};

/// How long one queue has stood still.
#[derive(Clone, Default)]
struct Stillness {
    oldest: Option<OldestPending>,
    /// Since when it has stood there. `None` once that has been reported.
    since: Option<Instant>,
}

impl Stillness {
    fn check(
        &mut self,
        oldest: Option<OldestPending>,
        now: Instant,
        clock: &HostClock,
        timeout: Duration,
    ) -> Option<Cause> {
        if self.oldest != oldest {
            // `now` is from before the reading, and a pause of this thread may lie between.
            (self.oldest, self.since) = (oldest, Some(clock.now()));
            return None;
        }
        self.since.take_if(|since| now - *since >= timeout)?;
        Some(oldest?.cause)
    }
}

/// Returns when the device is gone. Each submit notifies the parker.
pub(super) fn run(monitor: &Weak<Monitor>, mut parker: Parker, timeout: Duration) {
    let poll = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_millis(100));
    let mut queues = Vec::new();
    while let Some(monitor) = monitor.upgrade() {
        let (clock, health) = (&monitor.clock, &monitor.markers.raw.health);
        let now = clock.now();
        let checked = health.guard("the watchdog", || {
            health.fail_point("watchdog");
            let pending = monitor.oldest_pending();
            queues.resize(pending.len(), Stillness::default());
            let causes = queues.iter_mut().zip(pending);
            let causes =
                causes.filter_map(|(queue, oldest)| queue.check(oldest, now, clock, timeout));
            // A hang on one queue is the likely reason for a wait on another.
            if let Some(cause) = causes.min_by_key(|&cause| cause != Cause::Hang) {
                monitor.deliver(cause);
            }
        });
        drop(monitor);
        let busy = checked.is_none() || queues.iter().any(|queue| queue.oldest.is_some());
        parker.park(poll, busy.then(|| now + poll));
    }
}
