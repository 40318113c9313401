//! The three costs: which frames they need, and how they follow from those frames' timestamps.

use rustc_hash::{FxHashMap, FxHashSet};

use super::observed::{Observed, ObservedZone, Position, Timestamp};
use super::plan::{Action, FramePlan};
use super::reference::ReferenceFrame;
use super::samples::Samples;
use super::{Measurement, Metric, Missing, Unit};

/// Nanoseconds by which two timestamps of one moment may differ.
const NOISE: f64 = 3_000.0;

pub(super) fn metrics() -> [Metric; 4] {
    [
        (
            Metric::TIME,
            "Its duration with every zone timed, as ordinary profiling shows it.",
        ),
        (
            Metric::EPC,
            "Empty-pipeline cost: the work alone, with the pipe drained before and after it.",
        ),
        (
            Metric::FPC,
            "Full-pipeline cost: from its start to its end, with its neighbours in flight.",
        ),
        (
            Metric::IDC,
            "Incremental cost: how much later the work so far ends because of it.",
        ),
    ]
    .map(|(name, description)| Metric::new(name, Unit::Nanoseconds, description))
}

/// Which kinds of frame the requested costs need.
#[derive(Clone, Copy, Debug)]
pub(super) struct CostFrames {
    pub isolation: bool,
    pub in_flight: bool,
}

impl CostFrames {
    pub(super) fn of(metrics: &[Metric]) -> Self {
        let has = |name: &str| metrics.iter().any(|metric| metric.name == name);
        // The full-pipeline cost is checked against the empty-pipeline cost.
        Self {
            isolation: has(Metric::EPC) || has(Metric::FPC),
            in_flight: has(Metric::FPC) || has(Metric::IDC),
        }
    }
}

/// A primary, and a point between two of its commands. The primary's own run has the number 0.
type Point = (usize, Position);

/// The times measured for one item of the [`ReferenceFrame`].
#[derive(Clone, Debug, Default)]
struct Item {
    time: Samples,
    isolated: Samples,
    render_pass: Samples,
    in_flight: Samples,
    /// When its first command is reached, after its primary's first timestamp.
    reached: Samples,
}

/// Plans the frames that measure costs with timestamps, and gathers what they measure.
pub(super) struct Costs {
    items: Vec<Item>,
    /// Each item's start and end.
    points: Vec<Option<(Point, Point)>>,
    /// When all work before a point has ended, after its primary's first timestamp.
    ends: FxHashMap<Point, Samples>,
}

fn nanos(from: Timestamp, to: Timestamp) -> f64 {
    (to.at - from.at).as_nanos() as f64
}

/// A node's start and end.
fn points(frame: &Observed, node: &ObservedZone) -> Option<(Point, Point)> {
    let first_run = frame.primaries[node.primary].run;
    let point = |(run, commands): Position| (node.primary, (run - first_run, commands));
    let position = &node.planned.as_ref()?.position;
    Some((point(position.start), point(position.end)))
}

/// Whether nothing of its primary comes before a point.
fn is_first((_, position): Point) -> bool {
    position == (0, 0)
}

impl Costs {
    pub(super) fn new(reference: &ReferenceFrame) -> Self {
        let frame = &reference.frame;
        Self {
            items: vec![Item::default(); reference.len()],
            points: frame.nodes.iter().map(|node| points(frame, node)).collect(),
            ends: FxHashMap::default(),
        }
    }

    /// The frames for one repeat.
    pub(super) fn plans(&self, reference: &ReferenceFrame, needs: CostFrames) -> Vec<FramePlan> {
        let mut plans = Vec::new();
        if needs.isolation {
            plans.extend(reference.isolation_plans());
            let in_whole_pass = |item: usize| {
                reference.frame.nodes[item]
                    .planned
                    .as_ref()
                    .is_some_and(|planned| planned.in_whole_pass)
            };
            if reference.targets().any(|(item, _)| in_whole_pass(item)) {
                plans.push(FramePlan {
                    isolate_render_passes: true,
                    ..reference.plan([])
                });
            }
        }
        if needs.in_flight {
            // A timestamp may drain the pipe, so each gets a frame of its own. An item's end also
            // serves as the start of the next.
            let targets = || {
                reference
                    .targets()
                    .filter_map(|(item, key)| Some((key, self.points[item]?)))
            };
            let mut known: FxHashSet<_> = targets().map(|(_, (_, end))| end).collect();
            let mut planned = FxHashSet::default();
            for (key, (start, _)) in targets() {
                let before = (!is_first(start) && known.insert(start)).then_some(Action::Before);
                let actions = before.into_iter().chain([Action::InFlight]);
                let new = actions.filter(|&action| planned.insert((key, action)));
                plans.extend(new.map(|action| reference.plan([(key, action)])));
            }
        }
        plans
    }

    pub(super) fn take(&mut self, reference: &mut ReferenceFrame, frame: &Observed) {
        let items = reference.match_frame(frame);
        let in_step = reference.in_step(frame, &items);
        for ((node, item), in_step) in frame.nodes.iter().zip(items).zip(in_step) {
            let (Some(item), Some(planned)) = (item, &node.planned) else {
                continue;
            };
            let origin = frame.primaries[node.primary].ends.map(|(first, _)| first);
            let between = |from: Option<Timestamp>, to: Option<Timestamp>| match (
                &planned.failure,
                from.zip(to),
            ) {
                (None, Some((from, to))) => Ok(nanos(from, to)),
                (failure, _) => Err(Missing::because(failure.as_deref().unwrap_or(
                    "its command buffer has no legal place for a first or last timestamp",
                ))),
            };
            let mut end_of = |point: fn((Point, Point)) -> Point, moment| {
                let (Some(own), Some(here)) = (self.points[item], points(frame, node)) else {
                    return;
                };
                // Ends from several frames are subtracted, so the same work must lead up to each.
                let value = match in_step && point(own).1 == point(here).1 {
                    true => between(origin, moment),
                    false => Err(Missing::FramesDiffer),
                };
                self.ends.entry(point(own)).or_default().add_value(value);
            };
            let samples = &mut self.items[item];
            match planned.action {
                Some(Action::Time) => samples.time.add_value(between(planned.start, planned.end)),
                Some(Action::Isolate) => samples
                    .isolated
                    .add_value(between(planned.start, planned.end)),
                Some(Action::Before) => end_of(|(start, _)| start, planned.start),
                Some(Action::InFlight) => {
                    samples
                        .in_flight
                        .add_value(between(planned.start, planned.end));
                    samples.reached.add_value(between(origin, planned.start));
                    end_of(|(_, end)| end, planned.end);
                }
                None => planned
                    .render_pass_nanos
                    .into_iter()
                    .for_each(|nanos| samples.render_pass.add_value(Ok(nanos))),
            }
        }
    }

    pub(super) fn time(&self, item: usize) -> Result<Measurement, Missing> {
        self.items[item].time.measurement()
    }

    pub(super) fn epc(&self, item: usize) -> Result<Measurement, Missing> {
        self.items[item].isolated.measurement()
    }

    pub(super) fn render_pass_epc(&self, item: usize) -> Option<Measurement> {
        self.items[item]
            .render_pass
            .measurement()
            .ok()
            .filter(|_| self.epc(item).is_err())
    }

    /// When the work before the item has ended, if there is any, and when the item's has.
    fn ends(&self, item: usize) -> Result<(Option<Measurement>, Measurement), Missing> {
        let (start, end) = self.points[item].ok_or(Missing::FramesDiffer)?;
        let end_at = |point| {
            self.ends
                .get(&point)
                .ok_or(Missing::FramesDiffer)?
                .measurement()
        };
        let after = end_at(end)?;
        Ok((
            (!is_first(start)).then(|| end_at(start)).transpose()?,
            after,
        ))
    }

    pub(super) fn idc(&self, item: usize) -> Result<Measurement, Missing> {
        let (before, after) = self.ends(item)?;
        // A negative difference is noise, and counts as zero.
        Ok(before.map_or(after.clone(), |before| Measurement {
            median: (after.median - before.median).max(0.0),
            min: (after.min - before.max).max(0.0),
            max: (after.max - before.min).max(0.0),
            samples: after.samples.min(before.samples),
            ..after
        }))
    }

    /// Whether the driver wrote the item's start only once the work before it had ended, although
    /// the item was running by then.
    fn start_is_held(&self, reference: &ReferenceFrame, item: usize) -> bool {
        let samples = &self.items[item];
        let (Ok((Some(before), _)), Ok(reached), Ok(in_flight)) = (
            self.ends(item),
            samples.reached.measurement(),
            samples.in_flight.measurement(),
        ) else {
            return false;
        };
        let waited = reached.median + NOISE >= before.min * 0.98;
        // Nothing runs faster with neighbours than alone, so a shorter time shows a late start.
        // With no time alone to compare, assume one for an item that follows draws.
        let follows_draws = reference.frame.nodes[item]
            .planned
            .as_ref()
            .is_some_and(|planned| planned.follows_draws);
        waited
            && self.epc(item).map_or(follows_draws, |alone| {
                in_flight.median + NOISE < alone.min * 0.9
            })
    }

    pub(super) fn fpc(
        &self,
        reference: &ReferenceFrame,
        item: usize,
    ) -> Result<Measurement, Missing> {
        let measured = self.items[item].in_flight.measurement()?;
        if !self.start_is_held(reference, item) {
            return Ok(measured);
        }
        // Commands start in order, so it started no sooner than the last one whose start is known.
        let primary = reference.frame.nodes[item].primary;
        let earlier = (0..item)
            .rev()
            .take_while(|&earlier| reference.frame.nodes[earlier].primary == primary);
        let known_start = earlier
            .filter(|&earlier| !self.start_is_held(reference, earlier))
            .find_map(|earlier| self.items[earlier].reached.measurement().ok());
        let lower = self
            .epc(item)
            .ok()
            .filter(|alone| alone.median > measured.median)
            .unwrap_or(measured);
        let upper = self.ends(item)?.1.median - known_start.map_or(0.0, |start| start.median);
        Ok(Measurement {
            upper_bound: Some(upper.max(lower.median)),
            caveat: Some(
                "the driver holds its start back until earlier work ends, so these are bounds"
                    .into(),
            ),
            ..lower
        })
    }
}
