//! Shares a request's metrics out among the sources, and takes each source's frames.

use std::sync::Arc;

use super::costs::{self, CostFrames};
use super::device::StudyDevice;
use super::frames::FrameRunner;
use super::plan::FramePlan;
use super::reference::ReferenceFrame;
use super::samples::Samples;
use super::source::{Method, Selection, Source};
use super::statistics::{self, Statistics};
use super::{Metric, Missing, Request, counters, survey};
use crate::model::Error;

/// A source, and what it takes of the request.
pub(super) struct SelectedSource {
    pub source: Box<dyn Source>,
    pub selection: Selection,
}

/// The request's metrics, shared out among the sources.
pub(super) struct Choice {
    pub costs: Vec<Metric>,
    pub sources: Vec<SelectedSource>,
    pub notes: Vec<String>,
}

/// All metrics that a device offers.
pub(super) fn offered(device: &Arc<StudyDevice>, request: &Request) -> Vec<Metric> {
    let sources = [
        Statistics::open(device),
        counters::open(device, &request.settings),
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
    pub(super) fn new(device: &Arc<StudyDevice>, request: &Request) -> Self {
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
            sources: Vec::new(),
            notes: Vec::new(),
        };
        names.retain(|name| choice.costs.iter().all(|metric| metric.name != *name));

        let statistics = statistics::metrics();
        let is_statistic = |name: &String| statistics.iter().any(|metric| metric.name == *name);
        if defaults || names.iter().any(is_statistic) {
            choice.offer(&mut names, defaults, Statistics::open(device));
            names.retain(|name| !is_statistic(name));
        }
        if request.counters || !names.is_empty() || request.settings.locks_clocks {
            let source = counters::open(device, &request.settings);
            let why = match source {
                Ok(_) => "is no metric of this device",
                Err(_) => "is no cost or statistic, and no hardware counters can be taken",
            };
            choice.offer(&mut names, request.counters, source);
            let unknown = |name| format!("`{name}` {why}; `Profiler::metrics` lists the metrics");
            choice.notes.extend(names.into_iter().map(unknown));
        }
        choice
    }

    fn offer(
        &mut self,
        names: &mut Vec<String>,
        defaults: bool,
        source: Result<Box<dyn Source>, String>,
    ) {
        match source {
            Ok(mut source) => {
                let mut selection = source.select(names, defaults);
                self.notes.append(&mut selection.notes);
                self.sources.push(SelectedSource { source, selection });
            }
            Err(reason) => self.notes.push(reason),
        }
    }

    /// The frames for one repeat, given those for the costs and the levels of nesting.
    pub(super) fn frames(&self, cost_frames: usize, levels: usize) -> usize {
        let taken = |SelectedSource { selection, .. }: &SelectedSource| {
            selection.sets * if selection.isolates { levels } else { 1 }
        };
        survey::FRAMES + cost_frames + self.sources.iter().map(taken).sum::<usize>()
    }

    /// The most frames that one repeat may need, for this many targets on this many levels.
    pub(super) fn most_frames(&self, targets: usize, levels: usize) -> usize {
        let needs = CostFrames::of(&self.costs);
        let cost_frames = usize::from(needs.isolation) * (levels + 1)
            + usize::from(needs.in_flight) * targets.saturating_mul(2);
        self.frames(cost_frames, levels)
    }
}

/// One metric's samples: the frame's, and then each item's.
pub(super) type Column = Vec<Samples>;

impl SelectedSource {
    pub(super) fn take(
        &mut self,
        frames: &mut FrameRunner<'_>,
        reference: &mut ReferenceFrame,
        repeats: usize,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Column>, Error> {
        let mut columns =
            vec![vec![Samples::default(); reference.len() + 1]; self.selection.metrics.len()];
        let mut failure = None;
        for set in 0..self.selection.sets {
            // The levels to isolate, last first.
            let levels = 0..reference.isolation_plans().len();
            let mut bursts: Vec<Option<usize>> = match self.selection.isolates {
                true => (0..repeats)
                    .flat_map(|_| levels.clone().rev())
                    .map(Some)
                    .collect(),
                false => vec![None],
            };
            while let Some(burst) = bursts.pop() {
                let method = failure.clone().map_or_else(|| self.source.begin(set), Err);
                let plans = match method {
                    Ok(Method::Isolate) => (burst.into_iter())
                        .map(|level| reference.isolation_plans().swap_remove(level))
                        .collect(),
                    Ok(Method::Queries(query_source)) => (0..repeats)
                        .map(|_| FramePlan {
                            query_source: Some(query_source.clone()),
                            ..reference.plan([])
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
                frames.run(plans, |frame| {
                    let items = reference.match_frame(frame);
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
                if self.source.wants_again() {
                    frames.shared.add_to_total(1);
                    bursts.push(burst);
                }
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
