//! Finds entries that will never be left, as after `mem::forget` on a guard.
//!
//! One such entry looks like a span that is meant to last many frames. What gives the mistake away
//! is that it repeats: the same span is entered in frame after frame, and all stay open.

use std::hash::BuildHasher;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxBuildHasher;

use super::Target;
use super::open_list::Entry;
use super::thread::ThreadSpans;
use crate::engine::shared::ProfilerShared;
use crate::model::{CallsiteIndex, LossReason};

/// Entries of one callsite from this many frames, all open at once, count as forgotten.
const FRAMES_WITH_ONE_NAME: usize = 4;
/// One callsite may serve a whole program under many names, so that takes more.
const FRAMES_WITH_ANY_NAME: usize = 16;

fn callsite(entry: Entry) -> Option<CallsiteIndex> {
    entry.span.callsite().map(|callsite| callsite.index())
}

fn name_hash(entry: Entry) -> u64 {
    entry
        .span
        .with_fields(|packed| FxBuildHasher.hash_one(packed.dynamic_name()))
}

/// The frame in which a recording first met an entry.
fn first_frame(entry: Entry) -> Option<u64> {
    let (id, frame) = &entry.cell.first_frame;
    (id.load(Relaxed) == entry.id).then(|| frame.load(Relaxed))
}

impl ThreadSpans {
    /// Call this when the thread starts to record a command buffer.
    pub(super) fn drop_forgotten(self, profiler: &ProfilerShared) {
        let own = self
            .entries()
            .filter(|entry| entry.cell.profiler() == profiler.id);
        let now = profiler.frames.index();
        for new in own.clone() {
            if !new.is_alive() {
                self.list().leave(new.span_id);
            }
            if new.target() == Target::Cpu || first_frame(new).is_some() {
                continue;
            }
            new.cell.first_frame.0.store(new.id, Relaxed);
            new.cell.first_frame.1.store(now, Relaxed);
            let older = own.clone().filter(|&old| callsite(old) == callsite(new));
            let older = older
                .filter_map(|old| Some((first_frame(old).filter(|&frame| frame != now)?, old)));
            let namesakes = older
                .clone()
                .filter(|&(_, old)| name_hash(old) == name_hash(new));
            let lost = self.leave_if_from(FRAMES_WITH_ONE_NAME, namesakes)
                + self.leave_if_from(FRAMES_WITH_ANY_NAME, older);
            profiler
                .health
                .record_loss(LossReason::NeverExited, new.span.callsite(), lost as u64);
        }
    }

    /// Leaves older entries, each given with its frame, if with the newest they are from so many
    /// frames. Returns how many it has left.
    fn leave_if_from(
        self,
        frames: usize,
        older: impl Iterator<Item = (u64, Entry)> + Clone,
    ) -> usize {
        // Frames rise along the list, so this counts the different ones.
        let mut last = None;
        let different = older
            .clone()
            .filter(|&(frame, _)| last.replace(frame) != Some(frame));
        if different.count() + 1 < frames {
            return 0;
        }
        older
            .filter(|(_, old)| self.list().leave(old.span_id))
            .count()
    }
}
