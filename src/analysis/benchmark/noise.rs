//! The noise between runs: Student's t-test on the logarithms of their medians.
//!
//! A test of ranks would assume less, but five runs a side can be ranked in only 252 ways. That is
//! too few to tell one slower path among dozens from chance.
//!
//! One disturbed run would widen the noise enough to hide any change. So a side's slowest run is
//! trimmed, as in Yuen's test.

use std::f64::consts::{FRAC_PI_2, PI};
use std::time::Duration;

use super::Stats;
use super::stats::CONFIDENCE;

/// How often noise alone may make any row of a comparison look slower.
const FALSE_ALARMS: f64 = 0.01;
/// The chance that a figure lies above its 99.7% confidence interval.
const ABOVE_INTERVAL: f64 = 0.00135;
/// Medians are rounded to within 0.4%, so equal ones do not show that there is no noise.
const ROUNDING: f64 = 0.002;
/// Added to each time, so that zero has a logarithm.
const OFFSET: Duration = Duration::from_micros(1);

/// A side with this many runs loses its slowest.
const MIN_TRIMMED: usize = 4;

/// One side's runs, as the logarithms of their medians.
struct Side {
    /// How many are left after trimming.
    kept: f64,
    mean: f64,
    /// The sum of squares, with the trimmed run counted as the slowest that was kept.
    squares: f64,
    /// The sum of the kept runs' variances, as their own jitter gives them.
    jitter: f64,
}

impl Side {
    fn of(runs: &[Stats]) -> Self {
        let seconds = |run: &Stats| (run.median + OFFSET).as_secs_f64();
        let mut kept = runs.to_vec();
        kept.sort_by_key(Stats::median);
        kept.truncate(runs.len() - usize::from(runs.len() >= MIN_TRIMMED));
        let log = |index: usize| seconds(&kept[index.min(kept.len() - 1)]).ln();
        let jitter = |run: &Stats| (run.noise.as_secs_f64() / CONFIDENCE / seconds(run)).powi(2);
        Self {
            kept: kept.len() as f64,
            mean: mean_and_squares((0..kept.len()).map(log)).0,
            squares: mean_and_squares((0..runs.len()).map(log)).1,
            jitter: kept.iter().map(jitter).sum(),
        }
    }
}

/// A change and the largest that noise explains, both as logarithms of a ratio.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shift {
    pub change: f64,
    pub noise: f64,
}

impl Shift {
    /// Compares two sides, with an entry for each run. `rows` such tests share [`FALSE_ALARMS`].
    ///
    /// The sides' variances are pooled, as unchanged code has one variance. That also lets a single
    /// run stand against several. `None` if neither side has several.
    pub(super) fn between(before: &[Stats], after: &[Stats], rows: usize) -> Option<Self> {
        let [before, after] = [before, after].map(Side::of);
        let runs = before.kept + after.kept;
        let freedom = Some(runs - 2.0).filter(|&freedom| freedom > 0.0)?;
        let between = (before.squares + after.squares) / freedom;
        // A few runs can agree by luck, more closely than their own jitter allows.
        let variance = between.max((before.jitter + after.jitter) / runs);
        let error = variance.sqrt().max(ROUNDING) * (1.0 / before.kept + 1.0 / after.kept).sqrt();
        Some(Self {
            change: after.mean - before.mean,
            noise: error * critical_t(FALSE_ALARMS / rows as f64, freedom as usize),
        })
    }
}

/// Half the 99.7% confidence interval of what the medians of two or more runs have in common.
pub(super) fn of_runs(runs: &[Stats]) -> Duration {
    let (_, squares) = mean_and_squares(runs.iter().map(|stats| stats.median.as_secs_f64()));
    let freedom = runs.len() - 1;
    let error = (squares / (freedom * runs.len()) as f64).sqrt();
    Duration::from_secs_f64(error * critical_t(ABOVE_INTERVAL, freedom))
}

/// The mean, and the sum of the squared distances from it.
fn mean_and_squares(values: impl ExactSizeIterator<Item = f64> + Clone) -> (f64, f64) {
    let mean = values.clone().sum::<f64>() / values.len() as f64;
    (mean, values.map(|value| (value - mean).powi(2)).sum())
}

/// The value that Student's t exceeds with the given chance.
fn critical_t(chance: f64, freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..48 {
        let angle = f64::midpoint(low, high);
        match upper_tail(angle, freedom) > chance {
            true => low = angle,
            false => high = angle,
        }
    }
    low.tan() * (freedom as f64).sqrt()
}

/// The chance that t exceeds `tan(angle) * sqrt(freedom)`. In that angle the density is a power of
/// the cosine, whose integral is a finite series.
fn upper_tail(angle: f64, freedom: usize) -> f64 {
    let (sin, cos) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut sum, mut term) = (0.0, if is_odd { cos } else { 1.0 });
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
    }
    let inside = match is_odd {
        true => (angle + sin * sum) * 2.0 / PI,
        false => sin * sum,
    };
    (1.0 - inside) / 2.0
}

#[test]
fn critical_values_are_those_of_the_printed_tables() {
    for (chance, freedom, expected) in [
        (0.025, 1, 12.706),
        (0.01, 2, 6.965),
        (0.005, 3, 5.841),
        (0.001, 8, 4.501),
        (0.0005, 9, 4.781),
        (0.025, 120, 1.980),
    ] {
        let found = critical_t(chance, freedom);
        assert!((found - expected).abs() < 1e-3, "{found} for {expected}");
    }
}
