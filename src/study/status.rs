//! A running study's progress, and whether it is to stop.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// What a study's thread and the application's handle share.
#[derive(Debug, Default)]
pub(super) struct StudyStatus {
    pub done: AtomicUsize,
    pub total: AtomicUsize,
    pub cancelled: AtomicBool,
}

impl StudyStatus {
    pub(super) fn advance(&self, frames: usize) {
        self.done.fetch_add(frames, Relaxed);
    }

    pub(super) fn set_total(&self, frames: usize) {
        self.total.store(frames, Relaxed);
    }

    pub(super) fn add_to_total(&self, frames: usize) {
        self.total.fetch_add(frames, Relaxed);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}
