//! The page with chosen numbers, such as only some hardware gives.

use std::sync::Arc;
use std::time::Duration;

use super::*;
use crate::study::metric::Role;
use crate::study::{Gap, Measurement, Metric, Missing, Row, RowKind, Unit};
use testkit::browser::Page;

const EPC: usize = 1;
const FPC: usize = 2;
const IDC: usize = 3;
const SM: usize = 4;

fn metrics() -> Arc<[Metric]> {
    let throughput = |unit, advice| Role::Throughput { unit, advice };
    let counters = [
        ("sm", Unit::Percent, throughput("SM", "Do less arithmetic.")),
        (
            "dram",
            Unit::Percent,
            throughput("DRAM", "Move fewer bytes."),
        ),
        ("read", Unit::Bytes, Role::BytesRead),
        ("written", Unit::Bytes, Role::BytesWritten),
    ];
    let counters = counters.map(|(name, unit, role)| Metric {
        role,
        ..Metric::new(name, unit, "A counter.")
    });
    let costs = crate::study::costs::metrics();
    costs.into_iter().chain(counters).collect()
}

fn about(median: f64) -> Measurement {
    Measurement {
        median,
        min: median * 0.9,
        max: median * 1.1,
        own: None,
        upper_bound: None,
        samples: 5,
        caveat: None,
    }
}

/// A zone that starts and costs so many microseconds, and keeps SM and DRAM so busy.
fn zone(path: &str, parent: usize, [start, cost]: [u32; 2], [sm, dram]: [f64; 2]) -> Row {
    let (nanos, mib) = (f64::from(cost) * 1e3, f64::from(1 << 20));
    let values = [nanos, nanos, nanos, nanos, sm, dram, dram * mib, mib];
    let micros = |time: u32| Duration::from_micros(time.into());
    Row {
        path: path.into(),
        parent: Some(parent),
        picked: true,
        queue: Some("graphics".into()),
        interval: Some(micros(start)..micros(start + cost)),
        values: values.map(|value| Ok(about(value))).into(),
        ..Row::new(RowKind::Zone, path.rsplit('/').next().unwrap(), &metrics())
    }
}

fn results_of(zones: Vec<Row>) -> Results {
    let frame = Row {
        values: vec![Err(Missing::NotRequested); metrics().len()],
        ..Row::new(RowKind::Frame, "frame", &metrics())
    };
    let rows = std::iter::once(frame).chain(zones).collect();
    Results::new("Model GPU", "driver 1.2", metrics(), rows)
}

/// `scene` holds `copy` and `shade`; after a gap, `post` runs on another queue.
fn scene() -> Results {
    let mut zones = vec![
        zone("scene", 0, [0, 400], [50.0, 30.0]),
        zone("scene/copy", 1, [0, 100], [10.0, 90.0]),
        zone("scene/shade", 1, [100, 300], [70.0, 10.0]),
        zone("post", 0, [600, 200], [5.0, 6.0]),
    ];
    for zone in &mut zones[1..3] {
        zone.pipeline = Some("opaque".into());
        zone.shaders = vec!["mesh.vert".into(), "pbr.frag".into()];
        zone.render_target = Some("hdr".into());
        zone.fields = vec![("material".into(), "stone".into())];
    }
    zones[2].values[FPC].as_mut().unwrap().upper_bound = Some(400e3);
    zones[1].values[SM].as_mut().unwrap().caveat = Some("too short for the interval".into());
    zones[1].values[EPC] = Err(Missing::because("its pass cannot be split"));
    zones[1].render_pass_epc = Some(about(350e3));
    zones[3].values[IDC] = Err(Missing::FramesDiffer);
    zones[3].values[FPC] = Ok(about(f64::NAN));
    zones[3].queue = Some("compute".into());
    Results {
        clock_state: Some("locked to base".into()),
        frame_without_zones: Some(about(400e3)),
        frame_with_zones: Some(about(600e3)),
        gaps: vec![Gap(Duration::from_micros(400)..Duration::from_micros(600))],
        timeline_gpu_time: Ok(Duration::from_micros(600)),
        notes: vec!["no such <counter>".into()],
        attachments: vec![("pass-0.config".into(), vec![0, 255])],
        ..results_of(zones)
    }
}

fn page(results: &Results) -> Page {
    let out = tempfile::tempdir().unwrap();
    Page::open(
        &ReportWriter::new(out.path())
            .write(results)
            .unwrap()
            .join(PAGE),
    )
}

#[test]
fn raw_images_lie_beside_the_report_and_the_csv_has_reasons_where_it_has_no_numbers() {
    let out = tempfile::tempdir().unwrap();
    ReportWriter::new(out.path()).write(&scene()).unwrap();
    assert_eq!(
        fs::read(out.path().join("pass-0.config")).unwrap(),
        [0, 255]
    );

    let mut lines = ::csv::Reader::from_path(out.path().join("report.csv")).unwrap();
    let lines: Vec<std::collections::HashMap<String, String>> =
        lines.deserialize().map(Result::unwrap).collect();
    let copy = ["epc_ns", "epc_note", "render_pass_epc_ns", "busiest_unit"].map(|at| &lines[2][at]);
    assert_eq!(copy, ["", "its pass cannot be split", "350000", "DRAM"]);
    assert_eq!(lines[3]["fpc_upper_bound_ns"], "400000");
    assert_eq!(lines[4]["fpc_ns"], "");
}

#[test]
fn the_page_marks_bounds_and_gives_reasons_instead_of_zeros() {
    let mut page = page(&scene());
    page.assert_shows("#header", &["Model GPU", "driver 1.2", "locked to base"]);
    assert_eq!(page.texts("#notes li"), ["no such <counter>"]);
    let figures = page.texts("#summary .figure");
    assert_eq!(figures, ["400 µs", "600 µs", "+50.0%", "200 µs"]);

    let epc = ["400 µs", "pass: 350 µs", "300 µs", "200 µs"];
    assert_eq!(page.column("EPC")[1..], epc);
    assert_eq!(page.column("FPC")[3..], ["[300–400 µs]", "–"]);
    assert_eq!(page.column("IDC")[4], "–");
    let reasons = [document::NOT_FINITE, &Missing::FramesDiffer.to_string()];
    let hints = "[...document.querySelectorAll('.row:last-child .dash')].map(at => at.title)";
    assert_eq!(page.eval(hints), serde_json::json!(reasons));
    page.click(".row bdi", "post");
    page.assert_shows("#panel", &reasons);
    let widths = "[...document.querySelector('.row .bounds').parentNode.querySelectorAll('i')]";
    let widths = page.eval(&format!("{widths}.map(part => part.style.width)"));
    assert_eq!(widths, serde_json::json!(["75%", "25%"]));

    page.click(".row bdi", "shade");
    let bounds = "at least 300 µs, at most 400 µs";
    let fpc = [bounds, "spread 270–330 µs, 5 samples", "Full-pipeline cost"];
    page.assert_shows("[data-metric=fpc]", &fpc);
    page.press("ArrowUp");
    page.assert_shows("[data-metric=epc]", &["pass: 350 µs", "cannot be split"]);
}

#[test]
fn zones_and_buckets_name_their_busiest_unit_with_advice_and_traffic() {
    let mut page = page(&scene());
    assert_eq!(page.column("Busiest unit")[2..4], ["DRAM90%", "SM70%"]);
    assert_eq!(page.texts(".row .units i").len(), 4 * 2);
    page.click(".row bdi", "copy");
    page.assert_shows(".verdict", &["DRAM is the busiest", "Move fewer bytes."]);
    page.assert_shows("[data-metric=sm]", &["10%", "5 samples", "too short"]);
    page.assert_shows("[data-metric=read]", &["90 MiB"]);

    for (grouping, names) in [
        ("By shader", &["mesh.vert", "pbr.frag"][..]),
        ("By render target", &["hdr"]),
        ("By zone", &["scene", "shade", "post", "copy"]),
        ("By field material", &["stone"]),
        ("By pipeline", &["opaque"]),
    ] {
        page.group(grouping);
        assert_eq!(page.names(), names);
    }
    assert_eq!(page.column("FPC"), ["[400–500 µs]"]);
    assert_eq!(page.column("EPC"), ["–"]);
    assert_eq!(page.column("Read"), ["100 MiB"]);
    page.click(".row bdi", "opaque");
    page.assert_shows("[data-metric=epc]", &["its pass cannot be split"]);
    page.assert_shows(".verdict", &["SM is the busiest unit, at 55%", "Do less"]);
    assert_eq!(page.texts("[data-metric=dram] .bar"), ["30%"]);
    page.click("#panel .link", "scene/shade");
    assert_eq!(page.texts(".row[aria-selected=true] bdi"), ["shade"]);
}

#[test]
fn the_tree_folds_the_table_sorts_and_both_filter() {
    let mut page = page(&scene());
    page.click(".row:nth-child(2) .twisty", "▾");
    assert_eq!(page.names(), ["Whole frame", "scene", "post"]);
    page.filter("SHADE");
    assert_eq!(page.names(), ["Whole frame", "scene", "shade"]);

    page.click("#tabs button", "Table");
    page.filter("material=stone");
    assert_eq!(page.names(), ["scene/copy", "scene/shade"]);
    assert_eq!(page.text("#count"), "2 of 5 rows");
    page.filter("nowhere");
    assert_eq!(page.text("#list-body"), "Nothing fits the filter.");
    page.filter(" ");
    page.click("#list-head button", "IDC");
    assert_eq!(page.names()[..3], ["scene", "scene/shade", "scene/copy"]);
    page.click("#list-head button", "IDC");
    assert_eq!(page.names()[..3], ["scene/copy", "scene/shade", "scene"]);
    page.click("#list-head button", "Path");
    assert_eq!(page.names()[..3], ["post", "scene", "scene/copy"]);
}

#[test]
fn a_click_on_the_timeline_selects_what_is_drawn_there() {
    let mut page = page(&scene());
    let mut zone_at = |place| {
        page.click_within("#timeline", "", place);
        page.text("#panel h2")
    };
    assert_eq!(zone_at("box.width * 0.1, 48"), "scene");
    assert_eq!(zone_at("box.width * 0.3, 68"), "shade");
    assert_eq!(zone_at("box.width * 0.9, box.height - 10"), "post");
    assert_eq!(zone_at("box.width * 0.1, 68"), "copy");

    let pixel = "document.querySelector('#timeline').getContext('2d').getImageData(130, 68, 1, 1)";
    assert_eq!(page.eval(&format!("{pixel}.data[3]")), 255);
    page.click("#zoom-in", "+");
    page.click_within("#timeline", "", "box.width * 0.1, 68");
    assert_eq!(page.text("#panel h2"), "shade");
}

#[test]
fn five_thousand_zones_are_all_reachable_through_a_screenful_of_elements() {
    let mut start = 0;
    let zones = (0..5000).map(|index| {
        let cost = 1 + index * 7 % 5000;
        start += cost;
        zone(&format!("z{index}"), 0, [start - cost, cost], [1.0, 2.0])
    });
    let mut page = page(&results_of(zones.collect()));
    assert_eq!(page.text("#count"), "5,001 rows");
    page.eval("document.querySelector('#list').scrollTop = 1e9");
    assert_eq!(page.names().last().unwrap(), "z4999");

    page.click("#tabs button", "Table");
    page.click("#list-head button", "EPC");
    assert_eq!(page.names()[0], "z2857");
    let elements = page.eval("document.querySelectorAll('*').length");
    assert!(elements.as_u64().unwrap() < 3000, "{elements}");
    page.filter("z4321");
    page.click(".row bdi", "z4321");
    page.assert_shows("[data-metric=epc]", &["248 µs"]);
    page.group("By zone");
    assert_eq!(page.text("#count"), "1 of 5,000 buckets");
}

#[test]
fn the_costs_and_their_bounds_are_whole_and_in_view_at_any_width() {
    let mut results = scene();
    let fpc = results.rows[3].values[FPC].as_mut().unwrap();
    (fpc.median, fpc.upper_bound) = (165_376.0, Some(165_408.0));
    let mut page = page(&results);
    assert_eq!(page.column("FPC")[3], "[165.376–165.408 µs]");
    for width in [1001, 1024, 1120, 1920] {
        page.resize(width, 900);
        assert!(
            page.is_in_view("#list-head > :nth-child(-n + 6)"),
            "{width}"
        );
        assert_eq!(page.texts("#list-head > :nth-child(6)"), ["IDC"]);
        assert_eq!(page.cut_off(".row .clip, #list-head > *"), [""; 0]);
    }
}

#[test]
fn a_time_that_rounds_up_to_a_thousand_takes_the_next_unit() {
    let mut results = scene();
    results.rows[3].values[EPC] = Ok(about(999_700.0));
    results.rows[4].values[EPC] = Ok(about(999_400.0));
    assert_eq!(page(&results).column("EPC")[3..], ["1 ms", "999 µs"]);
}

#[test]
fn the_timeline_says_when_its_frame_is_an_outlier_or_its_gaps_are_unknown() {
    assert_eq!(page(&scene()).texts("#caption .caveat"), [""; 0]);
    let mut outlier = page(&Results {
        timeline_gpu_time: Ok(Duration::from_micros(900)),
        ..scene()
    });
    outlier.assert_shows("#caption", &["900 µs, which is not typical: +50.0%"]);

    let mut unknown = page(&Results {
        gaps: Vec::new(),
        timeline_gpu_time: Err(Missing::because("it has no last timestamp")),
        ..scene()
    });
    unknown.assert_shows("#gaps", &["Not measured", "it has no last timestamp"]);
    unknown.assert_shows("#caption", &["may not be typical"]);
}

#[test]
fn buckets_have_a_total_that_counts_nothing_twice_and_a_line_for_the_rest() {
    let mut results = scene();
    results.rows[1].values[0] = Ok(about(430e3));
    let mut page = page(&results);
    let times = ".sum > :is(:nth-child(1), :nth-child(3))";
    page.group("By shader");
    assert_eq!(page.column("Time"), ["400 µs", "400 µs"]);
    page.assert_shows("#legend", &["each shader gets the whole cost"]);
    // The rest is `post`, and what `scene` does besides its children.
    let expected = ["Total", "400 µs", "In no bucket", "230 µs"];
    assert_eq!(page.texts(times), expected);
    page.click(".sum bdi", "In no bucket");
    assert_eq!(page.texts("#panel .link"), ["post"]);
    page.assert_shows("[data-metric=epc]", &["cannot be split"]);

    page.group("By zone");
    let expected = ["Total", "630 µs", "In no bucket", "0 ns"];
    assert_eq!(page.texts(times), expected);
}
