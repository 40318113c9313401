//! Perfetto traces, in the JSON trace event format.

mod events;
mod flows;
mod gaps;
mod gpu;
mod hook;
mod memory;
#[cfg(test)]
mod tests;
mod thread;
mod trace;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::frames::CpuHook;
use crate::model::Frame;
use crate::model::{Error, SinkError};
use crate::sink::Sink;
use crate::sink::span_buffer::SpanBuffers;
use hook::{PerfettoHook, PerfettoPolicy};
use memory::HeapChanges;
use trace::Trace;

/// How often CPU spans are written when no frame arrives to write them with.
const WRITE_INTERVAL: Duration = Duration::from_millis(100);

/// A trace file for <https://ui.perfetto.dev>, written as the program runs.
///
/// Pass it to [`Builder::perfetto`](crate::Builder::perfetto) for CPU spans, GPU zones and the
/// arrows between them, or to [`Builder::sink`](crate::Builder::sink) for GPU zones alone. The file
/// opens even if the process is killed.
///
/// ```no_run
/// use tracing_vulkan::{GpuLayer, sink::Perfetto};
///
/// let trace = Perfetto::create("trace.json")?;
/// let (layer, profiler) = GpuLayer::builder().perfetto(trace).build();
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
///
/// # Tracks
///
/// | Track | Holds | Arguments |
/// |---|---|---|
/// | CPU / Frames | A slice for each frame | `gpu_time_us`, `verdict`, `lost_zones`, `partial`, `remainder`, `not_fully_timed` |
/// | CPU / each thread, under Rust's name for it or else the system's | A slice for each entry of a span | `fields`, with their last values. A slice keeps the name that it began with, so after a `record` its current `gpu.name` is in `name`. |
/// | CPU / Memory heap *n* | A counter of the heap's live bytes | |
/// | GPU / each queue | A slice for each zone and each stretch of unzoned work, and an instant for each mark | `frame`, `fields`, `work`, `own_work`, `source`, `widened`, `late` |
/// | GPU / *queue* (idle) | A slice for each gap, named after its [cause](crate::GapCause) | |
/// | GPU / Signals | Signals from the host and the swapchain. An arrow leads from each signal, or from the work before it, to the work that waited. | |
/// | GPU / *queue* (overlap *n*) | Zones that overlap an earlier one without lying inside it | The same |
///
/// Perfetto drops a slice that partly overlaps another on its track, as widened zones can, hence the
/// overlap tracks. Zones deeper than 512 levels go there too, and deeper CPU spans are left out.
///
/// The arrow to a zone starts at its span's last entry before the submit. A label's zone has none,
/// nor has a zone that arrives more than 100,000 spans after its own.
///
/// # Failures
///
/// | When | Then |
/// |---|---|
/// | The process is killed | The file opens. It lacks at most the last 100 ms of CPU spans, and the frames still in flight. Spans that were open run to the end of the trace. |
/// | The disk fills up | The failed write is taken back, so the file stays valid JSON. `flush` and `health` name the path. Writing goes on once there is room. |
/// | A thread makes spans faster than they can be written | Beyond 12 MiB in its buffer, or 128 MiB in all, whole spans are dropped. The trace and `flush` give their number. |
pub struct Perfetto {
    path: PathBuf,
    trace: Arc<Mutex<Trace>>,
    hook: Arc<PerfettoHook>,
    /// Dropped after `trace`.
    _closing: Closing,
}

/// Waits for the writer thread to let go of the trace, so that its file is free for the next sink.
struct Closing(Weak<Mutex<Trace>>);

impl Drop for Closing {
    fn drop(&mut self) {
        // The disk may hang, and a forked child has no writer thread.
        const TIMEOUT: Duration = Duration::from_secs(5);

        let start = Instant::now();
        while self.0.strong_count() > 0 && start.elapsed() < TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Perfetto {
    /// Creates the file and its directory.
    ///
    /// The first span or frame replaces an earlier file. If another profiler is writing that file,
    /// the name gets this process's id.
    ///
    /// # Errors
    ///
    /// If the file cannot be created or written.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let trace = Arc::new(Mutex::new(Trace::create(path, Instant::now())?));
        let weak = Arc::downgrade(&trace);
        let writer = crate::engine::threads::spawn("gpu-perfetto", move || write_spans(&weak))
            .map_err(|source| Error::Io {
                action: format!("start the thread that writes {}", path.display()),
                source,
            })?;
        let writer = writer.thread().clone();
        let hook = Arc::new(PerfettoHook {
            spans: SpanBuffers::new(PerfettoPolicy { writer }, hook::BUDGET),
            heaps: HeapChanges::default(),
        });
        trace.lock().read_spans_from(hook.clone());
        Ok(Self {
            path: path.to_owned(),
            _closing: Closing(Arc::downgrade(&trace)),
            trace,
            hook,
        })
    }

    /// The hook through which CPU spans reach this trace.
    pub(crate) fn cpu_hook(&self) -> Arc<dyn CpuHook> {
        self.hook.clone()
    }
}

/// The writer thread. It empties the span buffers even while no frame ends, as during loading or a
/// hang, and stops when the trace is dropped.
fn write_spans(trace: &Weak<Mutex<Trace>>) {
    loop {
        std::thread::park_timeout(WRITE_INTERVAL);
        match trace.upgrade() {
            Some(trace) => trace.lock().write_spans(),
            None => return,
        }
    }
}

/// Writes a whole trace of frames that have already arrived.
pub(super) fn write_frames(path: &Path, frames: &[Frame]) -> Result<(), Error> {
    // A late zone or a long call may have started before the first frame did.
    let starts = frames.iter().flat_map(|frame| {
        let zones = frame.zones().map(|zone| zone.start());
        let creations = frame
            .0
            .creations
            .longest
            .iter()
            .map(|creation| creation.start);
        zones.chain(creations).chain([frame.cpu_start()])
    });
    let mut trace = Trace::create(path, starts.min().unwrap_or_else(Instant::now))?;
    frames
        .iter()
        .try_for_each(|frame| trace.write_frame(frame))?;
    trace.write(|trace| thread::add_creations(frames, &mut trace.events))
}

impl Sink for Perfetto {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        Ok(self.trace.lock().write_frame(frame)?)
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        self.trace.lock().flush()
    }
}

impl fmt::Debug for Perfetto {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Perfetto").field(&self.path).finish()
    }
}
