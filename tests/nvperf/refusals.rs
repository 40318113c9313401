//! Whatever keeps the counters away is named with its remedy, and the rest of the study runs.

use std::path::Path;
use std::time::Duration;

use testkit::Capture;
use testkit::rig::{Config, Rig};
use tracing_vulkan::GpuLayer;

use crate::stage::{StandIn, assert_noted, request, scene, study, study_of};

#[test]
fn no_library() {
    let results = study(request("/nowhere/libnvperf_host.so".as_ref()));
    assert_noted(&results, &["/nowhere/libnvperf_host.so", "pip install"]);
    assert_eq!(results.clock_state(), None);
}

#[test]
fn a_file_that_is_no_library() {
    let library = StandIn::with(&[]);
    let results = study(request(&library.path().join("stand_in.c")));
    assert_noted(&results, &["stand_in.c cannot be loaded", "pip install"]);
}

#[test]
fn an_old_library() {
    let library = StandIn::with(&["OLD"]);
    let results = study(library.request());
    assert_noted(&results, &["too old", "DecodeCounters_V3", "pip install"]);
}

#[test]
fn an_unsupported_gpu() {
    let library = StandIn::with(&["SUPPORTED=0"]);
    assert_noted(
        &study(library.request()),
        &["cannot be sampled on", "Turing or later"],
    );
}

#[test]
fn no_permission() {
    for refusal in ["AVAILABILITY_STATUS=17", "SESSION_STATUS=25"] {
        let library = StandIn::with(&[refusal]);
        let results = study(library.request());
        assert_noted(
            &results,
            &["no permission", "NVreg_RestrictProfilingToAdminUsers=0"],
        );
        assert!(results.row("frame", 0).unwrap().get("bytes_read").is_err());
    }
}

#[test]
fn an_interval_of_nothing() {
    let library = StandIn::with(&[]);
    let results = study(library.request().sampling_interval(Duration::ZERO));
    assert_noted(&results, &["sampling_interval` is 0ns", "1µs to 10ms"]);
}

#[test]
fn the_real_library_on_another_vendors_device() {
    let config = Config {
        software: true,
        ..Config::default()
    };
    let rig = Rig::on(Capture::new(GpuLayer::builder()), &config);
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/cupti/nvidia/cu13/lib");
    let results = study_of(&rig, scene(&rig), request(&installed));
    assert_noted(&results, &["is not an NVIDIA GPU"]);
}
