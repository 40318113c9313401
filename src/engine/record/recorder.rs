//! One command buffer's recording, from its begin to its end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use smallvec::SmallVec;

use super::assembly::InputAssemblyState;
use super::auto::Auto;
use super::labels::Labels;
use super::notes::Note;
use super::passes::{Inherited, Pass};
use super::review::Received;
use super::span::TargetFilter;
use super::stack::Stack;
use super::{Binding, CommandBufferState, thread};
use crate::engine::device::{Cmd, LabelFunctions, QueryPools, RawDevice};
use crate::engine::extension::{
    BeginInfo, Command, Needs, Place, RecordingExtension, Usage, Writer,
};
use crate::engine::log::{Event, Log, Recording, Timing};
use crate::engine::prefetch;
use crate::engine::shared::{DeviceState, NextTable};
use crate::model::LossReason;

/// What a command buffer was allocated as.
#[derive(Clone)]
pub(crate) struct AllocationInfo {
    pub device: Arc<DeviceState>,
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
}

/// Where a command buffer has stood in its batches.
#[derive(Clone, Copy, PartialEq)]
enum BatchPlace {
    Unknown,
    /// Always straight after a timestamp of ours.
    Follows,
    /// At least once after none.
    Leads,
}

pub(crate) type Extensions = SmallVec<[Box<dyn RecordingExtension>; 2]>;

/// The parts of a recorder whose memory goes to the next one, so that a program which allocates
/// its command buffers anew in each frame makes us allocate nothing.
#[derive(Default)]
pub(super) struct Scratch(Stack, Labels, Received, Vec<u32>);

/// Logs one command buffer's commands, and the zones of the spans that are open during them.
///
/// The fields that each edge touches come first, to share cache lines.
#[repr(C)]
pub(crate) struct Recorder {
    /// The version of its thread's entries at which a command has nothing to do but log its work.
    pub(super) version: u64,
    /// The two parts of that version, as the recording last read them.
    pub(super) sequence: u64,
    pub(super) other_changes: u64,
    pub(super) buffer: &'static CommandBufferState,
    pub next: Arc<NextTable>,
    pub(super) assembly: InputAssemblyState,
    /// The device's, at hand.
    pub(super) raw: Arc<RawDevice>,
    pub(super) queries: Arc<QueryPools>,
    pub(super) label_functions: LabelFunctions,
    pub(super) filter: TargetFilter,
    /// The number of the thread that recorded the last command, or 0.
    pub(super) thread: u32,
    is_recording: bool,
    /// Whether only this thread's spans and the commands themselves make zones, nothing but zones
    /// waits for an edge, and a timestamp takes one slot. A review ends that until the next edge.
    pub(super) is_plain: bool,
    /// Whether it is timed or has extensions. If not, it logs nothing but its secondaries.
    pub(super) keeps_zones: bool,
    pub(super) makes_label_zones: bool,
    pub(super) has_extensions: bool,
    /// Whether notes may wait for a zone to start, here or with the thread.
    pub(super) has_notes: bool,
    /// How many zones were open after the last edge.
    pub(super) depth: u32,
    /// How many marks wait for a timestamp.
    pub(super) waiting_marks: u32,
    /// The next edge must be logged, even if none of the recording's own zones changes there.
    pub(super) owes_edge: bool,
    /// A zone has ended, and waits for a timestamp.
    pub(super) has_unended: bool,
    pub(super) writes_labels: bool,
    pub(super) timing: Timing,
    pub(super) needs: Needs,
    usage: Usage,
    pub(super) auto: Auto,
    pub(super) pass: Pass,
    pub(super) stack: Stack,
    pub(super) labels: Labels,
    pub(super) log: Log,
    pub(super) received: Received,
    pub allocation_info: AllocationInfo,
    /// The numbers of the zones that are open, as the extensions were last told.
    pub(super) extension_zones: Vec<u32>,
    pub(super) extensions: Extensions,
    /// While recording, the empty shell that the log will move into. Afterwards, the result.
    recording: Option<Arc<Recording>>,
    expected_events: usize,
    batch_place: BatchPlace,
}

impl Recorder {
    /// Makes every command compare the open spans with the open zones.
    pub(super) const NO_VERSION: u64 = u64::MAX;
    /// A count of other changes that no list has. With any sequence, it gives no list's version.
    pub(super) const ALWAYS_REVIEW: u64 = 1 << 63;

    pub(super) fn new(
        buffer: &'static CommandBufferState,
        allocation_info: AllocationInfo,
        scratch: Scratch,
    ) -> Self {
        let Scratch(stack, labels, received, extension_zones) = scratch;
        Self {
            version: Self::NO_VERSION,
            sequence: 0,
            other_changes: Self::ALWAYS_REVIEW,
            buffer,
            next: allocation_info.device.next.clone(),
            assembly: InputAssemblyState::default(),
            log: Log::default(),
            filter: TargetFilter::new(
                buffer.allocation.load(Relaxed),
                allocation_info.device.profiler.id,
            ),
            raw: allocation_info.device.raw.clone(),
            queries: allocation_info.device.queries.clone(),
            label_functions: LabelFunctions::of(&allocation_info.device.raw),
            allocation_info,
            thread: 0,
            is_recording: false,
            is_plain: false,
            keeps_zones: false,
            makes_label_zones: false,
            has_extensions: false,
            has_notes: false,
            depth: 0,
            waiting_marks: 0,
            owes_edge: false,
            has_unended: false,
            writes_labels: false,
            timing: Timing::Off,
            needs: Needs::default(),
            usage: Usage::OneTime,
            auto: Auto::default(),
            pass: Pass::default(),
            stack,
            labels,
            received,
            extension_zones,
            extensions: Extensions::new(),
            recording: None,
            expected_events: 0,
            batch_place: BatchPlace::Unknown,
        }
    }

    pub(super) fn into_scratch(self) -> Scratch {
        Scratch(self.stack, self.labels, self.received, self.extension_zones)
    }

    #[inline]
    pub(super) fn binding(&self) -> Binding {
        Binding {
            state: self.buffer,
            allocation: self.filter.allocation,
        }
    }

    pub(super) fn invalidate(&mut self) {
        (self.version, self.is_plain) = (Self::NO_VERSION, false);
    }

    #[inline]
    pub(crate) fn count(&mut self, command: Event) {
        if self.keeps_zones {
            self.log.push(command);
        }
    }

    pub(super) fn is_timed(&self) -> bool {
        matches!(self.timing, Timing::On { .. })
    }

    /// Whether it may lie in labels that earlier command buffers left open. Their zones need an
    /// edge before its first command and one at its end.
    pub(super) fn may_carry_labels(&self) -> bool {
        self.makes_label_zones && !self.allocation_info.secondary
    }

    /// Whether it has an edge at its end, with zones there or not. It then has one before its first
    /// command too, unless `may_lack_start`.
    pub(super) fn has_end_edges(&self) -> bool {
        self.may_carry_labels() || (self.is_timed_primary() && !self.log.flags.spares_queries)
    }

    /// Whether the end of the command buffer before it can be expected to serve as its start. A
    /// timestamp at the start costs NVIDIA's GPUs 2.5 µs, and one at the end next to nothing.
    fn may_lack_start(&self) -> bool {
        self.batch_place == BatchPlace::Follows
            && self.usage == Usage::OneTime
            && self.timing == Timing::On { reset_on: None }
            && self.has_end_edges()
            && !(self.makes_label_zones || self.has_extensions)
    }

    /// Notes whether a submit has put it straight after a timestamp of ours.
    pub(crate) fn note_batch_place(&mut self, follows: bool) {
        self.batch_place = match follows && self.batch_place != BatchPlace::Leads {
            true => BatchPlace::Follows,
            false => BatchPlace::Leads,
        };
    }

    fn is_timed_primary(&self) -> bool {
        !self.allocation_info.secondary && self.timing != Timing::Off && !self.needs.own_timestamps
    }

    /// Moves the log into its shell, or out of it.
    fn swap_log(&mut self) {
        if let Some(recording) = self.recording.as_mut().and_then(Arc::get_mut) {
            std::mem::swap(&mut recording.log, &mut self.log);
        }
    }

    fn stop(&mut self) {
        if std::mem::take(&mut self.is_recording) {
            self.swap_log();
            // They were meant for this recording, which will never read them.
            self.forget_notes(|_| true);
        }
        self.writes_labels = false;
        self.auto = Auto::default();
        self.extensions.clear();
        self.timing = Timing::Off;
        (
            self.keeps_zones,
            self.makes_label_zones,
            self.has_extensions,
        ) = (false, false, false);
        self.invalidate();
    }

    fn forget_notes(&mut self, is_stale: impl Fn(&Note) -> bool) {
        if self.buffer.has_unread_inbox() {
            self.buffer
                .inbox
                .lock()
                .notes
                .0
                .retain(|note| !is_stale(note));
        }
    }

    pub(crate) fn reset(&mut self) {
        self.stop();
        if let Some(recording) = self.recording.take() {
            self.allocation_info.device.recordings.recycle(recording);
        }
    }

    /// Asks the extensions about a recording that the driver is about to begin.
    pub(crate) fn before_begin(&self, info: &BeginInfo) -> Extensions {
        prefetch::whole(self);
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
        self.has_extensions = !self.extensions.is_empty();
        self.keeps_zones = self.timing != Timing::Off || self.has_extensions;
        self.is_recording = true;
        let device = &self.allocation_info.device;
        self.writes_labels = self.keeps_zones
            && device.profiler.options.write_labels
            && device.raw.support.debug_labels
            && !self.allocation_info.protected;
        self.makes_label_zones = self.keeps_zones && device.profiler.options.label_zones;
        if self.keeps_zones {
            self.auto = Auto::new(device.profiler.options.auto_zones);
        }
        let expected_events = if self.keeps_zones {
            self.expected_events
        } else {
            0
        };
        self.recording = Some(device.recordings.take(expected_events));
        self.swap_log();
        self.log.prefetch();

        (self.thread, self.other_changes) = (0, Self::ALWAYS_REVIEW);
        (self.depth, self.waiting_marks, self.has_unended) = (0, 0, false);
        self.extension_zones.clear();
        self.log.flags.spares_queries =
            self.is_timed_primary() && !self.may_carry_labels() && self.queries.are_scarce();
        self.log.flags.lacks_start = self.may_lack_start();
        self.owes_edge = self.has_end_edges() && !self.log.flags.lacks_start;
        self.assembly = InputAssemblyState::default();
        self.pass = Pass::default();
        self.stack.restart();
        self.labels.restart();
        self.received.notes.clear();
        // With no span and no recording, a mark had no zone to go to.
        self.forget_notes(|note| note.entry.is_none());
        if let Some(inherited) = inherited {
            self.inherit(inherited);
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
            self.raw.health.fail_point("record");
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
            self.log.slots.stop();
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
            &mut self.log.slots,
        );
        (&mut self.extensions, writer)
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.log.flags.has_commands
    }

    /// For a recording that starts with one of the application's performance queries, which may
    /// have to be its very first command and end with its very last.
    fn leave_to_performance_query(&mut self) {
        self.give_up(LossReason::NoLegalPlace);
        self.writes_labels &= self.labels.any_open();
    }

    pub(crate) fn end(&mut self, cmd: Cmd<'_>) {
        if self.keeps_zones {
            self.last_edge(cmd);
            self.expected_events = self.log.events.len();
        }
        if let Some(thread) = thread::current() {
            thread.stop_recording(self.binding());
        }
        self.log.flags.is_timed_primary = self.has_commands() && self.is_timed_primary();
        let log = &mut self.log;
        log.slots.seal();
        if !log.auto.zones.is_empty() {
            (log.auto.buffer_name).clone_from(&self.buffer.name.lock());
        }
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
        if let Some(recording) = self.recording.as_mut().and_then(Arc::get_mut) {
            recording.finish();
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
