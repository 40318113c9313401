//! A device's queues and their families.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use parking_lot::Mutex;

use super::ffi::array;
use super::quirks::Quirks;
use crate::model::{QueueId, QueueInfo, QueueKind};

/// What the profiler may do on the queues of one family.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Family {
    pub flags: vk::QueueFlags,
    /// 0 where no timestamp may be written.
    pub timestamp_bits: u32,
    pub created_queues: u32,
}

impl Family {
    pub(crate) fn kind(self) -> QueueKind {
        let video = vk::QueueFlags::VIDEO_DECODE_KHR | vk::QueueFlags::VIDEO_ENCODE_KHR;
        [
            (vk::QueueFlags::GRAPHICS, QueueKind::Graphics),
            (vk::QueueFlags::COMPUTE, QueueKind::Compute),
            (video, QueueKind::Video),
            (vk::QueueFlags::OPTICAL_FLOW_NV, QueueKind::Other),
            (vk::QueueFlags::TRANSFER, QueueKind::Transfer),
        ]
        .into_iter()
        .find(|(flags, _)| self.flags.intersects(*flags))
        .map_or(QueueKind::Other, |(_, kind)| kind)
    }

    /// Whether its command buffers may copy and reset queries.
    pub(crate) fn runs_query_commands(self) -> bool {
        self.flags
            .intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
    }
}

/// One of the application's queues, and the name under which frames and reports show it.
pub(crate) struct RawQueue {
    pub handle: vk::Queue,
    pub flags: vk::DeviceQueueCreateFlags,
    pub family: Family,
    info: Mutex<Arc<QueueInfo>>,
    default_name: String,
}

impl RawQueue {
    /// Fetches every queue of a device. Their default names start with `device_name`.
    ///
    /// # Safety
    ///
    /// The device was created from `info`, and has these families.
    pub(super) unsafe fn all(
        device: &ash::Device,
        info: &vk::DeviceCreateInfo<'_>,
        families: &[Family],
        (physical_name, device_name): (&str, &str),
        quirks: Quirks,
    ) -> Vec<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let mut queues = Vec::<Self>::new();
        // SAFETY: as the caller promises.
        for request in unsafe { array(info.p_queue_create_infos, info.queue_create_info_count) } {
            let family = families[request.queue_family_index as usize];
            let kind = family.kind();
            for index in 0..request.queue_count {
                let name = match queues
                    .iter()
                    .filter(|queue| queue.family.kind() == kind)
                    .count()
                {
                    0 => format!("{device_name} {kind}"),
                    earlier => format!("{device_name} {kind} {}", earlier + 1),
                };
                let info = QueueInfo {
                    id: QueueId(NEXT_ID.fetch_add(1, Ordering::Relaxed)),
                    name: name.as_str().into(),
                    device: physical_name.into(),
                    kind,
                    family: request.queue_family_index,
                    wrong_times: quirks.wrong_times,
                };
                queues.push(Self {
                    // SAFETY: the device was created with this queue.
                    handle: unsafe { get_queue(device, request, index) },
                    flags: request.flags,
                    family,
                    info: Mutex::new(Arc::new(info)),
                    default_name: name,
                });
            }
        }
        queues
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
        Arc::make_mut(&mut self.info.lock()).name = name.into();
    }
}

unsafe fn get_queue(
    device: &ash::Device,
    request: &vk::DeviceQueueCreateInfo<'_>,
    index: u32,
) -> vk::Queue {
    let family = request.queue_family_index;
    let info = vk::DeviceQueueInfo2::default()
        .flags(request.flags)
        .queue_family_index(family)
        .queue_index(index);
    // SAFETY: the caller promises the queue. Only Vulkan 1.1 and later have flags for one.
    unsafe {
        if request.flags.is_empty() {
            device.get_device_queue(family, index)
        } else {
            device.get_device_queue2(&info)
        }
    }
}
