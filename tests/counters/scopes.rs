//! Render passes, views and secondary command buffers.

use ash::vk::{self, RenderingFlags};
use testkit::scripted::performance::Scope;

use crate::*;

fn both_scopes() -> App {
    let by_pass = Counter {
        scope: Scope::RENDER_PASS,
        ..counter("by pass")
    };
    app([by_pass, counter("by command")])
}

const BOTH: [&str; 2] = ["by pass", "by command"];

fn draw(cmd: Commands, name: &str, micros: u32) {
    let _zone = cmd.enter(name);
    cmd.draw(30, micros);
}

#[test]
fn only_counters_of_command_scope_go_inside_a_render_pass() {
    let app = both_scopes();
    let results = study(&app, request(&BOTH), |app| {
        app.run(0, |cmd| {
            let _frame = cmd.enter("frame");
            cmd.work(1, 50);
            let _pass = cmd.enter("pass");
            let area = vk::Extent2D::default().width(4).height(4);
            let info = vk::RenderingInfo::default().render_area(area.into());
            // SAFETY: the scripted driver checks the call.
            unsafe { app.device.cmd_begin_rendering(cmd.handle, &info) };
            draw(cmd, "sky", 100);
            draw(cmd, "trees", 200);
            // SAFETY: as above.
            unsafe { app.device.cmd_end_rendering(cmd.handle) };
        });
    });
    for name in BOTH {
        assert_eq!(value(&results, "frame", name), 350.0);
        assert_eq!(value(&results, "frame/pass", name), 300.0);
    }
    assert_eq!(value(&results, "frame/pass/trees", "by command"), 200.0);
    assert_missing(&results, "frame/pass/trees", "by pass", "whole render pass");
    assert_note(&results, &["attachments"]);
}

#[test]
fn a_tile_based_gpu_is_counted_by_pass_only() {
    let by_pass = Counter {
        scope: Scope::RENDER_PASS,
        ..counter("by pass")
    };
    let app = app_on(Gpu::apple().performance_counters(vec![by_pass, counter("by command")]));
    let results = study(&app, request(&BOTH), |app| {
        app.run(0, |cmd| {
            let _pass = cmd.enter("pass");
            cmd.pass(0, RenderingFlags::empty(), || {
                draw(cmd, "sky", 100);
                draw(cmd, "trees", 200);
            });
        });
    });
    assert_eq!(value(&results, "pass", "by pass"), 300.0);
    assert_missing(&results, "pass/trees", "by command", "tile-based");
}

#[test]
fn a_multiview_pass_is_counted_once() {
    let app = app([
        counter("Waves"),
        Counter::new("Clock", Unit::HERTZ, |work| work.len().min(1) as f64 * 1e9),
    ]);
    let results = study(&app, request(&["Waves", "Clock"]), |app| {
        app.run(0, |cmd| {
            cmd.pass(0b111, RenderingFlags::empty(), || {
                draw(cmd, "sky", 100);
                draw(cmd, "trees", 200);
            });
        });
    });
    assert_eq!(value(&results, "sky", "Waves"), 100.0);
    assert_eq!(value(&results, "trees", "Waves"), 200.0);
    assert_eq!(value(&results, "trees", "Clock"), 1e9);
}

#[test]
fn a_suspended_pass_is_counted_by_command_only() {
    let app = both_scopes();
    let results = study(&app, request(&BOTH), |app| {
        app.run(0, |cmd| {
            let pass = cmd.enter("pass");
            cmd.pass(0, RenderingFlags::SUSPENDING, || cmd.draw(1, 100));
            cmd.pass(0, RenderingFlags::RESUMING, || cmd.draw(1, 200));
            drop(pass);
            zone(cmd, "after", 1, 50);
        });
    });
    assert_eq!(value(&results, "pass", "by command"), 300.0);
    assert_missing(&results, "pass", "by pass", "render pass");
    assert_eq!(value(&results, "after", "by pass"), 50.0);
}

/// `frame` works for 100 µs around the secondary, and is followed by `after`.
fn call(app: &App, secondary: Commands) {
    app.run(0, |cmd| {
        let frame = cmd.enter("frame");
        cmd.work(1, 40);
        cmd.execute(secondary);
        cmd.work(1, 60);
        drop(frame);
        zone(cmd, "after", 1, 50);
    });
}

fn inner(app: &App, usage: Usage) -> Commands<'_> {
    let record = |cmd: Commands| zone(cmd, "inner", 1, 200);
    app.secondary(0).record(usage, record)
}

#[test]
fn a_secondary_shares_the_pool_of_its_primary() {
    let app = both_scopes();
    let results = study(&app, request(&BOTH), |app| call(app, inner(app, ONCE)));
    for name in BOTH {
        assert_eq!(value(&results, "frame/inner", name), 200.0);
        assert_eq!(value(&results, "frame", name), 300.0);
    }
}

#[test]
fn a_reusable_secondary_never_brings_a_second_pool_into_a_primary() {
    let app = app([crowded("one"), crowded("two")]);
    let mut kept = None;
    let results = study(&app, request(&["one", "two"]), |_| {
        let fresh = inner(&app, REUSABLE);
        call(&app, fresh);
        call(&app, kept.unwrap_or_else(|| inner(&app, REUSABLE)));
        if app.driver.calls("vkCmdBeginQuery") > 0 {
            kept.get_or_insert(fresh);
        }
    });
    assert_missing(&results, "frame/inner", "one", "`ONE_TIME_SUBMIT`");
    assert_eq!(value(&results, "after", "one"), 50.0);
    assert_eq!(value(&results, "after", "two"), 50.0);
}

#[test]
fn a_secondary_that_has_not_run_holds_the_next_set_back() {
    let app = app([crowded("one"), crowded("two")]);
    let mut held_back = None;
    let results = study(&app, request(&["one", "two"]), |_| {
        scene(&app);
        if held_back.is_none() && app.driver.calls("vkCmdBeginQuery") > 0 {
            held_back = Some(inner(&app, ONCE));
        }
    });
    assert_eq!(value(&results, "frame", "one"), 1000.0);
    assert_missing(&results, "frame", "two", "has not run");

    frame(&app, |app| call(app, held_back.unwrap()));
    let results = study(&app, request(&["two"]), scene);
    assert_eq!(value(&results, "frame", "two"), 1000.0);
}

#[test]
fn a_simultaneous_buffer_gets_no_queries() {
    let app = app([counter("Waves")]);
    let results = study(&app, request(&["Waves"]), |app| {
        let record = |cmd: Commands| zone(cmd, "any", 1, 100);
        let cmd = app.primary(0).record(Usage::SIMULTANEOUS_USE, record);
        cmd.submit();
    });
    assert_missing(&results, "any", "Waves", "SIMULTANEOUS_USE");
    assert_eq!(app.driver.calls("vkCmdBeginQuery"), 0);
}
