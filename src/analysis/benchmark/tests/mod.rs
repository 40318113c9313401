mod bottlenecks;
mod gates;
mod several_runs;
mod statistics;

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::analysis::PathTotals;
use crate::model::{Frame, FrameData, fixture};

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
