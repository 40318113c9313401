//! Makes one device's reports: at its loss, on request, and when the watchdog finds no progress.

use std::cell::Cell;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::ReentrantMutex;

use super::reading::{describe, primary_states, read};
use super::{Breadcrumbs, Cause, Fault, Mechanism, QueueReport, Report, State};
use crate::pace::Pace;
use crate::record::Device;
use crate::resolve::Lane;
use crate::sink::spawn_own_thread;

pub(crate) struct Monitor {
    device: Arc<Device>,
    lanes: Vec<Arc<Lane>>,
    settings: Arc<Breadcrumbs>,
    mechanism: Mechanism,
    /// Whether the loss has been reported. Other threads wait here until it has, while the
    /// callback's own Vulkan calls pass.
    reported: ReentrantMutex<Cell<bool>>,
    watchdog: Arc<Pace>,
}

/// Which submission of a queue is next to finish, and how many marks it has left.
type Front = (Instant, u64);

impl Monitor {
    /// `None` unless breadcrumbs are on. Each submit must nudge `watchdog`.
    pub(crate) fn start(
        device: &Arc<Device>,
        lanes: &[Arc<Lane>],
        watchdog: Arc<Pace>,
    ) -> Option<Arc<Self>> {
        let monitor = Arc::new(Self {
            settings: device.hub.options.breadcrumbs.clone()?,
            mechanism: device.gpu.mechanism(),
            device: device.clone(),
            lanes: lanes.to_vec(),
            reported: ReentrantMutex::default(),
            watchdog: watchdog.clone(),
        });
        let weak = Arc::downgrade(&monitor);
        if let Some(timeout) = monitor.settings.watchdog {
            let weak = weak.clone();
            spawn_own_thread("gpu-watchdog", &device.hub.ledger, move || {
                watch(&weak, &watchdog, timeout)
            });
        }
        device.on_loss(Box::new(move || {
            weak.upgrade()
                .into_iter()
                .for_each(|monitor| monitor.report_loss())
        }));
        Some(monitor)
    }

    fn report_loss(&self) {
        let reported = self.reported.lock();
        if !reported.replace(true) {
            self.deliver(Cause::DeviceLost);
        }
    }

    fn deliver(&self, cause: Cause) {
        if let Some(report) = self.report(cause) {
            self.settings.deliver(&report, &self.device.hub.ledger);
        }
    }

    /// `None` once the device is destroyed.
    pub(super) fn report(&self, cause: Cause) -> Option<Report> {
        let gpu = &self.device.gpu;
        let queue = |lane: &Arc<Lane>| {
            let submissions = lane.traced();
            let runs = read(&submissions, gpu.checkpoints(lane.handle));
            let now = Instant::now();
            let submissions: Vec<_> = submissions
                .iter()
                .zip(runs)
                .map(|(submission, runs)| describe(submission, &runs, now))
                .collect();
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

    /// Where each queue stands, and what it means if it stays there.
    fn fronts(&self) -> Vec<Option<(Front, Cause)>> {
        let front = |lane: &Arc<Lane>| {
            let submissions = lane.traced();
            submissions
                .iter()
                .zip(read(&submissions, None))
                .find_map(|(submission, runs)| {
                    let cause = match primary_states(submission, &runs)
                        .into_iter()
                        .find(|&state| state != State::Finished)?
                    {
                        State::Running => Cause::Hang,
                        State::NotStarted => Cause::Wait,
                        _ => Cause::Stall,
                    };
                    let marks = runs
                        .iter()
                        .flatten()
                        .map(|&(_, finished)| u64::from(finished))
                        .sum();
                    Some(((submission.submitted, marks), cause))
                })
        };
        let gpu = &self.device.gpu;
        gpu.while_alive(|| {
            self.lanes
                .iter()
                .filter(|_| !gpu.is_lost())
                .map(front)
                .collect()
        })
        .unwrap_or_default()
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.watchdog.wake();
    }
}

fn watch(monitor: &Weak<Monitor>, pace: &Pace, timeout: Duration) {
    let poll = (timeout / 8).clamp(Duration::from_millis(1), Duration::from_millis(100));
    // For each queue: where it stands, and since when, until that has been reported.
    let mut seen = Vec::<Option<(Front, Option<Instant>)>>::new();
    let mut last_nudge = None;
    while let Some(monitor) = monitor.upgrade() {
        let (fronts, now) = (monitor.fronts(), Instant::now());
        seen.resize(fronts.len(), None);
        let mut causes = Vec::new();
        for (seen, front) in seen.iter_mut().zip(fronts) {
            match (seen.as_mut(), front) {
                (Some((known, since)), Some((front, cause))) if *known == front => {
                    causes.extend(
                        since
                            .take_if(|since| now - *since >= timeout)
                            .map(|_| cause),
                    );
                }
                _ => *seen = front.map(|(front, _)| (front, Some(now))),
            }
        }
        // A hang on one queue is the likely reason for a wait on another.
        if let Some(&cause) = causes
            .iter()
            .find(|&&cause| cause == Cause::Hang)
            .or(causes.first())
        {
            monitor.deliver(cause);
        }
        drop(monitor);
        pace.rest(
            &mut last_nudge,
            poll,
            seen.iter().any(Option::is_some).then(|| now + poll),
        );
    }
}
