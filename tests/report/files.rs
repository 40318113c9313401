use std::collections::HashMap;
use std::fs;
#[cfg(target_os = "linux")]
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
#[cfg(target_os = "linux")]
use std::process::Command;

use serde_json::Value;
use testkit::rig::Rig;
use tracing_vulkan::study::{Metric, ReportWriter, Request, Results};

use crate::{HOSTILE, hostile_scene, plain_rig, study};

const FILES: [&str; 3] = ["report.csv", "report.html", "report.json"];

fn quick_study(rig: &Rig, report: ReportWriter) -> Results {
    let request = Request::new().metrics([Metric::EPC]).repeats(2);
    study(rig, request.report(report), |cmd| hostile_scene(rig, cmd))
}

fn listing(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap().flatten();
    let mut names: Vec<_> = entries
        .map(|e| e.file_name().display().to_string())
        .collect();
    names.sort();
    names
}

#[test]
fn one_call_leaves_three_files_whose_names_and_numbers_are_the_studys() {
    let out = tempfile::tempdir().unwrap();
    let directory = out.path().join("not/yet/there");
    let results = quick_study(&plain_rig(), ReportWriter::new(&directory));
    assert_eq!(results.report_dir().unwrap().unwrap(), directory);
    assert_eq!(listing(&directory), FILES);

    let json = fs::read(directory.join("report.json")).unwrap();
    let json: Value = serde_json::from_slice(&json).unwrap();
    let mut csv = csv::Reader::from_path(directory.join("report.csv")).unwrap();
    let csv: Vec<HashMap<String, String>> = csv.deserialize().map(Result::unwrap).collect();
    assert_eq!(json["device"], results.device_name());
    assert_eq!(csv.len(), 1 + HOSTILE.len());
    for (index, name) in (1..).zip(HOSTILE) {
        let epc = results.rows()[index].get(Metric::EPC).unwrap();
        let (entry, line) = (&json["rows"][index], &csv[index]);
        assert_eq!(entry["name"], name);
        assert_eq!(entry["values"]["epc"]["median"], epc.median());
        assert_eq!(line["path"], name.replace("=1+1", "'=1+1"));
        assert_eq!(line["epc_ns"].parse(), Ok(epc.median()));
        assert_eq!(line["epc_max_ns"].parse(), Ok(epc.max()));
        assert_eq!(line["epc_samples"], "2");
    }
}

#[test]
fn dated_reports_never_replace_each_other() {
    let out = tempfile::tempdir().unwrap();
    let report = ReportWriter::new(out.path()).dated(true);
    let results = quick_study(&plain_rig(), report.clone());
    for _ in 0..2 {
        assert_eq!(listing(&report.write(&results).unwrap()), FILES);
    }

    let names = listing(out.path());
    assert_eq!(names.len(), 3);
    let shape = names[0].replace(|c: char| c.is_ascii_digit(), "0");
    assert_eq!(shape, "0000-00-00T00-00-00Z");
}

#[test]
#[cfg(unix)]
fn two_writers_in_one_directory_leave_the_files_of_one_study() {
    let out = tempfile::tempdir().unwrap();
    let (rig, report) = (plain_rig(), ReportWriter::new(out.path()));
    let files = || FILES.map(|name| fs::read(out.path().join(name)).unwrap());
    let studies = [(); 2].map(|()| (quick_study(&rig, report.clone()), files()));
    for _ in 0..30 {
        std::thread::scope(|scope| {
            for (results, _) in &studies {
                scope.spawn(|| report.write(results).unwrap());
            }
        });
        assert!(studies.iter().any(|(_, whole)| *whole == files()));
    }
}

#[test]
fn a_bad_path_is_named_and_the_results_can_be_written_elsewhere() {
    let out = tempfile::tempdir().unwrap();
    let taken = out.path().join("taken");
    fs::write(&taken, "a file").unwrap();
    let rig = plain_rig();
    let results = quick_study(&rig, ReportWriter::new(&taken));

    let error = results.report_dir().unwrap().unwrap_err().to_string();
    let expected = format!("cannot create the report's directory {}", taken.display());
    assert!(error.starts_with(&expected), "{error}");
    rig.capture.wait_for_warning(&expected);
    let second = ReportWriter::new(out.path().join("free")).write(&results);
    assert_eq!(listing(&second.unwrap()), FILES);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_named_and_costs_only_the_file_that_met_it() {
    let out = tempfile::tempdir().unwrap();
    symlink("/dev/full", out.path().join("report.json")).unwrap();
    let results = quick_study(&plain_rig(), ReportWriter::new(out.path()));

    let error = results.report_dir().unwrap().unwrap_err().to_string();
    assert!(error.contains("report.json: No space left"), "{error}");
    assert!(results.rows()[1].get(Metric::EPC).is_ok());
    assert_eq!(listing(out.path()), FILES);
}

/// `PATH` belongs to the whole process, so the study runs in another.
#[test]
#[cfg(target_os = "linux")]
fn the_page_is_opened_when_asked_and_a_missing_browser_is_only_a_warning() {
    const CHILD: &str = "REPORT_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let rig = plain_rig();
        let results = quick_study(&rig, ReportWriter::new("-out").open(true));
        assert!(results.report_dir().unwrap().is_ok());
        rig.capture.wait_for_warning("cannot start a browser");

        fs::write("xdg-open", "#!/bin/sh\necho \"$1\" >> opened\n").unwrap();
        fs::set_permissions("xdg-open", fs::Permissions::from_mode(0o755)).unwrap();
        ReportWriter::new("closed").write(&results).unwrap();
        let report = ReportWriter::new("-out").open(true);
        std::env::set_current_dir("closed").unwrap();
        report.write(&results).unwrap();
        return;
    }
    let out = tempfile::tempdir().unwrap();
    let out = out.path().canonicalize().unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args([&test, "--exact"]).current_dir(&out);
    let output = child.env(CHILD, "1").env("PATH", &out).output().unwrap();
    assert!(output.status.success(), "{output:?}");

    let opened = testkit::wait_for("the browser starts", || {
        let line = fs::read_to_string(out.join("closed/opened")).ok()?;
        line.ends_with('\n').then_some(line)
    });
    let expected = format!("{}/-out/report.html\n", out.display());
    assert_eq!(opened, expected);
}
