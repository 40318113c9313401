//! Shares a request's metrics out among the sources.

use std::sync::Arc;

use super::costs::{self, CostFrames};
use super::device::StudyDevice;
use super::selected_source::SelectedSource;
use super::source::Source;
use super::statistics::{self, Statistics};
use super::{Metric, Request, counters, survey};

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
