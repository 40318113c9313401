//! Finds the likely mistakes behind `gpu` spans that make no zones.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::engine::hash::spread;
use crate::engine::health::describe;
use crate::engine::shared::ProfilerShared;
use crate::model::{Callsite, NoticeKind};

/// Entries with no command, and none with any, before a callsite is reported.
const MAX_EMPTY_ENTRIES: u32 = 20;
const BITS: u32 = 12;
const PROBES: usize = 8;

pub(super) struct Callsites {
    /// The addresses of the callsites that have made a zone or have been reported.
    settled: Box<[AtomicUsize; 1 << BITS]>,
    empty_entries: Mutex<FxHashMap<usize, u32>>,
    reported_no_device: AtomicBool,
}

impl Default for Callsites {
    fn default() -> Self {
        Self {
            settled: Box::new([const { AtomicUsize::new(0) }; 1 << BITS]),
            empty_entries: Mutex::default(),
            reported_no_device: AtomicBool::new(false),
        }
    }
}

fn address(callsite: Callsite) -> usize {
    std::ptr::from_ref(callsite).addr()
}

impl Callsites {
    #[inline]
    fn probes(&self, callsite: Callsite) -> impl Iterator<Item = &AtomicUsize> {
        let first = spread(address(callsite) as u64) >> (64 - BITS);
        (0..PROBES).map(move |probe| &self.settled[(first as usize + probe) % (1 << BITS)])
    }

    /// Notes that an entry has closed, and whether a command was recorded during it.
    #[inline]
    pub(super) fn note(&self, profiler: &ProfilerShared, callsite: Callsite, used: bool) {
        if !used {
            profiler.health.note_empty_span(callsite);
        }
        if self
            .probes(callsite)
            .next()
            .is_none_or(|first| first.load(Relaxed) != address(callsite))
        {
            self.search(profiler, callsite, used);
        }
    }

    #[inline(never)]
    fn search(&self, profiler: &ProfilerShared, callsite: Callsite, used: bool) {
        let mut probes = self.probes(callsite).map(|probe| probe.load(Relaxed));
        // With no room left in the table, a callsite gets the benefit of the doubt.
        if probes.find(|&known| known == address(callsite) || known == 0) == Some(0) {
            self.judge(profiler, callsite, used);
        }
    }

    #[cold]
    fn judge(&self, profiler: &ProfilerShared, callsite: Callsite, used: bool) {
        if !used && !self.check_for_device(profiler) {
            return;
        }
        let mut empty_entries = self.empty_entries.lock();
        if !used {
            let count = empty_entries.entry(address(callsite)).or_default();
            *count += 1;
            if *count < MAX_EMPTY_ENTRIES {
                return;
            }
            let message = format!(
                "the span {} keeps making no GPU zone, as no command is recorded while it is entered; \
                 check that it names the right command buffer, and for a library that records later \
                 use `Builder::label_zones`",
                describe(callsite)
            );
            profiler.health.notice(NoticeKind::EmptyCallsite, message);
        }
        if let Some(free) = self.probes(callsite).find(|probe| probe.load(Relaxed) == 0) {
            free.store(address(callsite), Relaxed);
        }
    }

    /// Whether a watched device exists. Says so once if there has never been one.
    pub(super) fn check_for_device(&self, profiler: &ProfilerShared) -> bool {
        let exists = profiler.live_devices.load(Relaxed) > 0;
        if !exists
            && !profiler.had_device.load(Relaxed)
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
