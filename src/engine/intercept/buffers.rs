//! The life of command pools and command buffers.

use std::sync::Arc;

use ash::vk::{self, Handle};
use parking_lot::Mutex;

use super::device;
use super::forward::{array, call, or_default, with_recorder};
use crate::engine::device::chain;
use crate::engine::device::newer::TileShadingInfo;
use crate::engine::extension::{BeginInfo, Usage};
use crate::engine::frames::interrupt_polls;
use crate::engine::record::{AllocationInfo, Inherited, lookup};
use crate::engine::shared::{CommandPool, DeviceState};

/// Forgets all of a pool's command buffers. Keep the result until the driver has freed them.
///
/// # Safety
///
/// This thread has exclusive access to the pool.
pub(super) unsafe fn release_all(pool: &CommandPool) -> Vec<impl Sized + use<>> {
    // SAFETY: access to a pool is access to its command buffers.
    let release = |cmd: vk::CommandBuffer| unsafe { lookup::find(cmd.as_raw())?.release() };
    pool.buffers.lock().drain().filter_map(release).collect()
}

/// Runs our part of a call on one of a watched device's pools.
fn with_pool<R>(
    device: Option<&Arc<DeviceState>>,
    pool: vk::CommandPool,
    part: impl FnOnce(&Arc<DeviceState>, &CommandPool) -> R,
) -> Option<R> {
    let pool = device?.command_pools.read().get(&pool)?.clone();
    device.and_then(|device| {
        device.guard(|| {
            device.raw.health.fail_point("use pool");
            part(device, &pool)
        })
    })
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
        let state = CommandPool {
            family: info.queue_family_index,
            protected: info.flags.contains(vk::CommandPoolCreateFlags::PROTECTED),
            buffers: Mutex::default(),
        };
        device.guard(|| {
            device.raw.health.fail_point("create pool");
            device.command_pools.write().insert(pool, Arc::new(state));
        });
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
    let _kept = with_pool(device.as_ref(), pool, |device, state| {
        device.command_pools.write().remove(&pool);
        // SAFETY: the call has exclusive access to the pool.
        unsafe { release_all(state) }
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
            for state in pool
                .buffers
                .lock()
                .iter()
                .filter_map(|cmd| lookup::find(cmd.as_raw()))
            {
                // SAFETY: the call has exclusive access to the pool, and so to its command buffers.
                unsafe { state.recorder() }.reset();
            }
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
            let allocation_info = AllocationInfo {
                device: device.clone(),
                family: pool.family,
                protected: pool.protected,
                secondary: info.level == vk::CommandBufferLevel::SECONDARY,
            };
            for cmd in buffers {
                lookup::register(cmd.as_raw(), allocation_info.clone());
            }
            pool.buffers.lock().extend(buffers);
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
    let _kept = with_pool(device.as_ref(), pool, |_, pool| {
        let mut known = pool.buffers.lock();
        // SAFETY: the call has exclusive access to the command buffers.
        let release = |cmd: &vk::CommandBuffer| unsafe { lookup::find(cmd.as_raw())?.release() };
        Vec::from_iter(
            freed
                .iter()
                .filter(|cmd| known.remove(cmd))
                .filter_map(release),
        )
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
    interrupt_polls();
    let mut prepared = None;
    // SAFETY: the call has exclusive access to the command buffer, nothing is recorded, and the
    // begin info is valid.
    let next = unsafe {
        with_recorder(cmd, I, |recorder, _| {
            let &AllocationInfo {
                family,
                protected,
                secondary,
                ..
            } = &recorder.allocation_info;
            let info = or_default(info);
            // A primary's inheritance info is ignored, and may dangle.
            let inheritance = match secondary {
                true => info.p_inheritance_info.as_ref(),
                false => None,
            };
            let begin = BeginInfo {
                family,
                protected,
                secondary,
                usage: usage(info.flags),
                inherits_statistics: inheritance
                    .is_some_and(|from| !from.pipeline_statistics.is_empty()),
            };
            let pass = inheritance.and_then(|inheritance| inherited(info.flags, inheritance));
            prepared = Some((begin.usage, pass, recorder.before_begin(&begin)));
        })
    };
    let result = call!(next, vk::PFN_vkBeginCommandBuffer, cmd, info);
    // SAFETY: as above.
    unsafe {
        with_recorder(cmd, I, |recorder, _| {
            match prepared.filter(|_| result == vk::Result::SUCCESS) {
                Some((usage, pass, extensions)) => recorder.begin(usage, pass, extensions),
                None => recorder.reset(),
            }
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
    // SAFETY: the caller promises valid inheritance info.
    let tiles = unsafe { chain::find(inheritance.p_next) };
    if tiles.is_some_and(TileShadingInfo::is_per_tile) {
        return Some(Inherited::PerTile);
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
    interrupt_polls();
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
