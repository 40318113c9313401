//! The example, in a process of its own and under the validation layer.

use std::path::Path;
use std::process::Command;

use clap::Parser;

const ARGS: &str = "STUDY_TEST_ARGS";

/// Whether the example succeeded, and all that it printed.
fn run(out: &Path, args: &str) -> (bool, String) {
    let test = std::thread::current().name().unwrap().to_owned();
    let args = format!(
        "study\n--validate\n--repeats=1\n--out={}\n{args}",
        out.display()
    );
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", &test, "--nocapture"])
        .env(ARGS, args)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.success(), text)
}

#[test]
fn each_scene_prints_its_table_and_leaves_a_report_or_says_why_not() {
    if let Ok(args) = std::env::var(ARGS) {
        return crate::run(&crate::Args::parse_from(args.lines())).unwrap();
    }
    let directory = tempfile::tempdir().unwrap();
    for (scene, zone) in [
        ("frame", "terrain"),
        ("overlap", "third"),
        ("draws", "third"),
        ("bottlenecks", "arithmetic"),
    ] {
        let out = directory.path().join(scene);
        let (succeeded, text) = run(&out, &format!("--scene={scene}"));
        assert!(succeeded && text.contains(zone), "{text}");
        for file in ["report.html", "report.csv", "report.json"] {
            assert!(
                std::fs::read_to_string(out.join(file))
                    .unwrap()
                    .contains(zone)
            );
        }
    }
    let (succeeded, text) = run(
        &directory.path().join("frame/report.csv"),
        "--scene=barriers",
    );
    assert!(
        !succeeded && text.contains("third") && text.contains("report.csv"),
        "{text}"
    );
}
