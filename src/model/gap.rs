//! The times in which a queue ran nothing, and why.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::QueueId;

/// Why a queue was idle.
///
/// Where the time of a signal is unknown, as for a swapchain, a delay of over 0.2 ms is put down to
/// its semaphore.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GapCause {
    /// The application had not submitted the next work yet.
    NotSubmitted,
    /// The next work waited for a semaphore that another queue signalled.
    #[non_exhaustive]
    Queue {
        /// That queue.
        id: QueueId,
        /// Its name.
        name: Arc<str>,
        /// The path of the last zone before the signal, unless most of that batch's work came after
        /// every zone. A long path is cut short.
        zone: Option<Arc<str>>,
    },
    /// The next work waited for `vkSignalSemaphore`.
    Host,
    /// The next work waited for an image of the swapchain.
    Swapchain,
    /// The next work waited for a semaphore whose signal was not seen, such as an imported one.
    Semaphore,
    /// The next work was ready, and the driver had not started it. The GPU may have been running
    /// another queue or another process.
    Driver,
}

impl fmt::Display for GapCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSubmitted => f.write_str("nothing submitted"),
            Self::Queue { name, zone, .. } => match zone {
                Some(zone) => write!(f, "waiting for {zone} on {name}"),
                None => write!(f, "waiting for {name}"),
            },
            Self::Host => f.write_str("waiting for the host's signal"),
            Self::Swapchain => f.write_str("waiting for the swapchain"),
            Self::Semaphore => f.write_str("waiting for a semaphore"),
            Self::Driver => f.write_str("waiting for the driver"),
        }
    }
}

/// A time in which a queue ran nothing, for one reason.
///
/// ```
/// fn print(queue: tracing_vulkan::Queue<'_>) {
///     for gap in queue.gaps() {
///         println!("idle for {:?}: {}", gap.duration(), gap.cause());
///     }
/// }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueGap {
    pub(crate) during: Range<Instant>,
    pub(crate) cause: GapCause,
    /// When the semaphore that it waited for was signalled, if that is known.
    pub(crate) signalled: Option<Instant>,
}

impl QueueGap {
    /// When the gap starts, on the CPU's clock.
    pub fn start(&self) -> Instant {
        self.during.start
    }

    /// When work starts, or a gap with another cause.
    pub fn end(&self) -> Instant {
        self.during.end
    }

    /// The time from start to end.
    pub fn duration(&self) -> Duration {
        self.end() - self.start()
    }

    /// What the queue lacked.
    pub fn cause(&self) -> &GapCause {
        &self.cause
    }
}
