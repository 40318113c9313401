//! Gives a submission's zones their times, and counts those that cannot be right as lost.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::log::{Node, Timestamps, Tree, ZoneKind};
use crate::engine::shared::ProfilerShared;
use crate::model::{Bytes, LossReason, MarkData, NoticeKind, SubmissionData, ZoneData};

/// After this many frames without it, a name no longer counts against the limit.
const NAME_LIFETIME: u64 = 64;

/// The run-time names in use: each one's hash, and the last frame that had it.
#[derive(Debug, Default)]
struct Names {
    last_used: FxHashMap<u64, u64>,
    last_sweep: u64,
}

impl Names {
    fn admit(&mut self, name: &str, frame: u64, limit: usize) -> bool {
        let hash = FxBuildHasher.hash_one(name);
        if self.last_used.len() >= limit && !self.last_used.contains_key(&hash) {
            if std::mem::replace(&mut self.last_sweep, frame) != frame {
                self.last_used
                    .retain(|_, used| *used + NAME_LIFETIME > frame);
            }
            if self.last_used.len() >= limit {
                return false;
            }
        }
        self.last_used.insert(hash, frame);
        true
    }
}

/// What became of a node.
#[derive(Clone, Copy, Debug)]
enum Fate {
    /// It is the zone at this index.
    Kept(usize),
    /// Its work and its children go to this zone.
    Dropped {
        ancestor: Option<usize>,
        is_lost: bool,
    },
}

impl Fate {
    fn zone(self) -> Option<usize> {
        match self {
            Self::Kept(zone) => Some(zone),
            Self::Dropped { ancestor, .. } => ancestor,
        }
    }
}

/// Makes each submission's zones from its tree.
#[derive(Debug, Default)]
pub(super) struct ZoneBuilder {
    names: Names,
    has_told_of_names: bool,
    /// By node.
    fates: Vec<Fate>,
}

/// One submission, ready to be made into zones.
pub(super) struct Resolved<'a> {
    pub profiler: &'a ProfilerShared,
    pub has_debug_names: bool,
    pub frame: u64,
    pub tree: &'a Tree,
    pub timestamps: &'a Timestamps,
}

impl ZoneBuilder {
    /// Fills an empty submission, and returns the number of zones lost.
    pub(super) fn build(&mut self, from: &Resolved<'_>, data: &mut SubmissionData) -> u64 {
        let (tree, mut lost) = (from.tree, 0);
        data.unzoned_work = tree.unzoned_work;
        self.fates.clear();
        self.fates.reserve_exact(tree.nodes.len());
        data.zones.reserve_exact(tree.nodes.len());
        for node in &tree.nodes {
            let parent = node.parent.and_then(|parent| self.fates[parent].zone());
            let is_repeat = node
                .repeats
                .is_some_and(|outer| matches!(self.fates[outer], Fate::Kept(_)));
            let is_shown = !is_repeat && !tree.runs[node.run].silent;
            let times =
                is_shown.then(|| self.check(from, node, parent.map(|parent| &data.zones[parent])));
            if let Some(Ok((times, packed_fields))) = times {
                self.fates.push(Fate::Kept(data.zones.len()));
                add_zone(&mut data.zones, node, (times, packed_fields), parent);
                let is_labelled = || {
                    node.parent
                        .is_some_and(|it| tree.nodes[it].kind == ZoneKind::Label)
                };
                if node.kind.is_automatic() && !from.has_debug_names && !is_labelled() {
                    self.tell_of_names(from.profiler);
                }
                continue;
            }
            if let Some(Err(reason)) = times {
                from.profiler.health.record_loss(reason, node.callsite, 1);
                lost += 1;
            }
            match parent {
                Some(parent) => data.zones[parent].own_work += node.own_work,
                None => data.unzoned_work += node.own_work,
            }
            self.fates.push(Fate::Dropped {
                ancestor: parent,
                is_lost: is_shown,
            });
        }
        for index in (0..data.zones.len()).rev() {
            let ZoneData {
                to_parent,
                descendants,
                ..
            } = data.zones[index];
            if to_parent > 0 {
                data.zones[index - to_parent as usize].descendants += descendants + 1;
            }
        }
        self.add_marks(from, data);
        self.fates.clear();
        self.fates.shrink_to(Tree::KEPT_NODES);
        if !data.zones.is_empty() {
            data.zones.shrink_to_fit();
            data.bytes.clone_from(&tree.bytes);
            data.threads.clone_from(&tree.threads);
        }
        lost
    }

    fn tell_of_names(&mut self, profiler: &ProfilerShared) {
        if !std::mem::replace(&mut self.has_told_of_names, true) {
            let message = "automatic zones are named after shaders and formats, as the program has \
                given its objects no debug names; to get them from wgpu or Bevy, set \
                `InstanceFlags::DEBUG`, or `WGPU_DEBUG=1` if the program reads wgpu's variables";
            let more = match profiler.options.label_zones {
                true => "",
                false => ", and turn on `label_zones` for the names of passes",
            };
            let message = message.to_owned() + more;
            profiler.health.notice(NoticeKind::NoNames, message);
        }
    }

    /// A zone's start and end, and its fields, if it is to be kept.
    fn check(
        &mut self,
        from: &Resolved<'_>,
        node: &Node,
        parent: Option<&ZoneData>,
    ) -> Result<((u64, u64), Bytes), LossReason> {
        let (timestamps, options) = (from.timestamps, &from.profiler.options);
        let run = timestamps.runs[node.timed_in as usize];
        let (start, end) = (
            timestamps.time(run, node.start)?,
            timestamps.time(run, node.end)?,
        );
        if end < start || parent.is_some_and(|parent| start < parent.start || parent.end < end) {
            return Err(LossReason::InvalidTimestamps);
        }
        if parent.map_or(0, |parent| parent.depth as usize + 1) >= options.max_depth {
            return Err(LossReason::DepthLimit);
        }
        if Bytes::has_overflowed(&from.tree.bytes) {
            return Err(LossReason::MemoryLimit);
        }
        let packed_fields = from.tree.packed_fields(node);
        if packed_fields.is_overlong() {
            return Err(LossReason::FieldLimit);
        }
        match packed_fields.dynamic_name() {
            Some(name) if !self.names.admit(name, from.frame, options.max_names) => {
                // An automatic zone can go by its kind.
                let plain = ((start, end), Bytes::default());
                (node.kind.is_automatic().then_some(plain)).ok_or(LossReason::NameLimit)
            }
            _ => Ok(((start, end), node.packed_fields)),
        }
    }

    fn add_marks(&self, from: &Resolved<'_>, data: &mut SubmissionData) {
        for mark in &from.tree.marks {
            let fate = self.fates[mark.node];
            let run = from.timestamps.runs[from.tree.nodes[mark.node].run];
            let zone = fate
                .zone()
                .filter(|_| !matches!(fate, Fate::Dropped { is_lost: true, .. }));
            match (zone, from.timestamps.time(run, mark.at)) {
                (Some(zone), Ok(at)) => data.marks.push(MarkData {
                    zone: zone as u32,
                    name: mark.name,
                    at,
                }),
                (Some(_), Err(_)) => from.profiler.health.record_lost_marks(1),
                (None, _) => {}
            }
        }
        data.marks.sort_by_key(|mark| (mark.zone, mark.at));
    }
}

fn add_zone(
    zones: &mut Vec<ZoneData>,
    node: &Node,
    ((start, end), packed_fields): ((u64, u64), Bytes),
    parent: Option<usize>,
) {
    zones.push(ZoneData {
        callsite: node.callsite,
        span: node.span,
        start,
        end,
        own_work: node.own_work,
        packed_fields,
        depth: parent.map_or(0, |parent| zones[parent].depth + 1),
        descendants: 0,
        to_parent: parent.map_or(0, |parent| (zones.len() - parent) as u32),
        thread: node.thread,
        widened: node.widened,
        is_carried: node.zone.is_none(),
    });
}
