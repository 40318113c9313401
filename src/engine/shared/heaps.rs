//! How many bytes the application has allocated from each of a device's memory heaps.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::engine::device::RawDevice;
use crate::engine::frames::CpuHook;

/// Counts live bytes, and tells the outputs of each change.
pub(crate) struct Heaps {
    heap_of_type: Vec<u32>,
    names: Vec<Arc<str>>,
    hooks: Vec<Arc<dyn CpuHook>>,
    /// Held while the hooks are told, so that they hear of changes in order.
    live: Mutex<Live>,
}

#[derive(Default)]
struct Live {
    allocations: FxHashMap<vk::DeviceMemory, (u32, u64)>,
    bytes: [u64; vk::MAX_MEMORY_HEAPS],
}

impl Heaps {
    pub(super) fn new(device: &RawDevice, hooks: &[Arc<dyn CpuHook>]) -> Self {
        let name = |(index, heap): (usize, &vk::MemoryHeap)| {
            let place = match heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL) {
                true => "device",
                false => "host",
            };
            format!("Memory heap {index} ({place}): {}", device.name).into()
        };
        let types = device.memory.memory_types_as_slice().iter();
        let heaps = device.memory.memory_heaps_as_slice().iter();
        Self {
            heap_of_type: types.map(|kind| kind.heap_index).collect(),
            names: heaps.enumerate().map(name).collect(),
            hooks: hooks.to_vec(),
            live: Mutex::default(),
        }
    }

    pub(crate) fn of_type(&self, memory_type: u32) -> Option<u32> {
        self.heap_of_type.get(memory_type as usize).copied()
    }

    pub(crate) fn allocated(&self, memory: vk::DeviceMemory, heap: u32, bytes: u64) {
        if !self.hooks.is_empty() {
            let mut live = self.live.lock();
            live.allocations.insert(memory, (heap, bytes));
            live.bytes[heap as usize] += bytes;
            self.tell(&live, heap as usize);
        }
    }

    pub(crate) fn freed(&self, memory: vk::DeviceMemory) {
        let mut live = self.live.lock();
        if let Some((heap, bytes)) = live.allocations.remove(&memory) {
            live.bytes[heap as usize] -= bytes;
            self.tell(&live, heap as usize);
        }
    }

    fn tell(&self, live: &Live, heap: usize) {
        for hook in &self.hooks {
            hook.heap_changed(&self.names[heap], live.bytes[heap]);
        }
    }
}
