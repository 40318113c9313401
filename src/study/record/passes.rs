//! Render passes in a study's frame, and how the pipe is drained inside and around them.

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stage};

use super::{StudiedPass, StudyLog};
use crate::engine::device::ffi::array;
use crate::engine::extension::{PassInfo, Place, Writer};
use crate::engine::log::QuerySlot;
use crate::study::device::StudyDevice;
use crate::study::rendering::Rendering;

const NOT_DYNAMIC: &str =
    "it lies in a render pass that cannot be split: only dynamic rendering in a primary can";
pub(super) const TILED: &str =
    "it starts or ends inside a render pass, which a tile-based GPU runs as a whole";

/// Makes all later work wait for all earlier work. It must stand outside render passes.
pub(super) fn drain(device: &StudyDevice, writer: &Writer<'_>) {
    if writer.is_timed() {
        let writes = (Stage::ALL_COMMANDS, AccessFlags::MEMORY_WRITE);
        let all = (
            Stage::ALL_COMMANDS,
            AccessFlags::MEMORY_READ | AccessFlags::MEMORY_WRITE,
        );
        writer.cmd.barrier(&device.raw, writes, all);
    }
}

/// The render pass that a recording stands in.
#[derive(Default)]
pub(super) struct OpenPass {
    /// Into [`StudyLog::passes`]. `None` outside, and in a secondary that continues its caller's.
    pub index: Option<usize>,
    pub has_drawn: bool,
    /// Present if it was begun so that it can be split.
    rendering: Option<Rendering>,
}

impl OpenPass {
    /// Just before the driver begins a render pass. Returns what to begin it with instead.
    ///
    /// # Safety
    ///
    /// The info is valid.
    pub(super) unsafe fn begin(
        &mut self,
        device: &StudyDevice,
        log: &mut StudyLog,
        info: PassInfo<'_>,
        writer: &mut Writer<'_>,
    ) -> Option<vk::RenderingInfo<'_>> {
        // SAFETY: as the caller promises.
        let (attachments, view_mask, rendering) = unsafe {
            let mut views = info.views().peekable();
            let attachments = match (info, views.peek()) {
                (PassInfo::RenderPass { info, .. }, None) => device.objects.get(info.framebuffer),
                _ => device.objects.attachments(views),
            };
            match info {
                PassInfo::RenderPass { view_mask, .. } => {
                    (attachments, view_mask, Err(NOT_DYNAMIC))
                }
                PassInfo::Rendering(info) => {
                    let colors = array(info.p_color_attachments, info.color_attachment_count);
                    let others = [
                        info.p_depth_attachment.as_ref(),
                        info.p_stencil_attachment.as_ref(),
                    ];
                    (
                        attachments,
                        info.view_mask,
                        Rendering::new(info, colors, others),
                    )
                }
            }
        };
        let area = info.area();
        let rendering = match device.raw.quirks.tile_based {
            true => Err(TILED),
            false => rendering,
        };
        let isolated =
            (log.plan.isolate_render_passes && writer.place == Place::Outside).then(|| {
                drain(device, writer);
                (writer.timestamp(Stage::BOTTOM_OF_PIPE), QuerySlot::UNSET)
            });
        let sizes = [
            area.extent.width,
            area.extent.height,
            view_mask.count_ones().max(1),
        ];
        let resumes = match info {
            PassInfo::Rendering(info) => info.flags.contains(vk::RenderingFlags::RESUMING),
            PassInfo::RenderPass { .. } => false,
        };
        log.passes.push(StudiedPass {
            resumes,
            attachments,
            pixels: sizes.map(u64::from).iter().product(),
            isolated,
            unsplittable: rendering.as_ref().err().copied(),
        });
        *self = Self {
            index: Some(log.passes.len() - 1),
            has_drawn: false,
            rendering: (rendering.ok())
                .filter(|_| writer.is_timed() && log.plan.splits_render_passes),
        };
        self.rendering.as_ref().map(Rendering::info)
    }

    /// Just after the driver has ended the render pass.
    pub(super) fn end(
        &mut self,
        device: &StudyDevice,
        log: &mut StudyLog,
        writer: &mut Writer<'_>,
    ) {
        self.rendering = None;
        if let Some(index) = self.index.take()
            && let Some((_, end)) = &mut log.passes[index].isolated
            && writer.place == Place::Outside
        {
            *end = writer.timestamp(Stage::BOTTOM_OF_PIPE);
            drain(device, writer);
        }
    }

    /// After a command whose effect a split of the render pass would cut off.
    pub(super) fn pin(&self, log: &mut StudyLog) {
        if let Some(index) = self.index {
            let reason = "its render pass has a query, transform feedback, a condition or remapped attachments, and cannot be split";
            log.passes[index].unsplittable.get_or_insert(reason);
        }
    }

    /// Drains the pipe where the recording stands, which may split the render pass, or says why
    /// it cannot.
    pub(super) fn drain(
        &mut self,
        device: &StudyDevice,
        log: &StudyLog,
        writer: &Writer<'_>,
    ) -> Result<(), &'static str> {
        if writer.place == Place::Outside {
            drain(device, writer);
            return Ok(());
        }
        let unsplittable = self
            .index
            .map_or(Some(NOT_DYNAMIC), |index| log.passes[index].unsplittable);
        match (unsplittable, &mut self.rendering, device.rendering) {
            (None, Some(rendering), Some(functions)) if writer.is_timed() => {
                rendering.split(functions, writer.cmd, || drain(device, writer));
                Ok(())
            }
            (failure, ..) => Err(failure.unwrap_or("its render pass was not prepared for a split")),
        }
    }
}
