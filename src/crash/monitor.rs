//! Makes one device's reports: at its loss, on request, and when the watchdog finds no progress.

use std::cell::Cell;
use std::sync::Arc;

use parking_lot::ReentrantMutex;

use super::course::Course;
use super::listing::list;
use super::watchdog::{self, Front};
use super::{Breadcrumbs, Cause, Fault, Mechanism, QueueReport, Report, State};
use crate::engine::frames::spawn_own_thread;
use crate::engine::record::Device;
use crate::engine::resolve::{Lane, Traced};
use crate::engine::time::Wakeup;

pub(crate) struct Monitor {
    device: Arc<Device>,
    lanes: Vec<Arc<Lane>>,
    settings: Arc<Breadcrumbs>,
    mechanism: Mechanism,
    /// Whether the loss has been reported. Other threads wait here until it has, while the
    /// callback's own Vulkan calls pass.
    reported: ReentrantMutex<Cell<bool>>,
    watchdog: Arc<Wakeup>,
}

impl Monitor {
    /// `None` unless breadcrumbs are on. Each submit must notify `watchdog`.
    pub(crate) fn start(
        device: &Arc<Device>,
        lanes: &[Arc<Lane>],
        watchdog: Arc<Wakeup>,
    ) -> Option<Arc<Self>> {
        let monitor = Arc::new(Self {
            settings: device.profiler.options.breadcrumbs.clone()?,
            mechanism: device.gpu.mechanism(),
            device: device.clone(),
            lanes: lanes.to_vec(),
            reported: ReentrantMutex::default(),
            watchdog: watchdog.clone(),
        });
        let weak = Arc::downgrade(&monitor);
        if let Some(timeout) = monitor.settings.watchdog {
            let (weak, clock) = (weak.clone(), device.profiler.options.clock.clone());
            let parker = crate::engine::time::Parker::new(&watchdog, &clock);
            spawn_own_thread("gpu-watchdog", &device.profiler.health, move || {
                watchdog::run(&weak, parker, &clock, timeout);
            });
        }
        device.on_loss(Box::new(move || {
            if let Some(monitor) = weak.upgrade() {
                monitor.report_loss();
            }
        }));
        Some(monitor)
    }

    fn report_loss(&self) {
        let reported = self.reported.lock();
        if !reported.replace(true) {
            self.deliver(Cause::DeviceLost);
        }
    }

    pub(super) fn deliver(&self, cause: Cause) {
        if let Some(report) = self.report(cause) {
            self.settings.deliver(&report, &self.device.profiler.health);
        }
    }

    /// `None` once the device is destroyed.
    pub(crate) fn report(&self, cause: Cause) -> Option<Report> {
        let gpu = &self.device.gpu;
        let queue = |lane: &Arc<Lane>| {
            let submissions = list(
                &self.course(lane, &lane.traced()),
                self.device.profiler.options.clock.now(),
            );
            (!submissions.is_empty()).then(|| QueueReport {
                name: lane.info().name.clone(),
                submissions,
            })
        };
        gpu.while_alive(|| Report {
            cause,
            device: gpu.support.name.clone(),
            driver: gpu.support.driver.clone(),
            mechanism: self.mechanism,
            queues: self.lanes.iter().filter_map(queue).collect(),
            fault: gpu.fault().map(|(description, details, addresses)| Fault {
                description,
                details,
                addresses,
            }),
        })
    }

    fn course<'a>(&self, lane: &Lane, submissions: &'a [Traced]) -> Course<'a> {
        match self.mechanism {
            Mechanism::Checkpoints => {
                Course::from_checkpoints(submissions, self.device.gpu.checkpoints(lane.handle))
            }
            Mechanism::BufferMarkers | Mechanism::Fills => Course::from_memory(submissions),
        }
    }

    /// Where each queue stands, if it is busy. This is empty once the device is lost or destroyed.
    pub(super) fn fronts(&self) -> Vec<Option<Front>> {
        let front = |lane: &Arc<Lane>| {
            let submissions = lane.traced();
            let (submission, marks, state) = self.course(lane, &submissions).front()?;
            Some(Front {
                submitted: submission.submitted,
                marks,
                cause: match state {
                    State::Running => Cause::Hang,
                    State::NotStarted => Cause::Wait,
                    State::Finished | State::Unknown => Cause::Stall,
                },
            })
        };
        let gpu = &self.device.gpu;
        let lanes = self.lanes.iter().filter(|_| !gpu.is_lost());
        gpu.while_alive(|| lanes.map(front).collect())
            .unwrap_or_default()
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.watchdog.wake();
    }
}
