//! The three costs, the frame's time and its gaps.

use crate::prelude::*;

#[test]
fn work_that_runs_in_a_row_has_three_equal_costs_at_every_level() {
    let results = app().study(Request::new().repeats(3).commands(true), |cmd| {
        cmd.work(0, 5);
        let _frame = cmd.enter("frame");
        cmd.zone("cull", 30);
        cmd.work(0, 7);
        cmd.pass(0, Default::default(), || {
            named("props", || {
                [11, 13].into_iter().for_each(|micros| cmd.draw(0, micros));
            });
        });
    });
    let rows = Vec::from_iter(
        results.rows()[1..]
            .iter()
            .map(|row| (row.path(), row.occurrence(), row.kind(), costs(row))),
    );
    let expected = [
        ("dispatch", 0, RowKind::Dispatch, [5; 3]),
        ("frame", 0, RowKind::Zone, [61; 3]),
        ("frame/cull", 0, RowKind::Zone, [30; 3]),
        ("frame/cull/dispatch", 0, RowKind::Dispatch, [30; 3]),
        ("frame/dispatch", 0, RowKind::Dispatch, [7; 3]),
        ("frame/props", 0, RowKind::Zone, [24; 3]),
        ("frame/props/draw", 0, RowKind::Draw, [11; 3]),
        ("frame/props/draw", 1, RowKind::Draw, [13; 3]),
    ];
    assert_eq!(rows, expected);
    assert_eq!(micros(&results.rows()[0], Metric::TIME), 66);
    assert_eq!(row(&results, "frame/props").parent(), Some(2));
    assert_eq!(row(&results, "frame").work().draws(), 2);
    assert_eq!(
        row(&results, "frame")
            .get(Metric::FPC)
            .unwrap()
            .upper_bound(),
        None
    );
}

#[test]
fn a_draw_whose_start_is_held_back_gets_bounds() {
    let app = app();
    // As NVIDIA's timestamps show equal draws: each takes 100 µs once the pipe is drained, but in
    // flight the first hides the others, and their starts are written only when it has ended.
    let results = app.study(quick(), |cmd| {
        cmd.pass(0, Default::default(), || {
            for (name, in_flight) in [("first", 100), ("second", 2), ("third", 1)] {
                let drains = app.driver.calls("vkCmdPipelineBarrier");
                let _span = cmd.enter(name);
                cmd.draw(0, 0);
                let drained = app.driver.calls("vkCmdPipelineBarrier") > drains;
                cmd.draw(0, if drained { 100 } else { in_flight });
            }
        });
    });
    let rows = &results.rows()[1..];
    assert_eq!(
        Vec::from_iter(rows.iter().map(costs)),
        [[100, 100, 100], [100, 100, 2], [100, 100, 1]]
    );
    let upper = |row: &Row| Some((row.get(Metric::FPC).unwrap().upper_bound()? / 1e3).round());
    assert_eq!(
        Vec::from_iter(rows.iter().map(upper)),
        [None, Some(102.0), Some(103.0)]
    );
}

#[test]
fn a_value_is_the_median_of_its_repeats_with_their_spread() {
    let mut lengths = [100, 100, 400, 100, 10].into_iter().cycle();
    let request = Request::new().metrics([Metric::EPC]).repeats(5);
    let results = app().study(request, |cmd| cmd.zone("a", lengths.next().unwrap()));
    let epc = row(&results, "a").get(Metric::EPC).unwrap();
    let spread = [epc.min(), epc.median(), epc.max()].map(|nanos| (nanos / 1e3).round());
    assert_eq!((spread, epc.samples()), ([10.0, 100.0, 400.0], 5));
    assert!(epc.caveat().unwrap().contains("not the same"));
}

#[test]
fn the_frame_is_timed_with_no_zones_and_with_all() {
    let app = app();
    // Stands for the GPU time that a timestamp takes: each frame pays for those of its zones.
    let results = app.study(quick().metrics([Metric::TIME]), |cmd| {
        let before = app.driver.calls("vkCmdWriteTimestamp");
        (0..4).for_each(|_| cmd.zone("a", 10));
        cmd.work(0, (app.driver.calls("vkCmdWriteTimestamp") - before) as u32);
    });
    let micros = |time: Option<&Measurement>| (time.unwrap().median() / 1e3).round();
    assert_eq!(micros(results.frame_without_zones()), 41.0);
    assert_eq!(micros(results.frame_with_zones()), 45.0);
}

#[test]
fn a_gap_is_where_no_queue_runs_anything() {
    let app = app();
    let results = run(&app.seen.profiler, quick().metrics([Metric::TIME]), || {
        let buffers = ["a", "b"].map(|name| app.primary(0).record(ONCE, |cmd| cmd.zone(name, 50)));
        app.submit(app.queue(0, 0), &buffers).unwrap();
        app.wait_idle().unwrap();
        app.clock.skip(Duration::from_millis(5));
        app.render(|cmd| cmd.zone("c", 30));
    });
    let [gap] = results.gaps() else {
        panic!("{:?}", results.gaps())
    };
    assert_eq!((gap.start().as_secs_f64() * 1e6).round(), 100.0);
    assert!(gap.duration() >= Duration::from_millis(5));
    assert_eq!(micros(&results.rows()[0], Metric::TIME), 130);
}

#[test]
fn each_queue_has_costs_of_its_own() {
    use testkit::scripted::Family;
    let app = app_on(scripted::Gpu::default().families(&[
        Family::GRAPHICS,
        Family::COMPUTE,
        Family::TRANSFER,
    ]));
    let results = run(&app.seen.profiler, quick(), || {
        for family in [2, 0, 1] {
            app.run(family, |cmd| cmd.zone("job", 10 + family));
        }
        app.wait_idle().unwrap();
    });
    let rows = &results.rows()[1..];
    assert_eq!(
        Vec::from_iter(rows.iter().map(costs)),
        [[10; 3], [11; 3], [12; 3]]
    );
    assert_ne!(rows[0].queue_name(), rows[1].queue_name());
}

#[test]
fn a_draw_in_a_multiview_pass_has_the_passs_figure_and_says_why() {
    let results = app().study(quick(), |cmd| {
        cmd.pass(0b11, Default::default(), || {
            named("left", || cmd.draw(0, 10));
            named("right", || cmd.draw(0, 15));
        });
    });
    let right = row(&results, "right");
    assert!(why(right, Metric::EPC).contains("multiview"));
    assert_eq!(
        (right.render_pass_epc().unwrap().median() / 1e3).round(),
        25.0
    );
    assert_eq!(micros(right, Metric::IDC), 15);
    // With no figure for the draw alone, nothing says that its start was not held back.
    let fpc = right.get(Metric::FPC).unwrap();
    let bounds = [fpc.median(), fpc.upper_bound().unwrap()].map(|nanos| (nanos / 1e3).round());
    assert_eq!(bounds, [15.0, 25.0]);
    assert!(fpc.caveat().unwrap().contains("bounds"));
}

#[test]
fn a_pass_is_not_split_while_transform_feedback_is_active() {
    let app = app();
    let feedback = ash::ext::transform_feedback::Device::new(&app.instance, &app.device);
    let begin = feedback.fp().cmd_begin_transform_feedback_ext;
    let results = app.study(quick(), |cmd| {
        cmd.pass(0, Default::default(), || {
            // SAFETY: there are no counter buffers.
            unsafe { begin(cmd.handle, 0, 0, std::ptr::null(), std::ptr::null()) };
            named("captured", || cmd.draw(0, 10));
        });
    });
    assert!(why(row(&results, "captured"), Metric::EPC).contains("transform feedback"));
}

#[test]
fn transform_feedback_that_is_begun_by_address_keeps_the_pass_whole_too() {
    type Begin = unsafe extern "system" fn(vk::CommandBuffer, u32, u32, *const u8);
    let app = app();
    // SAFETY: this is the command's type.
    let begin: Begin = unsafe { app.load(c"vkCmdBeginTransformFeedback2EXT") };
    let results = app.study(quick(), |cmd| {
        cmd.pass(0, Default::default(), || {
            // SAFETY: there are no counter buffers.
            unsafe { begin(cmd.handle, 0, 0, std::ptr::null()) };
            named("captured", || cmd.draw(0, 10));
        });
    });
    assert!(why(row(&results, "captured"), Metric::EPC).contains("transform feedback"));
}

#[test]
fn a_draw_in_a_legacy_pass_has_the_passs_figure_and_says_why() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::legacy(1));
    let results = rig.study(quick().commands(true), |cmd| {
        named("pass", || canvas.pass(cmd, || canvas.draw(cmd)));
    });
    let (pass, draw) = (row(&results, "pass"), row(&results, "pass/draw"));
    assert!(median(pass, Metric::EPC) > 0.0 && pass.render_pass_epc().is_none());
    assert!(why(draw, Metric::EPC).contains("cannot be split"));
    assert!(draw.render_pass_epc().unwrap().median() > 0.0);
    assert!(draw.get(Metric::IDC).is_ok() && draw.get(Metric::FPC).is_ok());
}

#[test]
fn a_pass_suspended_across_command_buffers_stays_valid_and_gets_no_invented_frame_time() {
    let rig = rig();
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let results = run(rig.profiler(), quick(), || {
        let part = |name, flags| {
            rig.record(|cmd| {
                if flags == vk::RenderingFlags::SUSPENDING {
                    named("before", || rig.work(cmd));
                }
                canvas.begin_rendering(cmd, flags);
                named(name, || canvas.draw(cmd));
                canvas.end(cmd);
            })
        };
        rig.run(&[
            part("first", vk::RenderingFlags::SUSPENDING),
            part("second", vk::RenderingFlags::RESUMING),
        ]);
    });
    assert!(row(&results, "before").get(Metric::EPC).is_ok());
    assert!(why(row(&results, "first"), Metric::EPC).contains("suspended"));
    assert_eq!(median(row(&results, "second"), "input_vertices"), 3.0);
    assert!(results.frame_with_zones().is_none());
    assert_note(&results, "gaps are unknown");
}
