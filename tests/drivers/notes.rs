//! Marks that find no place, and fields that are recorded late.

use ash::vk;
use testkit::scripted::{App, Gpu};
use tracing::info_span;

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
