//! Programs that are built to be GPU-bound, CPU-bound, or paced by presentation.

use std::collections::VecDeque;
use std::sync::mpsc;
use std::thread::{scope, sleep};

use testkit::display::{self, Display};
use tracing_vulkan::{Bottleneck, WaitKind};

use crate::prelude::*;

/// About what the GPU is given in each frame, however fast it is.
const WORK: Duration = Duration::from_millis(20);
/// The same where the GPU is to set the pace. A busy machine leaves lavapipe idle for some 10 ms
/// around each submit, and that must stay a small share of the frame.
const HEAVY_WORK: Duration = Duration::from_millis(120);
const ROUNDS: u32 = 30_000;
const FRAMES: usize = 16;
/// The frames in which the queue is still filling up.
const FILLING: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Program {
    Blocks,
    Polls,
    Sleeps,
    Spins,
    WaitsInAcquire,
    WaitsInPresent,
}

/// How many dispatches take `work`, and how long a program must dawdle to be far slower.
fn measure(rig: &Rig, spinner: Spinner<'_>, work: Duration) -> (u32, Duration) {
    let time = |dispatches| {
        rig.render(|cmd| record(spinner, cmd, dispatches));
        rig.frame().gpu_time()
    };
    let one = (0..10).map(|_| time(4) / 4).min().unwrap();
    let dispatches = work.div_duration_f64(one).ceil() as u32;
    let all = (0..3).map(|_| time(dispatches)).max().unwrap();
    (dispatches, all.max(work) * 5)
}

fn record(spinner: Spinner<'_>, cmd: vk::CommandBuffer, dispatches: u32) {
    let _span = info_span!("work", gpu = true).entered();
    (0..dispatches).for_each(|_| spinner.spin(cmd, 1, ROUNDS));
}

/// Beside the main thread, a worker waits for the work of each frame.
fn run(program: Program, in_flight: usize) -> Vec<Frame> {
    let capture = Capture::new(patient(GpuLayer::builder()));
    let entry = capture.watch(display::in_front_of(&load()));
    let gpu = Gpu::new(entry, &Config::default());
    let rig = paced(Rig { gpu, capture });
    let display = Display::new(&rig.instance, &rig.device, rig.queue().handle);
    let (spinner, timeline) = (rig.spinner(), rig.timeline());
    let work = match program {
        Program::Blocks | Program::Polls => HEAVY_WORK,
        _ => WORK,
    };
    let (dispatches, long) = measure(&rig, spinner, work);
    let cmds = Vec::from_iter((0..in_flight).map(|_| {
        let cmd = rig.allocate(rig.queue());
        rig.record_into(cmd, Usage::Reusable, |cmd| record(spinner, cmd, dispatches))
    }));
    rig.frame();

    let (submitted, values) = mpsc::channel();
    let device = &rig.device;
    scope(|scope| {
        scope.spawn(move || {
            for value in values {
                let (semaphores, values) = ([timeline], [value]);
                let info = vk::SemaphoreWaitInfo::default()
                    .semaphores(&semaphores)
                    .values(&values);
                // SAFETY: the semaphore is a timeline of this device.
                unsafe { device.wait_semaphores(&info, PATIENCE.as_nanos() as u64) }.unwrap();
            }
        });
        let (start, submitted) = (Instant::now(), submitted);
        let mut pending = VecDeque::<Pending<'_>>::new();
        for index in 0..FRAMES {
            let until_refresh = move |blocks: Program| {
                if program == blocks {
                    // As with a real display, a late frame waits for the next refresh, and those
                    // after it do not rush to catch up.
                    let passed = start.elapsed().div_duration_f64(long) as u32;
                    sleep(start + long * (passed + 1) - Instant::now());
                }
            };
            if pending.len() == in_flight {
                let oldest = pending.pop_front().unwrap();
                while program == Program::Polls && !oldest.is_done() {}
                oldest.wait();
            }
            display.acquire(move || until_refresh(Program::WaitsInAcquire));
            let began = Instant::now();
            match program {
                Program::Sleeps => sleep(long),
                Program::Spins => while began.elapsed() < long {},
                _ => {}
            }
            let submit = rig.to(rig.queue()).signal(timeline, index as u64 + 1);
            pending.push_back(submit.submit(&[cmds[index % in_flight]]));
            submitted.send(index as u64 + 1).unwrap();
            display.present(move || until_refresh(Program::WaitsInPresent));
            rig.profiler().end_frame();
        }
        pending.into_iter().for_each(Pending::wait);
    });
    rig.frames().split_off(FILLING)
}

/// A busy machine can make single frames anything.
#[track_caller]
fn assert_mostly(program: Program, expected: Bottleneck) {
    for in_flight in [1, 3] {
        testkit::despite_load(|| {
            let verdicts = Vec::from_iter(run(program, in_flight).iter().map(Frame::verdict));
            let right = verdicts.iter().filter(|v| v.bottleneck() == expected);
            let lines = Vec::from_iter(verdicts.iter().map(ToString::to_string));
            println!("{program:?} with {in_flight} in flight: {lines:#?}");
            (right.count() * 3 >= verdicts.len() * 2)
                .then_some(())
                .ok_or_else(|| format!("too few are {expected:?} with {in_flight} in flight"))
        });
    }
}

#[test]
fn a_program_that_blocks_on_fences_is_gpu_bound() {
    assert_mostly(Program::Blocks, Bottleneck::Gpu);
}

#[test]
fn a_program_that_polls_fences_is_gpu_bound() {
    assert_mostly(Program::Polls, Bottleneck::Gpu);
}

#[test]
fn a_program_that_sleeps_is_cpu_bound() {
    assert_mostly(Program::Sleeps, Bottleneck::Cpu);
}

#[test]
fn a_program_that_spins_is_cpu_bound() {
    assert_mostly(Program::Spins, Bottleneck::Cpu);
}

#[test]
fn a_program_that_waits_in_acquire_is_paced() {
    assert_mostly(Program::WaitsInAcquire, Bottleneck::Presentation);
}

#[test]
fn a_program_that_waits_in_present_is_paced() {
    assert_mostly(Program::WaitsInPresent, Bottleneck::Presentation);
}

#[test]
fn reading_queries_is_a_wait_only_if_it_may_block() {
    let rig = rig();
    let device = &rig.device;
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(1);
    // SAFETY: the pool is this device's, and its query is reset, written and then read.
    unsafe {
        let pool = device.create_query_pool(&info, None);
        let pool = rig.own(pool, ash::Device::destroy_query_pool);
        rig.render(|cmd| {
            device.cmd_reset_query_pool(cmd, pool, 0, 1);
            device.cmd_write_timestamp(cmd, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, 0);
        });
        rig.frame();
        let kinds = |flags| {
            let flags = vk::QueryResultFlags::TYPE_64 | flags;
            let _ = device.get_query_pool_results(pool, 0, &mut [0_u64], flags);
            Vec::from_iter(rig.frame().waits().map(|wait| wait.kind()))
        };
        assert_eq!(kinds(vk::QueryResultFlags::empty()), []);
        assert_eq!(kinds(vk::QueryResultFlags::WAIT), [WaitKind::Query]);
    }
}
