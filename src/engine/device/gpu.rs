//! One logical device, as the profiler uses it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

use ash::prelude::VkResult;
use ash::vk;
use parking_lot::{Mutex, RwLock};

use super::pages::Pages;
use super::performance::ProfilingLock;
use super::queries::Queries;
use super::quirks::Quirks;
use super::resets::Resets;
use crate::engine::health::HealthLog;
use crate::model::{DeviceSupport, LossReason, NoticeKind, QueueKind};

/// The driver's optional functions, present only where their feature is enabled.
#[derive(Clone, Copy, Default)]
pub(crate) struct Functions {
    pub reset_queries: Option<vk::PFN_vkResetQueryPool>,
    pub wait_semaphores: Option<vk::PFN_vkWaitSemaphores>,
    pub calibrate: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    pub begin_label: Option<vk::PFN_vkCmdBeginDebugUtilsLabelEXT>,
    pub end_label: Option<vk::PFN_vkCmdEndDebugUtilsLabelEXT>,
    pub begin_rendering: Option<vk::PFN_vkCmdBeginRendering>,
    pub end_rendering: Option<vk::PFN_vkCmdEndRendering>,
    /// At most one of these two is present.
    pub buffer_marker: Option<vk::PFN_vkCmdWriteBufferMarkerAMD>,
    pub checkpoints: Option<(
        vk::PFN_vkCmdSetCheckpointNV,
        vk::PFN_vkGetQueueCheckpointDataNV,
    )>,
    pub device_fault: Option<vk::PFN_vkGetDeviceFaultInfoEXT>,
}

/// What a counter library needs to find the device. The functions are the driver's own.
#[derive(Clone, Copy)]
pub(crate) struct Handles {
    pub instance: vk::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: vk::Device,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub vendor_id: u32,
    pub api_version: u32,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// Whether the device offers `VK_KHR_performance_query`, and whether it is enabled.
    pub performance_query: (bool, bool),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Family {
    pub flags: vk::QueueFlags,
    /// 0 where no timestamp may be written.
    pub timestamp_bits: u32,
    pub created_queues: u32,
}

impl Family {
    pub(crate) fn kind(self) -> QueueKind {
        let video = vk::QueueFlags::VIDEO_DECODE_KHR | vk::QueueFlags::VIDEO_ENCODE_KHR;
        [
            (vk::QueueFlags::GRAPHICS, QueueKind::Graphics),
            (vk::QueueFlags::COMPUTE, QueueKind::Compute),
            (video, QueueKind::Video),
            (vk::QueueFlags::OPTICAL_FLOW_NV, QueueKind::Other),
            (vk::QueueFlags::TRANSFER, QueueKind::Transfer),
        ]
        .into_iter()
        .find(|(flags, _)| self.flags.intersects(*flags))
        .map_or(QueueKind::Other, |(_, kind)| kind)
    }

    /// Whether its command buffers may copy and reset queries.
    pub(crate) fn runs_query_commands(self) -> bool {
        self.flags
            .intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
    }
}

/// The device is alive whenever a method is called: `watch` stops the resolver and drops every
/// recording before it destroys the device.
pub(crate) struct Gpu {
    /// The driver's own functions, past our wrappers.
    pub(super) device: ash::Device,
    pub(super) functions: Functions,
    pub handles: Handles,
    pub(super) study_pools: Mutex<Vec<vk::QueryPool>>,
    pub profiling_lock: Arc<ProfilingLock>,
    alive: RwLock<bool>,
    pub(super) queries: Queries,
    pub(super) pages: Pages,
    pub(super) resets: Resets,
    pub support: DeviceSupport,
    pub quirks: Quirks,
    pub families: Vec<Family>,
    pub health: Arc<HealthLog>,
    /// The calls of `vkSignalSemaphore` that are under way.
    pub host_signals: AtomicU32,
    lost: AtomicBool,
}

impl Gpu {
    /// # Safety
    ///
    /// The arguments must describe one device, which outlives every use up to `destroy`.
    pub(crate) unsafe fn new(
        device: ash::Device,
        functions: Functions,
        handles: Handles,
        support: DeviceSupport,
        families: Vec<Family>,
        max_queries: usize,
        health: Arc<HealthLog>,
    ) -> Self {
        Self {
            device,
            functions,
            handles,
            study_pools: Mutex::default(),
            profiling_lock: Arc::default(),
            alive: RwLock::new(true),
            queries: Queries::new(max_queries),
            pages: Pages::default(),
            quirks: Quirks::of(&support),
            resets: Resets::default(),
            support,
            families,
            health,
            host_signals: AtomicU32::new(0),
            lost: AtomicBool::new(false),
        }
    }

    pub(crate) fn family(&self, index: u32) -> Family {
        self.families
            .get(index as usize)
            .copied()
            .unwrap_or_default()
    }

    /// For threads that `vkDestroyDevice` does not stop: holds it off while `call` runs.
    pub(crate) fn while_alive<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        let alive = self.alive.read_recursive();
        alive.then(call)
    }

    /// Waits for every `while_alive` in progress, and lets no other begin.
    pub(crate) fn retire(&self) {
        *self.alive.write() = false;
        #[cfg(feature = "nvperf")]
        crate::study::counters::nvperf::bindings::release_device(self.handles.device);
    }

    pub(crate) fn is_lost(&self) -> bool {
        self.lost.load(Ordering::Acquire)
    }

    pub(crate) fn set_lost(&self) {
        self.lost.store(true, Ordering::Release);
    }

    /// Reports a failure of one of our own calls, and names the loss that it causes.
    pub(crate) fn check<T>(&self, call: &str, result: VkResult<T>) -> Result<T, LossReason> {
        result.map_err(|error| {
            if error == vk::Result::ERROR_DEVICE_LOST {
                self.set_lost();
                return LossReason::DeviceLost;
            }
            let message = format!(
                "the profiler's own {call} failed with {error:?} on {}; zones are lost until it succeeds",
                self.support.name
            );
            self.health.notice(NoticeKind::Driver, message);
            LossReason::DriverError
        })
    }

    /// Reads the GPU's clock, with the instants just before and after.
    pub(crate) fn read_clock(
        &self,
        clock: &crate::engine::time::HostClock,
    ) -> Option<(Instant, u64, Instant)> {
        let calibrate = self.functions.calibrate?;
        let domain =
            vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let (mut ticks, mut deviation) = (0, 0);
        let before = clock.now();
        // SAFETY: the extension is enabled and offers this domain; there is room for one value.
        let result =
            unsafe { calibrate(self.device.handle(), 1, &domain, &mut ticks, &mut deviation) };
        let after = clock.now();
        (result == vk::Result::SUCCESS && ticks != 0).then_some((before, ticks, after))
    }

    /// # Safety
    ///
    /// All submitted work has completed, and nothing uses this afterwards.
    pub(crate) unsafe fn destroy(&self) {
        // SAFETY: as the caller promises.
        unsafe {
            for pool in self.study_pools.lock().drain(..) {
                self.device.destroy_query_pool(pool, None);
            }
            self.profiling_lock.release(self.handles.device, usize::MAX);
            self.resets.destroy(&self.device);
            self.queries.destroy(&self.device);
            self.pages.destroy(&self.device);
        }
    }
}
