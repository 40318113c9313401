//! One logical device: the driver's functions, and what is known of the hardware.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk;
use parking_lot::RwLock;

use super::chain;
use super::ffi::{array, cast};
use super::physical::CALIBRATIONS;
use super::quirks::Quirks;
use super::request::{Promoted, base_features};
use super::{ExtensionNames, Family, PhysicalDevice, Position, RawQueue, loader};
use crate::engine::health::HealthLog;
use crate::engine::time::HostClock;
use crate::model::{DeviceSupport, LossReason, NoticeKind};

/// The driver's optional functions, present only where their feature is enabled.
#[derive(Clone, Copy)]
pub(super) struct Functions {
    pub reset_queries: Option<vk::PFN_vkResetQueryPool>,
    pub wait_semaphores: Option<vk::PFN_vkWaitSemaphores>,
    pub calibrate: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
    pub begin_label: Option<vk::PFN_vkCmdBeginDebugUtilsLabelEXT>,
    pub end_label: Option<vk::PFN_vkCmdEndDebugUtilsLabelEXT>,
}

/// The means to call the driver on one device. It owns no Vulkan object.
///
/// It may outlive the device. A wrapper may use it freely, and so may the resolver, which
/// `vkDestroyDevice` stops. All other code calls the driver inside [`Self::while_alive`].
pub(crate) struct RawDevice {
    /// The driver's own functions, past our wrappers.
    pub device: ash::Device,
    pub(super) functions: Functions,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    /// The physical device's name, numbered if another of the profiler's devices has it too.
    pub name: String,
    pub support: DeviceSupport,
    pub quirks: Quirks,
    pub families: Vec<Family>,
    pub queues: Vec<RawQueue>,
    pub health: Arc<HealthLog>,
    /// How many calls of `vkSignalSemaphore` are under way.
    pub host_signals: AtomicU32,
    position: Position,
    alive: RwLock<bool>,
    lost: AtomicBool,
}

impl RawDevice {
    /// `distinct_name` makes [`Self::name`] from the physical device's.
    ///
    /// # Safety
    ///
    /// The device was created from `info`, and `retire` is called before it is destroyed.
    pub(crate) unsafe fn new(
        physical: &PhysicalDevice<'_>,
        info: &vk::DeviceCreateInfo<'_>,
        handle: vk::Device,
        distinct_name: impl FnOnce(&str) -> String,
        health: Arc<HealthLog>,
    ) -> Self {
        let instance = &physical.instance.next;
        // SAFETY: the device is alive.
        let load = |name: &CStr| unsafe { instance.get_device_proc_addr(handle, name.as_ptr()) };
        // SAFETY: as the caller promises.
        let (device, functions, families, features, memory) = unsafe {
            (
                ash::Device::load(instance.fp_v1_0(), handle),
                functions(physical, info, load),
                families(physical, info),
                base_features(info),
                instance.get_physical_device_memory_properties(physical.handle),
            )
        };
        let driver = physical.driver();
        let quirks = Quirks::of(physical, &driver);
        if let Some(message) = quirks.wrong_times {
            health.notice(NoticeKind::WrongTimes, message);
        }
        let support = DeviceSupport {
            limits: quirks.limits(),
            name: physical.name(),
            driver: driver.description,
            timestamp_period: physical.properties.limits.timestamp_period,
            timestamp_bits: families
                .iter()
                .map(|family| family.timestamp_bits)
                .collect(),
            host_query_reset: functions.reset_queries.is_some(),
            timeline_semaphores: functions.wait_semaphores.is_some(),
            calibrated_timestamps: functions.calibrate.is_some(),
            debug_labels: functions.begin_label.is_some()
                && functions.end_label.is_some()
                && !quirks.no_labels,
            pipeline_statistics: features.pipeline_statistics_query != 0,
        };
        let name = distinct_name(&support.name);
        // SAFETY: as the caller promises.
        let queues =
            unsafe { RawQueue::all(&device, info, &families, (&support.name, &name), quirks) };
        if physical.instance.position == Position::Layer {
            // SAFETY: the application has not seen the queues yet.
            queues
                .iter()
                .for_each(|queue| unsafe { loader::adopt(handle, queue.handle) });
        }
        Self {
            queues,
            quirks,
            device,
            functions,
            memory,
            name,
            support,
            families,
            health,
            host_signals: AtomicU32::new(0),
            position: physical.instance.position,
            alive: RwLock::new(true),
            lost: AtomicBool::new(false),
        }
    }

    pub(crate) fn family(&self, index: u32) -> Family {
        self.families
            .get(index as usize)
            .copied()
            .unwrap_or_default()
    }

    /// Runs `call` unless the device is destroyed, and makes `vkDestroyDevice` wait for it.
    pub(crate) fn while_alive<R>(&self, call: impl FnOnce() -> R) -> Option<R> {
        let alive = self.alive.read_recursive();
        alive.then(call)
    }

    /// Waits for every `while_alive` in progress, and lets no other begin. Returns whether they have
    /// ended in time. One may wait for the loader's lock, which a layer's caller holds.
    pub(crate) fn retire(&self, timeout: Duration) -> bool {
        let alive = self.alive.try_write_for(timeout);
        alive.map(|mut alive| *alive = false).is_some()
    }

    /// Allocates a primary command buffer of the profiler's own.
    ///
    /// # Safety
    ///
    /// The device is alive, and the caller has exclusive access to its pool.
    pub(super) unsafe fn allocate_primary(
        &self,
        pool: vk::CommandPool,
    ) -> VkResult<vk::CommandBuffer> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool)
            .command_buffer_count(1);
        // SAFETY: as the caller promises, and the command buffer is new.
        unsafe {
            let buffer = self.device.allocate_command_buffers(&info)?[0];
            if self.position == Position::Layer {
                loader::adopt(self.device.handle(), buffer);
            }
            Ok(buffer)
        }
    }

    /// Resets queries from the host. This does nothing on a device that cannot.
    ///
    /// # Safety
    ///
    /// The device is alive, and the caller owns the range, which no work is using.
    pub(crate) unsafe fn reset_queries(&self, pool: vk::QueryPool, first: u32, count: u32) {
        if let Some(reset) = self.functions.reset_queries {
            // SAFETY: as the caller promises, and the feature is enabled.
            unsafe { reset(self.device.handle(), pool, first, count) };
        }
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
    pub(crate) fn read_clock(&self, clock: &HostClock) -> Option<(Instant, u64, Instant)> {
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
}

unsafe fn families(physical: &PhysicalDevice<'_>, info: &vk::DeviceCreateInfo<'_>) -> Vec<Family> {
    // SAFETY: the caller promises valid arguments.
    let (properties, requests, group) = unsafe {
        (
            physical
                .instance
                .next
                .get_physical_device_queue_family_properties(physical.handle),
            array(info.p_queue_create_infos, info.queue_create_info_count),
            chain::find::<vk::DeviceGroupDeviceCreateInfo<'_>>(info.p_next),
        )
    };
    // A query may be written by only one physical device of a group.
    let single = group.is_none_or(|group| group.physical_device_count <= 1);
    let family = |(index, properties): (usize, &vk::QueueFamilyProperties)| Family {
        flags: properties.queue_flags,
        timestamp_bits: if single {
            properties.timestamp_valid_bits
        } else {
            0
        },
        created_queues: requests
            .iter()
            .filter(|request| request.queue_family_index as usize == index)
            .map(|request| request.queue_count)
            .sum(),
    };
    properties.iter().enumerate().map(family).collect()
}

unsafe fn functions(
    physical: &PhysicalDevice<'_>,
    info: &vk::DeviceCreateInfo<'_>,
    load: impl Fn(&CStr) -> vk::PFN_vkVoidFunction,
) -> Functions {
    let promoted = |enabled: bool, core: &CStr, extension: &CStr| {
        enabled
            .then(|| {
                load(if physical.api_version >= vk::API_VERSION_1_2 {
                    core
                } else {
                    extension
                })
            })
            .flatten()
    };
    let instance = physical.instance;
    let has_labels = instance.extensions.has(ash::ext::debug_utils::NAME);
    let label = |name: &CStr| {
        has_labels
            .then(|| load(name).or_else(|| instance.function(name)))
            .flatten()
    };
    // SAFETY: the caller promises a valid create info, and each function has its field's type.
    unsafe {
        let enabled = ExtensionNames::of_device(info);
        let calibration = CALIBRATIONS.iter().find(|calibration| {
            enabled.has(calibration.extension) && physical.calibrates_with(calibration)
        });
        Functions {
            reset_queries: cast(promoted(
                vk::PhysicalDeviceHostQueryResetFeatures::is_enabled(info),
                c"vkResetQueryPool",
                c"vkResetQueryPoolEXT",
            )),
            wait_semaphores: cast(promoted(
                vk::PhysicalDeviceTimelineSemaphoreFeatures::is_enabled(info),
                c"vkWaitSemaphores",
                c"vkWaitSemaphoresKHR",
            )),
            calibrate: cast(calibration.and_then(|calibration| load(calibration.read))),
            begin_label: cast(label(c"vkCmdBeginDebugUtilsLabelEXT")),
            end_label: cast(label(c"vkCmdEndDebugUtilsLabelEXT")),
        }
    }
}
