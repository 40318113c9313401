//! The zones that a recording has open, kept in step with the spans that are open.

use smallvec::SmallVec;

use super::entry::{Entry, PendingUpdate, Update};
use super::thread;
use crate::engine::log::{Log, QuerySlot, RecordedMark, RecordedZone, ZoneKind};
use crate::model::{Bytes, Callsite, SpanId, Work};

/// An open span or label.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    /// The span's entry. 0 for a label.
    pub entry: u64,
    pub span: SpanId,
    pub callsite: Option<Callsite>,
    pub packed_fields: Bytes,
    pub kind: ZoneKind,
    /// `None` for a label that a span of the same name stands for.
    pub zone: Option<u32>,
}

#[derive(Default)]
pub(super) struct Stack {
    pub log: Log,
    pub open: Vec<Open>,
    /// How many of `open` have stayed as they were since the labels were last written.
    pub unchanged: usize,
    /// How many of `open` have a zone.
    pub depth: u32,
    /// The zones and marks from these on have had no command yet.
    pub first_unstarted: usize,
    first_unplaced_mark: usize,
    /// Closed zones that wait for a timestamp.
    pub unended: SmallVec<[u32; 16]>,
    /// How many of those the extensions have been shown.
    pub unended_told: usize,
    /// The recording thread's number, and its index in the log.
    pub thread: (u32, u16),
    /// Whether a span that names the command buffer was open at the last edge.
    pub has_named: bool,
}

impl Stack {
    pub(super) fn restart(&mut self) {
        self.open.clear();
        self.unended.clear();
        self.unended_told = 0;
        self.unchanged = 0;
        self.depth = 0;
        self.first_unstarted = 0;
        self.first_unplaced_mark = 0;
        self.thread = (0, 0);
    }

    #[inline]
    pub(super) fn innermost(&self) -> Option<u32> {
        self.open.iter().rev().find_map(|open| open.zone)
    }

    /// Gives work to the innermost zone.
    #[inline]
    pub(super) fn add_work(&mut self, work: Work) {
        match self.innermost() {
            Some(zone) => self.log.zones[zone as usize].own_work += work,
            None => self.log.loose_work += work,
        }
    }

    /// Closes and opens zones so that the open spans are `entries`, given outermost first.
    #[inline]
    pub(super) fn follow<E: AsMut<Entry>>(&mut self, entries: &mut [E]) {
        let mut same = 0;
        let mut kept = usize::from(
            self.open
                .first()
                .is_some_and(|open| open.kind == ZoneKind::Stretch),
        );
        while let (Some(open), Some(entry)) = (self.open.get(kept), entries.get_mut(same))
            && open.entry == entry.as_mut().id
        {
            same += 1;
            kept += 1;
        }
        let rest = &mut entries[same..];
        let mut is_over = |open: &Open| match open.kind {
            ZoneKind::Span => rest.iter_mut().all(|entry| entry.as_mut().id != open.entry),
            kind => kind == ZoneKind::Command,
        };
        if let Some(first) = self.open[kept..].iter().position(&mut is_over) {
            self.split(kept + first, is_over);
        }
        let survivors = kept..self.open.len();
        for entry in rest {
            let entry = entry.as_mut();
            entry.used = true;
            if self.open[survivors.clone()]
                .iter()
                .all(|open| open.span != entry.span)
            {
                entry.hold();
                let packed_fields = Bytes::store(&mut self.log.bytes, &entry.packed_fields);
                self.push(
                    entry.id,
                    entry.span,
                    Some(entry.callsite),
                    packed_fields,
                    ZoneKind::Span,
                );
            }
        }
    }

    /// Closes the zones from `first` inward, and opens new ones for those that are not over.
    #[inline]
    pub(super) fn split(&mut self, first: usize, mut is_over: impl FnMut(&Open) -> bool) {
        let mut survivors = SmallVec::<[Open; 4]>::new();
        while self.open.len() > first
            && let Some(open) = self.pop()
        {
            if !is_over(&open) {
                survivors.push(open);
            }
        }
        // A label that yielded to a span is a zone again once that span is over.
        if self.open.last().is_some_and(|open| open.zone.is_none()) {
            survivors.extend(self.pop());
        }
        while let Some(open) = survivors.pop() {
            self.push(
                open.entry,
                open.span,
                open.callsite,
                open.packed_fields,
                open.kind,
            );
        }
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        entry: u64,
        span: SpanId,
        callsite: Option<Callsite>,
        packed_fields: Bytes,
        kind: ZoneKind,
    ) {
        let mut open = Open {
            entry,
            span,
            callsite,
            packed_fields,
            kind,
            zone: None,
        };
        let parent_kind = self.open.last().map_or(kind, |parent| parent.kind);
        if parent_kind == kind || kind == ZoneKind::Command || !self.yields_to_parent(&open) {
            let thread = self.thread_index();
            open.zone = Some(self.log.push_zone(RecordedZone {
                callsite,
                span,
                own_work: Work::new(),
                packed_fields,
                start: QuerySlot::UNSET,
                end: QuerySlot::UNSET,
                depth: self.depth,
                thread,
                kind,
                widened: false,
            }));
            self.depth += 1;
        }
        self.open.push(open);
    }

    /// Makes one zone of a span and a label with the same name: the span's, which knows more.
    #[cold]
    fn yields_to_parent(&mut self, child: &Open) -> bool {
        let name = |open: &Open| {
            self.log
                .packed_fields(open.packed_fields)
                .name(open.callsite)
        };
        let Some(&parent) = self
            .open
            .last()
            .filter(|parent| name(parent) == name(child))
        else {
            return false;
        };
        let unstarted = parent
            .zone
            .is_some_and(|zone| zone as usize >= self.first_unstarted);
        if parent.kind == ZoneKind::Label && unstarted {
            self.pop();
            self.open.push(Open {
                zone: None,
                ..parent
            });
        }
        parent.kind == ZoneKind::Span
    }

    #[inline]
    fn pop(&mut self) -> Option<Open> {
        let open = self.open.pop()?;
        self.unchanged = self.unchanged.min(self.open.len());
        if let Some(zone) = open.zone {
            self.depth -= 1;
            if (zone as usize) < self.first_unstarted {
                self.unended.push(zone);
            } else {
                self.drop_unstarted(zone);
            }
        }
        Some(open)
    }

    #[cold]
    fn drop_unstarted(&mut self, zone: u32) {
        self.log.zones.truncate(zone as usize);
        let unplaced = self.first_unplaced_mark..;
        self.log
            .marks
            .extract_if(unplaced, |mark| mark.zone >= zone)
            .for_each(drop);
    }

    #[inline]
    fn thread_index(&mut self) -> u16 {
        let number = thread::number();
        if self.thread.0 != number {
            self.thread = (number, self.add_thread());
        }
        self.thread.1
    }

    #[cold]
    fn add_thread(&mut self) -> u16 {
        let current = std::thread::current();
        let threads = &mut self.log.threads;
        let index = threads
            .iter()
            .position(|thread| thread.id() == current.id());
        index.unwrap_or_else(|| {
            threads.push(current);
            threads.len() - 1
        }) as u16
    }

    /// Hands each note to its entry's zone, and keeps those whose entry has none here.
    #[cold]
    pub(super) fn deliver(&mut self, notes: &mut Vec<PendingUpdate>, to_innermost: bool) {
        notes.retain(|note| {
            let addressed = |open: &&mut Open| match note.entry {
                Some(entry) => open.entry == entry,
                None => to_innermost && open.zone.is_some(),
            };
            let Some(open) = self.open.iter_mut().rfind(addressed) else {
                return note.entry.is_some() || !to_innermost;
            };
            let Some(zone) = open.zone else { return false };
            let log = &mut self.log;
            match &note.kind {
                Update::Work(work) => log.zones[zone as usize].own_work += *work,
                Update::PackedFields(packed_fields) => {
                    open.packed_fields = Bytes::store(&mut log.bytes, packed_fields);
                    log.zones[zone as usize].packed_fields = open.packed_fields;
                }
                Update::Mark(name) => log.marks.push(RecordedMark {
                    zone,
                    name: Bytes::store(&mut log.bytes, name),
                    at: QuerySlot::UNSET,
                }),
            }
            false
        });
    }

    /// Whether a zone or a mark waits for a timestamp.
    #[inline]
    pub(super) fn wants_edge(&self) -> bool {
        self.first_unstarted < self.log.zones.len()
            || !self.unended.is_empty()
            || self.first_unplaced_mark < self.log.marks.len()
    }

    /// Starts the zones that wait for a command.
    #[inline]
    pub(super) fn start_at(&mut self, edge: QuerySlot, widened: bool) {
        for zone in &mut self.log.zones[self.first_unstarted..] {
            zone.start = edge;
            zone.widened = widened;
        }
        self.first_unstarted = self.log.zones.len();
    }

    /// Ends the zones that were closed. With no edge yet, they will end later than they should.
    #[inline]
    pub(super) fn end_at(&mut self, edge: Option<QuerySlot>, widened: bool) {
        for &zone in &self.unended {
            let zone = &mut self.log.zones[zone as usize];
            zone.end = edge.unwrap_or(QuerySlot::UNSET);
            zone.widened |= widened;
        }
        if let Some(edge) = edge {
            self.unended.clear();
            self.unended_told = 0;
            for mark in &mut self.log.marks[self.first_unplaced_mark..] {
                mark.at = edge;
            }
        }
        self.first_unplaced_mark = self.log.marks.len();
    }
}

impl AsMut<Entry> for Entry {
    fn as_mut(&mut self) -> &mut Entry {
        self
    }
}
