//! Bounds what the client queues for a viewer that has stopped reading.
//!
//! The client tells nothing of its queue, but a full socket shows that the queue is growing. Only
//! the feature `tracy` gets this, as a client that is not on demand takes no second viewer.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::client::Client;
use super::socket::Socket;
use crate::engine::process::{at_exit, write_to_stderr};
use crate::engine::threads::spawn_helper;

/// What may be queued behind a full socket.
const MAX_BYTES: usize = 64 << 20;
/// How much text a thread sends between two looks at the socket.
const TEXT_STEP: usize = 256 << 10;
/// How long the socket may stay full. CPU zones without text are queued until then.
const MAX_STALL: Duration = Duration::from_secs(10);
/// How long a viewer may hold up the end of the process.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog::EMPTY);

struct Backlog {
    viewer: Option<Socket>,
    full_since: Option<Instant>,
    /// What was offered to the client since then.
    bytes: usize,
    /// Whether the socket had room at the last look.
    had_room: bool,
}

impl Backlog {
    const EMPTY: Self = Self {
        viewer: None,
        full_since: None,
        bytes: 0,
        had_room: true,
    };

    fn admit(&mut self, client: Client, bytes: usize) -> bool {
        if !self.viewer.is_some_and(Socket::is_open) {
            *self = Self::EMPTY;
            self.viewer = Socket::of_viewer(client);
        }
        let has_room = self.viewer.is_none_or(Socket::has_room);
        // The socket of a slow viewer has room now and then, just before the client fills it.
        if std::mem::replace(&mut self.had_room, has_room) && has_room {
            (self.full_since, self.bytes) = (None, 0);
            return true;
        }
        self.full_since.get_or_insert_with(Instant::now);
        let fits = self.bytes < MAX_BYTES;
        self.bytes = self.bytes.saturating_add(bytes);
        fits
    }
}

/// Whether the client should get this many bytes more.
pub(super) fn admit(client: Client, bytes: usize) -> bool {
    BACKLOG.lock().admit(client, bytes)
}

/// Like `admit`, for the application's threads.
#[inline]
pub(super) fn admit_text(client: Client, bytes: usize) -> bool {
    thread_local! {
        static UNCOUNTED: Cell<usize> = const { Cell::new(0) };
    }

    #[cold]
    fn look(client: Client, uncounted: usize) -> bool {
        // Another thread's look will do. After a fork, it may never end.
        let fits = (BACKLOG.try_lock()).is_none_or(|mut b| b.admit(client, uncounted));
        if fits {
            UNCOUNTED.set(0);
        }
        fits
    }

    UNCOUNTED.set(UNCOUNTED.get().saturating_add(bytes));
    UNCOUNTED.get() < TEXT_STEP || look(client, UNCOUNTED.get())
}

/// Disconnects a viewer that has not kept up for too long. Returns a notice if it has done so.
pub(super) fn drop_stalled_viewer(client: Client) -> Option<String> {
    let backlog = &mut *BACKLOG.lock();
    // A program that sends only CPU zones without text never looks at the socket.
    backlog.admit(client, 0);
    let is_stalled = !backlog.had_room && backlog.full_since?.elapsed() > MAX_STALL;
    backlog
        .viewer
        .take_if(|_| is_stalled)?
        .disconnect()
        .then(|| {
            format!(
                "Tracy's viewer was disconnected, as it had not kept up for {MAX_STALL:?}; \
             connect it again"
            )
        })
}

/// The client's destructor waits for the viewer to take everything and to say goodbye.
pub(super) fn bound_exit() {
    /// A forked child shares the socket, and must leave it alone.
    static OWNER: AtomicU32 = AtomicU32::new(0);
    static ARMED: Once = Once::new();

    extern "C" fn start_timer() {
        let is_owner = OWNER.load(Relaxed) == std::process::id();
        if let Some(viewer) = is_owner
            .then(|| Socket::of_viewer(Client::start()))
            .flatten()
        {
            // Without the thread, the exit takes as long as the viewer does.
            let _ = spawn_helper("gpu-tracy-exit", move || {
                std::thread::sleep(EXIT_TIMEOUT);
                if viewer.is_open() {
                    write_to_stderr("Tracy's viewer does not answer, and may miss the last frames");
                    viewer.disconnect();
                }
            });
        }
    }

    ARMED.call_once(|| {
        OWNER.store(std::process::id(), Relaxed);
        at_exit(start_timer);
    });
}
