//! Secondaries, recordings that run again, and submissions that come and go.

use ash::vk::RenderingFlags as Flags;

use super::*;

/// Records a secondary that continues a pass.
pub fn in_pass<'a>(app: &'a App, record: impl FnOnce(Commands)) -> Commands<'a> {
    let cmd = app.secondary(0);
    let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default();
    let inheritance = vk::CommandBufferInheritanceInfo::default().push_next(&mut rendering);
    let info = vk::CommandBufferBeginInfo::default()
        .flags(ONCE | Usage::RENDER_PASS_CONTINUE)
        .inheritance_info(&inheritance);
    // SAFETY: the info is valid.
    unsafe { app.device.begin_command_buffer(cmd.handle, &info) }.unwrap();
    record(cmd);
    cmd.end();
    cmd
}

#[test]
fn a_secondarys_zones_stand_under_the_zone_that_runs_it() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        let done = app.secondary(0).record(ONCE, |cmd| cmd.zone("done", 10));
        let hung = app.secondary(0).record(ONCE, doomed);
        let next = app.secondary(0).record(ONCE, |cmd| cmd.zone("next", 10));
        app.run(0, |cmd| {
            cmd.enter("outer")
                .in_scope(|| [done, hung, next].map(|it| cmd.execute(it)));
            cmd.zone("last", 10);
        });
        let expected = ">[>outer(+done >frame(+shadow >light -post) -next) -last]";
        assert_eq!(outline(&crash(&app)), expected, "{mechanism:?}");
    }
}

#[test]
fn a_secondary_with_no_legal_mark_follows_the_stretch_of_the_primary_around_it() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        let draw = |name| in_pass(&app, |cmd| cmd.enter(name).in_scope(|| cmd.draw(0, 10)));
        let hang = in_pass(&app, |cmd| cmd.enter("c").in_scope(|| cmd.hang_in_pass()));
        let passes = [vec![draw("a")], vec![draw("b"), hang], vec![draw("d")]];
        app.run(0, |cmd| {
            for secondaries in passes {
                cmd.pass(0, Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS, || {
                    secondaries.into_iter().for_each(|it| cmd.execute(it));
                });
            }
        });
        let expected = match mechanism {
            Mechanism::Fills => ">[+a~ >b~ >c~ -d~]",
            _ => ">[+a +b >c -d]",
        };
        assert_eq!(outline(&crash(&app)), expected, "{mechanism:?}");
    }
}

#[test]
fn a_reusable_recording_shows_each_run_by_itself() {
    for mechanism in MECHANISMS {
        for stalls_before in [true, false] {
            let app = app(mechanism);
            let queue = app.queue(0, 0);
            let cmd = app
                .primary(0)
                .record(Usage::empty(), |cmd| cmd.zone("again", 10));
            for _ in 0..2 {
                cmd.submit();
                app.wait_idle().unwrap();
            }
            if stalls_before {
                app.driver.stall(queue);
                cmd.submit();
                app.driver.lose_devices();
                assert_eq!(app.wait_idle(), Err(LOST));
                let report = app.seen.profiler.crash_report().unwrap();
                assert_eq!(outline(&report), "+[+again] +[+again] -[-again]");
            } else {
                let hung = app.primary(0).record(ONCE, doomed);
                app.submit(queue, &[cmd, hung]).unwrap();
                let expected = "+[+again] +[+again] >[+again >frame(+shadow >light -post)]";
                assert_eq!(outline(&crash(&app)), expected);
            }
        }
    }
}

#[test]
fn a_simultaneous_recording_has_no_marks_in_memory_so_only_its_neighbours_tell() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        let shared = |record: fn(Commands)| app.primary(0).record(Usage::SIMULTANEOUS_USE, record);
        let quick = shared(|cmd| cmd.zone("quick", 10));
        quick.submit();
        app.run(0, |cmd| cmd.zone("marked", 10));
        shared(|cmd| cmd.enter("stuck").in_scope(|| cmd.hang())).submit();
        app.run(0, |cmd| cmd.zone("marked", 10));
        quick.submit();
        let expected = match mechanism {
            Mechanism::Checkpoints => "+[+quick] +[+marked] >[>stuck] -[-marked] -[-quick]",
            _ => "+[+quick~] +[+marked] ?[?stuck~] -[-marked] -[-quick~]",
        };
        assert_eq!(outline(&crash(&app)), expected, "{mechanism:?}");
    }
}

#[test]
fn only_the_last_four_finished_submissions_are_kept_and_their_marks_are_used_again() {
    let app = app(Mechanism::Fills);
    for index in 0..300 {
        app.run(0, |cmd| cmd.zone(&index.to_string(), 0));
        if index % 50 == 49 {
            app.seen.flushed();
        }
    }
    app.run(0, doomed);
    let expected = format!("+[+296] +[+297] +[+298] +[+299] {DOOMED}");
    assert_eq!(outline(&crash(&app)), expected);
    assert_eq!(app.driver.calls("vkAllocateMemory"), 1);
}

#[test]
fn a_submission_that_the_driver_refused_is_not_listed() {
    let app = app(Mechanism::BufferMarkers);
    let cmd = app.primary(0).record(ONCE, doomed);
    let full = vk::Result::ERROR_OUT_OF_HOST_MEMORY;
    app.driver.fail_calls("vkQueueSubmit", 0..1, full);
    assert_eq!(app.submit(app.queue(0, 0), &[cmd]), Err(full));
    cmd.submit();
    assert_eq!(outline(&crash(&app)), DOOMED);
}

#[test]
fn marks_outweigh_a_lost_device_that_claims_to_have_completed_everything() {
    for mechanism in MECHANISMS {
        for usage in [ONCE, Usage::empty()] {
            let app = app(mechanism);
            let hung = app.primary(0).record(usage, doomed);
            hung.submit();
            app.run(0, |cmd| cmd.zone("later", 10));
            app.driver.wait_for_hang(app.queue(0, 0));
            app.driver.reset_silently();
            app.wait_idle().unwrap();
            app.seen.flushed();

            let next = if usage == ONCE {
                app.primary(0).record(ONCE, doomed)
            } else {
                hung
            };
            assert_eq!(app.submit(app.queue(0, 0), &[next]), Err(LOST));
            let report = app.seen.profiler.crash_report().unwrap();
            let running = Vec::from_iter(report.running().map(|zone| zone.name()));
            assert_eq!(running, ["frame", "light"], "{report}");
            // Checkpoints are the same in each run, and the last one is taken.
            if usage == ONCE || mechanism != Mechanism::Checkpoints {
                let expected = format!("{DOOMED} -[-later] -[-frame(-shadow -light -post)]");
                assert_eq!(outline(&report), expected, "{mechanism:?}");
            }
        }
    }
}

#[test]
fn a_secondary_that_finished_does_not_vouch_for_the_primary_that_hung() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        app.run(0, |cmd| {
            cmd.execute(app.secondary(0).record(ONCE, |cmd| cmd.zone("early", 10)));
            doomed(cmd);
        });
        app.driver.wait_for_hang(app.queue(0, 0));
        app.driver.reset_silently();
        app.wait_idle().unwrap();
        app.seen.flushed();

        let next = app.primary(0).record(ONCE, |cmd| cmd.zone("later", 10));
        assert_eq!(app.submit(app.queue(0, 0), &[next]), Err(LOST));
        let report = app.seen.profiler.crash_report().unwrap();
        let running = Vec::from_iter(report.running().map(|zone| zone.name()));
        assert_eq!(running, ["frame", "light"], "{report}");
    }
}

#[test]
fn automatic_zones_show_where_a_program_with_no_spans_hung() {
    for mechanism in MECHANISMS {
        let builder = GpuLayer::builder().auto_zones(tracing_vulkan::AutoZones::Commands);
        let app = App::with(
            gpu_with(mechanism),
            builder.breadcrumbs(Breadcrumbs::new()),
            |_| {},
        );
        app.run(0, |cmd| {
            cmd.work(0, 10);
            cmd.hang();
            cmd.work(0, 10);
        });
        assert_eq!(
            outline(&crash(&app)),
            ">[+dispatch >dispatch -dispatch]",
            "{mechanism:?}"
        );
    }
}
