//! Work outside every zone, with times that are known exactly.

use std::time::Duration;

use ash::vk;
use testkit::scripted::{App, Commands, Family, Gpu};
use tracing_vulkan::analysis::Table;
use tracing_vulkan::{Builder, Frame, GpuLayer, NoticeKind};

use crate::{ONCE, REUSABLE, SIMULTANEOUS};

pub fn app_with(gpu: Gpu, builder: Builder) -> App {
    let app = App::with(gpu, builder, |_| {});
    app.seen.frame();
    app
}

pub fn app() -> App {
    app_with(Gpu::default(), GpuLayer::builder())
}

/// To the nearest tenth of a millisecond.
pub fn tenths(time: Duration) -> u32 {
    (time.as_secs_f64() * 1e4).round() as u32
}

/// The frame's GPU time and its unzoned time, in [`tenths`].
pub fn times(frame: &Frame) -> (u32, u32) {
    (tenths(frame.gpu_time()), tenths(frame.unzoned_time()))
}

pub fn some_in_zones(cmd: Commands) {
    cmd.work(0, 1000);
    cmd.zone("a", 2000);
    cmd.work(0, 4000);
    cmd.zone("b", 500);
    cmd.work(0, 8000);
}

#[test]
fn work_before_between_and_after_zones_is_busy_time() {
    let app = app();
    app.render(some_in_zones);
    let frame = app.seen.frame();
    assert_eq!(times(&frame), (155, 130));
    let queue = frame.queues().next().unwrap();
    assert_eq!(
        [queue.busy(), queue.unzoned_time(), queue.idle()].map(tenths),
        [155, 130, 0]
    );
    assert_eq!(frame.zones().count(), 2);

    let table = Table::new(&frame).to_string();
    let row = table.lines().find(|line| line.ends_with("(unzoned)"));
    assert!(
        row.is_some_and(|row| row.contains("13.0") && row.contains("83.9%")),
        "{table}"
    );
}

#[test]
fn a_command_buffer_with_no_span_counts_in_each_of_its_runs() {
    for gpu in [Gpu::default(), Gpu::vulkan(0)] {
        let app = app_with(gpu, GpuLayer::builder());
        for (usage, runs) in [(ONCE, 1), (REUSABLE, 3), (SIMULTANEOUS, 3)] {
            let cmd = app.primary(0).record(usage, |cmd| cmd.work(0, 3000));
            for _ in 0..runs {
                cmd.submit();
                app.wait_idle().unwrap();
                let frame = app.seen.frame();
                assert_eq!(times(&frame), (30, 30), "{usage:?}");
                assert_eq!(
                    (frame.queues().count(), frame.busy_queues().count()),
                    (0, 1)
                );
                assert_eq!(
                    frame.busy_queues().flat_map(|it| it.submissions()).count(),
                    0
                );
            }
        }
        assert!(app.seen.profiler.latest_frame().is_none());
    }
}

#[test]
fn a_zone_on_one_queue_covers_unzoned_work_on_another() {
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE]);
    let app = app_with(gpu, GpuLayer::builder());
    app.run(1, |cmd| cmd.work(0, 900_000));
    app.run(0, |cmd| cmd.zone("a", 2000));
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!(times(&frame), (9000, 8980));
    let unzoned = frame
        .busy_queues()
        .map(|queue| tenths(queue.unzoned_time()));
    assert_eq!(Vec::from_iter(unzoned), [0, 9000]);
}

#[test]
fn secondaries_and_suspended_passes_are_covered_by_their_batch() {
    use vk::RenderingFlags as Flags;

    let app = app();
    let secondary = app.secondary(0).record(ONCE, |cmd| cmd.work(0, 1000));
    let part = |flags| {
        app.primary(0)
            .record(ONCE, |cmd| cmd.pass(0, flags, || cmd.draw(0, 2000)))
    };
    let buffers = [
        app.primary(0).record(ONCE, |cmd| cmd.execute(secondary)),
        part(Flags::SUSPENDING),
        part(Flags::RESUMING | Flags::SUSPENDING),
        part(Flags::RESUMING),
    ];
    app.submit(app.queue(0, 0), &buffers).unwrap();
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!((times(&frame), frame.lost_command_buffers()), ((70, 70), 0));
}

#[test]
fn a_pass_over_several_command_buffers_of_a_tiler_loses_none() {
    use vk::RenderingFlags as Flags;

    let app = app_with(Gpu::apple(), GpuLayer::builder());
    let part = |flags| {
        app.primary(0)
            .record(ONCE, |cmd| cmd.pass(0, flags, || cmd.draw(0, 2000)))
    };
    let buffers = [
        Flags::SUSPENDING,
        Flags::RESUMING | Flags::SUSPENDING,
        Flags::RESUMING,
    ]
    .map(part);
    app.submit(app.queue(0, 0), &buffers).unwrap();
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!((times(&frame), frame.lost_command_buffers()), ((60, 60), 0));
}

#[test]
fn work_that_cannot_be_timed_is_counted_and_is_never_idle_time() {
    let gpu = Gpu::default().families(&[Family::GRAPHICS.queues(2), Family::TRANSFER.bits(0)]);
    let app = app_with(gpu, GpuLayer::builder());
    app.run(1, |cmd| cmd.work(0, 5000));
    app.run(0, |cmd| cmd.work(0, 1000));
    app.primary(0)
        .record(SIMULTANEOUS, |cmd| cmd.work(0, 50_000))
        .submit();
    app.run(0, |cmd| cmd.work(0, 1000));
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!((times(&frame), frame.lost_command_buffers()), ((20, 20), 2));
    assert_eq!(
        frame.busy_queues().flat_map(|queue| queue.gaps()).count(),
        0
    );
    assert!(
        Table::new(&frame)
            .to_string()
            .contains("2 command buffers not timed")
    );
    let notices = app.seen.notices(NoticeKind::UntimedWork).concat();
    assert!(
        notices.contains("cannot write") && notices.contains("SIMULTANEOUS_USE"),
        "{notices}"
    );
    app.seen.assert_no_loss();
}

#[test]
fn command_buffers_with_no_span_leave_queries_for_zones() {
    let app = app_with(Gpu::default(), GpuLayer::builder().max_queries(64 * 8));
    let kept =
        Vec::from_iter((0..20).map(|_| app.primary(0).record(REUSABLE, |cmd| cmd.work(0, 100))));
    app.render(|cmd| cmd.zone("a", 1000));
    kept[19].submit();
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!((frame.zones().count(), frame.lost_zones()), (1, 0));
    assert_eq!((times(&frame), frame.lost_command_buffers()), ((10, 0), 2));
}

#[cfg(feature = "reports")]
#[test]
fn a_hitch_outside_every_span_is_captured_and_blamed() {
    let (out, (sender, hitches)) = (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    let sink = tracing_vulkan::sink::Hitches::over_budget(crate::ms(20))
        .on_hitch(move |hitch| sender.send(hitch.clone()).unwrap());
    let builder = GpuLayer::builder().sink(sink.save_to(out.path()).unwrap());
    let app = app_with(Gpu::default(), builder);
    for micros in [1000, 1000, 1000, 41_000] {
        app.run(0, |cmd| cmd.zone("a", 2000));
        app.render(|cmd| cmd.work(0, micros));
        app.seen.frame();
    }
    let hitch = hitches.try_recv().unwrap();
    let worst = &hitch.grown()[0];
    assert_eq!((worst.path(), tenths(worst.excess())), ("(unzoned)", 400));
    let capture = out
        .path()
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let page = std::fs::read_to_string(capture.join("report.html")).unwrap();
    assert!(page.contains(r#""kind":"unzoned""#));
}

#[test]
fn work_that_arrives_late_has_a_row_and_the_blame() {
    let builder = GpuLayer::builder();
    #[cfg(feature = "reports")]
    let (builder, hitches) = {
        let (sender, hitches) = std::sync::mpsc::channel();
        let sink = tracing_vulkan::sink::Hitches::over_budget(crate::ms(20))
            .on_hitch(move |hitch| sender.send(hitch.clone()).unwrap());
        (builder.sink(sink), hitches)
    };
    let app = app_with(Gpu::default(), builder);
    app.run(0, |cmd| cmd.work(0, 5_000_000));
    app.seen.profiler.end_frame();
    app.advance(crate::ms(3000));
    app.seen.wait_for_frame(|frame| !frame.is_fully_timed());
    app.wait_idle().unwrap();
    let table = Table::new(app.seen.flushed().last().unwrap()).to_string();
    assert!(table.contains("late  (unzoned)"), "{table}");
    #[cfg(feature = "reports")]
    assert_eq!(hitches.try_recv().unwrap().grown()[0].path(), "(unzoned)");
}
