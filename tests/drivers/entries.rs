//! One span that is entered again and again, with no command between its exit and its next entry.

use testkit::scripted::{App, Gpu};
use tracing::field::Empty;
use tracing::info_span;
use tracing_vulkan::{Frame, Work, Zone, add_work};

/// Runs `note` at the start of each of three entries, for both forms of the `gpu` field.
fn entered_thrice(note: impl Fn(&tracing::Span, u32)) -> [Frame; 2] {
    [true, false].map(|named| {
        let app = App::new(Gpu::default());
        app.run(0, |cmd| {
            let span = match named {
                true => info_span!("pass", gpu = cmd.raw(), gpu.name = Empty),
                false => info_span!("pass", gpu = true, gpu.name = Empty),
            };
            for entry in 1..=3 {
                let _entered = span.enter();
                note(&span, entry);
                cmd.work(0, 10);
            }
        });
        app.seen.flushed().remove(0)
    })
}

#[test]
fn a_name_given_in_one_entry_does_not_rename_the_zone_of_the_last() {
    let rename = |span: &tracing::Span, entry| {
        span.record("gpu.name", entry);
    };
    for frame in entered_thrice(rename) {
        let names = Vec::from_iter(frame.zones().map(Zone::name));
        assert_eq!(names, ["1", "2", "3"]);
    }
}

#[test]
fn added_work_goes_to_the_zone_of_its_own_entry() {
    for frame in entered_thrice(|_, entry| add_work(Work::new().with_draws(entry.into()))) {
        let draws = Vec::from_iter(frame.zones().map(|zone| zone.own_work().draws()));
        assert_eq!(draws, [1, 2, 3]);
    }
}

#[test]
fn a_mark_goes_to_the_zone_of_its_own_entry() {
    for frame in entered_thrice(|_, _| tracing::info!(gpu = true, "start")) {
        let marks = Vec::from_iter(frame.zones().map(|zone| zone.marks().count()));
        assert_eq!(marks, [1, 1, 1]);
    }
}

#[test]
fn work_added_after_a_recording_has_ended_stays_out_of_a_later_entry() {
    let app = App::new(Gpu::default());
    let span = info_span!("upload", gpu = true);
    for _ in 0..2 {
        let _entered = span.enter();
        app.run(0, |cmd| cmd.work(0, 10));
        add_work(Work::new().with_draws(7));
    }

    let frames = app.seen.flushed();
    let zones = frames.iter().flat_map(Frame::zones);
    assert!(zones.map(|zone| zone.own_work().draws()).eq([0, 0]));
}

#[test]
fn work_added_last_waits_for_its_own_command_buffer_while_others_end() {
    let app = App::new(Gpu::default());
    app.run(0, |cmd| {
        info_span!("both", gpu = true).in_scope(|| {
            cmd.work(0, 10);
            app.primary(0)
                .record(crate::ONCE, |other| other.work(0, 10));
            add_work(Work::new().with_draws(7));
        });
        app.primary(0)
            .record(crate::ONCE, |other| other.work(0, 10));
    });

    let frames = app.seen.flushed();
    let zones = frames.iter().flat_map(Frame::zones);
    assert!(zones.map(|zone| zone.own_work().draws()).eq([7]));
}
