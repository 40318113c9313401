//! How many timestamps are written, and the pools that hold them.

use crate::prelude::*;
use crate::spy::{self, Call};

#[test]
fn zones_in_a_row_take_one_more_timestamp_than_there_are_zones() {
    let rig = spy::rig(GpuLayer::builder());
    for count in [1, 2, 100] {
        let cmd = rig.record(|cmd| (0..count).for_each(|_| leaf(&rig, cmd, "zone")));
        assert_eq!(spy::timestamps(cmd), count + 1);
        rig.run(&[cmd]);
        let frame = rig.frame();
        let zones: Vec<_> = frame.zones().collect();
        assert_eq!(zones.len(), count);
        assert!(
            zones
                .windows(2)
                .all(|pair| pair[0].end() == pair[1].start())
        );
    }
}

#[test]
fn parents_that_share_their_edges_take_no_timestamp() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = cmd.as_raw()).entered();
        for _ in 0..2 {
            let _pass = info_span!("pass", gpu = true).entered();
            leaf(&rig, cmd, "a");
            leaf(&rig, cmd, "b");
        }
    });
    assert_eq!(spy::timestamps(cmd), 5);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "frame(pass(a,b),pass(a,b))");
}

#[test]
fn spans_call_no_vulkan_and_commands_outside_spans_get_timestamps_only_at_the_ends() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.record(|cmd| {
        rig.work(cmd);
        assert_eq!(spy::calls(cmd), [Call::Timestamp, Call::Work]);
        let span = info_span!("empty", gpu = cmd.as_raw()).entered();
        assert_eq!(spy::calls(cmd), []);
        drop(span);
        rig.work(cmd);
    });
    assert_eq!(spy::calls(cmd), [Call::Work, Call::Timestamp]);

    let cmd = rig.record(|cmd| {
        rig.work(cmd);
        leaf(&rig, cmd, "shares its end with the command buffer");
    });
    assert_eq!(spy::timestamps(cmd), 3);
}

/// Such a command buffer may stand between a suspended pass and its resumption.
#[test]
fn executing_only_empty_secondaries_gets_no_timestamp() {
    let rig = spy::rig(GpuLayer::builder());
    let empty = rig.record_secondary(Usage::OneTime, |_| {});
    let cmd = rig.record(|cmd| {
        info_span!("culled", gpu = true).in_scope(|| rig.execute(cmd, &[empty]));
    });
    assert_eq!(spy::timestamps(cmd), 0);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "");
}

#[test]
fn pools_are_recycled() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.allocate(rig.queue());
    let run_frames = |count| {
        for _ in 0..count {
            rig.record_into(cmd, Usage::OneTime, |cmd| {
                (0..200).for_each(|_| leaf(&rig, cmd, "zone"));
            });
            rig.run(&[cmd]);
            assert_eq!(rig.frame().zones().count(), 200);
        }
        spy::pool_sizes(&rig).iter().sum::<u32>()
    };
    let warm = run_frames(30);
    assert_eq!(run_frames(70), warm);
}

#[test]
fn a_hundred_thousand_zones_fit_in_one_frame_and_pools_grow_in_step() {
    let rig = spy::rig(GpuLayer::builder());
    for count in [10_000, 100_000] {
        let cmd = rig.record(|cmd| {
            let _frame = info_span!("frame", gpu = true).entered();
            for _ in 1..count {
                info_span!("zone", gpu = true).in_scope(|| rig.barrier(cmd));
            }
        });
        rig.run(&[cmd]);
        rig.free(cmd);
        let frame = rig.frame();
        assert_eq!(tree(&frame).matches("zone").count() as u32, count - 1);

        let pools = spy::pool_sizes(&rig);
        assert!(pools.iter().all(|&size| size <= 4_096), "{pools:?}");
        assert!(
            (count..=2 * count).contains(&pools.iter().sum()),
            "{pools:?}"
        );
    }
    rig.capture.assert_no_loss();
}
