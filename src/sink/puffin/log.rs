//! Notes spans on the application's threads: a time and a few bytes, in a log of the thread's own.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;
use puffin::{NanoSecond, ThreadInfo};

use super::tap;
use crate::engine::frames::{CpuHook, CpuSpan};
use crate::model::{Bytes, Callsite};

/// The bytes that all threads' logs may hold. Only a program that ends no frames gets near it.
pub(super) const BUDGET: usize = 128 << 20;
/// What a thread's first span takes from the budget. Each further step doubles it.
const FIRST_GRANT: usize = 4 << 10;

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub at: NanoSecond,
    /// The span that begins here. Without one, the innermost span ends.
    pub begins: Option<(Callsite, Bytes)>,
}

/// Edges in order, and the share of the budget that they hold until they are dropped.
pub(super) struct Batch {
    pub edges: VecDeque<Edge>,
    pub bytes: Vec<u8>,
    granted: usize,
    budget: Arc<AtomicUsize>,
}

impl Batch {
    fn new(budget: &Arc<AtomicUsize>) -> Self {
        Self {
            edges: VecDeque::new(),
            bytes: Vec::new(),
            granted: 0,
            budget: budget.clone(),
        }
    }

    fn used(&self) -> usize {
        self.edges.len() * size_of::<Edge>() + self.bytes.len()
    }

    /// Whether a span with this many bytes of values fits.
    #[inline]
    fn make_room(&mut self, bytes: usize) -> bool {
        let needed = self.used() + 2 * size_of::<Edge>() + bytes;
        needed <= self.granted || self.grow(needed.next_power_of_two().max(FIRST_GRANT))
    }

    #[cold]
    fn grow(&mut self, to: usize) -> bool {
        let more = to - self.granted;
        let mut left = self.budget.load(Ordering::Relaxed);
        while let Some(rest) = left.checked_sub(more) {
            let order = Ordering::Relaxed;
            match self.budget.compare_exchange(left, rest, order, order) {
                Ok(_) => {
                    self.granted = to;
                    return true;
                }
                Err(now) => left = now,
            }
        }
        false
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        self.budget.fetch_add(self.granted, Ordering::Relaxed);
    }
}

/// The sink's end of one thread's log.
pub(super) struct LogReader {
    /// The number in the thread's [`tap::announce`].
    pub number: u64,
    pub lane: ThreadInfo,
    /// The edges taken so far.
    pub batch: Batch,
    /// How much of it was in use when it was taken.
    taken: usize,
    log: Arc<Mutex<Batch>>,
}

impl LogReader {
    /// Removes the next edge, unless it comes after `until`.
    pub(super) fn next(&mut self, until: NanoSecond) -> Option<Edge> {
        if self.batch.edges.is_empty() {
            self.swap();
        }
        let edge = *self.batch.edges.front().filter(|edge| edge.at <= until)?;
        self.batch.edges.pop_front();
        Some(edge)
    }

    /// Hands the used batch back, so that a warm thread does not allocate.
    fn swap(&mut self) {
        // One burst must not keep the budget from other threads for ever.
        let is_oversized = self.batch.granted > (16 * self.taken).max(64 * FIRST_GRANT);
        if is_oversized || self.batch.budget.load(Ordering::Relaxed) < self.batch.granted {
            self.batch = Batch::new(&self.batch.budget);
        }
        self.batch.bytes.clear();
        let mut log = self.log.lock();
        if !log.edges.is_empty() {
            std::mem::swap(&mut *log, &mut self.batch);
            self.taken = self.batch.used();
        }
    }

    /// Whether all edges so far have been read.
    pub(super) fn is_idle(&self) -> bool {
        self.batch.edges.is_empty() && self.log.lock().edges.is_empty()
    }

    /// Whether the thread has ended, too.
    pub(super) fn is_finished(&self) -> bool {
        Arc::strong_count(&self.log) == 1 && self.is_idle()
    }
}

/// A thread's end of its log.
struct LogWriter {
    /// Identifies the [`SpanLog`], and keeps that identity from being reused.
    budget: Arc<AtomicUsize>,
    log: Option<Arc<Mutex<Batch>>>,
    /// For each open span, whether it was noted.
    open: Vec<bool>,
}

thread_local! {
    static WRITERS: RefCell<Vec<LogWriter>> = const { RefCell::new(Vec::new()) };
}

pub(super) struct SpanLog {
    wants_spans: bool,
    budget: Arc<AtomicUsize>,
    new_threads: Mutex<Vec<LogReader>>,
    refused: AtomicU64,
    is_paused: AtomicBool,
    /// The frames with which a pause began or ended.
    switches: Mutex<VecDeque<u64>>,
}

impl SpanLog {
    pub(super) fn new(wants_spans: bool, budget: usize) -> Self {
        Self {
            wants_spans,
            budget: Arc::new(AtomicUsize::new(budget)),
            new_threads: Mutex::default(),
            refused: AtomicU64::new(0),
            is_paused: AtomicBool::new(false),
            switches: Mutex::default(),
        }
    }

    pub(super) fn take_new_threads(&self) -> Vec<LogReader> {
        std::mem::take(&mut self.new_threads.lock())
    }

    /// How many spans found no room since the last call.
    pub(super) fn take_refused(&self) -> u64 {
        self.refused.swap(0, Ordering::Relaxed)
    }

    /// Whether puffin's switch was flipped an odd number of times up to this frame's end.
    pub(super) fn take_switches(&self, frame: u64) -> bool {
        let mut switches = self.switches.lock();
        let count = switches.partition_point(|&at| at <= frame);
        switches.drain(..count);
        count % 2 == 1
    }

    #[inline]
    fn with_writer(&self, write: impl FnOnce(&mut LogWriter)) {
        // A span entered while its thread is being torn down is not shown.
        let _ = WRITERS.try_with(|writers| {
            let Ok(mut writers) = writers.try_borrow_mut() else {
                return;
            };
            let is_ours = |writer: &LogWriter| Arc::ptr_eq(&writer.budget, &self.budget);
            let index = writers.iter().position(is_ours);
            let index = index.unwrap_or_else(|| self.add_writer(&mut writers));
            write(&mut writers[index]);
        });
    }

    #[cold]
    fn add_writer(&self, writers: &mut Vec<LogWriter>) -> usize {
        let has_reader = |log: &Arc<_>| Arc::strong_count(log) > 1;
        writers.retain(|old| !old.open.is_empty() || old.log.as_ref().is_some_and(has_reader));
        writers.push(LogWriter {
            budget: self.budget.clone(),
            log: None,
            open: Vec::new(),
        });
        writers.len() - 1
    }

    #[cold]
    fn open_log(&self) -> Option<Arc<Mutex<Batch>>> {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

        let mut batch = Batch::new(&self.budget);
        let log = batch.make_room(0).then(|| Arc::new(Mutex::new(batch)))?;
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        self.new_threads.lock().push(LogReader {
            number,
            lane: ThreadInfo {
                start_time_ns: Some(puffin::now_ns()),
                name: std::thread::current().name().unwrap_or_default().to_owned(),
            },
            batch: Batch::new(&self.budget),
            taken: 0,
            log: log.clone(),
        });
        tap::announce(number);
        Some(log)
    }

    #[inline]
    fn note(&self, log: &mut Option<Arc<Mutex<Batch>>>, span: CpuSpan<'_>) -> bool {
        if log.is_none() {
            *log = self.open_log();
        }
        if let Some(mut batch) = log.as_deref().map(Mutex::lock)
            && batch.make_room(span.packed_fields.0.len())
        {
            let packed_fields = Bytes::store(&mut batch.bytes, span.packed_fields.0);
            batch.edges.push_back(Edge {
                at: puffin::now_ns(),
                begins: Some((span.callsite, packed_fields)),
            });
            return true;
        }
        self.refused.fetch_add(1, Ordering::Relaxed);
        false
    }
}

impl CpuHook for SpanLog {
    fn wants_spans(&self) -> bool {
        self.wants_spans
    }

    fn begin(&self, span: CpuSpan<'_>) {
        self.with_writer(|writer| {
            let noted = puffin::are_scopes_on() && self.note(&mut writer.log, span);
            writer.open.push(noted);
        });
    }

    fn end(&self) {
        self.with_writer(|writer| {
            if let (Some(true), Some(log)) = (writer.open.pop(), &writer.log) {
                let at = puffin::now_ns();
                log.lock().edges.push_back(Edge { at, begins: None });
            }
        });
    }

    fn frame_ended(&self, index: u64, _partial: bool) {
        let is_paused = !puffin::are_scopes_on();
        if self.is_paused.swap(is_paused, Ordering::Relaxed) != is_paused {
            self.switches.lock().push_back(index);
        }
    }
}
