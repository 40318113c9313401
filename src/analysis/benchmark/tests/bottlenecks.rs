//! A run's verdict on what held its frames back.

use super::*;
use crate::model::{Bottleneck, Ending, FrameVerdict};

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
fn frames_of_submits_are_judged_by_the_one_that_takes_the_time() {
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
