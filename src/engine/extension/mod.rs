//! The traits through which studies and crash reports attach to the engine.
//!
//! | Trait | One for each | Hears of |
//! |---|---|---|
//! | [`Extension`] | Profiler | The creation of a device, to which it may add features |
//! | [`DeviceExtension`] | Device | Objects, submits, results, loss and destruction |
//! | [`RecordingExtension`] | Recording that it asks for | Edges and render passes |

mod command;
mod place;
mod recording;

use std::ffi::CStr;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;

pub(crate) use self::command::Command;
pub(crate) use self::place::Place;
pub(crate) use self::recording::{
    BeginInfo, Edge, Needs, PassInfo, RecordingExtension, StartedZone, Usage, Writer,
};
use super::device::{DeviceRequest, ExtensionNames, Pages, PhysicalDevice, RawDevice};
use super::frames::FrameBoundaries;
use super::log::{Recording, RecordingPool, Timestamps, Tree};
use super::objects::{NewObject, Objects};
use super::time::HostClock;
use crate::model::LossReason;

/// A feature that is built on the engine, and that the engine knows nothing of.
pub(crate) trait Extension: Send + Sync {
    /// Adds what it needs to a device that is about to be created. The device may not get it.
    fn request_features(&self, physical: &PhysicalDevice<'_>, request: &mut DeviceRequest<'_>);

    /// Makes its part for a device that has just been created.
    ///
    /// # Safety
    ///
    /// The create info is valid.
    unsafe fn attach(self: Arc<Self>, device: &NewDevice<'_>) -> Arc<dyn DeviceExtension>;
}

/// A device that has just been created, and the parts of the engine that an extension may keep.
pub(crate) struct NewDevice<'a> {
    pub physical: &'a PhysicalDevice<'a>,
    /// What it was really created with.
    pub info: &'a vk::DeviceCreateInfo<'a>,
    /// The extensions that the application itself enabled.
    pub asked: &'a ExtensionNames,
    pub raw: &'a Arc<RawDevice>,
    pub pages: &'a Arc<Pages>,
    pub objects: &'a Arc<Objects>,
    pub recordings: &'a Arc<RecordingPool>,
    pub frames: &'a Arc<FrameBoundaries>,
    pub clock: &'a HostClock,
}

impl NewDevice<'_> {
    /// The driver's own function of this name, if the device has it.
    pub(crate) fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        let instance = &self.physical.instance.next;
        // SAFETY: the device has just been created from this instance.
        unsafe { instance.get_device_proc_addr(self.raw.device.handle(), name.as_ptr()) }
    }
}

/// One call of `vkQueueSubmit` that runs a recording which the profiler cares about.
#[derive(Clone, Copy)]
pub(crate) struct Submit<'a> {
    /// An index into [`RawDevice::queues`].
    pub queue: usize,
    pub frame: u64,
    pub submitted: Instant,
    pub primaries: &'a [Arc<Recording>],
    /// Why its timestamps cannot be trusted.
    pub failure: Option<LossReason>,
}

/// An extension's part for one device. Calls come on any thread. No lock of the engine is held,
/// except a queue's `submit_lock` during a submit.
#[allow(unused_variables, reason = "the names say what an implementation gets")]
pub(crate) trait DeviceExtension: Send + Sync {
    /// Called before the driver begins a command buffer. `None` leaves the recording alone.
    fn begin_recording(self: Arc<Self>, info: &BeginInfo) -> Option<Box<dyn RecordingExtension>>;

    /// # Safety
    ///
    /// The create info is valid.
    unsafe fn object_created(&self, object: NewObject<'_>) {}

    /// Called before the driver destroys the object, as it may reuse the handle at once.
    fn object_destroyed(&self, kind: vk::ObjectType, handle: u64) {}

    /// Called before the driver gets the work.
    fn before_submit(&self, submit: &Submit<'_>) {}

    /// Called once the driver has accepted the work, or refused it.
    fn after_submit(&self, submit: &Submit<'_>, accepted: bool) {}

    /// Called on the resolver's thread, once the work has completed or has been given up.
    fn resolved(&self, submit: &Submit<'_>, tree: &Tree, timestamps: &Timestamps) {}

    /// A call has met `VK_ERROR_DEVICE_LOST`, and returns after this. It may come many times.
    fn device_lost(&self) {}

    /// Destroys the extension's own Vulkan objects.
    ///
    /// # Safety
    ///
    /// The device is retired but still exists, and all of its work has completed.
    unsafe fn destroy_objects(&self) {}

    /// The last call: the application is done with the device.
    fn detach(&self) {}
}
