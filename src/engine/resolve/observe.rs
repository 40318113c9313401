//! Describes a completed submission to the running study.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::lane::Load;
use super::readback::{Run, Stamps};
use crate::engine::device::Query;
use crate::engine::record::probe::{
    Action, Findings, Metered, Moment, Node, Observed, Primary, Probed, Segment, Target, Uniform,
};
use crate::engine::record::{Edge, Recording, ZoneKind};
use crate::model::{LossReason, QueueInfo, SpanId, Work};

const NOT_RECORDED: &str = "it runs commands that were not recorded for this frame of the study";

pub(super) struct Observer<'a> {
    stamps: &'a Stamps,
    /// The stamps' values before they were placed.
    ticks: &'a [u64],
    submitted: Instant,
    next_run: usize,
    observed: Observed,
    /// For each node, its span and the last render pass that its pixels count.
    marks: Vec<(SpanId, *const Target)>,
}

/// A render pass, and the run whose timestamps it names.
type InPass<'a> = Option<(&'a Target, Run)>;

impl<'a> Observer<'a> {
    pub(super) fn observe(
        queue: &Arc<QueueInfo>,
        load: &'a Load,
        stamps: &'a Stamps,
        ticks: &'a [u64],
        submitted: Instant,
    ) -> Observed {
        let mut observer = Self {
            stamps,
            ticks,
            submitted,
            next_run: 0,
            observed: Observed::default(),
            marks: Vec::new(),
        };
        for recording in &load.primaries {
            let run = stamps.runs[observer.next_run];
            let findings = recording.log.findings.as_deref().filter(|_| run.is_first);
            let ends = findings.and_then(|findings| observer.interval(run, findings.ends));
            observer.observed.primaries.push(Primary {
                queue: queue.clone(),
                run: observer.next_run,
                pass: findings.map(|findings| findings.pass.clone()),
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

    fn moment(&self, run: Run, edge: Edge) -> Result<Moment, LossReason> {
        let slot = edge.slot()?;
        let at = self.submitted + Duration::from_nanos(self.stamps.time(run, slot)?);
        Ok(Moment {
            at,
            ticks: self.ticks[run.first + slot],
        })
    }

    fn interval(&self, run: Run, (start, end): (Edge, Edge)) -> Option<(Moment, Moment)> {
        self.moment(run, start)
            .ok()
            .zip(self.moment(run, end).ok())
            .filter(|(start, end)| start.at <= end.at)
    }

    fn nanos(&self, run: Run, edges: (Edge, Edge)) -> Option<f64> {
        self.interval(run, edges)
            .map(|(start, end)| (end.at - start.at).as_nanos() as f64)
    }

    fn ancestors(&self, node: Option<usize>) -> Vec<usize> {
        std::iter::successors(node, |&node| self.observed.nodes[node].parent).collect()
    }

    /// Adds one run of a recording, inside the node `caller` and the render pass `around`.
    fn add(&mut self, recording: &'a Recording, caller: Option<usize>, around: InPass<'a>) {
        let (log, run_index) = (&recording.log, self.next_run);
        let run = self.stamps.runs[run_index];
        self.next_run += 1;
        let findings = log.findings.as_deref().filter(|_| run.is_first);
        let in_pass = |target: Option<usize>| {
            findings
                .zip(target)
                .map(|(findings, target)| (&findings.targets[target], run))
                .or(around)
        };
        let outer_spans: Vec<_> = self
            .ancestors(caller)
            .into_iter()
            .map(|node| self.marks[node].0)
            .collect();

        // The node that stands for each zone, and for each open one by depth.
        let (mut nodes, mut open) = (Vec::new(), Vec::<Option<usize>>::new());
        let inside = |open: &[Option<usize>], depth: u32| {
            depth
                .checked_sub(1)
                .map_or(caller, |above| open[above as usize])
        };
        let mut calls = log.calls.iter().enumerate().peekable();
        for index in 0..=log.zones.len() {
            while let Some((number, call)) = calls.next_if(|(_, call)| call.after == index) {
                let target = findings.and_then(|findings| *findings.call_targets.get(number)?);
                self.add(&call.recording, inside(&open, call.depth), in_pass(target));
            }
            let Some(zone) = log.zones.get(index) else {
                break;
            };
            let mut node = inside(&open, zone.depth);
            if zone.is_real()
                && (zone.kind == ZoneKind::Command || !outer_spans.contains(&zone.span))
            {
                let packed_fields = log.packed_fields(zone.packed_fields);
                let probed = findings.and_then(|findings| {
                    let found = findings.zones.get(index)?;
                    Some(self.probed(
                        findings,
                        index,
                        (run_index, run),
                        (zone.start, zone.end),
                        in_pass(found.target),
                    ))
                });
                self.marks.push((zone.span, std::ptr::null()));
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
                    pipeline: Uniform::None,
                    attachments: Uniform::None,
                    pixels: 0,
                    replayed: !run.is_first,
                    segments: Vec::from_iter(
                        probed.is_none().then(|| Err(NOT_RECORDED.to_owned())),
                    ),
                    probed,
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
        let Some(findings) = findings else {
            for index in self.ancestors(caller) {
                let node = &mut self.observed.nodes[index];
                (node.pipeline, node.attachments) = (Uniform::Several, Uniform::Several);
            }
            return self.segments_of(caller).push(Err(NOT_RECORDED.to_owned()));
        };
        for used in &findings.uses {
            let target = in_pass(used.target)
                .map(|(target, _)| target)
                .filter(|_| used.draws);
            for index in self.ancestors(node_of(used.zone)) {
                let node = &mut self.observed.nodes[index];
                node.pipeline.add(used.pipeline.as_ref());
                node.attachments
                    .add(target.map(|target| &target.attachments));
                node.pixels += new_pixels(&mut self.marks[index].1, target);
            }
        }
        if let Some(primary) = self.observed.primaries.last_mut() {
            primary.pixels += findings
                .targets
                .iter()
                .map(|target| target.pixels)
                .sum::<u64>();
        }
        for (segment, metered) in findings
            .segments
            .iter()
            .zip(self.read_segments(recording, findings, run))
        {
            self.segments_of(node_of(segment.zone)).push(metered);
        }
    }

    fn segments_of(&mut self, node: Option<usize>) -> &mut Vec<Result<Metered, String>> {
        let primary = self.observed.primaries.len() - 1;
        match node {
            Some(node) => &mut self.observed.nodes[node].segments,
            None => &mut self.observed.primaries[primary].segments,
        }
    }

    fn probed(
        &self,
        findings: &Findings,
        zone: usize,
        (run_index, run): (usize, Run),
        edges: (Edge, Edge),
        in_pass: InPass<'_>,
    ) -> Probed {
        let found = &findings.zones[zone];
        let (start, end) = (self.moment(run, edges.0), self.moment(run, edges.1));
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
        Probed {
            pass: findings.pass.clone(),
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
            in_split_pass: in_pass.is_some_and(|(target, _)| target.unsplittable.is_none()),
            in_whole_pass: in_pass.is_some_and(|(target, _)| target.unsplittable.is_some()),
            render_pass_nanos: in_pass.and_then(|(target, run)| self.nanos(run, target.isolated?)),
        }
    }

    fn read_segments(
        &self,
        recording: &Recording,
        findings: &Findings,
        run: Run,
    ) -> Vec<Result<Metered, String>> {
        let Some(meter) = &findings.pass.meter else {
            return Vec::new();
        };
        // Held throughout, so that another submit cannot reset the queries in mid-read.
        let host = recording.host_run.lock();
        let failure = run
            .failure
            .or((host.number > 1).then_some(LossReason::ResubmittedUnread));
        let queries: Vec<_> = findings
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
            let mut values = meter.decode(findings.family, first);
            for view in slots[1..].iter().flatten() {
                values
                    .iter_mut()
                    .zip(meter.decode(findings.family, view))
                    .for_each(|(sum, value)| *sum += value);
            }
            Ok(Metered {
                values,
                nanos: segment.edges.and_then(|edges| self.nanos(run, edges)),
            })
        };
        findings.segments.iter().map(metered).collect()
    }
}

/// The pixels of a render pass, the first time that it is met.
fn new_pixels(last: &mut *const Target, target: Option<&Target>) -> u64 {
    target
        .filter(|&target| !std::ptr::eq(std::mem::replace(last, target), target))
        .map_or(0, |target| target.pixels)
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
