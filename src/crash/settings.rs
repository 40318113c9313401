//! How breadcrumbs are set up, and where their reports go.

use std::fmt;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::{Mechanism, Report};
use crate::engine::health::{HealthLog, panic_text};
use crate::engine::threads::log;
use crate::engine::warnings::Severity;
use crate::files::{absolute, check_writable};
use crate::model::{Error, NoticeKind};

type Callback = Arc<dyn Fn(&Report) + Send + Sync>;

/// The settings of crash breadcrumbs, for [`Builder::breadcrumbs`](crate::Builder::breadcrumbs).
///
/// A report always goes to a `tracing` error, and to the file and the callback if there are any.
///
/// ```
/// use std::time::Duration;
/// use tracing_vulkan::crash::Breadcrumbs;
///
/// let breadcrumbs = Breadcrumbs::new()
///     .watchdog(Duration::from_secs(5))
///     .on_report(|report| eprintln!("{report}"));
/// ```
#[derive(Clone)]
#[must_use = "settings do nothing until they are given to `Builder::breadcrumbs`"]
pub struct Breadcrumbs {
    pub(crate) depth: usize,
    pub(crate) mechanism: Option<Mechanism>,
    pub(crate) watchdog: Option<Duration>,
    pub(crate) file: Option<PathBuf>,
    callback: Option<Callback>,
}

impl Default for Breadcrumbs {
    fn default() -> Self {
        Self {
            depth: 8,
            mechanism: None,
            watchdog: None,
            file: None,
            callback: None,
        }
    }
}

impl Breadcrumbs {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many levels of zones leave breadcrumbs in each command buffer. The default is 8.
    pub fn depth(mut self, levels: usize) -> Self {
        self.depth = levels;
        self
    }

    /// Uses this mechanism where the device has it, instead of the best one.
    pub fn mechanism(mut self, mechanism: Mechanism) -> Self {
        self.mechanism = Some(mechanism);
        self
    }

    /// Also reports a submission that has made no progress for this long, once.
    pub fn watchdog(mut self, timeout: Duration) -> Self {
        self.watchdog = Some(timeout);
        self
    }

    /// Appends each report to this file, which is created with its directory when first needed.
    ///
    /// If it could not be written, `health` says so as soon as a device is created.
    pub fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.file = Some(absolute(path.as_ref()));
        self
    }

    /// Like [`file`](Self::file), but finds out now whether the file can be written.
    pub(crate) fn try_file(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let breadcrumbs = self.file(path);
        breadcrumbs.check_file().map(|()| breadcrumbs)
    }

    pub(crate) fn check_file(&self) -> Result<(), Error> {
        self.file
            .iter()
            .try_for_each(|path| check_writable(path).map_err(|source| cannot_write(path, source)))
    }

    /// Calls this with each report, on the thread that met the loss or on the watchdog's.
    ///
    /// It may call Vulkan, but must not destroy the device. Other threads that meet the loss wait
    /// for it inside their calls, so it must not need a lock that they hold.
    pub fn on_report(mut self, callback: impl Fn(&Report) + Send + Sync + 'static) -> Self {
        self.callback = Some(Arc::new(callback));
        self
    }

    /// The file comes first, as a subscriber or the callback may end the process.
    pub(super) fn deliver(&self, report: &Report, health: &HealthLog) {
        if let Some(path) = &self.file
            && let Err(error) = append(path, report)
        {
            health.notice(NoticeKind::Sink, cannot_write(path, error).to_string());
        }
        let log = || log(Severity::Error, report.to_string());
        let call = || self.callback.iter().for_each(|callback| callback(report));
        for part in [&log as &dyn Fn(), &call] {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| health.with_dispatch(part))) {
                health.notice(
                    NoticeKind::Sink,
                    format!(
                        "a receiver of the crash report panicked: {}",
                        panic_text(&*panic)
                    ),
                );
            }
        }
    }
}

fn cannot_write(path: &Path, source: std::io::Error) -> Error {
    let action = format!(
        "write crash reports to {} (choose another path)",
        path.display()
    );
    Error::Io { action, source }
}

fn append(path: &Path, report: &Report) -> std::io::Result<()> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut file = std::fs::File::options()
        .create(true)
        .append(true)
        .open(path)?;
    file.write_all(format!("{report}\n\n").as_bytes())?;
    // A lost device may take the machine with it. Not every kind of file can be synced.
    let _ = file.sync_data();
    Ok(())
}

impl fmt::Debug for Breadcrumbs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Breadcrumbs")
            .field("depth", &self.depth)
            .field("mechanism", &self.mechanism)
            .field("watchdog", &self.watchdog)
            .field("file", &self.file)
            .finish_non_exhaustive()
    }
}
