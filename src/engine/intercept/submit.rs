//! `vkQueueSubmit` and `vkQueueSubmit2`: adds our command buffers and our signal to the
//! application's batches.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::device::{self, note_unknown_handle};
use super::forward::{array, call};
use super::timeline::{Signalling, batch_after};
use crate::engine::device::Signal;
use crate::engine::device::chain::{self, Chain};
use crate::engine::health::HealthLog;
use crate::engine::log::Recording;
use crate::engine::record::{CommandBufferState, lookup};
use crate::engine::resolve::{BatchEnd, Insertions, SubmitPlan, resets_only};
use crate::engine::shared::DeviceState;
use crate::model::LossReason;

/// What the two generations of submit info have in common.
///
/// Every method needs the batch to be valid.
trait Batch: Signalling {
    type Item: Copy;

    unsafe fn items(&self) -> &[Self::Item];
    fn handle(item: &Self::Item) -> vk::CommandBuffer;
    fn item(own: vk::CommandBuffer) -> Self::Item;

    /// Whether command buffers of ours can be added to it.
    unsafe fn can_insert(&self) -> bool {
        true
    }

    /// Points the batch at other command buffers. `keep` takes the memory that an amended `pNext`
    /// chain points at, which must outlive the submit.
    unsafe fn replace_items(&mut self, items: &[Self::Item], keep: &mut Vec<(Chain, Vec<u32>)>);
}

impl Batch for vk::SubmitInfo<'static> {
    type Item = vk::CommandBuffer;

    unsafe fn items(&self) -> &[Self::Item] {
        // SAFETY: the batch is valid.
        unsafe { array(self.p_command_buffers, self.command_buffer_count) }
    }

    fn handle(item: &Self::Item) -> vk::CommandBuffer {
        *item
    }

    fn item(own: vk::CommandBuffer) -> Self::Item {
        own
    }

    unsafe fn can_insert(&self) -> bool {
        // SAFETY: the batch is valid.
        unsafe {
            chain::find::<vk::DeviceGroupSubmitInfo<'_>>(self.p_next).is_none()
                || Chain::new(self.p_next).can_amend::<vk::DeviceGroupSubmitInfo<'_>>()
        }
    }

    unsafe fn replace_items(&mut self, items: &[Self::Item], keep: &mut Vec<(Chain, Vec<u32>)>) {
        (self.p_command_buffers, self.command_buffer_count) = (items.as_ptr(), items.len() as u32);
        // SAFETY: the batch was valid, and its chain outlives the call.
        let mut chain = unsafe { Chain::new(self.p_next) };
        if let Some(group) = chain.amend::<vk::DeviceGroupSubmitInfo<'_>>() {
            // Only a group of one device is timed.
            let masks = vec![1; items.len()];
            (
                group.p_command_buffer_device_masks,
                group.command_buffer_count,
            ) = (masks.as_ptr(), masks.len() as u32);
            self.p_next = chain.head();
            keep.push((chain, masks));
        }
    }
}

impl Batch for vk::SubmitInfo2<'static> {
    type Item = vk::CommandBufferSubmitInfo<'static>;

    unsafe fn items(&self) -> &[Self::Item] {
        // SAFETY: the batch is valid.
        unsafe { array(self.p_command_buffer_infos, self.command_buffer_info_count) }
    }

    fn handle(item: &Self::Item) -> vk::CommandBuffer {
        item.command_buffer
    }

    fn item(own: vk::CommandBuffer) -> Self::Item {
        Self::Item::default().command_buffer(own)
    }

    unsafe fn replace_items(&mut self, items: &[Self::Item], _: &mut Vec<(Chain, Vec<u32>)>) {
        (self.p_command_buffer_infos, self.command_buffer_info_count) =
            (items.as_ptr(), items.len() as u32);
    }
}

/// Our copy of the application's batches.
struct Amended<B: Batch> {
    batches: SmallVec<[B; 8]>,
    /// The command buffers of the batches that gained some of ours, one batch after another.
    items: SmallVec<[B::Item; 32]>,
    /// Each such batch's index, and where its command buffers end.
    grown: SmallVec<[(usize, usize); 8]>,
    /// The one-time recordings. They are taken before the driver's call, as another thread may
    /// see the fence and reset their command buffers before that call has returned.
    taken: SmallVec<[(&'static CommandBufferState, Arc<Recording>); 32]>,
}

impl<B: Batch> Amended<B> {
    fn new() -> Self {
        Self {
            batches: SmallVec::new(),
            items: SmallVec::new(),
            grown: SmallVec::new(),
            taken: SmallVec::new(),
        }
    }

    unsafe fn add(&mut self, plan: &mut SubmitPlan<'_>, batch: &B, health: &HealthLog) {
        // SAFETY: the caller promises a valid batch.
        let (items, can_insert) = unsafe { (batch.items(), batch.can_insert()) };
        let mut end = BatchEnd::default();
        let recordings = items.iter().map(|item| {
            let Some(state) = lookup::find(B::handle(item).as_raw()) else {
                note_unknown_handle(health, "a command buffer");
                return (None, end.add(None));
            };
            // SAFETY: a command buffer in a valid batch is executable.
            let recording = unsafe { state.executable() }.recording().cloned();
            let follows = end.add(recording.as_deref());
            if (recording.as_ref()).is_some_and(|it| !it.log.flags.reusable && it.log.matters()) {
                // SAFETY: no other thread may use a one-time command buffer that is being
                // submitted.
                let recorder = unsafe { state.recorder() };
                recorder.note_batch_place(follows);
                if let Some(taken) = recorder.replace_recording(None) {
                    self.taken.push((state, taken));
                }
            }
            (recording, follows)
        });
        // SAFETY: the caller promises a valid batch.
        let (waits, signals) = unsafe { (batch.waits(), batch.signals()) };
        let insertions = plan.add_batch(recordings, can_insert, plan.semaphores(waits, signals));
        self.push(batch, items, insertions);
    }

    /// Adds a batch with no plan: it gains only what resets its queries.
    unsafe fn add_unplanned(&mut self, batch: &B) {
        // SAFETY: the caller promises a valid batch.
        let (items, can_insert) = unsafe { (batch.items(), batch.can_insert()) };
        let recordings = Vec::from_iter(items.iter().map(|item| {
            let state = lookup::find(B::handle(item).as_raw()).filter(|_| can_insert)?;
            // SAFETY: a command buffer in a valid batch is executable.
            unsafe { state.executable() }.recording().cloned()
        }));
        self.push(batch, items, resets_only(&recordings));
    }

    fn push(&mut self, batch: &B, items: &[B::Item], insertions: Insertions) {
        if !insertions.is_empty() {
            let mut copied = 0;
            for (before, own) in insertions {
                self.items.extend_from_slice(&items[copied..before]);
                self.items.push(B::item(own));
                copied = before;
            }
            self.items.extend_from_slice(&items[copied..]);
            self.grown.push((self.batches.len(), self.items.len()));
        }
        self.batches.push(*batch);
    }

    /// Points the batches that have grown at their command buffers.
    ///
    /// # Safety
    ///
    /// The batches are valid. Neither `self` nor `keep` moves or drops while they are in use.
    unsafe fn link(&mut self, keep: &mut Vec<(Chain, Vec<u32>)>) {
        let mut start = 0;
        for &(batch, end) in &self.grown {
            // SAFETY: as the caller promises.
            unsafe { self.batches[batch].replace_items(&self.items[start..end], keep) };
            start = end;
        }
    }

    /// Returns the one-time recordings to their command buffers.
    ///
    /// # Safety
    ///
    /// The driver has not accepted them, so the command buffers are still this call's.
    unsafe fn put_back(&mut self) {
        for (state, recording) in self.taken.drain(..) {
            // SAFETY: as the caller promises.
            unsafe { state.recorder() }.replace_recording(Some(recording));
        }
    }
}

pub(super) unsafe extern "system" fn submit1<const I: usize>(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let batches = batches.cast::<vk::SubmitInfo<'static>>();
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        let ((device, next), batches) = (device::find(queue, I), array(batches, count));
        let result = submit(device.as_ref(), next, queue, batches, fence);
        let chains = batches.iter().map(|batch| batch.p_next);
        super::frame_boundary::after_submit(device.as_deref(), chains, result)
    }
}

pub(super) unsafe extern "system" fn submit2<const I: usize>(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let batches = batches.cast::<vk::SubmitInfo2<'static>>();
    // SAFETY: the application's arguments, unchanged.
    unsafe {
        let ((device, next), batches) = (device::find(queue, I), array(batches, count));
        let result = submit(device.as_ref(), next, queue, batches, fence);
        let chains = batches.iter().map(|batch| batch.p_next);
        super::frame_boundary::after_submit(device.as_deref(), chains, result)
    }
}

/// Gives the driver the application's batches, with our command buffers and our signal added.
unsafe fn submit<B: Batch>(
    device: Option<&Arc<DeviceState>>,
    next: vk::PFN_vkVoidFunction,
    queue: vk::Queue,
    original: &[B],
    fence: vk::Fence,
) -> vk::Result {
    let forward = |batches: &[B]| {
        call!(
            next,
            unsafe extern "system" fn(vk::Queue, u32, *const B, vk::Fence) -> vk::Result,
            queue,
            batches.len() as u32,
            batches.as_ptr(),
            fence
        )
    };
    let Some((device, index)) =
        device.and_then(|device| Some((device, device.queue_index(queue)?)))
    else {
        return forward(original);
    };

    let submit_lock = device.queues[index].submit_lock.as_ref().map(Mutex::lock);
    let mut plan = SubmitPlan::new(device, index);
    let mut amended = Amended::<B>::new();
    let (mut keep, mut signalling, mut present_id) = (Vec::new(), B::Storage::default(), None);
    // SAFETY: the batches are valid, and what the copies point at stays in place until the end.
    let prepared = device.guard(|| unsafe {
        original
            .iter()
            .for_each(|batch| amended.add(&mut plan, batch, &device.profiler.health));
        amended.link(&mut keep);
        device.raw.health.fail_point("prepare");
        let signal = plan.seal();
        if let Some(Signal::Timeline(semaphore, value)) = signal {
            if !amended.batches.last().is_some_and(|last| last.has_room()) {
                let own = batch_after(&mut amended.batches, &mut present_id);
                amended.batches.push(own);
            }
            let last = amended.batches.len() - 1;
            amended.batches[last].add_signal(&mut signalling, semaphore, value);
        }
        signal
    });
    let Some(signal) = prepared else {
        // SAFETY: the batches are valid, and the driver has not seen them yet.
        device.guard(|| unsafe {
            amended.put_back();
            let items = original.iter().flat_map(|batch| batch.items());
            let states = items.filter_map(|item| lookup::find(B::handle(item).as_raw()));
            plan.abandon(states.filter_map(|state| state.executable().recording().cloned()));
        });
        amended = Amended::new();
        // SAFETY: as for the first attempt.
        let with_resets = device.guard(|| unsafe {
            original
                .iter()
                .for_each(|batch| amended.add_unplanned(batch));
            amended.link(&mut keep);
        });
        let result = forward(with_resets.map_or(original, |()| &amended.batches));
        drop(submit_lock);
        return device.observe(result);
    };

    let result = forward(&amended.batches);
    if let vk::Result::SUCCESS | vk::Result::ERROR_DEVICE_LOST = result {
        amended.taken.clear();
        let tracked = device.guard(|| {
            plan.submitted(match (result, signal) {
                (vk::Result::ERROR_DEVICE_LOST, _) => Err(LossReason::DeviceLost),
                // SAFETY: the call has exclusive access to the queue.
                (_, Some(signal)) => unsafe { signal.follow(&device.raw, queue) },
                (_, None) => Err(LossReason::Internal),
            });
        });
        // Dropping the plan would recycle queries that are pending.
        if tracked
            .or_else(|| device.guard(|| plan.strand(LossReason::Internal)))
            .is_none()
        {
            std::mem::forget(plan);
        }
    } else {
        device.guard(|| {
            // SAFETY: the driver has refused the batches.
            unsafe { amended.put_back() };
            plan.withdraw(LossReason::SubmitFailed);
        });
    }
    drop(submit_lock);
    device.observe(result)
}
