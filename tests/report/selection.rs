//! Finding the selection, and moving it by keyboard.

use std::path::Path;
use std::time::Duration;

use testkit::browser::Page;
use tracing_vulkan::GpuLayer;
use tracing_vulkan::sink::{Benchmark, Hitches};
use tracing_vulkan::study::{Metric, ReportWriter, Request};

use crate::{first_hitch, scripted, scripted_app, study_frames};

const SELECTED: &str = ".row[aria-selected=true] bdi";

/// The left and right end of each outline that is in view on the timeline, found by its pixels.
///
/// Only an outline has the text's colour in a straight line, which sets it apart from the card.
pub fn outlines(page: &mut Page) -> Vec<[u32; 2]> {
    let found = page.eval(
        r"(canvas => {
            const {scrollTop, clientHeight} = canvas.parentNode, {width} = canvas;
            const ink = getComputedStyle(canvas).color.match(/\d+/g).join();
            for (let y = scrollTop; y < scrollTop + clientHeight; y += 1) {
                const {data} = canvas.getContext('2d').getImageData(0, y, width, 1);
                const line = Array.from({length: width}, (_, x) => data.slice(4 * x, 4 * x + 3).join() == ink ? '#' : ' ');
                const runs = [...line.join('').matchAll(/#{2,}/g)];
                if (runs.length) return runs.map(run => [run.index, run.index + run[0].length]);
            }
            return [];
        })(document.querySelector('#timeline'))",
    );
    serde_json::from_value(found).unwrap()
}

/// A hitch of 300 passes, and then a tiny zone 30 levels deep.
fn large_frame(out: &Path) -> Page {
    let hitches = Hitches::over_budget(Duration::ZERO).save_to(out);
    scripted(GpuLayer::builder().sink(hitches.unwrap()), 1, |cmd, _| {
        (0..300).for_each(|index| cmd.zone(&format!("pass {index}"), 500));
        let mut levels = Vec::from_iter((0..30).map(|_| cmd.enter("level")));
        cmd.zone("needle", 2);
        while levels.pop().is_some() {}
        cmd.zone("last", 500);
    });
    let mut page = Page::open(&first_hitch(out));
    page.click("#tabs button", "Tree");
    page
}

#[test]
fn the_timeline_zooms_and_scrolls_to_a_tiny_deep_zone_and_outlines_it_light_and_dark() {
    let out = tempfile::tempdir().unwrap();
    let mut page = large_frame(out.path());
    page.filter("needle");
    page.eval("document.querySelector('#list').scrollTop = 1e9");
    page.click(".row bdi", "needle");
    for is_dark in [false, true] {
        page.set_dark(is_dark);
        let [[left, right]] = outlines(&mut page)[..] else {
            panic!("no outline in view");
        };
        assert!(right - left > 50, "{left} to {right}");
    }
}

#[test]
fn keys_move_the_selection_within_the_window_and_pan_the_timeline() {
    let out = tempfile::tempdir().unwrap();
    let mut page = large_frame(out.path());
    page.resize(1024, 500);
    page.eval("document.querySelector('#list').focus({preventScroll: true})");
    let mut after = |keys: &[&str]| {
        keys.iter().for_each(|key| page.press(key));
        assert!(page.is_in_view(SELECTED), "{keys:?}");
        page.selected()
    };
    assert_eq!(after(&["End"]), "last");
    assert_eq!(after(&["Home"]), "Whole frame");
    assert_eq!(after(&["ArrowDown"; 30]), "pass 29");
    let further = after(&["PageDown"])["pass ".len()..].parse::<u32>();
    assert!(further.unwrap() > 31);
    assert_eq!(after(&["PageUp"]), "pass 29");
    assert_eq!(after(&["ArrowLeft"]), "Whole frame");

    page.resize(1500, 950);
    page.click("#zoom-all", "Whole frame");
    page.click_within("#timeline", "", "box.width * 150.5 / 301, 48");
    assert_eq!(page.selected(), "pass 150");
    page.press("ArrowDown");
    assert_eq!(page.selected(), "pass 151");
    let before = outlines(&mut page)[0];
    page.press("ArrowRight");
    let panned = outlines(&mut page)[0];
    assert!(panned[0] + 200 < before[0], "{before:?} to {panned:?}");
    page.press("-");
    let [left, right] = outlines(&mut page)[0];
    assert!(right - left < (before[1] - before[0]) * 2 / 3);
}

#[test]
fn a_study_starts_on_the_most_own_time_even_with_a_tiny_child_and_says_why() {
    let (app, out) = (
        scripted_app(GpuLayer::builder()),
        tempfile::tempdir().unwrap(),
    );
    let request = Request::new().metrics([Metric::TIME]).repeats(5);
    study_frames(
        &app.seen.profiler,
        request.report(ReportWriter::new(out.path())),
        || {
            app.render(|cmd| {
                (0..40).for_each(|_| cmd.zone("leaf", 10));
                let _costly = cmd.enter("costly");
                cmd.work(0, 5000);
                cmd.zone("tiny", 1);
            });
        },
    );

    let mut page = Page::open(&out.path().join("report.html"));
    page.resize(1024, 768);
    page.reload();
    assert_eq!(page.selected(), "costly");
    assert!(page.is_in_view(SELECTED));
    page.assert_shows("#panel .remark", &["the most time of its own"]);
}

#[test]
fn a_link_to_a_zone_of_a_run_scrolls_the_window_to_it() {
    let out = tempfile::tempdir().unwrap();
    let builder = GpuLayer::builder().sink(Benchmark::create(out.path()).unwrap());
    scripted(builder, 12, |cmd, _| {
        (1..=60).for_each(|index| cmd.zone(&format!("z{index}"), index));
    });
    let mut page = Page::open(&out.path().join("report.html"));
    page.resize(1024, 600);
    let address = page.address() + "#zone=z1";
    page.load(&address);
    assert_eq!(page.selected(), "z1");
    assert!(page.is_in_view(SELECTED));
}
