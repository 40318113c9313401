//! A dynamic render pass that can be ended and begun again without changing what it renders.

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store};

use crate::engine::device::ffi::cast;
use crate::engine::device::{Cmd, ExtensionNames};
use crate::engine::extension::NewDevice;

type Attachment = vk::RenderingAttachmentInfo<'static>;

/// The driver's functions that begin and end dynamic rendering.
#[derive(Clone, Copy)]
pub(crate) struct RenderingFunctions {
    begin: vk::PFN_vkCmdBeginRendering,
    end: vk::PFN_vkCmdEndRendering,
}

impl RenderingFunctions {
    /// # Safety
    ///
    /// The device's create info is valid.
    pub(crate) unsafe fn load(device: &NewDevice<'_>) -> Option<Self> {
        // SAFETY: as the caller promises, and each function has its field's type.
        unsafe {
            let by_extension =
                ExtensionNames::of_device(device.info).has(ash::khr::dynamic_rendering::NAME);
            let load = |khr, core| {
                device
                    .function(khr)
                    .filter(|_| by_extension)
                    .or_else(|| device.function(core))
            };
            Some(Self {
                begin: cast(load(c"vkCmdBeginRenderingKHR", c"vkCmdBeginRendering")?),
                end: cast(load(c"vkCmdEndRenderingKHR", c"vkCmdEndRendering")?),
            })
        }
    }
}

/// Our copy of a `VkRenderingInfo`, in which every attachment keeps its contents at the end.
#[derive(Clone)]
pub(crate) struct Rendering {
    area: vk::Rect2D,
    layers: u32,
    colors: Vec<Attachment>,
    depth_and_stencil: [Option<Attachment>; 2],
}

// SAFETY: the only pointers in it are null `pNext`s.
unsafe impl Send for Rendering {}

impl Rendering {
    /// The copy, or why splitting this pass is not safe.
    pub(crate) fn new(
        info: &vk::RenderingInfo<'_>,
        colors: &[vk::RenderingAttachmentInfo<'_>],
        [depth, stencil]: [Option<&vk::RenderingAttachmentInfo<'_>>; 2],
    ) -> Result<Self, &'static str> {
        if info.view_mask != 0 {
            return Err("a multiview pass forgets its bound state when it is begun again");
        }
        if !info.flags.is_empty() {
            return Err("the pass is suspended or resumed, or runs secondary command buffers");
        }
        if !info.p_next.is_null() {
            return Err(EXTENDED);
        }
        Ok(Self {
            area: info.render_area,
            layers: info.layer_count,
            colors: colors.iter().map(kept).collect::<Result<_, _>>()?,
            depth_and_stencil: [depth.map(kept).transpose()?, stencil.map(kept).transpose()?],
        })
    }

    pub(crate) fn info(&self) -> vk::RenderingInfo<'_> {
        let [depth, stencil] = self.depth_and_stencil.each_ref().map(|attachment| {
            attachment
                .as_ref()
                .map_or(std::ptr::null(), std::ptr::from_ref)
        });
        vk::RenderingInfo {
            p_depth_attachment: depth,
            p_stencil_attachment: stencil,
            ..Default::default()
        }
        .render_area(self.area)
        .layer_count(self.layers)
        .color_attachments(&self.colors)
    }

    /// Ends the pass, records `between`, and begins the pass again with its contents loaded.
    pub(crate) fn split(
        &mut self,
        functions: RenderingFunctions,
        cmd: Cmd<'_>,
        between: impl FnOnce(),
    ) {
        for attachment in self
            .colors
            .iter_mut()
            .chain(self.depth_and_stencil.iter_mut().flatten())
        {
            attachment.load_op = Load::LOAD;
        }
        // SAFETY: see `Cmd::new`. The command buffer is inside this pass, with nothing active in
        // it.
        unsafe {
            (functions.end)(cmd.handle());
            between();
            (functions.begin)(cmd.handle(), &self.info());
        }
    }
}

const EXTENDED: &str = "the pass uses an extension that may not survive a split";

/// A copy of the attachment that keeps its contents when the pass ends, or why there can be none.
fn kept(attachment: &vk::RenderingAttachmentInfo<'_>) -> Result<Attachment, &'static str> {
    use vk::ImageLayout as Layout;

    let read_only = matches!(
        attachment.image_layout,
        Layout::READ_ONLY_OPTIMAL
            | Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL
            | Layout::DEPTH_READ_ONLY_OPTIMAL
            | Layout::STENCIL_READ_ONLY_OPTIMAL
    );
    if !attachment.p_next.is_null() || attachment.image_layout == Layout::RENDERING_LOCAL_READ_KHR {
        return Err(EXTENDED);
    }
    if attachment.load_op == Load::NONE_KHR || (attachment.store_op == Store::NONE && !read_only) {
        return Err("an attachment of the pass is neither loaded nor stored");
    }
    Ok(Attachment::default()
        .image_view(attachment.image_view)
        .image_layout(attachment.image_layout)
        .resolve_mode(attachment.resolve_mode)
        .resolve_image_view(attachment.resolve_image_view)
        .resolve_image_layout(attachment.resolve_image_layout)
        .load_op(attachment.load_op)
        .store_op(if attachment.store_op == Store::NONE {
            Store::NONE
        } else {
            Store::STORE
        })
        .clear_value(attachment.clear_value))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lavapipe keeps what need not be stored, so its pixels cannot show this.
    #[test]
    fn an_attachment_is_stored_unless_it_is_read_only_or_cannot_be() {
        use vk::ImageLayout as Layout;
        let store = |layout, load, store| {
            let given = Attachment::default().image_layout(layout).load_op(load);
            kept(&given.store_op(store)).ok().map(|kept| kept.store_op)
        };
        assert_eq!(
            store(Layout::GENERAL, Load::CLEAR, Store::DONT_CARE),
            Some(Store::STORE)
        );
        assert_eq!(
            store(Layout::READ_ONLY_OPTIMAL, Load::LOAD, Store::NONE),
            Some(Store::NONE)
        );
        assert_eq!(store(Layout::GENERAL, Load::LOAD, Store::NONE), None);
        assert_eq!(store(Layout::GENERAL, Load::NONE_KHR, Store::STORE), None);
        assert_eq!(
            store(Layout::RENDERING_LOCAL_READ_KHR, Load::LOAD, Store::STORE),
            None
        );
    }
}
