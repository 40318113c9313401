//! What the crate's own sinks can tell and ask the profiler whose thread they run on.

#![allow(dead_code, reason = "only outputs behind features use it")]

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::engine::health::HealthLog;
use crate::model::NoticeKind;

struct SinkContext {
    health: Arc<HealthLog>,
    missed_frames: Arc<AtomicU64>,
}

thread_local! {
    static CURRENT: RefCell<Option<SinkContext>> = const { RefCell::new(None) };
}

/// Makes the calling thread a sink's.
pub(super) fn enter(health: Arc<HealthLog>, missed_frames: Arc<AtomicU64>) {
    CURRENT.set(Some(SinkContext {
        health,
        missed_frames,
    }));
}

/// Lists a notice in `health`. A sink that the application calls itself can only warn.
pub(crate) fn notice(message: String) {
    CURRENT.with_borrow(|context| match context {
        Some(context) => context.health.notice(NoticeKind::Sink, message),
        None => tracing::warn!(target: "tracing_vulkan", "{message}"),
    });
}

/// How many frames so far found no room in this sink's queue.
pub(crate) fn missed_frames() -> u64 {
    CURRENT.with_borrow(|context| {
        context
            .as_ref()
            .map_or(0, |c| c.missed_frames.load(Relaxed))
    })
}
