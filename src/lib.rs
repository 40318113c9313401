//! A GPU profiler for Vulkan, driven by [`tracing`] spans.
//!
//! A span with a `gpu` field becomes a *zone*: the time that the GPU took for the commands recorded
//! in it. Set-up needs no call per frame:
//!
//! ```no_run
//! use ash::vk::{self, Handle};
//! use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
//! use tracing_vulkan::{Frame, GpuLayer};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let print = |frame: &Frame| println!("{:?}", frame.gpu_time());
//! let (layer, profiler) = GpuLayer::builder().sink(print).build();
//! tracing_subscriber::registry()
//!     .with(fmt::layer()) // prints the profiler's warnings
//!     .with(layer)
//!     .with(LevelFilter::INFO) // keeps `debug!` and `trace!` off
//!     .init();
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
//! The [`manual`] has a [tutorial](manual::tutorial), explains the [`gpu` field](manual::spans),
//! and helps if you [see no zones](manual::troubleshooting).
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
//! None is on by default. `tracy`, `tracy-custom` and `puffin` add those viewers. `reports` adds
//! benchmarks, hitch capture, Perfetto traces and report pages. `nvperf` adds NVIDIA's hardware
//! counters, and `watch-process` profiles [wgpu and Bevy](manual::libraries).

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
// The manual's snippets use these features.
#[cfg(any(
    all(doc, not(doctest)),
    all(
        doctest,
        feature = "tracy",
        feature = "puffin",
        feature = "reports",
        feature = "watch-process"
    )
))]
pub mod manual;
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

/// The version of `ash` that [`Profiler::watch`] takes. For `Entry::load`, depend on `ash`
/// yourself, as this crate leaves its feature `loaded` off.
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

#[cfg(all(doctest, feature = "tracy", feature = "watch-process"))]
#[doc = include_str!("../README.md")]
struct Readme;
