//! What every wrapper needs: finding the driver's function, and keeping panics out of the call.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::table::NAMES;
use super::{device, instance};
use crate::engine::device::Cmd;
pub(super) use crate::engine::device::ffi::{array, cast};
use crate::engine::health::HealthLog;
use crate::engine::record::{Recorder, lookup};
use crate::model::NoticeKind;

/// A function whose type has been erased.
pub(crate) type Function = unsafe extern "system" fn();

/// Calls the driver's function, which has the given type.
///
/// There is none only if the application called a wrapper after destroying every instance.
macro_rules! call {
    ($next:expr, $type:ty, $($argument:expr),* $(,)?) => {
        match $next {
            // SAFETY: the driver gave this function for the command that the wrapper stands for,
            // and the arguments are the application's, or amended copies that outlive the call.
            Some(next) => unsafe { $crate::engine::intercept::forward::cast::<_, $type>(next)($($argument),*) },
            None => $crate::engine::intercept::forward::NoDriver::ANSWER,
        }
    };
}
pub(super) use call;

/// What a wrapper returns if there is no function of the driver to call.
pub(super) trait NoDriver {
    const ANSWER: Self;
}

impl NoDriver for () {
    const ANSWER: Self = ();
}

impl NoDriver for vk::Result {
    const ANSWER: Self = Self::ERROR_INITIALIZATION_FAILED;
}

impl NoDriver for vk::PFN_vkVoidFunction {
    const ANSWER: Self = None;
}

/// The first word of a dispatchable handle, which the loader makes the same for all objects of
/// one device, and for an instance and its physical devices.
///
/// # Safety
///
/// The handle is valid.
pub(super) unsafe fn dispatch_key(handle: u64) -> usize {
    // SAFETY: the loader's interface makes every dispatchable handle point at such a word.
    unsafe { (handle as usize as *const *const c_void).read() }.addr()
}

/// The driver's function for a handle that we never saw created.
///
/// # Safety
///
/// The handle is valid.
#[cold]
pub(super) unsafe fn for_unknown_handle(
    handle: u64,
    index: usize,
    what: &str,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: as the caller promises.
    let (profiler, next) = match device::with_key(unsafe { dispatch_key(handle) }) {
        Some(device) => (device.profiler.clone(), device.next[index]),
        // The loader's instance-level functions dispatch on the handle, whoever created it.
        None => instance::newest().map(|instance| {
            (
                instance.profiler.clone(),
                instance.raw.function(NAMES[index]),
            )
        })?,
    };
    note_unknown_handle(&profiler.health, what);
    next
}

pub(crate) fn note_unknown_handle(health: &HealthLog, what: &str) {
    let message = format!(
        "{what} that the watched entry did not create was used; it is forwarded, but has no zones; \
         create it through the entry that `Profiler::watch` returns"
    );
    health.notice(NoticeKind::UnknownHandle, message);
}

/// Does our part of a call on a command buffer, and returns the driver's function for it.
///
/// # Safety
///
/// This thread has exclusive access to the command buffer and its pool. `part` may use its `Cmd`
/// only if the command buffer is recording.
#[inline(always)]
pub(super) unsafe fn with_recorder(
    cmd: vk::CommandBuffer,
    index: usize,
    part: impl FnOnce(&mut Recorder, Cmd<'_>),
) -> vk::PFN_vkVoidFunction {
    let Some(state) = lookup::find(cmd.as_raw()) else {
        // SAFETY: as the caller promises.
        return unsafe { for_unknown_handle(cmd.as_raw(), index, "a command buffer") };
    };
    // SAFETY: as the caller promises.
    let (recorder, cmd) = unsafe { (state.recorder(), Cmd::new(cmd)) };
    recorder.guard(|recorder| part(recorder, cmd));
    recorder.next[index]
}
