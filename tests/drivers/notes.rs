//! Marks, added work and late fields, where their zone is hard to find.

use ash::vk;
use testkit::scripted::{App, Gpu};
use tracing::info_span;
use tracing_vulkan::{GpuLayer, Work, add_work};

use crate::ONCE;

#[test]
fn marks_past_the_limit_between_two_commands_are_counted() {
    let app = App::new(Gpu::default());
    app.render(|cmd| {
        for span in [
            info_span!("named", gpu = cmd.raw()),
            info_span!("thread", gpu = true),
        ] {
            let _entered = span.enter();
            cmd.work(0, 1);
            (0..1030).for_each(|index| tracing::info!(gpu = true, "{index}"));
            cmd.work(0, 1);
        }
    });
    let frame = app.seen.frame();
    for zone in frame.zones() {
        let names = zone.marks().map(|mark| mark.name().parse::<u32>().unwrap());
        assert!(names.eq(0..1024), "{}", zone.name());
    }
    let health = app.seen.profiler.health();
    assert_eq!(
        (
            frame.zones().count(),
            health.lost_marks(),
            health.lost_zones()
        ),
        (2, 12, 0)
    );
    assert!(health.to_string().contains("12 marks lost"), "{health}");
}

#[test]
fn a_mark_where_no_timestamp_is_legal_is_counted() {
    let app = App::new(Gpu::default());
    app.render(|cmd| {
        let _pass = cmd.enter("pass");
        let flags = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        cmd.pass(0, flags, || tracing::info!(gpu = true, "inside"));
    });
    assert_eq!(app.seen.frame().zones().next().unwrap().marks().count(), 0);
    assert_eq!(app.seen.profiler.health().lost_marks(), 1);
}

#[test]
fn the_marks_of_spans_that_record_nothing_take_no_room() {
    let app = App::new(Gpu::default());
    app.render(|cmd| {
        for _ in 0..1100 {
            let _empty = cmd.enter("empty");
            tracing::info!(gpu = true, "nothing");
        }
        let _full = cmd.enter("full");
        cmd.work(0, 1);
        tracing::info!(gpu = true, "done");
    });
    assert_eq!(app.seen.frame().zones().next().unwrap().marks().count(), 1);
    assert_eq!(app.seen.profiler.health().lost_marks(), 0);
}

#[test]
fn a_late_field_reaches_the_zone_in_each_command_buffer_that_is_still_recorded() {
    let app = App::new(Gpu::default());
    app.render(|first| {
        app.run(0, |second| {
            let span = info_span!("both", gpu = true, late = tracing::field::Empty).entered();
            first.work(0, 1);
            second.work(0, 1);
            span.record("late", 7_u64);
        });
    });
    let frame = app.seen.frame();
    let values = frame
        .zones()
        .map(|zone| zone.field("late").map(|value| value.to_string()));
    assert_eq!(Vec::from_iter(values.flatten()), ["7", "7"]);
}

fn add_work_and_mark() {
    add_work(Work::new().with_instances(7));
    tracing::info!(gpu = true, "mark");
}

/// The instances and marks of all zones, and the marks that are lost.
fn totals(app: &App) -> (u64, usize, u64) {
    app.wait_idle().unwrap();
    let frames = app.seen.flushed();
    let zones = || frames.iter().flat_map(|frame| frame.zones());
    (
        zones().map(|zone| zone.own_work().instances()).sum(),
        zones().map(|zone| zone.marks().count()).sum(),
        app.seen.profiler.health().lost_marks(),
    )
}

#[test]
fn the_end_of_an_empty_command_buffer_takes_no_notes_from_another() {
    let app = App::new(Gpu::default());
    let other = app.primary(0);
    other.begin(ONCE);
    app.run(0, |cmd| {
        let _span = info_span!("span", gpu = true).entered();
        cmd.work(0, 5);
        add_work_and_mark();
        other.end();
    });
    assert_eq!(totals(&app), (7, 1, 0));
}

#[test]
fn work_reaches_a_zone_that_another_threads_command_has_ended() {
    let app = App::new(Gpu::default());
    app.run(0, |cmd| {
        let _span = info_span!("span", gpu = true).entered();
        cmd.work(0, 5);
        add_work_and_mark();
        app.seen.on_thread("other", || cmd.work(0, 2));
    });
    assert_eq!(totals(&app), (7, 0, 1));
}

#[test]
fn work_reaches_a_zone_that_the_end_of_a_label_has_ended() {
    let app = App::with(
        Gpu::default(),
        GpuLayer::builder().label_zones(true),
        |_| {},
    );
    app.run(0, |cmd| {
        cmd.begin_label("label");
        let _span = cmd.enter("span");
        cmd.work(0, 5);
        cmd.end_label();
        add_work_and_mark();
    });
    assert_eq!(totals(&app), (7, 0, 1));
}

#[test]
fn notes_do_not_reach_the_next_recording() {
    let app = App::new(Gpu::default());
    let cmd = app.primary(0);
    cmd.record(ONCE, |_| {});
    tracing::info!(gpu = cmd.raw(), "between recordings");
    cmd.record(ONCE, |cmd| cmd.zone("first", 5)).submit();
    app.wait_idle().unwrap();

    let _span = cmd.enter("span");
    cmd.begin(ONCE);
    cmd.work(0, 5);
    add_work_and_mark();
    // SAFETY: the command buffer is not pending.
    unsafe {
        app.device
            .reset_command_buffer(cmd.handle, Default::default())
    }
    .unwrap();
    cmd.record(ONCE, |cmd| cmd.work(0, 5)).submit();
    assert_eq!(totals(&app), (0, 0, 0));
}
