//! `compare`, on baselines of known times.

use std::fs;

use serde_json::{Value, json};

use crate::Place;

const ODD: &str = "a|<b>*\x1b";

/// A run in which `shadow` takes this long, and another zone 1 ms.
fn write_run(place: &Place, directory: &str, shadow: f64) {
    let stats = |ms: f64| {
        json!({"count": 100, "mean_ms": ms, "min_ms": ms, "median_ms": ms, "p95_ms": ms,
               "p99_ms": ms, "max_ms": ms, "noise_ms": 0})
    };
    let path = |path, ms| json!({"path": path, "per_span": stats(ms), "per_frame": stats(ms)});
    let run = json!({
        "format": "tracing-vulkan baseline", "version": 2, "devices": ["GPU"],
        "gpu_time": stats(shadow + 1.0), "paths": [path(ODD, 1.0), path("shadow", shadow)],
    });
    fs::create_dir_all(place.path(directory)).unwrap();
    fs::write(place.path(directory).join("baseline.json"), run.to_string()).unwrap();
}

fn place() -> Place {
    let place = Place::new();
    for (run, jitter) in [(1, 0.0), (2, 0.01), (3, -0.01)] {
        write_run(&place, &format!("old/{run}"), 2.0 + jitter);
        write_run(&place, &format!("slow/{run}"), 3.0 + jitter);
    }
    place
}

#[test]
fn the_status_tells_a_pass_from_a_regression_and_an_error() {
    let place = place();
    let run = |args| place.run(&mut place.command(args));
    run("compare old/1 old/2/baseline.json")
        .exits(0)
        .prints("passed");
    run("compare slow old").exits(0).prints("faster");
    run("compare old slow --tolerance 60%").exits(0);
    let ended = run("compare old/1 old/2 old/1 --new slow")
        .exits(1)
        .prints("3 new runs against 2 old");
    assert!(!ended.out.contains('\x1b'));
    let ended = run("compare old slow --page out/page.html").exits(1);
    ended
        .prints("SLOWER  +50.0%   2.000   3.000  shadow\n")
        .prints("failed: slower");
    assert!(place.read("out/page.html").contains("shadow"));

    fs::write(
        place.path("cut.json"),
        &place.read("old/1/baseline.json")[..50],
    )
    .unwrap();
    run("compare old cut.json")
        .exits(2)
        .says("cut.json: it is cut short");
    run("compare old gone").exits(2).says("gone");
    run("compare old tmp")
        .exits(2)
        .says("tmp holds no baseline.json");
    run("compare old/1 old/2 slow")
        .exits(2)
        .says("put --new before");
    run("compare old old --work-tolerance 0 --page p.html")
        .exits(2)
        .prints("no work counts");
    assert!(place.read("p.html").contains("no work counts"));
}

#[test]
fn markdown_and_json_have_the_figures_and_keep_names_as_text() {
    let place = place();
    let ended = place
        .run(&mut place.command("compare old slow --format markdown"))
        .exits(1);
    let ended = ended.prints("| SLOWER | +50.0% | 2.000 | 3.000 | shadow |\n");
    ended.prints(r"| same | +0.0% | 1.000 | 1.000 | a\|\<b\>\*\\u{1b} |");

    let ended = place
        .run(&mut place.command("compare old slow --format json"))
        .exits(1);
    let json: Value = serde_json::from_str(&ended.out).unwrap();
    assert_eq!(
        (&json["passed"], &json["old_runs"]),
        (&json!(false), &json!(3))
    );
    let shadow = json!({"path": "shadow", "verdict": "slower", "old_ms": 2.0, "new_ms": 3.0, "change_percent": 50.0});
    assert_eq!(
        (&json["rows"][1], &json["rows"][2]["path"]),
        (&shadow, &json!(ODD))
    );
}
