//! Gives the client the names of threads.
//!
//! The client looks a name up when a viewer asks, and answers with a number if the thread has ended
//! by then. Giving it a name also renames the thread for the system, so it gets only the name that
//! the thread has already.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::client::Client;
use crate::engine::thread_name::system_name;

/// How many more names the client may get. It keeps each, and for most a heap of 60 KB or more.
static NAMES_LEFT: AtomicUsize = AtomicUsize::new(256);

const IS_LINUX: bool = cfg!(any(target_os = "linux", target_os = "android"));
/// Linux cuts a name to this many bytes.
const LINUX_LEN: usize = 15;

/// What the client knows of the calling thread's name.
pub(super) enum ThreadName {
    /// The thread has sent nothing.
    Unknown,
    /// The client can look it up while the thread lives, and so follows a later change.
    WhileAlive(Client),
    Settled,
}

impl ThreadName {
    /// Call this before the thread sends anything.
    #[inline]
    pub(super) fn introduce(&mut self, client: Client) {
        if let Self::Unknown = self {
            *self = Self::first(client);
        }
    }

    #[cold]
    fn first(client: Client) -> Self {
        let name = match system_name() {
            // Elsewhere, the client's heap may be gone before the thread's destructors run.
            name if !IS_LINUX => name,
            name => match name.and_then(|name| uncut(&name)) {
                None => return Self::WhileAlive(client),
                whole => whole,
            },
        };
        give(client, name);
        Self::Settled
    }

    /// Call this as the thread ends.
    pub(super) fn leave_behind(&self) {
        // With the feature `tracy`, a later viewer never hears of the thread.
        if let Self::WhileAlive(client) = *self
            && (client.is_connected() || !cfg!(feature = "tracy"))
        {
            give(client, system_name());
        }
    }
}

/// Rust's name for the thread, if Linux has only its start.
fn uncut(system: &CStr) -> Option<CString> {
    let start = Some(system.to_bytes()).filter(|name| name.len() == LINUX_LEN)?;
    let thread = std::thread::current();
    let whole = thread
        .name()
        .filter(|name| name.as_bytes().starts_with(start));
    CString::new(whole?).ok()
}

fn give(client: Client, name: Option<CString>) {
    // On Windows the client converts a name by the locale, into a buffer of 256 characters.
    let survives = |name: &CString| {
        !cfg!(windows) || (name.as_bytes().is_ascii() && name.as_bytes().len() < 256)
    };
    let take_one = |left: usize| left.checked_sub(1);
    if let Some(name) = name.filter(survives)
        && NAMES_LEFT.fetch_update(Relaxed, Relaxed, take_one).is_ok()
    {
        client.name_thread(&name);
    }
}
