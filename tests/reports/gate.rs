//! No gate passes because the data that would fail it is missing.

use std::sync::mpsc;
use std::time::Duration;

use testkit::scripted::{App, Gpu};
use tracing_vulkan::analysis::{Statistic, Summary};
use tracing_vulkan::sink::Benchmark;
use tracing_vulkan::{Builder, Error, Frame, GpuLayer, Sink, SinkError};

fn start(builder: Builder) -> App {
    let app = App::with(Gpu::default(), builder.max_field_len(32), |_| {});
    app.seen.profiler.end_frame();
    app
}

/// Ten frames, whose work `frame` submits.
fn run(frame: impl Fn(&App, u32)) -> Summary {
    let benchmark = Benchmark::new().warm_up(0);
    let app = start(GpuLayer::builder().sink(benchmark.clone()));
    for index in 0..10 {
        frame(&app, index);
        app.seen.profiler.end_frame();
    }
    app.seen.flushed();
    benchmark.summary()
}

fn pass(app: &App, name: &str, micros: u32) {
    app.run(0, |cmd| cmd.zone(name, micros));
}

fn usual(app: &App, _: u32) {
    pass(app, "lighting", 5000);
    pass(app, "shadow", 100);
}

/// A name that is over the limit, so that its zone is lost.
const LOST: &str = "shadow, with a name that is far too long";

#[track_caller]
fn assert_no_gate_passes(summary: &Summary, cause: &str) {
    for result in [
        summary.compare(&run(usual)).unwrap().check(),
        summary.check_budget("lighting", Statistic::Max, Duration::MAX),
        summary.check_frame_budget(Statistic::Max, Duration::MAX),
    ] {
        let error = result.unwrap_err();
        assert!(matches!(error, Error::Invalid { .. }), "{error:?}");
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_slower_pass_whose_zones_are_lost_fails_and_one_that_was_removed_passes() {
    let lossy = run(|app, _| {
        pass(app, "lighting", 5000);
        pass(app, LOST, 1600);
    });
    assert_no_gate_passes(&lossy, "10 zones lost");
    let error = run(usual).compare(&lossy).unwrap().check().unwrap_err();
    assert!(error.to_string().starts_with("the baseline"), "{error}");

    let removed = run(|app, _| pass(app, "lighting", 5000));
    removed.compare(&run(usual)).unwrap().check().unwrap();
}

#[test]
fn a_frame_that_lost_all_its_zones_fails() {
    let summary = run(|app, index| match index {
        5 => pass(app, LOST, 1600),
        _ => usual(app, index),
    });
    assert_no_gate_passes(&summary, "1 zone lost");
}

#[test]
fn a_pass_whose_span_names_no_command_buffer_fails() {
    let summary = run(|app, _| {
        pass(app, "lighting", 5000);
        tracing::info_span!("shadow", gpu = 0xdead_beef_u64).in_scope(|| {});
    });
    assert_no_gate_passes(&summary, "10 zones lost");
}

#[test]
fn a_frame_so_slow_that_it_stalled_fails() {
    let summary = run(|app, index| {
        if index != 5 {
            return usual(app, index);
        }
        app.seen.flushed();
        app.driver.stall(app.queue(0, 0));
        pass(app, "shadow", 100);
        app.seen.profiler.end_frame();
        app.advance(Duration::from_secs(3));
        app.driver.resume(app.queue(0, 0));
        app.seen.flushed();
    });
    assert_no_gate_passes(&summary, "1 frame stalled");
}

#[test]
fn frames_that_the_benchmark_was_too_slow_to_take_fail() {
    /// Takes one frame for each message, and all once the sender is gone.
    struct Slow(Benchmark, mpsc::Receiver<()>);

    impl Sink for Slow {
        fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
            let _ = self.1.recv();
            self.0.frame(frame)
        }

        fn flush(&mut self) -> Result<(), SinkError> {
            self.0.flush()
        }
    }

    let (benchmark, (held, wait)) = (Benchmark::new().warm_up(0), mpsc::channel());
    let builder = GpuLayer::builder().max_queued_frames(8);
    let app = start(builder.sink(Slow(benchmark.clone(), wait)));
    for index in 1..=10 {
        usual(&app, 0);
        app.seen.profiler.end_frame();
        app.seen.wait_for_frame(|frame| frame.index() == index);
    }
    drop(held);
    app.seen.flushed();
    assert_no_gate_passes(&benchmark.summary(), "3 frames missed");
}

#[test]
fn a_rare_pass_that_takes_many_times_as_long_fails() {
    let with_bake = |micros| {
        run(|app, index| {
            usual(app, index);
            if index % 4 == 0 {
                pass(app, "bake", micros);
            }
        })
    };
    let gate = |micros| with_bake(micros).compare(&with_bake(50)).unwrap().check();
    gate(70).unwrap();
    let message = gate(800).unwrap_err().to_string();
    assert!(message.contains("`bake` from 0.050 to 0.800"), "{message}");
}

#[test]
fn the_rest_of_a_frame_after_a_flush_is_no_whole_frame() {
    let summary = run(|app, index| {
        pass(app, "lighting", 5000);
        if index == 5 {
            app.seen.flushed();
        }
        pass(app, "shadow", 100);
    });
    assert_eq!(summary.frame_count(), 9);
    assert!(summary.gpu_time().unwrap().min() > Duration::from_millis(5));

    let between_frames = run(|app, index| {
        app.seen.flushed();
        usual(app, index);
    });
    assert_eq!(between_frames.frame_count(), 10);
}

#[test]
fn the_path_of_a_zone_finds_its_statistics_whatever_its_name() {
    let benchmark = Benchmark::new().warm_up(0);
    let app = start(GpuLayer::builder().sink(benchmark.clone()));
    app.run(0, |cmd| {
        let _outer = cmd.enter("post/fx");
        for (micros, name) in (10..).zip(["bloom 1/2", r"C:\a\", "@home", "plain"]) {
            cmd.zone(name, micros);
        }
    });
    let frame = app.seen.frame();
    let summary = benchmark.summary();
    for zone in frame.zones() {
        let found = summary.find(&zone.path()).unwrap();
        assert_eq!(found.per_span().max(), zone.duration());
        assert_eq!(summary.find(zone.name()).unwrap(), found);
    }
}
