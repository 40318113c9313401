//! What this crate's own tests need from the inside. It is not API, and may change at any time.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::builder::Builder;
use crate::engine::time::{HostClock, TimeSource, Wakeup};

/// A clock that runs in real time, and that a test can move forward instead of sleeping.
#[derive(Clone, Debug)]
pub struct Clock(Arc<Skips>);

#[derive(Debug, Default)]
struct Skips {
    nanos: AtomicU64,
    timers: Mutex<Vec<Weak<Wakeup>>>,
}

impl TimeSource for Skips {
    fn now(&self) -> Instant {
        Instant::now() + Duration::from_nanos(self.nanos.load(SeqCst))
    }

    fn add_timer(&self, wakeup: &Arc<Wakeup>) {
        self.timers.lock().push(Arc::downgrade(wakeup));
    }
}

impl Clock {
    /// A clock that has skipped nothing yet.
    pub fn skippable() -> Self {
        Self(Arc::default())
    }

    /// Real time, plus all that was skipped.
    pub fn now(&self) -> Instant {
        self.0.now()
    }

    /// Jumps forward, and wakes the profiler's threads.
    pub fn skip(&self, time: Duration) {
        self.0.nanos.fetch_add(time.as_nanos() as u64, SeqCst);
        self.timers().for_each(|timer| timer.wake());
    }

    /// Returns when each thread that has a timer has run a whole round at the current time.
    pub fn settle(&self) {
        // Newest first, so that the frame thread sees what the resolvers have found.
        self.timers().rev().for_each(|timer| timer.run_one_round());
    }

    fn timers(&self) -> impl DoubleEndedIterator<Item = Arc<Wakeup>> {
        let timers = self.0.timers.lock().clone();
        timers.into_iter().filter_map(|timer| timer.upgrade())
    }
}

/// Makes the profiler take its time from `clock`.
pub fn with_clock(mut builder: Builder, clock: Clock) -> Builder {
    builder.options.clock = HostClock(Some(clock.0));
    builder
}

/// On Windows, does for `std::process::exit` what the setting `flush-on-signal` does.
pub fn finish_at_any_exit() {
    #[cfg(windows)]
    crate::engine::process::windows::precede_exit_process();
}
