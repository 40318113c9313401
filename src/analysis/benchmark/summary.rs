//! What a benchmark measured.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Stats;
use super::bottlenecks::Bottlenecks;
use super::stored::whole;
use super::work::WorkRange;
use crate::analysis::paths::{ends_unescaped, path_of, steps, unescaped};
use crate::analysis::text::{Grid, counted, ms};
use crate::model::{Error, FrameVerdict, OneLine, UNZONED, Work, Zone};

/// How many paths an error message lists.
const LISTED_PATHS: usize = 20;
pub(super) const WHOLE_FRAME: &str = "(frame)";

/// The times of one zone path or mark over a run.
#[derive(Clone, Debug, PartialEq)]
pub struct PathStats {
    pub(super) path: String,
    pub(super) per_span: Stats,
    pub(super) per_frame: Stats,
    pub(super) work: Option<WorkRange>,
}

impl PathStats {
    /// The names from the root down, joined by `/`, as in `scene/shadow`.
    ///
    /// A mark comes last, as in `scene/shadow/@culled`. In a name, a backslash goes before each
    /// `/` and `\`, and before a zone's leading `@`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// One sample for each span in each frame, with the span's zones added up. For a mark, one
    /// each time it was reached.
    pub fn per_span(&self) -> &Stats {
        &self.per_span
    }

    /// One sample for each frame that has the path, with all of its spans added up.
    pub fn per_frame(&self) -> &Stats {
        &self.per_frame
    }

    /// The most of each count in one frame, children included. `None` for a mark, and in a
    /// baseline of format 1.
    pub fn work(&self) -> Option<Work> {
        self.work.map(|work| work.most)
    }
}

/// Keeps children under their parents, so that two baselines can be read side by side.
pub(super) fn sort_paths(paths: &mut [PathStats]) {
    paths.sort_by_cached_key(|stats| {
        let steps = steps(&stats.path).into_iter();
        steps.map(str::to_owned).collect::<Vec<_>>()
    });
}

/// What the statistics leave out: frames, counted by their status, then what was lost, and the
/// samples of paths beyond `max_paths`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with counts")]
pub(super) struct LeftOut {
    #[serde(deserialize_with = "whole")]
    pub warm_up: u64,
    #[serde(deserialize_with = "whole")]
    pub partial: u64,
    #[serde(deserialize_with = "whole")]
    pub not_fully_timed: u64,
    #[serde(deserialize_with = "whole")]
    pub empty: u64,
    #[serde(deserialize_with = "whole")]
    pub lost_zones: u64,
    #[serde(deserialize_with = "whole")]
    pub lost_command_buffers: u64,
    #[serde(deserialize_with = "whole")]
    pub past_path_limit: u64,
    /// Frames after the warm-up that stopped waiting for a submission.
    #[serde(deserialize_with = "whole")]
    pub stalled: u64,
    /// Frames after the warm-up that were ended for their size.
    #[serde(deserialize_with = "whole")]
    pub oversized: u64,
    /// Frames that found no room in the sink's queue.
    #[serde(deserialize_with = "whole")]
    pub missed: u64,
}

impl LeftOut {
    pub(super) fn plus(self, other: Self) -> Self {
        Self {
            warm_up: self.warm_up.saturating_add(other.warm_up),
            partial: self.partial.saturating_add(other.partial),
            not_fully_timed: self.not_fully_timed.saturating_add(other.not_fully_timed),
            empty: self.empty.saturating_add(other.empty),
            lost_zones: self.lost_zones.saturating_add(other.lost_zones),
            lost_command_buffers: self
                .lost_command_buffers
                .saturating_add(other.lost_command_buffers),
            past_path_limit: self.past_path_limit.saturating_add(other.past_path_limit),
            stalled: self.stalled.saturating_add(other.stalled),
            oversized: self.oversized.saturating_add(other.oversized),
            missed: self.missed.saturating_add(other.missed),
        }
    }
}

/// The statistics of a run, or of [several](Self::combine). It prints as a table, and saved, it
/// is a baseline.
///
/// ```no_run
/// use std::time::Duration;
/// use tracing_vulkan::analysis::{Statistic, Summary};
///
/// # let benchmark = tracing_vulkan::sink::Benchmark::new();
/// let summary = benchmark.summary();
/// println!("{summary}");
/// summary.check_budget("shadow", Statistic::P95, Duration::from_millis(2))?;
/// summary.compare(&Summary::load("baseline.json")?)?.check()?;
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Summary {
    pub(super) devices: Vec<String>,
    /// What is known to be wrong with those devices' times.
    pub(super) wrong_times: Vec<String>,
    pub(super) left_out: LeftOut,
    /// Whether it was saved during the run, and not by a flush.
    pub(super) is_unfinished: bool,
    /// Format 1 knows nothing of unzoned work or of counts, and its `gpu_time` covers zones only.
    pub(super) is_format_1: bool,
    /// How many submits each frame was, or 0 if the program ended its frames.
    pub(super) submits_per_frame: u32,
    pub(super) bottlenecks: Bottlenecks,
    pub(super) gpu_time: Option<Stats>,
    /// The time during which a zone ran, in the frames that have one.
    pub(super) zoned_time: Option<Stats>,
    pub(super) unzoned: Option<PathStats>,
    pub(super) work: Option<WorkRange>,
    pub(super) paths: Vec<PathStats>,
    /// The runs from which all the rest is computed, if there are several.
    pub(super) runs: Vec<Summary>,
}

impl Summary {
    /// How many frames were measured.
    pub fn frame_count(&self) -> u64 {
        self.gpu_time.map_or(0, |stats| stats.count())
    }

    /// The names of the devices that ran them.
    pub fn device_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.devices.iter().map(String::as_str)
    }

    /// The frames' [`gpu_time`](crate::Frame::gpu_time). In a baseline of format 1, it covers
    /// zones only.
    ///
    /// # Errors
    ///
    /// If no frame was measured. The message says why.
    pub fn gpu_time(&self) -> Result<&Stats, Error> {
        self.measured("the benchmark")
    }

    /// The bottleneck that more than half of the frames had, or else an unclear one, with the means
    /// of their figures. [Frames of submits](crate::Builder::submits_per_frame) count by their time.
    /// `None` if no frame was measured, and in a baseline of format 1.
    pub fn verdict(&self) -> Option<FrameVerdict> {
        self.bottlenecks.verdict()
    }

    /// How many frames had each bottleneck, in words.
    pub(crate) fn verdict_counts(&self) -> String {
        self.bottlenecks.to_string()
    }

    /// Every zone path and mark.
    pub fn paths(&self) -> &[PathStats] {
        &self.paths
    }

    /// The work outside every zone, with one sample for each frame that has some: the
    /// [`unzoned_time`](crate::Queue::unzoned_time) of the queues that ran it, added up.
    ///
    /// [`find`](Self::find) and budgets know it by the path `(unzoned)`.
    pub fn unzoned(&self) -> Option<&PathStats> {
        self.unzoned.as_ref()
    }

    /// Finds a whole [path](PathStats::path), or else the one path that ends in these names.
    ///
    /// The backslashes may be left out, as [`Zone::path`](crate::Zone::path) does. Then `a/b` is
    /// the zone `b` inside `a` if there is one, and otherwise the zone named `a/b`.
    ///
    /// # Errors
    ///
    /// If there is none or there are several. The message lists the choices.
    pub fn find(&self, path: &str) -> Result<&PathStats, Error> {
        self.gpu_time()?;
        if let Some(unzoned) = self.unzoned().filter(|_| path == UNZONED)
            && self.paths.iter().all(|stats| stats.path != path)
        {
            return Ok(unzoned);
        }
        let ending = steps(path);
        let readings: [&dyn Fn(&str) -> bool; 4] = [
            &|known| known == path,
            &|known| unescaped(known) == path,
            &|known| steps(known).ends_with(&ending),
            &|known| ends_unescaped(known, path),
        ];
        let found = readings
            .iter()
            .map(|fits| Vec::from_iter(self.paths.iter().filter(|stats| fits(&stats.path))))
            .find(|found| !found.is_empty())
            .unwrap_or_default();
        let cause = match found[..] {
            [only] => return Ok(only),
            [] => {
                let known = Vec::from_iter(self.rows());
                format!("no zone has it; the paths are {}", list(known.into_iter()))
            }
            _ => format!(
                "it fits several zones; use one of {}",
                list(found.into_iter())
            ),
        };
        let what = format!("the path `{}`", OneLine(path));
        Err(Error::Invalid { what, cause })
    }

    /// The statistics of exactly this zone's path, whatever its names hold.
    pub fn find_zone(&self, zone: Zone<'_>) -> Option<&PathStats> {
        let path = path_of(zone);
        self.paths.iter().find(|stats| stats.path == path)
    }

    fn rows(&self) -> impl Iterator<Item = &PathStats> {
        self.paths.iter().chain(&self.unzoned)
    }

    pub(super) fn measured(&self, what: &str) -> Result<&Stats, Error> {
        self.gpu_time.as_ref().ok_or_else(|| Error::Invalid {
            what: what.to_owned(),
            cause: self.why_empty(),
        })
    }

    /// Whether its frames are single submits of very different lengths. Their median may then be
    /// a small copy, which says nothing of the work that takes the time.
    pub(super) fn has_uneven_submits(&self) -> bool {
        let is_uneven = |stats: &Stats| stats.p99 / 3 > stats.median;
        self.submits_per_frame == 1 && self.gpu_time.as_ref().is_some_and(is_uneven)
    }

    /// Marks a summary that is saved while frames are still coming.
    pub(crate) fn unfinished(mut self) -> Self {
        self.is_unfinished = true;
        self
    }
}

fn list<'a>(paths: impl ExactSizeIterator<Item = &'a PathStats>) -> String {
    let more = paths.len().saturating_sub(LISTED_PATHS);
    let mut listed: Vec<_> = paths
        .take(LISTED_PATHS)
        .map(|stats| format!("`{}`", OneLine(&stats.path)))
        .collect();
    listed.extend((more > 0).then(|| format!("and {more} more")));
    listed.join(", ")
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Grid::default();
        if let Some(verdict) = self.verdict() {
            grid.line(&verdict.to_string());
            grid.line(&format!("those are means; frames: {}", self.bottlenecks));
        }
        if let Some(gpu_time) = &self.gpu_time {
            let (frames, devices) = (
                counted(self.frame_count(), "frame"),
                self.devices.join(", "),
            );
            let runs = match self.runs.len() {
                0 => String::new(),
                runs => format!(" in {runs} runs"),
            };
            grid.line(&format!("{frames}{runs} on {devices}, times in ms"));
            grid.row(Stats::TITLES.into_iter().chain(["per frame"]), "path");
            let cells = |stats: &Stats, frame: &Stats| stats.cells().chain([ms(frame.median())]);
            grid.row(cells(gpu_time, gpu_time), WHOLE_FRAME);
            for stats in self.rows() {
                grid.row(cells(&stats.per_span, &stats.per_frame), &stats.path);
            }
        }
        self.notes().iter().for_each(|note| grid.line(note));
        grid.fmt(f)
    }
}
