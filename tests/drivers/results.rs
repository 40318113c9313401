//! Timestamps that are late, missing or impossible.

use std::time::Duration;

use testkit::scripted::{App, Gpu, Results};
use testkit::wait_until;
use tracing_vulkan::LossReason;

use crate::{ANYWHERE, REUSABLE, SCENE, ms, scene};

/// A good frame, a frame with the fault, and a good one again. Returns the paths of all three.
fn around(gpu: Gpu, fault: Results) -> (App, Vec<String>) {
    let app = App::new(gpu);
    for results in [Results::Right, fault, Results::Right] {
        app.driver.set_results(results);
        app.run(0, scene);
        app.seen.profiler.end_frame();
        app.seen.flushed();
    }
    let paths = app.seen.paths();
    (app, paths)
}

fn loses_one_frame(fault: Results, reason: LossReason) {
    let narrow = Gpu::default().counter(36, 52.08);
    for gpu in [Gpu::default(), narrow, Gpu::vulkan(1)] {
        let (app, paths) = around(gpu, fault);
        assert_eq!(paths, SCENE.repeat(2));
        assert_eq!(app.seen.losses(), [(reason, 3)]);
        let lost = Vec::from_iter(app.seen.received().iter().map(|f| f.lost_zones()));
        assert_eq!(lost, [0, 3, 0]);
        app.assert_true_times(ANYWHERE);
    }
}

#[test]
fn results_that_come_after_the_completion_signal_are_waited_for() {
    let (app, paths) = around(Gpu::default(), Results::Late(ms(30)));
    assert_eq!(paths, SCENE.repeat(3));
    assert_eq!(app.seen.losses(), []);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn results_that_come_far_too_late_are_lost() {
    loses_one_frame(Results::Late(ms(600_000)), LossReason::ResultUnavailable);
}

#[test]
fn results_that_never_come_are_lost() {
    loses_one_frame(Results::Never, LossReason::ResultUnavailable);
}

#[test]
fn results_of_zero_are_lost() {
    loses_one_frame(Results::Zero, LossReason::InvalidTimestamps);
}

#[test]
fn zones_that_end_before_they_start_are_lost() {
    loses_one_frame(Results::Backwards, LossReason::InvalidTimestamps);
}

/// A tiler writes all timestamps of a pass at once, and a coarse counter may not tick in a zone.
#[test]
fn equal_results_are_zones_of_no_length() {
    let (app, paths) = around(Gpu::default(), Results::Equal);
    assert_eq!(paths, SCENE.repeat(3));
    assert_eq!(app.seen.losses(), []);
    let frames = app.seen.received();
    assert!(frames[1].zones().all(|z| z.duration() == Duration::ZERO));
}

#[test]
fn a_run_with_no_result_does_not_get_the_times_of_the_run_before() {
    let app = App::new(Gpu::default());
    let cmd = app.primary(0).record(REUSABLE, scene);
    for results in [Results::Right, Results::Never, Results::Right] {
        app.driver.set_results(results);
        cmd.submit();
        app.seen.flushed();
    }

    assert_eq!(app.seen.paths(), SCENE.repeat(2));
    assert_eq!(app.seen.losses(), [(LossReason::ResultUnavailable, 3)]);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_loss_warns_once_for_each_callsite_with_its_place_and_remedy() {
    let app = App::new(Gpu::default());
    app.driver.set_results(Results::Zero);
    let line = line!() + 3;
    for _ in 0..5 {
        app.run(0, |cmd| {
            tracing::info_span!("first", gpu = cmd.raw()).in_scope(|| cmd.work(0, 10));
            tracing::info_span!("second", gpu = cmd.raw()).in_scope(|| cmd.work(0, 10));
        });
        app.seen.flushed();
    }

    let reason = LossReason::InvalidTimestamps;
    assert_eq!(app.seen.losses(), [(reason, 10)]);
    wait_until("the warnings", || app.seen.warnings().len() >= 2);
    let warnings = app.seen.warnings();
    assert_eq!(warnings.len(), 2, "{warnings:#?}");
    for (warning, line) in warnings.iter().zip(line..) {
        assert!(
            warning.contains(&format!("{}:{line}", file!())),
            "{warning}"
        );
        assert!(warning.contains(reason.remedy()), "{warning}");
    }
}
