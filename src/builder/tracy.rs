//! Adds the Tracy output to a [`Builder`].

use super::Builder;
use crate::sink::tracy::{self, Coverage, TracySink};

impl Builder {
    /// Sends GPU zones, CPU spans, events and frame boundaries to Tracy.
    ///
    /// Each queue gets a GPU track, and a plot of the delay from submit to execution. The
    /// profiler's notices and losses are messages. Beside `tracing-tracy`, use
    /// [`tracy_gpu_only`](Self::tracy_gpu_only) instead.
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
        self.with_tracy(Coverage::Everything)
    }

    /// Like [`tracy`](Self::tracy), for a program that already sends its CPU zones to Tracy.
    ///
    /// No CPU span or event is forwarded. Frames go into a set named `Vulkan`, which leaves
    /// Tracy's main set to the program.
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
        self.with_tracy(Coverage::GpuOnly)
    }

    fn with_tracy(mut self, coverage: Coverage) -> Self {
        // There is one client in a process, so a second sink would show every zone twice.
        if self.has_sink::<TracySink>() {
            return self;
        }
        if tracy::is_inherited() {
            self.outputs.on_start.push(tracy::tell_of_fork);
            return self;
        }
        let (sink, hook) = tracy::start(coverage);
        self.outputs.on_start.push(tracy::send_notices);
        self.outputs.on_start.push(tracy::check_versions);
        self.outputs.on_start.push(tracy::check_port);
        self.sink(sink).cpu_hook(hook)
    }
}
