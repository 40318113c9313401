//! `vkCreateDevice`: amends the request, and sets up what watches the device.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;

use super::chain;
use super::device::Device;
use super::features::{Amended, CALIBRATIONS, Extensions, Physical, Promoted, base_features};
use super::forward::{array, call, cast, guard, note_stranger};
use super::instance::{self, Instance};
use super::table::NAMES;
use crate::crash::Monitor;
use crate::engine::device::{Family, Functions, Gpu, Handles};
use crate::engine::record::{self, NextTable, TABLE_LEN};
use crate::engine::resolve::{Lane, Resolver};
use crate::engine::time::Wakeup;
use crate::model::{DeviceSupport, NoticeKind};

pub(super) unsafe extern "system" fn create(
    physical: vk::PhysicalDevice,
    original: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the application's arguments are valid.
    let (owner, original) = unsafe { (instance::owner_of(physical), &*original) };
    let Some(instance) = owner.clone().or_else(instance::newest) else {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    };
    let health = &instance.profiler.health;
    let create = |info: &vk::DeviceCreateInfo<'_>| {
        call!(
            instance.function(c"vkCreateDevice"),
            vk::PFN_vkCreateDevice,
            physical,
            info,
            allocator,
            handle
        )
    };
    if owner.is_none() {
        note_stranger(health, "a physical device");
        return create(original);
    }
    // SAFETY: the application's arguments are valid.
    let prepared = guard(health, || unsafe {
        let physical = Physical::new(&instance, physical);
        (Amended::new(&physical, original), physical)
    });
    let Some((mut amended, physical)) = prepared else {
        return create(original);
    };

    let mut missing = std::mem::take(&mut amended.out_of_reach);
    let mut info = amended.info();
    let mut cause = "a struct that is newer than this crate stands before theirs in the `pNext` chain; enable them yourself";
    if create(&info) != vk::Result::SUCCESS {
        info = *original;
        let result = create(&info);
        if result != vk::Result::SUCCESS {
            return result;
        }
        (missing, cause) = (
            vec!["the profiler's features"],
            "its creation failed with them",
        );
    }
    if !missing.is_empty() {
        health.notice(
            NoticeKind::Unsupported,
            format!("the device goes without {}: {cause}", missing.join(", ")),
        );
    }
    // SAFETY: the driver has just created the device from `info`.
    guard(health, || unsafe {
        adopt(&instance, &physical, &info, *handle);
    });
    vk::Result::SUCCESS
}

/// Starts watching a device that was just created from `info`.
unsafe fn adopt(
    instance: &Instance,
    physical: &Physical<'_>,
    info: &vk::DeviceCreateInfo<'_>,
    handle: vk::Device,
) {
    let profiler = &instance.profiler;
    let get_proc_addr = instance.next.fp_v1_0().get_device_proc_addr;
    // SAFETY: the device is alive.
    let load = |name: &CStr| unsafe { get_proc_addr(handle, name.as_ptr()) };
    let mut next: NextTable = [None; TABLE_LEN];
    for (next, name) in next.iter_mut().zip(NAMES) {
        // A wrapper may have been handed out at instance level, for a function of the instance.
        *next = load(name).or_else(|| instance.function(name));
    }

    // SAFETY: as the caller promises.
    let (device, functions, families, handles, features, requests) = unsafe {
        (
            ash::Device::load(instance.next.fp_v1_0(), handle),
            functions(instance, physical, info, load),
            families(instance, physical, info),
            handles(instance, physical, info, handle),
            base_features(info),
            array(info.p_queue_create_infos, info.queue_create_info_count),
        )
    };
    let support = DeviceSupport {
        name: physical
            .properties
            .device_name_as_c_str()
            .unwrap_or(c"GPU")
            .to_string_lossy()
            .into_owned(),
        driver: physical.driver(),
        timestamp_period: physical.properties.limits.timestamp_period,
        timestamp_bits: families
            .iter()
            .map(|family| family.timestamp_bits)
            .collect(),
        host_query_reset: functions.reset_queries.is_some(),
        timeline_semaphores: functions.wait_semaphores.is_some(),
        calibrated_timestamps: functions.calibrate.is_some(),
        debug_labels: functions.begin_label.is_some() && functions.end_label.is_some(),
        pipeline_statistics: features.pipeline_statistics_query != 0,
    };
    profiler.health.add_device(&support);

    let queues: Vec<_> = requests
        .iter()
        .flat_map(|request| (0..request.queue_count).map(move |index| (request, index)))
        .map(|(request, index)| {
            // SAFETY: the device was created with this queue.
            let queue = unsafe { get_queue(&device, request, index) };
            (queue, (request.queue_family_index, request.flags))
        })
        .collect();
    // SAFETY: these describe the device, and `Device::destroy` ends all use of it.
    let gpu = unsafe {
        Gpu::new(
            device,
            functions,
            handles,
            support,
            families,
            profiler.options.max_queries,
            profiler.health.clone(),
        )
    };
    let shared = Arc::new(record::Device::new(
        profiler.clone(),
        Arc::new(gpu),
        Arc::new(next),
    ));

    let wakeups = [Arc::<Wakeup>::default(), Arc::default()];
    let device_name = Device::distinct_name(profiler, &shared.gpu.support.name);
    let kinds: Vec<_> = queues
        .iter()
        .map(|&(_, (family, _))| shared.gpu.family(family).kind())
        .collect();
    let lane = |(index, &(queue, request)): (usize, &(vk::Queue, _))| {
        let kind = kinds[index];
        let name = match kinds[..index]
            .iter()
            .filter(|&&earlier| earlier == kind)
            .count()
        {
            0 => format!("{device_name} {kind}"),
            earlier => format!("{device_name} {kind} {}", earlier + 1),
        };
        Arc::new(Lane::new(
            shared.clone(),
            wakeups.clone(),
            queue,
            request,
            name,
        ))
    };
    let lanes: Vec<_> = queues.iter().enumerate().map(lane).collect();
    let [resolver, watchdog] = wakeups;
    // With no resolver the device stays a stranger, and `health` says why.
    if let Some(resolver) = Resolver::start(&shared, resolver, &lanes) {
        let monitor = Monitor::start(&shared, &lanes, watchdog);
        Device::new(
            handle,
            get_proc_addr,
            shared,
            device_name,
            lanes,
            resolver,
            monitor,
        )
        .register();
    }
}

unsafe fn handles(
    instance: &Instance,
    physical: &Physical<'_>,
    info: &vk::DeviceCreateInfo<'_>,
    device: vk::Device,
) -> Handles {
    // SAFETY: the caller promises valid arguments.
    let (memory, performance) = unsafe {
        (
            instance
                .next
                .get_physical_device_memory_properties(physical.handle),
            chain::find::<vk::PhysicalDevicePerformanceQueryFeaturesKHR<'_>>(info.p_next),
        )
    };
    Handles {
        instance: instance.next.handle(),
        physical: physical.handle,
        device,
        get_instance_proc_addr: instance.get_proc_addr,
        get_device_proc_addr: instance.next.fp_v1_0().get_device_proc_addr,
        vendor_id: physical.properties.vendor_id,
        api_version: physical.api_version,
        memory,
        performance_query: (
            physical.offers_performance_queries(),
            performance.is_some_and(|features| features.performance_counter_query_pools != 0),
        ),
    }
}

unsafe fn get_queue(
    device: &ash::Device,
    request: &vk::DeviceQueueCreateInfo<'_>,
    index: u32,
) -> vk::Queue {
    let family = request.queue_family_index;
    let info = vk::DeviceQueueInfo2::default()
        .flags(request.flags)
        .queue_family_index(family)
        .queue_index(index);
    // SAFETY: the caller promises the queue. Only Vulkan 1.1 and later have flags for one.
    unsafe {
        if request.flags.is_empty() {
            device.get_device_queue(family, index)
        } else {
            device.get_device_queue2(&info)
        }
    }
}

unsafe fn families(
    instance: &Instance,
    physical: &Physical<'_>,
    info: &vk::DeviceCreateInfo<'_>,
) -> Vec<Family> {
    // SAFETY: the caller promises valid arguments.
    let (properties, requests, group) = unsafe {
        (
            instance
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
    instance: &Instance,
    physical: &Physical<'_>,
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
    let has_labels = instance.extensions.has(ash::ext::debug_utils::NAME);
    let label = |name: &CStr| {
        has_labels
            .then(|| load(name).or_else(|| instance.function(name)))
            .flatten()
    };
    // SAFETY: the caller promises a valid create info, and each function has its field's type.
    unsafe {
        let enabled = Extensions::from_names(array(
            info.pp_enabled_extension_names,
            info.enabled_extension_count,
        ));
        let by_extension = enabled.has(ash::khr::dynamic_rendering::NAME);
        let marks = physical
            .marker_extension()
            .filter(|extension| enabled.has(extension));
        let marker = |extension: &CStr, name: &CStr| {
            (marks == Some(extension)).then(|| load(name)).flatten()
        };
        let checkpoint = |name| marker(ash::nv::device_diagnostic_checkpoints::NAME, name);
        let has_faults = chain::find::<vk::PhysicalDeviceFaultFeaturesEXT<'_>>(info.p_next)
            .is_some_and(|features| features.device_fault != 0);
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
            buffer_marker: cast(marker(
                ash::amd::buffer_marker::NAME,
                c"vkCmdWriteBufferMarkerAMD",
            )),
            checkpoints: checkpoint(c"vkCmdSetCheckpointNV")
                .zip(checkpoint(c"vkGetQueueCheckpointDataNV"))
                .map(|(set, get)| (cast(set), cast(get))),
            device_fault: cast(
                has_faults
                    .then(|| load(c"vkGetDeviceFaultInfoEXT"))
                    .flatten(),
            ),
            begin_rendering: cast(
                load(c"vkCmdBeginRenderingKHR")
                    .filter(|_| by_extension)
                    .or_else(|| load(c"vkCmdBeginRendering")),
            ),
            end_rendering: cast(
                load(c"vkCmdEndRenderingKHR")
                    .filter(|_| by_extension)
                    .or_else(|| load(c"vkCmdEndRendering")),
            ),
        }
    }
}
