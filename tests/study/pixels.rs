//! A study never changes what is rendered, in any of its frames.

use crate::prelude::*;

const SIZE: u32 = 16;
const DEPTH: Depth = Depth {
    format: vk::Format::D32_SFLOAT,
    compare: vk::CompareOp::LESS,
};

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
    let image = rig.image(SIZE, SIZE, 1);
    let depth = rig.depth_image(DEPTH.format, SIZE, SIZE).view;
    let pipeline = rig.graphics_pipeline(PipelineConfig {
        depth: Some(DEPTH),
        ..PipelineConfig::new(rig.shader(LAYERS))
    });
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
