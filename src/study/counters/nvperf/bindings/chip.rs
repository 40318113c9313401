//! The metrics of one kind of GPU.

use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};

use super::api::{EvalRequest, Handle, UnitFactor, call};
use super::image::Image;
use super::library::{Library, string};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Counter,
    Ratio,
    Throughput,
}

impl Kind {
    /// In the order of the library's numbers.
    pub(crate) const ALL: [Self; 3] = [Self::Counter, Self::Ratio, Self::Throughput];
}

/// A metric with its rollup and submetric. It is valid for the chip that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Formula(pub(super) EvalRequest);

impl Formula {
    /// Whether it is the largest or smallest of a unit's instances, which must then be kept apart.
    pub(super) fn needs_instances(self) -> bool {
        matches!(self.0.rollup, 1 | 2)
    }

    pub(crate) fn is(self, kind: Kind) -> bool {
        self.0.kind == kind as u8
    }
}

/// The library's evaluator of metrics for one kind of GPU.
///
/// The `SAFETY` comments here rest on the evaluator being alive until this is dropped.
pub(crate) struct Chip {
    pub(super) library: &'static Library,
    pub(super) name: CString,
    pub(super) evaluator: Handle,
    /// The counters that the device offers, or `None` for all of the chip's.
    pub(super) availability: Option<Image>,
    /// The evaluator lives in it.
    _scratch: Image,
}

impl Chip {
    pub(crate) fn new(library: &'static Library, name: &CStr) -> Result<Self, String> {
        let chip = name.as_ptr();
        // SAFETY: the scratch buffer has the size asked for, and is kept.
        unsafe {
            let size = call!(
                library,
                Device_MetricsEvaluator_CalculateScratchBufferSize { chip }
            )?
            .size;
            let mut scratch = Image::new(size);
            let made = call!(
                library,
                Device_MetricsEvaluator_Initialize {
                    scratch: scratch.as_mut_ptr(),
                    size,
                    chip
                }
            )?;
            Ok(Self {
                library,
                name: name.to_owned(),
                evaluator: made.evaluator,
                availability: None,
                _scratch: scratch,
            })
        }
    }

    pub(crate) fn name(&self) -> String {
        self.name.to_string_lossy().into()
    }

    /// The names of the metrics of one kind, without rollup and submetric.
    pub(crate) fn metrics(&self, kind: Kind) -> Result<Vec<String>, String> {
        let (evaluator, kind) = (self.evaluator, kind as u8);
        // SAFETY: the library returns `count` offsets, each of a C string in `names`.
        unsafe {
            let list = call!(
                self.library,
                MetricsEvaluator_GetMetricNames { evaluator, kind }
            )?;
            let name = |index| string(list.names.add(*list.offsets.add(index)));
            Ok((0..list.count).map(name).collect())
        }
    }

    /// Looks up a full name, such as `dram__bytes_read.sum`.
    pub(crate) fn formula(&self, name: &str) -> Option<Formula> {
        let (name, mut request) = (CString::new(name).ok()?, EvalRequest::default());
        // SAFETY: the name and the request outlive the call.
        unsafe {
            call!(
                self.library,
                MetricsEvaluator_ConvertMetricNameToMetricEvalRequest {
                    evaluator: self.evaluator,
                    name: name.as_ptr(),
                    request: &raw mut request,
                    request_size: EvalRequest::SIZE,
                }
            )
        }
        .ok()?;
        Some(Formula(request))
    }

    pub(crate) fn description(&self, Formula(request): Formula) -> Result<String, String> {
        let (library, evaluator, metric) = (self.library, self.evaluator, request.metric);
        // SAFETY: the index is the library's own, and it returns a C string.
        unsafe {
            Ok(string(match request.kind {
                0 => {
                    call!(
                        library,
                        MetricsEvaluator_GetCounterProperties { evaluator, metric }
                    )?
                    .description
                }
                1 => {
                    call!(
                        library,
                        MetricsEvaluator_GetRatioMetricProperties { evaluator, metric }
                    )?
                    .description
                }
                _ => {
                    call!(
                        library,
                        MetricsEvaluator_GetThroughputMetricProperties { evaluator, metric }
                    )?
                    .description
                }
            }))
        }
    }

    /// The factors of its unit, such as `bytes` to the 1 and `seconds` to the -1.
    pub(crate) fn dimensions(&self, formula: Formula) -> Result<Vec<(String, i8)>, String> {
        let (library, evaluator) = (self.library, self.evaluator);
        let get = |factors: *mut UnitFactor, count| {
            // SAFETY: `factors` is null, or has room for `count`.
            unsafe {
                call!(
                    library,
                    MetricsEvaluator_GetMetricDimUnits {
                        evaluator,
                        request: &raw const formula.0,
                        request_size: EvalRequest::SIZE,
                        factors,
                        count,
                        factor_size: UnitFactor::SIZE,
                    }
                )
            }
        };
        let mut factors = vec![UnitFactor::default(); get(null_mut(), 0)?.count];
        get(factors.as_mut_ptr(), factors.len())?;
        let name = |UnitFactor { unit, exponent }| {
            // SAFETY: the unit is the library's own, and it returns a C string.
            unsafe {
                let names = call!(
                    library,
                    MetricsEvaluator_DimUnitToString { evaluator, unit }
                )?;
                Ok((string(names.plural), exponent))
            }
        };
        factors.into_iter().map(name).collect()
    }

    /// The raw counters that it is computed from, each with whether it is required.
    pub(super) fn counters(&self, formula: Formula) -> Result<Vec<(CString, bool)>, String> {
        type List = (*mut *const c_char, usize);
        let get = |(required, required_count): List, (optional, optional_count): List| {
            // SAFETY: each list is null, or has room for its count.
            unsafe {
                call!(
                    self.library,
                    MetricsEvaluator_GetMetricRawDependencies {
                        evaluator: self.evaluator,
                        requests: &raw const formula.0,
                        request_count: 1,
                        request_size: EvalRequest::SIZE,
                        stride: size_of::<EvalRequest>(),
                        required,
                        required_count,
                        optional,
                        optional_count,
                    }
                )
            }
        };
        let counts = get((null_mut(), 0), (null_mut(), 0))?;
        let mut required = vec![null(); counts.required_count];
        let mut optional = vec![null(); counts.optional_count];
        get(
            (required.as_mut_ptr(), required.len()),
            (optional.as_mut_ptr(), optional.len()),
        )?;
        Ok((required.into_iter().map(|name| (name, true)))
            .chain(optional.into_iter().map(|name| (name, false)))
            .filter(|(name, _)| !name.is_null())
            // SAFETY: the library wrote a C string.
            .map(|(name, required)| (unsafe { CStr::from_ptr(name) }.to_owned(), required))
            .collect())
    }
}

impl Drop for Chip {
    fn drop(&mut self) {
        let evaluator = self.evaluator;
        // SAFETY: this is its last use, and its scratch buffer is dropped afterwards.
        let _ = unsafe { call!(self.library, MetricsEvaluator_Destroy { evaluator }) };
    }
}
