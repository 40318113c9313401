//! An image to draw to, through a legacy render pass or dynamic rendering.

use ash::vk;

use super::{Gpu, Image, PipelineConfig, Usage};

/// Every three vertices cover the whole image, in a colour that depends on the place.
pub const TRIANGLE: &str = "
    @vertex
    fn vertex(@builtin(vertex_index) index: u32) -> @builtin(position) vec4<f32> {
        let corner = index % 3u;
        return vec4(f32(corner & 1u) * 4.0 - 1.0, f32(corner >> 1u) * 4.0 - 1.0, 0.0, 1.0);
    }

    @fragment
    fn fragment(@builtin(position) place: vec4<f32>) -> @location(0) vec4<f32> {
        return vec4(fract(place.xy / 16.0), 1.0, 1.0);
    }";

#[derive(Clone, Copy, Debug)]
pub struct CanvasConfig<'a> {
    /// The subpasses of a legacy render pass, or 0 for dynamic rendering.
    pub subpasses: u32,
    /// More than one means multiview.
    pub views: u32,
    /// Width and height.
    pub size: u32,
    pub topology: vk::PrimitiveTopology,
    pub primitive_restart: bool,
    /// Dynamic state besides the viewport and the scissor, which are fixed.
    pub dynamic_states: &'a [vk::DynamicState],
    /// Has the entry points `vertex` and `fragment`, and uses no resources.
    pub wgsl: &'a str,
}

impl CanvasConfig<'_> {
    pub fn dynamic() -> Self {
        Self::legacy(0)
    }

    pub fn legacy(subpasses: u32) -> Self {
        Self {
            subpasses,
            views: 1,
            size: 16,
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            primitive_restart: false,
            dynamic_states: &[],
            wgsl: TRIANGLE,
        }
    }

    pub fn views(self, views: u32) -> Self {
        Self { views, ..self }
    }
}

/// Where a subpass's commands are recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Inline,
    Secondaries,
}

impl From<Contents> for vk::SubpassContents {
    fn from(contents: Contents) -> Self {
        match contents {
            Contents::Inline => Self::INLINE,
            Contents::Secondaries => Self::SECONDARY_COMMAND_BUFFERS,
        }
    }
}

/// Each pass clears the image to zero.
pub struct Canvas<'a> {
    gpu: &'a Gpu,
    pub image: Image,
    /// One for each subpass, or one for dynamic rendering.
    pub pipelines: Vec<vk::Pipeline>,
    /// Null for dynamic rendering, like the framebuffer.
    pub render_pass: vk::RenderPass,
    pub framebuffer: vk::Framebuffer,
    view_mask: u32,
}

impl Gpu {
    /// Making a canvas takes one submission.
    pub fn canvas(&self, config: CanvasConfig<'_>) -> Canvas<'_> {
        let mut canvas = Canvas {
            gpu: self,
            image: self.image(config.size, config.size, config.views),
            pipelines: Vec::new(),
            render_pass: vk::RenderPass::null(),
            framebuffer: vk::Framebuffer::null(),
            view_mask: if config.views > 1 {
                (1 << config.views) - 1
            } else {
                0
            },
        };
        if config.subpasses > 0 {
            canvas.create_pass(config.subpasses);
        }
        canvas.pipelines = (0..config.subpasses.max(1))
            .map(|subpass| canvas.pipeline(config, subpass))
            .collect();
        canvas
    }
}

impl Canvas<'_> {
    fn is_dynamic(&self) -> bool {
        self.render_pass == vk::RenderPass::null()
    }

    fn create_pass(&mut self, count: u32) {
        let layout = vk::ImageLayout::GENERAL;
        let attachments = [vk::AttachmentDescription::default()
            .format(Image::FORMAT)
            .samples(vk::SampleCountFlags::TYPE_1)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .initial_layout(layout)
            .final_layout(layout)];
        let colors = [vk::AttachmentReference::default().layout(layout)];
        let subpasses =
            vec![vk::SubpassDescription::default().color_attachments(&colors); count as usize];
        let stage = vk::PipelineStageFlags::COLOR_ATTACHMENT_OUTPUT;
        let write = vk::AccessFlags::COLOR_ATTACHMENT_WRITE;
        let dependencies: Vec<_> = (0..count)
            .map(|subpass| {
                vk::SubpassDependency::default()
                    .src_subpass(subpass.checked_sub(1).unwrap_or(vk::SUBPASS_EXTERNAL))
                    .dst_subpass(subpass)
                    .src_stage_mask(stage)
                    .dst_stage_mask(stage)
                    .src_access_mask(write)
                    .dst_access_mask(write | vk::AccessFlags::COLOR_ATTACHMENT_READ)
            })
            .collect();
        let masks = vec![self.view_mask; count as usize];
        let mut multiview = vk::RenderPassMultiviewCreateInfo::default().view_masks(&masks);
        let mut info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses)
            .dependencies(&dependencies);
        if self.view_mask != 0 {
            info = info.push_next(&mut multiview);
        }
        let (gpu, views) = (self.gpu, [self.image.view]);
        // SAFETY: the infos borrow all they point to, and the image fits the pass.
        unsafe {
            let pass = gpu.device.create_render_pass(&info, None);
            self.render_pass = gpu.own(pass, ash::Device::destroy_render_pass);
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(self.render_pass)
                .attachments(&views)
                .width(self.image.extent.width)
                .height(self.image.extent.height)
                .layers(1);
            let framebuffer = gpu.device.create_framebuffer(&info, None);
            self.framebuffer = gpu.own(framebuffer, ash::Device::destroy_framebuffer);
        }
    }

    /// Another pipeline for this canvas, with the shader, topology and dynamic state of `config`.
    pub fn pipeline(&self, config: CanvasConfig<'_>, subpass: u32) -> vk::Pipeline {
        self.gpu.graphics_pipeline(PipelineConfig {
            topology: config.topology,
            primitive_restart: config.primitive_restart,
            extent: Some(self.image.extent),
            dynamic_states: config.dynamic_states,
            subpass: (!self.is_dynamic()).then_some((self.render_pass, subpass)),
            view_mask: self.view_mask,
            ..PipelineConfig::new(self.gpu.shader(config.wgsl))
        })
    }

    /// Records a whole pass of one inline subpass.
    pub fn pass(&self, cmd: vk::CommandBuffer, body: impl FnOnce()) {
        self.begin(cmd, Contents::Inline);
        body();
        self.end(cmd);
    }

    /// Begins a pass, ordered after earlier ones. Dynamic rendering takes one barrier for that.
    pub fn begin(&self, cmd: vk::CommandBuffer, contents: Contents) {
        if self.is_dynamic() {
            self.gpu.barrier(cmd);
            let flags = match contents {
                Contents::Inline => vk::RenderingFlags::empty(),
                Contents::Secondaries => vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS,
            };
            return self.begin_rendering(cmd, flags);
        }
        let clear = [vk::ClearValue::default()];
        let info = vk::RenderPassBeginInfo::default()
            .render_pass(self.render_pass)
            .framebuffer(self.framebuffer)
            .render_area(self.image.extent.into())
            .clear_values(&clear);
        // SAFETY: the rig's contract.
        unsafe {
            self.gpu
                .device
                .cmd_begin_render_pass(cmd, &info, contents.into());
        };
    }

    /// Begins dynamic rendering with any flags, and no barrier.
    pub fn begin_rendering(&self, cmd: vk::CommandBuffer, flags: vk::RenderingFlags) {
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(self.image.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let info = vk::RenderingInfo::default()
            .flags(flags)
            .render_area(self.image.extent.into())
            .layer_count(1)
            .view_mask(self.view_mask)
            .color_attachments(&colors);
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_begin_rendering(cmd, &info) };
    }

    pub fn next_subpass(&self, cmd: vk::CommandBuffer, contents: Contents) {
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_next_subpass(cmd, contents.into()) };
    }

    pub fn end(&self, cmd: vk::CommandBuffer) {
        // SAFETY: the rig's contract.
        unsafe {
            if self.is_dynamic() {
                self.gpu.device.cmd_end_rendering(cmd);
            } else {
                self.gpu.device.cmd_end_render_pass(cmd);
            }
        }
    }

    pub fn bind(&self, cmd: vk::CommandBuffer, pipeline: vk::Pipeline) {
        let point = vk::PipelineBindPoint::GRAPHICS;
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_bind_pipeline(cmd, point, pipeline) };
    }

    /// Draws one triangle in the first subpass.
    pub fn draw(&self, cmd: vk::CommandBuffer) {
        self.draw_in(cmd, 0, 3, 1);
    }

    /// Binds the subpass's pipeline, and draws.
    pub fn draw_in(&self, cmd: vk::CommandBuffer, subpass: usize, vertices: u32, instances: u32) {
        self.bind(cmd, self.pipelines[subpass]);
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_draw(cmd, vertices, instances, 0, 0) };
    }

    /// Records a new secondary that continues a subpass, which is 0 for dynamic rendering.
    pub fn record_secondary(
        &self,
        subpass: u32,
        usage: Usage,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default()
            .view_mask(self.view_mask)
            .color_attachment_formats(&[Image::FORMAT])
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let mut inheritance = vk::CommandBufferInheritanceInfo::default()
            .render_pass(self.render_pass)
            .subpass(subpass);
        if self.is_dynamic() {
            inheritance = inheritance.push_next(&mut rendering);
        }
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage.flags() | vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        let cmd = self.gpu.allocate_secondary(self.gpu.queue());
        // SAFETY: the command buffer is new, and `info` borrows all it points to.
        unsafe { self.gpu.device.begin_command_buffer(cmd, &info) }.unwrap();
        body(cmd);
        self.gpu.end(cmd);
        cmd
    }

    /// See [`Gpu::pixels`].
    pub fn pixels(&self) -> Vec<u32> {
        self.gpu.pixels(self.image)
    }
}
