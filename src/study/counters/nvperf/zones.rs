//! Shares samples out among the zones that they overlap.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::study::Missing;
use crate::study::observed::{Observed, ObservedZone, Primary};
use crate::study::plan::{Action, Key};

/// With fewer, the two that a zone shares with its neighbours can make it 5% wrong.
const ENOUGH_SAMPLES: usize = 10;

/// Finds a zone again in the next frame. A span has one key in all its command buffers, so the
/// number says which of the frame's zones with that key is meant.
pub(super) type PartKey = (Key, usize);

/// A zone that ran alone on its queue.
pub(super) struct Isolated {
    pub node: usize,
    pub key: PartKey,
    /// In the GPU's ticks, which are nanoseconds on NVIDIA's.
    pub time: Result<Range<u64>, Missing>,
}

pub(super) fn isolated(frame: &Observed) -> Vec<Isolated> {
    let mut seen = FxHashMap::<Key, usize>::default();
    let mut number = |key| {
        let count = seen.entry(key).or_default();
        (key, std::mem::replace(count, *count + 1))
    };
    let zone = |(index, node): (usize, &ObservedZone)| {
        let planned = node.planned.as_ref()?;
        let time = match node.interval(Action::Isolate) {
            Some((start, end)) if start.ticks < end.ticks => Ok(start.ticks..end.ticks),
            Some(_) => Err("it took no time, so no sample belongs to it"),
            None => Err(planned
                .failure
                .as_deref()
                .unwrap_or("its timestamps were lost")),
        };
        (planned.action == Some(Action::Isolate)).then(|| Isolated {
            node: index,
            key: number(planned.key),
            time: time.map_err(Missing::because),
        })
    };
    frame.nodes.iter().enumerate().filter_map(zone).collect()
}

/// The samples in a zone, each with the share of it that lies inside, unless they leave a gap.
pub(super) fn shares(samples: &[Range<u64>], zone: &Range<u64>) -> Option<Vec<(usize, f64)>> {
    let first = samples.partition_point(|sample| sample.end <= zone.start);
    let (mut shares, mut reached) = (Vec::new(), zone.start);
    for (index, sample) in samples.iter().enumerate().skip(first) {
        if sample.start > reached || reached == zone.end {
            break;
        }
        let end = sample.end.min(zone.end);
        let inside = end.checked_sub(reached)?;
        shares.push((index, inside as f64 / (sample.end - sample.start) as f64));
        reached = end;
    }
    (reached == zone.end).then_some(shares)
}

/// Why a zone's counters may hold other work than its own.
pub(super) fn caveat(
    primaries: &[Primary],
    own: usize,
    time: &Range<u64>,
    samples: usize,
) -> Option<String> {
    let own = primaries[own].queue.id;
    let others = || primaries.iter().filter(|other| other.queue.id != own);
    let overlapping = others().find(|other| {
        (other.ends).is_some_and(|(start, end)| start.ticks < time.end && time.start < end.ticks)
    });
    let untimed = others().find(|other| other.ends.is_none());
    let rival = (overlapping.map(|other| (other, "ran")))
        .or(untimed.map(|other| (other, "may have run")))
        .map(|(other, ran)| {
            let name = &other.queue.name;
            format!("the queue `{name}` {ran} at the same time, and counters cover the whole GPU")
        });
    let short = (samples < ENOUGH_SAMPLES).then(|| {
        format!(
            "too short for the sampling interval: it has {samples} of the {ENOUGH_SAMPLES} samples needed; lower `Request::sampling_interval`, or read its parent"
        )
    });
    (rival.into_iter().chain(short)).reduce(|rival, short| format!("{rival}; {short}"))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::time::Instant;

    use super::*;
    use crate::model::{QueueId, QueueInfo, QueueKind};
    use crate::study::observed::Timestamp;

    const SAMPLES: [Range<u64>; 4] = [10..20, 20..30, 30..50, 60..70];

    #[test]
    fn a_zone_gets_the_part_of_each_sample_that_it_overlaps() {
        let found = |zone| shares(&SAMPLES, &zone).unwrap();
        assert_eq!(found(15..35), [(0, 0.5), (1, 1.0), (2, 0.25)]);
        assert_eq!(found(20..30), [(1, 1.0)]);
        assert_eq!(found(62..63), [(3, 0.1)]);
    }

    #[test]
    fn a_zone_that_is_not_wholly_sampled_gets_nothing() {
        for zone in [5..15, 45..65, 65..75, 80..90] {
            assert_eq!(shares(&SAMPLES, &zone), None, "{zone:?}");
        }
    }

    fn primary(queue: u64, time: Option<Range<u64>>) -> Primary {
        let at = Instant::now();
        let moment = |ticks| Timestamp { at, ticks };
        Primary {
            queue: Arc::new(QueueInfo {
                id: QueueId(queue),
                name: format!("queue {queue}").into(),
                device: "GPU".into(),
                kind: QueueKind::Compute,
                family: 0,
                wrong_times: None,
            }),
            run: 0,
            plan: None,
            ends: time.map(|time| (moment(time.start), moment(time.end))),
            has_unzoned: false,
            segments: Vec::new(),
            pixels: 0,
        }
    }

    #[test]
    fn another_queue_is_named_if_it_ran_during_the_zone() {
        let beside = |other| caveat(&[primary(0, Some(0..99)), other], 0, &(20..30), 10);
        assert_eq!(beside(primary(1, Some(30..40))), None);
        assert_eq!(beside(primary(0, None)), None);
        let overlapped = beside(primary(1, Some(29..40))).unwrap();
        assert!(overlapped.starts_with("the queue `queue 1` ran at the same time"));
        assert!(beside(primary(1, None)).unwrap().contains("may have run"));
    }
}
