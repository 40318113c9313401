//! What the recorders of one device share.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock, Weak};

use ash::vk;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::assembly::Pipelines;
use super::objects::Objects;
use super::probe::{Event, Meter, Schedule};
use super::{Log, Recorded, Recording};
use crate::engine::device::Gpu;
use crate::engine::shared::ProfilerShared;

pub(crate) const TABLE_LEN: usize = 256;

/// The driver's function for each wrapped command, in the order of `watch`'s table.
pub(crate) type NextTable = [vk::PFN_vkVoidFunction; TABLE_LEN];

/// Bounds the memory that waits in empty recordings.
const MAX_SPARE_BYTES: usize = 128 << 20;

pub(crate) struct Device {
    pub profiler: Arc<ProfilerShared>,
    pub gpu: Arc<Gpu>,
    pub next: Arc<NextTable>,
    pub pipelines: Pipelines,
    pub objects: Objects,
    /// The application's pools of the types that a study uses too.
    pub query_pools: RwLock<FxHashMap<vk::QueryPool, vk::QueryType>>,
    study: Mutex<Option<Arc<StudyLink>>>,
    has_study: AtomicBool,
    on_loss: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// The counter meter of the recordings that have not run yet.
    pub(super) claim: Mutex<Weak<Arc<dyn Meter>>>,
    /// The view mask of each subpass.
    pub render_passes: RwLock<FxHashMap<vk::RenderPass, SmallVec<[u32; 4]>>>,
    spares: Mutex<Spares>,
}

/// How a running study reaches the recorders, and the resolver reaches it.
pub(crate) struct StudyLink {
    pub schedule: Schedule,
    pub events: Sender<Event>,
}

/// Empty recordings by the logarithm of their capacity, so that large ones go to large users.
#[derive(Default)]
struct Spares {
    by_size: [Vec<Arc<Recording>>; 32],
    bytes: usize,
}

fn size_class(zones: usize) -> usize {
    zones.max(1).ilog2().min(31) as usize
}

fn footprint(log: &Log) -> usize {
    size_of::<Recording>() + log.zones.capacity() * size_of::<Recorded>() + log.bytes.capacity()
}

impl Device {
    pub(crate) fn new(profiler: Arc<ProfilerShared>, gpu: Arc<Gpu>, next: Arc<NextTable>) -> Self {
        Self {
            profiler,
            gpu,
            next,
            pipelines: Pipelines::default(),
            objects: Objects::default(),
            query_pools: RwLock::default(),
            study: Mutex::default(),
            has_study: AtomicBool::new(false),
            on_loss: OnceLock::new(),
            claim: Mutex::default(),
            render_passes: RwLock::default(),
            spares: Mutex::default(),
        }
    }

    pub(crate) fn study(&self) -> Option<Arc<StudyLink>> {
        self.has_study
            .load(Ordering::Acquire)
            .then(|| self.study.lock().clone())
            .flatten()
    }

    /// Returns `false` if the device has a study already.
    pub(crate) fn set_study(&self, link: &Arc<StudyLink>) -> bool {
        let mut study = self.study.lock();
        self.has_study.store(true, Ordering::Release);
        Arc::ptr_eq(study.get_or_insert_with(|| link.clone()), link)
    }

    pub(crate) fn clear_study(&self) {
        let mut study = self.study.lock();
        self.has_study.store(false, Ordering::Release);
        *study = None;
    }

    /// Tells the running study that the device is lost or destroyed.
    pub(crate) fn end_study(&self) {
        if let Some(study) = self.study() {
            // It may just have ended.
            let _ = study.events.send(Event::DeviceGone);
        }
    }

    pub(crate) fn on_loss(&self, report: Box<dyn Fn() + Send + Sync>) {
        self.on_loss.get_or_init(|| report);
    }

    /// A call has met `VK_ERROR_DEVICE_LOST`. Returns once that has been reported.
    #[cold]
    pub(crate) fn note_loss(&self) {
        self.gpu.set_lost();
        self.end_study();
        self.on_loss.get().into_iter().for_each(|report| report());
    }

    /// An empty recording that nothing else refers to.
    pub(super) fn spare_recording(&self, expected_zones: usize) -> Arc<Recording> {
        let mut spares = self.spares.lock();
        let (smaller, larger) = spares.by_size.split_at_mut(size_class(expected_zones));
        let spare = larger
            .iter_mut()
            .chain(smaller.iter_mut().rev())
            .find_map(Vec::pop);
        spares.bytes -= spare.as_ref().map_or(0, |spare| footprint(&spare.log));
        drop(spares);
        spare.unwrap_or_else(|| {
            Arc::new(Recording {
                log: Log::default(),
                host_run: Mutex::default(),
                has_run: AtomicBool::new(false),
                gpu: self.gpu.clone(),
            })
        })
    }

    /// Lets go of a recording. Its last holder gives back the queries and keeps the buffers.
    pub(crate) fn recycle(&self, mut recording: Arc<Recording>) {
        let Some(Recording {
            log,
            host_run,
            has_run,
            ..
        }) = Arc::get_mut(&mut recording)
        else {
            return;
        };
        log.give_back(&self.gpu);
        for call in log.calls.drain(..) {
            self.recycle(call.recording);
        }
        log.clear();
        (*host_run, *has_run) = Default::default();

        let (class, bytes) = (size_class(log.zones.capacity()), footprint(log));
        let mut spares = self.spares.lock();
        if spares.bytes + bytes <= MAX_SPARE_BYTES {
            spares.bytes += bytes;
            spares.by_size[class].push(recording);
        }
    }
}
