//! Command buffers of our own, which run between the application's.

use ash::prelude::VkResult;
use ash::vk;

use super::{Cmd, Gpu};
use crate::model::LossReason;

/// One queue's helpers.
#[derive(Debug)]
pub(crate) struct Helpers {
    family: u32,
    pool: vk::CommandPool,
    free: Vec<vk::CommandBuffer>,
}

impl Helpers {
    pub(crate) fn new(family: u32) -> Self {
        Self {
            family,
            pool: vk::CommandPool::null(),
            free: Vec::new(),
        }
    }

    /// Records a helper, which must be given back once it has run or will not.
    pub(crate) fn record(
        &mut self,
        gpu: &Gpu,
        commands: impl FnOnce(Cmd),
    ) -> Result<vk::CommandBuffer, LossReason> {
        let helper = gpu.check("allocation of a command buffer", self.take(gpu))?;
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: `&mut self` is exclusive access to the pool, and a free helper is not pending.
        let result = unsafe {
            gpu.device
                .begin_command_buffer(helper, &begin)
                .and_then(|()| {
                    commands(Cmd::new(helper));
                    gpu.device.end_command_buffer(helper)
                })
        };
        gpu.check("recording of a command buffer", result)
            .map(|()| helper)
            .inspect_err(|_| self.give_back(helper))
    }

    fn take(&mut self, gpu: &Gpu) -> VkResult<vk::CommandBuffer> {
        if let Some(helper) = self.free.pop() {
            return Ok(helper);
        }
        if self.pool == vk::CommandPool::null() {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(self.family);
            // SAFETY: the device has a queue of this family.
            self.pool = unsafe { gpu.device.create_command_pool(&info, None) }?;
        }
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: `&mut self` is exclusive access to the pool.
        Ok(unsafe { gpu.device.allocate_command_buffers(&info) }?[0])
    }

    pub(crate) fn give_back(&mut self, helper: vk::CommandBuffer) {
        self.free.push(helper);
    }

    /// # Safety
    ///
    /// No helper is pending.
    pub(crate) unsafe fn destroy(&mut self, gpu: &Gpu) {
        if self.pool != vk::CommandPool::null() {
            // SAFETY: as the caller promises.
            unsafe { gpu.device.destroy_command_pool(self.pool, None) };
        }
        *self = Self::new(self.family);
    }
}
