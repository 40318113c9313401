//! Studies: what each zone, draw and dispatch really costs.
//!
//! One timestamp per edge cannot say what overlapping work costs, because the timestamps stop it
//! overlapping. A study measures one thing per frame while the application keeps running, and
//! merges the frames.
//!
//! ```no_run
//! use tracing_vulkan::study::{Metric, Request};
//!
//! # fn main() -> Result<(), tracing_vulkan::Error> {
//! # let (_, profiler) = tracing_vulkan::GpuLayer::builder().build();
//! # fn render_one_frame() {}
//! let mut study = profiler.study(Request::new().zones("frame/**"))?;
//! let results = loop {
//!     render_one_frame();
//!     if let Some(results) = study.poll() {
//!         break results?;
//!     }
//! };
//! for row in results.rows() {
//!     if let Ok(cost) = row.get(Metric::IDC) {
//!         println!("{} adds {:.0} ns", row.path(), cost.median());
//!     }
//! }
//! # Ok(())
//! # }
//! ```

mod attach;
mod buckets;
mod choice;
mod costs;
mod counters;
mod device;
mod frames;
mod handle;
mod metric;
mod observed;
mod pattern;
mod plan;
mod profiling_lock;
mod query_pool;
mod record;
mod reference;
mod rendering;
#[cfg(feature = "reports")]
pub(crate) mod report;
mod request;
mod resolve;
mod results;
mod run;
mod samples;
mod source;
mod statistics;
mod status;
mod survey;
mod table;

pub(crate) use attach::Studies;
pub use buckets::{Bucket, GroupBy};
#[cfg(feature = "_command")]
pub(crate) use handle::count_counters;
pub use handle::{Progress, Study};
pub(crate) use handle::{frames_needed, metrics, start};
pub use metric::{Metric, Unit};
#[cfg(feature = "reports")]
pub use report::ReportWriter;
pub use request::Request;
pub use results::{Gap, Measurement, Missing, Results, Row, RowKind};
