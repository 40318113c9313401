//! A small Tracy server. It panics at anything that would break the real one or mislead its user.

mod capture;
mod decode;
mod process;
mod sockets;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};

use tracy_client::{Client, frame_name};

pub use self::capture::{Capture, Location, Message, Track, Zone, outline};
use self::decode::{Decoder, Fields};
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
pub use self::process::alone_without_invariant_tsc;
pub use self::process::{alone, alone_at};
use self::sockets::client_address;
pub use self::sockets::sockets;
use crate::{PATIENCE, wait_for};

/// Tracy 0.15 and 0.14, whose events are the same.
const PROTOCOLS: [u32; 2] = [83, 82];
const WELCOME_BYTES: usize = 1170;
const MAX_BLOCK: usize = 256 * 1024;
const LZ4_WINDOW: usize = 64 * 1024;

pub struct Viewer {
    socket: TcpStream,
    window: Vec<u8>,
    decoder: Decoder,
    pub on_demand: bool,
}

impl Viewer {
    /// Connects to this process's client.
    pub fn connect() -> Self {
        let mut viewer = Self::open(client_address(), std::process::id());
        viewer.round_trip();
        viewer
    }

    /// Connects to a child that was given this `TRACY_PORT`. Use [`live_lag`](Self::live_lag) on it.
    pub fn connect_to_child(child: &std::process::Child, port: u16) -> Self {
        Self::open((Ipv4Addr::LOCALHOST, port).into(), child.id())
    }

    fn open(address: SocketAddr, process: u32) -> Self {
        let mut socket = PROTOCOLS
            .into_iter()
            .find_map(|protocol| handshake(address, protocol))
            .expect("a client that speaks a known protocol");
        let welcome = read(&mut socket, WELCOME_BYTES);
        let mut fields = Fields(&welcome);
        let nanos_per_tick = f64::from_bits(fields.int(8));
        let first_tick = fields.signed();
        fields.bytes(32);
        assert_eq!(fields.int(8), u64::from(process));
        fields.bytes(8);
        let on_demand = fields.int(1) & 1 != 0;
        if on_demand {
            read(&mut socket, 16);
        }
        Self {
            socket,
            window: Vec::new(),
            decoder: Decoder::new(first_tick, nanos_per_tick),
            on_demand,
        }
    }

    /// Returns once the client has noticed.
    pub fn leave(self) {
        drop(self);
        wait_for("the disconnect", || (!Client::is_connected()).then_some(()));
    }

    /// All that the process has sent so far. It must have stopped sending.
    pub fn catch_up(&mut self) -> Capture {
        // Threads' queues are drained in no order, so only a quiet round proves them empty.
        loop {
            let events = self.decoder.events;
            self.round_trip();
            if self.decoder.events == events && self.decoder.is_answered() {
                return self.decoder.capture(self.on_demand);
            }
        }
    }

    /// Reads up to a mark that is sent now.
    pub fn round_trip(&mut self) {
        let marks = self.decoder.own_marks();
        Client::start().secondary_frame_mark(frame_name!("viewer"));
        while self.decoder.own_marks() == marks {
            self.read_block();
        }
    }

    /// Reads until another frame ends. Returns how many have ended since the newest GPU zone did.
    pub fn live_lag(&mut self) -> usize {
        let frames = self.decoder.frame_ends_after(i64::MIN);
        while self.decoder.frame_ends_after(i64::MIN) == frames {
            self.read_block();
        }
        self.decoder.frame_ends_after(self.decoder.gpu_reached())
    }

    fn read_block(&mut self) {
        let length = Fields(&read(&mut self.socket, 4)).int(4);
        let packed = read(&mut self.socket, length as usize);
        let block = lz4_flex::block::decompress_with_dict(&packed, MAX_BLOCK, &self.window);
        let block = block.unwrap();
        self.decoder.block(&block);
        self.window.extend(block);
        let old = self.window.len().saturating_sub(LZ4_WINDOW);
        self.window.drain(..old);
        self.socket.write_all(&self.decoder.questions()).unwrap();
    }
}

fn handshake(address: SocketAddr, protocol: u32) -> Option<TcpStream> {
    const WELCOME: u8 = 1;
    assert!(address.ip().is_loopback(), "the client is on {address}");
    let mut socket = wait_for("the client to listen", || TcpStream::connect(address).ok());
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    socket.set_nodelay(true).unwrap();
    socket.write_all(b"TracyPrf").unwrap();
    socket.write_all(&protocol.to_le_bytes()).unwrap();
    (read(&mut socket, 1) == [WELCOME]).then_some(socket)
}

fn read(socket: &mut TcpStream, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    socket.read_exact(&mut bytes).unwrap();
    bytes
}
