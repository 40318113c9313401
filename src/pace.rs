//! Lets a background thread poll while the application is busy, and sleep while it is not.
//!
//! Waking a thread costs the caller microseconds, more than the rest of a submit's share. So a
//! thread that had work a moment ago looks again by itself, and only a sleeping one is woken.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

/// How long a thread goes on polling after its last work: longer than any frame.
const LINGER: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub(crate) struct Pace {
    nudged: AtomicBool,
    asleep: AtomicBool,
    woken: Mutex<bool>,
    signal: Condvar,
}

impl Pace {
    /// Says that there is work, which may wait for the next poll.
    #[inline]
    pub(crate) fn nudge(&self) {
        self.nudged.store(true, Ordering::SeqCst);
        if self.asleep.load(Ordering::SeqCst) {
            self.wake();
        }
    }

    /// Says that there is work, which someone is waiting for.
    pub(crate) fn wake(&self) {
        *self.woken.lock() = true;
        self.signal.notify_one();
    }

    /// Waits for `poll` if nudged lately, and else until nudged; never past `deadline`.
    pub(crate) fn rest(
        &self,
        last_nudge: &mut Option<Instant>,
        poll: Duration,
        deadline: Option<Instant>,
    ) {
        let now = Instant::now();
        let lingering = last_nudge.is_some_and(|at| now - at < LINGER);
        self.asleep.store(!lingering, Ordering::SeqCst);
        let polls = lingering || self.nudged.load(Ordering::SeqCst);
        let until = [polls.then(|| now + poll), deadline]
            .into_iter()
            .flatten()
            .min();

        let mut woken = self.woken.lock();
        if !*woken {
            match until {
                Some(until) => drop(self.signal.wait_until(&mut woken, until)),
                None => self.signal.wait(&mut woken),
            }
        }
        *woken = false;
        self.asleep.store(false, Ordering::SeqCst);
        if self.nudged.swap(false, Ordering::SeqCst) {
            *last_nudge = Some(Instant::now());
        }
    }
}

/// The instant `timeout` from now, or one far away if that does not exist.
pub(crate) fn deadline(timeout: Duration) -> Instant {
    const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
    Instant::now() + timeout.min(YEAR)
}
