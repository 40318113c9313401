//! Makes each device's reports: at its loss, on request, and when the watchdog finds no progress.

use std::cell::Cell;
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, ReentrantMutex};

use super::fault::FaultReader;
use super::history::{History, TrackedSubmission};
use super::listing::list;
use super::log::BreadcrumbLog;
use super::markers::Markers;
use super::progress::QueueProgress;
use super::{Breadcrumbs, Cause, Mechanism, QueueReport, Report, State};
use crate::engine::device::{Pages, RawQueue};
use crate::engine::extension::{BeginInfo, DeviceExtension, NewDevice, RecordingExtension, Submit};
use crate::engine::log::{RecordingPool, Timestamps, Tree};
use crate::engine::time::{HostClock, Wakeup};
use crate::model::LossReason;

/// How long other threads wait for a report. Its callback may need a lock that one of them holds.
const REPORT_TIMEOUT: Duration = Duration::from_secs(10);

/// The crash reports of one profiler that has breadcrumbs on.
pub(crate) struct CrashReports {
    pub(super) settings: Breadcrumbs,
    /// Oldest first.
    monitors: Mutex<Vec<Weak<Monitor>>>,
    last_loss: Mutex<Option<Report>>,
}

impl CrashReports {
    pub(crate) fn new(settings: Breadcrumbs) -> Arc<Self> {
        Arc::new(Self {
            settings,
            monitors: Mutex::default(),
            last_loss: Mutex::default(),
        })
    }

    /// The report of the device that was lost last.
    pub(crate) fn last_loss(&self) -> Option<Report> {
        self.last_loss.lock().clone()
    }

    /// Where each live device stands now.
    pub(crate) fn snapshot(&self) -> Vec<Report> {
        let monitors = self.monitors.lock().clone();
        (monitors.iter())
            .filter_map(|monitor| monitor.upgrade()?.report(Cause::Snapshot))
            .collect()
    }

    /// # Safety
    ///
    /// The device's create info is valid.
    pub(super) unsafe fn add_monitor(self: &Arc<Self>, device: &NewDevice<'_>) -> Arc<Monitor> {
        let monitor = Arc::new(Monitor {
            // SAFETY: the caller promises a valid create info.
            markers: Arc::new(unsafe { Markers::load(device, self.settings.mechanism) }),
            // SAFETY: likewise.
            faults: unsafe { FaultReader::load(device) },
            reports: self.clone(),
            pages: device.pages.clone(),
            recordings: device.recordings.clone(),
            clock: device.clock.clone(),
            histories: device
                .raw
                .queues
                .iter()
                .map(|_| History::default())
                .collect(),
            reported: ReentrantMutex::default(),
            report_due: OnceLock::new(),
            watchdog: Arc::default(),
        });
        let mut monitors = self.monitors.lock();
        monitors.retain(|monitor| monitor.strong_count() > 0);
        monitors.push(Arc::downgrade(&monitor));
        monitor
    }
}

/// The first unfinished submission of a busy queue, and how far it has come.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct OldestPending {
    /// Tells which submission is the next to finish.
    pub submitted: Instant,
    /// How many of its markers have landed.
    pub markers: u64,
    /// What it means if the queue stays here.
    pub cause: Cause,
}

/// Follows the submissions of one device, so that it can say where the GPU is.
pub(super) struct Monitor {
    reports: Arc<CrashReports>,
    pub markers: Arc<Markers>,
    faults: FaultReader,
    pages: Arc<Pages>,
    recordings: Arc<RecordingPool>,
    pub clock: HostClock,
    /// One for each of the device's queues.
    histories: Vec<History>,
    /// Whether the loss has been reported. Other threads wait here until it has, while the
    /// callback's own Vulkan calls pass.
    reported: ReentrantMutex<Cell<bool>>,
    report_due: OnceLock<Instant>,
    pub watchdog: Arc<Wakeup>,
}

impl Monitor {
    /// `None` after a loss, so that the list and the markers stay as the loss left them.
    fn history(&self, submit: &Submit<'_>) -> Option<&History> {
        (!self.markers.raw.is_lost()).then(|| &self.histories[submit.queue])
    }

    fn queues(&self) -> impl Iterator<Item = (&RawQueue, Vec<TrackedSubmission>)> {
        self.markers
            .raw
            .queues
            .iter()
            .zip(self.histories.iter().map(History::list))
    }

    pub(super) fn deliver(&self, cause: Cause) {
        let Some(report) = self.report(cause) else {
            return;
        };
        if cause == Cause::DeviceLost {
            *self.reports.last_loss.lock() = Some(report.clone());
        }
        self.reports
            .settings
            .deliver(&report, &self.markers.raw.health);
    }

    /// `None` once the device is destroyed.
    fn report(&self, cause: Cause) -> Option<Report> {
        let raw = &self.markers.raw;
        let queue = |(queue, history): (&RawQueue, Vec<TrackedSubmission>)| {
            let submissions = list(&self.progress(queue, &history), self.clock.now());
            (!submissions.is_empty()).then(|| QueueReport {
                name: queue.info().name.to_string(),
                submissions,
            })
        };
        raw.while_alive(|| Report {
            cause,
            device: raw.support.name.clone(),
            driver: raw.support.driver.clone(),
            mechanism: self.markers.mechanism(),
            queues: self.queues().filter_map(queue).collect(),
            fault: self.faults.read(raw),
        })
    }

    fn progress<'a>(
        &self,
        queue: &RawQueue,
        history: &'a [TrackedSubmission],
    ) -> QueueProgress<'a> {
        match self.markers.mechanism() {
            Mechanism::Checkpoints => {
                QueueProgress::from_checkpoints(history, self.markers.checkpoints(queue.handle))
            }
            Mechanism::BufferMarkers | Mechanism::Fills => QueueProgress::from_memory(history),
        }
    }

    /// Where each queue stands, if it is busy. This is empty once the device is lost or destroyed.
    pub(super) fn oldest_pending(&self) -> Vec<Option<OldestPending>> {
        let oldest = |(queue, history): (&RawQueue, Vec<TrackedSubmission>)| {
            let (submission, markers, state) = self.progress(queue, &history).oldest()?;
            Some(OldestPending {
                submitted: submission.submitted,
                markers,
                cause: match state {
                    State::Running => Cause::Hang,
                    State::NotStarted => Cause::Wait,
                    State::Finished | State::Unknown => Cause::Stall,
                },
            })
        };
        let raw = &self.markers.raw;
        let queues = self.queues().filter(|_| !raw.is_lost());
        raw.while_alive(|| queues.map(oldest).collect())
            .unwrap_or_default()
    }
}

impl DeviceExtension for Monitor {
    fn begin_recording(self: Arc<Self>, info: &BeginInfo) -> Option<Box<dyn RecordingExtension>> {
        let levels = self.reports.settings.depth;
        Some(Box::new(BreadcrumbLog::new(
            &self.markers,
            &self.pages,
            levels,
            info,
        )))
    }

    fn before_submit(&self, submit: &Submit<'_>) {
        if let Some(history) = self.history(submit) {
            history.push(submit);
            self.watchdog.notify();
        }
    }

    fn after_submit(&self, submit: &Submit<'_>, accepted: bool) {
        if let Some(history) = self.history(submit).filter(|_| !accepted) {
            history.pop();
        }
    }

    fn resolved(&self, submit: &Submit<'_>, _: &Tree, _: &Timestamps) {
        let completed = !matches!(
            submit.failure,
            Some(LossReason::DeviceDestroyed | LossReason::DeviceLost)
        );
        if let Some(history) = self.history(submit).filter(|_| completed) {
            history.finish(submit.submitted, &self.recordings);
        }
    }

    fn device_lost(&self) {
        let due = self
            .report_due
            .get_or_init(|| Instant::now() + REPORT_TIMEOUT);
        if let Some(reported) = self.reported.try_lock_until(*due)
            && !reported.replace(true)
        {
            self.deliver(Cause::DeviceLost);
        }
    }

    unsafe fn destroy_objects(&self) {
        self.histories.iter().for_each(History::clear);
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.watchdog.wake();
    }
}
