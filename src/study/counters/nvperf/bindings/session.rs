//! What a study has changed on a GPU, and every way in which that is undone.

use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use ash::vk;
use parking_lot::{Mutex, MutexGuard};

use super::api::call;
use super::library::Library;
use crate::engine::health::HealthLog;
use crate::engine::process::at_exit;
use crate::model::{NoticeKind, fork};

const CLOCKS_DEFAULT: u32 = 1;
const CLOCKS_AT_BASE: u32 = 2;
/// How long an exit waits for a call on the study's thread.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) const DEVICE_GONE: &str = "the device was destroyed while its counters were in use";

static GUARDS: fork::Mutex<Vec<Weak<SessionGuard>>> = fork::Mutex::new(Vec::new());

/// Undoes a study's sampling session and clock lock, whichever way the study ends. Every call
/// that reaches the GPU is made under its lock.
pub(super) struct SessionGuard {
    owner: vk::Device,
    health: Arc<HealthLog>,
    /// `None` once released.
    state: Mutex<Option<SessionState>>,
}

/// What has been done to the GPU so far.
pub(super) struct SessionState {
    pub library: &'static Library,
    /// The library's number for the GPU.
    pub index: usize,
    pub session: Session,
    pub locked_clocks: bool,
}

/// Whether a sampling session is open on the GPU, and whether it is sampling.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Session {
    None,
    Idle,
    Sampling,
}

impl SessionGuard {
    pub(super) fn new(state: SessionState, owner: vk::Device, health: Arc<HealthLog>) -> Arc<Self> {
        static AT_EXIT: Once = Once::new();
        // A child that was forked in mid-call would wait for ever, here or at its exit.
        let no_fork = fork::FOREIGN_LOCKS.enter();
        AT_EXIT.call_once(|| at_exit(release_at_exit));
        drop(no_fork);

        let guard = Arc::new(Self {
            owner,
            health,
            state: Mutex::new(Some(state)),
        });
        let mut guards = GUARDS.lock();
        guards.retain(|guard| guard.strong_count() > 0);
        guards.push(Arc::downgrade(&guard));
        guard
    }

    pub(super) fn with<R>(
        &self,
        call: impl FnOnce(&mut SessionState) -> Result<R, String>,
    ) -> Result<R, String> {
        call(self.state.lock().as_mut().ok_or(DEVICE_GONE)?)
    }

    pub(super) fn release(&self) {
        if let Err(reason) = undo(self.state.lock()) {
            self.health.notice(NoticeKind::Driver, reason);
        }
    }
}

/// The lock is kept to the end, so that an exit on another thread waits for this.
fn undo(mut guard: MutexGuard<'_, Option<SessionState>>) -> Result<(), String> {
    guard.take().map_or(Ok(()), |mut state| {
        let unlocked = state.unlock_clocks();
        unlocked.and(state.end_session())
    })
}

/// Without those that a forked child has inherited, whose sessions go on in its parent.
fn guards() -> Vec<Arc<SessionGuard>> {
    let mut guards = Vec::from_iter(GUARDS.lock().iter().filter_map(Weak::upgrade));
    guards.retain(|guard| !guard.health.is_forked());
    guards
}

/// Undoes all on a device that is about to be destroyed, while its driver is still loaded.
pub(crate) fn release_device(device: vk::Device) {
    for guard in guards().iter().filter(|guard| guard.owner == device) {
        guard.release();
    }
}

/// Undoes all on every device. A second call does nothing.
pub(crate) extern "C" fn release_at_exit() {
    for guard in guards() {
        // Nobody is left to tell of a failure.
        let _ = guard.state.try_lock_for(EXIT_TIMEOUT).map(undo);
    }
    GUARDS.lock().clear();
}

impl SessionState {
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
