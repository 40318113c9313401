//! A run, a comparison or both, on the report page.

mod rows;
#[cfg(test)]
mod tests;
mod timeline;

use std::path::Path;

use super::gate::Outcome;
use crate::analysis::{Comparison, History, Summary};
use crate::files::replace;
use crate::model::Error;
use crate::report::render;
use crate::report::run::{
    BandJson, ColumnJson, ComparisonJson, DistributionJson, HistoryJson, RunDocument, RunJson,
    SidesJson,
};
use rows::Rows;
use timeline::timeline;

impl Comparison {
    /// Writes a page that shows what changed, largest first. It is one HTML file, and its directory
    /// is created.
    ///
    /// The page leads with `outcome`, which is what a gate such as [`check`](Self::check) returned.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An earlier file of that name is then left as it was.
    pub fn save_report(
        &self,
        path: impl AsRef<Path>,
        outcome: &Result<(), Error>,
    ) -> Result<(), Error> {
        let document = RunDocument {
            device: self.devices[1].clone(),
            notes: self.remarks.clone(),
            rows: Rows::new(None, None, Some(self)).list,
            run: None,
            comparison: Some(comparison_json(outcome.as_ref().err(), Some(self))),
        };
        replace(path.as_ref(), render(&document.to_json()))
    }
}

/// The page for one run. The gate may have judged it together with earlier ones.
pub(super) fn run_page(run: &Summary, history: Option<&History>, gate: Option<&Outcome>) -> String {
    let comparison = gate.and_then(|gate| gate.comparison.as_ref());
    let rows = Rows::new(Some(run), history, comparison);
    let mut notes = run.notes();
    let is_new = |remark: &&String| {
        (remark.strip_prefix("run: ")).is_none_or(|own| notes.iter().all(|note| note != own))
    };
    let remarks = comparison.iter().flat_map(|it| &it.remarks);
    notes.extend(Vec::from_iter(remarks.filter(is_new).cloned()));
    let document = RunDocument {
        device: Vec::from_iter(run.device_names()).join(", "),
        notes,
        run: Some(RunJson {
            verdict: run.verdict().map(|verdict| verdict.to_string()),
            verdict_counts: run.verdict_counts(),
            history: history.map(|history| history_json(history, &rows)),
        }),
        rows: rows.list,
        comparison: gate.map(|gate| comparison_json(gate.checked.as_ref().err(), comparison)),
    };
    render(&document.to_json())
}

fn comparison_json<'a>(
    failure: Option<&Error>,
    comparison: Option<&'a Comparison>,
) -> ComparisonJson<'a> {
    ComparisonJson {
        failure: failure.map(Error::to_string),
        sides: comparison.map(|comparison| SidesJson {
            baseline_device: &comparison.devices[0],
            baseline_runs: comparison.runs[0],
            runs: comparison.runs[1],
            tolerance_percent: comparison.tolerance.percent,
            tolerance: comparison.tolerance.at_least.as_nanos(),
        }),
    }
}

fn history_json(history: &History, rows: &Rows<'_>) -> HistoryJson {
    let columns = history.columns.iter().map(|column| ColumnJson {
        first: column.first,
        last: column.last,
        frames: column.frames,
        mean: column.total.as_nanos() / u128::from(column.frames),
        max: column.slowest.0.as_nanos(),
        slowest: column.slowest.1,
    });
    let bands = (history.costliest.iter())
        .map(|(path, sums)| (rows.of_path(path), sums))
        .chain([
            (None, &history.other_zones),
            (rows.unzoned, &history.unzoned),
        ])
        .filter(|(_, sums)| sums.iter().any(|&sum| sum > 0))
        .map(|(row, sums)| BandJson {
            row,
            means: (sums.iter().zip(&history.columns))
                .map(|(sum, column)| sum / column.frames)
                .collect(),
        });
    let bins = &history.distribution;
    HistoryJson {
        columns: columns.collect(),
        bands: bands.collect(),
        distribution: DistributionJson {
            start: bins.start,
            width: bins.width,
            counts: bins.counts.clone(),
            above: bins.above,
        },
        typical: timeline(&history.typical, rows),
        worst: timeline(&history.worst, rows),
    }
}
