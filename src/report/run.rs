//! What the page knows of a benchmark's run, or of a comparison. Times are in nanoseconds.

use std::collections::BTreeMap;

use serde::Serialize;

use super::document::IntervalJson;

/// The top-level object. It has a run, a comparison or both.
#[derive(Serialize)]
pub(crate) struct RunDocument<'a> {
    pub device: String,
    pub notes: Vec<String>,
    /// The frame and then its paths, parents before children.
    pub rows: Vec<PathJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<ComparisonJson<'a>>,
}

impl RunDocument<'_> {
    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

/// The frame, a zone path, a mark or the unzoned work. `parent` is an index into the rows.
#[derive(Default, Serialize)]
pub(crate) struct PathJson<'a> {
    pub kind: &'static str,
    pub name: String,
    pub path: &'a str,
    pub parent: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_frame: Option<StatsJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_span: Option<StatsJson>,
    /// Its time outside its children, as a mean over all measured frames.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own: Option<u64>,
    pub work: BTreeMap<&'static str, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<ChangeJson>,
}

#[derive(Serialize)]
pub(crate) struct StatsJson {
    pub count: u64,
    pub mean: u128,
    pub min: u128,
    pub median: u128,
    pub p95: u128,
    pub p99: u128,
    pub max: u128,
}

/// One row's time per frame on both sides of a comparison.
#[derive(Serialize)]
pub(crate) struct ChangeJson {
    pub verdict: String,
    pub baseline: Option<StatsJson>,
    pub run: Option<StatsJson>,
    pub margin_percent: Option<f64>,
    /// A line for each work count that differs.
    pub work: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct ComparisonJson<'a> {
    /// Why the check failed, if it did.
    pub failure: Option<String>,
    /// Absent if the two could not be compared.
    #[serde(flatten)]
    pub sides: Option<SidesJson<'a>>,
}

#[derive(Serialize)]
pub(crate) struct SidesJson<'a> {
    pub baseline_device: &'a str,
    pub baseline_runs: usize,
    pub runs: usize,
    pub tolerance_percent: f64,
    pub tolerance: u128,
}

#[derive(Serialize)]
pub(crate) struct RunJson {
    /// The bottleneck, a colon, and the figures.
    pub verdict: Option<String>,
    pub verdict_counts: String,
    /// Absent if no frame was measured.
    #[serde(flatten)]
    pub history: Option<HistoryJson>,
}

#[derive(Serialize)]
pub(crate) struct HistoryJson {
    pub columns: Vec<ColumnJson>,
    pub bands: Vec<BandJson>,
    pub distribution: DistributionJson,
    pub typical: TimelineJson,
    pub worst: TimelineJson,
}

/// The GPU times of the measured frames from `first` to `last`.
#[derive(Serialize)]
pub(crate) struct ColumnJson {
    pub first: u64,
    pub last: u64,
    pub frames: u64,
    pub mean: u128,
    pub max: u128,
    pub slowest: u64,
}

/// The mean own time, in each column, of one row or else of all zones that have no band.
#[derive(Serialize)]
pub(crate) struct BandJson {
    pub row: Option<usize>,
    pub means: Vec<u64>,
}

/// How many frames lie in each of some equal stretches of GPU time, and how many above the last.
#[derive(Serialize)]
pub(crate) struct DistributionJson {
    pub start: u64,
    pub width: u64,
    pub counts: Vec<u64>,
    pub above: u64,
}

/// One frame, to be drawn.
#[derive(Serialize)]
pub(crate) struct TimelineJson {
    pub frame: u64,
    pub gpu_time: u128,
    /// Whether all of its work was timed, so that its gaps are idle time.
    pub is_whole: bool,
    pub gaps: Vec<IntervalJson>,
    pub queues: Vec<String>,
    pub boxes: Vec<BoxJson>,
    /// How many zones, stretches of unzoned work and gaps are not among those.
    pub left_out: usize,
}

/// One zone or stretch of unzoned work. Root zones have depth 1, as their rows do.
#[derive(Serialize)]
pub(crate) struct BoxJson {
    pub row: usize,
    pub queue: usize,
    pub depth: usize,
    #[serde(flatten)]
    pub interval: IntervalJson,
    /// Present if it is not the row's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
}
