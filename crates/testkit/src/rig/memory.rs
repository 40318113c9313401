//! Buffers and images, with read-back.

use ash::vk;

use super::Gpu;

/// A host-visible buffer for any common use, on any queue.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    pub handle: vk::Buffer,
    pub size: u64,
    memory: vk::DeviceMemory,
}

/// An image with a view of all its layers. It is always in the `GENERAL` layout.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub extent: vk::Extent2D,
    pub layers: u32,
}

impl Image {
    /// The format of every colour image.
    pub const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
}

impl Gpu {
    /// Memory that lives until teardown.
    pub fn memory(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> vk::DeviceMemory {
        // SAFETY: the physical device is the instance's.
        let all = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical)
        };
        let (index, _) = (0..)
            .zip(all.memory_types_as_slice())
            .find(|(index, kind)| {
                needs.memory_type_bits & (1 << index) != 0 && kind.property_flags.contains(flags)
            })
            .expect("no memory type fits");
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index);
        // SAFETY: the type is the device's.
        let memory = unsafe { self.device.allocate_memory(&info, None) };
        self.own(memory, ash::Device::free_memory)
    }

    /// A buffer of `size` bytes, zeroed.
    pub fn buffer(&self, size: u64) -> Buffer {
        use vk::BufferUsageFlags as Use;
        let mut families: Vec<_> = self.queues.iter().map(|queue| queue.family).collect();
        families.dedup();
        let mut info = vk::BufferCreateInfo::default().size(size).usage(
            Use::TRANSFER_SRC
                | Use::TRANSFER_DST
                | Use::STORAGE_BUFFER
                | Use::UNIFORM_BUFFER
                | Use::INDEX_BUFFER
                | Use::VERTEX_BUFFER
                | Use::INDIRECT_BUFFER,
        );
        if families.len() > 1 {
            info = info
                .sharing_mode(vk::SharingMode::CONCURRENT)
                .queue_family_indices(&families);
        }
        let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer is new, and its memory is made to its requirements.
        let buffer = unsafe {
            let handle = self.device.create_buffer(&info, None);
            let handle = self.own(handle, ash::Device::destroy_buffer);
            let memory = self.memory(self.device.get_buffer_memory_requirements(handle), host);
            self.device.bind_buffer_memory(handle, memory, 0).unwrap();
            Buffer {
                handle,
                size,
                memory,
            }
        };
        self.mapped(buffer, |words| words.fill(0));
        buffer
    }

    /// A buffer that holds the words.
    pub fn buffer_of(&self, words: &[u32]) -> Buffer {
        let buffer = self.buffer(size_of_val(words) as u64);
        self.mapped(buffer, |mapped| mapped.copy_from_slice(words));
        buffer
    }

    /// The buffer's words, once the graphics queue has finished what was submitted.
    pub fn read(&self, buffer: Buffer) -> Vec<u32> {
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        let (from, to) = (
            vk::PipelineStageFlags::ALL_COMMANDS,
            vk::PipelineStageFlags::HOST,
        );
        // SAFETY: the command buffer is recording.
        self.render(|cmd| unsafe {
            self.device
                .cmd_pipeline_barrier(cmd, from, to, Default::default(), &memory, &[], &[]);
        });
        self.mapped(buffer, |words| words.to_vec())
    }

    fn mapped<R>(&self, buffer: Buffer, body: impl FnOnce(&mut [u32]) -> R) -> R {
        // SAFETY: the rig's contract; the mapping is aligned, coherent and as long as the buffer.
        unsafe {
            let start = self
                .device
                .map_memory(buffer.memory, 0, vk::WHOLE_SIZE, Default::default())
                .unwrap();
            let result = body(std::slice::from_raw_parts_mut(
                start.cast(),
                buffer.size as usize / 4,
            ));
            self.device.unmap_memory(buffer.memory);
            result
        }
    }

    /// An image to draw to, sample, store to and copy. Making it takes one submission.
    pub fn image(&self, width: u32, height: u32, layers: u32) -> Image {
        use vk::ImageUsageFlags as Use;
        let copies = Use::TRANSFER_SRC | Use::TRANSFER_DST;
        let usage = Use::COLOR_ATTACHMENT | Use::SAMPLED | Use::STORAGE | copies;
        let (extent, aspect) = (vk::Extent2D { width, height }, vk::ImageAspectFlags::COLOR);
        self.create_image(Image::FORMAT, aspect, usage, extent, layers)
    }

    /// A depth image to draw to and sample. Making it takes one submission.
    pub fn depth_image(&self, format: vk::Format, width: u32, height: u32) -> Image {
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED;
        let (extent, aspect) = (vk::Extent2D { width, height }, vk::ImageAspectFlags::DEPTH);
        self.create_image(format, aspect, usage, extent, 1)
    }

    fn create_image(
        &self,
        format: vk::Format,
        aspect: vk::ImageAspectFlags,
        usage: vk::ImageUsageFlags,
        extent: vk::Extent2D,
        layers: u32,
    ) -> Image {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage);
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(1)
            .layer_count(layers);
        let view_type = match layers {
            1 => vk::ImageViewType::TYPE_2D,
            _ => vk::ImageViewType::TYPE_2D_ARRAY,
        };
        let device = &self.device;
        // SAFETY: the image is new, and its memory is made to its requirements.
        unsafe {
            let handle = self.own(device.create_image(&info, None), ash::Device::destroy_image);
            let needs = device.get_image_memory_requirements(handle);
            let memory = self.memory(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
            device.bind_image_memory(handle, memory, 0).unwrap();
            let info = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(view_type)
                .format(format)
                .subresource_range(range);
            let view = device.create_image_view(&info, None);
            let view = self.own(view, ash::Device::destroy_image_view);
            let image = Image {
                handle,
                view,
                extent,
                layers,
            };
            let layouts = (vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
            self.render(|cmd| self.transition_aspect(cmd, handle, aspect, layouts));
            image
        }
    }

    /// A full barrier that takes a colour image from one layout to another.
    pub fn transition(
        &self,
        cmd: vk::CommandBuffer,
        image: vk::Image,
        layouts: (vk::ImageLayout, vk::ImageLayout),
    ) {
        self.transition_aspect(cmd, image, vk::ImageAspectFlags::COLOR, layouts);
    }

    fn transition_aspect(
        &self,
        cmd: vk::CommandBuffer,
        image: vk::Image,
        aspect: vk::ImageAspectFlags,
        (old, new): (vk::ImageLayout, vk::ImageLayout),
    ) {
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(1)
            .layer_count(vk::REMAINING_ARRAY_LAYERS);
        let images = [vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(old)
            .new_layout(new)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image)
            .subresource_range(range)];
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the rig's contract.
        unsafe {
            self.device
                .cmd_pipeline_barrier(cmd, all, all, Default::default(), &[], &[], &images);
        }
    }

    /// A colour image's pixels as `0xAABBGGRR`, row by row and layer by layer.
    pub fn pixels(&self, image: Image) -> Vec<u32> {
        let vk::Extent2D { width, height } = image.extent;
        let buffer = self.buffer(u64::from(width * height * image.layers) * 4);
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(image.layers);
        let region = [vk::BufferImageCopy::default()
            .image_subresource(layers)
            .image_extent(image.extent.into())];
        self.render(|cmd| {
            let layout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
            self.transition(cmd, image.handle, (vk::ImageLayout::GENERAL, layout));
            // SAFETY: the rig's contract; the buffer is as large as the image.
            unsafe {
                self.device.cmd_copy_image_to_buffer(
                    cmd,
                    image.handle,
                    layout,
                    buffer.handle,
                    &region,
                );
            }
            self.transition(cmd, image.handle, (layout, vk::ImageLayout::GENERAL));
        });
        self.read(buffer)
    }
}
