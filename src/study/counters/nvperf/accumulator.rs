//! Gathers a zone's raw counters over the passes of a configuration, and then evaluates them.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::plan::Group;
use super::zones::{self, Isolated, PartKey};
use crate::study::Missing;
use crate::study::counters::nvperf::bindings::{Chip, Formula, Kind, Samples, Total};
use crate::study::observed::Observed;
use crate::study::source::{Reading, Sample};

const NOT_COVERED: &str =
    "the sampler's buffer was full before the zone ended; raise `Request::sampling_interval`";
const PASS_LOST: &str = "one of the passes that the metric needs was not sampled";
const UNDEFINED: &str = "NVIDIA's library has no value for it here";
const MAYBE_NOTHING: &str = "a ratio is also 0 where there was nothing to count";

/// One repeat of one zone.
struct Partial {
    total: Total,
    passes: usize,
    /// The fewest samples that any of its passes had.
    samples: usize,
    caveat: Option<String>,
}

/// The samples of one pass, taken around one frame.
pub(super) struct Burst<'a> {
    pub chip: &'a Chip,
    pub group: &'a Group,
    pub pass: usize,
    pub frame: &'a Observed,
    pub samples: &'a Samples,
}

/// Each zone's unfinished repeats. There are several at once, as all repeats of one pass come
/// before the next pass.
#[derive(Default)]
pub(super) struct CounterAccumulator(FxHashMap<PartKey, Vec<Partial>>);

impl CounterAccumulator {
    /// Adds a burst to a zone. There are readings after its last pass, or if it failed.
    pub(super) fn add(
        &mut self,
        burst: &Burst<'_>,
        zone: &Isolated,
    ) -> Result<Vec<Reading>, String> {
        let group = burst.group;
        let gathered = match &zone.time {
            Ok(time) => self.gather(burst, zone, time)?,
            Err(missing) => Err(missing.clone()),
        };
        let samples = match gathered {
            Ok(partial) if partial.passes < group.config.passes => {
                self.0.entry(zone.key).or_default().push(partial);
                return Ok(Vec::new());
            }
            Ok(partial) => {
                let values = partial.total.evaluate(burst.chip, &group.formulas)?;
                (values.into_iter().zip(&group.formulas))
                    .map(|(value, &formula)| partial.sample(value, formula))
                    .collect()
            }
            Err(missing) => vec![Err(missing); group.metrics.len()],
        };
        let reading = |(&metric, sample)| Reading {
            node: Some(zone.node),
            metric,
            sample,
        };
        Ok(group.metrics.iter().zip(samples).map(reading).collect())
    }

    /// The outer error is the library's, and the inner one is this zone's alone.
    fn gather(
        &mut self,
        burst: &Burst<'_>,
        zone: &Isolated,
        time: &Range<u64>,
    ) -> Result<Result<Partial, Missing>, String> {
        let Some(shares) = zones::shares(&burst.samples.times, time) else {
            return Ok(Err(Missing::because(NOT_COVERED)));
        };
        let waiting = self.0.entry(zone.key).or_default();
        let mut partial = match waiting.iter().position(|known| known.passes == burst.pass) {
            Some(index) => waiting.remove(index),
            None if burst.pass > 0 => return Ok(Err(Missing::because(PASS_LOST))),
            None => Partial {
                total: Total::new(burst.chip, &burst.group.config, burst.samples)?,
                passes: 0,
                samples: usize::MAX,
                caveat: None,
            },
        };
        for &(sample, share) in &shares {
            partial.total.add(burst.samples, sample, share)?;
        }
        partial.passes += 1;
        partial.samples = partial.samples.min(shares.len());
        let (primaries, own) = (&burst.frame.primaries, burst.frame.nodes[zone.node].primary);
        partial.caveat =
            (partial.caveat.take()).or_else(|| zones::caveat(primaries, own, time, shares.len()));
        Ok(Ok(partial))
    }
}

impl Partial {
    fn sample(&self, value: f64, formula: Formula) -> Result<Sample, Missing> {
        if !value.is_finite() {
            return Err(Missing::because(UNDEFINED));
        }
        let doubt = (value == 0.0 && formula.is(Kind::Ratio)).then(|| MAYBE_NOTHING.to_owned());
        Ok(Sample {
            value,
            own: None,
            count: self.samples as u64,
            caveat: self.caveat.clone().or(doubt),
        })
    }
}
