//! The gate of a program that is benchmarked through settings, and so calls no check itself.

use std::path::Path;

use crate::analysis::{Summary, Tolerance};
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

    /// `passed`, or `failed:` and the cause, and then the comparison's table.
    pub(super) fn report(&self, run: &Summary) -> String {
        let outcome = |checked: Result<(), Error>| match checked {
            Ok(()) => "passed".to_owned(),
            Err(error) => format!("failed: {error}"),
        };
        let comparison = match run.compare_within(&self.baseline, self.tolerance) {
            Ok(comparison) => comparison,
            Err(error) => return outcome(Err(error)) + "\n",
        };
        let times = match self.is_strict {
            true => comparison.check_strict(),
            false => comparison.check(),
        };
        let work = (self.work_tolerance).map_or(Ok(()), |percent| comparison.check_work(percent));
        format!("{}\n{comparison}\n", outcome(times.and(work)))
    }
}
