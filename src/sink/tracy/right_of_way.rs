//! Lets the application's frame marks go before our GPU zones.
//!
//! Both need one mutex in Tracy's client, which a sink takes four times for each zone. A thread that
//! finds it taken goes to sleep, and the sink has usually taken it again by the time that it wakes.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Counts the threads that want the mutex now. It protects no data.
pub(super) struct RightOfWay(AtomicU32);

pub(super) static FRAME_MARKS: RightOfWay = RightOfWay(AtomicU32::new(0));

impl RightOfWay {
    /// `call` must not panic.
    pub(super) fn take(&self, call: impl FnOnce()) {
        self.0.fetch_add(1, Relaxed);
        call();
        self.0.fetch_sub(1, Relaxed);
    }

    /// Waits until no thread is inside `take`.
    #[inline]
    pub(super) fn give(&self) {
        while self.0.load(Relaxed) > 0 {
            std::thread::yield_now();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{self, RecvTimeoutError};
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_thread_gives_way_until_the_call_has_returned() {
        static WAY: RightOfWay = RightOfWay(AtomicU32::new(0));
        let (passed, has_passed) = mpsc::channel();
        let mut meanwhile = None;
        WAY.take(|| {
            std::thread::spawn(move || {
                WAY.give();
                passed.send(())
            });
            meanwhile = Some(has_passed.recv_timeout(Duration::from_millis(50)));
        });
        assert_eq!(meanwhile, Some(Err(RecvTimeoutError::Timeout)));
        assert_eq!(has_passed.recv_timeout(Duration::from_secs(120)), Ok(()));
    }
}
