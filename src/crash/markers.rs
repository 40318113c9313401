//! The ways in which a GPU can leave markers.

use std::ffi::CStr;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ash::vk::{self, AccessFlags, PipelineStageFlags as Stage};

use crate::engine::device::ffi::cast;
use crate::engine::device::{Cmd, DeviceRequest, ExtensionNames, Page, PhysicalDevice, RawDevice};
use crate::engine::extension::NewDevice;
use crate::model::NoticeKind;

/// What a marker in memory holds. Memory is undefined after a loss, so it is a value that garbage
/// is unlikely to have.
const MARKER: u32 = u32::from_be_bytes(*b"MARK");

/// How zones leave their breadcrumbs.
///
/// # Where no breadcrumb can stand
///
/// | Place | Its zones |
/// |---|---|
/// | A subpass that takes only secondaries, the gap in a suspended pass, or any pass on a tile-based GPU | Are widened |
/// | With `Fills`, a secondary inside a pass | Follow the stretch of the primary around them, widened |
/// | A `SIMULTANEOUS_USE` recording, except with `Checkpoints`: its runs would overwrite each other's breadcrumbs in memory | In a secondary, as above. In a primary, are unknown until a breadcrumb before or after it decides. |
/// | A protected command buffer, a family with video coding or only optical flow, or `Fills` on a Vulkan 1.0 transfer queue | Are unknown until the submission completes |
///
/// With checkpoints, all zones between the two ends of the GPU's pipeline read as running. Every run
/// of a recording has the same checkpoints, so if several are in flight, the report takes the oldest
/// that can be meant. A label is listed only in the command buffer that begins it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mechanism {
    /// `VK_AMD_buffer_marker`, which NVIDIA has too. It is the first choice.
    BufferMarkers,
    /// `VK_NV_device_diagnostic_checkpoints`, which can be read only after a loss. It is not used if
    /// the application enables that extension itself.
    Checkpoints,
    /// `vkCmdFillBuffer` between barriers. It works everywhere, but not inside render passes.
    Fills,
}

/// The last checkpoints that one queue had reached when the device was lost.
#[derive(Clone, Copy, Debug)]
pub(super) struct Checkpoints {
    pub started: Option<usize>,
    pub finished: Option<usize>,
}

/// How many of a page's words lie up to its last marker.
pub(super) fn last_marker(page: &Page) -> Option<usize> {
    page.with_words(|words| words.iter().rposition(|word| word.load(Relaxed) == MARKER))?
        .map(|index| index + 1)
}

pub(super) fn clear_markers(page: &Page) {
    page.with_words(|words| words.iter().for_each(|word| word.store(0, Relaxed)));
}

/// The extension that writes markers on this device, if the wanted mechanism needs one.
///
/// An application that has `asked` for checkpoints may read ours back as pointers of its own.
fn extension(
    physical: &PhysicalDevice<'_>,
    asked: &ExtensionNames,
    wanted: Option<Mechanism>,
) -> Option<&'static CStr> {
    let markers = ash::amd::buffer_marker::NAME;
    let checkpoints = ash::nv::device_diagnostic_checkpoints::NAME;
    let choices = match wanted {
        Some(Mechanism::Fills) => return None,
        Some(Mechanism::Checkpoints) => [checkpoints, markers],
        _ => [markers, checkpoints],
    };
    choices
        .into_iter()
        .filter(|&extension| extension != checkpoints || !asked.has(checkpoints))
        .find(|extension| physical.offers(extension))
}

pub(super) fn request_features(
    physical: &PhysicalDevice<'_>,
    wanted: Option<Mechanism>,
    request: &mut DeviceRequest<'_>,
) {
    if let Some(extension) = extension(physical, &request.asked, wanted) {
        request.add_extension(extension);
    }
}

/// One device's functions for writing markers, and for reading checkpoints after a loss.
pub(super) struct Markers {
    pub raw: Arc<RawDevice>,
    pub api_version: u32,
    /// At most one of these two is present.
    buffer_marker: Option<vk::PFN_vkCmdWriteBufferMarkerAMD>,
    checkpoints: Option<(
        vk::PFN_vkCmdSetCheckpointNV,
        vk::PFN_vkGetQueueCheckpointDataNV,
    )>,
}

impl Markers {
    /// # Safety
    ///
    /// The device's create info is valid.
    pub(super) unsafe fn load(device: &NewDevice<'_>, wanted: Option<Mechanism>) -> Self {
        let (info, physical) = (device.info, device.physical);
        if wanted == Some(Mechanism::Checkpoints)
            && device
                .asked
                .has(ash::nv::device_diagnostic_checkpoints::NAME)
        {
            let message = "breadcrumbs do not use checkpoints, as the application enables them and would \
                read the profiler's as its own; leave `VK_NV_device_diagnostic_checkpoints` to the \
                profiler, or choose another mechanism";
            device.raw.health.notice(NoticeKind::Unsupported, message);
        }
        // SAFETY: as the caller promises, and each function has its field's type.
        unsafe {
            let enabled = ExtensionNames::of_device(info);
            let chosen = extension(physical, device.asked, wanted)
                .filter(|extension| enabled.has(extension));
            let load = |extension: &CStr, name| {
                (chosen == Some(extension))
                    .then(|| device.function(name))
                    .flatten()
            };
            let checkpoint = |name| load(ash::nv::device_diagnostic_checkpoints::NAME, name);
            Self {
                raw: device.raw.clone(),
                api_version: physical.api_version,
                buffer_marker: cast(load(
                    ash::amd::buffer_marker::NAME,
                    c"vkCmdWriteBufferMarkerAMD",
                )),
                checkpoints: checkpoint(c"vkCmdSetCheckpointNV")
                    .zip(checkpoint(c"vkGetQueueCheckpointDataNV"))
                    .map(|(set, get)| (cast(set), cast(get))),
            }
        }
    }

    /// Sets one word of a page once all earlier work has finished.
    pub(super) fn write_to_memory(&self, cmd: Cmd<'_>, page: &Page, word: usize) {
        let raw = &self.raw;
        let offset = page.offset + (word * size_of::<u32>()) as vk::DeviceSize;
        if let Some(write) = self.buffer_marker {
            // SAFETY: see `Cmd::new`. The extension is enabled, and the word lies in the page.
            return unsafe {
                write(
                    cmd.handle(),
                    Stage::BOTTOM_OF_PIPE,
                    page.buffer,
                    offset,
                    MARKER,
                );
            };
        }
        let fill = (Stage::TRANSFER, AccessFlags::TRANSFER_WRITE);
        // A fill is unordered against other work, so alone it would prove nothing.
        cmd.barrier(
            raw,
            (Stage::ALL_COMMANDS, AccessFlags::TRANSFER_WRITE),
            fill,
        );
        // SAFETY: see `Cmd::new`. The word lies in the page.
        unsafe {
            raw.device
                .cmd_fill_buffer(cmd.handle(), page.buffer, offset, 4, MARKER);
        };
        cmd.barrier(
            raw,
            fill,
            (Stage::ALL_COMMANDS | Stage::HOST, AccessFlags::HOST_READ),
        );
    }

    pub(super) fn write_checkpoint(&self, cmd: Cmd<'_>, value: usize) {
        if let Some((set, _)) = self.checkpoints {
            // SAFETY: see `Cmd::new`. The extension is enabled, and never follows the pointer.
            unsafe { set(cmd.handle(), ptr::without_provenance(value)) };
        }
    }

    pub(super) fn mechanism(&self) -> Mechanism {
        match (self.buffer_marker, self.checkpoints) {
            (Some(_), _) => Mechanism::BufferMarkers,
            (None, Some(_)) => Mechanism::Checkpoints,
            (None, None) => Mechanism::Fills,
        }
    }

    /// `None` unless the device is lost (VUID 02025), and the driver has checkpoints to give.
    pub(super) fn checkpoints(&self, queue: vk::Queue) -> Option<Checkpoints> {
        let (_, get) = self.checkpoints.filter(|_| self.raw.is_lost())?;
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
}
