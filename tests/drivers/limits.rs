//! Past a limit, whole zones are dropped and counted, and the profiler recovers.

use std::sync::Barrier;

use testkit::scripted::{App, Commands, Gpu};
use tracing_vulkan::{Builder, Frame, GpuLayer, LossReason, Value};

use crate::{ONCE, REUSABLE, SCENE, scene};

fn limited(builder: Builder) -> App {
    App::with(Gpu::default(), builder, |_| {})
}

fn nest(cmd: Commands, depth: usize) {
    let spans = Vec::from_iter((0..depth).map(|_| cmd.enter("level")));
    cmd.work(0, 10);
    spans.into_iter().rev().for_each(drop);
}

#[test]
fn the_defaults_are_well_above_real_use() {
    let app = App::new(Gpu::default());
    let text = "x".repeat(65_536);
    app.run(0, |cmd| {
        (0..16_000).for_each(|index| cmd.zone(&format!("pass {index}"), 1));
        tracing::info_span!("wordy", gpu = cmd.raw(), text).in_scope(|| cmd.work(0, 1));
        nest(cmd, 4096);
    });

    let frames = app.seen.flushed();
    let zones = frames.iter().flat_map(Frame::zones);
    assert_eq!(app.seen.losses(), []);
    assert_eq!(zones.clone().count(), 16_000 + 1 + 4096);
    assert_eq!(zones.map(|zone| zone.depth()).max(), Some(4095));
}

#[test]
fn too_many_queries_in_one_recording() {
    let app = limited(GpuLayer::builder().max_queries(128));
    app.run(0, |cmd| (0..300).for_each(|_| cmd.zone("many", 5)));

    let arrived = app.seen.paths().len() as u64;
    assert!((120..128).contains(&arrived), "{arrived}");
    assert_eq!(app.seen.losses(), [(LossReason::QueryLimit, 300 - arrived)]);
    assert!(app.driver.queries() <= 4096, "one pool is enough");

    app.run(0, scene);
    assert_eq!(app.seen.paths()[arrived as usize..], SCENE);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn a_parent_whose_end_finds_no_query_is_not_cut_short() {
    let app = limited(GpuLayer::builder().max_queries(64));
    app.run(0, |cmd| {
        let _outer = cmd.enter("outer");
        (0..100).for_each(|_| cmd.zone("inner", 100));
    });

    let frames = app.seen.flushed();
    let zones = Vec::from_iter(frames.iter().flat_map(Frame::zones));
    let lost = 101 - zones.len() as u64;
    assert_eq!(app.seen.losses(), [(LossReason::QueryLimit, lost)]);
    for outer in zones.iter().filter(|zone| zone.name() == "outer") {
        assert!(outer.duration().as_micros() >= 9980, "{outer:?}");
    }
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn too_many_queries_behind_a_stalled_queue() {
    for gpu in [Gpu::default(), Gpu::vulkan(1)] {
        let app = App::with(gpu, GpuLayer::builder().max_queries(256), |_| {});
        app.driver.stall(app.queue(0, 0));
        (0..200).for_each(|_| app.run(0, |cmd| cmd.zone("waiting", 5)));
        assert!(app.driver.queries() <= 4096, "one pool is enough");
        app.driver.resume(app.queue(0, 0));

        let arrived = app.seen.paths().len();
        let lost = 200 - arrived as u64;
        assert_eq!(app.seen.losses(), [(LossReason::QueryLimit, lost)]);
        app.run(0, scene);
        assert_eq!(app.seen.paths()[arrived..], SCENE);
        app.assert_true_times(crate::ANYWHERE);
    }
}

#[test]
fn queries_of_recordings_that_never_run_come_back() {
    let app = limited(GpuLayer::builder().max_queries(256));
    let cmd = app.primary(0);
    for _ in 0..500 {
        cmd.record(REUSABLE, scene);
    }
    cmd.submit();

    assert_eq!(app.seen.paths(), SCENE);
    assert_eq!(app.seen.losses(), []);
}

#[test]
fn threads_that_run_out_of_queries_together_add_one_pool() {
    const THREADS: usize = 8;
    // Not every round has the race.
    for _ in 0..50 {
        let (app, together) = (App::new(Gpu::default()), Barrier::new(THREADS));
        std::thread::scope(|scope| {
            for cmd in [(); THREADS].map(|()| app.primary(0)) {
                cmd.begin(ONCE);
                let together = &together;
                scope.spawn(move || {
                    together.wait();
                    cmd.work(0, 1);
                });
            }
        });
        assert_eq!(app.driver.calls("vkCreateQueryPool"), 1);
    }
}

#[test]
fn nesting_too_deep() {
    let app = limited(GpuLayer::builder().max_depth(2));
    app.run(0, |cmd| {
        nest(cmd, 5);
        scene(cmd);
    });

    assert_eq!(app.seen.paths()[..2], ["level", "level/level"]);
    assert_eq!(app.seen.paths()[2..], SCENE);
    assert_eq!(app.seen.losses(), [(LossReason::DepthLimit, 3)]);
}

#[test]
fn nesting_too_deep_through_a_secondary() {
    let app = limited(GpuLayer::builder().max_depth(2));
    let inner = app.secondary(0).record(ONCE, scene);
    app.run(0, |cmd| {
        let _outer = cmd.enter("outer");
        cmd.execute(inner);
    });

    assert_eq!(app.seen.paths(), ["outer", "outer/frame"]);
    assert_eq!(app.seen.losses(), [(LossReason::DepthLimit, 2)]);
}

#[test]
fn too_many_names_until_the_old_ones_have_rested() {
    let app = limited(GpuLayer::builder().max_names(3));
    let frame = |names: &[&str]| {
        app.run(0, |cmd| {
            names.iter().for_each(|name| cmd.zone(name, 5));
            tracing::info_span!("fixed", gpu = cmd.raw()).in_scope(|| cmd.work(0, 5));
        });
        app.seen.profiler.end_frame();
        let frames = app.seen.flushed();
        Vec::from_iter(frames[frames.len() - 1].zones().map(|zone| zone.path()))
    };
    let first = frame(&["a", "b", "c", "d", "a", "e"]);
    assert_eq!(first, ["a", "b", "c", "a", "fixed"]);
    assert_eq!(app.seen.losses(), [(LossReason::NameLimit, 2)]);

    for _ in 0..64 {
        assert_eq!(frame(&["a"]), ["a", "fixed"]);
    }
    assert_eq!(frame(&["d", "e", "a", "f"]), ["d", "e", "a", "fixed"]);
    assert_eq!(app.seen.losses(), [(LossReason::NameLimit, 3)]);
}

#[test]
fn a_field_or_a_name_that_is_too_long() {
    let app = limited(GpuLayer::builder().max_field_len(8));
    app.run(0, |cmd| {
        for text in ["12345678", "123456789", "1234567é", "short"] {
            tracing::info_span!("text", gpu = cmd.raw(), text).in_scope(|| cmd.work(0, 5));
        }
        let list = [0; 1000];
        tracing::info_span!("debug", gpu = cmd.raw(), ?list).in_scope(|| cmd.work(0, 5));
        cmd.zone("a name of some length", 5);
    });

    assert_eq!(app.seen.paths(), ["text", "text"]);
    let frames = app.seen.received();
    let texts = Vec::from_iter(frames[0].zones().filter_map(|zone| zone.field("text")));
    assert_eq!(texts, [Value::Text("12345678"), Value::Text("short")]);
    assert_eq!(app.seen.losses(), [(LossReason::FieldLimit, 4)]);
}

#[test]
fn the_children_of_a_lost_zone_are_kept() {
    let app = limited(GpuLayer::builder().max_field_len(8));
    app.run(0, |cmd| {
        let _outer = cmd.enter("outer");
        let _lost = cmd.enter("a name of some length");
        cmd.zone("inner", 50);
    });

    assert_eq!(app.seen.paths(), ["outer", "outer/inner"]);
    assert_eq!(app.seen.losses(), [(LossReason::FieldLimit, 1)]);
    app.assert_true_times(App::CALIBRATED);
}

#[test]
fn limits_of_zero_lose_everything_and_break_nothing() {
    for (builder, reason) in [
        (GpuLayer::builder().max_queries(0), LossReason::QueryLimit),
        (GpuLayer::builder().max_depth(0), LossReason::DepthLimit),
        (GpuLayer::builder().max_names(0), LossReason::NameLimit),
        (GpuLayer::builder().max_field_len(0), LossReason::FieldLimit),
    ] {
        let app = limited(builder);
        app.run(0, scene);
        assert_eq!(app.seen.paths(), [""; 0], "{reason:?}");
        assert_eq!(app.seen.losses(), [(reason, 3)]);
    }
}

#[test]
fn the_largest_limits_mean_no_limit() {
    let builder = GpuLayer::builder()
        .max_queries(usize::MAX)
        .max_queued_frames(usize::MAX)
        .max_depth(usize::MAX)
        .max_names(usize::MAX)
        .max_field_len(usize::MAX)
        .stall_timeout(std::time::Duration::MAX)
        .flush_timeout(std::time::Duration::MAX);
    let app = limited(builder);
    app.run(0, scene);
    assert_eq!(app.seen.paths(), SCENE);
}
