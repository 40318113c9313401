//! A queue's zones and unzoned work as slices.
//!
//! Perfetto drops a slice that partly overlaps another on its track. Widened zones and
//! submissions can overlap, so such a zone moves to an extra track, with its times unchanged. So
//! does a zone that is nested too deeply for one track.

use std::ops::Range;
use std::time::Instant;

use super::events::{EventBuffer, MAX_LEVELS, Process, Track};
use super::flows::Flows;
use crate::model::{Queue, Submission, UNZONED, Zone};

/// The tracks of one Vulkan queue: the first, and any extra ones for overlapping zones.
#[derive(Default)]
pub(super) struct QueueTracks {
    /// The name that the file has for the queue.
    name: Option<String>,
    /// Each track, with the end of its last outermost slice.
    tracks: Vec<(Track, Instant)>,
}

/// The part of a slice after its last child so far, into which a further child must fit.
struct FreeRange {
    track: Track,
    from: Instant,
    until: Instant,
    /// The slice's level on its track, counted from 1.
    level: usize,
}

impl QueueTracks {
    pub(super) fn write(
        &mut self,
        queue: Queue<'_>,
        frame: u64,
        flows: &mut Flows,
        events: &mut EventBuffer,
    ) {
        let known_tracks = self.tracks.len();
        let mut ancestors: Vec<FreeRange> = Vec::new();
        let mut unzoned = queue
            .all_submissions()
            .flat_map(Submission::unzoned)
            .peekable();
        for zone in queue.zones().map(Some).chain([None]) {
            let is_before =
                |work: &Range<Instant>| zone.is_none_or(|zone| work.end <= zone.start());
            while let Some(work) = unzoned.next_if(is_before) {
                let track = self.free_track(work.start, work.end, events);
                (events.start('X', track, work.start))
                    .time("dur", work.end - work.start)
                    .put("cat", "unzoned")
                    .put("name", UNZONED)
                    .args()
                    .put("frame", frame);
            }
            let Some(zone) = zone else { break };
            let (from, until) = (zone.start(), zone.end());
            ancestors.truncate(zone.depth());
            let (track, level) = match ancestors.last_mut() {
                // The last level is kept for marks.
                Some(free)
                    if free.from <= from && until <= free.until && free.level + 1 < MAX_LEVELS =>
                {
                    free.from = until;
                    (free.track, free.level + 1)
                }
                _ => (self.free_track(from, until, events), 1),
            };
            ancestors.push(FreeRange {
                track,
                from,
                until,
                level,
            });
            write_zone(zone, track, frame, flows.source(zone), events);
        }

        let named = if self.name.as_deref() == Some(queue.name()) {
            known_tracks
        } else {
            self.name = Some(queue.name().to_owned());
            0
        };
        for (index, &(track, _)) in self.tracks.iter().enumerate().skip(named) {
            match index {
                0 => events.name_track(track, queue.name()),
                _ => events.name_track(track, &format!("{} (overlap {index})", queue.name())),
            }
        }
    }

    fn free_track(&mut self, from: Instant, until: Instant, events: &mut EventBuffer) -> Track {
        if let Some((track, end)) = self.tracks.iter_mut().find(|(_, end)| *end <= from) {
            *end = until;
            return *track;
        }
        let track = events.new_track(Process::Gpu);
        self.tracks.push((track, until));
        track
    }

    /// The track that holds the queue's work, but for what overlaps.
    pub(super) fn first(&self) -> Option<Track> {
        Some(self.tracks.first()?.0)
    }

    pub(super) fn forget_name(&mut self) {
        self.name = None;
    }
}

fn write_zone(
    zone: Zone<'_>,
    track: Track,
    frame: u64,
    flow: Option<u64>,
    events: &mut EventBuffer,
) {
    let mut event = events.start('X', track, zone.start());
    event
        .time("dur", zone.duration())
        .put("cat", "gpu")
        .put("name", zone.name());
    if let Some(flow) = flow {
        event.flow("flow_in", flow);
    }
    event
        .args()
        .put("frame", frame)
        .flag("widened", zone.is_widened())
        .flag("late", zone.is_late())
        .fields(zone.fields())
        .work("work", zone.work());
    if zone.children().next().is_some() {
        event.work("own_work", zone.own_work());
    }
    if let Some((file, line)) = zone.file().zip(zone.line()) {
        event.put("source", format_args!("{file}:{line}"));
    }
    drop(event);

    for mark in zone.marks() {
        events
            .start('i', track, mark.at())
            .put("s", "t")
            .put("cat", "mark")
            .put("name", mark.name())
            .args()
            .time("since_previous_us", mark.duration());
    }
}
