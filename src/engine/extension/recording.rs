//! What an extension sees of one recording, and the commands that it may add.

use std::any::Any;

use ash::vk;

use super::{Command, Place};
use crate::engine::device::chain;
use crate::engine::device::ffi::array;
use crate::engine::device::{Cmd, QueryPools};
use crate::engine::log::{Log, QuerySlot, Slots, Timing, ZoneKind};

/// How often a recording may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Usage {
    OneTime,
    Reusable,
    /// Reusable, and its runs may overlap.
    Simultaneous,
}

/// What is known of a recording at `vkBeginCommandBuffer`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BeginInfo {
    pub family: u32,
    pub protected: bool,
    pub secondary: bool,
    pub usage: Usage,
    /// It is a secondary that runs inside one of the application's statistics queries.
    pub inherits_statistics: bool,
}

/// How an extension changes the engine's own recording.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    /// The extension writes all timestamps, even while paused, and the zones reach no frame.
    pub own_timestamps: bool,
    /// Each draw and each dispatch is a zone of its own.
    pub command_zones: bool,
}

/// A zone that starts at an [`Edge`]. A recording numbers its zones in the order of their starts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartedZone<'a> {
    pub name: &'a str,
    /// How many of the recording's zones contain it.
    pub depth: u32,
    pub kind: ZoneKind,
}

/// The place before a command, and the zones that end and start there.
#[derive(Debug)]
pub(crate) struct Edge<'a> {
    /// The command, and where it leads. `None` at the end of the recording.
    pub next: Option<(Command, Place)>,
    /// Whether the edge has moved here from a place where no timestamp is legal.
    pub widened: bool,
    /// The numbers of the zones that end.
    pub ended: &'a [u32],
    /// Outermost first.
    pub started: &'a [StartedZone<'a>],
    /// The number of the zone that the command lies in.
    pub innermost: Option<u32>,
    /// How many zones are open, without the command's own.
    pub depth: u32,
}

/// The arguments with which the application begins a render pass.
#[derive(Clone, Copy)]
pub(crate) enum PassInfo<'a> {
    RenderPass {
        info: &'a vk::RenderPassBeginInfo<'a>,
        /// That of its first subpass.
        view_mask: u32,
    },
    Rendering(&'a vk::RenderingInfo<'a>),
}

impl<'a> PassInfo<'a> {
    pub(crate) fn area(self) -> vk::Rect2D {
        match self {
            Self::RenderPass { info, .. } => info.render_area,
            Self::Rendering(info) => info.render_area,
        }
    }

    /// Its attachments, unless its framebuffer has them.
    ///
    /// # Safety
    ///
    /// The info is valid.
    pub(crate) unsafe fn views(self) -> impl Iterator<Item = vk::ImageView> + use<'a> {
        let (mut views, mut colors, mut others) = (&[][..], &[][..], [None; 2]);
        // SAFETY: as the caller promises.
        unsafe {
            match self {
                Self::RenderPass { info, .. } => {
                    let given = chain::find::<vk::RenderPassAttachmentBeginInfo<'_>>(info.p_next);
                    views = given.map_or(views, |it| array(it.p_attachments, it.attachment_count));
                }
                Self::Rendering(info) => {
                    colors = array(info.p_color_attachments, info.color_attachment_count);
                    others =
                        [info.p_depth_attachment, info.p_stencil_attachment].map(|it| it.as_ref());
                }
            }
        }
        let attachments = colors.iter().chain(others.into_iter().flatten());
        let attachments = attachments.map(|attachment| attachment.image_view);
        (views.iter().copied().chain(attachments)).filter(|&view| view != vk::ImageView::null())
    }
}

/// Lets an extension add commands to the recording, during one call of the application.
pub(crate) struct Writer<'a> {
    pub cmd: Cmd<'a>,
    pub place: Place,
    timing: Timing,
    queries: &'a QueryPools,
    slots: &'a mut Slots,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(
        cmd: Cmd<'a>,
        place: Place,
        timing: Timing,
        queries: &'a QueryPools,
        slots: &'a mut Slots,
    ) -> Self {
        Self {
            cmd,
            place,
            timing,
            queries,
            slots,
        }
    }

    /// Whether the command buffer and its queue allow timestamps.
    pub(crate) fn is_timed(&self) -> bool {
        matches!(self.timing, Timing::On { .. })
    }

    /// Records a timestamp, if one is legal here. The engine reads it back.
    pub(crate) fn timestamp(&mut self, stage: vk::PipelineStageFlags) -> QuerySlot {
        self.place
            .slots()
            .map_or(QuerySlot::NO_LEGAL_PLACE, |views| {
                self.slots
                    .write_timestamp(self.queries, self.timing, self.cmd, stage, views)
            })
    }
}

/// An extension's part for one recording. It is called inside the application's `vkCmd*` calls.
///
/// A recording that has one keeps its zones even while timing is paused.
#[allow(unused_variables, reason = "the names say what an implementation gets")]
pub(crate) trait RecordingExtension: Send {
    /// Asked once, when the recording begins.
    fn needs(&self) -> Needs {
        Needs::default()
    }

    /// Whether it needs [`Place::Inline`] on a tile-based GPU too, for queries that are right
    /// there. It must then use no time from inside a render pass.
    fn counts_inside_passes(&self) -> bool {
        false
    }

    /// Called at least before the first command, wherever a zone ends or starts, before each
    /// command that changes the [`Place`], and at the end of a recording that has commands.
    ///
    /// Returns whether it must be called before the next command too.
    fn at_edge(&mut self, edge: &Edge<'_>, writer: &mut Writer<'_>) -> bool;

    /// Called after `at_edge`, just before the driver begins a render pass. It may return a copy
    /// of the rendering info, which the driver then gets instead.
    ///
    /// # Safety
    ///
    /// The info is valid.
    unsafe fn before_pass(
        &mut self,
        info: PassInfo<'_>,
        writer: &mut Writer<'_>,
    ) -> Option<vk::RenderingInfo<'_>> {
        None
    }

    /// Called just after the driver has ended a render pass.
    fn after_pass(&mut self, writer: &mut Writer<'_>) {}

    /// The application has set state that would not survive the end of the open render pass.
    fn pin_render_pass(&mut self) {}

    /// Called after `at_edge`, for each secondary that the command runs inside `zone`.
    fn executes(&mut self, secondary: &Log, zone: Option<u32>) {}

    /// `pipeline` is `None` for shader objects.
    fn bind_pipeline(&mut self, point: vk::PipelineBindPoint, pipeline: Option<vk::Pipeline>) {}

    /// Called after `at_edge`, when the application begins or ends a query of its own.
    fn application_query(&mut self, pool: vk::QueryPool, begins: bool) {}

    /// No command of ours may be recorded from here on.
    fn stop_writing(&mut self) {}

    /// Returns what is to stay with the recording, as [`Log::extension_data`].
    fn finish(self: Box<Self>) -> Box<dyn Any + Send + Sync>;
}
