//! Command buffers that reset one block of queries, recorded before the block is first written.
//!
//! Recording one can fail. At the submit that would be too late: the timestamps are in the
//! application's command buffer by then, and must not run without a reset.

use ash::prelude::VkResult;
use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::{Block, Cmd, RawDevice};
use crate::model::LossReason;

/// The resetting command buffers that have been recorded, by queue family.
#[derive(Default)]
pub(crate) struct ResetCommands(Mutex<FxHashMap<u32, Pool>>);

#[derive(Default)]
struct Pool {
    handle: vk::CommandPool,
    /// By block id.
    recorded: FxHashMap<u32, vk::CommandBuffer>,
}

impl ResetCommands {
    pub(super) unsafe fn destroy(&self, device: &ash::Device) {
        for (_, pool) in self.0.lock().drain() {
            // SAFETY: the caller promises that no work is pending. A null handle does nothing.
            unsafe { device.destroy_command_pool(pool.handle, None) };
        }
    }

    /// A command buffer that resets `block`, and that may be pending any number of times.
    pub(crate) fn for_block(
        &self,
        raw: &RawDevice,
        block: Block,
        family: u32,
    ) -> Result<vk::CommandBuffer, LossReason> {
        let mut pools = self.0.lock();
        let pool = pools.entry(family).or_default();
        if let Some(&reset) = pool.recorded.get(&block.id) {
            return Ok(reset);
        }
        let reset = Self::record(raw, pool, block, family);
        let reset = raw.check("recording of a command buffer", reset)?;
        pool.recorded.insert(block.id, reset);
        Ok(reset)
    }

    #[cold]
    fn record(
        raw: &RawDevice,
        pool: &mut Pool,
        block: Block,
        family: u32,
    ) -> VkResult<vk::CommandBuffer> {
        let device = &raw.device;
        if pool.handle == vk::CommandPool::null() {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            // SAFETY: the application has a pool of this family too.
            pool.handle = unsafe { device.create_command_pool(&info, None) }?;
        }
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE);
        // SAFETY: `&mut Pool` is exclusive access to the pool, and the buffer is new.
        unsafe {
            let reset = raw.allocate_primary(pool.handle)?;
            let recorded = device.begin_command_buffer(reset, &begin).and_then(|()| {
                Cmd::new(reset).reset_queries(raw, &[block]);
                device.end_command_buffer(reset)
            });
            recorded
                .map(|()| reset)
                .inspect_err(|_| device.free_command_buffers(pool.handle, &[reset]))
        }
    }
}
