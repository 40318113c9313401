//! One queue, and its submissions in flight.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;

use super::traced::Trace;
use crate::engine::device::{Completion, Family, Helpers, Page, Signal};
use crate::engine::record::{Device, Recording};
use crate::engine::time::Wakeup;
use crate::model::{LossReason, QueueId, QueueInfo};

/// Of `VK_KHR_internally_synchronized_queues`, which is newer than `ash`.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags =
    vk::DeviceQueueCreateFlags::from_raw(0b100);

/// Where the results of one run of a reusable recording are.
#[derive(Clone, Copy, Debug)]
pub(super) enum Source {
    /// In the submission's pages, from this one on.
    Pages(usize),
    /// In its queries, for as long as this run is the latest.
    Queries { run: u64 },
}

/// What one submission runs and has borrowed. It is reused, to keep its buffers.
#[derive(Default)]
pub(super) struct Load {
    pub primaries: Vec<Arc<Recording>>,
    /// For each reusable recording that has queries, in the order of `Recording::visit`.
    pub sources: Vec<Source>,
    pub pages: Vec<Page>,
    pub helpers: Vec<vk::CommandBuffer>,
    /// Whether it runs a recording that has run before.
    pub repeats: bool,
    /// Why its results cannot be trusted.
    pub failure: Option<LossReason>,
}

pub(super) struct InFlight {
    pub frame: u64,
    pub submitted: Instant,
    pub signal: Signal,
    pub load: Load,
}

/// Only the thread inside the queue's submit holds this across a Vulkan call.
pub(super) struct Supplies {
    pub completion: Completion,
    pub helpers: Helpers,
    pub loads: Vec<Load>,
    /// Submitted with no signal, so they are kept until the device is destroyed.
    pub stranded: Vec<Load>,
}

pub(crate) struct Lane {
    pub handle: vk::Queue,
    /// Present if threads may submit at once. Our signals must reach the queue in their order.
    pub turn: Option<Mutex<()>>,
    /// Present if breadcrumbs are on.
    pub(super) trace: Option<Trace>,
    pub(super) device: Arc<Device>,
    pub(super) family: Family,
    pub(super) resolver: Arc<Wakeup>,
    pub(super) supplies: Mutex<Supplies>,
    pub(super) in_flight: Mutex<VecDeque<InFlight>>,
    info: Mutex<Arc<QueueInfo>>,
    default_name: String,
}

impl Lane {
    pub(crate) fn new(
        device: Arc<Device>,
        [resolver, watchdog]: [Arc<Wakeup>; 2],
        handle: vk::Queue,
        (family, flags): (u32, vk::DeviceQueueCreateFlags),
        name: String,
    ) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let info = QueueInfo {
            id: QueueId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
            name: name.clone(),
            device: device.gpu.support.name.as_str().into(),
            kind: device.gpu.family(family).kind(),
            family,
        };
        Self {
            handle,
            turn: flags.contains(INTERNALLY_SYNCHRONIZED).then(Mutex::default),
            trace: device.profiler.options.breadcrumbs.as_ref().map(|_| Trace {
                watchdog,
                submissions: Mutex::default(),
            }),
            family: device.gpu.family(family),
            device,
            resolver,
            supplies: Mutex::new(Supplies {
                completion: Completion::default(),
                helpers: Helpers::new(family),
                loads: Vec::new(),
                stranded: Vec::new(),
            }),
            in_flight: Mutex::default(),
            info: Mutex::new(Arc::new(info)),
            default_name: name,
        }
    }

    pub(crate) fn info(&self) -> Arc<QueueInfo> {
        self.info.lock().clone()
    }

    /// Sets the queue's debug name. An empty one removes it.
    pub(crate) fn rename(&self, name: &str) {
        let name = if name.is_empty() {
            &self.default_name
        } else {
            name
        };
        name.clone_into(&mut Arc::make_mut(&mut self.info.lock()).name);
    }

    /// Takes back what a submission borrowed, once it has completed or if it never ran.
    pub(super) fn give_back(&self, mut load: Load, signal: Option<Signal>) {
        for primary in load.primaries.drain(..) {
            self.device.recycle(primary);
        }
        self.device.gpu.give_back_pages(&mut load.pages);
        load.sources.clear();
        load.failure = None;
        load.repeats = false;

        let mut supplies = self.supplies.lock();
        load.helpers
            .drain(..)
            .for_each(|helper| supplies.helpers.give_back(helper));
        signal
            .into_iter()
            .for_each(|signal| supplies.completion.give_back(signal));
        supplies.loads.push(load);
    }

    /// Counts all of a submission's zones as lost, and returns their number.
    pub(super) fn lose(&self, load: &Load, reason: LossReason) -> u64 {
        let mut lost = 0;
        for primary in &load.primaries {
            primary.visit(&mut |recording| {
                for zone in recording
                    .log
                    .zones
                    .iter()
                    .filter(|zone| zone.is_real() && !recording.log.traits.silent)
                {
                    self.device
                        .profiler
                        .health
                        .record_loss(reason, zone.callsite, 1);
                    lost += 1;
                }
            });
        }
        lost
    }

    /// Drops the recordings that the lane still holds, and hands over its Vulkan objects.
    pub(crate) fn dismantle(&self) -> (Completion, Helpers) {
        self.in_flight.lock().clear();
        self.trace
            .iter()
            .for_each(|trace| trace.submissions.lock().clear());
        let mut supplies = self.supplies.lock();
        supplies.stranded.clear();
        let helpers = std::mem::replace(&mut supplies.helpers, Helpers::new(0));
        (std::mem::take(&mut supplies.completion), helpers)
    }
}
