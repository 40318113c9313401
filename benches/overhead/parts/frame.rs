//! Whole frames, from their first command to their fence.

use ash::vk::{self, Handle};
use testkit::rig::{Spinner, Usage};
use testkit::stage::{Queries, Stage};
use tracing::info_span;
use tracing_vulkan::GpuLayer;

use crate::lab::{Lab, Subject};
use crate::samples::{interleave, time, turn};
use crate::table::{Table, duration};

const PASSES: u32 = 100;
const BUFFERS: u32 = 50;
const FRAME_NANOS: f64 = 16e6;
/// About what the scene `overlap` of the example `study` takes.
const OVERLAP_NANOS: f64 = 0.47e6;

/// A frame, and how it is profiled.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Passes that end in barriers, each in a span.
    Spans,
    /// The same with automatic zones.
    Auto,
    /// The same with no zone, in [`BUFFERS`] command buffers and one submit.
    Buffers,
    /// Those with no profiler, but a hand-written timestamp at each end.
    BuffersByHand,
    /// Three narrow dispatches with no barrier, and automatic zones.
    Overlap,
}

impl Shape {
    fn buffers(self) -> u32 {
        match self {
            Self::Buffers | Self::BuffersByHand => BUFFERS,
            _ => 1,
        }
    }

    fn zones(self) -> u32 {
        match self {
            Self::Spans | Self::Auto => PASSES,
            Self::Overlap => 1,
            Self::Buffers | Self::BuffersByHand => 0,
        }
    }
}

/// One subject's means to render.
struct Renderer<'a> {
    subject: &'a Subject,
    shape: Shape,
    stages: Vec<Stage>,
    spinners: [Spinner<'a>; 3],
    by_hand: Option<Queries>,
}

impl<'a> Renderer<'a> {
    fn new(subject: &'a Subject, shape: Shape, is_baseline: bool) -> Self {
        let first = Stage::new(&subject.gpu);
        let mut stages = Vec::from_iter((1..shape.buffers()).map(|_| first.sibling()));
        stages.push(first);
        let by_hand = shape == Shape::BuffersByHand && !is_baseline;
        Self {
            subject,
            shape,
            stages,
            spinners: [(); 3].map(|()| subject.gpu.spinner()),
            by_hand: by_hand.then(|| Queries::new(&subject.gpu, 2 * BUFFERS)),
        }
    }

    fn record(&self, cmd: vk::CommandBuffer, rounds: u32) {
        let gpu = &self.subject.gpu;
        if self.shape == Shape::Overlap {
            return (self.spinners.iter()).for_each(|spinner| spinner.dispatch(cmd, 1, rounds));
        }
        let groups = if gpu.is_real() { 1024 } else { 2 };
        let has_spans = self.shape == Shape::Spans && self.subject.profiler.is_some();
        for _ in 0..PASSES / self.shape.buffers() {
            let _span = has_spans.then(|| info_span!("pass", gpu = cmd.as_raw()).entered());
            self.spinners[0].dispatch(cmd, groups, rounds);
            gpu.barrier(cmd);
        }
    }

    /// The recording and the GPU's work do not overlap, so all that is added to either shows.
    fn frame(&self, rounds: u32) -> f64 {
        let cmds = Vec::from_iter(self.stages.iter().map(|stage| stage.cmd));
        self.by_hand.iter().for_each(Queries::reset);
        time(|| {
            for (index, &cmd) in (0_u32..).zip(&cmds) {
                let stamp = |end: u32| {
                    self.by_hand
                        .iter()
                        .for_each(|it| it.write(cmd, 2 * index + end));
                };
                self.subject.gpu.record_into(cmd, Usage::OneTime, |cmd| {
                    stamp(0);
                    self.record(cmd, rounds);
                    stamp(1);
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
    let auto = matches!(shape, Shape::Auto | Shape::Overlap);
    let profiled = match shape {
        Shape::BuffersByHand => lab.unwatched(),
        _ => lab.watched(GpuLayer::builder().auto_zones(auto).tracy()),
    };
    let subjects = [lab.unwatched(), profiled];
    let renderers = [0, 1].map(|at| Renderer::new(&subjects[at], shape, at == 0));

    let wanted = if shape == Shape::Overlap {
        OVERLAP_NANOS
    } else {
        FRAME_NANOS
    };
    let mut rounds = 500;
    for _ in 0..8 {
        let fastest = (0..3)
            .map(|_| renderers[0].frame(rounds))
            .fold(f64::MAX, f64::min);
        rounds = (f64::from(rounds) * wanted / fastest).ceil() as u32;
    }
    let samples = interleave(lab.budget(3.0), subjects.len(), |at| {
        let _layer = subjects[at].choose_layer();
        let figures = turn(|| [renderers[at].frame(rounds)]);
        subjects[at].settle(shape.zones());
        figures
    });
    let ([base], [more]) = (samples.median(0), samples.above(1, 0));
    (base, 100.0 * more / base)
}

pub fn run(lab: &Lab, table: &mut Table) {
    let spans =
        format!("A frame with {PASSES} zones around passes that end in barriers, Tracy sink");
    let buffers = format!("The same in {BUFFERS} command buffers with no zone");
    for (what, shape, limit) in [
        (&*spans, Shape::Spans, None),
        (
            "The same with automatic zones and no span",
            Shape::Auto,
            Some(2.0),
        ),
        (&buffers, Shape::Buffers, Some(1.0)),
        (
            "The same with no profiler, and the timestamps by hand",
            Shape::BuffersByHand,
            None,
        ),
        (
            "Three dispatches that overlap, with automatic zones",
            Shape::Overlap,
            Some(2.0),
        ),
    ] {
        let (base, percent) = measure(lab, shape);
        table.row(
            what,
            &format!("{percent:+.2}%"),
            &format!("no profiling: {}", duration(base)),
            &limit.map_or(String::new(), |limit| format!("≤ +{limit}%")),
            limit.map(|limit| percent <= limit),
        );
    }
}
