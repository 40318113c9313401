//! A profiled application on a scripted GPU.

use std::collections::HashMap;
use std::ops::Deref;
use std::time::{Duration, Instant};

use tracing_vulkan::testing::{Clock, with_clock};
use tracing_vulkan::{Builder, Frame, GpuLayer, Value};

use super::{Context, Driver, Gpu, Run};
use crate::Capture;

/// The fields drop in order, so the driver has the last word on what was left behind.
pub struct App {
    pub context: Context,
    pub seen: Capture,
    pub driver: Driver,
    /// The time of both the GPU and the profiler.
    pub clock: Clock,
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
        let clock = Clock::skippable();
        let driver = Driver::with_clock(gpu.clone(), clock.clone());
        prepare(&driver);
        let seen = Capture::new(with_clock(builder, clock.clone()));
        Self {
            context: Context::new(&seen.watch(driver.entry()), &gpu),
            seen,
            driver,
            // The test's calls and skips would spoil the resolver's first reading of the GPU's clock.
            clock: {
                clock.settle();
                clock
            },
        }
    }

    /// Skips time, with a whole round of the profiler's threads before and after.
    pub fn advance(&self, time: Duration) {
        self.clock.settle();
        self.clock.skip(time);
        self.clock.settle();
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
