//! Where marks stand, and what a report makes of them.

use ash::vk::RenderingFlags as Flags;
use testkit::scripted::Family;
use testkit::scripted::breadcrumbs::FAULT_ADDRESS;
use tracing_vulkan::crash::Cause;

use super::*;

#[test]
fn each_mechanism_names_the_zone_that_the_device_was_lost_in() {
    for (mechanism, named) in MECHANISMS.into_iter().zip(["AMD", "NV", "vkCmdFillBuffer"]) {
        let app = app(mechanism);
        app.run(0, |cmd| cmd.zone("earlier", 10));
        app.seen.profiler.end_frame();
        app.run(0, doomed);
        app.run(0, |cmd| cmd.zone("later", 10));
        let report = crash(&app);

        assert_eq!(outline(&report), format!("+[+earlier] {DOOMED} -[-later]"));
        assert_eq!(
            (report.cause(), report.mechanism()),
            (Cause::DeviceLost, mechanism)
        );
        let running = Vec::from_iter(report.running().map(|zone| zone.name()));
        assert_eq!(running, ["frame", "light"]);
        let [earlier, hung, _] = report.queues()[0].submissions() else {
            panic!("{report}")
        };
        assert!(earlier.frame_index() < hung.frame_index() && earlier.age() > hung.age());
        assert!(report.to_string().contains(named), "{report}");
        assert!(
            report
                .to_string()
                .starts_with("GPU device lost\nin: frame/light\n")
        );
        assert!(report.fault().is_none());
    }
}

#[test]
fn a_zone_comes_with_its_fields_file_and_line_and_its_text_stays_on_one_line() {
    let app = app(Mechanism::Fills);
    let line = line!() + 2;
    app.run(0, |cmd| {
        let _span = tracing::info_span!("cull", gpu = cmd.raw(), tiles = 7, map = "a\nb").entered();
        cmd.hang();
    });
    let report = crash(&app);
    let zone = report.running().next().unwrap();
    assert_eq!(
        Vec::from_iter(zone.fields()),
        [("tiles", "7"), ("map", "a\nb")]
    );
    assert_eq!((zone.file(), zone.line()), (Some(file!()), Some(line)));
    let expected = format!(r"RUNNING     cull tiles=7 map=a\nb ({}:{line})", file!());
    assert!(report.to_string().ends_with(&expected), "{report}");
}

#[test]
fn the_drivers_account_of_the_fault_is_added_but_never_asked_of_a_live_device() {
    let app = app_on(
        Gpu::default().with(ash::ext::device_fault::NAME),
        Breadcrumbs::new(),
    );
    app.run(0, doomed);
    assert!(app.seen.profiler.crash_snapshot()[0].fault().is_none());
    let report = crash(&app);
    let fault = report.fault().unwrap();
    assert_eq!(fault.description(), "a scripted page fault");
    assert_eq!(fault.addresses(), [FAULT_ADDRESS]);
    for part in [
        "READ_INVALID at 0xdeadb000",
        "4096 bytes",
        "MMU gave up (code 0x1f",
    ] {
        assert!(report.to_string().contains(part), "{report}");
    }
}

#[test]
fn the_best_mechanism_is_used_unless_another_that_the_device_has_is_asked_for() {
    let both = || gpu_with(Mechanism::Checkpoints).with(ash::amd::buffer_marker::NAME);
    let used =
        |gpu, breadcrumbs| app_on(gpu, breadcrumbs).seen.profiler.crash_snapshot()[0].mechanism();
    assert_eq!(used(both(), Breadcrumbs::new()), Mechanism::BufferMarkers);
    for mechanism in MECHANISMS {
        let asking = Breadcrumbs::new().mechanism(mechanism);
        assert_eq!(used(both(), asking.clone()), mechanism);
        assert_eq!(used(Gpu::default(), asking), Mechanism::Fills);
    }
}

#[test]
fn an_extension_that_breaks_device_creation_leaves_the_fallback() {
    let mut gpu = gpu_with(Mechanism::BufferMarkers);
    gpu.broken_extensions.push(ash::amd::buffer_marker::NAME);
    let app = app_on(gpu, Breadcrumbs::new());
    app.run(0, doomed);
    let report = crash(&app);
    assert_eq!(
        (report.mechanism(), &*outline(&report)),
        (Mechanism::Fills, DOOMED)
    );
}

#[test]
fn without_breadcrumbs_nothing_is_enabled_marked_or_reported() {
    let app = App::new(gpu_with(Mechanism::BufferMarkers).with(ash::ext::device_fault::NAME));
    app.run(0, doomed);
    assert!(app.seen.profiler.crash_snapshot().is_empty());
    app.driver.lose_devices();
    assert_eq!(app.wait_idle(), Err(LOST));
    assert!(app.seen.profiler.crash_report().is_none());
    let created = &app.driver.creations()[0];
    assert!(!created.has(ash::amd::buffer_marker::NAME) && !created.features.device_fault);
    assert_eq!(app.driver.calls("vkCmdFillBuffer"), 0);
}

#[test]
fn marks_are_left_while_timing_is_paused_and_cost_no_timestamp_and_no_loss() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        app.seen.profiler.pause();
        app.run(0, doomed);
        assert_eq!(outline(&crash(&app)), DOOMED);
        assert_eq!(app.driver.calls("vkCmdWriteTimestamp"), 0);
        assert_eq!((app.seen.paths(), app.seen.losses()), (vec![], vec![]));
    }
}

#[test]
fn timing_stays_true_with_marks() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        app.run(0, |cmd| {
            ["a", "b"].into_iter().for_each(|name| cmd.zone(name, 500));
        });
        assert_eq!(app.seen.paths(), ["a", "b"]);
        app.assert_true_times(std::time::Duration::MAX);
    }
}

#[test]
fn depth_bounds_the_marks_however_many_zones_and_passes_lie_deeper() {
    for (depth, expected, marks) in [(0, ">[]", 2), (1, ">[+setup >frame]", 3)] {
        let app = app_on(Gpu::default(), Breadcrumbs::new().depth(depth));
        app.run(0, |cmd| {
            cmd.zone("setup", 10);
            let _frame = cmd.enter("frame");
            for _ in 0..20 {
                let _deep = cmd.enter("deep");
                cmd.pass(0, Flags::empty(), || cmd.draw(0, 1));
            }
            cmd.hang();
        });
        assert_eq!(outline(&crash(&app)), expected);
        assert_eq!(app.driver.calls("vkCmdFillBuffer"), marks);
    }
}

#[test]
fn thousands_of_zones_take_one_mark_each_across_many_pages() {
    let app = app(Mechanism::BufferMarkers);
    app.run(0, |cmd| {
        for index in 0..3000 {
            let _zone = cmd.enter(&index.to_string());
            if index == 2500 {
                cmd.hang();
            } else {
                cmd.work(0, 0);
            }
        }
    });
    let report = crash(&app);
    assert_eq!(
        Vec::from_iter(report.running().map(|zone| zone.name())),
        ["2500"]
    );
    assert_eq!(app.driver.calls("vkCmdWriteBufferMarkerAMD"), 3001);
}

#[test]
fn fills_widen_the_zones_of_a_pass_to_that_pass_and_no_further() {
    for mechanism in MECHANISMS {
        for hangs_inside in [true, false] {
            let app = app(mechanism);
            app.run(0, |cmd| {
                cmd.zone("before", 10);
                cmd.pass(0b11, Flags::empty(), || {
                    cmd.enter("a").in_scope(|| cmd.draw(0, 10));
                    let _b = cmd.enter("b");
                    if hangs_inside {
                        cmd.hang_in_pass();
                    } else {
                        cmd.draw(0, 10);
                    }
                });
                cmd.hang();
                cmd.zone("after", 10);
            });
            let expected = match (mechanism, hangs_inside) {
                (Mechanism::Fills, true) => ">[+before >a~ >b~ -after]",
                (Mechanism::Fills, false) => ">[+before +a~ +b~ -after]",
                (_, true) => ">[+before +a >b -after]",
                (_, false) => ">[+before +a +b -after]",
            };
            assert_eq!(outline(&crash(&app)), expected, "{mechanism:?}");
        }
    }
}

#[test]
fn the_summary_names_only_the_first_few_of_many_running_zones() {
    let app = app(Mechanism::Fills);
    app.run(0, |cmd| {
        let _pass = cmd.enter("p");
        cmd.pass(0, Flags::empty(), || {
            for name in ["a", "b", "c", "d", "e", "f"] {
                cmd.enter(name).in_scope(|| cmd.hang_in_pass());
            }
        });
    });
    let text = crash(&app).to_string();
    assert_eq!(
        text.lines().nth(1),
        Some("in: p/a, p/b, p/c, p/d and 2 more")
    );
}

#[test]
fn a_label_is_a_zone_like_any_other_but_has_no_source() {
    let builder = GpuLayer::builder().label_zones(true);
    let app = App::with(
        Gpu::default(),
        builder.breadcrumbs(Breadcrumbs::new().depth(2)),
        |_| {},
    );
    let labels = ash::ext::debug_utils::Device::new(&app.instance, &app.device);
    app.run(0, |cmd| {
        let label = vk::DebugUtilsLabelEXT::default().label_name(c"graph");
        // SAFETY: the command buffer is recording, and the label is ended in it.
        unsafe {
            labels.cmd_begin_debug_utils_label(cmd.handle, &label);
            doomed(cmd);
            labels.cmd_end_debug_utils_label(cmd.handle);
        }
    });
    let report = crash(&app);
    assert_eq!(outline(&report), ">[>graph(>frame)]");
    assert_eq!(report.running().next().unwrap().file(), None);
}

#[test]
fn a_pass_that_is_suspended_across_command_buffers_has_no_mark_in_the_gap() {
    for mechanism in MECHANISMS {
        let app = app(mechanism);
        let first = app.primary(0).record(ONCE, |cmd| {
            let _zone = cmd.enter("first");
            cmd.pass(0, Flags::SUSPENDING, || cmd.draw(0, 10));
        });
        let second = app.primary(0).record(ONCE, |cmd| {
            cmd.pass(0, Flags::RESUMING, || {
                cmd.enter("second").in_scope(|| cmd.hang_in_pass());
            });
            cmd.zone("after", 10);
        });
        app.submit(app.queue(0, 0), &[first, second]).unwrap();
        let expected = match mechanism {
            Mechanism::Fills => ">[>first~ >second~ -after]",
            _ => ">[+first~ >second -after]",
        };
        assert_eq!(outline(&crash(&app)), expected, "{mechanism:?}");
    }
}

#[test]
fn each_queue_is_listed_by_itself_and_one_that_allows_no_mark_is_unknown() {
    for mechanism in MECHANISMS {
        let families = [
            Family::GRAPHICS,
            Family::COMPUTE,
            Family::TRANSFER,
            Family::VIDEO,
        ];
        let app = app_on(gpu_with(mechanism).families(&families), Breadcrumbs::new());
        app.run(1, |cmd| cmd.zone("simulate", 10));
        app.seen.flushed();
        for family in [0, 2, 3] {
            app.run(family, |cmd| cmd.enter("stuck").in_scope(|| cmd.hang()));
            app.driver.wait_for_hang(app.queue(family, 0));
        }
        let report = crash(&app);
        assert_eq!(
            outline(&report),
            ">[>stuck] | +[+simulate] | >[>stuck] | ?[?stuck~]"
        );
        assert_eq!(report.queues()[1].name(), "Scripted GPU compute");
    }
}

#[test]
fn vulkan_1_0_has_fills_on_all_but_its_transfer_queues() {
    let gpu = Gpu::vulkan(0).families(&[Family::GRAPHICS, Family::TRANSFER]);
    let app = app_on(gpu, Breadcrumbs::new());
    app.run(0, doomed);
    app.run(1, |cmd| cmd.enter("upload").in_scope(|| cmd.hang()));
    assert_eq!(outline(&crash(&app)), format!("{DOOMED} | ?[?upload~]"));
}

#[test]
fn a_protected_command_buffer_gets_no_mark() {
    let gpu = gpu_with(Mechanism::BufferMarkers).families(&[Family::PROTECTED]);
    let app = app_on(gpu, Breadcrumbs::new());
    let flags = vk::CommandPoolCreateFlags::PROTECTED;
    let cmd = app.allocate(0, vk::CommandBufferLevel::PRIMARY, flags);
    cmd.record(ONCE, doomed);
    assert_eq!(app.driver.calls("vkCmdWriteBufferMarkerAMD"), 0);
}

#[test]
fn with_no_memory_for_marks_the_report_says_unknown() {
    let app = app(Mechanism::Fills);
    app.driver
        .fail("vkAllocateMemory", vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
    app.run(0, doomed);
    assert_eq!(outline(&crash(&app)), "?[?frame~(?shadow~ ?light~ ?post~)]");
}

#[test]
fn checkpoints_tell_nothing_before_a_loss_and_then_all_that_was_in_the_pipe() {
    let app = app(Mechanism::Checkpoints);
    app.run(0, |cmd| cmd.zone("earlier", 10));
    app.seen.flushed();
    app.run(0, doomed);
    app.driver.wait_for_hang(app.queue(0, 0));
    let live = outline(&app.seen.profiler.crash_snapshot()[0]);
    assert_eq!(live, "+[+earlier] ?[?frame(?shadow ?light ?post)]");

    app.driver.run_ahead(app.queue(0, 0));
    assert_eq!(
        outline(&crash(&app)),
        "+[+earlier] >[>frame(+shadow >light >post)]"
    );
}
