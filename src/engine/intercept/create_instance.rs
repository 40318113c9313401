//! `vkCreateInstance`, and the other wrappers that an instance hands out.

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use ash::vk;

use super::forward::{Function, array, call, cast};
use super::instance::{self, Instance};
use super::{create_device, table};
use crate::engine::device::{ExtensionNames, RawInstance};
use crate::engine::shared::ProfilerShared;
use crate::model::NoticeKind;

/// Our wrapper for a function of a watched instance, if the function needs one.
pub(crate) fn wrapper(handle: vk::Instance, name: &CStr) -> Option<Function> {
    let health = &instance::find(handle)?.profiler.health;
    // SAFETY: each wrapper has the signature of the command that it is handed out for.
    Some(unsafe {
        match name.to_bytes() {
            b"vkDestroyInstance" => cast::<vk::PFN_vkDestroyInstance, _>(destroy),
            b"vkCreateDevice" => cast::<vk::PFN_vkCreateDevice, _>(create_device::create),
            b"vkGetDeviceProcAddr" => cast::<vk::PFN_vkGetDeviceProcAddr, _>(table::get_proc_addr),
            _ => health.guard("a wrapper", || table::wrapper(name, health))??,
        }
    })
}

/// `vkCreateInstance`. With no profiler, it only forwards the call.
///
/// # Safety
///
/// As for `vkCreateInstance`.
pub(crate) unsafe fn create(
    get_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    profiler: Option<Arc<ProfilerShared>>,
    original: &vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::Instance,
) -> vk::Result {
    let static_fn = ash::StaticFn {
        get_instance_proc_addr: get_proc_addr,
    };
    // SAFETY: this is the driver's `vkGetInstanceProcAddr`.
    let entry = unsafe { ash::Entry::from_static_fn(static_fn.clone()) };
    // SAFETY: the application's arguments, or a copy of them with supported extensions added.
    let create = |info: &vk::InstanceCreateInfo<'_>| unsafe {
        (entry.fp_v1_0().create_instance)(info, allocator, handle)
    };
    let Some(profiler) = profiler.filter(|profiler| !profiler.health.tell_if_forked()) else {
        return create(original);
    };

    // SAFETY: the create info is valid.
    let (names, application) = unsafe {
        (
            array(
                original.pp_enabled_extension_names,
                original.enabled_extension_count,
            ),
            original.p_application_info.as_ref(),
        )
    };
    let api_version = application
        .map_or(0, |application| application.api_version)
        .max(vk::API_VERSION_1_0);
    // SAFETY: the names are C strings.
    let amended = profiler
        .health
        .guard("a wrapper", || unsafe {
            profiler.health.fail_point("amend instance");
            amend(&entry, &profiler, names, api_version)
        })
        .unwrap_or_default();

    let mut enabled = names;
    if amended.len() > names.len()
        && create(&original.enabled_extension_names(&amended)) == vk::Result::SUCCESS
    {
        enabled = &amended;
    } else {
        let result = create(original);
        if result != vk::Result::SUCCESS {
            return result;
        }
        if amended.len() > names.len() {
            let message = "the instance could not be created with the profiler's extensions, and goes without them";
            profiler.health.notice(NoticeKind::Unsupported, message);
        }
    }
    // SAFETY: the driver has just created the instance, with these extensions.
    profiler.health.guard("a wrapper", || unsafe {
        profiler.health.fail_point("watch instance");
        let next = ash::Instance::load(&static_fn, *handle);
        instance::register(Instance {
            wrapped: table::NAMES,
            profiler: profiler.clone(),
            physical_devices: next.enumerate_physical_devices().unwrap_or_default(),
            raw: RawInstance {
                next,
                api_version,
                extensions: ExtensionNames::from_names(enabled),
                get_proc_addr,
            },
        });
    });
    vk::Result::SUCCESS
}

/// The application's extensions, and those of ours that are supported.
unsafe fn amend(
    entry: &ash::Entry,
    profiler: &ProfilerShared,
    names: &[*const c_char],
    api_version: u32,
) -> Vec<*const c_char> {
    // SAFETY: the call has no preconditions, and the caller promises C strings.
    let (offered, enabled) = unsafe {
        (
            entry.enumerate_instance_extension_properties(None),
            ExtensionNames::from_names(names),
        )
    };
    let offered = ExtensionNames::from_properties(&offered.unwrap_or_default());
    let wanted = [
        (ash::ext::debug_utils::NAME, profiler.options.write_labels),
        (
            ash::khr::get_physical_device_properties2::NAME,
            api_version < vk::API_VERSION_1_1,
        ),
    ];
    let added = wanted
        .into_iter()
        .filter(|&(name, wanted)| wanted && offered.has(name) && !enabled.has(name));
    names
        .iter()
        .copied()
        .chain(added.map(|(name, _)| name.as_ptr()))
        .collect()
}

unsafe extern "system" fn destroy(
    handle: vk::Instance,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    if handle == vk::Instance::null() {
        return;
    }
    let instance = instance::find(handle).or_else(instance::newest);
    instance::unregister(handle);
    call!(
        instance.and_then(|instance| instance.raw.function(c"vkDestroyInstance")),
        vk::PFN_vkDestroyInstance,
        handle,
        allocator
    );
}
