//! The trait through which frames leave the core.

use crate::model::Frame;
use crate::model::SinkError;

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
