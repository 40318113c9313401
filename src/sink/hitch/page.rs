//! A hitch capture on the same page as a study.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::analysis::{Hitch, PathTotals};
use crate::model::{Frame, Queue, Submission, UNZONED, Zone, merge_overlaps, numbered_paths};
use crate::report::document::{FrameJson, GrowthJson, HitchJson};
use crate::report::render;
use crate::study::report::document;
use crate::study::{Gap, Measurement, Metric, Missing, Results, Row, RowKind, Unit};

/// The page for the slow frame.
pub(super) fn hitch_page(hitch: &Hitch) -> String {
    let frame = hitch.frame().joined();
    let mut results = results(&frame);
    let mut rows_by_path = rows_by_path(&frame, &results.rows);
    results.notes.extend(hitch.causes());
    let neighbours = hitch.frames().iter().map(|frame| FrameJson {
        index: frame.index(),
        gpu_time_ns: frame.gpu_time().as_nanos(),
        frame_time_ns: (frame.cpu_end() - frame.cpu_start()).as_nanos(),
        fully_timed: frame.is_fully_timed(),
    });
    let grown = hitch.grown().iter().map(|zone| GrowthJson {
        path: zone.path(),
        rows: rows_by_path.remove(zone.path()).unwrap_or_default(),
        self_time_ns: zone.self_time().as_nanos(),
        median_ns: zone.median().as_nanos(),
    });
    let mut document = document(&results);
    // Only a study follows pipelines, shaders and render targets.
    (document.groupings).retain(|grouping| !grouping.buckets.is_empty());
    document.hitch = Some(HitchJson {
        frame: hitch.frame().index(),
        verdict: hitch.verdict(),
        gpu_time_ns: hitch.gpu_time().as_nanos(),
        frame_time_ns: hitch.frame_time().map(|time| time.as_nanos()),
        limit_ns: hitch.limit().as_nanos(),
        median_ns: hitch.median().map(|median| median.as_nanos()),
        frames: neighbours.collect(),
        grown: grown.collect(),
    });
    render(&document.to_json())
}

/// The rows' indices by their paths as a [`Growth`](crate::analysis::Growth) spells them.
fn rows_by_path(frame: &Frame, rows: &[Row]) -> FxHashMap<String, Vec<usize>> {
    let mut places = Vec::new();
    let totals = PathTotals::placing(frame.zones(), |place| places.push(place));
    let zones = (places.into_iter()).map(|place| Some(&*totals.paths[place?].path));
    // The zones' rows come after the frame's, and before those of the unzoned work.
    let paths = zones.chain(std::iter::repeat(Some(UNZONED)));
    let mut by_path = FxHashMap::<_, Vec<_>>::default();
    for (row, path) in (1..rows.len()).zip(paths) {
        if let Some(path) = path {
            by_path.entry(path.to_owned()).or_default().push(row);
        }
    }
    by_path
}

/// The frame as if it were a study with one metric and one sample.
fn results(frame: &Frame) -> Results {
    let description = "Its duration in the slow frame.";
    let metrics: Arc<[Metric]> = [Metric::new(Metric::TIME, Unit::Nanoseconds, description)].into();
    let mut devices: Vec<_> = frame
        .busy_queues()
        .map(|queue| queue.device_name())
        .collect();
    devices.sort_unstable();
    devices.dedup();
    let caveats = BTreeSet::from_iter(frame.busy_queues().filter_map(Queue::wrong_times));
    let mut notes = Vec::from_iter(caveats.into_iter().map(str::to_owned));
    if frame.is_partial() {
        notes.push("The frame is partial: a flush or the clock ended it.".to_owned());
    }
    if frame.is_remainder() {
        notes.push("The frame lacks its first zones, which went to a partial frame.".to_owned());
    }
    if let lost @ 1.. = frame.lost_zones() {
        notes.push(format!("Zones lost: {lost}. `Profiler::health` says why."));
    }
    if let lost @ 1.. = frame.lost_command_buffers() {
        notes.push(format!(
            "Command buffers not timed: {lost}. Their work may show as gaps."
        ));
    }
    let (rows, gaps) = rows_and_gaps(frame, &metrics);
    let is_whole = frame.is_fully_timed() && frame.lost_command_buffers() == 0;
    let timeline_gpu_time = match (is_whole, frame.busy_queues().next()) {
        (false, _) => Err(Missing::because("some of the frame's work was not timed")),
        (true, None) => Err(Missing::because("the frame has no timed work")),
        (true, Some(_)) => Ok(frame.gpu_time()),
    };
    Results {
        frames: 1,
        gaps,
        timeline_gpu_time,
        notes,
        ..Results::new(&devices.join(", "), "", metrics, rows)
    }
}

fn rows_and_gaps(frame: &Frame, metrics: &Arc<[Metric]>) -> (Vec<Row>, Vec<Gap>) {
    let roots = frame.zones().filter(|zone| zone.depth() == 0);
    let busy = merge_overlaps(frame.busy_queues().flat_map(Queue::busy_ranges));
    let origin = busy.first().map_or(frame.cpu_start(), |first| first.start);
    let end = busy.last().map_or(origin, |last| last.end);
    let gaps = (busy.windows(2))
        .map(|pair| Gap(pair[0].end - origin..pair[1].start - origin))
        .collect();

    let mut rows = vec![Row {
        interval: Some(Duration::ZERO..end - origin),
        work: roots.map(Zone::work).sum(),
        values: vec![Ok(single_sample(frame.gpu_time()))],
        ..Row::new(RowKind::Frame, "frame", metrics)
    }];
    let parents = (frame.zones().enumerate()).map(|(index, zone)| {
        zone.parent()
            .map(|parent| index - (zone.index - parent.index))
    });
    let paths = numbered_paths(parents.clone().zip(frame.zones().map(Zone::name)));
    for ((zone, parent), (path, occurrence)) in frame.zones().zip(parents).zip(paths) {
        // Row 0 is the frame's, and is the parent of the root zones.
        let parent = parent.map_or(0, |parent| parent + 1);
        rows.push(Row {
            path,
            occurrence,
            parent: Some(parent),
            color: zone.color().or(rows[parent].color),
            picked: true,
            queue: Some(zone.queue().name().to_owned()),
            source: zone.data().callsite.and_then(|at| at.file().zip(at.line())),
            interval: Some(zone.start() - origin..zone.end() - origin),
            work: zone.work(),
            fields: (zone.fields())
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            values: vec![Ok(time(zone))],
            ..Row::new(RowKind::Zone, zone.name(), metrics)
        });
    }
    let unzoned = frame.busy_queues().flat_map(|queue| {
        let parts = queue.all_submissions().flat_map(Submission::unzoned);
        parts.map(move |part| (queue, part))
    });
    rows.extend(unzoned.enumerate().map(|(occurrence, (queue, part))| Row {
        path: UNZONED.to_owned(),
        occurrence,
        parent: Some(0),
        queue: Some(queue.name().to_owned()),
        interval: Some(part.start - origin..part.end - origin),
        values: vec![Ok(single_sample(part.end - part.start))],
        ..Row::new(RowKind::Unzoned, UNZONED, metrics)
    }));
    (rows, gaps)
}

fn time(zone: Zone<'_>) -> Measurement {
    let caveats = [
        (zone.is_late(), "it was submitted in an earlier frame"),
        (
            zone.is_widened(),
            "it was widened to where a timestamp may stand",
        ),
    ];
    let caveat = caveats.into_iter().find(|&(holds, _)| holds);
    Measurement {
        own: Some(zone.self_time().as_nanos() as f64),
        caveat: caveat.map(|(_, text)| text.to_owned()),
        ..single_sample(zone.duration())
    }
}

fn single_sample(time: Duration) -> Measurement {
    let nanos = time.as_nanos() as f64;
    Measurement {
        median: nanos,
        min: nanos,
        max: nanos,
        own: None,
        upper_bound: None,
        samples: 1,
        caveat: None,
    }
}
