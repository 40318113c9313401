//! What a recording does before a command, when its spans may have changed.

use ash::vk;
use smallvec::SmallVec;

use super::open_list::{Entry, EntryCell, NewEntries};
use super::stack::Open;
use super::thread::ThreadSpans;
use super::{Recorder, thread};
use crate::engine::device::Cmd;
use crate::engine::extension::{Command, Edge, Place, StartedZone, Writer};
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
            match self.is_plain {
                true => self.plain_edge(cmd, command),
                false => drop(self.any_edge(cmd, command, None, Placement::Exact)),
            }
        }
        if command == Command::Barrier {
            self.auto.barrier();
        }
    }

    /// [`Self::any_edge`] while `is_plain` holds.
    #[inline(never)]
    fn plain_edge(&mut self, cmd: Cmd<'_>, command: Command) {
        if self.single_step(cmd, command).is_none() {
            self.any_edge(cmd, command, None, Placement::Exact);
        }
    }

    /// Makes the edge if at most the innermost zone ends there, and at most one entry is new.
    /// Otherwise it changes nothing.
    #[inline(always)]
    fn single_step(&mut self, cmd: Cmd<'_>, command: Command) -> Option<()> {
        let thread = thread::current()?;
        if !thread.is_recording(self.binding()) || self.needs_review(thread) {
            return None;
        }
        let (new, has_more) = thread.owner.top_since(self.sequence);
        if has_more {
            return None;
        }
        let ends = match self.stack.open.split_last() {
            Some((_, outer)) if outer.iter().any(Open::is_left) => return None,
            last => last.is_some_and(|(last, _)| last.is_left()),
        };
        self.note_read(thread);
        if ends {
            self.stack.open.pop();
            if self.writes_labels {
                self.labels.end_innermost(&self.raw, cmd);
            }
        }
        self.edge::<true>(
            cmd,
            new.and_then(EntryCell::entry),
            (command, None),
            Placement::Exact,
        );
        Some(())
    }

    /// Ends and starts zones before a command, which may lead to a `next` place. Returns the
    /// timestamp, if it wrote one.
    #[inline(never)]
    pub(super) fn any_edge(
        &mut self,
        cmd: Cmd<'_>,
        command: Command,
        next: Option<Place>,
        placement: Placement,
    ) -> Option<QuerySlot> {
        let is_first = !std::mem::replace(&mut self.log.flags.has_commands, true);
        let mut entries = self.catch_up();
        if !self.keeps_zones {
            self.open_ahead(entries);
            return None;
        }
        if self.makes_label_zones || self.auto.is_on() || self.needs.command_zones {
            self.open_other_zones(std::mem::take(&mut entries), command);
        }
        let written = self.edge::<false>(cmd, entries, (command, next), placement);
        if is_first && written.is_some() {
            self.log.flags.lacks_start = false;
        }
        self.is_plain = !(self.makes_label_zones || self.auto.is_on() || self.has_extensions)
            && self.stack.reentries.is_empty()
            && self.other_changes != Self::ALWAYS_REVIEW
            && next.unwrap_or(self.pass.place).slots() == Some(1)
            && self.pass.place.slots().is_some();
        written
    }

    #[inline(always)]
    fn needs_review(&self, thread: ThreadSpans) -> bool {
        self.other_changes != thread.list().other_changes() || self.buffer.has_unread_inbox()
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
            thread.switch_recording(Some(self.binding()));
        }
        if self.needs_review(thread) || !self.stack.reentries.is_empty() {
            self.review(Some(thread));
        }
        self.stack.close(Open::is_left);
        let entries = thread.owner.entries_since(self.sequence);
        self.note_read(thread);
        entries
    }

    #[inline(always)]
    fn note_read(&mut self, thread: ThreadSpans) {
        self.sequence = thread.note_read();
        self.version = self.sequence + self.other_changes;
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
        for entry in entries {
            if self.claims(entry) && self.keeps_zones {
                let open = self.stack.zone_for(entry, &mut self.log);
                open.into_iter().for_each(|open| self.stack.push(open));
            }
        }
    }

    /// Starts the zones that wait and those of `entries`, and logs the edge.
    ///
    /// `PLAIN` compiles it without the steps that have nothing to do while `is_plain` holds.
    #[inline(always)]
    fn edge<const PLAIN: bool>(
        &mut self,
        cmd: Cmd<'_>,
        entries: impl IntoIterator<Item = Entry>,
        (command, next): (Command, Option<Place>),
        placement: Placement,
    ) -> Option<QuerySlot> {
        let views = if PLAIN {
            Some(1)
        } else {
            self.pass.place.slots()
        };
        let writes_labels = self.writes_labels && (PLAIN || self.pass.place.takes_labels());
        let (keep, mut depth) = if PLAIN {
            let spans = self.stack.open.len() as u32;
            (spans, spans)
        } else {
            if writes_labels {
                self.write_labels(cmd);
            }
            self.stack.start_zones(&mut self.log)
        };
        for entry in entries {
            if !self.claims(entry) {
                continue;
            }
            let Some(mut open) = self.stack.zone_for(entry, &mut self.log) else {
                self.is_plain = false;
                continue;
            };
            depth = open.start(depth, &mut self.log);
            open.spans = if PLAIN {
                depth
            } else {
                self.labels.spans() + 1
            };
            self.stack.open.push(open);
            if writes_labels {
                self.labels.begin(&open, &self.log, &self.raw, cmd);
            }
        }
        self.stack.all_started(PLAIN || writes_labels);
        let ends_zones = keep < std::mem::replace(&mut self.depth, depth);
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
        if !(!PLAIN && self.take_owed_edge() || ends_zones || keep < depth) {
            return None;
        }
        let at = self.write_timestamp(cmd, views);
        self.log.events.push(Event::Edge {
            keep,
            at,
            placement,
        });
        self.log.prefetch_ahead();
        Some(at)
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
            self.labels.finish(&self.log.bytes, &self.raw, cmd);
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
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        (self.log.slots).write_timestamp(&self.queries, self.timing, cmd, stage, views)
    }

    /// Settles the zones that are no span's, which depends on all the spans that start with them.
    #[inline(never)]
    fn open_other_zones(&mut self, entries: NewEntries, command: Command) {
        self.open_ahead(entries);
        if self.auto.is_on() {
            self.follow_command(command);
        }
        if self.makes_label_zones {
            self.stack.merge_labels(&self.log);
        }
        if let Some(name) = command.name().filter(|_| self.needs.command_zones) {
            let name = Bytes::write(&mut self.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name));
            });
            self.stack
                .open
                .push(Open::new(ZoneKind::Command, 0, SpanId(0), name));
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
