//! What is measured, and what is left out.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::analysis::benchmark::stats::Distribution;
use crate::model::{Bytes, MarkData};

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
