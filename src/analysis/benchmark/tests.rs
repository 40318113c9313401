use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::stats::Distribution;
use super::*;
use crate::Error;
use crate::analysis::PathTotals;
use crate::model::{Bottleneck, Bytes, Frame, FrameData, FrameVerdict, MarkData, fixture};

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
unclear: GPU busy 0.000 ms; the CPU's times are unknown
those are means; frames: 1 unclear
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

/// One quiet run for each speed of the machine, in percent, with `shadow` slower by `slower`.
fn runs(speeds: &[u64], slower: u64) -> Summary {
    let one = |&speed: &u64| {
        let zones = [
            ("lighting", 80 * speed),
            ("shadow", speed * (100 + slower) / 10),
        ];
        run(20, speed, 1, &zones)
    };
    Summary::combine(speeds.iter().map(one)).unwrap()
}

#[test]
fn a_change_within_the_noise_between_runs_is_unsure_though_each_run_is_quiet() {
    let (before, after) = (
        runs(&[100, 140, 95, 105, 130], 0),
        runs(&[125, 98, 135, 128, 104], 0),
    );
    assert_eq!(
        verdicts(&after.runs()[0], &before.runs()[0])[0],
        "scene SLOWER"
    );
    assert_eq!(verdicts(&after, &before)[0], "scene unsure");
    let comparison = after.compare(&before).unwrap();
    comparison.check().unwrap();
    let message = comparison.check_strict().unwrap_err().to_string();
    assert!(message.contains("unsure: `(frame)` from "), "{message}");
}

#[test]
fn a_zone_20_percent_slower_fails_among_steady_runs_and_so_does_a_single_run() {
    let baseline = runs(&[100, 101, 99, 102, 100], 0);
    let same = runs(&[102, 99, 101, 100, 103], 0)
        .compare(&baseline)
        .unwrap();
    same.check_strict().unwrap();
    let heading = "median ms per frame, 5 runs against a baseline of 5 runs\n";
    assert!(same.to_string().starts_with(heading), "{same}");
    for speeds in [&[102, 99, 101, 100, 98][..], &[100]] {
        let expected = ["scene same", "scene/lighting same", "scene/shadow SLOWER"];
        assert_eq!(verdicts(&runs(speeds, 20), &baseline), expected);
        assert_eq!(
            verdicts(&baseline, &runs(speeds, 20))[2],
            "scene/shadow faster"
        );
    }
}

#[test]
fn one_disturbed_run_on_either_side_hides_no_slower_zone() {
    let [quiet, disturbed] = [[100, 101, 99, 102, 100], [100, 101, 160, 102, 99]];
    for (before, after) in [(quiet, disturbed), (disturbed, quiet)] {
        let shadow = |slower| verdicts(&runs(&after, slower), &runs(&before, 0)).remove(2);
        assert_eq!(shadow(0), "scene/shadow same");
        assert_eq!(shadow(20), "scene/shadow SLOWER");
    }
}

#[test]
fn runs_too_few_to_show_their_noise_still_fail_a_zone_that_takes_three_times_as_long() {
    let baseline = runs(&[100, 110], 0);
    let shadow = |slower| verdicts(&runs(&[105], slower), &baseline).remove(2);
    assert_eq!(shadow(50), "scene/shadow unsure");
    assert_eq!(shadow(200), "scene/shadow SLOWER");
}

#[test]
fn a_summary_leads_with_the_verdict_of_most_frames_and_the_means_behind_it() {
    let run = |bottlenecks: &[Bottleneck]| {
        let frames = bottlenecks.iter().map(|&bottleneck| {
            let gpu_wait = micros(if bottleneck == Bottleneck::Gpu {
                9000
            } else {
                0
            });
            let verdict = FrameVerdict {
                bottleneck,
                gpu_busy: micros(10_000),
                cpu_time: micros(15_000) - gpu_wait,
                gpu_wait,
                present_wait: micros(1000),
                ..FrameVerdict::default()
            };
            FrameData {
                verdict,
                ..fixture::frame_data(0, &[(0, "pass", 0, 10_000)])
            }
        });
        summarize(accumulator(1), frames)
    };
    let (gpu, cpu) = (Bottleneck::Gpu, Bottleneck::Cpu);
    let mostly_gpu = run(&[cpu, gpu, cpu, gpu]);
    let expected = "\
GPU-bound: GPU busy 10.000 ms; CPU ran 9.000 ms, waited 6.000 ms for the GPU and 1.000 ms for presentation
those are means; frames: 2 GPU-bound, 1 CPU-bound
3 frames on device";
    assert!(mostly_gpu.to_string().starts_with(expected), "{mostly_gpu}");

    let even = Summary::combine([mostly_gpu, run(&[gpu, cpu])]).unwrap();
    let verdict = even.verdict().unwrap();
    assert_eq!(
        (verdict.bottleneck(), verdict.gpu_wait()),
        (Bottleneck::Unclear, micros(4500))
    );
    let unknown = Summary::combine([even.clone(), self::run(9, 0, 0, &[])]).unwrap();
    assert_eq!(unknown.verdict().unwrap().gpu_wait(), micros(4500));
    assert_eq!(Summary::parse(even.to_json().as_bytes()), Ok(even));
    assert_eq!(run(&[gpu]).verdict(), None);
}

#[test]
fn hundreds_of_paths_that_each_vary_between_runs_seldom_fail_by_chance() {
    let names = Vec::from_iter((0..300).map(|index| format!("pass {index}")));
    let mut state = 1_u64;
    let mut side = || {
        let runs = (0..5).map(|_| {
            let zones = names.iter().map(|name| {
                state = (state.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
                (&**name, 600 + (state >> 54) / 2 + (state >> 44) % 512)
            });
            run(5, 0, 0, &Vec::from_iter(zones))
        });
        Summary::combine(runs).unwrap()
    };
    let sides = Vec::from_iter((0..7).map(|_| side()));
    let pairs = sides.iter().flat_map(|a| sides.iter().map(move |b| (a, b)));
    let failures = pairs.filter(|(a, b)| a.compare(b).unwrap().check().is_err());
    assert!(failures.count() <= 2);
}

#[test]
fn combined_runs_add_up_and_those_that_do_not_belong_together_are_refused() {
    let one = |frames, time| run(frames, 0, 0, &[("fog", time)]);
    let two = Summary::combine([one(10, 100), one(10, 200)]).unwrap();
    let three = Summary::combine([two, one(20, 900)]).unwrap();
    assert_eq!(three.runs(), [one(10, 100), one(10, 200), one(20, 900)]);
    let fog = three.find("fog").unwrap().per_frame();
    assert_eq!(
        (
            fog.count(),
            [fog.min(), fog.median(), fog.mean(), fog.max()]
        ),
        (40, [100, 200, 525, 900].map(micros))
    );
    assert!(
        three
            .to_string()
            .contains("\n40 frames in 3 runs on device")
    );
    assert_eq!(Summary::combine([one(5, 1)]).unwrap(), one(5, 1));

    let mut elsewhere = one(5, 1);
    elsewhere.devices = vec!["laptop".to_owned()];
    let message = |other| {
        Summary::combine([one(5, 1), other])
            .unwrap_err()
            .to_string()
    };
    assert!(message(elsewhere).starts_with("run 2: it is from laptop, and run 1 from device"));
    assert!(message(one(0, 1)).starts_with("run 2: no frame was measured"));
    assert!(
        Summary::combine([])
            .unwrap_err()
            .to_string()
            .contains("it is empty")
    );

    let killed = Summary::combine([one(5, 1).unfinished(), one(5, 1)]).unwrap();
    let error = killed.compare(&one(5, 1)).unwrap().check().unwrap_err();
    assert!(error.to_string().contains("had not ended"), "{error}");
    let error = one(5, 1).compare(&killed).unwrap().check().unwrap_err();
    assert!(error.to_string().starts_with("the baseline"), "{error}");
    let short = Summary::combine([one(9, 1), one(2, 1)]).unwrap();
    let error = short.compare(&one(5, 1)).unwrap_err();
    assert!(
        error.to_string().contains("its run 2 has 2 measured"),
        "{error}"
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

#[test]
fn frames_of_submits_are_judged_by_the_one_that_takes_the_time() {
    use crate::model::{Ending, FrameVerdict};

    // Of three submits, two are copies of 0.1 ms for which the program hardly waits.
    let run = |name, micros| {
        let mut benchmark = crate::sink::Benchmark::new().warm_up(0);
        for index in 0..30 {
            let (name, micros, bottleneck) = match index % 3 {
                0 => (name, micros, Bottleneck::Gpu),
                _ => ("copy", 100, Bottleneck::Cpu),
            };
            let data = FrameData {
                ending: Some(Ending::Submits(1)),
                verdict: FrameVerdict {
                    bottleneck,
                    gpu_wait: Duration::from_micros(micros),
                    ..FrameVerdict::default()
                },
                ..fixture::frame_data(index, &[(0, name, 0, micros)])
            };
            crate::Sink::frame(&mut benchmark, &Frame(Arc::new(data))).unwrap();
        }
        Summary::parse(benchmark.summary().to_json().as_bytes()).unwrap()
    };
    let (old, new) = (run("flip", 1000), run("blur", 10_000));
    assert_eq!(new.verdict().unwrap().bottleneck(), Bottleneck::Gpu);
    assert_eq!(
        new.compare(&old).unwrap().frame().verdict(),
        Verdict::Slower
    );
    let check = |run: &Summary| run.check_frame_budget(Statistic::Median, Duration::from_millis(1));
    assert!(check(&old).is_ok() && check(&new).is_err());
    assert!(
        new.to_string().contains("try `submits-per-frame=3`"),
        "{new}"
    );
}
