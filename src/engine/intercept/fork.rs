//! Turns the parent's profilers off in a forked child, which has none of their threads.

use std::cell::Cell;
use std::sync::{Once, RwLockWriteGuard};
use std::time::Duration;

use super::device;
use crate::engine::record::lookup;
use crate::model::fork::{FOREIGN_LOCKS, OWN_LOCKS, Origin};

/// How long a fork waits for our threads to leave other libraries' locks. It is short, as the
/// forking thread may itself hold the lock that one of them is waiting for.
const FOREIGN_TIMEOUT: Duration = Duration::from_millis(100);
/// How long a fork waits for our own locks. That runs out only if the forking thread holds one, as
/// in a signal handler.
const OWN_TIMEOUT: Duration = Duration::from_secs(5);

thread_local! {
    static CLOSED: Cell<[Option<RwLockWriteGuard<'static, ()>>; 2]> = Cell::default();
}

/// Has every later `fork` call the handlers here.
pub(crate) fn arm() {
    static ARMED: Once = Once::new();
    // SAFETY: the handlers cannot unwind. If there is no room for them, nothing else can be tried.
    ARMED.call_once(|| unsafe {
        libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child));
    });
}

extern "C" fn before() {
    // In this order, as a subscriber may take our locks.
    let gates = [
        FOREIGN_LOCKS.close(FOREIGN_TIMEOUT),
        OWN_LOCKS.close(OWN_TIMEOUT),
    ];
    let _ = CLOSED.try_with(|closed| closed.set(gates));
}

extern "C" fn in_parent() {
    let _ = CLOSED.try_with(Cell::take);
}

extern "C" fn in_child() {
    Origin::note_fork();
    if matches!(CLOSED.try_with(Cell::take), Ok([_, Some(_)])) {
        // Their calls now go straight to the driver.
        lookup::forget_all();
        device::leak_all();
    }
}
