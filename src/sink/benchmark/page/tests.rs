use std::sync::Arc;

use serde_json::{Value, json};

use super::timeline::MAX_BOXES;
use super::*;
use crate::analysis::{PathTotals, StatsAccumulator};
use crate::model::{Frame, fixture};

/// The page of a run with no warm-up, and the data in it.
fn page(frames: impl Iterator<Item = Frame>) -> (String, Value) {
    let mut accumulator = StatsAccumulator::default();
    accumulator.warm_up = 0;
    for frame in frames {
        accumulator.add(&frame, &PathTotals::punctual(&frame));
    }
    let page = run_page(&accumulator.summary(), accumulator.history().as_ref(), None);
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    let data = serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap();
    (page, data)
}

fn sum(values: &Value, figure: impl Fn(&Value) -> &Value) -> u64 {
    let values = values.as_array().unwrap().iter();
    values.map(|value| figure(value).as_u64().unwrap()).sum()
}

#[test]
fn a_million_frames_fit_a_small_page_that_still_has_the_one_slow_frame() {
    let (page, data) = page((0..1_000_000).map(|index| {
        let end = match index {
            765_432 => 90_000,
            _ => 1000 + index / 1000,
        };
        fixture::frame(index, &[(0, "scene", 0, end)])
    }));
    println!("the page has {} bytes", page.len());
    assert!(page.len() < render("").len() + 80_000);

    let run = &data["run"];
    assert_eq!(sum(&run["columns"], |column| &column["frames"]), 1_000_000);
    let column = &run["columns"][765_432 / 2048];
    assert_eq!([&column["slowest"], &column["max"]], [765_432, 90_000_000]);
    assert_eq!(run["worst"]["frame"], 765_432);
    // The times rise steadily, so only a frame from the middle is typical.
    let typical = run["typical"]["frame"].as_u64().unwrap();
    assert!(typical.abs_diff(500_000) < 20_000, "{typical}");
    assert_eq!(sum(&run["distribution"]["counts"], |count| count), 999_999);
    assert_eq!(run["distribution"]["above"], 1);
}

#[test]
fn the_bands_are_the_own_times_of_the_costliest_zones_and_add_up_to_the_frame() {
    let names = Vec::from_iter((1..=9).map(|number| format!("pass {number}")));
    let mut zones = vec![(0, "scene", 0, 1000)];
    let passes = (1..).zip(&names);
    zones.extend(passes.map(|(n, name)| (1, &**name, 100 * n, 110 * n)));
    let (_, data) = page((0..3).map(|index| fixture::frame(index, &zones)));

    let bands = data["run"]["bands"].as_array().unwrap().iter().map(|band| {
        let row = band["row"].as_u64().map(|row| &data["rows"][row as usize]);
        let name = row.map_or("others", |row| row["name"].as_str().unwrap());
        format!("{name} {}", band["means"][2].as_u64().unwrap() / 1000)
    });
    let expected = "scene 550, pass 9 90, pass 8 80, pass 7 70, pass 6 60, pass 5 50, pass 4 40, \
                    others 60";
    assert_eq!(Vec::from_iter(bands).join(", "), expected);
}

#[test]
fn only_a_few_frames_stay_in_memory_and_fewer_if_they_are_large() {
    for (frames, bytes, expected) in [(20_000, 0, 64..=65), (40, 3 << 20, 5..=6)] {
        let mut accumulator = StatsAccumulator::default();
        let seen = Vec::from_iter((0..frames).map(|index| {
            let mut data = fixture::frame_data(index, &[(0, "scene", 0, 100 + index)]);
            data.submissions[0].bytes.extend(vec![0; bytes]);
            let frame = Frame(Arc::new(data));
            accumulator.add(&frame, &PathTotals::punctual(&frame));
            Arc::downgrade(&frame.0)
        }));
        let kept = seen.iter().filter(|frame| frame.strong_count() > 0).count();
        assert!(expected.contains(&kept), "{kept}");
    }
}

#[test]
fn work_in_every_eighth_frame_is_not_taken_for_typical() {
    let (_, data) = page((0..8192).map(|index| {
        let end = if index % 8 == 0 { 900 } else { 100 };
        fixture::frame(index, &[(0, "scene", 0, end)])
    }));
    assert_eq!(data["run"]["typical"]["gpu_time"], 100_000);
    assert_eq!(data["run"]["worst"]["gpu_time"], 900_000);
}

#[test]
fn a_timeline_keeps_the_longest_zones_and_counts_the_rest() {
    let count = MAX_BOXES as u64 + 7;
    let mut zones = Vec::from_iter((0..count).map(|at| (0, "draw", at, at + 1)));
    zones.push((0, "a/b", count, count + 50));
    let (_, data) = page([fixture::frame(0, &zones)].into_iter());

    let worst = &data["run"]["worst"];
    assert_eq!(worst["boxes"].as_array().unwrap().len(), MAX_BOXES);
    assert_eq!(worst["left_out"], 8);
    let row = &data["rows"][worst["boxes"][0]["row"].as_u64().unwrap() as usize];
    let found = json!([row["name"], row["path"], row["parent"]]);
    assert_eq!(found, json!(["a/b", r"a\/b", 0]));
}
