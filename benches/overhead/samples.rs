//! Interleaved turns, and their averages.

use std::time::{Duration, Instant};

const MIN_ROUNDS: usize = 5;

/// The frames of a turn that count. One more goes first, to warm the caches and wake the GPU.
pub const FRAMES: usize = 4;

pub struct Samples<const N: usize> {
    /// For each round, `N` figures of each contender.
    rounds: Vec<Vec<[f64; N]>>,
    /// Of so many sorted values, how many an average leaves out at each end.
    cut: fn(usize) -> usize,
}

/// Gives each contender one turn a round until the budget is spent, in an order that changes.
/// Averages are medians.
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
    let cut = |values| (values - 1) / 2;
    Samples { rounds, cut }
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
    /// Makes each average the mean without the highest and the lowest tenth. On a shared core a
    /// turn of recording is either fast or slow, and a median jumps between the two.
    pub fn by_trimmed_mean(self) -> Self {
        let cut = |values: usize| values.div_ceil(10);
        Self { cut, ..self }
    }

    pub fn average(&self, contender: usize) -> [f64; N] {
        self.average_of(|round, figure| round[contender][figure])
    }

    /// The average of the differences within a round, from which slow drift cancels.
    pub fn above(&self, contender: usize, baseline: usize) -> [f64; N] {
        self.average_of(|round, figure| round[contender][figure] - round[baseline][figure])
    }

    fn average_of(&self, value: impl Fn(&[[f64; N]], usize) -> f64) -> [f64; N] {
        std::array::from_fn(|figure| {
            let mut values: Vec<_> = self
                .rounds
                .iter()
                .map(|round| value(round, figure))
                .collect();
            values.sort_by(f64::total_cmp);
            let cut = (self.cut)(values.len());
            let kept = &values[cut..values.len() - cut];
            kept.iter().sum::<f64>() / kept.len() as f64
        })
    }
}
