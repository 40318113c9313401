//! Writes a Vulkan queue's zones as a puffin lane.

use puffin::{NanoSecond, ThreadInfo};

use super::scopes::{ScopeRegistry, ScopeText, Side};
use super::stream::{LaneWriter, PuffinClock};
use crate::model::Queue;

/// Zones keep their measured times, even where widened siblings overlap: puffin allows that.
pub(super) fn queue_lane(
    queue: Queue<'_>,
    clock: PuffinClock,
    scopes: &mut ScopeRegistry,
) -> (ThreadInfo, LaneWriter) {
    let mut lane = LaneWriter::default();
    let mut ends = Vec::new();
    for zone in queue.zones() {
        let finished = ends.drain(zone.depth().min(ends.len())..);
        finished.rev().for_each(|end| lane.end(end));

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
    ends.into_iter().rev().for_each(|end| lane.end(end));

    let info = ThreadInfo {
        // The id poses as a start time: viewers sort lanes by that, and it keeps two queues of one
        // name apart.
        start_time_ns: Some(queue.id().0 as NanoSecond),
        name: format!("GPU: {}", queue.name()),
    };
    (info, lane)
}
