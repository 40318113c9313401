//! A hitch capture on the same page as a study.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::document::Document;
use super::page;
use crate::analysis::Hitch;
use crate::model::{Frame, Zone};
use crate::study::{Gap, Measurement, Metric, Results, Row, RowKind, Unit};

/// What a hitch has that a study has not.
#[derive(Serialize)]
pub(super) struct HitchDetails<'a> {
    frame: u64,
    gpu_time_ns: u128,
    limit_ns: u128,
    median_ns: Option<u128>,
    frames: Vec<Neighbour>,
    grown: Vec<Grown<'a>>,
}

#[derive(Serialize)]
struct Neighbour {
    index: u64,
    gpu_time_ns: u128,
    fully_timed: bool,
}

#[derive(Serialize)]
struct Grown<'a> {
    path: &'a str,
    self_time_ns: u128,
    median_ns: u128,
}

/// The page for the slow frame.
pub(crate) fn hitch_page(hitch: &Hitch) -> String {
    let results = results(hitch.frame());
    let neighbours = hitch.frames().iter().map(|frame| Neighbour {
        index: frame.index(),
        gpu_time_ns: frame.gpu_time().as_nanos(),
        fully_timed: frame.is_fully_timed(),
    });
    let grown = hitch.grown().iter().map(|zone| Grown {
        path: zone.path(),
        self_time_ns: zone.self_time().as_nanos(),
        median_ns: zone.median().as_nanos(),
    });
    let mut document = Document::new(&results);
    document.hitch = Some(HitchDetails {
        frame: hitch.frame().index(),
        gpu_time_ns: hitch.gpu_time().as_nanos(),
        limit_ns: hitch.limit().as_nanos(),
        median_ns: hitch.median().map(|median| median.as_nanos()),
        frames: neighbours.collect(),
        grown: grown.collect(),
    });
    page::render(&document.to_json())
}

fn results(frame: &Frame) -> Results {
    let description = "Its duration in the slow frame.";
    let metrics: Arc<[Metric]> = [Metric::new(Metric::TIME, Unit::Nanoseconds, description)].into();
    let mut devices: Vec<_> = frame.queues().map(|queue| queue.device_name()).collect();
    devices.sort_unstable();
    devices.dedup();
    let mut notes = Vec::new();
    if frame.is_partial() {
        notes.push("The frame is partial: a flush or the clock ended it.".to_owned());
    }
    if let lost @ 1.. = frame.lost_zones() {
        notes.push(format!("Zones lost: {lost}. `Profiler::health` says why."));
    }
    let (rows, gaps) = rows_and_gaps(frame, &metrics);
    Results {
        frames: 1,
        gaps,
        notes,
        ..Results::new(&devices.join(", "), "", metrics, rows)
    }
}

fn rows_and_gaps(frame: &Frame, metrics: &Arc<[Metric]>) -> (Vec<Row>, Vec<Gap>) {
    let mut roots: Vec<_> = frame.zones().filter(|zone| zone.depth() == 0).collect();
    roots.sort_by_key(|zone| zone.start());
    let origin = roots.first().map_or(frame.cpu_start(), |zone| zone.start());
    let (mut gaps, mut end) = (Vec::new(), origin);
    for root in &roots {
        if root.start() > end {
            gaps.push(Gap(end - origin..root.start() - origin));
        }
        end = end.max(root.end());
    }

    let mut rows = vec![Row {
        interval: Some(Duration::ZERO..end - origin),
        work: roots.iter().map(|zone| zone.work()).sum(),
        values: vec![Ok(once(frame.gpu_time()))],
        ..Row::new(RowKind::Frame, "frame", metrics)
    }];
    let (mut ancestors, mut seen) = (vec![0], FxHashMap::<String, usize>::default());
    for zone in frame.zones() {
        ancestors.truncate(zone.depth() + 1);
        let (path, parent) = (zone.path(), ancestors.last().copied());
        ancestors.push(rows.len());
        let occurrence = seen.entry(path.clone()).and_modify(|count| *count += 1);
        rows.push(Row {
            path,
            occurrence: *occurrence.or_default(),
            parent,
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
        ..once(zone.duration())
    }
}

fn once(time: Duration) -> Measurement {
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
