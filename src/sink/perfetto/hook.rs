//! The part of the Perfetto output that runs on the application's threads, which never touch the
//! file.

use std::sync::Arc;
use std::thread::Thread;
use std::time::Instant;

use super::memory::HeapChanges;
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::sink::span_buffer::{BufferPolicy, SpanBuffers};

/// A buffer with this many events wakes the writer thread early.
const WAKE_AT_EVENTS: usize = 8192;

/// The bytes that the spans of all threads together may take while they wait for the writer.
pub(super) const BUDGET: usize = 128 << 20;

/// Buffers CPU spans and memory use until the writer thread, or a frame, takes them to the file.
pub(super) struct PerfettoHook {
    pub spans: SpanBuffers<PerfettoPolicy>,
    pub heaps: HeapChanges,
}

/// Limits each thread by itself, and wakes the writer thread long before a thread's limit.
pub(super) struct PerfettoPolicy {
    pub writer: Thread,
}

impl BufferPolicy for PerfettoPolicy {
    type Time = Instant;

    /// Room for over 100,000 spans while the writer is busy.
    const MAX_THREAD_BYTES: usize = 12 << 20;

    #[inline]
    fn now(&self) -> Instant {
        Instant::now()
    }

    #[inline]
    fn event_added(&self, events: usize) {
        if events == WAKE_AT_EVENTS {
            self.writer.unpark();
        }
    }
}

impl CpuHook for PerfettoHook {
    fn begin(&self, span: CpuSpan<'_>) {
        self.spans.begin(span);
    }

    fn end(&self, amended: Option<CpuSpan<'_>>) {
        self.spans.end(amended);
    }

    fn heap_changed(&self, heap: &Arc<str>, bytes: u64) {
        self.heaps.push(heap, bytes);
    }
}
