//! What a study has changed on a GPU, and every way in which that is undone.

use std::ffi::c_int;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use ash::vk;
use parking_lot::{Mutex, MutexGuard};

use super::api::call;
use super::library::Library;
use crate::engine::health::HealthLog;
use crate::model::NoticeKind;

const CLOCKS_DEFAULT: u32 = 1;
const CLOCKS_AT_BASE: u32 = 2;
/// How long an exit waits for a call on the study's thread.
const EXIT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) const DEVICE_GONE: &str = "the device was destroyed while its counters were in use";

static HOLDS: Mutex<Vec<Weak<Hold>>> = Mutex::new(Vec::new());

/// Every call that reaches the GPU is made under its lock.
pub(super) struct Hold {
    owner: vk::Device,
    health: Arc<HealthLog>,
    /// `None` once released.
    held: Mutex<Option<Held>>,
}

pub(super) struct Held {
    pub library: &'static Library,
    /// The library's number for the GPU.
    pub index: usize,
    pub session: Session,
    pub locked_clocks: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Session {
    None,
    Idle,
    Sampling,
}

impl Hold {
    pub(super) fn new(held: Held, owner: vk::Device, health: Arc<HealthLog>) -> Arc<Self> {
        unsafe extern "C" {
            fn atexit(callback: extern "C" fn()) -> c_int;
        }
        static AT_EXIT: Once = Once::new();
        // SAFETY: the callback takes nothing, and does not unwind.
        AT_EXIT.call_once(|| _ = unsafe { atexit(release_at_exit) });

        let hold = Arc::new(Self {
            owner,
            health,
            held: Mutex::new(Some(held)),
        });
        let mut holds = HOLDS.lock();
        holds.retain(|hold| hold.strong_count() > 0);
        holds.push(Arc::downgrade(&hold));
        hold
    }

    pub(super) fn with<R>(
        &self,
        call: impl FnOnce(&mut Held) -> Result<R, String>,
    ) -> Result<R, String> {
        call(self.held.lock().as_mut().ok_or(DEVICE_GONE)?)
    }

    pub(super) fn release(&self) {
        if let Err(reason) = undo(self.held.lock()) {
            self.health.notice(NoticeKind::Driver, reason);
        }
    }
}

/// The lock is kept to the end, so that an exit on another thread waits for this.
fn undo(mut guard: MutexGuard<'_, Option<Held>>) -> Result<(), String> {
    guard.take().map_or(Ok(()), |mut held| {
        let unlocked = held.unlock_clocks();
        unlocked.and(held.end_session())
    })
}

fn holds() -> Vec<Arc<Hold>> {
    HOLDS.lock().iter().filter_map(Weak::upgrade).collect()
}

/// Undoes all on a device that is about to be destroyed, while its driver is still loaded.
pub(crate) fn release_device(device: vk::Device) {
    for hold in holds().iter().filter(|hold| hold.owner == device) {
        hold.release();
    }
}

extern "C" fn release_at_exit() {
    for hold in holds() {
        // Nobody is left to tell of a failure.
        let _ = hold.held.try_lock_for(EXIT_PATIENCE).map(undo);
    }
}

impl Held {
    pub(super) fn lock_clocks(&mut self) -> Result<(), String> {
        self.set_clocks(CLOCKS_AT_BASE)?;
        self.locked_clocks = true;
        Ok(())
    }

    pub(super) fn unlock_clocks(&mut self) -> Result<(), String> {
        if self.locked_clocks {
            self.set_clocks(CLOCKS_DEFAULT).map_err(|reason| {
                format!("the GPU's clocks are still locked, until `ncu --clock-control reset` or a restart: {reason}")
            })?;
            self.locked_clocks = false;
        }
        Ok(())
    }

    fn set_clocks(&self, setting: u32) -> Result<(), String> {
        let index = self.index;
        // SAFETY: the index is the library's own.
        unsafe { call!(self.library, Device_SetClockSetting { index, setting }) }?;
        Ok(())
    }

    pub(super) fn stop_sampling(&mut self) -> Result<(), String> {
        if self.session == Session::Sampling {
            self.session = Session::Idle;
            let index = self.index;
            // SAFETY: a session is open.
            unsafe { call!(self.library, GPU_PeriodicSampler_StopSampling { index }) }?;
        }
        Ok(())
    }

    pub(super) fn end_session(&mut self) -> Result<(), String> {
        let stopped = self.stop_sampling();
        if std::mem::replace(&mut self.session, Session::None) != Session::None {
            let index = self.index;
            // SAFETY: a session is open.
            unsafe { call!(self.library, GPU_PeriodicSampler_EndSession { index }) }?;
        }
        stopped
    }
}
