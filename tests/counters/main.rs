//! Hardware counters through `VK_KHR_performance_query`, on the scripted driver.

mod listing;
mod lock;
mod rules;
mod scopes;
mod values;

use std::time::Duration;

use ash::vk::CommandBufferUsageFlags as Usage;
use testkit::scripted::performance::{Counter, Piece, Unit};
use testkit::scripted::{App, Commands, Gpu};
use testkit::wait_until;
use tracing_vulkan::study::{Measurement, Request, Results, Study};
use tracing_vulkan::{Error, GpuLayer};

const ONCE: Usage = Usage::ONE_TIME_SUBMIT;
const REUSABLE: Usage = Usage::empty();

fn micros(work: &[Piece]) -> f64 {
    work.iter().map(|&(_, micros)| micros).sum()
}

/// The tag of each piece of work is its percentage.
fn mean_tag(work: &[Piece]) -> f64 {
    let weighted = work.iter().map(|&(tag, micros)| f64::from(tag) * micros);
    weighted.sum::<f64>() / micros(work)
}

/// Counts one for each microsecond of work.
fn counter(name: &'static str) -> Counter {
    Counter::new(name, Unit::GENERIC, micros)
}

/// Two such counters need a pass each.
fn crowded(name: &'static str) -> Counter {
    Counter {
        block: Some(0),
        ..counter(name)
    }
}

fn app(counters: impl Into<Vec<Counter>>) -> App {
    app_on(Gpu::default().performance_counters(counters.into()))
}

fn app_on(gpu: Gpu) -> App {
    App::with(gpu, GpuLayer::builder().performance_queries(true), |_| {})
}

fn request(names: &[&str]) -> Request {
    Request::new().metrics(names.iter().copied()).repeats(2)
}

fn zone(cmd: Commands, name: &str, tag: u32, micros: u32) {
    let _zone = cmd.enter(name);
    cmd.work(tag, micros);
}

/// `frame` works for 1,000 µs: 100 in `shadow`, 600 in `light`, and 300 around them.
fn scene(app: &App) {
    app.run(0, |cmd| {
        let _frame = cmd.enter("frame");
        cmd.work(10, 200);
        zone(cmd, "shadow", 90, 100);
        zone(cmd, "light", 50, 600);
        cmd.work(10, 100);
    });
}

/// Runs one frame to its end.
fn frame(app: &App, render: impl FnOnce(&App)) {
    render(app);
    app.wait_idle().unwrap();
    app.seen.profiler.end_frame();
    app.seen.profiler.flush().unwrap();
}

fn finish(app: &App, mut study: Study, mut render: impl FnMut(&App)) -> Result<Results, Error> {
    let mut result = None;
    wait_until("the study ends", || {
        frame(app, &mut render);
        result = study.wait(Duration::from_millis(1));
        result.is_some()
    });
    result.unwrap()
}

fn study(app: &App, request: Request, render: impl FnMut(&App)) -> Results {
    finish(app, app.seen.profiler.study(request).unwrap(), render).unwrap()
}

#[track_caller]
fn measured<'a>(results: &'a Results, path: &str, metric: &str) -> &'a Measurement {
    let value = results.row(path, 0).expect(path).get(metric);
    value.unwrap_or_else(|why| panic!("{path}, {metric}: {why}; {:?}", results.notes()))
}

/// The value, which every repeat agrees on.
#[track_caller]
fn value(results: &Results, path: &str, metric: &str) -> f64 {
    let value = measured(results, path, metric);
    assert_eq!(value.min(), value.max(), "{path}, {metric}");
    value.median()
}

#[track_caller]
fn assert_missing(results: &Results, path: &str, metric: &str, reason: &str) {
    let value = results.row(path, 0).expect(path).get(metric);
    let fits = matches!(&value, Err(why) if why.to_string().contains(reason));
    assert!(fits, "{path}, {metric}: no `{reason}` in {value:?}");
}

#[track_caller]
fn assert_note(results: &Results, parts: &[&str]) {
    let notes = results.notes();
    let fits = |note: &String| parts.iter().all(|part| note.contains(part));
    assert!(notes.iter().any(fits), "no {parts:?} in {notes:#?}");
}
