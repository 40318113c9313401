//! A device, the objects that it owns, and its swapchains.

use std::collections::{HashMap, HashSet};
use std::thread::ThreadId;

use ash::vk;

use super::buffers::{CommandBuffer, CommandPool};
use super::creation::Creation;
use super::execute::{Batch, Queue};
use super::instance::Instance;
use super::memory::{Buffer, Memory};
use super::performance;
use super::queries::Query;
use super::state::{Handle, Ignored, Out, Outcome, Stop, known};
use super::sync::Semaphore;

pub struct Device {
    pub instance: Instance,
    pub enabled: Creation,
    pub queues: Vec<Queue>,
    pub command_pools: HashMap<u64, CommandPool>,
    pub command_buffers: HashMap<u64, CommandBuffer>,
    pub query_pools: HashMap<u64, Vec<Query>>,
    /// What the query pools that hold counters have besides. It outlives them.
    pub performance_pools: HashMap<u64, performance::Pool>,
    pub profiling_lock: bool,
    pub semaphores: HashMap<u64, Semaphore>,
    /// Whether each is signalled.
    pub fences: HashMap<u64, bool>,
    pub buffers: HashMap<u64, Buffer>,
    pub memories: HashMap<u64, Memory>,
    swapchains: HashSet<u64>,
    /// The threads that have created the device, recorded work or submitted.
    pub application_threads: HashSet<ThreadId>,
    lost: bool,
    last_id: u64,
}

impl Device {
    pub fn new(instance: Instance, enabled: Creation, queues: Vec<Queue>) -> Self {
        Self {
            instance,
            enabled,
            queues,
            command_pools: HashMap::new(),
            command_buffers: HashMap::new(),
            query_pools: HashMap::new(),
            performance_pools: HashMap::new(),
            profiling_lock: false,
            semaphores: HashMap::new(),
            fences: HashMap::new(),
            buffers: HashMap::new(),
            memories: HashMap::new(),
            swapchains: HashSet::new(),
            application_threads: HashSet::from([std::thread::current().id()]),
            lost: false,
            last_id: 0,
        }
    }

    /// A non-dispatchable handle. Each device counts from 1, so handles collide across devices.
    pub fn new_id(&mut self, out: Out<u64>) -> u64 {
        self.last_id += 1;
        *out.write(self.last_id)
    }

    pub fn pending(&self) -> impl Iterator<Item = &Batch> {
        self.queues.iter().flat_map(|queue| &queue.batches)
    }

    pub fn require_alive(&self) -> Outcome {
        if self.lost {
            return Err(Stop::With(vk::Result::ERROR_DEVICE_LOST));
        }
        Ok(())
    }

    /// For the lifetime of objects, a loss counts as the completion of everything.
    pub fn lose(&mut self) {
        self.lost = true;
        self.queues.iter_mut().for_each(|q| q.batches.clear());
        for query in self.query_pools.values_mut().flatten() {
            query.in_flight = 0;
        }
    }
}

pub extern "system" fn destroy(device: Option<&Handle>, _: Ignored) {
    let Some(handle) = device else { return };
    _ = handle.driver.call("vkDestroyDevice", |state| {
        let device = known(state.devices.remove(&handle.key), "device")?;
        let queues = device.queues.iter().rev().map(|queue| queue.handle);
        let buffers = device.command_buffers.keys().copied();
        for child in buffers.chain(queues).chain([handle.raw()]) {
            state.script.free_handle(handle.key, child);
        }
        state.script.free_key(handle.key);

        rule!(device.pending().count() == 0, "work is in flight");
        rule!(!device.profiling_lock, "the profiling lock is still held");
        for (left, what) in [
            (device.command_pools.len(), "command pools"),
            (device.query_pools.len(), "query pools"),
            (device.semaphores.len(), "semaphores"),
            (device.fences.len(), "fences"),
            (device.buffers.len(), "buffers"),
            (device.memories.len(), "memory objects"),
            (device.swapchains.len(), "swapchains"),
        ] {
            rule!(left == 0, "{left} {what} are left");
        }
        Ok(())
    });
}

pub extern "system" fn get_queue(device: &Handle, family: u32, index: u32, out: Out<u64>) {
    let info = vk::DeviceQueueInfo2::default()
        .queue_family_index(family)
        .queue_index(index);
    find_queue(device, "vkGetDeviceQueue", &info, out);
}

pub extern "system" fn get_queue2(device: &Handle, info: &vk::DeviceQueueInfo2, out: Out<u64>) {
    find_queue(device, "vkGetDeviceQueue2", info, out);
}

fn find_queue(device: &Handle, command: &'static str, info: &vk::DeviceQueueInfo2, out: Out<u64>) {
    let out = out.write(0);
    _ = device.on_device(command, |device, _| {
        let wanted = (info.queue_family_index, info.queue_index, info.flags);
        let mut queues = device.queues.iter();
        let queue = queues.find(|queue| (queue.family, queue.index, queue.flags) == wanted);
        *out = known(queue, "queue with this family, index and flags")?.handle;
        Ok(())
    });
}

pub extern "system" fn set_object_name(device: &Handle, _: Ignored) -> vk::Result {
    device.on_device("vkSetDebugUtilsObjectNameEXT", |_, _| Ok(()))
}

pub extern "system" fn create_swapchain(
    device: &Handle,
    _info: Ignored,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateSwapchainKHR", |device, _| {
        let id = device.new_id(out);
        device.swapchains.insert(id);
        Ok(())
    })
}

pub extern "system" fn destroy_swapchain(device: &Handle, swapchain: u64, _: Ignored) {
    _ = device.on_device("vkDestroySwapchainKHR", |device, _| {
        let existed = swapchain == 0 || device.swapchains.remove(&swapchain);
        known(existed.then_some(()), "swapchain")
    });
}

pub extern "system" fn present(queue: &Handle, _info: Ignored) -> vk::Result {
    queue.on_device("vkQueuePresentKHR", |device, _| device.require_alive())
}

/// The driver reads no create info, and its pipelines need not be destroyed.
pub extern "system" fn create_graphics_pipelines(
    device: &Handle,
    _cache: u64,
    count: u32,
    _infos: Ignored,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateGraphicsPipelines", |device, _| {
        rule!(count == 1, "the driver makes one pipeline at a time");
        device.new_id(out);
        Ok(())
    })
}

/// The driver has no compute pipelines, so every creation fails.
pub unsafe extern "system" fn create_compute_pipelines(
    _: vk::Device,
    _: vk::PipelineCache,
    count: u32,
    _: *const vk::ComputePipelineCreateInfo,
    _: *const vk::AllocationCallbacks,
    pipelines: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: Vulkan requires room for `count` handles, and a null handle is all zeros.
    unsafe { pipelines.write_bytes(0, count as usize) };
    vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
}
