//! All the state of one watched device.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::thread::ThreadId;
use std::time::Instant;

use ash::vk;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::heaps::Heaps;
use super::{Pipelines, ProfilerShared, QueueState, SubmitResources};
use crate::engine::device::{ExtensionNames, Pages, PhysicalDevice, QueryPools, RawDevice, Signal};
use crate::engine::extension::{DeviceExtension, Extension, NewDevice};
use crate::engine::gaps::Semaphore;
use crate::engine::log::{Node, Recording, RecordingPool, Tree};
use crate::engine::objects::Objects;
use crate::engine::options::AutoZones;
use crate::engine::time::Wakeup;
use crate::model::LossReason;

/// The most commands that can have a wrapper.
pub(crate) const TABLE_LEN: usize = 256;

/// The driver's function for each wrapped command, in the order of `intercept`'s table.
pub(crate) type NextTable = [vk::PFN_vkVoidFunction; TABLE_LEN];

/// One of the application's command pools.
pub(crate) struct CommandPool {
    pub family: u32,
    pub protected: bool,
    /// The application's exclusive access to the pool keeps this lock uncontended.
    pub buffers: Mutex<FxHashSet<vk::CommandBuffer>>,
}

/// One of the application's shader modules.
pub(crate) struct ShaderModule {
    /// Its debug name, or nothing.
    pub name: String,
    pub bytes: usize,
}

/// How `vkDestroyDevice` stops the resolver's thread.
#[derive(Default)]
pub(crate) struct ResolverControl {
    pub wakeup: Arc<Wakeup>,
    /// Once this is set, the thread ends when no work is left, and gives up on work at this time.
    pub give_up_at: OnceLock<Instant>,
    pub thread: OnceLock<ThreadId>,
}

/// All that the profiler keeps for one `VkDevice`, from its creation to its destruction.
pub(crate) struct DeviceState {
    pub profiler: Arc<ProfilerShared>,
    pub raw: Arc<RawDevice>,
    pub next: Arc<NextTable>,
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub extensions: Vec<Arc<dyn DeviceExtension>>,

    // The profiler's own resources.
    pub queries: Arc<QueryPools>,
    pub pages: Arc<Pages>,
    pub recordings: Arc<RecordingPool>,
    /// In the order of [`RawDevice::queues`].
    pub queues: Vec<QueueState>,
    pub resolver: ResolverControl,

    // What is known of the application's objects.
    pub command_pools: RwLock<FxHashMap<vk::CommandPool, Arc<CommandPool>>>,
    pub objects: Arc<Objects>,
    pub has_debug_names: AtomicBool,
    pub pipelines: Pipelines,
    pub shader_modules: RwLock<FxHashMap<vk::ShaderModule, ShaderModule>>,
    pub heaps: Heaps,
    /// The view mask of each subpass.
    pub render_passes: RwLock<FxHashMap<vk::RenderPass, SmallVec<[u32; 4]>>>,
    pub performance_query_pools: RwLock<FxHashSet<vk::QueryPool>>,
    pub semaphores: RwLock<FxHashMap<vk::Semaphore, Arc<Semaphore>>>,
}

impl DeviceState {
    /// # Safety
    ///
    /// `raw` was made from `physical` and `info`, and `destroy_objects` is called in the end.
    pub(crate) unsafe fn new(
        profiler: &Arc<ProfilerShared>,
        physical: &PhysicalDevice<'_>,
        info: &vk::DeviceCreateInfo<'_>,
        asked: &ExtensionNames,
        raw: RawDevice,
        next: NextTable,
    ) -> Self {
        let raw = Arc::new(raw);
        let queries = Arc::new(QueryPools::new(raw.clone(), profiler.options.max_queries));
        let pages = Arc::new(Pages::new(raw.clone()));
        let recordings = Arc::new(RecordingPool::new(queries.clone()));
        let objects = Arc::new(Objects::new(profiler.options.auto_zones != AutoZones::Off));
        let device = NewDevice {
            physical,
            info,
            asked,
            raw: &raw,
            pages: &pages,
            objects: &objects,
            recordings: &recordings,
            frames: &profiler.frames,
            clock: &profiler.options.clock,
        };
        // SAFETY: as the caller promises.
        let attach = |extension: &Arc<dyn Extension>| unsafe { extension.clone().attach(&device) };
        Self {
            extensions: profiler.extensions.iter().map(attach).collect(),
            queues: raw.queues.iter().map(QueueState::new).collect(),
            profiler: profiler.clone(),
            next: Arc::new(next),
            get_proc_addr: physical.instance.next.fp_v1_0().get_device_proc_addr,
            heaps: Heaps::new(&raw, &profiler.hooks),
            raw,
            queries,
            pages,
            recordings,
            resolver: ResolverControl::default(),
            command_pools: RwLock::default(),
            objects,
            has_debug_names: AtomicBool::new(false),
            pipelines: Pipelines::default(),
            shader_modules: RwLock::default(),
            render_passes: RwLock::default(),
            performance_query_pools: RwLock::default(),
            semaphores: RwLock::default(),
        }
    }

    pub(crate) fn queue_index(&self, handle: vk::Queue) -> Option<usize> {
        self.raw
            .queues
            .iter()
            .position(|queue| queue.handle == handle)
    }

    pub(crate) fn semaphore(&self, handle: vk::Semaphore) -> Option<Arc<Semaphore>> {
        self.semaphores.read().get(&handle).cloned()
    }

    /// Runs our part of one of the application's calls. `None` if it panicked.
    #[inline]
    pub(crate) fn guard<R>(&self, run: impl FnOnce() -> R) -> Option<R> {
        self.raw.health.guard("a wrapper", run)
    }

    /// Tells each extension of something. If one panics, the others are still told.
    pub(crate) fn tell_extensions(&self, tell: impl Fn(&dyn DeviceExtension)) {
        for extension in &self.extensions {
            self.raw.health.guard("an extension", || {
                self.raw.health.fail_point("tell");
                tell(&**extension);
            });
        }
    }

    /// Looks at what the driver answered the application, and passes it on.
    pub(crate) fn observe(&self, result: vk::Result) -> vk::Result {
        // One of our own calls may have met the loss first.
        if result == vk::Result::ERROR_DEVICE_LOST || self.raw.is_lost() {
            self.report_loss();
        }
        result
    }

    /// A call has met `VK_ERROR_DEVICE_LOST`. Returns once the extensions have reported that.
    #[cold]
    pub(crate) fn report_loss(&self) {
        self.raw.set_lost();
        self.tell_extensions(|extension| extension.device_lost());
    }

    /// Counts all of a submission's zones as lost, and returns their number.
    ///
    /// This is the fallback after a panic, so it survives one in reading the same logs.
    pub(crate) fn record_loss(&self, resources: &SubmitResources, reason: LossReason) -> u64 {
        let health = &self.raw.health;
        let callsites = health.guard("counting lost zones", || {
            health.fail_point("tree");
            let tree = Tree::of(resources.primaries.iter().map(|primary| &primary.log));
            let shown = |node: &&Node| node.repeats.is_none() && !tree.runs[node.run].silent;
            Vec::from_iter(tree.nodes.iter().filter(shown).map(|node| node.callsite))
        });
        if let Some(callsites) = callsites {
            for &callsite in &callsites {
                health.record_loss(reason, callsite, 1);
            }
            return callsites.len() as u64;
        }
        // The logs cannot be interpreted, so a span counts once for each recording that it is in.
        let mut zones = 0;
        for primary in &resources.primaries {
            primary.visit(&mut |Recording { log, .. }| {
                if !log.flags.silent {
                    zones += u64::from(log.zones);
                }
            });
        }
        health.record_loss(reason, None, zones);
        zones
    }

    /// Takes back what a submission borrowed, once it has completed or if it never ran.
    pub(crate) fn give_back(
        &self,
        queue: usize,
        mut resources: SubmitResources,
        signal: Option<Signal>,
    ) {
        for primary in resources.primaries.drain(..) {
            self.recordings.recycle(primary);
        }
        self.queues[queue].give_back(&self.pages, resources, signal);
    }

    /// Destroys every Vulkan object of the profiler's.
    ///
    /// # Safety
    ///
    /// The device is retired but still exists, its work has completed, and the resolver has ended.
    pub(crate) unsafe fn destroy_objects(&self) {
        // SAFETY: as the caller promises.
        unsafe {
            self.tell_extensions(|extension| extension.destroy_objects());
            self.queues
                .iter()
                .for_each(|queue| queue.destroy(&self.raw));
            self.queries.destroy();
            self.pages.destroy();
        }
    }
}
