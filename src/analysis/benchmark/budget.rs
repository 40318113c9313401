//! Fixed limits on a run's times.

use std::time::Duration;

use super::left_out::require_all_data;
use super::{Stats, Summary};
use crate::model::{Error, OneLine};

/// Which figure of a [`Stats`] a budget limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Statistic {
    /// [`Stats::mean`]
    Mean,
    /// [`Stats::min`]
    Min,
    /// [`Stats::median`]
    Median,
    /// [`Stats::p95`]
    P95,
    /// [`Stats::p99`]
    P99,
    /// [`Stats::max`]
    Max,
}

impl Statistic {
    fn check(self, of: &str, stats: &Stats, budget: Duration) -> Result<(), Error> {
        let (name, time) = match self {
            Self::Mean => ("mean", stats.mean()),
            Self::Min => ("minimum", stats.min()),
            Self::Median => ("median", stats.median()),
            Self::P95 => ("p95", stats.p95()),
            Self::P99 => ("p99", stats.p99()),
            Self::Max => ("maximum", stats.max()),
        };
        if time <= budget {
            return Ok(());
        }
        let report = format!("the {name} of {of} is {time:?}, over its budget of {budget:?}");
        Err(Error::TooSlow { report })
    }
}

impl Summary {
    /// Checks the time [per span](super::PathStats::per_span) of one path against a budget.
    ///
    /// # Errors
    ///
    /// [`Error::TooSlow`] if it is over the budget, or the error of [`find`](Self::find).
    /// [`Error::Invalid`] if the run lacks data, such as lost zones, that could be over it.
    pub fn check_budget(
        &self,
        path: &str,
        statistic: Statistic,
        budget: Duration,
    ) -> Result<(), Error> {
        let found = self.find(path)?;
        let of = format!("`{}`", OneLine(found.path()));
        statistic.check(&of, found.per_span(), budget)?;
        let mut gaps = self.missing_data(false);
        gaps.extend(
            self.untimed_work()
                .filter(|_| self.unzoned() == Some(found)),
        );
        require_all_data("the run", &gaps)
    }

    /// Checks the frames' GPU time against a budget. That time lacks the command buffers that
    /// [could not be timed](crate::Frame::lost_command_buffers).
    ///
    /// If the frames are [single submits](crate::Builder::submits_per_frame) of very different
    /// lengths, a budget for their median holds for their mean too.
    ///
    /// # Errors
    ///
    /// [`Error::TooSlow`] if it is over the budget, or the error of [`gpu_time`](Self::gpu_time).
    /// [`Error::Invalid`] if the run lacks data, such as lost zones, that could be over it.
    pub fn check_frame_budget(&self, statistic: Statistic, budget: Duration) -> Result<(), Error> {
        if statistic == Statistic::Median && self.has_uneven_submits() {
            Statistic::Mean.check("the frame's GPU time", self.gpu_time()?, budget)?;
        }
        statistic.check("the frame's GPU time", self.gpu_time()?, budget)?;
        require_all_data("the run", &self.missing_data(false))
    }
}
