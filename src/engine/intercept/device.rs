//! The list of watched devices, and the end of a device's life.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::forward::{call, cast, dispatch_key, for_unknown_handle, note_unknown_handle};
use super::{buffers, instance, table};
use crate::engine::resolve::stop_resolver;
use crate::engine::shared::{DeviceState, ProfilerShared};
use crate::model::NoticeKind;

fn handle_of(device: &DeviceState) -> u64 {
    device.raw.device.handle().as_raw()
}

/// By the handles of devices and of their queues.
static DEVICES: RwLock<FxHashMap<u64, Arc<DeviceState>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// The device that a device or queue handle names, if we watch it, and the driver's function.
///
/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn find(
    handle: impl Handle,
    index: usize,
) -> (Option<Arc<DeviceState>>, vk::PFN_vkVoidFunction) {
    let handle = handle.as_raw();
    let device = DEVICES.read().get(&handle).cloned();
    let next = match &device {
        Some(device) => device.next[index],
        // SAFETY: as the caller promises.
        None => unsafe { for_unknown_handle(handle, index, "a device") },
    };
    (device, next)
}

pub(super) fn with_key(key: usize) -> Option<Arc<DeviceState>> {
    // SAFETY: a device is unlisted before it is destroyed.
    DEVICES
        .read()
        .values()
        .find(|device| unsafe { dispatch_key(handle_of(device)) } == key)
        .cloned()
}

/// Every watched device, once.
#[cfg(unix)]
pub(super) fn all() -> Vec<Arc<DeviceState>> {
    let devices = DEVICES.read();
    let by_own_handle = devices
        .iter()
        .filter(|(handle, device)| **handle == handle_of(device));
    by_own_handle.map(|(_, device)| device.clone()).collect()
}

/// The physical device's name, numbered if another of the profiler's live devices has it.
pub(super) fn distinct_name(profiler: &Arc<ProfilerShared>, physical: &str) -> String {
    let devices = DEVICES.read();
    let taken = |name: &str| {
        devices
            .values()
            .any(|device| Arc::ptr_eq(&device.profiler, profiler) && device.raw.name == name)
    };
    let numbered = (2_u32..).map(|number| format!("{physical} #{number}"));
    std::iter::once(physical.to_owned())
        .chain(numbered)
        .find(|name| !taken(name))
        .unwrap_or_default()
}

pub(super) fn register(device: &Arc<DeviceState>) {
    #[cfg(unix)]
    super::exit::arm();
    device.profiler.live_devices.fetch_add(1, Relaxed);
    device.profiler.had_device.store(true, Relaxed);
    let queues = device.raw.queues.iter().map(|queue| queue.handle.as_raw());
    let handles = queues.chain([handle_of(device)]);
    DEVICES
        .write()
        .extend(handles.map(|handle| (handle, device.clone())));
}

pub(super) unsafe extern "system" fn destroy<const I: usize>(
    handle: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    if handle == vk::Device::null() {
        return;
    }
    // SAFETY: the application's handle is valid.
    let (device, next) = unsafe { find(handle, I) };
    let destroy = || call!(next, vk::PFN_vkDestroyDevice, handle, allocator);
    let Some(device) = device else {
        return destroy();
    };

    let profiler = &device.profiler;
    DEVICES
        .write()
        .retain(|_, listed| !Arc::ptr_eq(listed, &device));
    if stop_resolver(&device, profiler.options.flush_timeout) {
        device.raw.retire();
        // SAFETY: the resolver has ended. The application has exclusive access to the device, and
        // its work has completed.
        device.guard(|| unsafe {
            for pool in std::mem::take(&mut *device.command_pools.write()).into_values() {
                drop(buffers::release_all(&pool));
            }
            profiler.health.fail_point("destroy device");
        });
        // SAFETY: as above.
        device.guard(|| unsafe { device.destroy_objects() });
        destroy();
    } else {
        let message = "a device was leaked, as the driver never returned from a call that the profiler made on it";
        profiler.health.notice(NoticeKind::Driver, message);
    }
    device.tell_extensions(|extension| extension.detach());
    if profiler.live_devices.fetch_sub(1, Relaxed) == 1 {
        device.guard(|| {
            profiler.health.fail_point("last flush");
            profiler.frames.flush_quietly();
        });
    }
}

pub(super) unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let device = DEVICES.read().get(&handle.as_raw()).cloned();
    let Some(device) = device else {
        let instance = instance::newest()?;
        note_unknown_handle(&instance.profiler.health, "a device");
        return call!(
            instance.raw.function(c"vkGetDeviceProcAddr"),
            vk::PFN_vkGetDeviceProcAddr,
            handle,
            name
        );
    };
    // SAFETY: the application's arguments, and the name is a C string.
    let (next, name) = unsafe { ((device.get_proc_addr)(handle, name)?, CStr::from_ptr(name)) };
    if name == c"vkGetDeviceProcAddr" {
        // SAFETY: this is that function.
        return Some(unsafe { cast::<vk::PFN_vkGetDeviceProcAddr, _>(get_proc_addr) });
    }
    device
        .guard(|| table::wrapper(name, &device.raw.health))
        .flatten()
        .or(Some(next))
}
