//! Old devices, which lack host resets, timeline semaphores or both.

use ash::{ext, khr, vk};
use testkit::Capture;
use testkit::scripted::{App, Context, Driver, Family, Gpu, create_instance};
use tracing_vulkan::{DeviceSupport, GpuLayer, LossReason};

use crate::{ANYWHERE, ONCE, REUSABLE, SCENE, scene};

/// Runs fresh and reused buffers, with secondaries, for long enough that queries are recycled.
fn gets_zones(gpu: Gpu) -> DeviceSupport {
    let app = App::new(gpu);
    let (fresh, inner) = (app.primary(0), app.secondary(0));
    let reused = app
        .primary(0)
        .record(REUSABLE, |cmd| cmd.zone("reused", 50));
    let mut expected = Vec::new();
    for _ in 0..40 {
        inner.record(ONCE, |cmd| cmd.zone("inner", 30));
        fresh.record(ONCE, |cmd| {
            let _outer = cmd.enter("outer");
            cmd.execute(inner);
            (0..70).for_each(|_| cmd.zone("many", 2));
        });
        app.submit(app.queue(0, 0), &[fresh, reused]).unwrap();
        app.wait_idle().unwrap();
        app.seen.profiler.end_frame();
        expected.extend(["outer", "outer/inner"]);
        expected.extend(["outer/many"; 70]);
        expected.push("reused");
    }

    assert_eq!(app.seen.paths(), expected);
    assert_eq!(app.seen.losses(), []);
    app.assert_true_times(ANYWHERE);
    app.seen.profiler.health().devices()[0].clone()
}

fn uses(support: &DeviceSupport) -> (bool, bool) {
    (support.host_query_reset(), support.timeline_semaphores())
}

#[test]
fn vulkan_1_0_with_no_extension_at_all() {
    let mut gpu = Gpu::vulkan(0);
    gpu.instance_extensions.clear();
    let support = gets_zones(gpu);
    assert_eq!(uses(&support), (false, false));
    assert!(!support.debug_labels());
}

#[test]
fn vulkan_1_0_with_every_extension() {
    let gpu = Gpu::vulkan(0)
        .with(ext::host_query_reset::NAME)
        .with(khr::timeline_semaphore::NAME)
        .with(ext::calibrated_timestamps::NAME);
    let support = gets_zones(gpu);
    assert_eq!(uses(&support), (true, true));
    assert!(support.calibrated_timestamps());
}

#[test]
fn vulkan_1_0_whose_extensions_lack_the_one_that_they_depend_on() {
    let mut gpu = Gpu::vulkan(0)
        .with(ext::host_query_reset::NAME)
        .with(ext::calibrated_timestamps::NAME);
    gpu.instance_extensions.clear();
    assert_eq!(uses(&gets_zones(gpu)), (false, false));
}

#[test]
fn vulkan_1_1_with_neither() {
    assert_eq!(uses(&gets_zones(Gpu::vulkan(1))), (false, false));
}

#[test]
fn vulkan_1_1_with_only_host_resets() {
    let gpu = Gpu::vulkan(1).with(ext::host_query_reset::NAME);
    assert_eq!(uses(&gets_zones(gpu)), (true, false));
}

#[test]
fn vulkan_1_1_with_only_timeline_semaphores() {
    let gpu = Gpu::vulkan(1).with(khr::timeline_semaphore::NAME);
    assert_eq!(uses(&gets_zones(gpu)), (false, true));
}

#[test]
fn vulkan_1_2_has_both_in_its_core() {
    assert_eq!(uses(&gets_zones(Gpu::vulkan(2))), (true, true));
}

#[test]
fn an_old_application_on_a_new_device_gets_no_new_core_command() {
    let gpu = Gpu::default();
    let driver = Driver::new(gpu.clone());
    let seen = Capture::new(GpuLayer::builder());
    let instance = create_instance(&seen.watch(driver.entry()), vk::API_VERSION_1_0);
    let context = Context::with(instance, &gpu, Default::default()).unwrap();
    context.run(0, scene);

    assert_eq!(seen.paths(), SCENE);
    assert_eq!(driver.calls("vkResetQueryPool"), 0);
}

#[test]
fn without_timelines_the_application_keeps_its_own_fence_to_itself() {
    let app = App::new(Gpu::vulkan(1));
    for _ in 0..10 {
        let buffers = [app.primary(0).record(ONCE, scene).handle];
        let batch = vk::SubmitInfo::default().command_buffers(&buffers);
        // SAFETY: the fence is destroyed after it has been waited for.
        unsafe {
            let device = &app.device;
            let fence = device.create_fence(&Default::default(), None).unwrap();
            device
                .queue_submit(app.queue(0, 0), &[batch], fence)
                .unwrap();
            device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
            device.destroy_fence(fence, None);
        }
    }

    assert_eq!(app.seen.paths(), SCENE.repeat(10));
}

#[test]
fn without_host_resets_a_transfer_queue_cannot_be_timed() {
    let app = App::new(Gpu::vulkan(1).families(&[Family::GRAPHICS, Family::TRANSFER]));
    app.run(1, scene);
    app.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::NoTimestamps, 3)]);
}
