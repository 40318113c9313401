//! Windows has a console's events and unhandled exceptions in the place of signals.
//!
//! It cannot say whether the program handles them. So the flush comes first, and then they go on to
//! whatever would have got them.

use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};
use std::time::{Duration, Instant};

type Filter = unsafe extern "system" fn(exception: *const c_void) -> i32;

#[link(name = "kernel32")]
unsafe extern "system" {
    fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    fn SetUnhandledExceptionFilter(filter: Filter) -> Option<Filter>;
}

/// A thread that has crashed may hold a lock that the flush needs, so it waits only this long.
const CRASH_PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE: Duration = Duration::from_secs(10);
/// What both kinds of handler return to pass their event on.
const NOT_HANDLED: i32 = 0;

const UNWATCHED: u8 = 0;
const WATCHED: u8 = 1;
const INTERRUPTED: u8 = 2;
const CRASHED: u8 = 3;

static STATE: AtomicU8 = AtomicU8::new(UNWATCHED);
static EARLIER_FILTER: OnceLock<Option<Filter>> = OnceLock::new();

/// Dropping it lets what was caught go on.
pub(in crate::settings) struct Signals(());

impl Signals {
    pub(in crate::settings) fn delay() -> Self {
        crate::engine::process::windows::precede_exit_process();
        STATE.fetch_max(WATCHED, SeqCst);
        // SAFETY: the handlers last as long as the process, as a profiler keeps its library loaded.
        EARLIER_FILTER.get_or_init(|| unsafe {
            SetConsoleCtrlHandler(on_console_event, 1);
            SetUnhandledExceptionFilter(on_crash)
        });
        Self(())
    }

    pub(in crate::settings) fn has_caught(&self) -> bool {
        STATE.load(SeqCst) > WATCHED
    }

    pub(in crate::settings) fn has_crashed(&self) -> bool {
        STATE.load(SeqCst) == CRASHED
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        STATE.store(UNWATCHED, SeqCst);
    }
}

pub(in crate::settings) fn terminate() {
    std::process::exit(0);
}

fn wait_for_flush(caught: u8, patience: Duration) {
    let note = |state| (state != UNWATCHED).then_some(caught.max(state));
    let _ = STATE.fetch_update(SeqCst, SeqCst, note);
    let deadline = Instant::now() + patience;
    while STATE.load(SeqCst) > WATCHED && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs on a new thread at Ctrl-C, at Ctrl-Break, and as the console closes.
extern "system" fn on_console_event(_: u32) -> i32 {
    wait_for_flush(INTERRUPTED, PATIENCE);
    NOT_HANDLED
}

unsafe extern "system" fn on_crash(exception: *const c_void) -> i32 {
    wait_for_flush(CRASHED, CRASH_PATIENCE);
    let earlier = EARLIER_FILTER.get().copied().flatten();
    // SAFETY: Windows would have made this same call.
    earlier.map_or(NOT_HANDLED, |filter| unsafe { filter(exception) })
}
