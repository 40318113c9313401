//! The stand-in's counters rise at known rates, so a zone's values follow from its duration.

use std::time::Duration;

use tracing_vulkan::study::{Metric, Missing, ReportWriter};

use crate::stage::{StandIn, assert_near, assert_noted, get, study};

const DURATION: &str = "gpu__time_duration";

#[test]
fn every_level_gets_its_traffic_its_busiest_unit_and_its_sample_count() {
    let library = StandIn::with(&[]);
    let request = library.request().repeats(1).add_metric(DURATION);
    let results = study(request.sampling_interval(Duration::from_micros(5)));

    for path in ["frame", "frame/first", "frame/second"] {
        let value = |metric| get(&results, path, metric);
        let nanos = value(DURATION).median();
        assert_near(value("bytes_read").median(), 3.0 * nanos, 1e-9);
        assert_near(value("bytes_written").median(), 2.0 * nanos, 1e-9);
        assert_near(value("instructions").median(), 5.0 * nanos, 1e-9);
        assert_near(value("dram_throughput").median(), 80.0, 1e-9);
        assert_eq!(results.row(path, 0).unwrap().busiest_unit(), Some("DRAM"));
        let spare = value("bytes_read").samples() as f64 - nanos / 5000.0;
        assert!((-1e-6..2.0).contains(&spare), "{path}: {spare}");
        assert_eq!(value("bytes_read").caveat(), None);
    }
    let is_cut = |path| get(&results, path, DURATION).median() % 5000.0 > 1e-3;
    assert!(
        ["frame", "frame/first", "frame/second"]
            .into_iter()
            .any(is_cut),
        "zones got whole samples"
    );
    assert_eq!(results.clock_state(), Some("not locked, boost on"));
    assert!(library.log().ends_with("begin 5000, end"));
}

#[test]
fn a_hit_rate_is_weighted_by_traffic() {
    let library = StandIn::with(&[]);
    let results = study(library.request());
    assert_near(get(&results, "frame", "l1_hit_rate").median(), 0.9, 0.02);
}

#[test]
fn a_metric_of_two_passes_is_put_together_from_two_frames() {
    let library = StandIn::with(&[]);
    let request = library.request().counters(false).repeats(3);
    let results = study(request.add_metric("lts__t_sector_hit_rate"));

    let rate = get(&results, "frame/second", "lts__t_sector_hit_rate");
    assert_near(rate.min(), 0.25, 1e-9);
    assert_near(rate.max(), 0.25, 1e-9);
}

#[test]
fn a_zone_that_is_too_short_for_the_interval_is_marked() {
    let library = StandIn::with(&[]);
    let request = library.request().repeats(3);
    let results = study(request.sampling_interval(Duration::from_millis(10)));

    let caveat = get(&results, "frame/first", "bytes_read").caveat().unwrap();
    assert!(caveat.contains("too short") && caveat.contains("sampling_interval"));
}

#[test]
fn a_burst_that_overflows_is_taken_again_at_a_longer_interval() {
    let library = StandIn::with(&["FINEST=20000"]);
    let results = study(library.request().repeats(1));

    assert!(get(&results, "frame", "bytes_read").median() > 0.0);
    let log = library.log();
    assert!(
        log.starts_with("begin 2000, end, begin 8000, end, begin 32000, end"),
        "{log}"
    );
}

#[test]
fn a_given_interval_is_kept_and_what_it_cannot_cover_has_no_number() {
    let library = StandIn::with(&["FINEST=20000"]);
    let results = study(
        library
            .request()
            .sampling_interval(Duration::from_micros(3)),
    );

    let missing = results.row("frame", 0).unwrap().get("bytes_read");
    let why = missing.unwrap_err().to_string();
    assert!(why.contains("raise `Request::sampling_interval`"), "{why}");
    assert_eq!(library.log(), "begin 3000, end, begin 3000, end");
}

#[test]
fn a_metric_that_the_chip_lacks_is_named_and_is_no_zero() {
    let library = StandIn::with(&[]);
    let request = library.request().metrics([Metric::TIME, "dram__bytes_red"]);
    let results = study(request);

    assert_noted(
        &results,
        &[
            "`dram__bytes_red` is no metric of XY100",
            "`dram__bytes_read`",
        ],
    );
    assert_noted(&results, &["`l2_throughput` is left out"]);
    let value = results.row("frame", 0).unwrap().get("dram__bytes_red");
    assert_eq!(value, Err(Missing::NotRequested));
}

#[test]
fn raw_images_are_written_beside_the_report_only_if_asked_for() {
    let library = StandIn::with(&[]);
    let images = |keep| {
        let out = tempfile::tempdir().unwrap();
        let request = library.request().counters(false).add_metric("bytes_read");
        let request = request.repeats(1).keep_counter_images(keep);
        let results = study(request.report(ReportWriter::new(out.path())));
        let files = results.report_dir().unwrap().unwrap().read_dir().unwrap();
        let mut names: Vec<_> = files
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .filter(|name| name.starts_with("nvperf"))
            .collect();
        names.sort();
        names.join(" ")
    };
    assert_eq!(images(false), "");
    assert_eq!(
        images(true),
        "nvperf-0-config.bin nvperf-0-pass-0-data-1.bin nvperf-0-pass-0-data-2.bin"
    );
}
