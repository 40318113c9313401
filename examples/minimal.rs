//! A whole program: fills a buffer twice on the first Vulkan device, and prints the GPU's times.
//!
//! `cargo run --example minimal`. To start a project from it, copy it to `src/main.rs`, and depend
//! on `ash`, `tracing`, `tracing-subscriber` and `tracing-vulkan`.

use std::error::Error;

use ash::vk::{self, Handle};
use tracing::{info_span, instrument};
use tracing_subscriber::{filter::LevelFilter, fmt, prelude::*};
use tracing_vulkan::GpuLayer;

const BYTES: u64 = 16 << 20;

#[instrument(skip_all, fields(gpu = cmd.as_raw()))]
fn fill(device: &ash::Device, cmd: vk::CommandBuffer, buffer: vk::Buffer) {
    let split = BYTES / 16;
    for (name, offset, size) in [("small", 0, split), ("large", split, BYTES - split)] {
        let _zone = info_span!("part", gpu = true, gpu.name = name).entered();
        // SAFETY: `cmd` is recording, and the range lies in the buffer.
        unsafe { device.cmd_fill_buffer(cmd, buffer, offset, size, 1) };
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (layer, profiler) = GpuLayer::builder().build();
    tracing_subscriber::registry()
        .with(fmt::layer().with_writer(std::io::stderr)) // prints the profiler's warnings
        .with(layer)
        .with(LevelFilter::INFO)
        .init();
    // SAFETY: the system's loader is trusted, and every Vulkan call goes through this entry.
    let entry = unsafe { profiler.watch(ash::Entry::load()?) };

    run_once(&entry)?;
    // With a window, presenting would end the frame, and a viewer would show it.
    profiler.end_frame();
    profiler.flush()?;

    let frame = profiler.latest_frame();
    let frame = frame.ok_or_else(|| format!("no zones: {}", profiler.health()))?;
    for zone in frame.zones() {
        println!("{}: {:.1?}", zone.path(), zone.duration());
    }
    Ok(())
}

/// Plain Vulkan, which knows nothing of the profiler: records `fill`, runs it, and cleans up.
fn run_once(entry: &ash::Entry) -> Result<(), Box<dyn Error>> {
    // SAFETY: each object is made from those before it, and destroyed once the device is idle.
    unsafe {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let instance = entry.create_instance(&info, None)?;
        let physical = instance.enumerate_physical_devices()?;
        let physical = *physical.first().ok_or("no Vulkan device")?;
        let families = instance.get_physical_device_queue_family_properties(physical);
        let computes =
            |f: &vk::QueueFamilyProperties| f.queue_flags.contains(vk::QueueFlags::COMPUTE);
        let family = families.iter().position(computes).ok_or("no queue")? as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        let device = instance.create_device(physical, &info, None)?;

        let info = vk::BufferCreateInfo::default()
            .size(BYTES)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        let buffer = device.create_buffer(&info, None)?;
        let needs = device.get_buffer_memory_requirements(buffer);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        let memory = device.allocate_memory(&info, None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;

        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = device.create_command_pool(&info, None)?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        let cmds = device.allocate_command_buffers(&info)?;
        device.begin_command_buffer(cmds[0], &vk::CommandBufferBeginInfo::default())?;
        fill(&device, cmds[0], buffer);
        device.end_command_buffer(cmds[0])?;

        let batches = [vk::SubmitInfo::default().command_buffers(&cmds)];
        let queue = device.get_device_queue(family, 0);
        device.queue_submit(queue, &batches, vk::Fence::null())?;
        device.device_wait_idle()?;

        device.destroy_command_pool(pool, None);
        device.destroy_buffer(buffer, None);
        device.free_memory(memory, None);
        device.destroy_device(None);
        instance.destroy_instance(None);
    }
    Ok(())
}
