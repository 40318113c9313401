//! Attaches studies to the engine.

use std::sync::{Arc, Weak};

use ash::vk::{self, Handle};
use parking_lot::{Mutex, RwLock};

use super::device::{Handles, StudyDevice};
use super::query_pool::{OwnPools, Query};
use super::record::{StudyLog, StudyRecorder};
use super::rendering::RenderingFunctions;
use super::resolve::observe;
use crate::engine::device::{DeviceRequest, PhysicalDevice, RawDevice, chain};
use crate::engine::extension::{
    BeginInfo, DeviceExtension, Extension, NewDevice, RecordingExtension, Submit,
};
use crate::engine::log::{Timestamps, Tree};
use crate::engine::objects::NewObject;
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
            objects: new.objects.clone(),
            application_pools: RwLock::default(),
            own_pools: OwnPools::new(new.raw.clone()),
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
            return;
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
        }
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
            let queue = self.raw.queues[submit.queue].info();
            (link.events)
                .send_submission(submit.frame, || observe(&queue, submit, tree, timestamps));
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
            self.own_pools.destroy();
            self.profiling_lock.release(self.handles.device, usize::MAX);
        }
    }

    fn detach(&self) {
        self.end_study();
    }
}
