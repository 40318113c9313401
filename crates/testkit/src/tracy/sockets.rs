//! Finds the Tracy client of this process, so that a test never talks to another program's.

use std::mem::ManuallyDrop;
use std::net::{SocketAddr, TcpListener};

use crate::wait_for;

/// The local addresses of this process's IP sockets.
pub fn sockets() -> Vec<SocketAddr> {
    Vec::from_iter(candidates().filter_map(|socket| socket.local_addr().ok()))
}

#[cfg(unix)]
fn candidates() -> impl Iterator<Item = ManuallyDrop<TcpListener>> {
    use std::os::fd::FromRawFd;

    std::fs::read_dir("/dev/fd").unwrap().filter_map(|entry| {
        let fd = entry.ok()?.file_name().to_str()?.parse().ok()?;
        // SAFETY: it is never closed, and asking its address fails if it is not a socket.
        Some(ManuallyDrop::new(unsafe { TcpListener::from_raw_fd(fd) }))
    })
}

/// Windows lists no handles, but it gives out the lowest multiples of four.
#[cfg(windows)]
fn candidates() -> impl Iterator<Item = ManuallyDrop<TcpListener>> {
    use std::os::windows::io::FromRawSocket;

    // SAFETY: it is never closed, and asking its address fails if it is not a socket.
    (1..1024).map(|index| ManuallyDrop::new(unsafe { TcpListener::from_raw_socket(4 * index) }))
}

/// Where this process's own client listens.
pub fn client_address() -> SocketAddr {
    let port: u16 = std::env::var("TRACY_PORT").unwrap().parse().unwrap();
    wait_for("the client's socket", || {
        sockets().into_iter().find(|socket| socket.port() == port)
    })
}
