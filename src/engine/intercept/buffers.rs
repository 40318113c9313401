//! The life of command pools and command buffers.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::chain;
use super::device::{self, Device};
use super::forward::{array, call, with_recorder};
use crate::engine::record::probe::Pass;
use crate::engine::record::{Inherited, Origin, Slot, Usage, lookup};

pub(super) struct Pool {
    family: u32,
    protected: bool,
    /// The application's exclusive access to the pool keeps this uncontended.
    slots: Mutex<FxHashMap<vk::CommandBuffer, &'static Slot>>,
}

impl Pool {
    /// # Safety
    ///
    /// This thread has exclusive access to the pool.
    pub(super) unsafe fn release_all(&self) -> Vec<Arc<Pass>> {
        // SAFETY: access to a pool is access to its command buffers.
        self.slots
            .lock()
            .drain()
            .filter_map(|(_, slot)| unsafe { slot.release() })
            .collect()
    }
}

/// Runs our part of a call on one of a watched device's pools.
fn with_pool<R>(
    device: Option<&Arc<Device>>,
    pool: vk::CommandPool,
    part: impl FnOnce(&Device, &Pool) -> R,
) -> Option<R> {
    let pool = device?.pools.read().get(&pool)?.clone();
    device.and_then(|device| device.guard(|| part(device, &pool)))
}

pub(super) unsafe extern "system" fn create_pool<const I: usize>(
    handle: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(
        next,
        vk::PFN_vkCreateCommandPool,
        handle,
        info,
        allocator,
        pool
    );
    if let (Some(device), vk::Result::SUCCESS) = (device, result) {
        // SAFETY: the create info is valid, and the driver has written the handle.
        let (info, pool) = unsafe { (&*info, *pool) };
        let state = Pool {
            family: info.queue_family_index,
            protected: info.flags.contains(vk::CommandPoolCreateFlags::PROTECTED),
            slots: Mutex::default(),
        };
        device.pools.write().insert(pool, Arc::new(state));
    }
    result
}

pub(super) unsafe extern "system" fn destroy_pool<const I: usize>(
    handle: vk::Device,
    pool: vk::CommandPool,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let _passes = with_pool(device.as_ref(), pool, |device, state| {
        device.pools.write().remove(&pool);
        // SAFETY: the call has exclusive access to the pool.
        unsafe { state.release_all() }
    });
    call!(next, vk::PFN_vkDestroyCommandPool, handle, pool, allocator);
}

pub(super) unsafe extern "system" fn reset_pool<const I: usize>(
    handle: vk::Device,
    pool: vk::CommandPool,
    flags: vk::CommandPoolResetFlags,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(next, vk::PFN_vkResetCommandPool, handle, pool, flags);
    if result == vk::Result::SUCCESS {
        with_pool(device.as_ref(), pool, |_, pool| {
            // SAFETY: the call has exclusive access to the pool, and so to its command buffers.
            pool.slots
                .lock()
                .values()
                .for_each(|slot| unsafe { slot.recorder() }.reset());
        });
    }
    result
}

pub(super) unsafe extern "system" fn allocate<const I: usize>(
    handle: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    buffers: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(
        next,
        vk::PFN_vkAllocateCommandBuffers,
        handle,
        info,
        buffers
    );
    if result == vk::Result::SUCCESS {
        // SAFETY: the allocate info is valid, and the driver has written that many handles.
        let (info, buffers) = unsafe { (&*info, array(buffers, (*info).command_buffer_count)) };
        with_pool(device.as_ref(), info.command_pool, |device, pool| {
            let origin = Origin {
                device: device.shared.clone(),
                family: pool.family,
                protected: pool.protected,
                secondary: info.level == vk::CommandBufferLevel::SECONDARY,
            };
            let register =
                |&cmd: &vk::CommandBuffer| (cmd, lookup::register(cmd.as_raw(), origin.clone()));
            pool.slots.lock().extend(buffers.iter().map(register));
        });
    }
    result
}

pub(super) unsafe extern "system" fn free<const I: usize>(
    handle: vk::Device,
    pool: vk::CommandPool,
    count: u32,
    buffers: *const vk::CommandBuffer,
) {
    // SAFETY: the application's handle and array are valid.
    let ((device, next), freed) = unsafe { (device::find(handle, I), array(buffers, count)) };
    let _passes = with_pool(device.as_ref(), pool, |_, pool| {
        let mut slots = pool.slots.lock();
        // SAFETY: the call has exclusive access to the command buffers.
        freed
            .iter()
            .filter_map(|cmd| slots.remove(cmd))
            .filter_map(|slot| unsafe { slot.release() })
            .collect::<Vec<_>>()
    });
    call!(
        next,
        vk::PFN_vkFreeCommandBuffers,
        handle,
        pool,
        count,
        buffers
    );
}

pub(super) unsafe extern "system" fn begin<const I: usize>(
    cmd: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    // SAFETY: the call has exclusive access to the command buffer, and nothing is recorded.
    let next = unsafe { with_recorder(cmd, I, |recorder, _| recorder.before_begin()) };
    let result = call!(next, vk::PFN_vkBeginCommandBuffer, cmd, info);
    // SAFETY: as above, and the begin info is valid.
    unsafe {
        with_recorder(cmd, I, |recorder, _| match result {
            vk::Result::SUCCESS => {
                // A primary's inheritance info is ignored, and may dangle.
                let inheritance = recorder
                    .origin
                    .secondary
                    .then(|| (*info).p_inheritance_info.as_ref())
                    .flatten();
                recorder.begin(
                    usage((*info).flags),
                    inheritance.and_then(|inheritance| inherited((*info).flags, inheritance)),
                );
                if inheritance
                    .is_some_and(|inheritance| !inheritance.pipeline_statistics.is_empty())
                {
                    recorder.count_rival_query(true);
                }
            }
            _ => recorder.reset(),
        });
    }
    result
}

fn usage(flags: vk::CommandBufferUsageFlags) -> Usage {
    if flags.contains(vk::CommandBufferUsageFlags::SIMULTANEOUS_USE) {
        Usage::Simultaneous
    } else if flags.contains(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT) {
        Usage::OneTime
    } else {
        Usage::Reusable
    }
}

unsafe fn inherited(
    flags: vk::CommandBufferUsageFlags,
    inheritance: &vk::CommandBufferInheritanceInfo<'_>,
) -> Option<Inherited> {
    if !flags.contains(vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE) {
        return None;
    }
    if inheritance.render_pass != vk::RenderPass::null() {
        return Some(Inherited::Subpass(
            inheritance.render_pass,
            inheritance.subpass,
        ));
    }
    // SAFETY: the caller promises valid inheritance info.
    let rendering =
        unsafe { chain::find::<vk::CommandBufferInheritanceRenderingInfo<'_>>(inheritance.p_next) };
    Some(Inherited::Rendering {
        view_mask: rendering.map_or(0, |rendering| rendering.view_mask),
    })
}

pub(super) unsafe extern "system" fn end<const I: usize>(cmd: vk::CommandBuffer) -> vk::Result {
    // SAFETY: the call has exclusive access to the command buffer, which is recording.
    let next = unsafe { with_recorder(cmd, I, |recorder, cmd| recorder.end(cmd)) };
    call!(next, vk::PFN_vkEndCommandBuffer, cmd)
}

pub(super) unsafe extern "system" fn reset<const I: usize>(
    cmd: vk::CommandBuffer,
    flags: vk::CommandBufferResetFlags,
) -> vk::Result {
    // SAFETY: the call has exclusive access to the command buffer, and nothing is recorded.
    let next = unsafe { with_recorder(cmd, I, |_, _| {}) };
    let result = call!(next, vk::PFN_vkResetCommandBuffer, cmd, flags);
    if result == vk::Result::SUCCESS {
        // SAFETY: as above.
        unsafe { with_recorder(cmd, I, |recorder, _| recorder.reset()) };
    }
    result
}
