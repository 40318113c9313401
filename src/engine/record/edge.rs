//! What a recording does before a command, when its spans may have changed.

use ash::vk;
use smallvec::SmallVec;

use super::stack::Open;
use super::{Recorder, lookup, thread};
use crate::engine::device::Cmd;
use crate::engine::extension::{Command, Edge, Place, StartedZone, Writer};
use crate::engine::log::{Event, Placement, QuerySlot, ZoneKind};
use crate::model::{Bytes, FieldKey, LossReason, SpanId, Value};

impl Recorder {
    /// Before any command that does work or synchronizes.
    #[inline(always)]
    pub(crate) fn before_command(&mut self, cmd: Cmd<'_>, command: Command) {
        if self.version != thread::version() || self.buffer.has_news() {
            self.edge(cmd, command, self.pass.place, Placement::Exact);
        }
    }

    /// Closes and opens zones for all that has changed since the last command. Calls no Vulkan.
    #[inline(always)]
    pub(super) fn catch_up(&mut self) {
        let Some(thread) = thread::current() else {
            self.invalidate();
            return self.review(None);
        };
        thread.note_recording(self.binding());
        if self.disturbances != thread.list().disturbances()
            || self.buffer.has_news()
            || !self.stack.heirs.is_empty()
        {
            self.review(Some(thread));
        }
        let since = std::mem::replace(&mut self.sequence, thread.list().sequence());
        self.version = self.sequence + self.disturbances;
        self.stack.close(Open::is_left);
        thread.owner.entries_since(
            since,
            #[inline(always)]
            |entry| {
                if entry.passes(self.filter) {
                    entry.cell.mark_seen(entry.id);
                    if self.keeps_zones {
                        self.stack.open(entry, &mut self.log);
                    }
                }
            },
        );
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
        if self.writes_labels && self.pass.place.takes_labels() {
            self.write_labels(cmd);
        }
        if self.makes_label_zones {
            self.stack.merge_labels(&self.log);
        }
        if self.needs.command_zones {
            self.open_command_zone(command);
        }
        let (keep, depth) = self.stack.start_zones(&mut self.log);
        let ends_zones = keep < std::mem::replace(&mut self.depth, depth);
        if self.has_notes {
            self.address_notes();
            self.drop_notes();
        }
        if self.has_extensions {
            self.tell_extensions(cmd, Some((command, next)), placement, keep);
        }
        let Some(views) = self.pass.place.slots() else {
            self.defer_edge(keep, ends_zones);
            return None;
        };
        if !ends_zones
            && keep == depth
            && !self.owes_edge
            && !self.has_unended
            && self.waiting_marks == 0
        {
            return None;
        }
        (self.owes_edge, self.has_unended, self.waiting_marks) = (false, false, 0);
        let at = self.write_timestamp(cmd, views);
        self.log.events.push(Event::Edge {
            keep,
            at,
            placement,
        });
        lookup::prefetch_spare(&self.log.events);
        Some(at)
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
        if self.depth > 0 || self.has_unended || self.waiting_marks > 0 || self.may_carry_labels() {
            let (at, placement) = match (self.pass.place.slots(), self.pass.place) {
                (Some(views), _) => (self.write_timestamp(cmd, views), Placement::Exact),
                (None, Place::Suspended { clean: true }) => (self.pass.anchor, Placement::Moved),
                (None, _) => (QuerySlot::lost(LossReason::NoLegalPlace), Placement::Moved),
            };
            self.log.events.push(Event::End { at, placement });
        }
    }

    /// `catch_up` where no zone starts, and a label may change which is the innermost.
    #[inline(never)]
    pub(super) fn catch_up_at_label(&mut self) {
        self.catch_up();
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

    #[cold]
    fn open_command_zone(&mut self, command: Command) {
        if let Some(name) = command.name() {
            let name = Bytes::write(&mut self.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name));
            });
            self.stack
                .open
                .push(Open::new(ZoneKind::Command, 0, SpanId(0), name));
            // The next command's review closes it.
            self.disturbances = Self::ALWAYS_REVIEW;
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
        let ended = self.told.drain(self.told.len().min(keep as usize)..).rev();
        let ended = SmallVec::<[_; 8]>::from_iter(ended);
        let started = open
            .iter()
            .filter(|open| !open.is_merged && open.depth > keep);
        self.told.extend(started.clone().map(|open| open.zone));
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
