//! Bounds what the client queues for a viewer that has stopped reading.
//!
//! The client tells nothing of its queue, but a full socket shows that the queue is growing. Only
//! the feature `tracy` gets this, as a client that is not on demand takes no second viewer.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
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
/// How long the socket must have room to count as drained. That of a slow viewer has room now and
/// then, just before the client fills it.
const RECOVERY: Duration = Duration::from_millis(15);
/// Looks that are further apart mean that the process stood still, as in a debugger.
const MAX_LOOK_INTERVAL: Duration = Duration::from_secs(2);
/// How long a viewer may hold up the end of the process.
const EXIT_TIMEOUT: Duration = Duration::from_secs(5);

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog::EMPTY);
/// The last look's answer, for threads that find `BACKLOG` locked.
static LAST_FITTED: AtomicBool = AtomicBool::new(true);

struct Backlog {
    viewer: Option<Socket>,
    full_since: Option<Instant>,
    /// What was offered to the client since the socket last drained.
    bytes: usize,
    /// Since when every look at the socket has found room.
    room_since: Option<Instant>,
    last_look: Option<Instant>,
}

impl Backlog {
    const EMPTY: Self = Self {
        viewer: None,
        full_since: None,
        bytes: 0,
        room_since: None,
        last_look: None,
    };

    fn admit(&mut self, client: Client, bytes: usize) -> bool {
        if !self.viewer.is_some_and(Socket::is_open) {
            *self = Self::EMPTY;
            self.viewer = Socket::of_viewer(client);
        }
        let has_room = self.viewer.is_none_or(Socket::has_room);
        let fits = self.note_look(Instant::now(), has_room, bytes);
        LAST_FITTED.store(fits, Relaxed);
        fits
    }

    fn note_look(&mut self, now: Instant, has_room: bool, bytes: usize) -> bool {
        let was_stopped =
            (self.last_look.replace(now)).is_some_and(|last| now - last > MAX_LOOK_INTERVAL);
        self.room_since = has_room.then(|| self.room_since.unwrap_or(now));
        let is_drained = |since| self.full_since.is_none() || now - since >= RECOVERY;
        if self.room_since.is_some_and(is_drained) {
            (self.full_since, self.bytes) = (None, 0);
            return true;
        }
        if was_stopped || self.full_since.is_none() {
            self.full_since = Some(now);
        }
        let fits = self.bytes < MAX_BYTES;
        self.bytes = self.bytes.saturating_add(bytes);
        fits
    }

    fn is_stalled(&self) -> bool {
        let full = self.full_since.zip(self.last_look);
        self.room_since.is_none() && full.is_some_and(|(since, now)| now - since > MAX_STALL)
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
        // Do not wait: after a fork, the lock may never be free.
        let Some(mut backlog) = BACKLOG.try_lock() else {
            let fits = LAST_FITTED.load(Relaxed) && uncounted < MAX_BYTES;
            if fits {
                // This thread's next look counts it.
                UNCOUNTED.set(uncounted);
            }
            return fits;
        };
        let fits = backlog.admit(client, uncounted);
        // After a refusal, every text needs a look.
        UNCOUNTED.set(if fits { 0 } else { TEXT_STEP });
        fits
    }

    let uncounted = UNCOUNTED.get().saturating_add(bytes);
    if uncounted >= TEXT_STEP {
        return look(client, uncounted);
    }
    UNCOUNTED.set(uncounted);
    true
}

/// Disconnects a viewer that has not kept up for too long. Returns a notice if it has done so.
pub(super) fn drop_stalled_viewer(client: Client) -> Option<String> {
    let backlog = &mut *BACKLOG.lock();
    // A program that sends only CPU zones without text never looks at the socket.
    backlog.admit(client, 0);
    let is_stalled = backlog.is_stalled();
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

#[cfg(test)]
mod tests {
    use super::*;

    const FULL: bool = false;
    const ROOM: bool = true;

    /// Whether the last look admits a byte, and whether the viewer is stalled then. Before the
    /// first, at 0 ms, the backlog has reached its limit.
    fn after(looks: impl IntoIterator<Item = (u64, bool)>) -> (bool, bool) {
        let (start, mut backlog) = (Instant::now(), Backlog::EMPTY);
        let mut fits = backlog.note_look(start, FULL, MAX_BYTES);
        for (millis, has_room) in looks {
            fits = backlog.note_look(start + Duration::from_millis(millis), has_room, 1);
        }
        (fits, backlog.is_stalled())
    }

    #[test]
    fn a_moment_of_room_is_no_recovery_however_often_it_is_seen() {
        assert_eq!(after([(50, ROOM), (100, ROOM)]), (true, false));
        assert_eq!(after([(50, ROOM), (51, ROOM)]), (false, false));
        let slow = |second: u64| {
            [(0, ROOM), (1, ROOM), (9, FULL)].map(|(at, room)| (second * 1000 + at, room))
        };
        assert_eq!(after((1..10).flat_map(slow)), (false, false));
        assert_eq!(after((1..11).flat_map(slow)), (false, true));
    }

    #[test]
    fn the_time_for_which_the_process_stood_still_is_not_the_viewers() {
        let resumed = |seconds: u64| (60..=60 + seconds).map(|second| (second * 1000, FULL));
        assert_eq!(after(resumed(10)), (false, false));
        assert_eq!(after(resumed(11)), (false, true));
    }
}
