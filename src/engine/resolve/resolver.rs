//! The thread that waits for one device's submissions and turns them into zones.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::clock::{Clock, Placement, Window};
use super::lane::{InFlight, Lane};
use super::observe::Observer;
use super::readback::{Readback, Stamps};
use super::tree::{Carried, Names, Tree};
use crate::engine::frames::Resolved;
use crate::engine::frames::spawn_own_thread;
use crate::engine::health::panic_text;
use crate::engine::record::Device;
use crate::engine::record::probe::Event;
use crate::engine::time::{HostClock, Parker, Wakeup};
use crate::model::{LossReason, NoticeKind, SubmissionData};

/// The resolver polls, because a wait on one queue would hold up the others, and because a
/// thread that polls need not be woken by the application's submit.
const POLL: Duration = Duration::from_millis(1);
/// With nothing in flight.
const IDLE_POLL: Duration = Duration::from_millis(4);
const SLOWEST_POLL: Duration = Duration::from_millis(50);

/// The handle of a resolver thread.
pub(crate) struct Resolver {
    wakeup: Arc<Wakeup>,
    /// When to give up on what has not completed, once the device is being destroyed.
    closing: Arc<OnceLock<Instant>>,
    /// Disconnects when the thread has made its last Vulkan call.
    finished: Receiver<()>,
}

impl Resolver {
    pub(crate) fn start(
        device: &Arc<Device>,
        wakeup: Arc<Wakeup>,
        lanes: &[Arc<Lane>],
    ) -> Option<Self> {
        let closing = Arc::<OnceLock<Instant>>::default();
        let (running, finished) = mpsc::channel();
        let support = &device.gpu.support;
        let worker = Worker {
            clock: Clock::new(
                support.timestamp_period,
                support.timestamp_bits.iter().copied().max().unwrap_or(64),
            ),
            device: device.clone(),
            queues: lanes
                .iter()
                .map(|lane| Queue {
                    lane: lane.clone(),
                    carried: Carried::default(),
                    last_end: None,
                })
                .collect(),
            readback: Readback::default(),
            stamps: Stamps::default(),
            names: Names::default(),
            estimated: false,
        };
        let (own_wakeup, own_closing) = (
            Parker::new(&wakeup, &device.profiler.options.clock),
            closing.clone(),
        );
        device.profiler.frames.add_resolver(&wakeup);
        spawn_own_thread("gpu-resolver", &device.profiler.health, move || {
            worker.run(own_wakeup, &own_closing);
            drop(running);
        })?;
        Some(Self {
            wakeup,
            closing,
            finished,
        })
    }

    /// Resolves what completes in time, and counts the rest as lost. Returns whether the thread
    /// has ended; if not, it is stuck in the driver.
    pub(crate) fn stop(&self, clock: &HostClock, patience: Duration) -> bool {
        self.closing.get_or_init(|| clock.deadline(patience / 2));
        self.wakeup.wake();
        // Half is for the GPU, and the rest for reading, which a short time-out must not cut off.
        self.finished
            .recv_timeout(patience.max(Duration::from_secs(5)))
            == Err(RecvTimeoutError::Disconnected)
    }
}

struct Queue {
    lane: Arc<Lane>,
    carried: Carried,
    last_end: Option<Instant>,
}

struct Worker {
    device: Arc<Device>,
    queues: Vec<Queue>,
    clock: Clock,
    readback: Readback,
    stamps: Stamps,
    names: Names,
    /// Whether `health` has been told that zones are placed by estimate.
    estimated: bool,
}

impl Worker {
    fn run(mut self, mut parker: Parker, closing: &OnceLock<Instant>) {
        let (mut completed, mut resolved) = (Vec::new(), Vec::new());
        let host = self.device.profiler.options.clock.clone();
        // Without an earlier reading, the drift during a long first submission would be unknown.
        self.clock
            .calibrate(host.now(), || self.device.gpu.read_clock(&host));
        loop {
            let close_at = closing.get().copied();
            self.take_completed(&mut completed, close_at.is_some_and(|at| at <= host.now()));
            if !completed.is_empty() {
                self.resolve_all(&mut completed, &mut resolved);
                self.device
                    .profiler
                    .frames
                    .submissions_resolved(&mut resolved);
                if self.device.gpu.is_lost() {
                    self.device.note_loss();
                }
            }
            let oldest = self
                .queues
                .iter()
                .filter_map(|queue| Some(queue.lane.in_flight.lock().front()?.submitted))
                .min();
            if oldest.is_none() && close_at.is_some() {
                return;
            }
            let next_poll = oldest
                .map(|oldest| host.now() + ((host.now() - oldest) / 8).clamp(POLL, SLOWEST_POLL));
            parker.park(IDLE_POLL, next_poll);
        }
    }

    /// Moves the submissions that have completed, or never will, into `completed`.
    fn take_completed(&self, completed: &mut Vec<(usize, InFlight)>, give_up: bool) {
        let gpu = &self.device.gpu;
        for (index, Queue { lane, .. }) in self.queues.iter().enumerate() {
            // The lock is not held across the Vulkan call, so that a submit never waits for it.
            while let Some(signal) = { lane.in_flight.lock().front().map(|next| next.signal) } {
                let failure = match signal.is_set(gpu) {
                    Ok(true) => None,
                    _ if gpu.is_lost() => Some(LossReason::DeviceLost),
                    _ if give_up => Some(LossReason::DeviceDestroyed),
                    _ => break,
                };
                completed.extend(lane.in_flight.lock().pop_front().map(|mut next| {
                    next.load.failure = failure.or(next.load.failure);
                    (index, next)
                }));
            }
        }
    }

    fn resolve_all(
        &mut self,
        completed: &mut Vec<(usize, InFlight)>,
        resolved: &mut Vec<Resolved>,
    ) {
        let host = self.device.profiler.options.clock.clone();
        let now = host.now();
        let gpu = self.device.gpu.clone();
        self.clock.calibrate(now, || gpu.read_clock(&host));
        self.readback.read(
            &gpu,
            completed.iter().map(|(_, submission)| &submission.load),
        );
        for (queue, submission) in completed.drain(..) {
            let (data, lost_zones) =
                catch_unwind(AssertUnwindSafe(|| self.resolve(queue, &submission, now)))
                    .unwrap_or_else(|panic| {
                        gpu.health.notice(
                            NoticeKind::Internal,
                            format!("the resolver panicked: {}", panic_text(&*panic)),
                        );
                        (
                            None,
                            self.queues[queue]
                                .lane
                                .lose(&submission.load, LossReason::Internal),
                        )
                    });
            resolved.push(Resolved {
                frame: submission.frame,
                data,
                lost_zones,
            });

            let lane = &self.queues[queue].lane;
            if submission.load.failure != Some(LossReason::DeviceDestroyed) && !gpu.is_lost() {
                lane.finish_traced(submission.submitted);
            }
            if submission.load.failure == Some(LossReason::DeviceDestroyed) {
                lane.supplies.lock().stranded.push(submission.load);
            } else {
                lane.give_back(submission.load, submission.signal.rearm(&gpu).ok());
            }
        }
    }

    fn resolve(
        &mut self,
        queue: usize,
        submission: &InFlight,
        completed: Instant,
    ) -> (Option<SubmissionData>, u64) {
        let Queue {
            lane,
            carried,
            last_end,
        } = &mut self.queues[queue];
        let InFlight {
            frame,
            submitted,
            load,
            ..
        } = submission;
        let Device { profiler, gpu, .. } = &*self.device;

        self.readback.collect(gpu, load, &mut self.stamps);
        let study = self
            .device
            .study()
            .map(|study| (study, self.stamps.values.clone()));
        let window = Window {
            submitted: *submitted,
            completed,
            previous_end: *last_end,
            bits: lane.family.timestamp_bits,
        };
        if self.clock.place(&mut self.stamps.values, &window) == Placement::Estimated
            && !std::mem::replace(&mut self.estimated, true)
        {
            let message = format!(
                "the clock of {} cannot be calibrated, or disagrees with its timestamps; durations are right, \
                 but a zone's position is only known to lie between its submit and its completion",
                gpu.support.name
            );
            profiler.health.notice(NoticeKind::Clock, message);
        }
        self.stamps.drop_backward_steps();
        if let Some((study, ticks)) = study {
            let observed = Observer::observe(&lane.info(), load, &self.stamps, &ticks, *submitted);
            // The study may just have ended.
            let _ = study.events.send(Event::Submission {
                frame: *frame,
                observed,
            });
        }

        let data = SubmissionData {
            queue: lane.info(),
            submitted: *submitted,
            late: false,
            zones: Vec::with_capacity(
                load.primaries
                    .iter()
                    .map(|primary| primary.log.zone_count())
                    .sum(),
            ),
            marks: Vec::new(),
            bytes: Vec::new(),
            threads: Vec::new(),
        };
        let mut tree = Tree::new(profiler, &mut self.names, *frame, &self.stamps, data);
        for primary in &load.primaries {
            tree.add_primary(&primary.log, carried);
        }
        let last = self.stamps.last_time();
        *last_end = last
            .map(|nanos| *submitted + Duration::from_nanos(nanos))
            .or(*last_end);
        tree.finish()
    }
}
