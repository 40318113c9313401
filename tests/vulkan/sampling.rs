//! Control at run time: pausing, one frame in N, and asking for a frame.

use crate::prelude::*;
use crate::spy;

#[test]
fn a_paused_recording_gets_no_timestamp_and_its_frame_says_so() {
    let rig = spy::rig(GpuLayer::builder());
    rig.profiler().pause();
    let cmd = rig.record(|cmd| leaf(&rig, cmd, "paused"));
    assert_eq!(spy::timestamps(cmd), 0);
    rig.run(&[cmd]);
    let frame = rig.frame();
    assert_eq!((tree(&frame).as_str(), frame.is_fully_timed()), ("", false));

    rig.profiler().resume();
    run_leaf(&rig, "resumed");
    let frame = rig.frame();
    assert_eq!(
        (tree(&frame).as_str(), frame.is_fully_timed()),
        ("resumed", true)
    );
    rig.capture.assert_no_loss();
}

#[test]
fn the_choice_is_latched_when_a_command_buffer_is_begun() {
    let rig = rig();
    let timed = rig.record(|cmd| {
        rig.profiler().pause();
        leaf(&rig, cmd, "timed");
    });
    let untimed = rig.record(|cmd| {
        rig.profiler().resume();
        leaf(&rig, cmd, "untimed");
    });
    rig.run(&[untimed, timed]);
    let frame = rig.frame();
    assert_eq!(
        (tree(&frame).as_str(), frame.is_fully_timed()),
        ("timed", false)
    );
}

#[test]
fn a_primary_and_its_secondary_may_differ_in_being_timed() {
    let rig = rig();
    for (timed_secondary, expected) in [(false, "primary"), (true, "secondary")] {
        let set = |on: bool| {
            if on {
                rig.profiler().resume();
            } else {
                rig.profiler().pause();
            }
        };
        set(timed_secondary);
        let secondary = rig.record_secondary(Usage::Reusable, |cmd| leaf(&rig, cmd, "secondary"));
        set(!timed_secondary);
        for _ in 0..3 {
            rig.run(&[rig.record(|cmd| {
                info_span!("primary", gpu = true).in_scope(|| rig.execute(cmd, &[secondary]));
            })]);
            let frame = rig.frame();
            assert_eq!(
                (tree(&frame).as_str(), frame.is_fully_timed()),
                (expected, false)
            );
        }
    }
    rig.capture.assert_no_loss();
}

#[test]
fn one_frame_in_three_is_timed() {
    let rig = rig();
    rig.profiler().time_one_frame_in(3);
    for _ in 0..6 {
        run_leaf(&rig, "zone");
        rig.profiler().end_frame();
    }
    let frames = rig.frames();
    assert_eq!(trees(&frames), ["", "", "zone", "", "", "zone"]);
    assert!(
        frames
            .iter()
            .all(|frame| frame.is_fully_timed() == (frame.index() % 3 == 0))
    );
}

#[test]
fn spans_in_paused_recordings_are_not_taken_for_a_mistake() {
    let rig = rig();
    rig.profiler().pause();
    for _ in 0..20 {
        rig.run(&[rig.record(|cmd| {
            for _ in 0..100 {
                info_span!("thread", gpu = true).in_scope(|| rig.barrier(cmd));
                info_span!("named", gpu = cmd.as_raw()).in_scope(|| rig.barrier(cmd));
            }
        })]);
        assert!(!rig.frame().is_fully_timed());
    }
    assert_eq!(rig.capture.notices(NoticeKind::EmptyCallsite), [""; 0]);
}

#[test]
fn the_next_frame_can_be_asked_for_from_any_thread_while_paused() {
    let rig = rig();
    rig.profiler().pause();
    let begun_too_early = rig.record(|cmd| leaf(&rig, cmd, "untimed"));
    let profiler = rig.profiler().clone();
    let next = std::thread::spawn(move || profiler.next_frame())
        .join()
        .unwrap();
    rig.run(&[begun_too_early]);
    run_leaf(&rig, "half");
    rig.frame();
    assert!(next.poll().is_none());

    run_leaf(&rig, "whole");
    rig.frame();
    assert_eq!(tree(&next.wait(Duration::from_secs(60)).unwrap()), "whole");

    run_leaf(&rig, "paused_again");
    assert_eq!(rig.tree(), "");
}

#[test]
fn the_latest_frame_is_the_newest_that_is_fully_timed() {
    let rig = rig();
    assert!(rig.profiler().latest_frame().is_none());
    for name in ["older", "newer"] {
        run_leaf(&rig, name);
        rig.frame();
    }
    rig.profiler().pause();
    run_leaf(&rig, "untimed");
    rig.frame();
    let latest = rig.profiler().latest_frame().unwrap();
    assert_eq!(tree(&latest), "newer");
    assert_eq!(rig.profiler().frame_index() - latest.index(), 2);
}
