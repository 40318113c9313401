//! What held a frame back.

use std::fmt;
use std::time::Duration;

/// What decided how long a frame took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bottleneck {
    /// The GPU had no time to spare, or the frame mostly waited for it.
    Gpu,
    /// The thread that ends frames was mostly outside Vulkan's waits. It may have slept.
    Cpu,
    /// Both had time to spare, and the swapchain set the pace, as with vertical sync.
    Presentation,
    /// The figures do not decide.
    #[default]
    Unclear,
}

impl fmt::Display for Bottleneck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Gpu => "GPU-bound",
            Self::Cpu => "CPU-bound",
            Self::Presentation => "paced by presentation",
            Self::Unclear => "unclear",
        })
    }
}

/// A frame's [`Bottleneck`], with the figures behind it. It prints as one line.
///
/// The CPU's three figures are those of the thread that ended the frame, and add up to the frame's
/// time. In a [partial](super::Frame::is_partial) frame they are zero.
///
/// ```
/// use tracing_vulkan::{Bottleneck, Frame};
///
/// fn check(frame: &Frame) {
///     if frame.verdict().bottleneck() == Bottleneck::Gpu {
///         println!("{}", frame.verdict());
///     }
/// }
/// ```
///
/// # Rules
///
/// The first row that applies decides. Shares are of the frame's time, and "the thread" is the one
/// that ended the frame.
///
/// | If | Then | Provided that |
/// |---|---|---|
/// | The GPU was busy for 95% | GPU-bound | The thread waited for 5%, or work stood in a queue for half a frame |
/// | The thread waited for the swapchain for 15%, and for over 0.5 ms | paced by presentation | The GPU was busy for less than 85% |
/// | The thread waited for a busy GPU for 55% | GPU-bound | |
/// | None of those | CPU-bound | The thread waited for less than 5%, or it ran for 55% and the GPU was busy for less than 85% |
///
/// Otherwise the verdict is unclear. It is also unclear in a partial frame, and where it would
/// depend on work that was not timed, on another thread's acquire or present, or on polls that came
/// more than 2 ms apart. If the thread submits nothing, any other thread's wait can make it unclear.
///
/// A wait is judged by what the GPU did meanwhile. An acquire that ends when the GPU finishes was a
/// wait for the GPU. In a program that presents, a fence wait while the GPU is idle counts as a wait
/// for the swapchain.
///
/// A poll is a status query, or a wait whose time-out is below 10 µs. Three or more polls of one
/// object count as a wait if they are at most 2 ms apart on average, and the thread does not submit,
/// or begin or end a command buffer, in between.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameVerdict {
    pub(crate) bottleneck: Bottleneck,
    pub(crate) gpu_busy: Duration,
    /// Whether work that was not timed may have run during the frame.
    pub(crate) misses_work: bool,
    pub(crate) cpu_time: Duration,
    pub(crate) gpu_wait: Duration,
    pub(crate) present_wait: Duration,
}

impl FrameVerdict {
    /// What decided how long the frame took.
    pub fn bottleneck(&self) -> Bottleneck {
        self.bottleneck
    }

    /// How long any queue ran timed work between the frame's start and its end.
    ///
    /// With several frames in flight that is the work of earlier frames, so it differs from
    /// [`Frame::gpu_time`](super::Frame::gpu_time).
    pub fn gpu_busy(&self) -> Duration {
        self.gpu_busy
    }

    /// The wall-clock time outside Vulkan's waits.
    ///
    /// This is not the system's CPU time: it includes sleep, as in a frame limiter, and waits for
    /// locks and files.
    pub fn cpu_time(&self) -> Duration {
        self.cpu_time
    }

    /// The time spent waiting for fences, semaphores, queries and idle queues, also by polling.
    pub fn gpu_wait(&self) -> Duration {
        self.gpu_wait
    }

    /// The time spent in acquire, present and present waits, also by polling.
    pub fn present_wait(&self) -> Duration {
        self.present_wait
    }
}

impl fmt::Display for FrameVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [busy, cpu, gpu, present] = [
            self.gpu_busy,
            self.cpu_time,
            self.gpu_wait,
            self.present_wait,
        ]
        .map(|time| time.as_secs_f64() * 1e3);
        let at_least = if self.misses_work { "at least " } else { "" };
        write!(f, "{}: GPU busy {at_least}{busy:.3} ms; ", self.bottleneck)?;
        if (self.cpu_time + self.gpu_wait + self.present_wait).is_zero() {
            return f.write_str("the CPU's times are unknown");
        }
        write!(
            f,
            "CPU ran {cpu:.3} ms, waited {gpu:.3} ms for the GPU and {present:.3} ms for presentation"
        )
    }
}
