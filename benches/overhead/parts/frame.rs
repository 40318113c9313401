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
/// As in the scene `overlap` of the example `study`.
const OVERLAP_ROUNDS: u32 = 30_000;
const FRAMES_IN_A_ROW: u32 = 20;

/// A frame, and how it is profiled.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Passes that end in barriers, each in a span.
    Spans,
    /// The same with automatic zones.
    Auto,
    /// The same with no zone, in [`BUFFERS`] command buffers and one submit.
    Buffers,
    /// Those with no profiler, but hand-written timestamps before the first and after each.
    BuffersByHand,
    /// Three narrow dispatches with no barrier between them, and automatic zones. A barrier ends the
    /// frame, as the next one writes the same buffers.
    Overlap,
    /// The same with two frames in flight, so that only the GPU's time counts.
    OverlapInFlight,
}

impl Shape {
    fn buffers(self) -> u32 {
        match self {
            Self::Buffers | Self::BuffersByHand => BUFFERS,
            Self::OverlapInFlight => 2,
            _ => 1,
        }
    }

    fn overlaps(self) -> bool {
        matches!(self, Self::Overlap | Self::OverlapInFlight)
    }

    fn zones(self) -> u32 {
        match self {
            Self::Spans | Self::Auto => PASSES,
            Self::Overlap | Self::OverlapInFlight => 1,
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
            by_hand: by_hand.then(|| Queries::new(&subject.gpu, BUFFERS + 1)),
        }
    }

    fn record(&self, cmd: vk::CommandBuffer, rounds: u32) {
        let gpu = &self.subject.gpu;
        if self.shape.overlaps() {
            (self.spinners.iter()).for_each(|spinner| spinner.dispatch(cmd, 1, rounds));
            return gpu.barrier(cmd);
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
                let stamp = |query| self.by_hand.iter().for_each(|it| it.write(cmd, query));
                self.subject.gpu.record_into(cmd, Usage::OneTime, |cmd| {
                    if index == 0 {
                        stamp(0);
                    }
                    self.record(cmd, rounds);
                    stamp(index + 1);
                });
            }
            self.stages[0].submit_batch(vk::SubmitInfo::default().command_buffers(&cmds));
            self.subject.end_frame();
            self.stages[0].wait();
        })
    }

    /// The mean time between the ends of frames, each recorded while the one before it runs.
    fn frame_in_flight(&self, rounds: u32) -> f64 {
        let stage = |frame: u32| &self.stages[frame as usize % 2];
        let submit = |frame| {
            let gpu = &self.subject.gpu;
            gpu.record_into(stage(frame).cmd, Usage::OneTime, |cmd| {
                self.record(cmd, rounds);
            });
            stage(frame).submit();
            self.subject.end_frame();
        };
        submit(0);
        submit(1);
        stage(0).wait();
        let all = time(|| {
            for frame in 1..=FRAMES_IN_A_ROW {
                submit(frame + 1);
                stage(frame).wait();
            }
        });
        stage(FRAMES_IN_A_ROW + 1).wait();
        all / f64::from(FRAMES_IN_A_ROW)
    }

    /// How many rounds make a frame take [`FRAME_NANOS`].
    fn fit_rounds(&self) -> u32 {
        (0..8).fold(500, |rounds, _| {
            let fastest = (0..3).map(|_| self.frame(rounds)).fold(f64::MAX, f64::min);
            (f64::from(rounds) * FRAME_NANOS / fastest).ceil() as u32
        })
    }
}

/// The frame's time with no profiling, and the percentage that profiling adds.
fn measure(lab: &Lab, shape: Shape) -> (f64, f64) {
    let auto = shape == Shape::Auto || shape.overlaps();
    let profiled = match shape {
        Shape::BuffersByHand => lab.unwatched(),
        _ => lab.watched(GpuLayer::builder().auto_zones(auto).tracy()),
    };
    let subjects = [lab.unwatched(), profiled];
    let renderers = [0, 1].map(|at| Renderer::new(&subjects[at], shape, at == 0));

    let rounds = match shape.overlaps() {
        true => OVERLAP_ROUNDS,
        false => renderers[0].fit_rounds(),
    };
    let frame = match shape {
        Shape::OverlapInFlight => Renderer::frame_in_flight,
        _ => Renderer::frame,
    };
    let samples = interleave(lab.budget(3.0), subjects.len(), |at| {
        let _layer = subjects[at].choose_layer();
        let figures = turn(|| [frame(&renderers[at], rounds)]);
        subjects[at].settle(shape.zones());
        figures
    });
    let ([base], [more]) = (samples.average(0), samples.above(1, 0));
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
            "Three dispatches that overlap, with automatic zones and two frames in flight",
            Shape::OverlapInFlight,
            Some(2.0),
        ),
        (
            "The same from its first command to its fence",
            Shape::Overlap,
            None,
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
