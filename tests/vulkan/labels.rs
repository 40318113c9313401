//! Zones as debug-utils labels, and the application's labels as zones.

use crate::prelude::*;
use crate::spy;

fn labelled(rig: &Rig, cmd: vk::CommandBuffer, name: &str, body: impl FnOnce()) {
    rig.begin_label(cmd, name);
    body();
    rig.end_label(cmd);
}

fn rig_of_label_zones() -> Rig {
    spy::rig(GpuLayer::builder().label_zones(true))
}

fn mixed(rig: &Rig, cmd: vk::CommandBuffer) {
    let _frame = info_span!("frame", gpu = true).entered();
    leaf(rig, cmd, "shadow");
    labelled(rig, cmd, "theirs", || {
        rig.work(cmd);
        leaf(rig, cmd, "draw");
    });
    rig.work(cmd);
}

#[test]
fn each_zone_is_a_label_among_those_of_the_application() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.record(|cmd| mixed(&rig, cmd));
    let paths = ["frame/shadow", "frame/theirs", "frame/theirs/draw", "frame"];
    assert_eq!(spy::label_paths(cmd), paths);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "frame(shadow,draw)");
}

#[test]
fn labels_follow_spans_that_end_together_with_automatic_zones_or_without() {
    for auto_zones in [false, true] {
        let rig = spy::rig(GpuLayer::builder().auto_zones(auto_zones));
        let cmd = rig.record(|cmd| {
            rig.work(cmd);
            info_span!("outer", gpu = true).in_scope(|| leaf(&rig, cmd, "inner"));
            leaf(&rig, cmd, "next");
        });
        assert_eq!(spy::label_paths(cmd), ["", "outer/inner", "next"]);
    }
}

#[test]
fn a_span_that_starts_where_no_label_is_legal_gets_its_label_later() {
    let rig = spy::rig(GpuLayer::builder());
    let canvas = rig.canvas(CanvasConfig::dynamic());
    let cmd = rig.record(|cmd| {
        canvas.begin(cmd, Contents::Secondaries);
        let _late = info_span!("late", gpu = true).entered();
        canvas.end(cmd);
        rig.work(cmd);
    });
    assert_eq!(spy::label_paths(cmd), ["late"]);
}

#[test]
fn labels_can_be_turned_off() {
    let rig = spy::rig(GpuLayer::builder().write_labels(false));
    let cmd = rig.record(|cmd| mixed(&rig, cmd));
    assert_eq!(spy::label_paths(cmd), ["", "theirs", "theirs", ""]);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "frame(shadow,draw)");
}

#[test]
fn a_span_that_ends_inside_a_label_does_not_pop_it() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.record(|cmd| {
        let ours = info_span!("ours", gpu = true).entered();
        rig.begin_label(cmd, "theirs");
        rig.work(cmd);
        drop(ours);
        rig.work(cmd);
        rig.end_label(cmd);
        rig.work(cmd);
    });
    let paths = spy::label_paths(cmd);
    assert_eq!([&paths[0], &paths[2]], ["ours/theirs", ""]);
    assert!(paths[1].ends_with("theirs"), "{paths:?}");
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "ours");
}

#[test]
fn a_label_that_ends_inside_a_span_is_the_one_that_ends() {
    let rig = spy::rig(GpuLayer::builder());
    let cmd = rig.record(|cmd| {
        rig.begin_label(cmd, "theirs");
        let _ours = info_span!("ours", gpu = true).entered();
        rig.work(cmd);
        rig.end_label(cmd);
        rig.work(cmd);
    });
    assert_eq!(spy::label_paths(cmd), ["theirs/ours", "ours"]);
    rig.run(&[cmd]);
    assert_eq!(rig.tree(), "ours");
}

#[test]
fn labels_balance_in_a_secondary_whose_span_is_still_open() {
    let rig = spy::rig(GpuLayer::builder());
    let open = info_span!("open", gpu = true).entered();
    let secondary = rig.record_secondary(Usage::OneTime, |cmd| leaf(&rig, cmd, "nul\0name"));
    drop(open);
    let paths = spy::label_paths(secondary);
    assert!(
        matches!(&paths[..], [path] if path.starts_with("open/nul")),
        "{paths:?}"
    );
    rig.run(&[rig.record(|cmd| rig.execute(cmd, &[secondary]))]);
    assert_eq!(rig.tree(), "open(nul\0name)");
}

#[test]
fn the_labels_of_the_application_make_zones_on_request() {
    let rig = rig_of_label_zones();
    let cmd = rig.record(|cmd| mixed(&rig, cmd));
    let paths = ["frame/shadow", "frame/theirs", "frame/theirs/draw", "frame"];
    assert_eq!(spy::label_paths(cmd), paths);
    rig.run(&[cmd]);
    let frame = rig.frame();
    assert_eq!(tree(&frame), "frame(shadow,theirs(draw))");
    let theirs = zone(&frame, "theirs");
    let source = (
        theirs.target(),
        theirs.level(),
        theirs.file(),
        theirs.line(),
    );
    assert_eq!(source, (None, None, None, None));
}

#[test]
fn a_label_gives_its_zone_its_colour() {
    let rig = rig_of_label_zones();
    let utils = ash::ext::debug_utils::Device::new(&rig.instance, &rig.device);
    let label = vk::DebugUtilsLabelEXT::default()
        .label_name(c"magenta")
        .color([1.0, 0.0, 1.0, 1.0]);
    rig.run(&[rig.record(|cmd| {
        // SAFETY: the command buffer is recording.
        unsafe { utils.cmd_begin_debug_utils_label(cmd, &label) };
        rig.work(cmd);
        rig.end_label(cmd);
        labelled(&rig, cmd, "plain", || rig.work(cmd));
    })]);
    let colors: Vec<_> = rig.frame().zones().map(Zone::color).collect();
    assert_eq!(colors, [Some(0xff_00ff), None]);
}

#[test]
fn a_span_that_is_also_labelled_is_not_doubled() {
    let rig = rig_of_label_zones();
    rig.run(&[rig.record(|cmd| {
        info_span!("outside", gpu = true)
            .in_scope(|| labelled(&rig, cmd, "outside", || rig.work(cmd)));
        labelled(&rig, cmd, "inside", || leaf(&rig, cmd, "inside"));
    })]);
    assert_eq!(rig.tree(), "outside,inside");
}

#[test]
fn a_label_that_crosses_command_buffers_covers_its_part_of_each() {
    let rig = rig_of_label_zones();
    let last = rig.record(|cmd| {
        leaf(&rig, cmd, "c");
        rig.end_label(cmd);
        leaf(&rig, cmd, "after");
    });
    let middle = rig.record(|cmd| leaf(&rig, cmd, "b"));
    let first = rig.record(|cmd| {
        rig.begin_label(cmd, "long");
        leaf(&rig, cmd, "a");
    });
    rig.run(&[first, middle, last]);
    let paths: Vec<_> = rig
        .frame()
        .zones()
        .filter(|zone| zone.name() != "long")
        .map(Zone::path)
        .collect();
    assert_eq!(paths, ["long/a", "long/b", "long/c", "after"]);
    rig.capture.assert_no_loss();
}

#[test]
fn a_label_that_is_never_closed_holds_nothing_up() {
    let rig = rig_of_label_zones();
    rig.run(&[rig.record(|cmd| {
        rig.begin_label(cmd, "open");
        leaf(&rig, cmd, "a");
    })]);
    assert_eq!(rig.tree(), "open(a)");
    run_leaf(&rig, "next");
    assert!(["next", "open(next)"].contains(&rig.tree().as_str()));
}

/// The validation layer would rightly complain.
#[test]
fn a_label_with_no_name_is_forgiven_as_the_driver_forgives_it() {
    let config = Config {
        software: true,
        ..Config::unvalidated()
    };
    let rig = rig_on(&config);
    let utils = ash::ext::debug_utils::Device::new(&rig.instance, &rig.device);
    rig.run(&[rig.record(|cmd| {
        // SAFETY: the command buffer is recording.
        unsafe { utils.cmd_begin_debug_utils_label(cmd, &Default::default()) };
        leaf(&rig, cmd, "inside");
        rig.end_label(cmd);
    })]);
    assert_eq!(rig.tree(), "inside");
}
