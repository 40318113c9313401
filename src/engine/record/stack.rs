//! The zones that are open in one recording: just enough to say what changed at an edge.

use super::notes::{Note, Update};
use super::open_list::Entry;
use crate::engine::log::{Event, Log, ZoneKind};
use crate::model::{Bytes, Callsite, SpanId};

/// A zone that is open, or that will start at the next command.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    /// The id of its entry. A label has an id of the same kind.
    pub entry: u64,
    /// A second entry of its span, which keeps the zone open if the first is left. Else 0.
    heir: u64,
    pub span: SpanId,
    pub callsite: Option<Callsite>,
    pub packed_fields: Bytes,
    pub kind: ZoneKind,
    /// It is a label that a span of the same name stands for. Known once it has started.
    pub is_merged: bool,
    /// Once it has started: its zone's number, and how many zones are open with that.
    pub zone: u32,
    pub depth: u32,
}

impl Open {
    #[inline]
    pub(super) fn new(
        kind: ZoneKind,
        entry: u64,
        span: SpanId,
        callsite: Option<Callsite>,
        packed_fields: Bytes,
    ) -> Self {
        Self {
            entry,
            heir: 0,
            span,
            callsite,
            packed_fields,
            kind,
            is_merged: false,
            zone: 0,
            depth: 0,
        }
    }

    pub(super) fn name<'a>(&self, log: &'a Log) -> &'a str {
        log.packed_fields(self.packed_fields).name(self.callsite)
    }
}

/// A zone that has ended since the last edge.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ended {
    entries: [u64; 2],
    pub zone: u32,
}

#[derive(Debug, Default)]
pub(super) struct Stack {
    /// Outermost first.
    pub open: Vec<Open>,
    /// How many of `open` have started. The others are in no log yet.
    pub started: usize,
    /// How many of `open` have stayed as they were since our labels were last written.
    pub labelled: usize,
    pub ended: Vec<Ended>,
}

impl Stack {
    pub(super) fn restart(&mut self) {
        self.open.clear();
        self.ended.clear();
        (self.started, self.labelled) = (0, 0);
    }

    /// The number of the zone in which a command lies, once the open zones have started.
    pub(super) fn innermost(&self) -> Option<u32> {
        self.open.last().map(|open| open.zone)
    }

    /// Closes and opens zones so that the open spans are `entries`, given outermost first.
    #[inline(always)]
    pub(super) fn follow(&mut self, entries: &[Entry], log: &mut Log) {
        let pairs = self.open.iter().zip(entries);
        let same = pairs
            .take_while(|(open, entry)| open.entry == entry.id)
            .count();
        let rest = &entries[same..];
        let is_over = |open: &Open| match open.kind {
            ZoneKind::Span => !rest
                .iter()
                .any(|entry| entry.id == open.entry || entry.id == open.heir),
            ZoneKind::Label => false,
            ZoneKind::Command => true,
        };
        if let Some(first) = self.open[same..].iter().position(is_over) {
            self.close(same + first, is_over);
        }
        for &entry in rest {
            match self.open.iter_mut().find(|open| open.span == entry.span_id) {
                Some(open) if open.entry == entry.id => {}
                Some(open) => open.heir = entry.id,
                None => self.open_span(entry, log),
            }
        }
    }

    #[inline(always)]
    fn open_span(&mut self, entry: Entry, log: &mut Log) {
        let callsite = entry.span.callsite();
        let packed_fields = entry
            .span
            .with_fields(|packed| Bytes::store(&mut log.bytes, packed.0));
        // Another thread's span may have closed meanwhile, and these may be the next one's.
        if entry.is_alive() {
            self.open.push(Open::new(
                ZoneKind::Span,
                entry.id,
                entry.span_id,
                callsite,
                packed_fields,
            ));
        }
    }

    /// Closes the zone at `first`. Those inside it end too, and start anew unless they are over.
    #[inline(always)]
    pub(super) fn close(&mut self, first: usize, is_over: impl Fn(&Open) -> bool) {
        for open in self.open.iter().take(self.started).skip(first).rev() {
            if !open.is_merged {
                self.ended.push(Ended {
                    entries: [open.entry, open.heir],
                    zone: open.zone,
                });
            }
        }
        let mut len = first;
        for index in first + 1..self.open.len() {
            if !is_over(&self.open[index]) {
                self.open[len] = self.open[index];
                len += 1;
            }
        }
        self.open.truncate(len);
        self.labelled = self.labelled.min(first);
        // A merged label may be a zone again, now that the span inside it is over.
        let revived = self.open[..first].last().is_some_and(|open| open.is_merged);
        self.started = self.started.min(first - usize::from(revived));
    }

    /// Numbers and logs the zones that wait for a command. Returns how many zones lie around them.
    #[inline(always)]
    pub(super) fn start_zones(&mut self, log: &mut Log) -> u32 {
        let around = self.open[..self.started]
            .last()
            .map_or(0, |open| open.depth);
        let mut depth = around;
        for index in self.started..self.open.len() {
            let stand_in =
                (self.open[index].kind == ZoneKind::Label).then(|| self.stand_in(index, log));
            let (open, stand_in) = (&mut self.open[index], stand_in.flatten());
            open.is_merged = stand_in.is_some();
            open.zone = stand_in.unwrap_or_else(|| {
                depth += 1;
                let event = match (open.callsite, open.kind) {
                    (Some(callsite), _) => Event::OpenSpan(callsite.index(), open.span),
                    (None, ZoneKind::Command) => Event::OpenCommand,
                    (None, _) => Event::OpenLabel(open.span),
                };
                log.open_zone(event, open.packed_fields)
            });
            open.depth = depth;
        }
        self.started = self.open.len();
        around
    }

    /// The zone of a span that has a label's name and lies directly around or inside it. That one
    /// zone stands for both, as a span knows more.
    #[cold]
    fn stand_in(&self, label: usize, log: &Log) -> Option<u32> {
        let name = self.open[label].name(log);
        let is_twin = |open: &&Open| open.kind == ZoneKind::Span && open.name(log) == name;
        let around = self.open[..label]
            .last()
            .filter(is_twin)
            .map(|span| span.zone);
        around.or(self.open.get(label + 1).filter(is_twin).map(|_| log.zones))
    }

    /// Logs each note for the zone of its entry, and drops those that have none. Call this after
    /// `start_zones`. Returns how many marks have a zone; they are logged only if `takes_marks`.
    #[cold]
    pub(super) fn deliver(
        &mut self,
        notes: &mut Vec<Note>,
        log: &mut Log,
        takes_marks: bool,
    ) -> u64 {
        let mut marks = 0;
        for Note { entry, update } in notes.drain(..) {
            let Some(entry) = entry else { continue };
            let ended = self
                .ended
                .iter()
                .rfind(|ended| ended.entries.contains(&entry));
            let open =
                (self.open.iter_mut()).rfind(|open| [open.entry, open.heir].contains(&entry));
            let mut zones = ended
                .map(|ended| ended.zone)
                .into_iter()
                .chain(open.as_ref().map(|open| open.zone));
            match (update, zones.clone().next()) {
                (_, None) => {}
                (Update::Work(work), Some(zone)) => log.add_work(zone, work),
                (Update::Mark(name), Some(zone)) => {
                    marks += 1;
                    if takes_marks {
                        let name = Bytes::store(&mut log.bytes, &name);
                        log.events.push(Event::Mark { zone, name });
                    }
                }
                (Update::Fields(packed), _) => {
                    let packed = Bytes::store(&mut log.bytes, &packed);
                    log.events
                        .extend(zones.by_ref().map(|zone| Event::Fields { zone, packed }));
                    if let Some(open) = open {
                        open.packed_fields = packed;
                    }
                }
            }
        }
        marks
    }
}
