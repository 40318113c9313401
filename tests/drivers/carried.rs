//! Spans around labels that cross command buffers, which is how `wgpu` records.

use testkit::scripted::{App, Commands, Gpu};
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::ONCE;

fn app() -> App {
    let app = App::with(
        Gpu::default(),
        GpuLayer::builder().label_zones(true),
        |_| {},
    );
    app.seen.profiler.end_frame();
    app
}

fn record<'a>(app: &'a App, body: impl FnOnce(Commands)) -> Commands<'a> {
    app.primary(0).record(ONCE, body)
}

/// Each zone's path and microseconds.
fn run(app: &App, buffers: &[Commands]) -> Vec<String> {
    app.submit(app.queue(0, 0), buffers).unwrap();
    app.wait_idle().unwrap();
    let row = |zone: tracing_vulkan::Zone| {
        format!("{} {:.0}", zone.path(), zone.duration().as_secs_f64() * 1e6)
    };
    let rows = app.seen.frame().zones().map(row).collect();
    app.seen.assert_no_loss();
    rows
}

fn heavy(cmd: Commands) {
    cmd.begin_label("heavy");
    cmd.work(0, 500);
    cmd.end_label();
}

#[test]
fn a_span_around_the_recording_of_a_label_holds_it() {
    let app = app();
    let buffers = info_span!("finish", gpu = true).in_scope(|| {
        let open = record(&app, |cmd| cmd.begin_label("simulation"));
        let pass = record(&app, heavy);
        // A pass's barriers are recorded after it, and run before it.
        let barriers = record(&app, |cmd| cmd.work(0, 3));
        let close = record(&app, |cmd| {
            cmd.end_label();
            cmd.work(0, 10);
        });
        [open, barriers, pass, close]
    });
    let expected = [
        "finish 3",
        "finish/simulation 3",
        "finish 500",
        "finish/simulation 500",
        "finish/simulation/heavy 500",
        "finish 10",
    ];
    assert_eq!(run(&app, &buffers), expected);
}

#[test]
fn a_span_entered_after_a_label_began_lies_inside_it_and_is_split_at_its_end() {
    let app = app();
    let _outer = info_span!("outer", gpu = true).entered();
    let open = record(&app, |cmd| cmd.begin_label("group"));
    let rest = record(&app, |cmd| {
        let _inner = cmd.enter("inner");
        cmd.work(0, 20);
        cmd.end_label();
        cmd.work(0, 5);
    });
    let expected = [
        "outer 25",
        "outer/group 20",
        "outer/group/inner 20",
        "outer/inner 5",
    ];
    assert_eq!(run(&app, &[open, rest]), expected);
}

#[test]
fn a_span_that_names_only_a_later_command_buffer_holds_the_label_too() {
    let app = app();
    let later = app.primary(0);
    let _span = later.enter("span");
    let open = record(&app, |cmd| cmd.begin_label("group"));
    later.record(ONCE, |cmd| {
        heavy(cmd);
        cmd.end_label();
    });
    assert_eq!(
        run(&app, &[open, later]),
        ["span 500", "span/group 500", "span/group/heavy 500"]
    );
}

#[test]
fn a_label_that_outlives_the_span_around_its_start_goes_on_alone() {
    let app = app();
    let span = info_span!("span", gpu = true).entered();
    let open = record(&app, |cmd| cmd.begin_label("group"));
    let rest = record(&app, |cmd| {
        cmd.work(0, 20);
        drop(span);
        cmd.work(0, 5);
        cmd.end_label();
    });
    assert_eq!(
        run(&app, &[open, rest]),
        ["span 20", "span/group 20", "group 5"]
    );
}

#[test]
fn a_span_and_a_carried_label_of_the_same_name_make_one_zone() {
    let app = app();
    let _span = info_span!("group", gpu = true).entered();
    let open = record(&app, |cmd| cmd.begin_label("group"));
    let rest = record(&app, |cmd| {
        heavy(cmd);
        cmd.end_label();
    });
    assert_eq!(run(&app, &[open, rest]), ["group 500", "group/heavy 500"]);
}
