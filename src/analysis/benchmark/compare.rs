//! A run against its baseline.

use std::fmt;

use super::change::{Figures, Judge};
use super::summary::WHOLE_FRAME;
use super::verdict::MIN_FRAMES;
use super::{Change, PathStats, Summary, Tolerance, Verdict};
use crate::analysis::text::{Grid, counted};
use crate::model::Error;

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
    unzoned: Option<Change>,
    /// How many runs the baseline has, and how many are compared with it.
    pub(crate) runs: [usize; 2],
    /// The devices of the baseline, and of the run.
    pub(crate) devices: [String; 2],
    pub(crate) tolerance: Tolerance,
    pub(crate) remarks: Vec<String>,
    /// The data that each lacks, and in which a slower path could hide.
    pub(super) gaps_in_run: Vec<String>,
    pub(super) gaps_in_baseline: Vec<String>,
    /// The side that has no work counts, if one has none.
    pub(super) without_counts: Option<&'static str>,
}

impl Summary {
    /// Compares this run with a baseline, at the default [`Tolerance`].
    ///
    /// If either holds [several runs](Self::combine), a change must exceed the noise between them.
    ///
    /// That noise is what a t-test on the logarithms of the runs' medians allows, with a 1% chance of a
    /// false alarm shared among all rows, plus half the tolerance for drift. If both sides have four
    /// runs, each loses its slowest. A change is never noise if every run took over twice as long as
    /// every one on the other side. With one run a side, the noise is half the 99.7% confidence
    /// interval of each median.
    ///
    /// Taking the span off a pass moves its time to `(unzoned)`. That row is then unsure, not slower.
    ///
    /// # Errors
    ///
    /// If either has fewer than five frames, if they have no path in common, or if their
    /// [frames of submits](crate::Builder::submits_per_frame) differ in length.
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
        tolerance.require_valid()?;
        self.require_enough_frames("the run")?;
        baseline.require_enough_frames("the baseline")?;
        if self.submits_per_frame != baseline.submits_per_frame {
            return Err(Error::Invalid {
                what: "the baseline".to_owned(),
                cause: "its frames end at other submits than the run's; record them alike"
                    .to_owned(),
            });
        }
        let runs = [baseline, self].map(|side| side.runs().len());
        let sides = [("the baseline", baseline), ("the run", self)];
        let format_1 = sides.iter().find(|(_, side)| side.is_format_1);

        let (mut unmatched, mut own) = (Figures::of_paths(baseline), Figures::of_paths(self));
        let shared = own.keys().filter(|path| unmatched.contains_key(*path));
        let judge = Judge {
            tolerance,
            has_several_runs: runs != [1, 1],
            // With the frame and the unzoned work.
            rows: shared.count() + 2,
        };
        let mut paths = Vec::new();
        for path in self.paths.iter().map(PathStats::path) {
            paths.push(judge.change(path, unmatched.remove(path), own.remove(path)));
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
            Some(judge.change(stats.path(), Some(before), None))
        }));
        let any = |verdict| paths.iter().any(|row| row.verdict == verdict);
        let by_mean = sides.iter().any(|(_, side)| side.has_uneven_submits());
        let [before, after] =
            sides.map(|(_, side)| Figures::of_frame(side, format_1.is_some(), by_mean));
        let mut remarks = self.reasons_for_doubt(baseline);
        remarks.extend(by_mean.then(|| {
            "the frames are submits of very different lengths, so the frame's row has their mean, \
             which is noisy; give the submits of one iteration as `submits-per-frame=N`"
                .to_owned()
        }));
        remarks.extend(format_1.map(|(side, _)| {
            format!("{side} has format 1, so only the time in zones is compared; record it anew")
        }));
        let mut gaps_in_run = self.missing_data(any(Verdict::Missing));
        if format_1.is_none() && self.has_more_untimed_work_than(baseline) {
            gaps_in_run.extend(self.untimed_work());
        }
        Ok(Comparison {
            gaps_in_run,
            // Gaps make a baseline look faster, so they hide nothing in the paths that it has.
            // An unfinished one may be this very run's, loaded before its flush.
            gaps_in_baseline: match any(Verdict::New) || baseline.is_unfinished {
                true => baseline.missing_data(true),
                false => Vec::new(),
            },
            frame: judge.change(WHOLE_FRAME, before, after),
            unzoned: (judge.unzoned(baseline, self, &paths)).filter(|_| format_1.is_none()),
            paths,
            runs,
            devices: sides.map(|(_, side)| side.devices.join(", ")),
            tolerance,
            remarks,
            without_counts: (sides.iter().find(|(_, side)| side.work.is_none())).map(|side| side.0),
        })
    }

    fn require_enough_frames(&self, what: &str) -> Result<(), Error> {
        for (number, run) in (1..).zip(self.runs()) {
            let count = run.measured(what)?.count();
            if count < MIN_FRAMES {
                let frames = counted(count, "measured frame");
                let it = match self.runs.is_empty() {
                    true => "it".to_owned(),
                    false => format!("its run {number}"),
                };
                return Err(Error::Invalid {
                    what: what.to_owned(),
                    cause: format!(
                        "{it} has {frames}, and a verdict needs {MIN_FRAMES}; run longer"
                    ),
                });
            }
        }
        Ok(())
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
            let gaps = summary.missing_data(true).into_iter();
            let gaps = gaps.chain(summary.untimed_work());
            remarks.extend(gaps.map(|gap| format!("{what}: {gap}")));
        }
        remarks
    }
}

impl Comparison {
    /// The change in the frames' GPU time. Against format 1, it is the time in zones on both sides.
    pub fn frame(&self) -> &Change {
        &self.frame
    }

    /// The paths of the run, then those that only the baseline has.
    pub fn paths(&self) -> &[Change] {
        &self.paths
    }

    /// The change in the [work outside every zone](Summary::unzoned), if either side has some and
    /// neither has format 1.
    pub fn unzoned(&self) -> Option<&Change> {
        self.unzoned.as_ref()
    }

    /// Reasons to doubt it, such as different devices or lost zones.
    pub fn remarks(&self) -> impl Iterator<Item = &str> + Clone {
        self.remarks.iter().map(String::as_str)
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = &Change> {
        (std::iter::once(&self.frame).chain(&self.paths)).chain(&self.unzoned)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut grid = Grid::default();
        let has_several_runs = self.runs != [1, 1];
        let [before, after] = self.runs.map(|runs| counted(runs as u64, "run"));
        grid.line(&match has_several_runs {
            true => format!("median ms per frame, {after} against a baseline of {before}"),
            false => "median ms per frame".to_owned(),
        });
        let titles = ["baseline", "run", "change"].into_iter();
        let titles = titles.chain(has_several_runs.then_some("margin"));
        grid.row(titles.chain(["verdict"]), "path");
        for row in self.rows() {
            let percent = |margin| format!("{margin:.1}%");
            let noise = has_several_runs.then(|| row.margin().map(percent).unwrap_or_default());
            let cells = row.figures().into_iter().chain(noise);
            grid.row(cells.chain([row.verdict.to_string()]), &row.path);
        }
        for row in self.rows() {
            for change in row.work_changes() {
                grid.line(&format!("`{}`: {change}", row.path));
            }
        }
        for remark in &self.remarks {
            grid.line(remark);
        }
        grid.fmt(f)
    }
}
