//! Adds up raw counters, so that a ratio is taken once, of the sums.

use super::api::{EvalRequest, Handle, call};
use super::chip::{Chip, Formula};
use super::config::Config;
use super::image::Image;
use super::library::Library;
use super::sampler::Samples;

/// A weighted sum of samples. Those of a configuration's passes fill in different counters.
pub(crate) struct Total {
    library: &'static Library,
    combiner: Handle,
    range: usize,
    /// The combiner writes to it until it is destroyed.
    data: Image,
}

impl Total {
    /// An empty sum, for samples like these of this configuration.
    pub(crate) fn new(chip: &Chip, config: &Config, like: &Samples) -> Result<Self, String> {
        let (prefix, prefix_size) = (config.prefix.as_ptr(), config.prefix.len());
        let (library, source) = (chip.library, like.data.as_ptr());
        let (ranges, nodes, name_length) = (2, 2, 8);
        let name = c"zone".as_ptr();
        // SAFETY: the images are the library's own, and the copy has the size asked for.
        unsafe {
            let size = call!(
                library,
                CounterData_CalculateCounterDataImageCopySize {
                    prefix,
                    prefix_size,
                    ranges,
                    nodes,
                    name_length,
                    source
                }
            )?
            .size;
            let mut data = Image::new(size);
            let copy = data.as_mut_ptr();
            call!(
                library,
                CounterData_InitializeCounterDataImageCopy {
                    prefix,
                    prefix_size,
                    ranges,
                    nodes,
                    name_length,
                    source,
                    copy
                }
            )?;
            let combiner = call!(library, CounterDataCombiner_Create { data: copy })?.combiner;
            let mut total = Self {
                library,
                combiner,
                range: 0,
                data,
            };
            let names = &raw const name;
            total.range = call!(
                library,
                CounterDataCombiner_CreateRange {
                    combiner,
                    name_count: 1,
                    names
                }
            )?
            .range;
            Ok(total)
        }
    }

    /// Adds a share of one sample.
    pub(crate) fn add(&mut self, from: &Samples, sample: usize, share: f64) -> Result<(), String> {
        // SAFETY: the combiner is alive, and the range is one that the source has.
        unsafe {
            call!(
                self.library,
                CounterDataCombiner_WeightedSumIntoRange {
                    combiner: self.combiner,
                    range: self.range,
                    weight: 1.0,
                    source: from.data.as_ptr(),
                    source_range: from.ranges[sample],
                    source_weight: share,
                }
            )
        }?;
        Ok(())
    }

    /// A value is NaN if a counter that it needs is not there.
    pub(crate) fn evaluate(&self, chip: &Chip, formulas: &[Formula]) -> Result<Vec<f64>, String> {
        let requests: Vec<_> = formulas.iter().map(|formula| formula.0).collect();
        let mut values = vec![f64::NAN; requests.len()];
        let (evaluator, data, size) = (chip.evaluator, self.data.as_ptr(), self.data.len());
        // SAFETY: the evaluator is alive, and there is room for one value for each request.
        unsafe {
            call!(
                self.library,
                MetricsEvaluator_SetDeviceAttributes {
                    evaluator,
                    data,
                    size
                }
            )?;
            call!(
                self.library,
                MetricsEvaluator_EvaluateToGpuValues {
                    evaluator,
                    requests: requests.as_ptr(),
                    count: requests.len(),
                    request_size: EvalRequest::SIZE,
                    stride: size_of::<EvalRequest>(),
                    data,
                    size,
                    range: self.range,
                    isolated: 1,
                    values: values.as_mut_ptr(),
                }
            )?;
        }
        Ok(values)
    }
}

impl Drop for Total {
    fn drop(&mut self) {
        let combiner = self.combiner;
        // SAFETY: this is its last use, and its image is dropped afterwards.
        let _ = unsafe { call!(self.library, CounterDataCombiner_Destroy { combiner }) };
    }
}
