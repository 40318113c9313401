//! A GPU profiler for Vulkan, driven by [`tracing`] spans.
//!
//! A span with a `gpu` field becomes a GPU zone. Set-up is three lines, with no call per frame:
//!
//! ```no_run
//! use ash::vk::{self, Handle};
//! use tracing_subscriber::prelude::*;
//! use tracing_vulkan::{Frame, GpuLayer};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let print = |frame: &Frame| println!("{:?}", frame.gpu_time());
//! let (layer, profiler) = GpuLayer::builder().sink(print).build();
//! tracing_subscriber::registry().with(layer).init();
//! let entry = unsafe { profiler.watch(ash::Entry::load()?) };
//! // Create the instance and the device from `entry`.
//! # Ok(())
//! # }
//!
//! #[tracing::instrument(skip_all, fields(gpu = cmd.as_raw()))]
//! fn shadow_pass(device: &ash::Device, cmd: vk::CommandBuffer) {
//!     // Draw.
//! }
//! ```
//!
//! | Field | Meaning |
//! |---|---|
//! | `gpu = cmd.as_raw()`, `gpu = ?cmd` | The commands recorded into `cmd`, by any thread |
//! | `gpu = true` | The commands that this thread records, into whichever command buffer |
//! | `gpu = false`, or none | CPU only |
//! | `gpu.name = …`, `gpu.color = 0xRRGGBB` | A name known only at run time; a colour for viewers |
//!
//! # Where to look
//!
//! | For | See |
//! |---|---|
//! | Outputs, options and limits | [`Builder`] and [`sink`] |
//! | Ending frames, flushing, pausing | [`Profiler`] |
//! | Reading the times yourself | [`Frame`], [`Zone`] and [`analysis`] |
//! | Zones with no spans | [`Builder::auto_zones`] |
//! | Why a frame is slow | [`Frame::verdict`] and [`Frame::waits`] |
//! | Why a zone is missing | [`Health`] |
//! | What each zone and draw really costs | [`study`] |
//! | Where the GPU was when the device was lost | [`crash`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `tracy` | Tracy, on loopback only, holding nothing while no viewer is connected |
//! | `tracy-custom` | Tracy, with the features of `tracy-client` left to the application |
//! | `puffin` | puffin: live, to a file, and in the application |
//! | `reports` | Benchmarks, hitch captures, Perfetto traces, and the reports of studies |
//! | `nvperf` | NVIDIA's hardware counters in studies |
//! | `watch-process` | `Profiler::watch_process`, for `wgpu`, Bevy and whatever else loads Vulkan itself |

#![cfg_attr(docsrs, feature(doc_cfg))]
#![warn(unnameable_types)]

pub mod analysis;
mod builder;
#[cfg(feature = "_command")]
#[doc(hidden)]
pub mod command;
pub mod crash;
mod engine;
mod files;
mod frontend;
mod model;
mod profiler;
#[cfg(feature = "reports")]
mod report;
mod settings;
pub mod sink;
pub mod study;
#[cfg(feature = "_testkit")]
#[doc(hidden)]
pub mod testing;

/// The version of `ash` that [`Profiler::watch`] takes.
#[doc(no_inline)]
pub use ash;
pub use builder::Builder;
pub use engine::frames::NextFrame;
pub use engine::intercept::unwatched;
pub use engine::options::AutoZones;
pub use frontend::spans::{GpuLayer, add_work};
pub use model::{
    Bottleneck, DeviceSupport, Error, ErrorKind, Frame, FrameBuilder, FrameVerdict, GapCause,
    Health, LossReason, Mark, Notice, NoticeKind, Queue, QueueGap, QueueId, QueueKind, SinkError,
    SpanId, Submission, Value, Wait, WaitKind, Work, Zone, ZoneBuilder,
};
pub use profiler::Profiler;
pub use sink::Sink;

#[cfg(all(doctest, feature = "tracy-custom"))]
#[doc = include_str!("../README.md")]
struct Readme;
