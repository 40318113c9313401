//! Wrappers that time the calls in which a thread waits, and note those in which it polls.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::call_span::{Command, command};
use super::device;
use super::forward::{array, call};
use crate::engine::frames::Polled;
use crate::engine::shared::DeviceState;
use crate::model::{GapCause, WaitKind};

/// A call whose time-out has fewer nanoseconds than this is a poll.
const MIN_TIMEOUT: u64 = 10_000;

/// Makes a call that may block, as a wait of the open frame and as a CPU span.
pub(super) fn block(
    device: Option<&DeviceState>,
    command: &Command,
    kind: WaitKind,
    call: impl FnOnce() -> vk::Result,
) -> vk::Result {
    let Some(device) = device else { return call() };
    let frames = &device.profiler.frames;
    let wait = device.guard(|| frames.wait_began(kind));
    let result = command.show(device, [], call);
    device.guard(|| wait.map(|wait| frames.wait_ended(wait)));
    device.observe(result)
}

/// Notes what a call that did not block has found out about `object`.
fn polled(
    device: Option<&DeviceState>,
    kind: WaitKind,
    object: u64,
    result: vk::Result,
) -> vk::Result {
    let Some(device) = device else { return result };
    let found = match result {
        vk::Result::NOT_READY | vk::Result::TIMEOUT => Polled::NotReady,
        _ => Polled::Ready,
    };
    device.guard(|| device.profiler.frames.polled(kind, object, found));
    device.observe(result)
}

/// Makes a call that is a wait or a poll, as its time-out says.
fn wait(
    device: Option<&DeviceState>,
    command: &Command,
    kind: WaitKind,
    (object, timeout): (u64, u64),
    call: impl FnOnce() -> vk::Result,
) -> vk::Result {
    match timeout < MIN_TIMEOUT {
        true => polled(device, kind, object, call()),
        false => block(device, command, kind, call),
    }
}

/// The first of the handles, which stands for all in a poll.
fn first(handles: &[impl Handle + Copy]) -> u64 {
    handles.first().map_or(0, |handle| handle.as_raw())
}

pub(super) unsafe extern "system" fn wait_for_fences<const I: usize>(
    handle: vk::Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the application's handle and array are valid.
    let ((device, next), fence) = unsafe { (device::find(handle, I), first(array(fences, count))) };
    let (command, kind) = (command!("vkWaitForFences"), WaitKind::Fence);
    wait(device.as_deref(), command, kind, (fence, timeout), || {
        call!(
            next,
            vk::PFN_vkWaitForFences,
            handle,
            count,
            fences,
            all,
            timeout
        )
    })
}

pub(super) unsafe extern "system" fn fence_status<const I: usize>(
    handle: vk::Device,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(next, vk::PFN_vkGetFenceStatus, handle, fence);
    polled(device.as_deref(), WaitKind::Fence, fence.as_raw(), result)
}

pub(super) unsafe extern "system" fn wait_semaphores<const I: usize>(
    handle: vk::Device,
    info: *const vk::SemaphoreWaitInfo<'_>,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the application's handle and wait info are valid.
    let ((device, next), semaphore) = unsafe {
        let semaphores = array((*info).p_semaphores, (*info).semaphore_count);
        (device::find(handle, I), first(semaphores))
    };
    let (command, kind) = (command!("vkWaitSemaphores"), WaitKind::Semaphore);
    wait(
        device.as_deref(),
        command,
        kind,
        (semaphore, timeout),
        || call!(next, vk::PFN_vkWaitSemaphores, handle, info, timeout),
    )
}

pub(super) unsafe extern "system" fn semaphore_value<const I: usize>(
    handle: vk::Device,
    semaphore: vk::Semaphore,
    value: *mut u64,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let result = call!(
        next,
        vk::PFN_vkGetSemaphoreCounterValue,
        handle,
        semaphore,
        value
    );
    let Some(device) = device else { return result };
    if result == vk::Result::SUCCESS {
        // SAFETY: the driver has written the value.
        let found = Polled::Value(unsafe { *value });
        let frames = &device.profiler.frames;
        device.guard(|| frames.polled(WaitKind::Semaphore, semaphore.as_raw(), found));
    }
    device.observe(result)
}

pub(super) unsafe extern "system" fn queue_wait_idle<const I: usize>(
    queue: vk::Queue,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(queue, I) };
    let command = command!("vkQueueWaitIdle");
    block(device.as_deref(), command, WaitKind::Idle, || {
        call!(next, vk::PFN_vkQueueWaitIdle, queue)
    })
}

pub(super) unsafe extern "system" fn device_wait_idle<const I: usize>(
    handle: vk::Device,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let command = command!("vkDeviceWaitIdle");
    block(device.as_deref(), command, WaitKind::Idle, || {
        call!(next, vk::PFN_vkDeviceWaitIdle, handle)
    })
}

pub(super) unsafe extern "system" fn query_results<const I: usize>(
    handle: vk::Device,
    pool: vk::QueryPool,
    first: u32,
    count: u32,
    size: usize,
    data: *mut c_void,
    stride: vk::DeviceSize,
    flags: vk::QueryResultFlags,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let (command, kind) = (command!("vkGetQueryPoolResults"), WaitKind::Query);
    let timeout = match flags.contains(vk::QueryResultFlags::WAIT) {
        true => u64::MAX,
        false => 0,
    };
    wait(
        device.as_deref(),
        command,
        kind,
        (pool.as_raw(), timeout),
        || {
            call!(
                next,
                vk::PFN_vkGetQueryPoolResults,
                handle,
                pool,
                first,
                count,
                size,
                data,
                stride,
                flags
            )
        },
    )
}

/// Notes that the swapchain will signal the semaphore of an acquire that has succeeded.
fn acquired(
    device: Option<&DeviceState>,
    semaphore: vk::Semaphore,
    result: vk::Result,
) -> vk::Result {
    if let (Some(device), vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) = (device, result) {
        device.guard(|| {
            Some(
                device
                    .semaphore(semaphore)?
                    .signal(0, GapCause::Swapchain, None),
            )
        });
    }
    result
}

pub(super) unsafe extern "system" fn acquire<const I: usize>(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    timeout: u64,
    semaphore: vk::Semaphore,
    fence: vk::Fence,
    image: *mut u32,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let (command, target) = (
        command!("vkAcquireNextImageKHR"),
        (swapchain.as_raw(), timeout),
    );
    let result = wait(
        device.as_deref(),
        command,
        WaitKind::Acquire,
        target,
        || {
            call!(
                next,
                vk::PFN_vkAcquireNextImageKHR,
                handle,
                swapchain,
                timeout,
                semaphore,
                fence,
                image
            )
        },
    );
    acquired(device.as_deref(), semaphore, result)
}

pub(super) unsafe extern "system" fn acquire2<const I: usize>(
    handle: vk::Device,
    info: *const vk::AcquireNextImageInfoKHR<'_>,
    image: *mut u32,
) -> vk::Result {
    // SAFETY: the application's handle and acquire info are valid.
    let ((device, next), asked) = unsafe { (device::find(handle, I), &*info) };
    let target = (asked.swapchain.as_raw(), asked.timeout);
    let command = command!("vkAcquireNextImage2KHR");
    let result = wait(
        device.as_deref(),
        command,
        WaitKind::Acquire,
        target,
        || call!(next, vk::PFN_vkAcquireNextImage2KHR, handle, info, image),
    );
    acquired(device.as_deref(), asked.semaphore, result)
}

pub(super) unsafe extern "system" fn wait_for_present<const I: usize>(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    id: u64,
    timeout: u64,
) -> vk::Result {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    let (command, target) = (
        command!("vkWaitForPresentKHR"),
        (swapchain.as_raw(), timeout),
    );
    wait(
        device.as_deref(),
        command,
        WaitKind::PresentWait,
        target,
        || {
            call!(
                next,
                vk::PFN_vkWaitForPresentKHR,
                handle,
                swapchain,
                id,
                timeout
            )
        },
    )
}

/// `VkPresentWait2InfoKHR`, which is newer than `ash`.
#[repr(C)]
struct PresentWait2Info {
    s_type: vk::StructureType,
    p_next: *const c_void,
    present_id: u64,
    timeout: u64,
}

pub(super) unsafe extern "system" fn wait_for_present2<const I: usize>(
    handle: vk::Device,
    swapchain: vk::SwapchainKHR,
    info: *const c_void,
) -> vk::Result {
    type Next =
        unsafe extern "system" fn(vk::Device, vk::SwapchainKHR, *const c_void) -> vk::Result;
    // SAFETY: the application's handle and wait info are valid.
    let ((device, next), asked) = unsafe {
        (
            device::find(handle, I),
            info.cast::<PresentWait2Info>().as_ref(),
        )
    };
    let target = (swapchain.as_raw(), asked.map_or(0, |asked| asked.timeout));
    let command = command!("vkWaitForPresent2KHR");
    wait(
        device.as_deref(),
        command,
        WaitKind::PresentWait,
        target,
        || call!(next, Next, handle, swapchain, info),
    )
}
