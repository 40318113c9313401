//! A whole frame of ordinary size, from its first command to its fence.

use ash::vk::Handle;
use testkit::rig::{Spinner, Usage};
use testkit::stage::Stage;
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::lab::{Lab, Subject};
use crate::samples::{interleave, time, turn};
use crate::table::{Table, duration};

const PASSES: u32 = 100;
const FRAME_NANOS: f64 = 16e6;

/// The recording and the GPU's work do not overlap, so all that is added to either shows.
fn frame(subject: &Subject, stage: &Stage, spinner: &Spinner<'_>, rounds: u32) -> f64 {
    let gpu = &subject.gpu;
    let groups = if gpu.is_real() { 1024 } else { 2 };
    time(|| {
        gpu.record_into(stage.cmd, Usage::OneTime, |cmd| {
            for _ in 0..PASSES {
                let span = || info_span!("pass", gpu = cmd.as_raw()).entered();
                let _span = subject.profiler.is_some().then(span);
                spinner.dispatch(cmd, groups, rounds);
                gpu.barrier(cmd);
            }
        });
        stage.submit();
        subject.end_frame();
        stage.wait();
    })
}

pub fn run(lab: &Lab, table: &mut Table) {
    let subjects = [lab.unwatched(), lab.watched(GpuLayer::builder().tracy())];
    let stages = subjects.each_ref().map(|it| Stage::new(&it.gpu));
    let spinners = subjects.each_ref().map(|it| it.gpu.spinner());
    let frame = |at: usize, rounds| frame(&subjects[at], &stages[at], &spinners[at], rounds);

    let mut rounds = 500;
    for _ in 0..8 {
        let fastest = (0..3).map(|_| frame(0, rounds)).fold(f64::MAX, f64::min);
        rounds = (f64::from(rounds) * FRAME_NANOS / fastest).ceil() as u32;
    }
    let samples = interleave(lab.budget(5.0), subjects.len(), |at| {
        let _layer = subjects[at].choose_layer();
        let figures = turn(|| [frame(at, rounds)]);
        subjects[at].settle(PASSES);
        figures
    });
    let ([base], [more]) = (samples.median(0), samples.above(1, 0));
    table.row(
        &format!("A frame with {PASSES} zones around passes that end in barriers, Tracy sink"),
        &format!("{:+.2}%", 100.0 * more / base),
        &format!("no profiling: {}", duration(base)),
        "",
        None,
    );
}
