//! A finished recording, and the pool in which empty ones keep their memory.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;

use super::Log;
use super::budget::{Share, footprint};
use crate::engine::device::{CopyKey, QueryPools};
use crate::engine::prefetch;

/// Bounds the memory that waits in empty recordings.
const MAX_SPARE_BYTES: usize = 128 << 20;

/// What the host knows of a reusable recording's queries between its runs.
#[derive(Debug, Default)]
pub(crate) struct HostRun {
    /// Counts the runs. If it has moved on when a run is read, a later run has overwritten the
    /// results.
    pub number: u64,
    /// Its last run left results in the queries, which the host must reset.
    pub needs_reset: bool,
    /// Its last run went to the driver without our commands, so nothing has reset the queries.
    pub ran_unprepared: bool,
    /// Finds the command buffers that copied its earlier runs.
    pub copy_key: Option<CopyKey>,
}

/// A finished recording, shared by its command buffer and the submissions that run it.
///
/// Its queries return to the device when the last of those lets go.
pub(crate) struct Recording {
    pub log: Log,
    pub host_run: Mutex<HostRun>,
    /// Whether the resolver has seen a run of it.
    pub has_run: AtomicBool,
    queries: Arc<QueryPools>,
    share: Share,
}

impl Recording {
    /// Counts its memory against the device's bound, once its log is whole.
    pub(crate) fn finish(&mut self) {
        self.share.take(&mut self.log);
    }

    /// Visits this recording, and then each secondary that it runs, in order.
    pub(crate) fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Self)) {
        visitor(self);
        for call in &self.log.calls {
            call.visit(visitor);
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        self.log.slots.give_back(&self.queries);
    }
}

/// Keeps one device's empty recordings, so that a warm frame allocates nothing.
pub(crate) struct RecordingPool {
    queries: Arc<QueryPools>,
    spares: Mutex<Spares>,
    budget: Share,
}

/// Empty recordings by the logarithm of their capacity, so that large ones go to large users.
#[derive(Default)]
struct Spares {
    by_size: [Vec<Arc<Recording>>; 32],
    bytes: usize,
}

fn size_class(events: usize) -> usize {
    events.max(1).ilog2().min(31) as usize
}

impl RecordingPool {
    pub(crate) fn new(queries: Arc<QueryPools>) -> Self {
        Self {
            queries,
            spares: Mutex::default(),
            budget: Share::default(),
        }
    }

    /// An empty recording that nothing else refers to.
    pub(crate) fn take(&self, expected_events: usize) -> Arc<Recording> {
        let mut spares = self.spares.lock();
        let (smaller, larger) = spares.by_size.split_at_mut(size_class(expected_events));
        let mut classes = larger.iter_mut().chain(smaller.iter_mut().rev());
        let spare = classes.find(|class| !class.is_empty()).and_then(|class| {
            let spare = class.pop();
            if let Some(next) = class.last() {
                prefetch::whole(Arc::as_ptr(next));
            }
            spare
        });
        spares.bytes -= spare.as_ref().map_or(0, |spare| footprint(&spare.log));
        drop(spares);
        spare.unwrap_or_else(|| {
            Arc::new(Recording {
                log: Log::default(),
                host_run: Mutex::default(),
                has_run: AtomicBool::new(false),
                queries: self.queries.clone(),
                share: self.budget.sibling(),
            })
        })
    }

    /// Lets go of a recording. If this was its last holder, it is emptied and kept.
    pub(crate) fn recycle(&self, mut recording: Arc<Recording>) {
        let Some(Recording {
            log,
            host_run,
            has_run,
            share,
            ..
        }) = Arc::get_mut(&mut recording)
        else {
            return;
        };
        log.slots.give_back(&self.queries);
        for call in log.calls.drain(..) {
            self.recycle(call);
        }
        log.clear();
        share.give_back();
        (*host_run, *has_run) = Default::default();

        let (class, bytes) = (size_class(log.events.capacity()), footprint(log));
        let mut spares = self.spares.lock();
        if spares.bytes + bytes <= MAX_SPARE_BYTES {
            spares.bytes += bytes;
            spares.by_size[class].push(recording);
        }
    }
}
