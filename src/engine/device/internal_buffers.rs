//! Command buffers of our own, which run between the application's.

use ash::prelude::VkResult;
use ash::vk;

use super::{Cmd, RawDevice};
use crate::model::LossReason;

/// The command pool from which one queue's internal command buffers come.
#[derive(Debug)]
pub(crate) struct InternalCommandBuffers {
    family: u32,
    pool: vk::CommandPool,
    free: Vec<vk::CommandBuffer>,
}

impl InternalCommandBuffers {
    pub(crate) fn new(family: u32) -> Self {
        Self {
            family,
            pool: vk::CommandPool::null(),
            free: Vec::new(),
        }
    }

    /// Records a command buffer, which must be given back once it has run or will not.
    pub(crate) fn record(
        &mut self,
        raw: &RawDevice,
        usage: vk::CommandBufferUsageFlags,
        commands: impl FnOnce(Cmd<'_>),
    ) -> Result<vk::CommandBuffer, LossReason> {
        let buffer = raw.check("allocation of a command buffer", self.take(raw))?;
        let begin = vk::CommandBufferBeginInfo::default().flags(usage);
        // SAFETY: `&mut self` is exclusive access to the pool, and a free command buffer is not
        // pending.
        let result = unsafe {
            raw.device
                .begin_command_buffer(buffer, &begin)
                .and_then(|()| {
                    commands(Cmd::new(buffer));
                    raw.device.end_command_buffer(buffer)
                })
        };
        raw.check("recording of a command buffer", result)
            .map(|()| buffer)
            .inspect_err(|_| self.give_back(buffer))
    }

    fn take(&mut self, raw: &RawDevice) -> VkResult<vk::CommandBuffer> {
        if let Some(buffer) = self.free.pop() {
            return Ok(buffer);
        }
        if self.pool == vk::CommandPool::null() {
            let info = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(self.family);
            // SAFETY: the device has a queue of this family.
            self.pool = unsafe { raw.device.create_command_pool(&info, None) }?;
        }
        // SAFETY: `&mut self` is exclusive access to the pool.
        unsafe { raw.allocate_primary(self.pool) }
    }

    pub(crate) fn give_back(&mut self, buffer: vk::CommandBuffer) {
        self.free.push(buffer);
    }

    /// # Safety
    ///
    /// None of its command buffers is pending.
    pub(crate) unsafe fn destroy(&mut self, raw: &RawDevice) {
        if self.pool != vk::CommandPool::null() {
            // SAFETY: as the caller promises.
            unsafe { raw.device.destroy_command_pool(self.pool, None) };
        }
        *self = Self::new(self.family);
    }
}
