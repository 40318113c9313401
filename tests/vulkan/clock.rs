//! GPU times on the CPU's clock.

use crate::prelude::*;

#[test]
fn every_zone_lies_between_its_submit_and_its_fence() {
    const TOLERANCE_MICROS: f64 = 10.0;
    let micros =
        |from: Instant, to: Instant| ((to - from).as_secs_f64() - (from - to).as_secs_f64()) * 1e6;
    let rig = rig();
    // Five seconds let a real GPU's clock drift by more than the tolerance.
    let pause = Duration::from_millis(if rig.is_real() { 25 } else { 5 });
    let mut bounds = Vec::new();
    for via in Via::ALL.into_iter().cycle().take(200) {
        for &queue in &rig.queues {
            let cmd = rig.record_for(queue, Usage::OneTime, |cmd| leaf(&rig, cmd, "zone"));
            let submit = Instant::now();
            rig.to(queue).via(via).submit(&[cmd]).wait();
            bounds.push((queue.family, submit, Instant::now()));
            rig.profiler().end_frame();
        }
        std::thread::sleep(pause);
    }
    let frames = rig.frames();
    assert_eq!(trees(&frames), vec!["zone"; bounds.len()]);
    for queue in &rig.queues {
        let (mut after_submit, mut before_fence) = (f64::MAX, f64::MAX);
        for (frame, &(_, submit, fence)) in frames
            .iter()
            .zip(&bounds)
            .filter(|(_, run)| run.0 == queue.family)
        {
            let zone = zone(frame, "zone");
            after_submit = after_submit.min(micros(submit, zone.start()));
            before_fence = before_fence.min(micros(zone.end(), fence));
        }
        println!(
            "{}, family {}: at worst {after_submit:.1} µs after the submit \
             and {before_fence:.1} µs before the fence",
            rig.name(),
            queue.family,
        );
        assert!(after_submit.min(before_fence) >= -TOLERANCE_MICROS);
    }
}

#[test]
fn time_goes_to_the_zone_that_caused_it_and_agrees_with_the_cpu() {
    let rig = rig();
    let spinner = rig.spinner();
    let (groups, rounds) = if rig.is_real() {
        (1, 2_000_000)
    } else {
        (8, 60_000)
    };
    // Load only ever adds time, so the best run is the one to judge, and a busy machine gets more
    // runs in which to leave each part alone once.
    let (mut light, mut heavy, mut waited) = (Duration::MAX, Duration::MAX, Duration::MAX);
    for run in 1..=48 {
        let cmd = rig.record(|cmd| {
            info_span!("heavy", gpu = true).in_scope(|| spinner.spin(cmd, groups, rounds));
            info_span!("light", gpu = true).in_scope(|| spinner.spin(cmd, 1, 1));
        });
        let start = Instant::now();
        rig.run(&[cmd]);
        waited = waited.min(start.elapsed());
        let frame = rig.frame();
        heavy = heavy.min(zone(&frame, "heavy").duration());
        light = light.min(zone(&frame, "light").duration());
        let undisturbed = heavy > 4 * light && heavy > waited / 10;
        if run >= 8 && undisturbed {
            break;
        }
    }
    assert!(heavy > 4 * light, "{heavy:?} against {light:?}");
    assert!(
        heavy <= waited && heavy > waited / 10,
        "{heavy:?} of {waited:?}"
    );
}
