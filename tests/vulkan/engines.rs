//! The spans and debug groups that an engine has already.

use tracing_vulkan::analysis::Table;

use crate::prelude::*;

fn tree_with(settings: &str) -> String {
    let rig = rig_with(GpuLayer::builder().with_settings(settings).unwrap());
    rig.render(|cmd| {
        let _submit = info_span!(target: "graph::queue", "submit").entered();
        info_span!(target: "graph", "Cmd", system = "a", tag = "shadow").in_scope(|| rig.work(cmd));
        info_span!(target: "graphics", "run", tag = tracing::field::Empty, system = ?"bloom")
            .in_scope(|| rig.work(cmd));
        let late = info_span!(target: "graph", "Cmd", tag = tracing::field::Empty);
        late.record("tag", 7).in_scope(|| rig.work(cmd));
        info_span!("own", gpu = true, gpu.name = "named", tag = "x").in_scope(|| rig.work(cmd));
    });
    rig.tree()
}

#[test]
fn chosen_fields_name_zones() {
    assert_eq!(tree_with("all-spans"), "submit(Cmd,run,Cmd,named)");
    let named = tree_with("all-spans,name-fields=tag+system");
    assert_eq!(named, "submit(shadow,bloom,7,named)");
}

#[test]
fn patterns_choose_spans_by_target_or_name() {
    for (patterns, expected) in [
        ("graph", "submit(Cmd,Cmd,named)"),
        ("graph + -submit + run", "Cmd,run,Cmd,named"),
        ("\"-graph, graph::queue\"", "submit(run,named)"),
        ("off", "named"),
    ] {
        assert_eq!(tree_with(&format!("zone-spans={patterns}")), expected);
    }
}

#[test]
fn a_group_that_crosses_command_buffers_is_one_row_where_its_parts_adjoin() {
    let rig = rig_with(GpuLayer::builder().label_zones(true).write_labels(false));
    let record = || {
        let _finish = info_span!("finish", gpu = true).entered();
        [
            rig.record(|cmd| {
                rig.begin_label(cmd, "group");
                leaf(&rig, cmd, "first");
            }),
            rig.record(|cmd| leaf(&rig, cmd, "second")),
            rig.record(|cmd| {
                rig.work(cmd);
                rig.end_label(cmd);
                leaf(&rig, cmd, "after");
            }),
        ]
    };
    let rows = |frame: &Frame| {
        let table = Table::new(frame).to_string();
        let column = table.lines().nth(4).unwrap().rfind("zone").unwrap();
        let rows = table
            .lines()
            .skip(5)
            .take_while(|line| !line.starts_with(char::is_alphabetic));
        Vec::from_iter(rows.map(|line| &line[column..])).join("|")
    };
    rig.run(&record());
    let frame = rig.frame();
    assert_eq!(
        tree(&frame),
        "finish(group(first)),finish(group(second)),finish(group,after)"
    );
    assert_eq!(rows(&frame), "finish|  group|    first|    second|  after");

    let [first, second, third] = record();
    rig.run(&[first]);
    rig.run(&[second, third]);
    let expected = "finish|  group|    first|finish|  group|    second|  after";
    assert_eq!(rows(&rig.frame()), expected);
}
