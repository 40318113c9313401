//! Frames with chosen times, for unit tests.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use super::*;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A zone's depth, name, start and end, in microseconds after the submit.
pub(crate) type Row<'a> = (u32, &'a str, u64, u64);

/// The packed fields of a span.
#[cfg(any(feature = "puffin", feature = "reports", feature = "tracy-custom"))]
pub(crate) fn pack(values: &[(FieldKey, Value<'_>)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for &(key, value) in values {
        key.push(&mut bytes, value);
    }
    bytes
}

/// One submission on the given queue. Each zone is a span of its own.
pub(crate) fn submission(queue: u64, submitted: Instant, rows: &[Row<'_>]) -> SubmissionData {
    let mut bytes = Vec::new();
    let zones = rows
        .iter()
        .enumerate()
        .map(|(index, &(depth, name, start, end))| {
            let mut packed_fields = Vec::new();
            FieldKey::Name.push(&mut packed_fields, Value::Text(name));
            let parent = rows[..index].iter().rposition(|row| row.0 < depth);
            ZoneData {
                callsite: None,
                span: SpanId((queue << 32) + index as u64),
                start: start * 1000,
                end: end * 1000,
                own_work: Work::new(),
                packed_fields: Bytes::store(&mut bytes, &packed_fields),
                depth,
                descendants: rows[index + 1..]
                    .iter()
                    .take_while(|row| row.0 > depth)
                    .count() as u32,
                to_parent: parent.map_or(0, |parent| (index - parent) as u32),
                thread: 0,
                widened: false,
                is_carried: false,
            }
        });
    let roots = rows.iter().filter(|row| row.0 == 0);
    let busy = merge_overlaps(roots.map(|row| row.2 * 1000..row.3 * 1000));
    let gap = |pair: &[std::ops::Range<u64>]| QueueGap {
        during: submitted + Duration::from_nanos(pair[0].end)
            ..submitted + Duration::from_nanos(pair[1].start),
        cause: GapCause::Driver,
        signalled: None,
    };
    SubmissionData {
        gaps: busy.windows(2).map(gap).collect(),
        busy,
        unzoned: Vec::new(),
        unzoned_work: Work::new(),
        queue: Arc::new(QueueInfo {
            id: QueueId(queue),
            name: format!("queue {queue}").into(),
            device: "device".into(),
            kind: QueueKind::Graphics,
            family: 0,
            wrong_times: None,
        }),
        submitted,
        late: false,
        zones: zones.collect(),
        marks: Vec::new(),
        bytes,
        threads: vec![std::thread::current()],
    }
}

/// A whole frame of 16 ms with one submission, still open to changes.
pub(crate) fn frame_data(index: u64, rows: &[Row<'_>]) -> FrameData {
    let cpu_start = *EPOCH + Duration::from_millis(16 * index);
    FrameData {
        index,
        cpu_start,
        cpu_end: cpu_start + Duration::from_millis(16),
        partial: false,
        ending: Some(Ending::Explicit),
        remainder: false,
        overgrown: false,
        untimed: false,
        overdue: false,
        lost_zones: 0,
        waits: Vec::new(),
        creations: Creations::default(),
        verdict: FrameVerdict::default(),
        lost_buffers: 0,
        submissions: Vec::from_iter((!rows.is_empty()).then(|| submission(0, cpu_start, rows))),
    }
}

pub(crate) fn frame(index: u64, rows: &[Row<'_>]) -> Frame {
    Frame(Arc::new(frame_data(index, rows)))
}

#[test]
fn overlapping_children_count_once_in_self_time_and_gaps_are_idle() {
    let rows = [
        (0, "a", 0, 100),
        (1, "b", 10, 50),
        (1, "c", 30, 60),
        (0, "d", 150, 170),
    ];
    let frame = frame(0, &rows);
    let micros = Duration::from_micros;
    assert_eq!(frame.zones().next().unwrap().self_time(), micros(50));
    assert_eq!(frame.gpu_time(), micros(120));
    assert_eq!(frame.queues().next().unwrap().idle(), micros(50));
    let paths: Vec<_> = frame.zones().map(Zone::path).collect();
    assert_eq!(paths, ["a", "a/b", "a/c", "d"]);
}
