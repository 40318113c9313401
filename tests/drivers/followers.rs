//! Command buffers that leave out the timestamp at their start, as they have followed another.

use ash::vk::{self, RenderingFlags as Flags};
use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use testkit::scripted::{App, Commands, Family, Gpu};
use tracing_vulkan::{Frame, GpuLayer, NoticeKind};

use crate::unzoned::{app, app_with, some_in_zones, times};
use crate::{ONCE, REUSABLE};

const NO_MEMORY: vk::Result = vk::Result::ERROR_OUT_OF_HOST_MEMORY;

/// Records 1 ms of work into each command buffer, and submits them in one batch. Returns the
/// frame, and how many timestamps it took.
fn run_batch(app: &App, buffers: &[Commands]) -> (Frame, usize) {
    let before = app.driver.calls("vkCmdWriteTimestamp");
    for cmd in buffers {
        cmd.record(ONCE, |cmd| cmd.work(0, 1000));
    }
    app.submit(app.queue(0, 0), buffers).unwrap();
    app.wait_idle().unwrap();
    let timestamps = app.driver.calls("vkCmdWriteTimestamp") - before;
    (app.seen.frame(), timestamps)
}

/// Two command buffers that have run in one batch, in this order.
fn leader_and_follower(app: &App) -> [Commands<'_>; 2] {
    let buffers = [(); 2].map(|()| app.primary(0));
    run_batch(app, &buffers);
    buffers
}

#[test]
fn the_command_buffers_of_a_batch_share_timestamps_until_one_leads() {
    let app = app();
    let [a, b, c] = [(); 3].map(|()| app.primary(0));
    // In the third batch, a command buffer of the profiler's gives `c` its start.
    for (batch, expected) in [
        ([a, b, c], 6),
        ([a, b, c], 4),
        ([c, a, b], 5),
        ([a, c, b], 5),
    ] {
        let (frame, timestamps) = run_batch(&app, &batch);
        assert_eq!((times(&frame), frame.lost_command_buffers()), ((30, 30), 0));
        assert_eq!(timestamps, expected);
    }
    app.seen.assert_no_loss();
}

#[test]
fn a_follower_is_timed_after_a_command_buffer_that_is_not() {
    let app = app();
    let [a, b] = leader_and_follower(&app);
    app.seen.profiler.pause();
    a.record(ONCE, |cmd| cmd.work(0, 5000));
    app.seen.profiler.resume();
    b.record(ONCE, some_in_zones);
    app.submit2(app.queue(0, 0), &[a, b]).unwrap();
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!(
        (times(&frame), frame.lost_command_buffers()),
        ((155, 130), 0)
    );
    assert!(!frame.is_fully_timed());
}

#[test]
fn a_follower_that_resumes_a_pass_gets_no_command_buffer_before_it() {
    let app = app();
    let [a, b] = leader_and_follower(&app);
    app.seen.profiler.pause();
    a.record(ONCE, |cmd| {
        cmd.pass(0, Flags::SUSPENDING, || cmd.draw(0, 5000));
    });
    app.seen.profiler.resume();
    b.record(ONCE, |cmd| {
        cmd.pass(0, Flags::RESUMING, || cmd.draw(0, 2000));
    });
    app.submit(app.queue(0, 0), &[a, b]).unwrap();
    app.wait_idle().unwrap();
    assert_eq!(times(&app.seen.frame()), (20, 20));
}

#[test]
fn a_follower_that_leads_and_can_get_no_start_is_counted_once() {
    for command in ["vkAllocateCommandBuffers", "vkEndCommandBuffer"] {
        let app = app();
        let [_, b] = leader_and_follower(&app);
        b.record(ONCE, |cmd| cmd.work(0, 1000));
        app.driver.fail(command, NO_MEMORY);
        b.submit();
        app.driver.heal(command);
        app.wait_idle().unwrap();
        let frame = app.seen.frame();
        assert_eq!((times(&frame), frame.lost_command_buffers()), ((0, 0), 1));
        assert_eq!(times(&run_batch(&app, &[b]).0), (10, 10));
    }
}

#[test]
fn a_follower_with_zones_that_gets_no_start_has_its_reason() {
    let app = app_with(Gpu::default(), GpuLayer::builder().max_queries(64 * 8));
    let [_, b] = leader_and_follower(&app);
    b.record(ONCE, some_in_zones);
    for _ in 0..7 {
        app.primary(0).record(REUSABLE, |cmd| cmd.zone("kept", 100));
    }
    b.submit();
    app.wait_idle().unwrap();
    let frame = app.seen.frame();
    assert_eq!(
        (frame.zones().count(), frame.lost_command_buffers()),
        (2, 1)
    );
    let notices = app.seen.notices(NoticeKind::UntimedWork).concat();
    assert!(notices.contains("max_queries"), "{notices}");
}

#[test]
fn a_reusable_command_buffer_that_is_not_read_in_time_costs_the_next_one_nothing() {
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::TRANSFER]);
    let app = app_with(gpu, GpuLayer::builder());
    let reusable = app.primary(1).record(REUSABLE, |cmd| cmd.work(0, 1000));
    let followers = [(); 3].map(|()| app.primary(1));
    let run_all = || {
        for cmd in followers {
            cmd.record(ONCE, |cmd| cmd.work(0, 4000));
            app.submit(app.queue(1, 0), &[reusable, cmd]).unwrap();
            app.wait_idle().unwrap();
        }
    };
    run_all();
    app.seen.frame();
    // The resolver sees nothing complete meanwhile.
    app.driver.fail("vkWaitSemaphores", NO_MEMORY);
    run_all();
    app.driver.heal("vkWaitSemaphores");
    let frame = app.seen.frame();
    assert_eq!(
        (times(&frame), frame.lost_command_buffers()),
        ((130, 130), 2)
    );
}

const BUFFERS: usize = 6;

#[derive(Clone, Copy, Debug)]
enum Step {
    Work,
    Zone,
    Pass,
    Secondary,
    EmptySecondary,
}

#[derive(Clone, Debug)]
struct Buffer {
    steps: Vec<Step>,
    is_paused: bool,
    is_reusable: bool,
    /// Whether it ends with a pass that the next one resumes.
    suspends: bool,
}

#[derive(Clone, Debug)]
struct Batch {
    /// Which of the command buffers it starts with.
    first: usize,
    buffers: Vec<Buffer>,
    fails_once: bool,
}

fn batch() -> impl Strategy<Value = Batch> {
    use Step::*;

    let steps = vec(
        prop::sample::select(vec![Work, Work, Zone, Pass, Secondary, EmptySecondary]),
        0..4,
    );
    let buffer = (steps, weighted(0.15), weighted(0.15), weighted(0.2)).prop_map(
        |(steps, is_paused, is_reusable, suspends)| Buffer {
            steps,
            is_paused,
            is_reusable,
            suspends,
        },
    );
    (0..BUFFERS, vec(buffer, 1..BUFFERS), weighted(0.2)).prop_map(|(first, buffers, fails_once)| {
        Batch {
            first,
            buffers,
            fails_once,
        }
    })
}

fn record(app: &App, cmd: Commands, buffer: &Buffer, (resumes, suspends): (bool, bool)) {
    let pass = |flags| cmd.pass(0, flags, || cmd.draw(0, 1000));
    buffer.is_paused.then(|| app.seen.profiler.pause());
    cmd.begin(if buffer.is_reusable { REUSABLE } else { ONCE });
    app.seen.profiler.resume();
    resumes.then(|| pass(Flags::RESUMING));
    for step in &buffer.steps {
        match step {
            Step::Work => cmd.work(0, 2000),
            Step::Zone => cmd.zone("own", 3000),
            Step::Pass => pass(Flags::empty()),
            Step::Secondary => {
                cmd.execute(app.secondary(0).record(ONCE, |it| it.zone("called", 1000)));
            }
            Step::EmptySecondary => cmd.execute(app.secondary(0).record(ONCE, |_| {})),
        }
    }
    suspends.then(|| pass(Flags::SUSPENDING));
    cmd.end();
}

/// What each batch's frame says. New command buffers have followed none, and so write their start.
fn outcomes(
    gpu: Gpu,
    batches: &[Batch],
    are_new: bool,
) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let app = app_with(gpu, GpuLayer::builder());
    let allocate = || [(); BUFFERS].map(|()| app.primary(0));
    let old = allocate();
    run_batch(&app, &old);
    let run = |batch: &Batch| {
        let mut cmds = if are_new { allocate() } else { old };
        cmds.rotate_left(batch.first);
        let (cmds, mut resumes) = (&cmds[..batch.buffers.len()], false);
        for (index, buffer) in batch.buffers.iter().enumerate() {
            let suspends = buffer.suspends && index + 1 < cmds.len();
            record(&app, cmds[index], buffer, (resumes, suspends));
            resumes = suspends;
        }
        if batch.fails_once {
            app.driver.fail("vkQueueSubmit", NO_MEMORY);
            assert_eq!(app.submit(app.queue(0, 0), cmds), Err(NO_MEMORY));
            app.driver.heal("vkQueueSubmit");
        }
        app.submit(app.queue(0, 0), cmds).unwrap();
        app.wait_idle().unwrap();
        let frame = app.seen.frame();
        let lost = (frame.lost_command_buffers(), frame.lost_zones());
        (
            times(&frame),
            frame.zones().count(),
            lost,
            frame.is_fully_timed(),
        )
    };
    batches.iter().map(run).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(0x5eed),
        // Each try uses up two of the process's thousand watched entries.
        max_shrink_iters: 100,
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn followers_in_any_order_give_the_frames_of_new_command_buffers(
        gpu in prop::sample::select(vec![Gpu::default(), Gpu::apple()]),
        batches in vec(batch(), 5),
    ) {
        prop_assert_eq!(outcomes(gpu.clone(), &batches, false), outcomes(gpu, &batches, true));
    }
}
