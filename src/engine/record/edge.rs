//! What a recording does before a command, when its spans may have changed.

use ash::vk;
use smallvec::SmallVec;

use super::open_list::{Entry, NewEntries};
use super::stack::{Open, Stack};
use super::{Recorder, thread};
use crate::engine::device::Cmd;
use crate::engine::extension::{Command, Edge, Place, StartedZone, Writer};
use crate::engine::hint;
use crate::engine::log::{Event, Placement, QuerySlot, ZoneKind};
use crate::model::{Bytes, FieldKey, LossReason, SpanId, Value};

impl Recorder {
    /// Before any command that does work or synchronizes.
    #[inline(always)]
    pub(crate) fn before_command(&mut self, cmd: Cmd<'_>, command: Command) {
        if self.version != thread::version()
            || self.buffer.has_unread_inbox()
            || self.auto.watches(command)
        {
            self.command_edge(cmd, command);
        }
        if command == Command::Barrier {
            self.auto.barrier();
        }
    }

    /// [`Self::edge`] before a command that stays in its place.
    #[inline(never)]
    fn command_edge(&mut self, cmd: Cmd<'_>, command: Command) {
        let entries = self.catch_up();
        if self.is_plain && !self.auto.is_on() && !self.stack.may_have_waiting() {
            self.write_edge::<true, true>(cmd, entries, command, None, Placement::Exact);
        } else if self.is_plain {
            self.mixed_edge(cmd, entries, command);
        } else {
            self.any_edge(cmd, entries, command, None, Placement::Exact);
        }
    }

    /// A plain edge with automatic zones, or with zones that wait. Inlined, it would slow the others.
    #[inline(never)]
    fn mixed_edge(&mut self, cmd: Cmd<'_>, entries: NewEntries, command: Command) {
        self.open_ahead_of(entries, command);
        let none = NewEntries::default();
        self.write_edge::<true, false>(cmd, none, command, None, Placement::Exact);
    }

    /// Ends and starts zones before a command, which may lead to a `next` place. Returns the
    /// timestamp, if it wrote one.
    pub(super) fn edge(
        &mut self,
        cmd: Cmd<'_>,
        command: Command,
        next: Option<Place>,
        placement: Placement,
    ) -> Option<QuerySlot> {
        let entries = self.catch_up();
        self.any_edge(cmd, entries, command, next, placement)
    }

    /// A recording that keeps no zones only marks the entries as seen.
    #[inline(always)]
    fn any_edge(
        &mut self,
        cmd: Cmd<'_>,
        entries: NewEntries,
        command: Command,
        next: Option<Place>,
        placement: Placement,
    ) -> Option<QuerySlot> {
        if self.keeps_zones {
            return self.full_edge(cmd, entries, command, next, placement);
        }
        self.log.flags.has_commands = true;
        entries
            .oldest_first()
            .for_each(|entry| _ = self.claims(entry));
        None
    }

    /// Writes an edge with all the steps that one may need, and notes whether the next is plain.
    #[inline(never)]
    fn full_edge(
        &mut self,
        cmd: Cmd<'_>,
        mut entries: NewEntries,
        command: Command,
        next: Option<Place>,
        placement: Placement,
    ) -> Option<QuerySlot> {
        let is_first = !std::mem::replace(&mut self.log.flags.has_commands, true);
        if self.makes_label_zones || self.auto.is_on() || self.needs.command_zones {
            self.open_other_zones(std::mem::take(&mut entries), command);
        }
        let written = self.write_edge::<false, false>(cmd, entries, command, next, placement);
        if is_first && written.is_some() {
            self.log.flags.lacks_start = false;
        }
        self.is_plain = !(self.makes_label_zones || self.has_extensions)
            && next.unwrap_or(self.pass.place).slots() == Some(1)
            && self.pass.place.slots().is_some();
        written
    }

    /// Closes the zones that are over, and returns the thread's entries that may need one. Calls no
    /// Vulkan.
    #[inline(always)]
    fn catch_up(&mut self) -> NewEntries {
        let Some(thread) = thread::current() else {
            self.invalidate();
            self.review(None);
            return NewEntries::default();
        };
        if !thread.is_recording(self.binding()) {
            hint::rare();
            thread.switch_recording(Some(self.binding()));
        }
        if self.other_changes != thread.list().other_changes()
            || self.buffer.has_unread_inbox()
            || !self.stack.reentries.is_empty()
        {
            hint::rare();
            self.review(Some(thread));
        }
        self.stack.close(Open::is_left);
        let entries = thread.owner.entries_since(self.sequence);
        self.sequence = thread.note_read();
        self.version = self.sequence + self.other_changes;
        entries
    }

    /// Whether one of this thread's entries holds the next command, which marks it as seen.
    #[inline(always)]
    fn claims(&self, entry: Entry) -> bool {
        let passes = entry.passes(self.filter);
        if passes {
            entry.cell.mark_seen(entry.id);
        }
        passes
    }

    /// Opens the zones of new entries, to start later.
    #[inline]
    fn open_ahead(&mut self, entries: NewEntries) {
        for entry in entries.oldest_first() {
            if self.claims(entry) && self.keeps_zones {
                let open = self.stack.zone_for(entry, &mut self.log);
                open.into_iter().for_each(|open| self.stack.push(open));
            }
        }
    }

    /// Opens the zones of new entries, and then a command's automatic zones.
    #[inline(always)]
    fn open_ahead_of(&mut self, entries: NewEntries, command: Command) {
        self.open_ahead(entries);
        if self.auto.is_on() {
            self.follow_command(command);
        }
    }

    /// Starts the zones that wait and those of `entries`, and logs the edge.
    ///
    /// The constants compile it without steps that have nothing to do: `PLAIN` while `is_plain`
    /// holds, and `SPANS` if also all open zones are spans' and have started.
    #[inline(always)]
    fn write_edge<const PLAIN: bool, const SPANS: bool>(
        &mut self,
        cmd: Cmd<'_>,
        entries: NewEntries,
        command: Command,
        next: Option<Place>,
        placement: Placement,
    ) -> Option<QuerySlot> {
        let views = if PLAIN {
            Some(1)
        } else {
            self.pass.place.slots()
        };
        let (keep, depth) = if SPANS {
            let spans = self.stack.open.len() as u32;
            if self.labels_here::<PLAIN>() {
                debug_assert_eq!(self.stack.first_unlabelled, Stack::NONE);
                self.labels.end_beyond(spans, &self.label_functions, cmd);
            }
            (spans, spans)
        } else {
            if self.labels_here::<PLAIN>() {
                self.write_labels(cmd);
            } else {
                self.stack.defer_labels();
            }
            self.stack.start_zones(&mut self.log)
        };
        let ends_zones = keep < std::mem::replace(&mut self.depth, depth);
        // Most edges have one new entry, which a loop would slow.
        if let Some((newest, older)) = entries.split_newest() {
            if older.split_newest().is_some() {
                hint::rare();
                self.start_spans::<PLAIN, SPANS>(cmd, older);
            }
            if let Some(entry) = newest.entry() {
                self.start_span::<PLAIN, SPANS>(cmd, entry);
            }
        }
        if !PLAIN && self.has_notes {
            self.address_notes();
            self.drop_notes();
        }
        if !PLAIN && self.has_extensions {
            let next = next.unwrap_or(self.pass.place);
            self.tell_extensions(cmd, Some((command, next)), placement, keep);
        }
        let Some(views) = views else {
            self.defer_edge(keep, ends_zones);
            return None;
        };
        if !(!PLAIN && self.take_owed_edge() || ends_zones || keep < self.depth) {
            return None;
        }
        let at = if PLAIN {
            self.write_slot(cmd, views)
        } else {
            self.write_timestamp(cmd, views)
        };
        self.log.push(Event::Edge {
            keep,
            at,
            placement,
        });
        self.log.prefetch_ahead();
        Some(at)
    }

    #[inline(never)]
    fn start_spans<const PLAIN: bool, const SPANS: bool>(
        &mut self,
        cmd: Cmd<'_>,
        entries: NewEntries,
    ) {
        for entry in entries.oldest_first() {
            self.start_span::<PLAIN, SPANS>(cmd, entry);
        }
    }

    /// Opens and starts an entry's zone, if it needs one. No other zone waits.
    #[inline(always)]
    fn start_span<const PLAIN: bool, const SPANS: bool>(&mut self, cmd: Cmd<'_>, entry: Entry) {
        if !self.claims(entry) {
            return;
        }
        let Some(mut open) = self.stack.zone_for(entry, &mut self.log) else {
            return;
        };
        self.depth = open.start(self.depth, &mut self.log);
        open.spans = if SPANS {
            self.depth
        } else {
            self.labels.spans() + 1
        };
        self.stack.push_started(open);
        if self.labels_here::<PLAIN>() {
            (self.labels).begin(&open, &self.log, &self.label_functions, cmd);
        }
    }

    /// Whether our labels are written at this edge.
    #[inline(always)]
    fn labels_here<const PLAIN: bool>(&self) -> bool {
        self.writes_labels && (PLAIN || self.pass.place.takes_labels())
    }

    /// Whether something other than this edge's zones waits for a timestamp.
    #[inline]
    fn take_owed_edge(&mut self) -> bool {
        use std::mem::take;
        take(&mut self.owes_edge)
            | take(&mut self.has_unended)
            | (take(&mut self.waiting_marks) > 0)
    }

    /// Logs an edge where no timestamp is legal.
    #[cold]
    fn defer_edge(&mut self, keep: u32, ends_zones: bool) {
        let (at, placement) = (self.pass.anchor, Placement::Deferred);
        self.log.events.push(Event::Edge {
            keep,
            at,
            placement,
        });
        self.has_unended |= ends_zones;
        self.owes_edge = false;
        let marks = std::mem::take(&mut self.waiting_marks);
        self.lose_marks(marks.into());
        self.invalidate();
    }

    /// Ends all zones, as the recording ends.
    pub(super) fn last_edge(&mut self, cmd: Cmd<'_>) {
        self.catch_up_at_label();
        self.drop_notes();
        self.note_labels_left_open();
        self.stack.restart();
        if std::mem::take(&mut self.writes_labels) {
            self.labels
                .finish(&self.log.bytes, &self.label_functions, cmd);
        }
        if !self.has_commands() {
            return;
        }
        if self.has_extensions {
            self.tell_extensions(cmd, None, Placement::Exact, 0);
        }
        if self.depth > 0 || self.has_unended || self.waiting_marks > 0 || self.has_end_edges() {
            let (at, placement) = match (self.pass.place.slots(), self.pass.place) {
                (Some(views), _) => (self.write_timestamp(cmd, views), Placement::Exact),
                (None, Place::Suspended { clean: true }) => (self.pass.anchor, Placement::Moved),
                (None, _) => (QuerySlot::lost(LossReason::NoLegalPlace), Placement::Moved),
            };
            self.log.events.push(Event::End { at, placement });
        }
    }

    /// Closes and opens zones where none starts, and a label may change which is the innermost.
    #[inline(never)]
    pub(super) fn catch_up_at_label(&mut self) {
        let entries = self.catch_up();
        self.open_ahead(entries);
        if self.has_notes {
            self.address_notes();
        }
        self.invalidate();
    }

    #[inline(always)]
    pub(super) fn write_timestamp(&mut self, cmd: Cmd<'_>, views: u32) -> QuerySlot {
        if self.needs.own_timestamps {
            return QuerySlot::UNSET;
        }
        self.write_slot(cmd, views)
    }

    /// `write_timestamp`, where no extension chooses the timestamps, as at every plain edge.
    #[inline(always)]
    fn write_slot(&mut self, cmd: Cmd<'_>, views: u32) -> QuerySlot {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        (self.log.slots).write_timestamp(&self.queries, self.timing, cmd, stage, views)
    }

    /// Settles the zones that are no span's, which depends on all the spans that start with them.
    #[inline(never)]
    fn open_other_zones(&mut self, entries: NewEntries, command: Command) {
        self.open_ahead_of(entries, command);
        if self.makes_label_zones {
            self.stack.merge_labels(&self.log);
        }
        if let Some(name) = command.name().filter(|_| self.needs.command_zones) {
            let name = Bytes::write(&mut self.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name));
            });
            (self.stack).push_inside(Open::new(ZoneKind::Command, 0, SpanId(0), name));
            // The next command's review closes it.
            self.other_changes = Self::ALWAYS_REVIEW;
            self.invalidate();
        }
    }

    /// Shows the extensions the zones that end and start inside the `keep` outermost.
    #[cold]
    fn tell_extensions(
        &mut self,
        cmd: Cmd<'_>,
        next: Option<(Command, Place)>,
        placement: Placement,
        keep: u32,
    ) {
        let (open, log) = (&self.stack.open, &mut self.log);
        let ended = self
            .extension_zones
            .drain(self.extension_zones.len().min(keep as usize)..)
            .rev();
        let ended = SmallVec::<[_; 8]>::from_iter(ended);
        let started = open
            .iter()
            .filter(|open| !open.is_merged && open.depth > keep);
        self.extension_zones
            .extend(started.clone().map(|open| open.zone));
        let started = SmallVec::<[_; 8]>::from_iter(started.map(|open| StartedZone {
            name: open.name(&log.bytes),
            depth: open.depth - 1,
            kind: open.kind,
        }));
        let around_command = open.iter().rfind(|open| open.kind != ZoneKind::Command);
        let edge = Edge {
            next,
            widened: placement != Placement::Exact,
            ended: &ended,
            started: &started,
            innermost: self.stack.innermost(),
            depth: around_command.map_or(0, |open| open.depth),
        };
        let mut writer = Writer::new(
            cmd,
            self.pass.place,
            self.timing,
            &self.queries,
            &mut log.slots,
        );
        for extension in &mut self.extensions {
            if extension.at_edge(&edge, &mut writer) {
                self.version = Self::NO_VERSION;
            }
        }
    }
}
