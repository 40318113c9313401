//! Crash breadcrumbs: when the device is lost, which span was the GPU in?
//!
//! Each zone leaves a breadcrumb at its start and at its end. When a Vulkan call meets
//! `VK_ERROR_DEVICE_LOST`, the breadcrumbs become a [`Report`] before that call returns.
//!
//! ```
//! use tracing_vulkan::GpuLayer;
//! use tracing_vulkan::crash::Breadcrumbs;
//!
//! let breadcrumbs = Breadcrumbs::new().depth(3).file("gpu-crash.txt");
//! let (layer, profiler) = GpuLayer::builder().breadcrumbs(breadcrumbs).build();
//! ```

mod attach;
mod fault;
mod history;
mod listing;
mod log;
mod markers;
mod monitor;
mod progress;
mod report;
mod settings;
mod text;
mod watchdog;

pub use markers::Mechanism;
pub(crate) use monitor::CrashReports;
pub use report::{Cause, Fault, QueueReport, Report, State, SubmissionReport, ZoneReport};
pub use settings::Breadcrumbs;
