//! The gate of a program that is benchmarked through settings, and so calls no check itself.

use std::fmt;
use std::path::Path;

use crate::analysis::{Comparison, Summary, Tolerance};
use crate::files::replace;
use crate::model::Error;

pub(super) const REPORT: &str = "comparison.txt";

/// What a run is compared with, and by which checks.
#[derive(Debug)]
pub(crate) struct Gate {
    pub baseline: Summary,
    pub tolerance: Tolerance,
    pub is_strict: bool,
    /// The percentage for `check_work`, if that is to run.
    pub work_tolerance: Option<f64>,
}

impl Gate {
    /// Loads the baseline. If that fails, so does the report that an earlier run left in `directory`.
    pub(crate) fn load_baseline(path: &Path, directory: &Path) -> Result<Summary, Error> {
        Summary::load(path).inspect_err(|error| {
            let report = directory.join(REPORT);
            if report.is_file() {
                // The baseline's error is the one to tell.
                let _ = replace(&report, format!("failed: {error}\n"));
            }
        })
    }

    pub(super) fn judge(&self, run: &Summary) -> Outcome {
        let (checked, comparison) = match run.compare_within(&self.baseline, self.tolerance) {
            Ok(comparison) => (self.check(&comparison), Some(comparison)),
            Err(error) => (Err(error), None),
        };
        Outcome {
            checked,
            comparison,
        }
    }

    fn check(&self, comparison: &Comparison) -> Result<(), Error> {
        match self.is_strict {
            true => comparison.check_strict(),
            false => comparison.check(),
        }?;
        (self.work_tolerance).map_or(Ok(()), |percent| comparison.check_work(percent))
    }
}

/// What a gate says of a run.
pub(super) struct Outcome {
    pub checked: Result<(), Error>,
    /// `None` if the two could not be compared.
    pub comparison: Option<Comparison>,
}

/// `passed`, or `failed:` and the cause, and then the comparison's table.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.checked {
            Ok(()) => writeln!(f, "passed"),
            Err(error) => writeln!(f, "failed: {error}"),
        }?;
        (self.comparison.iter()).try_for_each(|comparison| writeln!(f, "{comparison}"))
    }
}
