//! Creates the scene's Vulkan objects.

use std::f32::consts::TAU;
use std::ffi::CStr;

use ash::vk::{self, DescriptorType as Kind};

use super::*;

const WIDTH: u32 = 256;
const HEIGHT: u32 = 144;
const SHADOW_SIZE: u32 = 256;
const DEPTH: vk::Format = vk::Format::D16_UNORM;
/// The kinds of descriptor in the order of their bindings, each with its count.
const BINDINGS: [(Kind, u32); 3] = [
    (Kind::STORAGE_BUFFER, 2),
    (Kind::SAMPLED_IMAGE, 3),
    (Kind::STORAGE_IMAGE, 5),
];

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let shadow_maps = [(); 2].map(|()| depth_image(gpu, SHADOW_SIZE, SHADOW_SIZE));
        let depth = depth_image(gpu, WIDTH, HEIGHT);
        let [albedo, normal, lit, output] = [(); 4].map(|()| gpu.image(WIDTH, HEIGHT, 1));
        let glow = gpu.image(WIDTH / 4, HEIGHT / 4, 1);
        let [near, far] = shadow_maps;
        let images = [near, far, depth, albedo, normal, lit, glow, output];

        let (set_layout, layout) = layouts(gpu);
        let slots = std::array::from_fn(|_| {
            let boxes = gpu.buffer((BOXES * 32).into());
            let lights = gpu.buffer((LIGHTS * LIGHT_SIZE).into());
            let set = descriptor_set(gpu, set_layout, &[boxes, lights], &images);
            Slot { lights, set }
        });
        let shaders = Shaders {
            gpu,
            module: gpu.shader(include_str!("shaders.wgsl")),
            layout,
        };
        Self {
            gpu,
            pipelines: Pipelines {
                animate: shaders.compute(c"animate"),
                shadow: shaders.graphics(c"shadow_vertex", None),
                g_buffer: shaders.graphics(c"surface_vertex", Some(c"surface_fragment")),
                lighting: shaders.compute(c"lighting"),
                bloom: shaders.compute(c"bloom"),
                tonemap: shaders.compute(c"tonemap"),
            },
            shadow_maps,
            depth,
            albedo,
            normal,
            output,
            light_paths: gpu.buffer_of(&light_paths()),
            layout,
            slots,
        }
    }
}

fn light_paths() -> Vec<u32> {
    let light = |index: u32| {
        let hue = (index % LIGHTS) as f32 / LIGHTS as f32 * TAU;
        let angle = hue + (index / LIGHTS) as f32 / LIGHT_STEPS as f32 * TAU;
        let [r, g, b] = [0.0, 2.1, 4.2].map(|phase| 2.0 + 2.0 * (hue + phase).cos());
        [4.0 * angle.cos(), 1.8, 4.0 * angle.sin(), 0.0, r, g, b, 0.0].map(f32::to_bits)
    };
    (0..LIGHTS * LIGHT_STEPS).flat_map(light).collect()
}

fn depth_image(gpu: &Gpu, width: u32, height: u32) -> Image {
    let extent = vk::Extent2D { width, height };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(DEPTH)
        .extent(extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT | vk::ImageUsageFlags::SAMPLED);
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::DEPTH)
        .level_count(1)
        .layer_count(1);
    let device = &gpu.device;
    // SAFETY: the image is new, and its memory is made to its requirements.
    unsafe {
        let handle = gpu.own(device.create_image(&info, None), ash::Device::destroy_image);
        let needs = device.get_image_memory_requirements(handle);
        let memory = gpu.memory(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL);
        device.bind_image_memory(handle, memory, 0).unwrap();

        let barriers = [vk::ImageMemoryBarrier2::default()
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .new_layout(vk::ImageLayout::GENERAL)
            .image(handle)
            .subresource_range(range)];
        let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
        gpu.run(&[gpu.record(|cmd| device.cmd_pipeline_barrier2(cmd, &dependency))]);

        let info = vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(DEPTH)
            .subresource_range(range);
        let view = device.create_image_view(&info, None);
        Image {
            handle,
            view: gpu.own(view, ash::Device::destroy_image_view),
            extent,
            layers: 1,
        }
    }
}

fn kinds() -> impl Iterator<Item = (u32, Kind)> {
    let each = |(kind, count)| std::iter::repeat_n(kind, count as usize);
    (0..).zip(BINDINGS.into_iter().flat_map(each))
}

fn layouts(gpu: &Gpu) -> (vk::DescriptorSetLayout, vk::PipelineLayout) {
    let stages = vk::ShaderStageFlags::ALL;
    let binding = |(binding, kind)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(stages)
    };
    let bindings: Vec<_> = kinds().map(binding).collect();
    let constants = [vk::PushConstantRange::default().stage_flags(stages).size(8)];
    // SAFETY: the infos borrow all they point to.
    unsafe {
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set = gpu.device.create_descriptor_set_layout(&info, None);
        let sets = [gpu.own(set, ash::Device::destroy_descriptor_set_layout)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&sets)
            .push_constant_ranges(&constants);
        let layout = gpu.device.create_pipeline_layout(&info, None);
        (
            sets[0],
            gpu.own(layout, ash::Device::destroy_pipeline_layout),
        )
    }
}

fn descriptor_set(
    gpu: &Gpu,
    layout: vk::DescriptorSetLayout,
    buffers: &[Buffer],
    images: &[Image],
) -> vk::DescriptorSet {
    let size = |(kind, count)| {
        vk::DescriptorPoolSize::default()
            .ty(kind)
            .descriptor_count(count)
    };
    let (device, sizes, layouts) = (&gpu.device, BINDINGS.map(size), [layout]);
    // SAFETY: the infos borrow all they point to, and the resources fit their bindings.
    unsafe {
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let pool = device.create_descriptor_pool(&info, None);
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(gpu.own(pool, ash::Device::destroy_descriptor_pool))
            .set_layouts(&layouts);
        let set = device.allocate_descriptor_sets(&info).unwrap()[0];
        for (binding, kind) in kinds() {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(binding)
                .descriptor_type(kind);
            if let Some(buffer) = buffers.get(binding as usize) {
                let info = vk::DescriptorBufferInfo::default()
                    .buffer(buffer.handle)
                    .range(vk::WHOLE_SIZE);
                device.update_descriptor_sets(&[write.buffer_info(&[info])], &[]);
            } else {
                let info = vk::DescriptorImageInfo::default()
                    .image_view(images[binding as usize - buffers.len()].view)
                    .image_layout(vk::ImageLayout::GENERAL);
                device.update_descriptor_sets(&[write.image_info(&[info])], &[]);
            }
        }
        set
    }
}

struct Shaders<'a> {
    gpu: &'a Gpu,
    module: vk::ShaderModule,
    layout: vk::PipelineLayout,
}

impl Shaders<'_> {
    fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        name: &'static CStr,
    ) -> vk::PipelineShaderStageCreateInfo<'static> {
        vk::PipelineShaderStageCreateInfo::default()
            .stage(stage)
            .module(self.module)
            .name(name)
    }

    fn compute(&self, name: &'static CStr) -> vk::Pipeline {
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(self.stage(vk::ShaderStageFlags::COMPUTE, name))
            .layout(self.layout);
        let (gpu, cache) = (self.gpu, vk::PipelineCache::null());
        // SAFETY: the shader fits the layout.
        let made = unsafe { gpu.device.create_compute_pipelines(cache, &[info], None) };
        gpu.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }

    /// Draws depth, and with a fragment shader two colours. Nearer is greater.
    fn graphics(&self, vertex: &'static CStr, fragment: Option<&'static CStr>) -> vk::Pipeline {
        let mut stages = vec![self.stage(vk::ShaderStageFlags::VERTEX, vertex)];
        stages.extend(fragment.map(|name| self.stage(vk::ShaderStageFlags::FRAGMENT, name)));
        let formats = vec![Image::FORMAT; fragment.map_or(0, |_| 2)];
        let input = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewport_count(1)
            .scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(true)
            .depth_write_enable(true)
            .depth_compare_op(vk::CompareOp::GREATER);
        let opaque = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![opaque; formats.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&formats)
            .depth_attachment_format(DEPTH);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(self.layout)
            .push_next(&mut rendering);
        let (gpu, cache) = (self.gpu, vk::PipelineCache::null());
        // SAFETY: `info` borrows all it points to, and the shaders fit the layout.
        let made = unsafe { gpu.device.create_graphics_pipelines(cache, &[info], None) };
        gpu.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
    }
}
