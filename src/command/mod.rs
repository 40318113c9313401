//! Not API: what `crates/cli` and `crates/layer` need of this crate. They are built with it.

mod files;
mod layer;

pub use crate::analysis::text::ms;
pub use crate::settings::protocol::{
    BASELINE, EXIT, LOCK, PLAN, PROCESSES, Plan, RECENT, RUN_VARIABLE, STATUS, Status, WARM_UP,
};
pub use files::{ENABLE, LAYER, RunDirectory, TEMPORARY_VARIABLE, write_layer};
pub use layer::negotiate;

use crate::analysis::Summary;
use crate::model::{DeviceSupport, OneLine};
use crate::profiler::Profiler;

/// Escapes what could steer a terminal.
pub fn one_line(text: &str) -> String {
    OneLine(text).to_string()
}

/// The lines below a summary's table.
pub fn remarks(summary: &Summary) -> Vec<String> {
    summary.notes()
}

/// The known faults of a device's driver and layers, other than wrong times.
pub fn limits(device: &DeviceSupport) -> &[&'static str] {
    &device.limits
}

/// How many hardware counters the profiler's device has.
///
/// # Errors
///
/// Why it has none.
pub fn counters(profiler: &Profiler) -> Result<usize, String> {
    crate::study::count_counters(&profiler.parts().studies)
}

/// Several failed checks as one.
pub fn failure(report: String) -> crate::Error {
    crate::Error::TooSlow { report }
}
