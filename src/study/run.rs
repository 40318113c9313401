//! A study from start to end, on its own thread.

use std::sync::Arc;

use super::costs::{self, Costs, Needs};
use super::frames::Frames;
use super::outline::{Outline, busy_times};
use super::samples::Samples;
use super::source::{Method, Selection, Source};
use super::statistics::Statistics;
use super::{Measurement, Metric, Missing, Request, Results, RowKind, counters};
use crate::error::Error;
use crate::record::probe::Observed;
use crate::record::probe::Pass;
use crate::vulkan::Gpu;

/// A source, and what it takes of the request.
struct Taker {
    source: Box<dyn Source>,
    selection: Selection,
}

/// The request's metrics, shared out among the sources.
pub(super) struct Choice {
    costs: Vec<Metric>,
    takers: Vec<Taker>,
    notes: Vec<String>,
}

/// All metrics that a device offers.
pub(super) fn offered(gpu: &Arc<Gpu>, request: &Request) -> Vec<Metric> {
    let sources = [
        Statistics::open(gpu),
        counters::open(gpu, &request.settings),
    ];
    costs::metrics()
        .into_iter()
        .chain(
            sources
                .into_iter()
                .flatten()
                .flat_map(|mut source| source.list()),
        )
        .collect()
}

impl Choice {
    pub(super) fn new(gpu: &Arc<Gpu>, request: &Request) -> Self {
        let defaults = request.metrics.is_none();
        let mut names: Vec<_> = request
            .metrics
            .iter()
            .flatten()
            .chain(&request.extra_metrics)
            .cloned()
            .collect();
        let wanted = |metric: &Metric| {
            defaults || metric.name == Metric::TIME || names.contains(&metric.name)
        };
        let mut choice = Self {
            costs: costs::metrics().into_iter().filter(wanted).collect(),
            takers: Vec::new(),
            notes: Vec::new(),
        };
        names.retain(|name| choice.costs.iter().all(|metric| metric.name != *name));

        choice.offer(&mut names, defaults, || Statistics::open(gpu));
        choice.offer(&mut names, request.counters, || {
            counters::open(gpu, &request.settings)
        });
        let unknown =
            |name| format!("`{name}` is no metric of this device; `Profiler::metrics` lists them");
        choice.notes.extend(names.into_iter().map(unknown));
        choice
    }

    fn offer(
        &mut self,
        names: &mut Vec<String>,
        defaults: bool,
        open: impl FnOnce() -> Result<Box<dyn Source>, String>,
    ) {
        if !defaults && names.is_empty() {
            return;
        }
        match open() {
            Ok(mut source) => {
                let mut selection = source.select(names, defaults);
                self.notes.append(&mut selection.notes);
                self.takers.push(Taker { source, selection });
            }
            Err(reason) => self.notes.push(reason),
        }
    }

    /// The frames for one repeat, given those for the costs and the levels of nesting.
    fn frames(&self, cost_frames: usize, levels: usize) -> usize {
        let taken = |Taker { selection, .. }: &Taker| {
            selection.sets * if selection.isolates { levels } else { 1 }
        };
        SURVEY_FRAMES + cost_frames + self.takers.iter().map(taken).sum::<usize>()
    }

    /// The most frames that one repeat may need, for this many targets on this many levels.
    pub(super) fn most_frames(&self, targets: usize, levels: usize) -> usize {
        let needs = Needs::of(&self.costs);
        let cost_frames = usize::from(needs.isolation) * (levels + 1)
            + usize::from(needs.in_flight) * targets.saturating_mul(2);
        self.frames(cost_frames, levels)
    }
}

/// One with every zone timed, and one with none.
const SURVEY_FRAMES: usize = 2;

pub(super) fn run(
    gpu: &Arc<Gpu>,
    request: &Request,
    frames: &mut Frames<'_>,
) -> Result<Results, Error> {
    let mut choice = Choice::new(gpu, request);
    let survey = |time_all_zones| Pass {
        time_all_zones,
        commands: request.commands,
        ..Pass::default()
    };
    let mut surveyed = Vec::new();
    frames.run(
        (0..request.repeats)
            .flat_map(|_| [survey(false), survey(true)])
            .collect(),
        |frame| surveyed.push(frame.clone()),
    )?;

    let timed = |frame: &&Observed| {
        frame
            .primaries
            .iter()
            .all(|primary| primary.pass.as_ref().is_none_or(|pass| pass.time_all_zones))
    };
    let typical = surveyed.iter().rfind(timed).or(surveyed.last());
    let typical = typical.ok_or_else(|| {
        Error::Study("nothing was submitted while it ran; keep rendering until it is done".into())
    })?;
    let mut outline = Outline::new(typical.clone(), request);
    let mut costs = Costs::new(&outline);
    for frame in &surveyed {
        costs.take(frame, &outline.match_frame(frame));
    }

    let needs = Needs::of(&choice.costs);
    let per_repeat = choice.frames(
        costs.passes(&outline, needs).len(),
        outline.isolation_passes().len(),
    );
    frames.shared.set_total(per_repeat * request.repeats);
    let passes = (0..request.repeats)
        .flat_map(|_| costs.passes(&outline, needs))
        .collect();
    frames.run(passes, |frame| {
        costs.take(frame, &outline.match_frame(frame))
    })?;

    let mut columns = Vec::new();
    for taker in &mut choice.takers {
        columns.extend(taker.take(frames, &mut outline, request.repeats, &mut choice.notes)?);
    }
    let mut results = merge(gpu, &choice, &outline, &costs, &columns);
    [results.frame_without_zones, results.frame_with_zones] =
        [false, true].map(|timed| frame_time(&surveyed, timed));
    results.rows[0].values[0] = results
        .frame_with_zones
        .clone()
        .ok_or(Missing::NotRecordedAnew);
    results.frames = frames.taken;
    if outline.fitting == 0 {
        results.notes.push(
            "no zone fits the request; compare its patterns with the paths of the rows".into(),
        );
    } else if outline.fitting > request.max_zones {
        let note = format!(
            "{} of the {} zones that fit the request were measured; raise `Request::max_zones`",
            request.max_zones, outline.fitting
        );
        results.notes.push(note);
    }
    choice
        .takers
        .iter_mut()
        .for_each(|taker| taker.source.finish(&mut results));
    Ok(results)
}

/// The time in which any queue was busy, over the frames with every zone timed or with none.
fn frame_time(surveyed: &[Observed], timed: bool) -> Option<Measurement> {
    let mut samples = Samples::default();
    for frame in surveyed {
        if frame.primaries.iter().all(|primary| {
            primary
                .pass
                .as_ref()
                .is_some_and(|pass| pass.time_all_zones == timed)
        }) {
            let busy = busy_times(frame)
                .into_iter()
                .map(|time| (time.end - time.start).as_nanos() as f64);
            busy.reduce(|sum, time| sum + time)
                .into_iter()
                .for_each(|sum| samples.add_value(Ok(sum)));
        }
    }
    samples.measurement().ok()
}

/// One metric's samples: the frame's, and then each item's.
type Column = Vec<Samples>;

impl Taker {
    fn take(
        &mut self,
        frames: &mut Frames<'_>,
        outline: &mut Outline,
        repeats: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Column>, Error> {
        let mut columns =
            vec![vec![Samples::default(); outline.len() + 1]; self.selection.metrics.len()];
        let mut failure = None;
        for set in 0..self.selection.sets {
            let bursts: Vec<Option<Pass>> = match self.selection.isolates {
                true => (0..repeats)
                    .flat_map(|_| outline.isolation_passes())
                    .map(Some)
                    .collect(),
                false => vec![None],
            };
            for burst in bursts {
                let method = failure.clone().map_or_else(|| self.source.begin(set), Err);
                let passes = match method {
                    Ok(Method::Isolate) => burst.into_iter().collect(),
                    Ok(Method::Meter(meter)) => (0..repeats)
                        .map(|_| Pass {
                            meter: Some(meter.clone()),
                            ..outline.pass([])
                        })
                        .collect(),
                    Err(reason) => {
                        frames
                            .shared
                            .advance(if burst.is_some() { 1 } else { repeats });
                        failure = Some(reason);
                        continue;
                    }
                };
                frames.run(passes, |frame| {
                    let items = outline.match_frame(frame);
                    let readings = self.source.read(set, frame).unwrap_or_else(|reason| {
                        failure = Some(reason);
                        Vec::new()
                    });
                    for reading in readings {
                        if let Some(row) =
                            reading.node.map_or(Some(0), |node| Some(items[node]? + 1))
                        {
                            columns[reading.metric][row].add(reading.sample);
                        }
                    }
                })?;
            }
        }
        for column in &mut columns {
            let reason = failure.as_deref().map(Missing::because);
            column[0].add(Err(reason
                .clone()
                .unwrap_or_else(|| Missing::because("it is measured for zones only"))));
            column[1..]
                .iter_mut()
                .filter_map(|samples| Some((samples, reason.clone()?)))
                .for_each(|(samples, reason)| samples.add(Err(reason)));
        }
        notes.extend(failure);
        Ok(columns)
    }
}

fn merge(
    gpu: &Gpu,
    choice: &Choice,
    outline: &Outline,
    costs: &Costs,
    columns: &[Column],
) -> Results {
    let taken = choice
        .takers
        .iter()
        .flat_map(|taker| &taker.selection.metrics);
    let metrics: Arc<[Metric]> = choice.costs.iter().chain(taken).cloned().collect();
    let mut rows = outline.rows(&metrics);
    for (index, row) in rows.iter_mut().enumerate() {
        let item = index.checked_sub(1);
        let spoiled = item.and_then(|item| outline.spoiled[item].clone());
        let if_picked = |measure: &dyn Fn() -> Result<Measurement, Missing>| match item
            .is_none_or(|item| outline.picked[item])
        {
            true => measure(),
            false => Err(Missing::NotRequested),
        };
        let cost = |metric: &Metric| match (item, metric.name()) {
            (None, _) => Err(Missing::because("it is measured for zones only")),
            (Some(_), Metric::TIME) if row.kind != RowKind::Zone => {
                Err(Missing::because("ordinary profiling times zones only"))
            }
            (Some(item), Metric::TIME) => costs.time(item),
            (Some(item), Metric::EPC) => if_picked(&|| costs.epc(item)),
            (Some(item), Metric::FPC) => if_picked(&|| costs.fpc(outline, item)),
            (Some(item), _) => if_picked(&|| costs.idc(outline, item)),
        };
        let values = choice.costs.iter().map(cost).chain(
            columns
                .iter()
                .map(|column| if_picked(&|| column[index].measurement())),
        );
        row.values = values
            .map(|value| spoiled.clone().map_or(value, Err))
            .collect();
        row.render_pass_epc = item
            .filter(|_| row.picked && spoiled.is_none())
            .and_then(|item| costs.render_pass_epc(item));
    }
    Results {
        gaps: outline.gaps(),
        notes: choice.notes.clone(),
        ..Results::new(&gpu.support.name, &gpu.support.driver, metrics, rows)
    }
}
