//! The list of watched instances.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk::{self, Handle};

use crate::engine::device::RawInstance;
use crate::engine::device::loader::dispatch_key;
use crate::engine::shared::ProfilerShared;
use crate::model::fork::RwLock;

/// A watched instance, and the profiler that its devices belong to.
pub(super) struct Instance {
    pub profiler: Arc<ProfilerShared>,
    pub raw: RawInstance,
    pub physical_devices: Vec<vk::PhysicalDevice>,
    /// The names of the wrapped commands, by the index that each wrapper has.
    pub wrapped: &'static [&'static CStr],
}

static INSTANCES: RwLock<Vec<Arc<Instance>>> = RwLock::new(Vec::new());

pub(super) fn find(handle: vk::Instance) -> Option<Arc<Instance>> {
    INSTANCES
        .read()
        .iter()
        .find(|instance| instance.raw.next.handle() == handle)
        .cloned()
}

pub(super) fn newest() -> Option<Arc<Instance>> {
    INSTANCES.read().last().cloned()
}

/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn owner_of(physical: vk::PhysicalDevice) -> Option<Arc<Instance>> {
    let instances = INSTANCES.read();
    let listed = instances
        .iter()
        .find(|instance| instance.physical_devices.contains(&physical));
    // A GPU may have been plugged in since the instance was created.
    // SAFETY: as the caller promises; an instance is unlisted before it is destroyed.
    let same_key = |instance: &&Arc<Instance>| unsafe {
        dispatch_key(instance.raw.next.handle().as_raw()) == dispatch_key(physical.as_raw())
    };
    listed.or_else(|| instances.iter().find(same_key)).cloned()
}

pub(crate) fn is_watched(handle: vk::Instance) -> bool {
    find(handle).is_some()
}

pub(crate) fn is_physical_device(handle: u64) -> bool {
    let handle = vk::PhysicalDevice::from_raw(handle);
    let lists = |instance: &Arc<Instance>| instance.physical_devices.contains(&handle);
    INSTANCES.read().iter().any(lists)
}

pub(super) fn register(instance: Instance) {
    INSTANCES.write().push(Arc::new(instance));
}

pub(super) fn unregister(handle: vk::Instance) {
    INSTANCES
        .write()
        .retain(|instance| instance.raw.next.handle() != handle);
}
