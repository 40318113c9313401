//! Opens and closes the zones that the commands themselves make.
//!
//! A zone takes in the barriers that follow it, so that one timestamp ends it and starts the next.

use ash::vk::{self, Handle};

use super::stack::Open;
use super::{Recorder, ids};
use crate::engine::extension::{Command, PassInfo, Place};
use crate::engine::log::{Activity, AutoZone, Targets, WorkKind, ZoneKind};
use crate::engine::options::AutoZones;
use crate::model::{Bytes, SpanId};

/// A pipeline, or the shader object that stands for a set of them. The handle is 0 if none is bound.
type Bound = (vk::ObjectType, u64);

const fn bit(command: Command) -> u16 {
    1 << command as u16
}

/// The commands that may start a zone, and for which no edge is due anyway.
const WORK: u16 = !(bit(Command::Barrier) | bit(Command::Other) | bit(Command::Query));

/// One recording's state.
#[derive(Default)]
#[repr(C)]
pub(super) struct Auto {
    /// The kinds of command that must come to `follow_command`.
    watched: u16,
    level: AutoZones,
    /// Whether a barrier or the end of its pass has ended the open run.
    is_run_over: bool,
    /// For graphics, compute and ray tracing.
    bound: [Bound; 3],
    /// The last pipelines that were put in the log, each with its index there.
    logged: [(Bound, u32); 2],
    /// The pass that the next boundary begins.
    next_pass: Option<Targets>,
}

impl Auto {
    pub(super) fn new(level: AutoZones) -> Self {
        let mut auto = Self {
            level,
            ..Self::default()
        };
        auto.watch_all();
        auto
    }

    #[inline]
    pub(super) fn is_on(&self) -> bool {
        self.level != AutoZones::Off
    }

    #[inline(always)]
    pub(super) fn watches(&self, command: Command) -> bool {
        self.watched & bit(command) != 0
    }

    #[inline]
    fn watch_all(&mut self) {
        self.watched = if self.is_on() { WORK } else { 0 };
    }

    #[inline]
    pub(super) fn barrier(&mut self) {
        self.is_run_over = true;
        self.watch_all();
    }

    #[inline]
    pub(super) fn bind<H: Handle>(&mut self, point: vk::PipelineBindPoint, handle: H) {
        let index = match point {
            _ if !self.is_on() => return,
            vk::PipelineBindPoint::GRAPHICS => 0,
            vk::PipelineBindPoint::COMPUTE => 1,
            vk::PipelineBindPoint::RAY_TRACING_KHR => 2,
            _ => return,
        };
        let new = (H::TYPE, handle.as_raw());
        if std::mem::replace(&mut self.bound[index], new) != new {
            self.watched = WORK;
        }
    }
}

impl Recorder {
    /// Notes the targets of the pass that the next boundary begins.
    ///
    /// # Safety
    ///
    /// The info is valid.
    pub(crate) unsafe fn note_targets(&mut self, info: PassInfo<'_>) {
        let (objects, log) = (&self.allocation_info.device.objects, &mut self.log.auto);
        let first = log.objects.len();
        // SAFETY: as the caller promises.
        (log.objects).extend(unsafe { info.views() }.map(|view| objects.get(view)));
        if let PassInfo::RenderPass { info, .. } = info {
            match objects.get(info.framebuffer) {
                framebuffer if framebuffer.has_debug_name() => log.objects.push(framebuffer),
                framebuffer => log.objects.extend_from_slice(&framebuffer.parts),
            }
        }
        let vk::Extent2D { width, height } = info.area().extent;
        self.auto.next_pass = Some(Targets {
            views: first as u32..log.objects.len() as u32,
            size: [width, height],
        });
    }

    pub(crate) fn has_auto_zones(&self) -> bool {
        self.auto.is_on()
    }

    /// Opens and closes zones for the next command, once the spans and labels are settled.
    #[inline(always)]
    pub(super) fn follow_command(&mut self, command: Command) {
        self.auto.watch_all();
        let is_outside = self.pass.place == Place::Outside;
        match command {
            Command::Boundary | Command::OpaquePass => {
                self.stack.end_command_run();
                // A pass that this recording has suspended goes on in the same zone.
                let targets = self.auto.next_pass.take();
                if targets.is_some() && self.open_pass().is_none() {
                    self.open_auto(ZoneKind::Pass, targets, None);
                }
            }
            Command::Execute => {
                self.stack.end_command_run();
                if let Some(pass) = self.open_pass() {
                    self.log.auto.zones[pass].has_more = true;
                }
            }
            _ => match command.work() {
                Some(kind) if is_outside || self.follow_pass(command, kind) => {
                    self.follow_run(command, kind);
                }
                _ => {}
            },
        }
    }

    /// Returns whether the command also belongs in a run, inside the pass.
    #[inline(always)]
    fn follow_pass(&mut self, command: Command, kind: WorkKind) -> bool {
        if let Some(pass) = self.open_pass() {
            self.add_activity(pass, kind);
        }
        let has_runs = self.auto.level != AutoZones::Passes && self.pass.place.slots().is_some();
        if !has_runs {
            self.auto.watched &= !bit(command);
        }
        has_runs
    }

    #[inline(always)]
    fn follow_run(&mut self, command: Command, kind: WorkKind) {
        let is_run = |open: &&Open| open.kind == ZoneKind::CommandRun;
        let is_run_over = std::mem::take(&mut self.auto.is_run_over);
        let run = (self.stack.open.last().filter(is_run))
            .filter(|_| !is_run_over)
            .map(|open| open.entry as usize);
        match (run, self.auto.level) {
            (Some(run), AutoZones::Passes) => self.add_activity(run, kind),
            (run, level) => {
                let first = Some(self.activity(kind));
                let is_same = |run: usize| self.log.auto.zones[run].activities[0] == first;
                if !(level == AutoZones::Pipelines && run.is_some_and(is_same)) {
                    self.open_auto(ZoneKind::CommandRun, None, first);
                }
            }
        }
        if self.auto.level != AutoZones::Commands {
            self.auto.watched &= !bit(command);
        }
    }

    /// After a command that may have ended a render pass.
    pub(super) fn end_auto_pass(&mut self) {
        if !self.auto.is_on() || self.pass.place != Place::Outside {
            return;
        }
        self.auto.barrier();
        match self.stack.open.last_mut() {
            Some(last) if last.kind == ZoneKind::Pass => last.kind = ZoneKind::CommandRun,
            _ => {
                self.stack.close(|open| open.kind == ZoneKind::Pass);
                self.invalidate();
            }
        }
    }

    fn open_pass(&self) -> Option<usize> {
        let pass = self
            .stack
            .open
            .iter()
            .rfind(|open| open.kind == ZoneKind::Pass);
        pass.map(|open| open.entry as usize)
    }

    #[inline(always)]
    fn open_auto(&mut self, kind: ZoneKind, targets: Option<Targets>, first: Option<Activity>) {
        let index = self.log.add_auto_zone(AutoZone {
            targets,
            activities: [first, None],
            has_more: false,
        });
        let span = SpanId(ids::next().0);
        (self.stack).push(Open::new(kind, index as u64, span, Bytes::default()));
    }

    #[inline(always)]
    fn add_activity(&mut self, zone: usize, kind: WorkKind) {
        if !self.log.auto.zones[zone].has_more {
            let activity = self.activity(kind);
            self.log.auto.zones[zone].add(activity);
        }
    }

    #[inline(always)]
    fn activity(&mut self, kind: WorkKind) -> Activity {
        let bound = match kind {
            WorkKind::Draw => Some(self.auto.bound[0]),
            WorkKind::Dispatch => Some(self.auto.bound[1]),
            WorkKind::TraceRays => Some(self.auto.bound[2]),
            _ => None,
        };
        let pipeline = bound.filter(|bound| bound.1 != 0).map(|bound| {
            if self.auto.logged[0].0 != bound {
                self.log_pipeline(bound);
            }
            self.auto.logged[0].1
        });
        Activity { kind, pipeline }
    }

    /// Makes another pipeline the first of `logged`. Remembering two is enough for a zone's two
    /// activities to keep their indices.
    #[inline(never)]
    fn log_pipeline(&mut self, bound: Bound) {
        let (logged, objects) = (&mut self.auto.logged, &mut self.log.auto.objects);
        logged.swap(0, 1);
        if logged[0].0 != bound {
            logged[0] = (bound, objects.len() as u32);
            objects.push(self.allocation_info.device.objects.find(bound.0, bound.1));
        }
    }
}
