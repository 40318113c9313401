//! The profiler's background threads.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread::JoinHandle;

use super::health::HealthLog;
use super::warnings::Severity;
use crate::model::NoticeKind;

thread_local! {
    static OWN_THREAD: Cell<bool> = const { Cell::new(false) };
    static HEALTH: OnceCell<Arc<HealthLog>> = const { OnceCell::new() };
}

/// Whether this thread is one of the crate's, where a flush would wait for itself.
pub(crate) fn is_own_thread() -> bool {
    OWN_THREAD.get()
}

/// The log of the profiler whose thread this is.
pub(crate) fn own_health() -> Option<Arc<HealthLog>> {
    HEALTH.try_with(|health| health.get().cloned()).ok()?
}

/// Emits a warning or an error, outside the layer. On a profiler's own thread, it does not wait
/// for a subscriber that blocks.
pub(crate) fn log(severity: Severity, message: String) {
    let Some(health) = own_health() else {
        return severity.emit(&message);
    };
    health.warnings.push(severity, message);
    health.warnings.wait();
}

/// Starts one of a profiler's background threads, or says in `health` why it could not.
pub(crate) fn spawn_own_thread(
    name: &'static str,
    health: &Arc<HealthLog>,
    run: impl FnOnce() + Send + 'static,
) -> Option<JoinHandle<()>> {
    let own_health = health.clone();
    let thread = spawn_helper(name, move || {
        HEALTH.with(|health| health.get_or_init(|| own_health).guard(name, run));
    });
    thread
        .inspect_err(|error| {
            let message =
                format!("cannot start the thread `{name}`: {error}; raise the thread limit");
            health.notice(NoticeKind::Internal, message);
        })
        .ok()
}

/// Starts a background thread that reports to no profiler.
pub(crate) fn spawn_helper(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> std::io::Result<JoinHandle<()>> {
    spawn(name, move || {
        OWN_THREAD.set(true);
        run();
    })
}

/// Set in the command's layer. A program that knows nothing of us may block a signal in all of its
/// threads, and read it from a `signalfd`; one of ours must not take it then.
#[cfg_attr(not(unix), allow(dead_code))]
pub(crate) static BLOCKS_SIGNALS: AtomicBool = AtomicBool::new(false);

/// Starts a thread with this name.
pub(crate) fn spawn<T: Send + 'static>(
    name: &str,
    run: impl FnOnce() -> T + Send + 'static,
) -> std::io::Result<JoinHandle<T>> {
    let start = || std::thread::Builder::new().name(name.to_owned()).spawn(run);
    #[cfg(unix)]
    if BLOCKS_SIGNALS.load(std::sync::atomic::Ordering::Relaxed) {
        // SAFETY: both sets are filled before they are read. The new thread inherits the full one,
        // and a fault of its own still ends the process.
        return unsafe {
            let [mut all, mut before] = std::mem::zeroed::<[libc::sigset_t; 2]>();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut before);
            let thread = start();
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
            thread
        };
    }
    start()
}
