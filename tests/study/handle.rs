//! Following a study, stopping it, and what comes after it.

use std::sync::mpsc;

use tracing_vulkan::ErrorKind;

use crate::prelude::*;

fn scene(cmd: Commands) {
    cmd.zone("a", 10);
    cmd.zone("b", 20);
}

/// Renders one frame, and returns it as the sinks get it.
fn next_frame(app: &App) -> tracing_vulkan::Frame {
    app.render(scene);
    app.seen.profiler.end_frame();
    app.seen.flushed().pop().unwrap()
}

#[test]
fn progress_rises_to_its_total_and_the_result_comes_once() {
    let app = app();
    let mut study = app.seen.profiler.study(quick()).unwrap();
    assert!(study.poll().is_none() && !study.is_finished());
    let mut steps = vec![study.progress()];
    let results = loop {
        next_frame(&app);
        let result = study.wait(Duration::from_millis(1));
        steps.push(study.progress());
        if let Some(result) = result {
            break result.unwrap();
        }
    };
    assert!(steps.is_sorted_by_key(|step| step.done()));
    assert_eq!((steps[0].done(), steps[0].total()), (0, None));
    let last = steps[steps.len() - 1];
    assert_eq!(
        (last.done(), last.total(), results.frame_count()),
        (10, Some(10), 10)
    );
    assert!(study.poll().is_none() && study.is_finished());
}

#[test]
fn sinks_get_a_studys_frames_without_zones_and_then_profiling_resumes() {
    let app = app();
    let profiler = &app.seen.profiler;
    let mut study = profiler.study(quick()).unwrap();
    let during = next_frame(&app);
    assert!(!during.is_fully_timed() && during.zones().next().is_none());
    finish(profiler, &mut study, || app.render(scene)).unwrap();

    let after = next_frame(&app);
    assert!(after.is_fully_timed());
    assert_eq!(tree(&after), "a,b");
    assert_eq!(app.seen.losses(), []);
    assert_eq!(app.seen.warnings(), [""; 0]);
}

#[test]
fn a_study_runs_while_paused_and_leaves_it_paused() {
    let app = app();
    app.seen.profiler.pause();
    let results = app.study(quick(), scene);
    assert_eq!(costs(row(&results, "b")), [20; 3]);
    assert_eq!(next_frame(&app).zones().count(), 0);
}

#[test]
fn a_cancelled_study_ends_without_another_frame_and_makes_way_for_the_next() {
    let app = app();
    let profiler = &app.seen.profiler;
    let mut study = profiler.study(Request::new().repeats(1000)).unwrap();
    while study.progress().done() < 3 {
        next_frame(&app);
    }
    let refusal = profiler.study(quick()).unwrap_err();
    assert!(refusal.to_string().contains("another study"), "{refusal}");
    assert_eq!(refusal.kind(), ErrorKind::StudyRunning);

    study.cancel();
    testkit::wait_until("its end", || study.is_finished());
    assert!(matches!(study.poll(), Some(Err(Error::Cancelled))));
    assert_eq!(tree(&next_frame(&app)), "a,b");
    assert_eq!(costs(row(&app.study(quick(), scene), "a")), [10; 3]);
}

#[test]
fn the_callback_gets_the_result_although_the_handle_was_dropped() {
    let app = app();
    let (send, receive) = mpsc::channel();
    let request = quick().on_done(move |result| {
        send.send(costs(row(result.as_ref().unwrap(), "b")))
            .unwrap();
    });
    drop(app.seen.profiler.study(request).unwrap());
    let mut costs = None;
    testkit::wait_until("the callback", || {
        next_frame(&app);
        costs = receive.try_recv().ok();
        costs.is_some()
    });
    assert_eq!(costs, Some([20; 3]));
}

#[test]
fn a_callback_that_panics_loses_no_result() {
    let results = app().study(quick().on_done(|_| panic!("on purpose")), scene);
    assert_eq!(costs(row(&results, "b")), [20; 3]);
}

#[test]
fn destroying_the_device_at_any_stage_ends_the_study_and_leaves_nothing_behind() {
    // The survey, and then the statistics, whose pools must go before the device.
    for done in [1, 101] {
        let rig = rig();
        let spinner = rig.spinner();
        let request = Request::new().metrics(["compute_invocations"]).repeats(50);
        let mut study = rig.profiler().study(request).unwrap();
        while study.progress().done() < done {
            rig.run(&[rig.record(|cmd| named("spin", || spinner.spin(cmd, 1, 1)))]);
            rig.frame();
            // The frames must not run so far ahead of the study's thread that it ends.
            if study.progress().total().is_some() {
                assert!(study.wait(Duration::from_millis(100)).is_none());
            }
        }
        drop(rig.gpu);
        let error = study.wait(PATIENCE).unwrap().unwrap_err().to_string();
        assert!(error.contains("destroyed"), "{error}");
    }
}

#[test]
fn losing_the_device_ends_the_study() {
    let app = app();
    let mut study = app.seen.profiler.study(quick()).unwrap();
    app.driver.stall(app.queue(0, 0));
    app.run(0, scene);
    app.driver.lose_devices();
    let error = study.wait(PATIENCE).unwrap().unwrap_err();
    assert!(error.to_string().contains("lost"), "{error}");
    assert_eq!(error.kind(), ErrorKind::DeviceGone);

    let (_, profiler) = GpuLayer::builder().build();
    assert_eq!(
        profiler.study(quick()).unwrap_err().kind(),
        ErrorKind::NoDevice
    );
}
