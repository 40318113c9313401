//! Ports for child processes to listen on.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Below the ports that systems hand out by themselves, so that none goes to another socket before
/// the child listens on it.
const PORTS: Range<u16> = 20_000..32_000;

/// A free TCP port. Other tests, in any process, pass it over while its UDP twin is held.
pub fn reserve_port() -> (u16, UdpSocket) {
    static TRIED: AtomicUsize = AtomicUsize::new(0);
    // No port is used twice in a row, as its last connection may linger.
    let first = std::process::id() as usize * 100;
    let reserve = |_| {
        let port = PORTS.start + ((first + TRIED.fetch_add(1, Relaxed)) % PORTS.len()) as u16;
        let twin = UdpSocket::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?;
        Some((port, twin))
    };
    (0..100).find_map(reserve).expect("a free port")
}
