use std::time::Duration;

use testkit::browser::Page;
use testkit::rig::CanvasConfig;
use tracing::info_span;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::Hitches;
use tracing_vulkan::study::{Metric, ReportWriter, Request};

use crate::{HOSTILE, frame, hostile_scene, paced, plain_rig, study};

#[test]
fn a_study_of_draws_in_a_legacy_pass_reads_from_device_to_bucket() {
    let (rig, out) = (plain_rig(), tempfile::tempdir().unwrap());
    let canvas = rig.canvas(CanvasConfig::legacy(1));
    let request = Request::new().repeats(2).commands(true);
    let results = study(&rig, request.report(ReportWriter::new(out.path())), |cmd| {
        let _scene = info_span!("scene", gpu = true).entered();
        canvas.pass(cmd, || {
            for (name, vertices) in [("rock", 30), ("tree", 60)] {
                let _mesh = info_span!("mesh", gpu = true, gpu.name = name, lod = 1).entered();
                canvas.draw_in(cmd, 0, vertices, 1);
            }
        });
    });

    let mut page = Page::open(&out.path().join("report.html"));
    page.assert_shows("#header", &[results.device_name(), results.driver()]);
    page.assert_shows("#without-zones", &["2 samples"]);
    let tree = ["Whole frame", "scene", "rock", "draw", "tree", "draw"];
    assert_eq!(page.names(), tree);
    assert!(page.column("EPC")[3].starts_with("pass: "));

    page.click(".row bdi", "scene");
    let vertices = "[data-metric=input_vertices]";
    page.assert_shows(vertices, &["own 0, inclusive 90", "read by input assembly"]);
    page.assert_shows("#panel", &["tests/report/page.rs"]);
    page.press("ArrowDown");
    page.assert_shows(vertices, &["inclusive 30"]);
    page.group("By field lod");
    assert_eq!(page.names(), ["1"]);
    assert_eq!(page.column("input_vertices"), ["90"]);
}

#[test]
fn hostile_names_stay_text_in_every_view() {
    let (rig, out) = (plain_rig(), tempfile::tempdir().unwrap());
    let request = Request::new().metrics([Metric::EPC]).repeats(1);
    let request = request.report(ReportWriter::new(out.path()));
    study(&rig, request, |cmd| hostile_scene(&rig, cmd));

    let mut page = Page::open(&out.path().join("report.html"));
    assert_eq!(page.names()[1..], HOSTILE);
    for name in HOSTILE {
        page.click(".row bdi", name);
        assert_eq!(page.text("#panel h2"), name);
        assert!(page.texts("#panel dd").contains(&name.to_owned()));
    }
    page.click("#tabs button", "Table");
    assert_eq!(page.names()[1..], HOSTILE);
    page.group("By field tag");
    let (mut names, mut expected) = (page.names(), HOSTILE);
    names.sort();
    expected.sort_unstable();
    assert_eq!(names, expected);
    page.filter("</script>");
    assert_eq!(page.names(), [HOSTILE[0]]);
    assert_eq!(page.texts("script, img").len(), 2);
}

#[test]
fn a_hitch_capture_has_the_same_page_and_starts_on_the_zone_that_grew() {
    let out = tempfile::tempdir().unwrap();
    let hitches = Hitches::over_budget(Duration::ZERO).save_to(out.path());
    let rig = paced(GpuLayer::builder().sink(hitches.unwrap()));
    let spinner = rig.spinner();
    frame(&rig, |cmd| {
        let _scene = info_span!("scene", gpu = true).entered();
        let _shadow = info_span!("zone", gpu = true, gpu.name = "sun/moon", lights = 7).entered();
        spinner.spin(cmd, 1, 1000);
    });
    rig.profiler().flush().unwrap();

    let mut page = Page::open(&out.path().join("hitch-0001-frame-1/report.html"));
    page.assert_shows("#header", &["Hitch in frame 1", &rig.name()]);
    page.assert_shows("#summary > :first-child", &["GPU busy", "CPU ran"]);
    assert_eq!(page.names(), [r"scene/sun\/moon"]);
    assert_eq!(page.text("#panel h2"), "sun/moon");
    assert_eq!(page.column("Median"), ["–"]);
    page.assert_shows("#panel", &["lights7", "dispatches1"]);
    page.click("#tabs button", "Tree");
    assert_eq!(page.names(), ["Whole frame", "scene", "sun/moon"]);
    assert_eq!(page.column("Own")[1], "0 ns");
    page.group("By field lights");
    assert_eq!(page.names(), ["7"]);
}
