//! Hardware counters.

mod performance_query;

use std::sync::Arc;

use super::source::Source;
use crate::vulkan::Gpu;

/// The options of a request that only counter sources read.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    /// A source is opened for this even if none of its metrics is asked for.
    pub locks_clocks: bool,
}

/// The device's source of hardware counters, or why it has none, with the remedy.
pub(super) fn open(gpu: &Arc<Gpu>, _: &Settings) -> Result<Box<dyn Source>, String> {
    performance_query::open(gpu)
}
