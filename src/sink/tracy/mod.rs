//! Tracy: a GPU track for each queue, CPU zones, frame marks and a plot of each queue's delay.
//!
//! The process has one Tracy client, and its viewer forgets nothing. So source locations, tracks
//! and frame sets are shared by all profilers, and each is bounded.

mod client;
mod fit;
mod hook;
mod location;
mod track;

use std::sync::Arc;

use self::client::Client;
use self::hook::{Hook, Scope};
use self::track::TracySink;
use crate::builder::Builder;

impl Builder {
    /// Sends GPU zones, CPU spans and frame marks to Tracy.
    ///
    /// Each queue gets a GPU track, and a plot of the delay from submit to execution. Beside
    /// `tracing-tracy`, use [`tracy_gpu_only`](Self::tracy_gpu_only) instead.
    ///
    /// With the feature `tracy`, the client listens on loopback and holds nothing while no viewer
    /// is connected. With `tracy-custom` alone, the features of `tracy-client` decide that.
    ///
    /// ```
    /// use tracing_subscriber::prelude::*;
    ///
    /// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().tracy().build();
    /// tracing_subscriber::registry().with(layer).init();
    /// ```
    pub fn tracy(self) -> Self {
        self.with_tracy(Scope::Everything)
    }

    /// Like [`tracy`](Self::tracy), for a program that already sends its CPU zones to Tracy.
    ///
    /// No CPU span is forwarded. Frames are marked in a set named `Vulkan`, which leaves Tracy's
    /// main set to the program.
    ///
    /// ```
    /// use tracing_subscriber::prelude::*;
    ///
    /// let (layer, profiler) = tracing_vulkan::GpuLayer::builder().tracy_gpu_only().build();
    /// tracing_subscriber::registry()
    ///     .with(tracing_tracy::TracyLayer::default())
    ///     .with(layer)
    ///     .init();
    /// ```
    pub fn tracy_gpu_only(self) -> Self {
        self.with_tracy(Scope::GpuOnly)
    }

    fn with_tracy(self, scope: Scope) -> Self {
        // There is one client in a process, so a second sink would show every zone twice.
        if self.has_sink::<TracySink>() {
            return self;
        }
        let client = Client::start();
        self.sink(TracySink::new(client))
            .cpu_hook(Arc::new(Hook::new(client, scope)))
    }
}
