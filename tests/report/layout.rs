//! Each kind of page with an engine's long names, in a narrow window and a wide one.

use std::time::Duration;

use testkit::browser::Page;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::{Benchmark, Hitches};

use crate::{Engine, engine_study, first_hitch, frame, paced};

fn assert_fits(page: &mut Page) {
    for (width, height) in [(1024, 768), (1920, 1080)] {
        page.resize(width, height);
        for tab in page.texts("#tabs button") {
            page.click("#tabs button", &tab);
            assert_eq!(page.cut_off("html"), [""; 0], "{tab} at {width}");
            let figures = ".row > :not(.left), .row .bar > span, .row .number";
            assert_eq!(page.cut_off(figures), [""; 0], "{tab} at {width}");
            if tab == "Table" {
                assert_eq!(page.cut_off(".row .name").len(), 0, "at {width}");
            } else if tab != "Buckets" {
                assert_eq!(page.cut_off("#list").len(), 0, "{tab} at {width}");
            }
        }
    }
    // The wide window has room for whole paths, down to the passes.
    page.click("#tabs button", "Table");
    page.filter("reflections_trace");
    assert_eq!(page.cut_off(".row:first-child .above"), [""; 0]);
}

#[test]
fn a_study_keeps_names_and_figures_whole_and_folds_zeros_away() {
    let out = tempfile::tempdir().unwrap();
    let mut page = engine_study(out.path());
    page.click(".row bdi", "reflections_trace");
    page.assert_shows("#panel details", &["statistics at zero", "input_vertices"]);
    page.assert_shows("#panel > .metric", &["compute_invocations"]);
    page.assert_shows("#gaps", &["No gaps"]);
    page.assert_shows("#caption", &["One frame of"]);
    page.group("By zone");
    // Only the unzoned work is in no bucket, and a study takes no EPC of that.
    assert_eq!(page.text(".sum:last-child > :nth-child(4)"), "–");
    assert_fits(&mut page);

    let headings = page.texts("#list-head > *").join(" ");
    assert!(headings.contains("input_vertices"), "{headings}");
    assert!(!headings.contains("geometry"), "{headings}");
}

#[test]
fn a_run_a_comparison_and_a_hitch_keep_names_and_figures_whole() {
    let out = tempfile::tempdir().unwrap();
    let [hitches, run, comparison] = ["hitches", "run", "c.html"].map(|it| out.path().join(it));
    let benchmark = Benchmark::create(&run).unwrap().warm_up(2);
    let sink = Hitches::over_budget(Duration::ZERO).save_to(&hitches);
    let builder = GpuLayer::builder().sink(sink.unwrap());
    let rig = paced(builder.sink(benchmark.clone()));
    let engine = Engine::new(&rig);
    let [early, all] = [(); 2].map(|()| {
        (0..15).for_each(|_| frame(&rig, |cmd| engine.record(cmd)));
        rig.profiler().flush().unwrap();
        benchmark.summary()
    });
    all.compare(&early)
        .unwrap()
        .save_report(&comparison, &Ok(()))
        .unwrap();

    for file in [run.join("report.html"), comparison, first_hitch(&hitches)] {
        assert_fits(&mut Page::open(&file));
    }
}
