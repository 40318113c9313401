//! The crate's error type.

use std::time::Duration;

/// What a [`Sink`](crate::Sink) fails with. Any error converts to it with `?`.
pub type SinkError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call of this crate failed.
///
/// Each message names the cause and the remedy.
///
/// ```
/// use tracing_vulkan::{Error, GpuLayer};
///
/// let (_layer, profiler) = GpuLayer::builder().build();
/// match profiler.flush() {
///     Ok(()) => {}
///     Err(Error::Timeout { after, .. }) => eprintln!("still busy after {after:?}"),
///     Err(error) => eprintln!("{error}"),
/// }
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The GPU or a sink did not finish in time.
    #[error(
        "gave up after {after:?} while waiting for {waiting_for}; \
         try again later, or raise `Builder::flush_timeout`"
    )]
    #[non_exhaustive]
    Timeout {
        /// How long the call waited.
        after: Duration,
        /// What had not finished.
        waiting_for: String,
    },

    /// `flush` was called on one of the profiler's own threads.
    #[error(
        "`flush` was called from inside a sink, where it would wait for itself; call it from another thread"
    )]
    FlushInSink,

    /// The profiler belongs to the process that forked this one.
    #[error(
        "this process was forked after the profiler was built, so it is not profiled; \
         build the profiler after the fork"
    )]
    Forked,

    /// A sink failed or panicked since the last flush.
    #[error("the sink `{sink}` failed: {source}")]
    #[non_exhaustive]
    Sink {
        /// The sink's type.
        sink: String,
        /// Its first error.
        source: SinkError,
    },

    /// A file, directory or socket could not be used.
    #[error("cannot {action}: {source}")]
    #[non_exhaustive]
    Io {
        /// What was tried, with its path or address.
        action: String,
        /// What the system said.
        source: std::io::Error,
    },

    /// A benchmark passed a budget, or is slower than its baseline.
    #[error("{report}")]
    #[non_exhaustive]
    TooSlow {
        /// Each zone that was too slow, with its times.
        report: String,
    },

    /// A study could not start or finish.
    #[error("the study failed: {0}")]
    Study(String),

    /// A study was cancelled.
    #[error("the study was cancelled")]
    Cancelled,

    /// A file, a setting or a request is not what it should be.
    #[error("{what}: {cause}")]
    #[non_exhaustive]
    Invalid {
        /// The file's path, or the setting's name.
        what: String,
        /// What is wrong, and the remedy.
        cause: String,
    },
}

/// What kind of failure an [`Error`] is. It tells apart those that share a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// [`Error::Timeout`]
    Timeout,
    /// [`Error::FlushInSink`]
    FlushInSink,
    /// [`Error::Forked`]
    Forked,
    /// [`Error::Sink`]
    Sink,
    /// [`Error::Io`]
    Io,
    /// [`Error::TooSlow`]
    TooSlow,
    /// [`Error::Cancelled`]
    Cancelled,
    /// [`Error::Invalid`]
    Invalid,
    /// A study could not start, as another is running on its device.
    StudyRunning,
    /// A study could not start, as no device is watched.
    NoDevice,
    /// A study's device was destroyed or lost.
    DeviceGone,
    /// Any other [`Error::Study`]. A later release may give some of those a kind of their own.
    Study,
}

impl Error {
    // `Error::Study` holds only text, so that is what tells its kinds apart.
    pub(crate) const BUSY: &str = "another study is running; wait for it, or cancel it";
    pub(crate) const NO_DEVICE: &str =
        "no device is watched; create one from the entry that `Profiler::watch` returns";
    pub(crate) const DEVICE_GONE: &str =
        "its device was destroyed or lost; keep rendering until the study is done";

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Timeout { .. } => ErrorKind::Timeout,
            Self::FlushInSink => ErrorKind::FlushInSink,
            Self::Forked => ErrorKind::Forked,
            Self::Sink { .. } => ErrorKind::Sink,
            Self::Io { .. } => ErrorKind::Io,
            Self::TooSlow { .. } => ErrorKind::TooSlow,
            Self::Cancelled => ErrorKind::Cancelled,
            Self::Invalid { .. } => ErrorKind::Invalid,
            Self::Study(cause) => match cause.as_str() {
                Self::BUSY => ErrorKind::StudyRunning,
                Self::NO_DEVICE => ErrorKind::NoDevice,
                Self::DEVICE_GONE => ErrorKind::DeviceGone,
                _ => ErrorKind::Study,
            },
        }
    }
}
