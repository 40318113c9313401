//! Describes a completed submission to the running study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::observed::{
    CommonObject, Node, Observed, PlannedZone, Primary, SegmentValues, Timestamp,
};
use super::plan::Action;
use super::query_pool::Query;
use super::record::{Segment, StudiedPass, StudyLog};
use crate::engine::extension::Submit;
use crate::engine::log::{Item, QuerySlot, Recording, Run, Timestamps, ZoneKind};
use crate::model::{LossReason, QueueInfo, SpanId, Work};

const NOT_RECORDED: &str = "it runs commands that were not recorded for this frame of the study";

/// Walks the recordings of one submission, and makes a node of each zone.
struct Observer<'a> {
    timestamps: &'a Timestamps,
    submitted: Instant,
    next_run: usize,
    observed: Observed,
    /// For each node, its span and the last render pass that its pixels count.
    spans: Vec<(SpanId, *const StudiedPass)>,
}

/// A render pass, and the run whose timestamps it names.
type InPass<'a> = Option<(&'a StudiedPass, Run)>;

/// What the study learns from one submission.
pub(super) fn observe(
    queue: &Arc<QueueInfo>,
    submit: &Submit<'_>,
    timestamps: &Timestamps,
) -> Observed {
    let mut observer = Observer {
        timestamps,
        submitted: submit.submitted,
        next_run: 0,
        observed: Observed::default(),
        spans: Vec::new(),
    };
    for recording in submit.primaries {
        let run = timestamps.runs[observer.next_run];
        let study_log = recording
            .log
            .extension_data::<StudyLog>()
            .filter(|_| run.is_first);
        let ends = study_log.and_then(|study_log| observer.interval(run, study_log.ends));
        observer.observed.primaries.push(Primary {
            queue: queue.clone(),
            run: observer.next_run,
            plan: study_log.map(|study_log| study_log.plan.clone()),
            ends,
            segments: Vec::new(),
            pixels: 0,
        });
        observer.add(recording, None, None);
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

    /// Adds one run of a recording, inside the node `caller` and the render pass `around`.
    fn add(&mut self, recording: &'a Recording, caller: Option<usize>, around: InPass<'a>) {
        let (log, run_index) = (&recording.log, self.next_run);
        let run = self.timestamps.runs[run_index];
        self.next_run += 1;
        let study_log = log.extension_data::<StudyLog>().filter(|_| run.is_first);
        let in_pass = |pass: Option<usize>| {
            study_log
                .zip(pass)
                .map(|(study_log, pass)| (&study_log.passes[pass], run))
                .or(around)
        };
        let outer_spans: Vec<_> = self
            .ancestors(caller)
            .into_iter()
            .map(|node| self.spans[node].0)
            .collect();

        // The node that stands for each zone, and for each open one by depth.
        let (mut nodes, mut open) = (Vec::new(), Vec::<Option<usize>>::new());
        let inside = |open: &[Option<usize>], depth: u32| {
            depth
                .checked_sub(1)
                .map_or(caller, |above| open[above as usize])
        };
        for item in log.items() {
            let (index, zone) = match item {
                Item::Zone(index, zone) => (index, zone),
                Item::Call(number, call) => {
                    let pass =
                        study_log.and_then(|study_log| *study_log.call_passes.get(number)?);
                    self.add(&call.recording, inside(&open, call.depth), in_pass(pass));
                    continue;
                }
            };
            let mut node = inside(&open, zone.depth);
            if zone.is_real()
                && (zone.kind == ZoneKind::Command || !outer_spans.contains(&zone.span))
            {
                let packed_fields = log.packed_fields(zone.packed_fields);
                let planned = study_log.and_then(|study_log| {
                    let found = study_log.zones.get(index)?;
                    Some(self.planned(study_log, index, (run_index, run), in_pass(found.pass)))
                });
                self.spans.push((zone.span, std::ptr::null()));
                self.observed.nodes.push(Node {
                    name: packed_fields.name(zone.callsite).to_owned(),
                    callsite: zone.callsite,
                    fields: packed_fields
                        .fields(zone.callsite)
                        .map(|(name, value)| (name.to_owned(), value.to_string()))
                        .collect(),
                    is_command: zone.kind == ZoneKind::Command,
                    parent: node,
                    primary: self.observed.primaries.len() - 1,
                    work: Work::new(),
                    pipeline: CommonObject::None,
                    attachments: CommonObject::None,
                    pixels: 0,
                    replayed: !run.is_first,
                    segments: Vec::from_iter(
                        planned.is_none().then(|| Err(NOT_RECORDED.to_owned())),
                    ),
                    planned,
                });
                node = Some(self.observed.nodes.len() - 1);
            }
            if let Some(node) = node {
                self.observed.nodes[node].work += zone.own_work;
            }
            open.truncate(zone.depth as usize);
            open.push(node);
            nodes.push(node);
        }

        let node_of = |zone: Option<u32>| zone.map_or(caller, |zone| nodes[zone as usize]);
        let Some(study_log) = study_log else {
            for index in self.ancestors(caller) {
                let node = &mut self.observed.nodes[index];
                (node.pipeline, node.attachments) = (CommonObject::Several, CommonObject::Several);
            }
            return self.segments_of(caller).push(Err(NOT_RECORDED.to_owned()));
        };
        for used in &study_log.uses {
            let pass = in_pass(used.pass)
                .map(|(pass, _)| pass)
                .filter(|_| used.draws);
            for index in self.ancestors(node_of(used.zone)) {
                let node = &mut self.observed.nodes[index];
                node.pipeline.add(used.pipeline.as_ref());
                node.attachments.add(pass.map(|pass| &pass.attachments));
                node.pixels += new_pixels(&mut self.spans[index].1, pass);
            }
        }
        if let Some(primary) = self.observed.primaries.last_mut() {
            primary.pixels += study_log.passes.iter().map(|pass| pass.pixels).sum::<u64>();
        }
        for (segment, metered) in study_log
            .segments
            .iter()
            .zip(self.read_segments(study_log, run))
        {
            self.segments_of(node_of(segment.zone)).push(metered);
        }
    }

    fn segments_of(&mut self, node: Option<usize>) -> &mut Vec<Result<SegmentValues, String>> {
        let primary = self.observed.primaries.len() - 1;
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
        let metered = |segment: &Segment| {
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
        study_log.segments.iter().map(metered).collect()
    }
}

/// The pixels of a render pass, the first time that it is met.
fn new_pixels(last: &mut *const StudiedPass, pass: Option<&StudiedPass>) -> u64 {
    pass.filter(|&pass| !std::ptr::eq(std::mem::replace(last, pass), pass))
        .map_or(0, |pass| pass.pixels)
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
