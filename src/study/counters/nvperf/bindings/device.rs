//! Finds a Vulkan device in the library, and reads and locks its clocks.

use std::ffi::CStr;
use std::sync::Arc;

use parking_lot::Mutex;

use super::api::{GPU_PeriodicSampler_IsGpuSupported as Support, call};
use super::chip::Chip;
use super::image::Image;
use super::library::Library;
use super::session::{DEVICE_GONE, Session, SessionGuard, SessionState};
use crate::study::device::StudyDevice;

/// A GPU as the library knows it. Dropping this undoes all that was done to the GPU.
pub(crate) struct Device {
    pub(super) guard: Arc<SessionGuard>,
}

impl Device {
    pub(crate) fn open(
        library: &'static Library,
        studied: &StudyDevice,
    ) -> Result<(Self, Chip), String> {
        let open = || {
            let index = find(library, studied)?;
            // SAFETY: the index is the library's own, and its names live as long as it does.
            let mut chip = unsafe {
                let support = call!(library, GPU_PeriodicSampler_IsGpuSupported { index })?;
                if support.supported == 0 {
                    let (name, why) = (&studied.raw.support.name, refusal(&support));
                    return Err(format!(
                        "NVIDIA's counters cannot be sampled on {name}: {why}"
                    ));
                }
                let names = call!(library, Device_GetNames { index })?;
                Chip::new(library, CStr::from_ptr(names.chip))?
            };
            chip.availability = Some(Image::fetch(|image, size| {
                // SAFETY: `fetch` gives no buffer, or one of this size.
                unsafe {
                    call!(
                        library,
                        GPU_PeriodicSampler_GetCounterAvailability { index, size, image }
                    )
                }
                .map(|got| got.size)
            })?);
            let state = SessionState {
                library,
                index,
                session: Session::None,
                locked_clocks: false,
            };
            let guard =
                SessionGuard::new(state, studied.handles.device, studied.raw.health.clone());
            Ok((Self { guard }, chip))
        };
        studied.raw.while_alive(open).ok_or(DEVICE_GONE)?
    }

    /// Leaves clocks alone that somebody else has locked, as unlocking could not restore them.
    pub(crate) fn lock_clocks(&self) -> Result<(), String> {
        self.guard.with(|state| match clocks(state)? {
            (1 | 4, _) => Ok(()),
            _ => state.lock_clocks(),
        })
    }

    pub(crate) fn unlock_clocks(&self) -> Result<(), String> {
        self.guard.with(SessionState::unlock_clocks)
    }

    pub(crate) fn clock_state(&self) -> Result<&'static str, String> {
        self.guard.with(|state| {
            Ok(match clocks(state)? {
                (1 | 4, _) if state.locked_clocks => "locked to the rated base for this study",
                (1, _) | (4, 1) => "locked to the rated base",
                (4, 2) => "locked to the boost clock",
                (4, _) => "locked",
                (2, _) => "not locked, boost on",
                (3, _) => "not locked, boost off",
                (5, _) => "not locked",
                _ => "unknown",
            })
        })
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        self.guard.release();
    }
}

/// The library's numbers for the status and the level.
fn clocks(
    &mut SessionState { library, index, .. }: &mut SessionState,
) -> Result<(u32, u32), String> {
    // SAFETY: the index is the library's own.
    let clocks = unsafe { call!(library, Device_GetClockStatus { index }) }?;
    Ok((clocks.status, clocks.level))
}

/// Call it while the device is alive.
fn find(library: &Library, studied: &StudyDevice) -> Result<usize, String> {
    static START_UP: Mutex<()> = Mutex::new(());
    let _alone = START_UP.lock();
    let handles = studied.handles;
    // SAFETY: the handles and functions are those of one live device.
    let found = unsafe {
        call!(library, InitializeTarget {})
            .and_then(|_| {
                call!(
                    library,
                    VK_LoadDriver {
                        instance: handles.instance
                    }
                )
            })
            .and_then(|_| {
                call!(
                    library,
                    VK_Device_GetDeviceIndex {
                        physical: handles.physical,
                        instance: handles.instance,
                        device: handles.device,
                        get_instance_proc_addr: Some(handles.get_instance_proc_addr),
                        get_device_proc_addr: Some(handles.get_device_proc_addr),
                    }
                )
            })
    };
    found.map(|found| found.index).map_err(|failure| match handles.vendor_id == super::VENDOR_ID {
        true => failure.into(),
        false => format!(
            "{} is not an NVIDIA GPU, so {} has no counters for it; leave out `Request::nvperf_library`",
            studied.raw.support.name,
            library.path.display()
        ),
    })
}

fn refusal(support: &Support) -> &'static str {
    const UNSUPPORTED: u32 = 1;
    [
        (support.sli, "it is in an SLI group; turn SLI off"),
        (support.virtual_gpu, "it is a virtual GPU; use a whole one"),
        (support.confidential, "confidential computing is on; turn it off"),
        (support.mining, "it is a mining card; use another GPU"),
        (support.wsl, "it runs under WSL; update the Windows driver"),
    ]
    .into_iter()
    .find(|&(level, _)| level == UNSUPPORTED)
    .map_or(
        "the library does not support it; it takes Turing or later, and a library as new as the GPU",
        |(_, why)| why,
    )
}
