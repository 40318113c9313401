//! A program that goes on submitting but ends no more frames, as one with a minimized window does.

use testkit::scripted::{App, Gpu};
use testkit::wait_until;

use crate::SIMULTANEOUS;

#[test]
fn a_frame_that_never_ends_is_delivered_in_parts_and_does_not_fill_the_memory() {
    const DEPTH: usize = 500;
    const RUNS: usize = 2200;

    let app = App::new(Gpu::default());
    app.seen.profiler.end_frame();
    let cmd = app.primary(0).record(SIMULTANEOUS, |cmd| {
        let span = |_| tracing::info_span!(parent: None, "nested", gpu = cmd.raw()).entered();
        let spans = Vec::from_iter((0..DEPTH).map(span));
        cmd.work(0, 1);
        spans.into_iter().rev().for_each(drop);
    });
    (0..RUNS).for_each(|_| cmd.submit());

    wait_until("a part of the open frame", || app.seen.received().len() > 1);
    let frames = app.seen.flushed();
    assert!(frames[1].is_partial());
    let zones = frames.iter().map(|frame| frame.zones().count());
    assert_eq!(zones.sum::<usize>(), DEPTH * RUNS);
}
