//! What holds a frame back, in programs whose times are chosen.
//!
//! The clock also runs in real time, so the chosen times are long enough to drown that.

use std::sync::mpsc;
use std::time::Duration;

use ash::vk;
use testkit::display::{self, Display};
use testkit::scripted::{App, Context, Driver, Gpu};
use testkit::{Capture, wait_until};
use tracing_vulkan::testing::{Clock, with_clock};
use tracing_vulkan::{Bottleneck, Builder, Frame, GpuLayer};

use crate::{ONCE, ms};

const FRAMES: usize = 12;
/// The frames in which the queue is still filling up.
const FILLING: usize = 5;

pub fn with_display(builder: Builder) -> (App, Display) {
    let (clock, gpu) = (Clock::skippable(), Gpu::default());
    let driver = Driver::with_clock(gpu.clone(), clock.clone());
    let builder = builder
        .stall_timeout(ms(600_000))
        .flush_timeout(ms(600_000));
    let seen = Capture::new(with_clock(builder, clock.clone()));
    let context = Context::new(&seen.watch(display::in_front_of(&driver.entry())), &gpu);
    let display = Display::new(&context.instance, &context.device, context.queue(0, 0));
    let app = App {
        context,
        seen,
        driver,
        clock,
    };
    (app, display)
}

pub fn timeline(app: &App) -> vk::Semaphore {
    let mut kind =
        vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
    // SAFETY: the info is valid, and the profiler has enabled the feature.
    unsafe { app.device.create_semaphore(&info, None) }.unwrap()
}

pub fn signal(device: &ash::Device, semaphore: vk::Semaphore, value: u64) {
    let info = vk::SemaphoreSignalInfo::default()
        .semaphore(semaphore)
        .value(value);
    // SAFETY: the semaphore is a timeline of this device.
    unsafe { device.signal_semaphore(&info) }.unwrap();
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Waits {
    #[default]
    InFence,
    /// Asks for the fence's status, with this many microseconds between.
    Polling(u64),
    /// Asks for the fence's status between two command buffers that it records.
    Recording,
    /// As a swapchain does when it has no free image.
    InAcquire,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Pace {
    #[default]
    None,
    Acquire,
    Present,
    /// Acquire returns at once, and the GPU waits for the image.
    Semaphore,
}

/// Times are in milliseconds. The display refreshes every 3000.
#[derive(Clone, Copy, Debug, Default)]
struct Program {
    cpu: u64,
    gpu: u32,
    waits: Waits,
    pace: Pace,
    /// Whether a worker waits for each frame's fence too.
    worker: bool,
    /// Whether another thread presents.
    presenter: bool,
    paused: bool,
}

fn program(cpu: u64, gpu: u32) -> Program {
    Program {
        cpu,
        gpu,
        ..Program::default()
    }
}

impl Program {
    fn run(self, in_flight: usize) -> Vec<Frame> {
        let (app, display) = with_display(GpuLayer::builder());
        if self.paused {
            app.seen.profiler.pause();
        }
        let (device, image) = (&app.device, timeline(&app));
        // SAFETY: here and below, the handles are this device's, and the driver checks their state.
        let fence = |_| unsafe { device.create_fence(&Default::default(), None) }.unwrap();
        let fences = Vec::from_iter((0..FRAMES).map(fence));
        // SAFETY: as above.
        let block = |fence| unsafe { device.wait_for_fences(&[fence], true, u64::MAX) }.unwrap();
        let start = app.clock.now();
        let until_refresh = |index: usize| {
            let (clock, at) = (app.clock.clone(), start + ms(3000) * (index as u32 + 1));
            move || clock.skip(at - clock.now())
        };
        let (submitted, to_await) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| to_await.into_iter().filter(|_| self.worker).for_each(block));
            let submitted = submitted;
            let mut busy_until = Vec::new();
            for index in 0..FRAMES {
                if let Some(old) = index.checked_sub(in_flight) {
                    if self.pace == Pace::Semaphore {
                        let (driver, refresh) = (&app.driver, until_refresh(old));
                        let calls = driver.calls("vkWaitForFences");
                        scope.spawn(move || {
                            wait_until("a wait", || driver.calls("vkWaitForFences") > calls);
                            refresh();
                            signal(device, image, old as u64 + 1);
                        });
                    }
                    match self.waits {
                        Waits::InFence => {}
                        Waits::Polling(micros) => {
                            // SAFETY: as above.
                            while !unsafe { device.get_fence_status(fences[old]) }.unwrap() {
                                app.clock.skip(Duration::from_micros(micros));
                            }
                        }
                        Waits::Recording => {
                            // SAFETY: as above.
                            while !unsafe { device.get_fence_status(fences[old]) }.unwrap() {
                                let record = |_| app.clock.skip(Duration::from_micros(1500));
                                app.primary(0).record(ONCE, record);
                            }
                        }
                        Waits::InAcquire => {
                            let (clock, done) = (app.clock.clone(), busy_until[old]);
                            display.acquire(move || clock.skip(done - clock.now()));
                        }
                    }
                    block(fences[old]);
                }
                if self.pace == Pace::Acquire {
                    display.acquire(until_refresh(index));
                }
                app.clock.skip(ms(self.cpu));
                let cmd = app
                    .primary(0)
                    .record(ONCE, |cmd| cmd.zone("work", self.gpu * 1000));
                let (cmds, images) = ([cmd.handle], [image]);
                let values = [if self.pace == Pace::Semaphore {
                    index as u64 + 1
                } else {
                    0
                }];
                let mut values =
                    vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values);
                let batch = vk::SubmitInfo::default()
                    .command_buffers(&cmds)
                    .wait_semaphores(&images)
                    .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
                    .push_next(&mut values);
                // SAFETY: as above.
                unsafe { device.queue_submit(app.queue(0, 0), &[batch], fences[index]) }.unwrap();
                let starts = app.clock.now().max(*busy_until.last().unwrap_or(&start));
                busy_until.push(starts + ms(self.gpu.into()));
                submitted.send(fences[index]).unwrap();
                match self.pace {
                    Pace::Present => display.present(until_refresh(index)),
                    _ if self.presenter => {
                        let present = || display.present(|| ());
                        std::thread::scope(|scope| drop(scope.spawn(present)));
                    }
                    _ => display.present(|| ()),
                }
            }
            if self.pace == Pace::Semaphore {
                signal(device, image, FRAMES as u64);
            }
            app.wait_idle().unwrap();
        });
        let frames = app.seen.flushed();
        // SAFETY: the device is idle.
        unsafe {
            fences.iter().for_each(|&f| device.destroy_fence(f, None));
            device.destroy_semaphore(image, None);
        }
        let whole = frames.into_iter().filter(|frame| !frame.is_partial());
        whole.skip(FILLING).collect()
    }

    #[track_caller]
    fn assert_with(self, in_flight: usize, expected: Bottleneck) {
        let frames = self.run(in_flight);
        assert_eq!(frames.len(), FRAMES - FILLING);
        for verdict in frames.iter().map(Frame::verdict) {
            assert_eq!(
                verdict.bottleneck(),
                expected,
                "{self:?}, {in_flight} in flight: {verdict}"
            );
        }
    }

    #[track_caller]
    fn assert(self, expected: Bottleneck) {
        self.assert_with(1, expected);
        self.assert_with(3, expected);
    }
}

#[test]
fn a_gpu_bound_program_is_so_wherever_it_waits() {
    for waits in [Waits::InFence, Waits::InAcquire, Waits::Polling(500)] {
        Program {
            waits,
            ..program(200, 1000)
        }
        .assert(Bottleneck::Gpu);
    }
}

#[test]
fn a_cpu_bound_program_is_so_although_a_worker_waits_for_the_gpu() {
    for worker in [false, true] {
        Program {
            worker,
            ..program(1500, 500)
        }
        .assert(Bottleneck::Cpu);
        Program {
            worker,
            ..program(1000, 750)
        }
        .assert_with(3, Bottleneck::Cpu);
    }
}

#[test]
fn a_paced_program_is_so_wherever_it_waits() {
    for pace in [Pace::Acquire, Pace::Present, Pace::Semaphore] {
        Program {
            pace,
            ..program(300, 600)
        }
        .assert(Bottleneck::Presentation);
    }
}

#[test]
fn a_paced_program_is_so_although_cpu_and_gpu_each_fill_most_of_the_frame() {
    for pace in [Pace::Acquire, Pace::Present] {
        Program {
            pace,
            ..program(1900, 1900)
        }
        .assert_with(3, Bottleneck::Presentation);
    }
}

#[test]
fn equal_turns_of_cpu_and_gpu_are_unclear() {
    program(20_000, 20_000).assert_with(1, Bottleneck::Unclear);
}

#[test]
fn seldom_polls_may_hide_work_and_so_decide_only_with_a_full_gpu() {
    let program = Program {
        waits: Waits::Polling(50_000),
        ..program(500, 1000)
    };
    program.assert_with(1, Bottleneck::Unclear);
    program.assert_with(3, Bottleneck::Gpu);
}

#[test]
fn polls_between_recordings_are_no_wait() {
    let program = Program {
        waits: Waits::Recording,
        ..program(100, 300)
    };
    program.assert_with(1, Bottleneck::Cpu);
}

#[test]
fn a_thread_that_only_presents_does_not_make_a_frame_cpu_bound() {
    for (cpu, expected) in [(300, Bottleneck::Unclear), (30_000, Bottleneck::Cpu)] {
        let program = Program {
            presenter: true,
            ..program(cpu, 1000)
        };
        program.assert_with(1, expected);
    }
}

#[test]
fn waiting_for_a_gpu_that_is_not_timed_is_unclear() {
    Program {
        paused: true,
        ..program(200, 1000)
    }
    .assert(Bottleneck::Unclear);
}

#[test]
fn the_figures_are_those_of_the_frames_own_stretch_of_time() {
    for (in_flight, expected) in [(1, [15_000, 6000, 15_000]), (3, [15_000, 6000, 9000])] {
        for frame in program(6000, 15_000).run(in_flight) {
            let verdict = frame.verdict();
            let found = [verdict.gpu_busy(), verdict.cpu_time(), verdict.gpu_wait()];
            let near =
                |(found, expected): (&Duration, u64)| found.abs_diff(ms(expected)) < ms(1500);
            assert!(found.iter().zip(expected).all(near), "{verdict}");
            let sum = verdict.cpu_time() + verdict.gpu_wait() + verdict.present_wait();
            assert_eq!(sum, frame.cpu_end() - frame.cpu_start());
        }
    }
}
