//! A sink that is slow, fails or panics stops neither the application nor the other sinks.

use std::sync::{Arc, Mutex, mpsc};

use testkit::scripted::{App, Gpu};
use testkit::wait_until;
use tracing_vulkan::{Error, Frame, GpuLayer, LossReason, NoticeKind, Sink, SinkError};

use crate::{SCENE, scene};

/// Ends a frame, and waits until the well-behaved sink has it.
fn frame(app: &App) {
    let index = app.seen.profiler.frame_index();
    app.run(0, scene);
    app.seen.profiler.end_frame();
    wait_until("a frame", || app.seen.received().len() as u64 > index);
}

#[test]
fn a_stuck_sink_misses_the_frames_past_its_queue_and_then_goes_on() {
    let (release, gate) = mpsc::channel::<()>();
    let indices = Arc::new(Mutex::new(Vec::new()));
    let taken = indices.clone();
    let stuck = move |frame: &Frame| {
        let _ = gate.recv();
        taken.lock().unwrap().push(frame.index());
    };
    let builder = GpuLayer::builder().max_queued_frames(4).sink(stuck);
    let app = App::with(Gpu::default(), builder, |_| {});
    (0..10).for_each(|_| frame(&app));
    assert_eq!(app.seen.losses(), [(LossReason::SinkBehind, 6 * 3)]);
    assert_eq!(app.seen.notices(NoticeKind::Sink).len(), 1);

    drop(release);
    app.seen.flushed();
    frame(&app);
    assert_eq!(app.seen.paths(), SCENE.repeat(11));
    assert_eq!(*indices.lock().unwrap(), [0, 1, 2, 3, 10]);
}

#[test]
fn a_stuck_sink_holds_up_neither_a_flush_nor_the_end_of_the_device_for_ever() {
    let (_release, gate) = mpsc::channel::<()>();
    let stuck = move |_: &Frame| _ = gate.recv();
    let builder = GpuLayer::builder().flush_timeout(crate::ms(500));
    let app = App::with(Gpu::default(), builder.sink(stuck), |_| {});
    frame(&app);

    let result = app.seen.profiler.flush();
    assert!(matches!(result, Err(Error::Timeout { .. })), "{result:?}");
    drop(app.context);
    assert_eq!(app.driver.calls("vkDestroyDevice"), 1);
}

struct FailsOnOddFrames;

impl Sink for FailsOnOddFrames {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        match frame.index() % 2 {
            0 => Ok(()),
            _ => Err("the disk is full".into()),
        }
    }
}

fn costs_only_its_own_frames(sink: impl Sink) {
    let app = App::with(Gpu::default(), GpuLayer::builder().sink(sink), |_| {});
    (0..4).for_each(|_| frame(&app));

    let error = app.seen.profiler.flush().unwrap_err();
    assert!(error.to_string().contains("the disk is full"), "{error}");
    assert_eq!(app.seen.losses(), [(LossReason::SinkFailed, 2 * 3)]);
    assert_eq!(app.seen.notices(NoticeKind::Sink).len(), 1);
    frame(&app);
    assert_eq!(app.seen.paths(), SCENE.repeat(5));
}

#[test]
fn a_sink_fails() {
    costs_only_its_own_frames(FailsOnOddFrames);
}

#[test]
fn a_sink_panics() {
    costs_only_its_own_frames(|frame: &Frame| FailsOnOddFrames.frame(frame).unwrap());
}
