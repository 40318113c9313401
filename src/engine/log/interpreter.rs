//! Reads the events of one run of a recording, and adds its zones to a [`Tree`].

use smallvec::SmallVec;

use super::tree::{CarriedLabel, CarriedLabels, LoggedZone, Node, NodeMark, Tree, TreeRun};
use super::{Event, Log, Placement, QuerySlot, ZoneKind, thread_index};
use crate::model::{Bytes, FieldKey, PackedFields, SpanId, Value, Work};

type Short<T> = SmallVec<[T; 16]>;

impl Tree {
    /// The tree of these primaries alone, without the labels of earlier submissions.
    pub(crate) fn of<'a>(primaries: impl IntoIterator<Item = &'a Log>) -> Self {
        let (mut tree, mut carried) = (Self::default(), CarriedLabels::default());
        for log in primaries {
            tree.add_primary(log, &mut carried);
        }
        tree.finish();
        tree
    }

    /// Adds one run of a primary, and of the secondaries that it executes.
    pub(crate) fn add_primary(&mut self, log: &Log, carried: &mut CarriedLabels) {
        let still_open = Interpreter::new(self, log, None, &carried.0).run();
        carried.truncate(still_open);
        carried.0.extend(log.labels_left_open.iter().map(|label| {
            let around = &log.spans_around_labels[label.spans_around.clone()];
            CarriedLabel {
                span: label.span,
                packed_fields: label.packed_fields.of(&log.bytes).to_vec(),
                spans_around: around.to_vec(),
            }
        }));
    }
}

/// What a node is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// The recording's zone with this number.
    Zone(u32),
    /// The carried label at this index.
    Carried(usize),
}

struct Interpreter<'a> {
    tree: &'a mut Tree,
    log: &'a Log,
    run: usize,
    caller: Option<usize>,
    /// Where this run's zones start in the tree's.
    first_zone: usize,
    carried: &'a [CarriedLabel],
    /// How many zones have been opened, and how many of those have met an edge.
    opened: u32,
    started: u32,
    /// The numbers of the open zones, outermost first.
    zones: Short<u32>,
    /// The open nodes, outermost first: those zones, with the carried labels among them.
    nodes: Short<(Source, usize)>,
    /// Nodes that were closed where no timestamp is legal.
    unended: Short<usize>,
    /// The marks and the added work that wait for an edge, each with its zone.
    marks: Vec<(u32, Bytes)>,
    early_work: Vec<(u32, Work)>,
    /// The timestamp of the last edge. Where none is legal, that is the one from before.
    last_edge: QuerySlot,
    thread: u16,
}

impl<'a> Interpreter<'a> {
    fn new(
        tree: &'a mut Tree,
        log: &'a Log,
        caller: Option<usize>,
        carried: &'a [CarriedLabel],
    ) -> Self {
        let (run, first_zone) = (tree.runs.len(), tree.zones.len());
        let zones = first_zone..first_zone + log.zones as usize;
        let blank = LoggedZone::new(ZoneKind::Command, None, SpanId(0));
        tree.zones.resize(zones.end, blank);
        tree.nodes.reserve(zones.len());
        tree.runs.push(TreeRun {
            caller,
            silent: log.flags.silent,
            zones,
        });
        Self {
            tree,
            log,
            run,
            caller,
            first_zone,
            carried,
            opened: 0,
            started: 0,
            zones: Short::new(),
            nodes: Short::new(),
            unended: Short::new(),
            marks: Vec::new(),
            early_work: Vec::new(),
            last_edge: QuerySlot::NO_LEGAL_PLACE,
            thread: 0,
        }
    }

    /// Returns how many of the carried labels are still open afterwards.
    fn run(mut self) -> usize {
        let (log, mut calls) = (self.log, self.log.calls.iter());
        let mut wanted = Short::new();
        for &event in &log.events {
            match event {
                Event::OpenSpan(callsite, span) => {
                    self.open(LoggedZone::new(
                        ZoneKind::Span,
                        Some(callsite.callsite()),
                        span,
                    ));
                }
                Event::OpenLabel(span) => self.open(LoggedZone::new(ZoneKind::Label, None, span)),
                Event::OpenAuto(index, span) => self.open_auto(index, span),
                Event::OpenCommand => {
                    self.open(LoggedZone::new(ZoneKind::Command, None, SpanId(0)));
                }
                Event::Edge {
                    keep,
                    at,
                    placement,
                } => {
                    self.zones.truncate(keep as usize);
                    self.zones.extend(self.started..self.opened);
                    self.started = self.opened;
                    self.arrange(&mut wanted);
                    self.edge(&wanted, at, placement);
                    self.last_edge = at;
                }
                Event::End { at, placement } => self.edge(&[], at, placement),
                Event::Fields { zone, packed } => {
                    let packed = self.store(packed.of(&log.bytes));
                    self.zone_mut(zone).packed_fields = packed;
                    if let Some(node) = self.zone(zone).node {
                        self.tree.nodes[node].packed_fields = packed;
                    }
                }
                Event::Mark { zone, name } => {
                    let name = self.store(name.of(&log.bytes));
                    self.marks.push((zone, name));
                }
                Event::AddWork { zone, index } => {
                    let work = log.added_work[index as usize];
                    match self.zone(zone).node {
                        Some(node) => self.tree.nodes[node].own_work += work,
                        None => self.early_work.push((zone, work)),
                    }
                }
                Event::Execute => {
                    if let Some(called) = calls.next() {
                        let caller = self.innermost();
                        let (run, node) = (self.tree.runs.len(), self.tree.nodes.len());
                        Interpreter::new(self.tree, &called.log, caller, &[]).run();
                        if called.log.flags.borrows_times {
                            self.lend_times(run, node);
                        }
                    }
                }
                Event::Thread(index) => {
                    self.thread =
                        thread_index(&mut self.tree.threads, &log.threads[usize::from(index)]);
                }
                Event::EndCarriedLabel => {
                    self.carried = &self.carried[..self.carried.len().saturating_sub(1)];
                }
                command => match self.innermost() {
                    Some(node) => self.tree.nodes[node].own_work += command.work(),
                    None => self.tree.unzoned_work += command.work(),
                },
            }
        }
        self.carried.len()
    }

    /// Widens the zones of a secondary, whose runs and nodes start at these indices, to the
    /// timestamps around its render pass.
    #[cold]
    fn lend_times(&mut self, first_run: usize, first_node: usize) {
        for run in &mut self.tree.runs[first_run..] {
            run.silent |= self.log.flags.silent;
        }
        for node in &mut self.tree.nodes[first_node..] {
            (node.timed_in, node.start) = (self.run as u32, self.last_edge);
        }
        self.unended.extend(first_node..self.tree.nodes.len());
    }

    fn zone(&self, zone: u32) -> &LoggedZone {
        &self.tree.zones[self.first_zone + zone as usize]
    }

    fn zone_mut(&mut self, zone: u32) -> &mut LoggedZone {
        &mut self.tree.zones[self.first_zone + zone as usize]
    }

    fn store(&mut self, bytes: &[u8]) -> Bytes {
        Bytes::store(&mut self.tree.bytes, bytes)
    }

    fn innermost(&self) -> Option<usize> {
        self.nodes.last().map(|&(_, node)| node).or(self.caller)
    }

    fn open(&mut self, zone: LoggedZone) {
        *self.zone_mut(self.opened) = zone;
        self.opened += 1;
    }

    #[inline(never)]
    fn open_auto(&mut self, index: u32, span: SpanId) {
        let (auto, zone) = (&self.log.auto, &self.log.auto.zones[index as usize]);
        let kind = zone
            .targets
            .as_ref()
            .map_or(ZoneKind::CommandRun, |_| ZoneKind::Pass);
        let name = |bytes: &mut _| FieldKey::Name.push(bytes, Value::Text(&auto.name(zone)));
        let packed_fields = Bytes::write(&mut self.tree.bytes, name);
        self.tree.has_auto_zones = true;
        self.open(LoggedZone {
            packed_fields,
            ..LoggedZone::new(kind, Some(zone.callsite()), span)
        });
    }

    /// Lists the nodes that should be open. A carried label lies inside the spans that were entered
    /// before it began, and around everything else.
    fn arrange(&self, wanted: &mut Short<Source>) {
        wanted.clear();
        let mut zones = self.zones.iter().copied().peekable();
        let mut outer = None;
        for (index, label) in self.carried.iter().enumerate() {
            let is_around = |&zone: &u32| label.spans_around.contains(&self.zone(zone).span);
            while let Some(zone) = zones.next_if(is_around) {
                wanted.push(Source::Zone(zone));
                outer = Some(zone);
            }
            let inner = (zones.peek().copied()).filter(|_| index + 1 == self.carried.len());
            let mut neighbours = outer.take().into_iter().chain(inner);
            if !neighbours.any(|zone| self.stands_for(zone, label)) {
                wanted.push(Source::Carried(index));
            }
        }
        zones.for_each(|zone| wanted.push(Source::Zone(zone)));
    }

    /// A span and a label with the same name, one directly inside the other, make one zone.
    fn stands_for(&self, zone: u32, label: &CarriedLabel) -> bool {
        let zone = self.zone(zone);
        let name = PackedFields(zone.packed_fields.of(&self.tree.bytes)).name(zone.callsite);
        zone.kind == ZoneKind::Span && name == PackedFields(&label.packed_fields).name(None)
    }

    /// Ends and starts nodes, so that `wanted` are open.
    fn edge(&mut self, wanted: &[Source], at: QuerySlot, placement: Placement) {
        let pairs = self.nodes.iter().zip(wanted);
        let same = pairs
            .take_while(|((open, _), wanted)| open == *wanted)
            .count();
        self.unended
            .extend(self.nodes.drain(same..).map(|(_, node)| node));
        let widened = placement != Placement::Exact;
        for &node in &self.unended {
            let node = &mut self.tree.nodes[node];
            node.widened |= widened;
            if placement != Placement::Deferred {
                node.end = at;
            }
        }
        if placement != Placement::Deferred {
            self.unended.clear();
        }
        for &source in &wanted[same..] {
            self.start(source, at, widened);
        }
        while let Some((zone, work)) = self.early_work.pop() {
            if let Some(node) = self.zone(zone).node {
                self.tree.nodes[node].own_work += work;
            }
        }
        for (zone, name) in self.marks.drain(..) {
            let node = self.tree.zones[self.first_zone + zone as usize].node;
            let node = node.filter(|_| placement != Placement::Deferred);
            self.tree
                .marks
                .extend(node.map(|node| NodeMark { node, name, at }));
        }
    }

    fn start(&mut self, source: Source, start: QuerySlot, widened: bool) {
        let index = self.tree.nodes.len();
        let (zone, number) = match source {
            Source::Zone(number) => {
                let zone = self.zone_mut(number);
                let before = *zone;
                zone.node = Some(index);
                (before, Some(number))
            }
            Source::Carried(label) => {
                let label = &self.carried[label];
                let mut zone = LoggedZone::new(ZoneKind::Label, None, label.span);
                zone.packed_fields = Bytes::store(&mut self.tree.bytes, &label.packed_fields);
                (zone, None)
            }
        };
        let (parent, nodes) = (self.innermost(), &mut self.tree.nodes);
        if let Some(earlier) = zone.node {
            nodes[earlier].is_split = true;
        }
        let mut callers = std::iter::successors(self.caller, |&node| nodes[node].parent);
        let repeats =
            callers.find(|&node| zone.kind == ZoneKind::Span && nodes[node].span == zone.span);
        nodes.push(Node {
            run: self.run,
            zone: number,
            parent,
            repeats,
            is_split: zone.node.is_some(),
            kind: zone.kind,
            callsite: zone.callsite,
            span: zone.span,
            packed_fields: zone.packed_fields,
            own_work: Work::new(),
            timed_in: self.run as u32,
            start,
            end: QuerySlot::UNSET,
            widened,
            thread: self.thread,
        });
        self.nodes.push((source, index));
    }
}
