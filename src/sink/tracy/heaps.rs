//! Bounds the heaps that the client keeps for threads that have ended.
//!
//! The client copies each text into a heap of the sending thread, of 60 KB or more, and except
//! on Windows never frees that. So in a program that keeps starting threads, young ones send none.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

/// How many threads may end after sending text, before new ones must wait.
const MAX_ENDED: usize = 256;
const MIN_AGE: Duration = Duration::from_secs(30);

static ENDED: AtomicUsize = AtomicUsize::new(0);
static HAS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Whether the client has a heap for one thread. It is dropped as the thread ends.
pub(super) struct ThreadHeap {
    exists: bool,
    wanted_since: Option<Instant>,
}

impl ThreadHeap {
    pub(super) const NONE: Self = Self {
        exists: false,
        wanted_since: None,
    };

    /// Whether the thread may send text.
    pub(super) fn claim(&mut self) -> bool {
        self.exists = self.exists
            || cfg!(windows)
            || ENDED.load(Relaxed) < MAX_ENDED
            || self.wanted_since.get_or_insert_with(Instant::now).elapsed() >= MIN_AGE;
        if !self.exists {
            HAS_REFUSED.store(true, Relaxed);
        }
        self.exists
    }
}

impl Drop for ThreadHeap {
    fn drop(&mut self) {
        ENDED.fetch_add(self.exists.into(), Relaxed);
    }
}

/// A notice, if a thread has been refused since the last call.
pub(super) fn take_notice() -> Option<String> {
    HAS_REFUSED.swap(false, Relaxed).then(|| {
        format!(
            "Tracy shows no fields or events of a new thread for {MIN_AGE:?}, as it keeps memory \
             for each thread that has sent one, and {MAX_ENDED} of those have ended; use a pool of \
             threads"
        )
    })
}
