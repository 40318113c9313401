//! Several queues, of several kinds, that do not all keep up.

use ash::vk;
use testkit::scripted::{App, Family, Gpu};
use testkit::wait_until;
use tracing_vulkan::{Error, Frame, GpuLayer, LossReason, QueueKind};

use crate::{ANYWHERE, ONCE, SCENE, ms, scene};

fn names(frame: &Frame) -> Vec<(&str, bool)> {
    Vec::from_iter(frame.zones().map(|zone| (zone.name(), zone.is_late())))
}

#[test]
fn each_queue_has_its_own_zones_and_they_overlap_in_time() {
    let families = [
        Family::GRAPHICS.queues(2),
        Family::COMPUTE,
        Family::TRANSFER,
    ];
    let app = App::new(Gpu::default().families(&families));
    for (family, index) in [(0, 0), (0, 1), (1, 0), (2, 0)] {
        let cmd = app.primary(family).record(ONCE, scene);
        app.submit2(app.queue(family, index), &[cmd]).unwrap();
    }
    app.seen.profiler.end_frame();

    assert_eq!(app.seen.paths(), SCENE.repeat(4));
    app.assert_true_times(App::CALIBRATED);
    let frames = app.seen.received();
    let queues = Vec::from_iter(frames.iter().flat_map(Frame::queues));
    let kinds = Vec::from_iter(queues.iter().map(|queue| queue.kind()));
    use QueueKind::{Compute, Graphics, Transfer};
    assert_eq!(kinds, [Graphics, Graphics, Compute, Transfer]);
    let distinct = std::collections::BTreeSet::from_iter(queues.iter().map(|q| q.name()));
    assert_eq!(distinct.len(), 4, "{distinct:?}");
}

#[test]
fn a_stalled_queue_holds_up_the_others_only_for_the_stall_timeout() {
    for gpu in [Gpu::default(), Gpu::vulkan(1)] {
        let gpu = gpu.families(&[Family::GRAPHICS, Family::COMPUTE]);
        let app = App::with(gpu, GpuLayer::builder().stall_timeout(ms(1000)), |_| {});
        app.driver.stall(app.queue(1, 0));
        app.run(1, |cmd| cmd.zone("stuck", 100));
        for _ in 0..2 {
            app.run(0, |cmd| cmd.zone("free", 100));
            app.seen.profiler.end_frame();
        }

        // The free zones are resolved before their frames' time is nearly up.
        app.advance(ms(10));
        // The rest is left to the frame thread's own timer, which a skip would stand in for.
        app.advance(ms(940));
        wait_until("both frames", || app.seen.received().len() >= 2);
        let frames = app.seen.received();
        assert!(app.clock.now() - frames[0].cpu_end() >= ms(1000));
        let [.., first, second] = &frames[..] else {
            unreachable!()
        };
        assert_eq!(names(first), [("free", false)]);
        assert_eq!(names(second), [("free", false)]);
        assert!(!first.is_fully_timed() && second.is_fully_timed());

        app.driver.resume(app.queue(1, 0));
        let frames = app.seen.flushed();
        assert_eq!(names(&frames[2]), [("stuck", true)]);
        assert_eq!(app.seen.losses(), []);
        app.assert_true_times(ANYWHERE);
    }
}

#[test]
fn a_flush_gives_up_on_a_stalled_queue_and_nothing_is_lost() {
    let builder = GpuLayer::builder().flush_timeout(ms(200));
    let app = App::with(Gpu::default(), builder, |_| {});
    app.driver.stall(app.queue(0, 0));
    app.run(0, scene);
    let result = app.seen.profiler.flush();
    assert!(matches!(result, Err(Error::Timeout { .. })), "{result:?}");

    app.driver.resume(app.queue(0, 0));
    wait_until("a flush succeeds", || app.seen.profiler.flush().is_ok());
    let frames = app.seen.received();
    assert_eq!(frames.iter().flat_map(Frame::zones).count(), 3);
    assert_eq!(app.seen.losses(), []);
}

#[test]
fn a_queue_that_waits_for_another_starts_where_that_one_ends() {
    let app = App::new(Gpu::default().families(&[Family::GRAPHICS, Family::TRANSFER]));
    let upload = [app
        .primary(1)
        .record(ONCE, |c| c.zone("upload", 20_000))
        .handle];
    let draw = [app.primary(0).record(ONCE, |c| c.zone("draw", 1000)).handle];
    // SAFETY: the semaphore is destroyed once the device is idle.
    unsafe {
        let device = &app.device;
        let done = [device.create_semaphore(&Default::default(), None).unwrap()];
        let signals = vk::SubmitInfo::default()
            .command_buffers(&upload)
            .signal_semaphores(&done);
        let waits = vk::SubmitInfo::default()
            .wait_semaphores(&done)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&draw);
        for (family, batch) in [(1, signals), (0, waits)] {
            let queue = app.queue(family, 0);
            device
                .queue_submit(queue, &[batch], vk::Fence::null())
                .unwrap();
        }
        app.wait_idle().unwrap();
        device.destroy_semaphore(done[0], None);
    }

    assert_eq!(app.seen.paths().len(), 2);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_protected_command_buffer_is_left_untouched_and_counted() {
    let app = App::new(Gpu::default().families(&[Family::PROTECTED]));
    let (level, flags) = (
        vk::CommandBufferLevel::PRIMARY,
        vk::CommandPoolCreateFlags::PROTECTED,
    );
    let secret = [app.allocate(0, level, flags).record(ONCE, scene).handle];
    let open = [app.primary(0).record(crate::REUSABLE, scene).handle];
    let mut protection = vk::ProtectedSubmitInfo::default().protected_submit(true);
    let batches = [
        vk::SubmitInfo::default().command_buffers(&open),
        vk::SubmitInfo::default()
            .command_buffers(&secret)
            .push_next(&mut protection),
    ];
    let (device, queue) = (&app.device, app.queue(0, 0));
    // SAFETY: the batches are valid.
    unsafe { device.queue_submit(queue, &batches, vk::Fence::null()) }.unwrap();

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::Protected, 3)]);
    app.wait_idle().unwrap();
    assert_eq!(app.driver.runs().len(), 4);
}

#[test]
fn multiview_passes_take_a_slot_for_each_view_up_to_the_end_of_a_pool() {
    let app = App::new(Gpu::default());
    for view_mask in [0b11, 0b1_0101, u32::MAX] {
        app.run(0, |cmd| {
            cmd.zone("odd one out", 1);
            cmd.pass(view_mask, vk::RenderingFlags::empty(), || {
                for _ in 0..2100 {
                    let (_span, tag) = cmd.enter_tagged("eyes");
                    cmd.draw(tag, 2);
                }
            });
        });
    }

    assert_eq!(app.seen.paths().len(), 3 * 2101);
    app.assert_true_times(App::CALIBRATED);
}
