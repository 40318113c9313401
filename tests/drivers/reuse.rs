//! Command buffers that run again, on queues where that is hard to time.

use testkit::scripted::{App, Commands, Family, Gpu};
use tracing_vulkan::LossReason;

use crate::{ANYWHERE, REUSABLE, SCENE, SIMULTANEOUS, scene};

fn with_transfer_queue() -> App {
    App::new(Gpu::default().families(&[Family::GRAPHICS, Family::TRANSFER]))
}

#[test]
fn on_a_transfer_queue_each_run_that_was_read_in_time_is_a_fresh_zone() {
    let app = with_transfer_queue();
    let cmd = app.primary(1).record(REUSABLE, scene);
    for _ in 0..20 {
        cmd.submit();
        app.wait_idle().unwrap();
        app.seen.flushed();
    }

    assert_eq!(app.seen.paths(), SCENE.repeat(20));
    assert_eq!(app.seen.losses(), []);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn on_a_transfer_queue_a_run_that_was_not_read_in_time_is_counted() {
    let app = with_transfer_queue();
    let cmd = app.primary(1).record(REUSABLE, scene);
    // With no news of completion, the profiler cannot have read anything.
    let poll = "vkWaitSemaphores";
    app.driver
        .fail(poll, ash::vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    for _ in 0..5 {
        cmd.submit();
        app.wait_idle().unwrap();
    }
    app.driver.heal(poll);

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::ResubmittedUnread, 12)]);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn on_a_transfer_queue_runs_that_race_with_the_reader_are_right_or_counted() {
    let app = with_transfer_queue();
    let cmd = app.primary(1).record(REUSABLE, |cmd| cmd.zone("copy", 300));
    for _ in 0..300 {
        cmd.submit();
        app.wait_idle().unwrap();
    }

    let arrived = app.seen.paths().len() as u64;
    let health = app.seen.profiler.health();
    assert_eq!(arrived + health.lost(LossReason::ResubmittedUnread), 300);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn simultaneous_runs_on_a_family_with_one_queue_are_each_timed() {
    for gpu in [Gpu::default(), Gpu::vulkan(0)] {
        let app = App::new(gpu);
        let queue = app.queue(0, 0);
        let cmd = app.primary(0).record(SIMULTANEOUS, scene);
        app.driver.stall(queue);
        for _ in 0..10 {
            app.submit(queue, &[cmd, cmd]).unwrap();
        }
        app.driver.resume(queue);

        assert_eq!(app.seen.paths(), SCENE.repeat(20));
        assert_eq!(app.seen.losses(), []);
        app.assert_true_times(ANYWHERE);
    }
}

#[test]
fn simultaneous_runs_on_a_family_with_two_queues_are_counted() {
    let app = App::new(Gpu::default().families(&[Family::GRAPHICS.queues(2)]));
    let cmd = app.primary(0).record(SIMULTANEOUS, scene);
    for index in 0..2 {
        app.submit(app.queue(0, index), &[cmd]).unwrap();
    }
    app.wait_idle().unwrap();

    assert_eq!(app.driver.runs().len(), 4);
    assert_eq!(app.seen.paths(), [""; 0]);
    assert_eq!(app.seen.losses(), [(LossReason::SimultaneousUse, 6)]);
}

#[test]
fn simultaneous_runs_on_a_transfer_queue_are_counted() {
    let app = with_transfer_queue();
    let cmd = app.primary(1).record(SIMULTANEOUS, scene);
    app.submit(app.queue(1, 0), &[cmd, cmd]).unwrap();

    assert_eq!(app.seen.paths(), [""; 0]);
    assert_eq!(app.seen.losses(), [(LossReason::SimultaneousUse, 6)]);
}

#[test]
fn a_reusable_buffer_moves_between_the_queues_of_its_family() {
    for gpu in [Gpu::default(), Gpu::vulkan(1)] {
        let app = App::new(gpu.families(&[Family::GRAPHICS.queues(2)]));
        let cmd = app.primary(0).record(REUSABLE, scene);
        let buffers = [cmd.handle];
        let batches = [ash::vk::SubmitInfo::default().command_buffers(&buffers)];
        for run in 0..20 {
            // SAFETY: the fence is destroyed after it has been waited for.
            unsafe {
                let (device, queue) = (&app.device, app.queue(0, run % 2));
                let fence = device.create_fence(&Default::default(), None).unwrap();
                device.queue_submit(queue, &batches, fence).unwrap();
                device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
                device.destroy_fence(fence, None);
            }
            app.seen.profiler.end_frame();
        }

        assert_eq!(app.seen.paths(), SCENE.repeat(20));
        app.assert_true_times(ANYWHERE);
    }
}

/// Submits the buffers as one batch, and returns once the profiler has read their results.
fn run_and_read(app: &App, buffers: &[Commands]) {
    app.submit(app.queue(0, 0), buffers).unwrap();
    app.wait_idle().unwrap();
    app.seen.flushed();
}

#[test]
fn from_the_third_run_on_the_profiler_records_nothing() {
    for gpu in [Gpu::default(), Gpu::vulkan(1)] {
        let app = App::new(gpu);
        let cmds = [(); 2].map(|()| app.primary(0).record(REUSABLE, scene));
        let frames = |count| {
            (0..count)
                .flat_map(|_| cmds)
                .for_each(|cmd| run_and_read(&app, &[cmd]));
        };
        frames(2);
        let recorded = app.driver.calls("vkBeginCommandBuffer");
        frames(10);

        assert_eq!(app.driver.calls("vkBeginCommandBuffer"), recorded);
        assert_eq!(app.seen.paths(), SCENE.repeat(24));
        app.assert_true_times(ANYWHERE);
    }
}

#[test]
fn buffers_that_change_places_keep_their_own_times() {
    let app = App::new(Gpu::default());
    let a = app.primary(0).record(REUSABLE, scene);
    let b = app.primary(0).record(REUSABLE, |cmd| cmd.zone("other", 50));
    for _ in 0..3 {
        for batch in [&[a, b][..], &[b, a], &[a], &[b]] {
            run_and_read(&app, batch);
        }
    }

    assert_eq!(app.seen.paths().len(), 36);
    assert_eq!(app.seen.losses(), []);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_new_recording_in_the_same_queries_replaces_the_copy_of_the_old_one() {
    let app = App::new(Gpu::default());
    let cmd = app.primary(0);
    let mut allocated = Vec::new();
    for zones in 1..=12 {
        cmd.record(REUSABLE, |cmd| {
            (0..zones).for_each(|_| cmd.zone("draw", 40));
        });
        (0..3).for_each(|_| run_and_read(&app, &[cmd]));
        allocated.push(app.driver.calls("vkAllocateCommandBuffers"));
    }

    assert_eq!(allocated[4], allocated[11]);
    assert_eq!(app.seen.paths(), ["draw"; 3 * 78]);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn only_so_many_copies_are_kept() {
    let app = App::new(Gpu::default());
    let (queue, cmd) = (app.queue(0, 0), app.primary(0).record(SIMULTANEOUS, scene));
    let burst = || {
        let before = app.driver.calls("vkBeginCommandBuffer");
        app.driver.stall(queue);
        (0..300).for_each(|_| app.submit(queue, &[cmd]).unwrap());
        app.driver.resume(queue);
        app.seen.flushed();
        app.driver.calls("vkBeginCommandBuffer") - before
    };

    assert_eq!([burst(), burst()], [300, 300 - 256]);
    assert_eq!(app.seen.paths(), SCENE.repeat(600));
    app.assert_true_times(ANYWHERE);
}
