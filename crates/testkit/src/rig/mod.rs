//! Vulkan boilerplate for a real driver.
//!
//! ```
//! # use ash::vk::Handle;
//! # use testkit::rig::{Rig, tree};
//! # use tracing::info_span;
//! let rig = Rig::new();
//! let cmd = rig.record(|cmd| {
//!     let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
//!     info_span!("shadow", gpu = true).in_scope(|| rig.work(cmd));
//! });
//! rig.run(&[cmd]);
//! assert_eq!(tree(&rig.frame()), "frame(shadow)");
//! ```
//!
//! A [`Gpu`] is an instance and a device, from any entry. A [`Capture`] is a profiler with a
//! subscriber on this thread, which collects frames and warnings. A [`Rig`] is both.
//!
//! Objects are plain handles that live until their `Gpu` is dropped. Most functions are safe to
//! call although Vulkan is not: they trust the caller to pass this `Gpu`'s handles in a legal
//! order, and the validation layer holds tests to that. The `SAFETY` comments call this the rig's
//! contract.

mod canvas;
mod commands;
mod compute;
mod config;
mod gpu;
mod memory;
mod pipeline;
mod submit;
#[cfg(feature = "watch-process")]
pub mod through_layer;
mod tree;
mod turn;
mod validation;

use std::ops::Deref;

use tracing_vulkan::{Builder, Frame, GpuLayer, Profiler};

use crate::Capture;

pub use canvas::{Canvas, CanvasConfig, Contents, TRIANGLE};
pub use commands::Usage;
pub use compute::{Compute, Spinner, spirv};
pub use config::Config;
pub use gpu::{Gpu, Queue, load};
pub use memory::{Buffer, Image};
pub use pipeline::{Depth, PipelineConfig};
pub use submit::{Pending, Submit, Via};
pub use tree::{tree, zone};

/// A watched [`Gpu`] and the [`Capture`] that watches it.
pub struct Rig {
    // First, so that the subscriber still listens while the device is destroyed.
    pub gpu: Gpu,
    pub capture: Capture,
}

impl Rig {
    /// The default profiler on the default device.
    pub fn new() -> Self {
        Self::with(GpuLayer::builder())
    }

    /// The given profiler on the default device.
    pub fn with(builder: Builder) -> Self {
        Self::on(Capture::new(builder), &Config::default())
    }

    /// Any capture on any device.
    pub fn on(capture: Capture, config: &Config) -> Self {
        let gpu = Gpu::new(capture.watch(load()), config);
        Self { gpu, capture }
    }

    pub fn profiler(&self) -> &Profiler {
        &self.capture.profiler
    }

    /// See [`Capture::frame`].
    #[track_caller]
    pub fn frame(&self) -> Frame {
        self.capture.frame()
    }

    /// See [`Capture::take_flushed`].
    #[track_caller]
    pub fn frames(&self) -> Vec<Frame> {
        self.capture.take_flushed()
    }

    /// Ends the frame, and returns its tree. Fails if any zone has been lost so far.
    #[track_caller]
    pub fn tree(&self) -> String {
        let frame = self.frame();
        self.capture.assert_no_loss();
        tree(&frame)
    }
}

impl Deref for Rig {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        &self.gpu
    }
}
