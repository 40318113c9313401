//! The engine's time, and the way in which its threads wait for work or for a deadline.
//!
//! Waking a thread costs the caller microseconds, more than all else that we add to a submit. So a
//! thread that had work a moment ago looks again by itself, and only a sleeping one is woken.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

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
    state: Mutex<ThreadState>,
    changed: Condvar,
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
        self.state.lock().woken = true;
        self.changed.notify_all();
    }

    /// Waits for the thread to drop its [`Parker`]. Returns whether it has.
    pub(crate) fn wait_for_end(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock();
        self.changed
            .wait_while_for(&mut state, |state| !state.ended, timeout);
        state.ended
    }

    /// Wakes the thread, and returns once it has done its work and parked again.
    #[cfg(feature = "_testkit")]
    pub(crate) fn run_one_round(&self) {
        self.wake();
        let is_busy = |state: &mut ThreadState| !state.ended && (state.woken || !state.parked);
        self.changed.wait_while(&mut self.state.lock(), is_busy);
    }
}

/// The background thread's end of a [`Wakeup`].
pub(crate) struct Parker {
    wakeup: Arc<Wakeup>,
    clock: HostClock,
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

        let mut state = wakeup.state.lock();
        state.parked = true;
        wakeup.changed.notify_all();
        let (changed, not_woken) = (&wakeup.changed, |state: &mut ThreadState| !state.woken);
        match timeouts.into_iter().flatten().min() {
            Some(timeout) => drop(changed.wait_while_for(&mut state, not_woken, timeout)),
            None => changed.wait_while(&mut state, not_woken),
        }
        (state.woken, state.parked) = (false, false);
        wakeup.asleep.store(false, SeqCst);
        if wakeup.notified.swap(false, SeqCst) {
            self.last_notified = Some(self.clock.now());
        }
    }
}

impl Drop for Parker {
    fn drop(&mut self) {
        self.wakeup.state.lock().ended = true;
        self.wakeup.changed.notify_all();
    }
}
