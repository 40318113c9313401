//! Turns a study's results into the document that `report.json` and the page hold.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::report::document::{
    BucketJson, Document, GroupingJson, IntervalJson, MetricJson, RowJson, VERSION, ValueJson,
    zone_color,
};
use crate::study::metric::Role;
use crate::study::{Bucket, GroupBy, Measurement, Metric, Missing, Results, Row, RowKind, Unit};

fn metric_json(metric: &Metric) -> MetricJson<'_> {
    let (role, hardware_unit, advice) = match metric.role {
        Role::Plain => (None, None, None),
        Role::Throughput { unit, advice } => (Some("throughput"), Some(unit), Some(advice)),
        Role::BytesRead => (Some("bytes_read"), None, None),
        Role::BytesWritten => (Some("bytes_written"), None, None),
    };
    MetricJson {
        name: metric.name(),
        unit: metric.unit().to_string(),
        description: metric.description(),
        additive: metric.unit().is_additive(),
        role,
        hardware_unit,
        advice,
    }
}

fn measured(value: &Measurement) -> ValueJson<'_> {
    // JSON would turn NaN or infinity into `null`, which a script reads as zero.
    if !value.median().is_finite() {
        return missing(NOT_FINITE);
    }
    ValueJson::Measured {
        median: value.median(),
        min: value.min(),
        max: value.max(),
        samples: value.samples(),
        own: value.own(),
        upper_bound: value.upper_bound(),
        caveat: value.caveat(),
    }
}

fn missing(reason: impl ToString) -> ValueJson<'static> {
    ValueJson::Missing {
        missing: reason.to_string(),
    }
}

/// A total is as uncertain as its parts: their bounds add up, and their caveats carry over.
fn total<'a>(results: &'a Results, bucket: &Bucket, metric: usize) -> ValueJson<'a> {
    let parts = (bucket.rows().iter()).map(|&row| &results.rows[row].values[metric]);
    let unit = results.metrics[metric].unit();
    let Some(total) = bucket.totals[metric].filter(|total| total.is_finite()) else {
        return match parts.clone().find_map(|part| part.as_ref().err()) {
            _ if unit == Unit::Ratio => missing("ratios do not add up"),
            Some(reason) => missing(format!("one of its rows has no number: {reason}")),
            None => missing("its rows have no finite total, or no time to weight it by"),
        };
    };
    let parts = parts.flatten();
    let upper = |part: &Measurement| part.upper_bound.unwrap_or(part.median);
    let bounded = unit.is_additive() && parts.clone().any(|part| part.upper_bound.is_some());
    ValueJson::Total {
        total,
        upper_bound: bounded.then(|| parts.clone().map(upper).sum()),
        caveat: parts.clone().find_map(Measurement::caveat),
    }
}

pub(super) const NOT_FINITE: &str = "the measurement was not a finite number";

pub(super) fn kind_name(kind: RowKind) -> &'static str {
    match kind {
        RowKind::Frame => "frame",
        RowKind::Zone => "zone",
        RowKind::Draw => "draw",
        RowKind::Dispatch => "dispatch",
        RowKind::Unzoned => "unzoned",
    }
}

fn row_json(row: &Row) -> RowJson<'_> {
    let values = row.metrics.iter().zip(&row.values);
    let values = values.filter_map(|(metric, value)| match value {
        Ok(value) => Some((metric.name(), measured(value))),
        Err(Missing::NotRequested) => None,
        Err(reason) => Some((metric.name(), missing(reason))),
    });
    RowJson {
        kind: kind_name(row.kind()),
        name: row.name(),
        path: row.path(),
        occurrence: row.occurrence(),
        parent: row.parent(),
        queue: row.queue_name(),
        color: (row.kind() == RowKind::Zone).then(|| zone_color(row.color, row.name())),
        source: row.source.map(|(file, line)| format!("{file}:{line}")),
        interval: (row.interval.as_ref())
            .map(|time| IntervalJson::new(time.start, time.end.saturating_sub(time.start))),
        work: row.work().counts().filter(|&(_, n)| n > 0).collect(),
        fields: &row.fields,
        pipeline: row.pipeline(),
        shaders: &row.shaders,
        render_target: row.render_target(),
        render_pass_epc: row.render_pass_epc().map(measured),
        busiest_unit: row.busiest_unit(),
        values: values.collect(),
    }
}

fn groupings(results: &Results) -> Vec<GroupingJson<'_>> {
    let picked = results.rows.iter().filter(|row| row.picked);
    let fields: BTreeSet<&str> = (picked.flat_map(|row| &row.fields))
        .map(|(name, _)| name.as_str())
        .collect();
    let bucket_json = |bucket: Bucket| BucketJson {
        name: bucket.name().to_owned(),
        rows: bucket.rows().to_vec(),
        busiest_unit: bucket.busiest_unit().map(str::to_owned),
        values: (results.metrics.iter().enumerate())
            .map(|(index, metric)| (metric.name(), total(results, &bucket, index)))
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
        let buckets = results
            .buckets(group)
            .into_iter()
            .map(bucket_json)
            .collect();
        GroupingJson { by, field, buckets }
    };
    let all = fixed
        .into_iter()
        .chain(fields.into_iter().map(GroupBy::Field));
    all.map(grouping).collect()
}

pub(crate) fn document(results: &Results) -> Document<'_> {
    Document {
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
        frame_without_zones: results.frame_without_zones().map(measured),
        frame_with_zones: results.frame_with_zones().map(measured),
        gaps: (results.gaps().iter())
            .map(|gap| IntervalJson::new(gap.start(), gap.duration()))
            .collect(),
        gaps_unknown: results
            .timeline_gpu_time
            .as_ref()
            .err()
            .map(Missing::to_string),
        timeline_gpu_time_ns: results
            .timeline_gpu_time
            .as_ref()
            .ok()
            .map(Duration::as_nanos),
        metrics: results.metrics().iter().map(metric_json).collect(),
        rows: results
            .rows()
            .iter()
            .chain(results.unzoned())
            .map(row_json)
            .collect(),
        groupings: groupings(results),
        hitch: None,
    }
}
