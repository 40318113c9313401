//! Writes a Vulkan queue's zones and unzoned work as a puffin lane.

use std::ops::Range;
use std::time::Instant;

use puffin::{NanoSecond, ThreadInfo};

use super::scopes::{ScopeRegistry, ScopeText, Side};
use super::stream::{LaneWriter, PuffinClock};
use crate::model::{Queue, Submission, Zone};

/// Zones keep their measured times, even where widened siblings overlap: puffin allows that.
pub(super) fn queue_lane(
    queue: Queue<'_>,
    clock: PuffinClock,
    scopes: &mut ScopeRegistry,
) -> (ThreadInfo, LaneWriter) {
    let mut lane = LaneWriter::default();
    let mut ends = Vec::new();
    let mut unzoned = queue
        .all_submissions()
        .flat_map(Submission::unzoned)
        .peekable();
    for zone in queue.zones().map(Some).chain([None]) {
        let finished = ends.drain(zone.map_or(0, Zone::depth).min(ends.len())..);
        finished.rev().for_each(|end| lane.end(end));
        let is_before = |work: &Range<Instant>| zone.is_none_or(|zone| work.end <= zone.start());
        while let Some(work) = unzoned.next_if(|work| ends.is_empty() && is_before(work)) {
            lane.begin(
                scopes.unzoned(),
                &ScopeText::default(),
                clock.nanos(work.start),
            );
            lane.end(clock.nanos(work.end));
        }
        let Some(zone) = zone else { break };

        let mut notes = ScopeText::default();
        if zone.is_late() {
            notes.add("late");
        }
        if zone.is_widened() {
            notes.add("widened");
        }
        let (id, text) = scopes.of(Side::Gpu, zone.data().callsite, zone.packed_fields(), notes);
        lane.begin(id, &text, clock.nanos(zone.start()));
        ends.push(clock.nanos(zone.end()));
    }

    let info = ThreadInfo {
        // The id poses as a start time: viewers sort lanes by that, and it keeps two queues of one
        // name apart.
        start_time_ns: Some(queue.id().0 as NanoSecond),
        name: format!("GPU: {}", queue.name()),
    };
    (info, lane)
}
