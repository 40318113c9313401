use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tracing::field::Empty;
use tracing::info_span;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::Perfetto;

use crate::{ODD_NAME, again_with, frame, is_child, paced};

pub fn events(path: &Path) -> Vec<Value> {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
fn a_trace_has_spans_by_thread_zones_by_queue_and_an_arrow_between_them() {
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let rig = paced(GpuLayer::builder().perfetto(Perfetto::create(&path).unwrap()));
    let cmd = rig.capture.on_thread("recorder", || {
        let _update = info_span!("update").entered();
        let pass = info_span!(
            "pass",
            gpu = true,
            gpu.name = ODD_NAME,
            size = 512,
            note = ODD_NAME
        );
        rig.record(|cmd| pass.in_scope(|| rig.work(cmd)))
    });
    rig.run(&[cmd]);
    let frame = rig.frame();
    let zone = frame.zones().next().unwrap();

    let events = events(&path);
    let find = |phase: &str, name: &str| {
        let found = events
            .iter()
            .find(|event| event["ph"] == phase && event["name"] == name);
        found.unwrap_or_else(|| panic!("no {phase} {name} in {events:#?}"))
    };
    let track = |event: &Value| {
        let named = events
            .iter()
            .find(|e| e["ph"] == "M" && e["tid"] == event["tid"]);
        named.unwrap()["args"]["name"].clone()
    };
    let (span, slice) = (find("B", ODD_NAME), find("X", ODD_NAME));
    assert_eq!([track(find("B", "update")), track(span)], ["recorder"; 2]);
    assert_eq!(track(slice), zone.queue().name());
    assert_eq!(track(find("X", "frame 1")), "Frames");
    assert!(span["flow_out"] == true && slice["flow_in"] == true);
    assert_eq!(span["bind_id"], slice["bind_id"]);
    assert!(span["ts"].as_f64() < slice["ts"].as_f64());
    assert_eq!(slice["dur"], zone.duration().as_nanos() as f64 / 1e3);
    assert_eq!(
        slice["args"]["fields"],
        json!({"size": 512, "note": ODD_NAME})
    );
    assert_eq!(slice["args"]["work"], json!({"copies": 1, "barriers": 1}));
}

#[cfg(target_os = "linux")]
#[test]
fn a_thread_that_only_the_system_has_a_name_for_is_shown_under_that() {
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let app = testkit::Capture::new(GpuLayer::builder().perfetto(Perfetto::create(&path).unwrap()));
    let native = std::thread::spawn(app.carry(|| {
        testkit::thread::set_system_name("audio");
        info_span!("mix").in_scope(|| ());
    }));
    native.join().unwrap();
    app.flushed();

    let events = events(&path);
    let span = events.iter().find(|event| event["name"] == "mix").unwrap();
    let track = (events.iter()).find(|event| event["ph"] == "M" && event["tid"] == span["tid"]);
    assert_eq!(track.unwrap()["args"]["name"], "audio");
}

#[test]
fn fields_recorded_after_entry_reach_the_end_of_the_slice() {
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let app = testkit::Capture::new(GpuLayer::builder().perfetto(Perfetto::create(&path).unwrap()));
    let span = info_span!("cull", gpu.name = Empty, stage = "early", kept = Empty);
    span.in_scope(|| {
        span.record("stage", "late").record("kept", 7);
        span.record("gpu.name", "shadows");
    });
    app.profiler.flush().unwrap();

    let events = events(&path);
    let end = events.iter().find(|event| event["ph"] == "E").unwrap();
    let fields = json!({"stage": "late", "kept": 7});
    assert_eq!(end["args"], json!({"fields": fields, "name": "shadows"}));
}

#[test]
fn the_trace_of_a_killed_process_has_its_zones_and_the_span_that_it_hung_in() {
    if is_child() {
        let rig = paced(GpuLayer::builder().with_env().unwrap());
        frame(&rig, |cmd| {
            info_span!("pass", gpu = true).in_scope(|| rig.work(cmd));
        });
        let _hang = info_span!("hang").entered();
        // This returns only if the parent is gone.
        std::io::stdin().lines().for_each(drop);
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let mut command = again_with("perfetto");
    command
        .current_dir(&out)
        .stdin(Stdio::piped())
        .stdout(Stdio::null());
    let mut child = command.spawn().unwrap();
    let has_both = || {
        let bytes = fs::read(&path).unwrap_or_default();
        let events: Vec<Value> = serde_json::from_slice(&bytes).unwrap_or_default();
        let has = |key: &str, value: &str| events.iter().any(|event| event[key] == value);
        has("cat", "gpu") && has("name", "hang")
    };
    testkit::wait_until("the trace has the zone and the open span", has_both);
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert!(has_both());
}

/// A limit on the size of files fails a write halfway, as a disk that fills up does.
#[cfg(unix)]
#[test]
fn a_disk_that_fills_up_is_reported_and_leaves_a_whole_trace_and_log() {
    if is_child() {
        // With no CPU spans, no small write follows the last failed one and hides its damage.
        let zones = Perfetto::create("zones.json").unwrap();
        let rig = paced(GpuLayer::builder().sink(zones).with_env().unwrap());
        let name = "pass ".repeat(1000);
        for _ in 0..100 {
            frame(&rig, |cmd| {
                info_span!("pass", gpu = true, gpu.name = name).in_scope(|| rig.work(cmd));
            });
        }
        rig.profiler().flush().unwrap_err();
        let health = rig.profiler().health().to_string();
        assert!(
            health.contains("cannot write the trace trace.json"),
            "{health}"
        );
        assert!(
            health.contains("cannot write the log ./frames.csv"),
            "{health}"
        );
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let test = again_with("perfetto,benchmark=.");
    let output = std::process::Command::new("sh")
        .args(["-c", "trap '' XFSZ; ulimit -f 256; exec \"$@\"", "sh"])
        .arg(test.get_program())
        .args(test.get_args())
        .envs(
            test.get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        )
        .current_dir(&out)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    for name in ["trace.json", "zones.json"] {
        let events = events(&out.path().join(name));
        assert!(events.iter().any(|event| event["cat"] != Value::Null));
    }
    let log = csv::Reader::from_path(out.path().join("frames.csv")).unwrap();
    let rows = log.into_records().map(Result::unwrap).count();
    assert!((10..200).contains(&rows), "{rows}");
}

#[test]
fn a_label_that_crosses_command_buffers_is_one_slice() {
    let out = tempfile::tempdir().unwrap();
    let path = out.path().join("trace.json");
    let builder = GpuLayer::builder().label_zones(true).write_labels(false);
    let rig = paced(builder.perfetto(Perfetto::create(&path).unwrap()));
    let first = rig.record(|cmd| {
        rig.begin_label(cmd, "group");
        rig.work(cmd);
    });
    let second = rig.record(|cmd| {
        rig.work(cmd);
        rig.end_label(cmd);
    });
    rig.run(&[first, second]);
    assert_eq!(rig.frame().zones().count(), 2);
    let events = events(&path);
    let slices = events.iter().filter(|event| event["name"] == "group");
    assert_eq!(
        Vec::from_iter(slices.map(|it| &it["args"]["work"]["copies"])),
        [2]
    );
}
