//! What fails each gate. None passes because the data that would fail it is missing.

use std::sync::mpsc;
use std::time::Duration;

use testkit::scripted::{App, Gpu};
use tracing_vulkan::analysis::{Statistic, Summary, Verdict};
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
        pass(app, LOST, 300);
    });
    assert_no_gate_passes(&lossy, "10 zones lost");
    let error = run(usual).compare(&lossy).unwrap().check().unwrap_err();
    assert!(error.to_string().starts_with("the baseline"), "{error}");

    let removed = run(|app, _| pass(app, "lighting", 5000));
    removed.compare(&run(usual)).unwrap().check().unwrap();
}

#[test]
fn a_strict_check_fails_on_a_missing_path_and_passes_a_new_one() {
    let (fewer, all) = (run(|app, _| pass(app, "lighting", 5000)), run(usual));
    all.compare(&fewer).unwrap().check_strict().unwrap();
    let error = fewer.compare(&all).unwrap().check_strict().unwrap_err();
    assert!(error.to_string().contains("missing: `shadow`; "), "{error}");
}

#[test]
fn more_work_fails_the_gate_on_counts_though_it_takes_no_longer() {
    // One heavy frame in each run, and the given number of dispatches in the others.
    let with_dispatches = |usual: u32| {
        run(|app, index| {
            let count = if index == 3 { 12 } else { usual };
            app.run(0, |cmd| {
                let (_scene, _cull) = (cmd.enter("scene"), cmd.enter("cull"));
                (0..count).for_each(|_| cmd.work(1, 6000 / count));
            });
        })
    };
    let (before, after) = (with_dispatches(4), with_dispatches(5));
    assert_eq!(
        before.find("scene").unwrap().work().unwrap().dispatches(),
        12
    );
    let comparison = after.compare(&before).unwrap();
    comparison.check_strict().unwrap();
    let error = comparison.check_work(24.0).unwrap_err();
    assert!(matches!(error, Error::TooSlow { .. }), "{error:?}");
    for path in ["(frame)", "scene", "scene/cull"] {
        let change = "dispatches from 4..12 to 5..12";
        assert!(
            error.to_string().contains(&format!("`{path}` {change}")),
            "{error}"
        );
        assert!(
            comparison
                .to_string()
                .contains(&format!("`{path}`: {change}"))
        );
    }
    comparison.check_work(25.0).unwrap();
    comparison.check_work(f64::NAN).unwrap_err();
    before.compare(&after).unwrap().check_work(0.0).unwrap();
}

/// Ten frames of `lighting`, of which every second has a pass with no span.
fn with_unzoned(micros: u32) -> Summary {
    run(|app, index| {
        pass(app, "lighting", 50_000);
        if index % 2 == 0 {
            app.run(0, |cmd| cmd.work(0, micros));
        }
    })
}

#[test]
fn a_pass_with_no_span_that_takes_ten_times_as_long_fails_the_gate_and_its_budget() {
    let (before, after) = (with_unzoned(100), with_unzoned(1000));
    assert_eq!(after.paths().len(), 1);
    assert!(after.to_string().contains("  (unzoned)"), "{after}");
    let same = with_unzoned(100).compare(&before).unwrap();
    same.check_strict().unwrap();
    let comparison = after.compare(&before).unwrap();
    assert_eq!(comparison.frame().verdict(), Verdict::Same);
    let message = comparison.check().unwrap_err().to_string();
    assert!(message.contains("`(unzoned)` from 0.10"), "{message}");

    let budget = |run: &Summary| run.check_budget("(unzoned)", Statistic::P95, micros(500));
    budget(&before).unwrap();
    assert!(matches!(budget(&after), Err(Error::TooSlow { .. })));
    let frame_budget = |run: &Summary| run.check_frame_budget(Statistic::Max, micros(50_500));
    frame_budget(&before).unwrap();
    frame_budget(&after).unwrap_err();
}

fn micros(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

#[test]
fn more_work_outside_every_span_fails_the_gate_on_counts() {
    let with_dispatches = |count: u32| {
        run(|app, index| {
            usual(app, index);
            app.run(0, |cmd| (0..count).for_each(|_| cmd.work(1, 600 / count)));
        })
    };
    let comparison = with_dispatches(3).compare(&with_dispatches(2)).unwrap();
    let message = comparison.check_work(0.0).unwrap_err().to_string();
    for change in [
        "`(frame)` dispatches from 4 to 5",
        "`(unzoned)` dispatches from 2 to 3",
    ] {
        assert!(message.contains(change), "{message}");
    }
}

#[test]
fn work_that_moved_to_a_queue_with_no_timestamps_fails_until_the_baseline_has_it_there_too() {
    let on_queue = |queue, frames| {
        let benchmark = Benchmark::new().warm_up(0);
        let mut gpu = Gpu::default();
        gpu.families = vec![gpu.families[0], gpu.families[0].bits(0)];
        let app = App::with(gpu, GpuLayer::builder().sink(benchmark.clone()), |_| {});
        for index in 0..10 {
            usual(&app, index);
            app.run(0, |cmd| cmd.work(0, 100));
            app.run(if index < frames { queue } else { 0 }, |cmd| {
                cmd.work(0, 9000);
            });
            app.seen.profiler.end_frame();
        }
        app.seen.flushed();
        benchmark.summary()
    };
    let (timed, untimed) = (on_queue(0, 10), on_queue(1, 10));
    let once_untimed = untimed.compare(&on_queue(1, 1)).unwrap();
    let budget = |path| untimed.check_budget(path, Statistic::Max, Duration::MAX);
    let same = untimed.compare(&untimed).unwrap();
    for text in [
        untimed
            .compare(&timed)
            .unwrap()
            .check()
            .unwrap_err()
            .to_string(),
        once_untimed.check().unwrap_err().to_string(),
        budget("(unzoned)").unwrap_err().to_string(),
        untimed.to_string(),
        same.to_string(),
    ] {
        assert!(text.contains("10 command buffers not timed"), "{text}");
    }
    same.check().unwrap();
    budget("shadow").unwrap();
}

#[test]
fn kept_runs_start_anew_after_a_run_that_does_not_belong_with_them() {
    let out = tempfile::tempdir().unwrap();
    let baseline = out.path().join("baseline.json");
    std::fs::write(&baseline, crate::baseline::VERSION_1).unwrap();
    for (runs, starts_anew) in [(1, true), (2, false), (2, false)] {
        let benchmark = Benchmark::create(out.path()).unwrap();
        let app = start(GpuLayer::builder().sink(benchmark.warm_up(0).keep_runs(2)));
        for index in 0..3 {
            usual(&app, index);
            app.seen.profiler.end_frame();
            app.seen.flushed();
        }
        let health = app.seen.profiler.health().to_string();
        assert_eq!(health.contains("starts anew"), starts_anew, "{health}");
        let kept = Summary::load(&baseline).unwrap();
        assert_eq!(
            (kept.runs().len(), kept.frame_count()),
            (runs, 3 * runs as u64)
        );
        std::fs::remove_file(out.path().join("frames.csv")).unwrap();
    }
}

#[test]
fn a_program_with_no_span_at_all_is_gated() {
    let bare = |micros| run(|app, _| app.run(0, |cmd| cmd.work(0, micros)));
    let gate = |micros| bare(micros).compare(&bare(100)).unwrap().check_strict();
    gate(100).unwrap();
    assert!(matches!(gate(1000), Err(Error::TooSlow { .. })));
}

#[test]
fn taking_the_span_from_a_pass_or_giving_it_one_is_no_regression() {
    let with_spans = |spans: usize| {
        run(|app, _| {
            for (index, name) in ["lighting", "shadow", "ui"].into_iter().enumerate() {
                app.run(0, |cmd| {
                    let _span = (index < spans).then(|| cmd.enter(name));
                    cmd.work(0, 1000);
                });
            }
        })
    };
    let compare = |after, before| with_spans(after).compare(&with_spans(before)).unwrap();
    for fewer in [compare(1, 2), compare(2, 3)] {
        fewer.check().unwrap();
        fewer.check_work(0.0).unwrap();
    }
    for more in [compare(2, 1), compare(3, 2)] {
        more.check_strict().unwrap();
        more.check_work(0.0).unwrap();
    }
}

#[test]
fn renaming_a_root_hides_no_slower_work_outside_it() {
    let with = |name, micros| {
        run(|app, _| {
            pass(app, name, 50_000);
            pass(app, "shadow", 100);
            app.run(0, |cmd| cmd.work(0, micros));
        })
    };
    let comparison = with("light", 1000).compare(&with("lighting", 100)).unwrap();
    assert_eq!(comparison.unzoned().unwrap().verdict(), Verdict::Slower);
}

#[test]
fn a_baseline_of_format_1_is_compared_with_the_time_in_zones() {
    let mut file: serde_json::Value = serde_json::from_str(&run(usual).to_json()).unwrap();
    file["version"] = 1.into();
    let strip = |object: &mut serde_json::Value| {
        let is_kept = |key: &String, _: &mut _| {
            !["verdicts", "zoned_time", "unzoned", "work"].contains(&&**key)
        };
        object.as_object_mut().unwrap().retain(is_kept);
    };
    strip(&mut file);
    file["paths"]
        .as_array_mut()
        .unwrap()
        .iter_mut()
        .for_each(strip);
    let old = crate::baseline::load(file.to_string()).unwrap();

    let new = run(|app, index| {
        usual(app, index);
        app.run(0, |cmd| cmd.work(0, 9000));
    });
    assert!(new.gpu_time().unwrap().min() > micros(14_000));
    for comparison in [new.compare(&old).unwrap(), old.compare(&new).unwrap()] {
        assert_eq!(comparison.frame().verdict(), Verdict::Same);
        assert!(comparison.unzoned().is_none());
        assert!(comparison.to_string().contains("only the time in zones"));
        comparison.check_strict().unwrap();
        let error = comparison.check_work(0.0).unwrap_err();
        assert!(error.to_string().contains("no work counts"), "{error}");
    }
    let error = Summary::combine([new, old]).unwrap_err();
    assert!(error.to_string().contains("format 1"), "{error}");
}

#[test]
fn the_log_has_unzoned_work_in_a_row_and_a_column_of_its_own() {
    let out = tempfile::tempdir().unwrap();
    let app = start(GpuLayer::builder().sink(Benchmark::create(out.path()).unwrap()));
    pass(&app, "shadow", 2000);
    app.run(0, |cmd| cmd.work(0, 5000));
    app.seen.profiler.end_frame();
    app.seen.flushed();

    let mut log = csv::Reader::from_path(out.path().join("frames.csv")).unwrap();
    assert_eq!(
        Vec::from_iter(log.headers().unwrap())[5..],
        ["ms", "self_ms", "gpu_ms"]
    );
    let rows = log
        .records()
        .map(Result::unwrap)
        .filter(|row| &row[0] == "1");
    let ms = |cell: &str| {
        cell.parse()
            .map_or("-".into(), |ms: f64| format!("{ms:.0}"))
    };
    let rows = rows.map(|row| format!("{} {} {} {}", &row[2], &row[3], ms(&row[5]), ms(&row[7])));
    let expected = ["frame  2 7", "zone shadow 2 -", "unzoned (unzoned) 5 -"];
    assert_eq!(Vec::from_iter(rows), expected);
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
