//! Finds the Tracy client of this process, so that a test never talks to another program's.

use std::mem::ManuallyDrop;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::FromRawFd;

use crate::wait_for;

/// The local addresses of this process's IP sockets.
pub fn sockets() -> Vec<SocketAddr> {
    let descriptors = std::fs::read_dir("/dev/fd").unwrap();
    descriptors
        .filter_map(|entry| {
            let fd = entry.ok()?.file_name().to_str()?.parse().ok()?;
            // SAFETY: it is never closed, and asking its address fails if it is not a socket.
            let socket = ManuallyDrop::new(unsafe { TcpListener::from_raw_fd(fd) });
            socket.local_addr().ok()
        })
        .collect()
}

/// Where this process's own client listens.
pub fn client_address() -> SocketAddr {
    let port: u16 = std::env::var("TRACY_PORT").unwrap().parse().unwrap();
    wait_for("the client's socket", || {
        sockets().into_iter().find(|socket| socket.port() == port)
    })
}
