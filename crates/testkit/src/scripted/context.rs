//! The application's side of Vulkan: a device with every queue, and command buffers for it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use ash::prelude::VkResult;
use ash::vk::{self, Handle};

use super::gpu::{Family, Gpu};

pub fn create_instance(entry: &ash::Entry, version: u32) -> ash::Instance {
    let application = vk::ApplicationInfo::default().api_version(version);
    let info = vk::InstanceCreateInfo::default().application_info(&application);
    // SAFETY: the info is valid.
    unsafe { entry.create_instance(&info, None) }.unwrap()
}

/// An instance and a device that ask for nothing which only a profiler needs.
pub struct Context {
    pub instance: ash::Instance,
    pub device: ash::Device,
    families: Vec<Family>,
    pools: Mutex<Vec<vk::CommandPool>>,
}

fn queue_flags(family: Family) -> vk::DeviceQueueCreateFlags {
    match family.flags.contains(vk::QueueFlags::PROTECTED) {
        true => vk::DeviceQueueCreateFlags::PROTECTED,
        false => family.creation,
    }
}

impl Context {
    pub fn new(entry: &ash::Entry, gpu: &Gpu) -> Self {
        let has = gpu.features();
        let mut protection =
            vk::PhysicalDeviceProtectedMemoryFeatures::default().protected_memory(true);
        let mut multiview = vk::PhysicalDeviceMultiviewFeatures::default().multiview(true);
        let mut modern = vk::PhysicalDeviceVulkan13Features::default()
            .dynamic_rendering(true)
            .synchronization2(true);
        let mut info = vk::DeviceCreateInfo::default();
        if has.protected_memory {
            info = info.push_next(&mut protection);
        }
        if has.dynamic_rendering {
            info = info.push_next(&mut multiview).push_next(&mut modern);
        }
        Self::with(create_instance(entry, gpu.version), gpu, info).unwrap()
    }

    /// Takes over the instance. The queues and the extensions of `info` are filled in.
    pub fn with(instance: ash::Instance, gpu: &Gpu, info: vk::DeviceCreateInfo) -> VkResult<Self> {
        let priorities = [1.0; 16];
        let queues = Vec::from_iter(gpu.families.iter().zip(0..).map(|(&family, index)| {
            vk::DeviceQueueCreateInfo::default()
                .flags(queue_flags(family))
                .queue_family_index(index)
                .queue_priorities(&priorities[..family.queues as usize])
        }));
        let swapchain = [ash::khr::swapchain::NAME.as_ptr()];
        let mut info = info.queue_create_infos(&queues);
        if info.enabled_extension_count == 0 {
            info = info.enabled_extension_names(&swapchain);
        }
        // SAFETY: the info is valid, and a failure leaves the instance with no child.
        let device = unsafe {
            let physical = instance.enumerate_physical_devices()?[0];
            let device = instance.create_device(physical, &info, None);
            device.inspect_err(|_| instance.destroy_instance(None))?
        };
        Ok(Self {
            instance,
            device,
            families: gpu.families.clone(),
            pools: Mutex::default(),
        })
    }

    pub fn queue(&self, family: u32, index: u32) -> vk::Queue {
        let info = vk::DeviceQueueInfo2::default()
            .flags(queue_flags(self.families[family as usize]))
            .queue_family_index(family)
            .queue_index(index);
        // SAFETY: the queue was created with these flags.
        unsafe {
            match info.flags.is_empty() {
                true => self.device.get_device_queue(family, index),
                false => self.device.get_device_queue2(&info),
            }
        }
    }

    /// A command buffer in a pool of its own, which allows it to be reset.
    pub fn allocate(
        &self,
        family: u32,
        level: vk::CommandBufferLevel,
        flags: vk::CommandPoolCreateFlags,
    ) -> Commands<'_> {
        let info = vk::CommandPoolCreateInfo::default()
            .flags(flags | vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(family);
        // SAFETY: the info is valid.
        let pool = unsafe { self.device.create_command_pool(&info, None) }.unwrap();
        self.pools.lock().unwrap().push(pool);
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .level(level)
            .command_buffer_count(1);
        // SAFETY: the info is valid.
        let handle = unsafe { self.device.allocate_command_buffers(&info) }.unwrap()[0];
        Commands {
            context: self,
            handle,
            pool,
            family,
        }
    }

    pub fn primary(&self, family: u32) -> Commands<'_> {
        self.allocate(family, vk::CommandBufferLevel::PRIMARY, Default::default())
    }

    pub fn secondary(&self, family: u32) -> Commands<'_> {
        let level = vk::CommandBufferLevel::SECONDARY;
        self.allocate(family, level, Default::default())
    }

    /// Records a new command buffer for one run, and submits it to the family's first queue.
    pub fn run(&self, family: u32, record: impl FnOnce(Commands)) {
        let once = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;
        self.primary(family).record(once, record).submit();
    }

    /// Records a primary for the first family, and waits until it has run.
    pub fn render(&self, record: impl FnOnce(Commands)) {
        self.run(0, record);
        self.wait_idle().unwrap();
    }

    /// Submits one batch.
    pub fn submit(&self, queue: vk::Queue, buffers: &[Commands]) -> VkResult<()> {
        let handles = Vec::from_iter(buffers.iter().map(|cmd| cmd.handle));
        let batch = vk::SubmitInfo::default().command_buffers(&handles);
        // SAFETY: the batch is valid, and the driver checks the state of what it names.
        unsafe { self.device.queue_submit(queue, &[batch], vk::Fence::null()) }
    }

    /// Submits one batch through `vkQueueSubmit2`.
    pub fn submit2(&self, queue: vk::Queue, buffers: &[Commands]) -> VkResult<()> {
        let info =
            |cmd: &Commands| vk::CommandBufferSubmitInfo::default().command_buffer(cmd.handle);
        let infos = Vec::from_iter(buffers.iter().map(info));
        let batches = [vk::SubmitInfo2::default().command_buffer_infos(&infos)];
        // SAFETY: as in `submit`.
        unsafe {
            self.device
                .queue_submit2(queue, &batches, vk::Fence::null())
        }
    }

    /// Loads a command by its name, as other bindings than `ash` do.
    ///
    /// # Safety
    ///
    /// `F` is a function pointer, and the result is called only with the command's signature.
    pub unsafe fn load<F: Copy>(&self, name: &std::ffi::CStr) -> F {
        // SAFETY: the device is alive, and the caller vouches for the type.
        unsafe {
            let found = self
                .instance
                .get_device_proc_addr(self.device.handle(), name.as_ptr());
            std::mem::transmute_copy(&found.expect("a command that the driver has"))
        }
    }

    pub fn wait_idle(&self) -> VkResult<()> {
        // SAFETY: the device is alive.
        unsafe { self.device.device_wait_idle() }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // A failed test may have left a queue stalled, and a lost device is idle.
        if !std::thread::panicking() {
            let _ = self.wait_idle();
        }
        // SAFETY: nothing borrows the context any more.
        unsafe {
            for &pool in self.pools.get_mut().unwrap().iter() {
                self.device.destroy_command_pool(pool, None);
            }
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

/// A command buffer. The driver checks its state, so misuse is a breach and never undefined.
#[derive(Clone, Copy)]
pub struct Commands<'a> {
    context: &'a Context,
    pub handle: vk::CommandBuffer,
    pub pool: vk::CommandPool,
    pub family: u32,
}

impl Commands<'_> {
    /// The value for a `gpu` field.
    pub fn raw(self) -> u64 {
        self.handle.as_raw()
    }

    pub fn begin(self, usage: vk::CommandBufferUsageFlags) {
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = vk::CommandBufferBeginInfo::default()
            .flags(usage)
            .inheritance_info(&inheritance);
        // SAFETY: the info is valid.
        unsafe { self.context.device.begin_command_buffer(self.handle, &info) }.unwrap();
    }

    /// Records a secondary for one run inside a pass of one view. `inheritance` may have a chain.
    pub fn record_in_pass(
        self,
        inheritance: vk::CommandBufferInheritanceInfo,
        record: impl FnOnce(Self),
    ) -> Self {
        use vk::CommandBufferUsageFlags as Usage;
        let mut rendering = vk::CommandBufferInheritanceRenderingInfo::default();
        let inheritance = inheritance.push_next(&mut rendering);
        let info = vk::CommandBufferBeginInfo::default()
            .flags(Usage::ONE_TIME_SUBMIT | Usage::RENDER_PASS_CONTINUE)
            .inheritance_info(&inheritance);
        // SAFETY: the info is valid.
        unsafe { self.context.device.begin_command_buffer(self.handle, &info) }.unwrap();
        record(self);
        self.end();
        self
    }

    pub fn end(self) {
        // SAFETY: the handle is of this device.
        unsafe { self.context.device.end_command_buffer(self.handle) }.unwrap();
    }

    pub fn record(self, usage: vk::CommandBufferUsageFlags, record: impl FnOnce(Self)) -> Self {
        self.begin(usage);
        record(self);
        self.end();
        self
    }

    /// Submits to the family's first queue.
    pub fn submit(self) {
        let queue = self.context.queue(self.family, 0);
        self.context.submit(queue, &[self]).unwrap();
    }

    /// Work for outside a pass, on any family. With a tag other than 0, each run is logged.
    pub fn work(self, tag: u32, micros: u32) {
        let (device, none) = (&self.context.device, vk::Buffer::null());
        let region = vk::BufferCopy::default()
            .src_offset(tag.into())
            .size(micros.into());
        // SAFETY: the scripted driver needs neither a pipeline nor buffers.
        unsafe {
            match self.context.families[self.family as usize].runs_shaders() {
                true => device.cmd_dispatch(self.handle, micros, tag, 1),
                false => device.cmd_copy_buffer(self.handle, none, none, &[region]),
            }
        }
    }

    /// Work for inside a pass.
    pub fn draw(self, tag: u32, micros: u32) {
        // SAFETY: the scripted driver needs no pipeline.
        unsafe { self.context.device.cmd_draw(self.handle, micros, 1, tag, 0) };
    }

    pub fn pass(self, view_mask: u32, flags: vk::RenderingFlags, inside: impl FnOnce()) {
        let device = &self.context.device;
        let info = vk::RenderingInfo::default()
            .view_mask(view_mask)
            .flags(flags);
        // SAFETY: the info is valid.
        unsafe { device.cmd_begin_rendering(self.handle, &info) };
        inside();
        // SAFETY: the pass has begun.
        unsafe { device.cmd_end_rendering(self.handle) };
    }

    pub fn begin_label(self, name: &str) {
        let name = std::ffi::CString::new(name).unwrap();
        let label = vk::DebugUtilsLabelEXT::default().label_name(&name);
        // SAFETY: the command buffer is recording.
        unsafe {
            self.labels()
                .cmd_begin_debug_utils_label(self.handle, &label);
        };
    }

    pub fn end_label(self) {
        // SAFETY: the command buffer is recording.
        unsafe { self.labels().cmd_end_debug_utils_label(self.handle) };
    }

    fn labels(self) -> ash::ext::debug_utils::Device {
        ash::ext::debug_utils::Device::new(&self.context.instance, &self.context.device)
    }

    pub fn execute(self, secondary: Commands) {
        let device = &self.context.device;
        // SAFETY: both handles are of this device.
        unsafe { device.cmd_execute_commands(self.handle, &[secondary.handle]) };
    }

    /// Enters a span with a run-time name.
    pub fn enter(self, name: &str) -> tracing::span::EnteredSpan {
        tracing::info_span!("scope", gpu = self.raw(), gpu.name = name).entered()
    }

    /// Enters a span whose `tag` field ties its zones to the runs of the work with that tag.
    pub fn enter_tagged(self, name: &str) -> (tracing::span::EnteredSpan, u32) {
        static TAGS: AtomicU32 = AtomicU32::new(1 << 16);
        let tag = TAGS.fetch_add(1, Ordering::Relaxed);
        let span = tracing::info_span!("leaf", gpu = self.raw(), gpu.name = name, tag);
        (span.entered(), tag)
    }

    /// A tagged span around one piece of work.
    pub fn zone(self, name: &str, micros: u32) {
        let (_span, tag) = self.enter_tagged(name);
        self.work(tag, micros);
    }
}
