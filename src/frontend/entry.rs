//! The watched `vkGetInstanceProcAddr`.
//!
//! Before an instance exists there is no handle to look anything up by, so each watched entry gets
//! its own copy of two functions. An entry has no drop hook, so a copy is never reused.

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;

use crate::engine::device::Position;
use crate::engine::device::ffi::cast;
use crate::engine::intercept::{self, Function};
use crate::engine::options::COMPILED_OUT;
use crate::engine::shared::ProfilerShared;
use crate::model::NoticeKind;

const COPIES: usize = 1000;

/// What one copy of the functions stands for.
struct WatchedEntry {
    next: vk::PFN_vkGetInstanceProcAddr,
    profiler: Weak<ProfilerShared>,
}

static WATCHED: [OnceLock<WatchedEntry>; COPIES] = [const { OnceLock::new() }; COPIES];
static USED: AtomicUsize = AtomicUsize::new(0);

/// Instantiates both functions for each number below 1,000, as arrays nested by decimal digit.
macro_rules! ten {
    (@one $n:expr) => { (get_copy::<{ $n }> as _, create_copy::<{ $n }> as _) };
    (@ones $n:expr) => { ten!(one, $n, 0 1 2 3 4 5 6 7 8 9) };
    (@tens $n:expr) => { ten!(ones, $n, 0 1 2 3 4 5 6 7 8 9) };
    ($inner:ident, $n:expr, $($digit:literal)*) => { [$(ten!(@$inner $n * 10 + $digit)),*] };
}

type FunctionPair = (vk::PFN_vkGetInstanceProcAddr, vk::PFN_vkCreateInstance);

static FUNCTIONS: [[[FunctionPair; 10]; 10]; 10] = ten!(tens, 0, 0 1 2 3 4 5 6 7 8 9);

fn copies() -> &'static [FunctionPair] {
    FUNCTIONS.as_flattened().as_flattened()
}

/// # Safety
///
/// As for `Profiler::watch`.
pub(crate) unsafe fn watch(profiler: &Arc<ProfilerShared>, entry: ash::Entry) -> ash::Entry {
    // SAFETY: the function stays callable, as the entry is never dropped once it is watched.
    let Some(get_instance_proc_addr) =
        (unsafe { watch_raw(profiler, entry.static_fn().get_instance_proc_addr) })
    else {
        return entry;
    };
    #[allow(
        clippy::forget_non_drop,
        reason = "it holds the loader if any crate turns on ash's feature `loaded`"
    )]
    std::mem::forget(entry);
    // SAFETY: this is a conforming `vkGetInstanceProcAddr`, for the life of the process.
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    }
}

/// Returns `None` if the function is to stay as it is.
///
/// # Safety
///
/// As for `Profiler::watch_raw`.
pub(crate) unsafe fn watch_raw(
    profiler: &Arc<ProfilerShared>,
    next: vk::PFN_vkGetInstanceProcAddr,
) -> Option<vk::PFN_vkGetInstanceProcAddr> {
    if COMPILED_OUT || super::outer_layer::replaces(profiler) {
        return None;
    }
    if copies()
        .iter()
        .any(|copy| std::ptr::fn_addr_eq(copy.0, next))
    {
        let message =
            "the entry is watched already, so `watch` returned it unchanged; watch each entry once";
        profiler.health.notice(NoticeKind::NotWatched, message);
        return None;
    }
    let index = USED.fetch_add(1, Ordering::Relaxed);
    let Some(slot) = WATCHED.get(index) else {
        let message = format!(
            "{COPIES} entries have been watched in this process, so `watch` returned this one unchanged; \
             watch one entry and clone it"
        );
        profiler.health.notice(NoticeKind::NotWatched, message);
        return None;
    };
    slot.get_or_init(|| WatchedEntry {
        next,
        profiler: Arc::downgrade(profiler),
    });
    Some(copies()[index].0)
}

unsafe extern "system" fn get_copy<const N: usize>(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the application's arguments, unchanged.
    unsafe { get_instance_proc_addr(instance, name, N) }
}

unsafe extern "system" fn create_copy<const N: usize>(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the application's arguments, unchanged.
    unsafe { create_instance(info, allocator, instance, N) }
}

#[inline(never)]
unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
    copy: usize,
) -> vk::Result {
    match WATCHED[copy].get() {
        // SAFETY: the application's arguments, for the driver that this copy stands for.
        Some(watched) => unsafe {
            intercept::create_instance(
                (watched.next, Position::Entry),
                watched.profiler.upgrade(),
                &*info,
                allocator,
                instance,
            )
        },
        None => vk::Result::ERROR_INITIALIZATION_FAILED,
    }
}

#[inline(never)]
unsafe extern "system" fn get_instance_proc_addr(
    handle: vk::Instance,
    name: *const c_char,
    copy: usize,
) -> vk::PFN_vkVoidFunction {
    let watched = WATCHED[copy].get()?;
    // SAFETY: the application's arguments, and the name is a C string.
    let (next, name) = unsafe { ((watched.next)(handle, name)?, CStr::from_ptr(name)) };
    // SAFETY: each wrapper has the signature of the command that it is handed out for.
    let wrapper: Option<Function> = unsafe {
        match name.to_bytes() {
            b"vkGetInstanceProcAddr" => Some(cast(copies()[copy].0)),
            b"vkCreateInstance" => Some(cast(copies()[copy].1)),
            _ => intercept::wrapper(handle, name, Position::Entry),
        }
    };
    if wrapper.is_none()
        && handle != vk::Instance::null()
        && !intercept::is_watched(handle)
        && let Some(profiler) = watched.profiler.upgrade()
    {
        intercept::note_unknown_handle(&profiler.health, "an instance");
    }
    wrapper.or(Some(next))
}
