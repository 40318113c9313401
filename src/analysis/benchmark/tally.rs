//! Gathers statistics frame by frame.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::stats::Distribution;
use super::summary::{LeftOut, PathStats, Summary};
use crate::analysis::paths::{Total, Totals, steps};
use crate::model::Frame;

/// The length that a path may have on average before the limit on their number is reached.
const BYTES_PER_PATH: usize = 1024;

/// Whether a frame counts, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Measured,
    WarmUp,
    Partial,
    NotFullyTimed,
    Empty,
}

impl Standing {
    pub(crate) fn of(frame: &Frame) -> Self {
        if frame.is_partial() {
            Self::Partial
        } else if !frame.is_fully_timed() {
            Self::NotFullyTimed
        } else if frame.zones().all(|zone| zone.is_late()) {
            Self::Empty
        } else {
            Self::Measured
        }
    }

    /// As in the keys of a baseline's `left_out`.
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

#[derive(Debug, Default)]
struct PathTally {
    per_span: Distribution,
    per_frame: Distribution,
}

#[derive(Debug)]
pub(crate) struct Tally {
    pub warm_up: u64,
    pub max_paths: usize,
    devices: BTreeSet<String>,
    gpu_time: Distribution,
    paths: FxHashMap<String, PathTally>,
    path_bytes: usize,
    left_out: LeftOut,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            warm_up: 10,
            max_paths: 16_384,
            devices: BTreeSet::new(),
            gpu_time: Distribution::default(),
            paths: FxHashMap::default(),
            path_bytes: 0,
            left_out: LeftOut::default(),
        }
    }
}

impl Tally {
    /// `totals` are those of the frame's punctual zones.
    pub(crate) fn add(&mut self, frame: &Frame, totals: &Totals) -> Standing {
        let standing = match Standing::of(frame) {
            Standing::Measured if self.left_out.warm_up < self.warm_up => Standing::WarmUp,
            standing => standing,
        };
        match standing {
            Standing::Measured => self.measure(frame, totals),
            Standing::WarmUp => self.left_out.warm_up += 1,
            Standing::Partial => self.left_out.partial += 1,
            Standing::NotFullyTimed => self.left_out.not_fully_timed += 1,
            Standing::Empty => self.left_out.empty += 1,
        }
        standing
    }

    fn measure(&mut self, frame: &Frame, totals: &Totals) {
        for queue in frame.queues() {
            if !self.devices.contains(queue.device_name()) {
                self.devices.insert(queue.device_name().to_owned());
            }
        }
        self.gpu_time.add(frame.gpu_time());
        self.left_out.lost_zones += frame.lost_zones();
        for total in &totals.0 {
            match self.tally_of(total) {
                Some(tally) => {
                    tally.per_frame.add(total.time());
                    for &sample in &total.samples {
                        tally.per_span.add(sample);
                    }
                }
                None => self.left_out.past_path_limit += total.samples.len() as u64,
            }
        }
    }

    fn tally_of(&mut self, Total { path, .. }: &Total) -> Option<&mut PathTally> {
        if !self.paths.contains_key(path)
            && self.paths.len() < self.max_paths
            && self.path_bytes + path.len() <= self.max_paths.saturating_mul(BYTES_PER_PATH)
        {
            self.path_bytes += path.len();
            self.paths.insert(path.clone(), PathTally::default());
        }
        self.paths.get_mut(path)
    }

    pub(crate) fn summary(&self) -> Summary {
        let stats = self.paths.iter().filter_map(|(path, tally)| {
            Some(PathStats {
                path: path.clone(),
                per_span: tally.per_span.stats()?,
                per_frame: tally.per_frame.stats()?,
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
            left_out: self.left_out,
            gpu_time: self.gpu_time.stats(),
            paths,
        }
    }
}
