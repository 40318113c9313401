//! The thread that stands for the GPU in the viewer, and sends the profilers' notices.
//!
//! The viewer gives a track's zones to the thread that created it, and asks for a thread's name
//! only once that has sent something. Tracks last as long as the process, and so does this thread,
//! which greets each viewer, and disconnects one that has stalled.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use tracing::Level;

use super::backlog;
use super::client::{Client, GpuContext};
use super::notices::{self, Told};
#[cfg(unix)]
use super::socket::Socket;
use crate::engine::process::at_exit;
use crate::engine::threads::spawn_helper;

const NAME: &CStr = c"Vulkan GPU";
const GREETING: &str = "tracing-vulkan lists its notices and losses here";
/// The client does not announce a viewer.
const POLL: Duration = Duration::from_millis(50);
/// The thread may never answer: Windows ends it before a library's last destructors run.
const PATIENCE: Duration = Duration::from_secs(2);

static REQUESTS: OnceLock<Sender<Request>> = OnceLock::new();
/// The process that has the thread.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Dropping a sender says that the request is done with.
enum Request {
    NewContext(u8, fn() -> i64, Sender<GpuContext>),
    Flush(Sender<()>),
    Stop(Sender<()>),
}

pub(super) fn start(client: Client) {
    /// The client's destructor runs later, and nothing may be sent after it.
    extern "C" fn stop() {
        if OWNER.load(Relaxed) == std::process::id() {
            let _ = ask(Request::Stop).recv_timeout(PATIENCE);
        }
    }

    REQUESTS.get_or_init(|| {
        let (sender, requests) = mpsc::channel();
        // Without the thread, each request is dropped at once.
        let _ = spawn_helper("gpu-tracy", move || {
            run(client, requests);
            // The end of a thread touches the client, which is about to be destroyed.
            loop {
                std::thread::park();
            }
        });
        OWNER.store(std::process::id(), Relaxed);
        at_exit(stop);
        sender
    });
}

/// Like [`Client::new_context`]. `now` reads the context's clock.
pub(super) fn new_context(client: Client, id: u8, now: fn() -> i64) -> GpuContext {
    let made = ask(|reply| Request::NewContext(id, now, reply)).recv();
    made.unwrap_or_else(|_| client.new_context(id, now()))
}

/// Returns once the client has the notices and losses so far.
pub(super) fn flush() {
    let _ = ask(Request::Flush).recv_timeout(PATIENCE);
}

fn ask<T>(request: impl FnOnce(Sender<T>) -> Request) -> Receiver<T> {
    let (reply, answer) = mpsc::channel();
    if let Some(requests) = REQUESTS.get() {
        let _ = requests.send(request(reply));
    }
    answer
}

fn run(client: Client, requests: Receiver<Request>) {
    client.name_thread(NAME);
    let mut viewer = None::<Viewer>;
    let mut earlier_warnings = 0;
    loop {
        let request = requests.recv_timeout(POLL).ok();
        if let Some(message) = backlog::drop_stalled_viewer(client) {
            notices::tell_profilers(&message);
        }
        let warnings = notices::warnings_so_far();
        viewer.take_if(|viewer| viewer.has_left(client));
        if client.is_collecting() {
            let viewer = viewer.get_or_insert_with(|| Viewer::greet(client, earlier_warnings));
            viewer.told.update(request.is_some());
        }
        earlier_warnings = warnings;
        match request {
            Some(Request::NewContext(id, now, reply)) => {
                // Just after it accepts a viewer, an on-demand client replays the contexts that
                // exist. A context created between the two steps would arrive twice, so the
                // replay is given time.
                if client.is_connected() {
                    std::thread::sleep(Duration::from_millis(10));
                }
                let _ = reply.send(client.new_context(id, now()));
            }
            Some(Request::Flush(done)) => drop(done),
            Some(Request::Stop(done)) => return drop(done),
            None => {}
        }
    }
}

/// The viewer that is connected, or for which the client keeps everything.
struct Viewer {
    told: Told,
    /// Tells it from one that takes its place between two polls.
    #[cfg(unix)]
    socket: Option<Socket>,
}

impl Viewer {
    fn greet(client: Client, earlier_warnings: usize) -> Self {
        let viewer = Self {
            told: Told::nothing(client, earlier_warnings),
            #[cfg(unix)]
            socket: Socket::of_viewer(client),
        };
        client.message(Level::INFO, GREETING);
        viewer
    }

    fn has_left(&self, client: Client) -> bool {
        #[cfg(unix)]
        if self.socket.is_some_and(|socket| !socket.is_open()) {
            return true;
        }
        !client.is_collecting()
    }
}
