//! Where in a render pass a recording stands, and whether a timestamp may stand there.

use std::sync::Arc;

use ash::vk;

use super::log::{Call, Edge};
use super::{Command, Recorder, Recording};
use crate::engine::device::Cmd;
use crate::model::LossReason;

/// The slots that a timestamp takes in a render pass whose view mask we never saw.
const MOST_VIEWS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Contents {
    Inline,
    /// Both commands and secondaries.
    Mixed,
    /// Only `vkCmdExecuteCommands` is legal.
    Secondaries,
}

/// The pass that a secondary continues.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Inherited {
    Subpass(vk::RenderPass, u32),
    Rendering { view_mask: u32 },
}

/// A command that changes where timestamps may stand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Boundary {
    BeginRenderPass(vk::RenderPass, Contents),
    NextSubpass(Contents),
    BeginRendering {
        view_mask: u32,
        contents: Contents,
        resuming: bool,
        suspending: bool,
    },
    EndPass,
    BeginPerTile,
    EndPerTile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Outside,
    /// A timestamp takes one slot for each view.
    Inline {
        views: u32,
    },
    /// In a subpass with secondary contents, or in per-tile execution.
    Forbidden,
    /// Between a suspended pass and its resumption. `clean` if no work follows the anchor.
    Suspended {
        clean: bool,
    },
}

#[derive(Debug)]
pub(super) struct Pass {
    pub place: Place,
    /// The timestamp written just before the last place where none is legal.
    pub anchor: Edge,
    subpass: (vk::RenderPass, u32),
    views: u32,
    suspending: bool,
}

impl Default for Pass {
    fn default() -> Self {
        Self {
            place: Place::Outside,
            anchor: Edge::lost(LossReason::NoLegalPlace),
            subpass: (vk::RenderPass::null(), 0),
            views: 1,
            suspending: false,
        }
    }
}

impl Place {
    /// The slots that a timestamp takes here, if one is legal.
    #[inline]
    pub(super) fn slots(self) -> Option<u32> {
        match self {
            Self::Outside => Some(1),
            Self::Inline { views } => Some(views),
            Self::Forbidden | Self::Suspended { .. } => None,
        }
    }
}

impl Recorder {
    fn enter_subpass(
        &mut self,
        render_pass: vk::RenderPass,
        index: u32,
        contents: Contents,
    ) -> Place {
        self.pass.subpass = (render_pass, index);
        let passes = self.origin.device.render_passes.read();
        let mask = passes
            .get(&render_pass)
            .and_then(|masks| masks.get(index as usize).copied());
        drop(passes);
        self.enter_views(mask.map_or(MOST_VIEWS, u32::count_ones), contents)
    }

    fn enter_views(&mut self, views: u32, contents: Contents) -> Place {
        self.pass.views = views.max(1);
        match contents {
            Contents::Inline | Contents::Mixed => Place::Inline {
                views: self.pass.views,
            },
            Contents::Secondaries => Place::Forbidden,
        }
    }

    pub(super) fn inherit(&mut self, pass: Inherited) {
        self.pass.place = match pass {
            Inherited::Subpass(render_pass, index) => {
                self.enter_subpass(render_pass, index, Contents::Inline)
            }
            Inherited::Rendering { view_mask } => {
                self.enter_views(view_mask.count_ones(), Contents::Inline)
            }
        };
    }

    /// Call this before the driver records the boundary, and `after_boundary` afterwards.
    pub(crate) fn before_boundary(&mut self, cmd: Cmd, boundary: Boundary) {
        let next = match boundary {
            Boundary::BeginRenderPass(render_pass, contents) => {
                self.enter_subpass(render_pass, 0, contents)
            }
            Boundary::NextSubpass(contents) => {
                self.enter_subpass(self.pass.subpass.0, self.pass.subpass.1 + 1, contents)
            }
            Boundary::BeginRendering {
                view_mask,
                contents,
                resuming,
                suspending,
            } => {
                self.pass.suspending = suspending;
                let next = self.enter_views(view_mask.count_ones(), contents);
                if resuming {
                    self.note_resuming();
                    self.disturb();
                    self.pass.place = next;
                    self.with_probe(|recorder, probe| recorder.probe_pass_begins(probe, cmd));
                    return;
                }
                next
            }
            Boundary::EndPass if std::mem::take(&mut self.pass.suspending) => Place::Suspended {
                clean: self.pass.place.slots().is_some(),
            },
            Boundary::EndPass => Place::Outside,
            Boundary::BeginPerTile => Place::Forbidden,
            Boundary::EndPerTile => self.enter_views(self.pass.views, Contents::Inline),
        };
        let command = self.kind_of(boundary);
        self.before_moving(cmd, command, next);
    }

    fn kind_of(&self, boundary: Boundary) -> Command {
        let is_plain = match boundary {
            _ if !self.is_probed() => true,
            Boundary::BeginRenderPass(pass, contents) => {
                let passes = self.origin.device.render_passes.read();
                contents == Contents::Inline
                    && passes
                        .get(&pass)
                        .is_some_and(|subpasses| subpasses.len() == 1)
            }
            Boundary::BeginRendering {
                contents,
                suspending,
                ..
            } => contents == Contents::Inline && !suspending,
            _ => true,
        };
        if is_plain {
            Command::Boundary
        } else {
            Command::OpaquePass
        }
    }

    pub(crate) fn after_boundary(&mut self, cmd: Cmd, boundary: Boundary) {
        // Resuming does no work of its own, so the edges from before it lose nothing by moving.
        if let Boundary::BeginRendering { resuming: true, .. } = boundary {
            self.settle(cmd, Command::Boundary, self.pass.place, true);
        }
        if let Boundary::EndPass = boundary {
            self.with_probe(|recorder, probe| recorder.probe_pass_ended(probe, cmd));
        }
    }

    fn note_resuming(&mut self) {
        if !self.stack.log.traits.has_commands {
            self.stack.log.traits.starts_resuming = true;
            self.pass.place = Place::Suspended { clean: false };
            self.forbid_if_simultaneous();
        }
    }

    /// Before a command that leads to `next`. A zone may yet start where no timestamp is legal,
    /// so the last legal place before that always gets one.
    fn before_moving(&mut self, cmd: Cmd, command: Command, next: Place) {
        let written = self.settle(cmd, command, next, false);
        self.with_probe(|recorder, probe| recorder.probe_pass_begins(probe, cmd));
        let widens = self
            .probe
            .as_ref()
            .is_none_or(|probe| probe.findings.pass.time_all_zones);
        if let (Some(slots), None, true) = (self.pass.place.slots(), next.slots(), widens) {
            self.pass.anchor = written.unwrap_or_else(|| self.write_timestamp(cmd, slots));
        }
        self.pass.place = next;
    }

    /// Before `vkCmdExecuteCommands`. A secondary that we never saw is `None`.
    pub(crate) fn execute<'a>(
        &mut self,
        cmd: Cmd,
        secondaries: impl Iterator<Item = Option<&'a Arc<Recording>>> + Clone,
    ) {
        // With no work so far, this may stand in a pass that another command buffer suspended.
        if !self.has_commands()
            && secondaries
                .clone()
                .all(|known| known.is_some_and(|known| !known.log.traits.has_commands))
        {
            return;
        }
        let secondaries = secondaries.flatten();
        let mut traits = secondaries
            .clone()
            .map(|secondary| secondary.log.traits)
            .filter(|traits| traits.has_commands);
        if traits
            .clone()
            .next()
            .is_some_and(|first| first.starts_resuming)
        {
            self.note_resuming();
        }
        let next = match (self.pass.place, traits.by_ref().last()) {
            (Place::Outside | Place::Suspended { .. }, Some(last)) if last.ends_suspended => {
                Place::Suspended { clean: false }
            }
            (Place::Suspended { .. }, Some(_)) => Place::Outside,
            (place, _) => place,
        };
        self.before_moving(cmd, Command::Execute, next);

        for secondary in secondaries {
            if let Some(probe) = &mut self.probe {
                probe.note_call(self.stack.innermost(), &secondary.log);
            }
            self.work += secondary.log.loose_work;
            let log = &mut self.stack.log;
            log.traits.untimed |= secondary.log.traits.untimed;
            if secondary.log.matters() {
                log.traits.holds_reusable |= secondary.log.traits.holds_reusable;
                log.called_zones += secondary.log.zone_count();
                log.trail.iter_mut().for_each(|trail| trail.note_call());
                log.calls.push(Call {
                    after: log.zones.len(),
                    depth: self.stack.depth,
                    recording: secondary.clone(),
                });
            }
        }
    }
}
