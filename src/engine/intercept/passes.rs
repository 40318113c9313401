//! Wrappers for the commands that begin and end passes, or run secondaries.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::forward::{array, call, or_default, with_recorder};
use crate::engine::extension::PassInfo;
use crate::engine::record::{Boundary, Contents, Recorder, lookup};

fn contents(contents: vk::SubpassContents) -> Contents {
    match contents {
        vk::SubpassContents::INLINE => Contents::Inline,
        vk::SubpassContents::SECONDARY_COMMAND_BUFFERS => Contents::Secondaries,
        _ => Contents::Mixed,
    }
}

fn rendering(info: &vk::RenderingInfo<'_>) -> Boundary {
    use vk::RenderingFlags as Flags;
    let has = |flag| info.flags.contains(flag);
    Boundary::BeginRendering {
        view_mask: info.view_mask,
        contents: match (
            has(Flags::CONTENTS_SECONDARY_COMMAND_BUFFERS),
            has(Flags::CONTENTS_INLINE_EXT),
        ) {
            (false, _) => Contents::Inline,
            (true, false) => Contents::Secondaries,
            (true, true) => Contents::Mixed,
        },
        resuming: info.flags.contains(Flags::RESUMING),
        suspending: info.flags.contains(Flags::SUSPENDING),
    }
}

fn render_pass<'a>(recorder: &Recorder, info: &'a vk::RenderPassBeginInfo<'a>) -> PassInfo<'a> {
    let passes = recorder.allocation_info.device.render_passes.read();
    let first = passes
        .get(&info.render_pass)
        .and_then(|masks| masks.first().copied());
    PassInfo::RenderPass {
        info,
        view_mask: first.unwrap_or(0),
    }
}

fn dynamic<'a>(_: &Recorder, info: &'a vk::RenderingInfo<'a>) -> PassInfo<'a> {
    PassInfo::Rendering(info)
}

/// Defines a wrapper for each command that begins, advances or ends a pass. One that begins a
/// render pass also describes it to the extensions, which may replace a rendering info.
macro_rules! boundaries {
    ($(
        $wrapper:ident($($argument:ident: $type:ty),*) => $boundary:expr
        $(, $describe:ident($info:ident) $(-> $replaced:ident)?)?;
    )*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(
            cmd: vk::CommandBuffer,
            $($argument: $type),*
        ) {
            $($(let mut $replaced = None;)?)?
            // SAFETY: the call has exclusive access to the command buffer, which is recording,
            // and the application's pointers are valid. What a replaced info points to stays in
            // its extension until the recorder is next called.
            let (boundary, next) = unsafe {
                let boundary = $boundary;
                (boundary, with_recorder(cmd, I, |recorder, cmd| {
                    $(if recorder.has_auto_zones() {
                        recorder.note_targets($describe(recorder, &*$info.cast()));
                    })?
                    let _from = recorder.before_boundary(cmd, boundary);
                    $(if recorder.has_extensions() {
                        let _info = recorder.describe_pass(cmd, $describe(recorder, &*$info.cast()), _from);
                        $($replaced = _info.map(|info| std::mem::transmute::<vk::RenderingInfo<'_>, vk::RenderingInfo<'static>>(info));)?
                    })?
                }))
            };
            $($(
                let $info = $replaced.as_ref().map_or($info, |info| std::ptr::from_ref(info).cast());
            )?)?
            call!(next, unsafe extern "system" fn(vk::CommandBuffer, $($type),*), cmd, $($argument),*);
            // SAFETY: as above.
            unsafe { with_recorder(cmd, I, |recorder, cmd| recorder.after_boundary(cmd, boundary)) };
        }
    )*};
}

boundaries! {
    begin_render_pass(info: *const vk::RenderPassBeginInfo<'_>, kind: vk::SubpassContents)
        => Boundary::BeginRenderPass((*info).render_pass, contents(kind)),
        render_pass(info);
    begin_render_pass2(
        info: *const vk::RenderPassBeginInfo<'_>,
        subpass: *const vk::SubpassBeginInfo<'_>
    ) => Boundary::BeginRenderPass((*info).render_pass, contents(or_default(subpass).contents)),
        render_pass(info);
    next_subpass(kind: vk::SubpassContents) => Boundary::NextSubpass(contents(kind));
    next_subpass2(begin: *const vk::SubpassBeginInfo<'_>, end: *const vk::SubpassEndInfo<'_>)
        => Boundary::NextSubpass(contents(or_default(begin).contents));
    begin_rendering(info: *const vk::RenderingInfo<'_>)
        => rendering(&*info), dynamic(info) -> replaced;
    end_pass() => Boundary::EndPass;
    end_pass2(info: *const vk::SubpassEndInfo<'_>) => Boundary::EndPass;
    end_rendering2(info: *const c_void) => Boundary::EndPass;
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
            recorder.execute(cmd, array(secondaries, count).iter().map(recording));
        })
    };
    call!(next, vk::PFN_vkCmdExecuteCommands, cmd, count, secondaries);
}
