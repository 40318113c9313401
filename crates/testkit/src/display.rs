//! A shim in front of any driver, whose acquire and present block as a test tells them to.
//!
//! It needs no surface and no swapchain. A process may use it with one driver only.

use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::mem::transmute;
use std::sync::OnceLock;

use ash::vk::{self, Handle};

type Function = unsafe extern "system" fn();

static INSTANCE_PROC: OnceLock<vk::PFN_vkGetInstanceProcAddr> = OnceLock::new();
static DEVICE_PROC: OnceLock<vk::PFN_vkGetDeviceProcAddr> = OnceLock::new();

thread_local! {
    static DURING_CALL: RefCell<Option<Box<dyn FnOnce()>>> = const { RefCell::new(None) };
}

/// The driver with the shim in front. Its library must stay loaded.
pub fn in_front_of(driver: &ash::Entry) -> ash::Entry {
    INSTANCE_PROC.get_or_init(|| driver.static_fn().get_instance_proc_addr);
    // SAFETY: the function forwards to the driver.
    unsafe {
        ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr,
        })
    }
}

/// The application's end of the shim.
pub struct Display {
    functions: ash::khr::swapchain::Device,
    queue: vk::Queue,
}

impl Display {
    /// The instance comes from [`in_front_of`].
    pub fn new(instance: &ash::Instance, device: &ash::Device, queue: vk::Queue) -> Self {
        let functions = ash::khr::swapchain::Device::new(instance, device);
        Self { functions, queue }
    }

    /// Calls `vkAcquireNextImageKHR`, which runs `block` in the driver's place.
    pub fn acquire(&self, block: impl FnOnce() + 'static) {
        DURING_CALL.set(Some(Box::new(block)));
        let (semaphore, fence) = Default::default();
        // SAFETY: the shim reads no argument.
        unsafe { (self.functions).acquire_next_image(swapchain(), u64::MAX, semaphore, fence) }
            .unwrap();
    }

    /// Calls `vkQueuePresentKHR`, which runs `block` in the driver's place.
    pub fn present(&self, block: impl FnOnce() + 'static) {
        DURING_CALL.set(Some(Box::new(block)));
        let swapchains = [swapchain()];
        let info = vk::PresentInfoKHR::default()
            .swapchains(&swapchains)
            .image_indices(&[0]);
        // SAFETY: the shim reads no argument.
        unsafe { self.functions.queue_present(self.queue, &info) }.unwrap();
    }
}

fn swapchain() -> vk::SwapchainKHR {
    Handle::from_raw(1)
}

extern "system" fn present(_: vk::Queue, _: *const vk::PresentInfoKHR<'_>) -> vk::Result {
    DURING_CALL.take().into_iter().for_each(|block| block());
    vk::Result::SUCCESS
}

unsafe extern "system" fn acquire(
    _: vk::Device,
    _: vk::SwapchainKHR,
    _: u64,
    _: vk::Semaphore,
    _: vk::Fence,
    image: *mut u32,
) -> vk::Result {
    DURING_CALL.take().into_iter().for_each(|block| block());
    // SAFETY: Vulkan requires room for the index.
    unsafe { image.write(0) };
    vk::Result::SUCCESS
}

unsafe extern "system" fn get_instance_proc_addr(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a valid instance or null, and a C string. Each function is cast
    // to and from the type that goes with its name.
    unsafe {
        let found = INSTANCE_PROC.get()?(instance, name)?;
        if CStr::from_ptr(name) != c"vkGetDeviceProcAddr" {
            return Some(found);
        }
        DEVICE_PROC.get_or_init(|| transmute::<Function, vk::PFN_vkGetDeviceProcAddr>(found));
        Some(transmute::<vk::PFN_vkGetDeviceProcAddr, Function>(
            get_device_proc_addr,
        ))
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a valid device and a C string, and casts the function back to the
    // type that goes with the name.
    unsafe {
        match CStr::from_ptr(name).to_bytes() {
            b"vkAcquireNextImageKHR" => Some(transmute::<vk::PFN_vkAcquireNextImageKHR, Function>(
                acquire,
            )),
            b"vkQueuePresentKHR" => Some(transmute::<vk::PFN_vkQueuePresentKHR, Function>(present)),
            _ => DEVICE_PROC.get()?(device, name),
        }
    }
}
