//! Command buffers, and simple work to put in them.

use std::collections::HashMap;
use std::thread::{self, ThreadId};

use ash::vk;

use super::{Gpu, Queue};

/// How often a recording may be submitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    OneTime,
    Reusable,
    Simultaneous,
}

impl Usage {
    pub fn flags(self) -> vk::CommandBufferUsageFlags {
        match self {
            Self::OneTime => vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT,
            Self::Reusable => vk::CommandBufferUsageFlags::empty(),
            Self::Simultaneous => vk::CommandBufferUsageFlags::SIMULTANEOUS_USE,
        }
    }
}

type Kind = (vk::CommandPool, vk::CommandBufferLevel);

#[derive(Default)]
pub(super) struct Pools {
    by_thread: HashMap<(ThreadId, usize), vk::CommandPool>,
    origins: HashMap<vk::CommandBuffer, (Kind, Queue)>,
    /// What [`Gpu::free`] has kept, to be handed out again.
    kept: HashMap<Kind, Vec<vk::CommandBuffer>>,
}

impl Gpu {
    /// This thread's pool for the queue. Its command buffers can be reset singly.
    pub fn pool(&self, queue: Queue) -> vk::CommandPool {
        let mut pools = self.pools.lock().unwrap();
        let key = (thread::current().id(), queue.index);
        *pools.by_thread.entry(key).or_insert_with(|| {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(queue.family);
            // SAFETY: the family is the device's.
            let pool = unsafe { self.device.create_command_pool(&info, None) };
            self.own(pool, ash::Device::destroy_command_pool)
        })
    }

    /// A command buffer of any level from any pool, not yet begun.
    pub fn allocate_from(
        &self,
        pool: vk::CommandPool,
        queue: Queue,
        level: vk::CommandBufferLevel,
    ) -> vk::CommandBuffer {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(level)
            .command_buffer_count(1);
        let (pools, kind) = (|| self.pools.lock().unwrap(), (pool, level));
        let kept = pools().kept.get_mut(&kind).and_then(Vec::pop);
        // SAFETY: the rig's contract.
        let cmd = kept
            .unwrap_or_else(|| unsafe { self.device.allocate_command_buffers(&info) }.unwrap()[0]);
        pools().origins.insert(cmd, (kind, queue));
        cmd
    }

    /// A primary from this thread's pool, not yet begun.
    pub fn allocate(&self, queue: Queue) -> vk::CommandBuffer {
        self.allocate_from(self.pool(queue), queue, vk::CommandBufferLevel::PRIMARY)
    }

    /// A secondary from this thread's pool, not yet begun.
    pub fn allocate_secondary(&self, queue: Queue) -> vk::CommandBuffer {
        self.allocate_from(self.pool(queue), queue, vk::CommandBufferLevel::SECONDARY)
    }

    /// Begins a primary, or a secondary for use outside render passes.
    pub fn begin(&self, cmd: vk::CommandBuffer, usage: Usage) {
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage.flags())
            .inheritance_info(&inheritance);
        // SAFETY: the rig's contract.
        unsafe { self.device.begin_command_buffer(cmd, &info) }.unwrap();
    }

    pub fn end(&self, cmd: vk::CommandBuffer) {
        // SAFETY: the rig's contract.
        unsafe { self.device.end_command_buffer(cmd) }.unwrap();
    }

    /// A new one-time primary for the graphics queue, begun.
    pub fn begun(&self) -> vk::CommandBuffer {
        let cmd = self.allocate(self.queue());
        self.begin(cmd, Usage::OneTime);
        cmd
    }

    /// Records a new one-time primary for the graphics queue.
    pub fn record(&self, body: impl FnOnce(vk::CommandBuffer)) -> vk::CommandBuffer {
        self.record_for(self.queue(), Usage::OneTime, body)
    }

    /// Records a new primary.
    pub fn record_for(
        &self,
        queue: Queue,
        usage: Usage,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        self.record_into(self.allocate(queue), usage, body)
    }

    /// Records a new secondary for the graphics queue, for use outside render passes.
    pub fn record_secondary(
        &self,
        usage: Usage,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        self.record_into(self.allocate_secondary(self.queue()), usage, body)
    }

    /// Begins, records and ends a command buffer that exists already.
    pub fn record_into(
        &self,
        cmd: vk::CommandBuffer,
        usage: Usage,
        body: impl FnOnce(vk::CommandBuffer),
    ) -> vk::CommandBuffer {
        self.begin(cmd, usage);
        body(cmd);
        self.end(cmd);
        cmd
    }

    pub fn execute(&self, cmd: vk::CommandBuffer, secondaries: &[vk::CommandBuffer]) {
        // SAFETY: the rig's contract.
        unsafe { self.device.cmd_execute_commands(cmd, secondaries) };
    }

    pub fn reset(&self, cmd: vk::CommandBuffer) {
        // SAFETY: the rig's contract.
        unsafe { self.device.reset_command_buffer(cmd, Default::default()) }.unwrap();
    }

    pub fn reset_pool(&self, pool: vk::CommandPool) {
        // SAFETY: the rig's contract.
        unsafe { self.device.reset_command_pool(pool, Default::default()) }.unwrap();
    }

    /// After a label that the validation layer [cannot take](Self::takes_labels), this keeps the
    /// command buffer for reuse instead. That layer's own thread may erase a freed buffer's labels
    /// while the next ones are added, which corrupts the heap. So the buffer must then be from
    /// [`Self::pool`], which can reset it and lasts.
    pub fn free(&self, cmd: vk::CommandBuffer) {
        let pools = || self.pools.lock().unwrap();
        let (kind @ (pool, _), _) = pools().origins.remove(&cmd).unwrap();
        if self.has_risky_labels.get() == Some(&true) {
            self.reset(cmd);
            pools().kept.entry(kind).or_default().push(cmd);
        } else {
            // SAFETY: the rig's contract.
            unsafe { self.device.free_command_buffers(pool, &[cmd]) };
        }
    }

    /// Orders all that came before on the queue against all that comes after.
    pub fn barrier(&self, cmd: vk::CommandBuffer) {
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)];
        // SAFETY: the rig's contract.
        unsafe {
            self.device
                .cmd_pipeline_barrier(cmd, all, all, Default::default(), &memory, &[], &[]);
        }
    }

    /// One barrier and one small copy. It is valid on any queue outside a render pass, and free of
    /// hazards however often it is recorded or run, since each queue writes its own range.
    pub fn work(&self, cmd: vk::CommandBuffer) {
        const SIZE: u64 = 16 << 10;
        let ranges = self.queues.len() as u64 + 1;
        let scratch = self.scratch.get_or_init(|| self.buffer(SIZE * ranges));
        let origin = self.pools.lock().unwrap().origins.get(&cmd).copied();
        let queue = origin.map_or(0, |(_, queue)| queue.index as u64);
        let region = vk::BufferCopy::default()
            .dst_offset(SIZE * (queue + 1))
            .size(SIZE);
        self.barrier(cmd);
        // SAFETY: the rig's contract; the two ranges are apart and inside the buffer.
        unsafe {
            self.device
                .cmd_copy_buffer(cmd, scratch.handle, scratch.handle, &[region]);
        }
    }
}
