//! The distribution of one time, in bounded memory.

use std::time::Duration;

use hdrhistogram::Histogram;

use super::student::{critical_t, mean_and_squares};
use crate::analysis::text::ms;

/// How far the confidence interval of a median reaches, in standard deviations of its rank.
pub(super) const CONFIDENCE: f64 = 3.0;
/// The chance that a figure lies above that interval.
const ABOVE_INTERVAL: f64 = 0.00135;
/// About how many [`Bins`] a distribution is drawn in.
const BINS: u64 = 40;

/// The distribution of one time over a run.
///
/// The count, mean, minimum and maximum are exact. Percentiles are within 0.4%. Of
/// [several runs](super::Summary::combine), a percentile is the median of the runs' own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stats {
    pub(super) count: u64,
    pub(super) mean: Duration,
    pub(super) min: Duration,
    pub(super) median: Duration,
    pub(super) p95: Duration,
    pub(super) p99: Duration,
    pub(super) max: Duration,
    pub(super) noise: Duration,
}

impl Stats {
    pub(super) const TITLES: [&str; 7] = ["count", "mean", "min", "median", "p95", "p99", "max"];

    /// The number of samples.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The arithmetic mean.
    pub fn mean(&self) -> Duration {
        self.mean
    }

    /// The shortest sample.
    pub fn min(&self) -> Duration {
        self.min
    }

    /// The time that half of the samples do not exceed.
    pub fn median(&self) -> Duration {
        self.median
    }

    /// The time that 95% of the samples do not exceed.
    pub fn p95(&self) -> Duration {
        self.p95
    }

    /// The time that 99% of the samples do not exceed.
    pub fn p99(&self) -> Duration {
        self.p99
    }

    /// The longest sample.
    pub fn max(&self) -> Duration {
        self.max
    }

    /// How uncertain the median is: half the width of its 99.7% confidence interval.
    pub fn noise(&self) -> Duration {
        self.noise
    }

    /// The figures of several runs together.
    pub(super) fn of_runs(runs: &[Self]) -> Option<Self> {
        if runs.len() < 2 {
            return runs.first().copied();
        }
        let middle = |figure: fn(&Self) -> Duration| {
            let mut times = Vec::from_iter(runs.iter().map(figure));
            times.sort_unstable();
            (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2
        };
        let count = (runs.iter().map(Self::count)).fold(0, u64::saturating_add);
        let sum = (runs.iter())
            .map(|run| run.mean.as_nanos() * u128::from(run.count))
            .fold(0, u128::saturating_add);
        Some(Self {
            count,
            mean: Duration::from_nanos((sum / u128::from(count.max(1))) as u64),
            min: runs.iter().map(Self::min).min()?,
            median: middle(Self::median),
            p95: middle(Self::p95),
            p99: middle(Self::p99),
            max: runs.iter().map(Self::max).max()?,
            noise: noise_of_runs(runs),
        })
    }

    /// The same, with the mean in place of the median, and the most noise that the mean can have.
    pub(super) fn around_mean(self) -> Self {
        let [above, below] = [
            self.max.saturating_sub(self.mean),
            self.mean.saturating_sub(self.min),
        ];
        // No samples between these bounds vary more, by the Bhatia-Davis inequality.
        let variance = above.as_secs_f64() * below.as_secs_f64();
        let noise = CONFIDENCE * (variance / self.count as f64).sqrt();
        Self {
            median: self.mean,
            noise: Duration::try_from_secs_f64(noise).unwrap_or(Duration::MAX),
            ..self
        }
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = String> + use<> {
        let times = [
            self.mean,
            self.min,
            self.median,
            self.p95,
            self.p99,
            self.max,
        ];
        std::iter::once(self.count.to_string()).chain(times.map(ms))
    }
}

/// How many samples lie in each of some equal stretches of nanoseconds, and how many above the last.
#[derive(Debug)]
pub(crate) struct Bins {
    pub start: u64,
    pub width: u64,
    pub counts: Vec<u64>,
    pub above: u64,
}

/// The samples of one time. Its memory grows with the logarithm of the longest, not with their
/// number.
#[derive(Debug)]
pub(super) struct Distribution {
    nanos: Histogram<u32>,
    sum: Duration,
    min: Duration,
    max: Duration,
}

impl Default for Distribution {
    fn default() -> Self {
        Self {
            nanos: Histogram::new(2).expect("two significant digits are allowed"),
            sum: Duration::ZERO,
            min: Duration::MAX,
            max: Duration::ZERO,
        }
    }
}

impl Distribution {
    pub(super) fn add(&mut self, time: Duration) {
        let nanos = u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
        // `saturating_record` never grows the histogram, so it serves only when `record` cannot.
        if self.nanos.record(nanos).is_err() {
            self.nanos.saturating_record(nanos);
        }
        self.sum = self.sum.saturating_add(time);
        self.min = self.min.min(time);
        self.max = self.max.max(time);
    }

    pub(super) fn stats(&self) -> Option<Stats> {
        let count = Some(self.nanos.len()).filter(|&count| count > 0)?;
        // The rank of the true median is binomial, whatever the shape of the distribution.
        let reach = CONFIDENCE * 0.5 / (count as f64).sqrt();
        Some(Stats {
            count,
            mean: Duration::from_nanos((self.sum.as_nanos() / u128::from(count)) as u64),
            min: self.min,
            median: self.quantile(0.5),
            p95: self.quantile(0.95),
            p99: self.quantile(0.99),
            max: self.max,
            noise: (self.quantile(0.5 + reach) - self.quantile(0.5 - reach)) / 2,
        })
    }

    /// Bins from the shortest sample to the longest that is no outlier, as a few of those would
    /// squeeze all the rest into one bin.
    pub(super) fn bins(&self) -> Bins {
        let [low, p95] = [self.min, self.quantile(0.95)].map(|time| time.as_nanos() as u64);
        let buckets = Vec::from_iter(self.nanos.iter_recorded().map(|bucket| {
            let lowest = self.nanos.lowest_equivalent(bucket.value_iterated_to());
            (lowest, u64::from(bucket.count_at_value()))
        }));
        let values = buckets.iter().map(|&(lowest, _)| lowest);
        let usual = values.filter(|&value| value <= p95.saturating_add(p95 - low));
        let top = usual.fold(low, u64::max);
        // Each bin takes whole buckets of the histogram, or some would get more than their share.
        let width = ((top - low) / BINS + 1).next_multiple_of(self.nanos.equivalent_range(top));
        let start = low / width * width;
        let mut bins = Bins {
            start,
            width,
            counts: vec![0; ((top - start) / width + 1) as usize],
            above: 0,
        };
        for (lowest, count) in buckets {
            let bin = (lowest.saturating_sub(start) / width) as usize;
            *bins.counts.get_mut(bin).unwrap_or(&mut bins.above) += count;
        }
        bins
    }

    fn quantile(&self, quantile: f64) -> Duration {
        let bucket = self.nanos.value_at_quantile(quantile.clamp(0.0, 1.0));
        Duration::from_nanos(self.nanos.median_equivalent(bucket)).clamp(self.min, self.max)
    }
}

/// Half the 99.7% confidence interval of what the medians of two or more runs have in common.
fn noise_of_runs(runs: &[Stats]) -> Duration {
    let (_, squares) = mean_and_squares(runs.iter().map(|stats| stats.median.as_secs_f64()));
    let freedom = runs.len() - 1;
    let error = (squares / (freedom * runs.len()) as f64).sqrt();
    Duration::from_secs_f64(error * critical_t(ABOVE_INTERVAL, freedom))
}
