//! Several runs as one summary.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::bottlenecks::Bottlenecks;
use super::summary::{LeftOut, sort_paths};
use super::work::WorkRange;
use super::{PathStats, Stats, Summary};
use crate::model::{Error, OneLine};

impl Summary {
    /// Puts runs of one program together, so that a [comparison](Self::compare) judges by the noise
    /// between them. Use five, each from a process of its own.
    ///
    /// The result is saved and loaded as one baseline, and can be combined further.
    ///
    /// ```no_run
    /// use tracing_vulkan::analysis::Summary;
    ///
    /// let runs = (1..=5).map(|run| Summary::load(format!("run-{run}/baseline.json")));
    /// Summary::combine(runs.collect::<Result<Vec<_>, _>>()?)?.save("baseline.json")?;
    /// # Ok::<(), tracing_vulkan::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no run, if one measured no frame, or if their devices or formats differ.
    pub fn combine(summaries: impl IntoIterator<Item = Summary>) -> Result<Summary, Error> {
        let mut runs = Vec::new();
        for summary in summaries {
            match summary.runs.is_empty() {
                true => runs.push(summary),
                false => runs.extend(summary.runs),
            }
        }
        let first = runs.first().ok_or_else(|| Error::Invalid {
            what: "the list of runs".to_owned(),
            cause: "it is empty; pass at least one".to_owned(),
        })?;
        for (number, run) in (1..).zip(&runs) {
            run.require_like(first, format!("run {number}"))?;
        }
        if runs.len() == 1 {
            return Ok(runs.remove(0));
        }

        let over_runs = |figure: fn(&Summary) -> Option<Stats>| {
            Stats::of_runs(&Vec::from_iter(runs.iter().filter_map(figure)))
        };
        let by_path = paths_of_runs(&runs);
        let mut paths = Vec::from_iter(by_path.values().filter_map(|runs| combine_path(runs)));
        sort_paths(&mut paths);
        let wrong_times = BTreeSet::from_iter(runs.iter().flat_map(|run| &run.wrong_times));
        Ok(Self {
            devices: first.devices.clone(),
            wrong_times: wrong_times.into_iter().cloned().collect(),
            left_out: (runs.iter().map(|run| run.left_out)).fold(LeftOut::default(), LeftOut::plus),
            is_unfinished: runs.iter().any(|run| run.is_unfinished),
            is_format_1: first.is_format_1,
            submits_per_frame: first.submits_per_frame,
            bottlenecks: (runs.iter().map(|run| run.bottlenecks))
                .fold(Bottlenecks::default(), Bottlenecks::plus),
            gpu_time: over_runs(|run| run.gpu_time),
            zoned_time: over_runs(|run| run.zoned_time),
            unzoned: combine_path(&Vec::from_iter(runs.iter().filter_map(Summary::unzoned))),
            work: (runs.iter().filter_map(|run| run.work)).reduce(WorkRange::union),
            paths,
            runs,
        })
    }

    /// The runs that were [combined](Self::combine), in their order, or else this one alone.
    pub fn runs(&self) -> &[Summary] {
        match self.runs.is_empty() {
            true => std::slice::from_ref(self),
            false => &self.runs,
        }
    }

    fn require_like(&self, first: &Summary, what: String) -> Result<(), Error> {
        self.measured(&what)?;
        let cause = if self.devices != first.devices {
            let [own, other] = [self, first].map(|run| run.devices.join(", "));
            let (own, other) = (OneLine(&own), OneLine(&other));
            format!("it is from {own}, and run 1 from {other}; combine the runs of one device")
        } else if self.is_format_1 != first.is_format_1 {
            "either it or run 1 has baseline format 1, which times zones only; record that one anew"
                .to_owned()
        } else if self.submits_per_frame != first.submits_per_frame {
            "its frames end at other submits than those of run 1; record them alike".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::Invalid { what, cause })
    }
}

/// For each path, its statistics in the runs that have it.
pub(super) fn paths_of_runs(runs: &[Summary]) -> FxHashMap<&str, Vec<&PathStats>> {
    let mut by_path = FxHashMap::<_, Vec<_>>::default();
    for stats in runs.iter().flat_map(Summary::paths) {
        by_path.entry(stats.path()).or_default().push(stats);
    }
    by_path
}

fn combine_path(runs: &[&PathStats]) -> Option<PathStats> {
    Some(PathStats {
        path: runs.first()?.path.clone(),
        per_span: Stats::of_runs(&Vec::from_iter(runs.iter().map(|run| run.per_span)))?,
        per_frame: Stats::of_runs(&Vec::from_iter(runs.iter().map(|run| run.per_frame)))?,
        work: (runs.iter().filter_map(|run| run.work)).reduce(WorkRange::union),
    })
}
