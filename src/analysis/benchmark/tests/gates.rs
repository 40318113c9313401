//! Budgets, and comparisons of single runs.

use super::*;
use crate::Error;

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
