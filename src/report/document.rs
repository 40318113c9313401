//! The layout of `report.json`, which is also all that the page knows of a study or a hitch.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::model::color_of_name;

/// Goes up when a key is removed or changes its meaning.
pub(crate) const VERSION: u32 = 1;

/// The top-level object: a study's results, or the slow frame of a hitch.
#[derive(Serialize)]
pub(crate) struct Document<'a> {
    pub version: u32,
    pub device: &'a str,
    pub driver: &'a str,
    pub clock_state: Option<&'a str>,
    pub frames: usize,
    pub notes: &'a [String],
    pub attachments: Vec<&'a str>,
    pub frame_without_zones: Option<ValueJson<'a>>,
    pub frame_with_zones: Option<ValueJson<'a>>,
    pub gaps: Vec<IntervalJson>,
    /// Why the frame may have other gaps than those listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gaps_unknown: Option<String>,
    /// The GPU time of the frame that has the gaps and the rows' intervals.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeline_gpu_time_ns: Option<u128>,
    pub metrics: Vec<MetricJson<'a>>,
    pub rows: Vec<RowJson<'a>>,
    pub groupings: Vec<GroupingJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hitch: Option<HitchJson<'a>>,
}

impl Document<'_> {
    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}

/// A zone's colour as `#rrggbb`: the one that it was given or inherits, or else that of its name.
pub(crate) fn zone_color(given: Option<u32>, name: &str) -> String {
    let color = given.unwrap_or_else(|| color_of_name(name));
    format!("#{:06x}", color & 0xff_ffff)
}

/// A stretch of GPU time, counted from the frame's first timestamp.
#[derive(Serialize)]
pub(crate) struct IntervalJson {
    pub start_ns: u128,
    pub duration_ns: u128,
}

impl IntervalJson {
    pub(crate) fn new(start: Duration, duration: Duration) -> Self {
        Self {
            start_ns: start.as_nanos(),
            duration_ns: duration.as_nanos(),
        }
    }
}

/// One column of the report. `role` tells the page which metrics name a busy hardware unit.
#[derive(Serialize)]
pub(crate) struct MetricJson<'a> {
    pub name: &'a str,
    pub unit: String,
    pub description: &'a str,
    /// Whether the values of several rows add up.
    pub additive: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware_unit: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<&'static str>,
}

/// One cell: a row's measurement, a bucket's total, or the reason why there is no number.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum ValueJson<'a> {
    Measured {
        median: f64,
        min: f64,
        max: f64,
        samples: u64,
        #[serde(skip_serializing_if = "Option::is_none")]
        own: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        upper_bound: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        caveat: Option<&'a str>,
    },
    Total {
        total: f64,
        #[serde(skip_serializing_if = "Option::is_none")]
        upper_bound: Option<f64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        caveat: Option<&'a str>,
    },
    Missing {
        missing: String,
    },
}

/// The frame, or one zone, draw or dispatch. `parent` is an index into the document's rows.
#[derive(Serialize)]
pub(crate) struct RowJson<'a> {
    pub kind: &'static str,
    pub name: &'a str,
    pub path: &'a str,
    pub occurrence: usize,
    pub parent: Option<usize>,
    pub queue: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    #[serde(flatten)]
    pub interval: Option<IntervalJson>,
    pub work: BTreeMap<&'static str, u64>,
    pub fields: &'a [(String, String)],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pipeline: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub shaders: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub render_target: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub render_pass_epc: Option<ValueJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_unit: Option<&'a str>,
    pub values: BTreeMap<&'a str, ValueJson<'a>>,
}

/// One way to sort the rows into buckets, such as by pipeline.
#[derive(Serialize)]
pub(crate) struct GroupingJson<'a> {
    pub by: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<&'a str>,
    pub buckets: Vec<BucketJson<'a>>,
}

/// The rows that share a pipeline, shader, render target, name or field value, with their totals.
#[derive(Serialize)]
pub(crate) struct BucketJson<'a> {
    pub name: String,
    pub rows: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_unit: Option<String>,
    pub values: BTreeMap<&'a str, ValueJson<'a>>,
}

/// What a hitch has that a study has not.
#[derive(Serialize)]
pub(crate) struct HitchJson<'a> {
    pub frame: u64,
    /// The bottleneck, a colon, and the figures.
    pub verdict: String,
    pub gpu_time_ns: u128,
    /// Present if this exceeded the limit, and the GPU time did not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frame_time_ns: Option<u128>,
    pub limit_ns: u128,
    pub median_ns: Option<u128>,
    pub frames: Vec<FrameJson>,
    pub grown: Vec<GrowthJson<'a>>,
}

/// The slow frame of a hitch, or one of the frames around it.
#[derive(Serialize)]
pub(crate) struct FrameJson {
    pub index: u64,
    pub gpu_time_ns: u128,
    pub frame_time_ns: u128,
    pub fully_timed: bool,
}

/// A zone path that took longer in the slow frame than it usually does.
#[derive(Serialize)]
pub(crate) struct GrowthJson<'a> {
    pub path: &'a str,
    /// The rows with this path.
    pub rows: Vec<usize>,
    pub self_time_ns: u128,
    pub median_ns: u128,
}
