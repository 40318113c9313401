//! `vkCreateDevice`: amends the request, and sets up what watches the device.

use std::sync::Arc;

use ash::vk;

use super::device::{self, note_unknown_handle};
use super::forward::call;
use super::instance;
use super::table::NAMES;
use crate::engine::device::{
    DeviceRequest, ExtensionNames, PhysicalDevice, RawDevice, RawInstance,
};
use crate::engine::resolve::start_resolver;
use crate::engine::shared::{DeviceState, NextTable, ProfilerShared, TABLE_LEN};
use crate::model::NoticeKind;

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
    let create = |info: &vk::DeviceCreateInfo<'_>| {
        call!(
            instance.raw.function(c"vkCreateDevice"),
            vk::PFN_vkCreateDevice,
            physical,
            info,
            allocator,
            handle
        )
    };
    if owner.is_none() {
        note_unknown_handle(&instance.profiler.health, "a physical device");
        return create(original);
    }
    // SAFETY: the application's arguments are valid.
    unsafe {
        create_watched(
            &instance.profiler,
            &instance.raw,
            physical,
            original,
            handle,
            create,
        )
    }
}

/// `vkCreateDevice` in the loader's chain. `create` calls the next layer, and may be called twice.
/// Returns whether the device is watched.
///
/// # Safety
///
/// As for `vkCreateDevice`, and `get_proc_addr` is the next layer's.
#[cfg(feature = "watch-process")]
pub(crate) unsafe fn create_in_layer(
    (instance, physical): (vk::Instance, vk::PhysicalDevice),
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    original: &vk::DeviceCreateInfo<'_>,
    handle: *mut vk::Device,
    create: impl Fn(&vk::DeviceCreateInfo<'_>) -> vk::Result,
) -> (vk::Result, bool) {
    use ash::vk::Handle;

    let is_ours =
        |it: &Arc<instance::Instance>| it.raw.position == crate::engine::device::Position::Layer;
    let Some(instance) = instance::find(instance).filter(is_ours) else {
        return (create(original), false);
    };
    let raw = instance.raw.for_device(get_proc_addr);
    // SAFETY: as the caller promises, and the handle is written on success.
    unsafe {
        let result = create_watched(&instance.profiler, &raw, physical, original, handle, create);
        (
            result,
            result == vk::Result::SUCCESS && device::get((*handle).as_raw()).is_some(),
        )
    }
}

/// # Safety
///
/// As for `vkCreateDevice`, which `create` calls with `physical` and `handle`.
unsafe fn create_watched(
    profiler: &Arc<ProfilerShared>,
    instance: &RawInstance,
    physical: vk::PhysicalDevice,
    original: &vk::DeviceCreateInfo<'_>,
    handle: *mut vk::Device,
    create: impl Fn(&vk::DeviceCreateInfo<'_>) -> vk::Result,
) -> vk::Result {
    let health = &profiler.health;
    if health.tell_if_forked() {
        return create(original);
    }
    // SAFETY: the application's arguments are valid.
    let prepared = health.guard("a wrapper", || unsafe {
        health.fail_point("amend device");
        let physical = PhysicalDevice::new(instance, physical);
        let mut request = DeviceRequest::new(&physical, original);
        for extension in &profiler.extensions {
            extension.request_features(&physical, &mut request);
        }
        (request, physical)
    });
    let Some((mut request, physical)) = prepared else {
        return create(original);
    };

    let mut missing = std::mem::take(&mut request.out_of_reach);
    let mut info = request.info();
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
    health.guard("a wrapper", || unsafe {
        health.fail_point("watch device");
        watch_device(
            profiler,
            &physical,
            &info,
            &ExtensionNames::of_device(original),
            *handle,
        );
    });
    vk::Result::SUCCESS
}

/// Starts watching a device that was just created from `info`.
unsafe fn watch_device(
    profiler: &Arc<ProfilerShared>,
    physical: &PhysicalDevice<'_>,
    info: &vk::DeviceCreateInfo<'_>,
    asked: &ExtensionNames,
    handle: vk::Device,
) {
    let instance = physical.instance;
    let mut next: NextTable = [None; TABLE_LEN];
    for (next, name) in next.iter_mut().zip(NAMES) {
        // SAFETY: the device is alive.
        let own = unsafe { instance.next.get_device_proc_addr(handle, name.as_ptr()) };
        // A wrapper may have been handed out at instance level, for a function of the instance.
        *next = own.or_else(|| instance.function(name));
    }
    let name = |physical: &str| device::distinct_name(profiler, physical);
    // SAFETY: as the caller promises, and `destroy_device::destroy` ends all use of the device.
    let device = unsafe {
        let raw = RawDevice::new(physical, info, handle, name, profiler.health.clone());
        Arc::new(DeviceState::new(profiler, physical, info, asked, raw, next))
    };
    profiler.health.add_device(&device.raw.support);
    if start_resolver(&device, super::exit::arm_again) {
        super::exit::arm();
        device::register(&device);
    } else {
        // The device stays an unknown handle, and `health` says why.
        device.raw.retire(profiler.options.flush_timeout);
        device.tell_extensions(|extension| extension.detach());
    }
}
