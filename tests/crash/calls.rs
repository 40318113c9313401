//! Whoever meets the loss first reports it.

use std::thread;

use ash::khr;

use super::*;

type Call = fn(&App) -> vk::Result;

fn swapchains(app: &App) -> khr::swapchain::Device {
    khr::swapchain::Device::new(&app.instance, &app.device)
}

fn calls() -> [(&'static str, Call); 17] {
    use Default as D;
    // SAFETY: the scripted driver fails each of these calls before it looks at the arguments.
    unsafe {
        [
            ("vkQueueSubmit", |app| {
                app.submit(app.queue(0, 0), &[]).unwrap_err()
            }),
            ("vkQueueSubmit2", |app| {
                app.submit2(app.queue(0, 0), &[]).unwrap_err()
            }),
            ("vkQueueBindSparse", |app| {
                app.device
                    .queue_bind_sparse(app.queue(0, 0), &[], D::default())
                    .unwrap_err()
            }),
            ("vkDeviceWaitIdle", |app| app.wait_idle().unwrap_err()),
            ("vkQueueWaitIdle", |app| {
                app.device.queue_wait_idle(app.queue(0, 0)).unwrap_err()
            }),
            ("vkWaitForFences", |app| {
                app.device.wait_for_fences(&[], true, 0).unwrap_err()
            }),
            ("vkGetFenceStatus", |app| {
                app.device.get_fence_status(D::default()).unwrap_err()
            }),
            ("vkGetEventStatus", |app| {
                app.device.get_event_status(D::default()).unwrap_err()
            }),
            ("vkWaitSemaphores", |app| {
                app.device.wait_semaphores(&D::default(), 0).unwrap_err()
            }),
            ("vkGetSemaphoreCounterValue", |app| {
                app.device
                    .get_semaphore_counter_value(D::default())
                    .unwrap_err()
            }),
            ("vkGetQueryPoolResults", |app| {
                app.device
                    .get_query_pool_results(D::default(), 0, &mut [0_u64], D::default())
                    .unwrap_err()
            }),
            ("vkQueuePresentKHR", |app| {
                swapchains(app)
                    .queue_present(app.queue(0, 0), &D::default())
                    .unwrap_err()
            }),
            ("vkAcquireNextImageKHR", |app| {
                swapchains(app)
                    .acquire_next_image(D::default(), 0, D::default(), D::default())
                    .unwrap_err()
            }),
            ("vkAcquireNextImage2KHR", |app| {
                swapchains(app)
                    .acquire_next_image2(&D::default())
                    .unwrap_err()
            }),
            ("vkGetSwapchainStatusKHR", |app| {
                let shared = khr::shared_presentable_image::Device::new(&app.instance, &app.device);
                (shared.fp().get_swapchain_status_khr)(app.device.handle(), D::default())
            }),
            ("vkWaitForPresentKHR", |app| {
                let waits = khr::present_wait::Device::new(&app.instance, &app.device);
                waits.wait_for_present(D::default(), 1, 0).unwrap_err()
            }),
            ("vkWaitForPresent2KHR", |app| {
                type Wait = unsafe extern "system" fn(vk::Device, u64, *const u8) -> vk::Result;
                app.load::<Wait>(c"vkWaitForPresent2KHR")(app.device.handle(), 0, std::ptr::null())
            }),
        ]
    }
}

/// Breadcrumbs that note each thread that reports.
fn witnessed() -> (Breadcrumbs, Arc<Mutex<Vec<thread::Thread>>>) {
    let threads = Arc::<Mutex<Vec<_>>>::default();
    let noted = threads.clone();
    let note = move |_: &Report| noted.lock().unwrap().push(thread::current());
    (Breadcrumbs::new().on_report(note), threads)
}

#[test]
fn each_kind_of_call_reports_the_loss_once_before_it_returns() {
    for mechanism in MECHANISMS {
        for (command, call) in calls() {
            let (breadcrumbs, threads) = witnessed();
            let app = app_on(gpu_with(mechanism), breadcrumbs);
            app.run(0, |cmd| cmd.zone("earlier", 10));
            // With nothing in flight, the resolver makes no call that could meet the loss.
            app.seen.flushed();
            app.driver.fail(command, LOST);

            assert_eq!(call(&app), LOST, "{command}");
            let report = app.seen.profiler.crash_report().expect(command);
            assert_eq!(outline(&report), "+[+earlier]", "{command}");
            assert_eq!(call(&app), LOST);
            assert_eq!(threads.lock().unwrap().len(), 1, "{command}");
        }
    }
}

#[test]
fn any_other_error_is_no_loss() {
    let app = app(Mechanism::Fills);
    let error = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    for (command, call) in calls() {
        app.driver.fail_calls(command, 0..1, error);
        assert_eq!(call(&app), error, "{command}");
    }
    assert!(app.seen.profiler.crash_report().is_none());
}

#[test]
fn the_submit_that_meets_the_loss_is_listed_too() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        app.run(0, doomed);
        app.driver.wait_for_hang(app.queue(0, 0));
        app.driver.fail("vkQueueSubmit", LOST);
        let last = app.primary(0).record(ONCE, |cmd| cmd.zone("last", 10));
        assert_eq!(app.submit(app.queue(0, 0), &[last]), Err(LOST));
        let report = app.seen.profiler.crash_report().unwrap();
        assert_eq!(outline(&report), format!("{DOOMED} -[-last]"));
    }
}

#[test]
fn the_resolver_reports_a_loss_that_no_call_of_the_application_has_met() {
    let without_timelines = Gpu::vulkan(1).with(ash::amd::buffer_marker::NAME);
    for gpu in MECHANISMS
        .map(gpu_with)
        .into_iter()
        .chain([without_timelines])
    {
        let (breadcrumbs, threads) = witnessed();
        let app = app_on(gpu, breadcrumbs);
        app.run(0, doomed);
        app.driver.wait_for_hang(app.queue(0, 0));
        app.driver.lose_devices();
        testkit::wait_until("it is reported", || !threads.lock().unwrap().is_empty());

        assert_eq!(app.wait_idle(), Err(LOST));
        let threads = threads.lock().unwrap();
        let names = Vec::from_iter(threads.iter().map(thread::Thread::name));
        assert_eq!(names, [Some("gpu-resolver")]);
        assert_eq!(outline(&app.seen.profiler.crash_report().unwrap()), DOOMED);
    }
}

#[test]
fn the_resolver_reports_a_loss_that_it_meets_while_it_reads_queries() {
    let inbox = Inbox::default();
    let app = app_on(Gpu::default(), inbox.listen(Breadcrumbs::new()));
    app.driver.fail("vkGetQueryPoolResults", LOST);
    app.run(0, |cmd| cmd.zone("done", 10));
    assert_eq!(outline(&inbox.wait_for(1)), "+[+done]");
}

/// It may read the last checkpoint back as a pointer of its own.
#[test]
fn checkpoints_are_left_to_an_application_that_enables_them() {
    use testkit::scripted::{Context, Driver, create_instance};
    use tracing_vulkan::NoticeKind;

    for asked in [false, true] {
        let breadcrumbs = match asked {
            true => Breadcrumbs::new().mechanism(Mechanism::Checkpoints),
            false => Breadcrumbs::new(),
        };
        let gpu = gpu_with(Mechanism::Checkpoints);
        let driver = Driver::new(gpu.clone());
        let seen = testkit::Capture::new(GpuLayer::builder().breadcrumbs(breadcrumbs));
        let instance = create_instance(&seen.watch(driver.entry()), gpu.version);
        let names = [ash::nv::device_diagnostic_checkpoints::NAME.as_ptr()];
        let info = vk::DeviceCreateInfo::default().enabled_extension_names(&names);
        let context = Context::with(instance, &gpu, info).unwrap();
        context.render(|cmd| cmd.zone("blur", 10));

        assert_eq!(driver.calls("vkCmdSetCheckpointNV"), 0);
        assert_eq!(
            seen.profiler.crash_snapshot()[0].mechanism(),
            Mechanism::Fills
        );
        assert_eq!(
            seen.notices(NoticeKind::Unsupported).len(),
            usize::from(asked)
        );
    }
}
