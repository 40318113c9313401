//! `vkCreateInstance`, and the other wrappers that an instance hands out.

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::Arc;

use ash::vk;

use super::forward::{Function, array, call, cast};
use super::instance::{self, Instance};
use super::{create_device, table};
use crate::engine::device::{ExtensionNames, Position, RawInstance};
use crate::engine::shared::ProfilerShared;
use crate::model::NoticeKind;

thread_local! {
    /// While a watched entry creates an instance: its profiler's id, and whether that profiler's
    /// layer has taken the instance. Only one of the two may wrap it.
    static ENTRY: Cell<Option<(u32, bool)>> = const { Cell::new(None) };
}

/// Our wrapper for a function of an instance that is watched from this position, if it needs one.
pub(crate) fn wrapper(handle: vk::Instance, name: &CStr, position: Position) -> Option<Function> {
    let instance = instance::find(handle).filter(|instance| instance.raw.position == position)?;
    let health = &instance.profiler.health;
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
    below: (vk::PFN_vkGetInstanceProcAddr, Position),
    profiler: Option<Arc<ProfilerShared>>,
    original: &vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::Instance,
) -> vk::Result {
    let (get_proc_addr, position) = below;
    // SAFETY: any `vkGetInstanceProcAddr` gives this function with no instance.
    let next = unsafe { get_proc_addr(vk::Instance::null(), c"vkCreateInstance".as_ptr()) };
    let create = |info: &vk::InstanceCreateInfo<'_>| {
        call!(next, vk::PFN_vkCreateInstance, info, allocator, handle)
    };
    let profiler = profiler.filter(|profiler| {
        let is_free = ENTRY.get().is_none_or(|(id, _)| id == profiler.id);
        (is_free || position == Position::Entry) && !profiler.health.tell_if_forked()
    });
    let Some(profiler) = profiler else {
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
            amend(below, &profiler, names, api_version)
        })
        .unwrap_or_default();

    let outer = ENTRY.replace(Some((profiler.id, false)));
    let mut enabled = if amended.is_empty() { names } else { &amended };
    let mut result = create(&original.enabled_extension_names(enabled));
    // Below a layer, the loader leaves out each extension that a driver lacks.
    if result != vk::Result::SUCCESS && enabled.len() > names.len() && position == Position::Entry {
        (enabled, result) = (names, create(original));
        if result == vk::Result::SUCCESS {
            let message = "the instance could not be created with the profiler's extensions, and goes without them";
            profiler.health.notice(NoticeKind::Unsupported, message);
        }
    }
    let is_created = result == vk::Result::SUCCESS;
    let inner = ENTRY.replace(outer.map(|(id, _)| (id, is_created && position == Position::Layer)));
    if !is_created || inner == Some((profiler.id, true)) {
        return result;
    }
    profiler.health.no_zones.await_instance(false);
    // SAFETY: the driver has just created the instance, with these extensions.
    profiler.health.guard("a wrapper", || unsafe {
        profiler.health.fail_point("watch instance");
        let extensions = ExtensionNames::from_names(enabled);
        let raw = RawInstance::new(below, *handle, api_version, extensions);
        instance::register(Instance {
            wrapped: table::NAMES,
            profiler: profiler.clone(),
            physical_devices: match position {
                Position::Entry => raw.next.enumerate_physical_devices().unwrap_or_default(),
                // The application gets other handles than a layer does.
                Position::Layer => Vec::new(),
            },
            raw,
        });
    });
    result
}

/// The application's extensions, and those of ours that are supported.
unsafe fn amend(
    (get_instance_proc_addr, position): (vk::PFN_vkGetInstanceProcAddr, Position),
    profiler: &ProfilerShared,
    names: &[*const c_char],
    api_version: u32,
) -> Vec<*const c_char> {
    // SAFETY: the caller promises C strings.
    let enabled = unsafe { ExtensionNames::from_names(names) };
    // SAFETY: this is the loader's function, and the call has no preconditions.
    let offered = (position == Position::Entry).then(|| unsafe {
        let entry = ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        });
        let offered = entry.enumerate_instance_extension_properties(None);
        ExtensionNames::from_properties(&offered.unwrap_or_default())
    });
    let is_offered = |name| offered.as_ref().is_none_or(|offered| offered.has(name));
    let wanted = [
        (ash::ext::debug_utils::NAME, profiler.options.write_labels),
        (
            ash::khr::get_physical_device_properties2::NAME,
            api_version < vk::API_VERSION_1_1,
        ),
    ];
    let added = wanted
        .into_iter()
        .filter(|&(name, wanted)| wanted && is_offered(name) && !enabled.has(name));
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
