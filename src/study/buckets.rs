//! Totals of a study's rows, by what they have in common.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::results::busiest;
use super::{Metric, Results, Row, RowKind, Unit};

/// What the rows of a [`Bucket`] have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GroupBy<'a> {
    /// The pipeline. A zone that uses several counts only through its single draws and dispatches.
    Pipeline,
    /// A shader of the pipeline, so a row counts once for each of its stages.
    Shader,
    /// The attachments drawn to.
    RenderTarget,
    /// The zone's name.
    Zone,
    /// The value of this span field.
    Field(&'a str),
}

impl GroupBy<'_> {
    fn keys(self, row: &Row) -> Vec<&str> {
        match self {
            Self::Pipeline => row.pipeline().into_iter().collect(),
            Self::Shader => row.shaders.iter().map(String::as_str).collect(),
            Self::RenderTarget => row.render_target().into_iter().collect(),
            Self::Zone => Vec::from_iter((row.kind == RowKind::Zone).then_some(row.name())),
            Self::Field(name) => row
                .fields
                .iter()
                .filter(|(key, _)| key == name)
                .map(|(_, value)| &**value)
                .collect(),
        }
    }
}

/// Rows that have something in common, and their totals.
///
/// ```
/// use tracing_vulkan::study::{GroupBy, Metric, Results};
///
/// fn print(results: &Results) {
///     for bucket in results.buckets(GroupBy::Pipeline) {
///         println!("{}: {:?} ns", bucket.name(), bucket.total(Metric::IDC));
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Bucket {
    name: String,
    rows: Vec<usize>,
    /// In the order of the study's metrics.
    pub(crate) totals: Vec<Option<f64>>,
    metrics: Arc<[Metric]>,
}

impl Bucket {
    /// What its rows have in common.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The indices of its rows. None of them contains another.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The sum of the rows' medians, or for a share or a rate, their mean weighted by time.
    ///
    /// There is none for a ratio, or if one of the rows has no number.
    pub fn total(&self, metric: &str) -> Option<f64> {
        self.totals[self.metrics.iter().position(|known| known.name == metric)?]
    }

    /// The hardware unit that is nearest its peak, if counters were taken.
    pub fn busiest_unit(&self) -> Option<&str> {
        busiest(&self.metrics, self.totals.iter().copied()).map(|(unit, _)| unit)
    }
}

impl Results {
    /// Groups the rows that the request picked, with the costliest bucket first.
    pub fn buckets(&self, by: GroupBy<'_>) -> Vec<Bucket> {
        let mut groups = BTreeMap::<&str, Vec<usize>>::new();
        for (index, row) in self.rows.iter().enumerate().filter(|(_, row)| row.picked) {
            let ancestors = std::iter::successors(row.parent, |&parent| self.rows[parent].parent);
            for key in by.keys(row) {
                let rows = groups.entry(key).or_default();
                // Rows come in tree order, so a counted ancestor is the last one counted.
                if rows.last().is_none_or(|last| {
                    *last != index && ancestors.clone().all(|ancestor| ancestor != *last)
                }) {
                    rows.push(index);
                }
            }
        }
        let mut buckets: Vec<_> = groups
            .into_iter()
            .map(|(name, rows)| Bucket {
                name: name.to_owned(),
                totals: (0..self.metrics.len())
                    .map(|metric| self.total(&rows, metric))
                    .collect(),
                rows,
                metrics: self.metrics.clone(),
            })
            .collect();
        let cost = |bucket: &Bucket| {
            [Metric::IDC, Metric::EPC, Metric::TIME]
                .into_iter()
                .find_map(|metric| bucket.total(metric))
                .unwrap_or(0.0)
        };
        buckets.sort_by(|a, b| cost(b).total_cmp(&cost(a)));
        buckets
    }

    fn total(&self, rows: &[usize], metric: usize) -> Option<f64> {
        let rows = rows.iter().map(|&row| &self.rows[row]);
        let value = |row: &Row| Some(row.values[metric].as_ref().ok()?.median);
        match self.metrics[metric].unit {
            Unit::Ratio => None,
            unit if unit.is_additive() => rows.map(value).sum(),
            _ => {
                let time = |row: &Row| {
                    Some(
                        row.get(Metric::EPC)
                            .or_else(|_| row.get(Metric::TIME))
                            .ok()?
                            .median,
                    )
                };
                let weighted: Option<f64> =
                    rows.clone().map(|row| Some(value(row)? * time(row)?)).sum();
                Some(
                    weighted?
                        / rows
                            .map(time)
                            .sum::<Option<f64>>()
                            .filter(|&time| time > 0.0)?,
                )
            }
        }
    }
}
