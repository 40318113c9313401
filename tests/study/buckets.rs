//! Totals by pipeline, shader, render target, zone and field.

use crate::prelude::*;

fn studied(commands: bool) -> Results {
    let rig = rig();
    let (sky, ui) = (
        rig.canvas(CanvasConfig::dynamic()),
        rig.canvas(CanvasConfig::legacy(1)),
    );
    let config = CanvasConfig {
        wgsl: &TRIANGLE.replace("16.0", "8.0"),
        ..CanvasConfig::dynamic()
    };
    let clouds = sky.pipeline(config, 0);
    let spinner = rig.spinner();
    rig.set_name(sky.image.handle, "hdr");
    rig.set_name(ui.image.view, "screen");
    rig.set_name(sky.pipelines[0], "sky");
    rig.set_name(clouds, "clouds");
    rig.set_name(ui.pipelines[0], "ui");
    rig.study(quick().commands(commands), |cmd| {
        let _frame = info_span!("frame", gpu = true).entered();
        info_span!("spin", gpu = true, layer = 1).in_scope(|| spinner.spin(cmd, 1, 1));
        sky.pass(cmd, || {
            info_span!("item", gpu = true, layer = 1).in_scope(|| sky.draw(cmd));
            info_span!("mixed", gpu = true, layer = 2).in_scope(|| {
                info_span!("item", gpu = true, layer = 2).in_scope(|| sky.draw_in(cmd, 0, 6, 1));
                sky.bind(cmd, clouds);
                // SAFETY: the pipeline fits the pass.
                unsafe { rig.device.cmd_draw(cmd, 12, 1, 0, 0) };
            });
        });
        named("ui", || ui.pass(cmd, || ui.draw_in(cmd, 0, 24, 1)));
    })
}

/// Each bucket's name and vertices, by name.
fn vertices(results: &Results, by: GroupBy<'_>) -> Vec<String> {
    let line = |bucket: &Bucket| {
        format!(
            "{}: {}",
            bucket.name(),
            bucket.total("input_vertices").unwrap()
        )
    };
    let mut lines = Vec::from_iter(results.buckets(by).iter().map(line));
    lines.sort();
    lines
}

#[test]
fn pipelines_go_by_their_debug_names_and_no_draw_counts_twice() {
    let results = studied(true);
    let lines = vertices(&results, GroupBy::Pipeline);
    assert!(lines[1].starts_with("pipeline 0x"), "{lines:?}");
    assert_eq!(
        [&lines[0], &lines[2], &lines[3]],
        ["clouds: 12", "sky: 9", "ui: 24"]
    );
    assert_eq!(row(&results, "frame/item").pipeline(), Some("sky"));
    assert_eq!(row(&results, "frame/mixed").pipeline(), None);

    // Without single draws, what a zone draws beside its children has no row.
    let lines = vertices(&studied(false), GroupBy::Pipeline);
    assert_eq!(lines[1..], ["sky: 9", "ui: 24"]);
}

#[test]
fn shaders_go_by_their_code_and_stage() {
    let results = studied(true);
    let totals = |stage| {
        let buckets = results.buckets(GroupBy::Shader);
        let of_stage = buckets
            .iter()
            .filter(|bucket| bucket.name().ends_with(stage));
        let mut totals =
            Vec::from_iter(of_stage.map(|bucket| bucket.total("input_vertices").unwrap()));
        totals.sort_by(f64::total_cmp);
        totals
    };
    // Two of the three graphics pipelines have the same code.
    assert_eq!(totals("(vertex vertex)"), [12.0, 33.0]);
    assert_eq!(totals("(fragment fragment)"), [12.0, 33.0]);
    assert_eq!(totals("(compute main)"), [0.0]);
}

#[test]
fn render_targets_zones_and_fields_make_buckets() {
    let results = studied(true);
    assert_eq!(
        vertices(&results, GroupBy::RenderTarget),
        ["hdr: 21", "screen: 24"]
    );
    assert_eq!(
        vertices(&results, GroupBy::Zone),
        ["frame: 45", "item: 9", "mixed: 18", "spin: 0", "ui: 24"]
    );
    assert_eq!(
        vertices(&results, GroupBy::Field("layer")),
        ["1: 3", "2: 18"]
    );
    assert!(results.buckets(GroupBy::Field("colour")).is_empty());
    assert_eq!(
        results.buckets(GroupBy::Zone)[0].total("vertex_reuse"),
        None
    );
}

#[test]
fn the_costliest_bucket_comes_first() {
    let results = app().study(quick(), |cmd| {
        for (name, micros) in [("a", 30), ("b", 20), ("c", 5), ("b", 15)] {
            cmd.zone(name, micros);
        }
    });
    let buckets = results.buckets(GroupBy::Zone);
    let totals = buckets.iter().map(|bucket| {
        (
            bucket.name(),
            (bucket.total(Metric::IDC).unwrap() / 1e3).round(),
        )
    });
    assert_eq!(
        Vec::from_iter(totals),
        [("b", 35.0), ("a", 30.0), ("c", 5.0)]
    );
    assert_eq!(buckets[0].rows(), [2, 4]);
}

#[test]
fn a_row_has_its_fields_shaders_source_and_interval() {
    let results = studied(false);
    let (frame, spin) = (row(&results, "frame"), row(&results, "frame/spin"));
    assert_eq!(
        Vec::from_iter(spin.fields()),
        [("layer", tracing_vulkan::Value::Text("1"))]
    );
    assert_eq!((spin.shaders().count(), frame.shaders().count()), (1, 0));
    assert_eq!(
        (spin.file(), frame.line() < spin.line()),
        (Some(file!()), true)
    );
    let (outer, inner) = (frame.interval().unwrap(), spin.interval().unwrap());
    assert!(outer.start <= inner.start && inner.end <= outer.end && !outer.is_empty());
    #[cfg(feature = "reports")]
    {
        let json: serde_json::Value = serde_json::from_str(&results.to_json()).unwrap();
        assert_eq!(json["rows"][2]["path"], "frame/spin");
    }
}
