//! What a study can measure.

use std::fmt;

/// What a metric's numbers count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Time.
    Nanoseconds,
    /// Events, such as invocations or instructions.
    Count,
    /// Memory traffic.
    Bytes,
    /// Clock cycles.
    Cycles,
    /// A share, from 0 to 100.
    Percent,
    /// One count divided by another.
    Ratio,
    /// A rate or a level, such as watts, by its symbol.
    Other(&'static str),
}

impl Unit {
    /// Whether the values of several zones add up. If not, they are averaged by time.
    pub(crate) fn is_additive(self) -> bool {
        matches!(
            self,
            Self::Nanoseconds | Self::Count | Self::Bytes | Self::Cycles
        )
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nanoseconds => "ns",
            Self::Count => "count",
            Self::Bytes => "bytes",
            Self::Cycles => "cycles",
            Self::Percent => "%",
            Self::Ratio => "ratio",
            Self::Other(symbol) => symbol,
        })
    }
}

/// What a hardware counter says about a bottleneck.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// The throughput of this hardware unit as a share of its peak, and what to try if it leads.
    Throughput {
        unit: &'static str,
        advice: &'static str,
    },
    BytesRead,
    BytesWritten,
}

/// Something that a study can measure for each zone. [`Profiler::metrics`] lists a device's.
///
/// [`Profiler::metrics`]: crate::Profiler::metrics
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metric {
    pub(crate) name: String,
    pub(crate) unit: Unit,
    pub(crate) description: String,
    pub(crate) role: Role,
}

impl Metric {
    /// A zone's duration with every zone timed, as ordinary profiling shows it.
    pub const TIME: &str = "time";
    /// Empty-pipeline cost: the work alone, with the pipe drained before and after it.
    pub const EPC: &str = "epc";
    /// Full-pipeline cost: from its start to its end, with its neighbours in flight.
    pub const FPC: &str = "fpc";
    /// Incremental cost: how much later the work so far ends because of it.
    pub const IDC: &str = "idc";

    pub(crate) fn new(name: &str, unit: Unit, description: &str) -> Self {
        Self {
            name: name.to_owned(),
            unit,
            description: description.to_owned(),
            role: Role::Plain,
        }
    }

    /// The name by which a request picks it, and a row gives it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its numbers count.
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// One line that explains it.
    pub fn description(&self) -> &str {
        &self.description
    }
}
