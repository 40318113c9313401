//! Queues, the ways to submit to them, and stalls.

use tracing_vulkan::QueueKind;

use crate::prelude::*;

fn record_leaf(gpu: &Gpu, queue: Queue, name: &str) -> vk::CommandBuffer {
    gpu.record_for(queue, Usage::OneTime, |cmd| leaf(gpu, cmd, name))
}

#[test]
fn every_queue_has_zones_through_every_way_to_submit() {
    let rig = rig_on(&Config {
        queues_per_family: 2,
        ..Config::default()
    });
    for via in Via::ALL {
        let submit = |&queue| {
            let [a, b, c] = ["a", "b", "c"].map(|name| record_leaf(&rig, queue, name));
            rig.to(queue).via(via).batches(&[&[a, b], &[c]])
        };
        let pending: Vec<_> = rig.queues.iter().map(submit).collect();
        pending.into_iter().for_each(Pending::wait);
        assert_eq!(
            rig.tree(),
            vec!["a,b,c"; rig.queues.len()].join(" | "),
            "{via:?}"
        );
    }
}

#[test]
fn a_queue_is_named_by_its_debug_name_or_else_by_its_device_and_kind() {
    let rig = rig();
    for &queue in &rig.queues {
        let kind = match (
            queue.flags.contains(vk::QueueFlags::GRAPHICS),
            queue.can_compute(),
        ) {
            (true, _) => QueueKind::Graphics,
            (false, true) => QueueKind::Compute,
            (false, false) => QueueKind::Transfer,
        };
        let run = || {
            rig.to(queue)
                .submit(&[record_leaf(&rig, queue, "zone")])
                .wait();
            rig.frame()
        };
        let frame = run();
        let plain = zone(&frame, "zone").queue();
        assert_eq!((plain.kind(), plain.family()), (kind, queue.family));
        assert_eq!(plain.device_name(), rig.name());
        assert!(
            plain.name().contains(&rig.name()) && plain.name().contains(&kind.to_string()),
            "{plain:?}"
        );

        rig.set_name(queue.handle, "streaming");
        let frame = run();
        let named = zone(&frame, "zone").queue();
        assert_eq!((named.name(), named.id()), ("streaming", plain.id()));
    }
}

#[test]
fn submits_with_nothing_in_them_still_signal() {
    let rig = rig();
    let timeline = rig.timeline();
    for (value, via) in (1..).zip(Via::ALL) {
        let to = || rig.to(rig.queue()).via(via);
        to().batches(&[]).wait();
        to().signal(timeline, value).submit(&[]).wait();
        to().after(timeline, value)
            .submit(&[record_leaf(&rig, rig.queue(), "zone")])
            .wait();
    }
    assert_eq!(rig.tree(), "zone,zone,zone");
}

#[test]
fn a_submit_without_a_fence_is_resolved() {
    let rig = rig();
    let cmds = [record_leaf(&rig, rig.queue(), "unfenced")];
    let info = vk::SubmitInfo::default().command_buffers(&cmds);
    // SAFETY: no other thread uses the queue.
    unsafe {
        rig.device
            .queue_submit(rig.queue().handle, &[info], vk::Fence::null())
    }
    .unwrap();
    assert_eq!(rig.tree(), "unfenced");
}

#[test]
fn a_submit_may_wait_on_a_value_that_is_signalled_later() {
    let rig = rig();
    let timeline = rig.timeline();
    let mut value = 0;
    for &queue in &rig.queues {
        for via in Via::ALL {
            let to = || rig.to(queue).via(via);
            to().submit(&[record_leaf(&rig, queue, "before")]).wait();
            let waits = to().after(timeline, value + 1).signal(timeline, value + 2);
            let waiting = waits.submit(&[record_leaf(&rig, queue, "waiting")]);
            // The application goes on while the resolver reads the first submission. There is no
            // end of that to wait for, as older lavapipe blocks the read until the queue is idle.
            std::thread::sleep(Duration::from_millis(30));
            let behind = to()
                .after(timeline, value + 2)
                .submit(&[record_leaf(&rig, queue, "behind")]);
            assert!(!waiting.is_done());
            let signalled = Instant::now();
            rig.signal(timeline, value + 1);
            behind.wait();
            value += 2;

            let frame = rig.frame();
            assert_eq!(tree(&frame), "before,waiting,behind");
            assert!(zone(&frame, "waiting").end() + Duration::from_micros(10) >= signalled);
        }
    }
}

/// Stalls the graphics queue of `rig`, and runs a zone on the queue of `other`.
fn stall_beside(rig: &Rig, other: &Gpu, queue: Queue) {
    let timeline = rig.timeline();
    let stalled = record_leaf(rig, rig.queue(), "stalled");
    let stalled = rig.to(rig.queue()).after(timeline, 1).submit(&[stalled]);
    other
        .to(queue)
        .submit(&[record_leaf(other, queue, "free")])
        .wait();
    let index = rig.profiler().frame_index();
    rig.profiler().end_frame();
    assert!(
        !rig.capture
            .wait_for_frame(|frame| frame.index() == index)
            .is_fully_timed()
    );

    // On a loaded machine the free zone may miss its frame too, but it must not need the signal.
    wait_until("the stalled queue lets the other's zone through", || {
        rig.profiler().end_frame();
        trees(&rig.capture.take_received()).contains(&"free".into())
    });

    rig.signal(timeline, 1);
    stalled.wait();
    let mut frames = rig.frames();
    frames.retain(|frame| frame.zones().next().is_some());
    assert_eq!(trees(&frames), ["stalled"]);
    assert!(frames[0].index() > index && zone(&frames[0], "stalled").is_late());
    rig.capture.assert_no_loss();
}

#[test]
fn a_stalled_queue_holds_up_no_other_and_its_zones_arrive_late() {
    let builder = patient(GpuLayer::builder()).stall_timeout(Duration::from_millis(100));
    let rig = paced(Rig::with(builder));
    let second = Gpu::new(rig.entry.clone(), &Config::default());
    stall_beside(&rig, &second, second.queue());
    for &queue in &rig.queues[1..] {
        stall_beside(&rig, &rig, queue);
    }
}

#[test]
fn a_flush_gives_up_on_a_stalled_queue_and_loses_nothing() {
    let rig = Rig::with(GpuLayer::builder().flush_timeout(Duration::from_millis(200)));
    rig.profiler().end_frame();
    let timeline = rig.timeline();
    let stalled = record_leaf(&rig, rig.queue(), "stalled");
    let stalled = rig.to(rig.queue()).after(timeline, 1).submit(&[stalled]);
    let error = rig.profiler().flush().unwrap_err();
    assert!(
        matches!(error, tracing_vulkan::Error::Timeout { .. }),
        "{error}"
    );

    rig.signal(timeline, 1);
    stalled.wait();
    assert!((0..300).any(|_| rig.profiler().flush().is_ok()));
    assert_eq!(trees(&rig.capture.take_received()).concat(), "stalled");
    rig.capture.assert_no_loss();
}

#[test]
fn a_host_signal_that_races_with_the_resolver_does_not_trip_the_validation_layer() {
    let rig = rig();
    let gate = rig.timeline();
    for round in 1..=100 {
        let cmd = rig.record(|cmd| {
            info_span!("held", gpu = cmd.as_raw()).in_scope(|| rig.barrier(cmd));
        });
        let held = rig.to(rig.queue()).after(gate, round).submit(&[cmd]);
        // Around the resolver's first poll.
        std::thread::sleep(Duration::from_micros(700 + 5 * round));
        rig.signal(gate, round);
        held.wait();
        rig.frames();
        assert_eq!(rig.take_messages(), [""; 0], "in round {round}");
    }
}
