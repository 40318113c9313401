//! Finds entries that will never be left, as after `mem::forget` on a guard.
//!
//! One such entry looks like a span that is meant to last many frames. What gives the mistake away
//! is that it repeats: the same span is entered in frame after frame, and all stay open.

use std::sync::atomic::Ordering::Relaxed;

use super::Target;
use super::open_list::{Entry, EntryCell};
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

impl ThreadSpans<'_> {
    /// Call this when a recording begins.
    pub(super) fn drop_forgotten(self, profiler: &ProfilerShared) {
        let gpu_entry = |cell: &EntryCell| {
            let is_own = cell.origin().profiler == profiler.id;
            cell.entry()
                .filter(|entry| is_own && entry.target() != Target::Cpu)
        };
        let (open, now) = (self.open(), profiler.frames.index() + 1);
        for (index, cell) in open.iter().enumerate() {
            if cell.first_frame.load(Relaxed) != 0 {
                continue;
            }
            cell.first_frame.store(now, Relaxed);
            let Some(new) = gpu_entry(cell) else { continue };
            let older = open[..index].iter().filter_map(|cell| {
                let frame = cell.first_frame.load(Relaxed);
                let entry = gpu_entry(cell).filter(|&old| frame != now && are_alike(old, new))?;
                Some((frame, entry))
            });
            // Frames rise along the list, so this counts the different ones.
            let mut last = 0;
            let frames = older
                .clone()
                .filter(|&(frame, _)| std::mem::replace(&mut last, frame) != frame);
            if frames.count() + 1 >= FRAMES {
                let lost = older
                    .filter(|(_, old)| self.owner.list.leave(old.span_id))
                    .count();
                let reason = LossReason::NeverExited;
                profiler
                    .health
                    .record_loss(reason, new.span.callsite(), lost as u64);
            }
        }
    }
}
