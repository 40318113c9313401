//! Finds the client's sockets among those of the process, as Tracy's API tells nothing of them.

#![cfg_attr(not(feature = "tracy"), allow(dead_code))]

use std::mem::ManuallyDrop;
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::ops::RangeInclusive;
use std::os::fd::{FromRawFd, RawFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::client::Client;
use crate::engine::health::HealthLog;
use crate::engine::process::is_writable;
use crate::engine::threads::spawn_own_thread;
use crate::model::NoticeKind;

/// How long the client's own thread may take to start listening.
const START_TIME: Duration = Duration::from_secs(2);

/// A bit for each of the first descriptors that was a socket before the client started. The
/// client's own is among the first, and stays open in every program that its process runs.
static INHERITED: AtomicU64 = AtomicU64::new(0);

/// Runs before the client's constructors, and so must not allocate: the allocator may call Tracy.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array.00100")]
static NOTE_INHERITED: extern "C" fn() = {
    extern "C" fn note_inherited() {
        let sockets = (0..64).filter(|&fd| Socket::at(fd).is_some());
        INHERITED.store(sockets.map(|fd| 1 << fd).sum(), Relaxed);
    }
    note_inherited
};

/// The ports that the client tries, in order.
fn ports() -> RangeInclusive<u16> {
    let chosen = std::env::var("TRACY_PORT").ok();
    match chosen.and_then(|port| port.trim().parse().ok()) {
        None | Some(0) => 8086..=8105,
        Some(port) => port..=port,
    }
}

/// One of the process's sockets. Its owner may close it at any time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Socket {
    fd: RawFd,
    port: u16,
    peer: Option<SocketAddr>,
}

impl Socket {
    fn borrow(fd: RawFd) -> ManuallyDrop<TcpStream> {
        // SAFETY: it is never closed through this, and each call on it fails if it is no socket.
        ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(fd) })
    }

    fn at(fd: RawFd) -> Option<Self> {
        let stream = Self::borrow(fd);
        Some(Self {
            fd,
            port: stream.local_addr().ok()?.port(),
            peer: stream.peer_addr().ok(),
        })
    }

    /// Those that may be the client's. `None` where the system does not list them.
    fn on_tracy_ports() -> Option<impl Iterator<Item = Self>> {
        let (ports, files) = (ports(), std::fs::read_dir("/dev/fd").ok()?);
        let sockets =
            files.filter_map(|file| Self::at(file.ok()?.file_name().to_str()?.parse().ok()?));
        Some(sockets.filter(move |socket| ports.contains(&socket.port) && !socket.is_inherited()))
    }

    /// The connection to the viewer, if there is one that cannot be mistaken for the application's.
    pub(super) fn of_viewer(client: Client) -> Option<Self> {
        client.is_connected().then_some(())?;
        let mut connected = Self::on_tracy_ports()?.filter(|socket| socket.peer.is_some());
        let first = connected.next()?;
        (connected.next().is_none() && client.is_connected()).then_some(first)
    }

    fn is_inherited(self) -> bool {
        self.fd < 64 && INHERITED.load(Relaxed) >> self.fd & 1 == 1
    }

    pub(super) fn is_open(self) -> bool {
        Self::at(self.fd) == Some(self)
    }

    pub(super) fn has_room(self) -> bool {
        is_writable(self.fd)
    }

    /// The client takes this for the viewer's leaving. Returns whether it was still connected.
    pub(super) fn disconnect(self) -> bool {
        self.is_open() && Self::borrow(self.fd).shutdown(Shutdown::Both).is_ok()
    }
}

/// Lists a notice if the client does not get the port at which a viewer will look for it.
pub(super) fn check_port(health: &Arc<HealthLog>) {
    const POLL: Duration = Duration::from_millis(20);

    let own = health.clone();
    // Returns whether the answer is known.
    let check = move |is_last_try: bool| {
        let wanted = *ports().start();
        let Some(sockets) = Socket::on_tracy_ports() else {
            return true;
        };
        let message = match sockets.map(|socket| socket.port).min() {
            Some(port) if port == wanted => return true,
            Some(port) => format!(
                "Tracy's port {wanted} is taken, so this program listens on {port}; \
                 connect the viewer to that, or choose a port with `TRACY_PORT`"
            ),
            None if is_last_try => format!(
                "Tracy cannot listen on port {wanted}, so no viewer can connect; \
                 end the program that has it, or choose another with `TRACY_PORT`"
            ),
            None => return false,
        };
        own.notice(NoticeKind::Sink, message);
        true
    };
    if !check(false) {
        spawn_own_thread("gpu-tracy-port", health, move || {
            for tries_left in (0..START_TIME.as_millis() / POLL.as_millis()).rev() {
                std::thread::sleep(POLL);
                if check(tries_left == 0) {
                    return;
                }
            }
        });
    }
}
