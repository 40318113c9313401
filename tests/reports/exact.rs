//! The two headline cases on a scripted GPU, whose times no other process can disturb.

use std::sync::mpsc;

use testkit::scripted::{App, Gpu};
use tracing_vulkan::analysis::Summary;
use tracing_vulkan::sink::{Benchmark, Hitches};
use tracing_vulkan::{GpuLayer, Sink};

/// Runs frames in which `lighting` wobbles, and `shadow` takes the given microseconds.
fn run(sink: impl Sink, shadows: impl Iterator<Item = u32>) {
    let app = App::with(Gpu::default(), GpuLayer::builder().sink(sink), |_| {});
    app.seen.profiler.end_frame();
    for (index, shadow) in (1..).zip(shadows) {
        app.run(0, |cmd| {
            let _scene = cmd.enter("scene");
            cmd.zone("shadow", shadow);
            cmd.zone("lighting", 400 + index * 37 % 100);
        });
        app.seen.profiler.end_frame();
    }
    app.seen.flushed();
}

#[test]
fn one_zone_made_slow_in_one_frame_of_500_gives_exactly_one_capture() {
    let (sender, captured) = mpsc::channel();
    let hitches = Hitches::over_median(2.0).unwrap();
    let hitches = hitches.on_hitch(move |hitch| sender.send(hitch.clone()).unwrap());
    run(
        hitches,
        (1..=500).map(|index| if index == 313 { 900 } else { 100 }),
    );

    let hitches: Vec<_> = captured.try_iter().collect();
    assert_eq!(hitches.len(), 1);
    assert_eq!(hitches[0].frame().index(), 313);
    assert_eq!(hitches[0].grown()[0].path(), "scene/shadow");
}

#[test]
fn a_second_run_passes_against_the_stored_first_and_a_zone_20_percent_slower_fails() {
    let out = tempfile::tempdir().unwrap();
    let shadows = |micros: u32| (0..100_u32).map(move |index| micros + index % 7);
    run(Benchmark::create(out.path()).unwrap(), shadows(100));
    let baseline = Summary::load(out.path().join("baseline.json")).unwrap();
    let gate = |micros| {
        let benchmark = Benchmark::new();
        run(benchmark.clone(), shadows(micros));
        benchmark.summary().compare(&baseline).unwrap().check()
    };

    gate(100).unwrap();
    let message = gate(120).unwrap_err().to_string();
    assert_eq!(
        message,
        "slower than the baseline: `scene/shadow` from 0.103 to 0.123 ms"
    );
}
