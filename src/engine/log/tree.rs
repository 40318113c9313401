//! The zones of a submission, as its logs describe them. Frames, studies and crash reports all
//! start from this.

use std::ops::Range;
use std::thread::Thread;

use rustc_hash::FxHashMap;

use super::{QuerySlot, ZoneKind};
use crate::model::{Bytes, Callsite, PackedFields, SpanId, Work};

/// One zone, with the slots of its timestamps but no times.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// An index into [`Tree::runs`].
    pub run: usize,
    /// Its number in its recording. `None` for a label that an earlier command buffer left open.
    pub zone: Option<u32>,
    pub parent: Option<usize>,
    /// A node that stands for this one too: that of the same span in the command buffer that
    /// executes this one, or that of a span or label which holds only this automatic zone.
    pub repeats: Option<usize>,
    /// The recording's zone is several nodes, as it outlived an earlier command buffer's label.
    pub is_split: bool,
    pub kind: ZoneKind,
    pub callsite: Option<Callsite>,
    pub span: SpanId,
    pub packed_fields: Bytes,
    pub own_work: Work,
    /// The run that has the two slots: its own, or that of a caller which lends them.
    pub timed_in: u32,
    pub start: QuerySlot,
    pub end: QuerySlot,
    pub widened: bool,
    /// An index into [`Tree::threads`].
    pub thread: u16,
}

/// A mark, in the zone that has this index among the nodes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NodeMark {
    pub node: usize,
    pub name: Bytes,
    pub at: QuerySlot,
}

/// One run of one recording.
#[derive(Clone, Debug)]
pub(crate) struct TreeRun {
    /// The node in which a secondary runs.
    pub caller: Option<usize>,
    /// Its zones are kept only for extensions, and reach no frame.
    pub silent: bool,
    /// Its part of `Tree::zones`.
    pub(super) zones: Range<usize>,
}

/// What a recording has said of one of its zones.
#[derive(Clone, Copy, Debug)]
pub(super) struct LoggedZone {
    pub kind: ZoneKind,
    pub callsite: Option<Callsite>,
    pub span: SpanId,
    pub packed_fields: Bytes,
    /// Its latest node.
    pub node: Option<usize>,
}

impl LoggedZone {
    pub(super) fn new(kind: ZoneKind, callsite: Option<Callsite>, span: SpanId) -> Self {
        Self {
            kind,
            callsite,
            span,
            packed_fields: Bytes::default(),
            node: None,
        }
    }
}

/// A label of the application that a command buffer leaves open.
#[derive(Clone, Debug)]
pub(super) struct CarriedLabel {
    pub span: SpanId,
    pub packed_fields: Vec<u8>,
    /// The spans that were entered before it began. It lies inside their zones.
    pub spans_around: Vec<SpanId>,
}

/// The labels that earlier command buffers of a queue left open, outermost first.
#[derive(Debug, Default)]
pub(crate) struct CarriedLabels(pub(super) Vec<CarriedLabel>);

impl CarriedLabels {
    /// Forgets all but the `len` outermost.
    pub(crate) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }
}

/// The zones of one submission. It keeps its memory from one to the next.
#[derive(Debug, Default)]
pub(crate) struct Tree {
    /// Each is followed by its descendants.
    pub nodes: Vec<Node>,
    pub marks: Vec<NodeMark>,
    /// In the order of `Recording::visit`.
    pub runs: Vec<TreeRun>,
    pub bytes: Vec<u8>,
    pub threads: Vec<Thread>,
    /// The commands that lie in no node.
    pub unzoned_work: Work,
    pub(super) zones: Vec<LoggedZone>,
    pub(super) has_auto_zones: bool,
}

impl Tree {
    /// How many nodes it keeps room for between submissions.
    pub(crate) const KEPT_NODES: usize = 8192;

    /// Empties it, and frees what only an unusually large submission needed.
    pub(crate) fn clear(&mut self) {
        self.nodes.clear();
        self.marks.clear();
        self.runs.clear();
        self.bytes.clear();
        self.threads.clear();
        self.zones.clear();
        self.unzoned_work = Work::new();
        self.nodes.shrink_to(Self::KEPT_NODES);
        self.zones.shrink_to(Self::KEPT_NODES);
    }

    /// Call this after the last primary. It leaves out each automatic zone that is all that a span
    /// or a label holds, in all of the submission's command buffers.
    pub(crate) fn finish(&mut self) {
        if !std::mem::take(&mut self.has_auto_zones) {
            return;
        }
        let shown_parent = |nodes: &[Node], node: usize| {
            let mut parents = std::iter::successors(nodes[node].parent, |&it| nodes[it].parent);
            parents.find(|&parent| nodes[parent].repeats.is_none())
        };
        let parents = Vec::from_iter((0..self.nodes.len()).filter_map(|node| {
            let parent = shown_parent(&self.nodes, node)?;
            let is_shown = self.nodes[node].repeats.is_none();
            (is_shown && !self.nodes[parent].kind.is_automatic()).then_some((node, parent))
        }));
        let mut only_child = FxHashMap::default();
        for &(node, parent) in &parents {
            let child = Some(self.nodes[node].span);
            let known = only_child.entry(self.nodes[parent].span).or_insert(child);
            *known = known.filter(|_| *known == child);
        }
        for (node, parent) in parents {
            if self.nodes[node].kind.is_automatic()
                && only_child[&self.nodes[parent].span].is_some()
            {
                self.nodes[node].repeats = Some(parent);
            }
        }
    }

    pub(crate) fn packed_fields(&self, node: &Node) -> PackedFields<'_> {
        PackedFields(node.packed_fields.of(&self.bytes))
    }

    /// The node of a run's zone, or for `None` the node in which the run lies.
    pub(crate) fn node_of(&self, run: usize, zone: Option<u32>) -> Option<usize> {
        let run = &self.runs[run];
        zone.map_or(run.caller, |zone| {
            self.zones[run.zones.clone()].get(zone as usize)?.node
        })
    }
}
