//! How the resolver learns that a submission has completed.
//!
//! The application may reset or destroy its fence at any time, so the signal has to be our own.

use std::sync::atomic::Ordering;

use ash::vk;

use super::RawDevice;
use crate::model::LossReason;

/// What the GPU sets when one submission has completed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Signal {
    /// Signalled by the last batch of the application's submit, or by one appended to it.
    Timeline(vk::Semaphore, u64),
    /// Signalled by an empty submit after the application's.
    Fence(vk::Fence),
}

impl Signal {
    pub(crate) fn is_set(self, raw: &RawDevice) -> Result<bool, LossReason> {
        if raw.host_signals.load(Ordering::SeqCst) > 0 {
            return Ok(false);
        }
        match (self, raw.functions.wait_semaphores) {
            // We wait for 0 ns rather than read the semaphore's value. The value may come
            // from a submit that has not returned yet, and older validation layers then stall.
            (Self::Timeline(semaphore, value), Some(wait)) => {
                let (semaphores, values) = ([semaphore], [value]);
                let info = vk::SemaphoreWaitInfo::default()
                    .semaphores(&semaphores)
                    .values(&values);
                // SAFETY: the semaphore lives as long as the device, and needs no exclusive access.
                match unsafe { wait(raw.device.handle(), &info, 0) } {
                    vk::Result::TIMEOUT => Ok(false),
                    result => raw.check("vkWaitSemaphores", result.result_with_success(true)),
                }
            }
            (Self::Timeline(..), None) => Err(LossReason::Internal),
            // SAFETY: the fence's submit has returned, and only the caller will reset it.
            (Self::Fence(fence), _) => raw.check("vkGetFenceStatus", unsafe {
                raw.device.get_fence_status(fence)
            }),
        }
    }

    /// Makes a signal that has been set ready for its next use.
    pub(crate) fn rearm(self, raw: &RawDevice) -> Result<Self, LossReason> {
        if let Self::Fence(fence) = self {
            // SAFETY: the fence is signalled, and only the caller has it.
            raw.check("vkResetFences", unsafe {
                raw.device.reset_fences(&[fence])
            })?;
        }
        Ok(self)
    }

    /// Follows the application's submit with the empty one that a fence needs.
    ///
    /// # Safety
    ///
    /// The caller has exclusive access to `queue`, which belongs to `raw`.
    pub(crate) unsafe fn follow(self, raw: &RawDevice, queue: vk::Queue) -> Result<(), LossReason> {
        match self {
            Self::Timeline(..) => Ok(()),
            // SAFETY: as the caller promises; the fence is unsignalled and not in use.
            Self::Fence(fence) => raw.check("vkQueueSubmit", unsafe {
                raw.device.queue_submit(queue, &[], fence)
            }),
        }
    }
}

/// Makes one queue's signals, and keeps them for reuse.
#[derive(Debug, Default)]
pub(crate) struct Completion {
    timeline: Option<vk::Semaphore>,
    value: u64,
    fences: Vec<vk::Fence>,
    free_fences: Vec<vk::Fence>,
}

impl Completion {
    pub(crate) fn next(&mut self, raw: &RawDevice) -> Result<Signal, LossReason> {
        if self.timeline.is_none() && raw.functions.wait_semaphores.is_some() {
            let mut kind =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
            // SAFETY: timeline semaphores are enabled. On failure a fence does the job.
            self.timeline = unsafe { raw.device.create_semaphore(&info, None) }.ok();
        }
        if let Some(semaphore) = self.timeline {
            self.value += 1;
            return Ok(Signal::Timeline(semaphore, self.value));
        }
        if let Some(fence) = self.free_fences.pop() {
            return Ok(Signal::Fence(fence));
        }
        // SAFETY: the device is alive.
        let fence = unsafe {
            raw.device
                .create_fence(&vk::FenceCreateInfo::default(), None)
        };
        let fence = raw.check("vkCreateFence", fence)?;
        self.fences.push(fence);
        Ok(Signal::Fence(fence))
    }

    /// Takes back a signal that was rearmed, or never submitted.
    pub(crate) fn give_back(&mut self, signal: Signal) {
        if let Signal::Fence(fence) = signal {
            self.free_fences.push(fence);
        }
    }

    /// # Safety
    ///
    /// No signal is pending, and none is used afterwards.
    pub(crate) unsafe fn destroy(&mut self, raw: &RawDevice) {
        let Self {
            timeline, fences, ..
        } = std::mem::take(self);
        // SAFETY: as the caller promises.
        unsafe {
            timeline
                .into_iter()
                .for_each(|timeline| raw.device.destroy_semaphore(timeline, None));
            fences
                .into_iter()
                .for_each(|fence| raw.device.destroy_fence(fence, None));
        }
    }
}
