//! Entries whose exit never comes to their thread.

use std::mem::forget;

use testkit::scripted::{App, Commands, Gpu};
use tracing::{Span, info_span};
use tracing_vulkan::LossReason;

use crate::ONCE;

fn app() -> App {
    let app = App::new(Gpu::default());
    app.seen.profiler.end_frame();
    app
}

/// Renders 50 frames of one zone, each after `before`, and returns each frame's paths.
fn fifty_frames(app: &App, before: impl Fn(usize, Commands)) -> Vec<Vec<String>> {
    let cmd = app.primary(0);
    for index in 0..50 {
        cmd.record(ONCE, |cmd| {
            before(index, cmd);
            cmd.zone("pass", 5);
        });
        cmd.submit();
        app.wait_idle().unwrap();
        app.seen.profiler.end_frame();
    }
    let frames = app.seen.flushed();
    let paths = |frame: &tracing_vulkan::Frame| frame.zones().map(|zone| zone.path()).collect();
    frames[1..].iter().map(paths).collect()
}

fn span_of(kind: usize, cmd: Commands) -> Span {
    match kind % 2 {
        0 => info_span!("task", gpu = cmd.raw()),
        _ => info_span!("task", gpu = true),
    }
}

#[test]
fn a_guard_that_is_dropped_on_another_thread_ends_its_zone() {
    let app = app();
    let frames = fifty_frames(&app, |index, cmd| {
        if index % 5 == 0 {
            let span = span_of(index, cmd);
            let guard = span.enter();
            cmd.work(0, 1);
            app.seen.on_thread("other", move || drop(guard));
        }
    });
    for (index, paths) in frames.iter().enumerate() {
        let expected = if index % 5 == 0 {
            &["task", "pass"][..]
        } else {
            &["pass"]
        };
        assert_eq!(paths, expected, "frame {index}");
    }
    app.seen.assert_no_loss();
}

#[test]
fn a_command_straight_after_an_exit_elsewhere_lies_outside_the_zone() {
    let app = app();
    for kind in 0..2 {
        app.render(|cmd| {
            let span = span_of(kind, cmd);
            let guard = span.enter();
            cmd.work(0, 1);
            cmd.work(0, 1);
            app.seen.on_thread("other", move || drop(guard));
            cmd.work(0, 100);
        });
        let frame = app.seen.frame();
        let dispatches = frame.zones().map(|zone| zone.work().dispatches());
        assert_eq!(Vec::from_iter(dispatches), [2]);
    }
}

#[test]
fn an_entry_ends_with_its_thread() {
    let app = app();
    let frames = fifty_frames(&app, |_, cmd| {
        let enter = app.seen.carry(move || forget(span_of(0, cmd).entered()));
        // An explicit join also waits for the thread's destructors.
        std::thread::scope(|scope| scope.spawn(enter).join().unwrap());
    });
    assert_eq!(frames, vec![["pass"]; 50]);
}

#[test]
fn guards_that_are_forgotten_in_frame_after_frame_are_dropped_and_counted() {
    for kind in 0..2 {
        let app = app();
        let frames = fifty_frames(&app, |index, cmd| {
            if index % 5 == 0 {
                forget(span_of(kind, cmd).entered());
            }
        });
        let most = frames.iter().map(Vec::len).max();
        assert_eq!(most, Some(4), "the ghosts must not pile up");
        assert_eq!(app.seen.losses(), [(LossReason::NeverExited, 9)]);
        assert!(app.seen.wait_for_warning("never left").contains("`task`"));
    }
}

#[test]
fn spans_that_last_many_frames_are_not_taken_for_forgotten() {
    let app = app();
    let frames = fifty_frames(&app, |index, cmd| match index {
        // Recursion within a frame, and one callsite under several names.
        0 => (0..6).for_each(|_| forget(span_of(0, cmd).entered())),
        1..7 => forget(cmd.enter(&format!("menu {index}"))),
        _ => {}
    });
    assert_eq!(frames[49].len(), 6 + 6 + 1);
    app.seen.assert_no_loss();
}

#[test]
fn forgotten_guards_with_ever_new_names_are_dropped_and_counted_too() {
    let app = app();
    let frames = fifty_frames(&app, |index, cmd| {
        forget(cmd.enter(&format!("job {index}")));
    });
    assert_eq!(frames.iter().map(Vec::len).max(), Some(16));
    assert_eq!(app.seen.losses(), [(LossReason::NeverExited, 45)]);
}

#[test]
fn a_span_that_closes_while_it_is_entered_ends_its_zone() {
    fn enter_and_drop(cmd: Commands) {
        let span = span_of(0, cmd);
        forget(span.enter());
        cmd.work(0, 1);
    }
    let app = app();
    let frames = fifty_frames(&app, |_, cmd| enter_and_drop(cmd));
    assert_eq!(frames, vec![["task", "pass"]; 50]);
    app.seen.assert_no_loss();
}
