//! The library that the Vulkan loader opens for `Profiler::watch_process`. It only jumps back into
//! the program, which has opened it first. In any other process it declines to be a layer.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

const ERROR_INITIALIZATION_FAILED: i32 = -3;

type GetProcAddr = unsafe extern "system" fn(*mut c_void, *const c_char) -> *const c_void;
type Negotiate = unsafe extern "system" fn(*mut c_void, GetProcAddr) -> i32;

static PROGRAM: OnceLock<(Negotiate, GetProcAddr)> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn tracing_vulkan_connect(negotiate: Negotiate, get_proc_addr: GetProcAddr) {
    PROGRAM.get_or_init(|| (negotiate, get_proc_addr));
}

/// The loader warns if a layer's `vkGetInstanceProcAddr` does not lie in the layer's library.
unsafe extern "system" fn get_proc_addr(
    instance: *mut c_void,
    name: *const c_char,
) -> *const c_void {
    // SAFETY: the loader's arguments, unchanged.
    let get = |(_, get): &(_, GetProcAddr)| unsafe { get(instance, name) };
    PROGRAM.get().map_or(std::ptr::null(), get)
}

#[unsafe(no_mangle)]
unsafe extern "system" fn vkNegotiateLoaderLayerInterfaceVersion(negotiation: *mut c_void) -> i32 {
    // SAFETY: the loader's argument, unchanged.
    let negotiate =
        |(negotiate, _): &(Negotiate, _)| unsafe { negotiate(negotiation, get_proc_addr) };
    PROGRAM.get().map_or(ERROR_INITIALIZATION_FAILED, negotiate)
}
