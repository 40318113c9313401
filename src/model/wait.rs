//! The time that the application's threads spent blocked in Vulkan.

use std::fmt;
use std::thread::Thread;
use std::time::Duration;

/// What a thread was blocked in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WaitKind {
    /// `vkWaitForFences`.
    Fence,
    /// `vkWaitSemaphores`.
    Semaphore,
    /// `vkQueueWaitIdle` or `vkDeviceWaitIdle`.
    Idle,
    /// `vkGetQueryPoolResults` with `WAIT`.
    Query,
    /// `vkAcquireNextImageKHR` or `vkAcquireNextImage2KHR`.
    Acquire,
    /// `vkQueuePresentKHR`. A present that ends a frame counts in the next one.
    Present,
    /// `vkWaitForPresentKHR` or `vkWaitForPresent2KHR`.
    PresentWait,
}

impl WaitKind {
    pub(crate) fn is_presentation(self) -> bool {
        matches!(self, Self::Acquire | Self::Present | Self::PresentWait)
    }
}

impl fmt::Display for WaitKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Fence => "fence wait",
            Self::Semaphore => "semaphore wait",
            Self::Idle => "idle wait",
            Self::Query => "query wait",
            Self::Acquire => "acquire",
            Self::Present => "present",
            Self::PresentWait => "present wait",
        })
    }
}

/// All waits of one kind by one thread in one frame.
///
/// ```
/// fn print(frame: &tracing_vulkan::Frame) {
///     for wait in frame.waits() {
///         println!("{:?}: {:?} in {}", wait.thread().name(), wait.duration(), wait.kind());
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Wait {
    pub(crate) thread: Thread,
    pub(crate) kind: WaitKind,
    pub(crate) duration: Duration,
}

impl Wait {
    /// The thread that was blocked.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// What it was blocked in.
    pub fn kind(&self) -> WaitKind {
        self.kind
    }

    /// How long it was blocked between the frame's start and its end.
    pub fn duration(&self) -> Duration {
        self.duration
    }
}
