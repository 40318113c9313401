//! Wrappers for the commands that begin and end passes, or run secondaries.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::chain;
use super::forward::{array, call, with_recorder};
use crate::engine::device::Rendering;
use crate::engine::record::{Boundary, Contents, Object, Recorder, lookup};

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

fn pixels(area: vk::Rect2D, view_mask: u32) -> u64 {
    u64::from(area.extent.width)
        * u64::from(area.extent.height)
        * u64::from(view_mask.count_ones().max(1))
}

/// Tells a study what a legacy render pass draws to.
unsafe fn describe_render_pass(recorder: &mut Recorder, info: &vk::RenderPassBeginInfo<'_>) {
    let device = &recorder.origin.device;
    // SAFETY: the caller promises a valid begin info.
    let views = unsafe {
        chain::find::<vk::RenderPassAttachmentBeginInfo<'_>>(info.p_next).map_or(&[][..], |given| {
            array(given.p_attachments, given.attachment_count)
        })
    };
    let attachments = match views {
        [] => device.objects.get(info.framebuffer),
        views => Object::new(
            String::new(),
            views.iter().map(|&view| device.objects.get(view)).collect(),
        ),
    };
    let view_mask = device
        .render_passes
        .read()
        .get(&info.render_pass)
        .and_then(|masks| masks.first().copied());
    recorder.describe_target(
        attachments,
        pixels(info.render_area, view_mask.unwrap_or(0)),
        None,
    );
}

/// Tells a study what a dynamic render pass draws to. Returns what to begin it with instead.
unsafe fn describe_rendering(
    recorder: &mut Recorder,
    info: &vk::RenderingInfo<'_>,
) -> Option<Rendering> {
    // SAFETY: the caller promises a valid rendering info.
    let (colors, depth, stencil) = unsafe {
        (
            array(info.p_color_attachments, info.color_attachment_count),
            info.p_depth_attachment.as_ref(),
            info.p_stencil_attachment.as_ref(),
        )
    };
    let views = colors
        .iter()
        .chain(depth)
        .chain(stencil)
        .map(|attachment| attachment.image_view)
        .filter(|view| !view.is_null());
    let attachments = Object::new(
        String::new(),
        views
            .map(|view| recorder.origin.device.objects.get(view))
            .collect(),
    );
    let rendering = Rendering::new(info, colors, [depth, stencil]);
    recorder.describe_target(
        attachments,
        pixels(info.render_area, info.view_mask),
        Some(rendering),
    )
}

/// Each row gives the boundary, and for a study may describe the pass and replace an argument.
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
            // and the application's pointers are valid.
            let (boundary, next) = unsafe {
                let boundary = $boundary;
                (boundary, with_recorder(cmd, I, |recorder, cmd| {
                    $(if recorder.is_probed() {
                        $($replaced =)? $describe(recorder, &*$info);
                    })?
                    recorder.before_boundary(cmd, boundary);
                }))
            };
            $($(
                let $replaced = $replaced.as_ref().map(Rendering::info);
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
        describe_render_pass(info);
    begin_render_pass2(
        info: *const vk::RenderPassBeginInfo<'_>,
        subpass: *const vk::SubpassBeginInfo<'_>
    ) => Boundary::BeginRenderPass((*info).render_pass, contents((*subpass).contents)),
        describe_render_pass(info);
    next_subpass(kind: vk::SubpassContents) => Boundary::NextSubpass(contents(kind));
    next_subpass2(begin: *const vk::SubpassBeginInfo<'_>, end: *const vk::SubpassEndInfo<'_>)
        => Boundary::NextSubpass(contents((*begin).contents));
    begin_rendering(info: *const vk::RenderingInfo<'_>)
        => rendering(&*info), describe_rendering(info) -> splittable;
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
