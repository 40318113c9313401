//! A study's first frames, which show what the frame holds and what timing all of it costs.

use std::cmp::Reverse;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::frames::FrameRunner;
use super::observed::{Observed, Primary};
use super::plan::{Action, FramePlan};
use super::samples::Samples;
use super::{Gap, Measurement, Missing, Request};
use crate::model::{Error, merge_overlaps, uncovered};

/// The survey's frames in each repeat: one with every zone timed, and one with none.
pub(super) const FRAMES: usize = 2;

/// Past this, the survey keeps no more frames than one repeat has.
const MAX_BYTES: usize = 256 << 20;

/// Shorter gaps are the cost of the timestamps at the ends of command buffers.
const SHORTEST_GAP: Duration = Duration::from_micros(5);

/// A study's first frames, which show what the application's frame holds.
pub(super) struct Survey(pub Vec<Observed>);

/// Whether a primary has every zone timed or none, if it was recorded for the survey.
fn times_all_zones(primary: &Primary) -> Option<bool> {
    Some(primary.plan.as_ref()?.time_all_zones)
}

impl Survey {
    pub(super) fn take(request: &Request, frames: &mut FrameRunner<'_>) -> Result<Self, Error> {
        // Plans come in like pairs. An application may submit in one frame what it recorded over
        // two, and such a frame is of use only if both had the same kind of plan.
        let plan = |index: usize| FramePlan {
            time_all_zones: matches!(index % 4, 1 | 2),
            commands: request.commands,
            ..FramePlan::default()
        };
        let plans = (0..request.repeats * FRAMES).map(plan).collect();
        let (mut surveyed, mut bytes, mut left_out) = (Vec::new(), 0, 0);
        frames.run(plans, |frame| {
            bytes += frame.heap_bytes();
            if surveyed.len() < FRAMES || bytes <= MAX_BYTES {
                surveyed.push(frame.clone());
            } else {
                left_out += 1;
            }
        })?;
        frames.inbox.missed_frames += left_out;
        Ok(Self(surveyed))
    }

    /// A frame of the most common size, with every zone timed if there is such a one, and of those
    /// the nearest to their median time.
    pub(super) fn typical(&self) -> Option<&Observed> {
        let median = self.frame_time(true).ok();
        let median = median.map(|time| Duration::from_nanos(time.median as u64));
        self.0.iter().max_by_key(|frame| {
            let size = frame.nodes.len();
            let timed = |primary: &&Primary| times_all_zones(primary) == Some(true);
            (
                self.0
                    .iter()
                    .filter(|other| other.nodes.len() == size)
                    .count(),
                frame.primaries.iter().filter(timed).count(),
                frame
                    .nodes
                    .iter()
                    .filter(|node| node.planned.is_some())
                    .count(),
                (median.zip(gpu_time(frame).ok()))
                    .map(|(median, time)| Reverse(time.abs_diff(median))),
            )
        })
    }

    /// The time in which any queue was busy, over the frames with every zone timed or with none.
    pub(super) fn frame_time(&self, timed: bool) -> Result<Measurement, Missing> {
        self.measure(timed, all_busy_times)
    }

    /// The time in which a queue was busy and none ran a zone.
    pub(super) fn unzoned_time(&self) -> Result<Measurement, Missing> {
        self.measure(true, |frame| {
            let roots =
                (frame.nodes.iter()).filter(|node| node.parent.is_none() && !node.is_command);
            let times = roots.map(|root| {
                root.interval(Action::Time)
                    .map(|(start, end)| start.at..end.at)
            });
            let times: Vec<_> = times
                .collect::<Option<_>>()
                .ok_or_else(|| Missing::because("one of the outermost zones has no time"))?;
            Ok(uncovered(
                &all_busy_times(frame)?,
                &merge_overlaps(times.into_iter()),
            ))
        })
    }

    fn measure(
        &self,
        timed: bool,
        times: impl Fn(&Observed) -> Result<Vec<Range<Instant>>, Missing>,
    ) -> Result<Measurement, Missing> {
        let mut samples = Samples::default();
        for frame in self.0.iter().rev() {
            let mut kinds = frame.primaries.iter().filter_map(times_all_zones);
            if kinds.all(|kind| kind == timed) {
                let nanos = |time: &Range<Instant>| (time.end - time.start).as_nanos() as f64;
                samples.add_value(times(frame).map(|times| times.iter().map(nanos).sum()));
            }
        }
        samples.measurement()
    }
}

/// The busy times, if those of every primary are known.
fn all_busy_times(frame: &Observed) -> Result<Vec<Range<Instant>>, Missing> {
    match frame
        .primaries
        .iter()
        .find(|primary| primary.ends.is_none())
    {
        None if !frame.primaries.is_empty() => Ok(busy_times(frame)),
        Some(Primary { plan: Some(_), .. }) => Err(Missing::because(
            "one of its command buffers has no first or last timestamp, as when it suspends a pass",
        )),
        _ => Err(Missing::NotRecordedAnew),
    }
}

pub(super) fn gpu_time(frame: &Observed) -> Result<Duration, Missing> {
    let busy = all_busy_times(frame)?;
    Ok(busy.iter().map(|time| time.end - time.start).sum())
}

pub(super) fn gaps(frame: &Observed) -> Result<Vec<Gap>, Missing> {
    let busy = all_busy_times(frame)?;
    let gaps = busy
        .windows(2)
        .map(|pair| Gap(pair[0].end - busy[0].start..pair[1].start - busy[0].start));
    Ok(gaps.filter(|gap| gap.duration() >= SHORTEST_GAP).collect())
}

/// The times in which some queue was running a primary, in order.
pub(super) fn busy_times(frame: &Observed) -> Vec<Range<Instant>> {
    let ends = frame.primaries.iter().filter_map(|primary| primary.ends);
    merge_overlaps(ends.map(|(start, end)| start.at..end.at))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::model::fixture;
    use crate::study::observed::Timestamp;

    fn frame(time_all_zones: bool, micros: u64) -> Observed {
        let start = Instant::now();
        let [first, last] =
            [start, start + Duration::from_micros(micros)].map(|at| Timestamp { at, ticks: 0 });
        let primary = Primary {
            queue: fixture::submission(0, start, &[]).queue,
            run: 0,
            plan: Some(Arc::new(FramePlan {
                time_all_zones,
                ..FramePlan::default()
            })),
            ends: Some((first, last)),
            has_unzoned: true,
            segments: Vec::new(),
            pixels: 0,
        };
        Observed {
            primaries: vec![primary],
            nodes: Vec::new(),
        }
    }

    #[test]
    fn the_typical_frame_is_the_timed_one_nearest_their_median() {
        let timed = [900, 100, 120, 110, 5000].map(|micros| frame(true, micros));
        let untimed = [90, 95, 100].map(|micros| frame(false, micros));
        let survey = Survey(timed.into_iter().chain(untimed).collect());
        let time = gpu_time(survey.typical().unwrap()).unwrap();
        assert_eq!(time, Duration::from_micros(120));
    }
}
