//! Frames that differ, and frames that are recorded or run out of step.

use crate::prelude::*;

#[test]
fn a_zone_that_comes_and_goes_has_no_number_and_its_neighbours_have_right_ones() {
    let mut frame = 0;
    let results = app().study(Request::new().repeats(4), |cmd| {
        frame += 1;
        let _frame = cmd.enter("frame");
        cmd.zone("before", 10);
        if frame % 7 != 0 {
            cmd.zone("mostly", 500);
        }
        cmd.zone("after", 20);
    });
    for metric in [Metric::TIME, Metric::EPC, Metric::FPC, Metric::IDC] {
        assert_eq!(
            row(&results, "frame/mostly").get(metric),
            Err(Missing::FramesDiffer)
        );
    }
    assert_eq!(costs(row(&results, "frame/before")), [10; 3]);
    let idc = row(&results, "frame/after").get(Metric::IDC).unwrap();
    assert_eq!(
        [idc.min(), idc.max()].map(|nanos| (nanos / 1e3).round()),
        [20.0; 2]
    );
    let parent = row(&results, "frame").get(Metric::EPC).unwrap();
    assert!(parent.caveat().is_some());
}

#[test]
fn a_rare_zone_is_named_in_a_note() {
    let mut frame = 0;
    let results = app().study(Request::new(), |cmd| {
        frame += 1;
        cmd.zone("steady", 10);
        if frame % 7 == 0 {
            cmd.zone("rare", 500);
        }
    });
    assert_eq!(paths(&results, |_| true), ["steady"]);
    assert_note(&results, "`rare`");
}

#[test]
fn of_many_rare_zones_the_note_names_five() {
    let mut frame = 0;
    let results = app().study(Request::new(), |cmd| {
        frame += 1;
        cmd.zone("steady", 10);
        if frame % 7 == 0 {
            for name in ["h", "g", "f", "e", "d", "c", "b", "a"] {
                cmd.zone(name, 5);
            }
        }
    });
    assert_note(&results, "have `a`, `b`, `c`, `d`, `e` and others,");
}

#[test]
fn zones_of_one_name_are_told_apart_by_occurrence_unless_their_number_changes() {
    let mut frame = 0;
    let results = app().study(Request::new(), |cmd| {
        frame += 1;
        [10, 20]
            .into_iter()
            .for_each(|micros| cmd.zone("cascade", micros));
        (0..=frame % 2).for_each(|_| cmd.zone("light", 5));
    });
    assert_eq!(costs(results.row("cascade", 0).unwrap()), [10; 3]);
    assert_eq!(costs(results.row("cascade", 1).unwrap()), [20; 3]);
    assert_eq!(
        row(&results, "light").get(Metric::EPC),
        Err(Missing::FramesDiffer)
    );
}

#[test]
fn frames_in_which_nothing_is_recorded_are_passed_over() {
    let app = app();
    let results = run(&app.seen.profiler, quick(), || {
        (0..20).for_each(|_| app.seen.profiler.end_frame());
        app.render(|cmd| cmd.zone("a", 10));
    });
    assert_eq!(costs(row(&results, "a")), [10; 3]);
}

#[test]
fn three_frames_may_be_in_flight() {
    let rig = rig();
    let spinner = rig.spinner();
    let mut in_flight = std::collections::VecDeque::new();
    let results = run(rig.profiler(), quick(), || {
        let cmd = rig.record(|cmd| named("spin", || spinner.spin(cmd, 2, 1000)));
        in_flight.push_back((rig.submit(&[cmd]), cmd));
        if in_flight.len() > 3 {
            let (pending, cmd) = in_flight.pop_front().unwrap();
            pending.wait();
            rig.free(cmd);
        }
    });
    let spin = row(&results, "spin");
    assert_eq!(COSTS.map(|cost| spin.get(cost).unwrap().samples()), [2; 3]);
    assert_eq!(median(spin, "compute_invocations"), 128.0);
}

#[test]
fn a_frame_may_be_recorded_one_frame_ahead_in_whole_or_in_part() {
    for in_part in [false, true] {
        let app = app();
        app.seen.profiler.pause();
        let record = |name, micros| app.primary(0).record(ONCE, |cmd| cmd.zone(name, micros));
        let mut ahead = record("early", 10);
        let results = run(
            &app.seen.profiler,
            Request::new().repeats(3).commands(true),
            || {
                let mut buffers = vec![std::mem::replace(&mut ahead, record("early", 10))];
                buffers.extend(in_part.then(|| record("late", 20)));
                app.submit(app.queue(0, 0), &buffers).unwrap();
                app.wait_idle().unwrap();
            },
        );
        assert_eq!(costs(row(&results, "early/dispatch")), [10; 3]);
        assert_eq!(
            results.row("late", 0).map(costs),
            in_part.then_some([20; 3])
        );
        assert_eq!(
            micros(&results.rows()[0], Metric::TIME),
            if in_part { 30 } else { 10 }
        );
    }
}

#[test]
fn primaries_with_zones_of_one_name_may_be_recorded_in_any_order() {
    let app = app();
    let mut order = [0, 1, 2];
    let results = run(&app.seen.profiler, Request::new().repeats(1), || {
        order.rotate_right(1);
        let buffers = [0; 3].map(|_| app.primary(0));
        for index in order {
            buffers[index].record(ONCE, |cmd| cmd.zone("chunk", 10 + index as u32));
        }
        app.submit(app.queue(0, 0), &buffers).unwrap();
        app.wait_idle().unwrap();
    });
    let costs = Vec::from_iter(results.rows()[1..].iter().map(costs));
    assert_eq!(costs, [[10; 3], [11; 3], [12; 3]]);
}

#[test]
fn several_threads_record_one_frame() {
    let rig = rig();
    let spinner = rig.spinner();
    let gpu = &rig.gpu;
    // Each from a pool of its own.
    let buffers = [0; 3].map(|_| rig.capture.on_thread("setup", || gpu.allocate(gpu.queue())));
    let gpu = &rig.gpu;
    let results = run(rig.profiler(), quick(), || {
        std::thread::scope(|scope| {
            for (groups, cmd) in (1..).zip(buffers) {
                let chunk = move |cmd| named("chunk", || spinner.spin(cmd, groups, 10));
                scope.spawn(
                    rig.capture
                        .carry(move || gpu.record_into(cmd, Usage::OneTime, chunk)),
                );
            }
        });
        rig.run(&buffers);
    });
    for (groups, row) in (1..=3).zip(&results.rows()[1..]) {
        assert_eq!(median(row, "compute_invocations"), f64::from(64 * groups));
        assert!(COSTS.iter().all(|cost| row.get(cost).is_ok()));
    }
    assert_eq!(results.rows().len(), 4);
}

#[test]
fn work_outside_every_zone_has_a_row_of_its_own() {
    let app = app();
    let results = app.study(quick(), |cmd| {
        cmd.zone("a", 1000);
        cmd.work(0, 7000);
    });
    assert_eq!(micros(results.unzoned().unwrap(), Metric::TIME), 7000);
    assert_eq!(paths(&results, |_| true), ["a"]);
    assert!(
        app.study(quick(), |cmd| cmd.zone("a", 1000))
            .unzoned()
            .is_none()
    );
}
