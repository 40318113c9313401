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
///
/// # Fixed limits
///
/// Beside the limits that its methods set, there are these:
///
/// | Limit | Past it |
/// |---|---|
/// | 1,000 calls of `watch` in a process | The entry is returned unchanged, with a `NotWatched` notice |
/// | 256 MiB in one device's recordings, or 128 MiB of fields in one recording or submission | Those submissions' zones are lost, as `MemoryLimit` |
/// | 256 MiB of frames waiting for the GPU | They go out, and its zones arrive late |
/// | 256 MiB of frames waiting for one sink | Further frames skip that sink, as `SinkBehind` |
/// | Half the counter's wrap from a submit to its completion: 34 s at 36 bits and 1 ns, 2.1 s at 32 bits | The submission's zones are lost, as `InvalidTimestamps` |
/// | 1,024 marks between two commands | Further ones are counted in `Health::lost_marks` |
/// | 65,536 queries on a MoltenVK device, which is half of what Metal gives a process | Zones are lost as `QueryLimit`, with an `Unsupported` notice |
/// | 64 MiB of submits and frames waiting for a study's thread, apart from their zones | Further ones are dropped, and the study fails once its thread runs again |
/// | 4,096 queues in a Perfetto trace | Those still in use go on in new tracks |
/// | 128 notices of one kind, of 4 KiB each; 1 MiB of warnings for a blocked subscriber | Further ones are only counted |
/// | 1,048,576 zones, marks, batches and gaps, or 64 MiB of fields, in one open frame | The frame ends, marked partial |
#[derive(Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct Builder {
    pub(crate) options: Options,
    pub(crate) breadcrumbs: Option<Breadcrumbs>,
    pub(crate) performance_queries: bool,
    outputs: Outputs,
    pub(crate) on_built: Vec<OnBuilt>,
}

/// Runs at the end of `build`, for a setting that needs the finished profiler.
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
    ///
    /// - A label's zone has no target, level, file or line. Queue labels make no zones.
    /// - A label that crosses command buffers has a zone in each, until its frame ends. Tables and
    ///   viewers show those as one where they adjoin. It lies inside the spans that the recording
    ///   thread entered before the label began, and around all others.
    /// - A span and a label with the same name, one directly inside the other, make one zone.
    pub fn label_zones(mut self, on: bool) -> Self {
        self.options.label_zones = on;
        self
    }

    /// Whether the commands themselves make zones, and how fine. Off by default.
    ///
    /// They lie inside the zones of spans and labels, and are named after their pipelines and
    /// render targets. Their [target](crate::Zone::target) is `vulkan`.
    ///
    /// - A zone includes the barriers that follow it. A span that starts inside a render pass lies
    ///   inside the pass's zone. On a tile-based GPU, passes stay whole at every level.
    /// - A pipeline with no debug name goes by its fragment shader, or else its first one: the
    ///   module's debug name and its entry point. If that is only `main` or the like, it goes by the
    ///   source file or the first resources that the SPIR-V names, or else by a hash.
    /// - A name with no debug name in it starts with the command buffer's, as in `upload: copy`.
    /// - A number at the end of a target's or a command buffer's name is dropped, so `swapchain 0`
    ///   and `swapchain 1` are one. Past `max_names`, a zone is called `render pass` or `commands`.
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

    /// Ends a frame after every so many submits that have work, in a program that has no frames of
    /// its own. The default is 0, which ends none.
    ///
    /// That stops once the program presents, or ends a frame in any other way. A benchmark then
    /// starts anew.
    pub fn submits_per_frame(mut self, submits: u32) -> Self {
        self.options.submits_per_frame = submits;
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
    ///
    /// This has run only on a simulated driver. The default counters are whichever of these the
    /// driver has, or else its first eight:
    ///
    /// | Meaning | Names |
    /// |---|---|
    /// | Units, for the busiest one | `VALU Busy`, `SALU Busy`, `EU Active`, `XVE Active`, `Sampler Busy`, `Samplers Busy` |
    /// | Memory traffic | `VRAM read size`, `VRAM write size`, `GTI Read Throughput`, `GTI Write Throughput` |
    /// | Others | `Instructions`, `GPU active cycles`, `GPU Core Clocks`, names that end in `cache hit ratio` |
    ///
    /// A request is split into sets that the driver can take in one pass, and each set takes one
    /// frame per repeat. Counts of nested zones add up. Percentages, rates and ratios are averaged by
    /// time. A value has a caveat if its counter slows the GPU down, or if another queue overlapped
    /// and the driver says that this disturbs it.
    ///
    /// | Counter's scope | What is measured |
    /// |---|---|
    /// | Command | Every zone, also inside render passes. What a pass does as it begins and ends (loads, clears, resolves and stores) is left out. |
    /// | Render pass | Zones that start and end outside render passes. Their passes must have one subpass, inline contents and no suspension. |
    /// | Command buffer | Nothing; a note names these counters. The query must be a buffer's first and last command (VUIDs 03224, 03227) and may not enclose `vkCmdExecuteCommands` (07594), and the profiler cannot know at the start whether that call will come. |
    ///
    /// A study waits up to one second for the device's profiling lock, and without it takes only the
    /// other metrics. The lock outlasts the study until each command buffer with counter queries is
    /// reset or freed, or has finished its one run if it is a `ONE_TIME_SUBMIT` primary.
    ///
    /// These get a reason in place of a number:
    ///
    /// - Zones in `SIMULTANEOUS_USE` buffers, in secondaries without `ONE_TIME_SUBMIT`, or on a queue
    ///   family that lacks the counter.
    /// - Zones past 8,192 queries for one set and family, over all repeats. A zone takes a query for
    ///   each stretch between its children.
    /// - A set, while a command buffer that was recorded for an earlier set is neither submitted nor
    ///   reset.
    /// - A counter that needs several passes by itself.
    /// - All counters, on a device without `hostQueryReset`, or once the application creates a
    ///   performance query pool of its own.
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
    ///
    /// A recording takes queries in blocks of 64, and keeps them until it is reset, recorded anew or
    /// freed. In a multiview pass a timestamp uses one query for each view. Once three quarters are in
    /// use, command buffers without zones are no longer timed.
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
        if !crate::engine::options::COMPILED_OUT {
            #[cfg(unix)]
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
