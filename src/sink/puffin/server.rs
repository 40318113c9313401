//! Sends frames to `puffin_viewer`.
//!
//! `puffin_http::Server` speaks the same protocol, but cannot be flushed, does not tell its port,
//! buffers without bound, and never repeats the names that a slow viewer missed.

use std::fmt;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use puffin::{FrameData, ScopeCollection};

use crate::engine::health::panic_text;
use crate::model::{Error, SinkError};

/// The protocol of `puffin_http` 0.17 and `puffin_viewer` 0.23. The number is sent before each
/// frame.
const PROTOCOL_VERSION: u16 = 2;
/// A viewer that is this many bytes behind misses frames.
const MAX_BACKLOG: usize = 16 << 20;
const MAX_VIEWERS: usize = 16;
/// How long a flush waits, once, for a viewer that has stopped reading.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

/// A listening socket and its viewers. New viewers are accepted as each frame is sent.
#[derive(Debug)]
pub(super) struct Server {
    listener: TcpListener,
    address: SocketAddr,
    viewers: Vec<Viewer>,
}

impl Server {
    pub(super) fn bind(address: impl ToSocketAddrs + fmt::Debug) -> Result<Self, Error> {
        let bind = || {
            let listener = TcpListener::bind(&address)?;
            listener.set_nonblocking(true)?;
            Ok(Self {
                address: listener.local_addr()?,
                listener,
                viewers: Vec::new(),
            })
        };
        bind().map_err(|source| Error::Io {
            action: format!(
                "serve puffin at {address:?} (give `Puffin::serve_at` a free `host:port`)"
            ),
            source,
        })
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(super) fn send(
        &mut self,
        frame: &FrameData,
        scopes: &ScopeCollection,
    ) -> Result<(), SinkError> {
        while let Ok((stream, _)) = self.listener.accept() {
            // A viewer that is turned away tries again by itself.
            if self.viewers.len() < MAX_VIEWERS {
                self.viewers.extend(Viewer::start(stream));
            }
        }
        for viewer in &mut self.viewers {
            viewer.send(frame, scopes)?;
        }
        self.remove_finished_viewers()
    }

    /// A writer thread ends when its viewer leaves, which is no error, or when it panics.
    fn remove_finished_viewers(&mut self) -> Result<(), SinkError> {
        let mut result = Ok(());
        self.viewers.retain_mut(|viewer| {
            let finished = viewer.writer.take_if(|writer| writer.is_finished());
            if let Some(Err(panic)) = finished.map(JoinHandle::join) {
                let cause = panic_text(&*panic);
                result = Err(format!("the thread that serves a viewer panicked: {cause}").into());
            }
            viewer.writer.is_some()
        });
        result
    }

    /// Waits until the operating system has the frames so far. It sends them even after an exit.
    pub(super) fn flush(&mut self) -> Result<(), SinkError> {
        self.flush_within(FLUSH_TIMEOUT)
    }

    fn flush_within(&mut self, timeout: Duration) -> Result<(), SinkError> {
        let (token, all_dropped) = mpsc::channel();
        for viewer in &mut self.viewers {
            // A viewer that has not caught up with an earlier flush has had its wait.
            if !viewer.is_behind() && viewer.last_flush.strong_count() == 0 {
                let token = Arc::new(token.clone());
                viewer.last_flush = Arc::downgrade(&token);
                // A viewer that has left needs no waiting for.
                let _ = viewer.messages.send(Message::Flush(token));
            }
        }
        drop(token);
        let _ = all_dropped.recv_timeout(timeout);
        self.remove_finished_viewers()
    }
}

/// What the sink asks of a viewer's writer thread.
enum Message {
    Packet(Vec<u8>),
    /// The thread drops the sender once it has written all earlier packets.
    Flush(Arc<Sender<()>>),
}

/// One connection, with a thread that writes to it so that a slow viewer never blocks the sink.
#[derive(Debug)]
struct Viewer {
    stream: Arc<TcpStream>,
    messages: Sender<Message>,
    /// `None` once the thread has ended and has been joined.
    writer: Option<JoinHandle<io::Result<()>>>,
    backlog: Arc<AtomicUsize>,
    /// Lives until the thread has written all that came before the last flush.
    last_flush: Weak<Sender<()>>,
    /// The viewer joined late or missed a frame, so its next frame must carry all scope names.
    missed_names: bool,
}

impl Viewer {
    fn start(stream: TcpStream) -> io::Result<Self> {
        // On some systems an accepted socket inherits the listener's non-blocking mode.
        stream.set_nonblocking(false)?;
        stream.set_nodelay(true)?;
        let stream = Arc::new(stream);
        let backlog = Arc::<AtomicUsize>::default();
        let (messages, inbox) = mpsc::channel();
        let write = {
            let (stream, backlog) = (stream.clone(), backlog.clone());
            move || {
                for message in inbox {
                    match message {
                        Message::Packet(packet) => {
                            (&*stream).write_all(&packet)?;
                            backlog.fetch_sub(packet.len(), Ordering::Relaxed);
                        }
                        Message::Flush(token) => drop(token),
                    }
                }
                Ok(())
            }
        };
        Ok(Self {
            writer: Some(crate::engine::threads::spawn("gpu-puffin", write)?),
            stream,
            messages,
            backlog,
            last_flush: Weak::new(),
            missed_names: true,
        })
    }

    fn is_behind(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) >= MAX_BACKLOG
    }

    fn send(&mut self, frame: &FrameData, scopes: &ScopeCollection) -> Result<(), SinkError> {
        if self.is_behind() {
            self.missed_names = true;
            return Ok(());
        }
        let names = std::mem::take(&mut self.missed_names).then_some(scopes);
        let mut packet = PROTOCOL_VERSION.to_le_bytes().to_vec();
        frame.write_into(names, &mut packet)?;
        self.backlog.fetch_add(packet.len(), Ordering::Relaxed);
        // Sending fails only if the viewer has left, which is no error.
        let _ = self.messages.send(Message::Packet(packet));
        Ok(())
    }
}

impl Drop for Viewer {
    fn drop(&mut self) {
        // The shutdown ends a writer thread that is blocked. It fails only if the viewer has left.
        let _ = self.stream.shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flush_waits_only_once_for_a_viewer_that_has_stopped_reading() {
        let mut server = Server::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(server.address()).unwrap();
        server.listener.set_nonblocking(false).unwrap();
        let viewer = Viewer::start(server.listener.accept().unwrap().0).unwrap();
        // More than the sockets hold, and not counted in the backlog, which is another limit.
        let mut packet = vec![0; 64 << 20];
        (viewer.messages.send(Message::Packet(packet.clone()))).unwrap();
        server.viewers.push(viewer);

        server.flush_within(Duration::ZERO).unwrap();
        let flush = std::thread::spawn(move || {
            server.flush_within(Duration::MAX).unwrap();
            server
        });
        testkit::wait_until("the second flush returns", || flush.is_finished());
        io::Read::read_exact(&mut client, &mut packet).unwrap();
        let server = flush.join().unwrap();
        testkit::wait_until("flushes wait for the viewer again", || {
            server.viewers[0].last_flush.strong_count() == 0
        });
    }

    #[test]
    fn a_panic_in_a_viewers_thread_is_an_error_once_and_disconnects_the_viewer() {
        let mut server = Server::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(server.address()).unwrap();
        server.listener.set_nonblocking(false).unwrap();
        let mut viewer = Viewer::start(server.listener.accept().unwrap().0).unwrap();
        let broken = std::thread::spawn(|| panic!("a bug"));
        while !broken.is_finished() {
            std::thread::yield_now();
        }
        viewer.writer = Some(broken);
        server.viewers.push(viewer);

        let error = server.flush().unwrap_err().to_string();
        assert_eq!(error, "the thread that serves a viewer panicked: a bug");
        assert_eq!(io::Read::read(&mut client, &mut [0]).unwrap(), 0);
        server.flush().unwrap();
    }
}
