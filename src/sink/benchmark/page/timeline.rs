//! One frame of a run, as boxes that point at the rows of their paths.

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Instant;

use super::rows::Rows;
use crate::analysis::PathTotals;
use crate::model::{Frame, Queue, Submission, merge_overlaps};
use crate::report::document::{IntervalJson, zone_color};
use crate::report::run::{BoxJson, TimelineJson};

/// Bounds the page's size, whatever a frame holds. The shortest boxes and gaps are left out.
pub(super) const MAX_BOXES: usize = 5000;

/// Late submissions are left out, as they are from the statistics.
pub(super) fn timeline(frame: &Frame, rows: &Rows<'_>) -> TimelineJson {
    let frame = frame.joined();
    let busy = merge_overlaps(frame.busy_queues().flat_map(Queue::punctual_work));
    let origin = busy.first().map_or(frame.cpu_start(), |first| first.start);
    let interval =
        |time: Range<Instant>| IntervalJson::new(time.start - origin, time.end - time.start);

    let (mut boxes, mut left_out) = (Vec::new(), 0);
    for (index, queue) in frame.busy_queues().enumerate() {
        let mut add = |row: Option<usize>, depth, time, color: Option<String>| match row {
            Some(row) => boxes.push(BoxJson {
                row,
                queue: index,
                depth,
                interval: interval(time),
                color: color.filter(|color| rows.list[row].color.as_ref() != Some(color)),
            }),
            None => left_out += 1,
        };
        let zones = queue.punctual().flat_map(Submission::zones);
        let mut places = Vec::new();
        let totals = PathTotals::placing(zones.clone(), |place| places.push(place));
        let mut given_colors = Vec::<Option<u32>>::new();
        for (zone, place) in zones.zip(places) {
            given_colors.truncate(zone.depth());
            let given = zone.color().or(given_colors.last().copied().flatten());
            given_colors.push(given);
            let row = place.and_then(|place| rows.of_path(&totals.paths[place].path));
            let color = zone_color(given, zone.name());
            add(row, zone.depth() + 1, zone.start()..zone.end(), Some(color));
        }
        for part in queue.punctual().flat_map(Submission::unzoned) {
            add(rows.unzoned, 1, part, None);
        }
    }
    let mut gaps =
        Vec::from_iter((busy.windows(2)).map(|pair| interval(pair[0].end..pair[1].start)));
    left_out += keep_longest(&mut boxes, |it| it.interval.duration_ns);
    left_out += keep_longest(&mut gaps, |gap| gap.duration_ns);
    TimelineJson {
        frame: frame.index(),
        gpu_time: frame.gpu_time().as_nanos(),
        is_whole: frame.lost_command_buffers() == 0,
        gaps,
        queues: (frame.busy_queues().map(|queue| queue.name().to_owned())).collect(),
        boxes,
        left_out,
    }
}

/// Returns how many were taken out.
fn keep_longest<T>(items: &mut Vec<T>, length: impl Fn(&T) -> u128) -> usize {
    items.sort_by_key(|item| Reverse(length(item)));
    items.drain(items.len().min(MAX_BOXES)..).count()
}
