//! Where frames go: the [`Sink`] trait, and the outputs that ship with the crate.

#[cfg(feature = "reports")]
mod benchmark;
mod cpu;
#[cfg(feature = "reports")]
mod hitch;
#[cfg(feature = "reports")]
mod perfetto;
#[cfg(feature = "puffin")]
mod puffin;
#[cfg(feature = "tracy-custom")]
mod tracy;
mod worker;

#[cfg(feature = "puffin")]
pub use self::puffin::{Puffin, PuffinView};

#[cfg(feature = "reports")]
pub use self::{benchmark::Benchmark, hitch::Hitches, perfetto::Perfetto};
#[cfg(feature = "reports")]
pub(crate) use benchmark::{as_text, replace};
pub(crate) use cpu::{CpuHook, CpuSpan};
pub(crate) use worker::{Worker, is_own_thread, spawn_own_thread};

use crate::error::SinkError;
use crate::model::Frame;

/// Receives frames, in order, on a background thread of its own.
///
/// A sink that is slow, fails or panics costs only its own frames. Its errors appear in
/// [`Profiler::health`](crate::Profiler::health) and are returned by the next
/// [`Profiler::flush`](crate::Profiler::flush). A closure `|frame: &Frame| { … }` is a sink.
///
/// ```
/// use std::io::Write;
/// use tracing_vulkan::{Frame, Sink, SinkError};
///
/// struct Log(std::io::BufWriter<std::fs::File>);
///
/// impl Sink for Log {
///     fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
///         Ok(writeln!(self.0, "{} {:?}", frame.index(), frame.gpu_time())?)
///     }
///
///     fn flush(&mut self) -> Result<(), SinkError> {
///         Ok(self.0.flush()?)
///     }
/// }
/// ```
pub trait Sink: Send + 'static {
    /// Takes the next frame.
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError>;

    /// Makes the output whole. More frames may follow, and the sink may never be dropped.
    fn flush(&mut self) -> Result<(), SinkError> {
        Ok(())
    }
}

impl<F: FnMut(&Frame) + Send + 'static> Sink for F {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self(frame);
        Ok(())
    }
}
