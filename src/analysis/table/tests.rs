use std::sync::Arc;

use super::*;
use crate::model::{Bottleneck, Bytes, FrameVerdict, MarkData, fixture};

const SCENE: &[fixture::Row<'_>] = &[
    (0, "shadows", 100, 1100),
    (1, "cascade", 100, 400),
    (1, "cascade", 400, 1000),
    (0, "lighting", 1100, 4000),
    (1, "sun", 1100, 3900),
    (0, "ui", 4500, 4560),
    (0, "cursor", 4560, 4600),
];

/// The last column of each row, for a table without work counts.
fn labels(table: &Table) -> Vec<String> {
    let text = table.to_string();
    let column = text.lines().nth(4).unwrap().find("zone").unwrap();
    let rows = text
        .lines()
        .skip(5)
        .filter(|line| !line.starts_with("gaps"));
    rows.map(|line| line[column..].to_owned()).collect()
}

#[test]
fn a_frame_prints_with_times_shares_marks_and_the_counts_that_it_has() {
    let mut data = fixture::frame_data(7, SCENE);
    data.verdict = FrameVerdict {
        bottleneck: Bottleneck::Presentation,
        gpu_busy: Duration::from_millis(4),
        misses_work: false,
        cpu_time: Duration::from_millis(5),
        gpu_wait: Duration::from_millis(1),
        present_wait: Duration::from_millis(10),
    };
    let submission = &mut data.submissions[0];
    submission.zones[0].own_work = Work::new().with_barriers(1);
    submission.zones[1].own_work = Work::new().with_draws(40);
    submission.zones[2].own_work = Work::new().with_draws(2);
    let name = Bytes::store(&mut submission.bytes, b"culled");
    let (zone, at) = (4, 1_500_000);
    submission.marks.push(MarkData { zone, name, at });
    let table = Table::new(&Frame(Arc::new(data)));

    let expected = "\
paced by presentation: GPU busy 4.000 ms; CPU ran 5.000 ms, waited 1.000 ms for the GPU and \
10.000 ms for presentation
frame 7: GPU 4.000 ms, whole frame 16.000 ms

queue 0: busy 4.000 ms, idle 0.500 ms, 1 submission, started 0.100 ms after submit
   ms  self ms  share  draws  barriers  zone
1.000    0.100  25.0%     42         1  shadows
0.300    0.300   7.5%     40              cascade
0.600    0.600  15.0%      2              cascade
2.900    0.100  72.5%                   lighting
2.800    2.800  70.0%                     sun
0.400           10.0%                       @culled
0.060    0.060   1.5%                   ui
0.040    0.040   1.0%                   cursor
gaps since its earlier work: 0.500 ms waiting for the driver";
    assert_eq!(table.to_string(), expected);
    let own = table.own_work(true).to_string();
    assert!(own.contains("25.0%                1  shadows"), "{own}");
}

#[test]
fn sorting_keeps_children_under_their_parents() {
    let table = Table::new(&fixture::frame(0, SCENE)).fold_repeats(true);
    let sorted = |order| labels(&table.clone().sort_by(order)).join("|");
    assert_eq!(
        sorted(Order::Time),
        "lighting|  sun|shadows|  cascade ×2|ui|cursor"
    );
    assert_eq!(
        sorted(Order::SelfTime),
        "shadows|  cascade ×2|lighting|  sun|ui|cursor"
    );
    assert_eq!(
        sorted(Order::Name),
        "cursor|lighting|  sun|shadows|  cascade ×2|ui"
    );
}

#[test]
fn repeats_are_added_up_before_small_zones_are_folded() {
    let table = Table::new(&fixture::frame(0, SCENE))
        .fold_repeats(true)
        .fold_below(Duration::from_micros(700));
    let text = table.to_string();
    assert!(text.contains("0.900  22.5%    cascade ×2"), "{text}");
    assert!(text.contains("0.100            2.5%  (2 small zones)\ngaps"));
}

#[test]
fn late_zones_have_no_share_and_are_not_folded_into_punctual_ones() {
    let mut data = fixture::frame_data(3, &[(0, "pass", 0, 9000)]);
    data.submissions[0].late = true;
    let punctual = fixture::submission(0, data.cpu_start, &[(0, "pass", 9000, 9100)]);
    data.submissions.push(punctual);
    let table = Table::new(&Frame(Arc::new(data))).fold_repeats(true);
    let expected = "9.000    9.000    late  pass\n0.100    0.100  100.0%  pass";
    assert!(table.to_string().ends_with(expected), "{table}");
}

#[test]
fn a_name_stays_on_its_line() {
    let frame = fixture::frame(0, &[(0, "影\n\u{1b}[2J\"a\"", 0, 1)]);
    assert_eq!(labels(&Table::new(&frame)), ["影\\n\\u{1b}[2J\"a\""]);
}

#[test]
fn an_empty_frame_says_so_and_a_deep_one_prints() {
    let empty = Table::new(&fixture::frame(0, &[])).to_string();
    let expected = "\
unclear: GPU busy 0.000 ms; the CPU's times are unknown
frame 0: GPU 0.000 ms, whole frame 16.000 ms, no zones";
    assert_eq!(empty, expected);

    let rows: Vec<_> = (0..1000).map(|depth| (depth, "z", 0, 1)).collect();
    let labels = labels(&Table::new(&fixture::frame(0, &rows)));
    assert_eq!(labels[999].trim(), "[999] z");
}
