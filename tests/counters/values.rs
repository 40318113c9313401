//! The numbers: storage types, nested zones, averages, sets and queue families.

use testkit::scripted::performance::{Counter, Flags, Storage, Unit};
use testkit::scripted::{Family, Gpu};

use crate::*;

#[test]
fn a_parent_counts_its_own_work_and_its_children() {
    let app = app([counter("Waves")]);
    let results = study(&app, request(&["Waves"]), scene);
    let waves = ["", "frame", "frame/shadow", "frame/light"].map(|p| value(&results, p, "Waves"));
    assert_eq!(waves, [1000.0, 1000.0, 100.0, 600.0]);
    let frame = measured(&results, "frame", "Waves");
    assert_eq!((frame.own(), frame.caveat()), (Some(300.0), None));
    assert_eq!(frame.samples(), 2);
}

#[test]
fn every_storage_type_is_read_as_itself() {
    let stored = |name, storage, value| Counter {
        storage,
        ..Counter::new(name, Unit::GENERIC, value)
    };
    let app = app([
        stored("i32", Storage::INT32, |work| -micros(work)),
        stored("u32", Storage::UINT32, |work| micros(work) * 4e7),
        stored("f32", Storage::FLOAT32, |work| micros(work) / 8.0),
        stored("i64", Storage::INT64, |work| micros(work) * -1e12),
        stored("u64", Storage::UINT64, |work| micros(work) * 1e17),
        stored("f64", Storage::FLOAT64, |work| micros(work) + 0.1),
    ]);
    let names = ["i32", "u32", "f32", "i64", "u64", "f64"];
    let results = study(&app, request(&names), |app| {
        app.run(0, |cmd| zone(cmd, "only", 1, 100));
    });
    let values = names.map(|name| value(&results, "only", name));
    assert_eq!(values, [-100.0, 4e9, 12.5, -1e14, 1e19, 100.1]);
}

#[test]
fn percentages_and_ratios_are_averaged_by_time() {
    let app = app([
        Counter::new("Busy", Unit::PERCENTAGE, mean_tag),
        Counter::new("L2 cache hit ratio", Unit::BYTES, mean_tag),
    ]);
    let results = study(&app, request(&["Busy", "L2 cache hit ratio"]), scene);
    for name in ["Busy", "L2 cache hit ratio"] {
        for (path, mean) in [("frame", 42.0), ("frame/shadow", 90.0)] {
            let found = measured(&results, path, name);
            assert!((found.median() - mean).abs() < 0.1, "{path}: {found:?}");
            assert_eq!(found.own(), None);
            let is_rough = path == "frame" && name != "Busy";
            assert_eq!(found.caveat().is_some(), is_rough, "{path}: {found:?}");
        }
    }
}

#[test]
fn a_ratio_of_nothing_is_no_number_and_spoils_no_parent() {
    let app = app([Counter::new("Busy", Unit::PERCENTAGE, mean_tag)]);
    let results = study(&app, request(&["Busy"]), |app| {
        app.run(0, |cmd| {
            let _frame = cmd.enter("frame");
            zone(cmd, "idle", 1, 0);
            zone(cmd, "busy", 64, 100);
        });
    });
    assert_missing(&results, "frame/idle", "Busy", "no number");
    assert_eq!(value(&results, "frame", "Busy"), 64.0);
}

#[test]
fn counters_that_need_several_passes_get_frames_of_their_own() {
    let scaled = |name, value| Counter {
        value,
        ..crowded(name)
    };
    let app = app([
        crowded("one"),
        scaled("two", |work| 2.0 * micros(work)),
        scaled("three", |work| 3.0 * micros(work)),
        Counter::new("four", Unit::GENERIC, |work| 4.0 * micros(work)),
    ]);
    let names = ["one", "two", "three", "four"];
    frame(&app, scene);
    let frames = |names: &[&str]| app.seen.profiler.frames_needed(&request(names)).unwrap();
    assert_eq!(
        frames(&names) - frames(&[]),
        3 * 2,
        "three sets, twice each"
    );

    let mut rendered = 1;
    let results = study(&app, request(&names), |app| {
        rendered += 1;
        scene(app);
    });
    let values = names.map(|name| value(&results, "frame/light", name));
    assert_eq!(values, [600.0, 1200.0, 1800.0, 2400.0]);
    assert_eq!(app.driver.runs().len(), 4 * rendered, "no work ran twice");
    assert_eq!(app.driver.calls("vkAcquireProfilingLockKHR"), 1);
}

#[test]
fn each_family_is_asked_for_the_counters_that_it_has() {
    let graphics_only = Counter {
        families: 0b001,
        ..Counter::new("Pixels", Unit::GENERIC, |work| 7.0 * micros(work))
    };
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE, Family::TRANSFER]);
    let app = app_on(gpu.performance_counters(vec![graphics_only, counter("Waves")]));
    let results = study(&app, request(&["Pixels", "Waves"]), |app| {
        app.run(0, |cmd| zone(cmd, "graphics", 1, 100));
        app.run(1, |cmd| zone(cmd, "compute", 1, 200));
        app.run(2, |cmd| zone(cmd, "upload", 1, 300));
    });
    assert_eq!(value(&results, "graphics", "Pixels"), 700.0);
    assert_eq!(value(&results, "graphics", "Waves"), 100.0);
    assert_eq!(value(&results, "compute", "Waves"), 200.0);
    assert_missing(&results, "compute", "Pixels", "queue family");
    assert_missing(&results, "upload", "Waves", "queue family");
    assert_missing(&results, "", "Waves", "queue family");
}

#[test]
fn flags_become_caveats_where_they_apply() {
    let flagged = |name, flags| Counter {
        flags,
        ..counter(name)
    };
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE]);
    let app = app_on(gpu.performance_counters(vec![
        flagged("slow", Flags::PERFORMANCE_IMPACTING),
        flagged("shared", Flags::CONCURRENTLY_IMPACTED),
    ]));
    let results = study(&app, request(&["slow", "shared"]), |app| {
        let queues = [app.queue(0, 0), app.queue(1, 0)];
        app.run(0, |cmd| zone(cmd, "alone", 1, 100));
        app.wait_idle().unwrap();
        app.clock.skip(Duration::from_millis(2));
        queues.iter().for_each(|&queue| app.driver.stall(queue));
        app.run(0, |cmd| zone(cmd, "together", 1, 30_000));
        app.run(1, |cmd| zone(cmd, "beside", 1, 30_000));
        queues.iter().for_each(|&queue| app.driver.resume(queue));
    });
    let caveat = |path, name| measured(&results, path, name).caveat().unwrap_or_default();
    assert!(caveat("alone", "slow").contains("slows"));
    assert_eq!(caveat("alone", "shared"), "");
    assert!(caveat("together", "shared").contains("another queue"));
}

#[test]
fn zones_past_the_end_of_the_pool_have_no_number() {
    let app = app([counter("Waves")]);
    let results = study(&app, request(&["Waves"]).repeats(1), |app| {
        app.run(0, |cmd| {
            zone(cmd, "first", 0, 50);
            let many = cmd.enter("many");
            // Each pass gets a query of its own.
            (0..8200).for_each(|_| cmd.pass(0, Default::default(), || cmd.draw(0, 0)));
            drop(many);
        });
    });
    assert_eq!(value(&results, "first", "Waves"), 50.0);
    assert_missing(&results, "many", "Waves", "ran out");
}
