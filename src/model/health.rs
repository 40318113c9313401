//! Losses, likely mistakes, and what each device supports.

use std::collections::BTreeMap;
use std::fmt;

macro_rules! loss_reasons {
    ($($(#[$note:meta])* $name:ident: $cause:literal, $remedy:literal;)*) => {
        /// Why a zone was lost.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum LossReason {
            $(#[doc = concat!("Lost because ", $cause, ".")] $(#[$note])* $name,)*
        }

        impl LossReason {
            /// What to do about it.
            pub fn remedy(self) -> &'static str {
                match self {
                    $(Self::$name => $remedy,)*
                }
            }
        }

        impl fmt::Display for LossReason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self {
                    $(Self::$name => $cause,)*
                })
            }
        }
    };
}

loss_reasons! {
    UnknownCommandBuffer: "the `gpu` value names no known command buffer",
        "pass the raw handle of a command buffer that was allocated through the watched entry, or `skip(gpu)` an argument of that name";
    NoLegalPlace: "Vulkan allows no timestamp near the zone",
        "move the span into the secondary command buffer, or around the whole render pass";
    Protected: "a protected command buffer may hold no timestamp",
        "profile an unprotected build";
    NoTimestamps: "the queue cannot write or reset timestamps",
        "submit the work to a graphics or compute queue of a single device";
    SimultaneousUse: "runs of a `SIMULTANEOUS_USE` command buffer would share their queries",
        "drop the flag, or put the span around a primary on a family with one created queue";
    ResubmittedUnread: "the command buffer ran again before its results were read",
        "record it anew for each submit, or use a graphics or compute queue";
    ///
    /// This no longer occurs: such a span gets its zone in the next timed recording.
    EnteredUntimed: "the span was entered during an untimed recording, and outlived it",
        "enter the span once for each recording";
    ///
    /// A result that lags the end of its work is read again for up to 128 ms, except in a reusable
    /// command buffer.
    ResultUnavailable: "the driver gave no result for a timestamp",
        "run the validation layer, and report it to the driver's vendor";
    ///
    /// They are zero, run backwards, or do not fit between the submit and its completion.
    InvalidTimestamps: "the driver's timestamps cannot be right",
        "run the validation layer, and report it to the driver's vendor";
    DriverError: "a Vulkan call that the profiler needs failed",
        "see the notices in `Profiler::health`; memory may be short";
    SubmitFailed: "the submit failed",
        "handle the error that `vkQueueSubmit` returned";
    DeviceLost: "the device was lost",
        "turn on breadcrumbs to see which span the GPU was in";
    DeviceDestroyed: "the device was destroyed, or the process ended, before the work finished",
        "wait for the device to be idle first";
    QueryLimit: "too many queries were in flight",
        "use fewer zones, or raise `Builder::max_queries`";
    DepthLimit: "spans were nested too deeply",
        "nest less, or raise `Builder::max_depth`";
    NameLimit: "too many distinct names were in use",
        "move the changing part of `gpu.name` into a field, or raise `Builder::max_names`";
    FieldLimit: "a field or name was too long",
        "skip the field, or raise `Builder::max_field_len`";
    SinkBehind: "a sink fell too far behind",
        "make the sink faster, use shorter fields, or raise `Builder::max_queued_frames`";
    SinkFailed: "a sink failed or panicked",
        "see the notices in `Profiler::health`";
    Internal: "the profiler met a bug of its own",
        "report it, with the notices in `Profiler::health`";
    ///
    /// A thread's older entries of a span are dropped once entries with the same callsite and name
    /// are open from 4 different frames, or with any names from 16. Fewer forgotten guards than that
    /// cannot be told from spans that are meant to last.
    NeverExited: "the span was entered in frame after frame, and never left",
        "drop each guard that `Span::enter` returns; until this count rose, such a span was the parent of later zones";
    MemoryLimit: "recorded command buffers held too much of the profiler's memory",
        "use shorter fields, or keep fewer command buffers recorded and in flight";
}

/// What a [`Notice`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NoticeKind {
    /// `gpu` spans were entered while no watched device existed.
    NoWatchedDevice,
    /// A `gpu` callsite keeps being entered with nothing recorded.
    ///
    /// It is listed after 20 entries that made no zone.
    EmptyCallsite,
    /// `watch` returned its argument unchanged.
    NotWatched,
    /// A handle was used that the watched entry did not create.
    UnknownHandle,
    /// The application loaded a command that this crate does not know.
    UnknownCommand,
    /// An extension or feature could not be enabled, or an option could not be honoured.
    Unsupported,
    /// The GPU's clock could not be read well, so zones are placed by estimate.
    ///
    /// Calibration is missing, fails, is unsure by more than 200 µs, or disagrees with the written
    /// timestamps. Durations are kept, and zones lie between their submit and their completion.
    Clock,
    /// A Vulkan call made by the profiler failed.
    Driver,
    /// A sink failed, panicked or fell behind.
    Sink,
    /// The profiler could not do its own part, such as start a thread.
    Internal,
    /// The driver is known to give wrong times. The notice says which ones.
    WrongTimes,
    /// The program does GPU work, but no zones come of it.
    ///
    /// It becomes a warning at a flush, after five seconds of frames, or after a minute with none.
    /// That warning passes every filter, and with no subscriber it goes to the standard error.
    NoZones,
    /// A command buffer with no zones could not be timed, so its frame's GPU time is too short.
    UntimedWork,
    /// The program gives no debug names, so automatic zones have only those of shaders and formats.
    NoNames,
}

/// Something that a user should know, with its remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub(crate) kind: NoticeKind,
    pub(crate) message: String,
}

impl Notice {
    /// What the notice is about.
    pub fn kind(&self) -> NoticeKind {
        self.kind
    }

    /// The text, which is also how the notice prints.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// What the profiler can use on one device.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceSupport {
    pub(crate) name: String,
    pub(crate) driver: String,
    pub(crate) timestamp_period: f32,
    pub(crate) timestamp_bits: Vec<u32>,
    pub(crate) host_query_reset: bool,
    pub(crate) timeline_semaphores: bool,
    pub(crate) calibrated_timestamps: bool,
    pub(crate) debug_labels: bool,
    pub(crate) pipeline_statistics: bool,
    /// Known faults of its driver and layers.
    pub(crate) limits: Vec<&'static str>,
}

impl DeviceSupport {
    /// The physical device's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's name and version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// Nanoseconds per tick.
    pub fn timestamp_period(&self) -> f32 {
        self.timestamp_period
    }

    /// The valid bits of a timestamp, by queue family. A family with 0 has no zones.
    pub fn timestamp_bits(&self) -> &[u32] {
        &self.timestamp_bits
    }

    /// Whether queries are reset from the host. If not, each submit gains a command buffer.
    pub fn host_query_reset(&self) -> bool {
        self.host_query_reset
    }

    /// Whether a timeline semaphore signals completion. If not, each submit gains a fence.
    pub fn timeline_semaphores(&self) -> bool {
        self.timeline_semaphores
    }

    /// Whether the GPU's clock can be read. If not, zones are placed by estimate.
    pub fn calibrated_timestamps(&self) -> bool {
        self.calibrated_timestamps
    }

    /// Whether debug-utils labels can be written.
    pub fn debug_labels(&self) -> bool {
        self.debug_labels
    }

    /// Whether studies can take pipeline statistics.
    pub fn pipeline_statistics(&self) -> bool {
        self.pipeline_statistics
    }
}

impl fmt::Display for DeviceSupport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}): {} ns per tick, valid bits {:?}",
            self.name, self.driver, self.timestamp_period, self.timestamp_bits
        )?;
        for (present, what) in [
            (self.host_query_reset, "host query reset"),
            (self.timeline_semaphores, "timeline semaphores"),
            (self.calibrated_timestamps, "calibrated timestamps"),
            (self.debug_labels, "debug labels"),
            (self.pipeline_statistics, "pipeline statistics"),
        ] {
            write!(f, ", {}{what}", if present { "" } else { "no " })?;
        }
        Ok(())
    }
}

/// A snapshot of losses, likely mistakes and devices. It prints as a short report.
///
/// ```
/// let (_layer, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// let health = profiler.health();
/// assert_eq!(health.lost_zones(), 0, "{health}");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Health {
    pub(crate) losses: BTreeMap<LossReason, u64>,
    pub(crate) lost_marks: u64,
    pub(crate) notices: Vec<Notice>,
    /// How often a notice found its kind's list full.
    pub(crate) unlisted_notices: u64,
    pub(crate) devices: Vec<DeviceSupport>,
}

impl Health {
    /// All zones lost so far.
    pub fn lost_zones(&self) -> u64 {
        self.losses.values().sum()
    }

    /// The zones lost for one reason.
    pub fn lost(&self, reason: LossReason) -> u64 {
        self.losses.get(&reason).copied().unwrap_or(0)
    }

    /// Each reason that has lost zones, with their number.
    pub fn losses(&self) -> impl Iterator<Item = (LossReason, u64)> + '_ {
        self.losses.iter().map(|(&reason, &count)| (reason, count))
    }

    /// The marks that were left out: those that got no timestamp, as where Vulkan allows none, and
    /// those past 1,024 between two commands.
    pub fn lost_marks(&self) -> u64 {
        self.lost_marks
    }

    /// Likely mistakes and failures, each once.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    /// The devices watched so far. Devices that are alike stand once.
    pub fn devices(&self) -> &[DeviceSupport] {
        &self.devices
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} zones lost", self.lost_zones())?;
        for (reason, count) in self.losses() {
            write!(f, "\n  {count} because {reason}: {}", reason.remedy())?;
        }
        if self.lost_marks > 0 {
            write!(
                f,
                "\n{} marks lost: a mark needs a place where a timestamp is legal, and at most 1,024 fit between two commands",
                self.lost_marks
            )?;
        }
        for notice in &self.notices {
            write!(f, "\nnotice: {notice}")?;
        }
        if self.unlisted_notices > 0 {
            write!(f, "\n{} more notices are not listed", self.unlisted_notices)?;
        }
        for device in &self.devices {
            write!(f, "\ndevice: {device}")?;
        }
        Ok(())
    }
}
