//! The periodic sampler, which reads the whole GPU's counters at a fixed interval.

use std::ops::Range;
use std::ptr::null_mut;

use super::api::{DataOptions, call};
use super::config::Config;
use super::device::Device;
use super::image::Image;
use super::library::Failure;
use super::session::{Session, SessionState};

const TRIGGER_CYCLES: u32 = 2;
const TRIGGER_TIME: u32 = 3;

/// Decoded samples, in order of time.
pub(crate) struct Samples {
    pub(super) data: Image,
    /// Where each is in `data`.
    pub(super) ranges: Vec<usize>,
    /// In nanoseconds, on the clock of Vulkan's timestamps.
    pub times: Vec<Range<u64>>,
}

impl Samples {
    pub(crate) fn to_vec(&self) -> Vec<u8> {
        self.data.to_vec()
    }
}

impl Device {
    /// The bytes of record buffer that hold this many samples of any of the passes.
    pub(crate) fn buffer_size(&self, config: &Config, samples: usize) -> Result<usize, String> {
        let (config, config_size) = (config.image.as_ptr(), config.image.len());
        self.guard.with(|&mut SessionState { library, index, .. }| {
            // SAFETY: the image is the library's own.
            let got = unsafe {
                call!(
                    library,
                    GPU_PeriodicSampler_CalculateRecordBufferSize {
                        index,
                        config,
                        config_size,
                        samples
                    }
                )
            };
            Ok(got?.size)
        })
    }

    /// Ends the session if there is one, and begins another. A full buffer takes no more samples.
    pub(crate) fn begin_session(&self, nanos: u64, buffer_size: usize) -> Result<(), String> {
        self.guard.with(|state| {
            state.end_session()?;
            // Before Ampere there is only the system clock, of about 1.5 GHz under load.
            let (trigger, interval) = match triggers(state)?.contains(&TRIGGER_TIME) {
                true => (TRIGGER_TIME, nanos),
                false => (TRIGGER_CYCLES, nanos * 3 / 2),
            };
            // SAFETY: there is one trigger.
            unsafe {
                call!(
                    state.library,
                    GPU_PeriodicSampler_BeginSession_V2 {
                        index: state.index,
                        undecoded_ranges: 1,
                        triggers: &raw const trigger,
                        trigger_count: 1,
                        interval,
                        buffer_size,
                    }
                )
            }?;
            state.session = Session::Idle;
            Ok(())
        })
    }

    pub(crate) fn end_session(&self) -> Result<(), String> {
        self.guard.with(SessionState::end_session)
    }

    /// Starts a burst within a session, and returns the GPU's time.
    pub(crate) fn start(&self, config: &Config, pass: usize) -> Result<u64, String> {
        let (config, size) = (config.image.as_ptr(), config.image.len());
        self.guard.with(|state| {
            state.stop_sampling()?;
            let (library, index) = (state.library, state.index);
            // SAFETY: the image is the library's own; it refuses these calls outside a session.
            unsafe {
                // This also empties the record buffer, and clears an overflow.
                call!(
                    library,
                    GPU_PeriodicSampler_SetConfig {
                        index,
                        config,
                        size,
                        pass
                    }
                )?;
                call!(library, GPU_PeriodicSampler_StartSampling { index })?;
                state.session = Session::Sampling;
                Ok(call!(library, GPU_PeriodicSampler_GetGpuTimestamp { index })?.timestamp)
            }
        })
    }

    pub(crate) fn stop(&self) -> Result<(), String> {
        self.guard.with(SessionState::stop_sampling)
    }

    /// Decodes at most `room` samples of the last burst. The first and the last are left out, as
    /// they may lack some of their counters.
    pub(crate) fn decode(
        &self,
        config: &Config,
        time: Range<u64>,
        room: u32,
    ) -> Result<Samples, String> {
        let options = DataOptions {
            struct_size: size_of::<DataOptions>(),
            prefix: config.prefix.as_ptr(),
            prefix_size: config.prefix.len(),
            samples: room,
            append_mode: 0,
        };
        let (options, from, until) = (&raw const options, time.start, time.end);
        // SAFETY: the image has the size asked for, and only its populated ranges are read.
        self.guard
            .with(|&mut SessionState { library, index, .. }| unsafe {
                let size = call!(
                    library,
                    GPU_PeriodicSampler_CounterDataImage_CalculateSize { index, options }
                )?
                .size;
                let mut image = Image::new(size);
                let data = image.as_mut_ptr();
                call!(
                    library,
                    GPU_PeriodicSampler_CounterDataImage_Initialize {
                        index,
                        options,
                        data,
                        size
                    }
                )?;
                call!(
                    library,
                    GPU_PeriodicSampler_DecodeCounters_V3 {
                        index,
                        data,
                        size,
                        from,
                        until
                    }
                )?;
                // The library calls no sample of one pass among several complete.
                let count =
                    call!(library, PeriodicSampler_CounterData_GetInfo { data, size })?.populated;
                let (mut ranges, mut times) = (Vec::new(), Vec::new());
                for range in 1..count.saturating_sub(1) {
                    let time = call!(
                        library,
                        PeriodicSampler_CounterData_GetSampleTime { data, range }
                    )?;
                    if 0 < time.start && time.start < time.end {
                        ranges.push(range);
                        times.push(time.start..time.end);
                    }
                }
                Ok(Samples {
                    data: image,
                    ranges,
                    times,
                })
            })
    }
}

fn triggers(
    &mut SessionState { library, index, .. }: &mut SessionState,
) -> Result<Vec<u32>, Failure> {
    let get = |triggers, count| {
        // SAFETY: the list is null, or has room for `count`.
        unsafe {
            call!(
                library,
                GPU_PeriodicSampler_GetSupportedTriggerSources {
                    index,
                    triggers,
                    count
                }
            )
        }
    };
    let mut list = vec![0; get(null_mut(), 0)?.count];
    get(list.as_mut_ptr(), list.len())?;
    Ok(list)
}
