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
//!
//! The [manual](crate::manual::studies) explains the metrics, and has the main limits.
//!
//! # Frames that one repeat takes
//!
//! | For | Frames |
//! |---|---|
//! | Finding the zones, `time`, and the frame with and without zones | 2 |
//! | `epc` or `fpc` | 1 per level of nesting, and 1 if a render pass cannot be split |
//! | `fpc` or `idc` | 1 or 2 per row |
//! | Pipeline statistics | 1 |
//!
//! # Render passes
//!
//! For `epc` inside a pass, a study ends the pass and begins it again with its attachments stored
//! and loaded, which renders the same pixels. It does so for dynamic rendering in a primary, except
//! with:
//!
//! - a tile-based GPU, where a zone inside a pass has no `fpc` or `idc` either;
//! - multiview, suspending or resuming, or secondary contents;
//! - an extension struct on the pass or an attachment, or local read;
//! - load op `NONE`, or store op `NONE` on a writable attachment;
//! - a query, transform feedback or conditional rendering begun in the pass, or remapped attachments.
//!
//! There, and in a `VkRenderPass`, [`Row::render_pass_epc`] gives the whole pass's cost, unless the
//! pass is suspended.
//!
//! # Pipeline statistics
//!
//! | Metric | Counts |
//! |---|---|
//! | `input_vertices`, `input_primitives` | What input assembly read and put together |
//! | `vertex_invocations`, `fragment_invocations`, `compute_invocations` | Runs of each shader; a driver may add helper invocations |
//! | `clipping_invocations`, `clipping_primitives` | Primitives that reached and left clipping |
//! | `vertex_reuse` | `input_vertices` per vertex invocation |
//! | `fragments_per_pixel` | Fragment invocations per pixel of the render areas that it draws in |
//!
//! They need `pipelineStatisticsQuery` and `hostQueryReset`, which the profiler enables. A zone has
//! none if it holds mesh draws, unwatched work, a secondary that was not recorded anew, or draws
//! inside one of the application's own statistics queries, or if its command buffer is
//! `SIMULTANEOUS_USE`.
//!
//! # Rarer limits
//!
//! - A command buffer that was recorded before the study and has no zones is missing from the
//!   frame's time, and may show as a gap. Gaps below 5 µs are not listed.
//! - Each stage of a study stops waiting for a new recording after 8 frames that only replay old
//!   ones, and a note says so. It waits 240 frames if the old work is timed and has no zones.
//! - A command buffer that was recorded during a study keeps the study's barriers and split passes,
//!   and makes no zones, until it is recorded anew.
//! - Statistics and performance queries are read by the host. A command buffer that is submitted
//!   again within milliseconds of finishing loses that repeat.
//! - A label that crosses command buffers has no numbers in the later ones, nor has a zone that its
//!   end splits. Study the zones inside it.
//! - A study fails if one frame holds over 256 MiB of zones and fields. It leaves frames out, with a
//!   note, past 256 MiB that wait for the GPU, 128 MiB that wait for its thread, or 256 MiB in the
//!   frames that find the zones.
//! - A primary that ends in a suspended pass has no `idc`, and its frame has no time and no gaps.
//! - Secondaries whose root zones share a name are told apart by the order in which they are
//!   recorded. If threads change that order, a row may rest on fewer repeats, or say that frames
//!   differ. Give them distinct names with `gpu.name`.

mod attach;
mod buckets;
mod choice;
mod costs;
mod counters;
mod device;
mod frames;
mod handle;
mod inbox;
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
mod selected_source;
mod source;
mod statistics;
mod status;
mod survey;
mod table;

pub(crate) use attach::Studies;
pub use buckets::{Bucket, GroupBy};
#[cfg(feature = "nvperf")]
#[cfg_attr(not(unix), allow(unused_imports))]
pub(crate) use counters::release_at_exit as release_counters;
#[cfg(feature = "_command")]
pub(crate) use handle::count_counters;
pub use handle::{Progress, Study};
pub(crate) use handle::{frames_needed, metrics, start};
pub use metric::{Metric, Unit};
#[cfg(feature = "reports")]
pub use report::ReportWriter;
pub use request::Request;
pub use results::{Gap, Measurement, Missing, Results, Row, RowKind};
