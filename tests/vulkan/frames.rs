//! What a frame is. The frames that a present ends are tested with a window.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock, mpsc};

use tracing_vulkan::testing::{Clock, with_clock};
use tracing_vulkan::{Error, Profiler};

use crate::prelude::*;

#[test]
fn each_frame_is_delivered_once_from_zero_empty_ones_too() {
    let rig = Rig::with(patient(GpuLayer::builder()));
    for index in 0..6 {
        if index % 2 == 1 {
            run_leaf(&rig, &index.to_string());
        }
        rig.profiler().end_frame();
    }
    let frames = rig.frames();
    assert_eq!(trees(&frames), ["", "1", "", "3", "", "5"]);
    assert!(frames.iter().map(Frame::index).eq(0..6));
    assert!(
        frames
            .iter()
            .all(|frame| !frame.is_partial() && frame.is_fully_timed())
    );
    assert!(
        frames
            .windows(2)
            .all(|pair| pair[0].cpu_end() == pair[1].cpu_start())
    );
    assert!(rig.frames().is_empty());
}

#[test]
fn a_zone_belongs_to_the_frame_that_submitted_it() {
    let rig = rig();
    let timeline = rig.timeline();
    let cmd = rig.record(|cmd| leaf(&rig, cmd, "zone"));
    rig.profiler().end_frame();
    let pending = rig.to(rig.queue()).after(timeline, 1).submit(&[cmd]);
    rig.profiler().end_frame();
    rig.signal(timeline, 1);
    pending.wait();
    rig.profiler().end_frame();
    let frames = rig.frames();
    assert_eq!(trees(&frames), ["", "zone", ""]);
    assert!(!zone(&frames[1], "zone").is_late());
}

#[test]
fn frames_in_flight_arrive_whole_and_in_order_without_a_flush() {
    let rig = rig();
    let cmds = [(); 3].map(|()| rig.allocate(rig.queue()));
    let mut in_flight = VecDeque::new();
    for index in 1..=300 {
        if in_flight.len() == cmds.len() {
            Pending::wait(in_flight.pop_front().unwrap());
        }
        let cmd = rig.record_into(cmds[index % 3], Usage::OneTime, |cmd| {
            info_span!("frame", gpu = true).in_scope(|| leaf(&rig, cmd, &index.to_string()));
        });
        in_flight.push_back(rig.submit(&[cmd]));
        rig.profiler().end_frame();
    }
    rig.capture.wait_for_frame(|frame| frame.index() == 300);
    let expected: Vec<_> = (1..=300).map(|index| format!("frame({index})")).collect();
    assert_eq!(trees(&rig.capture.take_received()), expected);
}

#[test]
fn a_flush_ends_a_frame_that_has_zones_and_marks_it_partial() {
    let rig = rig();
    assert!(rig.frames().is_empty());
    rig.submit(&[rig.record(|cmd| leaf(&rig, cmd, "unwaited"))]);
    let frames = rig.frames();
    assert_eq!(trees(&frames), ["unwaited"]);
    assert!(frames[0].is_partial());
}

#[test]
fn a_program_that_ends_no_frame_gets_one_after_a_second() {
    let clock = Clock::skippable();
    let rig = Rig::with(with_clock(patient(GpuLayer::builder()), clock.clone()));
    for name in ["first", "second"] {
        run_leaf(&rig, name);
        clock.settle();
        // The rest is left to the frame thread's own timer, which a skip would stand in for.
        clock.skip(Duration::from_millis(950));
        let frame = rig.capture.wait_for_frame(|frame| tree(frame) == name);
        assert!(frame.is_partial());
        assert!(frame.cpu_end() - zone(&frame, name).submitted() >= Duration::from_secs(1));
    }
}

#[test]
fn time_ends_no_frame_once_the_program_has_ended_one() {
    let clock = Clock::skippable();
    let rig = rig_with(with_clock(GpuLayer::builder(), clock.clone()));
    run_leaf(&rig, "early");
    clock.settle();
    clock.skip(Duration::from_millis(1_300));
    clock.settle();
    run_leaf(&rig, "late");
    assert_eq!(rig.tree(), "early,late");
}

#[test]
fn sinks_run_on_a_background_thread_where_a_flush_is_an_error() {
    let (results, received) = mpsc::channel();
    let profiler = Arc::new(OnceLock::<Profiler>::new());
    let inside = Arc::downgrade(&profiler);
    let rig = Rig::with(GpuLayer::builder().sink(move |_: &Frame| {
        let flushed = inside.upgrade().unwrap().get().unwrap().flush();
        results
            .send((std::thread::current().id(), flushed))
            .unwrap();
    }));
    profiler.set(rig.profiler().clone()).unwrap();
    rig.frame();
    let (thread, flushed) = received.try_recv().unwrap();
    assert_ne!(thread, std::thread::current().id());
    assert!(matches!(flushed, Err(Error::FlushInSink)));
}
