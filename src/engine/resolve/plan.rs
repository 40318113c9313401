//! What one of the application's submits needs added, so that its zones can be read.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use ash::vk;
use smallvec::SmallVec;

use super::reuse::BatchQueries;
use super::stand_in;
use crate::engine::device::Signal;
use crate::engine::extension::Submit;
use crate::engine::frames::ResolvedSubmission;
use crate::engine::log::Recording;
use crate::engine::no_zones::Program;
use crate::engine::prefetch;
use crate::engine::shared::{DeviceState, InFlight, SubmitResources, SubmittedBatch};
use crate::model::{GapCause, LossReason};

/// Our command buffers for one batch, each with the index of the one that it goes before.
pub(crate) type Insertions = SmallVec<[(usize, vk::CommandBuffer); 4]>;

/// A submission that has its place in a frame.
#[derive(Clone, Copy)]
struct Started {
    frame: u64,
    is_awaited: bool,
    at: Instant,
}

/// Follows one call of `vkQueueSubmit`: `add_batch` for each batch, `seal`, and after the driver's
/// call either `submitted` or `withdraw`.
pub(crate) struct SubmitPlan<'a> {
    device: &'a DeviceState,
    queue: usize,
    /// `None` while no recording matters to the profiler.
    resources: Option<SubmitResources>,
    untimed: bool,
    /// Whether `health` has heard of its work, in a program with no zones yet.
    has_work: bool,
    signal: Option<Signal>,
    started: Option<Started>,
}

impl<'a> SubmitPlan<'a> {
    pub(crate) fn new(device: &'a DeviceState, queue: usize) -> Self {
        Self {
            device,
            queue,
            resources: None,
            untimed: false,
            has_work: false,
            signal: None,
            started: None,
        }
    }

    fn resources(&mut self) -> &mut SubmitResources {
        let pool = &self.device.queues[self.queue].resource_pool;
        self.resources
            .get_or_insert_with(|| pool.lock().spare.pop().unwrap_or_default())
    }

    /// Notes a batch's waits and signals with their semaphores, and returns them for `add_batch`.
    pub(crate) fn semaphores(
        &self,
        waits: impl Iterator<Item = (vk::Semaphore, u64)>,
        signals: impl Iterator<Item = (vk::Semaphore, u64)>,
    ) -> SubmittedBatch {
        let (device, mut batch) = (self.device, SubmittedBatch::default());
        for (handle, value) in waits {
            batch
                .waits
                .extend(device.semaphore(handle).and_then(|it| it.wait(value)));
        }
        for (handle, value) in signals {
            let queue = device.raw.queues[self.queue].info();
            let source = GapCause::Queue {
                id: queue.id,
                name: queue.name.clone(),
                zone: None,
            };
            batch.signals.extend(
                device
                    .semaphore(handle)
                    .map(|it| it.signal(value, source, None)),
            );
        }
        batch
    }

    /// Adds one batch's command buffers, each with whether it follows a timestamp of ours. Unless
    /// `can_insert`, it asks for no command buffer of ours.
    pub(crate) fn add_batch(
        &mut self,
        recordings: impl Iterator<Item = (Option<Arc<Recording>>, bool)>,
        can_insert: bool,
        mut submitted: SubmittedBatch,
    ) -> Insertions {
        let batch = BatchQueries {
            device: self.device,
            queue: self.queue,
            can_insert,
        };
        let (first, first_source) = (self.resources.as_ref()).map_or((0, 0), |resources| {
            (resources.primaries.len(), resources.sources.len())
        });
        let mut insertions = Insertions::new();
        let (mut uncopied, mut len) = (first, 0);
        for (recording, follows) in recordings {
            len += 1;
            let Some(recording) = recording else {
                submitted.has_untimed = true;
                continue;
            };
            let flags = recording.log.flags;
            self.untimed |= flags.untimed;
            submitted.has_untimed |= flags.has_commands && !flags.is_timed_primary;
            if !self.device.raw.health.no_zones.is_over() {
                self.look_for_zones(&recording);
            }
            if !recording.log.matters() {
                continue;
            }
            let resources = self.resources();
            if flags.over_budget {
                resources.failure = Some(LossReason::MemoryLimit);
            }
            // A barrier costs the GPU, so results are copied only at the end of the batch, and
            // before a recording runs again. No render pass is suspended at that place, as a
            // simultaneous recording that resumes one is never timed.
            let is_same = |other: &Arc<Recording>| Arc::ptr_eq(other, &recording);
            if flags.simultaneous
                && flags.holds_reusable
                && resources.primaries[uncopied..].iter().any(is_same)
            {
                let copies = batch.copy_results(resources, uncopied);
                insertions.extend(copies.into_iter().map(|buffer| (len - 1, buffer)));
                uncopied = resources.primaries.len();
            }
            if flags.lacks_start && flags.is_timed_primary && !follows {
                let buffer = stand_in::add((batch.device, batch.queue), resources, can_insert);
                insertions.extend(buffer.map(|buffer| (len - 1, buffer)));
            }
            resources.primaries.push(recording);
        }
        // A batch with no commands may still hold up later ones, or signal the end of earlier ones.
        let has_semaphores = !(submitted.waits.is_empty() && submitted.signals.is_empty());
        if has_semaphores && !submitted.has_untimed && self.device.profiler.times_now() {
            self.resources();
        }
        let ran_untimed = &self.device.queues[self.queue].ran_untimed;
        submitted.follows_untimed = ran_untimed.load(Relaxed);
        let is_untimed = submitted.has_untimed || submitted.follows_untimed;
        ran_untimed.store(is_untimed && self.resources.is_none(), Relaxed);
        if let Some(resources) = &mut self.resources {
            submitted.primaries = resources.primaries.len() - first;
            resources.batches.push(submitted);
            let primaries = &resources.primaries[first..];
            if !primaries.iter().any(|primary| batch.concerns(primary)) {
                return insertions;
            }
            let after = batch.copy_results(resources, uncopied);
            insertions.extend(after.into_iter().map(|buffer| (len, buffer)));
            let resets = batch.reset_queries(resources, first);
            let before = batch
                .reset_again(resources, first, first_source)
                .into_iter()
                .chain(resets);
            insertions.insert_many(0, before.map(|buffer| (0, buffer)));
        }
        insertions
    }

    #[cold]
    fn look_for_zones(&mut self, primary: &Recording) {
        let (profiler, flags) = (&self.device.profiler, primary.log.flags);
        primary.visit(&mut |recording| {
            if recording.log.zones > 0 {
                profiler.health.no_zones.end();
            }
        });
        if flags.has_commands && !flags.untimed && !std::mem::replace(&mut self.has_work, true) {
            let program = Program {
                ends_frames: profiler.frames.is_ended_by_application(),
                expects_labels: profiler.options.label_zones,
            };
            (profiler.health).note_work_without_zones(profiler.options.clock.now(), program);
        }
    }

    /// Puts the submission in the open frame. Returns the signal that must follow its work.
    pub(crate) fn seal(&mut self) -> Option<Signal> {
        let device = self.device;
        if self.untimed {
            device.profiler.frames.note_untimed();
        }
        let resources = self.resources.as_mut()?;
        prefetch::whole(&device.queues[self.queue].in_flight);
        prefetch::whole(&*device.resolver.wakeup);
        let pool = &device.queues[self.queue].resource_pool;
        let signal = pool.lock().completion.next(&device.raw);
        resources.failure = resources.failure.or(signal.err());
        self.signal = signal.ok();
        self.start();
        let submit = self.view()?;
        device.tell_extensions(|extension| extension.before_submit(&submit));
        self.signal
    }

    fn start(&mut self) -> Started {
        let profiler = &self.device.profiler;
        *self.started.get_or_insert_with(|| {
            let at = profiler.options.clock.now();
            let is_awaited = (self.resources.as_ref()).is_some_and(|it| !it.primaries.is_empty());
            let frame = match is_awaited {
                true => profiler.frames.submission_started(at),
                false => profiler.frames.index(),
            };
            Started {
                frame,
                is_awaited,
                at,
            }
        })
    }

    /// The submission as extensions see it, once it is sealed.
    fn view(&self) -> Option<Submit<'_>> {
        let (resources, started) = self.resources.as_ref().zip(self.started)?;
        Some(Submit {
            queue: self.queue,
            frame: started.frame,
            submitted: started.at,
            primaries: &resources.primaries,
            failure: resources.failure,
        })
    }

    fn tell_outcome(&self, accepted: bool) {
        if let Some(submit) = self.view() {
            (self.device).tell_extensions(|extension| extension.after_submit(&submit, accepted));
        }
    }

    /// The driver took the work. `signalled` says whether it took the signal too.
    pub(crate) fn submitted(&mut self, signalled: Result<(), LossReason>) {
        self.device.raw.health.fail_point("submitted");
        self.tell_outcome(true);
        // A lost device answers every poll, after which the resolver may reuse the resources.
        let is_lost = signalled == Err(LossReason::DeviceLost);
        let signal = self.signal.filter(|_| signalled.is_ok() || is_lost);
        match (signal, self.started) {
            (Some(signal), Some(started)) => {
                if is_lost {
                    self.resources().failure = Some(LossReason::DeviceLost);
                }
                let in_flight = self.resources.take().map(|resources| InFlight {
                    frame: started.frame,
                    is_awaited: started.is_awaited,
                    submitted: started.at,
                    signal,
                    resources,
                });
                let mut list = self.device.queues[self.queue].in_flight.lock();
                list.extend(in_flight);
                prefetch::back(&list);
                drop(list);
                self.device.resolver.wakeup.notify();
            }
            _ => self.strand(signalled.err().unwrap_or(LossReason::Internal)),
        }
    }

    /// The driver took the work, but we will never learn when it completes.
    pub(crate) fn strand(&mut self, reason: LossReason) {
        if let Some(resources) = self.take_as_lost(|failure| failure.unwrap_or(reason)) {
            self.device.queues[self.queue].strand(resources);
        }
    }

    /// None of our command buffers runs, nor our signal.
    pub(crate) fn withdraw(&mut self, reason: LossReason) {
        self.tell_outcome(false);
        if let Some(resources) = self.take_as_lost(|_| reason) {
            self.device
                .give_back(self.queue, resources, self.signal.take());
        }
    }

    /// The plan is unusable, and the driver gets the application's batches with only the
    /// command buffers of [`resets_only`].
    ///
    /// `recordings` are all of theirs. Their command buffers must keep them, and with them their
    /// queries, which the application cannot reset until the work has completed.
    pub(crate) fn abandon(&mut self, recordings: impl Iterator<Item = Arc<Recording>>) {
        self.tell_outcome(false);
        let primaries = Vec::from_iter(recordings.filter(|recording| recording.log.matters()));
        for primary in &primaries {
            primary.visit(&mut |recording| recording.host_run.lock().ran_unprepared = true);
        }
        self.resources().primaries = primaries;
        if let Some(resources) = self.take_as_lost(|_| LossReason::Internal) {
            self.device
                .give_back(self.queue, resources, self.signal.take());
        }
    }

    /// Counts the zones as lost, in `health` and in their frame.
    fn take_as_lost(
        &mut self,
        reason: impl FnOnce(Option<LossReason>) -> LossReason,
    ) -> Option<SubmitResources> {
        let resources = self.resources.as_ref()?;
        (self.device.queues[self.queue].ran_untimed).store(true, Relaxed);
        let lost_buffers = resources.timed_primaries();
        let lost_zones = self
            .device
            .record_loss(resources, reason(resources.failure));
        let started = self.start();
        if started.is_awaited {
            let resolved = ResolvedSubmission::lost(started.frame, lost_zones, lost_buffers);
            (self.device.profiler.frames).submissions_resolved(&mut vec![resolved]);
        }
        self.resources.take()
    }
}

/// What one batch needs in order to be valid if its plan is abandoned: the command buffers that
/// reset its queries. Unlike a plan, this borrows nothing that would have to be given back.
pub(crate) fn resets_only(recordings: &[Option<Arc<Recording>>]) -> Insertions {
    let mut insertions = Insertions::new();
    let mut since = 0;
    for (index, primary) in recordings.iter().enumerate() {
        let Some(primary) = primary else { continue };
        // As in `add_batch`, no render pass is suspended at the start of the batch, nor before a
        // timed recording that runs again.
        let is_same = |other: &Arc<Recording>| Arc::ptr_eq(other, primary);
        if primary.log.flags.holds_reusable
            && recordings[since..index].iter().flatten().any(is_same)
        {
            since = index;
        }
        primary.visit(&mut |recording| {
            let resets = &recording.log.slots.resets;
            insertions.extend(resets.iter().map(|&reset| (since, reset)));
        });
    }
    insertions
}
