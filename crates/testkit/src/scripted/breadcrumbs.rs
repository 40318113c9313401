//! Buffer markers, checkpoints and fault descriptions, and ways to hang and to die.

use std::ffi::CStr;

use ash::vk;

use super::buffers::CommandBuffer;
use super::commands::{Op, record};
use super::state::{Handle, Out, Outcome, Stop, enumerate, known};
use super::{Commands, Driver};
use crate::wait_until;

/// What `VK_EXT_device_fault` says about every loss.
pub const FAULT: &CStr = c"a scripted page fault";
pub const FAULT_ADDRESS: u64 = 0xdead_b000;
pub const VENDOR_FAULT: &CStr = c"the scripted MMU gave up";

/// Microseconds that outlast every test.
const FOREVER: u32 = u32::MAX;

/// The last checkpoint that each end of a queue's pipe has seen.
#[derive(Clone, Copy, Default)]
pub struct Checkpoints {
    pub top: Option<usize>,
    pub bottom: Option<usize>,
}

impl Commands<'_> {
    /// Work that never ends, for outside a pass.
    pub fn hang(self) {
        self.work(0, FOREVER);
    }

    /// A draw that never ends.
    pub fn hang_in_pass(self) {
        self.draw(0, FOREVER);
    }
}

impl Driver {
    /// Returns once the queue is inside work that never ends.
    #[track_caller]
    pub fn wait_for_hang(&self, queue: vk::Queue) {
        wait_until("the queue hangs", || {
            let mut hangs = false;
            self.with_queue(queue, |queue| {
                let next = queue
                    .batches
                    .front()
                    .and_then(|batch| batch.ahead().first());
                hangs = next.is_some_and(|op| op.duration().as_micros() == FOREVER.into());
            });
            hangs
        });
    }

    /// Lets the top of a hung queue's pipe run on to the next checkpoint.
    pub fn run_ahead(&self, queue: vk::Queue) {
        self.with_queue(queue, |queue| {
            queue.checkpoints.top = queue.batches[0].ahead().iter().find_map(|op| match op {
                Op::Checkpoint(value) => Some(*value),
                _ => None,
            });
        });
    }

    /// Drops all work in flight and signals its completion, as a kernel's reset of the GPU may.
    /// Only the next submit tells that the device is lost.
    pub fn reset_silently(&self) {
        for device in self.0.caught_up().devices.values_mut() {
            device.abandon_work(self.0.time.now());
        }
        self.fail_calls("vkQueueSubmit", 0..1, vk::Result::ERROR_DEVICE_LOST);
    }
}

impl CommandBuffer {
    pub fn require_ordinary_queue(&self) -> Outcome {
        let ordinary = self.pool.family.flags.contains(vk::QueueFlags::TRANSFER);
        rule!(ordinary, "it is illegal on this family");
        Ok(())
    }
}

pub(super) extern "system" fn write_marker(
    cmd: &Handle,
    stage: u32,
    buffer: u64,
    offset: u64,
    word: u32,
) {
    record(cmd, "vkCmdWriteBufferMarkerAMD", |recording| {
        recording.require_ordinary_queue()?;
        rule!(stage.is_power_of_two(), "it takes exactly one stage");
        rule!(
            offset.is_multiple_of(4),
            "the offset is not aligned (01801)"
        );
        Ok(Op::Fill {
            buffer,
            offset,
            size: 4,
            word,
        })
    });
}

pub(super) extern "system" fn set_checkpoint(cmd: &Handle, value: usize) {
    record(cmd, "vkCmdSetCheckpointNV", |recording| {
        recording.require_ordinary_queue()?;
        Ok(Op::Checkpoint(value))
    });
}

pub(super) unsafe extern "system" fn get_checkpoints(
    queue: &Handle,
    count: &mut u32,
    out: *mut vk::CheckpointDataNV,
) {
    _ = queue.on_device("vkGetQueueCheckpointDataNV", |device, _| {
        let lost = device.require_alive().is_err();
        rule!(lost, "the device is not lost (02025)");
        let found = device.queues.iter().find(|q| q.handle == queue.raw());
        let Checkpoints { top, bottom } = known(found, "queue")?.checkpoints;
        let stages = [
            (vk::PipelineStageFlags::TOP_OF_PIPE, top),
            (vk::PipelineStageFlags::BOTTOM_OF_PIPE, bottom),
        ];
        let all = Vec::from_iter(stages.into_iter().filter_map(|(stage, value)| {
            let data = vk::CheckpointDataNV::default().stage(stage);
            Some(data.checkpoint_marker(std::ptr::without_provenance_mut(value?)))
        }));
        // SAFETY: Vulkan requires room for `count` values.
        unsafe { enumerate(&all, count, out) }
    });
}

pub(super) unsafe extern "system" fn get_fault(
    device: &Handle,
    counts: &mut vk::DeviceFaultCountsEXT,
    info: Option<&mut vk::DeviceFaultInfoEXT>,
) -> vk::Result {
    device.on_device("vkGetDeviceFaultInfoEXT", |device, _| {
        let lost = device.require_alive().is_err();
        rule!(lost, "the device is not lost (07336)");
        rule!(device.enabled.features.device_fault, "deviceFault is off");
        let Some(info) = info else {
            (counts.address_info_count, counts.vendor_info_count) = (1, 1);
            counts.vendor_binary_size = 64;
            return Ok(());
        };
        let backed = counts.vendor_binary_size == 0 || !info.p_vendor_binary_data.is_null();
        rule!(backed, "there is no room for the binary (07339)");
        *info = info.description(FAULT).unwrap();
        let address = vk::DeviceFaultAddressInfoEXT::default()
            .address_type(vk::DeviceFaultAddressTypeEXT::READ_INVALID)
            .reported_address(FAULT_ADDRESS)
            .address_precision(4096);
        let vendor = vk::DeviceFaultVendorInfoEXT::default().vendor_fault_code(0x1f);
        let vendor = vendor.description(VENDOR_FAULT).unwrap();
        // SAFETY: Vulkan requires the room that `counts` states.
        unsafe {
            enumerate(
                &[address],
                &mut counts.address_info_count,
                info.p_address_infos,
            )?;
            enumerate(
                &[vendor],
                &mut counts.vendor_info_count,
                info.p_vendor_infos,
            )?;
        }
        match counts.vendor_binary_size {
            0 => Err(Stop::With(vk::Result::INCOMPLETE)),
            _ => Ok(()),
        }
    })
}

/// Commands that do nothing here but tell whether the device is lost.
macro_rules! liveness {
    ($($function:ident: $command:literal($($type:ty),*);)*) => {$(
        pub(super) extern "system" fn $function(handle: &Handle, $(_: $type),*) -> vk::Result {
            handle.on_device($command, |device, _| device.require_alive())
        }
    )*};
}

liveness! {
    bind_sparse: "vkQueueBindSparse"(u32, usize, u64);
    event_status: "vkGetEventStatus"(u64);
    acquire: "vkAcquireNextImageKHR"(u64, u64, u64, u64, Out<u32>);
    acquire2: "vkAcquireNextImage2KHR"(usize, Out<u32>);
    swapchain_status: "vkGetSwapchainStatusKHR"(u64);
    wait_for_present: "vkWaitForPresentKHR"(u64, u64, u64);
    wait_for_present2: "vkWaitForPresent2KHR"(u64, usize);
    set_performance_marker: "vkCmdSetPerformanceMarkerINTEL"(usize);
    set_performance_stream_marker: "vkCmdSetPerformanceStreamMarkerINTEL"(usize);
}
