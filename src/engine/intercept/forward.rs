//! What every wrapper needs: finding the driver's function, and keeping panics out of the call.

use std::ffi::c_void;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ash::vk::{self, Handle};

use super::table::NAMES;
use super::{device, instance};
use crate::engine::device::Cmd;
use crate::engine::health::{HealthLog, panic_text};
use crate::engine::record::{Recorder, lookup};
use crate::model::{LossReason, NoticeKind};

/// A function whose type has been erased.
pub(super) type Function = unsafe extern "system" fn();

/// Gives an erased function its type back, or erases one.
///
/// # Safety
///
/// Both types are function pointers, and the result is called only with its true signature.
#[inline]
pub(super) const unsafe fn cast<From: Copy, To: Copy>(function: From) -> To {
    const { assert!(size_of::<From>() == size_of::<To>()) };
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&function) }
}

/// Calls the driver's function, which has the given type.
///
/// There is none only if the application called a wrapper after destroying every instance.
macro_rules! call {
    ($next:expr, $type:ty, $($argument:expr),* $(,)?) => {
        match $next {
            // SAFETY: the driver gave this function for the command that the wrapper stands for,
            // and the arguments are the application's, or amended copies that outlive the call.
            Some(next) => unsafe { $crate::engine::intercept::forward::cast::<_, $type>(next)($($argument),*) },
            None => $crate::engine::intercept::forward::Missing::MISSING,
        }
    };
}
pub(super) use call;

pub(super) trait Missing {
    const MISSING: Self;
}

impl Missing for () {
    const MISSING: Self = ();
}

impl Missing for vk::Result {
    const MISSING: Self = Self::ERROR_INITIALIZATION_FAILED;
}

impl Missing for vk::PFN_vkVoidFunction {
    const MISSING: Self = None;
}

/// An array from a Vulkan call, whose pointer may be anything if it is empty.
///
/// # Safety
///
/// Unless `len` is 0 or `start` is null, the array is valid for `'a`.
pub(super) unsafe fn array<'a, T>(start: *const T, len: u32) -> &'a [T] {
    if len == 0 || start.is_null() {
        return &[];
    }
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(start, len as usize) }
}

/// Runs our part of a call, so that a bug of ours cannot unwind into the application.
#[inline]
pub(super) fn guard<R>(health: &HealthLog, run: impl FnOnce() -> R) -> Option<R> {
    catch_unwind(AssertUnwindSafe(run))
        .map_err(|panic| report(health, &*panic))
        .ok()
}

#[cold]
fn report(health: &HealthLog, panic: &(dyn std::any::Any + Send)) {
    health.notice(
        NoticeKind::Internal,
        format!("a wrapper panicked: {}", panic_text(panic)),
    );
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
pub(super) unsafe fn for_stranger(handle: u64, index: usize, what: &str) -> vk::PFN_vkVoidFunction {
    // SAFETY: as the caller promises.
    let (profiler, next) = match device::with_key(unsafe { dispatch_key(handle) }) {
        Some(device) => (device.shared.profiler.clone(), device.shared.next[index]),
        // The loader's instance-level functions dispatch on the handle, whoever created it.
        None => instance::newest()
            .map(|instance| (instance.profiler.clone(), instance.function(NAMES[index])))?,
    };
    note_stranger(&profiler.health, what);
    next
}

pub(super) fn note_stranger(health: &HealthLog, what: &str) {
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
#[inline]
pub(super) unsafe fn with_recorder(
    cmd: vk::CommandBuffer,
    index: usize,
    part: impl FnOnce(&mut Recorder, Cmd),
) -> vk::PFN_vkVoidFunction {
    let Some(slot) = lookup::find(cmd.as_raw()) else {
        // SAFETY: as the caller promises.
        return unsafe { for_stranger(cmd.as_raw(), index, "a command buffer") };
    };
    // SAFETY: as the caller promises.
    let (recorder, cmd) = unsafe { (slot.recorder(), Cmd::new(cmd)) };
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| part(recorder, cmd))) {
        report(&recorder.origin.device.profiler.health, &*panic);
        recorder.give_up(LossReason::Internal);
    }
    recorder.next[index]
}
