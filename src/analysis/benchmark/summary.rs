//! What a benchmark measured.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Stats;
use super::baseline::whole;
use crate::analysis::paths::steps;
use crate::analysis::text::{Grid, counted, ms};
use crate::model::{Error, OneLine};

/// How many paths an error message lists.
const LISTED_PATHS: usize = 20;
pub(super) const WHOLE_FRAME: &str = "(frame)";

/// The times of one zone path or mark over a run.
#[derive(Clone, Debug, PartialEq)]
pub struct PathStats {
    pub(super) path: String,
    pub(super) per_span: Stats,
    pub(super) per_frame: Stats,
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
}

/// What the statistics leave out: frames, counted by the reason, then lost zones, and the samples
/// of paths beyond `max_paths`.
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
    pub past_path_limit: u64,
}

/// The statistics of a run. It prints as a table, and saved, it is a baseline.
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
    pub(super) left_out: LeftOut,
    pub(super) gpu_time: Option<Stats>,
    pub(super) paths: Vec<PathStats>,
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

    /// The frames' [`gpu_time`](crate::Frame::gpu_time).
    ///
    /// # Errors
    ///
    /// If no frame was measured. The message says why.
    pub fn gpu_time(&self) -> Result<&Stats, Error> {
        self.measured("the benchmark")
    }

    /// Every zone path and mark.
    pub fn paths(&self) -> &[PathStats] {
        &self.paths
    }

    /// Finds a whole [path](PathStats::path), or else the one path that ends in these names.
    ///
    /// # Errors
    ///
    /// If there is none or there are several. The message lists the choices.
    pub fn find(&self, path: &str) -> Result<&PathStats, Error> {
        self.gpu_time()?;
        if let Some(whole) = self.paths.iter().find(|stats| stats.path == path) {
            return Ok(whole);
        }
        let ending = steps(path);
        let paths = self.paths.iter();
        let found: Vec<_> = paths
            .filter(|stats| steps(&stats.path).ends_with(&ending))
            .collect();
        let cause = match found[..] {
            [only] => return Ok(only),
            [] => format!("no zone has it; the paths are {}", list(self.paths.iter())),
            _ => format!(
                "it fits several zones; use one of {}",
                list(found.into_iter())
            ),
        };
        let what = format!("the path `{}`", OneLine(path));
        Err(Error::Invalid { what, cause })
    }

    pub(super) fn measured(&self, what: &str) -> Result<&Stats, Error> {
        self.gpu_time.as_ref().ok_or_else(|| Error::Invalid {
            what: what.to_owned(),
            cause: self.why_empty(),
        })
    }

    /// Whether frames came, and the application ended none of them.
    pub(crate) fn has_only_partial_frames(&self) -> bool {
        let out = self.left_out;
        let whole = [
            self.frame_count(),
            out.warm_up,
            out.not_fully_timed,
            out.empty,
        ];
        out.partial > 0 && whole == [0; 4]
    }

    fn why_empty(&self) -> String {
        let out = self.left_out;
        let reason = if out.warm_up > 0 {
            "the run ended during its warm-up; run more frames, or lower `Benchmark::warm_up`"
        } else if out.not_fully_timed > 0 {
            "none was fully timed; resume the profiler before recording, and look for stalled \
             submissions"
        } else if out.empty > 0 {
            "none that the application ended had zones; see `Profiler::health`"
        } else if out.partial > 0 {
            "the application never ended one, and partial frames do not count; call \
             `Profiler::end_frame` after each iteration of the work"
        } else {
            "none has arrived; end frames, and call `Profiler::flush` before asking"
        };
        format!("no frame was measured, as {reason}")
    }

    fn remarks(&self) -> Vec<String> {
        let out = self.left_out;
        let frames = [
            (out.warm_up, "warm-up"),
            (out.partial, "partial"),
            (out.not_fully_timed, "not fully timed"),
            (out.empty, "empty"),
        ];
        let frames = frames.iter().filter(|(count, _)| *count > 0);
        let frames: Vec<_> = frames.map(|(n, why)| format!("{n} {why}")).collect();
        let mut remarks = Vec::new();
        if !frames.is_empty() {
            remarks.push(format!("frames left out: {}", frames.join(", ")));
        }
        remarks.extend(self.missing_data());
        remarks
    }

    /// A remark for each kind of data that the measured frames lack.
    pub(super) fn missing_data(&self) -> Vec<String> {
        let lost = (
            self.left_out.lost_zones,
            "zone",
            "lost; see `Profiler::health`",
        );
        let remedy = "past the limit on paths; raise `Benchmark::max_paths`";
        [lost, (self.left_out.past_path_limit, "sample", remedy)]
            .into_iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, noun, rest)| format!("{} {rest}", counted(count, noun)))
            .collect()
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
        if let Some(gpu_time) = &self.gpu_time {
            let (frames, devices) = (
                counted(self.frame_count(), "frame"),
                self.devices.join(", "),
            );
            grid.line(&format!("{frames} on {devices}, times in ms"));
            grid.row(Stats::TITLES.into_iter().chain(["per frame"]), "path");
            let cells = |stats: &Stats, frame: &Stats| stats.cells().chain([ms(frame.median())]);
            grid.row(cells(gpu_time, gpu_time), WHOLE_FRAME);
            for stats in &self.paths {
                grid.row(cells(&stats.per_span, &stats.per_frame), &stats.path);
            }
        } else {
            grid.line(&self.why_empty());
        }
        for remark in self.remarks() {
            grid.line(&remark);
        }
        grid.fmt(f)
    }
}
