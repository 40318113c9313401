//! What keeps a forked child from waiting for a thread that it does not have.
//!
//! A child leaves alone all that belongs to its parent's profilers, which it tells by their
//! [`Origin`]. What belongs to the whole process is behind the locks here, which no thread holds
//! during a fork.

#![cfg_attr(not(unix), allow(dead_code))]

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{PoisonError, RwLockReadGuard, RwLockWriteGuard};
use std::time::{Duration, Instant};

/// How many forks lie between the first profiler's process and this one.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made. The default is this one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin(u32);

impl Default for Origin {
    fn default() -> Self {
        Self(FORKS.load(Relaxed))
    }
}

impl Origin {
    /// Where the first profiler was built.
    #[cfg(feature = "tracy-custom")]
    pub(crate) const FIRST: Self = Self(0);

    /// Whether this process is a fork of that one.
    #[inline]
    pub(crate) fn is_inherited(self) -> bool {
        self.0 != FORKS.load(Relaxed)
    }

    /// Call this in a child, right after the fork.
    pub(crate) fn note_fork() {
        FORKS.fetch_add(1, Relaxed);
    }
}

/// Stretches of code that a fork waits for. Any number of threads may be in them, also repeatedly.
pub(crate) struct Gate(std::sync::RwLock<()>);

/// Around each lock of this module.
pub(crate) static OWN_LOCKS: Gate = Gate(std::sync::RwLock::new(()));
/// Around what our threads do under the locks of others, such as that of the standard output.
pub(crate) static FOREIGN_LOCKS: Gate = Gate(std::sync::RwLock::new(()));

impl Gate {
    #[inline]
    pub(crate) fn enter(&'static self) -> RwLockReadGuard<'static, ()> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps all threads out, if they leave in time.
    ///
    /// It polls, as a waiting writer would stop a thread that is inside from entering again.
    pub(crate) fn close(&'static self, timeout: Duration) -> Option<RwLockWriteGuard<'static, ()>> {
        let start = Instant::now();
        loop {
            let closed = self.0.try_write().ok();
            if closed.is_some() || start.elapsed() > timeout {
                return closed;
            }
            std::thread::yield_now();
        }
    }
}

/// A lock's guard, inside [`OWN_LOCKS`].
pub(crate) struct Guard<G> {
    inner: G,
    _inside: RwLockReadGuard<'static, ()>,
}

impl<G> Guard<G> {
    #[inline]
    fn new(lock: impl FnOnce() -> G) -> Self {
        Self {
            _inside: OWN_LOCKS.enter(),
            inner: lock(),
        }
    }
}

impl<G: Deref> Deref for Guard<G> {
    type Target = G::Target;

    fn deref(&self) -> &Self::Target {
        &self.inner
    }
}

impl<G: DerefMut> DerefMut for Guard<G> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.inner
    }
}

/// A mutex that is free in a forked child.
#[derive(Debug, Default)]
pub(crate) struct Mutex<T>(parking_lot::Mutex<T>);

impl<T> Mutex<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(parking_lot::Mutex::new(value))
    }

    pub(crate) fn lock(&self) -> Guard<parking_lot::MutexGuard<'_, T>> {
        Guard::new(|| self.0.lock())
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

/// A reader-writer lock that is free in a forked child.
pub(crate) struct RwLock<T>(parking_lot::RwLock<T>);

impl<T> RwLock<T> {
    pub(crate) const fn new(value: T) -> Self {
        Self(parking_lot::RwLock::new(value))
    }

    #[inline]
    pub(crate) fn read(&self) -> Guard<parking_lot::RwLockReadGuard<'_, T>> {
        Guard::new(|| self.0.read())
    }

    pub(crate) fn write(&self) -> Guard<parking_lot::RwLockWriteGuard<'_, T>> {
        Guard::new(|| self.0.write())
    }
}
