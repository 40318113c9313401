//! What commands and spans pay that make no zone.

use std::hint::black_box;

use ash::vk::{self, Handle};
use testkit::rig::{self, Usage};
use testkit::stage::Stage;
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::lab::Lab;
use crate::samples::{interleave, time, turn};
use crate::table::Table;

const REPEATS: u32 = 5000;

#[inline(never)]
fn draws(device: &ash::Device, cmd: vk::CommandBuffer) {
    for _ in 0..REPEATS {
        // SAFETY: the command buffer is in a pass, with a pipeline bound.
        unsafe { device.cmd_draw(cmd, 3, 1, 0, 0) };
    }
}

/// Both sides record into one command buffer, so that only the wrapper differs.
pub fn command(lab: &Lab, table: &mut Table) {
    let subject = lab.watched(GpuLayer::builder());
    let (gpu, stage) = (&subject.gpu, Stage::new(&subject.gpu));
    // SAFETY: the handles are alive, and draws may go past the watched entry.
    let unwatched = unsafe {
        let instance = ash::Instance::load(rig::load().static_fn(), gpu.instance.handle());
        ash::Device::load(instance.fp_v1_0(), gpu.device.handle())
    };
    let devices = [&unwatched, &gpu.device];
    let _layer = subject.choose_layer();
    let samples = interleave(lab.budget(1.0), devices.len(), |at| {
        turn(|| {
            let mut nanos = 0.0;
            stage.record(Usage::OneTime, || {
                let _zone = info_span!("draws", gpu = stage.cmd.as_raw()).entered();
                stage.draw();
                nanos = time(|| draws(devices[at], stage.cmd));
            });
            [nanos / f64::from(REPEATS)]
        })
    });
    table.excess(
        "A watched `vkCmdDraw` inside a zone, no edge pending",
        samples.above(1, 0)[0],
        ("unwatched", samples.average(0)[0]),
        Some(4.0),
    );
}

#[inline(never)]
fn spans() {
    for index in 0..REPEATS {
        let _span = info_span!("update", index = black_box(index)).entered();
    }
}

pub fn span(lab: &Lab, table: &mut Table) {
    let subjects = [
        lab.unwatched(),
        lab.watched(GpuLayer::builder().tracy_gpu_only()),
    ];
    let samples = interleave(lab.budget(1.0), subjects.len(), |at| {
        let _layer = subjects[at].choose_layer();
        // A layer that has seen no `gpu` span yet might take a short cut.
        let _outer = info_span!("frame", gpu = true).entered();
        turn(|| [time(spans) / f64::from(REPEATS)])
    });
    table.excess(
        "A span with no `gpu` field, CPU forwarding off",
        samples.above(1, 0)[0],
        ("idle layer", samples.average(0)[0]),
        None,
    );
}
