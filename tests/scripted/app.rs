//! A profiled application on a scripted GPU, and what it gets to see.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tracing::subscriber::DefaultGuard;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Builder, Frame, GpuLayer, LossReason, NoticeKind, Profiler, Value, Zone};

use super::{Context, Driver, Gpu, Run};

/// A profiler that hears this thread's spans, with the frames and warnings that it gives.
pub struct Observer {
    pub profiler: Profiler,
    frames: Arc<Mutex<Vec<Frame>>>,
    warnings: Warnings,
    _default: DefaultGuard,
}

#[derive(Clone, Default)]
struct Warnings(Arc<Mutex<Vec<String>>>);

impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Warnings {
    fn on_event(&self, event: &tracing::Event<'_>, _: tracing_subscriber::layer::Context<'_, S>) {
        event.record(
            &mut |_: &tracing::field::Field, text: &dyn std::fmt::Debug| {
                self.0.lock().unwrap().push(format!("{text:?}"));
            },
        );
    }
}

impl Observer {
    pub fn new(builder: Builder) -> Self {
        let frames = Arc::<Mutex<Vec<Frame>>>::default();
        let kept = frames.clone();
        let keep = move |frame: &Frame| kept.lock().unwrap().push(frame.clone());
        let (layer, profiler) = builder.sink(keep).build();
        let warnings = Warnings::default();
        let subscriber = tracing_subscriber::registry()
            .with(layer)
            .with(warnings.clone());
        Self {
            profiler,
            frames,
            warnings,
            _default: tracing::subscriber::set_default(subscriber),
        }
    }

    pub fn watch(&self, entry: ash::Entry) -> ash::Entry {
        // SAFETY: a `Context` makes all its calls through the entry that it was given.
        unsafe { self.profiler.watch(entry) }
    }

    /// The frames delivered so far.
    pub fn frames(&self) -> Vec<Frame> {
        self.frames.lock().unwrap().clone()
    }

    /// Flushes, and returns all frames so far.
    #[track_caller]
    pub fn flushed(&self) -> Vec<Frame> {
        self.profiler.flush().unwrap();
        self.frames()
    }

    /// Flushes, and returns the paths of all zones so far.
    #[track_caller]
    pub fn paths(&self) -> Vec<String> {
        let frames = self.flushed();
        Vec::from_iter(frames.iter().flat_map(Frame::zones).map(Zone::path))
    }

    pub fn losses(&self) -> Vec<(LossReason, u64)> {
        self.profiler.health().losses().collect()
    }

    pub fn notices(&self, kind: NoticeKind) -> Vec<String> {
        let health = self.profiler.health();
        let alike = health.notices().iter().filter(|n| n.kind() == kind);
        alike.map(ToString::to_string).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.0.lock().unwrap().clone()
    }
}

/// The fields drop in order, so the driver has the last word on what was left behind.
pub struct App {
    pub context: Context,
    pub seen: Observer,
    pub driver: Driver,
}

impl Deref for App {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl App {
    /// How far a calibrated zone may lie from the truth, on a loaded machine in a debug build.
    pub const CALIBRATED: Duration = Duration::from_micros(250);

    pub fn new(gpu: Gpu) -> Self {
        Self::with(gpu, GpuLayer::builder(), |_| {})
    }

    /// `prepare` sets the faults that are there before the device is.
    pub fn with(gpu: Gpu, builder: Builder, prepare: impl FnOnce(&Driver)) -> Self {
        let driver = Driver::new(gpu.clone());
        prepare(&driver);
        let seen = Observer::new(builder);
        Self {
            context: Context::new(&seen.watch(driver.entry()), &gpu),
            seen,
            driver,
        }
    }

    /// Flushes, and holds each tagged zone against a run of its own with the same tag.
    ///
    /// The duration must be the true one, and the start within `tolerance` of the true one.
    #[track_caller]
    pub fn assert_true_times(&self, tolerance: Duration) {
        let frames = self.seen.flushed();
        let mut runs = HashMap::<u64, Vec<Run>>::new();
        for run in self.driver.runs() {
            runs.entry(run.tag.into()).or_default().push(run);
        }
        let apart = |a: Instant, b: Instant| (a - b).max(b - a);
        for zone in frames.iter().flat_map(Frame::zones) {
            let Some(Value::U64(tag)) = zone.field("tag") else {
                continue;
            };
            let runs = runs.entry(tag).or_default();
            let first = runs.iter().position(|run| run.start >= zone.submitted());
            let run = runs.remove(first.unwrap_or_else(|| panic!("{zone:?} never ran")));

            let duration = run.end - run.start;
            // Ticks are whole, and the rate of the clock is an estimate.
            let slack = Duration::from_micros(1) + duration / 500;
            let right = zone.duration().abs_diff(duration) <= slack;
            assert!(right, "{zone:?} really took {duration:?}");
            let error = apart(zone.start(), run.start);
            assert!(error <= tolerance, "{zone:?} is {error:?} out of place");
            assert!(zone.start() >= zone.submitted(), "{zone:?} is too early");
        }
    }
}
