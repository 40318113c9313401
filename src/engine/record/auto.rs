//! Opens and closes the zones that the commands themselves make.
//!
//! A zone takes in the barriers that follow it, so that one timestamp ends it and starts the next.

use ash::vk::{self, Handle};

use super::stack::Open;
use super::{Recorder, ids};
use crate::engine::extension::{Command, PassInfo, Place};
use crate::engine::log::{Activity, AutoZone, Targets, ZoneKind};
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
            views: first..log.objects.len(),
            size: [width, height],
        });
    }

    pub(crate) fn has_auto_zones(&self) -> bool {
        self.auto.is_on()
    }

    /// Opens and closes zones for the next command, once the spans and labels are settled.
    pub(super) fn follow_command(&mut self, command: Command) {
        self.auto.watch_all();
        let is_outside = self.pass.place == Place::Outside;
        match command {
            Command::Boundary | Command::OpaquePass => {
                self.stack.end_command_run();
                // A pass that this recording has suspended goes on in the same zone.
                let targets = self.auto.next_pass.take();
                if targets.is_some() && self.open_pass().is_none() {
                    self.open_auto(ZoneKind::Pass, targets);
                }
            }
            Command::Execute => {
                self.stack.end_command_run();
                if let Some(pass) = self.open_pass() {
                    self.log.auto.zones[pass].has_more = true;
                }
            }
            _ => match command.work() {
                Some(word) if is_outside => self.follow_run(command, word),
                Some(word) => self.follow_pass(command, word),
                None => {}
            },
        }
    }

    fn follow_pass(&mut self, command: Command, word: &'static str) {
        if let Some(pass) = self.open_pass() {
            self.add_activity(pass, command, word);
        }
        match self.auto.level == AutoZones::Passes || self.pass.place.slots().is_none() {
            true => self.auto.watched &= !bit(command),
            false => self.follow_run(command, word),
        }
    }

    fn follow_run(&mut self, command: Command, word: &'static str) {
        let last = self
            .stack
            .open
            .last()
            .filter(|open| open.kind == ZoneKind::CommandRun);
        let run = last.map(|open| open.entry as usize);
        let run = match (run.filter(|_| !self.auto.is_run_over), self.auto.level) {
            (Some(run), AutoZones::Passes) => Some(run),
            (Some(run), AutoZones::Pipelines) => {
                let activity = Some(self.activity(command, word));
                (self.log.auto.zones[run].activities[0] == activity).then_some(run)
            }
            _ => None,
        };
        let run = run.unwrap_or_else(|| self.open_auto(ZoneKind::CommandRun, None));
        self.add_activity(run, command, word);
        self.auto.is_run_over = false;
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

    fn open_auto(&mut self, kind: ZoneKind, targets: Option<Targets>) -> usize {
        let zones = &mut self.log.auto.zones;
        let (index, span) = (zones.len(), SpanId(ids::next().0));
        zones.push(AutoZone {
            targets,
            ..AutoZone::default()
        });
        (self.stack).push(Open::new(kind, index as u64, span, Bytes::default()));
        index
    }

    fn add_activity(&mut self, zone: usize, command: Command, word: &'static str) {
        if self.log.auto.zones[zone].has_more {
            return;
        }
        let activity = Some(self.activity(command, word));
        let zone = &mut self.log.auto.zones[zone];
        let place = (zone.activities.iter_mut()).find(|it| it.is_none() || **it == activity);
        match place {
            Some(place) => *place = activity,
            None => zone.has_more = true,
        }
    }

    fn activity(&mut self, command: Command, word: &'static str) -> Activity {
        let bound = match command {
            Command::Draw | Command::MeshDraw => Some(self.auto.bound[0]),
            Command::Dispatch => Some(self.auto.bound[1]),
            Command::TraceRays => Some(self.auto.bound[2]),
            _ => None,
        };
        let pipeline = bound
            .filter(|bound| bound.1 != 0)
            .map(|it| self.log_pipeline(it));
        Activity { word, pipeline }
    }

    /// Remembering two is enough for a zone's two activities to keep their indices.
    fn log_pipeline(&mut self, bound: Bound) -> u32 {
        let (logged, objects) = (&mut self.auto.logged, &mut self.log.auto.objects);
        if logged[0].0 != bound {
            logged.swap(0, 1);
        }
        if logged[0].0 != bound {
            logged[0] = (bound, objects.len() as u32);
            objects.push(self.allocation_info.device.objects.find(bound.0, bound.1));
        }
        logged[0].1
    }
}
