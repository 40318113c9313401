//! Lets one test at a time use the validation layer.
//!
//! Debian's layer finds each device in a global table that it does not lock, and crashes if
//! another thread creates or destroys a device meanwhile.

use std::sync::{Condvar, Mutex};
use std::thread::{self, ThreadId};

/// The thread of each live turn. They are all the same.
static HOLDERS: Mutex<Vec<ThreadId>> = Mutex::new(Vec::new());
static RELEASED: Condvar = Condvar::new();

/// One thread may hold several.
pub struct Turn(());

impl Turn {
    pub fn take() -> Self {
        let own = thread::current().id();
        let is_taken = |holders: &mut Vec<ThreadId>| holders.iter().any(|&holder| holder != own);
        RELEASED
            .wait_while(HOLDERS.lock().unwrap(), is_taken)
            .unwrap()
            .push(own);
        Self(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        HOLDERS.lock().unwrap().pop();
        RELEASED.notify_all();
    }
}
