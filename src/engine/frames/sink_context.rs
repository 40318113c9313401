//! What the crate's own sinks can tell and ask the profiler whose thread they run on.

#![allow(dead_code, reason = "only outputs behind features use it")]

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::threads::own_health;
use crate::engine::warnings::Severity;
use crate::model::{LossReason, NoticeKind};

thread_local! {
    static MISSED_FRAMES: RefCell<Option<Arc<AtomicU64>>> = const { RefCell::new(None) };
}

/// Makes the calling thread a sink's.
pub(super) fn enter(missed_frames: Arc<AtomicU64>) {
    MISSED_FRAMES.set(Some(missed_frames));
}

/// Lists a notice in `health`. A sink that the application calls itself can only warn.
pub(crate) fn notice(message: String) {
    match own_health() {
        Some(health) => health.notice(NoticeKind::Sink, message),
        None => Severity::Warning.emit(&message),
    }
}

/// Counts zones that the sink got, but had no room for.
pub(crate) fn record_behind(zones: usize) {
    if let Some(health) = own_health() {
        health.record_loss(LossReason::SinkBehind, None, zones as u64);
    }
}

/// How many frames so far found no room in this sink's queue.
pub(crate) fn missed_frames() -> u64 {
    MISSED_FRAMES.with_borrow(|missed| missed.as_ref().map_or(0, |missed| missed.load(Relaxed)))
}
