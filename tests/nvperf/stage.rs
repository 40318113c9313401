//! A small scene, and the stand-in library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use ash::vk::{self, Handle};
use tempfile::TempDir;
use testkit::rig::Rig;
use tracing::info_span;
use tracing_vulkan::study::{Measurement, Metric, Request, Results};

pub const PATIENCE: Duration = Duration::from_secs(300);

pub struct StandIn(TempDir);

impl StandIn {
    /// Builds it with some of the macros at the top of its source, such as `SUPPORTED=0`.
    pub fn with(macros: &[&str]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let file = |name| directory.path().join(name);
        std::fs::write(file("stand_in.c"), include_str!("stand_in.c")).unwrap();
        let status = Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([file("libnvperf_host.so"), file("stand_in.c")])
            .arg(format!("-DLOG={:?}", file("log")))
            .args(macros.iter().map(|name| format!("-D{name}")))
            .status();
        assert!(status.expect("the stand-in needs a C compiler").success());
        Self(directory)
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    pub fn request(&self) -> Request {
        request(&self.path())
    }

    /// What it was asked to change so far.
    pub fn log(&self) -> String {
        log(&self.path())
    }
}

/// The time and the default counters, from this library and never from another.
pub fn request(library: &Path) -> Request {
    let request = Request::new().metrics([Metric::TIME]).repeats(2);
    request.counters(true).nvperf_library(library)
}

pub fn log(stand_in: &Path) -> String {
    let log = std::fs::read_to_string(stand_in.join("log")).unwrap_or_default();
    log.lines().collect::<Vec<_>>().join(", ")
}

/// `frame(first second)`
pub fn scene(rig: &Rig) -> impl Fn(vk::CommandBuffer) {
    let spinner = rig.spinner();
    move |cmd| {
        let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
        info_span!("first", gpu = true).in_scope(|| spinner.spin(cmd, 1, 30_000));
        info_span!("second", gpu = true).in_scope(|| spinner.spin(cmd, 1, 60_000));
    }
}

/// Renders frames until `done` has an answer.
pub fn render_until<R>(
    rig: &Rig,
    scene: impl Fn(vk::CommandBuffer),
    mut done: impl FnMut() -> Option<R>,
) -> R {
    let start = Instant::now();
    loop {
        rig.render(&scene);
        rig.profiler().end_frame();
        rig.capture.take_received();
        if let Some(answer) = done() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "the study does not get on");
    }
}

pub fn study_of(rig: &Rig, scene: impl Fn(vk::CommandBuffer), request: Request) -> Results {
    let mut study = rig.profiler().study(request).unwrap();
    render_until(rig, scene, || study.wait(Duration::from_millis(1))).unwrap()
}

pub fn study(request: Request) -> Results {
    let rig = Rig::new();
    study_of(&rig, scene(&rig), request)
}

#[track_caller]
pub fn get<'a>(results: &'a Results, path: &str, metric: &str) -> &'a Measurement {
    let value = results.row(path, 0).unwrap().get(metric);
    value.unwrap_or_else(|why| panic!("{path} has no {metric}: {why}; {:?}", results.notes()))
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64, share: f64) {
    let is_near = (value - expected).abs() <= share * expected;
    assert!(is_near, "{value} is not within {share} of {expected}");
}

/// Checks that one note says all of these, and that the rest of the study ran.
#[track_caller]
pub fn assert_noted(results: &Results, words: &[&str]) {
    let says_all = |note: &&String| words.iter().all(|word| note.contains(word));
    let notes = results.notes();
    assert_eq!(notes.iter().filter(says_all).count(), 1, "{notes:#?}");
    assert!(get(results, "frame/first", Metric::TIME).median() > 0.0);
}
