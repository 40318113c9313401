use std::fs;

use testkit::scripted::{App, Gpu};
use tracing::info_span;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::analysis::Summary;

use crate::{again_with, frame, is_child, paced, perfetto, succeed};

#[test]
fn the_variable_alone_profiles_an_engine_with_plain_spans_and_labels_and_no_flush() {
    if is_child() {
        let rig = paced(GpuLayer::builder().with_env().unwrap());
        for _ in 0..5 {
            frame(&rig, |cmd| {
                let _scene = info_span!("scene").entered();
                rig.begin_label(cmd, "graph pass");
                rig.work(cmd);
                rig.end_label(cmd);
            });
        }
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let mut settings = "all-spans, label-zones, perfetto=\"a, b/t.json\", benchmark, warm-up=2, \
                        hitches=slow, hitch-budget=0ms, hitch-debounce=2"
        .to_owned();
    if cfg!(feature = "puffin") {
        settings += ", puffin=127.0.0.1:0, puffin-file=run.puffin";
    }
    succeed(again_with(&settings).current_dir(&out));

    let out = out.path();
    let summary = Summary::load(out.join("benchmark/baseline.json")).unwrap();
    assert_eq!(
        summary.find("scene/graph pass").unwrap().per_span().count(),
        3
    );
    let events = perfetto::events(&out.join("a, b/t.json"));
    assert_eq!(
        events.iter().filter(|event| event["cat"] == "gpu").count(),
        10
    );
    assert_eq!(fs::read_dir(out.join("slow")).unwrap().count(), 2);
    assert_eq!(out.join("run.puffin").exists(), cfg!(feature = "puffin"));
}

#[test]
fn the_variable_alone_keeps_several_runs_and_gates_them() {
    if is_child() {
        let builder = GpuLayer::builder().with_env().unwrap();
        let app = App::with(Gpu::default(), builder, |_| {});
        for _ in 0..20 {
            for zone in std::env::var("ZONES").unwrap().split_whitespace() {
                let (name, micros) = zone.split_once('=').unwrap();
                app.run(0, |cmd| cmd.zone(name, micros.parse().unwrap()));
            }
            app.seen.profiler.end_frame();
        }
        app.seen.flushed();
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let run = |settings: &str, zones, times| {
        (0..times)
            .for_each(|_| succeed(again_with(settings).env("ZONES", zones).current_dir(&out)));
    };
    run("benchmark=old,keep-runs=3", "sky=900", 1);
    run("benchmark=old,keep-runs=3", "sky=500 fog=100", 3);
    let old = Summary::load(out.path().join("old/baseline.json")).unwrap();
    assert_eq!(
        Vec::from_iter(old.runs().iter().map(|run| run.paths().len())),
        [2; 3]
    );

    for (more, zones, expected) in [
        ("strict,work-tolerance=0", "sky=500 fog=100", "passed\n"),
        (
            "",
            "sky=500 fog=120",
            "failed: slower than the baseline: `fog`",
        ),
        ("tolerance=30%", "sky=500 fog=120", "passed\n"),
        ("", "", "failed: the run: no frame was measured"),
        ("", "sky=500", "passed\n"),
        ("strict", "sky=500", "failed: the comparison: "),
        (
            "work-tolerance=0",
            "sky=500 fog=50 fog=50",
            "failed: more work",
        ),
    ] {
        run(
            &format!("benchmark=new,baseline=old/baseline.json,{more}"),
            zones,
            1,
        );
        let report = fs::read_to_string(out.path().join("new/comparison.txt")).unwrap();
        assert!(report.starts_with(expected), "{more}: {report}");
    }
}

#[test]
fn a_baseline_that_is_gone_leaves_no_earlier_pass() {
    let out = tempfile::tempdir().unwrap();
    let (report, directory) = (out.path().join("comparison.txt"), out.path().display());
    fs::write(&report, "passed\n").unwrap();
    let settings = format!("benchmark=\"{directory}\",baseline=\"{directory}/gone.json\"");
    let error = GpuLayer::builder().with_settings(&settings).unwrap_err();
    assert_eq!(
        fs::read_to_string(report).unwrap(),
        format!("failed: {error}\n")
    );
}

#[test]
fn a_typo_names_the_variable_and_replaces_no_file() {
    if is_child() {
        let message = GpuLayer::builder().with_env().unwrap_err().to_string();
        assert!(
            message.starts_with("TRACING_VULKAN: `hitchs` is not a setting"),
            "{message}"
        );
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let trace = out.path().join("trace.json");
    fs::write(&trace, "yesterday's").unwrap();
    succeed(again_with("perfetto,hitchs").current_dir(&out));
    assert_eq!(fs::read_to_string(trace).unwrap(), "yesterday's");
}

#[test]
fn off_makes_no_file_and_on_makes_the_default_one() {
    if is_child() {
        return drop(GpuLayer::builder().with_env().unwrap());
    }
    let out = tempfile::tempdir().unwrap();
    let files_after = |settings| {
        succeed(again_with(settings).current_dir(&out));
        let entries = fs::read_dir(&out).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
        names.sort();
        names
    };
    let off = "perfetto=off,benchmark=0,hitches=false,breadcrumbs=No,puffin=off,puffin-file=off";
    assert!(files_after(off).is_empty());
    assert_eq!(
        files_after("perfetto=on,benchmark=1,hitches=TRUE"),
        ["benchmark", "hitches", "trace.json"]
    );
}
