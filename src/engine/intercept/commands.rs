//! Wrappers for labels, queries and the state that work counts need.

use std::ffi::c_void;

use ash::vk::{self, Handle};

use super::forward::{array, call, or_default, string, with_recorder};
use crate::engine::extension::Command;
use crate::engine::record::{Recorder, lookup};

/// Puts the work that `record` adds to `cmd` past the watched entry into the open zones.
///
/// The profiler sees only the commands that go through the watched entry. Use this around a C
/// library that links the Vulkan loader itself, or around a command that is provisional, or newer
/// than this crate. Under `Profiler::watch_process`, only such a command needs it.
///
/// ```no_run
/// # use ash::vk::{self, Handle};
/// # unsafe fn upscale_in_c(_: vk::CommandBuffer) {}
/// # let cmd = vk::CommandBuffer::null();
/// let _span = tracing::info_span!("upscale", gpu = cmd.as_raw()).entered();
/// unsafe { tracing_vulkan::unwatched(cmd, || upscale_in_c(cmd)) };
/// ```
///
/// # Safety
///
/// `cmd` is recording, and this thread has exclusive access to it and to its pool, as for any
/// `vkCmd*` call. A command that does work is legal at this point, and `record` ends every render
/// pass that it begins.
pub unsafe fn unwatched<R>(cmd: vk::CommandBuffer, record: impl FnOnce() -> R) -> R {
    if lookup::find(cmd.as_raw()).is_some() {
        // SAFETY: as the caller promises.
        unsafe {
            with_recorder(cmd, 0, |recorder, cmd| {
                recorder.before_command(cmd, Command::Foreign);
                recorder.pin_render_pass();
            })
        };
    }
    record()
}

/// Wraps commands with our part first, which gets the recorder and the right to record.
macro_rules! before {
    ($($wrapper:ident($($argument:ident: $type:ty),*) => $part:expr;)*) => {$(
        pub(super) unsafe extern "system" fn $wrapper<const I: usize>(cmd: vk::CommandBuffer, $($argument: $type),*) {
            // SAFETY: the call has exclusive access to the command buffer, which is recording,
            // and the application's pointers are valid.
            let next = unsafe { with_recorder(cmd, I, $part) };
            call!(next, unsafe extern "system" fn(vk::CommandBuffer, $($type),*), cmd, $($argument),*);
        }
    )*};
}

before! {
    begin_label(label: *const vk::DebugUtilsLabelEXT<'_>)
        => |recorder, cmd| {
            let label = or_default(label);
            recorder.begin_label(cmd, string(label.p_label_name), label.color);
        };
    end_label() => Recorder::end_label;
    insert_label(label: *const vk::DebugUtilsLabelEXT<'_>) => Recorder::before_label;
    begin_query(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags)
        => |recorder, cmd| recorder.before_query(cmd, pool, true);
    begin_query_indexed(pool: vk::QueryPool, query: u32, flags: vk::QueryControlFlags, index: u32)
        => |recorder, cmd| recorder.before_query(cmd, pool, true);
    end_query(pool: vk::QueryPool, query: u32) => |recorder, cmd| recorder.before_query(cmd, pool, false);
    end_query_indexed(pool: vk::QueryPool, query: u32, index: u32)
        => |recorder, cmd| recorder.before_query(cmd, pool, false);
    set_attachment_locations(info: *const vk::RenderingAttachmentLocationInfoKHR<'_>)
        => |recorder, _| recorder.pin_render_pass();
    set_input_attachment_indices(info: *const vk::RenderingInputAttachmentIndexInfoKHR<'_>)
        => |recorder, _| recorder.pin_render_pass();
    begin_transform_feedback(first: u32, count: u32, buffers: *const vk::Buffer, offsets: *const vk::DeviceSize)
        => |recorder, _| recorder.pin_render_pass();
    begin_transform_feedback2(first: u32, count: u32, infos: *const c_void)
        => |recorder, _| recorder.pin_render_pass();
    bind_pipeline(point: vk::PipelineBindPoint, pipeline: vk::Pipeline)
        => |recorder, _| recorder.bind_pipeline(point, pipeline);
    bind_shaders(count: u32, stages: *const vk::ShaderStageFlags, shaders: *const vk::ShaderEXT)
        => |recorder, _| recorder.bind_shaders(array(stages, count), array(shaders, count));
    set_topology(topology: vk::PrimitiveTopology) => |recorder, _| recorder.set_topology(topology);
    set_restart(on: vk::Bool32) => |recorder, _| recorder.set_restart(on != 0);
}

/// Counts the draws of a multi-draw, given as their array, count and stride.
///
/// # Safety
///
/// The arguments are those of a valid multi-draw.
pub(super) unsafe fn count_multi_draw<T>(
    recorder: &mut Recorder,
    indexed: bool,
    draws: (*const T, u32, u32),
    instances: u32,
) {
    let (first, count, stride) = draws;
    for index in 0..count as usize {
        // SAFETY: as the caller promises. Both kinds of draw have their count in the second word.
        let vertices = unsafe {
            first
                .byte_add(index * stride as usize)
                .cast::<u32>()
                .add(1)
                .read_unaligned()
        };
        recorder.count_draw(indexed, vertices, instances);
    }
}
