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
    ///
    /// # Limits
    ///
    /// The [manual](crate::manual::tracy#limits) has the common ones. Other sinks are not affected.
    ///
    /// - While a viewer is 64 MiB behind, CPU zones lose their fields and events are left out. The
    ///   exit waits 5 s for it. That bound does not hold while the program itself has a connection on
    ///   a port from 8086 to 8105.
    /// - A CPU zone's fields are sent when its span is left, so an open zone has none. After a
    ///   `gpu.name` is recorded in mid-span, statistics still count the zone under its first name.
    /// - A process has 8,192 source locations for run-time names and colours. After that, a new one
    ///   shows as its span's own name, or as `label`. It has 4,096 more for GPU zones whose colour is
    ///   inherited or comes from the name; further ones are dark red. Names are cut at 1,024 bytes.
    /// - A process has 128 GPU tracks. A queue takes over the track of a destroyed one with the same
    ///   name. When all are taken it shares an idle one, which is then named `several queues`. A track
    ///   follows 15 changes of its queue's name.
    /// - Tracy keeps 256 threads' names. After that, a thread that ends before the viewer has asked
    ///   for its name shows as a number.
    /// - Except on Windows, Tracy keeps memory for each thread that has sent a field or an event. Once
    ///   256 of those have ended, a new thread sends neither for its first 30 s.
    /// - Tracy's client can crash a forked child that calls `exit`. With glibc the crate prevents that.
    /// - A viewer can crash if it takes over from another while the sink's thread is suspended in the
    ///   middle of a tree of zones. The thread must stand still for the whole change, about 20 ms.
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
