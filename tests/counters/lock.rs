//! The profiling lock is there for as long as it is needed, and no longer.

use std::rc::Rc;
use std::sync::mpsc;

use ash::vk;
use tracing_vulkan::study::Metric;

use crate::*;

const ACQUIRE: &str = "vkAcquireProfilingLockKHR";
const RELEASE: &str = "vkReleaseProfilingLockKHR";

/// Starts a long study, and renders until a frame holds counter queries.
fn start_counting(app: &App, mut render: impl FnMut(&App)) -> Study {
    let study = app.seen.profiler.study(request(&["Waves"]).repeats(8));
    wait_until("counters are taken", || {
        frame(app, &mut render);
        app.driver.calls("vkCmdBeginQuery") > 0
    });
    study.unwrap()
}

#[track_caller]
fn assert_released(app: &App) {
    wait_until("the lock is released", || !app.driver.is_profiling());
    assert_eq!([ACQUIRE, RELEASE].map(|c| app.driver.calls(c)), [1, 1]);
}

#[test]
fn it_is_released_after_a_study() {
    let app = app([counter("Waves")]);
    study(&app, request(&["Waves"]), scene);
    assert_released(&app);
}

#[test]
fn it_is_released_after_a_cancelled_study() {
    let app = app([counter("Waves")]);
    let study = start_counting(&app, scene);
    assert!(app.driver.is_profiling());
    study.cancel();
    assert!(matches!(finish(&app, study, scene), Err(Error::Cancelled)));
    assert_released(&app);
}

#[test]
fn it_is_released_after_a_failure() {
    let app = app([counter("Waves")]);
    frame(&app, scene);
    (app.driver).fail("vkCreateQueryPool", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    let results = study(&app, request(&["Waves"]), scene);
    assert_missing(&results, "frame", "Waves", "ERROR_OUT_OF_DEVICE_MEMORY");
    assert_released(&app);
}

#[test]
fn it_is_released_after_the_device_is_lost() {
    let app = app([counter("Waves")]);
    let mut study = start_counting(&app, scene);
    scene(&app);
    app.driver.lose_devices();
    assert!(app.submit(app.queue(0, 0), &[]).is_err());
    assert!(study.wait(Duration::from_secs(30)).unwrap().is_err());
    assert_released(&app);
}

#[test]
fn it_is_released_before_the_device_is_destroyed() {
    let app = app([counter("Waves")]);
    let mut study = start_counting(&app, scene);
    let App {
        context, driver, ..
    } = app;
    drop(context);
    assert_eq!(driver.calls(RELEASE), 1);
    assert!(study.wait(Duration::from_secs(30)).unwrap().is_err());
    assert_eq!(driver.calls(RELEASE), 1);
}

#[test]
fn it_outlives_the_study_while_a_buffer_is_recording_or_pending() {
    let app = app([counter("Waves")]);
    let mut study = start_counting(&app, scene);
    let (cmd, queries) = (app.primary(0), app.driver.calls("vkCmdBeginQuery"));
    cmd.begin(ONCE);
    zone(cmd, "late", 1, 100);
    assert!(app.driver.calls("vkCmdBeginQuery") > queries);
    study.cancel();
    assert!(study.wait(Duration::from_secs(30)).unwrap().is_err());
    assert!(app.driver.is_profiling(), "it is recording");

    cmd.end();
    app.driver.stall(app.queue(0, 0));
    cmd.submit();
    assert!(app.driver.is_profiling(), "it is pending");
    app.driver.resume(app.queue(0, 0));
    assert_released(&app);
}

#[test]
fn an_executable_buffer_keeps_it_and_the_next_study_shares_it() {
    let app = app([counter("Waves")]);
    let mut kept = None;
    let first = start_counting(&app, |_| {
        let record = |cmd: Commands| zone(cmd, "kept", 1, 100);
        kept.insert(app.primary(0).record(REUSABLE, record))
            .submit();
    });
    first.cancel();
    assert!(finish(&app, first, scene).is_err());
    let kept = kept.unwrap();
    frame(&app, |_| kept.submit());

    let results = study(&app, request(&["Waves"]), scene);
    assert_eq!(value(&results, "frame", "Waves"), 1000.0);
    assert!(app.driver.is_profiling());
    kept.begin(ONCE);
    assert_released(&app);
}

#[test]
fn a_time_out_or_a_refusal_is_a_note_and_the_study_goes_on() {
    for (error, cause) in [
        (vk::Result::TIMEOUT, "not granted in time"),
        (vk::Result::ERROR_UNKNOWN, "refused with ERROR_UNKNOWN"),
    ] {
        let app = app([crowded("one"), crowded("two")]);
        app.driver.fail(ACQUIRE, error);
        let results = study(&app, request(&["one", "two"]), scene);
        assert_note(&results, &[cause, "close other GPU profilers"]);
        assert_missing(&results, "frame", "two", "profiling lock");
        assert!(measured(&results, "frame", Metric::TIME).median() > 9e5);
        assert_eq!([ACQUIRE, RELEASE].map(|c| app.driver.calls(c)), [1, 0]);
    }
}

#[test]
fn it_is_left_to_an_application_that_takes_counters_itself() {
    let app = app([counter("Waves")]);
    let pool = rules::create_pool(&app, 0, &[0]).unwrap();
    let results = study(&app, request(&["Waves"]), scene);
    assert_note(&results, &["performance queries of its own"]);
    assert_eq!(app.driver.calls(ACQUIRE), 0);
    // SAFETY: nothing uses the pool.
    unsafe { app.device.destroy_query_pool(pool, None) };
}

#[test]
fn a_buffer_whose_begin_was_overtaken_by_it_gets_no_queries() {
    let app = Rc::new(app([counter("Waves")]));
    let (meanwhile, (started, study)) = (app.clone(), mpsc::channel());
    testkit::scripted::AFTER_BEGIN.set(Some(Box::new(move || {
        started.send(start_counting(&meanwhile, scene)).unwrap();
    })));
    let slow = app.primary(0);
    slow.begin(ONCE);
    let queries = app.driver.calls("vkCmdBeginQuery");
    zone(slow, "overtaken", 1, 100);
    assert_eq!(app.driver.calls("vkCmdBeginQuery"), queries);
    slow.end();
    let results = finish(&app, study.recv().unwrap(), scene).unwrap();
    assert_eq!(value(&results, "frame", "Waves"), 1000.0);
}
