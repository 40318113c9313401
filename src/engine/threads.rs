//! The profiler's background threads, and the end of the process.

use std::cell::Cell;
use std::sync::Arc;
use std::thread::JoinHandle;

use super::health::HealthLog;
use crate::model::NoticeKind;

thread_local! {
    static OWN_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is one of the crate's, where a flush would wait for itself.
pub(crate) fn is_own_thread() -> bool {
    OWN_THREAD.get()
}

/// Starts a background thread, or says in `health` why it could not.
pub(crate) fn spawn_own_thread(
    name: &'static str,
    health: &Arc<HealthLog>,
    run: impl FnOnce() + Send + 'static,
) -> Option<JoinHandle<()>> {
    let own_health = health.clone();
    let thread = std::thread::Builder::new()
        .name(name.to_owned())
        .spawn(move || {
            OWN_THREAD.set(true);
            own_health.guard(name, run);
        });
    thread
        .inspect_err(|error| {
            let message =
                format!("cannot start the thread `{name}`: {error}; raise the thread limit");
            health.notice(NoticeKind::Internal, message);
        })
        .ok()
}

/// Has `exit` call the handler, before those that were registered earlier.
#[cfg(any(unix, feature = "nvperf"))]
pub(crate) fn at_exit(handler: extern "C" fn()) {
    unsafe extern "C" {
        fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    // SAFETY: a handler of this type cannot unwind. If the C library has no room for it, there is
    // nothing else to try.
    unsafe { atexit(handler) };
}
