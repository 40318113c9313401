//! Statistics over a run, and what can be asked of them.

mod accumulator;
mod baseline;
mod bottlenecks;
mod budget;
mod change;
mod checks;
mod compare;
mod history;
mod left_out;
mod noise;
mod runs;
mod series;
mod stats;
mod stored;
mod student;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;
mod work;

pub(crate) use accumulator::{FrameStatus, StatsAccumulator, unzoned_time};
pub use budget::Statistic;
pub use change::Change;
pub use compare::Comparison;
pub(crate) use history::History;
pub use stats::Stats;
pub use summary::{PathStats, Summary};
pub use verdict::{Tolerance, Verdict};
