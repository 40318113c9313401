//! Secondaries, labels, and command buffers that are not recorded anew.

use crate::prelude::*;

#[track_caller]
fn assert_not_recorded_anew(row: &Row) {
    for metric in [
        Metric::TIME,
        Metric::EPC,
        Metric::FPC,
        Metric::IDC,
        "compute_invocations",
    ] {
        assert_eq!(row.get(metric), Err(Missing::NotRecordedAnew), "{metric}");
    }
}

#[test]
fn a_command_buffer_from_before_the_study_has_no_numbers_and_says_why() {
    let rig = rig();
    let spinner = rig.spinner();
    let old = rig.record_for(rig.queue(), Usage::Reusable, |cmd| {
        named("old", || spinner.spin(cmd, 1, 1));
    });
    let alone = run(rig.profiler(), quick(), || rig.run(&[old]));
    assert_not_recorded_anew(row(&alone, "old"));
    assert_eq!(
        alone.rows()[0].get(Metric::TIME),
        Err(Missing::NotRecordedAnew)
    );

    let beside = run(rig.profiler(), quick(), || {
        rig.run(&[
            old,
            rig.record(|cmd| named("new", || spinner.spin(cmd, 2, 1))),
        ]);
    });
    assert_not_recorded_anew(row(&beside, "old"));
    assert_eq!(median(row(&beside, "new"), "compute_invocations"), 128.0);
    assert!(
        COSTS
            .iter()
            .all(|cost| row(&beside, "new").get(cost).is_ok())
    );
    assert!(beside.frame_with_zones().is_none());
}

#[test]
fn a_study_of_old_command_buffers_with_no_zone_ends_and_says_why() {
    let rig = rig();
    let spinner = rig.spinner();
    let old = rig.record_for(rig.queue(), Usage::Reusable, |cmd| spinner.spin(cmd, 1, 1));
    let results = run(rig.profiler(), quick(), || rig.run(&[old]));
    let time = results.rows()[0].get(Metric::TIME);
    assert_eq!(time, Err(Missing::NotRecordedAnew));
}

#[test]
fn a_study_waits_for_a_scene_that_is_recorded_only_now_and_then() {
    let rig = rig();
    let spinner = rig.spinner();
    let blit = rig.record_for(rig.queue(), Usage::Reusable, |cmd| spinner.spin(cmd, 1, 1));
    let mut frames = 1..;
    let results = run(rig.profiler(), quick(), || {
        rig.profiler().flush().unwrap();
        if frames.next().unwrap() % 150 == 0 {
            rig.run(&[rig.record(|cmd| named("scene", || spinner.spin(cmd, 2, 1)))]);
        } else {
            rig.run(&[blit]);
        }
    });
    let scene = row(&results, "scene");
    assert_eq!(median(scene, "compute_invocations"), 128.0);
    assert!(COSTS.iter().all(|cost| scene.get(cost).is_ok()));
    let notes = results.notes();
    assert!(!notes.iter().any(|note| note.contains("stopped waiting")));
}

#[test]
fn a_scene_that_stops_in_mid_study_keeps_what_was_measured() {
    for blit_is_timed in [true, false] {
        let rig = rig();
        let spinner = rig.spinner();
        if !blit_is_timed {
            rig.profiler().pause();
        }
        let blit = rig.record_for(rig.queue(), Usage::Reusable, |cmd| spinner.spin(cmd, 1, 1));
        rig.profiler().resume();
        let mut study = rig.profiler().study(Request::new()).unwrap();
        while study.progress().total().is_none() && !study.is_finished() {
            rig.render(|cmd| named("scene", || spinner.spin(cmd, 2, 1)));
            rig.profiler().end_frame();
            rig.profiler().flush().unwrap();
        }
        let results = finish(rig.profiler(), &mut study, || rig.run(&[blit])).unwrap();
        let scene = row(&results, "scene");
        assert!(median(scene, Metric::TIME) > 0.0);
        for row in [&results.rows()[0], scene] {
            assert_eq!(
                row.get("compute_invocations"),
                Err(Missing::NotRecordedAnew)
            );
        }
        let notes = results.notes();
        assert!(notes.iter().any(|note| note.contains("stopped waiting")));
    }
}

#[test]
fn a_recording_made_at_any_stage_of_the_study_can_be_replayed() {
    for (every, usage, read_in_time) in [
        (2, Usage::Reusable, true),
        (2, Usage::Reusable, false),
        (3, Usage::Simultaneous, false),
        (usize::MAX, Usage::Reusable, false),
    ] {
        let rig = rig();
        let (spinner, cmd) = (rig.spinner(), rig.allocate(rig.queue()));
        let record =
            || rig.record_into(cmd, usage, |cmd| named("spin", || spinner.spin(cmd, 1, 1)));
        let mut frames = 0..;
        let results = run(rig.profiler(), quick(), || {
            if read_in_time {
                rig.profiler().flush().unwrap();
            }
            if frames.next().unwrap() % every == 0 {
                record();
            }
            rig.run(&[cmd]);
        });
        let spin = row(&results, "spin");
        // Its first runs are as good as any.
        match usage {
            _ if every == usize::MAX => assert_not_recorded_anew(spin),
            Usage::Simultaneous => {
                assert!(why(spin, "compute_invocations").contains("SIMULTANEOUS_USE"));
            }
            _ if !read_in_time && spin.get("compute_invocations").is_err() => {
                assert!(why(spin, "compute_invocations").contains("ran again before"));
            }
            _ => assert_eq!(median(spin, "compute_invocations"), 64.0),
        }
        rig.run(&[cmd]);
        // Profiling resumes just before the results arrive, so the last frames may have zones.
        rig.profiler().end_frame();
        rig.capture.take_flushed();

        rig.run(&[record()]);
        assert_eq!(rig.tree(), "spin");
    }
}

#[test]
fn recordings_that_stop_in_mid_study_end_it_with_no_numbers() {
    let app = app();
    let cmd = app.primary(0);
    let mut frames = 0..;
    let results = run(&app.seen.profiler, Request::new(), || {
        if frames.next() < Some(5) {
            cmd.record(Default::default(), |cmd| cmd.zone("a", 10));
        }
        cmd.submit();
        app.wait_idle().unwrap();
    });
    assert_eq!(
        row(&results, "a").get(Metric::TIME),
        Err(Missing::NotRecordedAnew)
    );
}

#[test]
fn a_frame_that_was_recorded_while_paused_and_never_again_is_explained() {
    let app = app();
    app.seen.profiler.pause();
    let cmd = app
        .primary(0)
        .record(Default::default(), |cmd| cmd.zone("a", 10));
    let results = run(&app.seen.profiler, quick(), || {
        cmd.submit();
        app.wait_idle().unwrap();
    });
    assert_eq!(results.rows().len(), 1);
    assert_note(&results, "record their command buffers in every frame");
}

#[test]
fn zones_in_secondaries_have_their_own_costs() {
    let app = app();
    let results = app.study(quick(), |cmd| {
        let chunks = [10, 20].map(|micros| {
            app.secondary(0)
                .record(ONCE, |cmd| cmd.zone("chunk", micros))
        });
        cmd.zone("chunk", 5);
        let _all = cmd.enter("all");
        chunks.into_iter().for_each(|chunk| cmd.execute(chunk));
    });
    assert_eq!(
        paths(&results, |_| true),
        ["chunk", "all", "all/chunk", "all/chunk"]
    );
    let costs = Vec::from_iter(results.rows()[1..].iter().map(costs));
    assert_eq!(costs, [[5; 3], [30; 3], [10; 3], [20; 3]]);
}

#[test]
fn a_secondary_that_is_recorded_a_frame_ahead_never_has_another_zones_timestamps_in_its_cost() {
    let app = app();
    // Stands for a GPU on which a timestamp in the secondary makes it slower.
    let record = || {
        app.secondary(0).record(ONCE, |cmd| {
            let before = app.driver.calls("vkCmdWriteTimestamp");
            cmd.zone("inner", 10);
            let timed = app.driver.calls("vkCmdWriteTimestamp") > before;
            cmd.work(0, if timed { 500 } else { 0 });
        })
    };
    let mut ahead = record();
    let request = Request::new().metrics([Metric::EPC]).repeats(3);
    let results = run(&app.seen.profiler, request, || {
        let secondary = std::mem::replace(&mut ahead, record());
        app.render(|cmd| named("outer", || cmd.execute(secondary)));
    });
    let outer = row(&results, "outer").get(Metric::EPC).unwrap();
    assert_eq!(((outer.max() / 1e3).round(), outer.samples()), (10.0, 1));
    assert_eq!(micros(row(&results, "outer/inner"), Metric::EPC), 10);
}

#[test]
fn secondaries_in_a_render_pass_have_counts_and_the_passs_figure() {
    let rig = rig();
    for config in [CanvasConfig::legacy(1), CanvasConfig::dynamic()] {
        let canvas = rig.canvas(config);
        let results = rig.study(quick(), |cmd| {
            let chunks = [1, 2].map(|instances| {
                canvas.record_secondary(0, Usage::OneTime, |cmd| {
                    named("chunk", || canvas.draw_in(cmd, 0, 3, instances));
                })
            });
            let _pass = info_span!("pass", gpu = cmd.as_raw()).entered();
            canvas.begin(cmd, Contents::Secondaries);
            named("all", || rig.execute(cmd, &chunks));
            canvas.end(cmd);
        });
        let vertices = results
            .rows()
            .iter()
            .map(|row| median(row, "input_vertices"));
        assert_eq!(Vec::from_iter(vertices), [9.0, 9.0, 9.0, 3.0, 6.0]);
        assert!(row(&results, "pass").get(Metric::EPC).is_ok());
        assert!(why(row(&results, "pass/all"), Metric::IDC).contains("no timestamp"));
        for path in ["pass/all", "pass/all/chunk"] {
            let row = row(&results, path);
            assert!(
                row.get(Metric::EPC).is_err() && row.render_pass_epc().is_some(),
                "{path}"
            );
        }
        assert!(row(&results, "pass/all/chunk").get(Metric::IDC).is_ok());
    }
}

#[test]
fn a_zone_that_runs_an_old_secondary_has_costs_but_no_counts() {
    let rig = rig();
    let spinner = rig.spinner();
    let zoned = rig.record_secondary(Usage::Reusable, |cmd| {
        named("old", || spinner.spin(cmd, 1, 1));
    });
    let bare = rig.record_secondary(Usage::Reusable, |cmd| spinner.spin(cmd, 1, 1));
    let results = rig.study(quick(), |cmd| {
        named("zoned", || rig.execute(cmd, &[zoned]));
        named("bare", || rig.execute(cmd, &[bare]));
    });
    assert_not_recorded_anew(row(&results, "zoned/old"));
    for path in ["zoned", "bare"] {
        let row = row(&results, path);
        assert!(row.get(Metric::EPC).is_ok());
        assert!(why(row, "compute_invocations").contains("not recorded"));
    }
}

#[test]
fn the_applications_labels_are_studied_like_spans() {
    let rig = rig_on(patient().label_zones(true), &Config::default());
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let results = rig.study(quick().commands(true), |cmd| {
        canvas.pass(cmd, || {
            rig.begin_label(cmd, "label");
            canvas.draw(cmd);
            named("span", || canvas.draw(cmd));
            rig.end_label(cmd);
        });
    });
    let measured = paths(&results, |row| {
        COSTS.iter().all(|cost| row.get(cost).is_ok())
    });
    assert_eq!(
        measured,
        ["label", "label/draw", "label/span", "label/span/draw"]
    );
    assert_eq!(median(row(&results, "label"), "input_vertices"), 6.0);
}

#[test]
fn a_span_around_labels_that_cross_command_buffers_has_the_paths_of_a_frame() {
    let builder = patient().label_zones(true);
    let app = App::with(scripted::Gpu::default(), builder, |_| {});
    app.seen.profiler.end_frame();
    let frame = || {
        let record = |body: fn(Commands)| app.primary(0).record(ONCE, body);
        let buffers = named("finish", || {
            [
                record(|cmd| cmd.begin_label("simulation")),
                record(|cmd| {
                    cmd.begin_label("heavy");
                    cmd.work(0, 500);
                    cmd.end_label();
                }),
                record(|cmd| cmd.end_label()),
            ]
        });
        app.submit(app.queue(0, 0), &buffers).unwrap();
        app.wait_idle().unwrap();
    };
    frame();
    let in_frame = Vec::from_iter(app.seen.frame().zones().map(|zone| zone.path()));
    assert_eq!(
        in_frame,
        ["finish", "finish/simulation", "finish/simulation/heavy"]
    );

    let results = run(&app.seen.profiler, quick(), frame);
    assert!(results.rows()[1..].iter().map(Row::path).eq(&in_frame));
    for row in [
        &results.rows()[0],
        row(&results, "finish"),
        row(&results, "finish/simulation/heavy"),
    ] {
        assert_eq!(micros(row, Metric::TIME), 500, "{}", row.path());
    }
    let missing = row(&results, "finish/simulation")
        .get(Metric::TIME)
        .unwrap_err();
    assert!(
        missing.to_string().contains("earlier command buffer"),
        "{missing}"
    );
}

#[test]
fn automatic_zones_are_studied_under_their_names() {
    let rig = rig_on(patient().auto_zones(true), &Config::default());
    let (canvas, spinner) = (rig.canvas(CanvasConfig::dynamic()), rig.spinner());
    rig.set_name(canvas.image.handle, "color");
    rig.set_name(spinner.compute.pipeline, "blur");
    let results = rig.study(quick(), |cmd| {
        named("covered", || spinner.spin(cmd, 1, 100));
        spinner.spin(cmd, 2, 100);
        canvas.pass(cmd, || canvas.draw(cmd));
    });
    let paths = Vec::from_iter(results.rows()[1..].iter().map(Row::path));
    assert_eq!(paths, ["covered", "blur", "color"]);
    for path in paths {
        assert!(
            COSTS
                .iter()
                .all(|cost| median(row(&results, path), cost).is_finite())
        );
    }
}
