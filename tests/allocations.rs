//! Once warm, profiling allocates nothing on the application's threads.
//!
//! Pools grow to the most that was ever in flight. Each frame is flushed, outside the count, so
//! that this does not depend on how the background threads are scheduled.

use std::hint::black_box;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use ash::vk::{self, Handle};
use testkit::heap::{self, allocations};
use testkit::rig::{self, Config, Gpu, Usage};
use testkit::stage::Stage;
use tracing::field::Empty;
use tracing::{Dispatch, dispatcher, info_span};
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Builder, Frame, GpuLayer, Profiler};

#[global_allocator]
static HEAP: heap::Counting = heap::Counting;

const WARM_UP_FRAMES: usize = 8;
const COUNTED_FRAMES: usize = 40;

/// Enough to fill several blocks of queries.
const ROUNDS: usize = 30;
const ZONES: usize = ROUNDS * 7;

struct App {
    stage: Stage,
    profiler: Profiler,
    dispatch: Dispatch,
}

impl App {
    fn new(builder: Builder) -> Self {
        // With a single dispatcher, a thread that has none disables callsites for every test.
        static SECOND: LazyLock<Dispatch> =
            LazyLock::new(|| Dispatch::new(tracing_subscriber::registry()));
        LazyLock::force(&SECOND);
        // `parking_lot` may allocate when a thread first blocks, which could be in any frame.
        let mutex = parking_lot::Mutex::new(());
        parking_lot::Condvar::new().wait_for(&mut mutex.lock(), Duration::from_micros(1));

        // The driver compiles during the first frame, which must not look like a stalled queue.
        let builder = builder.stall_timeout(testkit::PATIENCE);
        let (layer, profiler) = builder.flush_timeout(testkit::PATIENCE).build();
        let dispatch = Dispatch::new(tracing_subscriber::registry().with(layer));
        // SAFETY: a `Gpu` makes every call through the entry that it was created from.
        let entry = unsafe { profiler.watch(rig::load()) };
        let stage = Stage::new(&Arc::new(Gpu::new(entry, &Config::default())));
        Self {
            stage,
            profiler,
            dispatch,
        }
    }

    /// Spans of every form, with numeric fields.
    fn record(&self, usage: Usage) {
        let (stage, cmd) = (&self.stage, self.stage.cmd);
        stage.record(usage, || {
            for round in 0..ROUNDS {
                let _parent = info_span!("parent", gpu = true, round).entered();
                info_span!("raw", gpu = cmd.as_raw(), scale = 0.5).in_scope(|| stage.draw());
                info_span!("debug", gpu = ?cmd, offset = -1).in_scope(|| stage.draw());
                info_span!("thread", gpu = true, lit = true).in_scope(|| stage.draw());
                info_span!("coloured", gpu = true, gpu.color = 0xff8000).in_scope(|| stage.draw());
                info_span!("opted out", gpu = false, round).in_scope(|| stage.draw());
                info_span!("plain", round).in_scope(|| stage.draw());
                let late = info_span!("late", gpu = Empty, drawn = Empty).entered();
                late.record("gpu", cmd.as_raw());
                stage.draw();
                late.record("drawn", round);
                drop(late);
                instrumented(stage, round);
            }
        });
    }

    fn submit(&self) {
        self.stage.submit();
        self.profiler.end_frame();
        self.stage.wait();
    }

    #[track_caller]
    fn assert_no_allocations(&self, frame: impl Fn()) {
        let _subscriber = dispatcher::set_default(&self.dispatch);
        let count = |_| {
            let count = allocations(&frame);
            self.profiler.flush().unwrap();
            let delivered = self.profiler.latest_frame().unwrap();
            assert_eq!(delivered.index() + 1, self.profiler.frame_index());
            assert_eq!(delivered.zones().count(), ZONES);
            count
        };
        let counts: Vec<_> = (0..WARM_UP_FRAMES + COUNTED_FRAMES).map(count).collect();
        assert_eq!(counts[WARM_UP_FRAMES..], [0; COUNTED_FRAMES], "{counts:?}");
    }
}

#[tracing::instrument(skip(stage), fields(gpu = stage.cmd.as_raw()))]
fn instrumented(stage: &Stage, round: usize) {
    stage.draw();
}

fn with_and_without_a_sink() -> impl Iterator<Item = App> {
    let sink = |frame: &Frame| drop(black_box(frame.clone()));
    let builders = [GpuLayer::builder(), GpuLayer::builder().sink(sink)];
    builders.into_iter().map(App::new)
}

#[test]
fn the_counter_sees_this_thread_allocate_and_grow() {
    let mut bytes = Vec::<u8>::new();
    assert_eq!(allocations(|| black_box(&mut bytes).reserve(1)), 1);
    assert_eq!(allocations(|| black_box(&mut bytes).reserve(1 << 20)), 1);
    assert_eq!(allocations(|| drop(bytes)), 0);
}

#[test]
fn frames_of_one_time_buffers_allocate_nothing() {
    for app in with_and_without_a_sink() {
        app.assert_no_allocations(|| {
            app.record(Usage::OneTime);
            app.submit();
        });
    }
}

#[test]
fn submitting_a_reusable_buffer_again_allocates_nothing() {
    for app in with_and_without_a_sink() {
        dispatcher::with_default(&app.dispatch, || app.record(Usage::Reusable));
        app.assert_no_allocations(|| app.submit());
    }
}

#[test]
fn recording_a_reusable_buffer_anew_each_frame_allocates_nothing() {
    for app in with_and_without_a_sink() {
        app.assert_no_allocations(|| {
            app.record(Usage::Reusable);
            app.submit();
        });
    }
}

#[test]
fn submit2_allocates_nothing() {
    let app = App::new(GpuLayer::builder());
    let gpu = &app.stage.gpu;
    let cmds = [vk::CommandBufferSubmitInfo::default().command_buffer(app.stage.cmd)];
    let batches = [vk::SubmitInfo2::default().command_buffer_infos(&cmds)];
    app.assert_no_allocations(|| {
        app.record(Usage::OneTime);
        // SAFETY: the command buffer is recorded, and only this thread uses the queue.
        unsafe { (gpu.device).queue_submit2(gpu.queue().handle, &batches, vk::Fence::null()) }
            .unwrap();
        app.profiler.end_frame();
        // SAFETY: as above.
        unsafe { gpu.device.queue_wait_idle(gpu.queue().handle) }.unwrap();
    });
}
