//! Secondary command buffers.

use crate::prelude::*;

#[test]
fn secondaries_from_other_threads_nest_under_the_zone_that_executes_them() {
    let rig = rig();
    let gpu = &rig.gpu;
    let [a, b] = ["a", "b"].map(|name| {
        rig.capture.on_thread(name, || {
            gpu.record_secondary(Usage::OneTime, |cmd| {
                info_span!("job", gpu = true).in_scope(|| leaf(gpu, cmd, name));
            })
        })
    });
    let bare = rig.record_secondary(Usage::OneTime, |cmd| rig.work(cmd));
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        leaf(gpu, cmd, "before");
        info_span!("jobs", gpu = true).in_scope(|| rig.execute(cmd, &[b, a]));
        info_span!("bare", gpu = true).in_scope(|| rig.execute(cmd, &[bare]));
        leaf(gpu, cmd, "after");
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "frame(before,jobs(job(b),job(a)),bare,after)");
    assert_eq!(zone(&frame, "a").thread().name(), Some("a"));
}

#[test]
fn a_secondary_under_no_span_gives_roots() {
    let rig = rig();
    let secondary = rig.record_secondary(Usage::OneTime, |cmd| leaf(&rig, cmd, "root"));
    rig.run(&[rig.record(|cmd| rig.execute(cmd, &[secondary]))]);
    assert_eq!(rig.tree(), "root");
}

#[test]
fn a_secondary_reused_over_frames_gives_a_fresh_zone_in_each() {
    let rig = rig();
    let secondary = rig.record_secondary(Usage::Reusable, |cmd| leaf(&rig, cmd, "static"));
    let body = |cmd| info_span!("frame", gpu = true).in_scope(|| rig.execute(cmd, &[secondary]));
    for _ in 0..100 {
        rig.run(&[rig.record(body)]);
        rig.profiler().end_frame();
    }
    let reusable = rig.record_for(rig.queue(), Usage::Reusable, body);
    for _ in 0..100 {
        rig.run(&[reusable]);
        rig.profiler().end_frame();
    }
    let frames = rig.frames();
    assert_eq!(trees(&frames), ["frame(static)"; 200]);
    let starts: Vec<_> = frames
        .iter()
        .map(|frame| zone(frame, "static").start())
        .collect();
    assert!(starts.is_sorted_by(|a, b| a < b));
    rig.capture.assert_no_loss();
}

#[test]
fn a_secondary_recorded_anew_before_its_results_are_read_keeps_both_names() {
    let rig = rig();
    let secondary = rig.allocate_secondary(rig.queue());
    for name in ["old", "new"] {
        rig.record_into(secondary, Usage::OneTime, |cmd| leaf(&rig, cmd, name));
        rig.run(&[rig.record(|cmd| rig.execute(cmd, &[secondary]))]);
    }
    assert_eq!(rig.tree(), "old,new");
}

#[test]
fn a_secondary_executed_twice_in_a_primary_is_a_counted_loss() {
    let rig = rig();
    let secondary = rig.record_secondary(Usage::Simultaneous, |cmd| leaf(&rig, cmd, "twice"));
    rig.run(&[rig.record(|cmd| {
        info_span!("outer", gpu = true).in_scope(|| rig.execute(cmd, &[secondary, secondary]));
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "outer");
    assert_eq!(rig.capture.losses(), [(LossReason::SimultaneousUse, 2)]);
    assert_eq!(frame.lost_zones(), 2);
}

#[test]
fn a_zone_is_never_a_descendant_of_its_own_span() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _pass = info_span!("pass", gpu = true).entered();
        let secondary = rig.record_secondary(Usage::OneTime, |cmd| leaf(&rig, cmd, "inner"));
        rig.execute(cmd, &[secondary]);
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "pass(inner)");
    assert_eq!(zone(&frame, "pass").work().copies(), 1);
}

#[test]
fn secondaries_inside_a_pass_nest_under_the_zone_around_it() {
    let rig = rig();
    for kind in [CanvasConfig::legacy(1), CanvasConfig::dynamic()] {
        for views in [1, 3] {
            let canvas = rig.canvas(kind.views(views));
            let secondaries = ["a", "b"].map(|name| {
                canvas.record_secondary(0, Usage::Reusable, |cmd| {
                    info_span!("draw", gpu = true, gpu.name = name).in_scope(|| canvas.draw(cmd));
                })
            });
            for _ in 0..3 {
                rig.run(&[rig.record(|cmd| {
                    let _pass = info_span!("pass", gpu = true).entered();
                    canvas.begin(cmd, Contents::Secondaries);
                    rig.execute(cmd, &secondaries);
                    canvas.end(cmd);
                })]);
                assert_eq!(rig.tree(), "pass(a,b)");
            }
        }
    }
}
