//! Buffers, and the memory behind them.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use ash::vk;

use super::device::Device;
use super::state::{Handle, Ignored, Out, Outcome, known};

/// The first type cannot be mapped, so that picking a type blindly is a breach.
const HOST_TYPE: u32 = 1;

pub struct Memory {
    words: Vec<Cell<u64>>,
    host_visible: bool,
}

pub struct Buffer {
    size: u64,
    usage: vk::BufferUsageFlags,
    /// The memory and the offset.
    bound: Option<(u64, u64)>,
}

impl Device {
    /// Writes to a buffer as a transfer command does: in whole words, which the host may read
    /// meanwhile.
    pub fn write(&self, buffer: u64, offset: u64, bytes: &[u8]) -> Outcome {
        let buffer = known(self.buffers.get(&buffer), "buffer")?;
        let writable = buffer.usage.contains(vk::BufferUsageFlags::TRANSFER_DST);
        rule!(writable, "the buffer lacks TRANSFER_DST");
        let inside = offset + bytes.len() as u64 <= buffer.size;
        rule!(inside, "the write passes the end of the buffer");
        let (memory, base) = known(buffer.bound, "buffer's binding")?;
        let words = &known(self.memories.get(&memory), "buffer's memory")?.words;
        let start = words.as_ptr().cast::<u8>().cast_mut();
        rule!(
            (base + offset).is_multiple_of(4),
            "the write is not aligned"
        );
        for (at, word) in (base + offset..).step_by(4).zip(bytes.as_chunks().0) {
            // SAFETY: the word is aligned and lies in the memory, which is made of cells.
            let target = unsafe { AtomicU32::from_ptr(start.add(at as usize).cast()) };
            target.store(u32::from_ne_bytes(*word), Relaxed);
        }
        Ok(())
    }

    fn pending_buffers(&self) -> impl Iterator<Item = u64> {
        let ops = self.pending().flat_map(|batch| &batch.ops);
        ops.filter_map(|op| op.buffer())
    }
}

pub extern "system" fn get_properties(
    physical: &Handle,
    out: Out<vk::PhysicalDeviceMemoryProperties>,
) {
    use vk::MemoryPropertyFlags as Flags;
    _ = physical.on_instance("vkGetPhysicalDeviceMemoryProperties", |_, _| {
        let types = [
            Flags::DEVICE_LOCAL,
            Flags::HOST_VISIBLE | Flags::HOST_COHERENT,
        ]
        .map(|flags| vk::MemoryType::default().property_flags(flags));
        out.write(
            vk::PhysicalDeviceMemoryProperties::default()
                .memory_types(&types)
                .memory_heaps(&[vk::MemoryHeap::default().size(1 << 30)]),
        );
        Ok(())
    });
}

pub extern "system" fn create_buffer(
    device: &Handle,
    info: &vk::BufferCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateBuffer", |device, _| {
        rule!(info.size > 0, "the buffer is empty");
        let buffer = Buffer {
            size: info.size,
            usage: info.usage,
            bound: None,
        };
        let id = device.new_id(out);
        device.buffers.insert(id, buffer);
        Ok(())
    })
}

pub extern "system" fn destroy_buffer(device: &Handle, buffer: u64, _: Ignored) {
    _ = device.on_device("vkDestroyBuffer", |device, _| {
        let idle = device.pending_buffers().all(|used| used != buffer);
        rule!(idle, "the buffer is in flight");
        let existed = buffer == 0 || device.buffers.remove(&buffer).is_some();
        known(existed.then_some(()), "buffer")
    });
}

pub extern "system" fn get_requirements(
    device: &Handle,
    buffer: u64,
    out: Out<vk::MemoryRequirements>,
) {
    _ = device.on_device("vkGetBufferMemoryRequirements", |device, _| {
        let size = known(device.buffers.get(&buffer), "buffer")?.size;
        out.write(vk::MemoryRequirements {
            size: size.next_multiple_of(256),
            alignment: 256,
            memory_type_bits: 0b11,
        });
        Ok(())
    });
}

pub extern "system" fn allocate(
    device: &Handle,
    info: &vk::MemoryAllocateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkAllocateMemory", |device, _| {
        // New memory holds anything, and this pattern reads as "available".
        let junk = Cell::new(0xcdcd_cdcd_cdcd_cdcd);
        let memory = Memory {
            words: vec![junk; info.allocation_size.div_ceil(8) as usize],
            host_visible: info.memory_type_index == HOST_TYPE,
        };
        let id = device.new_id(out);
        device.memories.insert(id, memory);
        Ok(())
    })
}

pub extern "system" fn free(device: &Handle, memory: u64, _: Ignored) {
    _ = device.on_device("vkFreeMemory", |device, _| {
        let mut bindings = device
            .pending_buffers()
            .filter_map(|buffer| device.buffers.get(&buffer)?.bound);
        rule!(bindings.all(|b| b.0 != memory), "the memory is in flight");
        drop(bindings);
        let existed = memory == 0 || device.memories.remove(&memory).is_some();
        known(existed.then_some(()), "memory")
    });
}

pub extern "system" fn bind(device: &Handle, buffer: u64, memory: u64, offset: u64) -> vk::Result {
    device.on_device("vkBindBufferMemory", |device, _| {
        let room = known(device.memories.get(&memory), "memory")?.words.len() as u64 * 8;
        let buffer = known(device.buffers.get_mut(&buffer), "buffer")?;
        let fits = offset + buffer.size.next_multiple_of(256) <= room;
        rule!(fits, "the memory is smaller than required");
        buffer.bound = Some((memory, offset));
        Ok(())
    })
}

pub extern "system" fn map(
    device: &Handle,
    memory: u64,
    offset: u64,
    _size: u64,
    _: vk::MemoryMapFlags,
    out: Out<*mut c_void>,
) -> vk::Result {
    device.on_device("vkMapMemory", |device, _| {
        let memory = known(device.memories.get(&memory), "memory")?;
        rule!(memory.host_visible, "the memory is not host-visible");
        let start = memory.words.as_ptr().cast_mut();
        out.write(start.wrapping_byte_add(offset as usize).cast());
        Ok(())
    })
}

pub extern "system" fn unmap(device: &Handle, memory: u64) {
    _ = device.on_device("vkUnmapMemory", |device, _| {
        known(device.memories.get(&memory), "memory").map(drop)
    });
}
