//! A summary as JSON. Every version that was ever written must keep loading.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use rustc_hash::FxHashSet;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::bottlenecks::Bottlenecks;
use super::stored::{milliseconds, whole};
use super::summary::LeftOut;
use super::work::WorkRange;
use super::{PathStats, Stats, Summary};
use crate::model::{OneLine, Work};

const FORMAT: &str = "tracing-vulkan baseline";
const VERSION: u64 = 2;
const RESTORE: &str = "restore the file, or record the baseline anew";

/// The keys that every version has. They are read first, as a newer file may differ in all else.
#[derive(Deserialize)]
#[serde(expecting = "an object with `format` and `version`")]
struct Header {
    format: Option<String>,
    #[serde(default, deserialize_with = "whole")]
    version: u64,
    runs: Option<IgnoredAny>,
}

/// A file of several runs, from version 2 on.
#[derive(Serialize, Deserialize)]
struct StoredRuns<'a> {
    format: Cow<'a, str>,
    #[serde(deserialize_with = "whole")]
    version: u64,
    runs: Vec<StoredRun<'a>>,
}

/// One run: a file of its own, or an item of [`StoredRuns`].
///
/// Version 1 lacks `verdicts`, `zoned_time`, `unzoned` and `work`, and its `gpu_time` is the
/// `zoned_time`.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with the statistics of a run")]
struct StoredRun<'a> {
    format: Cow<'a, str>,
    #[serde(deserialize_with = "whole")]
    version: u64,
    #[serde(default)]
    devices: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    wrong_times: Cow<'a, [String]>,
    #[serde(default)]
    left_out: LeftOut,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unfinished: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    submits_per_frame: Option<u32>,
    #[serde(default, skip_serializing_if = "Bottlenecks::is_empty")]
    verdicts: Bottlenecks,
    // Makes the key required. Otherwise a missing key would read as a run with no frames.
    #[serde(deserialize_with = "Option::deserialize")]
    gpu_time: Option<Times>,
    #[serde(skip_serializing_if = "Option::is_none")]
    zoned_time: Option<Times>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unzoned: Option<StoredPath>,
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<StoredWork>,
    paths: Vec<StoredPath>,
}

/// A stored [`PathStats`]. The public types implement no serde trait, so that they and the file can
/// change independently.
#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with `path`, `per_span` and `per_frame`")]
struct StoredPath {
    path: String,
    per_span: Times,
    per_frame: Times,
    #[serde(skip_serializing_if = "Option::is_none")]
    work: Option<StoredWork>,
}

impl From<&PathStats> for StoredPath {
    fn from(stats: &PathStats) -> Self {
        Self {
            path: stats.path.clone(),
            per_span: Times(stats.per_span),
            per_frame: Times(stats.per_frame),
            work: stats.work.map(StoredWork::from),
        }
    }
}

impl From<StoredPath> for PathStats {
    fn from(stored: StoredPath) -> Self {
        Self {
            path: stored.path,
            per_span: stored.per_span.0,
            per_frame: stored.per_frame.0,
            work: stored.work.map(WorkRange::from),
        }
    }
}

/// A stored [`WorkRange`], by the names of its counts. Those that are always zero are left out.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct StoredWork(BTreeMap<Cow<'static, str>, StoredCount>);

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with `min` and `max`")]
struct StoredCount {
    #[serde(deserialize_with = "whole")]
    min: u64,
    #[serde(deserialize_with = "whole")]
    max: u64,
}

impl From<WorkRange> for StoredWork {
    fn from(range: WorkRange) -> Self {
        let counts = (range.least.counts().zip(range.most.counts()))
            .map(|((name, min), (_, max))| (name.into(), StoredCount { min, max }));
        Self(counts.filter(|(_, count)| count.max > 0).collect())
    }
}

impl From<StoredWork> for WorkRange {
    fn from(StoredWork(counts): StoredWork) -> Self {
        Self {
            least: Work::from_counts(|name| counts.get(name).map_or(0, |count| count.min)),
            most: Work::from_counts(|name| counts.get(name).map_or(0, |count| count.max)),
        }
    }
}

/// A stored [`Stats`].
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
struct Times(#[serde(with = "TimesLayout")] Stats);

#[derive(Serialize, Deserialize)]
#[serde(
    remote = "Stats",
    expecting = "an object with a count and times in milliseconds"
)]
/// The keys and units with which a [`Stats`] is stored.
struct TimesLayout {
    #[serde(deserialize_with = "whole")]
    count: u64,
    #[serde(rename = "mean_ms", with = "milliseconds")]
    mean: Duration,
    #[serde(rename = "min_ms", with = "milliseconds")]
    min: Duration,
    #[serde(rename = "median_ms", with = "milliseconds")]
    median: Duration,
    #[serde(rename = "p95_ms", with = "milliseconds")]
    p95: Duration,
    #[serde(rename = "p99_ms", with = "milliseconds")]
    p99: Duration,
    #[serde(rename = "max_ms", with = "milliseconds")]
    max: Duration,
    #[serde(rename = "noise_ms", with = "milliseconds")]
    noise: Duration,
}

impl<'a> From<&'a Summary> for StoredRun<'a> {
    fn from(run: &'a Summary) -> Self {
        Self {
            format: FORMAT.into(),
            version: if run.is_format_1 { 1 } else { VERSION },
            devices: Cow::Borrowed(&run.devices),
            wrong_times: Cow::Borrowed(&run.wrong_times),
            left_out: run.left_out,
            unfinished: run.is_unfinished,
            submits_per_frame: Some(run.submits_per_frame).filter(|&submits| submits > 0),
            verdicts: run.bottlenecks,
            gpu_time: run.gpu_time.map(Times),
            zoned_time: run.zoned_time.filter(|_| !run.is_format_1).map(Times),
            unzoned: run.unzoned().map(StoredPath::from),
            work: run.work.map(StoredWork::from),
            paths: run.paths.iter().map(StoredPath::from).collect(),
        }
    }
}

impl StoredRun<'_> {
    fn into_summary(self) -> Result<Summary, String> {
        require_known(self.version)?;
        let mut seen = FxHashSet::default();
        if let Some(twice) = self.paths.iter().find(|stats| !seen.insert(&stats.path)) {
            let path = OneLine(&twice.path);
            return Err(format!("it lists the path `{path}` twice; remove one"));
        }
        let (is_format_1, gpu_time) = (self.version == 1, self.gpu_time.map(|times| times.0));
        Ok(Summary {
            devices: self.devices.into_owned(),
            wrong_times: self.wrong_times.into_owned(),
            left_out: self.left_out,
            is_unfinished: self.unfinished,
            is_format_1,
            submits_per_frame: self.submits_per_frame.unwrap_or(0),
            bottlenecks: self.verdicts,
            gpu_time,
            zoned_time: match is_format_1 {
                true => gpu_time,
                false => self.zoned_time.map(|times| times.0),
            },
            unzoned: self.unzoned.map(PathStats::from),
            work: self.work.map(WorkRange::from),
            paths: self.paths.into_iter().map(PathStats::from).collect(),
            runs: Vec::new(),
        })
    }
}

fn require_known(version: u64) -> Result<(), String> {
    match version {
        0 => Err(format!("it has no valid `version`; {RESTORE}")),
        1..=VERSION => Ok(()),
        newer => Err(format!(
            "its format version is {newer}, and this build reads up to {VERSION}; \
             update tracing-vulkan, or record the baseline anew"
        )),
    }
}

impl Summary {
    /// The text that [`save`](Self::save) writes. A run that was loaded keeps its format.
    pub fn to_json(&self) -> String {
        let text = match self.runs() {
            [run] => serde_json::to_string_pretty(&StoredRun::from(run)),
            runs => serde_json::to_string_pretty(&StoredRuns {
                format: FORMAT.into(),
                version: VERSION,
                runs: runs.iter().map(StoredRun::from).collect(),
            }),
        };
        text.expect("all keys are text") + "\n"
    }

    /// Reads the bytes of a baseline file. An error is a message with the cause and the remedy.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        // `decode` follows a byte-order mark: Windows editors add one, and PowerShell's `>` writes
        // UTF-16.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(format!("it is not UTF-8 or UTF-16; {RESTORE}"));
        }
        if text.trim().is_empty() {
            return Err(format!("it is empty; {RESTORE}"));
        }
        let damaged = |error: serde_json::Error| match error.is_eof() {
            true => format!("it is cut short ({error}); {RESTORE}"),
            false => format!("it is damaged, or not a baseline ({error}); {RESTORE}"),
        };
        let header: Header = serde_json::from_str(&text).map_err(damaged)?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(format!(
                "it lacks `\"format\": \"{FORMAT}\"`; pass the `baseline.json` of a benchmark"
            ));
        }
        require_known(header.version)?;
        if header.version == 1 || header.runs.is_none() {
            let run: StoredRun<'_> = serde_json::from_str(&text).map_err(damaged)?;
            return run.into_summary();
        }
        let file: StoredRuns<'_> = serde_json::from_str(&text).map_err(damaged)?;
        let runs = file.runs.into_iter().map(StoredRun::into_summary);
        Self::combine(runs.collect::<Result<Vec<_>, _>>()?).map_err(|error| error.to_string())
    }
}
