//! A summary as JSON. Every version that was ever written must keep loading.

use std::borrow::Cow;
use std::time::Duration;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::summary::{LeftOut, whole};
use super::{PathStats, Stats, Summary};
use crate::model::OneLine;

const FORMAT: &str = "tracing-vulkan baseline";
const VERSION: u64 = 1;
const RESTORE: &str = "restore the file, or record the baseline anew";

/// The keys that every version has. They are read first, as a newer file may differ in all else.
#[derive(Deserialize)]
#[serde(expecting = "an object with `format` and `version`")]
struct Header {
    format: Option<String>,
    #[serde(default, deserialize_with = "whole")]
    version: u64,
}

/// The top-level object of format version 1.
#[derive(Serialize, Deserialize)]
struct Version1<'a> {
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
    // Makes the key required. Otherwise a missing key would read as a run with no frames.
    #[serde(deserialize_with = "Option::deserialize")]
    gpu_time: Option<Times>,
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

impl Summary {
    /// The text that [`save`](Self::save) writes.
    pub fn to_json(&self) -> String {
        let paths = self.paths.iter().map(|stats| StoredPath {
            path: stats.path.clone(),
            per_span: Times(stats.per_span),
            per_frame: Times(stats.per_frame),
        });
        let file = Version1 {
            format: FORMAT.into(),
            version: VERSION,
            devices: Cow::Borrowed(&self.devices),
            wrong_times: Cow::Borrowed(&self.wrong_times),
            left_out: self.left_out,
            unfinished: self.is_unfinished,
            gpu_time: self.gpu_time.map(Times),
            paths: paths.collect(),
        };
        serde_json::to_string_pretty(&file).expect("all keys are text") + "\n"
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
        let file: Version1<'_> = match header.version {
            VERSION => serde_json::from_str(&text).map_err(damaged)?,
            newer @ 2.. => {
                return Err(format!(
                    "its format version is {newer}, and this build reads up to {VERSION}; \
                     update tracing-vulkan, or record the baseline anew"
                ));
            }
            0 => return Err(format!("it has no valid `version`; {RESTORE}")),
        };

        let mut seen = FxHashSet::default();
        if let Some(twice) = file.paths.iter().find(|stats| !seen.insert(&stats.path)) {
            let path = OneLine(&twice.path);
            return Err(format!("it lists the path `{path}` twice; remove one"));
        }
        let paths = file.paths.into_iter().map(|stats| PathStats {
            path: stats.path,
            per_span: stats.per_span.0,
            per_frame: stats.per_frame.0,
        });
        Ok(Self {
            devices: file.devices.into_owned(),
            wrong_times: file.wrong_times.into_owned(),
            left_out: file.left_out,
            is_unfinished: file.unfinished,
            gpu_time: file.gpu_time.map(|times| times.0),
            paths: paths.collect(),
        })
    }
}

/// A time as a number of milliseconds, which keeps every nanosecond.
mod milliseconds {
    use std::time::Duration;

    use serde::de::{Error, Unexpected};
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_f64(time.as_nanos() as f64 / 1e6)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
        let ms = f64::deserialize(from)?;
        let nanos = (ms * 1e6).round();
        if !(0.0..u64::MAX as f64).contains(&nanos) {
            let expected = &"a time in milliseconds";
            return Err(Error::invalid_value(Unexpected::Float(ms), expected));
        }
        Ok(Duration::from_nanos(nanos as u64))
    }
}
