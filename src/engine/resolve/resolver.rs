//! The thread that waits for one device's submissions and turns them into zones.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::batches::{Batches, QueueEnd};
use super::clock::{ClockFit, GpuClock, Window};
use super::readback::Readback;
use super::zones::{Resolved, ZoneBuilder};
use crate::engine::extension::Submit;
use crate::engine::frames::ResolvedSubmission;
use crate::engine::log::{CarriedLabels, Recording, Timestamps, Tree};
use crate::engine::shared::{DeviceState, InFlight, ResultSource, SubmitResources};
use crate::engine::threads::spawn_own_thread;
use crate::engine::time::Parker;
use crate::model::{LossReason, NoticeKind, SubmissionData};

/// The resolver polls, because a wait on one queue would hold up the others, and because a
/// thread that polls need not be woken by the application's submit.
const POLL: Duration = Duration::from_millis(1);
/// The time between polls while nothing is in flight.
const IDLE_POLL: Duration = Duration::from_millis(4);
const SLOWEST_POLL: Duration = Duration::from_millis(50);
/// What the resolver gathers before it hands zones to their frames, and what it keeps room for.
const BATCH_BYTES: usize = 16 << 20;
/// How long `stop_resolver` waits at least, so that a short time-out does not cut off reading.
const SHORTEST_STOP: Duration = Duration::from_secs(5);

/// Returns whether the thread has started. If not, `health` says why.
///
/// The thread calls `after_new_calls` when results have needed a new kind of call to the driver,
/// before it hands them to their frames. That is at most once for each [`Calls`].
pub(crate) fn start_resolver(device: &Arc<DeviceState>, after_new_calls: fn()) -> bool {
    let support = &device.raw.support;
    let bits = support.timestamp_bits.iter().copied().max().unwrap_or(64);
    let resolver = Resolver {
        device: device.clone(),
        queues: device
            .queues
            .iter()
            .map(|_| QueueHistory::default())
            .collect(),
        clock: GpuClock::new(support.timestamp_period, bits)
            .with_varying_rate(device.raw.quirks.period_varies),
        readback: Readback::default(),
        timestamps: Timestamps::default(),
        tree: Tree::default(),
        zones: ZoneBuilder::default(),
        completed: Vec::new(),
        resolved: Vec::new(),
        estimated: false,
        calls: None,
        after_new_calls,
    };
    let (profiler, wakeup) = (&device.profiler, &device.resolver.wakeup);
    profiler.flusher.add_resolver(wakeup);
    let parker = Parker::new(wakeup, &profiler.options.clock);
    spawn_own_thread("gpu-resolver", &profiler.health, || resolver.run(parker)).is_some()
}

/// Resolves the work that completes within half of `timeout`, and counts the rest as lost.
///
/// Returns whether the thread has ended. If not, it is stuck in the driver.
pub(crate) fn stop_resolver(device: &DeviceState, timeout: Duration) -> bool {
    let control = &device.resolver;
    (control.give_up_at).get_or_init(|| device.profiler.options.clock.deadline(timeout / 2));
    control.wakeup.wake();
    control.wakeup.wait_for_end(timeout.max(SHORTEST_STOP))
}

/// What a queue's earlier submissions mean for its next one.
#[derive(Default)]
struct QueueHistory {
    /// The labels left open. They are forgotten when their frame ends, so that labels that are
    /// never closed do not pile up.
    carried: CarriedLabels,
    frame: u64,
    /// The last timestamp of any kind.
    last_end: Option<Instant>,
    end: QueueEnd,
}

/// The resolver thread's own data. Its vectors are kept from round to round for their memory.
struct Resolver {
    device: Arc<DeviceState>,
    queues: Vec<QueueHistory>,
    clock: GpuClock,
    readback: Readback,
    timestamps: Timestamps,
    tree: Tree,
    zones: ZoneBuilder,
    /// Each with the index of its queue.
    completed: Vec<(usize, InFlight)>,
    resolved: Vec<ResolvedSubmission>,
    /// Whether `health` has been told that zones are placed by estimate.
    estimated: bool,
    /// The most that a submission has needed so far.
    calls: Option<Calls>,
    after_new_calls: fn(),
}

/// The calls to the driver that a submission needs. Each kind adds to the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Calls {
    Signals,
    Timestamps,
    QueryReads,
}

impl Calls {
    fn of(submission: &SubmitResources) -> Self {
        let is_read_by_host = |source: &_| matches!(source, ResultSource::Queries { .. });
        let is_one_time = |primary: &Arc<Recording>| {
            primary.log.flags.is_timed_primary && !primary.log.flags.reusable
        };
        if submission.failure.is_some() || submission.timed_primaries() == 0 {
            Self::Signals
        } else if submission.sources.iter().any(is_read_by_host)
            || submission.primaries.iter().any(is_one_time)
        {
            Self::QueryReads
        } else {
            Self::Timestamps
        }
    }
}

impl Resolver {
    fn run(mut self, mut parker: Parker) {
        let device = self.device.clone();
        (device.resolver.thread).get_or_init(|| std::thread::current().id());
        let (health, clock) = (&device.raw.health, &device.profiler.options.clock);
        // Without an earlier reading, the drift during a long first submission would be unknown.
        health.guard("the resolver", || self.calibrate(clock.now()));
        loop {
            let give_up_at = device.resolver.give_up_at.get().copied();
            let give_up = give_up_at.is_some_and(|at| at <= clock.now());
            health.guard("the resolver", || self.take_completed(give_up));
            if !self.completed.is_empty() {
                self.resolve_completed(&device);
            }
            let oldest = (device.queues.iter())
                .filter_map(|queue| Some(queue.in_flight.lock().front()?.submitted))
                .min();
            if oldest.is_none() && give_up_at.is_some() {
                return;
            }
            let now = clock.now();
            let next_poll = oldest.map(|at| now + ((now - at) / 8).clamp(POLL, SLOWEST_POLL));
            parker.park(IDLE_POLL, next_poll);
        }
    }

    fn calibrate(&mut self, now: Instant) {
        let DeviceState { raw, profiler, .. } = &*self.device;
        self.clock
            .calibrate(now, || raw.read_clock(&profiler.options.clock));
    }

    /// Moves the submissions that have completed, or never will, into `completed`.
    fn take_completed(&mut self, give_up: bool) {
        let raw = &self.device.raw;
        for (index, queue) in self.device.queues.iter().enumerate() {
            // The lock is not held across the Vulkan call, so that a submit never waits for it.
            while let Some(signal) = { queue.in_flight.lock().front().map(|next| next.signal) } {
                raw.health.fail_point("poll");
                let failure = match signal.is_set(raw) {
                    Ok(true) => None,
                    _ if raw.is_lost() => Some(LossReason::DeviceLost),
                    _ if give_up => Some(LossReason::DeviceDestroyed),
                    _ => break,
                };
                if let Some(mut next) = queue.in_flight.lock().pop_front() {
                    next.resources.failure = failure.or(next.resources.failure);
                    self.completed.push((index, next));
                }
            }
        }
    }

    /// Each step has its own guard, so that every submission reaches its frame, if only as a loss.
    fn resolve_completed(&mut self, device: &DeviceState) {
        let (raw, now) = (&device.raw, device.profiler.options.clock.now());
        let frames = &device.profiler.frames;
        let mut completed = std::mem::take(&mut self.completed);
        let read = raw.health.guard("the resolver", || {
            self.calibrate(now);
            raw.health.fail_point("readback");
            let submissions = completed
                .iter()
                .map(|(_, submission)| &submission.resources);
            self.readback.read(&device.queries, submissions);
        });
        let calls = (completed.iter()).map(|(_, next)| Calls::of(&next.resources));
        let calls = calls.max();
        let mut bytes = 0;
        for (queue, submission) in completed.drain(..) {
            let resolve = || self.resolve(queue, &submission, now);
            let resolved = read.and_then(|()| raw.health.guard("the resolver", resolve));
            let resolved = resolved.unwrap_or_else(|| {
                let resources = &submission.resources;
                self.queues[queue].end = QueueEnd::default();
                let lost_zones = device.record_loss(resources, LossReason::Internal);
                ResolvedSubmission::lost(submission.frame, lost_zones, resources.timed_primaries())
            });
            bytes += resolved.data.as_ref().map_or(0, SubmissionData::heap_bytes);
            self.resolved
                .extend(submission.is_awaited.then_some(resolved));

            let InFlight {
                resources, signal, ..
            } = submission;
            if resources.failure == Some(LossReason::DeviceDestroyed) {
                device.queues[queue].strand(resources);
            } else {
                let give_back = || device.give_back(queue, resources, signal.rearm(raw).ok());
                raw.health.guard("the resolver", give_back);
            }
            if bytes > BATCH_BYTES {
                bytes = 0;
                frames.submissions_resolved(&mut self.resolved);
            }
        }
        self.completed = completed;
        if calls > self.calls {
            self.calls = calls;
            (self.after_new_calls)();
        }
        frames.submissions_resolved(&mut self.resolved);
        if raw.is_lost() {
            device.report_loss();
        }
    }

    fn resolve(
        &mut self,
        queue: usize,
        submission: &InFlight,
        completed: Instant,
    ) -> ResolvedSubmission {
        let (device, history) = (&*self.device, &mut self.queues[queue]);
        let &InFlight {
            frame,
            submitted,
            ref resources,
            ..
        } = submission;
        let (raw, timestamps) = (&device.raw, &mut self.timestamps);

        self.readback
            .collect(&device.queries, resources, timestamps);
        let window = Window {
            submitted,
            completed,
            previous_end: history.last_end,
            bits: raw.queues[queue].family.timestamp_bits,
        };
        timestamps.values.clone_from(&timestamps.ticks);
        if self.clock.place(&mut timestamps.values, &window) == ClockFit::Estimated
            && !std::mem::replace(&mut self.estimated, true)
        {
            let message = format!(
                "the clock of {} cannot be calibrated, or disagrees with its timestamps; durations are kept, \
                 but a zone's position is only known to lie between its submit and its completion",
                raw.support.name
            );
            raw.health.notice(NoticeKind::Clock, message);
        }
        timestamps.drop_backward_steps();
        let last_end = timestamps
            .last_time()
            .map(|nanos| submitted + Duration::from_nanos(nanos));
        history.last_end = last_end.or(history.last_end);

        let submit = Submit {
            queue,
            frame,
            submitted,
            primaries: &resources.primaries,
            failure: resources.failure,
        };
        let tree = &mut self.tree;
        tree.clear();
        if std::mem::replace(&mut history.frame, frame) != frame {
            history.carried.truncate(0);
        }
        for primary in &resources.primaries {
            tree.add_primary(&primary.log, &mut history.carried);
            history.carried.truncate(device.profiler.options.max_depth);
        }
        tree.finish();
        device.tell_extensions(|extension| extension.resolved(&submit, tree, timestamps));

        raw.health.fail_point("tree");
        let mut data = SubmissionData::new(raw.queues[queue].info(), submitted);
        let resolved = Resolved {
            profiler: &device.profiler,
            has_debug_names: device.has_debug_names.load(Relaxed),
            frame,
            tree,
            timestamps,
        };
        let lost_zones = self.zones.build(&resolved, &mut data);
        self.tree.clear();
        self.tree.bytes.shrink_to(BATCH_BYTES);
        let batches = Batches::measure(
            resources,
            (timestamps, &raw.health),
            &mut history.end,
            &mut data,
        );
        ResolvedSubmission {
            frame,
            data: (!data.busy.is_empty()).then_some(data),
            idle: batches.idle,
            lost_zones,
            lost_buffers: batches.lost_buffers,
        }
    }
}
