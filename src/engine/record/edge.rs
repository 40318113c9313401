//! What a recording does before a command, when its spans may have changed.

use ash::vk;
use smallvec::SmallVec;

use super::stack::Open;
use super::thread::{self, ThreadSpans};
use super::{Recorder, ids, lookup};
use crate::engine::device::Cmd;
use crate::engine::extension::{Command, Edge, Place, StartedZone, Writer};
use crate::engine::log::{Event, Placement, QuerySlot, ZoneKind};
use crate::model::{Bytes, FieldKey, LossReason, SpanId, Value};

impl Recorder {
    /// Whether a command has nothing to do but log its work.
    #[inline]
    pub(crate) fn is_up_to_date(&self) -> bool {
        self.version == thread::version() && !self.buffer.has_news() && self.log.has_room()
    }

    /// Opens and closes zones for all that has changed since the last command. Calls no Vulkan.
    #[inline(always)]
    pub(super) fn catch_up(&mut self) {
        if thread::with(
            #[inline(always)]
            |thread| self.follow(Some(thread)),
        )
        .is_none()
        {
            self.follow_without_thread();
        }
    }

    #[cold]
    fn follow_without_thread(&mut self) {
        self.follow(None);
    }

    #[inline(always)]
    fn follow(&mut self, thread: Option<ThreadSpans<'_>>) {
        let own_list = thread.map(|thread| thread.owner.list);
        if let Some(thread) = thread {
            thread.note_recording(self.binding());
        }
        let is_new_thread = self.thread != ids::thread_number();
        if is_new_thread {
            self.note_thread();
        }
        if is_new_thread || self.buffer.has_news() {
            self.sources.read_inbox(self.buffer, own_list);
        }
        self.version = match own_list {
            Some(list) if !self.sources.needs_polling() => list.version(),
            _ => Self::NO_VERSION,
        };
        self.sources.gather(thread, self.filter);
        if !self.keeps_zones {
            self.sources.notes.clear();
            return self.log.events.clear();
        }
        self.stack.follow(&self.sources.entries, &mut self.log);
        for note in &mut self.sources.notes {
            note.entry = note.entry.or(self.stack.open.last().map(|open| open.entry));
        }
    }

    #[cold]
    fn note_thread(&mut self) {
        self.thread = ids::thread_number();
        if self.keeps_zones {
            self.log.set_thread(std::thread::current());
        }
    }

    /// Before any command that does work or synchronizes.
    #[inline]
    pub(crate) fn before_command(&mut self, cmd: Cmd<'_>, command: Command) {
        self.edge(cmd, command, self.pass.place, Placement::Exact);
    }

    /// Ends and starts zones before a command that leads to `next`. Returns the timestamp, if it
    /// wrote one.
    #[inline(never)]
    pub(super) fn edge(
        &mut self,
        cmd: Cmd<'_>,
        command: Command,
        next: Place,
        placement: Placement,
    ) -> Option<QuerySlot> {
        self.log.flags.has_commands = true;
        self.catch_up();
        if !self.keeps_zones {
            return None;
        }
        let views = self.pass.place.slots();
        if views.is_some() {
            self.write_labels(cmd);
        }
        if self.needs.command_zones {
            self.open_command_zone(command);
        }
        let (first_new, zones_before) = (self.stack.started, self.log.zones);
        let keep = self.stack.start_zones(&mut self.log);
        let has_marks = self.deliver_notes(views.is_some());
        if !self.extensions.is_empty() {
            self.tell_extensions(cmd, Some((command, next)), placement, first_new);
        }
        self.has_unended |= !self.stack.ended.is_empty();
        self.stack.ended.clear();
        let has_changed = std::mem::take(&mut self.owes_edge)
            || self.has_unended
            || has_marks
            || self.log.zones != zones_before;

        let Some(views) = views else {
            if has_changed {
                let (at, placement) = (self.pass.anchor, Placement::Deferred);
                self.log.events.push(Event::Edge {
                    keep,
                    at,
                    placement,
                });
            }
            self.invalidate();
            return None;
        };
        has_changed.then(|| {
            self.has_unended = false;
            let at = self.write_timestamp(cmd, views);
            self.log.events.push(Event::Edge {
                keep,
                at,
                placement,
            });
            lookup::prefetch_spare(&self.log.events);
            at
        })
    }

    /// Ends all zones, as the recording ends.
    pub(super) fn last_edge(&mut self, cmd: Cmd<'_>) {
        self.catch_up();
        self.note_labels_left_open();
        self.stack.close(0, |_| true);
        if std::mem::take(&mut self.writes_labels) {
            self.labels
                .finish(&self.log.bytes, &self.allocation_info.device.raw, cmd);
        }
        let has_marks = self.deliver_notes(true);
        if !self.has_commands() {
            return;
        }
        if !self.extensions.is_empty() {
            self.tell_extensions(cmd, None, Placement::Exact, 0);
        }
        if self.has_unended || has_marks || !self.stack.ended.is_empty() || self.may_carry_labels()
        {
            let (at, placement) = match (self.pass.place.slots(), self.pass.place) {
                (Some(views), _) => (self.write_timestamp(cmd, views), Placement::Exact),
                (None, Place::Suspended { clean: true }) => (self.pass.anchor, Placement::Moved),
                (None, _) => (QuerySlot::lost(LossReason::NoLegalPlace), Placement::Moved),
            };
            self.log.events.push(Event::End { at, placement });
        }
    }

    /// Returns whether a mark needs a timestamp.
    #[inline]
    fn deliver_notes(&mut self, is_legal: bool) -> bool {
        if self.sources.notes.is_empty() {
            return false;
        }
        let marks = self
            .stack
            .deliver(&mut self.sources.notes, &mut self.log, is_legal);
        if !is_legal && self.is_timed() {
            self.allocation_info
                .device
                .raw
                .health
                .record_lost_marks(marks);
        }
        is_legal && marks > 0
    }

    #[inline]
    pub(super) fn write_timestamp(&mut self, cmd: Cmd<'_>, views: u32) -> QuerySlot {
        if self.needs.own_timestamps {
            return QuerySlot::UNSET;
        }
        let (queries, stage) = (
            &self.allocation_info.device.queries,
            vk::PipelineStageFlags::BOTTOM_OF_PIPE,
        );
        (self.log.slots).write_timestamp(queries, self.timing, cmd, stage, views)
    }

    #[cold]
    fn open_command_zone(&mut self, command: Command) {
        if let Some(name) = command.name() {
            let name = Bytes::write(&mut self.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name))
            });
            self.stack
                .open
                .push(Open::new(ZoneKind::Command, 0, SpanId(0), None, name));
        }
    }

    /// Shows the extensions the zones that end, and those that start from `first_new` inward.
    #[cold]
    fn tell_extensions(
        &mut self,
        cmd: Cmd<'_>,
        next: Option<(Command, Place)>,
        placement: Placement,
        first_new: usize,
    ) {
        let (open, log) = (&self.stack.open, &mut self.log);
        let started = open[first_new..].iter().filter(|open| !open.is_merged);
        let started = SmallVec::<[_; 8]>::from_iter(started.map(|open| StartedZone {
            name: crate::model::PackedFields(open.packed_fields.of(&log.bytes)).name(open.callsite),
            depth: open.depth - 1,
            kind: open.kind,
        }));
        let ended = SmallVec::<[_; 8]>::from_iter(self.stack.ended.iter().map(|ended| ended.zone));
        let around_command = open.iter().rfind(|open| open.kind != ZoneKind::Command);
        let edge = Edge {
            next,
            widened: placement != Placement::Exact,
            ended: &ended,
            started: &started,
            innermost: self.stack.innermost(),
            depth: around_command.map_or(0, |open| open.depth),
        };
        let queries = &self.allocation_info.device.queries;
        let mut writer = Writer::new(cmd, self.pass.place, self.timing, queries, &mut log.slots);
        for extension in &mut self.extensions {
            if extension.at_edge(&edge, &mut writer) {
                self.version = Self::NO_VERSION;
            }
        }
    }
}
