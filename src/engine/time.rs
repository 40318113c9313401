//! The engine's time, and the way in which its threads wait for work or for a deadline.
//!
//! Waking a thread costs the caller microseconds, more than all else that we add to a submit. So a
//! thread that had work a moment ago looks again by itself, and only a sleeping one is woken.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::waitable::Waitable;

/// How long a thread goes on polling after its last work: longer than any frame.
const LINGER: Duration = Duration::from_millis(200);

/// Stands in for the system's clock in tests.
pub(crate) trait TimeSource: fmt::Debug + Send + Sync {
    fn now(&self) -> Instant;

    /// Registers a thread that must be woken when time jumps.
    fn add_timer(&self, wakeup: &Arc<Wakeup>);
}

/// The CPU's clock, from which the engine takes every instant.
#[derive(Clone, Debug, Default)]
pub(crate) struct HostClock(pub Option<Arc<dyn TimeSource>>);

impl HostClock {
    #[inline]
    pub(crate) fn now(&self) -> Instant {
        self.0.as_deref().map_or_else(Instant::now, TimeSource::now)
    }

    /// The instant `timeout` from now, or one far away if that does not exist.
    pub(crate) fn deadline(&self, timeout: Duration) -> Instant {
        const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
        self.now() + timeout.min(YEAR)
    }
}

/// The handle through which other threads tell one background thread that it has work.
#[derive(Debug, Default)]
pub(crate) struct Wakeup {
    notified: AtomicBool,
    /// Whether the thread has stopped polling.
    asleep: AtomicBool,
    state: Waitable<ThreadState>,
}

#[derive(Debug, Default)]
struct ThreadState {
    woken: bool,
    parked: bool,
    ended: bool,
}

impl Wakeup {
    /// Announces work that may wait for the thread's next poll.
    #[inline]
    pub(crate) fn notify(&self) {
        self.notified.store(true, SeqCst);
        if self.asleep.load(SeqCst) {
            self.wake();
        }
    }

    /// Announces work that someone is waiting for.
    pub(crate) fn wake(&self) {
        self.state.update(|state| state.woken = true);
    }

    /// Waits for the thread to drop its [`Parker`]. Returns whether it has.
    pub(crate) fn wait_for_end(&self, timeout: Duration) -> bool {
        self.state.wait_until(timeout, |state| state.ended).ended
    }

    /// Wakes the thread, and returns once it has done its work and parked again.
    #[cfg(feature = "_testkit")]
    pub(crate) fn run_one_round(&self) {
        self.wake();
        let is_idle = |state: &ThreadState| state.ended || (state.parked && !state.woken);
        drop(self.state.wait_until(Duration::MAX, is_idle));
    }
}

/// The background thread's end of a [`Wakeup`].
pub(crate) struct Parker {
    wakeup: Arc<Wakeup>,
    pub clock: HostClock,
    last_notified: Option<Instant>,
}

impl Parker {
    pub(crate) fn new(wakeup: &Arc<Wakeup>, clock: &HostClock) -> Self {
        if let Some(source) = &clock.0 {
            source.add_timer(wakeup);
        }
        Self {
            wakeup: wakeup.clone(),
            clock: clock.clone(),
            last_notified: None,
        }
    }

    /// Waits for `poll` if the thread was notified lately, and else until it is notified. It
    /// never waits past `deadline`.
    pub(crate) fn park(&mut self, poll: Duration, deadline: Option<Instant>) {
        let (wakeup, now) = (&*self.wakeup, self.clock.now());
        let lingering = self.last_notified.is_some_and(|at| now - at < LINGER);
        wakeup.asleep.store(!lingering, SeqCst);
        let polls = lingering || wakeup.notified.load(SeqCst);
        let timeouts = [polls.then_some(poll), deadline.map(|at| at - now)];
        let timeout = timeouts.into_iter().flatten().min();

        wakeup.state.update(|state| state.parked = true);
        let mut state = (wakeup.state).wait_until(timeout.unwrap_or(Duration::MAX), |s| s.woken);
        (state.woken, state.parked) = (false, false);
        wakeup.asleep.store(false, SeqCst);
        if wakeup.notified.swap(false, SeqCst) {
            self.last_notified = Some(self.clock.now());
        }
    }
}

impl Drop for Parker {
    fn drop(&mut self) {
        self.wakeup.state.update(|state| state.ended = true);
    }
}
