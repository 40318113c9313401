//! Describes a completed submission to the running study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::observed::{
    CommonObject, Observed, ObservedZone, PlannedZone, Primary, SegmentValues, Timestamp,
};
use super::plan::Action;
use super::query_pool::Query;
use super::record::{Segment, StudiedPass, StudyLog};
use crate::engine::extension::Submit;
use crate::engine::log::{self, QuerySlot, Recording, Run, Timestamps, Tree, ZoneKind};
use crate::model::{LossReason, QueueInfo};

const NOT_RECORDED: &str = "it runs commands that were not recorded for this frame of the study";

/// Makes a node of each zone of one submission, with what the study measured for it.
struct Observer<'a> {
    tree: &'a Tree,
    timestamps: &'a Timestamps,
    submitted: Instant,
    /// In the order of the tree's runs.
    runs: Vec<StudiedRun<'a>>,
    /// In the order in which they run.
    passes: Vec<&'a StudiedPass>,
    /// For each of the tree's nodes, the index of the node in `observed` that stands for it.
    nodes: Vec<usize>,
    observed: Observed,
}

/// A render pass, and the run whose timestamps it names.
type InPass<'a> = Option<(&'a StudiedPass, Run)>;

/// One run of one recording.
#[derive(Clone, Copy)]
struct StudiedRun<'a> {
    run: Run,
    /// `None` unless it was recorded for the study, and this is its first run.
    study_log: Option<&'a StudyLog>,
    /// The index of its primary, unless that holds only labels.
    primary: Option<usize>,
    /// The render pass in which a secondary runs.
    around: InPass<'a>,
}

impl<'a> StudiedRun<'a> {
    fn in_pass(&self, pass: Option<usize>) -> InPass<'a> {
        let own = self.study_log.zip(pass);
        own.map(|(study_log, pass)| (&study_log.passes[pass], self.run))
            .or(self.around)
    }
}

/// The render passes whose pixels each node has counted.
struct CountedPasses {
    /// The pieces of a suspended pass share a number.
    numbers: FxHashMap<*const StudiedPass, usize>,
    counted: FxHashSet<(usize, usize)>,
}

impl CountedPasses {
    fn new(in_order: &[&StudiedPass]) -> Self {
        let numbers = in_order.iter().scan(0, |number, &pass| {
            *number += usize::from(!pass.resumes);
            Some((std::ptr::from_ref(pass), *number))
        });
        Self {
            numbers: numbers.collect(),
            counted: FxHashSet::default(),
        }
    }

    /// The pixels that a pass adds to a node.
    fn add(&mut self, node: usize, pass: &StudiedPass) -> u64 {
        let number = self.numbers.get(&std::ptr::from_ref(pass));
        let is_new = number.is_none_or(|&number| self.counted.insert((node, number)));
        if is_new { pass.pixels } else { 0 }
    }
}

/// What the study learns from one submission.
pub(super) fn observe(
    queue: &Arc<QueueInfo>,
    submit: &Submit<'_>,
    tree: &Tree,
    timestamps: &Timestamps,
) -> Observed {
    let mut observer = Observer {
        tree,
        timestamps,
        submitted: submit.submitted,
        runs: Vec::new(),
        passes: Vec::new(),
        nodes: Vec::new(),
        observed: Observed::default(),
    };
    for recording in submit.primaries {
        observer.add_primary(queue, recording);
    }
    for node in &tree.nodes {
        observer.add_node(node);
    }
    let mut counted_passes = CountedPasses::new(&observer.passes);
    for run in 0..observer.runs.len() {
        observer.add_measurements(run, &mut counted_passes);
    }
    let nodes = &mut observer.observed.nodes;
    for index in (0..nodes.len()).rev() {
        if let (Some(parent), work) = (nodes[index].parent, nodes[index].work) {
            nodes[parent].work += work;
        }
    }
    observer.observed
}

impl<'a> Observer<'a> {
    fn timestamp(&self, run: Run, slot: QuerySlot) -> Result<Timestamp, LossReason> {
        let at = self.submitted + Duration::from_nanos(self.timestamps.time(run, slot)?);
        Ok(Timestamp {
            at,
            ticks: self.timestamps.ticks[run.first + slot.index()?],
        })
    }

    fn interval(
        &self,
        run: Run,
        (start, end): (QuerySlot, QuerySlot),
    ) -> Option<(Timestamp, Timestamp)> {
        self.timestamp(run, start)
            .ok()
            .zip(self.timestamp(run, end).ok())
            .filter(|(start, end)| start.at <= end.at)
    }

    fn nanos(&self, run: Run, slots: (QuerySlot, QuerySlot)) -> Option<f64> {
        self.interval(run, slots)
            .map(|(start, end)| (end.at - start.at).as_nanos() as f64)
    }

    fn ancestors(&self, node: Option<usize>) -> Vec<usize> {
        std::iter::successors(node, |&node| self.observed.nodes[node].parent).collect()
    }

    fn add_primary(&mut self, queue: &Arc<QueueInfo>, recording: &'a Recording) {
        let (first, index) = (self.runs.len(), self.observed.primaries.len());
        let primary = recording.log.flags.has_commands.then_some(index);
        self.add_runs(recording, primary, None);
        let StudiedRun { run, study_log, .. } = self.runs[first];
        if primary.is_some() {
            self.observed.primaries.push(Primary {
                queue: queue.clone(),
                run: first,
                plan: study_log.map(|study_log| study_log.plan.clone()),
                ends: study_log.and_then(|study_log| self.interval(run, study_log.ends)),
                has_unzoned: false,
                segments: Vec::new(),
                pixels: 0,
            });
        }
    }

    fn add_runs(&mut self, recording: &'a Recording, primary: Option<usize>, around: InPass<'a>) {
        let run = self.timestamps.runs[self.runs.len()];
        let study_log = recording
            .log
            .extension_data::<StudyLog>()
            .filter(|_| run.is_first);
        let studied = StudiedRun {
            run,
            study_log,
            primary,
            around,
        };
        self.runs.push(studied);
        let passes = study_log.map_or(&[][..], |study_log| &study_log.passes);
        let mut listed = 0;
        for (number, call) in recording.log.calls.iter().enumerate() {
            let place = study_log.and_then(|study_log| study_log.calls.get(number));
            let begun = place.map_or(listed, |place| place.passes_begun);
            self.passes.extend(&passes[listed..begun]);
            listed = begun;
            let pass = place.and_then(|place| place.in_pass);
            self.add_runs(call, primary, studied.in_pass(pass));
        }
        self.passes.extend(&passes[listed..]);
    }

    fn add_node(&mut self, node: &log::Node) {
        let parent = node.parent.map(|parent| self.nodes[parent]);
        if let (Some(_), Some(parent)) = (node.repeats, parent) {
            self.observed.nodes[parent].work += node.own_work;
            return self.nodes.push(parent);
        }
        let (studied, packed_fields) = (self.runs[node.run], self.tree.packed_fields(node));
        let zone = node
            .zone
            .filter(|_| !node.is_split)
            .map(|zone| zone as usize);
        let planned = studied.study_log.zip(zone).and_then(|(study_log, zone)| {
            let in_pass = studied.in_pass(study_log.zones.get(zone)?.pass);
            Some(self.planned(study_log, zone, (node.run, studied.run), in_pass))
        });
        let unknown = || {
            if zone.is_some() {
                CommonObject::None
            } else {
                CommonObject::Several
            }
        };
        self.nodes.push(self.observed.nodes.len());
        self.observed.nodes.push(ObservedZone {
            name: packed_fields.name(node.callsite).to_owned(),
            callsite: node.callsite,
            color: (packed_fields.color()).or_else(|| self.observed.nodes[parent?].color),
            fields: packed_fields
                .fields(node.callsite)
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            is_command: node.kind == ZoneKind::Command,
            parent,
            primary: studied.primary.unwrap_or_default(),
            work: node.own_work,
            pipeline: unknown(),
            attachments: unknown(),
            pixels: 0,
            replayed: !studied.run.is_first,
            crosses_command_buffers: zone.is_none(),
            segments: Vec::from_iter(
                studied
                    .study_log
                    .is_none()
                    .then(|| Err(NOT_RECORDED.to_owned())),
            ),
            planned,
        });
    }

    /// Gives the nodes what a run used and measured. A render pass's pixels count once for each.
    fn add_measurements(&mut self, run: usize, counted_passes: &mut CountedPasses) {
        let studied = self.runs[run];
        let Some(primary) = studied.primary else {
            return;
        };
        let Some(study_log) = studied.study_log else {
            let caller = self.node_of(run, None);
            for index in self.ancestors(caller) {
                let node = &mut self.observed.nodes[index];
                (node.pipeline, node.attachments) = (CommonObject::Several, CommonObject::Several);
            }
            return self
                .segments_of(primary, caller)
                .push(Err(NOT_RECORDED.to_owned()));
        };
        self.observed.primaries[primary].has_unzoned |=
            study_log.has_unzoned && self.node_of(run, None).is_none();
        for used in &study_log.uses {
            let pass = studied
                .in_pass(used.pass)
                .map(|(pass, _)| pass)
                .filter(|_| used.draws);
            for index in self.ancestors(self.node_of(run, used.zone)) {
                let node = &mut self.observed.nodes[index];
                node.pipeline.add(used.pipeline.as_ref());
                node.attachments.add(pass.map(|pass| &pass.attachments));
                node.pixels += pass.map_or(0, |pass| counted_passes.add(index, pass));
            }
        }
        let begun = (study_log.passes.iter()).filter(|pass| !pass.resumes);
        self.observed.primaries[primary].pixels += begun.map(|pass| pass.pixels).sum::<u64>();
        for (segment, values) in
            (study_log.segments.iter()).zip(self.read_segments(study_log, studied.run))
        {
            let node = self.node_of(run, segment.zone);
            self.segments_of(primary, node).push(values);
        }
    }

    fn node_of(&self, run: usize, zone: Option<u32>) -> Option<usize> {
        Some(self.nodes[self.tree.node_of(run, zone)?])
    }

    fn segments_of(
        &mut self,
        primary: usize,
        node: Option<usize>,
    ) -> &mut Vec<Result<SegmentValues, String>> {
        match node {
            Some(node) => &mut self.observed.nodes[node].segments,
            None => &mut self.observed.primaries[primary].segments,
        }
    }

    fn planned(
        &self,
        study_log: &StudyLog,
        zone: usize,
        (run_index, run): (usize, Run),
        in_pass: InPass<'_>,
    ) -> PlannedZone {
        let found = &study_log.zones[zone];
        let (start, end) = (
            self.timestamp(run, found.slots.0),
            self.timestamp(run, found.slots.1),
        );
        let loss = match found.action {
            None => None,
            Some(Action::Before) => start.err(),
            Some(_) => start
                .and_then(|start| match end {
                    Ok(end) if end.at < start.at => Err(LossReason::InvalidTimestamps),
                    end => end,
                })
                .err(),
        };
        PlannedZone {
            plan: study_log.plan.clone(),
            key: found.key,
            action: found.action,
            failure: found
                .failure
                .map(str::to_owned)
                .or(loss.map(|loss| loss.to_string())),
            start: start.ok(),
            end: end.ok(),
            position: (run_index, found.commands.0)..(run_index, found.commands.1),
            follows_draws: found.follows_draws,
            in_split_pass: in_pass.is_some_and(|(pass, _)| pass.unsplittable.is_none()),
            in_whole_pass: in_pass.is_some_and(|(pass, _)| pass.unsplittable.is_some()),
            render_pass_nanos: in_pass.and_then(|(pass, run)| self.nanos(run, pass.isolated?)),
        }
    }

    fn read_segments(&self, study_log: &StudyLog, run: Run) -> Vec<Result<SegmentValues, String>> {
        let Some(query_source) = &study_log.plan.query_source else {
            return Vec::new();
        };
        // Held throughout, so that another submit cannot reset the queries in mid-read.
        let submits = study_log.submits.lock();
        let failure = run
            .failure
            .or((*submits > 1).then_some(LossReason::ResubmittedUnread));
        let queries: Vec<_> = study_log
            .segments
            .iter()
            .filter_map(|segment| segment.query.as_ref().ok())
            .filter(|_| failure.is_none())
            .collect();
        let mut slots = read_all(&queries).into_iter();
        let values_of = |segment: &Segment| {
            segment.query.as_ref().map_err(String::clone)?;
            if let Some(failure) = failure {
                return Err(failure.to_string());
            }
            let slots = slots.next().unwrap_or_default();
            // A driver may put all views in the first slot, and leave the others alone.
            let first = slots
                .first()
                .and_then(Option::as_ref)
                .ok_or("the driver gave no result for a query")?;
            let mut values = query_source.decode(study_log.family, first);
            for view in slots[1..].iter().flatten() {
                values
                    .iter_mut()
                    .zip(query_source.decode(study_log.family, view))
                    .for_each(|(sum, value)| *sum += value);
            }
            Ok(SegmentValues {
                values,
                nanos: segment.slots.and_then(|slots| self.nanos(run, slots)),
            })
        };
        study_log.segments.iter().map(values_of).collect()
    }
}

/// Each query's slots. Neighbours are read in one call, as each waits for the device on lavapipe.
fn read_all(queries: &[&Query]) -> Vec<Vec<Option<Vec<u64>>>> {
    let mut order: Vec<_> = (0..queries.len()).collect();
    order.sort_by_key(|&index| (Arc::as_ptr(&queries[index].pool), queries[index].first));
    let mut results = vec![Vec::new(); queries.len()];
    let adjacent =
        |a: &Query, b: &Query| Arc::ptr_eq(&a.pool, &b.pool) && a.first + a.slots == b.first;
    for run in order.chunk_by(|&a, &b| adjacent(queries[a], queries[b])) {
        let (first, last) = (queries[run[0]], queries[run[run.len() - 1]]);
        let mut slots = first
            .pool
            .read(first.first..last.first + last.slots)
            .into_iter();
        for &index in run {
            results[index] = slots.by_ref().take(queries[index].slots as usize).collect();
        }
    }
    results
}
