//! One command buffer's recording, from its begin to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use smallvec::SmallVec;

use super::CommandBufferState;
use super::assembly::InputAssemblyState;
use super::buffer_spans::BufferSpans;
use super::entry::Entry;
use super::labels::Labels;
use super::passes::{Inherited, Pass};
use super::stack::{Open, Stack};
use super::thread::{self, ThreadSpans};
use crate::engine::device::Cmd;
use crate::engine::extension::{
    BeginInfo, Command, Edge, Needs, Place, RecordingExtension, StartedZone, Usage, Writer,
};
use crate::engine::log::{QuerySlot, Recording, Timing, ZoneKind};
use crate::engine::shared::{DeviceState, NextTable};
use crate::model::{Bytes, FieldKey, LossReason, PackedFields, SpanId, Value, Work};

/// What a command buffer was allocated as.
#[derive(Clone)]
pub(crate) struct AllocationInfo {
    pub device: Arc<DeviceState>,
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
}

pub(crate) type Extensions = SmallVec<[Box<dyn RecordingExtension>; 2]>;

/// Turns the spans that are open during a command buffer's commands into zones and timestamps.
#[repr(C)]
pub(crate) struct Recorder {
    /// The thread epoch at which a command has nothing to do but count its work.
    pub(super) up_to_date_at: u64,
    pub next: Arc<NextTable>,
    /// Counted since the last edge.
    pub work: Work,
    pub(super) assembly: InputAssemblyState,
    pub allocation_info: AllocationInfo,
    pub(super) slot: &'static CommandBufferState,
    /// Whether the next edge may be settled quickly, as far as the recording goes.
    pub(super) is_plain: bool,
    is_recording: bool,
    timing: Timing,
    needs: Needs,
    pub(super) usage: Usage,
    pub(super) writes_labels: bool,
    pub(super) pass: Pass,
    pub(super) stack: Stack,
    pub(super) labels: Labels,
    pub(super) extensions: Extensions,
    /// While recording, the empty shell that the log will move into. Afterwards, the result.
    recording: Option<Arc<Recording>>,
    expected_zones: usize,
}

impl Recorder {
    const NEVER: u64 = u64::MAX;

    /// `open` is a buffer which the slot's last recorder grew.
    pub(super) fn new(
        slot: &'static CommandBufferState,
        allocation_info: AllocationInfo,
        open: Vec<Open>,
    ) -> Self {
        let mut stack = Stack::default();
        stack.open = open;
        Self {
            up_to_date_at: Self::NEVER,
            next: allocation_info.device.next.clone(),
            work: Work::new(),
            assembly: InputAssemblyState::default(),
            allocation_info,
            slot,
            is_plain: false,
            is_recording: false,
            timing: Timing::Off,
            needs: Needs::default(),
            usage: Usage::OneTime,
            writes_labels: false,
            pass: Pass::default(),
            stack,
            labels: Labels::default(),
            extensions: Extensions::new(),
            recording: None,
            expected_zones: 0,
        }
    }

    /// Whether this thread's spans are as the last command left them, with nothing owed.
    #[inline]
    pub(crate) fn is_calm(&self) -> bool {
        self.up_to_date_at == thread::epoch()
    }

    /// Makes the next command compare the open spans with the open zones.
    pub(super) fn invalidate(&mut self) {
        (self.up_to_date_at, self.is_plain) = (Self::NEVER, false);
    }

    fn keeps_zones(&self) -> bool {
        self.timing != Timing::Off || !self.extensions.is_empty()
    }

    pub(super) fn is_timed(&self) -> bool {
        matches!(self.timing, Timing::On { .. })
    }

    pub(super) fn makes_label_zones(&self) -> bool {
        self.keeps_zones() && self.allocation_info.device.profiler.options.label_zones
    }

    /// Moves the log into its shell, or out of it.
    fn swap_log(&mut self) {
        if let Some(recording) = self.recording.as_mut().and_then(Arc::get_mut) {
            std::mem::swap(&mut recording.log, &mut self.stack.log);
        }
    }

    fn stop(&mut self) {
        if std::mem::take(&mut self.is_recording) {
            self.swap_log();
        }
        self.writes_labels = false;
        self.extensions.clear();
        self.timing = Timing::Off;
        self.invalidate();
        self.slot.untimed.store(false, Relaxed);
    }

    pub(crate) fn reset(&mut self) {
        self.stop();
        if let Some(recording) = self.recording.take() {
            self.allocation_info.device.recordings.recycle(recording);
        }
    }

    /// Asks the extensions about a recording that the driver is about to begin.
    pub(crate) fn before_begin(&self, info: &BeginInfo) -> Extensions {
        let extensions = self.allocation_info.device.extensions.iter();
        extensions
            .filter_map(|extension| extension.clone().begin_recording(info))
            .collect()
    }

    pub(crate) fn begin(
        &mut self,
        usage: Usage,
        inherited: Option<Inherited>,
        extensions: Extensions,
    ) {
        self.reset();
        self.usage = usage;
        self.needs = Needs {
            own_timestamps: extensions
                .iter()
                .any(|extension| extension.needs().own_timestamps),
            command_zones: extensions
                .iter()
                .any(|extension| extension.needs().command_zones),
        };
        self.extensions = extensions;
        self.timing = self.choose_timing();
        self.is_recording = true;
        let device = &self.allocation_info.device;
        self.writes_labels = self.keeps_zones()
            && device.profiler.options.write_labels
            && device.raw.support.debug_labels
            && !self.allocation_info.protected;
        let expected_zones = if self.keeps_zones() {
            self.expected_zones
        } else {
            0
        };
        self.recording = Some(device.recordings.take(expected_zones));
        self.swap_log();

        self.invalidate();
        self.work = Work::new();
        self.assembly = InputAssemblyState::default();
        self.pass = Pass::default();
        self.stack.restart();
        self.labels.restart();
        if let Some(inherited) = inherited {
            self.inherit(inherited);
        }
        if self.makes_label_zones() && !self.allocation_info.secondary {
            self.stack
                .push(0, SpanId(0), None, Bytes::default(), ZoneKind::Stretch);
        }
        if self.keeps_zones() {
            let count = &self.slot.timed_recordings;
            count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
        } else {
            self.slot.untimed.store(true, Relaxed);
        }
    }

    fn choose_timing(&self) -> Timing {
        let AllocationInfo {
            device,
            family,
            protected,
            secondary,
        } = &self.allocation_info;
        let (index, family) = (*family, device.raw.family(*family));
        let can_reset = device.raw.support.host_query_reset || family.runs_query_commands();
        // Its queries must be copied and reset between any two runs.
        let runs_apart = !secondary && family.created_queues == 1 && family.runs_query_commands();
        if !device.profiler.times_now() && !self.needs.own_timestamps {
            Timing::Off
        } else if *protected {
            Timing::Impossible(LossReason::Protected)
        } else if family.timestamp_bits == 0 || !can_reset {
            Timing::Impossible(LossReason::NoTimestamps)
        } else if self.usage == Usage::Simultaneous && !runs_apart {
            Timing::Impossible(LossReason::SimultaneousUse)
        } else {
            let on_gpu = !device.raw.support.host_query_reset || self.usage == Usage::Simultaneous;
            Timing::On {
                reset_on: on_gpu.then_some(index),
            }
        }
    }

    /// For a recording that starts by resuming a pass: two of its runs may have no gap between.
    pub(super) fn forbid_if_simultaneous(&mut self) {
        if self.usage == Usage::Simultaneous && self.is_timed() {
            self.timing = Timing::Impossible(LossReason::SimultaneousUse);
        }
    }

    /// Runs our part of a command. If that panics, the recording's zones are counted as lost.
    #[inline(always)]
    pub(crate) fn guard(&mut self, part: impl FnOnce(&mut Self)) {
        let run = || {
            self.allocation_info.device.raw.health.fail_point("record");
            part(self);
        };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(run)) {
            self.allocation_info
                .device
                .raw
                .health
                .report_panic("a wrapper", &*panic);
            self.give_up(LossReason::Internal);
        }
    }

    /// Records nothing more of ours. Its zones are counted as lost.
    fn give_up(&mut self, reason: LossReason) {
        if self.is_timed() {
            self.timing = Timing::Impossible(reason);
        }
        self.extensions
            .iter_mut()
            .for_each(|extension| extension.stop_writing());
        self.invalidate();
    }

    /// Before a command that begins or ends one of the application's queries.
    pub(crate) fn before_query(&mut self, cmd: Cmd<'_>, pool: vk::QueryPool, begins: bool) {
        let pools = &self.allocation_info.device.performance_query_pools;
        if !self.has_commands() && pools.read().contains(&pool) {
            self.leave_to_performance_query();
        }
        self.before_command(cmd, Command::Query);
        for extension in &mut self.extensions {
            extension.application_query(pool, begins);
        }
    }

    /// After a command whose effect would not survive the end of the open render pass.
    pub(crate) fn pin_render_pass(&mut self) {
        self.extensions
            .iter_mut()
            .for_each(|extension| extension.pin_render_pass());
    }

    pub(super) fn extensions_and_writer<'a: 'b, 'b>(
        &'a mut self,
        cmd: Cmd<'b>,
    ) -> (&'a mut Extensions, Writer<'b>) {
        let queries = &self.allocation_info.device.queries;
        let writer = Writer::new(
            cmd,
            self.pass.place,
            self.timing,
            queries,
            &mut self.stack.log.slots,
        );
        (&mut self.extensions, writer)
    }

    /// Shows the extensions the zones that wait for an edge.
    #[cold]
    fn tell_extensions(&mut self, cmd: Cmd<'_>, next: Option<(Command, Place)>, widened: bool) {
        let stack = &mut self.stack;
        let depth = stack.depth;
        if let Some(name) = next
            .and_then(|(command, _)| command.name())
            .filter(|_| self.needs.command_zones)
        {
            let name = Bytes::write(&mut stack.log.bytes, |bytes| {
                FieldKey::Name.push(bytes, Value::Text(name));
            });
            stack.push(0, SpanId(0), None, name, ZoneKind::Command);
        }
        let (innermost, log) = (stack.innermost(), &mut stack.log);
        let started = log.zones[stack.first_unstarted..]
            .iter()
            .map(|zone| StartedZone {
                name: PackedFields(zone.packed_fields.of(&log.bytes)).name(zone.callsite),
                depth: zone.depth,
                kind: zone.kind,
            });
        let started = SmallVec::<[_; 8]>::from_iter(started);
        let edge = Edge {
            next,
            widened,
            ended: &stack.unended[stack.unended_told..],
            started: &started,
            innermost,
            depth,
        };
        let queries = &self.allocation_info.device.queries;
        let mut writer = Writer::new(cmd, self.pass.place, self.timing, queries, &mut log.slots);
        for extension in &mut self.extensions {
            if extension.at_edge(&edge, &mut writer) {
                self.up_to_date_at = Self::NEVER;
            }
        }
        stack.unended_told = stack.unended.len();
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.stack.log.flags.has_commands
    }

    /// For a recording that starts with one of the application's performance queries, which may
    /// have to be its very first command and end with its very last.
    fn leave_to_performance_query(&mut self) {
        self.give_up(LossReason::NoLegalPlace);
        self.writes_labels &= self.labels.any_open();
    }

    /// Opens and closes zones for all that was noted since the last command. Calls no Vulkan.
    #[inline]
    pub(super) fn catch_up(&mut self) {
        let keeps_zones = self.keeps_zones();
        let stack = &mut self.stack;
        if keeps_zones {
            stack.add_work(std::mem::take(&mut self.work));
        }
        let mut buffer_spans = self.slot.buffer_spans.lock();
        self.slot.clear_mail();
        stack.has_named = !buffer_spans.entries.is_empty();
        if keeps_zones && thread::epoch() == 0 && buffer_spans.notes.0.is_empty() {
            return stack.follow(buffer_spans.entries.open());
        }
        let profiler = self.allocation_info.device.profiler.id;
        let mut follow = |thread_spans: &mut ThreadSpans| {
            follow_both(
                keeps_zones.then_some(stack),
                profiler,
                &mut buffer_spans,
                thread_spans,
            );
            thread_spans.rest_if_idle();
        };
        if thread::with_thread_spans(&mut follow).is_none() {
            follow(&mut ThreadSpans::default());
        }
    }

    #[inline]
    pub(super) fn write_labels(&mut self, cmd: Cmd<'_>) {
        if self.writes_labels {
            self.labels
                .follow(&mut self.stack, &self.allocation_info.device.raw, cmd);
        }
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
        self.stack
            .log
            .slots
            .write_timestamp(queries, self.timing, cmd, stage, views)
    }

    /// Before any command that does work or synchronizes.
    #[inline]
    pub(crate) fn before_command(&mut self, cmd: Cmd<'_>, command: Command) {
        if !self.flush_edges_fast(cmd) {
            self.flush_edges(cmd, command, self.pass.place, false);
            self.is_plain = self.is_timed()
                && self.pass.place.slots() == Some(1)
                && self.extensions.is_empty()
                && !self.makes_label_zones()
                && (!self.writes_labels || self.labels.is_plain(&self.stack));
        }
    }

    /// Writes what the edges noted so far need, before a command that leads to `next`.
    /// Returns the timestamp, if it wrote one.
    #[inline(never)]
    pub(super) fn flush_edges(
        &mut self,
        cmd: Cmd<'_>,
        command: Command,
        next: Place,
        widened: bool,
    ) -> Option<QuerySlot> {
        self.stack.log.flags.has_commands = true;
        self.is_plain = false;
        self.catch_up();
        self.up_to_date_at = thread::epoch();
        if !self.keeps_zones() {
            return None;
        }
        if self.pass.place.slots().is_some() {
            self.write_labels(cmd);
        }
        if !self.extensions.is_empty() {
            self.tell_extensions(cmd, Some((command, next)), widened);
        }
        let Some(views) = self.pass.place.slots() else {
            self.stack.start_at(self.pass.anchor, true);
            self.stack.end_at(None, true);
            self.invalidate();
            return None;
        };
        self.stack.wants_edge().then(|| {
            let edge = self.write_timestamp(cmd, views);
            self.stack.end_at(Some(edge), widened);
            self.stack.start_at(edge, widened);
            edge
        })
    }

    pub(crate) fn end(&mut self, cmd: Cmd<'_>) {
        if self.keeps_zones() {
            self.close_zones(cmd);
            self.expected_zones = self.stack.log.zones.len();
        }
        let log = &mut self.stack.log;
        if log.flags.has_commands {
            log.extension_data.extend(
                self.extensions
                    .drain(..)
                    .map(|extension| extension.finish()),
            );
            log.flags.timed_by_extension = self.needs.own_timestamps;
        }
        log.flags.reusable = self.usage != Usage::OneTime;
        log.flags.simultaneous = self.usage == Usage::Simultaneous;
        log.flags.holds_reusable |= log.has_reusable_queries();
        log.flags.silent = log.flags.timed_by_extension || self.timing == Timing::Off;
        log.flags.untimed |= log.flags.silent && log.flags.has_commands;
        log.flags.ends_suspended = matches!(self.pass.place, Place::Suspended { .. });
        self.stop();
    }

    fn close_zones(&mut self, cmd: Cmd<'_>) {
        self.catch_up();
        let stack = &mut self.stack;
        let labels = stack
            .open
            .iter()
            .filter(|open| open.kind == ZoneKind::Label);
        stack
            .log
            .labels_left_open
            .extend(labels.map(|open| (open.span, open.packed_fields)));
        thread::release(stack.open.iter().map(|open| open.entry));
        stack.split(0, |_| true);
        if std::mem::take(&mut self.writes_labels) {
            self.labels
                .finish(&stack.log.bytes, &self.allocation_info.device.raw, cmd);
        }
        if self.has_commands() && !self.extensions.is_empty() {
            self.tell_extensions(cmd, None, false);
        }
        if self.stack.wants_edge() {
            let (edge, widened) = match (self.pass.place.slots(), self.pass.place) {
                (Some(views), _) => (self.write_timestamp(cmd, views), false),
                (None, Place::Suspended { clean: true }) => (self.pass.anchor, true),
                (None, _) => (QuerySlot::lost(LossReason::NoLegalPlace), true),
            };
            self.stack.end_at(Some(edge), widened);
        }
        // Stable, so each zone's marks stay in order.
        if !self.stack.log.marks.is_sorted_by_key(|mark| mark.zone) {
            self.stack.log.marks.sort_by_key(|mark| mark.zone);
        }
    }

    /// Lets go of all that an extension has noted, and returns it.
    pub(super) fn take_extension_state(&mut self) -> (Extensions, Option<Arc<Recording>>) {
        let finished = self
            .recording
            .take_if(|recording| !self.is_recording && !recording.log.extension_data.is_empty());
        (std::mem::take(&mut self.extensions), finished)
    }

    /// The finished recording, if the command buffer is executable.
    pub(crate) fn recording(&self) -> Option<&Arc<Recording>> {
        self.recording.as_ref().filter(|_| !self.is_recording)
    }

    /// Replaces the finished recording. A submit takes one that can run only once, so that its
    /// queries come back without waiting for a reset, and puts it back if the submit fails.
    pub(crate) fn replace_recording(
        &mut self,
        recording: Option<Arc<Recording>>,
    ) -> Option<Arc<Recording>> {
        std::mem::replace(&mut self.recording, recording)
    }
}

/// Follows the spans that name the command buffer together with this thread's `gpu = true` ones.
fn follow_both(
    stack: Option<&mut Stack>,
    profiler: u32,
    buffer_spans: &mut BufferSpans,
    thread_spans: &mut ThreadSpans,
) {
    let thread = thread::number();
    let mut own = thread_spans
        .entries
        .open()
        .iter_mut()
        .filter(|entry| entry.profiler == profiler)
        .peekable();
    let mut entries = SmallVec::<[&mut Entry; 32]>::new();
    for named in buffer_spans.entries.open() {
        // Another thread's span counts as older: it usually waits for this thread's work.
        while let Some(older) = own.next_if(|own| named.thread == thread && own.id < named.id) {
            entries.push(older);
        }
        entries.push(named);
    }
    entries.extend(own);

    let Some(stack) = stack else {
        // An untimed recording makes no zones, which is no sign of a mistake.
        entries.into_iter().for_each(|entry| entry.used = true);
        buffer_spans.notes.0.clear();
        return thread_spans.notes.0.clear();
    };
    let deliver = |stack: &mut Stack, notes: [&mut Vec<_>; 2], to_innermost| {
        for notes in notes.into_iter().filter(|notes| !notes.is_empty()) {
            stack.deliver(notes, to_innermost);
        }
    };
    deliver(
        stack,
        [&mut buffer_spans.notes.0, &mut thread_spans.notes.0],
        false,
    );
    stack.follow(&mut entries);
    deliver(
        stack,
        [&mut buffer_spans.notes.0, &mut thread_spans.notes.0],
        true,
    );
    buffer_spans.notes.0.clear();
}
