//! What a request picks, and what it refuses.

use crate::prelude::*;

fn scene(cmd: Commands) {
    let _frame = cmd.enter("frame");
    named("shadow", || {
        cmd.zone("near", 10);
        cmd.zone("far", 20);
    });
    cmd.zone("light", 100);
    named("post", || {
        cmd.work(0, 3);
        cmd.work(0, 4);
    });
}

fn picked(request: Request) -> Vec<String> {
    let results = app().study(request.repeats(1).metrics([Metric::EPC]), scene);
    let picked = paths(&results, |row| row.get(Metric::EPC).is_ok());
    picked.into_iter().map(str::to_owned).collect()
}

#[test]
fn a_device_lists_its_metrics_with_unit_and_description() {
    let rig = rig();
    let metrics = rig.profiler().metrics().unwrap();
    let unit = |name| {
        metrics
            .iter()
            .find(|metric| metric.name() == name)
            .map(Metric::unit)
    };
    assert_eq!(COSTS.map(unit), [Some(Unit::Nanoseconds); 3]);
    assert_eq!(unit("fragment_invocations"), Some(Unit::Count));
    assert_eq!(unit("vertex_reuse"), Some(Unit::Ratio));
    assert!(
        metrics
            .iter()
            .all(|metric| !metric.description().is_empty())
    );
}

#[test]
fn a_device_without_statistics_lists_none_says_so_and_still_gives_costs() {
    let app = app();
    let metrics = app.seen.profiler.metrics().unwrap();
    assert!(
        metrics
            .iter()
            .map(Metric::name)
            .eq(["time", "epc", "fpc", "idc"])
    );
    let results = app.study(quick(), scene);
    assert_note(&results, "pipelineStatisticsQuery");
    assert_eq!(costs(row(&results, "frame/light")), [100; 3]);
}

#[test]
fn patterns_and_depth_pick_zones() {
    let request = Request::new;
    assert_eq!(
        picked(request().zones("frame/shadow/**")),
        ["frame/shadow", "frame/shadow/near", "frame/shadow/far"]
    );
    assert_eq!(
        picked(request().zones("**/f*").zones("*/light")),
        ["frame/shadow/far", "frame/light"]
    );
    assert_eq!(
        picked(request().zones("**/*a*").max_depth(1)),
        ["frame/shadow"]
    );
    assert_eq!(
        picked(request().zones("frame/post").commands(true)),
        ["frame/post", "frame/post/dispatch", "frame/post/dispatch"]
    );
}

#[test]
fn the_cap_keeps_the_shallowest_and_then_the_longest_and_says_so() {
    assert_eq!(
        picked(Request::new().max_zones(3)),
        ["frame", "frame/shadow", "frame/light"]
    );
    let results = app().study(quick().max_zones(3), scene);
    assert_note(&results, "3 of the 6 zones");
    let left_out = row(&results, "frame/post");
    assert_eq!(left_out.get(Metric::IDC), Err(Missing::NotRequested));
    assert_eq!(micros(left_out, Metric::TIME), 7);
}

#[test]
fn a_pattern_that_fits_nothing_and_a_metric_that_does_not_exist_are_named() {
    let results = app().study(quick().zones("shadow").add_metric("epic"), scene);
    assert_note(&results, "no zone fits");
    assert_note(&results, "`epic`");
    let results = app().study(quick().metrics(["epic"]), scene);
    assert!(
        results
            .notes()
            .iter()
            .all(|note| !note.contains("pipelineStatisticsQuery"))
    );
    assert_eq!(
        row(&results, "frame").get("epic"),
        Err(Missing::NotRequested)
    );
}

#[test]
fn only_the_metrics_asked_for_are_taken() {
    let results = app().study(quick().metrics([Metric::IDC]), scene);
    assert!(
        results
            .metrics()
            .iter()
            .map(Metric::name)
            .eq(["time", "idc"])
    );
    assert_eq!(micros(row(&results, "frame/shadow/far"), Metric::IDC), 20);
    assert_eq!(results.notes(), [""; 0]);
}

#[test]
fn the_frames_needed_are_known_beforehand_and_never_exceeded() {
    let app = app();
    let profiler = &app.seen.profiler;
    app.render(scene);
    profiler.end_frame();
    profiler.flush().unwrap();
    let requests = [
        (quick().metrics([Metric::TIME]), 4),
        (quick().metrics([Metric::EPC]), 12),
        (quick().zones("frame/light"), 12),
        (Request::new().repeats(1).commands(true), 29),
    ];
    for (request, expected) in requests {
        assert_eq!(profiler.frames_needed(&request).unwrap(), expected);
        let frames = app.study(request, scene).frame_count();
        assert!(
            (expected / 2..=expected).contains(&frames),
            "{frames} of {expected}"
        );
    }
}

#[test]
fn a_bad_request_or_no_device_is_an_error_that_names_the_remedy() {
    let (_layer, profiler) = GpuLayer::builder().build();
    let error = profiler.study(Request::new()).unwrap_err().to_string();
    assert!(error.contains("Profiler::watch"), "{error}");
    assert!(profiler.metrics().is_err());

    let app = app();
    for (request, name) in [
        (Request::new().repeats(0), "repeats"),
        (Request::new().repeats(usize::MAX), "repeats"),
        (Request::new().max_zones(0), "max_zones"),
    ] {
        assert!(app.seen.profiler.frames_needed(&request).is_err());
        let error = app.seen.profiler.study(request).unwrap_err().to_string();
        assert!(error.contains(name), "{error}");
    }
    let boundless = Request::new().max_zones(usize::MAX);
    assert!(app.seen.profiler.frames_needed(&boundless).unwrap() > 0);
}
