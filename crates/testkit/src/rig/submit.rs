//! Submissions, fences and timeline semaphores.

use ash::vk;

use super::{Gpu, Queue};
use crate::PATIENCE;

/// The entry point that submits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Via {
    Submit,
    Submit2,
    Submit2Khr,
}

impl Via {
    pub const ALL: [Self; 3] = [Self::Submit, Self::Submit2, Self::Submit2Khr];
}

/// A submission in the making: `gpu.to(queue).via(Via::Submit2).submit(&[cmd]).wait()`.
#[must_use]
pub struct Submit<'a> {
    gpu: &'a Gpu,
    queue: Queue,
    via: Via,
    waits: Vec<(vk::Semaphore, u64)>,
    signals: Vec<(vk::Semaphore, u64)>,
}

/// A submission's fence.
pub struct Pending<'a> {
    gpu: &'a Gpu,
    pub fence: vk::Fence,
}

impl Gpu {
    /// Submits to the graphics queue.
    pub fn submit(&self, cmds: &[vk::CommandBuffer]) -> Pending<'_> {
        self.to(self.queue()).submit(cmds)
    }

    /// Submits to the graphics queue, and waits for the fence.
    pub fn run(&self, cmds: &[vk::CommandBuffer]) {
        self.submit(cmds).wait();
    }

    /// Records one primary, runs it and frees it.
    pub fn render(&self, body: impl FnOnce(vk::CommandBuffer)) {
        let cmd = self.record(body);
        self.run(&[cmd]);
        self.free(cmd);
    }

    pub fn to(&self, queue: Queue) -> Submit<'_> {
        Submit {
            gpu: self,
            queue,
            via: Via::Submit,
            waits: Vec::new(),
            signals: Vec::new(),
        }
    }

    pub fn wait_idle(&self) {
        let _queues: Vec<_> = self.queue_locks.iter().map(|lock| lock.lock()).collect();
        // SAFETY: every queue is locked.
        unsafe { self.device.device_wait_idle() }.unwrap();
    }

    /// A new timeline semaphore at 0.
    pub fn timeline(&self) -> vk::Semaphore {
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        // SAFETY: the rig's contract.
        let semaphore = unsafe { self.device.create_semaphore(&info, None) };
        let semaphore = self.own(semaphore, ash::Device::destroy_semaphore);
        self.timelines.lock().unwrap().push(semaphore);
        semaphore
    }

    /// Signals a timeline value from the host.
    pub fn signal(&self, semaphore: vk::Semaphore, value: u64) {
        let info = vk::SemaphoreSignalInfo::default()
            .semaphore(semaphore)
            .value(value);
        // SAFETY: the rig's contract.
        unsafe { self.device.signal_semaphore(&info) }.unwrap();
    }

    /// Lets stalled queues go on, so that a failed test ends and does not hang.
    pub(super) fn release_timelines(&self) {
        for &semaphore in self.timelines.lock().unwrap().iter() {
            self.signal(semaphore, 1 << 30);
        }
    }

    fn fence(&self) -> vk::Fence {
        let idle = self.idle_fences.lock().unwrap().pop();
        idle.unwrap_or_else(|| {
            // SAFETY: the device is alive.
            let fence = unsafe { self.device.create_fence(&Default::default(), None) };
            self.own(fence, ash::Device::destroy_fence)
        })
    }
}

impl<'a> Submit<'a> {
    pub fn via(self, via: Via) -> Self {
        Self { via, ..self }
    }

    /// Makes each batch wait for a timeline value.
    pub fn after(mut self, timeline: vk::Semaphore, value: u64) -> Self {
        self.waits.push((timeline, value));
        self
    }

    /// Makes the last batch signal a timeline value.
    pub fn signal(mut self, timeline: vk::Semaphore, value: u64) -> Self {
        self.signals.push((timeline, value));
        self
    }

    /// Submits one batch.
    pub fn submit(self, cmds: &[vk::CommandBuffer]) -> Pending<'a> {
        self.batches(&[cmds])
    }

    /// Submits several batches in one call.
    pub fn batches(self, batches: &[&[vk::CommandBuffer]]) -> Pending<'a> {
        let gpu = self.gpu;
        let fence = gpu.fence();
        let _queue = gpu.queue_locks[self.queue.index].lock();
        match self.via {
            Via::Submit => self.submit1(batches, fence),
            Via::Submit2 | Via::Submit2Khr => self.submit2(batches, fence),
        }
        Pending { gpu, fence }
    }

    fn signal_count(&self, batch: usize, batches: usize) -> usize {
        if batch + 1 == batches {
            self.signals.len()
        } else {
            0
        }
    }

    fn submit1(&self, batches: &[&[vk::CommandBuffer]], fence: vk::Fence) {
        let (waits, wait_values): (Vec<_>, Vec<_>) = self.waits.iter().copied().unzip();
        let (signals, signal_values): (Vec<_>, Vec<_>) = self.signals.iter().copied().unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut values = vec![vk::TimelineSemaphoreSubmitInfo::default(); batches.len()];
        let infos: Vec<_> = (batches.iter().zip(&mut values).enumerate())
            .map(|(index, (cmds, values))| {
                let count = self.signal_count(index, batches.len());
                let info = vk::SubmitInfo::default().command_buffers(cmds);
                if waits.is_empty() && count == 0 {
                    return info;
                }
                *values = values
                    .wait_semaphore_values(&wait_values)
                    .signal_semaphore_values(&signal_values[..count]);
                info.wait_semaphores(&waits)
                    .wait_dst_stage_mask(&stages)
                    .signal_semaphores(&signals[..count])
                    .push_next(values)
            })
            .collect();
        // SAFETY: the rig's contract; the queue is locked.
        unsafe {
            self.gpu
                .device
                .queue_submit(self.queue.handle, &infos, fence)
        }
        .unwrap();
    }

    fn submit2(&self, batches: &[&[vk::CommandBuffer]], fence: vk::Fence) {
        let semaphore = |&(semaphore, value): &(vk::Semaphore, u64)| {
            vk::SemaphoreSubmitInfo::default()
                .semaphore(semaphore)
                .value(value)
                .stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
        };
        let waits: Vec<_> = self.waits.iter().map(semaphore).collect();
        let signals: Vec<_> = self.signals.iter().map(semaphore).collect();
        let buffer = |&cmd| vk::CommandBufferSubmitInfo::default().command_buffer(cmd);
        let buffers: Vec<Vec<_>> = batches
            .iter()
            .map(|cmds| cmds.iter().map(buffer).collect())
            .collect();
        let infos: Vec<_> = (buffers.iter().enumerate())
            .map(|(index, cmds)| {
                vk::SubmitInfo2::default()
                    .wait_semaphore_infos(&waits)
                    .command_buffer_infos(cmds)
                    .signal_semaphore_infos(&signals[..self.signal_count(index, batches.len())])
            })
            .collect();
        let queue = self.queue.handle;
        // SAFETY: the rig's contract; the queue is locked.
        unsafe {
            match self.via {
                Via::Submit2Khr => self.gpu.sync2.queue_submit2(queue, &infos, fence),
                _ => self.gpu.device.queue_submit2(queue, &infos, fence),
            }
        }
        .unwrap();
    }
}

impl Pending<'_> {
    pub fn is_done(&self) -> bool {
        // SAFETY: the fence is this submission's alone.
        unsafe { self.gpu.device.get_fence_status(self.fence) }.unwrap()
    }

    /// Waits for the fence, which a later submission then reuses.
    #[track_caller]
    pub fn wait(self) {
        let device = &self.gpu.device;
        // SAFETY: the fence is this submission's alone.
        unsafe {
            device
                .wait_for_fences(&[self.fence], true, PATIENCE.as_nanos() as u64)
                .unwrap();
            device.reset_fences(&[self.fence]).unwrap();
        }
        self.gpu.idle_fences.lock().unwrap().push(self.fence);
    }
}
