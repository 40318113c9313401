//! One row of a comparison, and how it gets its verdict.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::noise::Shift;
use super::runs::paths_of_runs;
use super::work::{CountChange, WorkRange};
use super::{PathStats, Stats, Summary, Tolerance, Verdict};
use crate::analysis::paths::steps;
use crate::analysis::text::ms;
use crate::model::UNZONED;

/// What one side of a comparison has for one row.
#[derive(Clone, Debug)]
pub(super) struct Figures {
    per_frame: Stats,
    /// The same for each run that has the row.
    runs: Vec<Stats>,
    work: Option<WorkRange>,
}

impl Figures {
    fn of_path<'a>(all: &PathStats, runs: impl IntoIterator<Item = &'a PathStats>) -> Self {
        Self {
            per_frame: all.per_frame,
            runs: runs.into_iter().map(|run| run.per_frame).collect(),
            work: all.work,
        }
    }

    /// Whether every run took more than twice as long as every one of `other`.
    fn is_far_above(&self, other: &Self) -> bool {
        let least = self.runs.iter().map(Stats::median).min();
        least.map(|least| least / 2) > other.runs.iter().map(Stats::median).max()
    }

    pub(super) fn of_paths(summary: &Summary) -> FxHashMap<&str, Self> {
        let runs = paths_of_runs(summary.runs());
        let figures = |stats: &PathStats| Self::of_path(stats, runs[stats.path()].iter().copied());
        (summary
            .paths
            .iter()
            .map(|stats| (stats.path(), figures(stats))))
        .collect()
    }

    fn of_unzoned(summary: &Summary) -> Option<Self> {
        let runs = summary.runs().iter().filter_map(Summary::unzoned);
        Some(Self::of_path(summary.unzoned()?, runs))
    }

    pub(super) fn of_frame(summary: &Summary, zones_only: bool, by_mean: bool) -> Option<Self> {
        let time = |run: &Summary| {
            let stats = if zones_only {
                run.zoned_time
            } else {
                run.gpu_time
            }?;
            Some(if by_mean { stats.around_mean() } else { stats })
        };
        Some(Self {
            per_frame: time(summary)?,
            runs: summary.runs().iter().filter_map(time).collect(),
            work: summary.work,
        })
    }
}

/// How the rows of one comparison are judged.
pub(super) struct Judge {
    pub tolerance: Tolerance,
    pub has_several_runs: bool,
    /// How many rows have a chance to fail by noise.
    pub rows: usize,
}

impl Judge {
    pub(super) fn change(
        &self,
        path: &str,
        baseline: Option<Figures>,
        run: Option<Figures>,
    ) -> Change {
        let (verdict, shift) = match (&baseline, &run) {
            (Some(before), Some(after)) => self.verdict(before, after),
            (None, _) => (Verdict::New, None),
            (_, None) => (Verdict::Missing, None),
        };
        Change {
            path: path.to_owned(),
            verdict,
            shift,
            baseline,
            run,
        }
    }

    fn verdict(&self, before: &Figures, after: &Figures) -> (Verdict, Option<Shift>) {
        let shift = Shift::between(&before.runs, &after.runs, self.rows).map(|shift| Shift {
            noise: shift.noise + self.tolerance.drift(),
            ..shift
        });
        let is_far = before.is_far_above(after) || after.is_far_above(before);
        let (before, after) = (&before.per_frame, &after.per_frame);
        let change = after.median().as_secs_f64() - before.median().as_secs_f64();
        let is_noise = match shift {
            // Two or three runs tell so little of the noise that it could explain any change.
            _ if self.has_several_runs && is_far => false,
            Some(shift) => shift.change * change.signum() <= shift.noise,
            // Only one of the runs on each side has the row.
            None if self.has_several_runs => true,
            None => {
                change.abs() <= (before.noise().as_secs_f64()).hypot(after.noise().as_secs_f64())
            }
        };
        (self.tolerance.judge(before, after, is_noise), shift)
    }

    /// The row of the work outside every zone. Spans that come or go move work into it and out of
    /// it, which is no change in speed.
    pub(super) fn unzoned(
        &self,
        baseline: &Summary,
        run: &Summary,
        paths: &[Change],
    ) -> Option<Change> {
        let [before, after] = [baseline, run].map(Figures::of_unzoned);
        before.as_ref().or(after.as_ref())?;
        let mut row = self.change(UNZONED, before, after);
        let roots = |verdict| {
            (paths.iter())
                .filter(|row| row.verdict == verdict && steps(&row.path).len() == 1)
                .filter_map(|row| Some(row.baseline().or(row.run())?.median()))
                .fold(Duration::ZERO, Duration::saturating_add)
        };
        // A root that was only renamed has moved nothing.
        let moved_in = roots(Verdict::Missing).saturating_sub(roots(Verdict::New));
        let is_explained = |(before, after): (&Stats, &Stats)| {
            let expected = before.median().saturating_add(moved_in);
            after.median() <= expected || self.tolerance.covers(expected, after.median())
        };
        row.verdict = match row.verdict {
            Verdict::Missing => Verdict::Faster,
            Verdict::Slower if row.baseline().zip(row.run()).is_some_and(is_explained) => {
                Verdict::Unsure
            }
            verdict => verdict,
        };
        Some(row)
    }
}

/// One row of a [`Comparison`](super::Comparison).
#[derive(Clone, Debug)]
pub struct Change {
    pub(super) path: String,
    pub(super) verdict: Verdict,
    shift: Option<Shift>,
    baseline: Option<Figures>,
    run: Option<Figures>,
}

impl Change {
    /// The [path](super::PathStats::path), or `(frame)` or `(unzoned)`.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What the change amounts to.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// The time per frame in the baseline, unless the path is new.
    pub fn baseline(&self) -> Option<&Stats> {
        self.baseline.as_ref().map(|side| &side.per_frame)
    }

    /// The time per frame in the run, unless the path is missing.
    pub fn run(&self) -> Option<&Stats> {
        self.run.as_ref().map(|side| &side.per_frame)
    }

    /// The largest change that the noise between runs explains, in percent.
    pub(crate) fn margin(&self) -> Option<f64> {
        self.shift.map(|shift| 100.0 * shift.noise.exp_m1())
    }

    /// The counts that differ, if both sides have counts.
    pub(crate) fn work_changes(&self) -> impl Iterator<Item = CountChange> {
        let [before, after] = [&self.baseline, &self.run].map(|side| side.as_ref()?.work);
        (before.zip(after).into_iter()).flat_map(|(before, after)| after.changes(before))
    }

    /// The two medians, and the change in percent.
    pub(super) fn figures(&self) -> [String; 3] {
        let [before, after] = [self.baseline(), self.run()].map(|stats| Some(stats?.median()));
        let percent = before
            .filter(|before| !before.is_zero())
            .zip(after)
            .map(|(before, after)| 100.0 * (after.div_duration_f64(before) - 1.0))
            .map(|percent| format!("{percent:+.1}%"));
        [before.map(ms), after.map(ms), percent].map(Option::unwrap_or_default)
    }
}
