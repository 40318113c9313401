//! Counters that are narrow, slow, drifting or missing.

use testkit::scripted::{App, Family, Gpu};
use testkit::wait_until;
use tracing_vulkan::{Frame, LossReason};

use crate::{SCENE, ms, scene};

/// Runs a zone from now until after the counter has passed zero.
fn wraps_inside_a_zone(gpu: &Gpu) {
    // A loaded machine may take so long to set up that the wrap has passed.
    for lead in [100, 400, 1600, 6400] {
        let app = App::new(Gpu {
            wraps_after: Some(ms(lead)),
            ..gpu.clone()
        });
        app.run(0, |cmd| {
            let _outer = cmd.enter("outer");
            cmd.zone("across", lead as u32 * 1000);
            cmd.zone("after", 2000);
        });
        app.wait_idle().unwrap();
        app.run(0, |cmd| cmd.zone("later", 1000));

        let expected = ["outer", "outer/across", "outer/after", "later"];
        assert_eq!(app.seen.paths(), expected);
        assert_eq!(app.seen.losses(), []);
        app.assert_true_times(App::CALIBRATED);
        let across = app.driver.runs()[0];
        if (across.start..across.end).contains(&app.driver.first_wrap()) {
            return;
        }
    }
    panic!("the wrap never fell inside the zone");
}

#[test]
fn a_36_bit_counter_of_52_ns_wraps_inside_a_zone() {
    wraps_inside_a_zone(&Gpu::default().counter(36, 52.08));
}

#[test]
fn a_32_bit_counter_wraps_inside_a_zone() {
    wraps_inside_a_zone(&Gpu::default().counter(32, 10.0));
}

#[test]
fn a_64_bit_counter_wraps_inside_a_zone() {
    wraps_inside_a_zone(&Gpu::default());
}

/// A counter of 36 bits and 52.08 ns takes an hour to wrap, which the clock's unit tests simulate.
#[test]
fn a_counter_wraps_twice_while_the_gpu_is_idle() {
    let wrap = ms(2148);
    let app = App::new(Gpu::default().counter(36, 1.0 / 32.0));
    app.run(0, scene);
    app.seen.flushed();
    app.advance(wrap * 2 + wrap * 2 / 3);
    app.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE.repeat(2));
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_zone_that_outlasts_a_whole_wrap_is_lost_and_not_shortened() {
    let app = App::new(Gpu::default().counter(32, 1.0 / 64.0));
    app.run(0, |cmd| cmd.zone("longer than 67 ms", 80_000));
    app.wait_idle().unwrap();

    assert_eq!(app.seen.paths(), [""; 0]);
    assert_eq!(app.seen.losses(), [(LossReason::InvalidTimestamps, 1)]);
}

#[test]
fn families_of_different_widths_share_one_clock() {
    let families = [Family::GRAPHICS, Family::COMPUTE.bits(36)];
    let app = App::new(Gpu::default().families(&families));
    app.run(0, scene);
    app.run(1, scene);

    assert_eq!(app.seen.paths(), SCENE.repeat(2));
    app.assert_true_times(App::CALIBRATED);
    assert_eq!(
        app.seen.profiler.health().devices()[0].timestamp_bits(),
        [64, 36]
    );
}

#[test]
fn a_family_with_no_valid_bits_loses_only_its_own_zones() {
    let families = [Family::GRAPHICS, Family::COMPUTE.bits(0)];
    let app = App::new(Gpu::default().families(&families));
    app.run(1, scene);
    app.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::NoTimestamps, 3)]);
    app.wait_idle().unwrap();
    assert_eq!(app.driver.runs().len(), 4);
}

#[test]
fn with_no_valid_bits_at_all_frames_still_come() {
    let app = App::new(Gpu::default().counter(0, 1.0));
    for _ in 0..3 {
        app.run(0, scene);
        app.seen.profiler.end_frame();
    }

    let frames = app.seen.flushed();
    assert_eq!(Vec::from_iter(frames.iter().map(Frame::index)), [0, 1, 2]);
    assert_eq!(frames.iter().flat_map(Frame::zones).count(), 0);
    assert_eq!(app.seen.losses(), [(LossReason::NoTimestamps, 9)]);
}

#[cfg(feature = "puffin")]
#[test]
fn with_no_valid_bits_at_all_cpu_zones_still_flow() {
    let mut puffin = tracing_vulkan::sink::Puffin::new();
    let view = puffin.view();
    let builder = tracing_vulkan::GpuLayer::builder().puffin(puffin);
    let app = App::with(Gpu::default().counter(0, 1.0), builder, |_| {});
    for _ in 0..3 {
        app.run(0, scene);
        // puffin has a clock of its own, on which each span must lie clear of the frame's end.
        std::thread::sleep(ms(1));
        app.seen.profiler.end_frame();
        std::thread::sleep(ms(1));
    }
    app.seen.flushed();

    let view = view.lock();
    let scopes = view.recent_frames().map(|frame| frame.meta().num_scopes);
    // Each frame is a scope too.
    assert_eq!(scopes.sum::<usize>(), 3 * (SCENE.len() + 1));
}

/// Left alone, 500 ppm would be 1 ms out by the end. The clock's unit tests simulate an hour.
#[test]
fn a_drifting_clock_is_followed() {
    for drift_ppm in [500.0, -500.0] {
        let app = App::new(Gpu {
            drift_ppm,
            ..Gpu::default()
        });
        for _ in 0..40 {
            app.run(0, |cmd| {
                // Keeps the zone away from its submit, which would hold a wrong time in place.
                cmd.work(0, 3000);
                cmd.zone("tick", 1000);
                cmd.work(0, 3000);
            });
            app.seen.profiler.end_frame();
            app.wait_idle().unwrap();
            app.advance(ms(50));
        }

        assert_eq!(app.seen.paths().len(), 40);
        app.assert_true_times(App::CALIBRATED);
    }
}

#[test]
fn a_clock_that_jumps_while_the_gpu_sleeps_is_found_again() {
    let app = App::new(Gpu::default());
    for seconds in [0.0, 40.0, -3000.0, 0.02] {
        app.driver.jump_clock(seconds);
        app.advance(ms(50));
        app.run(0, scene);
        app.seen.flushed();
    }

    assert_eq!(app.seen.paths(), SCENE.repeat(4));
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_clock_that_jumps_inside_a_zone_does_not_lengthen_it() {
    let app = App::new(Gpu::default());
    app.run(0, |cmd| {
        let _torn = cmd.enter("torn");
        cmd.work(1, 10);
        cmd.work(0, 2_000_000);
    });
    wait_until("the zone has begun", || !app.driver.runs().is_empty());
    app.driver.jump_clock(600.0);
    app.wait_idle().unwrap();
    app.seen.flushed();
    app.run(0, scene);

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::InvalidTimestamps, 1)]);
    app.assert_true_times(App::CALIBRATED);
}
