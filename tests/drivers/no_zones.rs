//! A program that gets no zones is told why.

use std::fmt::{self, Write};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ash::vk::{self, Handle};
use testkit::Capture;
use testkit::scripted::{App, Commands, Context, Driver, Gpu};
use tracing::field::{Empty, Field};
use tracing::{Event, Span, Subscriber, info_span};
use tracing_subscriber::layer::{self, SubscriberExt};
use tracing_subscriber::{EnvFilter, Layer, registry};
use tracing_vulkan::{GpuLayer, LossReason, NoticeKind, Profiler};

use crate::scene;

/// Stands for a layer that prints events.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<String>>);

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let text = &mut self.0.lock().unwrap();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| {
            writeln!(text, "{value:?}").unwrap();
        });
    }
}

/// Renders a few frames under a subscriber. Returns the notice, which the log must have once.
fn told(profiler: &Profiler, subscriber: impl Subscriber + Send + Sync, log: &Log) -> String {
    // It keeps `tracing` from judging callsites by this thread's subscriber alone.
    drop(Capture::new(GpuLayer::builder()));
    let _default = tracing::subscriber::set_default(subscriber);
    let driver = Driver::new(Gpu::default());
    // SAFETY: the context makes all its calls through this entry.
    let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &Gpu::default());
    for _ in 0..3 {
        context.render(scene);
        profiler.flush().unwrap();
    }
    let health = profiler.health();
    let [notice] = health.notices() else {
        panic!("{health}");
    };
    assert_eq!(notice.kind(), NoticeKind::NoZones);
    assert_eq!(log.0.lock().unwrap().matches("no zone").count(), 1);
    notice.to_string()
}

#[test]
fn a_filter_that_disables_the_spans_does_not_hide_the_reason() {
    for directives in ["error", "warn", "off", "another_crate=trace"] {
        let ((layer, profiler), log) = (GpuLayer::builder().build(), Log::default());
        let filter = EnvFilter::new(directives);
        let subscriber = registry().with(log.clone()).with(layer).with(filter);
        let notice = told(&profiler, subscriber, &log);
        assert!(notice.contains("RUST_LOG=info"), "{notice}");
    }
}

#[test]
fn a_layer_that_was_never_installed_is_reported_to_the_subscriber_that_lacks_it() {
    let ((_layer, profiler), log) = (GpuLayer::builder().build(), Log::default());
    let subscriber = registry().with(log.clone().with_filter(EnvFilter::new("error")));
    let notice = told(&profiler, subscriber, &log);
    assert!(notice.contains(".with(layer)"), "{notice}");
}

/// The notice of a program that puts this span around its work.
fn notice_for(app: &App, span: impl Fn(Commands) -> Span) -> String {
    app.render(|cmd| span(cmd).in_scope(|| cmd.work(0, 10)));
    assert!(app.seen.paths().is_empty());
    let [notice] = <[_; 1]>::try_from(app.seen.notices(NoticeKind::NoZones)).unwrap();
    assert_eq!(app.seen.warnings(), [notice.as_str()]);
    notice
}

#[derive(Debug)]
struct Wrapper(#[allow(dead_code, reason = "only printed")] vk::CommandBuffer);

#[test]
fn each_wrong_way_to_write_the_field_is_named_with_its_place_and_remedy() {
    type Case = (fn(Commands) -> Span, &'static str);
    let cases: [Case; 6] = [
        (|_| info_span!("blur", gpu = Empty), "bare `fields(gpu)`"),
        (|_| info_span!("blur", gpu = "blur"), "name in `gpu.name`"),
        (|_| info_span!("blur", gpu.name = "blur"), "but no `gpu`"),
        (|_| info_span!("blur", gpu = 0.5), "no command buffer's"),
        (
            |cmd| info_span!("blur", gpu = ?Wrapper(vk::CommandBuffer::from_raw(cmd.raw()))),
            "`vk::CommandBuffer` itself",
        ),
        (
            |_| {
                info_span!("blur", gpu = true).in_scope(|| ());
                Span::none()
            },
            "no command recorded",
        ),
    ];
    for (span, remedy) in cases {
        let notice = notice_for(&App::new(Gpu::default()), span);
        let place = format!("`blur` at {}:", file!());
        assert!(
            notice.contains(&place) && notice.contains(remedy),
            "{notice}"
        );
    }
}

#[test]
fn label_zones_with_no_label_say_so() {
    let builder = GpuLayer::builder().label_zones(true);
    let app = App::with(Gpu::default(), builder, |_| {});
    let notice = notice_for(&app, |_| Span::none());
    assert!(notice.contains("no debug-utils label"), "{notice}");
}

#[test]
fn a_program_that_never_flushes_is_warned_after_some_seconds() {
    let app = App::new(Gpu::default());
    for _upload in 0..2 {
        app.run(0, |cmd| cmd.work(0, 10));
        app.advance(Duration::from_secs(10));
    }
    app.seen.profiler.end_frame();
    app.render(|cmd| cmd.work(0, 10));
    app.advance(Duration::from_secs(1));
    app.render(|cmd| cmd.work(0, 10));
    app.clock.settle();
    assert_eq!(app.seen.warnings(), [""; 0]);

    app.advance(Duration::from_secs(5));
    app.render(|cmd| cmd.work(0, 10));
    app.seen.wait_for_warning("there has been no zone");
}

#[test]
fn a_paused_program_is_not_expected_to_have_zones() {
    let app = App::new(Gpu::default());
    app.seen.profiler.pause();
    app.render(|cmd| cmd.work(0, 10));
    app.seen.flushed();
    assert_eq!(app.seen.profiler.health().notices(), []);
}

#[test]
fn arguments_named_gpu_do_not_nag_a_program_that_has_zones() {
    #[tracing::instrument]
    fn by_reference(gpu: &Wrapper) {}
    #[tracing::instrument]
    fn by_name(gpu: &str) {}
    #[tracing::instrument]
    fn by_handle(gpu: vk::PhysicalDevice) {}

    let app = App::new(Gpu::default());
    // SAFETY: the instance is alive.
    let physical = unsafe { app.instance.enumerate_physical_devices() }.unwrap()[0];
    for frame in 0..30 {
        by_reference(&Wrapper(vk::CommandBuffer::null()));
        by_name("discrete");
        by_handle(physical);
        match frame {
            0 => app.render(|cmd| cmd.work(0, 10)),
            _ => app.render(scene),
        }
        app.seen.profiler.end_frame();
    }
    assert!(app.seen.flushed().iter().all(|f| f.lost_zones() == 0));
    app.seen.assert_no_loss();
    assert_eq!(app.seen.profiler.health().notices(), []);
    assert_eq!(app.seen.warnings(), [""; 0]);
}

#[test]
fn a_small_number_is_a_loss_to_its_frame_only_where_there_have_been_handles() {
    let app = App::new(Gpu::default());
    info_span!("by index", gpu = 0).in_scope(|| app.render(scene));
    info_span!("with none", gpu = -1).in_scope(|| {});
    assert_eq!(app.seen.frame().lost_zones(), 0);
    app.render(|cmd| {
        for handle in [cmd.raw(), 0] {
            info_span!("pass", gpu = handle).in_scope(|| cmd.work(0, 10));
        }
    });
    assert_eq!(app.seen.frame().lost_zones(), 1);
    assert_eq!(app.seen.losses(), [(LossReason::UnknownCommandBuffer, 3)]);
}

#[test]
fn a_warning_from_before_the_subscriber_exists_still_reaches_it() {
    let ((layer, profiler), log) = (GpuLayer::builder().build(), Log::default());
    let driver = Driver::new(Gpu::default());
    // SAFETY: nothing is created from the entries.
    drop(unsafe { profiler.watch(profiler.watch(driver.entry())) });
    std::thread::sleep(Duration::from_millis(20));
    let _default = tracing::subscriber::set_default(registry().with(layer).with(log.clone()));
    profiler.flush().unwrap();
    assert!(log.0.lock().unwrap().contains("watched"));
}
