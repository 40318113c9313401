//! Finds entries that will never be left, as after `mem::forget` on a guard.
//!
//! One such entry looks like a span that is meant to last many frames. What gives the mistake away
//! is that it repeats: the same span is entered in frame after frame, and all stay open.

use std::sync::atomic::Ordering::Relaxed;

use super::Target;
use super::open_list::Entry;
use super::thread::ThreadSpans;
use crate::engine::shared::ProfilerShared;
use crate::model::LossReason;

/// Like entries from this many frames, all open at once, count as forgotten.
const FRAMES: usize = 4;

fn are_alike(a: Entry, b: Entry) -> bool {
    let index = |entry: Entry| entry.span.callsite().map(|callsite| callsite.index());
    let name = |entry: Entry| {
        entry
            .span
            .with_fields(|packed| packed.dynamic_name().map(String::from))
    };
    index(a) == index(b) && name(a) == name(b)
}

/// The frame in which a recording was first begun during an entry.
fn first_frame(entry: Entry) -> Option<u64> {
    let (id, frame) = &entry.cell.first_frame;
    (id.load(Relaxed) == entry.id).then(|| frame.load(Relaxed))
}

impl ThreadSpans {
    /// Call this when a recording begins.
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
            let older = own.clone().filter_map(|old| {
                let frame =
                    first_frame(old).filter(|&frame| frame != now && are_alike(old, new))?;
                Some((frame, old))
            });
            // Frames rise along the list, so this counts the different ones.
            let mut last = now;
            let frames = older
                .clone()
                .filter(|&(frame, _)| std::mem::replace(&mut last, frame) != frame);
            if frames.count() + 1 >= FRAMES {
                let lost = older
                    .filter(|(_, old)| self.list().leave(old.span_id))
                    .count();
                let reason = LossReason::NeverExited;
                profiler
                    .health
                    .record_loss(reason, new.span.callsite(), lost as u64);
            }
        }
    }
}
