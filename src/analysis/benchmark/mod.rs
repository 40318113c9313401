//! Statistics over a run, and what can be asked of them.

mod accumulator;
mod baseline;
mod budget;
mod compare;
mod left_out;
mod stats;
mod summary;
#[cfg(test)]
mod tests;

pub(crate) use accumulator::{FrameStatus, StatsAccumulator};
pub use budget::Statistic;
pub use compare::{Change, Comparison, Tolerance, Verdict};
pub use stats::Stats;
pub use summary::{PathStats, Summary};
