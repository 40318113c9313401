//! The page of a hitch.

use std::time::Duration;

use testkit::browser::Page;
use tracing::info_span;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::{Benchmark, Hitches};
use tracing_vulkan::study::{ReportWriter, Request};

use crate::selection::outlines;
use crate::{first_hitch, frame, paced, scripted, study};

#[test]
fn a_zone_that_grew_forty_times_over_is_shown_as_all_forty() {
    let out = tempfile::tempdir().unwrap();
    let hitches = Hitches::over_budget(Duration::from_millis(10)).save_to(out.path());
    scripted(
        GpuLayer::builder().sink(hitches.unwrap()),
        12,
        |cmd, index| {
            let _scene = cmd.enter("scene");
            for _ in 0..40 {
                cmd.zone("tile", if index == 9 { 420 } else { 20 });
                cmd.zone("other", 100);
            }
        },
    );

    let mut page = Page::open(&first_hitch(out.path()));
    assert_eq!(page.selected(), "scene/tile");
    let figures = ["Count", "Total", "Median", "Excess"].map(|name| page.column(name).remove(0));
    assert_eq!(figures, ["40", "16.8 ms", "800 µs", "16 ms"]);
    assert_eq!(page.texts("#panel dd"), figures);
    assert_eq!(outlines(&mut page).len(), 40);

    page.click("#panel .link", "#3");
    page.assert_shows("#panel", &["420 µs", "16.8 ms for all 40"]);
    assert_eq!(outlines(&mut page).len(), 1);
    page.click("#tabs button", "Buckets");
    assert_eq!(page.texts("#grouping option"), ["By zone", "By field tag"]);

    let file = format!("file://{}", first_hitch(out.path()).display());
    for (zone, selected, outlined) in [
        ("scene/tile", "scene/tile", 40),
        ("scene/tile&n=3", "tile", 1),
        ("scene", "scene", 1),
    ] {
        page.load(&format!("{file}#zone={zone}"));
        let shown = (page.selected(), outlines(&mut page).len());
        assert_eq!(shown, (selected.to_owned(), outlined), "{zone}");
    }
}

#[test]
fn a_hitch_says_that_its_gaps_are_unknown_and_that_the_drivers_times_can_be_wrong() {
    let out = tempfile::tempdir().unwrap();
    let hitches = Hitches::over_budget(Duration::ZERO).save_to(out.path());
    let rig = paced(GpuLayer::builder().sink(hitches.unwrap()));
    rig.profiler().pause();
    rig.profiler().end_frame();
    let untimed = rig.record(|cmd| rig.work(cmd));
    rig.profiler().resume();
    rig.profiler().end_frame();
    rig.run(&[untimed]);
    frame(&rig, |cmd| {
        info_span!("timed", gpu = true).in_scope(|| rig.work(cmd));
    });
    rig.profiler().flush().unwrap();

    let mut page = Page::open(&first_hitch(out.path()));
    page.assert_shows("#gaps", &["Not measured", "was not timed"]);
    let warns = page.text("#notes").contains("can be wrong on lavapipe");
    assert_eq!(warns, page.text("#header").contains("llvmpipe"));
}

#[test]
fn a_zone_has_its_own_colour_or_its_ancestors_or_that_of_its_name() {
    let out = tempfile::tempdir().unwrap();
    let hitches = Hitches::over_budget(Duration::ZERO).save_to(out.path());
    let benchmark = Benchmark::create(out.path().join("run")).unwrap();
    let builder = GpuLayer::builder().sink(hitches.unwrap());
    let rig = paced(builder.sink(benchmark.warm_up(0)));
    let scene = |cmd| {
        info_span!("shadow", gpu = true).in_scope(|| rig.work(cmd));
        let _red = info_span!("red", gpu = true, gpu.color = 0xff0000).entered();
        let _heir = info_span!("heir", gpu = true).entered();
        info_span!("blue", gpu = true, gpu.color = 0x0000ff).in_scope(|| rig.work(cmd));
    };
    frame(&rig, scene);
    let report = ReportWriter::new(out.path().join("study"));
    let request = Request::new().repeats(1);
    study(&rig, request.report(report), scene);
    rig.profiler().flush().unwrap();

    let others = ["run", "study"].map(|name| out.path().join(name).join("report.html"));
    for file in others.into_iter().chain([first_hitch(out.path())]) {
        let mut page = Page::open(&file);
        page.click("#tabs button", "Tree");
        let colors = "Object.fromEntries([...document.querySelectorAll('.row .swatch')]
            .map(at => [at.nextSibling.textContent, at.style.background]))";
        let expected = serde_json::json!({
            "shadow": "rgb(114, 129, 225)",
            "red": "rgb(255, 0, 0)",
            "heir": "rgb(255, 0, 0)",
            "blue": "rgb(0, 0, 255)",
        });
        assert_eq!(page.eval(colors), expected, "{file:?}");
    }
}
