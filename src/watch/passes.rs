//! Wrappers for the commands that begin and end passes, or run secondaries.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::forward::{array, call, with_recorder};
use crate::record::{Boundary, Contents, lookup};

fn contents(contents: vk::SubpassContents) -> Contents {
    if contents == vk::SubpassContents::SECONDARY_COMMAND_BUFFERS {
        Contents::Secondaries
    } else {
        Contents::Inline
    }
}

fn rendering(info: &vk::RenderingInfo<'_>) -> Boundary {
    use vk::RenderingFlags as Flags;
    let only_secondaries = info
        .flags
        .contains(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS)
        && !info.flags.contains(Flags::CONTENTS_INLINE_EXT);
    Boundary::BeginRendering {
        view_mask: info.view_mask,
        contents: if only_secondaries {
            Contents::Secondaries
        } else {
            Contents::Inline
        },
        resuming: info.flags.contains(Flags::RESUMING),
        suspending: info.flags.contains(Flags::SUSPENDING),
    }
}

macro_rules! boundaries {
    ($($wrapper:ident($($argument:ident: $type:ty),*) => $boundary:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(cmd: vk::CommandBuffer, $($argument: $type),*) {
            // SAFETY: the call has exclusive access to the command buffer, which is recording,
            // and the application's pointers are valid.
            let (boundary, next) = unsafe {
                let boundary = $boundary;
                (boundary, with_recorder(cmd, I, |recorder, cmd| recorder.before_boundary(cmd, boundary)))
            };
            call!(next, unsafe extern "system" fn(vk::CommandBuffer, $($type),*), cmd, $($argument),*);
            // SAFETY: as above.
            unsafe { with_recorder(cmd, I, |recorder, cmd| recorder.after_boundary(cmd, boundary)) };
        }
    )*};
}

boundaries! {
    begin_render_pass(info: *const vk::RenderPassBeginInfo<'_>, kind: vk::SubpassContents)
        => Boundary::BeginRenderPass((*info).render_pass, contents(kind));
    begin_render_pass2(info: *const vk::RenderPassBeginInfo<'_>, subpass: *const vk::SubpassBeginInfo<'_>)
        => Boundary::BeginRenderPass((*info).render_pass, contents((*subpass).contents));
    next_subpass(kind: vk::SubpassContents) => Boundary::NextSubpass(contents(kind));
    next_subpass2(begin: *const vk::SubpassBeginInfo<'_>, end: *const vk::SubpassEndInfo<'_>)
        => Boundary::NextSubpass(contents((*begin).contents));
    begin_rendering(info: *const vk::RenderingInfo<'_>) => rendering(&*info);
    end_pass() => Boundary::EndPass;
    end_pass2(info: *const c_void) => Boundary::EndPass;
    begin_per_tile(info: *const c_void) => Boundary::BeginPerTile;
    end_per_tile(info: *const c_void) => Boundary::EndPerTile;
}

pub(super) unsafe extern "system" fn execute_commands<const I: usize>(
    cmd: vk::CommandBuffer,
    count: u32,
    secondaries: *const vk::CommandBuffer,
) {
    // SAFETY: the call has exclusive access to the command buffer, which is recording, and the
    // secondaries are executable.
    let next = unsafe {
        with_recorder(cmd, I, |recorder, cmd| {
            let recording = |secondary: &vk::CommandBuffer| {
                lookup::find(secondary.as_raw())?.executable().recording()
            };
            recorder.execute(cmd, array(secondaries, count).iter().filter_map(recording));
        })
    };
    call!(next, vk::PFN_vkCmdExecuteCommands, cmd, count, secondaries);
}
