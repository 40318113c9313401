//! The noise between runs: Student's t-test on the logarithms of their medians.
//!
//! A test of ranks would assume less, but five runs a side can be ranked in only 252 ways. That is
//! too few to tell one slower path among dozens from chance.
//!
//! One disturbed run would widen the noise enough to hide any change. So a side's slowest run is
//! trimmed, as in Yuen's test.

use std::time::Duration;

use super::Stats;
use super::stats::CONFIDENCE;
use super::student::{critical_t, mean_and_squares};

/// How often noise alone may make any row of a comparison look slower.
const FALSE_ALARMS: f64 = 0.01;
/// Medians are rounded to within 0.4%, so equal ones do not show that there is no noise.
const ROUNDING: f64 = 0.002;
/// Added to each time, so that zero has a logarithm.
const OFFSET: Duration = Duration::from_micros(1);

/// If both sides have this many runs, each loses its slowest. Trimming one alone would favour it.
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
    fn of(runs: &[Stats], trims: bool) -> Self {
        let seconds = |run: &Stats| (run.median + OFFSET).as_secs_f64();
        let mut kept = runs.to_vec();
        kept.sort_by_key(Stats::median);
        kept.truncate(runs.len() - usize::from(trims));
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
        let trims = before.len().min(after.len()) >= MIN_TRIMMED;
        let [before, after] = [before, after].map(|runs| Side::of(runs, trims));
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
