//! Why a queue was idle.

use ash::vk;
use testkit::scripted::{App, Commands, Family, Gpu};
use tracing_vulkan::analysis::Table;
use tracing_vulkan::{Builder, Frame, GapCause, GpuLayer};

use crate::unzoned::app_with;
use crate::verdicts::signal;
use crate::{ONCE, ms};

type Points<'a> = &'a [(vk::Semaphore, u64)];

/// Two queues that start work at once, and semaphores for them.
struct Program {
    app: App,
    timeline: vk::Semaphore,
    binary: vk::Semaphore,
}

impl Program {
    fn new(builder: Builder) -> Self {
        let gpu = Gpu {
            latency: ms(0),
            ..Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE])
        };
        let app = app_with(gpu, builder.stall_timeout(ms(3_600_000)));
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let binary = vk::SemaphoreCreateInfo::default();
        // SAFETY: the infos are valid.
        let [timeline, binary] = [binary.push_next(&mut kind), binary]
            .map(|info| unsafe { app.device.create_semaphore(&info, None) }.unwrap());
        Self {
            app,
            timeline,
            binary,
        }
    }

    fn submit(&self, family: u32, waits: Points, signals: Points, record: impl FnOnce(Commands)) {
        let buffers = [self.app.primary(family).record(ONCE, record).handle];
        let [(waits, wait_values), (signals, signal_values)]: [(Vec<_>, Vec<_>); 2] =
            [waits, signals].map(|points| points.iter().copied().unzip());
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&wait_values)
            .signal_semaphore_values(&signal_values);
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let batch = vk::SubmitInfo::default()
            .wait_semaphores(&waits)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&buffers)
            .signal_semaphores(&signals)
            .push_next(&mut values);
        let queue = self.app.queue(family, 0);
        // SAFETY: the batch is valid.
        unsafe {
            self.app
                .device
                .queue_submit(queue, &[batch], vk::Fence::null())
        }
        .unwrap();
    }

    /// Work on the first queue that lasts long enough for the test to submit more behind it.
    fn long_work(&self, waits: Points) {
        self.submit(0, waits, &[], |cmd| cmd.zone("draw", 10_000_000));
    }

    fn frame(&self) -> Frame {
        self.app.wait_idle().unwrap();
        self.app.seen.frame()
    }

    /// The first queue's gaps that are not the test's own doing, each with its tens of seconds.
    fn gaps(&self) -> Vec<(String, u64)> {
        let frame = self.frame();
        let gaps = frame.busy_queues().next().unwrap().gaps();
        let gaps = gaps.map(|gap| {
            let cause = match gap.cause() {
                GapCause::Queue { id, zone, .. } => {
                    assert_eq!(*id, frame.busy_queues().nth(1).unwrap().id());
                    format!("{zone:?}")
                }
                cause => format!("{cause:?}"),
            };
            (cause, (gap.duration().as_secs() + 5) / 10)
        });
        gaps.filter(|&(_, tens)| tens > 0).collect()
    }

    /// Acquires an image, with the binary semaphore.
    fn acquire(&self) {
        let swapchain = ash::khr::swapchain::Device::new(&self.app.instance, &self.app.device);
        let (none, fence) = (vk::SwapchainKHR::null(), vk::Fence::null());
        // SAFETY: the scripted driver needs no swapchain.
        unsafe { swapchain.acquire_next_image(none, u64::MAX, self.binary, fence) }.unwrap();
    }

    /// Holds the first queue still after the work that it has.
    fn held(&self, submit: impl FnOnce()) {
        self.long_work(&[]);
        self.app.wait_idle().unwrap();
        self.app.driver.stall(self.app.queue(0, 0));
        submit();
        self.app.advance(ms(30_000));
        self.app.driver.resume(self.app.queue(0, 0));
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        for semaphore in [self.timeline, self.binary] {
            // SAFETY: the driver checks that it is not in use.
            unsafe { self.app.device.destroy_semaphore(semaphore, None) };
        }
    }
}

fn program() -> Program {
    Program::new(GpuLayer::builder())
}

fn gap(cause: &str, tens: u64) -> (String, u64) {
    (cause.to_owned(), tens)
}

fn particles(cmd: Commands) {
    let _simulate = cmd.enter("simulate");
    cmd.zone("particles", 40_000_000);
}

const PARTICLES: &str = r#"Some("simulate/particles")"#;

#[test]
fn the_gap_before_a_frames_first_work_is_listed_but_is_not_its_idle_time() {
    let program = program();
    program.long_work(&[]);
    program.frame();
    for pause in [20, 30] {
        program.app.advance(ms(pause * 1000));
        program.long_work(&[]);
        program.app.wait_idle().unwrap();
    }
    let frame = program.frame();
    let queue = frame.queues().next().unwrap();
    let gaps = queue
        .gaps()
        .filter(|gap| gap.cause() == &GapCause::NotSubmitted);
    assert_eq!(
        Vec::from_iter(gaps.map(|gap| (gap.duration().as_secs() + 5) / 10)),
        [2, 3]
    );
    let zones = Vec::from_iter(queue.zones());
    assert_eq!(queue.idle(), zones[1].start() - zones[0].end());
    let table = Table::new(&frame).to_string();
    assert!(table.contains("ms nothing submitted"), "{table}");
}

#[test]
fn a_wait_for_another_queue_names_its_last_zone() {
    let program = program();
    // A binary semaphore's values mean nothing.
    for (semaphore, signalled, awaited) in [
        (program.timeline, 5, 3),
        (program.binary, 1, 7),
        (program.binary, 9, 0),
    ] {
        program.long_work(&[]);
        program.submit(1, &[], &[(semaphore, signalled)], particles);
        program.long_work(&[(semaphore, awaited)]);
        assert_eq!(program.gaps(), [gap(PARTICLES, 3)]);
    }
}

#[test]
fn a_short_zone_before_long_unzoned_work_is_not_blamed() {
    let program = program();
    program.long_work(&[]);
    program.submit(1, &[], &[(program.binary, 0)], |cmd| {
        cmd.zone("clear", 10);
        cmd.work(0, 40_000_000);
    });
    program.long_work(&[(program.binary, 0)]);
    assert_eq!(program.gaps(), [gap("None", 3)]);
}

#[test]
fn a_frame_does_not_wait_for_a_batch_that_has_only_semaphores() {
    let program = program();
    program.submit(1, &[(program.timeline, 1)], &[], |_| {});
    program.app.run(0, |cmd| cmd.zone("draw", 10));
    program.app.seen.profiler.end_frame();
    program
        .app
        .seen
        .wait_for_frame(|frame| frame.is_fully_timed() && frame.zones().count() == 1);
    program.submit(0, &[], &[(program.timeline, 1)], |_| {});
    program.app.wait_idle().unwrap();
}

#[test]
fn a_signal_may_be_submitted_after_its_wait_and_by_an_empty_batch() {
    let program = program();
    program.long_work(&[]);
    program.submit(0, &[(program.timeline, 1)], &[], |_| {});
    program.long_work(&[]);
    program.submit(1, &[], &[], particles);
    program.submit(1, &[], &[(program.timeline, 1)], |_| {});
    assert_eq!(program.gaps(), [gap(PARTICLES, 3)]);
}

#[test]
fn a_gap_is_split_where_its_cause_changes_and_the_last_signal_counts() {
    let program = program();
    program.long_work(&[]);
    program.app.advance(ms(30_000));
    program.submit(1, &[], &[(program.binary, 0)], particles);
    program.long_work(&[(program.binary, 0), (program.timeline, 1)]);
    program.app.advance(ms(70_000));
    signal(&program.app.device, program.timeline, 1);
    assert_eq!(program.gaps(), [gap("NotSubmitted", 2), gap("Host", 7)]);
}

#[test]
fn a_semaphore_that_was_signalled_in_time_is_not_blamed() {
    let program = program();
    program.submit(1, &[], &[(program.timeline, 1)], |cmd| cmd.work(0, 1));
    program.held(|| {
        program.long_work(&[(program.timeline, 1)]);
        program.submit(1, &[], &[(program.timeline, 2)], |cmd| {
            cmd.work(0, 20_000_000);
        });
    });
    assert_eq!(program.gaps(), [gap("Driver", 3)]);
}

#[test]
fn a_wait_whose_signal_has_no_time_gets_the_delay() {
    let program = program();
    program.held(|| {
        program.acquire();
        program.long_work(&[(program.binary, 0)]);
    });
    assert_eq!(program.gaps(), [gap("Swapchain", 3)]);
    // Nothing that the profiler can see signals it again.
    program.held(|| program.long_work(&[(program.binary, 0)]));
    assert_eq!(program.gaps(), [gap("Semaphore", 3)]);
}

#[test]
fn work_that_ran_while_paused_is_no_gap() {
    let program = program();
    program.long_work(&[]);
    program.app.seen.profiler.pause();
    program.long_work(&[]);
    program.app.seen.profiler.resume();
    program.long_work(&[]);
    assert_eq!(program.gaps(), []);
}

#[cfg(feature = "reports")]
#[test]
fn perfetto_shows_unzoned_work_gaps_and_an_arrow_from_the_signal() {
    use serde_json::Value;

    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let perfetto = tracing_vulkan::sink::Perfetto::create(&path).unwrap();
    let program = Program::new(GpuLayer::builder().perfetto(perfetto));
    program.long_work(&[]);
    program.submit(1, &[], &[(program.binary, 0)], particles);
    program.submit(0, &[(program.binary, 0)], &[], |cmd| cmd.work(0, 5000));
    program.frame();
    program.long_work(&[(program.timeline, 1)]);
    program.app.advance(ms(30_000));
    signal(&program.app.device, program.timeline, 1);
    program.held(|| {
        program.acquire();
        program.long_work(&[(program.binary, 0)]);
    });
    program.frame();

    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let find = |phase: &str, name: &str| {
        let is_it = |event: &&Value| {
            event["ph"] == phase
                && event["name"]
                    .as_str()
                    .is_some_and(|it| it.starts_with(name))
        };
        events.iter().find(is_it).expect(name)
    };
    let nanos = |event: &Value, key: &str| (event[key].as_f64().unwrap() * 1e3).round() as u64;
    let end = |event: &Value| nanos(event, "ts") + nanos(event, "dur");
    let (source, work) = (find("X", "particles"), find("X", "(unzoned)"));
    let (from, to) = (find("s", "semaphore"), find("f", "semaphore"));
    assert_eq!(
        end(find("X", "waiting for simulate/particles on ")),
        nanos(work, "ts")
    );
    assert_eq!(
        [&from["tid"], &to["tid"], &to["id"]],
        [&source["tid"], &work["tid"], &from["id"]]
    );
    assert!((nanos(source, "ts")..end(source)).contains(&nanos(from, "ts")));
    assert!((nanos(from, "ts")..=nanos(work, "ts")).contains(&nanos(to, "ts")));
    for signal in ["vkSignalSemaphore", "swapchain image"].map(|name| find("X", name)) {
        let starts_here = |event: &Value| {
            event["ph"] == "s" && ["tid", "ts"].iter().all(|key| event[key] == signal[key])
        };
        assert!(events.iter().any(starts_here), "{signal}");
    }
}
