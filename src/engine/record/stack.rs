//! The zones that are open in one recording: just enough to say what changed at an edge.

use super::open_list::{Entry, EntryCell};
use crate::engine::hint;
use crate::engine::log::{Event, Log, ZoneKind};
use crate::model::{Bytes, Callsite, SpanId};

/// A zone that is open, or that will start at the next command.
#[derive(Clone, Copy)]
pub(super) struct Open {
    /// The id of its entry. A label has an id of the same kind, and an automatic zone its index in
    /// the log.
    pub entry: u64,
    /// For a span, where its entry stands and where it was made.
    pub source: Option<(&'static EntryCell, Callsite)>,
    pub span: SpanId,
    pub packed_fields: Bytes,
    pub kind: ZoneKind,
    /// It is a label that a span of the same name stands for, and so has no zone.
    pub is_merged: bool,
    /// Once it has started: its zone's number, and how many zones are open with that.
    pub zone: u32,
    pub depth: u32,
    /// Once it is labelled: how many spans are open with it.
    pub spans: u32,
}

impl Open {
    /// Without `source`, it is no span.
    #[inline]
    pub(super) fn new(kind: ZoneKind, entry: u64, span: SpanId, packed_fields: Bytes) -> Self {
        Self {
            entry,
            source: None,
            span,
            packed_fields,
            kind,
            is_merged: false,
            zone: 0,
            depth: 0,
            spans: 0,
        }
    }

    pub(super) fn name<'a>(&self, bytes: &'a [u8]) -> &'a str {
        let callsite = self.source.map(|(_, callsite)| callsite);
        crate::model::PackedFields(self.packed_fields.of(bytes)).name(callsite)
    }

    /// Numbers and logs its zone, inside so many others. Returns how many are open then.
    #[inline(always)]
    pub(super) fn start(&mut self, around: u32, log: &mut Log) -> u32 {
        let event = match self.source {
            Some((_, callsite)) => Some(Event::OpenSpan(callsite.index(), self.span)),
            None if self.kind == ZoneKind::Command => Some(Event::OpenCommand),
            None if self.kind.is_automatic() => Some(Event::OpenAuto(self.entry as u32, self.span)),
            None => (!self.is_merged).then_some(Event::OpenLabel(self.span)),
        };
        self.depth = around;
        if let Some(event) = event {
            self.zone = log.open_zone(event, self.packed_fields);
            self.depth += 1;
        }
        self.depth
    }

    /// Whether it is a span's, and its entry has been left.
    #[inline]
    pub(super) fn is_left(&self) -> bool {
        self.source.is_some_and(|(cell, _)| !cell.holds(self.entry))
    }
}

#[derive(Default)]
pub(super) struct Stack {
    /// Outermost first. Add to it only with this type's methods, which keep the indices right.
    pub open: Vec<Open>,
    /// The zones from this index on have not started, and are in no log yet. An edge sets it to
    /// `NONE`. Closing the innermost zone does not lower it, so it may lie beyond `open`.
    pub first_waiting: usize,
    /// Likewise, the first zone that has changed since our labels were last written.
    pub first_unlabelled: usize,
    /// Entries of spans that were open already. One takes over if the first entry is left.
    pub reentries: Vec<Entry>,
    /// Entries that outlived a zone, each with its cell and that zone's number.
    cut_short: Vec<(&'static EntryCell, u64, u32)>,
}

impl Stack {
    /// An index that stays beyond `open` when that grows.
    pub(super) const NONE: usize = usize::MAX;

    pub(super) fn restart(&mut self) {
        self.open.clear();
        self.reentries.clear();
        self.cut_short.clear();
        self.restart_from(0);
    }

    /// Whether a zone may have been made to wait since the last edge.
    #[inline]
    pub(super) fn may_have_waiting(&self) -> bool {
        self.first_waiting != Self::NONE
    }

    #[inline]
    pub(super) fn started(&self) -> &[Open] {
        &self.open[..self.first_waiting.min(self.open.len())]
    }

    #[inline]
    pub(super) fn labelled(&self) -> &[Open] {
        &self.open[..self.first_unlabelled.min(self.open.len())]
    }

    /// Adds a zone that starts at the next command.
    #[inline]
    pub(super) fn push(&mut self, open: Open) {
        self.end_command_run();
        self.push_inside(open);
    }

    /// `push`, for a zone that may lie in a run of commands.
    #[inline]
    pub(super) fn push_inside(&mut self, open: Open) {
        self.restart_from(self.open.len());
        hint::push(&mut self.open, open);
    }

    /// Adds a zone that has started, at an edge.
    #[inline(always)]
    pub(super) fn push_started(&mut self, open: Open) {
        debug_assert!(!self.may_have_waiting());
        hint::push(&mut self.open, open);
    }

    /// Closes the innermost zone, if that is a run of commands.
    #[inline]
    pub(super) fn end_command_run(&mut self) {
        self.open.pop_if(|open| open.kind == ZoneKind::CommandRun);
    }

    /// The number of the zone in which a command lies, once the open zones have started.
    pub(super) fn innermost(&self) -> Option<u32> {
        self.open
            .iter()
            .rfind(|open| !open.is_merged)
            .map(|open| open.zone)
    }

    /// Closes the zones that are over. Those inside them end too, and wait to start anew.
    #[inline(always)]
    pub(super) fn close(&mut self, is_over: impl Fn(&Open) -> bool) {
        match self.open.iter().position(&is_over) {
            Some(first) if first + 1 < self.open.len() => {
                hint::rare();
                self.close_from(first, &is_over);
            }
            Some(last) => self.open.truncate(last),
            None => {}
        }
    }

    /// `close`, where `first` is the outermost zone that is over.
    #[inline(never)]
    pub(super) fn close_from(&mut self, first: usize, is_over: &impl Fn(&Open) -> bool) {
        for open in self.open.iter().take(self.first_waiting).skip(first) {
            if let Some((cell, _)) = open.source.filter(|_| !open.is_left()) {
                self.cut_short
                    .retain(|&(cell, entry, _)| cell.holds(entry) && entry != open.entry);
                self.cut_short.push((cell, open.entry, open.zone));
            }
        }
        let mut index = 0..;
        let goes_on = |open: &Open| !is_over(open) && open.kind != ZoneKind::CommandRun;
        self.open
            .retain(|open| index.next() < Some(first) || goes_on(open));
        if first < self.open.len() {
            self.restart_from(first);
        }
    }

    #[inline]
    fn restart_from(&mut self, first: usize) {
        self.first_waiting = self.first_waiting.min(first);
        self.first_unlabelled = self.first_unlabelled.min(first);
    }

    /// The last zone of an entry, if that ended before the entry was left.
    pub(super) fn last_zone(&self, entry: Option<u64>) -> Option<u32> {
        let found = self.cut_short.iter().find(|&&(_, id, _)| Some(id) == entry);
        found.map(|&(.., zone)| zone)
    }

    /// The zone to open for an entry, unless its span has one or has closed.
    #[inline(always)]
    pub(super) fn zone_for(&mut self, entry: Entry, log: &mut Log) -> Option<Open> {
        if self.open.iter().any(|open| open.span == entry.span_id) {
            self.note_reentry(entry.id, entry.cell);
            return None;
        }
        let callsite = entry.span.callsite()?;
        let packed_fields = entry
            .span
            .with_fields(|packed| Bytes::store(&mut log.bytes, packed.0));
        // Another thread's span may have closed meanwhile, and these may be the next one's.
        entry.is_alive().then_some(Open {
            source: Some((entry.cell, callsite)),
            ..Open::new(ZoneKind::Span, entry.id, entry.span_id, packed_fields)
        })
    }

    /// Makes the zones that are added from now on wait for their labels.
    #[inline(always)]
    pub(super) fn defer_labels(&mut self) {
        self.first_unlabelled = self.labelled().len();
    }

    #[cold]
    fn note_reentry(&mut self, id: u64, cell: &'static EntryCell) {
        let is_known = self.open.iter().any(|open| open.entry == id)
            || self.reentries.iter().any(|reentry| reentry.id == id);
        let reentry = cell
            .entry()
            .filter(|reentry| !is_known && cell.holds(id) && reentry.id == id);
        self.reentries.extend(reentry);
    }

    /// Makes one zone of a label and a span of its name that lies directly around or inside it: the
    /// span's, which knows more. Call this before `start_zones`.
    #[inline(never)]
    pub(super) fn merge_labels(&mut self, log: &Log) {
        // The span that stood for the last label which has started may be over by now.
        let revived = self.started().last().is_some_and(|open| open.is_merged);
        self.first_waiting = self.started().len() - usize::from(revived);
        for index in self.first_waiting..self.open.len() {
            let label = self.open[index];
            let is_twin = |other: &Open| {
                other.kind == ZoneKind::Span && other.name(&log.bytes) == label.name(&log.bytes)
            };
            let mut neighbours = self.open[..index]
                .last()
                .into_iter()
                .chain(self.open.get(index + 1));
            self.open[index].is_merged = label.kind == ZoneKind::Label && neighbours.any(is_twin);
        }
    }

    /// Numbers and logs the zones that wait for a command. Returns how many zones lie around them,
    /// and how many are open now.
    #[inline(always)]
    pub(super) fn start_zones(&mut self, log: &mut Log) -> (u32, u32) {
        let first = self.started().len();
        let (started, waiting) = self.open.split_at_mut(first);
        let around = started.last().map_or(0, |open| open.depth);
        let mut depth = around;
        for open in waiting {
            depth = open.start(depth, log);
        }
        self.first_waiting = Self::NONE;
        (around, depth)
    }
}
