use std::time::Duration;

use tracing::{info, info_span};
use tracing_vulkan::GpuLayer;
use tracing_vulkan::analysis::Table;

use crate::{frame, paced};

#[test]
fn the_next_frame_prints_with_its_counts_while_paused() {
    let rig = paced(GpuLayer::builder());
    let spinner = rig.spinner();
    rig.profiler().pause();
    let next = rig
        .capture
        .on_thread("console", || rig.profiler().next_frame());
    frame(&rig, |cmd| {
        let _scene = info_span!("scene", gpu = true).entered();
        for _ in 0..3 {
            info_span!("tile", gpu = true).in_scope(|| spinner.spin(cmd, 7, 100));
        }
        info!(gpu = true, "tiled");
    });

    let frame = next.wait(Duration::from_secs(60)).unwrap();
    let text = Table::new(&frame).fold_repeats(true).to_string();
    assert!(text.starts_with(&frame.verdict().to_string()), "{text}");
    let lines: Vec<Vec<_>> = text
        .lines()
        .skip(1)
        .map(|l| l.split_whitespace().collect())
        .collect();
    assert_eq!(
        lines[3][4..],
        ["dispatches", "workgroups", "barriers", "zone"],
        "{text}"
    );
    assert_eq!(lines[4][2..], ["100.0%", "3", "21", "3", "scene"], "{text}");
    assert_eq!(lines[5][2..], ["@tiled"], "{text}");
    assert_eq!(lines[6][3..], ["3", "21", "3", "tile", "×3"], "{text}");
}
