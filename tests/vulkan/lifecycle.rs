//! Recordings that are thrown away, and recordings that run many times.

use crate::prelude::*;

/// Throws away many times more queries than the limit allows in flight, so they must come back.
fn discard_often(discard: impl Fn(&Rig, vk::CommandBuffer) -> vk::CommandBuffer) {
    let rig = rig_with(GpuLayer::builder().max_queries(4_096));
    let mut cmd = rig.allocate(rig.queue());
    for round in 0..300 {
        let usage = [Usage::OneTime, Usage::Reusable][round % 2];
        rig.record_into(cmd, usage, |cmd| {
            (0..70).for_each(|_| leaf(&rig, cmd, "discarded"));
        });
        cmd = discard(&rig, cmd);
        rig.profiler().flush().unwrap();
    }
    rig.run(&[rig.record_into(cmd, Usage::OneTime, |cmd| leaf(&rig, cmd, "kept"))]);
    assert_eq!(rig.tree(), "kept");
}

#[test]
fn a_reset_gives_the_queries_back() {
    discard_often(|rig, cmd| {
        rig.reset(cmd);
        cmd
    });
}

#[test]
fn a_reset_of_the_pool_gives_the_queries_back() {
    discard_often(|rig, cmd| {
        rig.reset_pool(rig.pool(rig.queue()));
        rig.allocate(rig.queue());
        cmd
    });
}

#[test]
fn beginning_again_gives_the_queries_back() {
    discard_often(|_, cmd| cmd);
}

#[test]
fn freeing_gives_the_queries_back() {
    discard_often(|rig, cmd| {
        rig.free(cmd);
        rig.allocate(rig.queue())
    });
}

#[test]
fn destroying_the_pool_gives_the_queries_back() {
    discard_often(|rig, cmd| {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(rig.queue().family);
        // SAFETY: the pool is new, and nothing from it is submitted.
        unsafe {
            let pool = rig.device.create_command_pool(&info, None).unwrap();
            let doomed = rig.allocate_from(pool, rig.queue(), vk::CommandBufferLevel::PRIMARY);
            rig.record_into(doomed, Usage::OneTime, |cmd| leaf(rig, cmd, "doomed"));
            rig.device.destroy_command_pool(pool, None);
        }
        cmd
    });
}

#[test]
fn a_recording_that_is_never_submitted_or_ended_holds_nothing_up() {
    let rig = rig();
    rig.record(|cmd| leaf(&rig, cmd, "never_submitted"));
    leaf(&rig, rig.begun(), "never_ended");
    run_leaf(&rig, "submitted");
    assert_eq!(rig.tree(), "submitted");
}

#[test]
fn a_reset_in_mid_span_keeps_only_what_came_after() {
    let rig = rig();
    let cmd = rig.begun();
    let _outer = info_span!("outer", gpu = true).entered();
    leaf(&rig, cmd, "before");
    rig.reset(cmd);
    rig.run(&[rig.record_into(cmd, Usage::OneTime, |cmd| leaf(&rig, cmd, "after"))]);
    assert_eq!(rig.tree(), "outer(after)");
}

#[test]
fn zones_survive_a_reset_or_a_free_straight_after_the_fence() {
    let rig = rig();
    for usage in [Usage::OneTime, Usage::Reusable] {
        for _ in 0..50 {
            let cmd = rig.record_for(rig.queue(), usage, |cmd| leaf(&rig, cmd, "reset"));
            rig.run(&[cmd]);
            rig.run(&[rig.record_into(cmd, usage, |cmd| leaf(&rig, cmd, "freed"))]);
            rig.free(cmd);
        }
        assert_eq!(rig.tree(), ["reset,freed"; 50].join(","));
    }
}

#[test]
fn a_span_binds_to_its_allocation_and_not_to_a_later_one_with_the_same_handle() {
    let rig = rig();
    // Whether a handle comes back is up to the allocator, so give it many chances.
    let (open, closed) = (0..200)
        .find_map(|_| {
            let old = [(); 16].map(|()| rig.allocate(rig.queue()));
            let spans = old.map(|cmd| [(); 2].map(|()| info_span!("stale", gpu = cmd.as_raw())));
            let spans = spans.map(|[open, closed]| (open.entered(), closed));
            old.into_iter().for_each(|cmd| rig.free(cmd));
            let new = [(); 16].map(|()| rig.allocate(rig.queue()));
            let mut pairs = old.into_iter().zip(spans);
            let (cmd, (open, closed)) = pairs.find(|(cmd, _)| new.contains(cmd))?;
            Some((open, (cmd, closed)))
        })
        .expect("the driver never reused a handle");
    let (cmd, closed) = closed;
    rig.record_into(cmd, Usage::OneTime, |cmd| {
        closed.in_scope(|| leaf(&rig, cmd, "fresh"));
    });
    drop(open);
    rig.run(&[cmd]);
    assert_eq!(tree(&rig.frame()), "fresh");
}

fn pass(rig: &Rig, queue: Queue, usage: Usage) -> vk::CommandBuffer {
    rig.record_for(queue, usage, |cmd| {
        info_span!("pass", gpu = true).in_scope(|| leaf(rig, cmd, "step"));
    })
}

#[track_caller]
fn assert_fresh(frame: &Frame) {
    let roots: Vec<_> = frame.zones().filter(|zone| zone.depth() == 0).collect();
    assert!(roots.iter().all(|zone| zone.start() >= zone.submitted()));
    assert!(
        roots
            .windows(2)
            .all(|pair| pair[0].end() <= pair[1].start())
    );
    assert!(
        roots
            .windows(2)
            .all(|pair| pair[0].start() < pair[1].start())
    );
}

#[test]
fn a_recording_submitted_hundreds_of_times_gives_a_fresh_zone_each_time() {
    let rig = rig();
    for &queue in rig.queues.iter().filter(|queue| queue.can_compute()) {
        let cmd = pass(&rig, queue, Usage::Reusable);
        for via in Via::ALL.into_iter().cycle().take(300) {
            rig.to(queue).via(via).submit(&[cmd]).wait();
        }
        let frame = rig.frame();
        assert_eq!(tree(&frame), ["pass(step)"; 300].join(","));
        assert_fresh(&frame);
    }
    rig.capture.assert_no_loss();
}

#[test]
fn on_any_queue_each_run_is_a_fresh_zone_or_a_counted_loss() {
    let rig = rig();
    for &queue in &rig.queues {
        let lost = rig.profiler().health().lost_zones();
        let cmd = pass(&rig, queue, Usage::Reusable);
        for _ in 0..100 {
            rig.to(queue).submit(&[cmd]).wait();
        }
        let frame = rig.frame();
        assert_fresh(&frame);
        let lost = rig.profiler().health().lost_zones() - lost;
        assert_eq!(frame.zones().count() as u64 + lost, 200, "{queue:?}");

        // A run that has been read leaves the queries free for the next.
        rig.to(queue).submit(&[cmd]).wait();
        assert_eq!(tree(&rig.frame()), "pass(step)", "{queue:?}");
    }
    let health = rig.profiler().health();
    assert_eq!(
        health.lost_zones(),
        health.lost(LossReason::ResubmittedUnread)
    );
}

#[test]
fn simultaneous_use_is_timed_while_pending_and_twice_in_one_batch() {
    let rig = rig();
    for &queue in rig.queues.iter().filter(|queue| queue.can_compute()) {
        let cmd = pass(&rig, queue, Usage::Simultaneous);
        let pending: Vec<_> = (Via::ALL.into_iter().cycle().take(100))
            .map(|via| rig.to(queue).via(via).batches(&[&[cmd, cmd], &[cmd]]))
            .collect();
        pending.into_iter().for_each(Pending::wait);
        let frame = rig.frame();
        assert_eq!(tree(&frame), ["pass(step)"; 300].join(","));
        assert_fresh(&frame);
    }
    rig.capture.assert_no_loss();
}

#[test]
fn simultaneous_use_is_a_counted_loss_where_no_copy_fits_between_runs() {
    let rig = rig_on(&Config {
        queues_per_family: 2,
        ..Config::default()
    });
    let mut lost = 0;
    for &queue in &rig.queues {
        let cmd = pass(&rig, queue, Usage::Simultaneous);
        rig.to(queue).submit(&[cmd, cmd]).wait();
        let alone = rig
            .queues
            .iter()
            .filter(|other| other.family == queue.family)
            .count()
            == 1;
        let timed = alone && queue.can_compute();
        lost += if timed { 0 } else { 4 };
        assert_eq!(
            tree(&rig.frame()),
            if timed { "pass(step),pass(step)" } else { "" }
        );
        assert_eq!(
            rig.profiler().health().lost(LossReason::SimultaneousUse),
            lost
        );
    }
}
