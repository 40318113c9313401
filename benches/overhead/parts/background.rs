//! What the crate's own threads use, as Linux accounts for it.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use testkit::rig::Usage;
use testkit::stage::Stage;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::Puffin;

use crate::lab::{Lab, Subject};
use crate::table::Table;

const UNKNOWN: &str = "not reported by this system";

/// The ids of the threads named `gpu-*`.
fn own_threads() -> Vec<i32> {
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten();
    tasks
        .filter_map(|task| {
            let task = task.ok()?;
            let name = fs::read_to_string(task.path().join("comm")).ok()?;
            let id = task.file_name().to_str()?.parse().ok();
            id.filter(|_| name.starts_with("gpu-"))
        })
        .collect()
}

#[cfg(not(target_os = "linux"))]
fn cpu_seconds(_thread: i32) -> Option<f64> {
    None
}

#[cfg(target_os = "linux")]
fn cpu_seconds(thread: i32) -> Option<f64> {
    // The id of a thread's scheduler clock, which libc gives out only for a `pthread_t`.
    let clock = (!thread << 3) | 6;
    let mut time = libc::timespec::default();
    // SAFETY: `time` is writable, and an unknown clock is an error.
    let status = unsafe { libc::clock_gettime(clock as libc::clockid_t, &mut time) };
    (status == 0).then_some(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
}

fn context_switches(thread: i32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/self/task/{thread}/status")).ok()?;
    let counts = status.lines().filter_map(|line| {
        let (_, count) = line.split_once("ctxt_switches:")?;
        count.trim().parse::<f64>().ok()
    });
    Some(counts.sum())
}

/// How much `read` grows during `work`, summed over the crate's threads.
fn growth(read: fn(i32) -> Option<f64>, work: impl FnOnce()) -> f64 {
    let before: Vec<_> = own_threads().into_iter().map(|id| (id, read(id))).collect();
    work();
    let grown = |(id, before): (i32, Option<f64>)| Some(read(id)? - before?);
    before.into_iter().filter_map(grown).sum()
}

/// Runs frames for a while, and returns how many zones they had.
fn run_frames(subject: &Subject, stage: &Stage, zones: u32, duration: Duration) -> f64 {
    let _layer = subject.choose_layer();
    let (start, mut frames) = (Instant::now(), 0);
    while frames == 0 || start.elapsed() < duration {
        stage.record(Usage::OneTime, || stage.spans(zones));
        stage.submit();
        subject.end_frame();
        stage.wait();
        frames += 1;
    }
    subject.settle(zones);
    f64::from(frames) * f64::from(zones)
}

pub fn resolver(lab: &Lab, table: &mut Table) {
    let subject = lab.watched(GpuLayer::builder());
    let stage = Stage::new(&subject.gpu);
    let run = |seconds| run_frames(&subject, &stage, 10 * lab.zones(), lab.budget(seconds));
    run(0.2);
    let mut zones = 0.0;
    let seconds = growth(cpu_seconds, || zones = run(3.0));
    let millions = (seconds > 0.0).then_some(zones / seconds / 1e6);
    table.row(
        "Zones resolved per second of the crate's threads' CPU time, no sink",
        &millions.map_or(UNKNOWN.to_owned(), |rate| format!("{rate:.1} million")),
        "",
        "",
        None,
    );
}

pub fn idle(lab: &Lab, table: &mut Table) {
    const SECOND: Duration = Duration::from_secs(1);
    let puffin = Puffin::new().serve_at("127.0.0.1:0").unwrap();
    let subject = lab.watched(GpuLayer::builder().tracy().puffin(puffin));
    let stage = Stage::new(&subject.gpu);
    // Some sandboxes report zero whatever happens.
    let busy = growth(context_switches, || {
        run_frames(&subject, &stage, 100, SECOND / 10);
    });
    sleep(SECOND);
    let idle = (busy > 0.0).then_some(growth(context_switches, || sleep(SECOND)));
    table.row(
        "Wake-ups of the crate's threads in an idle second, with Tracy and puffin",
        &idle.map_or(UNKNOWN.to_owned(), |count| format!("{:.0}", count.abs())),
        "",
        "0",
        idle.map(|count| count == 0.0),
    );
}
