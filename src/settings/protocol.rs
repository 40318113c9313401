//! The files through which the command `tracing-vulkan` and the processes that it profiles talk.
//!
//! They lie in a private directory. Each process that uses Vulkan adds a directory of its own there.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};

/// Holds the private directory's path.
pub const RUN_VARIABLE: &str = "TRACING_VULKAN_RUN";
/// The [`Plan`]. A program may have another release of the crate inside, which must not take a plan
/// of another meaning, so change this name with any of these files.
pub const PLAN: &str = "plan-2.json";
/// The baseline that the settings name.
pub const BASELINE: &str = "baseline.json";
/// Once it exists, every process flushes and ends.
pub const EXIT: &str = "exit";
/// The directory of the processes' directories.
pub const PROCESSES: &str = "processes";

/// A process holds a lock on this file while it lives.
pub const LOCK: &str = "lock";
/// Its [`Status`].
pub const STATUS: &str = "status.json";
/// The newest summary of `table-every`. The command removes it.
pub const RECENT: &str = "recent.json";
/// A benchmark of the warm-up alone, for a program that ends during that.
pub const WARM_UP: &str = "warm-up";

/// What each process is to do.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// As in `TRACING_VULKAN`. Their paths mean a directory in `out` with the process's name.
    pub settings: String,
    /// The patterns of a study's zones. They may hold any text, which a list in `settings` cannot.
    pub study_zones: Vec<String>,
    /// The names of its further metrics.
    pub study_metrics: Vec<String>,
    /// Where the results go.
    pub out: OsString,
}

/// What one process has done so far.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// Its executable's name.
    pub program: String,
    /// Its id.
    pub id: u32,
    /// Why it is not profiled.
    pub error: Option<String>,
    /// Whether it has created a device.
    pub has_device: bool,
    /// Whether it has submitted work.
    pub has_work: bool,
    /// The time of all that work.
    pub gpu_seconds: f64,
    /// Its whole frames, with those of the warm-up.
    pub frames: u64,
    /// What ends them, as the end of a sentence.
    pub frames_end_at: Option<String>,
    /// Its losses, and the notices that the layer has not printed itself.
    pub warnings: Vec<String>,
    /// Whether it has run for as long as `exit-after` says.
    pub has_reached_limit: bool,
    /// Whether the profiler has ended it.
    pub was_ended: bool,
    /// The frames that its study has measured, and how many it needs.
    pub study_progress: Option<(usize, Option<usize>)>,
    /// The table of its study, or why there is none.
    pub study: Option<Result<String, String>>,
}
