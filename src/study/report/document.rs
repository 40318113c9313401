//! The results as JSON: the contents of `report.json`, and all that the page knows.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;

use super::hitch::HitchDetails;
use crate::study::metric::Role;
use crate::study::{Bucket, GroupBy, Measurement, Metric, Missing, Results, Row, RowKind, Unit};

/// Goes up when a key is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Document<'a> {
    version: u32,
    device: &'a str,
    driver: &'a str,
    clock_state: Option<&'a str>,
    frames: usize,
    notes: &'a [String],
    attachments: Vec<&'a str>,
    frame_without_zones: Option<Value<'a>>,
    frame_with_zones: Option<Value<'a>>,
    gaps: Vec<Interval>,
    metrics: Vec<MetricEntry<'a>>,
    rows: Vec<RowEntry<'a>>,
    groupings: Vec<Grouping<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hitch: Option<HitchDetails<'a>>,
}

#[derive(Serialize)]
struct Interval {
    start_ns: u128,
    duration_ns: u128,
}

impl Interval {
    fn new(start: Duration, duration: Duration) -> Self {
        Self {
            start_ns: start.as_nanos(),
            duration_ns: duration.as_nanos(),
        }
    }
}

#[derive(Serialize)]
struct MetricEntry<'a> {
    name: &'a str,
    unit: String,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hardware_unit: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advice: Option<&'static str>,
}

impl<'a> MetricEntry<'a> {
    fn new(metric: &'a Metric) -> Self {
        let (role, hardware_unit, advice) = match metric.role {
            Role::Plain => (None, None, None),
            Role::Throughput { unit, advice } => (Some("throughput"), Some(unit), Some(advice)),
            Role::BytesRead => (Some("bytes_read"), None, None),
            Role::BytesWritten => (Some("bytes_written"), None, None),
        };
        Self {
            name: metric.name(),
            unit: metric.unit().to_string(),
            description: metric.description(),
            role,
            hardware_unit,
            advice,
        }
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Value<'a> {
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

impl<'a> Value<'a> {
    fn measured(value: &'a Measurement) -> Self {
        // JSON would make it `null`, which a script reads as zero.
        if !value.median().is_finite() {
            return Self::missing(NOT_FINITE);
        }
        Self::Measured {
            median: value.median(),
            min: value.min(),
            max: value.max(),
            samples: value.samples(),
            own: value.own(),
            upper_bound: value.upper_bound(),
            caveat: value.caveat(),
        }
    }

    fn missing(reason: impl ToString) -> Self {
        Self::Missing {
            missing: reason.to_string(),
        }
    }

    /// A total is as uncertain as its parts: their bounds add up, and their caveats carry over.
    fn total(results: &'a Results, bucket: &Bucket, metric: usize) -> Self {
        let parts = (bucket.rows().iter()).map(|&row| &results.rows[row].values[metric]);
        let unit = results.metrics[metric].unit();
        let Some(total) = bucket.totals[metric].filter(|total| total.is_finite()) else {
            return match parts.clone().find_map(|part| part.as_ref().err()) {
                _ if unit == Unit::Ratio => Self::missing("ratios do not add up"),
                Some(reason) => Self::missing(format!("one of its rows has no number: {reason}")),
                None => Self::missing("its rows have no finite total, or no time to weight it by"),
            };
        };
        let parts = parts.flatten();
        let upper = |part: &Measurement| part.upper_bound.unwrap_or(part.median);
        let bounded = unit.is_additive() && parts.clone().any(|part| part.upper_bound.is_some());
        Self::Total {
            total,
            upper_bound: bounded.then(|| parts.clone().map(upper).sum()),
            caveat: parts.clone().find_map(Measurement::caveat),
        }
    }
}

pub(super) const NOT_FINITE: &str = "the measurement was not a finite number";

pub(super) fn kind_name(kind: RowKind) -> &'static str {
    match kind {
        RowKind::Frame => "frame",
        RowKind::Zone => "zone",
        RowKind::Draw => "draw",
        RowKind::Dispatch => "dispatch",
    }
}

#[derive(Serialize)]
struct RowEntry<'a> {
    kind: &'static str,
    name: &'a str,
    path: &'a str,
    occurrence: usize,
    parent: Option<usize>,
    queue: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(flatten)]
    interval: Option<Interval>,
    work: BTreeMap<&'static str, u64>,
    fields: &'a [(String, String)],
    #[serde(skip_serializing_if = "Option::is_none")]
    pipeline: Option<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    shaders: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    render_target: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    render_pass_epc: Option<Value<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    busiest_unit: Option<&'a str>,
    values: BTreeMap<&'a str, Value<'a>>,
}

impl<'a> RowEntry<'a> {
    fn new(row: &'a Row) -> Self {
        let values = row.metrics.iter().zip(&row.values);
        let values = values.filter_map(|(metric, value)| match value {
            Ok(value) => Some((metric.name(), Value::measured(value))),
            Err(Missing::NotRequested) => None,
            Err(reason) => Some((metric.name(), Value::missing(reason))),
        });
        Self {
            kind: kind_name(row.kind()),
            name: row.name(),
            path: row.path(),
            occurrence: row.occurrence(),
            parent: row.parent(),
            queue: row.queue_name(),
            source: row.source.map(|(file, line)| format!("{file}:{line}")),
            interval: (row.interval.as_ref())
                .map(|time| Interval::new(time.start, time.end.saturating_sub(time.start))),
            work: row.work().counts().filter(|&(_, n)| n > 0).collect(),
            fields: &row.fields,
            pipeline: row.pipeline(),
            shaders: &row.shaders,
            render_target: row.render_target(),
            render_pass_epc: row.render_pass_epc().map(Value::measured),
            busiest_unit: row.busiest_unit(),
            values: values.collect(),
        }
    }
}

#[derive(Serialize)]
struct Grouping<'a> {
    by: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    field: Option<&'a str>,
    buckets: Vec<BucketEntry<'a>>,
}

#[derive(Serialize)]
struct BucketEntry<'a> {
    name: String,
    rows: Vec<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    busiest_unit: Option<String>,
    values: BTreeMap<&'a str, Value<'a>>,
}

fn groupings(results: &Results) -> Vec<Grouping<'_>> {
    let picked = results.rows.iter().filter(|row| row.picked);
    let fields: BTreeSet<&str> = (picked.flat_map(|row| &row.fields))
        .map(|(name, _)| name.as_str())
        .collect();
    let entry = |bucket: Bucket| BucketEntry {
        name: bucket.name().to_owned(),
        rows: bucket.rows().to_vec(),
        busiest_unit: bucket.busiest_unit().map(str::to_owned),
        values: (results.metrics.iter().enumerate())
            .map(|(index, metric)| (metric.name(), Value::total(results, &bucket, index)))
            .collect(),
    };
    let fixed = [
        GroupBy::Pipeline,
        GroupBy::Shader,
        GroupBy::RenderTarget,
        GroupBy::Zone,
    ];
    let grouping = |group| {
        let (by, field) = match group {
            GroupBy::Pipeline => ("pipeline", None),
            GroupBy::Shader => ("shader", None),
            GroupBy::RenderTarget => ("render_target", None),
            GroupBy::Zone => ("zone", None),
            GroupBy::Field(name) => ("field", Some(name)),
        };
        let buckets = results.buckets(group).into_iter().map(entry).collect();
        Grouping { by, field, buckets }
    };
    let all = fixed
        .into_iter()
        .chain(fields.into_iter().map(GroupBy::Field));
    all.map(grouping).collect()
}

impl<'a> Document<'a> {
    pub(super) fn new(results: &'a Results) -> Self {
        Self {
            version: VERSION,
            device: results.device_name(),
            driver: results.driver(),
            clock_state: results.clock_state(),
            frames: results.frame_count(),
            notes: results.notes(),
            attachments: results
                .attachments
                .iter()
                .map(|(name, _)| &**name)
                .collect(),
            frame_without_zones: results.frame_without_zones().map(Value::measured),
            frame_with_zones: results.frame_with_zones().map(Value::measured),
            gaps: (results.gaps().iter())
                .map(|gap| Interval::new(gap.start(), gap.duration()))
                .collect(),
            metrics: results.metrics().iter().map(MetricEntry::new).collect(),
            rows: results.rows().iter().map(RowEntry::new).collect(),
            groupings: groupings(results),
            hitch: None,
        }
    }

    pub(super) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}
