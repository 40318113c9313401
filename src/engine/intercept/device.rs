//! Watched devices and their queues, and the end of a device's life.

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::buffers::Pool;
use super::forward::{call, cast, dispatch_key, for_stranger, guard, note_stranger};
use super::{instance, table};
use crate::crash::Monitor;
use crate::engine::record;
use crate::engine::resolve::{Lane, Resolver};
use crate::engine::shared::ProfilerShared;
use crate::model::{NoticeKind, QueueId};

pub(super) struct Device {
    handle: vk::Device,
    get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub shared: Arc<record::Device>,
    name: String,
    lanes: Vec<Arc<Lane>>,
    monitor: Option<Arc<Monitor>>,
    pub pools: RwLock<FxHashMap<vk::CommandPool, Arc<Pool>>>,
    pub resolver: Mutex<Resolver>,
}

/// By the handles of devices and of their queues.
static DEVICES: RwLock<FxHashMap<u64, Arc<Device>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// The device that a device or queue handle names, if we watch it, and the driver's function.
///
/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn find(
    handle: impl Handle,
    index: usize,
) -> (Option<Arc<Device>>, vk::PFN_vkVoidFunction) {
    let handle = handle.as_raw();
    let device = DEVICES.read().get(&handle).cloned();
    let next = match &device {
        Some(device) => device.shared.next[index],
        // SAFETY: as the caller promises.
        None => unsafe { for_stranger(handle, index, "a device") },
    };
    (device, next)
}

pub(super) fn with_key(key: usize) -> Option<Arc<Device>> {
    // SAFETY: a device is unlisted before it is destroyed.
    DEVICES
        .read()
        .values()
        .find(|device| unsafe { dispatch_key(device.handle.as_raw()) } == key)
        .cloned()
}

/// The profiler's device that has this queue, or else its oldest one.
pub(crate) fn device_of(
    profiler: &Arc<ProfilerShared>,
    queue: Option<QueueId>,
) -> Option<Arc<record::Device>> {
    let devices = DEVICES.read();
    let ids = |device: &Device| {
        device
            .lanes
            .iter()
            .map(|lane| lane.info().id)
            .collect::<Vec<_>>()
    };
    let rank = |ids: Vec<QueueId>| {
        (
            queue.is_none_or(|queue| !ids.contains(&queue)),
            ids.first().copied(),
        )
    };
    let own = devices
        .values()
        .filter(|device| Arc::ptr_eq(&device.shared.profiler, profiler));
    own.min_by_key(|device| rank(ids(device)))
        .map(|device| device.shared.clone())
}

/// The crash monitors of the profiler's devices, oldest first.
pub(crate) fn monitors(profiler: &Arc<ProfilerShared>) -> Vec<Arc<Monitor>> {
    let mut own = all();
    own.retain(|device| Arc::ptr_eq(&device.shared.profiler, profiler));
    own.sort_by_key(|device| device.lanes.first().map(|lane| lane.info().id));
    own.into_iter()
        .filter_map(|device| device.monitor.clone())
        .collect()
}

/// Every watched device, once.
pub(super) fn all() -> Vec<Arc<Device>> {
    let devices = DEVICES.read();
    let by_own_handle = devices
        .iter()
        .filter(|(handle, device)| **handle == device.handle.as_raw());
    by_own_handle.map(|(_, device)| device.clone()).collect()
}

impl Device {
    pub(super) fn new(
        handle: vk::Device,
        get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
        shared: Arc<record::Device>,
        name: String,
        lanes: Vec<Arc<Lane>>,
        resolver: Resolver,
        monitor: Option<Arc<Monitor>>,
    ) -> Self {
        Self {
            handle,
            get_proc_addr,
            shared,
            name,
            lanes,
            monitor,
            pools: RwLock::default(),
            resolver: Mutex::new(resolver),
        }
    }

    /// The physical device's name, numbered if another of the profiler's live devices has it.
    pub(super) fn distinct_name(profiler: &Arc<ProfilerShared>, physical: &str) -> String {
        let devices = DEVICES.read();
        let taken = |name: &str| {
            devices
                .values()
                .any(|device| Arc::ptr_eq(&device.shared.profiler, profiler) && device.name == name)
        };
        let numbered = (2_u32..).map(|number| format!("{physical} #{number}"));
        std::iter::once(physical.to_owned())
            .chain(numbered)
            .find(|name| !taken(name))
            .unwrap_or_default()
    }

    pub(super) fn register(self) {
        #[cfg(unix)]
        super::exit::arm();
        let device = Arc::new(self);
        device.shared.profiler.live_devices.fetch_add(1, Relaxed);
        device.shared.profiler.had_device.store(true, Relaxed);
        let handles = device
            .lanes
            .iter()
            .map(|lane| lane.handle.as_raw())
            .chain([device.handle.as_raw()]);
        DEVICES
            .write()
            .extend(handles.map(|handle| (handle, device.clone())));
    }

    pub(super) fn lane(&self, queue: vk::Queue) -> Option<&Lane> {
        self.lanes
            .iter()
            .map(|lane| &**lane)
            .find(|lane| lane.handle == queue)
    }

    /// Runs our part of a call on this device.
    pub(super) fn guard<R>(&self, run: impl FnOnce() -> R) -> Option<R> {
        guard(&self.shared.profiler.health, run)
    }

    /// Looks at what the driver answered the application, and passes it on.
    pub(super) fn observe(&self, result: vk::Result) -> vk::Result {
        // One of our own calls may have met the loss first.
        if result == vk::Result::ERROR_DEVICE_LOST || self.shared.gpu.is_lost() {
            self.guard(|| self.shared.note_loss());
        }
        result
    }

    /// Frees all that is ours.
    ///
    /// # Safety
    ///
    /// The application is destroying the device, and the resolver has ended.
    unsafe fn dismantle(&self) {
        let gpu = &self.shared.gpu;
        gpu.retire();
        // SAFETY: the application has exclusive access to the device, and its work has completed.
        unsafe {
            for pool in std::mem::take(&mut *self.pools.write()).into_values() {
                drop(pool.release_all());
            }
            for lane in &self.lanes {
                let (mut completion, mut helpers) = lane.dismantle();
                completion.destroy(gpu);
                helpers.destroy(gpu);
            }
            gpu.destroy();
        }
    }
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

    let profiler = &device.shared.profiler;
    DEVICES
        .write()
        .retain(|_, listed| !Arc::ptr_eq(listed, &device));
    if device
        .resolver
        .lock()
        .stop(&profiler.options.clock, profiler.options.flush_timeout)
    {
        // SAFETY: the resolver has ended.
        device.guard(|| unsafe { device.dismantle() });
        destroy();
    } else {
        let message = "a device was leaked, as the driver never returned from a call that the profiler made on it";
        profiler.health.notice(NoticeKind::Driver, message);
    }
    device.shared.end_study();
    if profiler.live_devices.fetch_sub(1, Relaxed) == 1 {
        device.guard(|| profiler.frames.flush_quietly());
    }
}

pub(super) unsafe extern "system" fn get_proc_addr(
    handle: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let device = DEVICES.read().get(&handle.as_raw()).cloned();
    let Some(device) = device else {
        let instance = instance::newest()?;
        note_stranger(&instance.profiler.health, "a device");
        return call!(
            instance.function(c"vkGetDeviceProcAddr"),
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
    table::wrapper(name, &device.shared.profiler.health).or(Some(next))
}
