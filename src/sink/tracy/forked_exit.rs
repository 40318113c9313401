//! Lets a forked child call `exit`.
//!
//! The client's static destructor joins threads that a child does not have, and crashes. So a child
//! ends just before it, once every handler that was registered in `main` has run.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Runs before `main`, but after the client's constructors, which have a priority.
#[used]
#[unsafe(link_section = ".init_array")]
static REGISTER: extern "C" fn() = register;

/// The process that has the client's threads.
static OWNER: AtomicU32 = AtomicU32::new(0);

extern "C" fn register() {
    OWNER.store(std::process::id(), Relaxed);
    stay_loaded();
    // SAFETY: the handler cannot unwind, and ignores its argument.
    unsafe { on_exit(end_if_forked, std::ptr::null_mut()) };
}

/// The handler outlives `dlclose`, so a shared library that holds it must too.
fn stay_loaded() {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
    // SAFETY: `dladdr` fills in the info where it succeeds, and `dlopen` loads nothing.
    unsafe {
        if libc::dladdr(end_if_forked as *const c_void, info.as_mut_ptr()) != 0
            && libc::dlopen(info.assume_init().dli_fname, flags).is_null()
        {
            // This is the program itself. It must not find our error later.
            libc::dlerror();
        }
    }
}

/// Whether this process was forked since the client started.
pub(super) fn is_forked() -> bool {
    ![0, std::process::id()].contains(&OWNER.load(Relaxed))
}

extern "C" fn end_if_forked(status: c_int, _: *mut c_void) {
    if is_forked() {
        // SAFETY: these are the last steps of `exit` itself.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status);
        }
    }
}
