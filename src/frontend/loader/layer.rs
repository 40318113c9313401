//! The loader's layer interface, version 2, in front of the same wrappers that a watched entry has.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, Weak};

use ash::vk::{self, Handle};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::device::Position;
use crate::engine::device::ffi::cast;
use crate::engine::device::loader::{LayerCreateInfo, dispatch_key};
use crate::engine::intercept;
use crate::engine::shared::ProfilerShared;
use crate::model::fork::{Mutex, RwLock};

const VERSION: u32 = 2;
/// The `function` of the create info that holds the links.
const LINK_INFO: u32 = 0;

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    s_type: u32,
    p_next: *mut c_void,
    version: u32,
    get_instance_proc_addr: Option<vk::PFN_vkGetInstanceProcAddr>,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
    get_physical_device_proc_addr: *const c_void,
}

/// `VkLayerDeviceLink`. A `VkLayerInstanceLink` has another function in the last place.
#[repr(C)]
#[derive(Clone, Copy)]
struct Link {
    next: *mut c_void,
    get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    get_device_proc_addr: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// By dispatch key. An entry stays until the loader uses its key again.
type Table<T> = RwLock<FxHashMap<usize, T>>;

/// Each instance, with the next layer's function.
static INSTANCES: Table<(vk::Instance, vk::PFN_vkGetInstanceProcAddr)> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
/// Our function for each watched device, and the next layer's for any other.
static DEVICES: Table<vk::PFN_vkGetDeviceProcAddr> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
/// The profiler that gets new instances.
static PROFILER: Mutex<Weak<ProfilerShared>> = Mutex::new(Weak::new());

/// Gives this profiler the instances that are created from now on.
pub(crate) fn set_profiler(profiler: &Arc<ProfilerShared>) {
    let earlier = std::mem::replace(&mut *PROFILER.lock(), Arc::downgrade(profiler));
    if !std::ptr::eq(earlier.as_ptr(), &**profiler) {
        let earlier = earlier.upgrade();
        earlier.inspect(|earlier| earlier.health.no_zones.await_instance(false));
        profiler.health.no_zones.await_instance(true);
    }
}

/// `vkNegotiateLoaderLayerInterfaceVersion`. `own` leads to [`get_instance_proc_addr`].
///
/// # Safety
///
/// The first argument is the loader's `VkNegotiateLayerInterface`.
pub(crate) unsafe extern "system" fn negotiate(
    negotiation: *mut c_void,
    own: vk::PFN_vkGetInstanceProcAddr,
) -> vk::Result {
    // SAFETY: as the caller promises.
    let negotiation = unsafe { &mut *negotiation.cast::<Negotiation>() };
    if negotiation.version < VERSION {
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    negotiation.version = VERSION;
    negotiation.get_instance_proc_addr = Some(own);
    negotiation.get_device_proc_addr = Some(get_device_proc_addr);
    negotiation.get_physical_device_proc_addr = std::ptr::null();
    vk::Result::SUCCESS
}

/// Our link in a create info's chain, and the place in which the next layer will look for its own.
///
/// # Safety
///
/// The chain is the one that the loader has made.
unsafe fn link(head: *const c_void, tag: vk::StructureType) -> Option<(Link, *mut *mut c_void)> {
    let mut info = head.cast::<LayerCreateInfo>().cast_mut();
    // SAFETY: each struct starts with the first two members, and the tag says when it has the rest.
    unsafe {
        while !info.is_null() && ((*info).s_type != tag || (*info).function != LINK_INFO) {
            info = (*info).p_next;
        }
        let place = (!info.is_null()).then(|| &raw mut (*info).value)?;
        Some((*(*place).cast::<Link>().as_ref()?, place))
    }
}

unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::Instance,
) -> vk::Result {
    // SAFETY: the loader's arguments are valid, and it expects each layer to advance the link.
    unsafe {
        let tag = vk::StructureType::LOADER_INSTANCE_CREATE_INFO;
        let Some((link, place)) = link((*info).p_next, tag) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        *place = link.next;
        let (next, profiler) = (link.get_instance_proc_addr, PROFILER.lock().upgrade());
        let below = (next, Position::Layer);
        let result = intercept::create_instance(below, profiler, &*info, allocator, handle);
        if result == vk::Result::SUCCESS {
            (INSTANCES.write()).insert(dispatch_key((*handle).as_raw()), (*handle, next));
        }
        result
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the loader's arguments are valid, and it expects each layer to advance the link.
    let create = || unsafe {
        let (link, place) = link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO)?;
        let (instance, _) = *INSTANCES.read().get(&dispatch_key(physical.as_raw()))?;
        let next = (link.get_instance_proc_addr)(instance, c"vkCreateDevice".as_ptr())?;
        let (next_proc_addr, given) = (link.get_device_proc_addr?, *handle);
        *place = link.next;
        let create = |info: &vk::DeviceCreateInfo<'_>| {
            // A failed try has advanced the link, and may have changed the loader's own handle.
            (*place, *handle) = (link.next, given);
            cast::<_, vk::PFN_vkCreateDevice>(next)(physical, info, allocator, handle)
        };
        let (result, is_watched) = intercept::create_in_layer(
            (instance, physical),
            next_proc_addr,
            &*info,
            handle,
            create,
        );
        if result == vk::Result::SUCCESS {
            let own = is_watched.then_some(intercept::get_device_proc_addr as _);
            (DEVICES.write()).insert(
                dispatch_key((*handle).as_raw()),
                own.unwrap_or(next_proc_addr),
            );
        }
        Some(result)
    };
    create().unwrap_or(vk::Result::ERROR_INITIALIZATION_FAILED)
}

pub(crate) unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the name is a C string, the instance is valid or null, and each function has the
    // signature of the command that it is handed out for.
    unsafe {
        let text = CStr::from_ptr(name);
        Some(match text.to_bytes() {
            b"vkGetInstanceProcAddr" => {
                cast::<vk::PFN_vkGetInstanceProcAddr, _>(get_instance_proc_addr)
            }
            b"vkGetDeviceProcAddr" => cast::<vk::PFN_vkGetDeviceProcAddr, _>(get_device_proc_addr),
            b"vkCreateInstance" => cast::<vk::PFN_vkCreateInstance, _>(create_instance),
            b"vkCreateDevice" => cast::<vk::PFN_vkCreateDevice, _>(create_device),
            _ if instance.is_null() => return None,
            _ => {
                let (_, next) = *INSTANCES.read().get(&dispatch_key(instance.as_raw()))?;
                let next = next(instance, name)?;
                intercept::wrapper(instance, text, Position::Layer).unwrap_or(next)
            }
        })
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the device is valid, and the name is a C string.
    unsafe {
        if CStr::from_ptr(name) == c"vkGetDeviceProcAddr" {
            return Some(cast::<vk::PFN_vkGetDeviceProcAddr, _>(get_device_proc_addr));
        }
        let next = *DEVICES.read().get(&dispatch_key(device.as_raw()))?;
        next(device, name)
    }
}
