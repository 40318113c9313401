//! The part of the puffin output that runs on the application's threads.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use puffin::NanoSecond;

use super::global;
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::sink::span_buffer::{BufferPolicy, SpanBuffers};

/// The bytes that all threads' spans may take. Only a program that ends no frames gets near it.
pub(super) const BUDGET: usize = 128 << 20;

/// Times spans on puffin's clock, so that they nest exactly with the application's own scopes.
pub(super) struct PuffinPolicy;

impl BufferPolicy for PuffinPolicy {
    type Time = NanoSecond;

    #[inline]
    fn now(&self) -> NanoSecond {
        puffin::now_ns()
    }

    #[inline]
    fn is_paused(&self) -> bool {
        !puffin::are_scopes_on()
    }

    fn thread_added(&self) {
        global::identify_thread();
    }
}

/// Buffers CPU spans, and notes at each frame's end whether `puffin::set_scopes_on` has changed.
pub(super) struct PuffinHook {
    pub buffers: SpanBuffers<PuffinPolicy>,
    wants_spans: bool,
    is_paused: AtomicBool,
    /// The indices of the frames with which a pause began or ended.
    toggles: Mutex<VecDeque<u64>>,
}

impl PuffinHook {
    pub(super) fn new(wants_spans: bool, budget: usize) -> Self {
        Self {
            buffers: SpanBuffers::new(PuffinPolicy, budget),
            wants_spans,
            is_paused: AtomicBool::new(false),
            toggles: Mutex::default(),
        }
    }

    /// Whether `frame` differs from the last frame that was asked about in being paused.
    pub(super) fn take_pause_toggle(&self, frame: u64) -> bool {
        let mut toggles = self.toggles.lock();
        let count = toggles.partition_point(|&at| at <= frame);
        toggles.drain(..count);
        count % 2 == 1
    }
}

impl CpuHook for PuffinHook {
    fn wants_spans(&self) -> bool {
        self.wants_spans
    }

    fn begin(&self, span: CpuSpan<'_>) {
        self.buffers.begin(span);
    }

    fn end(&self, amended: Option<CpuSpan<'_>>) {
        self.buffers.end(amended);
    }

    fn frame_ended(&self, index: u64, _partial: bool) {
        let is_paused = PuffinPolicy.is_paused();
        if self.is_paused.swap(is_paused, Ordering::Relaxed) != is_paused {
            self.toggles.lock().push_back(index);
        }
    }
}
