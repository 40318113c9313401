//! Low-latency pacing, which wants the present's number on every batch.

use ash::vk;
use testkit::scripted::{App, Gpu};

use crate::{ONCE, SCENE, scene};

#[test]
fn the_profilers_batch_belongs_to_the_same_present_as_the_applications() {
    let app = App::new(Gpu::default());
    let (queue, fence) = (app.queue(0, 0), vk::Fence::null());
    let [mut first, mut second] =
        [7, 8].map(|id| vk::LatencySubmissionPresentIdNV::default().present_id(id));

    let buffers = [app.primary(0).record(ONCE, scene).handle];
    let batch = vk::SubmitInfo::default()
        .command_buffers(&buffers)
        .push_next(&mut first);
    // SAFETY: the batch is valid.
    unsafe { app.device.queue_submit(queue, &[batch], fence) }.unwrap();

    let cmd = app.primary(0).record(ONCE, scene).handle;
    let infos = [vk::CommandBufferSubmitInfo::default().command_buffer(cmd)];
    let batch = vk::SubmitInfo2::default()
        .command_buffer_infos(&infos)
        .push_next(&mut second);
    // SAFETY: the batch is valid.
    unsafe { app.device.queue_submit2(queue, &[batch], fence) }.unwrap();

    app.wait_idle().unwrap();
    assert_eq!(app.seen.paths(), SCENE.repeat(2));
    assert_eq!(app.driver.present_ids(), [Some(7), Some(8)]);
}
