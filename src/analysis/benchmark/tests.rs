use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::stats::Distribution;
use super::*;
use crate::Error;
use crate::analysis::PathTotals;
use crate::model::{Bytes, Frame, FrameData, MarkData, fixture};

fn micros(micros: u64) -> Duration {
    Duration::from_micros(micros)
}

fn accumulator(warm_up: u64) -> StatsAccumulator {
    let mut accumulator = StatsAccumulator::default();
    accumulator.warm_up = warm_up;
    accumulator
}

fn summarize(
    mut accumulator: StatsAccumulator,
    frames: impl IntoIterator<Item = FrameData>,
) -> Summary {
    for data in frames {
        let frame = Frame(Arc::new(data));
        accumulator.add(&frame, &PathTotals::punctual(&frame));
    }
    accumulator.summary()
}

/// Frames with the given zones in a row under `scene`, each off by up to `jitter` percent.
fn run(frames: u64, seed: u64, jitter: u64, zones: &[(&str, u64)]) -> Summary {
    let mut state = seed;
    let frames = (0..frames).map(|index| {
        let mut rows = vec![(0, "scene", 0, 0)];
        for &(name, time) in zones {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let percent = 100 - jitter + (state >> 33) % (2 * jitter + 1);
            let start = rows[0].3;
            rows[0].3 += time * percent / 100;
            rows.push((1, name, start, rows[0].3));
        }
        fixture::frame_data(index, &rows)
    });
    summarize(accumulator(0), frames)
}

fn verdicts(run: &Summary, baseline: &Summary) -> Vec<String> {
    let comparison = run.compare(baseline).unwrap();
    let rows = comparison.paths().iter();
    rows.map(|row| format!("{} {}", row.path(), row.verdict()))
        .collect()
}

#[test]
fn the_zones_of_one_span_are_one_sample_and_marks_time_the_stretch_before_them() {
    let rows = [
        (0, "pass", 0, 100),
        (0, "pass", 100, 300),
        (0, "pass", 300, 1000),
    ];
    let mut data = fixture::frame_data(0, &rows);
    let submission = &mut data.submissions[0];
    submission.zones[1].span = submission.zones[0].span;
    for (name, at) in [("culled", 400_000), ("drawn", 950_000)] {
        let name = Bytes::store(&mut submission.bytes, name.as_bytes());
        submission.marks.push(MarkData { zone: 2, name, at });
    }
    let summary = summarize(accumulator(0), [data]);

    let pass = summary.find("pass").unwrap();
    let spans = pass.per_span();
    assert_eq!(
        (spans.count(), spans.min(), spans.max()),
        (2, micros(300), micros(700))
    );
    assert_eq!(pass.per_frame().median(), micros(1000));
    let mark = |path| summary.find(path).unwrap().per_span().mean();
    assert_eq!(
        (mark("@culled"), mark("pass/@drawn")),
        (micros(100), micros(550))
    );
}

#[test]
fn warm_up_partial_untimed_and_empty_frames_and_late_zones_are_left_out() {
    let slow = || fixture::frame_data(0, &[(0, "pass", 0, 9000)]);
    let mut with_late_zone = slow();
    with_late_zone.submissions[0].late = true;
    with_late_zone.lost_zones = 2;
    let punctual = fixture::submission(0, with_late_zone.cpu_start, &[(0, "pass", 9000, 9500)]);
    with_late_zone.submissions.push(punctual);
    let frames = [
        fixture::frame_data(0, &[]),
        slow(),
        FrameData {
            partial: true,
            ..slow()
        },
        FrameData {
            untimed: true,
            ..slow()
        },
        FrameData {
            overdue: true,
            ..slow()
        },
        with_late_zone,
    ];
    let expected = "\
1 frame on device, times in ms
count   mean    min  median    p95    p99    max  per frame  path
    1  0.500  0.500   0.500  0.500  0.500  0.500      0.500  (frame)
    1  0.500  0.500   0.500  0.500  0.500  0.500      0.500  pass
frames left out: 1 warm-up, 1 partial, 2 not fully timed, 1 empty
2 zones lost; see `Profiler::health`
1 frame stalled; raise `Builder::stall_timeout`";
    assert_eq!(summarize(accumulator(1), frames).to_string(), expected);
}

#[test]
fn an_empty_benchmark_says_why_and_passes_no_gate() {
    let whole = || fixture::frame_data(0, &[(0, "job", 0, 10)]);
    let good = run(10, 1, 0, &[("job", 10)]);
    for (frame, remedy) in [
        (
            Some(FrameData {
                partial: true,
                ..whole()
            }),
            "call `Profiler::end_frame`",
        ),
        (
            Some(FrameData {
                untimed: true,
                ..whole()
            }),
            "resume the profiler",
        ),
        (Some(whole()), "lower `Benchmark::warm_up`"),
        (Some(fixture::frame_data(0, &[])), "see `Profiler::health`"),
        (None, "call `Profiler::flush`"),
    ] {
        let empty = summarize(accumulator(1), frame);
        let budget = empty.check_budget("job", Statistic::Max, Duration::MAX);
        for message in [
            empty.to_string(),
            budget.unwrap_err().to_string(),
            empty.compare(&good).unwrap_err().to_string(),
            good.compare(&empty).unwrap_err().to_string(),
        ] {
            assert!(message.contains(remedy), "{message}");
        }
    }
}

#[test]
fn names_that_keep_changing_stop_at_the_limit_and_are_counted() {
    let mut accumulator = accumulator(0);
    accumulator.max_paths = 3;
    let frames = (0..10).map(|n| fixture::frame_data(n, &[(0, &format!("job {n}"), 0, 1)]));
    let summary = summarize(accumulator, frames);
    assert_eq!(summary.paths().len(), 3);
    let remark = "7 samples past the limit on paths; raise `Benchmark::max_paths`";
    assert!(summary.to_string().ends_with(remark), "{summary}");
}

#[test]
fn the_paths_of_deeply_nested_long_names_stop_at_a_limit_in_bytes_and_are_counted() {
    let name = "x".repeat(16 << 10);
    let rows = Vec::from_iter((0..100).map(|depth| (depth, &*name, 0, 1)));
    let totals = PathTotals::punctual(&fixture::frame(0, &rows));
    assert_eq!((totals.paths.len(), totals.past_limit), (64, 36));
}

#[test]
fn a_path_past_the_limit_or_a_frame_ended_for_its_size_fails_the_gate() {
    let frames = |extra| {
        let rows = [(0, "a", 0, 1), (0, extra, 1, 2), (0, "b", 2, 3)];
        (0..5).map(move |index| fixture::frame_data(index, &rows))
    };
    let with_two_paths = |extra| {
        let mut accumulator = accumulator(0);
        accumulator.max_paths = 2;
        summarize(accumulator, frames(extra))
    };
    let baseline = with_two_paths("a");
    let error = |run: Summary| run.compare(&baseline).unwrap().check().unwrap_err();
    let message = error(with_two_paths("new")).to_string();
    assert!(message.contains("`Benchmark::max_paths`"), "{message}");
    let alike = with_two_paths("new");
    alike.compare(&alike).unwrap().check().unwrap();

    let oversized = FrameData {
        partial: true,
        overgrown: true,
        ..fixture::frame_data(5, &[(0, "a", 0, 9000)])
    };
    let message = error(summarize(accumulator(0), frames("a").chain([oversized]))).to_string();
    assert!(message.contains("1 frame grew too large"), "{message}");
}

#[test]
fn a_budget_passes_fails_or_lists_the_paths() {
    let rows = [
        (0, "sun", 0, 3000),
        (1, "shadow", 0, 2500),
        (0, "lamp", 3000, 4000),
        (1, "shadow", 3000, 3500),
        (1, "a/b", 3500, 3600),
    ];
    let summary = summarize(accumulator(0), [fixture::frame_data(0, &rows)]);
    let check = |path| summary.check_budget(path, Statistic::P95, micros(2000));
    let message = |path| check(path).unwrap_err().to_string();

    check("lamp/shadow").unwrap();
    check(r"a\/b").unwrap();
    assert!(matches!(check("sun/shadow"), Err(Error::TooSlow { .. })));
    assert_eq!(
        message("sun/shadow"),
        "the p95 of `sun/shadow` is 2.5ms, over its budget of 2ms"
    );
    assert!(message("shadow").ends_with("use one of `lamp/shadow`, `sun/shadow`"));
    assert!(message("b").contains("no zone has it; the paths are `lamp`, "));
    summary
        .check_frame_budget(Statistic::Max, micros(4000))
        .unwrap();
    summary
        .check_frame_budget(Statistic::Max, micros(3999))
        .unwrap_err();
}

#[test]
fn noisy_runs_of_one_program_pass_and_a_zone_20_percent_slower_fails() {
    let scene = |seed, shadow| run(200, seed, 15, &[("lighting", 8000), ("shadow", shadow)]);
    let baseline = scene(0, 1000);
    for seed in 0..20 {
        scene(seed, 1000)
            .compare(&baseline)
            .unwrap()
            .check()
            .unwrap();
        let slower = scene(seed, 1200).compare(&baseline).unwrap().check();
        let message = slower.unwrap_err().to_string();
        assert!(
            message.starts_with("slower than the baseline: `scene/shadow` from"),
            "{message}"
        );
    }
}

#[test]
fn each_path_gets_its_verdict() {
    let before = [("fog", 500), ("old", 10), ("tiny", 1), ("tile", 100)];
    let after = [
        ("fog", 300),
        ("new", 10),
        ("tiny", 2),
        ("tile", 100),
        ("tile", 100),
    ];
    let expected = [
        "scene faster",
        "scene/fog faster",
        "scene/new new",
        "scene/tile SLOWER",
        "scene/tiny same",
        "scene/old missing",
    ];
    assert_eq!(
        verdicts(&run(9, 0, 0, &after), &run(9, 0, 0, &before)),
        expected
    );
}

#[test]
fn a_change_that_noise_could_explain_is_unsure_until_the_runs_are_longer() {
    let verdict = |frames| {
        let [before, after] = [1000, 1200].map(|time| run(frames, 3, 80, &[("fog", time)]));
        verdicts(&after, &before).remove(1)
    };
    assert_eq!(
        [verdict(20), verdict(2000)],
        ["scene/fog unsure", "scene/fog SLOWER"]
    );
}

#[test]
fn a_comparison_that_could_prove_nothing_is_an_error() {
    let good = run(5, 0, 0, &[("fog", 10)]);
    let other = summarize(
        accumulator(0),
        (0..5).map(|n| fixture::frame_data(n, &[(0, "x", 0, 1)])),
    );
    let message = |result: Result<Comparison, Error>| result.unwrap_err().to_string();
    assert!(message(good.compare(&other)).contains("no zone path in common"));
    assert!(message(run(4, 0, 0, &[]).compare(&good)).starts_with("the run: it has 4 measured"));
    let nan = Tolerance::default().percent(f64::NAN);
    assert!(message(good.compare_within(&good, nan)).starts_with("the tolerance of NaN%"));
}

#[test]
fn a_baseline_from_another_device_is_remarked_on() {
    let here = run(5, 0, 0, &[("fog", 10)]);
    let mut there = here.clone();
    there.devices = vec!["laptop".to_owned()];
    let text = here.compare(&there).unwrap().to_string();
    assert!(
        text.ends_with("the baseline is from laptop, and the run from device"),
        "{text}"
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn percentiles_are_close_to_those_of_the_sorted_samples(
        samples in prop::collection::vec((0..1000u64, 0..30u32), 1..300),
    ) {
        let mut nanos: Vec<_> = samples.iter().map(|(time, scale)| time << scale).collect();
        let mut distribution = Distribution::default();
        nanos.iter().for_each(|&time| distribution.add(Duration::from_nanos(time)));
        nanos.sort_unstable();
        let stats = distribution.stats().unwrap();

        let mean = nanos.iter().sum::<u64>() / nanos.len() as u64;
        prop_assert_eq!(stats.mean(), Duration::from_nanos(mean));
        for (percent, found) in [(50, stats.median()), (95, stats.p95()), (99, stats.p99())] {
            let exact = nanos[(nanos.len() * percent).div_ceil(100) - 1];
            prop_assert!((found.as_nanos() as u64).abs_diff(exact) <= exact / 250);
        }
    }

    #[test]
    fn any_name_and_time_survives_a_baseline(name in any::<String>(), time in 0..1u64 << 32) {
        let summary = run(3, time, 20, &[(&name, time), ("\"a\",\r\n=影/\\\0", 7)]);
        prop_assert_eq!(Summary::parse(summary.to_json().as_bytes()), Ok(summary));
    }
}
