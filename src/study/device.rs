//! What studies keep for a device, and how a running study is connected to it.

use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashSet;

use super::inbox::{StudyMessage, StudySender};
use super::plan::{QuerySource, Schedule};
use super::profiling_lock::ProfilingLock;
use super::query_pool::OwnPools;
use super::rendering::RenderingFunctions;
use crate::engine::device::RawDevice;
use crate::engine::frames::FrameBoundaries;
use crate::engine::objects::Objects;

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
    pub objects: Arc<Objects>,
    /// The application's query pools of the types that a study uses too.
    pub application_pools: RwLock<FxHashSet<vk::QueryPool>>,
    pub own_pools: Arc<OwnPools>,
    pub profiling_lock: Arc<ProfilingLock>,
    /// The source of counter queries that is in use by recordings not yet submitted.
    pub claim: Mutex<Weak<Arc<dyn QuerySource>>>,
    pub frames: Arc<FrameBoundaries>,
    pub running: RwLock<Option<Arc<StudyLink>>>,
}

/// How a running study reaches the recorders, and how the resolver reaches the study.
pub(super) struct StudyLink {
    pub schedule: Schedule,
    pub events: StudySender,
}

impl StudyDevice {
    pub(super) fn link(&self) -> Option<Arc<StudyLink>> {
        self.running.read().clone()
    }

    /// Tells the running study that the device is lost or destroyed.
    pub(super) fn end_study(&self) {
        if let Some(link) = self.link() {
            // The study may just have ended.
            link.events.send(StudyMessage::DeviceGone);
        }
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
        events: StudySender,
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
            weak.upgrade().is_some_and(|link| link.events.send(event))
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
