//! A bug of the profiler's own harms neither the application nor later frames, and is counted.
//!
//! Each test arms a fail point. The scripted driver checks that the Vulkan stays valid, and so that
//! no query is reset or lent out while it is pending.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use ash::khr;
use ash::vk::{self, CommandBufferUsageFlags as Usage};
use testkit::scripted::{Context, Driver, Gpu};
use testkit::wait_until;
use tracing::subscriber::DefaultGuard;
use tracing_subscriber::prelude::*;

use crate::crash::{Breadcrumbs, Report};
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::study::Request;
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
        Self::with(builder, &Gpu::default(), None)
    }

    /// The fail point is armed before the instance is created.
    fn with(builder: Builder, gpu: &Gpu, fail_point: Option<&'static str>) -> Self {
        let (driver, (send, frames)) = (Driver::new(gpu.clone()), mpsc::channel());
        let (layer, profiler) = builder
            .sink(move |frame: &Frame| drop(send.send(frame.clone())))
            .build();
        if let Some(fail_point) = fail_point {
            profiler.shared().health.arm(fail_point);
        }
        // SAFETY: the context makes all its calls through this entry.
        let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, gpu);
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

    /// The panic is listed, its zones are counted, and the next frame is whole.
    #[track_caller]
    fn assert_survived(&self, notice: &str, lost: u64) {
        self.assert_survived_all(&[notice], lost);
    }

    #[track_caller]
    fn assert_survived_all(&self, notices: &[&str], lost: u64) {
        assert_eq!(panics(&self.profiler), notices);
        self.run("later");
        assert_eq!(self.end_frame(), (vec!["later".into()], 0));
        let health = self.profiler.health();
        assert_eq!(
            [health.lost(LossReason::Internal), health.lost_zones()],
            [lost; 2]
        );
    }
}

fn panics(profiler: &Profiler) -> Vec<String> {
    let health = profiler.health();
    let internal = health
        .notices()
        .iter()
        .filter(|notice| notice.kind() == NoticeKind::Internal);
    internal.map(ToString::to_string).collect()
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

#[test]
fn zones_are_counted_even_if_their_logs_can_never_be_read() {
    for (fail_point, first) in [
        (None, "the resolver panicked: tree"),
        (Some("prepare"), "a wrapper panicked: prepare"),
    ] {
        let app = App::with(GpuLayer::builder(), &Gpu::default(), fail_point);
        let health = &app.profiler.shared().health;
        health.repeat(Some("tree"));
        for _ in 0..2 {
            let inner = app.context.secondary(0);
            inner.record(Usage::ONE_TIME_SUBMIT, |cmd| cmd.zone("inner", 100));
            app.context.run(0, |cmd| {
                cmd.zone("outer", 100);
                cmd.execute(inner);
            });
            assert_eq!(app.end_frame(), (vec![], 2));
        }
        health.repeat(None);
        let mut notices = vec![first, "counting lost zones panicked: tree"];
        notices.extend(fail_point.map(|_| "the resolver panicked: tree"));
        app.assert_survived_all(&notices, 4);
    }
}

#[test]
fn queries_are_reset_after_a_panic_in_a_submit_where_the_host_cannot_reset_them() {
    for (usage, runs) in [
        (Usage::ONE_TIME_SUBMIT, 1),
        (Usage::empty(), 1),
        (Usage::SIMULTANEOUS_USE, 2),
    ] {
        let app = App::with(GpuLayer::builder(), &Gpu::vulkan(1), Some("prepare"));
        let inner = app.context.secondary(0);
        inner.record(usage, |cmd| cmd.zone("inner", 100));
        let cmd = app.context.primary(0).record(usage, |cmd| {
            cmd.zone("outer", 100);
            cmd.execute(inner);
        });
        let (queue, lost) = (app.context.queue(0, 0), 2 * runs as u64);
        app.context.submit(queue, &vec![cmd; runs]).unwrap();
        assert_eq!(app.end_frame(), (vec![], lost));
        assert_eq!(app.driver.take_breaches(), [""; 0]);
        app.assert_survived("a wrapper panicked: prepare", lost);
    }
}

#[test]
fn a_panic_in_a_study_is_its_error_and_is_listed() {
    let app = App::new(GpuLayer::builder());
    app.arm("study");
    let request = Request::new().on_done(|_| panic!("on purpose"));
    let mut study = app.profiler.study(request).unwrap();
    let error = study.wait(testkit::PATIENCE).unwrap().unwrap_err();
    assert!(error.to_string().contains("it panicked: study"), "{error}");
    let health = app.profiler.health();
    let last = health.notices().last().unwrap();
    assert_eq!(last.kind(), NoticeKind::Sink);
    assert_eq!(
        last.to_string(),
        "a receiver of a study's results panicked: on purpose"
    );
    app.assert_survived("a study panicked: study", 0);
}

#[test]
fn the_application_runs_to_its_end_whichever_wrapper_panics() {
    for (part, fail_point, timed) in [
        ("a wrapper", "amend instance", true),
        ("a wrapper", "watch instance", false),
        ("a wrapper", "amend device", false),
        ("a wrapper", "watch device", false),
        ("a wrapper", "create pool", false),
        ("a wrapper", "use pool", false),
        ("a wrapper", "create object", true),
        ("a wrapper", "destroy object", true),
        ("a wrapper", "create pipeline", true),
        ("a wrapper", "present", true),
        ("a wrapper", "destroy device", true),
        ("a wrapper", "last flush", true),
        ("an extension", "tell", true),
    ] {
        let app = App::with(GpuLayer::builder(), &Gpu::default(), Some(fail_point));
        let Context {
            instance, device, ..
        } = &app.context;
        let swapchains = khr::swapchain::Device::new(instance, device);
        app.run("zone");
        // SAFETY: the scripted driver needs no surface and no shader.
        unsafe {
            let infos = [vk::ComputePipelineCreateInfo::default()];
            let refused = device.create_compute_pipelines(vk::PipelineCache::null(), &infos, None);
            assert_eq!(
                refused.unwrap_err().1,
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            );
            let swapchain = [swapchains
                .create_swapchain(&Default::default(), None)
                .unwrap()];
            let info = vk::PresentInfoKHR::default()
                .swapchains(&swapchain)
                .image_indices(&[0]);
            swapchains
                .queue_present(app.context.queue(0, 0), &info)
                .unwrap();
            swapchains.destroy_swapchain(swapchain[0], None);
        }
        let zones = app.end_frame().0;
        drop(app.context);

        assert_eq!(
            panics(&app.profiler),
            [format!("{part} panicked: {fail_point}")]
        );
        assert_eq!(
            (zones.len(), app.profiler.health().lost_zones()),
            (usize::from(timed), u64::from(!timed)),
            "{fail_point}"
        );
        assert_eq!(app.driver.runs().len(), 1, "{fail_point}");
        assert_eq!(app.driver.calls("vkDestroyDevice"), 1, "{fail_point}");
        assert_eq!(app.driver.take_breaches(), [""; 0], "{fail_point}");
    }
}

#[test]
fn a_panic_in_a_span_hook_costs_neither_the_zone_nor_the_other_hooks() {
    struct Hook {
        calls: Sender<&'static str>,
        is_broken: bool,
    }

    impl Hook {
        fn note(&self, call: &'static str) {
            assert!(!self.is_broken, "{call}");
            self.calls.send(call).unwrap();
        }
    }

    impl CpuHook for Hook {
        fn begin(&self, _: CpuSpan<'_>) {
            self.note("begin");
        }

        fn end(&self, amended: Option<CpuSpan<'_>>) {
            self.note(amended.map_or("end", |_| "amended end"));
        }
    }

    // Hooks hear of an end in reverse order, so a broken one stands on each side.
    let (calls, seen) = mpsc::channel();
    let hooks = [true, false, true].map(|is_broken| {
        let calls = calls.clone();
        Arc::new(Hook { calls, is_broken }) as Arc<dyn CpuHook>
    });
    let app = App::new((hooks.into_iter()).fold(GpuLayer::builder(), Builder::cpu_hook));
    app.run("kept");
    let span = tracing::info_span!("amended", step = 1);
    span.in_scope(|| span.record("step", 2));

    let calls = Vec::from_iter(seen.try_iter());
    assert_eq!(calls, ["begin", "end", "begin", "amended end"]);
    assert_eq!(app.end_frame(), (vec!["kept".into()], 0));
    let notices = ["begin", "end", "amended end"].map(|call| format!("an output panicked: {call}"));
    assert_eq!(panics(&app.profiler), notices);
}
