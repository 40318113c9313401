//! The page of a benchmark, and of a comparison.

use std::collections::HashSet;
use std::path::Path;

use testkit::browser::Page;
use testkit::scripted::{App, Commands, Family, Gpu};
use tracing_vulkan::GpuLayer;
use tracing_vulkan::analysis::{Summary, Tolerance};
use tracing_vulkan::sink::Benchmark;

use crate::selection::outlines;
use crate::{HOSTILE, scripted};

/// In frame 70, `shadow` takes 3 ms longer.
fn scene(cmd: Commands, index: u32, zones: &[(&str, u32)]) {
    cmd.work(0, 50);
    let _scene = cmd.enter("scene");
    for &(name, micros) in zones {
        let is_slow = index == 70 && name == "shadow";
        cmd.zone(name, micros + if is_slow { 3000 } else { 0 });
    }
}

const OLD: [(&str, u32); 6] = [
    ("shadow", 100),
    ("shadow", 100),
    ("lighting", 400),
    ("bloom", 80),
    ("fog", 30),
    ("sky", 200),
];
const NEW: [(&str, u32); 6] = [
    ("shadow", 400),
    ("shadow", 400),
    ("lighting", 410),
    ("bloom", 40),
    ("rain", 5),
    ("sky", 200),
];

fn run(benchmark: Benchmark, zones: &[(&str, u32)]) -> Summary {
    let builder = GpuLayer::builder().sink(benchmark.clone());
    scripted(builder, 100, |cmd, index| scene(cmd, index, zones));
    benchmark.summary()
}

fn open(out: &Path) -> Page {
    Page::open(&out.join("report.html"))
}

/// What hovering over a chart says, at a share of its width.
fn hover(page: &mut Page, chart: &str, share: f64) -> String {
    page.click_within(chart, "", &format!("box.width * {share}, 50"));
    let title = page.eval(&format!("document.querySelector('{chart}').title"));
    title.as_str().unwrap().to_owned()
}

#[test]
fn a_run_shows_its_verdict_times_tree_and_two_frames() {
    let out = tempfile::tempdir().unwrap();
    let summary = run(Benchmark::create(out.path()).unwrap(), &OLD);
    let mut page = open(out.path());

    let bottleneck = summary.verdict().unwrap().bottleneck().to_string();
    assert_eq!(page.text("#verdict .figure"), bottleneck);
    page.assert_shows("#header", &["GPU benchmark", "90 frames"]);
    page.assert_shows("#notes", &["10 warm-up"]);
    page.assert_shows("#gpu-time", &["the worst is frame 70 with 6.96 ms"]);

    let bands = ["lighting", "shadow", "sky", "bloom", "fog", "(unzoned)"];
    assert_eq!(page.texts("#bands .link"), bands);
    let last = hover(&mut page, "#frame-times", 0.995);
    for part in ["Frame 100: 960 µs", "200 µs  shadow", "50 µs  (unzoned)"] {
        assert!(last.contains(part), "{last}");
    }
    page.assert_shows("#distribution-legend", &["89 frames", "1 frame over"]);
    assert!(hover(&mut page, "#distribution", 0.01).starts_with("89 frames in"));

    let tree = ["Whole frame", "scene", "lighting", "shadow", "sky"];
    assert_eq!(page.names()[..5], tree);
    let shadow = ["Mean own", "Median", "p95", "Max"].map(|name| page.column(name).remove(3));
    assert_eq!(shadow, ["267 µs", "200 µs", "200 µs", "6.2 ms"]);
    assert_eq!(page.selected(), "lighting");

    let click_middle = |page: &mut Page| {
        page.click_within("#timeline", "", "box.width * 0.5, 68");
        page.selected()
    };
    page.assert_shows("#caption", &["took 960 µs"]);
    assert_eq!(click_middle(&mut page), "lighting");
    page.click("#frames button", "Worst");
    page.assert_shows("#caption", &["Frame 70 took 6.96 ms"]);
    assert_eq!(click_middle(&mut page), "shadow");
    page.assert_shows("#panel", &["2 in a frame that has it", "per span"]);
    page.reload();
    page.assert_shows("#caption", &["Frame 70"]);
}

#[test]
fn a_long_run_on_two_queues_shows_means_and_says_that_its_zones_overlap() {
    let out = tempfile::tempdir().unwrap();
    let builder = GpuLayer::builder().sink(Benchmark::create(out.path()).unwrap());
    let gpu = Gpu::default().families(&[Family::GRAPHICS, Family::COMPUTE]);
    let app = App::with(gpu, builder, |_| {});
    app.seen.profiler.end_frame();
    for index in 1..=610 {
        app.run(0, |cmd| cmd.zone("draw", 10_000 * (1 + index % 2)));
        app.run(1, |cmd| cmd.zone("simulate", 5000));
        app.wait_idle().unwrap();
        app.seen.profiler.end_frame();
        if index % 10 == 0 {
            app.seen.profiler.flush().unwrap();
        }
    }

    let mut page = open(out.path());
    page.assert_shows("#frame-times-hint", &["as means of 2 frames"]);
    page.assert_shows("#bands", &["slowest frame", "less where work overlaps"]);
    let column = hover(&mut page, "#frame-times", 0.5);
    for part in ["The slowest is frame", "5 ms  simulate", "15 ms  draw"] {
        assert!(column.contains(part), "{column}");
    }
    page.click(".row bdi", "simulate");
    assert_eq!(outlines(&mut page).len(), 1);
}

#[test]
fn a_zone_that_few_frames_have_says_so_beside_its_median() {
    let out = tempfile::tempdir().unwrap();
    let benchmark = Benchmark::create(out.path()).unwrap();
    let benchmark = benchmark.baseline(run(Benchmark::new(), &OLD), Tolerance::default());
    let builder = GpuLayer::builder().sink(benchmark.unwrap());
    scripted(builder, 100, |cmd, index| {
        scene(cmd, index, &OLD);
        if index % 10 == 5 {
            cmd.zone("probes", 20_000);
        }
    });

    let mut page = open(out.path());
    for tab in ["Changes", "Table", "Tree"] {
        page.click("#tabs button", tab);
        assert_eq!(page.selected(), "probes");
        let tags = page.texts(".row > :first-child .tag");
        assert_eq!(tags, ["10% of frames"], "{tab}");
    }
    page.assert_shows("#panel", &["9 of 90", "only in the worst frame"]);
    // Its mean own time is 2 ms, and its median 20 ms.
    let widths = "[...document.querySelectorAll('[aria-selected=true] .bar i')]
        .map(at => Math.round(parseFloat(at.style.width)))";
    assert_eq!(page.eval(widths), serde_json::json!([10, 100, 100]));
}

#[test]
fn no_bar_overflows_and_bands_of_one_colour_stay_visible_light_and_dark() {
    let out = tempfile::tempdir().unwrap();
    let builder = GpuLayer::builder().sink(Benchmark::create(out.path()).unwrap());
    scripted(builder, 20, |cmd, index| {
        for parent in ["a", "b", "c", "d", "e"] {
            let _parent = cmd.enter(parent);
            // The mean is then above every median.
            cmd.zone("lighting", if index == 15 { 20_000 } else { 100 });
        }
    });

    let mut page = open(out.path());
    let widest = "Math.max(...[...document.querySelectorAll('.row .bar i')].map(at => parseFloat(at.style.width)))";
    assert_eq!(page.eval(widest), 100);
    let contrasts = r"[...document.querySelectorAll('#bands :has(.link) .swatch')].map(at => {
        const luminance = of => getComputedStyle(of).backgroundColor.match(/\d+/g)
            .reduce((sum, channel, index) => sum + [0.2126, 0.7152, 0.0722][index] * (channel / 255) ** 2.2, 0.05);
        const ratio = luminance(at) / luminance(at.closest('.card'));
        return [at.style.background, Math.max(ratio, 1 / ratio)];
    })";
    for is_dark in [false, true] {
        page.set_dark(is_dark);
        let bands: Vec<(String, f64)> = serde_json::from_value(page.eval(contrasts)).unwrap();
        let colors = HashSet::<_>::from_iter(bands.iter().map(|band| &band.0));
        assert_eq!(colors.len(), 5, "{bands:?}");
        assert!(bands.iter().all(|band| band.1 > 1.7), "{bands:?}");
    }
}

/// From [`OLD`] to [`NEW`].
fn assert_shows_changes(page: &mut Page) {
    let changes = page.names().into_iter().zip(page.texts(".row b"));
    let changes = Vec::from_iter(changes.map(|(path, verdict)| format!("{path} {verdict}")));
    let expected = [
        "scene/shadow slower",
        "scene slower",
        "scene/bloom faster",
        "scene/fog missing",
        "scene/rain new",
        "scene/lighting same",
    ];
    assert_eq!(changes[..6], expected);
    assert_eq!(page.column("Change")[2..5], ["−40 µs", "−30 µs", "+5 µs"]);
    assert_eq!(page.column("%")[0], "+300.0%");
    assert_eq!(page.selected(), "scene/shadow");
    page.assert_shows("#check", &["failed", "2 slower"]);
    page.assert_shows("#blame", &["shadow", "slower: 200 µs to 80"]);
    page.assert_shows("#notes", &["slower than the baseline"]);
}

#[test]
fn a_run_with_a_baseline_shows_what_changed_largest_first() {
    let out = tempfile::tempdir().unwrap();
    let baseline = run(Benchmark::new(), &OLD);
    let benchmark = Benchmark::create(out.path()).unwrap();
    let benchmark = benchmark.baseline(baseline, Tolerance::default());
    run(benchmark.unwrap(), &NEW);

    let mut page = open(out.path());
    assert_shows_changes(&mut page);
    assert!(page.is_in_view("#frame-times, #timeline"));

    let whole_frame = page.address() + "#zone=";
    page.load(&whole_frame);
    assert_eq!(page.selected(), "Whole frame");
}

#[test]
fn the_page_has_the_outcome_of_the_gate_that_the_settings_ask_for() {
    let out = tempfile::tempdir().unwrap();
    let old = out.path().join("old.json");
    run(Benchmark::new(), &OLD).save(&old).unwrap();
    let (old, new) = (old.display(), out.path().display());
    let settings = format!("benchmark=\"{new}\",baseline=\"{old}\",strict");
    let builder = GpuLayer::builder().with_settings(&settings).unwrap();
    scripted(builder, 30, |cmd, index| scene(cmd, index, &OLD[..5]));

    let mut page = open(out.path());
    page.assert_shows("#check", &["failed", "1 missing"]);
    page.assert_shows("#notes", &["missing: `scene/sky`"]);
}

#[test]
fn two_summaries_of_several_runs_have_a_page_with_no_frames() {
    let out = tempfile::tempdir().unwrap();
    let runs = |zones| Summary::combine([(); 3].map(|()| run(Benchmark::new(), zones))).unwrap();
    let (old, new) = (runs(&OLD), runs(&NEW));
    let file = out.path().join("not/yet/there.html");
    let comparison = new.compare(&old).unwrap();
    comparison.save_report(&file, &comparison.check()).unwrap();

    let mut page = Page::open(&file);
    assert_shows_changes(&mut page);
    page.assert_shows("#header", &["GPU comparison", "270 frames in 3 runs"]);
    page.assert_shows("#panel", &["The noise between runs explains up to"]);
    assert!(!page.is_in_view("#timeline") && !page.is_in_view("#frame-times"));

    let same = old.compare(&old).unwrap();
    same.save_report(&file, &same.check()).unwrap();
    page.reload();
    page.assert_shows("#check", &["passed", "7 same"]);
    let error = same
        .save_report(file.join("below.html"), &Ok(()))
        .unwrap_err();
    assert!(error.to_string().contains("below.html"), "{error}");
}

#[test]
fn a_run_with_no_measured_frame_says_why_and_shows_no_figure() {
    let out = tempfile::tempdir().unwrap();
    let baseline = run(Benchmark::new(), &OLD);
    let benchmark = Benchmark::create(out.path()).unwrap().warm_up(1000);
    let benchmark = benchmark.baseline(baseline, Tolerance::default());
    run(benchmark.unwrap(), &OLD);

    let mut page = open(out.path());
    page.assert_shows("#notes", &["ended during its warm-up"]);
    assert_eq!(page.texts("#summary .figure"), ["Not measured", "failed"]);
    assert_eq!(page.column("Median"), ["–"]);
}

#[test]
fn hostile_names_stay_text_in_a_run_and_in_its_address() {
    let out = tempfile::tempdir().unwrap();
    let zones = Vec::from_iter(HOSTILE.into_iter().zip((1..=9).rev().map(|n| n * 100)));
    run(Benchmark::create(out.path()).unwrap(), &zones);

    let mut page = open(out.path());
    assert_eq!(page.names()[2..11], HOSTILE);
    assert_eq!(page.texts("#bands .link")[..7], HOSTILE[..7]);
    for name in HOSTILE {
        page.click(".row bdi", name);
        page.reload();
        assert_eq!(page.text("#panel h2"), name);
    }
    assert_eq!(page.texts("script, img").len(), 2);
}
