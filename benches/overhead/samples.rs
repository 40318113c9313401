//! Interleaved turns, and their medians.

use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;

/// The frames of a turn that count. One more goes first, to warm the caches and wake the GPU.
pub const FRAMES: usize = 4;

/// For each round, `N` figures of each contender.
pub struct Samples<const N: usize>(Vec<Vec<[f64; N]>>);

/// Gives each contender one turn a round until the budget is spent, in an order that changes.
pub fn interleave<const N: usize>(
    budget: Duration,
    contenders: usize,
    mut turn: impl FnMut(usize) -> [f64; N],
) -> Samples<N> {
    for contender in 0..contenders {
        turn(contender);
    }
    let (start, mut rounds) = (Instant::now(), Vec::new());
    while rounds.len() < MIN_ROUNDS || start.elapsed() < budget {
        let mut order: Vec<_> = (0..contenders).collect();
        order.rotate_left(rounds.len() / 2 % contenders);
        if rounds.len() % 2 == 1 {
            order.reverse();
        }
        let mut round = vec![[0.0; N]; contenders];
        for contender in order {
            round[contender] = turn(contender);
        }
        rounds.push(round);
    }
    Samples(rounds)
}

/// Frames back to back, so that background work on one runs beside the recording of the next.
/// This takes their mean, which keeps a cost that only some frames pay.
pub fn turn<const N: usize>(frame: impl FnMut() -> [f64; N]) -> [f64; N] {
    long_turn(1, frame)
}

/// A turn with `factor` times the frames, for frames that are as much smaller. Otherwise it would
/// be over before the caches are warm, and before a background thread has run.
pub fn long_turn<const N: usize>(factor: usize, mut frame: impl FnMut() -> [f64; N]) -> [f64; N] {
    for _ in 0..factor {
        frame();
    }
    let (frames, mut mean) = (FRAMES * factor, [0.0; N]);
    for _ in 0..frames {
        for (mean, figure) in mean.iter_mut().zip(frame()) {
            *mean += figure / frames as f64;
        }
    }
    mean
}

/// Nanoseconds that `work` takes.
pub fn time(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64
}

impl<const N: usize> Samples<N> {
    pub fn median(&self, contender: usize) -> [f64; N] {
        self.median_of(|round, figure| round[contender][figure])
    }

    /// The median of the differences within a round, from which slow drift cancels.
    pub fn above(&self, contender: usize, baseline: usize) -> [f64; N] {
        self.median_of(|round, figure| round[contender][figure] - round[baseline][figure])
    }

    fn median_of(&self, value: impl Fn(&[[f64; N]], usize) -> f64) -> [f64; N] {
        std::array::from_fn(|figure| {
            let mut values: Vec<_> = self.0.iter().map(|round| value(round, figure)).collect();
            values.sort_by(f64::total_cmp);
            f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
        })
    }
}
