//! Recording on several threads at once.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use ash::vk;
use testkit::rig::Usage;
use testkit::stage::Stage;
use tracing_vulkan::GpuLayer;

use crate::lab::{Lab, Subject};
use crate::samples::{FRAMES, interleave, time, turn};
use crate::table::{Table, duration};

const THREADS: usize = 8;

type Draws = fn(&Stage, u32);

/// The mean time that a thread takes for a zone, with a thread on each stage.
fn record_together(subject: &Subject, stages: &[Stage], draws: Draws, zones: u32) -> f64 {
    let (barrier, awake) = (Barrier::new(stages.len() + 1), AtomicUsize::new(0));
    let record = |stage: &Stage| {
        let _layer = subject.choose_layer();
        turn(|| {
            barrier.wait();
            // A barrier wakes its threads one by one, and they must overlap to contend.
            let everyone = (awake.fetch_add(1, Relaxed) + 1).next_multiple_of(stages.len());
            while awake.load(Relaxed) < everyone {
                thread::yield_now();
            }
            let nanos = time(|| stage.record(Usage::OneTime, || draws(stage, zones)));
            barrier.wait();
            [nanos]
        })[0]
    };
    let cmds: Vec<_> = stages.iter().map(|stage| stage.cmd).collect();
    let all_zones = zones * stages.len() as u32;
    let nanos: f64 = thread::scope(|scope| {
        let spawn = |stage| scope.spawn(move || record(stage));
        let threads: Vec<_> = stages.iter().map(spawn).collect();
        for _ in 0..=FRAMES {
            barrier.wait();
            barrier.wait();
            stages[0].submit_batch(vk::SubmitInfo::default().command_buffers(&cmds));
            subject.end_frame();
            stages[0].wait();
        }
        threads.into_iter().map(|it| it.join().unwrap()).sum()
    });
    subject.settle(all_zones);
    nanos / f64::from(all_zones)
}

pub fn run(lab: &Lab, table: &mut Table) {
    let subjects = [lab.unwatched(), lab.watched(GpuLayer::builder())];
    let stages = subjects.each_ref().map(|subject| {
        let first = Stage::new(&subject.gpu);
        [(); THREADS].map(|()| first.sibling())
    });
    let ways: [(usize, Draws); 3] = [(0, Stage::draws), (0, Stage::spans), (1, Stage::spans)];
    let samples = interleave(lab.budget(4.0), ways.len(), |at| {
        let (subject, draws) = ways[at];
        [1, THREADS].map(|threads| {
            let stages = &stages[subject][..threads];
            record_together(&subjects[subject], stages, draws, lab.zones())
        })
    });
    let ([bare_one, bare_all], [one, all]) = (samples.above(1, 0), samples.above(2, 0));
    let has_cores = lab.cores() >= THREADS;
    let caveat = format!(" (needs {THREADS} cores, has {})", lab.cores());
    table.row(
        &format!(
            "Time per zone on {THREADS} recording threads{}",
            if has_cores { "" } else { &caveat }
        ),
        &format!("{}, {:.2} ×", duration(all), all / one),
        &format!(
            "one thread: {}; bare spans scale by {:.2} ×",
            duration(one),
            bare_all / bare_one
        ),
        "no worse than bare spans",
        has_cores.then_some(all / one <= bare_all / bare_one),
    );
}
