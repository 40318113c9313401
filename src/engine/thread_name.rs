//! The name of the calling thread, which need not be one that Rust started.

use std::ffi::CString;

/// Rust's name for the thread, or else the system's.
pub(crate) fn thread_name() -> Option<String> {
    let from_system = || Some(system_name()?.to_string_lossy().into_owned());
    (std::thread::current().name().map(str::to_owned)).or_else(from_system)
}

/// What a debugger shows. On Linux, a thread that was given no name has its creator's.
pub(crate) fn system_name() -> Option<CString> {
    read().filter(|name| !name.is_empty())
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn read() -> Option<CString> {
    let mut name = [0_u8; 16];
    // SAFETY: the call writes at most 16 bytes. If it fails, the name stays empty.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    Some(std::ffi::CStr::from_bytes_until_nul(&name).ok()?.to_owned())
}

#[cfg(target_vendor = "apple")]
fn read() -> Option<CString> {
    let mut name = [0_u8; 64];
    // SAFETY: the call is told the buffer's size. If it fails, the name stays empty.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len()) };
    Some(std::ffi::CStr::from_bytes_until_nul(&name).ok()?.to_owned())
}

#[cfg(windows)]
fn read() -> Option<CString> {
    use std::ffi::{c_char, c_void};

    type Describe = unsafe extern "system" fn(*mut c_void, *mut *mut u16) -> i32;
    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
        fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
        fn GetCurrentThread() -> *mut c_void;
        fn LocalFree(memory: *mut c_void) -> *mut c_void;
    }

    // SAFETY: every process has this module, and the function has this type. It is looked up, as
    // the first releases of Windows 10 lack it.
    let describe = unsafe {
        let kernel = GetModuleHandleA(c"kernel32.dll".as_ptr());
        let address = GetProcAddress(kernel, c"GetThreadDescription".as_ptr());
        std::mem::transmute::<*mut c_void, Option<Describe>>(address)
    }?;
    let mut wide = std::ptr::null_mut();
    // SAFETY: the handle stands for this thread, and `wide` can be written.
    if unsafe { describe(GetCurrentThread(), &raw mut wide) } < 0 || wide.is_null() {
        return None;
    }
    // SAFETY: the call has returned a terminated string, which is ours to free.
    let name = unsafe {
        let len = (0..).take_while(|&index| *wide.add(index) != 0).count();
        let name = String::from_utf16_lossy(std::slice::from_raw_parts(wide, len));
        LocalFree(wide.cast());
        name
    };
    CString::new(name).ok()
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "android",
    target_vendor = "apple",
    windows
)))]
fn read() -> Option<CString> {
    None
}
