//! Where a device's queues stood at one moment.

use std::time::Duration;

use super::Mechanism;
use crate::model::Callsite;

/// Why a [`Report`] was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// A Vulkan call returned `VK_ERROR_DEVICE_LOST`.
    DeviceLost,
    /// The application asked for it.
    Snapshot,
    /// The watchdog found the GPU inside a command buffer, making no progress.
    Hang,
    /// The watchdog found a submission that does not start: a wait is never signalled.
    Wait,
    /// The watchdog found no progress, and the breadcrumbs cannot tell a hang from a wait.
    Stall,
}

/// How far the GPU has come with a zone or a submission.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// Its end has been reached.
    Finished,
    /// Its start has been reached, and its end has not.
    Running,
    /// Its start has not been reached. Its first commands may still overlap the running zone.
    NotStarted,
    /// Neither its own breadcrumbs nor those around it can tell.
    Unknown,
}

/// One zone of a submission.
#[derive(Clone, Debug)]
pub struct ZoneReport {
    pub(super) name: String,
    pub(super) depth: usize,
    pub(super) state: State,
    pub(super) widened: bool,
    pub(super) fields: Vec<(String, String)>,
    pub(super) callsite: Option<Callsite>,
}

impl ZoneReport {
    /// The zone's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many zones contain this one.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// How far the GPU has come with it.
    pub fn state(&self) -> State {
        self.state
    }

    /// Whether a breadcrumb had to be moved outwards, so that it reads as running for longer than
    /// it is.
    pub fn is_widened(&self) -> bool {
        self.widened
    }

    /// The names and values of the span's fields.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.fields
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The span's source file. A label has none.
    pub fn file(&self) -> Option<&str> {
        self.callsite?.file()
    }

    /// The span's source line. A label has none.
    pub fn line(&self) -> Option<u32> {
        self.callsite?.line()
    }
}

/// One call of `vkQueueSubmit` or `vkQueueSubmit2`.
#[derive(Clone, Debug)]
pub struct SubmissionReport {
    pub(super) frame: u64,
    pub(super) age: Duration,
    pub(super) state: State,
    pub(super) zones: Vec<ZoneReport>,
}

impl SubmissionReport {
    /// The index of the frame in which it was submitted.
    pub fn frame_index(&self) -> u64 {
        self.frame
    }

    /// How long before the report it was submitted.
    pub fn age(&self) -> Duration {
        self.age
    }

    /// How far the GPU has come with it.
    pub fn state(&self) -> State {
        self.state
    }

    /// Its zones in GPU order, parents before children.
    pub fn zones(&self) -> &[ZoneReport] {
        &self.zones
    }
}

/// One queue.
#[derive(Clone, Debug)]
pub struct QueueReport {
    pub(super) name: String,
    pub(super) submissions: Vec<SubmissionReport>,
}

impl QueueReport {
    /// The queue's debug name, or else its device and kind.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The last few submissions that finished, and then all that are in flight, oldest first.
    pub fn submissions(&self) -> &[SubmissionReport] {
        &self.submissions
    }
}

/// What `VK_EXT_device_fault` says about a loss.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(super) description: String,
    pub(super) details: Vec<String>,
    pub(super) addresses: Vec<u64>,
}

impl Fault {
    /// The driver's description.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The GPU addresses involved. The printed report also has their kinds and their precision.
    pub fn addresses(&self) -> &[u64] {
        &self.addresses
    }
}

/// Where a device's queues stood at one moment. It prints as a report for people.
///
/// ```
/// # let (_, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// if let Some(report) = profiler.crash_report() {
///     for zone in report.running() {
///         eprintln!("the GPU was in {}", zone.name());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Report {
    pub(super) cause: Cause,
    pub(super) device: String,
    pub(super) driver: String,
    pub(super) mechanism: Mechanism,
    pub(super) queues: Vec<QueueReport>,
    pub(super) fault: Option<Fault>,
}

impl Report {
    /// Why it was made.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    /// The physical device's name.
    pub fn device_name(&self) -> &str {
        &self.device
    }

    /// How the breadcrumbs were left.
    pub fn mechanism(&self) -> Mechanism {
        self.mechanism
    }

    /// The queues that have had submissions.
    pub fn queues(&self) -> &[QueueReport] {
        &self.queues
    }

    /// The zones that were running, on all queues, parents before children.
    pub fn running(&self) -> impl Iterator<Item = &ZoneReport> {
        let submissions = self.queues.iter().flat_map(|queue| &queue.submissions);
        submissions
            .flat_map(|submission| &submission.zones)
            .filter(|zone| zone.state == State::Running)
    }

    /// What the driver says about the loss, if it says anything.
    pub fn fault(&self) -> Option<&Fault> {
        self.fault.as_ref()
    }
}
