//! Each queue's gaps as slices on a track of their own, with an arrow from each signal.

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::events::{EventBuffer, Process, Track};
use crate::model::{GapCause, Queue, QueueGap, QueueId};

/// The tracks of the gaps, and of the signals that come from no queue.
#[derive(Default)]
pub(super) struct GapTracks {
    /// Each with the name that the file has for its queue.
    queues: FxHashMap<QueueId, (Track, Option<String>)>,
    signals: Option<Track>,
    signals_named: bool,
    arrows: u64,
}

impl GapTracks {
    /// `work_track` finds the track of a queue's work, which must have been written.
    pub(super) fn write(
        &mut self,
        queue: Queue<'_>,
        work_track: impl Fn(QueueId) -> Option<Track>,
        events: &mut EventBuffer,
    ) {
        for gap in queue.gaps() {
            let new = || (events.new_track(Process::Gpu), None);
            let (track, name) = self.queues.entry(queue.id()).or_insert_with(new);
            if name.as_deref() != Some(queue.name()) {
                *name = Some(queue.name().to_owned());
                events.name_track(*track, &format!("{} (idle)", queue.name()));
            }
            let track = *track;
            (events.start('X', track, gap.start()))
                .time("dur", gap.duration())
                .put("cat", "idle")
                .put("name", format_args!("{}", gap.cause()));
            if let Some(from) = self.source(gap, &work_track, events) {
                self.arrow(
                    from,
                    (work_track(queue.id()).unwrap_or(track), gap.end()),
                    events,
                );
            }
        }
    }

    /// Where the arrow of a gap starts: in the work that signalled, or else in a slice for the signal.
    fn source(
        &mut self,
        gap: &QueueGap,
        work_track: impl Fn(QueueId) -> Option<Track>,
        events: &mut EventBuffer,
    ) -> Option<(Track, Instant)> {
        let name = match gap.cause() {
            GapCause::Queue { id, name, .. } => match work_track(*id).zip(gap.signalled) {
                // A slice's end lies outside it.
                Some((track, at)) => {
                    return Some((track, at.checked_sub(Duration::from_nanos(1))?));
                }
                None => name,
            },
            GapCause::Host => "vkSignalSemaphore",
            GapCause::Swapchain => "swapchain image",
            _ => return None,
        };
        let track = *self
            .signals
            .get_or_insert_with(|| events.new_track(Process::Gpu));
        if !std::mem::replace(&mut self.signals_named, true) {
            events.name_track(track, "Signals");
        }
        // A signal of unknown time stands at the latest that it can have had.
        let at = gap
            .signalled
            .unwrap_or(gap.end())
            .checked_sub(Duration::from_nanos(1))?;
        (events.start('X', track, at))
            .time("dur", Duration::from_nanos(1))
            .put("cat", "signal")
            .put("name", name);
        Some((track, at))
    }

    /// Perfetto ties the start to the slice around it, and the end to the next slice that begins.
    fn arrow(&mut self, from: (Track, Instant), to: (Track, Instant), events: &mut EventBuffer) {
        self.arrows += 1;
        // Spans' arrows count up from 1, and events of one time are read in any order.
        let id = u64::from(u32::MAX) + self.arrows;
        let before =
            to.1.checked_sub(Duration::from_nanos(1))
                .unwrap_or(to.1)
                .max(from.1);
        for (phase, track, at) in [('s', from.0, from.1), ('f', to.0, before)] {
            (events.start(phase, track, at))
                .put("cat", "semaphore")
                .put("name", "semaphore")
                .put("id", id);
        }
    }

    pub(super) fn forget_queues(&mut self) {
        self.queues.clear();
    }

    pub(super) fn forget_names(&mut self) {
        self.signals_named = false;
        self.queues.values_mut().for_each(|(_, name)| *name = None);
    }
}
