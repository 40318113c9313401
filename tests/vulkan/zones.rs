//! What a zone is: the commands recorded into one command buffer during one entry of a span.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::prelude::*;

#[test]
fn zones_nest_as_their_spans_do() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
        leaf(&rig, cmd, "shadow");
        info_span!("gbuffer", gpu = true).in_scope(|| {
            let _cpu = info_span!("cull").entered();
            leaf(&rig, cmd, "opaque");
            rig.work(cmd);
            leaf(&rig, cmd, "decals");
        });
        leaf(&rig, cmd, "post");
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "frame(shadow,gbuffer(opaque,decals),post)");
    let order: Vec<_> = frame.zones().map(Zone::name).collect();
    assert_eq!(
        order,
        ["frame", "shadow", "gbuffer", "opaque", "decals", "post"]
    );
    assert_eq!(rig.capture.warnings(), [""; 0]);
}

#[test]
fn zones_nest_a_thousand_deep() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let mut guards = Vec::new();
        for _ in 0..1_000 {
            guards.push(info_span!("level", gpu = true).entered());
            rig.work(cmd);
        }
        while guards.pop().is_some() {}
    })]);
    let frame = rig.frame();
    assert!(frame.zones().map(Zone::depth).eq(0..1_000));
    rig.capture.assert_no_loss();
}

#[test]
fn parents_come_from_the_recording_and_not_from_tracing() {
    let rig = rig();
    let elsewhere = info_span!("elsewhere", gpu = true);
    rig.run(&[rig.record(|cmd| {
        let _outer = info_span!("outer", gpu = true).entered();
        info_span!(parent: &elsewhere, "adopted", gpu = true).in_scope(|| rig.work(cmd));
        info_span!(parent: None, "orphan", gpu = true).in_scope(|| rig.work(cmd));
    })]);
    assert_eq!(rig.tree(), "outer(adopted,orphan)");
}

#[test]
fn a_span_may_be_entered_before_the_begin_and_left_after_the_end() {
    let rig = rig();
    let cmd = rig.allocate(rig.queue());
    let named = info_span!("named", gpu = cmd.as_raw()).entered();
    let thread = info_span!("thread", gpu = true).entered();
    rig.record_into(cmd, Usage::OneTime, |cmd| rig.work(cmd));
    drop((thread, named));
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "named(thread)");
}

#[test]
fn a_guard_that_outlives_the_submit_gives_a_zone_in_each_recording() {
    let rig = rig();
    let cmd = rig.allocate(rig.queue());
    let guard = info_span!("long", gpu = cmd.as_raw()).entered();
    for name in ["first", "second"] {
        rig.run(&[rig.record_into(cmd, Usage::OneTime, |cmd| leaf(&rig, cmd, name))]);
        assert_eq!(rig.tree(), format!("long({name})"));
    }
    rig.free(cmd);
    drop(guard);
    run_leaf(&rig, "after");
    assert_eq!(rig.tree(), "after");
}

#[test]
fn a_zone_that_outlives_its_parent_is_split_there() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let parent = info_span!("parent", gpu = true).entered();
        let child = info_span!("child", gpu = cmd.as_raw()).entered();
        leaf(&rig, cmd, "a");
        drop(parent);
        leaf(&rig, cmd, "b");
        drop(child);
        leaf(&rig, cmd, "c");
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "parent(child(a)),child(b),c");
    let ids: Vec<_> = frame.zones().map(Zone::span_id).collect();
    assert_eq!(ids[1], ids[3]);
    assert_ne!(ids[2], ids[4]);
}

#[test]
fn guards_dropped_in_the_order_of_entry_make_no_empty_zones() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let guards =
            ["a", "b", "c"].map(|name| info_span!("any", gpu = true, gpu.name = name).entered());
        rig.work(cmd);
        drop(guards);
        leaf(&rig, cmd, "after");
    })]);
    assert_eq!(rig.tree(), "a(b(c)),after");
}

#[test]
fn entering_an_open_span_again_adds_nothing() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        for span in [
            info_span!("named", gpu = cmd.as_raw()),
            info_span!("thread", gpu = true),
        ] {
            let _first = span.enter();
            info_span!("between", gpu = true).in_scope(|| span.in_scope(|| leaf(&rig, cmd, "a")));
            leaf(&rig, cmd, "b");
        }
    })]);
    assert_eq!(rig.tree(), "named(between(a),b),thread(between(a),b)");
}

#[test]
fn one_span_gives_zones_with_one_id_across_entries_and_command_buffers() {
    let rig = rig();
    let span = info_span!("upload", gpu = true);
    let twice = rig.record(|cmd| {
        span.in_scope(|| rig.work(cmd));
        leaf(&rig, cmd, "other");
        span.in_scope(|| rig.work(cmd));
    });
    let [a, b] = span.in_scope(|| [(); 2].map(|()| rig.record(|cmd| rig.work(cmd))));
    rig.run(&[twice, a, b]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "upload,other,upload,upload,upload");
    let id = zone(&frame, "upload").span_id();
    assert!(
        frame
            .zones()
            .all(|zone| (zone.span_id() == id) == (zone.name() == "upload"))
    );
}

#[test]
fn spans_from_one_callsite_have_ids_of_their_own() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| (0..50).for_each(|_| leaf(&rig, cmd, "same")))]);
    let ids: std::collections::HashSet<_> = rig.frame().zones().map(Zone::span_id).collect();
    assert_eq!(ids.len(), 50);
}

#[test]
fn a_span_with_no_commands_makes_no_zone_and_no_loss() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _outer = info_span!("outer", gpu = true).entered();
        drop(info_span!("first", gpu = cmd.as_raw()).entered());
        rig.work(cmd);
        drop(info_span!("last", gpu = true).entered());
    })]);
    assert_eq!(rig.tree(), "outer");
    assert_eq!(rig.capture.notices(NoticeKind::EmptyCallsite), [""; 0]);
}

#[test]
fn a_callsite_that_keeps_making_no_zone_is_listed_and_warned_about_once() {
    let rig = rig();
    let wrong = rig.allocate(rig.queue());
    for _ in 0..20 {
        rig.run(&[rig.record(|cmd| {
            for round in 0..100 {
                info_span!("mistaken", gpu = wrong.as_raw()).in_scope(|| rig.barrier(cmd));
                let _sometimes = info_span!("sometimes", gpu = true).entered();
                if round % 10 == 0 {
                    rig.barrier(cmd);
                }
            }
        })]);
        rig.frame();
    }
    rig.capture.wait_for_warning("mistaken");
    let listed = rig.capture.notices(NoticeKind::EmptyCallsite);
    assert!(
        matches!(&listed[..], [only] if only.contains("mistaken") && only.contains(file!())),
        "{listed:?}"
    );
    assert_eq!(rig.capture.warnings().len(), 1);
    rig.capture.assert_no_loss();
}

#[test]
fn a_panic_that_unwinds_through_spans_closes_their_zones() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        let result = catch_unwind(AssertUnwindSafe(|| {
            let _pass = info_span!("pass", gpu = cmd.as_raw()).entered();
            let _draw = info_span!("draw", gpu = true).entered();
            rig.work(cmd);
            resume_unwind(Box::new("a bug in the pass"));
        }));
        assert!(result.is_err());
        leaf(&rig, cmd, "after");
    })]);
    assert_eq!(rig.tree(), "frame(pass(draw),after)");
}

#[test]
fn zones_come_in_the_order_of_submission_and_not_of_recording() {
    let rig = rig();
    let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| rig.record(|cmd| leaf(&rig, cmd, name)));
    rig.submit(&[d]);
    rig.to(rig.queue()).batches(&[&[b, a], &[], &[c]]).wait();
    assert_eq!(rig.tree(), "d,b,a,c");
}

#[test]
fn two_command_buffers_interleave_on_one_thread() {
    let rig = rig();
    let (left, right) = (rig.begun(), rig.begun());
    let only_left = info_span!("left", gpu = left.as_raw()).entered();
    let only_right = info_span!("right", gpu = right.as_raw()).entered();
    info_span!("both", gpu = true).in_scope(|| {
        leaf(&rig, left, "l1");
        leaf(&rig, right, "r1");
        leaf(&rig, left, "l2");
    });
    drop(only_left);
    leaf(&rig, right, "r2");
    leaf(&rig, left, "l3");
    drop(only_right);
    rig.end(left);
    rig.end(right);
    rig.run(&[left, right]);
    assert_eq!(rig.tree(), "left(both(l1,l2)),l3,right(both(r1),r2)");
}
