//! The results as a spreadsheet: one line for each row.

use super::document::{NOT_FINITE, kind_name};
use crate::files::as_text;
use crate::study::{Measurement, Metric, Missing, Results, Row, Unit};

const LEADING: [&str; 8] = [
    "kind",
    "path",
    "occurrence",
    "queue",
    "pipeline",
    "render_target",
    "busiest_unit",
    "render_pass_epc_ns",
];

/// The contents of `report.csv`. The medians of all metrics come before their details, as most
/// readers want the medians side by side.
pub(super) fn table(results: &Results) -> Vec<u8> {
    let mut lines = csv::Writer::from_writer(Vec::new());
    let headings = results.metrics().iter().map(headings).collect();
    let header = line(LEADING.map(str::to_owned), headings);
    let rows = results.rows().iter().chain(results.unzoned());
    for cells in std::iter::once(header).chain(rows.map(row_line)) {
        let written = lines.write_record(cells);
        written.expect("every row has every metric");
    }
    lines.into_inner().expect("memory takes every write")
}

/// One metric's cells: median, minimum, maximum, own share, upper bound, samples and note.
type Cells = [String; 7];

fn line(leading: [String; 8], metrics: Vec<Cells>) -> Vec<String> {
    let medians = metrics.iter().map(|cells| &cells[0]);
    let details = metrics.iter().flat_map(|cells| &cells[1..]);
    let all = leading.iter().chain(medians).chain(details);
    all.cloned().collect()
}

fn headings(metric: &Metric) -> Cells {
    let name = as_text(metric.name());
    let unit = match metric.unit() {
        Unit::Nanoseconds => "_ns",
        _ => "",
    };
    let figure = |what| format!("{name}{what}{unit}");
    [
        figure(""),
        figure("_min"),
        figure("_max"),
        figure("_own"),
        figure("_upper_bound"),
        format!("{name}_samples"),
        format!("{name}_note"),
    ]
}

fn row_line(row: &Row) -> Vec<String> {
    let leading = [
        kind_name(row.kind()).to_owned(),
        text(Some(row.path())),
        row.occurrence().to_string(),
        text(row.queue_name()),
        text(row.pipeline()),
        text(row.render_target()),
        text(row.busiest_unit()),
        number(row.render_pass_epc().map(Measurement::median)),
    ];
    line(leading, row.values.iter().map(cells).collect())
}

fn cells(value: &Result<Measurement, Missing>) -> Cells {
    let only_note = |reason: &str| {
        let mut cells = Cells::default();
        cells[6] = text(Some(reason));
        cells
    };
    match value {
        Err(reason) => only_note(&reason.to_string()),
        Ok(value) if !value.median().is_finite() => only_note(NOT_FINITE),
        Ok(value) => [
            number(Some(value.median())),
            number(Some(value.min())),
            number(Some(value.max())),
            number(value.own()),
            number(value.upper_bound()),
            value.samples().to_string(),
            text(value.caveat()),
        ],
    }
}

fn text(cell: Option<&str>) -> String {
    as_text(cell.unwrap_or_default()).into_owned()
}

fn number(cell: Option<f64>) -> String {
    cell.map(|number| number.to_string()).unwrap_or_default()
}
