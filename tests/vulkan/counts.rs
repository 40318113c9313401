//! Work counts and marks.

use tracing::event;
use tracing_vulkan::{Work, add_work};
use vk::PrimitiveTopology as Topology;

use crate::prelude::*;

/// The work that `body` records inside a pass, with the canvas's pipeline bound.
fn drawn(rig: &Rig, canvas: &Canvas<'_>, body: impl FnOnce(vk::CommandBuffer)) -> Work {
    rig.run(&[rig.record(|cmd| {
        canvas.bind(cmd, canvas.pipelines[0]);
        canvas.pass(cmd, || {
            info_span!("draws", gpu = true).in_scope(|| body(cmd));
        });
    })]);
    zone(&rig.frame(), "draws").work()
}

fn one_draw(vertices: u64, instances: u64) -> Work {
    Work::new()
        .with_draws(1)
        .with_vertices(vertices * instances)
        .with_instances(instances)
}

/// What `Gpu::work` records.
fn works(count: u64) -> Work {
    Work::new().with_copies(count).with_barriers(count)
}

#[test]
fn a_zone_has_its_own_work_and_that_of_its_children() {
    let rig = rig();
    let spinner = rig.spinner();
    rig.run(&[rig.record(|cmd| {
        rig.work(cmd);
        info_span!("frame", gpu = true).in_scope(|| {
            rig.work(cmd);
            info_span!("light", gpu = true)
                .in_scope(|| spinner.compute.dispatch(cmd, [2, 1, 1], [0; 4]));
            leaf(&rig, cmd, "copy");
            rig.work(cmd);
        });
        rig.work(cmd);
    })]);
    let frame = rig.frame();
    let dispatch = Work::new().with_dispatches(1).with_workgroups(2);
    assert_eq!(zone(&frame, "light").work(), dispatch);
    assert_eq!(zone(&frame, "frame").own_work(), works(2));
    assert_eq!(zone(&frame, "frame").work(), works(3) + dispatch);
}

#[test]
fn primitives_follow_the_topology_of_the_pipeline() {
    let rig = rig();
    for (topology, primitives) in [
        (Topology::POINT_LIST, 7),
        (Topology::LINE_LIST, 3),
        (Topology::LINE_STRIP, 6),
        (Topology::TRIANGLE_LIST, 2),
        (Topology::TRIANGLE_STRIP, 5),
        (Topology::TRIANGLE_FAN, 5),
    ] {
        let canvas = rig.canvas(CanvasConfig {
            topology,
            ..CanvasConfig::dynamic()
        });
        let work = drawn(&rig, &canvas, |cmd| canvas.draw_in(cmd, 0, 7, 2));
        assert_eq!(
            work,
            one_draw(7, 2).with_primitives(2 * primitives),
            "{topology:?}"
        );
    }
}

#[test]
fn primitives_follow_a_dynamic_topology() {
    let rig = rig();
    let dynamic_states = &[vk::DynamicState::PRIMITIVE_TOPOLOGY];
    let canvas = rig.canvas(CanvasConfig {
        dynamic_states,
        ..CanvasConfig::dynamic()
    });
    let work = drawn(&rig, &canvas, |cmd| {
        // SAFETY: the command buffer is recording, and the class of topology is the pipeline's.
        unsafe {
            rig.device
                .cmd_set_primitive_topology(cmd, Topology::TRIANGLE_STRIP);
        };
        canvas.draw_in(cmd, 0, 6, 1);
    });
    assert_eq!(work, one_draw(6, 1).with_primitives(4));
}

#[test]
fn an_indexed_draw_with_primitive_restart_has_unknown_primitives() {
    let rig = rig();
    let indices = rig.buffer_of(&[0, 1, 2, 0, 1]);
    for (primitive_restart, expected) in [
        (false, one_draw(5, 1).with_primitives(3)),
        (true, one_draw(5, 1).with_draws_of_unknown_topology(1)),
    ] {
        let topology = Topology::TRIANGLE_STRIP;
        let canvas = rig.canvas(CanvasConfig {
            topology,
            primitive_restart,
            ..CanvasConfig::dynamic()
        });
        // SAFETY: the command buffer is in a pass, and the buffer holds five indices.
        let work = drawn(&rig, &canvas, |cmd| unsafe {
            rig.device
                .cmd_bind_index_buffer(cmd, indices.handle, 0, vk::IndexType::UINT32);
            rig.device.cmd_draw_indexed(cmd, 5, 1, 0, 0, 0);
        });
        assert_eq!(work, expected);
    }
}

#[test]
fn indirect_commands_are_counted_as_indirect_and_never_guessed() {
    let rig = rig();
    let (canvas, spinner) = (rig.canvas(CanvasConfig::dynamic()), rig.spinner());
    let (draw, dispatch) = (rig.buffer_of(&[3, 1, 0, 0]), rig.buffer_of(&[1, 1, 1]));
    // SAFETY: a pipeline is bound, and the buffer holds one command.
    let work = drawn(&rig, &canvas, |cmd| unsafe {
        rig.device.cmd_draw_indirect(cmd, draw.handle, 0, 1, 16);
    });
    assert_eq!(work, Work::new().with_indirect_draws(1));

    rig.run(&[rig.record(|cmd| {
        let _span = info_span!("dispatch", gpu = true).entered();
        spinner.compute.bind(cmd, [0; 4]);
        // SAFETY: a pipeline is bound, and the buffer holds one command.
        unsafe { rig.device.cmd_dispatch_indirect(cmd, dispatch.handle, 0) };
    })]);
    assert_eq!(
        zone(&rig.frame(), "dispatch").work(),
        Work::new().with_indirect_dispatches(1)
    );
}

#[test]
fn the_work_of_a_secondary_counts_for_the_zone_that_executes_it() {
    let rig = rig();
    let secondary = rig.record_secondary(Usage::Reusable, |cmd| {
        rig.work(cmd);
        leaf(&rig, cmd, "inner");
    });
    let bare = rig.record_secondary(Usage::Simultaneous, |cmd| rig.work(cmd));
    let primary = rig.record_for(rig.queue(), Usage::Reusable, |cmd| {
        info_span!("outer", gpu = true).in_scope(|| rig.execute(cmd, &[secondary, bare, bare]));
    });
    for _ in 0..2 {
        rig.run(&[primary]);
        let frame = rig.frame();
        let outer = zone(&frame, "outer");
        assert_eq!((outer.own_work(), outer.work()), (works(3), works(4)));
    }
}

#[test]
fn a_user_adds_work_to_the_innermost_gpu_span() {
    let rig = rig();
    let culled = Work::new().with_draws(120);
    add_work(culled);
    rig.run(&[rig.record(|cmd| {
        let _outer = info_span!("outer", gpu = true).entered();
        info_span!("before", gpu = cmd.as_raw()).in_scope(|| {
            info_span!("cpu").in_scope(|| add_work(culled));
            rig.work(cmd);
        });
        info_span!("after", gpu = true).in_scope(|| {
            rig.work(cmd);
            add_work(culled);
        });
    })]);
    let frame = rig.frame();
    let own: Vec<_> = frame.zones().map(Zone::own_work).collect();
    assert_eq!(own, [Work::new(), works(1) + culled, works(1) + culled]);
}

#[test]
fn marks_give_the_time_since_the_previous_mark() {
    let rig = rig();
    rig.run(&[rig.record(|cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        let _pass = info_span!("pass", gpu = cmd.as_raw()).entered();
        rig.work(cmd);
        event!(Level::INFO, gpu = true, "depth");
        event!(Level::INFO, "only a log line");
        event!(Level::INFO, gpu = false, "another");
        rig.work(cmd);
        event!(
            Level::INFO,
            gpu = cmd.as_raw(),
            gpu.name = "colour",
            "ignored"
        );
        rig.work(cmd);
        event!(Level::INFO, gpu = true, "level {}", 2);
    })]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "frame(pass)");
    assert_eq!(zone(&frame, "frame").marks().count(), 0);
    let pass = zone(&frame, "pass");
    let names: Vec<_> = pass.marks().map(|mark| mark.name()).collect();
    assert_eq!(names, ["depth", "colour", "level 2"]);
    let mut previous = pass.start();
    for mark in pass.marks() {
        assert_eq!(previous + mark.duration(), mark.at());
        previous = mark.at();
    }
    assert_eq!(previous, pass.end());
}
