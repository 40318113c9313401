//! What the scripted hardware is.

use std::ffi::CStr;
use std::time::Duration;

use ash::{ext, khr, vk};

use super::performance::Counter;

#[derive(Clone, Copy, Debug)]
pub struct Family {
    pub flags: vk::QueueFlags,
    pub queues: u32,
    pub valid_bits: u32,
    pub creation: vk::DeviceQueueCreateFlags,
}

impl Family {
    pub const TRANSFER: Self = Self::one(vk::QueueFlags::TRANSFER);
    pub const COMPUTE: Self = Self::TRANSFER.and(vk::QueueFlags::COMPUTE);
    pub const GRAPHICS: Self = Self::COMPUTE.and(vk::QueueFlags::GRAPHICS);
    pub const VIDEO: Self = Self::one(vk::QueueFlags::VIDEO_DECODE_KHR);
    pub const PROTECTED: Self = Self::GRAPHICS.and(vk::QueueFlags::PROTECTED);

    const fn one(flags: vk::QueueFlags) -> Self {
        Self {
            flags,
            queues: 1,
            valid_bits: 64,
            creation: vk::DeviceQueueCreateFlags::empty(),
        }
    }

    const fn and(self, more: vk::QueueFlags) -> Self {
        Self::one(vk::QueueFlags::from_raw(
            self.flags.as_raw() | more.as_raw(),
        ))
    }

    pub const fn queues(self, queues: u32) -> Self {
        Self { queues, ..self }
    }

    pub const fn bits(self, valid_bits: u32) -> Self {
        Self { valid_bits, ..self }
    }

    /// Its queues are created with the flag of `VK_KHR_internally_synchronized_queues`.
    pub const fn internally_synchronized(self) -> Self {
        let creation = vk::DeviceQueueCreateFlags::from_raw(0b100);
        Self { creation, ..self }
    }

    pub fn runs_shaders(self) -> bool {
        let shaders = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        self.flags.intersects(shaders)
    }
}

/// The features that the driver knows, as supported by a GPU or as enabled on a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    pub host_query_reset: bool,
    pub timeline_semaphores: bool,
    pub protected_memory: bool,
    pub multiview: bool,
    pub dynamic_rendering: bool,
    pub synchronization2: bool,
    pub performance_queries: bool,
    pub device_fault: bool,
    /// Stands for the features that only the application cares about.
    pub draw_indirect_count: bool,
}

impl Features {
    pub(super) fn covers(self, wanted: Self) -> bool {
        self.host_query_reset >= wanted.host_query_reset
            && self.timeline_semaphores >= wanted.timeline_semaphores
            && self.protected_memory >= wanted.protected_memory
            && self.multiview >= wanted.multiview
            && self.dynamic_rendering >= wanted.dynamic_rendering
            && self.synchronization2 >= wanted.synchronization2
            && self.performance_queries >= wanted.performance_queries
            && self.device_fault >= wanted.device_fault
            && self.draw_indirect_count >= wanted.draw_indirect_count
    }
}

#[derive(Clone, Debug)]
pub struct Gpu {
    /// The version of both the loader and the device.
    pub version: u32,
    pub instance_extensions: Vec<&'static CStr>,
    pub extensions: Vec<&'static CStr>,
    /// Extensions that are advertised, but make `vkCreateInstance` or `vkCreateDevice` fail.
    pub broken_extensions: Vec<&'static CStr>,
    pub families: Vec<Family>,
    /// Nanoseconds per tick.
    pub period: f32,
    /// How much faster than the CPU's clock the counter runs.
    pub drift_ppm: f64,
    /// How long after the driver is made the counter passes zero, whatever its width.
    pub wraps_after: Option<Duration>,
    /// From a submit to the start of its work, so that a zone placed at its submit is wrong.
    pub latency: Duration,
    pub performance_counters: Vec<Counter>,
    pub vendor_id: u32,
    pub driver_id: vk::DriverId,
    /// The version of the validation layer that it claims to run under.
    pub validation_layer: Option<u32>,
    /// A timestamp inside a render pass gets the time of the pass's end.
    pub tile_based: bool,
    /// More query pools than this are a breach.
    pub max_query_pools: usize,
}

impl Default for Gpu {
    /// Vulkan 1.3 with calibrated timestamps and one graphics queue.
    fn default() -> Self {
        Self::vulkan(3).with(ext::calibrated_timestamps::NAME)
    }
}

impl Gpu {
    /// Vulkan 1.`minor` with swapchains, labels and one graphics queue.
    pub fn vulkan(minor: u32) -> Self {
        Self {
            version: vk::make_api_version(0, 1, minor, 0),
            instance_extensions: vec![
                ext::debug_utils::NAME,
                khr::get_physical_device_properties2::NAME,
            ],
            extensions: vec![khr::swapchain::NAME],
            broken_extensions: Vec::new(),
            families: vec![Family::GRAPHICS],
            period: 1.0,
            drift_ppm: 0.0,
            wraps_after: None,
            latency: Duration::from_micros(600),
            performance_counters: Vec::new(),
            vendor_id: 0,
            driver_id: vk::DriverId::default(),
            validation_layer: None,
            tile_based: false,
            max_query_pools: usize::MAX,
        }
    }

    /// Lavapipe by name only: its times are right.
    pub fn lavapipe() -> Self {
        Self {
            driver_id: vk::DriverId::MESA_LLVMPIPE,
            ..Self::default()
        }
    }

    /// MoltenVK on Apple Silicon.
    pub fn apple() -> Self {
        Self {
            vendor_id: 0x106b,
            tile_based: true,
            ..Self::intel_mac()
        }
    }

    /// MoltenVK on one of AMD's GPUs.
    pub fn intel_mac() -> Self {
        Self {
            vendor_id: 0x1002,
            driver_id: vk::DriverId::MOLTENVK,
            max_query_pools: 32,
            ..Self::default()
        }
    }

    pub fn with(mut self, extension: &'static CStr) -> Self {
        self.extensions.push(extension);
        self
    }

    pub fn families(mut self, families: &[Family]) -> Self {
        self.families = families.to_vec();
        self
    }

    /// Sets the period, and the valid bits of every family.
    pub fn counter(mut self, valid_bits: u32, period: f32) -> Self {
        for family in &mut self.families {
            family.valid_bits = valid_bits;
        }
        self.period = period;
        self
    }

    pub fn features(&self) -> Features {
        let since = |minor| vk::api_version_minor(self.version) >= minor;
        let has = |name| self.extensions.contains(&name);
        let protected = |family: &Family| family.flags.contains(vk::QueueFlags::PROTECTED);
        Features {
            host_query_reset: since(2) || has(ext::host_query_reset::NAME),
            timeline_semaphores: since(2) || has(khr::timeline_semaphore::NAME),
            protected_memory: self.families.iter().any(protected),
            multiview: since(1),
            dynamic_rendering: since(3),
            synchronization2: since(3),
            performance_queries: has(khr::performance_query::NAME),
            device_fault: has(ext::device_fault::NAME),
            draw_indirect_count: since(2),
        }
    }
}
