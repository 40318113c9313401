//! Stands in for Tracy's viewer, without which an on-demand client records nothing.
//!
//! It reads and discards, so that it takes little from the cores under test.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use testkit::wait_for;
use tracy_client::Client;

/// Tracy 0.15 and 0.14.
const PROTOCOLS: [u32; 2] = [83, 82];

pub struct Viewer {
    socket: TcpStream,
    received: Arc<AtomicUsize>,
}

impl Viewer {
    /// Call this while the client's is the only socket of the process.
    pub fn connect() -> Self {
        Client::start();
        let socket = PROTOCOLS.into_iter().find_map(handshake);
        let socket = socket.expect("Tracy's protocol has changed; add its number to PROTOCOLS");
        let received = Arc::new(AtomicUsize::new(0));
        let (mut reader, count) = (socket.try_clone().unwrap(), received.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 18];
            while let Ok(bytes @ 1..) = reader.read(&mut buffer) {
                count.fetch_add(bytes, Relaxed);
            }
        });
        wait_for("Tracy to connect", || Client::is_connected().then_some(()));
        Self { socket, received }
    }

    /// Fails unless `work` makes the client send a byte or more for each zone, compressed.
    pub fn expect_zones(&self, name: &str, zones: u32, work: impl FnOnce()) {
        let before = wait_for("Tracy to fall quiet", || {
            let before = self.received.load(Relaxed);
            thread::sleep(Duration::from_millis(40));
            (self.received.load(Relaxed) == before).then_some(before)
        });
        work();
        wait_for(&format!("the zones of \"{name}\" to reach Tracy"), || {
            (self.received.load(Relaxed) >= before + zones as usize).then_some(())
        });
    }
}

impl Drop for Viewer {
    /// At exit the client waits for its viewer to leave.
    fn drop(&mut self) {
        let stayed = Client::is_connected();
        let _ = self.socket.shutdown(Shutdown::Both);
        assert!(stayed || thread::panicking(), "Tracy stopped recording");
    }
}

fn handshake(protocol: u32) -> Option<TcpStream> {
    const WELCOME: u8 = 1;
    let mut socket = wait_for("this process's Tracy client to listen", || {
        TcpStream::connect(own_address()?).ok()
    });
    socket.write_all(b"TracyPrf").unwrap();
    socket.write_all(&protocol.to_le_bytes()).unwrap();
    let mut answer = [0];
    socket.read_exact(&mut answer).unwrap();
    (answer == [WELCOME]).then_some(socket)
}

/// The client moves on to another port when its own is taken, perhaps by another program's.
#[cfg(unix)]
fn own_address() -> Option<SocketAddr> {
    use std::mem::ManuallyDrop;
    use std::os::fd::FromRawFd;

    std::fs::read_dir("/dev/fd").ok()?.find_map(|entry| {
        let fd = entry.ok()?.file_name().to_str()?.parse().ok();
        // SAFETY: it is never closed, and asking its address fails if it is not a socket.
        let socket = ManuallyDrop::new(unsafe { TcpStream::from_raw_fd(fd.filter(|&fd| fd > 2)?) });
        let address = socket.local_addr().ok()?;
        let is_listening = socket.peer_addr().is_err();
        (address.ip().is_loopback() && address.port() != 0 && is_listening).then_some(address)
    })
}

/// With no list of this process's sockets, only a chosen port is sure to be the client's.
#[cfg(not(unix))]
fn own_address() -> Option<SocketAddr> {
    let port = std::env::var("TRACY_PORT").ok();
    let port = port.and_then(|port| port.parse().ok());
    let port = port.expect("on this system, set TRACY_PORT to a free port");
    Some(SocketAddr::from(([127, 0, 0, 1], port)))
}
