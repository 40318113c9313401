//! The ways in which a GPU can leave marks, and what a driver tells after a loss.

use std::ptr;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stage};

use super::{Cmd, Gpu, Page};

/// What a mark in memory holds. Few accidents look like it, and memory is undefined after a loss.
const MARK: u32 = u32::from_be_bytes(*b"MARK");

/// How zones leave their breadcrumbs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mechanism {
    /// `VK_AMD_buffer_marker`, which NVIDIA has too. It is the first choice.
    BufferMarkers,
    /// `VK_NV_device_diagnostic_checkpoints`, which can be read only after a loss.
    Checkpoints,
    /// `vkCmdFillBuffer` between barriers. It works everywhere, but not inside render passes.
    Fills,
}

/// The last checkpoints that one queue had reached when the device was lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Checkpoints {
    pub started: Option<usize>,
    pub finished: Option<usize>,
}

impl Page {
    pub(crate) fn has_mark(&self, word: usize) -> bool {
        self.word(word) == MARK
    }
}

impl Cmd {
    /// Sets one word of a page once all earlier work has finished.
    pub(crate) fn mark_in_memory(self, gpu: &Gpu, page: &Page, word: usize) {
        let offset = page.offset + (word * size_of::<u32>()) as vk::DeviceSize;
        if let Some(write) = gpu.functions.buffer_marker {
            // SAFETY: see `new`. The extension is enabled, and the word lies in the page.
            return unsafe { write(self.0, Stage::BOTTOM_OF_PIPE, page.buffer, offset, MARK) };
        }
        let fill = (Stage::TRANSFER, AccessFlags::TRANSFER_WRITE);
        // A fill is unordered against other work, so alone it would prove nothing.
        self.barrier(
            gpu,
            (Stage::ALL_COMMANDS, AccessFlags::TRANSFER_WRITE),
            fill,
        );
        // SAFETY: see `new`. The word lies in the page.
        unsafe {
            gpu.device
                .cmd_fill_buffer(self.0, page.buffer, offset, 4, MARK);
        };
        self.barrier(
            gpu,
            fill,
            (Stage::ALL_COMMANDS | Stage::HOST, AccessFlags::HOST_READ),
        );
    }

    pub(crate) fn checkpoint(self, gpu: &Gpu, value: usize) {
        if let Some((set, _)) = gpu.functions.checkpoints {
            // SAFETY: see `new`. The extension is enabled, and never follows the pointer.
            unsafe { set(self.0, ptr::without_provenance(value)) };
        }
    }
}

impl Gpu {
    pub(crate) fn mechanism(&self) -> Mechanism {
        match (self.functions.buffer_marker, self.functions.checkpoints) {
            (Some(_), _) => Mechanism::BufferMarkers,
            (None, Some(_)) => Mechanism::Checkpoints,
            (None, None) => Mechanism::Fills,
        }
    }

    /// `None` unless the device is lost (VUID 02025), and the driver has checkpoints to give.
    pub(crate) fn checkpoints(&self, queue: vk::Queue) -> Option<Checkpoints> {
        let (_, get) = self.functions.checkpoints.filter(|_| self.is_lost())?;
        let mut count = 0;
        // SAFETY: the queue is the device's, and the driver is told how much room there is.
        let data = unsafe {
            get(queue, &mut count, ptr::null_mut());
            let mut data = vec![vk::CheckpointDataNV::default(); count as usize];
            get(queue, &mut count, data.as_mut_ptr());
            data.truncate(count as usize);
            data
        };
        let at = |stage| {
            data.iter()
                .rfind(|data| data.stage == stage)
                .map(|data| data.p_checkpoint_marker.addr())
        };
        // Which stages there are is up to the driver. Any but the last says only that work began.
        let started = at(Stage::TOP_OF_PIPE).or(Some(data.first()?.p_checkpoint_marker.addr()));
        Some(Checkpoints {
            started,
            finished: at(Stage::BOTTOM_OF_PIPE),
        })
    }

    /// The driver's description of the loss, a line for each of its findings, and their addresses.
    pub(crate) fn fault(&self) -> Option<(String, Vec<String>, Vec<u64>)> {
        let get = self.functions.device_fault.filter(|_| self.is_lost())?;
        let succeeds = |result| matches!(result, vk::Result::SUCCESS | vk::Result::INCOMPLETE);
        let mut counts = vk::DeviceFaultCountsEXT::default();
        // SAFETY: the feature is enabled, and the device is lost (VUID 07336).
        succeeds(unsafe { get(self.device.handle(), &mut counts, ptr::null_mut()) })
            .then_some(())?;

        counts.vendor_binary_size = 0;
        let mut addresses =
            vec![vk::DeviceFaultAddressInfoEXT::default(); counts.address_info_count as usize];
        let mut vendor =
            vec![vk::DeviceFaultVendorInfoEXT::default(); counts.vendor_info_count as usize];
        let mut info = vk::DeviceFaultInfoEXT {
            p_address_infos: if addresses.is_empty() {
                ptr::null_mut()
            } else {
                addresses.as_mut_ptr()
            },
            p_vendor_infos: if vendor.is_empty() {
                ptr::null_mut()
            } else {
                vendor.as_mut_ptr()
            },
            ..Default::default()
        };
        // SAFETY: as above, and the arrays have the room that `counts` states.
        succeeds(unsafe { get(self.device.handle(), &mut counts, &mut info) }).then_some(())?;
        addresses.truncate(counts.address_info_count as usize);
        vendor.truncate(counts.vendor_info_count as usize);

        let text = |text: Result<&std::ffi::CStr, _>| {
            text.map(|text| text.to_string_lossy().into_owned())
                .unwrap_or_default()
        };
        let address_lines = addresses.iter().map(|at| {
            format!(
                "{:?} at {:#x}, to a precision of {} bytes",
                at.address_type, at.reported_address, at.address_precision
            )
        });
        let vendor_lines = vendor.iter().map(|found| {
            format!(
                "{} (code {:#x}, data {:#x})",
                text(found.description_as_c_str()),
                found.vendor_fault_code,
                found.vendor_fault_data
            )
        });
        Some((
            text(info.description_as_c_str()),
            address_lines.chain(vendor_lines).collect(),
            addresses.iter().map(|at| at.reported_address).collect(),
        ))
    }
}
