//! Clocks that cannot be read well from the host, or at all.

use ash::vk;
use testkit::scripted::{App, Calibration, Driver, Gpu};
use tracing_vulkan::{GpuLayer, NoticeKind};

use crate::{ANYWHERE, SCENE, ms, scene};

const CALIBRATE: &str = "vkGetCalibratedTimestampsKHR";
const FRAMES: usize = 30;

/// Every zone arrives with its true duration, between its submit and the news of its end.
fn holds_zones_in_place(gpu: Gpu, fault: impl FnOnce(&Driver)) -> App {
    let start = std::time::Instant::now();
    let app = App::with(gpu, GpuLayer::builder(), fault);
    for _ in 0..FRAMES {
        let before = app.clock.now();
        app.run(0, scene);
        app.seen.profiler.end_frame();
        let frames = app.seen.flushed();
        let after = app.clock.now();
        for zone in frames[frames.len() - 1].zones() {
            assert!(before <= zone.start() && zone.end() <= after, "{zone:?}");
        }
    }
    assert_eq!(app.seen.paths(), SCENE.repeat(FRAMES));
    assert_eq!(app.seen.losses(), []);
    app.assert_true_times(ANYWHERE);

    // Retries are bounded by time, and not by the number of submits.
    let elapsed = app.clock.now() - start;
    let allowed = 8 + elapsed.as_millis() as usize / 5;
    let calls = app.driver.calls(CALIBRATE);
    assert!(calls <= allowed, "{calls} calls in {elapsed:?}");
    app
}

#[track_caller]
fn assert_says_so(app: &App) {
    let health = app.seen.profiler.health();
    assert_eq!(app.seen.notices(NoticeKind::Clock).len(), 1, "{health}");
}

#[test]
fn a_good_clock_is_read_now_and_then_and_without_complaint() {
    let app = holds_zones_in_place(Gpu::default(), |_| {});
    app.assert_true_times(App::CALIBRATED);
    assert_eq!(app.seen.profiler.health().notices(), []);
}

#[test]
fn the_khr_name_of_the_extension_serves_too() {
    let gpu = Gpu::vulkan(3).with(ash::khr::calibrated_timestamps::NAME);
    let app = holds_zones_in_place(gpu, |_| {});
    app.assert_true_times(App::CALIBRATED);
    assert!(app.seen.profiler.health().devices()[0].calibrated_timestamps());
}

#[test]
fn calibration_is_always_noisy() {
    let noisy = |driver: &Driver| driver.set_calibration(Calibration::Noisy(ms(5)));
    assert_says_so(&holds_zones_in_place(Gpu::default(), noisy));
}

#[test]
fn calibration_fails() {
    let fails = |driver: &Driver| driver.fail(CALIBRATE, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    assert_says_so(&holds_zones_in_place(Gpu::default(), fails));
}

#[test]
fn calibration_returns_zero() {
    let zero = |driver: &Driver| driver.set_calibration(Calibration::Zero);
    assert_says_so(&holds_zones_in_place(Gpu::default(), zero));
}

#[test]
fn calibration_is_seconds_away_from_the_written_timestamps() {
    for seconds in [3.0, -3.0] {
        let off = |driver: &Driver| driver.set_calibration(Calibration::Off(seconds));
        assert_says_so(&holds_zones_in_place(Gpu::default(), off));
    }
}

#[test]
fn there_is_no_calibration_extension() {
    for gpu in [Gpu::vulkan(3), Gpu::vulkan(3).counter(36, 52.08)] {
        let app = holds_zones_in_place(gpu, |_| {});
        assert!(!app.seen.profiler.health().devices()[0].calibrated_timestamps());
    }
}

#[test]
fn estimated_zones_of_one_queue_keep_their_order() {
    let app = App::new(Gpu::vulkan(3));
    for _ in 0..50 {
        app.run(0, |cmd| cmd.zone("step", 400));
    }

    let frames = app.seen.flushed();
    let zones = Vec::from_iter(frames.iter().flat_map(|frame| frame.zones()));
    assert_eq!(zones.len(), 50);
    for pair in zones.windows(2) {
        assert!(pair[0].start() < pair[1].start(), "{pair:?}");
    }
}

#[test]
fn calibration_that_comes_back_is_used_again() {
    let fails = |driver: &Driver| driver.fail(CALIBRATE, vk::Result::ERROR_OUT_OF_HOST_MEMORY);
    let app = App::with(Gpu::default(), GpuLayer::builder(), fails);
    app.run(0, scene);
    app.seen.flushed();
    app.driver.heal(CALIBRATE);
    let failed = app.driver.calls(CALIBRATE);

    testkit::wait_until("the clock is read again", || {
        app.run(0, scene);
        app.seen.flushed();
        app.driver.calls(CALIBRATE) > failed
    });
    app.assert_true_times(ANYWHERE);
    assert_eq!(app.seen.losses(), []);
}
