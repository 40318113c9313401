//! The scene's images and buffers, and the commands that use them. Nothing here profiles.

mod create;

use std::ops::Range;

use ash::vk;
use testkit::rig::{Buffer, Gpu, Image};

pub const IN_FLIGHT: usize = 2;
/// The ground, and a grid on it.
pub const BOXES: u32 = 1 + 7 * 7;
const LIGHTS: u32 = 4;
/// The lights' paths repeat after this many frames.
const LIGHT_STEPS: u32 = 240;
/// A place and a colour, each a `vec4`.
const LIGHT_SIZE: u32 = 32;

/// A frame's number.
#[derive(Clone, Copy)]
pub struct Step(pub u64);

impl Step {
    pub fn slot(self) -> usize {
        self.0 as usize % IN_FLIGHT
    }
}

pub struct Pipelines {
    pub animate: vk::Pipeline,
    pub shadow: vk::Pipeline,
    pub g_buffer: vk::Pipeline,
    pub lighting: vk::Pipeline,
    pub bloom: vk::Pipeline,
    pub tonemap: vk::Pipeline,
}

/// What other queues write while the frame before is still being drawn.
struct Slot {
    lights: Buffer,
    set: vk::DescriptorSet,
}

pub struct Scene<'a> {
    pub gpu: &'a Gpu,
    pub pipelines: Pipelines,
    pub shadow_maps: [Image; 2],
    pub depth: Image,
    pub albedo: Image,
    pub normal: Image,
    pub output: Image,
    light_paths: Buffer,
    layout: vk::PipelineLayout,
    slots: [Slot; IN_FLIGHT],
}

impl Scene<'_> {
    /// The picture's width and height, divided.
    pub fn size(&self, divisor: u32) -> [u32; 2] {
        let extent = self.output.extent;
        [extent.width / divisor, extent.height / divisor]
    }

    pub fn copy_lights(&self, cmd: vk::CommandBuffer, step: Step) {
        let to = self.slots[step.slot()].lights;
        let region = vk::BufferCopy::default()
            .src_offset(step.0 % u64::from(LIGHT_STEPS) * to.size)
            .size(to.size);
        let device = &self.gpu.device;
        self.gpu.barrier(cmd);
        // SAFETY: `cmd` is recording, and the region lies in both buffers.
        unsafe { device.cmd_copy_buffer(cmd, self.light_paths.handle, to.handle, &[region]) };
    }

    /// Runs one invocation per item, after all that came before.
    pub fn dispatch(
        &self,
        cmd: vk::CommandBuffer,
        step: Step,
        pipeline: vk::Pipeline,
        items: [u32; 2],
    ) {
        let [x, y] = items.map(|items| items.div_ceil(8));
        self.gpu.barrier(cmd);
        self.bind(cmd, vk::PipelineBindPoint::COMPUTE, pipeline, step, 0);
        // SAFETY: `cmd` is recording outside a pass, with all that the shader uses bound.
        unsafe { self.gpu.device.cmd_dispatch(cmd, x, y, 1) };
    }

    /// Clears the images, and draws to them after all that came before.
    pub fn pass(
        &self,
        cmd: vk::CommandBuffer,
        colors: &[Image],
        depth: Image,
        draw: impl FnOnce(),
    ) {
        let attach = |image: &Image| {
            vk::RenderingAttachmentInfo::default()
                .image_view(image.view)
                .image_layout(vk::ImageLayout::GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
        };
        let colors: Vec<_> = colors.iter().map(attach).collect();
        let (area, depth) = (vk::Rect2D::from(depth.extent), attach(&depth));
        let info = vk::RenderingInfo::default()
            .render_area(area)
            .layer_count(1)
            .color_attachments(&colors)
            .depth_attachment(&depth);
        let viewport = vk::Viewport::default()
            .width(area.extent.width as f32)
            .height(area.extent.height as f32)
            .max_depth(1.0);
        let device = &self.gpu.device;
        self.gpu.barrier(cmd);
        // SAFETY: `cmd` is recording outside a pass, and the images are of one size.
        unsafe {
            device.cmd_begin_rendering(cmd, &info);
            device.cmd_set_viewport(cmd, 0, &[viewport]);
            device.cmd_set_scissor(cmd, 0, &[area]);
            draw();
            device.cmd_end_rendering(cmd);
        }
    }

    pub fn draw(
        &self,
        cmd: vk::CommandBuffer,
        step: Step,
        pipeline: vk::Pipeline,
        cascade: u32,
        boxes: Range<u32>,
    ) {
        let (device, count) = (&self.gpu.device, boxes.end - boxes.start);
        self.bind(
            cmd,
            vk::PipelineBindPoint::GRAPHICS,
            pipeline,
            step,
            cascade,
        );
        // SAFETY: `cmd` is inside a pass that fits the pipeline.
        unsafe { device.cmd_draw(cmd, 36 * count, 1, 36 * boxes.start, 0) };
    }

    fn bind(
        &self,
        cmd: vk::CommandBuffer,
        point: vk::PipelineBindPoint,
        pipeline: vk::Pipeline,
        step: Step,
        cascade: u32,
    ) {
        let seconds = (step.0 % 216_000) as f32 / 60.0;
        let constants = [seconds.to_ne_bytes(), cascade.to_ne_bytes()];
        let (device, set) = (&self.gpu.device, self.slots[step.slot()].set);
        // SAFETY: `cmd` is recording, and all pipelines share the layout.
        unsafe {
            device.cmd_bind_pipeline(cmd, point, pipeline);
            device.cmd_bind_descriptor_sets(cmd, point, self.layout, 0, &[set], &[]);
            let stages = vk::ShaderStageFlags::ALL;
            device.cmd_push_constants(cmd, self.layout, stages, 0, constants.as_flattened());
        }
    }
}
