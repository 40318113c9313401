//! A run against its baseline.

use std::fmt;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::left_out::require_all_data;
use super::summary::WHOLE_FRAME;
use super::{Stats, Summary};
use crate::analysis::text::{Grid, counted, ms};
use crate::model::{Error, OneLine};

/// A verdict needs this many frames, as the noise cannot be estimated from fewer.
const MIN_FRAMES: u64 = 5;

/// How much a median may move and still be the same: the larger of a share and a time.
///
/// ```
/// use std::time::Duration;
/// use tracing_vulkan::analysis::Tolerance;
///
/// let strict = Tolerance::default().percent(3.0).at_least(Duration::from_micros(1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Tolerance {
    percent: f64,
    at_least: Duration,
}

impl Default for Tolerance {
    fn default() -> Self {
        Self {
            percent: 10.0,
            at_least: Duration::from_micros(2),
        }
    }
}

impl Tolerance {
    /// The share of the baseline's median. The default is 10.
    pub fn percent(mut self, percent: f64) -> Self {
        self.percent = percent;
        self
    }

    /// The time, which keeps the jitter of tiny zones from counting. The default is 2 µs.
    pub fn at_least(mut self, time: Duration) -> Self {
        self.at_least = time;
        self
    }

    fn judge(self, before: &Stats, after: &Stats) -> Verdict {
        let seconds = Duration::as_secs_f64;
        let change = seconds(&after.median()) - seconds(&before.median());
        let share = seconds(&before.median()) * self.percent / 100.0;
        let noise = seconds(&before.noise()).hypot(seconds(&after.noise()));
        if change.abs() <= share.max(seconds(&self.at_least)) {
            Verdict::Same
        } else if change.abs() <= noise || before.count().min(after.count()) < MIN_FRAMES {
            Verdict::Unsure
        } else if change > 0.0 {
            Verdict::Slower
        } else {
            Verdict::Faster
        }
    }
}

/// How one path's median time per frame compares with the baseline's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Verdict {
    /// It moved by no more than the tolerance.
    Same,
    /// It fell by more than the tolerance and the noise.
    Faster,
    /// It rose by more than the tolerance and the noise.
    Slower,
    /// It moved by more than the tolerance, but the noise or too few samples could explain that.
    Unsure,
    /// Only the run has the path.
    New,
    /// Only the baseline has the path.
    Missing,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Same => "same",
            Self::Faster => "faster",
            Self::Slower => "SLOWER",
            Self::Unsure => "unsure",
            Self::New => "new",
            Self::Missing => "missing",
        })
    }
}

/// One row of a [`Comparison`].
#[derive(Clone, Debug)]
pub struct Change {
    path: String,
    verdict: Verdict,
    baseline: Option<Stats>,
    run: Option<Stats>,
}

impl Change {
    fn new(path: &str, baseline: Option<&Stats>, run: Option<&Stats>, by: Tolerance) -> Self {
        Self {
            path: path.to_owned(),
            verdict: match (baseline, run) {
                (Some(before), Some(after)) => by.judge(before, after),
                (None, _) => Verdict::New,
                (_, None) => Verdict::Missing,
            },
            baseline: baseline.copied(),
            run: run.copied(),
        }
    }

    /// The [path](super::PathStats::path), or `(frame)` for the whole frame.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What the change amounts to.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The time per frame in the baseline, unless the path is new.
    pub fn baseline(&self) -> Option<&Stats> {
        self.baseline.as_ref()
    }

    /// The time per frame in the run, unless the path is missing.
    pub fn run(&self) -> Option<&Stats> {
        self.run.as_ref()
    }

    /// Whether there are too few frames for a verdict, and each took more than twice as long as any
    /// of the baseline's. Jitter is an unlikely cause of that.
    fn is_rare_and_far_slower(&self) -> bool {
        let (Verdict::Unsure, Some(before), Some(after)) = (self.verdict, self.baseline, self.run)
        else {
            return false;
        };
        before.count().min(after.count()) < MIN_FRAMES && after.min() / 2 > before.max()
    }

    /// The two medians, and the change in percent.
    fn figures(&self) -> [String; 3] {
        let [before, after] = [self.baseline, self.run].map(|stats| Some(stats?.median()));
        let percent = before
            .filter(|before| !before.is_zero())
            .zip(after)
            .map(|(before, after)| 100.0 * (after.div_duration_f64(before) - 1.0))
            .map(|percent| format!("{percent:+.1}%"));
        [before.map(ms), after.map(ms), percent].map(Option::unwrap_or_default)
    }
}

/// A verdict for the frame and for each path. It prints as a table.
///
/// ```no_run
/// use tracing_vulkan::analysis::Summary;
///
/// let comparison = Summary::load("new.json")?.compare(&Summary::load("old.json")?)?;
/// println!("{comparison}");
/// comparison.check()?;
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a comparison fails nothing until `check` is called"]
pub struct Comparison {
    frame: Change,
    paths: Vec<Change>,
    remarks: Vec<String>,
    /// The data that each lacks, and in which a slower path could hide.
    gaps_in_run: Vec<String>,
    gaps_in_baseline: Vec<String>,
}

impl Summary {
    /// Compares this run with a baseline, at the default [`Tolerance`].
    ///
    /// # Errors
    ///
    /// If either has fewer than five frames, or if they have no path in common.
    pub fn compare(&self, baseline: &Summary) -> Result<Comparison, Error> {
        self.compare_within(baseline, Tolerance::default())
    }

    /// Like [`compare`](Self::compare), at a chosen tolerance.
    ///
    /// # Errors
    ///
    /// As for `compare`, and if the tolerance is negative or not finite.
    pub fn compare_within(
        &self,
        baseline: &Summary,
        tolerance: Tolerance,
    ) -> Result<Comparison, Error> {
        if !(0.0..f64::INFINITY).contains(&tolerance.percent) {
            return Err(Error::Invalid {
                what: format!("the tolerance of {}%", tolerance.percent),
                cause: "it must be a finite number, and not negative".to_owned(),
            });
        }
        let after = self.long_enough("the run")?;
        let before = baseline.long_enough("the baseline")?;

        let mut unmatched: FxHashMap<_, _> = (baseline.paths.iter())
            .map(|stats| (stats.path(), stats.per_frame()))
            .collect();
        let mut paths = Vec::new();
        for stats in &self.paths {
            let (before, after) = (unmatched.remove(stats.path()), Some(stats.per_frame()));
            paths.push(Change::new(stats.path(), before, after, tolerance));
        }
        if unmatched.len() == baseline.paths.len() && !unmatched.is_empty() {
            return Err(Error::Invalid {
                what: "the baseline".to_owned(),
                cause: "it has no zone path in common with the run; check that it is this \
                        program's, or record it anew"
                    .to_owned(),
            });
        }
        paths.extend(baseline.paths.iter().filter_map(|stats| {
            let before = unmatched.remove(stats.path())?;
            Some(Change::new(stats.path(), Some(before), None, tolerance))
        }));
        let any = |verdict| paths.iter().any(|row| row.verdict == verdict);
        Ok(Comparison {
            gaps_in_run: self.missing_data(any(Verdict::Missing)),
            // Gaps make a baseline look faster, so they hide nothing in the paths that it has.
            // An unfinished one may be this very run's, loaded before its flush.
            gaps_in_baseline: match any(Verdict::New) || baseline.is_unfinished {
                true => baseline.missing_data(true),
                false => Vec::new(),
            },
            frame: Change::new(WHOLE_FRAME, Some(before), Some(after), tolerance),
            paths,
            remarks: self.reasons_for_doubt(baseline),
        })
    }

    fn long_enough(&self, what: &str) -> Result<&Stats, Error> {
        let stats = self.measured(what)?;
        if stats.count() < MIN_FRAMES {
            let frames = counted(stats.count(), "measured frame");
            return Err(Error::Invalid {
                what: what.to_owned(),
                cause: format!("it has {frames}, and a verdict needs {MIN_FRAMES}; run longer"),
            });
        }
        Ok(stats)
    }

    fn reasons_for_doubt(&self, baseline: &Summary) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.devices != baseline.devices && !baseline.devices.is_empty() {
            let (then, now) = (baseline.devices.join(", "), self.devices.join(", "));
            remarks.push(format!(
                "the baseline is from {then}, and the run from {now}"
            ));
        }
        for (what, summary) in [("baseline", baseline), ("run", self)] {
            let wrong_times = summary.wrong_times.iter();
            remarks.extend(wrong_times.map(|text| format!("{what}: {text}")));
            remarks.extend(
                summary
                    .missing_data(true)
                    .iter()
                    .map(|gap| format!("{what}: {gap}")),
            );
        }
        remarks
    }
}

impl Comparison {
    /// The change in the frames' GPU time.
    pub fn frame(&self) -> &Change {
        &self.frame
    }

    /// The paths of the run, then those that only the baseline has.
    pub fn paths(&self) -> &[Change] {
        &self.paths
    }

    /// The regression gate. New and missing paths pass it, unless lost data could be the reason.
    ///
    /// # Errors
    ///
    /// [`Error::TooSlow`], naming each, if the frame or any path is [`Verdict::Slower`].
    /// [`Error::Invalid`] if there is too little data to rule that out.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(slower) = self.list(|row| row.verdict == Verdict::Slower) {
            let mut report = format!("slower than the baseline: {slower}");
            for remark in &self.remarks {
                report = format!("{report} ({})", OneLine(remark));
            }
            return Err(Error::TooSlow { report });
        }
        require_all_data("the run", &self.gaps_in_run)?;
        require_all_data("the baseline", &self.gaps_in_baseline)?;
        let rare = self.list(Change::is_rare_and_far_slower).map(|rows| {
            format!("{rows}, in fewer than the {MIN_FRAMES} frames of a verdict; run longer")
        });
        require_all_data("the comparison", rare.as_slice())
    }

    /// The rows that `wanted` picks, with their medians, if there are any.
    fn list(&self, wanted: impl Fn(&Change) -> bool) -> Option<String> {
        let rows = self.rows().filter(|row| wanted(row)).map(|row| {
            let [before, after, _] = row.figures();
            format!("`{}` from {before} to {after} ms", OneLine(&row.path))
        });
        Some(Vec::from_iter(rows).join(", ")).filter(|list| !list.is_empty())
    }

    fn rows(&self) -> impl Iterator<Item = &Change> {
        std::iter::once(&self.frame).chain(&self.paths)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Grid::default();
        grid.line("median ms per frame");
        grid.row(["baseline", "run", "change", "verdict"], "path");
        for row in self.rows() {
            let cells = row.figures().into_iter().chain([row.verdict.to_string()]);
            grid.row(cells, &row.path);
        }
        for remark in &self.remarks {
            grid.line(remark);
        }
        grid.fmt(f)
    }
}
