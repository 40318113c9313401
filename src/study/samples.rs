//! The repeats of one measurement.

use super::source::Sample;
use super::{Measurement, Missing};
use crate::model::median;

/// The values of one measurement, from each repeat that gave one.
#[derive(Clone, Debug, Default)]
pub(super) struct Samples {
    taken: Vec<Sample>,
    /// Why the first repeat that failed did so.
    failure: Option<Missing>,
}

impl Samples {
    pub(super) fn add(&mut self, sample: Result<Sample, Missing>) {
        match sample {
            Ok(sample) => self.taken.push(sample),
            Err(missing) => self.failure = self.failure.take().or(Some(missing)),
        }
    }

    pub(super) fn add_value(&mut self, value: Result<f64, Missing>) {
        self.add(value.map(|value| Sample {
            value,
            count: 1,
            ..Sample::default()
        }));
    }

    pub(super) fn measurement(&self) -> Result<Measurement, Missing> {
        let values = || self.taken.iter().map(|sample| sample.value);
        Ok(Measurement {
            median: median(values().collect())
                .ok_or_else(|| self.failure.clone().unwrap_or(Missing::FramesDiffer))?,
            min: values().fold(f64::INFINITY, f64::min),
            max: values().fold(f64::NEG_INFINITY, f64::max),
            own: self
                .taken
                .iter()
                .map(|sample| sample.own)
                .collect::<Option<_>>()
                .and_then(median),
            upper_bound: None,
            samples: self.taken.iter().map(|sample| sample.count).sum(),
            caveat: self.taken.iter().find_map(|sample| sample.caveat.clone()),
        })
    }
}
