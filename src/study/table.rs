//! The results as a short table.

use std::fmt;

use super::{Measurement, Metric, Results, RowKind};
use crate::analysis::text::Grid;

fn micros(value: Option<&Measurement>) -> String {
    let Some(value) = value else {
        return "-".into();
    };
    let median = value.median() / 1e3;
    match value.upper_bound() {
        Some(upper) => format!("{median:.1}..{:.1}", upper / 1e3),
        None => format!("{median:.1}"),
    }
}

/// A table of each row's time and three costs, and then the notes.
impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut grid, rows) = (Grid::default(), self.rows());
        let (device, frames) = (self.device_name(), self.frame_count());
        grid.line(&format!("{device}, {frames} frames, times in µs"));
        grid.row(["time", "EPC", "FPC", "IDC"], "zone");
        for row in rows.iter().filter(|row| row.kind() != RowKind::Frame) {
            let parents = std::iter::successors(row.parent(), |&parent| rows[parent].parent());
            let indent = "  ".repeat(parents.count().saturating_sub(1));
            let costs = [Metric::TIME, Metric::EPC, Metric::FPC, Metric::IDC]
                .map(|metric| micros(row.get(metric).ok()));
            let remark = match (row.busiest_unit(), row.render_pass_epc()) {
                (Some(unit), _) => format!(" (busiest unit: {unit})"),
                (_, Some(pass)) => format!(" (its pass: EPC {})", micros(Some(pass))),
                _ => String::new(),
            };
            grid.row(costs, &format!("{indent}{}{remark}", row.name()));
        }
        grid.line(&format!(
            "The frame takes {} µs with no zones, and {} µs with all.",
            micros(self.frame_without_zones()),
            micros(self.frame_with_zones())
        ));
        for note in self.notes() {
            grid.line(&format!("note: {note}"));
        }
        grid.fmt(f)
    }
}
