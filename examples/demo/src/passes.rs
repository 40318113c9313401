//! The frame's passes. All that profiles them is their spans.

use ash::vk::{self, Handle};
use tracing::{info_span, instrument};

use super::scene::{BOXES, Scene, Step};

#[instrument(name = "upload lights", skip_all, fields(gpu = cmd.as_raw()))]
pub fn upload(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    scene.copy_lights(cmd, step);
}

#[instrument(skip_all, fields(gpu = cmd.as_raw(), boxes = BOXES))]
pub fn animate(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    scene.dispatch(cmd, step, scene.pipelines.animate, [BOXES, 1]);
}

#[instrument(skip_all, fields(gpu = cmd.as_raw(), gpu.color = 0x5070a0))]
pub fn shadow(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    for (cascade, map) in (0..).zip(scene.shadow_maps) {
        let _cascade = info_span!("cascade", gpu = true, cascade).entered();
        scene.pass(cmd, &[], map, || {
            scene.draw(cmd, step, scene.pipelines.shadow, cascade, 1..BOXES);
        });
    }
}

#[instrument(name = "g-buffer", skip_all, fields(gpu = cmd.as_raw(), gpu.color = 0x50a070))]
pub fn g_buffer(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    scene.pass(cmd, &[scene.albedo, scene.normal], scene.depth, || {
        for (name, boxes) in [("boxes", 1..BOXES), ("ground", 0..1)] {
            let _group = info_span!("draw group", gpu = true, gpu.name = name).entered();
            scene.draw(cmd, step, scene.pipelines.g_buffer, 0, boxes);
        }
    });
}

#[instrument(skip_all, fields(gpu = cmd.as_raw(), gpu.color = 0xc0a040))]
pub fn lighting(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    scene.dispatch(cmd, step, scene.pipelines.lighting, scene.size(1));
}

#[instrument(skip_all, fields(gpu = cmd.as_raw(), gpu.color = 0xa060a0))]
pub fn post(scene: &Scene<'_>, cmd: vk::CommandBuffer, step: Step) {
    info_span!("bloom", gpu = true)
        .in_scope(|| scene.dispatch(cmd, step, scene.pipelines.bloom, scene.size(4)));
    info_span!("tonemap", gpu = true)
        .in_scope(|| scene.dispatch(cmd, step, scene.pipelines.tonemap, scene.size(1)));
}
