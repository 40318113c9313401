//! Work for measuring overhead: small draws, in one pass of one command buffer.
//!
//! The `SAFETY` comments lean on the rig's contract.

use std::sync::Arc;

use ash::vk::{self, Handle};
use tracing::info_span;

use crate::rig::{CanvasConfig, Gpu, Image, Usage};

/// Timestamp queries of the application's own.
pub struct Queries {
    gpu: Arc<Gpu>,
    pool: vk::QueryPool,
    ticks: Vec<u64>,
}

impl Queries {
    pub fn new(gpu: &Arc<Gpu>, count: u32) -> Self {
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(count);
        // SAFETY: the device is alive.
        let pool = unsafe { gpu.device.create_query_pool(&info, None) };
        let queries = Self {
            pool: gpu.own(pool, ash::Device::destroy_query_pool),
            gpu: gpu.clone(),
            ticks: vec![0; count as usize],
        };
        queries.reset();
        queries
    }

    #[inline]
    pub fn write(&self, cmd: vk::CommandBuffer, query: u32) {
        let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
        // SAFETY: the rig's contract.
        unsafe { (self.gpu.device).cmd_write_timestamp(cmd, stage, self.pool, query) };
    }

    pub fn reset(&self) {
        // SAFETY: the rig's contract.
        unsafe { (self.gpu.device).reset_query_pool(self.pool, 0, self.ticks.len() as u32) };
    }

    /// Reads and resets them all, once the work that wrote them is done.
    pub fn take(&mut self) -> &[u64] {
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
        // SAFETY: the rig's contract.
        unsafe { (self.gpu.device).get_query_pool_results(self.pool, 0, &mut self.ticks, flags) }
            .unwrap();
        self.reset();
        &self.ticks
    }

    /// Takes the nanoseconds from the first query to the second.
    pub fn take_interval(&mut self) -> f64 {
        let period = f64::from(self.gpu.properties.limits.timestamp_period);
        let ticks = self.take();
        ticks[1].wrapping_sub(ticks[0]) as f64 * period
    }
}

/// A command buffer with a pool and a fence of its own. Nothing here allocates once it is made.
pub struct Stage {
    pub gpu: Arc<Gpu>,
    pub cmd: vk::CommandBuffer,
    fence: vk::Fence,
    image: Image,
    pipeline: vk::Pipeline,
}

impl Stage {
    pub fn new(gpu: &Arc<Gpu>) -> Self {
        let canvas = gpu.canvas(CanvasConfig::dynamic());
        Self::drawing(gpu, canvas.image, canvas.pipelines[0])
    }

    /// Another command buffer for the same image.
    pub fn sibling(&self) -> Self {
        Self::drawing(&self.gpu, self.image, self.pipeline)
    }

    fn drawing(gpu: &Arc<Gpu>, image: Image, pipeline: vk::Pipeline) -> Self {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(gpu.queue().family);
        // SAFETY: the family is the device's.
        let pool = unsafe { gpu.device.create_command_pool(&info, None) };
        let pool = gpu.own(pool, ash::Device::destroy_command_pool);
        // SAFETY: the device is alive.
        let fence = unsafe { gpu.device.create_fence(&Default::default(), None) };
        Self {
            cmd: gpu.allocate_from(pool, gpu.queue(), vk::CommandBufferLevel::PRIMARY),
            fence: gpu.own(fence, ash::Device::destroy_fence),
            gpu: gpu.clone(),
            image,
            pipeline,
        }
    }

    /// Records the command buffer anew, as one pass.
    pub fn record(&self, usage: Usage, draws: impl FnOnce()) {
        self.gpu.record_into(self.cmd, usage, |_| self.pass(draws));
    }

    pub fn pass(&self, draws: impl FnOnce()) {
        let colors = [vk::RenderingAttachmentInfo::default()
            .image_view(self.image.view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)];
        let info = vk::RenderingInfo::default()
            .render_area(self.image.extent.into())
            .layer_count(1)
            .color_attachments(&colors);
        let (device, cmd) = (&self.gpu.device, self.cmd);
        self.gpu.barrier(cmd);
        // SAFETY: the rig's contract.
        unsafe {
            device.cmd_begin_rendering(cmd, &info);
            device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, self.pipeline);
            draws();
            device.cmd_end_rendering(cmd);
        }
    }

    /// One triangle of 256 pixels.
    #[inline]
    pub fn draw(&self) {
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.cmd_draw(self.cmd, 3, 1, 0, 0) };
    }

    #[inline(never)]
    pub fn draws(&self, count: u32) {
        (0..count).for_each(|_| self.draw());
    }

    /// Draws, each in a span with a `gpu` field.
    #[inline(never)]
    pub fn spans(&self, count: u32) {
        for _ in 0..count {
            let _span = info_span!("draw", gpu = self.cmd.as_raw()).entered();
            self.draw();
        }
    }

    pub fn submit(&self) {
        let cmds = [self.cmd];
        self.submit_batch(vk::SubmitInfo::default().command_buffers(&cmds));
    }

    /// Submits with this stage's fence. Only one thread submits.
    pub fn submit_batch(&self, batch: vk::SubmitInfo<'_>) {
        let queue = self.gpu.queue().handle;
        // SAFETY: the rig's contract.
        unsafe { self.gpu.device.queue_submit(queue, &[batch], self.fence) }.unwrap();
    }

    pub fn wait(&self) {
        let (device, fences) = (&self.gpu.device, [self.fence]);
        // SAFETY: the fence has been submitted.
        unsafe {
            device.wait_for_fences(&fences, true, u64::MAX).unwrap();
            device.reset_fences(&fences).unwrap();
        }
    }
}
