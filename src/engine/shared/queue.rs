//! One queue's submissions in flight, and the resources that they borrow.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::engine::device::{
    Completion, CopyCache, CopyParts, InternalCommandBuffers, Pages, RawDevice, RawQueue,
    ResultCopy, Signal,
};
use crate::engine::gaps::{Point, Waits};
use crate::engine::log::Recording;
use crate::model::LossReason;

/// The queue flag of `VK_KHR_internally_synchronized_queues`, which is newer than `ash`.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags =
    vk::DeviceQueueCreateFlags::from_raw(0b100);

/// Where the results of one run of a reusable recording are.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ResultSource {
    /// In the pages of one of the submission's copies, from `first` on.
    Pages { copy: usize, first: usize },
    /// In its queries, for as long as this run is the latest.
    Queries { run: u64 },
}

/// One batch of a submission.
#[derive(Debug, Default)]
pub(crate) struct SubmittedBatch {
    /// How many of the submission's primaries are its own.
    pub primaries: usize,
    pub waits: Waits,
    pub signals: SmallVec<[Point; 2]>,
    /// Whether it has work that is not timed, and whether such work runs just before it.
    pub has_untimed: bool,
    pub follows_untimed: bool,
}

/// What one submission runs and has borrowed. It is reused, so that its vectors keep their memory.
#[derive(Default)]
pub(crate) struct SubmitResources {
    pub primaries: Vec<Arc<Recording>>,
    pub batches: Vec<SubmittedBatch>,
    /// For each reusable recording that has queries, in the order of `Recording::visit`.
    pub sources: Vec<ResultSource>,
    pub copies: Vec<ResultCopy>,
    pub internal_buffers: Vec<vk::CommandBuffer>,
    /// Whether it runs a recording that has run before.
    pub repeats: bool,
    /// Why its results cannot be trusted.
    pub failure: Option<LossReason>,
}

impl SubmitResources {
    /// How many command buffers its frame lacks if it is lost.
    pub(crate) fn timed_primaries(&self) -> u64 {
        let primaries = self.primaries.iter();
        primaries
            .filter(|primary| primary.log.flags.is_timed_primary)
            .count() as u64
    }
}

/// A submission that the driver has accepted, and that the resolver has not yet seen complete.
pub(crate) struct InFlight {
    pub frame: u64,
    /// Whether that frame waits for it. It does not for one that has only semaphores.
    pub is_awaited: bool,
    pub submitted: Instant,
    pub signal: Signal,
    pub resources: SubmitResources,
}

/// What one queue lends to its submissions.
pub(crate) struct ResourcePool {
    pub completion: Completion,
    pub internal_buffers: InternalCommandBuffers,
    pub copies: CopyCache,
    pub spare: Vec<SubmitResources>,
    /// Submissions whose completion we will never learn of. Their queries may be pending, so they
    /// are kept until the device is destroyed.
    pub stranded: Vec<SubmitResources>,
}

/// The profiler's state for one of the application's queues.
pub(crate) struct QueueState {
    /// Present if threads may submit at once. It makes our signals reach the queue in their order.
    pub submit_lock: Option<Mutex<()>>,
    /// Only a thread that is inside the queue's submit holds this across a Vulkan call. It is
    /// taken before the lock of [`Pages`].
    pub resource_pool: Mutex<ResourcePool>,
    pub in_flight: Mutex<VecDeque<InFlight>>,
    /// Whether its latest work is unknown to the resolver. Only its submits use this.
    pub ran_untimed: AtomicBool,
}

impl QueueState {
    pub(super) fn new(raw: &RawQueue) -> Self {
        Self {
            submit_lock: raw
                .flags
                .contains(INTERNALLY_SYNCHRONIZED)
                .then(Mutex::default),
            resource_pool: Mutex::new(ResourcePool {
                completion: Completion::default(),
                internal_buffers: InternalCommandBuffers::new(raw.info().family),
                copies: CopyCache::default(),
                spare: Vec::new(),
                stranded: Vec::new(),
            }),
            in_flight: Mutex::default(),
            ran_untimed: AtomicBool::new(false),
        }
    }

    /// Takes back resources that hold no recording any more.
    pub(super) fn give_back(
        &self,
        pages: &Pages,
        mut resources: SubmitResources,
        signal: Option<Signal>,
    ) {
        resources.batches.clear();
        resources.sources.clear();
        resources.failure = None;
        resources.repeats = false;
        // The next run of a copy must not find this run's results.
        for copy in &mut resources.copies {
            pages.clear(&mut copy.pages);
        }

        let pool = &mut *self.resource_pool.lock();
        for copy in resources.copies.drain(..) {
            let buffers = &mut pool.internal_buffers;
            pool.copies.give_back(copy, CopyParts { buffers, pages });
        }
        for buffer in resources.internal_buffers.drain(..) {
            pool.internal_buffers.give_back(buffer);
        }
        if let Some(signal) = signal {
            pool.completion.give_back(signal);
        }
        pool.spare.push(resources);
    }

    pub(crate) fn strand(&self, resources: SubmitResources) {
        self.resource_pool.lock().stranded.push(resources);
    }

    /// # Safety
    ///
    /// The queue is `raw`'s, its work has completed, and nothing uses it afterwards.
    pub(super) unsafe fn destroy(&self, raw: &RawDevice) {
        self.in_flight.lock().clear();
        let mut pool = self.resource_pool.lock();
        pool.stranded.clear();
        pool.copies = CopyCache::default();
        // SAFETY: as the caller promises.
        unsafe {
            pool.completion.destroy(raw);
            pool.internal_buffers.destroy(raw);
        }
    }
}
