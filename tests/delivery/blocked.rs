//! A subscriber, a standard stream, a sink or a callback that blocks holds up nothing else.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ash::vk;
use testkit::wait_until;
use tracing_vulkan::crash::Breadcrumbs;
use tracing_vulkan::{Error, GpuLayer, LossReason, NoticeKind};

use super::*;

#[test]
fn frames_arrive_while_the_program_holds_its_standard_output_and_the_warning_comes_afterwards() {
    let child = alone(|| {
        static ZONES: AtomicUsize = AtomicUsize::new(0);
        let count = |frame: &Frame| _ = ZONES.fetch_add(frame.zones().count(), Relaxed);
        let program = Program::new(GpuLayer::builder().flush_timeout(HOUR).sink(count));

        let stdout = std::io::stdout().lock();
        tracing::info_span!("mistake", gpu = 1_u64).in_scope(|| {});
        program.frames(500);
        program.profiler.flush().unwrap();
        assert_eq!(ZONES.load(Relaxed), 500);
        drop(program.context);

        drop(stdout);
        wait_until("the warning", || {
            program.profiler.flush().unwrap();
            let printed = std::fs::read_to_string("/dev/stdout");
            cfg!(not(target_os = "linux")) || printed.unwrap().contains("`mistake`")
        });
    });
    if let Some(child) = child.filter(|_| cfg!(target_os = "linux")) {
        assert_eq!(child.stdout.matches("`mistake`").count(), 1, "{child:?}");
    }
}

#[cfg(feature = "reports")]
#[test]
fn a_sinks_own_warning_does_not_stop_it() {
    use tracing_vulkan::sink::Hitches;

    alone(|| {
        static HITCHES: AtomicUsize = AtomicUsize::new(0);
        let hitches = Hitches::over_budget(Duration::from_micros(1))
            .on_hitch(|_| _ = HITCHES.fetch_add(1, Relaxed));
        let program = Program::new(GpuLayer::builder().flush_timeout(HOUR).sink(hitches));

        let _stdout = std::io::stdout().lock();
        program.profiler.end_frame();
        (program.context).render(|cmd| cmd.zone("slow", 1000));
        program.profiler.end_frame();
        program.profiler.flush().unwrap();
        assert_eq!(HITCHES.load(Relaxed), 1);
    });
}

#[test]
fn a_crash_callback_that_blocks_on_a_background_thread_does_not_hang_the_program() {
    let (called, stream) = (Arc::new(AtomicUsize::new(0)), Arc::new(Mutex::new(())));
    let (calls, shared) = (called.clone(), stream.clone());
    let breadcrumbs = Breadcrumbs::new().on_report(move |_| {
        calls.fetch_add(1, Relaxed);
        drop(shared.lock());
    });
    alone(|| {
        let builder = GpuLayer::builder().breadcrumbs(breadcrumbs);
        let app = App::with(Gpu::default(), builder, |_| {});
        let _held = stream.lock();
        app.driver.stall(app.queue(0, 0));
        app.run(0, one_zone);
        app.driver.lose_devices();
        wait_until("the callback", || called.load(Relaxed) == 1);

        for _ in 0..1000 {
            assert_eq!(app.wait_idle(), Err(vk::Result::ERROR_DEVICE_LOST));
        }
    });
}

#[test]
fn a_flush_that_times_out_names_the_sink_and_loses_nothing() {
    let taken = Arc::new(AtomicUsize::new(0));
    let counted = taken.clone();
    let (open, sink) = gated(move |_| _ = counted.fetch_add(1, Relaxed));
    let builder = GpuLayer::builder().flush_timeout(Duration::from_secs(1));
    let app = App::with(Gpu::default(), builder.sink(sink), |_| {});
    app.seen.profiler.end_frame();
    (0..4).for_each(|_| deliver_frame(&app));

    let error = app.seen.profiler.flush().unwrap_err();
    let text = error.to_string();
    assert!(matches!(error, Error::Timeout { .. }), "{text}");
    assert!(
        text.contains("gated") && text.contains("5 frames"),
        "{text}"
    );

    drop(open);
    wait_until("the frames", || taken.load(Relaxed) == 5);
    assert_eq!(app.seen.profiler.health().lost(LossReason::SinkBehind), 0);
}

#[test]
fn a_sink_that_has_stood_still_for_the_time_out_holds_up_no_way_out_and_is_named() {
    alone(|| {
        let (entered, has_entered) = mpsc::channel();
        let stuck = move |_: &Frame| {
            entered.send(()).unwrap();
            loop {
                std::thread::park();
            }
        };
        let builder = GpuLayer::builder().flush_timeout(HOUR).sink(stuck);
        let app = App::with(Gpu::default(), builder, |_| {});
        deliver_frame(&app);
        has_entered.recv().unwrap();
        app.clock.skip(2 * HOUR);

        drop(app.context);
        let notices = app.seen.notices(NoticeKind::Sink);
        assert!(notices[0].contains("stood_still"), "{notices:?}");
        app.seen.wait_for_warning("stood_still");
    });
}
