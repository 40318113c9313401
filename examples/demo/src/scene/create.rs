//! Creates the scene's Vulkan objects.

use std::f32::consts::TAU;

use ash::vk::{self, DescriptorType as Kind};
use testkit::rig::{Depth, PipelineConfig};

use super::*;

const WIDTH: u32 = 256;
const HEIGHT: u32 = 144;
const SHADOW_SIZE: u32 = 256;
/// Nearer is greater.
const DEPTH: Depth = Depth {
    format: vk::Format::D16_UNORM,
    compare: vk::CompareOp::GREATER,
};
/// The kinds of descriptor in the order of their bindings, each with its count.
const BINDINGS: [(Kind, u32); 3] = [
    (Kind::STORAGE_BUFFER, 2),
    (Kind::SAMPLED_IMAGE, 3),
    (Kind::STORAGE_IMAGE, 5),
];

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        let shadow_maps = [(); 2].map(|()| gpu.depth_image(DEPTH.format, SHADOW_SIZE, SHADOW_SIZE));
        let depth = gpu.depth_image(DEPTH.format, WIDTH, HEIGHT);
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
        let module = gpu.shader(include_str!("shaders.wgsl"));
        let compute = |name| gpu.compute_pipeline(module, name, layout);
        let graphics = |vertex, fragment, colors| {
            gpu.graphics_pipeline(PipelineConfig {
                vertex,
                fragment,
                colors,
                layout: Some(layout),
                depth: Some(DEPTH),
                ..PipelineConfig::new(module)
            })
        };
        Self {
            gpu,
            pipelines: Pipelines {
                animate: compute(c"animate"),
                shadow: graphics(c"shadow_vertex", None, 0),
                g_buffer: graphics(c"surface_vertex", Some(c"surface_fragment"), 2),
                lighting: compute(c"lighting"),
                bloom: compute(c"bloom"),
                tonemap: compute(c"tonemap"),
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
