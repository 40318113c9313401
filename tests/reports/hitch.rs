use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use tracing::info_span;
use tracing_vulkan::sink::Hitches;
use tracing_vulkan::{Frame, GpuLayer};

use crate::{frame, paced, perfetto};

const BUDGET: Duration = Duration::from_millis(50);
const ROUNDS: u32 = 60_000;

/// How many dispatches take several times the budget on this device.
fn slow_dispatches() -> u32 {
    let rig = paced(GpuLayer::builder());
    let spinner = rig.spinner();
    for _ in 0..20 {
        frame(&rig, |cmd| {
            info_span!("probe", gpu = true).in_scope(|| spinner.spin(cmd, 1, ROUNDS));
        });
    }
    let fastest = rig.frames()[1..].iter().map(Frame::gpu_time).min().unwrap();
    (BUDGET * 8).div_duration_f64(fastest).ceil() as u32
}

#[test]
fn one_zone_made_slow_in_one_frame_of_500_is_captured_and_blamed() {
    let slow = slow_dispatches();
    let out = tempfile::tempdir().unwrap();
    let (sender, captured) = mpsc::channel();
    let hitches = Hitches::over_budget(BUDGET)
        .debounce(0)
        .max_captures(500)
        .on_hitch(move |hitch| sender.send(hitch.clone()).unwrap());
    let rig = paced(GpuLayer::builder().sink(hitches.save_to(out.path()).unwrap()));
    let spinner = rig.spinner();
    for index in 1..=500 {
        frame(&rig, |cmd| {
            let _scene = info_span!("scene", gpu = true).entered();
            info_span!("shadow", gpu = true).in_scope(|| match index {
                313 => (0..slow).for_each(|_| spinner.spin(cmd, 1, ROUNDS)),
                _ => rig.work(cmd),
            });
            info_span!("lighting", gpu = true).in_scope(|| rig.work(cmd));
        });
    }

    // A busy machine can hold up another frame, which is then a real hitch too.
    let frames = rig.frames();
    let over_budget = frames.iter().filter(|frame| frame.gpu_time() > BUDGET);
    let hitches: Vec<_> = captured.try_iter().collect();
    assert!(
        over_budget
            .map(Frame::index)
            .eq(hitches.iter().map(|h| h.frame().index()))
    );
    assert_eq!(fs::read_dir(out.path()).unwrap().count(), hitches.len());

    let number = hitches
        .iter()
        .position(|hitch| hitch.frame().index() == 313)
        .unwrap();
    assert_eq!(hitches[number].grown()[0].path(), "scene/shadow");
    let directory = out
        .path()
        .join(format!("hitch-{:04}-frame-313", number + 1));
    let warning = rig.capture.wait_for_warning("hitch: frame 313");
    assert!(warning.contains("`scene/shadow` grew by"), "{warning}");
    assert!(warning.contains(directory.to_str().unwrap()), "{warning}");
    let text = fs::read_to_string(directory.join("hitch.txt")).unwrap();
    assert!(text.starts_with(&hitches[number].to_string()), "{text}");
    let events = perfetto::events(&directory.join("trace.json"));
    assert_eq!(
        events
            .iter()
            .filter(|event| event["name"] == "shadow")
            .count(),
        11
    );
}
