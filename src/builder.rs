//! Chooses sinks, options and limits.

#[cfg(feature = "reports")]
mod perfetto;
#[cfg(feature = "puffin")]
mod puffin;
#[cfg(feature = "tracy-custom")]
mod tracy;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::crash::{Breadcrumbs, CrashReports};
use crate::engine::extension::Extension;
use crate::engine::frames::{CpuHook, Sink};
use crate::engine::options::{AutoZones, Options};
use crate::engine::shared::{Outputs, ProfilerShared};
use crate::frontend::spans::GpuLayer;
use crate::profiler::{Parts, Profiler};
use crate::study::Studies;

/// Sets up a [`GpuLayer`] and its [`Profiler`].
///
/// ```
/// use tracing_vulkan::{Frame, GpuLayer};
///
/// let (layer, profiler) = GpuLayer::builder()
///     .sink(|frame: &Frame| println!("{:?}", frame.gpu_time()))
///     .label_zones(true)
///     .build();
/// ```
#[derive(Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    pub(crate) options: Options,
    pub(crate) breadcrumbs: Option<Breadcrumbs>,
    pub(crate) performance_queries: bool,
    outputs: Outputs,
    pub(crate) on_built: Vec<OnBuilt>,
}

/// Starts something that steers the profiler.
type OnBuilt = Box<dyn FnOnce(&Profiler) + Send>;

impl GpuLayer {
    /// Starts a layer with no sinks and the default options.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Builder {
    /// Adds a sink. Each has its own thread and its own bounded queue.
    pub fn sink<S: Sink>(mut self, sink: S) -> Self {
        self.outputs
            .sinks
            .push((std::any::type_name::<S>(), Box::new(sink)));
        self
    }

    /// Whether a sink of this type has been added.
    #[allow(dead_code, reason = "only outputs behind features ask")]
    pub(crate) fn has_sink<S: Sink>(&self) -> bool {
        self.outputs
            .sinks
            .iter()
            .any(|(name, _)| *name == std::any::type_name::<S>())
    }

    /// Adds an output's other half, which sees CPU spans and frame ends.
    #[allow(dead_code, reason = "only outputs behind features show CPU spans")]
    pub(crate) fn cpu_hook(mut self, hook: Arc<dyn CpuHook>) -> Self {
        self.outputs.hooks.push(hook);
        self
    }

    /// Whether each zone is also a debug-utils label, for RenderDoc and Nsight. On by default.
    pub fn write_labels(mut self, on: bool) -> Self {
        self.options.write_labels = on;
        self
    }

    /// Whether the application's own debug-utils labels make zones. Off by default.
    pub fn label_zones(mut self, on: bool) -> Self {
        self.options.label_zones = on;
        self
    }

    /// Whether the commands themselves make zones, and how fine. Off by default.
    ///
    /// They lie inside the zones of spans and labels, and are named after their pipelines and
    /// render targets. Their [target](crate::Zone::target) is `vulkan`.
    ///
    /// ```
    /// use tracing_vulkan::{AutoZones, GpuLayer};
    ///
    /// let passes = GpuLayer::builder().auto_zones(true);
    /// let finer = GpuLayer::builder().auto_zones(AutoZones::Pipelines);
    /// ```
    pub fn auto_zones(mut self, zones: impl Into<AutoZones>) -> Self {
        self.options.auto_zones = zones.into();
        self
    }

    /// Whether each submit ends a frame, in a program that has no frames of its own. Off by default.
    ///
    /// That stops once the program presents, or ends a frame in any other way. A benchmark then
    /// starts anew.
    pub fn submit_frames(mut self, on: bool) -> Self {
        self.options.submit_frames = on;
        self
    }

    /// Whether a span with no `gpu` value counts as `gpu = true`. Off by default.
    ///
    /// A span opts out with `gpu = false`.
    pub fn all_spans(mut self, on: bool) -> Self {
        self.options.all_spans = on;
        self
    }

    /// Like [`all_spans`](Self::all_spans), for only the spans that a pattern fits.
    ///
    /// A pattern is a span's name, or its target, or a module above that. One that starts with `-`
    /// leaves spans out, and the last that fits a span decides. If the first starts with `-`, all
    /// other spans count.
    ///
    /// ```
    /// let builder = tracing_vulkan::GpuLayer::builder().zone_spans(["vk_graph", "-submit"]);
    /// ```
    pub fn zone_spans(mut self, patterns: impl IntoIterator<Item: Into<String>>) -> Self {
        self.options.zone_spans = patterns.into_iter().map(Into::into).collect();
        self
    }

    /// Names a span that has no `gpu.name` after the first of these fields that it has.
    ///
    /// ```
    /// let builder = tracing_vulkan::GpuLayer::builder().name_fields(["tag", "system"]);
    /// ```
    pub fn name_fields(mut self, fields: impl IntoIterator<Item: Into<String>>) -> Self {
        self.options.name_fields = fields.into_iter().map(Into::into).collect();
        self
    }

    /// Whether devices are created with `VK_KHR_performance_query`, through which studies take
    /// hardware counters on AMD, Intel and others. Off by default, as it changes how some drivers run.
    pub fn performance_queries(mut self, on: bool) -> Self {
        self.performance_queries = on;
        self
    }

    /// Turns on crash breadcrumbs. They work while timing is paused too.
    pub fn breadcrumbs(mut self, breadcrumbs: Breadcrumbs) -> Self {
        self.breadcrumbs = Some(breadcrumbs);
        self
    }

    /// How long an ended frame waits for a submission that has not finished. The default is 2 s.
    ///
    /// The zones of that submission then arrive in a later frame, marked late.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.options.stall_timeout = timeout;
        self
    }

    /// How long `flush`, `vkDestroyDevice` and the end of the process wait for the GPU and the sinks.
    /// The default is 10 s.
    ///
    /// The last two also give running work a moment to finish, and so can take a little longer.
    pub fn flush_timeout(mut self, timeout: Duration) -> Self {
        self.options.flush_timeout = timeout;
        self
    }

    /// Limits each device's queries in flight, rounded up to a multiple of 64. The default is
    /// 4,194,304.
    pub fn max_queries(mut self, queries: usize) -> Self {
        self.options.max_queries = queries;
        self
    }

    /// Limits the frames that wait for one sink. The default is 4,096. They never hold more than
    /// 256 MiB.
    pub fn max_queued_frames(mut self, frames: usize) -> Self {
        self.options.max_queued_frames = frames;
        self
    }

    /// Limits how many zones may nest. The default is 4,096.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.options.max_depth = depth;
        self
    }

    /// Limits each device's distinct run-time names. The default is 16,384.
    ///
    /// A name makes room for another once 64 frames have gone without it.
    pub fn max_names(mut self, names: usize) -> Self {
        self.options.max_names = names;
        self
    }

    /// Limits the bytes in one text field or run-time name. The default is 65,536.
    pub fn max_field_len(mut self, bytes: usize) -> Self {
        self.options.max_field_len = bytes;
        self
    }

    /// Builds the layer, to add to a subscriber, and the handle that controls it.
    pub fn build(self) -> (GpuLayer, Profiler) {
        let studies = Studies::new(self.performance_queries);
        let crash_reports = self.breadcrumbs.map(CrashReports::new);
        // Breadcrumbs come first, so that a marker stands before a study's timestamps and barriers.
        let mut extensions = Vec::<Arc<dyn Extension>>::new();
        extensions.extend(crash_reports.clone().map(|reports| reports as _));
        extensions.push(studies.clone());
        let shared = ProfilerShared::start(self.options, self.outputs, extensions);
        #[cfg(unix)]
        if !crate::engine::options::COMPILED_OUT {
            crate::engine::intercept::fork::arm();
            crate::engine::intercept::exit::add_profiler(&shared);
        }
        let layer = GpuLayer::new(shared.clone());
        let profiler = Profiler::new(Parts {
            shared,
            studies,
            crash_reports,
        });
        self.on_built.into_iter().for_each(|start| start(&profiler));
        (layer, profiler)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("options", &self.options)
            .field("breadcrumbs", &self.breadcrumbs)
            .field("performance_queries", &self.performance_queries)
            .finish_non_exhaustive()
    }
}
