//! Plain-text columns.

use std::fmt::{self, Write};
use std::time::Duration;

use crate::model::OneLine;

/// Milliseconds, to the microsecond.
pub fn ms(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1e3)
}

/// Lines of right-aligned figures, each followed by a name. The name comes last, so that characters
/// of any width cannot upset the alignment.
#[derive(Default)]
pub(crate) struct Grid {
    lines: Vec<(Vec<String>, String)>,
}

impl Grid {
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl Into<String>>, name: &str) {
        let cells = cells.into_iter().map(Into::into).collect();
        self.lines.push((cells, OneLine(name).to_string()));
    }

    /// A line that stands outside the columns.
    pub(crate) fn line(&mut self, text: &str) {
        self.row(Vec::<String>::new(), text);
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = Vec::new();
        for (cells, _) in &self.lines {
            widths.resize(widths.len().max(cells.len()), 0);
            for (width, cell) in widths.iter_mut().zip(cells) {
                *width = cell.len().max(*width);
            }
        }
        for (index, (cells, name)) in self.lines.iter().enumerate() {
            if index > 0 {
                f.write_char('\n')?;
            }
            for (cell, &width) in cells.iter().zip(&widths) {
                write!(f, "{cell:>width$}  ")?;
            }
            f.write_str(name)?;
        }
        Ok(())
    }
}

/// A count with its noun, which takes an `s` in the plural.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
