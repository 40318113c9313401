//! The frames' verdicts over a run.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::stored::{milliseconds, whole};
use crate::model::{Bottleneck, FrameVerdict};

/// How many frames had each bottleneck, and the sums of the figures behind that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(
    default,
    expecting = "an object with counts of frames and sums of times"
)]
pub(super) struct Bottlenecks {
    #[serde(deserialize_with = "whole")]
    gpu_bound: u64,
    #[serde(deserialize_with = "whole")]
    cpu_bound: u64,
    #[serde(deserialize_with = "whole")]
    paced_by_presentation: u64,
    #[serde(deserialize_with = "whole")]
    unclear: u64,
    /// The frames that add nothing to the CPU's three sums.
    #[serde(deserialize_with = "whole")]
    without_cpu_times: u64,
    #[serde(rename = "gpu_busy_ms", with = "milliseconds")]
    gpu_busy: Duration,
    #[serde(rename = "cpu_ms", with = "milliseconds")]
    cpu_time: Duration,
    #[serde(rename = "gpu_wait_ms", with = "milliseconds")]
    gpu_wait: Duration,
    #[serde(rename = "present_wait_ms", with = "milliseconds")]
    present_wait: Duration,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    misses_work: bool,
    /// The whole time of the frames of each kind, if they are made of submits.
    #[serde(
        rename = "gpu_bound_ms",
        with = "milliseconds",
        skip_serializing_if = "Duration::is_zero"
    )]
    gpu_bound_time: Duration,
    #[serde(
        rename = "cpu_bound_ms",
        with = "milliseconds",
        skip_serializing_if = "Duration::is_zero"
    )]
    cpu_bound_time: Duration,
}

impl From<FrameVerdict> for Bottlenecks {
    fn from(frame: FrameVerdict) -> Self {
        let is = |bottleneck| u64::from(frame.bottleneck == bottleneck);
        Self {
            gpu_bound: is(Bottleneck::Gpu),
            cpu_bound: is(Bottleneck::Cpu),
            paced_by_presentation: is(Bottleneck::Presentation),
            unclear: is(Bottleneck::Unclear),
            without_cpu_times: u64::from(
                (frame.cpu_time + frame.gpu_wait + frame.present_wait).is_zero(),
            ),
            gpu_busy: frame.gpu_busy,
            cpu_time: frame.cpu_time,
            gpu_wait: frame.gpu_wait,
            present_wait: frame.present_wait,
            misses_work: frame.misses_work,
            ..Self::default()
        }
    }
}

impl Bottlenecks {
    /// One long submit outweighs many short ones, so these frames count by their time.
    pub(super) fn of_submits(frame: FrameVerdict) -> Self {
        let one = Self::from(frame);
        Self {
            gpu_bound_time: one.whole_time() * one.gpu_bound as u32,
            cpu_bound_time: one.whole_time() * one.cpu_bound as u32,
            ..one
        }
    }

    fn whole_time(&self) -> Duration {
        (self.cpu_time.saturating_add(self.gpu_wait)).saturating_add(self.present_wait)
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            gpu_bound: self.gpu_bound.saturating_add(other.gpu_bound),
            cpu_bound: self.cpu_bound.saturating_add(other.cpu_bound),
            paced_by_presentation: (self.paced_by_presentation)
                .saturating_add(other.paced_by_presentation),
            unclear: self.unclear.saturating_add(other.unclear),
            without_cpu_times: self
                .without_cpu_times
                .saturating_add(other.without_cpu_times),
            gpu_busy: self.gpu_busy.saturating_add(other.gpu_busy),
            cpu_time: self.cpu_time.saturating_add(other.cpu_time),
            gpu_wait: self.gpu_wait.saturating_add(other.gpu_wait),
            present_wait: self.present_wait.saturating_add(other.present_wait),
            misses_work: self.misses_work || other.misses_work,
            gpu_bound_time: self.gpu_bound_time.saturating_add(other.gpu_bound_time),
            cpu_bound_time: self.cpu_bound_time.saturating_add(other.cpu_bound_time),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.counts().next().is_none()
    }

    fn counts(&self) -> impl Iterator<Item = (Bottleneck, u64)> + use<> {
        let counts = [
            (Bottleneck::Gpu, self.gpu_bound),
            (Bottleneck::Cpu, self.cpu_bound),
            (Bottleneck::Presentation, self.paced_by_presentation),
            (Bottleneck::Unclear, self.unclear),
        ];
        counts.into_iter().filter(|&(_, frames)| frames > 0)
    }

    /// The figures are means, as medians would not add up to a frame.
    pub(super) fn verdict(&self) -> Option<FrameVerdict> {
        let all = (self.counts().map(|(_, frames)| frames)).reduce(u64::saturating_add)?;
        let times = [
            (Bottleneck::Gpu, self.gpu_bound_time),
            (Bottleneck::Cpu, self.cpu_bound_time),
        ];
        let most = match times.iter().all(|(_, time)| time.is_zero()) {
            true => (self.counts().find(|&(_, frames)| frames > all / 2)).map(|most| most.0),
            false => {
                (times.iter().find(|(_, time)| *time > self.whole_time() / 2)).map(|most| most.0)
            }
        };
        let mean = |sum: Duration, frames: u64| {
            Duration::from_nanos((sum.as_nanos() / u128::from(frames.max(1))) as u64)
        };
        let known = all.saturating_sub(self.without_cpu_times);
        Some(FrameVerdict {
            bottleneck: most.unwrap_or(Bottleneck::Unclear),
            gpu_busy: mean(self.gpu_busy, all),
            misses_work: self.misses_work,
            cpu_time: mean(self.cpu_time, known),
            gpu_wait: mean(self.gpu_wait, known),
            present_wait: mean(self.present_wait, known),
        })
    }
}

/// The counts, as in `290 GPU-bound, 10 unclear`.
impl fmt::Display for Bottlenecks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = (self.counts()).map(|(bottleneck, frames)| format!("{frames} {bottleneck}"));
        f.write_str(&Vec::from_iter(counts).join(", "))
    }
}
