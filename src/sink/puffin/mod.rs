//! puffin: live, to a file, and in the application.
//!
//! puffin puts data into whichever frame is open, which is wrong for zones that are known only
//! later. It also reports nothing of a thread while one scope stays open there. So frames are put
//! together here, on the sink's thread, from three sources: zones, the spans that [`hook`] buffers,
//! and the application's own puffin scopes, which [`global`] collects.
//!
//! A *scope* is puffin's word for a named stretch of time. A *lane* is one row of scopes in a
//! viewer: a thread to puffin, and here also a Vulkan queue.

mod assemble;
mod file;
mod global;
mod gpu;
mod hook;
mod scopes;
mod server;
mod stream;
#[cfg(test)]
mod tests;
mod threads;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::DerefMut;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use puffin::{FrameData, FrameView, ScopeCollection};

use self::assemble::PuffinSink;
use self::file::PuffinFile;
use self::hook::PuffinHook;
use self::server::Server;
use crate::engine::frames::{CpuHook, Sink};
use crate::model::{Error, SinkError};

/// Where `puffin_viewer` looks by default.
const DEFAULT_PORT: u16 = 8585;

/// Shows zones in puffin: one lane per queue beside the CPU threads, each zone in the frame that
/// submitted it.
///
/// Choose any mix of a server, a file and a view, then pass it to
/// [`Builder::puffin`](crate::Builder::puffin).
///
/// ```no_run
/// use tracing_vulkan::{GpuLayer, sink::Puffin};
///
/// # fn main() -> Result<(), tracing_vulkan::Error> {
/// let puffin = Puffin::new().serve()?.file("game.puffin")?;
/// let (layer, profiler) = GpuLayer::builder().puffin(puffin).build();
/// # Ok(())
/// # }
/// ```
///
/// # Beside your own puffin scopes
///
/// - If you call puffin's `new_frame`, your own servers and views keep your frames, without spans or
///   zones. They gain one empty scope `new thread` for each thread.
/// - A frame goes out after the next one, or at a flush, so that it includes a scope around its end.
/// - puffin reports a thread's scopes only when the outermost one ends. Those that come more than a
///   frame late, or use a clock of your own, are left out and counted. Use a span for long stretches.
/// - A thread's spans get a second lane if its first span comes while puffin's global profiler stays
///   locked for 100 ms, or in a thread-local's destructor. So may those of a thread that Rust did not
///   start, and on Windows with `panic = "abort"`, those of every thread.
///
/// # Limits
///
/// The lane `Frames` notes whether a frame is partial, is not fully timed, or lost anything.
///
/// | What | Limit | Past it |
/// |---|---|---|
/// | Distinct run-time names | 16,384, of 256 bytes each | The name becomes text on its callsite's scope. |
/// | A scope's text | 127 bytes | It is cut. |
/// | Spans that wait for a frame | 128 MiB | New ones are left out, and counted in `Frames`. |
/// | puffin scopes that wait for a frame | 64 MiB | The oldest are left out, and counted in `Frames`. |
/// | Frames that wait for one viewer | 16 MiB | That viewer misses frames. A flush waits 500 ms for a viewer that has stopped reading, once. |
/// | Viewers per server | 16 | Further ones are turned away. |
#[derive(Debug, Default)]
#[must_use = "this does nothing until it is passed to `Builder::puffin`"]
pub struct Puffin {
    destinations: Destinations,
    without_spans: bool,
    stretch_frames: bool,
}

impl Puffin {
    /// Starts with no server, file or view.
    pub fn new() -> Self {
        Self::default()
    }

    /// Serves `puffin_viewer` on `127.0.0.1:8585`. Viewers may join and leave at any time.
    ///
    /// # Errors
    ///
    /// If the port is taken.
    pub fn serve(self) -> Result<Self, Error> {
        self.serve_at(SocketAddr::from((Ipv4Addr::LOCALHOST, DEFAULT_PORT)))
    }

    /// Serves `puffin_viewer` at `address`. Port 0 picks a free one; see [`Self::address`].
    ///
    /// Whoever can reach the address can read the names and fields of all spans.
    ///
    /// # Errors
    ///
    /// If the address is malformed, taken, or not one of this machine's.
    pub fn serve_at(mut self, address: impl ToSocketAddrs + fmt::Debug) -> Result<Self, Error> {
        self.destinations.servers.push(Server::bind(address)?);
        Ok(self)
    }

    /// The address of the server that was added last, if there is one.
    pub fn address(&self) -> Option<SocketAddr> {
        self.destinations.servers.last().map(Server::address)
    }

    /// Writes every frame to a `.puffin` file as it comes. Its directory is created.
    ///
    /// The first frame replaces an earlier file. If another profiler is writing that file, the name
    /// gets this process's id.
    ///
    /// # Errors
    ///
    /// If the file cannot be created.
    pub fn file(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        self.destinations
            .files
            .push(PuffinFile::create(path.as_ref())?);
        Ok(self)
    }

    /// Keeps the recent and the slowest frames in memory, for `puffin_egui`.
    ///
    /// Every call returns a handle to the same view.
    pub fn view(&mut self) -> PuffinView {
        let new = || PuffinView(Arc::default());
        self.destinations.view.get_or_insert_with(new).clone()
    }

    /// Whether spans also appear on their threads' lanes. On by default.
    ///
    /// Turn it off if another layer forwards spans to puffin already.
    pub fn cpu_spans(mut self, on: bool) -> Self {
        self.without_spans = !on;
        self
    }

    /// Whether a frame lasts until its last zone ends. Off by default.
    ///
    /// Off, puffin's frame times are the application's, and zones that ran after the frame's end
    /// lie to the right of what a viewer shows at first. On, they are in view, and with frames in
    /// flight puffin's frame times become latencies.
    pub fn stretch_frames(mut self, on: bool) -> Self {
        self.stretch_frames = on;
        self
    }

    /// Turns puffin's scopes on, and returns the sink with the hook that feeds it CPU spans.
    pub(crate) fn start(self) -> (impl Sink, Arc<dyn CpuHook>) {
        puffin::set_scopes_on(true);
        let hook = Arc::new(PuffinHook::new(!self.without_spans, hook::BUDGET));
        (PuffinSink::new(hook.clone(), self), hook)
    }
}

/// The frames of a [`Puffin`], for a profiler window inside the application.
///
/// ```
/// use tracing_vulkan::{GpuLayer, sink::Puffin};
///
/// let mut puffin = Puffin::new();
/// let view = puffin.view();
/// let (layer, profiler) = GpuLayer::builder().puffin(puffin).build();
///
/// profiler.end_frame();
/// profiler.flush()?;
/// // In egui: profiler_ui.window(ctx, &mut MaybeMutRef::MutRef(&mut *view.lock()));
/// assert_eq!(view.lock().recent_frames().count(), 1);
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone)]
pub struct PuffinView(Arc<Mutex<FrameView>>);

impl PuffinView {
    /// Locks the view. New frames, and so a flush, wait until the guard is dropped.
    pub fn lock(&self) -> impl DerefMut<Target = FrameView> + '_ {
        self.0.lock()
    }
}

impl fmt::Debug for PuffinView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PuffinView").finish_non_exhaustive()
    }
}

/// Where finished puffin frames go.
#[derive(Debug, Default)]
struct Destinations {
    servers: Vec<Server>,
    files: Vec<PuffinFile>,
    view: Option<PuffinView>,
}

impl Destinations {
    /// Gives the frame to every destination, also after one has failed.
    fn send(&mut self, frame: FrameData, scopes: &ScopeCollection) -> Result<(), SinkError> {
        let mut result = Ok(());
        for server in &mut self.servers {
            result = result.and(server.send(&frame, scopes));
        }
        for file in &mut self.files {
            result = result.and(file.append(&frame, scopes));
        }
        if let Some(view) = &self.view {
            let _no_fork = crate::model::fork::FOREIGN_LOCKS.enter();
            view.lock().add_frame(Arc::new(frame));
        }
        result
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        self.servers
            .iter_mut()
            .map(Server::flush)
            .fold(Ok(()), Result::and)
    }
}
