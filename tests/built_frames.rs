//! `Frame::builder`, as a user tests a sink with it.

use std::time::Duration;

use tracing_vulkan::analysis::Table;
use tracing_vulkan::{ErrorKind, Frame, QueueKind, Value, Work, ZoneBuilder};

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn zone(name: &str, start: u64, end: u64) -> ZoneBuilder {
    ZoneBuilder::new(name, ms(start)..ms(end))
}

fn frame(index: u64) -> Frame {
    let shadow = (zone("shadow", 1, 3).field("cascade", Value::U64(0)))
        .field("light", Value::Text("sun"))
        .field("cascade", Value::U64(2))
        .own_work(Work::new().with_draws(40))
        .mark("culled", ms(2));
    let scene = zone("scene", 1, 6).color(0x12_3456);
    let builder = Frame::builder().index(index).lost_zones(3);
    (builder.zone(scene.child(zone("sky", 4, 5)).child(shadow)))
        .queue("async", QueueKind::Compute)
        .zone(zone("particles", 5, 8))
        .queue("graphics", QueueKind::Graphics)
        .busy(ms(10)..ms(12))
        .build()
        .unwrap()
}

#[test]
fn a_built_frame_answers_as_a_measured_one() {
    let frame = frame(0);
    let times = (
        frame.gpu_time(),
        frame.unzoned_time(),
        frame.verdict().gpu_busy(),
    );
    assert_eq!((times, frame.lost_zones()), ((ms(9), ms(2), ms(9)), 3));
    let graphics = frame.queues().find(|it| it.name() == "graphics").unwrap();
    assert_eq!((graphics.busy(), graphics.idle()), (ms(7), ms(4)));
    let [scene, shadow, sky] = Vec::from_iter(graphics.zones())[..] else {
        panic!("{frame:?}");
    };
    assert_eq!([shadow.path(), sky.path()], ["scene/shadow", "scene/sky"]);
    assert_eq!((scene.self_time(), scene.work().draws()), (ms(2), 40));
    assert_eq!((scene.color(), sky.color()), (Some(0x12_3456), None));
    assert_eq!(shadow.start() - frame.cpu_start(), ms(1));
    assert_eq!(shadow.fields().count(), 2);
    assert_eq!(shadow.field("cascade"), Some(Value::U64(2)));
    let marks = Vec::from_iter(shadow.marks().map(|it| (it.name(), it.duration())));
    assert_eq!(marks, [("culled", ms(1))]);
    assert!(Table::new(&frame).to_string().contains("(unzoned)"));
}

#[test]
fn frames_follow_each_other_and_share_queues_but_no_spans() {
    let [first, second] = [frame(4), frame(5)];
    assert_eq!(first.cpu_end(), second.cpu_start());
    for (a, b) in first.zones().zip(second.zones()) {
        assert_eq!(a.queue().id().as_u64(), b.queue().id().as_u64());
        assert_ne!(a.span_id().as_u64(), b.span_id().as_u64());
    }
    assert_eq!(first.queues().count(), 2);
    let empty = Frame::builder().partial(true).build().unwrap();
    assert!(empty.is_partial() && empty.busy_queues().count() == 0);
}

#[test]
fn times_that_no_gpu_could_give_are_refused_by_name() {
    let with = |zone| Frame::builder().zone(zone);
    for (builder, name) in [
        (with(zone("backward", 2, 1)), "`backward`"),
        (
            with(zone("a", 1, 2).child(zone("longer", 1, 3))),
            "`longer`",
        ),
        (with(zone("a", 1, 2).mark("early", ms(0))), "`early`"),
        (
            with(ZoneBuilder::new("endless", ms(0)..Duration::MAX)),
            "`endless`",
        ),
        (Frame::builder().busy(ms(2)..ms(1)), "`graphics`"),
        (
            Frame::builder().index(u64::MAX).duration(Duration::MAX),
            "100 years",
        ),
    ] {
        let error = builder.build().unwrap_err();
        assert!(error.to_string().contains(name), "{error}");
        assert_eq!(error.kind(), ErrorKind::Invalid);
    }
}

#[cfg(feature = "reports")]
#[test]
fn a_benchmark_finds_each_zone_although_their_paths_read_alike() {
    use tracing_vulkan::{Sink, sink::Benchmark};

    let builder = Frame::builder().zone(zone("a", 0, 2).child(zone("b", 0, 1)));
    let frame = builder.zone(zone("a/b", 2, 5)).build().unwrap();
    let mut benchmark = Benchmark::new().warm_up(0);
    benchmark.frame(&frame).unwrap();
    let summary = benchmark.summary();
    let times = frame
        .zones()
        .map(|zone| summary.find_zone(zone).unwrap().per_span().max());
    assert_eq!(Vec::from_iter(times), [ms(2), ms(1), ms(3)]);
    assert_eq!(
        summary.find_zone(crate::frame(0).zones().next().unwrap()),
        None
    );
}
