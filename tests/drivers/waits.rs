//! The time that threads are blocked in each frame.

use std::time::Duration;

use ash::{khr, vk};
use testkit::scripted::{App, Gpu};
use testkit::wait_until;
use tracing_vulkan::{Frame, GpuLayer, WaitKind};

use crate::ms;
use crate::verdicts::{signal, timeline, with_display};

/// The clock also runs in real time, which rounding to tens of seconds drops.
fn seconds(frame: &Frame) -> Vec<(WaitKind, u64)> {
    let rounded = |time: Duration| (time + ms(1000)).as_secs() / 10 * 10;
    let waits = frame.waits();
    waits
        .map(|wait| (wait.kind(), rounded(wait.duration())))
        .collect()
}

fn wait_for(device: &ash::Device, semaphore: vk::Semaphore, timeout: u64) -> bool {
    let semaphores = [semaphore];
    let info = vk::SemaphoreWaitInfo::default()
        .semaphores(&semaphores)
        .values(&[1]);
    // SAFETY: the semaphore is a timeline of this device.
    unsafe { device.wait_semaphores(&info, timeout) }.is_ok()
}

#[test]
fn waits_add_up_by_kind_and_a_present_counts_in_the_next_frame() {
    let (app, display) = with_display(GpuLayer::builder());
    let skip = |seconds: u64| {
        let clock = app.clock.clone();
        move || clock.skip(ms(1000 * seconds))
    };
    display.present(|| ());
    display.acquire(skip(30));
    app.render(|cmd| cmd.zone("first", 10_000_000));
    app.run(0, |cmd| cmd.zone("second", 40_000_000));
    // SAFETY: the queue is this thread's alone.
    unsafe { app.device.queue_wait_idle(app.queue(0, 0)) }.unwrap();
    display.present(skip(20));
    display.present(|| ());

    let frames = app.seen.flushed();
    assert_eq!(seconds(&frames[0]), []);
    assert_eq!(
        seconds(&frames[1]),
        [
            (WaitKind::Present, 0),
            (WaitKind::Acquire, 30),
            (WaitKind::Idle, 50)
        ]
    );
    assert_eq!(seconds(&frames[2]), [(WaitKind::Present, 20)]);
    let this = std::thread::current().id();
    assert!(frames[1].waits().all(|wait| wait.thread().id() == this));
}

#[test]
fn a_workers_wait_is_split_where_frames_end() {
    let app = App::new(Gpu::default());
    let (device, semaphore) = (&app.device, timeline(&app));
    app.seen.profiler.end_frame();
    std::thread::scope(|scope| {
        // No thread of the profiler's waits, as nothing was submitted.
        let worker = std::thread::Builder::new().name("streamer".to_owned());
        (worker.spawn_scoped(scope, || wait_for(device, semaphore, u64::MAX))).unwrap();
        wait_until("the wait", || app.driver.calls("vkWaitSemaphores") > 0);
        for seconds in [10, 20] {
            app.clock.skip(ms(1000 * seconds));
            app.seen.profiler.end_frame();
        }
        app.clock.skip(ms(30_000));
        signal(device, semaphore, 1);
    });
    app.seen.profiler.end_frame();
    // SAFETY: nothing uses the semaphore.
    unsafe { device.destroy_semaphore(semaphore, None) };

    let frames = &app.seen.flushed()[1..];
    let expected = [10, 20, 30].map(|seconds| [(WaitKind::Semaphore, seconds)]);
    assert_eq!(Vec::from_iter(frames.iter().map(seconds)), expected);
    let whole = frames[1].waits().next().unwrap();
    assert_eq!(whole.thread().name(), Some("streamer"));
    assert_eq!(
        whole.duration(),
        frames[1].cpu_end() - frames[1].cpu_start()
    );
}

#[test]
fn polls_and_the_profilers_own_waits_are_not_listed() {
    let app = App::new(Gpu::default());
    let semaphore = timeline(&app);
    app.seen.profiler.end_frame();
    app.run(0, |cmd| cmd.zone("work", 1000));
    assert!((0..1000).all(|index| !wait_for(&app.device, semaphore, index % 2)));
    signal(&app.device, semaphore, 1);
    assert!(wait_for(&app.device, semaphore, 0));
    app.advance(ms(10));
    assert_eq!(seconds(&app.seen.frame()), []);
    // SAFETY: nothing uses the semaphore.
    unsafe { app.device.destroy_semaphore(semaphore, None) };
}

#[test]
fn thousands_of_waits_in_a_frame_all_count() {
    let (app, display) = with_display(GpuLayer::builder());
    for _ in 0..3000 {
        let clock = app.clock.clone();
        display.acquire(move || clock.skip(ms(100)));
    }
    let frame = app.seen.frame();
    let [wait] = Vec::from_iter(frame.waits())[..] else {
        panic!()
    };
    assert!((ms(300_000)..=frame.cpu_end() - frame.cpu_start()).contains(&wait.duration()));
}

#[test]
fn a_present_wait_counts_only_if_it_may_block() {
    let app = App::new(Gpu::default());
    let presents = khr::present_wait::Device::new(&app.instance, &app.device);
    let kinds = |timeout| {
        // SAFETY: the scripted driver needs no swapchain.
        unsafe { presents.wait_for_present(Default::default(), 1, timeout) }.unwrap();
        Vec::from_iter(app.seen.frame().waits().map(|wait| wait.kind()))
    };
    assert_eq!(kinds(0), []);
    assert_eq!(kinds(u64::MAX), [WaitKind::PresentWait]);
}
