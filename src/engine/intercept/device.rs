//! The list of watched devices, and the driver's functions for handles that are not on it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::instance;
use crate::engine::device::loader::dispatch_key;
use crate::engine::health::HealthLog;
use crate::engine::shared::{DeviceState, ProfilerShared};
use crate::model::NoticeKind;
use crate::model::fork::RwLock;

fn handle_of(device: &DeviceState) -> u64 {
    device.raw.device.handle().as_raw()
}

/// By the handles of devices and of their queues.
static DEVICES: RwLock<FxHashMap<u64, Arc<DeviceState>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// The device that a device or queue handle names, if we watch it.
#[inline]
pub(super) fn get(handle: u64) -> Option<Arc<DeviceState>> {
    DEVICES.read().get(&handle).cloned()
}

/// Like `get`, with the driver's function. A forked child does not watch its parent's devices.
///
/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn find(
    handle: impl Handle,
    index: usize,
) -> (Option<Arc<DeviceState>>, vk::PFN_vkVoidFunction) {
    let handle = handle.as_raw();
    let device = get(handle);
    let next = match &device {
        Some(device) => device.next[index],
        // SAFETY: as the caller promises.
        None => unsafe { for_unknown_handle(handle, index, "a device") },
    };
    (device.filter(|d| !d.raw.health.tell_if_forked()), next)
}

fn with_key(key: usize) -> Option<Arc<DeviceState>> {
    // SAFETY: a device is unlisted before it is destroyed.
    DEVICES
        .read()
        .values()
        .find(|device| unsafe { dispatch_key(handle_of(device)) } == key)
        .cloned()
}

/// Every watched device, once.
pub(super) fn all() -> Vec<Arc<DeviceState>> {
    let devices = DEVICES.read();
    let by_own_handle = devices
        .iter()
        .filter(|(handle, device)| **handle == handle_of(device));
    by_own_handle.map(|(_, device)| device.clone()).collect()
}

/// Keeps every device's state for ever, as dropping it takes locks. For a forked child.
#[cfg(unix)]
pub(super) fn leak_all() {
    DEVICES.read().values().cloned().for_each(std::mem::forget);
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
    device.profiler.live_devices.fetch_add(1, Relaxed);
    device.profiler.had_device.store(true, Relaxed);
    let queues = device.raw.queues.iter().map(|queue| queue.handle.as_raw());
    let handles = queues.chain([handle_of(device)]);
    DEVICES
        .write()
        .extend(handles.map(|handle| (handle, device.clone())));
}

pub(super) fn unregister(device: &Arc<DeviceState>) {
    DEVICES
        .write()
        .retain(|_, listed| !Arc::ptr_eq(listed, device));
}

/// The driver's function for a handle that we never saw created.
///
/// # Safety
///
/// The handle is valid.
#[cold]
pub(super) unsafe fn for_unknown_handle(
    handle: u64,
    index: usize,
    what: &str,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as the caller promises.
    let (profiler, next) = match with_key(unsafe { dispatch_key(handle) }) {
        Some(device) => (device.profiler.clone(), device.next[index]),
        // The loader's instance-level functions dispatch on the handle, whoever created it.
        None => instance::newest().map(|instance| {
            (
                instance.profiler.clone(),
                instance.raw.function(instance.wrapped[index]),
            )
        })?,
    };
    note_unknown_handle(&profiler.health, what);
    next
}

pub(crate) fn note_unknown_handle(health: &HealthLog, what: &str) {
    let message = format!(
        "{what} that the watched entry did not create was used; it is forwarded, but has no zones; \
         create it through the entry that `Profiler::watch` returns"
    );
    health.notice(NoticeKind::UnknownHandle, message);
}
