//! A value that threads wait on.
//!
//! It uses the standard library's locks. Those of `parking_lot` list each sleeping thread in a
//! table of the whole process, where it would stay behind in a forked child.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A mutex and its condition variable. A poisoned lock is taken all the same.
#[derive(Debug, Default)]
pub(crate) struct Waitable<T> {
    value: Mutex<T>,
    changed: Condvar,
}

impl<T> Waitable<T> {
    /// For reading, and for changes that nobody waits for.
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the value, and has the waiting threads look at it.
    pub(crate) fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.lock());
        self.changed.notify_all();
        result
    }

    /// Waits until the value is ready, or for at most `timeout`.
    pub(crate) fn wait_until(
        &self,
        timeout: Duration,
        is_ready: impl Fn(&T) -> bool,
    ) -> MutexGuard<'_, T> {
        let waited = (self.changed).wait_timeout_while(self.lock(), timeout, |v| !is_ready(v));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Waits until `time_left` is zero. It is asked again after each change.
    pub(crate) fn wait(&self, time_left: impl Fn(&T) -> Duration) -> MutexGuard<'_, T> {
        let mut value = self.lock();
        loop {
            let left = time_left(&value);
            if left.is_zero() {
                return value;
            }
            let waited = self.changed.wait_timeout(value, left);
            value = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
