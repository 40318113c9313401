//! Statistics over a run, and what can be asked of them.

mod baseline;
mod budget;
mod compare;
mod stats;
mod summary;
mod tally;
#[cfg(test)]
mod tests;

pub use budget::Statistic;
pub use compare::{Change, Comparison, Tolerance, Verdict};
pub use stats::Stats;
pub use summary::{PathStats, Summary};
pub(crate) use tally::{Standing, Tally};
