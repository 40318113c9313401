//! A small `vulkan-1.dll` that puts layers in front of Wine's driver, as Wine's own loads none.
//!
//! It knows only explicit layers that the environment turns on, with version 2 of their interface.
//! Queues and command buffers get no dispatch key, and layers no callback that sets one.

use std::env::{split_paths, var, var_os};
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

type Pointer = *mut c_void;
type GetProcAddr = unsafe extern "system" fn(Pointer, *const c_char) -> Pointer;
type CreateInstance = unsafe extern "system" fn(*mut Header, Pointer, *mut Pointer) -> i32;
type CreateDevice = unsafe extern "system" fn(Pointer, *mut Header, Pointer, *mut Pointer) -> i32;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn LoadLibraryW(path: *const u16) -> Pointer;
    fn GetProcAddress(library: Pointer, name: *const c_char) -> Pointer;
}

/// The start of any Vulkan struct.
#[repr(C)]
struct Header {
    s_type: u32,
    next: Pointer,
}

/// `VkLayerInstanceCreateInfo` or `VkLayerDeviceCreateInfo`, with the function that holds links.
#[repr(C)]
struct LinkInfo {
    header: Header,
    function: u32,
    link: *const Link,
}

#[repr(C)]
struct Link {
    next: *const Link,
    instance: GetProcAddr,
    device: Option<GetProcAddr>,
}

/// `VkNegotiateLayerInterface`.
#[repr(C)]
struct Negotiation {
    header: Header,
    version: u32,
    instance: Option<GetProcAddr>,
    device: Option<GetProcAddr>,
    physical_device: Pointer,
}

/// `VkLayerProperties`.
#[repr(C)]
struct Properties {
    name: [u8; 256],
    rest: [u8; 264],
}

/// A layer or the driver.
#[derive(Clone, Copy)]
struct Level {
    instance: GetProcAddr,
    device: GetProcAddr,
}

/// Each instance's address, which is also its dispatch key, and its levels from the top down.
static INSTANCES: Mutex<Vec<(usize, Vec<Level>)>> = Mutex::new(Vec::new());
static DRIVER: LazyLock<Level> = LazyLock::new(|| {
    let export = |name| export(Path::new("winevulkan.dll"), name).expect("Wine has a driver");
    Level {
        instance: export(c"vkGetInstanceProcAddr"),
        device: export(c"vkGetDeviceProcAddr"),
    }
});

/// `F` must be the function's type.
fn export<F>(library: &Path, name: &CStr) -> Option<F> {
    let path = Vec::from_iter(library.as_os_str().encode_wide().chain([0]));
    // SAFETY: both strings are terminated, and the library is never unloaded.
    unsafe {
        let library = Some(LoadLibraryW(path.as_ptr())).filter(|it| !it.is_null())?;
        std::mem::transmute_copy(&GetProcAddress(library, name.as_ptr()))
    }
}

/// The name and the library of each layer whose manifest the environment names.
///
/// It lists no directory, as Khronos's loader cannot do that for every path.
fn manifests() -> Vec<(String, PathBuf)> {
    let files = var_os("VK_LAYER_PATH").or(var_os("VK_ADD_LAYER_PATH"));
    let read = |file: PathBuf| {
        let text = std::fs::read_to_string(&file).ok()?;
        let value = |key| text.split('"').skip_while(|&it| it != key).nth(2);
        let library = file.with_file_name(value("library_path")?.replace(r"\\", r"\"));
        Some((value("name")?.to_owned(), library))
    };
    Vec::from_iter(split_paths(&files.unwrap_or_default()).filter_map(read))
}

/// Leaves out a layer that declines.
fn levels() -> Vec<Level> {
    let enabled = var("VK_LOADER_LAYERS_ENABLE").unwrap_or_default();
    let mut layers = manifests();
    layers.retain(|(name, _)| enabled.split(',').any(|it| it == name));
    layers.dedup_by(|a, b| a.0 == b.0);
    let open = |(_, library): (String, PathBuf)| {
        let negotiate: extern "system" fn(&mut Negotiation) -> i32 =
            export(&library, c"vkNegotiateLoaderLayerInterfaceVersion")?;
        // SAFETY: all zeros are valid for each member.
        let mut answer: Negotiation = unsafe { std::mem::zeroed() };
        (answer.header.s_type, answer.version) = (1, 2);
        (negotiate(&mut answer) == 0).then_some(Level {
            instance: answer.instance?,
            device: answer.device?,
        })
    };
    let bottom = Level {
        instance: bottom_proc_addr,
        ..*DRIVER
    };
    Vec::from_iter(layers.into_iter().filter_map(open).chain([bottom]))
}

/// # Safety
///
/// The handle is an instance or a physical device.
unsafe fn instance_of(handle: Pointer) -> (Pointer, Vec<Level>) {
    // SAFETY: as the caller promises.
    let key = unsafe { *handle.cast::<usize>() };
    let instances = INSTANCES.lock().unwrap();
    let (_, levels) = instances.iter().rfind(|it| it.0 == key).unwrap();
    (key as Pointer, levels.clone())
}

/// Calls `create` with a copy of the info, whose chain starts with the links to `below`.
///
/// # Safety
///
/// The info is valid, and has `WORDS` words.
unsafe fn with_links<const WORDS: usize>(
    info: *mut Header,
    s_type: u32,
    below: impl DoubleEndedIterator<Item = (GetProcAddr, Option<GetProcAddr>)>,
    create: impl FnOnce(*mut Header) -> i32,
) -> i32 {
    let link = below.rfold(std::ptr::null(), |next, (instance, device)| {
        Box::into_raw(Box::new(Link {
            next,
            instance,
            device,
        }))
    });
    // SAFETY: as the caller promises.
    let (mut copy, next) = unsafe { (*info.cast::<[Pointer; WORDS]>(), (*info).next) };
    let mut links = LinkInfo {
        header: Header { s_type, next },
        function: 0,
        link,
    };
    copy[1] = (&raw mut links).cast();
    create(copy.as_mut_ptr().cast())
}

// Each function below has the safety contract of the Vulkan command that it stands for.

#[unsafe(no_mangle)]
unsafe extern "system" fn vkGetInstanceProcAddr(instance: Pointer, name: *const c_char) -> Pointer {
    // SAFETY: the caller's arguments are valid.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkCreateInstance" => create_instance as Pointer,
            b"vkCreateDevice" => create_device as Pointer,
            b"vkEnumerateInstanceLayerProperties" => enumerate_layers as Pointer,
            _ if instance.is_null() => (DRIVER.instance)(instance, name),
            _ => (instance_of(instance).1[0].instance)(instance, name),
        }
    }
}

unsafe extern "system" fn enumerate_layers(count: &mut u32, out: *mut Properties) -> i32 {
    let layers = manifests();
    if out.is_null() {
        *count = layers.len() as u32;
        return 0;
    }
    *count = (*count).min(layers.len() as u32);
    for (index, (name, _)) in layers.iter().take(*count as usize).enumerate() {
        // SAFETY: the caller has room for `count`, and all zeros are valid.
        unsafe {
            out.add(index).write_bytes(0, 1);
            (&mut (*out.add(index)).name)[..name.len()].copy_from_slice(name.as_bytes());
        }
    }
    0
}

unsafe extern "system" fn create_instance(
    info: *mut Header,
    allocator: Pointer,
    instance: *mut Pointer,
) -> i32 {
    let levels = levels();
    let below = levels[1..].iter().map(|level| (level.instance, None));
    // SAFETY: the caller's arguments are valid.
    unsafe {
        let create = (levels[0].instance)(null_mut(), c"vkCreateInstance".as_ptr());
        let create = transmute::<Pointer, CreateInstance>(create);
        let result = with_links::<8>(info, 47, below, |info| create(info, allocator, instance));
        if result == 0 {
            INSTANCES.lock().unwrap().push((*instance as usize, levels));
        }
        result
    }
}

unsafe extern "system" fn create_device(
    physical: Pointer,
    info: *mut Header,
    allocator: Pointer,
    device: *mut Pointer,
) -> i32 {
    // SAFETY: the caller's arguments are valid.
    unsafe {
        let (instance, levels) = instance_of(physical);
        let below = levels[1..].iter().map(|it| (it.instance, Some(it.device)));
        let create = (levels[0].instance)(instance, c"vkCreateDevice".as_ptr());
        let create = transmute::<Pointer, CreateDevice>(create);
        with_links::<9>(info, 48, below, |it| {
            create(physical, it, allocator, device)
        })
    }
}

unsafe extern "system" fn bottom_proc_addr(instance: Pointer, name: *const c_char) -> Pointer {
    // SAFETY: the caller's arguments are valid.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkCreateInstance" => bottom_create_instance as Pointer,
            b"vkCreateDevice" => bottom_create_device as Pointer,
            _ => (DRIVER.instance)(instance, name),
        }
    }
}

unsafe extern "system" fn bottom_create_instance(
    info: *mut Header,
    allocator: Pointer,
    instance: *mut Pointer,
) -> i32 {
    type Enumerate = unsafe extern "system" fn(Pointer, &mut u32, *mut Pointer) -> i32;
    // SAFETY: the caller's arguments are valid, and a handle's first word is the loader's.
    unsafe {
        let create = (DRIVER.instance)(null_mut(), c"vkCreateInstance".as_ptr());
        let result = transmute::<Pointer, CreateInstance>(create)(info, allocator, instance);
        if result == 0 {
            let enumerate = (DRIVER.instance)(*instance, c"vkEnumeratePhysicalDevices".as_ptr());
            let mut physical = [null_mut(); 16];
            let mut count = physical.len() as u32;
            transmute::<Pointer, Enumerate>(enumerate)(
                *instance,
                &mut count,
                physical.as_mut_ptr(),
            );
            for &handle in physical[..count as usize].iter().chain([&*instance]) {
                *handle.cast() = *instance;
            }
        }
        result
    }
}

unsafe extern "system" fn bottom_create_device(
    physical: Pointer,
    info: *mut Header,
    allocator: Pointer,
    device: *mut Pointer,
) -> i32 {
    // SAFETY: the caller's arguments are valid, and a handle's first word is the loader's.
    unsafe {
        let create = (DRIVER.instance)(*physical.cast(), c"vkCreateDevice".as_ptr());
        let result = transmute::<Pointer, CreateDevice>(create)(physical, info, allocator, device);
        if result == 0 {
            *(*device).cast() = *device;
        }
        result
    }
}
