//! One command buffer's recording, from its begin to its end.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use smallvec::SmallVec;

use super::assembly::Assembly;
use super::entry::Entry;
use super::labels::Labels;
use super::mailbox::Mailbox;
use super::passes::{Inherited, Pass, Place};
use super::probe::Probe;
use super::stack::{Open, Stack};
use super::thread::{self, Ambient};
use super::{Command, Device, Edge, NextTable, Recording, Slot, ZoneKind};
use crate::engine::device::Cmd;
use crate::model::{Bytes, LossReason, SpanId, Work};

/// What a command buffer was allocated as.
#[derive(Clone)]
pub(crate) struct Origin {
    pub device: Arc<Device>,
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    OneTime,
    Reusable,
    Simultaneous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    /// Not recording, or begun past the watched entry.
    Idle,
    /// Begun while paused, or in a frame that is not sampled.
    Untimed,
    /// Untimed, but its zones leave crash breadcrumbs.
    Marked,
    Timed,
    /// Zones are kept only to be counted as lost, each time they run.
    Untimeable(LossReason),
}

#[repr(C)]
pub(crate) struct Recorder {
    /// The thread epoch at which a command has nothing to do but count its work.
    pub(super) calm_at: u64,
    pub next: Arc<NextTable>,
    /// Counted since the last edge.
    pub work: Work,
    pub(super) assembly: Assembly,
    pub origin: Origin,
    pub(super) slot: &'static Slot,
    /// Whether the next edge may be settled quickly, as far as the recording goes.
    pub(super) is_plain: bool,
    mode: Mode,
    pub(super) usage: Usage,
    /// How often the profiling lock had been acquired before the driver began the recording.
    pub(super) lock_acquisitions: u32,
    pub(super) writes_labels: bool,
    pub(super) pass: Pass,
    pub(super) stack: Stack,
    pub(super) labels: Labels,
    pub(super) probe: Option<Box<Probe>>,
    /// While recording, the empty shell that the log will move into. Afterwards, the result.
    recording: Option<Arc<Recording>>,
    expected_zones: usize,
}

impl Recorder {
    const NEVER: u64 = u64::MAX;

    /// `open` is a buffer which the slot's last recorder grew.
    pub(super) fn new(slot: &'static Slot, origin: Origin, open: Vec<Open>) -> Self {
        let mut stack = Stack::default();
        stack.open = open;
        Self {
            calm_at: Self::NEVER,
            next: origin.device.next.clone(),
            work: Work::new(),
            assembly: Assembly::default(),
            origin,
            slot,
            is_plain: false,
            mode: Mode::Idle,
            usage: Usage::OneTime,
            lock_acquisitions: 0,
            writes_labels: false,
            pass: Pass::default(),
            stack,
            labels: Labels::default(),
            probe: None,
            recording: None,
            expected_zones: 0,
        }
    }

    /// Whether this thread's spans are as the last command left them, with nothing owed.
    #[inline]
    pub(crate) fn is_calm(&self) -> bool {
        self.calm_at == thread::epoch()
    }

    /// Sends the next command the long way.
    pub(super) fn disturb(&mut self) {
        (self.calm_at, self.is_plain) = (Self::NEVER, false);
    }

    fn keeps_zones(&self) -> bool {
        matches!(self.mode, Mode::Timed | Mode::Marked | Mode::Untimeable(_))
    }

    pub(super) fn is_timed(&self) -> bool {
        self.mode == Mode::Timed
    }

    /// A meter's queries are reset by the host, so two runs may not overlap.
    pub(super) fn may_hold_meter(&self) -> bool {
        self.is_timed() && self.usage != Usage::Simultaneous
    }

    pub(super) fn makes_label_zones(&self) -> bool {
        self.keeps_zones() && self.origin.device.profiler.options.label_zones
    }

    /// Moves the log into its shell, or out of it.
    fn swap_log(&mut self) {
        if let Some(recording) = self.recording.as_mut().and_then(Arc::get_mut) {
            std::mem::swap(&mut recording.log, &mut self.stack.log);
        }
    }

    fn stop(&mut self) {
        if std::mem::replace(&mut self.mode, Mode::Idle) != Mode::Idle {
            self.swap_log();
        }
        self.writes_labels = false;
        self.probe = None;
        self.disturb();
        self.slot.untimed.store(false, Relaxed);
    }

    pub(crate) fn reset(&mut self) {
        self.stop();
        if let Some(recording) = self.recording.take() {
            self.origin.device.recycle(recording);
        }
    }

    pub(crate) fn before_begin(&mut self) {
        self.lock_acquisitions = self.origin.device.gpu.profiling_lock.acquisitions();
    }

    pub(crate) fn begin(&mut self, usage: Usage, inherited: Option<Inherited>) {
        self.reset();
        self.usage = usage;
        let device = &self.origin.device;
        let pass = device
            .study()
            .and_then(|study| study.schedule.pass_for(device.profiler.frames.index()));
        self.probe = pass.map(|pass| Probe::new(pass, self.origin.family));
        self.mode = self.choose_mode();
        self.writes_labels = self.keeps_zones()
            && device.profiler.options.write_labels
            && device.gpu.support.debug_labels
            && !self.origin.protected;
        let expected_zones = if self.keeps_zones() {
            self.expected_zones
        } else {
            0
        };
        self.recording = Some(device.spare_recording(expected_zones));
        self.swap_log();

        self.disturb();
        self.work = Work::new();
        self.assembly = Assembly::default();
        self.pass = Pass::default();
        self.stack.restart();
        self.labels.restart();
        self.stack.log.trail = self.new_trail(usage);
        if let Some(inherited) = inherited {
            self.inherit(inherited);
        }
        if self.makes_label_zones() && !self.origin.secondary {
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

    fn choose_mode(&self) -> Mode {
        let Origin {
            device,
            family,
            protected,
            secondary,
        } = &self.origin;
        let family = device.gpu.family(*family);
        let can_reset = device.gpu.support.host_query_reset || family.runs_query_commands();
        // Its queries must be copied and reset between any two runs.
        let runs_apart = !secondary && family.created_queues == 1 && family.runs_query_commands();
        if !device.profiler.frames.times_now() && !self.is_probed() {
            if device.profiler.options.breadcrumbs.is_some() {
                Mode::Marked
            } else {
                Mode::Untimed
            }
        } else if *protected {
            Mode::Untimeable(LossReason::Protected)
        } else if family.timestamp_bits == 0 || !can_reset {
            Mode::Untimeable(LossReason::NoTimestamps)
        } else if self.usage == Usage::Simultaneous && !runs_apart {
            Mode::Untimeable(LossReason::SimultaneousUse)
        } else {
            Mode::Timed
        }
    }

    /// For a recording that starts by resuming a pass: two of its runs may have no gap between.
    pub(super) fn forbid_if_simultaneous(&mut self) {
        if self.usage == Usage::Simultaneous && self.mode == Mode::Timed {
            self.mode = Mode::Untimeable(LossReason::SimultaneousUse);
        }
    }

    /// Records nothing more of ours. Its zones are counted as lost.
    pub(crate) fn give_up(&mut self, reason: LossReason) {
        if self.is_timed() {
            self.mode = Mode::Untimeable(reason);
        }
        self.stop_marking();
        self.disturb();
    }

    pub(crate) fn has_commands(&self) -> bool {
        self.stack.log.traits.has_commands
    }

    /// For a recording that starts with one of the application's performance queries, which may
    /// have to be its very first command and end with its very last.
    pub(crate) fn leave_to_performance_query(&mut self) {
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
        let mut mailbox = self.slot.mailbox.lock();
        self.slot.clear_mail();
        stack.has_named = !mailbox.entries.is_empty();
        if keeps_zones && thread::epoch() == 0 && mailbox.notes.0.is_empty() {
            return stack.follow(mailbox.entries.open());
        }
        let profiler = self.origin.device.profiler.id;
        let mut follow = |ambient: &mut Ambient| {
            follow_both(
                keeps_zones.then_some(stack),
                profiler,
                &mut mailbox,
                ambient,
            );
            ambient.rest_if_idle();
        };
        if thread::with_ambient(&mut follow).is_none() {
            follow(&mut Ambient::default());
        }
    }

    #[inline]
    pub(super) fn write_labels(&mut self, cmd: Cmd) {
        if self.writes_labels {
            self.labels
                .follow(&mut self.stack, &self.origin.device.gpu, cmd);
        }
    }

    #[inline]
    pub(super) fn write_timestamp(&mut self, cmd: Cmd, views: u32) -> Edge {
        self.write_timestamp_at(cmd, vk::PipelineStageFlags::BOTTOM_OF_PIPE, views)
    }

    #[inline]
    pub(super) fn write_timestamp_at(
        &mut self,
        cmd: Cmd,
        stage: vk::PipelineStageFlags,
        views: u32,
    ) -> Edge {
        let gpu = &self.origin.device.gpu;
        let slots = match self.mode {
            Mode::Timed => {
                let on_gpu = !gpu.support.host_query_reset || self.usage == Usage::Simultaneous;
                let reset_on = on_gpu.then_some(self.origin.family);
                self.stack.log.take_slots(gpu, views, reset_on)
            }
            Mode::Untimeable(reason) => Err(reason),
            Mode::Idle | Mode::Untimed | Mode::Marked => return Edge::UNSET,
        };
        match slots {
            Ok((edge, block, slot)) => {
                cmd.timestamp(gpu, stage, block, slot);
                edge
            }
            Err(reason) => Edge::lost(reason),
        }
    }

    /// Before any command that does work or synchronizes.
    #[inline]
    pub(crate) fn before_command(&mut self, cmd: Cmd, command: Command) {
        if !self.settle_quickly(cmd) {
            self.settle(cmd, command, self.pass.place, false);
            self.is_plain = self.is_timed()
                && self.pass.place.slots() == Some(1)
                && !self.is_probed()
                && self.stack.log.trail.is_none()
                && !self.makes_label_zones()
                && (!self.writes_labels || self.labels.is_plain(&self.stack));
        }
    }

    /// Writes what the edges noted so far need, before a command that leads to `next`.
    /// Returns the timestamp, if it wrote one.
    #[inline(never)]
    pub(super) fn settle(
        &mut self,
        cmd: Cmd,
        command: Command,
        next: Place,
        widened: bool,
    ) -> Option<Edge> {
        self.stack.log.traits.has_commands = true;
        self.is_plain = false;
        self.catch_up();
        self.calm_at = thread::epoch();
        if !self.keeps_zones() {
            return None;
        }
        if self.stack.log.trail.is_some() {
            self.leave_mark(cmd, Some(next));
        }
        if self.is_probed() {
            self.disturb();
            self.with_probe(|recorder, probe| {
                recorder.probe_edge(probe, cmd, Some(command), widened);
            });
            return None;
        }
        let Some(views) = self.pass.place.slots() else {
            self.stack.start_at(self.pass.anchor, true);
            self.stack.end_at(None, true);
            self.disturb();
            return None;
        };
        self.write_labels(cmd);
        self.stack.wants_edge().then(|| {
            let edge = self.write_timestamp(cmd, views);
            self.stack.end_at(Some(edge), widened);
            self.stack.start_at(edge, widened);
            edge
        })
    }

    pub(crate) fn end(&mut self, cmd: Cmd) {
        if self.keeps_zones() {
            self.close_zones(cmd);
            self.expected_zones = self.stack.log.zones.len();
        }
        let log = &mut self.stack.log;
        let probe = self.probe.take().filter(|_| log.traits.has_commands);
        log.findings = probe.map(|probe| Box::new(probe.findings));
        log.traits.reusable = self.usage != Usage::OneTime;
        log.traits.simultaneous = self.usage == Usage::Simultaneous;
        log.traits.holds_reusable |= log.has_reusable_queries();
        log.trail.take_if(|_| !log.traits.has_commands);
        log.traits.silent =
            log.findings.is_some() || matches!(self.mode, Mode::Untimed | Mode::Marked);
        log.traits.untimed |= log.traits.silent && log.traits.has_commands;
        log.traits.ends_suspended = matches!(self.pass.place, Place::Suspended { .. });
        self.stop();
    }

    fn close_zones(&mut self, cmd: Cmd) {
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
                .finish(&stack.log.bytes, &self.origin.device.gpu, cmd);
        }
        if self.has_commands() {
            self.leave_mark(cmd, None);
            self.with_probe(|recorder, probe| recorder.probe_edge(probe, cmd, None, false));
        }
        if self.stack.wants_edge() {
            let (edge, widened) = match (self.pass.place.slots(), self.pass.place) {
                (Some(views), _) => (self.write_timestamp(cmd, views), false),
                (None, Place::Suspended { clean: true }) => (self.pass.anchor, true),
                (None, _) => (Edge::lost(LossReason::NoLegalPlace), true),
            };
            self.stack.end_at(Some(edge), widened);
        }
        // Stable, so each zone's marks stay in order.
        if !self.stack.log.marks.is_sorted_by_key(|mark| mark.zone) {
            self.stack.log.marks.sort_by_key(|mark| mark.zone);
        }
    }

    /// The finished recording, if the command buffer is executable.
    pub(crate) fn recording(&self) -> Option<&Arc<Recording>> {
        self.recording.as_ref().filter(|_| self.mode == Mode::Idle)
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
    mailbox: &mut Mailbox,
    ambient: &mut Ambient,
) {
    let thread = thread::number();
    let mut own = ambient
        .entries
        .open()
        .iter_mut()
        .filter(|entry| entry.profiler == profiler)
        .peekable();
    let mut entries = SmallVec::<[&mut Entry; 32]>::new();
    for named in mailbox.entries.open() {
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
        mailbox.notes.0.clear();
        return ambient.notes.0.clear();
    };
    let deliver = |stack: &mut Stack, notes: [&mut Vec<_>; 2], to_innermost| {
        for notes in notes.into_iter().filter(|notes| !notes.is_empty()) {
            stack.deliver(notes, to_innermost);
        }
    };
    deliver(stack, [&mut mailbox.notes.0, &mut ambient.notes.0], false);
    stack.follow(&mut entries);
    deliver(stack, [&mut mailbox.notes.0, &mut ambient.notes.0], true);
    mailbox.notes.0.clear();
}
