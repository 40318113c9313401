//! The gates on a comparison.

use super::left_out::require_all_data;
use super::verdict::{MIN_FRAMES, require_percent};
use super::{Change, Comparison, Verdict};
use crate::model::{Error, OneLine};

impl Comparison {
    /// The regression gate. New and missing paths pass it, unless lost data could be the reason.
    ///
    /// Beside the [usual cases](crate::manual::gates#missing-data), data is missing if a path is
    /// missing and the run reached `max_paths`, or if a path is new and the baseline lacks data.
    ///
    /// # Errors
    ///
    /// [`Error::TooSlow`], naming each, if the frame, any path or the unzoned work is
    /// [`Verdict::Slower`]. [`Error::Invalid`] if there is too little data to rule that out.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(slower) = self.list(|row| row.verdict() == Verdict::Slower) {
            let mut report = format!("slower than the baseline: {slower}");
            for remark in &self.remarks {
                report = format!("{report} ({})", OneLine(remark));
            }
            return Err(Error::TooSlow { report });
        }
        self.require_no_gaps()?;
        let rare = self.list(is_rare_and_far_slower).map(|rows| {
            format!("{rows}, in fewer than the {MIN_FRAMES} frames of a verdict; run longer")
        });
        require_all_data("the comparison", rare.as_slice())
    }

    /// Like [`check`](Self::check), but [`Verdict::Missing`] and [`Verdict::Unsure`] fail too.
    ///
    /// # Errors
    ///
    /// That of `check`, or else [`Error::Invalid`], naming each such row.
    pub fn check_strict(&self) -> Result<(), Error> {
        self.check()?;
        let doubts = [
            (
                Verdict::Missing,
                "restore the span, or record the baseline anew",
            ),
            (
                Verdict::Unsure,
                "use more or longer runs, or a quieter machine",
            ),
        ];
        let doubts = Vec::from_iter(doubts.into_iter().filter_map(|(verdict, remedy)| {
            let rows = self.list(|row| row.verdict() == verdict)?;
            Some(format!("{verdict}: {rows}; {remedy}"))
        }));
        require_all_data("the comparison", &doubts)
    }

    /// The gate on [work counts](crate::Work), whatever the times are.
    ///
    /// It looks at the least and the most of each count in one frame, for the frame and for each
    /// path that both sides have. Either may grow by `percent`: 10.0 allows a tenth more, and 0.0
    /// suits a fixed scene.
    ///
    /// # Errors
    ///
    /// [`Error::TooSlow`], naming each count that grew by more. [`Error::Invalid`] if data is
    /// missing, if a side has format 1, or if `percent` is negative or not finite.
    pub fn check_work(&self, percent: f64) -> Result<(), Error> {
        require_percent(percent)?;
        if let Some(side) = self.without_counts {
            return Err(Error::Invalid {
                what: side.to_owned(),
                cause: "it has no work counts, which came with format 2; record it anew".to_owned(),
            });
        }
        // A span that is taken away moves its work to the unzoned row. The frame's row covers that.
        let has_lost_spans = self.rows().any(|row| row.verdict() == Verdict::Missing);
        let rows = std::iter::once(self.frame()).chain(self.paths());
        let rows = rows.chain(self.unzoned().filter(|_| !has_lost_spans));
        let grown = Vec::from_iter(rows.flat_map(|row| {
            let grown = row
                .work_changes()
                .filter(|count| count.grew_by_more_than(percent));
            grown.map(|count| format!("`{}` {count}", OneLine(row.path())))
        }));
        if !grown.is_empty() {
            let report = format!("more work than the baseline: {}", grown.join(", "));
            return Err(Error::TooSlow { report });
        }
        self.require_no_gaps()
    }

    fn require_no_gaps(&self) -> Result<(), Error> {
        require_all_data("the run", &self.gaps_in_run)?;
        require_all_data("the baseline", &self.gaps_in_baseline)
    }

    /// The rows that `wanted` picks, with their medians, if there are any.
    fn list(&self, wanted: impl Fn(&Change) -> bool) -> Option<String> {
        let rows = self.rows().filter(|row| wanted(row)).map(|row| {
            let ([before, after, _], path) = (row.figures(), OneLine(row.path()));
            match row.run() {
                Some(_) => format!("`{path}` from {before} to {after} ms"),
                None => format!("`{path}`"),
            }
        });
        Some(Vec::from_iter(rows).join(", ")).filter(|list| !list.is_empty())
    }
}

/// Whether there are too few frames for a verdict, and each took more than twice as long as any of
/// the baseline's. Jitter is an unlikely cause of that.
fn is_rare_and_far_slower(row: &Change) -> bool {
    let (Verdict::Unsure, Some(before), Some(after)) = (row.verdict(), row.baseline(), row.run())
    else {
        return false;
    };
    before.count().min(after.count()) < MIN_FRAMES && after.min() / 2 > before.max()
}
