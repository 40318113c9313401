use std::sync::Arc;

use super::*;
use crate::model::{Bottleneck, Creation, FrameData, fixture};

/// A frame of about 5 ms. `shadow` takes 1 ms and `extra` µs, and `lighting` wobbles.
fn scene(index: u64, extra: u64) -> FrameData {
    let shadow = 1000 + extra;
    let end = shadow + 3900 + index * 37 % 200;
    let rows = [
        (0, "scene", 0, end),
        (1, "shadow", 0, shadow),
        (1, "lighting", shadow, end),
    ];
    fixture::frame_data(index, &rows)
}

fn twice_the_median() -> HitchRules {
    HitchRules {
        multiple: Some(2.0),
        ..HitchRules::default()
    }
}

fn over_10_ms() -> HitchRules {
    HitchRules {
        budget: Some(Duration::from_millis(10)),
        ..HitchRules::default()
    }
}

fn hitches(rules: HitchRules, frames: impl IntoIterator<Item = FrameData>) -> Vec<Hitch> {
    let mut detector = HitchDetector::default();
    detector.rules = rules;
    let frames = frames.into_iter().map(|data| Frame(Arc::new(data)));
    let mut hitches: Vec<_> = frames.filter_map(|frame| detector.add(&frame)).collect();
    hitches.extend(detector.finish());
    hitches
}

fn slow_in(frames: u64, slow: impl Fn(u64) -> bool) -> impl Iterator<Item = FrameData> {
    (0..frames).map(move |index| scene(index, if slow(index) { 8000 } else { 0 }))
}

fn indices(frames: &[Frame]) -> Vec<u64> {
    frames.iter().map(Frame::index).collect()
}

fn slow_frames(hitches: &[Hitch]) -> Vec<u64> {
    hitches.iter().map(|hitch| hitch.frame().index()).collect()
}

#[test]
fn one_slow_zone_in_500_frames_gives_one_capture_that_blames_it_and_not_its_parent() {
    for rules in [twice_the_median(), over_10_ms()] {
        let hitches = hitches(rules, slow_in(500, |index| index == 313));
        assert_eq!(slow_frames(&hitches), [313]);
        assert_eq!(indices(hitches[0].frames()), Vec::from_iter(308..=318));
        let grown = hitches[0].grown();
        let paths: Vec<_> = grown.iter().map(Growth::path).collect();
        assert_eq!(paths, ["scene/shadow", "scene/lighting"]);
        assert_eq!(grown[0].excess(), Duration::from_millis(8));
    }
}

#[test]
fn hitches_within_the_debounce_are_skipped_and_captures_may_overlap() {
    let slow = || slow_in(60, |index| (20..30).contains(&index));
    let found = |debounce| {
        hitches(
            HitchRules {
                debounce,
                ..over_10_ms()
            },
            slow(),
        )
    };
    assert_eq!(slow_frames(&found(60)), [20]);
    assert_eq!(slow_frames(&found(3)), [20, 24, 28]);
    let every = found(0);
    assert_eq!(slow_frames(&every), Vec::from_iter(20..30));
    assert!(every.iter().all(|hitch| hitch.frames().len() == 11));
}

#[test]
fn the_median_needs_some_frames_and_then_follows_a_lasting_change() {
    let frames = slow_in(500, |index| index == 3 || index >= 200);
    assert_eq!(slow_frames(&hitches(twice_the_median(), frames)), [200]);
}

#[test]
fn a_hitch_at_either_end_of_the_run_has_the_frames_that_there_are() {
    let hitches = hitches(
        over_10_ms(),
        slow_in(100, |index| index == 0 || index == 98),
    );
    assert_eq!(indices(hitches[0].frames()), Vec::from_iter(0..=5));
    assert_eq!(hitches[0].median(), None);
    assert_eq!(indices(hitches[1].frames()), Vec::from_iter(93..=99));
}

#[test]
fn a_zone_that_seldom_runs_is_blamed_in_full() {
    let frames = (0..50).map(|index| match index {
        2 | 40 => fixture::frame_data(index, &[(0, "rebuild", 0, 20_000)]),
        _ => fixture::frame_data(index, &[(0, "scene", 0, 5000)]),
    });
    let expected = "\
unclear: GPU busy 0.000 ms; the CPU's times are unknown
frame 40 took 20.000 ms on the GPU, over 10.000 ms (the recent median is 5.000 ms); \
`rebuild` grew by 20.000 ms
excess ms  self ms  median ms  path
   20.000   20.000      0.000  rebuild";
    assert_eq!(hitches(twice_the_median(), frames)[0].to_string(), expected);
}

#[test]
fn frames_that_were_not_timed_do_not_drag_the_median_down() {
    let frames = (0..300).map(|index| match index % 4 {
        0 => scene(index, 0),
        1 => fixture::frame_data(index, &[]),
        _ => FrameData {
            untimed: true,
            ..fixture::frame_data(index, &[(0, "ui", 0, 10)])
        },
    });
    assert_eq!(hitches(twice_the_median(), frames).len(), 0);
}

#[test]
fn among_late_or_unframed_submissions_only_one_that_is_slow_by_itself_is_a_hitch() {
    for (late, partial) in [(true, false), (false, true)] {
        let pile = |longest| {
            let mut data = FrameData {
                partial,
                ..fixture::frame_data(0, &[])
            };
            for (start, time) in [(0, 6000), (6000, 6000), (12_000, longest)] {
                let rows = [(0, "job", start, start + time)];
                let mut submission = fixture::submission(0, data.cpu_start, &rows);
                submission.late = late;
                data.submissions.push(submission);
            }
            hitches(over_10_ms(), [data])
        };
        assert_eq!(pile(6000).len(), 0);
        assert_eq!(pile(3_000_000)[0].gpu_time(), Duration::from_secs(3));
    }
}

#[test]
fn the_median_of_an_even_window_is_the_midpoint_of_its_middle_frames() {
    let micros = [1000, 3000].repeat(5).into_iter().chain([5000]);
    let frames = (0..)
        .zip(micros)
        .map(|(index, end)| fixture::frame_data(index, &[(0, "scene", 0, end)]));
    let hitches = hitches(twice_the_median(), frames);
    assert_eq!(slow_frames(&hitches), [10]);
    assert_eq!(hitches[0].median(), Some(Duration::from_millis(2)));
    assert_eq!(hitches[0].limit(), Duration::from_millis(4));
    assert_eq!(hitches[0].grown()[0].median(), Duration::from_millis(2));
}

#[test]
fn large_frames_are_held_only_up_to_a_limit_in_bytes_and_still_trigger() {
    let mut detector = HitchDetector::default();
    detector.rules = HitchRules {
        before: 1000,
        after: 1000,
        ..twice_the_median()
    };
    let (mut made, mut captured) = (Vec::new(), Vec::new());
    for index in 0..40 {
        let mut data = scene(index, if index == 20 { 9000 } else { 0 });
        data.submissions[0]
            .bytes
            .resize(detector::MAX_LIST_BYTES / 4, 0);
        let frame = Frame(Arc::new(data));
        made.push(Arc::downgrade(&frame.0));
        let indices = |hitch: Hitch| Vec::from_iter(hitch.frames().iter().map(Frame::index));
        captured.extend(detector.add(&frame).map(indices));
    }
    assert_eq!(captured, [Vec::from_iter(17..=24)]);
    assert_eq!(made.iter().filter(|f| f.strong_count() > 0).count(), 3);
}

#[test]
fn the_verdict_is_that_of_the_frame_which_the_slow_work_held_up() {
    let frames = (0..8).map(|index| {
        let mut data = scene(index, if index == 2 { 40_000 } else { 0 });
        // The slow work ends in frame 4.
        let (bottleneck, extra) = match index {
            4 => (Bottleneck::Gpu, 1),
            6 => (Bottleneck::Cpu, 2),
            _ => (Bottleneck::Cpu, 0),
        };
        data.verdict.bottleneck = bottleneck;
        data.cpu_end += Duration::from_millis(extra);
        data
    });
    let text = hitches(over_10_ms(), frames)[0].to_string();
    assert!(text.starts_with("GPU-bound: "), "{text}");
    assert!(text.contains(" (in frame 4)\nframe 2 took"), "{text}");
}

#[test]
fn a_whole_frame_is_held_against_its_own_median_and_cites_its_longest_creations() {
    let frames = || {
        (0..40).map(|index| {
            let mut data = scene(index, 0);
            if index == 30 {
                data.cpu_end += Duration::from_millis(84);
                for micros in (1..=99).map(|_| 100).chain([70_000]) {
                    data.creations.push(Creation {
                        command: "vkCreateComputePipelines",
                        thread: std::thread::current(),
                        thread_name: None,
                        start: data.cpu_start,
                        duration: Duration::from_micros(micros),
                        object: (0, micros),
                        name: String::new(),
                        shaders: "main".to_owned(),
                        bytes: 400,
                    });
                }
                data.creations.name((0, 70_000), "blur");
            }
            data
        })
    };
    assert_eq!(hitches(twice_the_median(), frames()).len(), 0);
    let rules = HitchRules {
        whole_frame: true,
        ..twice_the_median()
    };
    let hitches = hitches(rules, frames());
    assert_eq!(slow_frames(&hitches), [30]);
    assert_eq!(hitches[0].frame_time(), Some(Duration::from_millis(100)));
    let text = hitches[0].to_string();
    let headline = "frame 30 took 100.000 ms in all, over 32.000 ms (the recent median is \
                    16.000 ms); vkCreateComputePipelines `blur` (main; 400 bytes) took 70.000 ms";
    let rest = "92 more calls that created pipelines, shaders or memory took 9.200 ms";
    assert!(text.contains(headline) && text.ends_with(rest), "{text}");
}

#[test]
fn a_programs_own_frames_are_not_held_against_the_submits_of_its_loading() {
    let upload = |index| FrameData {
        ending: Some(crate::model::Ending::Submits(1)),
        ..fixture::frame_data(index, &[(0, "upload", 0, 10)])
    };
    let frames = (0..20)
        .map(upload)
        .chain((20..60).map(|index| scene(index, 0)));
    assert_eq!(hitches(twice_the_median(), frames).len(), 0);
}
