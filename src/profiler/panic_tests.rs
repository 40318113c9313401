//! A bug of the profiler's own harms neither the application nor later frames, and is counted.
//!
//! Each test arms a fail point. The scripted driver checks that the Vulkan stays valid, and so that
//! no query is reset or lent out while it is pending.

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use ash::vk::CommandBufferUsageFlags as Usage;
use testkit::scripted::{Context, Driver, Gpu};
use testkit::wait_until;
use tracing::subscriber::DefaultGuard;
use tracing_subscriber::prelude::*;

use crate::crash::{Breadcrumbs, Report};
use crate::{Builder, Frame, GpuLayer, LossReason, NoticeKind, Profiler, Zone};

/// The fields drop in order, so the driver has the last word.
struct App {
    context: Context,
    profiler: Profiler,
    frames: Receiver<Frame>,
    _subscriber: DefaultGuard,
    driver: Driver,
}

impl App {
    fn new(builder: Builder) -> Self {
        let (driver, (send, frames)) = (Driver::new(Gpu::default()), mpsc::channel());
        let (layer, profiler) = builder
            .sink(move |frame: &Frame| drop(send.send(frame.clone())))
            .build();
        // SAFETY: the context makes all its calls through this entry.
        let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &Gpu::default());
        profiler.end_frame();
        Self {
            context,
            profiler,
            frames,
            _subscriber: tracing_subscriber::registry().with(layer).set_default(),
            driver,
        }
    }

    fn arm(&self, fail_point: &'static str) {
        self.profiler.shared().health.arm(fail_point);
    }

    fn run(&self, name: &str) {
        self.context.run(0, |cmd| cmd.zone(name, 100));
    }

    /// Ends the frame. Returns the zones delivered since the last call, and how many were lost.
    #[track_caller]
    fn end_frame(&self) -> (Vec<String>, u64) {
        self.context.wait_idle().unwrap();
        self.profiler.end_frame();
        self.profiler.flush().unwrap();
        let frames = Vec::from_iter(self.frames.try_iter());
        let paths = frames
            .iter()
            .flat_map(Frame::zones)
            .map(Zone::path)
            .collect();
        (paths, frames.iter().map(Frame::lost_zones).sum())
    }

    fn panics(&self) -> Vec<String> {
        let health = self.profiler.health();
        let internal = health
            .notices()
            .iter()
            .filter(|notice| notice.kind() == NoticeKind::Internal);
        internal.map(ToString::to_string).collect()
    }

    /// The panic is listed, its zones are counted, and the next frame is whole.
    #[track_caller]
    fn assert_survived(&self, notice: &str, lost: u64) {
        assert_eq!(self.panics(), [notice]);
        self.run("later");
        assert_eq!(self.end_frame(), (vec!["later".into()], 0));
        let health = self.profiler.health();
        assert_eq!(
            [health.lost(LossReason::Internal), health.lost_zones()],
            [lost; 2]
        );
    }
}

#[test]
fn a_panic_in_a_command_loses_the_zones_of_its_recording() {
    // The second command of a zone has no edge before it, and takes another path.
    for commands_before in [0, 1] {
        let app = App::new(GpuLayer::builder());
        app.context.run(0, |cmd| {
            let _span = cmd.enter("broken");
            (0..commands_before).for_each(|_| cmd.work(0, 10));
            app.arm("record");
            cmd.work(1, 10);
            cmd.work(0, 10);
        });
        assert_eq!(app.end_frame(), (vec![], 1));
        assert_eq!(
            app.driver.runs().len(),
            1,
            "the driver still got the command"
        );
        app.assert_survived("a wrapper panicked: record", 1);
    }
}

#[test]
fn a_panic_in_a_submit_keeps_the_pending_queries_from_other_recordings() {
    for fail_point in ["prepare", "submitted"] {
        let app = App::new(GpuLayer::builder());
        let queue = app.context.queue(0, 0);
        app.driver.stall(queue);
        app.arm(fail_point);
        app.run("broken");
        app.run("next");
        app.driver.resume(queue);
        assert_eq!(app.end_frame(), (vec!["next".into()], 1));
        assert_eq!(app.driver.runs().len(), 2);
        app.assert_survived(&format!("a wrapper panicked: {fail_point}"), 1);
    }
}

#[test]
fn a_reusable_buffer_is_timed_again_after_a_panic_in_its_submit() {
    for usage in [Usage::empty(), Usage::SIMULTANEOUS_USE] {
        let app = App::new(GpuLayer::builder());
        let cmd = app
            .context
            .primary(0)
            .record(usage, |cmd| cmd.zone("kept", 100));
        app.arm("prepare");
        cmd.submit();
        assert_eq!(app.end_frame(), (vec![], 1));
        cmd.submit();
        assert_eq!(app.end_frame(), (vec!["kept".into()], 0));
        app.assert_survived("a wrapper panicked: prepare", 1);
    }
}

#[test]
fn the_resolver_goes_on_after_a_panic() {
    for (fail_point, lost) in [("poll", 0), ("readback", 1), ("tree", 1)] {
        let app = App::new(GpuLayer::builder());
        app.arm(fail_point);
        app.run("first");
        let (zones, lost_zones) = app.end_frame();
        assert_eq!((zones.len() as u64, lost_zones), (1 - lost, lost));
        app.assert_survived(&format!("the resolver panicked: {fail_point}"), lost);
    }
}

#[test]
fn the_frame_thread_goes_on_after_a_panic() {
    for fail_point in ["assemble", "offer"] {
        let app = App::new(GpuLayer::builder());
        app.end_frame();
        app.arm(fail_point);
        app.run("first");
        assert_eq!(app.end_frame(), (vec!["first".into()], 0));
        app.assert_survived(&format!("the frame thread panicked: {fail_point}"), 0);
    }
}

#[test]
fn the_watchdog_goes_on_after_a_panic() {
    let (send, reports) = mpsc::channel();
    let on_report = move |report: &Report| _ = send.send(report.cause());
    let breadcrumbs = Breadcrumbs::new()
        .watchdog(Duration::from_millis(8))
        .on_report(on_report);
    let app = App::new(GpuLayer::builder().breadcrumbs(breadcrumbs));
    let queue = app.context.queue(0, 0);
    app.driver.stall(queue);
    app.arm("watchdog");
    app.run("stalled");
    wait_until("a report", || reports.try_recv().is_ok());
    app.driver.resume(queue);
    assert_eq!(app.end_frame(), (vec!["stalled".into()], 0));
    app.assert_survived("the watchdog panicked: watchdog", 0);
}
