//! Gathers statistics frame by frame.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::bottlenecks::Bottlenecks;
use super::history::{Column, History, KeptFrames, PathHistory};
use super::series::Series;
use super::stats::Distribution;
use super::summary::{LeftOut, PathStats, Summary, sort_paths};
use super::work::WorkRange;
use crate::analysis::paths::{PathTotal, PathTotals};
use crate::model::{Frame, Queue, RunEnding, UNZONED, Work};

/// Bounds the memory for the paths' text, at this many bytes for each path that `max_paths` allows.
const BYTES_PER_PATH: usize = 1024;
/// How many paths a [`History`] follows one by one. A chart with more colours cannot be read.
const COSTLIEST_PATHS: usize = 7;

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
        } else if !frame.has_own_work() {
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
    /// Nanoseconds outside its children.
    own: Series<u64>,
    color: Option<u32>,
    work: Option<WorkRange>,
}

impl PathDistributions {
    fn stats(&self, path: &str) -> Option<PathStats> {
        Some(PathStats {
            path: path.to_owned(),
            per_span: self.per_span.stats()?,
            per_frame: self.per_frame.stats()?,
            work: self.work,
        })
    }
}

/// The queues' times are added up, as a path's zones are. Otherwise a zone on one queue would hide
/// the unzoned work beside it on another.
pub(crate) fn unzoned_time(frame: &Frame) -> Option<Duration> {
    let queues = frame.busy_queues().filter(|queue| queue.has_unzoned_work());
    queues
        .map(Queue::unzoned_time)
        .reduce(Duration::saturating_add)
}

/// A running benchmark: takes frames one by one, and gives a [`Summary`] at any time.
#[derive(Debug)]
pub(crate) struct StatsAccumulator {
    pub warm_up: u64,
    pub max_paths: usize,
    devices: BTreeSet<String>,
    wrong_times: BTreeSet<&'static str>,
    bottlenecks: Bottlenecks,
    gpu_time: Distribution,
    zoned_time: Distribution,
    unzoned: PathDistributions,
    work: Option<WorkRange>,
    paths: FxHashMap<String, PathDistributions>,
    path_bytes: usize,
    left_out: LeftOut,
    ending: RunEnding,
    frames: u64,
    columns: Series<Column>,
    /// The own nanoseconds of all zones, with those of paths that have no statistics.
    all_zones: Series<u64>,
    kept: KeptFrames,
}

impl Default for StatsAccumulator {
    fn default() -> Self {
        Self {
            warm_up: 10,
            max_paths: 16_384,
            devices: BTreeSet::new(),
            wrong_times: BTreeSet::new(),
            bottlenecks: Bottlenecks::default(),
            gpu_time: Distribution::default(),
            zoned_time: Distribution::default(),
            unzoned: PathDistributions::default(),
            work: None,
            paths: FxHashMap::default(),
            path_bytes: 0,
            left_out: LeftOut::default(),
            ending: RunEnding::default(),
            frames: 0,
            columns: Series::default(),
            all_zones: Series::default(),
            kept: KeptFrames::default(),
        }
    }
}

impl StatsAccumulator {
    /// Starts anew if the frames so far were only submits, and this one is the program's own.
    pub(crate) fn restart_for(&mut self, frame: &Frame) -> bool {
        let restarts = self.ending.starts_anew_at(frame);
        if restarts {
            *self = Self {
                warm_up: self.warm_up,
                max_paths: self.max_paths,
                ending: self.ending,
                ..Self::default()
            };
        }
        restarts
    }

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
            self.left_out.lost_command_buffers += frame.lost_command_buffers();
        }
        self.left_out.stalled += u64::from(frame.0.overdue);
        self.left_out.oversized += u64::from(frame.0.overgrown);
    }

    /// Counts frames that never arrived.
    pub(crate) fn add_missed_frames(&mut self, frames: u64) {
        self.left_out.missed += frames;
    }

    fn measure(&mut self, frame: &Frame, totals: &PathTotals) {
        for queue in frame.busy_queues() {
            self.wrong_times.extend(queue.wrong_times());
            if !self.devices.contains(queue.device_name()) {
                self.devices.insert(queue.device_name().to_owned());
            }
        }
        self.bottlenecks = self.bottlenecks.plus(match self.ending.submits() {
            0 => frame.verdict().into(),
            _ => Bottlenecks::of_submits(frame.verdict()),
        });
        self.frames += 1;
        let (frames, gpu_time) = (self.frames, frame.gpu_time());
        self.gpu_time.add(gpu_time);
        (self.columns).add(frames, Column::of(frame.index(), gpu_time));
        self.kept.add(frame, gpu_time);
        if frame.has_own_zones() {
            self.zoned_time.add(gpu_time - frame.unzoned_time());
        }
        let submissions = frame.busy_queues().flat_map(Queue::punctual);
        let unzoned_work: Work = submissions.map(|it| it.data.unzoned_work).sum();
        if let Some(time) = unzoned_time(frame) {
            self.unzoned.per_span.add(time);
            self.unzoned.per_frame.add(time);
            self.unzoned.own.add(frames, time.as_nanos() as u64);
            WorkRange::include(&mut self.unzoned.work, unzoned_work);
        }
        let zones = frame.zones().filter(|zone| !zone.is_late());
        let work = zones.map(|zone| zone.own_work()).chain([unzoned_work]);
        WorkRange::include(&mut self.work, work.sum());
        self.left_out.past_path_limit += totals.past_limit;
        for total in &totals.paths {
            let own = total.self_time.map(|time| time.as_nanos() as u64);
            self.all_zones.add(frames, own.unwrap_or(0));
            match self.distributions_of(total) {
                Some(path) => {
                    path.per_frame.add(total.time());
                    if let Some(own) = own {
                        path.own.add(frames, own);
                        path.color = total.color;
                        WorkRange::include(&mut path.work, total.work);
                    }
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
        let stats = (self.paths.iter()).filter_map(|(path, times)| times.stats(path));
        let mut paths: Vec<_> = stats.collect();
        sort_paths(&mut paths);
        Summary {
            devices: self.devices.iter().cloned().collect(),
            wrong_times: self.wrong_times.iter().map(|&text| text.into()).collect(),
            left_out: self.left_out,
            is_unfinished: false,
            is_format_1: false,
            submits_per_frame: self.ending.submits(),
            bottlenecks: self.bottlenecks,
            gpu_time: self.gpu_time.stats(),
            zoned_time: self.zoned_time.stats(),
            unzoned: self.unzoned.stats(UNZONED),
            work: self.work,
            paths,
            runs: Vec::new(),
        }
    }

    /// `None` until a frame has been measured.
    pub(crate) fn history(&self) -> Option<History> {
        let typical = self.kept.nearest(self.gpu_time.stats()?.median())?;
        let paths = FxHashMap::from_iter(self.paths.iter().map(|(path, times)| {
            let (own_nanos, color) = (times.own.total(), times.color);
            (path.clone(), PathHistory { own_nanos, color })
        }));
        let mut by_cost = Vec::from_iter(paths.iter().filter(|(_, it)| it.own_nanos > 0));
        by_cost.sort_unstable_by_key(|&(path, it)| (Reverse(it.own_nanos), path));
        let costliest = Vec::from_iter(
            (by_cost.into_iter().take(COSTLIEST_PATHS))
                .map(|(path, _)| (path.clone(), self.paths[path].own.columns(self.frames))),
        );
        let mut other_zones = self.all_zones.columns(self.frames);
        for (_, columns) in &costliest {
            (other_zones.iter_mut().zip(columns)).for_each(|(rest, own)| *rest -= own);
        }
        Some(History {
            columns: self.columns.columns(self.frames),
            costliest,
            other_zones,
            unzoned: self.unzoned.own.columns(self.frames),
            paths,
            distribution: self.gpu_time.bins(),
            typical,
            worst: self.kept.slowest()?,
        })
    }
}
