//! Wrappers that time allocations of device memory, and count the live bytes of each heap.

use ash::vk;

use super::call_span::command;
use super::creation::{Request, create};
use super::device;
use super::forward::call;
use crate::engine::shared::DeviceState;

pub(super) unsafe extern "system" fn allocate<const I: usize>(
    handle: vk::Device,
    info: *const vk::MemoryAllocateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    memory: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the application's handle and allocate info are valid.
    let ((device, next), asked) = unsafe { (device::find(handle, I), &*info) };
    let heap = (device.as_ref()).and_then(|device| device.heaps.of_type(asked.memory_type_index));
    let bytes = asked.allocation_size;
    let describe = |_: &DeviceState| Request {
        count: 1,
        bytes,
        heap,
        ..Request::default()
    };
    let call = || {
        call!(
            next,
            vk::PFN_vkAllocateMemory,
            handle,
            info,
            allocator,
            memory
        )
    };
    let command = command!("vkAllocateMemory");
    // SAFETY: the driver writes the handle if it succeeds.
    let result = unsafe { create(device.as_deref(), command, memory, describe, call) };
    if let (Some(device), Some(heap), vk::Result::SUCCESS) = (device, heap, result) {
        // SAFETY: the driver has written the handle.
        device.guard(|| device.heaps.allocated(unsafe { *memory }, heap, bytes));
    }
    result
}

pub(super) unsafe extern "system" fn free<const I: usize>(
    handle: vk::Device,
    memory: vk::DeviceMemory,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { device::find(handle, I) };
    // Our part comes first, as the driver may reuse the handle.
    if let Some(device) = device {
        device.guard(|| device.heaps.freed(memory));
    }
    call!(next, vk::PFN_vkFreeMemory, handle, memory, allocator);
}
