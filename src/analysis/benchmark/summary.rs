//! What a benchmark measured.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, de};

use super::Stats;
use crate::analysis::paths::{ends_unescaped, steps, unescaped};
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

/// What the statistics leave out: frames, counted by their status, then lost zones, and the samples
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

/// Reads a count, also as `300.0`, since some JSON tools write every number with a point.
pub(super) fn whole<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    let number = f64::deserialize(from)?;
    if number < 0.0 || number.fract() != 0.0 {
        let found = de::Unexpected::Float(number);
        return Err(de::Error::invalid_value(found, &"a whole number"));
    }
    Ok(number as u64)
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
    /// What is known to be wrong with those devices' times.
    pub(super) wrong_times: Vec<String>,
    pub(super) left_out: LeftOut,
    /// Whether it was saved during the run, and not by a flush.
    pub(super) is_unfinished: bool,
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
    /// The backslashes may be left out, as [`Zone::path`](crate::Zone::path) does. Then `a/b` is
    /// the zone `b` inside `a` if there is one, and otherwise the zone named `a/b`.
    ///
    /// # Errors
    ///
    /// If there is none or there are several. The message lists the choices.
    pub fn find(&self, path: &str) -> Result<&PathStats, Error> {
        self.gpu_time()?;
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
        for remark in self.wrong_times.iter().chain(&self.remarks()) {
            grid.line(remark);
        }
        grid.fmt(f)
    }
}
