//! Attaches studies to the engine, and connects a running study to its device.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Weak};

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

use super::counters::ProfilingLock;
use super::objects::Objects;
use super::observed::StudyMessage;
use super::plan::{QuerySource, Schedule};
use super::query_pool::Query;
use super::record::{RenderingFunctions, StudyLog, StudyRecorder};
use super::resolve::observe;
use crate::engine::device::{DeviceRequest, PhysicalDevice, RawDevice, chain};
use crate::engine::extension::{
    BeginInfo, DeviceExtension, Extension, NewDevice, NewObject, RecordingExtension, Submit,
};
use crate::engine::frames::FrameBoundaries;
use crate::engine::log::{Timestamps, Tree};
use crate::model::QueueId;

type PerformanceFeatures<'a> = vk::PhysicalDevicePerformanceQueryFeaturesKHR<'a>;

/// The devices of one profiler, on which studies can run.
pub(crate) struct Studies {
    performance_queries: bool,
    /// Oldest first.
    devices: Mutex<Vec<Weak<StudyDevice>>>,
}

impl Studies {
    pub(crate) fn new(performance_queries: bool) -> Arc<Self> {
        Arc::new(Self {
            performance_queries,
            devices: Mutex::default(),
        })
    }

    /// The live device that has this queue, or else the oldest one.
    pub(super) fn device_of(&self, queue: Option<QueueId>) -> Option<Arc<StudyDevice>> {
        let devices = self.devices.lock().clone();
        let lacks_queue =
            |raw: &RawDevice| raw.queues.iter().all(|own| Some(own.info().id) != queue);
        (devices.iter().filter_map(Weak::upgrade))
            .filter(|device| device.raw.while_alive(|| ()).is_some())
            .min_by_key(|device| lacks_queue(&device.raw))
    }
}

impl Extension for Studies {
    fn request_features(&self, physical: &PhysicalDevice<'_>, request: &mut DeviceRequest<'_>) {
        request.add_base_feature(physical, "pipeline statistics", |features| {
            &mut features.pipeline_statistics_query
        });
        if self.performance_queries {
            request.add_feature::<PerformanceFeatures<'_>>(
                physical,
                "performance queries",
                ash::khr::performance_query::NAME,
                |features| &mut features.performance_counter_query_pools,
            );
        }
    }

    unsafe fn attach(self: Arc<Self>, new: &NewDevice<'_>) -> Arc<dyn DeviceExtension> {
        let (physical, instance) = (new.physical, new.physical.instance);
        let has_flag =
            |features: &PerformanceFeatures<'_>| features.performance_counter_query_pools != 0;
        // SAFETY: the caller promises a valid create info.
        let (enabled, rendering) =
            unsafe { (chain::find(new.info.p_next), RenderingFunctions::load(new)) };
        let device = Arc::new(StudyDevice {
            raw: new.raw.clone(),
            handles: Handles {
                instance: instance.next.handle(),
                physical: physical.handle,
                device: new.raw.device.handle(),
                get_instance_proc_addr: instance.get_proc_addr,
                get_device_proc_addr: instance.next.fp_v1_0().get_device_proc_addr,
                vendor_id: physical.properties.vendor_id,
                performance_query: (
                    physical.offers(ash::khr::performance_query::NAME)
                        && has_flag(&physical.features()),
                    enabled.is_some_and(has_flag),
                ),
            },
            rendering,
            objects: Objects::default(),
            application_pools: RwLock::default(),
            own_pools: Mutex::default(),
            profiling_lock: Arc::default(),
            claim: Mutex::default(),
            frames: new.frames.clone(),
            running: RwLock::default(),
        });
        let mut devices = self.devices.lock();
        devices.retain(|device| device.strong_count() > 0);
        devices.push(Arc::downgrade(&device));
        device
    }
}

/// What a counter library needs to find the device. The functions are the driver's own.
#[derive(Clone, Copy)]
pub(super) struct Handles {
    pub instance: vk::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: vk::Device,
    pub get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
    pub get_device_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub vendor_id: u32,
    /// Whether the device offers `VK_KHR_performance_query`, and whether it is enabled.
    pub performance_query: (bool, bool),
}

/// What studies keep for one device, whether or not one is running.
pub(super) struct StudyDevice {
    pub raw: Arc<RawDevice>,
    pub handles: Handles,
    pub rendering: Option<RenderingFunctions>,
    pub objects: Objects,
    /// The application's query pools of the types that a study uses too.
    pub application_pools: RwLock<FxHashSet<vk::QueryPool>>,
    /// The pools of studies that have not been destroyed yet.
    pub own_pools: Mutex<Vec<vk::QueryPool>>,
    pub profiling_lock: Arc<ProfilingLock>,
    /// The source of counter queries that is in use by recordings not yet submitted.
    pub claim: Mutex<Weak<Arc<dyn QuerySource>>>,
    frames: Arc<FrameBoundaries>,
    running: RwLock<Option<Arc<StudyLink>>>,
}

/// How a running study reaches the recorders, and how the resolver reaches the study.
struct StudyLink {
    schedule: Schedule,
    events: Sender<StudyMessage>,
}

impl StudyDevice {
    fn link(&self) -> Option<Arc<StudyLink>> {
        self.running.read().clone()
    }

    /// Tells the running study that the device is lost or destroyed.
    fn end_study(&self) {
        if let Some(link) = self.link() {
            // The study may just have ended.
            let _ = link.events.send(StudyMessage::DeviceGone);
        }
    }
}

/// Visits each of a submit's recordings that was made for a study.
fn visit_study_logs(submit: &Submit<'_>, mut visitor: impl FnMut(&StudyLog)) {
    // A study's recordings give no zones to frames, so a primary that runs one counts as untimed.
    for primary in submit
        .primaries
        .iter()
        .filter(|primary| primary.log.flags.untimed)
    {
        primary.visit(&mut |recording| {
            recording
                .log
                .extension_data()
                .into_iter()
                .for_each(&mut visitor);
        });
    }
}

impl DeviceExtension for StudyDevice {
    /// The plan is chosen before the driver begins the command buffer. So if the plan takes
    /// counters, the profiling lock is held by then, as VUID 03223 demands.
    fn begin_recording(self: Arc<Self>, info: &BeginInfo) -> Option<Box<dyn RecordingExtension>> {
        let plan = self.link()?.schedule.plan_for(self.frames.index())?;
        Some(Box::new(StudyRecorder::new(self, plan, info)))
    }

    unsafe fn object_created(&self, object: NewObject<'_>) {
        let NewObject::QueryPool(pool, info) = object else {
            // SAFETY: the caller promises a valid create info.
            return unsafe { self.objects.learn(object) };
        };
        if let vk::QueryType::PERFORMANCE_QUERY_KHR | vk::QueryType::PIPELINE_STATISTICS =
            info.query_type
        {
            self.application_pools.write().insert(pool);
        }
        if info.query_type == vk::QueryType::PERFORMANCE_QUERY_KHR {
            self.profiling_lock.leave_to_application();
        }
    }

    fn object_destroyed(&self, kind: vk::ObjectType, handle: u64) {
        if kind == vk::ObjectType::QUERY_POOL {
            self.application_pools
                .write()
                .remove(&vk::QueryPool::from_raw(handle));
        } else {
            self.objects.remove(kind, handle);
        }
    }

    fn object_named(&self, kind: vk::ObjectType, handle: u64, name: &str) {
        self.objects.rename(kind, handle, name);
    }

    fn before_submit(&self, submit: &Submit<'_>) {
        visit_study_logs(submit, |log| {
            let mut submits = log.submits.lock();
            if *submits > 0 {
                // The application has waited for the previous run, or it could not submit this one.
                log.segments
                    .iter()
                    .flat_map(|segment| &segment.query)
                    .for_each(Query::reset);
            }
            *submits += 1;
        });
    }

    fn after_submit(&self, submit: &Submit<'_>, accepted: bool) {
        if accepted {
            visit_study_logs(submit, |log| *log.claim.lock() = None);
        }
    }

    fn resolved(&self, submit: &Submit<'_>, tree: &Tree, timestamps: &Timestamps) {
        if let Some(link) = self.link() {
            let observed = observe(
                &self.raw.queues[submit.queue].info(),
                submit,
                tree,
                timestamps,
            );
            // The study may just have ended.
            let _ = link.events.send(StudyMessage::Submission {
                frame: submit.frame,
                observed,
            });
        }
    }

    fn device_lost(&self) {
        self.end_study();
    }

    unsafe fn destroy_objects(&self) {
        #[cfg(feature = "nvperf")]
        super::counters::release_device(self.handles.device);
        // SAFETY: the caller promises that the device exists, and that no work uses the pools.
        unsafe {
            for pool in self.own_pools.lock().drain(..) {
                self.raw.device.destroy_query_pool(pool, None);
            }
            self.profiling_lock.release(self.handles.device, usize::MAX);
        }
    }

    fn detach(&self) {
        self.end_study();
    }
}

/// While this lives, the device's frames are recorded for the study and described to it.
pub(super) struct RunningStudy {
    device: Arc<StudyDevice>,
    link: Arc<StudyLink>,
}

impl RunningStudy {
    /// `None` if the device has a study already.
    pub(super) fn start(
        device: &Arc<StudyDevice>,
        events: Sender<StudyMessage>,
        commands: bool,
    ) -> Option<Self> {
        let link = Arc::new(StudyLink {
            schedule: Schedule::new(commands),
            events,
        });
        Arc::ptr_eq(
            device.running.write().get_or_insert_with(|| link.clone()),
            &link,
        )
        .then_some(())?;
        let weak = Arc::downgrade(&link);
        device.frames.add_observer(Box::new(move |frame| {
            let event = StudyMessage::Frame {
                index: frame.index(),
                whole: !frame.0.overdue,
                untimed: frame.0.untimed,
            };
            weak.upgrade()
                .is_some_and(|link| link.events.send(event).is_ok())
        }));
        if device.raw.while_alive(|| ()).is_none() || device.raw.is_lost() {
            device.end_study();
        }
        Some(Self {
            device: device.clone(),
            link,
        })
    }

    pub(super) fn open_frame(&self) -> u64 {
        self.device.frames.index()
    }

    pub(super) fn schedule(&self) -> &Schedule {
        &self.link.schedule
    }
}

impl Drop for RunningStudy {
    fn drop(&mut self) {
        *self.device.running.write() = None;
        self.link.schedule.clear();
    }
}
