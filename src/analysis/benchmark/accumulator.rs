//! Gathers statistics frame by frame.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::stats::Distribution;
use super::summary::LeftOut;
use super::summary::{PathStats, Summary};
use crate::analysis::paths::{PathTotal, PathTotals, steps};
use crate::model::Frame;

/// Bounds the memory for the paths' text, at this many bytes for each path that `max_paths` allows.
const BYTES_PER_PATH: usize = 1024;

/// Whether a frame counts for statistics, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FrameStatus {
    Measured,
    WarmUp,
    Partial,
    NotFullyTimed,
    Empty,
}

impl FrameStatus {
    pub(crate) fn of(frame: &Frame) -> Self {
        if frame.is_partial() || frame.is_remainder() {
            Self::Partial
        } else if !frame.is_fully_timed() {
            Self::NotFullyTimed
        } else if !frame.has_own_zones() {
            Self::Empty
        } else {
            Self::Measured
        }
    }

    /// The status as `frames.csv` and the keys of a baseline's `left_out` spell it.
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::WarmUp => "warm_up",
            Self::Partial => "partial",
            Self::NotFullyTimed => "not_fully_timed",
            Self::Empty => "empty",
        }
    }
}

/// The samples from which one [`PathStats`] is computed.
#[derive(Debug, Default)]
struct PathDistributions {
    per_span: Distribution,
    per_frame: Distribution,
}

/// A running benchmark: takes frames one by one, and gives a [`Summary`] at any time.
#[derive(Debug)]
pub(crate) struct StatsAccumulator {
    pub warm_up: u64,
    pub max_paths: usize,
    devices: BTreeSet<String>,
    wrong_times: BTreeSet<&'static str>,
    gpu_time: Distribution,
    paths: FxHashMap<String, PathDistributions>,
    path_bytes: usize,
    left_out: LeftOut,
}

impl Default for StatsAccumulator {
    fn default() -> Self {
        Self {
            warm_up: 10,
            max_paths: 16_384,
            devices: BTreeSet::new(),
            wrong_times: BTreeSet::new(),
            gpu_time: Distribution::default(),
            paths: FxHashMap::default(),
            path_bytes: 0,
            left_out: LeftOut::default(),
        }
    }
}

impl StatsAccumulator {
    /// Counts the frame. `totals` must leave out its late zones, as [`PathTotals::punctual`] does.
    pub(crate) fn add(&mut self, frame: &Frame, totals: &PathTotals) -> FrameStatus {
        let status = match FrameStatus::of(frame) {
            FrameStatus::Measured if self.left_out.warm_up < self.warm_up => FrameStatus::WarmUp,
            status => status,
        };
        if self.left_out.warm_up >= self.warm_up {
            self.count_gaps(frame, status);
        }
        match status {
            FrameStatus::Measured => self.measure(frame, totals),
            FrameStatus::WarmUp => self.left_out.warm_up += 1,
            FrameStatus::Partial => self.left_out.partial += 1,
            FrameStatus::NotFullyTimed => self.left_out.not_fully_timed += 1,
            FrameStatus::Empty => self.left_out.empty += 1,
        }
        status
    }

    /// Counts the work that should have been measured and was not. It may have been the slowest.
    fn count_gaps(&mut self, frame: &Frame, status: FrameStatus) {
        if matches!(status, FrameStatus::Measured | FrameStatus::Empty) {
            self.left_out.lost_zones += frame.lost_zones();
        }
        self.left_out.stalled += u64::from(frame.0.overdue);
        self.left_out.oversized += u64::from(frame.0.overgrown);
    }

    /// Counts frames that never arrived.
    pub(crate) fn add_missed_frames(&mut self, frames: u64) {
        self.left_out.missed += frames;
    }

    fn measure(&mut self, frame: &Frame, totals: &PathTotals) {
        for queue in frame.queues() {
            self.wrong_times.extend(queue.wrong_times());
            if !self.devices.contains(queue.device_name()) {
                self.devices.insert(queue.device_name().to_owned());
            }
        }
        self.gpu_time.add(frame.gpu_time());
        self.left_out.past_path_limit += totals.past_limit;
        for total in &totals.paths {
            match self.distributions_of(total) {
                Some(path) => {
                    path.per_frame.add(total.time());
                    for &sample in &total.samples {
                        path.per_span.add(sample);
                    }
                }
                None => self.left_out.past_path_limit += total.samples.len() as u64,
            }
        }
    }

    fn distributions_of(
        &mut self,
        PathTotal { path, .. }: &PathTotal,
    ) -> Option<&mut PathDistributions> {
        if !self.paths.contains_key(path)
            && self.paths.len() < self.max_paths
            && self.path_bytes + path.len() <= self.max_paths.saturating_mul(BYTES_PER_PATH)
        {
            self.path_bytes += path.len();
            self.paths
                .insert(path.clone(), PathDistributions::default());
        }
        self.paths.get_mut(path)
    }

    pub(crate) fn summary(&self) -> Summary {
        let stats = self.paths.iter().filter_map(|(path, times)| {
            Some(PathStats {
                path: path.clone(),
                per_span: times.per_span.stats()?,
                per_frame: times.per_frame.stats()?,
            })
        });
        let mut paths: Vec<_> = stats.collect();
        // Children stay under their parents, and two baselines can be read side by side.
        paths.sort_by_cached_key(|stats| {
            let steps = steps(&stats.path).into_iter();
            steps.map(str::to_owned).collect::<Vec<_>>()
        });
        Summary {
            devices: self.devices.iter().cloned().collect(),
            wrong_times: self.wrong_times.iter().map(|&text| text.into()).collect(),
            left_out: self.left_out,
            is_unfinished: false,
            gpu_time: self.gpu_time.stats(),
            paths,
        }
    }
}
