//! The sampling interval and the buffer, which together must span the time from the start of a
//! burst until the GPU has run its frame.

use std::time::Duration;

const FINEST: Duration = Duration::from_micros(1);
const FIRST: Duration = Duration::from_micros(2);
const COARSEST: Duration = Duration::from_millis(10);
/// About 200 MB, for the default metrics on the largest chips.
const FIRST_SAMPLES: usize = 1 << 14;
const MOST_SAMPLES: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct SamplingConfig {
    pub interval: Duration,
    /// How many the buffer holds.
    pub samples: usize,
    /// Whether the request gave the interval.
    fixed: bool,
}

impl SamplingConfig {
    pub(super) fn new(given: Option<Duration>) -> Result<Self, String> {
        let interval = given.unwrap_or(FIRST);
        if !(FINEST..=COARSEST).contains(&interval) {
            return Err(format!(
                "no NVIDIA counters: `Request::sampling_interval` is {interval:?}; give {FINEST:?} to {COARSEST:?}"
            ));
        }
        Ok(Self {
            interval,
            samples: FIRST_SAMPLES,
            fixed: given.is_some(),
        })
    }

    pub(super) fn nanos(self) -> u64 {
        self.interval.as_nanos() as u64
    }

    /// The sampling to try after a burst that needed this many nanoseconds was not covered.
    pub(super) fn widened(self, needed: u64) -> Option<Self> {
        let span = self.nanos() * self.samples as u64;
        // One stall of the application should not cost the rest of the study its resolution.
        let factor = needed.saturating_mul(3).div_ceil(2 * span).clamp(2, 4);
        let mut wider = self;
        match self.fixed {
            true => wider.samples = (self.samples * factor as usize).min(MOST_SAMPLES),
            false => wider.interval = (self.interval * factor as u32).min(COARSEST),
        }
        (wider != self).then_some(wider)
    }
}
