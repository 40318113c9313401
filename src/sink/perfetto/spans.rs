//! Buffers CPU spans on the application's threads, which never touch the file.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::Thread;
use std::time::Instant;

use parking_lot::Mutex;

use crate::engine::frames::{CpuHook, CpuSpan};
use crate::model::{Bytes, Callsite, SpanId};

/// What one thread may hold while the writer is busy: about 100,000 spans.
const MAX_BUFFER_BYTES: usize = 12 << 20;
/// A buffer this long wakes the writer early.
const WAKE_AT_EDGES: usize = 8192;

pub(super) enum Edge {
    Begin {
        at: Instant,
        id: SpanId,
        callsite: Callsite,
        packed_fields: Bytes,
    },
    End(Instant),
}

#[derive(Default)]
pub(super) struct Buffer {
    pub edges: Vec<Edge>,
    pub bytes: Vec<u8>,
}

/// One thread's spans. The thread holds it weakly, so that it goes when the trace does.
pub(super) struct ThreadSpans {
    pub thread: Thread,
    pub buffer: Mutex<Buffer>,
}

struct Local {
    owner: u64,
    spans: Weak<ThreadSpans>,
    /// How many of the innermost open spans were dropped, whose ends must be dropped too.
    skipped: usize,
}

thread_local! {
    static LOCALS: RefCell<Vec<Local>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct Spans {
    id: u64,
    writer: Thread,
    /// The threads that the writer has yet to hear of.
    pub newcomers: Mutex<Vec<Arc<ThreadSpans>>>,
    pub dropped: AtomicU64,
}

impl Spans {
    pub(super) fn new(writer: Thread) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            writer,
            newcomers: Mutex::default(),
            dropped: AtomicU64::new(0),
        }
    }

    /// Does nothing on a thread whose locals are already destroyed.
    fn with_buffer(&self, act: impl FnOnce(&mut Buffer, &mut usize)) {
        let _ = LOCALS.try_with(|locals| {
            let Ok(mut locals) = locals.try_borrow_mut() else {
                return;
            };
            let known = locals.iter().position(|local| local.owner == self.id);
            let index = known.unwrap_or_else(|| self.join(&mut locals));
            let local = &mut locals[index];
            if let Some(spans) = local.spans.upgrade() {
                act(&mut spans.buffer.lock(), &mut local.skipped);
            }
        });
    }

    #[cold]
    fn join(&self, locals: &mut Vec<Local>) -> usize {
        let spans = Arc::new(ThreadSpans {
            thread: std::thread::current(),
            buffer: Mutex::default(),
        });
        locals.retain(|local| local.spans.strong_count() > 0);
        locals.push(Local {
            owner: self.id,
            spans: Arc::downgrade(&spans),
            skipped: 0,
        });
        self.newcomers.lock().push(spans);
        locals.len() - 1
    }

    fn push(&self, buffer: &mut Buffer, edge: Edge) {
        buffer.edges.push(edge);
        if buffer.edges.len() == WAKE_AT_EDGES {
            self.writer.unpark();
        }
    }
}

impl CpuHook for Spans {
    fn begin(&self, span: CpuSpan<'_>) {
        self.with_buffer(|buffer, skipped| {
            let held = size_of_val(&*buffer.edges) + buffer.bytes.len();
            if *skipped > 0 || held >= MAX_BUFFER_BYTES {
                *skipped += 1;
                self.dropped.fetch_add(1, Relaxed);
                return;
            }
            let edge = Edge::Begin {
                at: Instant::now(),
                id: span.id,
                callsite: span.callsite,
                packed_fields: Bytes::store(&mut buffer.bytes, span.packed_fields.0),
            };
            self.push(buffer, edge);
        });
    }

    fn end(&self) {
        self.with_buffer(|buffer, skipped| match skipped {
            0 => self.push(buffer, Edge::End(Instant::now())),
            _ => *skipped -= 1,
        });
    }
}
