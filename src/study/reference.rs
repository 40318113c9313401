//! The frame that a study is about, and how later frames are matched to it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::observed::{Observed, ObservedZone};
use super::plan::{Action, FramePlan, Key};
use super::survey::busy_times;
use super::{Metric, Missing, Request, Row, RowKind};
use crate::engine::objects::Object;
use crate::model::numbered_paths;

/// How many strays a note names. One more is kept, to show that there are others.
pub(super) const NAMED_STRAYS: usize = 5;

/// The typical frame of the survey, whose zones and commands become the study's rows.
///
/// Each of its nodes is an *item*, named by its index. The nodes of later frames are matched to the
/// items by path.
pub(super) struct ReferenceFrame {
    pub frame: Observed,
    paths: Vec<(String, usize)>,
    /// The items with each path, in order.
    by_path: FxHashMap<String, Vec<usize>>,
    pub picked: Vec<bool>,
    /// Why an item gets no numbers at all.
    pub spoiled: Vec<Option<Missing>>,
    /// Whether an item held other work in some frame.
    pub varies: Vec<bool>,
    /// The paths that only other frames have.
    pub strays: BTreeSet<String>,
    /// How many fitted the request, before its cap.
    pub fitting: usize,
    pub commands: bool,
}

/// Each node's path and occurrence.
fn paths(frame: &Observed) -> Vec<(String, usize)> {
    numbered_paths(frame.nodes.iter().map(|node| (node.parent, &*node.name)))
}

fn why_unmeasured(node: &ObservedZone) -> Option<Missing> {
    let reason =
        "a label from an earlier command buffer makes or splits it; study the zones inside it";
    let replayed = node.replayed.then_some(Missing::NotRecordedAnew);
    replayed.or(node
        .crosses_command_buffers
        .then(|| Missing::because(reason)))
}

impl ReferenceFrame {
    pub(super) fn new(frame: Observed, request: &Request) -> Self {
        let paths = paths(&frame);
        let mut by_path = FxHashMap::<String, Vec<usize>>::default();
        let (mut depths, mut fits, mut times) = (Vec::new(), Vec::new(), Vec::new());
        for (item, (node, (path, _))) in frame.nodes.iter().zip(&paths).enumerate() {
            by_path.entry(path.clone()).or_default().push(item);
            depths.push(node.parent.map_or(0, |parent| depths[parent] + 1));
            let parent = node.parent.filter(|_| node.is_command);
            fits.push(
                parent.map_or_else(|| request.picks(path, depths[item]), |parent| fits[parent]),
            );
            let time = node
                .interval(Action::Time)
                .map(|(start, end)| end.at - start.at);
            times.push(time.or(parent.and_then(|parent| times[parent])));
        }
        let mut order: Vec<_> = (0..paths.len()).filter(|&item| fits[item]).collect();
        order.sort_by_key(|&item| {
            (
                frame.nodes[item].is_command,
                depths[item],
                Reverse(times[item]),
            )
        });
        let mut picked = vec![false; paths.len()];
        order
            .iter()
            .take(request.max_zones)
            .for_each(|&item| picked[item] = true);
        Self {
            spoiled: frame.nodes.iter().map(why_unmeasured).collect(),
            varies: vec![false; paths.len()],
            strays: BTreeSet::new(),
            frame,
            paths,
            by_path,
            picked,
            fitting: order.len(),
            commands: request.commands,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.paths.len()
    }

    /// The picked items that can be measured, with their keys.
    pub(super) fn targets(&self) -> impl Iterator<Item = (usize, Key)> + '_ {
        let keyed = self
            .frame
            .nodes
            .iter()
            .enumerate()
            .filter_map(|(item, node)| Some((item, node.planned.as_ref()?.key)));
        keyed.filter(|&(item, _)| self.picked[item] && self.spoiled[item].is_none())
    }

    pub(super) fn plan(&self, actions: impl IntoIterator<Item = (Key, Action)>) -> FramePlan {
        FramePlan {
            actions: actions.into_iter().collect(),
            commands: self.commands,
            ..FramePlan::default()
        }
    }

    /// The plans that isolate every target once: one for each level of nesting among them.
    pub(super) fn isolation_plans(&self) -> Vec<FramePlan> {
        let mut levels = Vec::<FramePlan>::new();
        for (item, key) in self.targets() {
            let ancestors = std::iter::successors(self.frame.nodes[item].parent, |&parent| {
                self.frame.nodes[parent].parent
            });
            let level = ancestors.filter(|&ancestor| self.picked[ancestor]).count();
            levels.resize_with(levels.len().max(level + 1), || self.plan([]));
            let planned = self.frame.nodes[item].planned.as_ref();
            levels[level].splits_render_passes |=
                planned.is_some_and(|planned| planned.in_split_pass);
            levels[level].actions.insert(key, Action::Isolate);
        }
        levels.retain(|level| !level.actions.is_empty());
        levels
    }

    /// The item for each of a frame's nodes. Items that the frame has differently are spoiled.
    pub(super) fn match_frame(&mut self, frame: &Observed) -> Vec<Option<usize>> {
        let paths = paths(frame);
        let mut counts = FxHashMap::<&str, usize>::default();
        paths
            .iter()
            .for_each(|(path, _)| *counts.entry(path).or_default() += 1);
        // With one more or one fewer of a path, nothing says which is which.
        for (path, items) in &self.by_path {
            if counts.get(path.as_str()) != Some(&items.len()) {
                for &item in items {
                    self.spoiled[item].get_or_insert(Missing::FramesDiffer);
                }
            }
        }
        let find = |((path, occurrence), node): (&(String, usize), &ObservedZone)| {
            let Some(items) = self.by_path.get(path) else {
                self.strays.insert(path.clone());
                if self.strays.len() > NAMED_STRAYS + 1 {
                    self.strays.pop_last();
                }
                return None;
            };
            let item = *items.get(*occurrence)?;
            self.varies[item] |= node.work != self.frame.nodes[item].work;
            if node.replayed {
                self.spoiled[item] = Some(Missing::NotRecordedAnew);
            }
            Some(item)
        };
        paths.iter().zip(&frame.nodes).map(find).collect()
    }

    /// For each of a frame's nodes, whether its primary holds the same items up to it as here.
    pub(super) fn in_step(&self, frame: &Observed, items: &[Option<usize>]) -> Vec<bool> {
        let opens = |nodes: &[ObservedZone], index: usize| {
            index == 0 || nodes[index - 1].primary != nodes[index].primary
        };
        let mut so_far = false;
        let step = |(index, item): (usize, &Option<usize>)| {
            so_far = item.is_some_and(|item| match opens(&frame.nodes, index) {
                true => opens(&self.frame.nodes, item),
                false => so_far && items[index - 1] == item.checked_sub(1),
            });
            so_far
        };
        items.iter().enumerate().map(step).collect()
    }

    fn first_timestamp(&self) -> Option<Instant> {
        busy_times(&self.frame).first().map(|busy| busy.start)
    }

    /// The frame's row and each item's, with no values yet.
    pub(super) fn rows(&self, metrics: &Arc<[Metric]>) -> Vec<Row> {
        let origin = self.first_timestamp();
        let since =
            |start: Instant, end: Instant| origin.map(|origin| start - origin..end - origin);
        let frame = Row {
            interval: origin
                .zip(busy_times(&self.frame).last())
                .and_then(|(first, last)| since(first, last.end)),
            work: self
                .frame
                .nodes
                .iter()
                .filter(|node| node.parent.is_none())
                .map(|node| node.work)
                .sum(),
            ..Row::new(RowKind::Frame, "frame", metrics)
        };
        let rows = self.frame.nodes.iter().zip(&self.paths).enumerate().map(
            |(item, (node, (path, occurrence)))| {
                let kind = match node.is_command {
                    false => RowKind::Zone,
                    true if node.work.draws() + node.work.indirect_draws() > 0 => RowKind::Draw,
                    true => RowKind::Dispatch,
                };
                let pipeline = node.pipeline.one();
                Row {
                    path: path.clone(),
                    occurrence: *occurrence,
                    parent: Some(node.parent.map_or(0, |parent| parent + 1)),
                    picked: self.picked[item],
                    queue: Some(self.frame.primaries[node.primary].queue.name.to_string()),
                    source: node
                        .callsite
                        .and_then(|callsite| callsite.file().zip(callsite.line())),
                    interval: node
                        .interval(Action::Time)
                        .and_then(|(start, end)| since(start.at, end.at)),
                    color: node.color,
                    work: node.work,
                    fields: node.fields.clone(),
                    pipeline: pipeline.map(Object::name),
                    shaders: pipeline
                        .iter()
                        .flat_map(|pipeline| &pipeline.parts)
                        .map(|shader| shader.name())
                        .collect(),
                    render_target: node.attachments.one().map(Object::name),
                    ..Row::new(kind, &node.name, metrics)
                }
            },
        );
        std::iter::once(frame).chain(rows).collect()
    }
}
