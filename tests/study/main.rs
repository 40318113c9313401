//! Studies, on a real driver under the validation layer and, for exact times, on the scripted one.

mod buckets;
mod costs;
mod frames;
mod handle;
mod pixels;
mod quirks;
mod recordings;
mod requests;
mod statistics;

/// What nearly every test needs.
mod prelude {
    pub use std::time::{Duration, Instant};

    pub use ash::vk::{self, Handle};
    pub use testkit::rig::*;
    pub use testkit::scripted::{self, App, Commands};
    pub use testkit::{Capture, PATIENCE};
    pub use tracing::info_span;
    pub use tracing_vulkan::study::*;
    pub use tracing_vulkan::{Builder, Error, GpuLayer, Profiler};

    pub const COSTS: [&str; 3] = [Metric::EPC, Metric::FPC, Metric::IDC];
    pub const ONCE: vk::CommandBufferUsageFlags = vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT;

    /// Keeps a slow machine from looking like a stalled queue.
    pub fn patient() -> Builder {
        GpuLayer::builder()
            .stall_timeout(PATIENCE)
            .flush_timeout(PATIENCE)
    }

    /// A rig whose frame 0 has ended, so that a slow machine does not end a frame by itself.
    pub fn rig_on(builder: Builder, config: &Config) -> Rig {
        let rig = Rig::on(Capture::new(builder), config);
        rig.frame();
        rig
    }

    pub fn rig() -> Rig {
        rig_on(patient(), &Config::default())
    }

    pub fn app_on(gpu: scripted::Gpu) -> App {
        let app = App::with(gpu, patient(), |_| {});
        app.seen.profiler.end_frame();
        app
    }

    pub fn app() -> App {
        app_on(scripted::Gpu::default())
    }

    pub fn quick() -> Request {
        Request::new().repeats(2)
    }

    /// Renders and ends frames until the study has ended.
    pub fn finish(
        profiler: &Profiler,
        study: &mut Study,
        mut frame: impl FnMut(),
    ) -> Result<Results, Error> {
        let start = Instant::now();
        loop {
            assert!(
                start.elapsed() < PATIENCE,
                "stuck at {:?}",
                study.progress()
            );
            frame();
            profiler.end_frame();
            if let Some(result) = study.wait(Duration::from_millis(1)) {
                return result;
            }
        }
    }

    pub fn run(profiler: &Profiler, request: Request, frame: impl FnMut()) -> Results {
        finish(profiler, &mut profiler.study(request).unwrap(), frame).unwrap()
    }

    pub trait StudyOnRig {
        /// Studies frames of one primary.
        fn study(&self, request: Request, scene: impl FnMut(vk::CommandBuffer)) -> Results;
    }

    impl StudyOnRig for Rig {
        fn study(&self, request: Request, mut scene: impl FnMut(vk::CommandBuffer)) -> Results {
            let results = run(self.profiler(), request, || self.render(&mut scene));
            self.capture.assert_no_loss();
            results
        }
    }

    pub trait StudyOnApp {
        /// Studies frames of one primary.
        fn study(&self, request: Request, scene: impl FnMut(Commands)) -> Results;
    }

    impl StudyOnApp for App {
        fn study(&self, request: Request, mut scene: impl FnMut(Commands)) -> Results {
            run(&self.seen.profiler, request, || self.render(&mut scene))
        }
    }

    /// A zone around whatever `body` records on this thread.
    pub fn named<R>(name: &str, body: impl FnOnce() -> R) -> R {
        info_span!("zone", gpu = true, gpu.name = name).in_scope(body)
    }

    #[track_caller]
    pub fn row<'a>(results: &'a Results, path: &str) -> &'a Row {
        let row = results.row(path, 0);
        row.unwrap_or_else(|| panic!("no `{path}` in {:?}", paths(results, |_| true)))
    }

    #[track_caller]
    pub fn median(row: &Row, metric: &str) -> f64 {
        match row.get(metric) {
            Ok(value) => value.median(),
            Err(why) => panic!("`{}` has no {metric}: {why}", row.path()),
        }
    }

    /// A time in whole microseconds, as the scripted driver's work takes.
    #[track_caller]
    pub fn micros(row: &Row, metric: &str) -> u64 {
        (median(row, metric) / 1e3).round() as u64
    }

    #[track_caller]
    pub fn costs(row: &Row) -> [u64; 3] {
        [
            micros(row, Metric::EPC),
            micros(row, Metric::FPC),
            micros(row, Metric::IDC),
        ]
    }

    /// Why a row has no number.
    #[track_caller]
    pub fn why(row: &Row, metric: &str) -> String {
        row.get(metric).unwrap_err().to_string()
    }

    /// The paths of the rows below the frame that are wanted.
    pub fn paths(results: &Results, wanted: impl Fn(&Row) -> bool) -> Vec<&str> {
        results.rows()[1..]
            .iter()
            .filter(|row| wanted(row))
            .map(Row::path)
            .collect()
    }

    #[track_caller]
    pub fn assert_note(results: &Results, text: &str) {
        let notes = results.notes();
        assert!(notes.iter().any(|note| note.contains(text)), "{notes:?}");
    }
}
