use std::fs;
use std::time::Duration;

use tracing_vulkan::analysis::Summary;
use tracing_vulkan::{Bottleneck, Error};

// Never edit these files: they stand for the baselines that users have stored.
pub(crate) const VERSION_1: &str = include_str!("baselines/version-1.json");
const VERSION_2: &str = include_str!("baselines/version-2.json");
const VERSION_2_RUNS: &str = include_str!("baselines/version-2-runs.json");

pub(crate) fn load(bytes: impl AsRef<[u8]>) -> Result<Summary, Error> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("stored.json");
    fs::write(&path, bytes).unwrap();
    Summary::load(path)
}

#[test]
fn version_1_loads() {
    let summary = load(VERSION_1).unwrap();
    assert_eq!((summary.frame_count(), summary.paths().len()), (300, 6));
    let shadow = summary.find("shadow").unwrap();
    assert_eq!(shadow.per_span().count(), 900);
    assert_eq!(shadow.per_frame().median(), Duration::from_nanos(8_306_688));
    assert_eq!(load(summary.to_json()).unwrap(), summary);
}

#[test]
fn version_2_loads() {
    let (one, several) = (load(VERSION_2).unwrap(), load(VERSION_2_RUNS).unwrap());
    assert_eq!((one.frame_count(), one.paths().len()), (100, 4));
    assert_eq!(one.verdict().unwrap().bottleneck(), Bottleneck::Gpu);
    let unzoned = one.unzoned().unwrap();
    assert_eq!(unzoned.per_frame().median(), Duration::from_nanos(300_032));
    assert_eq!(unzoned.work().unwrap().dispatches(), 1);
    assert_eq!((several.runs().len(), several.frame_count()), (2, 40));
    for (summary, stored) in [(one, VERSION_2), (several, VERSION_2_RUNS)] {
        let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(parse(&summary.to_json()), parse(stored));
    }
}

#[test]
fn a_file_that_was_edited_or_saved_on_windows_loads_the_same() {
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let mut sorted: serde_json::Value = serde_json::from_str(VERSION_1).unwrap();
    sorted["comment"] = "from the nightly run".into();
    sorted.sort_all_objects();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect();
    for variant in [
        windows.clone().into_bytes(),
        sorted.to_string().into_bytes(),
        VERSION_1
            .replace(": 300,", ": 300.0,")
            .replace(": 1,", ": 1.0,")
            .into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(load(variant).unwrap(), load(VERSION_1).unwrap());
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_with_its_name_and_the_cause() {
    let edited = |from, to| VERSION_1.replacen(from, to, 1).into_bytes();
    let newer = r#"{"paths": 7, "version": 3, "format": "tracing-vulkan baseline"}"#;
    for (bytes, cause) in [
        (Vec::new(), "it is empty"),
        (VERSION_1[..700].into(), "it is cut short"),
        (b"\x89PNG".into(), "it is not UTF-8"),
        ("frame,status\n".into(), "not a baseline"),
        ("[".repeat(100_000).into(), "not a baseline"),
        ("{}".into(), "pass the `baseline.json` of a benchmark"),
        (
            newer.into(),
            "its format version is 3, and this build reads up to 2",
        ),
        (edited("\"version\"", "\"v\""), "no valid `version`"),
        (
            edited("\"gpu_time\"", "\"gpu\""),
            "missing field `gpu_time`",
        ),
        (
            edited("\"median_ms\": ", "\"median_ms\": -"),
            "expected a time in milliseconds at line",
        ),
        (
            edited("scene/shadow", "scene/lighting"),
            "`scene/lighting` twice",
        ),
    ] {
        let message = load(bytes).unwrap_err().to_string();
        assert!(
            message.contains("stored.json") && message.contains(cause),
            "{message}"
        );
    }
}

#[test]
fn an_oversized_or_absent_file_is_refused_with_its_name() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 30).unwrap();
    let path = file.path().to_owned();
    let message = || Summary::load(&path).unwrap_err().to_string();
    let name = format!("the baseline {}", path.display());
    assert!(message().starts_with(&format!("{name}: it is over the limit of 64 MiB")));
    drop(file);
    assert!(message().starts_with(&format!("cannot read {name}")));
}
