//! A whole frame of ordinary size, from its first command to its fence.

use ash::vk::{self, Handle};
use testkit::rig::{Spinner, Usage};
use testkit::stage::Stage;
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::lab::{Lab, Subject};
use crate::samples::{interleave, time, turn};
use crate::table::{Table, duration};

const PASSES: u32 = 100;
const BUFFERS: u32 = 50;
const FRAME_NANOS: f64 = 16e6;

/// How a frame's passes reach the GPU.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// In one command buffer, each in a span.
    Zones,
    /// With no span, in [`BUFFERS`] command buffers and one submit.
    Buffers,
}

/// One subject's means to render.
struct Renderer<'a> {
    subject: &'a Subject,
    stages: Vec<Stage>,
    spinner: Spinner<'a>,
}

impl<'a> Renderer<'a> {
    fn new(subject: &'a Subject, shape: Shape) -> Self {
        let first = Stage::new(&subject.gpu);
        let buffers = if shape == Shape::Zones { 1 } else { BUFFERS };
        let mut stages = Vec::from_iter((1..buffers).map(|_| first.sibling()));
        stages.push(first);
        Self {
            subject,
            stages,
            spinner: subject.gpu.spinner(),
        }
    }

    /// The recording and the GPU's work do not overlap, so all that is added to either shows.
    fn frame(&self, shape: Shape, rounds: u32) -> f64 {
        let gpu = &self.subject.gpu;
        let groups = if gpu.is_real() { 1024 } else { 2 };
        let has_spans = shape == Shape::Zones && self.subject.profiler.is_some();
        let cmds = Vec::from_iter(self.stages.iter().map(|stage| stage.cmd));
        time(|| {
            for &cmd in &cmds {
                gpu.record_into(cmd, Usage::OneTime, |cmd| {
                    for _ in 0..PASSES / cmds.len() as u32 {
                        let span = || info_span!("pass", gpu = cmd.as_raw()).entered();
                        let _span = has_spans.then(span);
                        self.spinner.dispatch(cmd, groups, rounds);
                        gpu.barrier(cmd);
                    }
                });
            }
            self.stages[0].submit_batch(vk::SubmitInfo::default().command_buffers(&cmds));
            self.subject.end_frame();
            self.stages[0].wait();
        })
    }
}

/// The frame's time with no profiling, and the percentage that profiling adds.
fn measure(lab: &Lab, shape: Shape) -> (f64, f64) {
    let subjects = [lab.unwatched(), lab.watched(GpuLayer::builder().tracy())];
    let renderers = subjects.each_ref().map(|it| Renderer::new(it, shape));
    let frame = |at: usize, rounds| renderers[at].frame(shape, rounds);

    let mut rounds = 500;
    for _ in 0..8 {
        let fastest = (0..3).map(|_| frame(0, rounds)).fold(f64::MAX, f64::min);
        rounds = (f64::from(rounds) * FRAME_NANOS / fastest).ceil() as u32;
    }
    let samples = interleave(lab.budget(5.0), subjects.len(), |at| {
        let _layer = subjects[at].choose_layer();
        let figures = turn(|| [frame(at, rounds)]);
        subjects[at].settle(if shape == Shape::Zones { PASSES } else { 0 });
        figures
    });
    let ([base], [more]) = (samples.median(0), samples.above(1, 0));
    (base, 100.0 * more / base)
}

pub fn run(lab: &Lab, table: &mut Table) {
    let zones = format!("A frame with {PASSES} zones around passes that end in barriers");
    let buffers = format!("The same in {BUFFERS} command buffers with no span");
    for (what, shape, limit) in [
        (zones, Shape::Zones, None),
        (buffers, Shape::Buffers, Some(1.0)),
    ] {
        let (base, percent) = measure(lab, shape);
        table.row(
            &format!("{what}, Tracy sink"),
            &format!("{percent:+.2}%"),
            &format!("no profiling: {}", duration(base)),
            &limit.map_or(String::new(), |limit| format!("≤ +{limit}%")),
            limit.map(|limit| percent <= limit),
        );
    }
}
