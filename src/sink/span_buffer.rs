//! Carries CPU spans from the application's threads to an output's background thread.
//!
//! Each thread appends to a buffer of its own, under a lock that only its reader shares. The reader
//! swaps that buffer for one that it has emptied, so a warm thread never allocates.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread::Thread;

use parking_lot::{Mutex, MutexGuard};
use thread_local::ThreadLocal;

use crate::engine::frames::CpuSpan;
use crate::engine::thread_name::thread_name;
use crate::model::fork::{self, Origin};
use crate::model::{Bytes, CallsiteIndex, PackedFields, SpanId};

/// The bytes that a buffer first takes from the budget. Each time it grows, its share doubles.
const FIRST_SHARE: usize = 4 << 10;

thread_local! {
    /// Dropped when the thread ends. A `Weak` to it identifies the thread, and tells if it lives.
    static THIS_THREAD: Arc<Thread> = Arc::new(std::thread::current());
}

/// What differs between the outputs that buffer spans. The application's threads call it.
pub(super) trait BufferPolicy {
    /// A reading of the output's clock.
    type Time: Copy + Ord + Send;

    /// What one thread may buffer before its further spans are dropped.
    const MAX_THREAD_BYTES: usize = usize::MAX;

    fn now(&self) -> Self::Time;

    /// Whether to skip a span that begins now, without counting it as dropped.
    fn is_paused(&self) -> bool {
        false
    }

    /// The calling thread has just been given a buffer, and its reader is ready to be taken.
    fn thread_added(&self) {}

    /// The calling thread's buffer has grown to this many events.
    fn event_added(&self, _events: usize) {}
}

/// One output's span buffers: one for each thread that has entered a span.
pub(super) struct SpanBuffers<P: BufferPolicy> {
    policy: P,
    /// `ThreadLocal` hands a dead thread's slot to a new thread, so each writer names its owner.
    writers: ThreadLocal<RefCell<SpanWriter<P::Time>>>,
    new_readers: fork::Mutex<Vec<SpanReader<P::Time>>>,
    /// The bytes that no buffer has taken yet.
    budget: Arc<AtomicUsize>,
    dropped: AtomicU64,
    origin: Origin,
}

/// An application thread's end of its buffer.
struct SpanWriter<T> {
    owner: Weak<Thread>,
    /// `None` until one of the thread's spans has found room.
    buffer: Option<Arc<Mutex<Buffer<T>>>>,
    /// For each open span, whether its begin was stored. Only then is its end stored too.
    open: Vec<bool>,
}

impl<T> Default for SpanWriter<T> {
    fn default() -> Self {
        Self {
            owner: Weak::new(),
            buffer: None,
            open: Vec::new(),
        }
    }
}

impl<T> SpanWriter<T> {
    /// Makes the writer the calling thread's own. This fails in a thread's last destructors.
    #[inline]
    fn claim(&mut self) -> bool {
        let claim = |thread: &Arc<Thread>| {
            if self.owner.as_ptr() != Arc::as_ptr(thread) {
                self.start_anew(thread);
            }
        };
        THIS_THREAD.try_with(claim).is_ok()
    }

    #[cold]
    fn start_anew(&mut self, owner: &Arc<Thread>) {
        *self = Self::default();
        self.owner = Arc::downgrade(owner);
    }
}

impl<P: BufferPolicy> SpanBuffers<P> {
    /// `budget` limits the bytes in all buffers together.
    pub(super) fn new(policy: P, budget: usize) -> Self {
        Self {
            policy,
            writers: ThreadLocal::new(),
            new_readers: fork::Mutex::default(),
            origin: Origin::default(),
            budget: Arc::new(AtomicUsize::new(budget)),
            dropped: AtomicU64::new(0),
        }
    }

    /// The readers of the threads that have entered their first span since the last call.
    pub(super) fn take_new_readers(&self) -> Vec<SpanReader<P::Time>> {
        std::mem::take(&mut self.new_readers.lock())
    }

    /// How many spans found no room since the last call.
    pub(super) fn take_dropped(&self) -> u64 {
        self.dropped.swap(0, Relaxed)
    }

    /// Skips a span that is entered during this call, as by an instrumented allocator.
    #[inline]
    pub(super) fn begin(&self, span: CpuSpan<'_>) {
        let Ok(mut writer) = self.writers.get_or_default().try_borrow_mut() else {
            return;
        };
        let is_stored =
            writer.claim() && !self.policy.is_paused() && self.store_begin(&mut writer, span);
        writer.open.push(is_stored);
    }

    /// Ends the calling thread's innermost span. An end ignores the limits, so spans stay whole:
    /// a full buffer grows only by the ends and the amended fields of the spans that are open.
    #[inline]
    pub(super) fn end(&self, amended: Option<CpuSpan<'_>>) {
        if let Some(Ok(mut writer)) = self.writers.get().map(RefCell::try_borrow_mut)
            && let (Some(true), Some(buffer)) = (writer.open.pop(), &writer.buffer)
            && let (at, Some(mut buffer)) = (self.policy.now(), self.lock(buffer))
        {
            let kind = amended.map_or(StoredKind::End, |span| {
                StoredKind::AmendedEnd(span.id, span.callsite.index(), buffer.store_fields(span))
            });
            self.push(&mut buffer, StoredEvent { at, kind });
        }
    }

    #[inline]
    fn store_begin(&self, writer: &mut SpanWriter<P::Time>, span: CpuSpan<'_>) -> bool {
        if writer.buffer.is_none() {
            writer.buffer = self.add_thread(&writer.owner);
        }
        if let Some(mut buffer) = writer.buffer.as_deref().and_then(|b| self.lock(b))
            && buffer.used() < P::MAX_THREAD_BYTES
            && buffer.make_room(span.packed_fields.0.len())
        {
            let kind = StoredKind::Begin(span.id, span.callsite.index(), buffer.store_fields(span));
            let at = self.policy.now();
            self.push(&mut buffer, StoredEvent { at, kind });
            return true;
        }
        self.dropped.fetch_add(1, Relaxed);
        false
    }

    /// In a forked child, the reader that holds the lock is gone.
    #[inline]
    fn lock<'a, B>(&self, buffer: &'a Mutex<B>) -> Option<MutexGuard<'a, B>> {
        #[cold]
        fn wait<B>(buffer: &Mutex<B>, origin: Origin) -> Option<MutexGuard<'_, B>> {
            (!origin.is_inherited()).then(|| buffer.lock())
        }
        buffer.try_lock().or_else(|| wait(buffer, self.origin))
    }

    #[inline]
    fn push(&self, buffer: &mut Buffer<P::Time>, event: StoredEvent<P::Time>) {
        buffer.events.push_back(event);
        self.policy.event_added(buffer.events.len());
    }

    /// Each thread takes a first share of the budget, which also bounds the number of readers.
    #[cold]
    fn add_thread(&self, owner: &Weak<Thread>) -> Option<Arc<Mutex<Buffer<P::Time>>>> {
        let mut buffer = Buffer::new(&self.budget);
        let shared = buffer.make_room(0).then(|| Arc::new(Mutex::new(buffer)))?;
        let name = thread_name();
        self.new_readers.lock().push(SpanReader {
            thread: std::thread::current(),
            name,
            since: self.policy.now(),
            owner: owner.clone(),
            shared: shared.clone(),
            taken: Buffer::new(&self.budget),
            taken_bytes: 0,
        });
        if !self.origin.is_inherited() {
            self.policy.thread_added();
        }
        Some(shared)
    }
}

/// What a [`SpanReader`] yields. On one thread, begins and ends nest strictly.
pub(super) enum SpanEvent<'a, T> {
    Begin(T, CpuSpan<'a>),
    /// The innermost open span ends, with all of its fields again if any has changed.
    End(T, Option<CpuSpan<'a>>),
}

/// The output's end of one thread's buffer.
pub(super) struct SpanReader<T> {
    pub thread: Thread,
    /// What the thread was called when it got its buffer.
    pub name: Option<String>,
    /// When the thread got its buffer.
    pub since: T,
    owner: Weak<Thread>,
    /// The buffer that the thread appends to.
    shared: Arc<Mutex<Buffer<T>>>,
    /// The buffer that is being read, and how many bytes it held when it was taken.
    taken: Buffer<T>,
    taken_bytes: usize,
}

impl<T: Copy + Ord> SpanReader<T> {
    /// Removes the next event, unless it comes after `until`.
    pub(super) fn next(&mut self, until: T) -> Option<SpanEvent<'_, T>> {
        if self.taken.events.is_empty() {
            self.swap_buffers();
        }
        let StoredEvent { at, kind } = *self.taken.events.front().filter(|e| e.at <= until)?;
        self.taken.events.pop_front();
        let span = |id, callsite: CallsiteIndex, fields: Bytes| CpuSpan {
            id,
            callsite: callsite.callsite(),
            packed_fields: PackedFields(fields.of(&self.taken.field_bytes)),
        };
        Some(match kind {
            StoredKind::Begin(id, callsite, fields) => {
                SpanEvent::Begin(at, span(id, callsite, fields))
            }
            StoredKind::End => SpanEvent::End(at, None),
            StoredKind::AmendedEnd(id, callsite, fields) => {
                SpanEvent::End(at, Some(span(id, callsite, fields)))
            }
        })
    }

    fn swap_buffers(&mut self) {
        // A buffer that grew in one burst must not keep its share from other threads for ever.
        let is_oversized = self.taken.share > (16 * self.taken_bytes).max(64 * FIRST_SHARE);
        if is_oversized || self.taken.budget.load(Relaxed) < self.taken.share {
            self.taken = Buffer::new(&self.taken.budget);
        }
        self.taken.field_bytes.clear();
        let mut shared = self.shared.lock();
        if !shared.events.is_empty() {
            std::mem::swap(&mut *shared, &mut self.taken);
            self.taken_bytes = self.taken.used();
        }
    }

    /// Whether all events so far have been read.
    pub(super) fn is_idle(&self) -> bool {
        self.taken.events.is_empty() && self.shared.lock().events.is_empty()
    }

    /// Whether the thread has ended, and all its events have been read.
    pub(super) fn is_finished(&self) -> bool {
        // In this order, since a live thread may still add events and then end.
        self.owner.strong_count() == 0 && self.is_idle()
    }
}

impl<T> Drop for SpanReader<T> {
    fn drop(&mut self) {
        // A dead thread's writer stays in its slot, and must not keep a share of the budget there.
        *self.shared.lock() = Buffer::new(&self.taken.budget);
    }
}

/// A [`SpanEvent`] as a buffer holds it.
#[derive(Clone, Copy)]
struct StoredEvent<T> {
    at: T,
    kind: StoredKind,
}

/// The parts of a span stand in the variants themselves, so that the tag fits between them.
#[derive(Clone, Copy)]
enum StoredKind {
    Begin(SpanId, CallsiteIndex, Bytes),
    End,
    AmendedEnd(SpanId, CallsiteIndex, Bytes),
}

/// One thread's events in order. The buffer holds its share of the budget until it is dropped.
struct Buffer<T> {
    events: VecDeque<StoredEvent<T>>,
    field_bytes: Vec<u8>,
    share: usize,
    budget: Arc<AtomicUsize>,
}

impl<T> Buffer<T> {
    fn new(budget: &Arc<AtomicUsize>) -> Self {
        Self {
            events: VecDeque::new(),
            field_bytes: Vec::new(),
            share: 0,
            budget: budget.clone(),
        }
    }

    #[inline]
    fn store_fields(&mut self, span: CpuSpan<'_>) -> Bytes {
        Bytes::store(&mut self.field_bytes, span.packed_fields.0)
    }

    fn used(&self) -> usize {
        self.events.len() * size_of::<StoredEvent<T>>() + self.field_bytes.len()
    }

    /// Whether the begin and end of a span with this many bytes of fields fit in the budget.
    #[inline]
    fn make_room(&mut self, field_bytes: usize) -> bool {
        let needed = self.used() + 2 * size_of::<StoredEvent<T>>() + field_bytes;
        needed <= self.share || self.grow_share(needed.next_power_of_two().max(FIRST_SHARE))
    }

    #[cold]
    fn grow_share(&mut self, share: usize) -> bool {
        let take = |left: usize| left.checked_sub(share - self.share);
        let fits = self.budget.fetch_update(Relaxed, Relaxed, take).is_ok();
        if fits {
            self.share = share;
        }
        fits
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.budget.fetch_add(self.share, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct StoppedClock;

    impl BufferPolicy for StoppedClock {
        type Time = ();

        fn now(&self) {}
    }

    #[test]
    fn threads_that_follow_each_other_get_their_own_readers_and_give_the_budget_back() {
        let callsite = tracing::subscriber::with_default(tracing_subscriber::registry(), || {
            tracing::info_span!("job").metadata().unwrap()
        });
        let buffers = Arc::new(SpanBuffers::new(StoppedClock, FIRST_SHARE));
        for job in 0..20 {
            let span = CpuSpan {
                id: SpanId(job),
                callsite: crate::model::CallsiteInfo::of(callsite),
                packed_fields: PackedFields::default(),
            };
            let shared = buffers.clone();
            let worker = std::thread::spawn(move || shared.begin(span));
            let worker_id = worker.thread().id();
            worker.join().unwrap();

            let mut reader = buffers.take_new_readers().pop().expect("a reader");
            assert_eq!(reader.thread.id(), worker_id);
            assert!(!reader.is_finished());
            if job % 2 == 0 {
                let event = reader.next(());
                assert!(matches!(event, Some(SpanEvent::Begin((), read)) if read.id == span.id));
                assert!(reader.is_finished());
            }
        }
        assert_eq!(buffers.budget.load(Relaxed), FIRST_SHARE);
    }
}
