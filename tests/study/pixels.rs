//! A study never changes what is rendered, in any of its frames.

use crate::prelude::*;

const SIZE: u32 = 16;
const DEPTH: vk::Format = vk::Format::D32_SFLOAT;

/// Each instance covers another part of the image, at another depth and in another colour.
const LAYERS: &str = "
    struct Corner { @builtin(position) place: vec4<f32>, @location(0) @interpolate(flat) id: u32 }

    @vertex
    fn vertex(@builtin(vertex_index) index: u32, @builtin(instance_index) id: u32) -> Corner {
        let corner = vec2(f32(index & 1u), f32(index >> 1u)) * (1.5 + f32(id) * 0.5) - 1.0;
        return Corner(vec4(corner, 0.2 + f32(id) * 0.2, 1.0), id);
    }

    @fragment
    fn fragment(corner: Corner) -> @location(0) vec4<f32> {
        return vec4(f32(corner.id + 1u) / 4.0, 0.0, 0.0, 1.0);
    }";

fn depth_view(gpu: &Gpu) -> vk::ImageView {
    let extent = vk::Extent2D {
        width: SIZE,
        height: SIZE,
    };
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(DEPTH)
        .extent(extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT);
    let range = vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::DEPTH)
        .level_count(1)
        .layer_count(1);
    let (device, all) = (&gpu.device, vk::PipelineStageFlags::ALL_COMMANDS);
    // SAFETY: the image is new, and its memory is made to its requirements.
    unsafe {
        let image = gpu.own(device.create_image(&info, None), ash::Device::destroy_image);
        let needs = device.get_image_memory_requirements(image);
        device
            .bind_image_memory(image, gpu.memory(needs, Default::default()), 0)
            .unwrap();
        let barriers = [vk::ImageMemoryBarrier::default()
            .new_layout(vk::ImageLayout::GENERAL)
            .image(image)
            .subresource_range(range)];
        gpu.run(&[gpu.record(|cmd| {
            device.cmd_pipeline_barrier(cmd, all, all, Default::default(), &[], &[], &barriers);
        })]);
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(DEPTH)
            .subresource_range(range);
        gpu.own(
            device.create_image_view(&info, None),
            ash::Device::destroy_image_view,
        )
    }
}

/// It tests and writes depth, and takes its viewport and scissor as dynamic state.
fn depth_pipeline(gpu: &Gpu) -> vk::Pipeline {
    let stage = vk::PipelineShaderStageCreateInfo::default().module(gpu.shader(LAYERS));
    let stages = [
        stage.stage(vk::ShaderStageFlags::VERTEX).name(c"vertex"),
        stage
            .stage(vk::ShaderStageFlags::FRAGMENT)
            .name(c"fragment"),
    ];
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
        .depth_compare_op(vk::CompareOp::LESS);
    let blends = [vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let mut rendering = vk::PipelineRenderingCreateInfo::default()
        .color_attachment_formats(&[Image::FORMAT])
        .depth_attachment_format(DEPTH);
    // SAFETY: an empty layout is always valid.
    let layout = unsafe { gpu.device.create_pipeline_layout(&Default::default(), None) };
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
        .layout(gpu.own(layout, ash::Device::destroy_pipeline_layout))
        .push_next(&mut rendering);
    // SAFETY: `info` borrows all it points to.
    let made = unsafe {
        gpu.device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
    };
    gpu.own(Ok(made.unwrap()[0]), ash::Device::destroy_pipeline)
}

/// Studies the scene, and holds what each frame leaves against a frame from before the study.
fn study_unchanged(
    rig: &Rig,
    scene: impl Fn(vk::CommandBuffer),
    read: impl Fn() -> Vec<u32>,
) -> (Results, Vec<u32>) {
    rig.render(&scene);
    let expected = read();
    rig.profiler().end_frame();
    let results = run(
        rig.profiler(),
        Request::new().repeats(1).commands(true),
        || {
            rig.render(&scene);
            assert_eq!(read(), expected);
        },
    );
    (results, expected)
}

#[test]
fn splitting_a_pass_keeps_its_clear_its_state_and_depth_that_is_not_stored() {
    let rig = rig();
    let (image, depth, pipeline) = (
        rig.image(SIZE, SIZE, 1),
        depth_view(&rig),
        depth_pipeline(&rig),
    );
    let cleared = |view, value| {
        vk::RenderingAttachmentInfo::default()
            .image_view(view)
            .image_layout(vk::ImageLayout::GENERAL)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .clear_value(value)
    };
    let (mut blue, mut far) = (vk::ClearValue::default(), vk::ClearValue::default());
    blue.color.float32 = [0.0, 0.0, 1.0, 1.0];
    far.depth_stencil.depth = 1.0;
    let colors = [cleared(image.view, blue)];
    let depth = cleared(depth, far).store_op(vk::AttachmentStoreOp::DONT_CARE);
    let info = vk::RenderingInfo::default()
        .render_area(image.extent.into())
        .layer_count(1)
        .color_attachments(&colors)
        .depth_attachment(&depth);
    let viewport = vk::Viewport::default()
        .width(SIZE as f32)
        .height(SIZE as f32)
        .max_depth(1.0);
    let device = &rig.device;
    // SAFETY: the pipeline fits the pass, and its dynamic state is set.
    let scene = |cmd| unsafe {
        rig.barrier(cmd);
        device.cmd_begin_rendering(cmd, &info);
        device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, pipeline);
        device.cmd_set_viewport(cmd, 0, &[viewport]);
        device.cmd_set_scissor(cmd, 0, &[image.extent.into()]);
        // Nearest first, so that only the depth buffer keeps each from covering the last.
        for id in 0..3 {
            named("layer", || device.cmd_draw(cmd, 3, 1, 0, id));
        }
        device.cmd_end_rendering(cmd);
    };
    let (results, mut colours) = study_unchanged(&rig, scene, || rig.pixels(image));
    colours.sort_unstable();
    colours.dedup();
    assert_eq!(colours.len(), 4, "three layers and the background");
    assert_eq!(
        paths(&results, |row| row.get(Metric::EPC).is_ok()),
        ["layer", "layer/draw"].repeat(3)
    );
}

#[test]
fn passes_that_are_not_split_render_the_same() {
    let rig = rig();
    for config in [CanvasConfig::legacy(1), CanvasConfig::dynamic().views(2)] {
        let canvas = rig.canvas(CanvasConfig {
            wgsl: LAYERS,
            ..config
        });
        let scene = |cmd| {
            canvas.pass(cmd, || {
                named("all", || canvas.draw_in(cmd, 0, 3, 3));
                named("nearest", || canvas.draw(cmd));
            });
        };
        let (results, pixels) = study_unchanged(&rig, scene, || canvas.pixels());
        assert_ne!(pixels[0], 0);
        assert!(row(&results, "nearest").render_pass_epc().is_some());
    }
}

#[test]
fn dispatches_compute_the_same() {
    let rig = rig();
    let spinners = [rig.spinner(), rig.spinner()];
    let scene = |cmd| {
        rig.barrier(cmd);
        for (spinner, rounds) in spinners.iter().zip([5, 9]) {
            named("spin", || spinner.dispatch(cmd, 1, rounds));
        }
    };
    let read = || {
        spinners
            .iter()
            .flat_map(|spinner| rig.read(spinner.output))
            .collect()
    };
    let (_, words) = study_unchanged(&rig, scene, read);
    assert_ne!(words[..64], words[65..129]);
}
