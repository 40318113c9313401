//! What is drawn: a pattern, a stripe that moves, and a blit to the window.

use ash::vk::{self, Handle};
use gpu_allocator::MemoryLocation;
use gpu_allocator::vulkan::{
    AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc,
};
use testkit::rig::{Canvas, CanvasConfig, Gpu, Pending};
use tracing::instrument;

use crate::screen::{Target, present};

const SIZE: u32 = 128;
const STRIPE: vk::Extent2D = vk::Extent2D {
    width: 8,
    height: SIZE,
};
const LAYER: vk::ImageSubresourceLayers = vk::ImageSubresourceLayers {
    aspect_mask: vk::ImageAspectFlags::COLOR,
    mip_level: 0,
    base_array_layer: 0,
    layer_count: 1,
};

pub struct Scene<'a> {
    gpu: &'a Gpu,
    canvas: Canvas<'a>,
    stripe: vk::Buffer,
    step: u32,
}

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            canvas: gpu.canvas(CanvasConfig {
                size: SIZE,
                ..CanvasConfig::dynamic()
            }),
            stripe: white_pixels(gpu, STRIPE.width * STRIPE.height),

            step: 0,
        }
    }

    /// Renders a picture into each target, presents them together, and waits for the work.
    pub fn show(&mut self, targets: &[Target]) {
        let work: Vec<_> = targets.iter().map(|target| self.render(target)).collect();
        present(self.gpu, targets);
        for (cmd, pending) in work {
            pending.wait();
            self.gpu.free(cmd);
        }
    }

    fn render(&mut self, target: &Target) -> (vk::CommandBuffer, Pending<'a>) {
        self.step = (self.step + 1) % (SIZE - STRIPE.width);
        let gpu = self.gpu;
        let cmd = gpu.record(|cmd| self.picture(cmd, target));
        let submit = gpu
            .to(gpu.queue())
            .after(target.acquired, 0)
            .signal(target.rendered, 0);
        (cmd, submit.submit(&[cmd]))
    }

    #[instrument(skip_all, fields(gpu = cmd.as_raw()))]
    fn picture(&self, cmd: vk::CommandBuffer, target: &Target) {
        self.pattern(cmd);
        self.stripe(cmd);
        self.blit(cmd, target);
    }

    #[instrument(skip_all, fields(gpu = true))]
    fn pattern(&self, cmd: vk::CommandBuffer) {
        self.canvas.pass(cmd, || self.canvas.draw(cmd));
    }

    #[instrument(skip_all, fields(gpu = true))]
    fn stripe(&self, cmd: vk::CommandBuffer) {
        let (image, layout) = (
            self.canvas.image.handle,
            vk::ImageLayout::TRANSFER_DST_OPTIMAL,
        );
        let region = vk::BufferImageCopy::default()
            .image_subresource(LAYER)
            .image_offset(vk::Offset3D::default().x(self.step as i32))
            .image_extent(STRIPE.into());
        self.gpu
            .transition(cmd, image, (vk::ImageLayout::GENERAL, layout));
        // SAFETY: the stripe lies inside the image, and the buffer holds all of it.
        unsafe {
            self.gpu
                .device
                .cmd_copy_buffer_to_image(cmd, self.stripe, image, layout, &[region]);
        };
    }

    #[instrument(skip_all, fields(gpu = true, width = target.extent.width))]
    fn blit(&self, cmd: vk::CommandBuffer, target: &Target) {
        use vk::ImageLayout as Layout;
        let corners = |extent: vk::Extent2D| {
            let (x, y) = (extent.width as i32, extent.height as i32);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z: 1 }]
        };
        let region = vk::ImageBlit::default()
            .src_subresource(LAYER)
            .src_offsets(corners(self.canvas.image.extent))
            .dst_subresource(LAYER)
            .dst_offsets(corners(target.extent));
        let (gpu, source) = (self.gpu, self.canvas.image.handle);
        let (read, write) = (Layout::TRANSFER_SRC_OPTIMAL, Layout::TRANSFER_DST_OPTIMAL);
        gpu.transition(cmd, source, (write, read));
        gpu.transition(cmd, target.image, (Layout::UNDEFINED, write));
        // SAFETY: both images are in these layouts, and the regions are their extents.
        unsafe {
            gpu.device.cmd_blit_image(
                cmd,
                source,
                read,
                target.image,
                write,
                &[region],
                vk::Filter::NEAREST,
            );
        }
        gpu.transition(cmd, source, (read, Layout::GENERAL));
        gpu.transition(cmd, target.image, (write, Layout::PRESENT_SRC_KHR));
    }
}

/// A buffer from `gpu-allocator`, which takes the watched instance and device like any others.
fn white_pixels(gpu: &Gpu, count: u32) -> vk::Buffer {
    let mut allocator = Allocator::new(&AllocatorCreateDesc {
        instance: gpu.instance.clone(),
        device: gpu.device.clone(),
        physical_device: gpu.physical,
        debug_settings: Default::default(),
        buffer_device_address: false,
        allocation_sizes: Default::default(),
    })
    .unwrap();
    let info = vk::BufferCreateInfo::default()
        .size(4 * u64::from(count))
        .usage(vk::BufferUsageFlags::TRANSFER_SRC);
    // SAFETY: the memory is made to the buffer's requirements, and both go when the device is idle.
    unsafe {
        let buffer = gpu.device.create_buffer(&info, None).unwrap();
        let wanted = AllocationCreateDesc {
            name: "stripe",
            requirements: gpu.device.get_buffer_memory_requirements(buffer),
            location: MemoryLocation::CpuToGpu,
            linear: true,
            allocation_scheme: AllocationScheme::GpuAllocatorManaged,
        };
        let mut memory = allocator.allocate(&wanted).unwrap();
        memory.mapped_slice_mut().unwrap().fill(0xff);
        gpu.device
            .bind_buffer_memory(buffer, memory.memory(), memory.offset())
            .unwrap();
        gpu.defer(move |device| {
            device.destroy_buffer(buffer, None);
            allocator.free(memory).unwrap();
        });
        buffer
    }
}
