//! Calls that fail, the profiler's own and the application's, and devices that go away.

use std::time::Instant;

use ash::vk;
use testkit::scripted::{App, Context, Driver, Gpu};
use testkit::{Capture, wait_until};
use tracing_vulkan::{GpuLayer, LossReason, NoticeKind};

use crate::{ANYWHERE, ONCE, REUSABLE, SCENE, SIMULTANEOUS, ms, scene};

const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// With timeline semaphores and host resets, and with neither.
fn new_and_old() -> [Gpu; 2] {
    [Gpu::default(), Gpu::vulkan(1)]
}

/// Runs scenes until one arrives, and holds that every other one was counted.
#[track_caller]
fn recovers(app: &App, mut scenes: usize, what: &str) {
    let before = app.seen.paths().len();
    wait_until(what, || {
        app.primary(0).record(REUSABLE, scene).submit();
        scenes += 1;
        app.seen.paths().len() > before
    });
    let health = app.seen.profiler.health();
    let accounted = app.seen.paths().len() + health.lost_zones() as usize;
    assert_eq!(accounted, 3 * scenes, "{what}: {health}");
    app.wait_idle().unwrap();
    assert_eq!(app.driver.runs().len(), 2 * scenes, "{what}");
    app.assert_true_times(ANYWHERE);
}

#[test]
fn pool_creation_fails_for_a_while() {
    for gpu in new_and_old() {
        let fails = |driver: &Driver| driver.fail("vkCreateQueryPool", NO_MEMORY);
        let app = App::with(gpu, GpuLayer::builder(), fails);
        app.run(0, scene);

        assert_eq!(app.seen.paths(), [""; 0]);
        assert_eq!(app.seen.losses(), [(LossReason::DriverError, 3)]);
        let notices = app.seen.notices(NoticeKind::Driver);
        assert!(notices[0].contains("vkCreateQueryPool"), "{notices:?}");
        app.driver.heal("vkCreateQueryPool");
        recovers(&app, 1, "pools can be created again");
    }
}

#[test]
fn pool_creation_fails_in_the_middle_of_a_recording() {
    let fails = |driver: &Driver| driver.fail_calls("vkCreateQueryPool", 1..usize::MAX, NO_MEMORY);
    let app = App::with(Gpu::default(), GpuLayer::builder(), fails);
    app.run(0, |cmd| {
        let _outer = cmd.enter("outer");
        (0..5000).for_each(|_| cmd.zone("inner", 1));
    });

    let arrived = app.seen.paths().len() as u64;
    assert!(arrived <= 4096);
    assert_eq!(
        app.seen.losses(),
        [(LossReason::DriverError, 5001 - arrived)]
    );
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn any_other_call_of_the_profilers_own_fails_for_a_while() {
    let [new, old] = new_and_old();
    for (gpu, command) in [
        (&new, "vkCreateSemaphore"),
        (&new, "vkCreateBuffer"),
        (&new, "vkAllocateMemory"),
        (&new, "vkBindBufferMemory"),
        (&new, "vkMapMemory"),
        (&old, "vkCreateFence"),
        (&old, "vkResetFences"),
        (&new, "vkGetQueryPoolResults"),
        (&new, "vkCreateCommandPool"),
        (&old, "vkCreateCommandPool"),
        (&new, "vkAllocateCommandBuffers"),
        (&old, "vkAllocateCommandBuffers"),
        (&new, "vkBeginCommandBuffer"),
        (&old, "vkBeginCommandBuffer"),
        (&new, "vkEndCommandBuffer"),
        (&old, "vkEndCommandBuffer"),
    ] {
        let app = App::new(gpu.clone());
        let reused = app.primary(0).record(REUSABLE, scene);
        let fresh = app.primary(0).record(ONCE, scene);
        app.driver.fail(command, NO_MEMORY);
        for cmd in [reused, fresh, reused, reused] {
            cmd.submit();
            app.wait_idle().unwrap();
            app.seen.flushed();
        }
        app.driver.heal(command);
        reused.submit();
        recovers(&app, 5, command);
    }
}

#[test]
fn simultaneous_runs_stay_valid_while_their_results_cannot_be_saved() {
    for gpu in new_and_old() {
        for command in ["vkCreateBuffer", "vkAllocateCommandBuffers"] {
            let app = App::new(gpu.clone());
            let (queue, cmd) = (app.queue(0, 0), app.primary(0).record(SIMULTANEOUS, scene));
            app.driver.fail(command, NO_MEMORY);
            app.driver.stall(queue);
            (0..2).for_each(|_| app.submit(queue, &[cmd, cmd]).unwrap());
            app.driver.heal(command);
            cmd.submit();
            app.driver.resume(queue);

            assert_eq!(app.seen.paths(), SCENE);
            assert_eq!(app.seen.losses(), [(LossReason::DriverError, 12)]);
        }
    }
}

#[test]
fn without_host_resets_no_timestamp_is_written_that_nothing_could_reset() {
    let app = App::new(Gpu::vulkan(1));
    let cmd = app.primary(0);
    app.driver.fail("vkAllocateCommandBuffers", NO_MEMORY);
    cmd.record(ONCE, scene).submit();
    assert_eq!(app.seen.paths(), [""; 0]);
    assert_eq!(app.seen.losses(), [(LossReason::DriverError, 3)]);

    app.driver.heal("vkAllocateCommandBuffers");
    recovers(&app, 1, "command buffers can be allocated again");
}

#[test]
fn polling_for_completion_fails_for_a_while() {
    let polls = ["vkWaitSemaphores", "vkGetFenceStatus"];
    for (gpu, poll) in new_and_old().into_iter().zip(polls) {
        let app = App::new(gpu);
        app.driver.fail_calls(poll, 0..5, NO_MEMORY);
        app.run(0, scene);
        recovers(&app, 1, poll);
    }
}

#[test]
fn a_submit_fails_and_is_tried_again() {
    for gpu in new_and_old() {
        for usage in [ONCE, REUSABLE] {
            let app = App::new(gpu.clone());
            let cmd = app.primary(0).record(usage, scene);
            app.driver.fail("vkQueueSubmit", NO_MEMORY);
            assert_eq!(app.submit(app.queue(0, 0), &[cmd]), Err(NO_MEMORY));
            assert_eq!(app.seen.paths(), [""; 0]);
            assert_eq!(app.seen.losses(), [(LossReason::SubmitFailed, 3)]);

            app.driver.heal("vkQueueSubmit");
            cmd.submit();
            assert_eq!(app.seen.paths(), SCENE);
            assert_eq!(app.seen.losses(), [(LossReason::SubmitFailed, 3)]);
            app.assert_true_times(ANYWHERE);
        }
    }
}

#[test]
fn a_submit2_fails() {
    let app = App::new(Gpu::default());
    let (queue, cmd) = (app.queue(0, 0), app.primary(0).record(ONCE, scene));
    app.driver.fail_calls("vkQueueSubmit2", 0..1, NO_MEMORY);
    assert_eq!(app.submit2(queue, &[cmd]), Err(NO_MEMORY));
    assert_eq!(app.submit2(queue, &[cmd]), Ok(()));

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::SubmitFailed, 3)]);
}

#[test]
fn only_the_extra_submit_that_carries_the_fence_fails() {
    let app = App::new(Gpu::vulkan(1));
    let buffers = [app.primary(0).record(ONCE, scene).handle];
    let batches = [vk::SubmitInfo::default().command_buffers(&buffers)];
    app.driver.fail_calls("vkQueueSubmit", 1..2, NO_MEMORY);
    // SAFETY: the fence is destroyed after it has been waited for.
    unsafe {
        let device = &app.device;
        let fence = device.create_fence(&Default::default(), None).unwrap();
        assert_eq!(
            device.queue_submit(app.queue(0, 0), &batches, fence),
            Ok(())
        );
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        device.destroy_fence(fence, None);
    }

    assert_eq!(app.driver.calls("vkQueueSubmit"), 2);
    recovers(&app, 1, "the next submit");
}

#[test]
fn the_device_is_lost_with_frames_in_flight() {
    for gpu in new_and_old() {
        let app = App::new(gpu);
        app.run(0, scene);
        app.seen.flushed();
        app.driver.stall(app.queue(0, 0));
        for _ in 0..2 {
            app.run(0, scene);
            app.seen.profiler.end_frame();
        }
        app.driver.lose_devices();

        let cmd = app.primary(0).record(ONCE, scene);
        assert_eq!(app.submit(app.queue(0, 0), &[cmd]), Err(LOST));
        assert_eq!(app.wait_idle(), Err(LOST));
        assert_eq!(app.seen.paths(), SCENE);
        assert_eq!(app.seen.losses(), [(LossReason::DeviceLost, 9)]);
    }
}

#[test]
fn a_program_that_ignores_the_loss_of_its_device_does_not_make_us_grow() {
    for gpu in new_and_old() {
        let app = App::new(gpu);
        let cmd = app.primary(0);
        app.driver.lose_devices();
        let queries_after = |submits| {
            for _ in 0..submits {
                cmd.record(ONCE, scene);
                assert_eq!(app.submit(app.queue(0, 0), &[cmd]), Err(LOST));
                app.seen.flushed();
            }
            app.driver.queries()
        };
        assert_eq!(queries_after(1), queries_after(199));
        assert_eq!(app.seen.losses(), [(LossReason::DeviceLost, 600)]);
    }
}

#[test]
fn the_profiler_is_the_first_to_meet_the_loss_and_a_new_device_works() {
    let [new, old] = new_and_old();
    for (gpu, command) in [
        (&new, "vkWaitSemaphores"),
        (&old, "vkGetFenceStatus"),
        (&new, "vkGetQueryPoolResults"),
    ] {
        let app = App::new(gpu.clone());
        app.driver.fail_calls(command, 0..1, LOST);
        app.run(0, scene);
        assert_eq!(app.seen.paths(), [""; 0], "{command}");
        assert_eq!(
            app.seen.losses(),
            [(LossReason::DeviceLost, 3)],
            "{command}"
        );
        assert_eq!(app.wait_idle(), Err(LOST));

        Context::new(&app.seen.watch(app.driver.entry()), gpu).run(0, scene);
        assert_eq!(app.seen.paths(), SCENE);
    }
}

#[test]
fn destroying_a_device_delivers_what_has_finished() {
    for gpu in new_and_old() {
        let App {
            context,
            seen,
            driver: _driver,
            ..
        } = App::new(gpu);
        context.run(0, scene);
        drop(context);

        assert_eq!(seen.received()[0].zones().count(), 3);
        assert_eq!(seen.losses(), []);
    }
}

#[test]
fn destroying_a_device_that_never_finishes_does_not_hang() {
    let driver = Driver::new(Gpu::default());
    let seen = Capture::new(GpuLayer::builder().flush_timeout(ms(300)));
    let context = Context::new(&seen.watch(driver.entry()), &Gpu::default());
    driver.stall(context.queue(0, 0));
    context.run(0, scene);
    driver.fail("vkDeviceWaitIdle", NO_MEMORY);

    let start = Instant::now();
    drop(context);
    assert!(start.elapsed() < ms(8000));
    wait_until("the loss is counted", || !seen.losses().is_empty());
    assert_eq!(seen.losses(), [(LossReason::DeviceDestroyed, 3)]);
    let breaches = driver.take_breaches();
    let own_fault = breaches.iter().all(|breach| breach.contains("in flight"));
    assert!(own_fault, "{breaches:?}");
}
