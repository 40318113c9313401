//! Answers from frames, with no viewer.
//!
//! [`Table`] prints one frame as a tree. The feature `reports` adds what a benchmark yields (a
//! `Summary`, and its `Comparison` with a baseline) and what a hitch capture holds (`Hitch`).

#[cfg(feature = "reports")]
mod benchmark;
#[cfg(feature = "reports")]
mod hitch;
#[cfg(feature = "reports")]
mod paths;
mod table;
pub(crate) mod text;

#[cfg(feature = "reports")]
pub use self::{
    benchmark::{Change, Comparison, PathStats, Statistic, Stats, Summary, Tolerance, Verdict},
    hitch::{Growth, Hitch},
};
#[cfg(feature = "reports")]
pub(crate) use self::{
    benchmark::{FrameStatus, History, StatsAccumulator, unzoned_time},
    hitch::{HitchDetector, HitchRules},
    paths::{PathTotals, last_step, steps},
};
pub use table::{Order, Table};
