//! Finds the likely mistakes behind `gpu` spans that make no zones.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use super::live::boxed_array;
use crate::engine::no_zones::Mistake;
use crate::engine::shared::ProfilerShared;
use crate::model::{Callsite, NoticeKind};

/// Entries with no command, and none with any, before a callsite is reported.
const MAX_EMPTY_ENTRIES: u8 = 20;
/// Later callsites are never reported.
const MAX_CALLSITES: usize = 1 << 14;

/// Counts the entries of each callsite in which nothing was recorded.
pub(super) struct EmptySpans {
    /// By callsite index. At the limit, the callsite has made a zone or has been reported.
    counts: Box<[AtomicU8; MAX_CALLSITES]>,
    reported_no_device: AtomicBool,
}

impl Default for EmptySpans {
    fn default() -> Self {
        Self {
            counts: boxed_array(),
            reported_no_device: AtomicBool::new(false),
        }
    }
}

impl EmptySpans {
    /// Whether a callsite has been entered as a `gpu` span.
    pub(super) fn knows(&self, callsite: Callsite) -> bool {
        let count = self.counts.get(callsite.index().get());
        count.is_some_and(|count| count.load(Relaxed) > 0)
    }

    /// Notes that an entry has closed, and whether a command was recorded during it.
    #[inline]
    pub(super) fn note(&self, profiler: &ProfilerShared, callsite: Callsite, used: bool) {
        if !used {
            profiler.health.note_empty_span(callsite);
        }
        if let Some(count) = self.counts.get(callsite.index().get())
            && count.load(Relaxed) < MAX_EMPTY_ENTRIES
        {
            self.count(profiler, callsite, count, used);
        }
    }

    #[cold]
    fn count(&self, profiler: &ProfilerShared, callsite: Callsite, count: &AtomicU8, used: bool) {
        if used {
            profiler.health.no_zones.end();
            return count.store(MAX_EMPTY_ENTRIES, Relaxed);
        }
        profiler.health.suspect(callsite, Mistake::Empty);
        if self.check_for_device(profiler) && count.fetch_add(1, Relaxed) == MAX_EMPTY_ENTRIES - 1 {
            let message = format!(
                "the span {} keeps making no GPU zone, as no command is recorded while it is entered; \
                 check that it names the right command buffer, and for a library that records later \
                 use `Builder::label_zones`",
                callsite.describe()
            );
            profiler.health.notice(NoticeKind::EmptyCallsite, message);
        }
    }

    /// Whether a watched device exists. Says so once if there has never been one.
    pub(super) fn check_for_device(&self, profiler: &ProfilerShared) -> bool {
        let exists = profiler.live_devices.load(Relaxed) > 0;
        if !exists
            && !profiler.had_device.load(Relaxed)
            && !profiler.is_replaced.load(Relaxed)
            && !self.reported_no_device.swap(true, Relaxed)
        {
            profiler.health.notice(
                NoticeKind::NoWatchedDevice,
                "spans have a `gpu` field, but no device is watched; create the instance and the \
                 device from the entry that `Profiler::watch` returns",
            );
        }
        exists
    }
}
