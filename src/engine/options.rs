//! What the builder chose, fixed for the life of a profiler.

use std::time::Duration;

use super::time::HostClock;

/// Whether the crate was compiled with `TRACING_VULKAN_OFF=1`.
pub(crate) const COMPILED_OUT: bool = match option_env!("TRACING_VULKAN_OFF") {
    Some(value) => !matches!(value.as_bytes(), b"" | b"0"),
    None => false,
};

/// Which commands get [zones of their own](crate::Builder::auto_zones). `true` means `Passes`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AutoZones {
    /// None.
    #[default]
    Off,
    /// Each render pass, and each run of dispatches, ray traces or copies between barriers. A run also
    /// ends at a render pass, and with its command buffer.
    Passes,
    /// Each render pass, and each stretch of commands that use one pipeline.
    Pipelines,
    /// Each render pass, and each draw, dispatch or copy.
    Commands,
}

impl From<bool> for AutoZones {
    fn from(on: bool) -> Self {
        if on { Self::Passes } else { Self::Off }
    }
}

/// The engine's options. The `Builder` method of each name explains it.
#[derive(Clone, Debug)]
pub(crate) struct Options {
    pub write_labels: bool,
    pub label_zones: bool,
    pub auto_zones: AutoZones,
    pub submits_per_frame: u32,
    pub all_spans: bool,
    pub zone_spans: Vec<String>,
    pub name_fields: Vec<String>,
    pub stall_timeout: Duration,
    pub flush_timeout: Duration,
    pub max_queries: usize,
    pub max_queued_frames: usize,
    pub max_depth: usize,
    pub max_names: usize,
    pub max_field_len: usize,
    pub clock: HostClock,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            write_labels: true,
            label_zones: false,
            auto_zones: AutoZones::Off,
            submits_per_frame: 0,
            all_spans: false,
            zone_spans: Vec::new(),
            name_fields: Vec::new(),
            stall_timeout: Duration::from_secs(2),
            flush_timeout: Duration::from_secs(10),
            max_queries: 1 << 22,
            max_queued_frames: 4096,
            max_depth: 4096,
            max_names: 16_384,
            max_field_len: 65_536,
            clock: HostClock::default(),
        }
    }
}
