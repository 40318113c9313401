//! The ways to time a draw. Another one is a line in [`all`].

use ash::vk::Handle;
use testkit::stage::{Queries, Stage};
use tracing::info_span;
use tracing_vulkan::crash::{Breadcrumbs, Mechanism};
use tracing_vulkan::sink::Puffin;
use tracing_vulkan::{AutoZones, Builder, GpuLayer};
use tracy_client::{Client, GpuContext, GpuContextType, GpuSpan, span_location};

use crate::lab::{Lab, Subject};
use crate::subscriber::{Choice, Idle};
use crate::tracy_cpp::{Macros, TracyCpp};

pub const UNPROFILED: &str = "No profiling";
pub const PAIR: &str = "Hand-written timestamp pair, read and reset";
pub const BARE: &str = "Bare span";
pub const FLOOR: &str = "Bare span and one timestamp, never read";
pub const CPP: &str = "`TracyVkZone` + `TracyVkCollect`";
pub const CPP_SCOPED: &str = "`ZoneScoped` + `TracyVkZone` + `TracyVkCollect`";
pub const CPP_FIELDS: &str =
    "`ZoneScoped` + `ZoneValue` + `ZoneText` + `TracyVkZone` + `TracyVkCollect`";
pub const NO_SINK: &str = "This crate, no sink";
pub const TRACY_GPU_ONLY: &str = "This crate, `tracy_gpu_only()`";
pub const TRACY: &str = "This crate, `tracy()`";
pub const TRACY_GPU_ONLY_FIELDS: &str = "This crate, `tracy_gpu_only()`, two fields";
pub const TRACY_FIELDS: &str = "This crate, `tracy()`, two fields";
pub const AUTO: &str = "This crate, `tracy_gpu_only()`, an automatic zone and no span";
pub const PAUSED: &str = "This crate, paused";

const BREADCRUMBS: [(&str, Mechanism); 3] = [
    (
        "This crate, no sink, breadcrumbs by buffer markers",
        Mechanism::BufferMarkers,
    ),
    (
        "This crate, no sink, breadcrumbs by checkpoints",
        Mechanism::Checkpoints,
    ),
    (
        "This crate, no sink, breadcrumbs by fills (only around the pass)",
        Mechanism::Fills,
    ),
];

/// What a contender adds to a frame. All but `tidy` is timed.
pub trait Method {
    /// In the command buffer, before the pass.
    fn prepare(&mut self, _stage: &Stage) {}
    /// Records `count` draws, each in a zone.
    fn zones(&mut self, stage: &Stage, count: u32);
    /// Once the GPU is done.
    fn collect(&mut self) {}
    fn tidy(&mut self) {}
}

impl<F: FnMut(&Stage, u32)> Method for F {
    fn zones(&mut self, stage: &Stage, count: u32) {
        self(stage, count);
    }
}

pub struct Contender {
    pub name: &'static str,
    pub subject: Subject,
    pub method: Box<dyn Method>,
    pub feeds_tracy: bool,
}

impl Contender {
    fn new(name: &'static str, subject: Subject, method: impl Method + 'static) -> Self {
        Self {
            name,
            subject,
            method: Box::new(method),
            feeds_tracy: false,
        }
    }

    fn feeding_tracy(mut self) -> Self {
        self.feeds_tracy = true;
        self
    }
}

/// Every contender, ready for frames of this many zones.
pub fn all(lab: &Lab, zones: u32) -> Vec<Contender> {
    let plain = || lab.unwatched_apart(Choice::Idle(Idle));
    let with_queries = |subject: Subject, count| (Queries::new(&subject.gpu, count), subject);
    let ours = |name, builder: Builder| Contender::new(name, lab.watched(builder), Stage::spans);
    let cpp = |name, macros| {
        let subject = plain();
        let method = TracyCpp::new(&subject.gpu, macros)?;
        Some(Contender::new(name, subject, method).feeding_tracy())
    };
    let traced = lab.unwatched_apart(Choice::Tracy(tracing_tracy::TracyLayer::default()));
    let (queries, subject) = with_queries(traced, 2 * zones);
    let name = "`tracy-client` GPU span + `tracing-tracy`, wired by hand";
    let by_hand = Contender::new(name, subject, ByHand::new(queries));
    let (queries, subject) = with_queries(plain(), 2 * zones);
    let pair = Contender::new(PAIR, subject, Pair(queries));
    let (queries, subject) = with_queries(plain(), zones + 1);
    let floor = Contender::new(FLOOR, subject, Floor(queries));
    let no_sink = ours(NO_SINK, GpuLayer::builder());
    let by_thread = Contender::new(
        "This crate, no sink, `gpu = true`",
        lab.watched(GpuLayer::builder()),
        thread_spans,
    );
    let gpu_only = ours(TRACY_GPU_ONLY, GpuLayer::builder().tracy_gpu_only());
    let tracy = ours(TRACY, GpuLayer::builder().tracy());
    let with_fields = |name, builder| Contender::new(name, lab.watched(builder), spans_with_fields);
    let gpu_only_fields = with_fields(TRACY_GPU_ONLY_FIELDS, GpuLayer::builder().tracy_gpu_only());
    let tracy_fields = with_fields(TRACY_FIELDS, GpuLayer::builder().tracy());
    let auto = GpuLayer::builder().auto_zones(AutoZones::Commands);
    let auto = Contender::new(AUTO, lab.watched(auto.tracy_gpu_only()), Stage::draws);
    let paused = ours(PAUSED, GpuLayer::builder());
    paused.subject.profiler.as_ref().unwrap().pause();
    let mut puffin = Puffin::new();
    puffin.view();
    puffin::set_scopes_on(true);

    let mut all = vec![
        Contender::new(UNPROFILED, plain(), Stage::draws),
        pair,
        Contender::new(BARE, plain(), Stage::spans),
        Contender::new("Bare span, two fields", plain(), spans_with_fields),
        floor,
        by_hand.feeding_tracy(),
    ];
    all.extend(cpp(CPP, Macros::Gpu));
    all.extend(cpp(CPP_SCOPED, Macros::CpuAndGpu));
    all.extend(cpp(CPP_FIELDS, Macros::WithFields));
    all.extend([
        no_sink,
        by_thread,
        ours(
            "This crate, no sink, no labels",
            GpuLayer::builder().write_labels(false),
        ),
        gpu_only.feeding_tracy(),
        gpu_only_fields.feeding_tracy(),
        auto.feeding_tracy(),
        tracy.feeding_tracy(),
        tracy_fields.feeding_tracy(),
        ours("This crate, `puffin()`", GpuLayer::builder().puffin(puffin)),
        paused,
    ]);
    all.extend(BREADCRUMBS.into_iter().filter_map(|(name, mechanism)| {
        let breadcrumbs = Breadcrumbs::new().mechanism(mechanism);
        let contender = ours(name, GpuLayer::builder().breadcrumbs(breadcrumbs));
        // A device that lacks the mechanism falls back to another.
        let used = contender.subject.profiler.as_ref()?.crash_snapshot()[0].mechanism();
        (used == mechanism).then_some(contender)
    }));
    all
}

fn thread_spans(stage: &Stage, count: u32) {
    for _ in 0..count {
        let _span = info_span!("draw", gpu = true).entered();
        stage.draw();
    }
}

fn spans_with_fields(stage: &Stage, count: u32) {
    for index in 0..count {
        let gpu = stage.cmd.as_raw();
        let _span = info_span!("draw", gpu, index, material = "brushed steel").entered();
        stage.draw();
    }
}

struct Pair(Queries);

impl Method for Pair {
    fn zones(&mut self, stage: &Stage, count: u32) {
        for zone in 0..count {
            self.0.write(stage.cmd, 2 * zone);
            stage.draw();
            self.0.write(stage.cmd, 2 * zone + 1);
        }
    }

    fn collect(&mut self) {
        self.0.take();
    }
}

/// The least that a profiler driven by spans could cost.
struct Floor(Queries);

impl Method for Floor {
    fn zones(&mut self, stage: &Stage, count: u32) {
        for zone in 0..count {
            let _span = info_span!("draw", gpu = stage.cmd.as_raw()).entered();
            self.0.write(stage.cmd, zone);
            stage.draw();
        }
        self.0.write(stage.cmd, count);
    }

    fn tidy(&mut self) {
        self.0.reset();
    }
}

struct ByHand {
    queries: Queries,
    context: GpuContext,
    spans: Vec<GpuSpan>,
}

impl ByHand {
    fn new(queries: Queries) -> Self {
        // Nobody looks at the times, so the context needs no true clock.
        let context = Client::start().new_gpu_context(None, GpuContextType::Vulkan, 0, 1.0);
        Self {
            queries,
            context: context.unwrap(),
            spans: Vec::new(),
        }
    }
}

impl Method for ByHand {
    fn zones(&mut self, stage: &Stage, count: u32) {
        for zone in 0..count {
            let _span = info_span!("draw").entered();
            let mut span = self.context.span(span_location!("draw")).unwrap();
            self.queries.write(stage.cmd, 2 * zone);
            stage.draw();
            self.queries.write(stage.cmd, 2 * zone + 1);
            span.end_zone();
            self.spans.push(span);
        }
    }

    fn collect(&mut self) {
        for (span, ticks) in self.spans.drain(..).zip(self.queries.take().chunks(2)) {
            span.upload_timestamp_start(ticks[0] as i64);
            span.upload_timestamp_end(ticks[1] as i64);
        }
        tracy_client::frame_mark();
    }
}
