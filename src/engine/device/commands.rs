//! The commands that the profiler records.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ops::Range;

use ash::vk;

use super::{BLOCK, Block, Page, QueryResult, RawDevice};

/// One device's functions for labels, small enough for each recorder to keep a copy.
#[derive(Clone, Copy)]
pub(crate) struct LabelFunctions {
    begin: vk::PFN_vkCmdBeginDebugUtilsLabelEXT,
    end: vk::PFN_vkCmdEndDebugUtilsLabelEXT,
}

impl LabelFunctions {
    /// They do nothing if the device has no labels.
    pub(crate) fn of(raw: &RawDevice) -> Self {
        extern "system" fn no_begin(_: vk::CommandBuffer, _: *const vk::DebugUtilsLabelEXT<'_>) {}
        extern "system" fn no_end(_: vk::CommandBuffer) {}

        Self {
            begin: raw.functions.begin_label.unwrap_or(no_begin),
            end: raw.functions.end_label.unwrap_or(no_end),
        }
    }
}

/// The right to record into a command buffer, for the length of one of the application's calls.
///
/// It does not check that a command is legal where it stands: `record` does.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cmd<'call>(vk::CommandBuffer, PhantomData<&'call ()>);

impl Cmd<'_> {
    /// # Safety
    ///
    /// While the result is in use, the command buffer is recording, this thread has exclusive
    /// access to it and to its pool, and it is paired only with its own device's functions.
    pub(crate) unsafe fn new(handle: vk::CommandBuffer) -> Self {
        Self(handle, PhantomData)
    }

    pub(crate) fn handle(self) -> vk::CommandBuffer {
        self.0
    }

    #[inline]
    pub(crate) fn timestamp(
        self,
        raw: &RawDevice,
        stage: vk::PipelineStageFlags,
        block: Block,
        slot: u32,
    ) {
        // SAFETY: see `new`. The recording owns the block, and writes each slot once.
        unsafe {
            raw.device
                .cmd_write_timestamp(self.0, stage, block.pool, block.first() + slot);
        };
    }

    #[inline]
    pub(crate) fn begin_label(self, driver: &LabelFunctions, name: &CStr, color: [f32; 4]) {
        let label = vk::DebugUtilsLabelEXT {
            p_label_name: name.as_ptr(),
            color,
            ..Default::default()
        };
        // SAFETY: see `new`. The name outlives the call.
        unsafe { (driver.begin)(self.0, &label) };
    }

    #[inline]
    pub(crate) fn end_label(self, driver: &LabelFunctions) {
        // SAFETY: see `new`.
        unsafe { (driver.end)(self.0) };
    }

    pub(crate) fn reset_queries(self, raw: &RawDevice, blocks: &[Block]) {
        for run in blocks.chunk_by(|a, b| a.precedes(*b)) {
            let count = run.len() as u32 * BLOCK;
            // SAFETY: see `new`. The range lies in one pool.
            unsafe {
                raw.device
                    .cmd_reset_query_pool(self.0, run[0].pool, run[0].first(), count);
            };
        }
    }

    /// Every slot must be written by an earlier command on this queue, as the GPU waits for it.
    ///
    /// A barrier is not enough: NVIDIA and lavapipe finish timestamps after one has passed.
    pub(crate) fn copy_queries(self, raw: &RawDevice, block: Block, slots: Range<u32>, to: &Page) {
        let stride = size_of::<QueryResult>() as vk::DeviceSize;
        let flags = vk::QueryResultFlags::TYPE_64
            | vk::QueryResultFlags::WITH_AVAILABILITY
            | vk::QueryResultFlags::WAIT;
        let offset = to.offset + vk::DeviceSize::from(slots.start) * stride;
        let (first, count) = (block.first() + slots.start, slots.len() as u32);
        // SAFETY: see `new`. A page has room for all of a block's slots.
        unsafe {
            raw.device.cmd_copy_query_pool_results(
                self.0, block.pool, first, count, to.buffer, offset, stride, flags,
            );
        }
    }

    /// A global memory barrier between two scopes of stages and accesses.
    pub(crate) fn barrier(
        self,
        raw: &RawDevice,
        from: (vk::PipelineStageFlags, vk::AccessFlags),
        to: (vk::PipelineStageFlags, vk::AccessFlags),
    ) {
        let memory = [vk::MemoryBarrier::default()
            .src_access_mask(from.1)
            .dst_access_mask(to.1)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: see `new`.
        unsafe {
            raw.device
                .cmd_pipeline_barrier(self.0, from.0, to.0, flags, &memory, &[], &[]);
        };
    }
}
