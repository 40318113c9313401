//! The `vkCmd*` commands, and where each may be recorded.

use std::time::Duration;

use ash::vk;

use super::buffers::{CommandBuffer, Phase};
use super::queries::Slots;
use super::state::{Handle, Ignored, Outcome, array};

#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub view_mask: u32,
    pub flags: vk::RenderingFlags,
}

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// A tag of 0 keeps it out of the log.
    Work {
        tag: u32,
        duration: Duration,
    },
    Timestamp(Slots),
    Reset(Slots),
    BeginQuery(Slots),
    EndQuery(Slots),
    CopyResults {
        slots: Slots,
        buffer: u64,
        offset: u64,
        stride: u64,
        flags: vk::QueryResultFlags,
    },
    Fill {
        buffer: u64,
        offset: u64,
        size: u64,
        word: u32,
    },
    Barrier,
    Checkpoint(usize),
    BeginLabel,
    EndLabel,
    BeginPass(Pass),
    EndPass(Pass),
    Execute(u64),
}

impl Op {
    fn work(micros: u64, tag: u32) -> Self {
        let duration = Duration::from_micros(micros);
        Self::Work { tag, duration }
    }

    pub fn duration(self) -> Duration {
        match self {
            Self::Work { duration, .. } => duration,
            _ => Duration::ZERO,
        }
    }

    pub fn slots(self) -> Option<Slots> {
        match self {
            Self::Timestamp(slots)
            | Self::Reset(slots)
            | Self::BeginQuery(slots)
            | Self::EndQuery(slots)
            | Self::CopyResults { slots, .. } => Some(slots),
            _ => None,
        }
    }

    pub fn buffer(self) -> Option<u64> {
        match self {
            Self::CopyResults { buffer, .. } | Self::Fill { buffer, .. } => Some(buffer),
            _ => None,
        }
    }
}

impl CommandBuffer {
    fn require_no_pass(&self) -> Outcome {
        rule!(self.pass.is_none(), "it is illegal inside a render pass");
        Ok(())
    }

    pub fn require_shaders(&self) -> Outcome {
        let capable = self.pool.family.runs_shaders();
        rule!(capable, "it is illegal on a transfer-only queue");
        Ok(())
    }
}

pub fn record(
    handle: &Handle,
    command: &'static str,
    op: impl FnOnce(&mut CommandBuffer) -> Outcome<Op>,
) {
    _ = handle.on_device(command, |device, _| {
        let buffer = device.command_buffer(handle.raw())?;
        rule!(buffer.phase == Phase::Recording, "it is not recording");
        let contents = vk::RenderingFlags::CONTENTS_SECONDARY_COMMAND_BUFFERS;
        let closed = buffer.pass.is_some_and(|p| p.flags.contains(contents));
        let op = op(buffer)?;
        let allowed = !closed || matches!(op, Op::Execute(_) | Op::EndPass(_));
        rule!(allowed, "the pass takes only secondary command buffers");
        let exposed = op.slots().is_some() || op.buffer().is_some();
        let allowed = !exposed || !buffer.pool.is_protected();
        rule!(allowed, "the command buffer is protected");
        device.check_scopes(handle.raw(), op)?;
        device.command_buffer(handle.raw())?.ops.push(op);
        if let Some(slots) = op.slots() {
            device.queries(slots)?;
        }
        if let Op::Work { .. } = op {
            let thread = std::thread::current().id();
            device.application_threads.insert(thread);
        }
        Ok(())
    });
}

pub extern "system" fn dispatch(cmd: &Handle, micros: u32, tag: u32, _: u32) {
    record(cmd, "vkCmdDispatch", |buffer| {
        buffer.require_shaders()?;
        buffer.require_no_pass()?;
        Ok(Op::work(micros.into(), tag))
    });
}

pub extern "system" fn draw(cmd: &Handle, micros: u32, _: u32, tag: u32, _: u32) {
    record(cmd, "vkCmdDraw", |buffer| {
        rule!(buffer.pass.is_some(), "it needs a render pass");
        Ok(Op::work(micros.into(), tag))
    });
}

pub extern "system" fn copy_buffer(cmd: &Handle, _: u64, _: u64, _: u32, first: &vk::BufferCopy) {
    record(cmd, "vkCmdCopyBuffer", |buffer| {
        buffer.require_no_pass()?;
        Ok(Op::work(first.size, first.src_offset as u32))
    });
}

/// It takes no time, and is never ended.
pub extern "system" fn begin_transform_feedback(
    cmd: &Handle,
    _: u32,
    _: u32,
    _: Ignored,
    _: Ignored,
) {
    record(cmd, "vkCmdBeginTransformFeedbackEXT", |_| {
        Ok(Op::work(0, 0))
    });
}

/// It takes no time, and is never ended.
pub extern "system" fn begin_transform_feedback2(cmd: &Handle, _: u32, _: u32, _: Ignored) {
    record(cmd, "vkCmdBeginTransformFeedback2EXT", |_| {
        Ok(Op::work(0, 0))
    });
}

/// Takes microseconds and a tag in place of its info.
pub extern "system" fn execute_generated(cmd: &Handle, _: u32, &[micros, tag]: &[u32; 2]) {
    record(cmd, "vkCmdExecuteGeneratedCommandsEXT", |_| {
        Ok(Op::work(micros.into(), tag))
    });
}

/// Stands for the commands whose signatures may still change. Tests only look at its address.
pub extern "system" fn provisional() {
    unreachable!("a provisional command was called");
}

/// A command that is newer than the profiler.
pub extern "system" fn unknown(cmd: &Handle, micros: u32, tag: u32) {
    record(cmd, "vkCmdDrawFutureEXT", |_| {
        Ok(Op::work(micros.into(), tag))
    });
}

pub extern "system" fn write_timestamp(cmd: &Handle, stage: u32, pool: u64, first: u32) {
    record(cmd, "vkCmdWriteTimestamp", |buffer| {
        rule!(stage.is_power_of_two(), "it takes exactly one stage");
        let timed = buffer.pool.family.valid_bits > 0;
        rule!(timed, "the family has no valid bits (00829)");
        rule!(
            !buffer.per_tile,
            "it is illegal in per-tile execution (10640)"
        );
        let count = buffer.pass.map_or(0, |p| p.view_mask).count_ones().max(1);
        Ok(Op::Timestamp(Slots { pool, first, count }))
    });
}

pub extern "system" fn reset_queries(cmd: &Handle, pool: u64, first: u32, count: u32) {
    record(cmd, "vkCmdResetQueryPool", |buffer| {
        buffer.require_shaders()?;
        buffer.require_no_pass()?;
        Ok(Op::Reset(Slots { pool, first, count }))
    });
}

#[allow(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub extern "system" fn copy_results(
    cmd: &Handle,
    pool: u64,
    first: u32,
    count: u32,
    buffer: u64,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    record(cmd, "vkCmdCopyQueryPoolResults", |recording| {
        recording.require_shaders()?;
        recording.require_no_pass()?;
        let aligned = offset.is_multiple_of(8) && stride.is_multiple_of(8);
        rule!(aligned, "the results are not aligned (00823)");
        Ok(Op::CopyResults {
            slots: Slots { pool, first, count },
            buffer,
            offset,
            stride,
            flags,
        })
    });
}

pub extern "system" fn fill_buffer(cmd: &Handle, buffer: u64, offset: u64, size: u64, word: u32) {
    let version = cmd.driver.lock().devices[&cmd.key].instance.version;
    record(cmd, "vkCmdFillBuffer", |recording| {
        recording.require_ordinary_queue()?;
        if version < vk::API_VERSION_1_1 {
            recording.require_shaders()?;
        }
        recording.require_no_pass()?;
        let aligned = offset.is_multiple_of(4) && size.is_multiple_of(4);
        rule!(aligned, "the driver fills only whole words, by count");
        Ok(Op::Fill {
            buffer,
            offset,
            size,
            word,
        })
    });
}

#[allow(clippy::too_many_arguments, reason = "Vulkan's signature")]
pub extern "system" fn pipeline_barrier(
    cmd: &Handle,
    _from: u32,
    _to: u32,
    _flags: u32,
    _: u32,
    _memory: Ignored,
    _: u32,
    _buffers: Ignored,
    _: u32,
    _images: Ignored,
) {
    record(cmd, "vkCmdPipelineBarrier", |buffer| {
        buffer.require_no_pass()?;
        Ok(Op::Barrier)
    });
}

pub extern "system" fn begin_label(cmd: &Handle, _label: Ignored) {
    record(cmd, "vkCmdBeginDebugUtilsLabelEXT", |buffer| {
        buffer.open_labels += 1;
        Ok(Op::BeginLabel)
    });
}

pub extern "system" fn end_label(cmd: &Handle) {
    record(cmd, "vkCmdEndDebugUtilsLabelEXT", |buffer| {
        buffer.open_labels -= 1;
        let allowed = !buffer.secondary || buffer.open_labels >= 0;
        rule!(allowed, "a secondary ends a label of its primary (01913)");
        Ok(Op::EndLabel)
    });
}

pub extern "system" fn begin_rendering(cmd: &Handle, info: &vk::RenderingInfo) {
    record(cmd, "vkCmdBeginRendering", |buffer| {
        buffer.require_no_pass()?;
        Ok(Op::BeginPass(*buffer.pass.insert(Pass {
            view_mask: info.view_mask,
            flags: info.flags,
        })))
    });
}

pub extern "system" fn end_rendering(cmd: &Handle) {
    record(cmd, "vkCmdEndRendering", |buffer| {
        super::state::known(buffer.pass.take(), "render pass").map(Op::EndPass)
    });
}

pub unsafe extern "system" fn execute(cmd: &Handle, count: u32, secondaries: *const &Handle) {
    // SAFETY: Vulkan requires `count` valid handles.
    for secondary in unsafe { array(secondaries, count) } {
        record(cmd, "vkCmdExecuteCommands", |buffer| {
            rule!(!buffer.secondary, "command buffers do not nest");
            Ok(Op::Execute(secondary.raw()))
        });
    }
}
