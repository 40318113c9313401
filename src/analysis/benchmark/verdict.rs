//! What a change in one time amounts to.

use std::fmt;
use std::time::Duration;

use super::Stats;
use crate::model::Error;

/// A verdict needs this many frames, as the noise cannot be estimated from fewer.
pub(super) const MIN_FRAMES: u64 = 5;

/// How much a median may move and still be the same: the larger of a share and a time.
///
/// ```
/// use std::time::Duration;
/// use tracing_vulkan::analysis::Tolerance;
///
/// let strict = Tolerance::default().percent(3.0).at_least(Duration::from_micros(1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Tolerance {
    pub(crate) percent: f64,
    pub(crate) at_least: Duration,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self {
            percent: 10.0,
            at_least: Duration::from_micros(2),
        }
    }
}

impl Tolerance {
    /// The share of the baseline's median. The default is 10.
    pub fn percent(mut self, percent: f64) -> Self {
        self.percent = percent;
        self
    }

    /// The time, which keeps the jitter of tiny zones from counting. The default is 2 µs.
    pub fn at_least(mut self, time: Duration) -> Self {
        self.at_least = time;
        self
    }

    pub(super) fn require_valid(self) -> Result<(), Error> {
        require_percent(self.percent)
    }

    /// Whether a median that went from `before` to `after` is still the same.
    pub(super) fn covers(self, before: Duration, after: Duration) -> bool {
        let share = before.as_secs_f64() * self.percent / 100.0;
        before.abs_diff(after).as_secs_f64() <= share.max(self.at_least.as_secs_f64())
    }

    /// What is added to the noise between runs, as the logarithm of a ratio. A machine's speed
    /// drifts, which moves all the runs of one side together and so shows in neither side's spread.
    pub(super) fn drift(self) -> f64 {
        (self.percent / 100.0 / 2.0).ln_1p()
    }

    pub(super) fn judge(self, before: &Stats, after: &Stats, is_noise: bool) -> Verdict {
        if self.covers(before.median(), after.median()) {
            Verdict::Same
        } else if is_noise || before.count().min(after.count()) < MIN_FRAMES {
            Verdict::Unsure
        } else if after.median() > before.median() {
            Verdict::Slower
        } else {
            Verdict::Faster
        }
    }
}

pub(super) fn require_percent(percent: f64) -> Result<(), Error> {
    if (0.0..f64::INFINITY).contains(&percent) {
        return Ok(());
    }
    Err(Error::Invalid {
        what: format!("the tolerance of {percent}%"),
        cause: "it must be a finite number, and not negative".to_owned(),
    })
}

/// How one path's median time per frame compares with the baseline's.
///
/// What held a frame back is a [`FrameVerdict`](crate::FrameVerdict).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It moved by no more than the tolerance.
    Same,
    /// It fell by more than the tolerance and the noise.
    Faster,
    /// It rose by more than the tolerance and the noise.
    Slower,
    /// It moved by more than the tolerance, but the noise or too few samples could explain that.
    Unsure,
    /// Only the run has the path.
    New,
    /// Only the baseline has the path.
    Missing,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Same => "same",
            Self::Faster => "faster",
            Self::Slower => "SLOWER",
            Self::Unsure => "unsure",
            Self::New => "new",
            Self::Missing => "missing",
        })
    }
}
