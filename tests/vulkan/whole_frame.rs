//! All GPU time is accounted for, in a zone or not.

use tracing_vulkan::{GapCause, QueueGap};

use crate::prelude::*;

/// Work of some milliseconds.
fn spin(gpu: &Gpu, spinner: Spinner<'_>, cmd: vk::CommandBuffer) {
    spinner.spin(cmd, if gpu.is_real() { 2048 } else { 4 }, 60_000);
}

#[test]
fn gpu_time_is_what_the_programs_own_timestamps_measure() {
    const BUFFERS: usize = 6;

    let rig = rig();
    let (device, spinner) = (&rig.device, rig.spinner());
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(2);
    // SAFETY: the info is valid.
    let pool = rig.own(
        unsafe { device.create_query_pool(&info, None) },
        ash::Device::destroy_query_pool,
    );
    let period = f64::from(rig.profiler().health().devices()[0].timestamp_period());
    // SAFETY: the command buffer is recording, and the query has been reset.
    let stamp = |cmd, query| unsafe {
        device.cmd_write_timestamp(cmd, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, query);
    };

    for (usage, in_spans) in [Usage::OneTime, Usage::Reusable]
        .into_iter()
        .flat_map(|usage| [0, BUFFERS / 2, BUFFERS].map(|n| (usage, n)))
    {
        // A busy machine may pause a driver that runs on the CPU between two timestamps.
        let tries = if rig.is_real() { 5 } else { 50 };
        let errors = (0..tries).map(|_| {
            // After this, one-time buffers leave out an unzoned start, and the first needs one added.
            let mut cmds = [(); BUFFERS].map(|()| rig.record(|cmd| rig.barrier(cmd)));
            rig.run(&cmds);
            cmds.rotate_left(1);
            // SAFETY: no earlier use of the pool is pending.
            rig.render(|cmd| unsafe { device.cmd_reset_query_pool(cmd, pool, 0, 2) });
            rig.frame();
            let record = |index: usize| {
                rig.record_into(cmds[index], usage, |cmd| {
                    let _span = (index < in_spans)
                        .then(|| info_span!("pass", gpu = cmd.as_raw()).entered());
                    (index == 0).then(|| stamp(cmd, 0));
                    spin(&rig, spinner, cmd);
                    (index == BUFFERS - 1).then(|| stamp(cmd, 1));
                })
            };
            rig.run(&Vec::from_iter((0..BUFFERS).map(record)));
            let frame = rig.frame();
            let (mut ticks, flags) = (
                [0_u64; 2],
                vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT,
            );
            // SAFETY: both queries have been written.
            unsafe { device.get_query_pool_results(pool, 0, &mut ticks, flags) }.unwrap();

            let zones: Duration = frame.zones().map(Zone::duration).sum();
            assert_eq!(frame.zones().count(), in_spans);
            assert_eq!(frame.unzoned_time() + zones, frame.gpu_time());
            let error =
                frame.gpu_time().as_nanos() as f64 / ((ticks[1] - ticks[0]) as f64 * period) - 1.0;
            println!(
                "{usage:?}, {in_spans} in spans: {:?}, off by {:+.3}%",
                frame.gpu_time(),
                error * 100.0
            );
            error
        });
        let mut are_close = errors.map(|error| error.abs() < 0.02);
        assert!(match rig.is_real() {
            true => are_close.all(|is_close| is_close),
            false => are_close.any(|is_close| is_close),
        });
    }
}

fn longest_gap(frame: &Frame, name: &str) -> QueueGap {
    let gaps = zone(frame, name).queue().gaps();
    gaps.max_by_key(|gap| gap.duration()).unwrap().clone()
}

#[track_caller]
fn assert_gap(frame: &Frame, name: &str, cause: &GapCause, at_least: Duration) {
    let gaps = Vec::from_iter(zone(frame, name).queue().gaps());
    let is_it = |gap: &&QueueGap| gap.cause() == cause && gap.duration() >= at_least;
    assert!(gaps.iter().any(is_it), "{gaps:?}");
}

#[test]
fn a_gap_has_its_cause() {
    let rig = rig();
    let (timeline, pause) = (rig.timeline(), Duration::from_millis(500));
    run_leaf(&rig, "first");
    std::thread::sleep(pause);
    run_leaf(&rig, "second");
    assert_gap(&rig.frame(), "second", &GapCause::NotSubmitted, pause);

    for (value, via) in (1..).zip(Via::ALL) {
        let cmd = rig.record(|cmd| leaf(&rig, cmd, "held"));
        let pending = rig
            .to(rig.queue())
            .via(via)
            .after(timeline, value)
            .submit(&[cmd]);
        std::thread::sleep(pause);
        rig.signal(timeline, value);
        pending.wait();
        assert_gap(&rig.frame(), "held", &GapCause::Host, pause);
    }
}

#[test]
#[ignore = "needs a GPU with two queues that can compute"]
fn a_wait_for_another_queue_names_the_zone_there() {
    let rig = rig();
    let other = *rig.queues[1..]
        .iter()
        .find(|queue| queue.can_compute())
        .unwrap();
    let (timeline, spinner) = (rig.timeline(), rig.spinner());
    for (value, via) in (1..).zip(Via::ALL) {
        run_leaf(&rig, "first");
        let slow = rig.record_for(other, Usage::OneTime, |cmd| {
            let _span = info_span!("particles", gpu = cmd.as_raw()).entered();
            (0..20).for_each(|_| spin(&rig, spinner, cmd));
        });
        let held = rig.record(|cmd| leaf(&rig, cmd, "held"));
        rig.to(other)
            .via(via)
            .signal(timeline, value)
            .submit(&[slow]);
        rig.to(rig.queue())
            .via(via)
            .after(timeline, value)
            .submit(&[held])
            .wait();
        rig.wait_idle();
        let frame = rig.frame();
        println!("{}", tracing_vulkan::analysis::Table::new(&frame));
        let (gap, source) = (longest_gap(&frame, "held"), zone(&frame, "particles"));
        let GapCause::Queue { id, zone, .. } = gap.cause() else {
            panic!("{gap:?}")
        };
        assert_eq!(
            (*id, zone.as_deref()),
            (source.queue().id(), Some("particles"))
        );
        assert!(gap.duration() > source.duration() / 2, "{gap:?}");
    }
}
