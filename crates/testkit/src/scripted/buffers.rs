//! Command pools, and the life of a command buffer.

use std::cell::Cell;

use ash::vk::{self, Handle as _};

use super::commands::{Op, Pass};
use super::device::Device;
use super::gpu::Family;
use super::newer::TileShading;
use super::state::{Chain, Handle, Ignored, Out, Outcome, Script, array, known};

thread_local! {
    /// Runs once, before this thread's next `vkBeginCommandBuffer` returns.
    pub static AFTER_BEGIN: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub struct CommandPool {
    pub id: u64,
    pub family_index: u32,
    pub family: Family,
    pub flags: vk::CommandPoolCreateFlags,
}

impl CommandPool {
    pub fn is_protected(self) -> bool {
        self.flags.contains(vk::CommandPoolCreateFlags::PROTECTED)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Initial,
    Recording,
    Executable,
    /// Submitted with `ONE_TIME_SUBMIT`, or its end failed.
    Invalid,
}

pub struct CommandBuffer {
    pub pool: CommandPool,
    pub secondary: bool,
    pub phase: Phase,
    pub usage: vk::CommandBufferUsageFlags,
    pub ops: Vec<Op>,
    pub pass: Option<Pass>,
    /// It is a secondary for per-tile execution.
    pub per_tile: bool,
    pub open_labels: i32,
    /// Whether the profiling lock has been held since before its begin.
    pub begun_under_lock: bool,
}

impl CommandBuffer {
    fn new(pool: CommandPool, secondary: bool) -> Self {
        Self {
            pool,
            secondary,
            phase: Phase::Initial,
            usage: vk::CommandBufferUsageFlags::empty(),
            ops: Vec::new(),
            pass: None,
            per_tile: false,
            open_labels: 0,
            begun_under_lock: false,
        }
    }
}

impl Device {
    pub fn command_buffer(&mut self, handle: u64) -> Outcome<&mut CommandBuffer> {
        known(self.command_buffers.get_mut(&handle), "command buffer")
    }

    pub fn is_pending(&self, handle: u64) -> bool {
        self.pending().any(|batch| batch.buffers.contains(&handle))
    }

    fn wipe(&mut self, handle: u64) -> Outcome<&mut CommandBuffer> {
        rule!(!self.is_pending(handle), "the command buffer is in flight");
        let buffer = self.command_buffer(handle)?;
        *buffer = CommandBuffer::new(buffer.pool, buffer.secondary);
        Ok(buffer)
    }

    fn wipe_singly(&mut self, handle: u64) -> Outcome<&mut CommandBuffer> {
        let flags = self.command_buffer(handle)?.pool.flags;
        let allowed = flags.contains(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        rule!(allowed, "the pool lacks RESET_COMMAND_BUFFER");
        self.wipe(handle)
    }

    fn free(&mut self, script: &mut Script, key: usize, handle: u64) -> Outcome {
        self.wipe(handle)?;
        self.command_buffers.remove(&handle);
        script.free_handle(key, handle);
        Ok(())
    }

    fn members(&self, pool: u64) -> Outcome<Vec<u64>> {
        known(self.command_pools.get(&pool), "command pool")?;
        let buffers = self.command_buffers.iter();
        let members = buffers.filter(|(_, buffer)| buffer.pool.id == pool);
        Ok(members.map(|(&handle, _)| handle).collect())
    }
}

pub extern "system" fn create_pool(
    device: &Handle,
    info: &vk::CommandPoolCreateInfo,
    _: Ignored,
    out: Out<u64>,
) -> vk::Result {
    device.on_device("vkCreateCommandPool", |device, script| {
        let family_index = info.queue_family_index;
        let created = device.queues.iter().any(|q| q.family == family_index);
        rule!(created, "the family has no queue (01937)");
        let pool = CommandPool {
            id: device.new_id(out),
            family_index,
            family: script.gpu.families[family_index as usize],
            flags: info.flags,
        };
        let allowed = !pool.is_protected() || device.enabled.features.protected_memory;
        rule!(allowed, "protectedMemory is not enabled (02860)");
        device.command_pools.insert(pool.id, pool);
        Ok(())
    })
}

pub extern "system" fn destroy_pool(handle: &Handle, pool: u64, _: Ignored) {
    _ = handle.on_device("vkDestroyCommandPool", |device, script| {
        if pool != 0 {
            for member in device.members(pool)? {
                device.free(script, handle.key, member)?;
            }
            device.command_pools.remove(&pool);
        }
        Ok(())
    });
}

pub extern "system" fn reset_pool(device: &Handle, pool: u64, _flags: u32) -> vk::Result {
    device.on_device("vkResetCommandPool", |device, _| {
        for member in device.members(pool)? {
            device.wipe(member)?;
        }
        Ok(())
    })
}

pub unsafe extern "system" fn allocate(
    handle: &Handle,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    handle.on_device("vkAllocateCommandBuffers", |device, script| {
        let pool = device.command_pools.get(&info.command_pool.as_raw());
        let pool = *known(pool, "command pool")?;
        let secondary = info.level == vk::CommandBufferLevel::SECONDARY;
        for index in 0..info.command_buffer_count as usize {
            let raw = script.new_handle(handle.key, handle.driver);
            let buffer = CommandBuffer::new(pool, secondary);
            device.command_buffers.insert(raw, buffer);
            // SAFETY: Vulkan requires room for `command_buffer_count` handles.
            unsafe { out.add(index).write(vk::CommandBuffer::from_raw(raw)) };
        }
        Ok(())
    })
}

pub unsafe extern "system" fn free(
    handle: &Handle,
    pool: u64,
    count: u32,
    buffers: *const Option<&Handle>,
) {
    _ = handle.on_device("vkFreeCommandBuffers", |device, script| {
        // SAFETY: Vulkan requires `count` handles, each valid or null.
        for buffer in unsafe { array(buffers, count) }.iter().flatten() {
            let own = device.command_buffer(buffer.raw())?.pool.id == pool;
            rule!(own, "the command buffer is from another pool");
            device.free(script, handle.key, buffer.raw())?;
        }
        Ok(())
    });
}

pub extern "system" fn reset(buffer: &Handle, _flags: u32) -> vk::Result {
    buffer.on_device("vkResetCommandBuffer", |device, _| {
        device.wipe_singly(buffer.raw()).map(drop)
    })
}

pub unsafe extern "system" fn begin(
    handle: &Handle,
    info: &vk::CommandBufferBeginInfo,
) -> vk::Result {
    let result = handle.on_device("vkBeginCommandBuffer", |device, _| {
        let phase = device.command_buffer(handle.raw())?.phase;
        rule!(phase != Phase::Recording, "it is recording already");
        let locked = device.profiling_lock;
        let buffer = match phase {
            Phase::Initial => device.command_buffer(handle.raw())?,
            _ => device.wipe_singly(handle.raw())?,
        };
        buffer.phase = Phase::Recording;
        buffer.usage = info.flags;
        buffer.begun_under_lock = locked;
        let continues = vk::CommandBufferUsageFlags::RENDER_PASS_CONTINUE;
        if buffer.secondary && info.flags.contains(continues) {
            // SAFETY: Vulkan requires a secondary to have inheritance info, with a valid chain.
            let chain = unsafe { Chain::new((*info.p_inheritance_info).p_next)? };
            let rendering = chain.get::<vk::CommandBufferInheritanceRenderingInfo>();
            buffer.per_tile = chain.get().is_some_and(TileShading::is_per_tile);
            buffer.pass = Some(Pass {
                view_mask: known(rendering, "inherited pass")?.view_mask,
                flags: vk::RenderingFlags::empty(),
            });
        }
        Ok(())
    });
    AFTER_BEGIN.take().into_iter().for_each(|delay| delay());
    result
}

pub extern "system" fn end(handle: &Handle) -> vk::Result {
    let result = handle.on_device("vkEndCommandBuffer", |device, _| {
        let buffer = device.command_buffer(handle.raw())?;
        rule!(buffer.phase == Phase::Recording, "it is not recording");
        if buffer.secondary {
            rule!(buffer.open_labels == 0, "a label is left open (01815)");
        } else {
            rule!(buffer.pass.is_none(), "a pass is left open (00060)");
        }
        buffer.phase = Phase::Executable;
        device.check_counter_pools(handle.raw())
    });
    if result != vk::Result::SUCCESS {
        _ = handle.on_device("a failed end", |device, _| {
            device.command_buffer(handle.raw())?.phase = Phase::Invalid;
            Ok(())
        });
    }
    result
}
