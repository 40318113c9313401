//! What every wrapper needs: finding the driver's function, and keeping panics out of the call.

use ash::vk::{self, Handle};

use super::device::for_unknown_handle;
use crate::engine::device::Cmd;
pub(super) use crate::engine::device::ffi::{array, cast, or_default, string};
use crate::engine::record::{Recorder, lookup};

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
