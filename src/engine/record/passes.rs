//! Where in a render pass a recording stands, and whether a timestamp may stand there.

use std::sync::Arc;

use ash::vk;

use super::Recorder;
use crate::engine::device::Cmd;
use crate::engine::extension::{Command, PassInfo, Place};
use crate::engine::log::{Event, Placement, QuerySlot, Recording};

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
    Rendering {
        view_mask: u32,
    },
    /// Any pass, in per-tile execution.
    PerTile,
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

#[derive(Debug)]
pub(super) struct Pass {
    pub place: Place,
    /// The timestamp written just before the last place where none is legal.
    pub anchor: QuerySlot,
    subpass: (vk::RenderPass, u32),
    views: u32,
    suspending: bool,
}

impl Default for Pass {
    fn default() -> Self {
        Self {
            place: Place::Outside,
            anchor: QuerySlot::NO_LEGAL_PLACE,
            subpass: (vk::RenderPass::null(), 0),
            views: 1,
            suspending: false,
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
        let passes = self.allocation_info.device.render_passes.read();
        let mask = passes
            .get(&render_pass)
            .and_then(|masks| masks.get(index as usize).copied());
        drop(passes);
        self.enter_views(mask.map_or(MOST_VIEWS, u32::count_ones), contents)
    }

    fn enter_views(&mut self, views: u32, contents: Contents) -> Place {
        self.pass.views = views.max(1);
        match contents {
            Contents::Inline | Contents::Mixed if self.is_tiled() => Place::Tiled,
            Contents::Inline | Contents::Mixed => Place::Inline {
                views: self.pass.views,
            },
            Contents::Secondaries => Place::Forbidden,
        }
    }

    fn is_tiled(&self) -> bool {
        self.raw.quirks.tile_based
            && !self
                .extensions
                .iter()
                .any(|extension| extension.counts_inside_passes())
    }

    pub(super) fn inherit(&mut self, pass: Inherited) {
        self.pass.place = match pass {
            Inherited::Subpass(render_pass, index) => {
                self.enter_subpass(render_pass, index, Contents::Inline)
            }
            Inherited::Rendering { view_mask } => {
                self.enter_views(view_mask.count_ones(), Contents::Inline)
            }
            Inherited::PerTile => Place::Forbidden,
        };
        self.log.flags.borrows_times = self.pass.place.slots().is_none();
    }

    /// Call this before the driver records the boundary, and `after_boundary` afterwards.
    /// Returns the place before the boundary.
    pub(crate) fn before_boundary(&mut self, cmd: Cmd<'_>, boundary: Boundary) -> Place {
        let from = self.pass.place;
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
                    self.invalidate();
                    self.pass.place = next;
                    return Place::Suspended { clean: false };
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
        from
    }

    /// Shows the extensions the render pass that begins at `from`. Returns the rendering info that
    /// the driver must get instead of the application's, if there is one.
    ///
    /// # Safety
    ///
    /// The info is valid.
    pub(crate) unsafe fn describe_pass(
        &mut self,
        cmd: Cmd<'_>,
        info: PassInfo<'_>,
        from: Place,
    ) -> Option<vk::RenderingInfo<'_>> {
        let (extensions, mut writer) = self.extensions_and_writer(cmd);
        writer.place = from;
        // SAFETY: as the caller promises.
        let replaced = extensions
            .iter_mut()
            .map(|extension| unsafe { extension.before_pass(info, &mut writer) });
        replaced.fold(None, Option::or)
    }

    pub(crate) fn has_extensions(&self) -> bool {
        self.has_extensions
    }

    fn kind_of(&self, boundary: Boundary) -> Command {
        let is_plain = match boundary {
            _ if self.extensions.is_empty() => true,
            Boundary::BeginRenderPass(pass, contents) => {
                let passes = self.allocation_info.device.render_passes.read();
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

    pub(crate) fn after_boundary(&mut self, cmd: Cmd<'_>, boundary: Boundary) {
        // Resuming does no work of its own, so the edges from before it lose nothing by moving.
        if let Boundary::BeginRendering { resuming: true, .. } = boundary {
            self.edge(cmd, Command::Boundary, None, Placement::Moved);
        }
        if let Boundary::EndPass = boundary {
            self.end_auto_pass();
            let (extensions, mut writer) = self.extensions_and_writer(cmd);
            extensions
                .iter_mut()
                .for_each(|extension| extension.after_pass(&mut writer));
        }
    }

    fn note_resuming(&mut self) {
        if !self.log.flags.has_commands {
            self.log.flags.starts_resuming = true;
            // No command buffer of ours could stand before this one.
            self.owes_edge |= std::mem::take(&mut self.log.flags.lacks_start);
            self.pass.place = Place::Suspended { clean: false };
            self.forbid_if_simultaneous();
        }
    }

    /// Before a command that leads to `next`. A zone may yet start where no timestamp is legal,
    /// so the last legal place before that always gets one.
    fn before_moving(&mut self, cmd: Cmd<'_>, command: Command, next: Place) {
        let written = self.edge(cmd, command, Some(next), Placement::Exact);
        if let (Some(slots), None) = (self.pass.place.slots(), next.slots()) {
            self.pass.anchor = written.unwrap_or_else(|| self.write_timestamp(cmd, slots));
        }
        self.pass.place = next;
    }

    /// Before `vkCmdExecuteCommands`. A secondary that we never saw is `None`.
    pub(crate) fn execute<'a>(
        &mut self,
        cmd: Cmd<'_>,
        secondaries: impl Iterator<Item = Option<&'a Arc<Recording>>> + Clone,
    ) {
        // With no work so far, this may stand in a pass that another command buffer suspended.
        if !self.has_commands()
            && secondaries
                .clone()
                .all(|known| known.is_some_and(|known| !known.log.flags.has_commands))
        {
            return;
        }
        let secondaries = secondaries.flatten();
        let mut flags = secondaries
            .clone()
            .map(|secondary| secondary.log.flags)
            .filter(|flags| flags.has_commands);
        if flags
            .clone()
            .next()
            .is_some_and(|first| first.starts_resuming)
        {
            self.note_resuming();
        }
        let next = match (self.pass.place, flags.by_ref().last()) {
            (Place::Outside | Place::Suspended { .. }, Some(last)) if last.ends_suspended => {
                Place::Suspended { clean: false }
            }
            (Place::Suspended { .. }, Some(_)) => Place::Outside,
            (place, _) => place,
        };
        self.before_moving(cmd, Command::Execute, next);

        let has_content = |secondary: &&Arc<Recording>| secondary.log.flags.has_commands;
        for secondary in secondaries.filter(has_content) {
            for extension in &mut self.extensions {
                extension.executes(&secondary.log, self.stack.innermost());
            }
            let (flags, called) = (&mut self.log.flags, secondary.log.flags);
            flags.untimed |= called.untimed;
            flags.holds_reusable |= called.holds_reusable;
            flags.call_matters |= secondary.log.matters();
            self.has_unended |= called.borrows_times && secondary.log.matters();
            self.log.calls.push(secondary.clone());
            self.log.events.push(Event::Execute);
        }
        self.end_auto_pass();
    }
}
