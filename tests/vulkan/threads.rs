//! Spans and command buffers on several threads.

use std::future::poll_fn;
use std::task::{Context, Poll, Waker};
use std::thread;

use tracing::Instrument;

use crate::prelude::*;

#[test]
fn eight_threads_record_and_submit_at_once() {
    let rig = rig();
    let gpu = &rig.gpu;
    thread::scope(|scope| {
        for worker in 0..8 {
            let body = rig.capture.carry(move || {
                for _ in 0..20 {
                    let cmd = gpu.record(|cmd| {
                        let _job = info_span!("job", gpu = true, worker).entered();
                        leaf(gpu, cmd, "a");
                        leaf(gpu, cmd, "b");
                    });
                    gpu.run(&[cmd]);
                    gpu.free(cmd);
                }
            });
            thread::Builder::new()
                .name(worker.to_string())
                .spawn_scoped(scope, body)
                .unwrap();
        }
    });
    let frame = rig.frame();
    assert_eq!(tree(&frame), ["job(a,b)"; 160].join(","));
    for job in frame.zones().filter(|zone| zone.depth() == 0) {
        assert_eq!(
            job.field("worker").unwrap().to_string(),
            job.thread().name().unwrap()
        );
    }
}

#[test]
fn a_handle_follows_its_command_buffer_to_another_thread_and_true_does_not() {
    let rig = rig();
    let gpu = &rig.gpu;
    rig.run(&[rig.record(|cmd| {
        let _named = info_span!("named", gpu = cmd.as_raw()).entered();
        let _thread = info_span!("thread", gpu = true).entered();
        leaf(gpu, cmd, "before");
        rig.capture.on_thread("other", || leaf(gpu, cmd, "away"));
        leaf(gpu, cmd, "back");
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "named(thread(before),away,thread(back))");
    assert_eq!(zone(&frame, "away").thread().name(), Some("other"));
    assert_eq!(zone(&frame, "back").thread().id(), thread::current().id());
}

#[test]
fn a_command_buffer_is_begun_recorded_ended_and_submitted_on_four_threads() {
    let rig = rig();
    let gpu = &rig.gpu;
    let cmd = rig.capture.on_thread("begin", || gpu.begun());
    let guard = info_span!("whole", gpu = cmd.as_raw()).entered();
    rig.capture.on_thread("record", || leaf(gpu, cmd, "part"));
    thread::scope(|scope| drop(scope.spawn(|| gpu.end(cmd))));
    drop(guard);
    thread::scope(|scope| drop(scope.spawn(|| gpu.run(&[cmd]))));
    assert_eq!(rig.tree(), "whole(part)");
}

#[test]
fn a_span_open_on_two_threads_lasts_until_both_have_left() {
    let rig = rig();
    let gpu = &rig.gpu;
    rig.run(&[rig.record(|cmd| {
        let span = info_span!("shared", gpu = cmd.as_raw());
        span.in_scope(|| {
            rig.capture
                .on_thread("other", || span.in_scope(|| leaf(gpu, cmd, "a")));
            leaf(gpu, cmd, "b");
        });
        leaf(gpu, cmd, "c");
    })]);
    assert_eq!(rig.tree(), "shared(a,b),c");
}

#[test]
fn spans_entered_elsewhere_race_with_recording_and_freeing_and_do_no_harm() {
    let rig = rig();
    let gpu = &rig.gpu;
    for _ in 0..20 {
        let cmd = gpu.begun();
        let span = info_span!("bystander", gpu = cmd.as_raw());
        thread::scope(|scope| {
            scope.spawn(
                rig.capture
                    .carry(|| (0..2_000).for_each(|_| drop(span.enter()))),
            );
            (0..50).for_each(|_| gpu.work(cmd));
            gpu.end(cmd);
            gpu.run(&[cmd]);
            gpu.free(cmd);
        });
        let frame = rig.frame();
        assert!(
            tree(&frame)
                .split(',')
                .all(|name| ["", "bystander"].contains(&name))
        );
        assert!(frame.zones().map(|zone| zone.work().copies()).sum::<u64>() <= 50);
    }
    rig.capture.assert_no_loss();
}

#[test]
fn a_future_polled_on_two_threads_and_dropped_after_the_submit_gives_a_zone_a_poll() {
    let rig = rig();
    let gpu = &rig.gpu;
    let cmd = gpu.begun();
    let task = poll_fn(|_| {
        leaf(gpu, cmd, "step");
        Poll::<()>::Pending
    });
    let task = task.instrument(info_span!("thread", gpu = true));
    let mut task = Box::pin(task.instrument(info_span!("named", gpu = cmd.as_raw())));
    for name in ["one", "two"] {
        let poll = || task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        assert!(rig.capture.on_thread(name, poll).is_pending());
    }
    gpu.end(cmd);
    let pending = gpu.submit(&[cmd]);
    drop(task);
    pending.wait();

    let frame = rig.frame();
    assert_eq!(tree(&frame), "named(thread(step)),named(thread(step))");
    let zones: Vec<_> = frame.zones().collect();
    assert_eq!(zones[0].span_id(), zones[3].span_id());
    assert_eq!(zones[0].thread().name(), Some("one"));
    assert_eq!(zones[3].thread().name(), Some("two"));
    rig.capture.assert_no_loss();
}

/// With labels, this crashes validation layers before 1.3.242.
#[test]
fn four_threads_allocate_record_and_free_in_their_own_pools() {
    let rig = rig();
    let gpu = &rig.gpu;
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(rig.capture.carry(move || {
                let pool = gpu.pool(gpu.queue());
                let info = vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(16);
                for _ in 0..600 {
                    // SAFETY: the pool is this thread's.
                    let buffers = unsafe { gpu.device.allocate_command_buffers(&info) }.unwrap();
                    for &cmd in &buffers {
                        gpu.begin(cmd, Usage::OneTime);
                        info_span!("job", gpu = true).in_scope(|| gpu.barrier(cmd));
                        gpu.end(cmd);
                    }
                    // SAFETY: as above, and they were never submitted.
                    unsafe { gpu.device.free_command_buffers(pool, &buffers) };
                }
            }));
        }
    });
    run_leaf(gpu, "after");
    assert_eq!(rig.tree(), "after");
}
