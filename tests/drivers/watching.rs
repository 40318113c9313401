//! Entries, profilers and devices in any number, and commands that the profiler does not know.

use std::collections::BTreeSet;

use ash::vk;
use testkit::Capture;
use testkit::scripted::{App, Context, Driver, Gpu, UNKNOWN_COMMAND};
use tracing_vulkan::{Frame, GpuLayer, NoticeKind};

use crate::{SCENE, scene};

#[test]
fn an_unknown_command_works_and_is_named_in_health() {
    let app = App::new(Gpu::default());
    assert_eq!(app.seen.notices(NoticeKind::UnknownCommand), [""; 0]);
    type Draw = unsafe extern "system" fn(vk::CommandBuffer, u32, u32);
    // SAFETY: this is the command's type.
    let draw: Draw = unsafe {
        let name = UNKNOWN_COMMAND.as_ptr();
        let found = app.instance.get_device_proc_addr(app.device.handle(), name);
        std::mem::transmute(found.unwrap())
    };
    // SAFETY: the command buffer is recording.
    app.run(0, |cmd| unsafe { draw(cmd.handle, 10, 7) });
    app.wait_idle().unwrap();

    assert_eq!(app.driver.runs()[0].tag, 7);
    let notices = app.seen.notices(NoticeKind::UnknownCommand);
    let named = matches!(&notices[..], [only] if only.contains("vkCmdDrawFutureEXT"));
    assert!(named, "{notices:?}");
}

#[test]
fn a_command_that_the_driver_lacks_stays_null() {
    let app = App::new(Gpu::vulkan(1));
    for name in [c"vkQueueSubmit2", c"vkCmdTraceRaysKHR", c"vkCmdNotACommand"] {
        let device = app.device.handle();
        // SAFETY: the device is alive.
        let found = unsafe { app.instance.get_device_proc_addr(device, name.as_ptr()) };
        assert!(found.is_none(), "{name:?}");
    }
    assert_eq!(app.seen.notices(NoticeKind::UnknownCommand), [""; 0]);
}

#[test]
fn an_entry_that_is_watched_twice_doubles_nothing() {
    let driver = Driver::new(Gpu::default());
    let other = Capture::new(GpuLayer::builder());
    let seen = Capture::new(GpuLayer::builder());
    let entry = other.watch(seen.watch(seen.watch(driver.entry())));
    Context::new(&entry, &Gpu::default()).run(0, scene);

    assert_eq!(seen.paths(), SCENE);
    assert_eq!(driver.calls("vkCmdWriteTimestamp"), 3);
    assert_eq!(seen.notices(NoticeKind::NotWatched).len(), 1);
    assert_eq!(other.notices(NoticeKind::NotWatched).len(), 1);
    assert_eq!(other.paths(), [""; 0]);
}

#[test]
fn several_profilers_on_one_driver_each_get_their_own_zones() {
    let driver = Driver::new(Gpu::default());
    let together = std::sync::Barrier::new(4);
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            let (driver, together) = (&driver, &together);
            scope.spawn(move || {
                let seen = Capture::new(GpuLayer::builder());
                let context = Context::new(&seen.watch(driver.entry()), &Gpu::default());
                together.wait();
                (0..20).for_each(|_| context.run(0, |cmd| cmd.zone(name, 50)));
                assert_eq!(seen.paths(), [name; 20]);
            });
        }
    });
}

#[test]
fn two_devices_of_one_profiler_share_its_frames() {
    let app = App::new(Gpu::default());
    let old = Gpu::vulkan(0).counter(36, 52.08);
    let driver = Driver::new(old.clone());
    let second = Context::new(&app.seen.watch(driver.entry()), &old);
    app.seen.profiler.end_frame();
    app.run(0, scene);
    second.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE.repeat(2));
    assert_eq!(app.seen.received()[1].queues().count(), 2);
    assert_eq!(app.seen.profiler.health().devices().len(), 2);
}

/// The driver gives each the handles and the dispatch key of the one before.
#[test]
fn three_hundred_devices_come_and_go() {
    let driver = Driver::new(Gpu::default());
    let seen = Capture::new(GpuLayer::builder());
    let entry = seen.watch(driver.entry());
    for _ in 0..300 {
        Context::new(&entry, &Gpu::default()).run(0, |cmd| cmd.zone("once", 20));
    }

    assert_eq!(seen.paths(), ["once"; 300]);
    let frames = seen.received();
    let queues = BTreeSet::from_iter(frames.iter().flat_map(Frame::queues).map(|q| q.id()));
    assert_eq!(queues.len(), 300);
    let health = seen.profiler.health();
    assert_eq!((health.lost_zones(), health.devices().len()), (0, 1));
    assert_eq!(health.notices(), []);
}
