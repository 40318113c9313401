//! Schedules the raw counters of some metrics into passes.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::ptr::null_mut;

use super::api::{CounterRequest, Handle, call};
use super::chip::{Chip, Formula};
use super::image::Image;
use super::library::Library;

const ACTIVITY_SAMPLED: u32 = 2;

/// How the GPU is to be programmed for some metrics.
pub(crate) struct Config {
    pub(super) image: Image,
    /// The layout of the data that it yields.
    pub(super) prefix: Image,
    pub passes: usize,
}

impl Config {
    pub(crate) fn to_vec(&self) -> Vec<u8> {
        self.image.to_vec()
    }
}

#[derive(Default)]
struct Need {
    required: bool,
    instances: bool,
}

impl Chip {
    pub(crate) fn configure(&self, formulas: &[Formula]) -> Result<Config, String> {
        let mut counters = BTreeMap::<CString, Need>::new();
        for &formula in formulas {
            for (name, required) in self.counters(formula)? {
                let need = counters.entry(name).or_default();
                need.required |= required;
                // Instances make the data a hundred times as large.
                need.instances |= formula.needs_instances();
            }
        }
        let draft = Draft::new(self)?;
        draft.add(&counters)?;
        draft.finish()
    }
}

/// A [`Config`] that is being built, in two objects of the library's.
///
/// The `SAFETY` comments here rest on both being alive until this is dropped.
struct Draft {
    library: &'static Library,
    config: Handle,
    builder: Handle,
}

impl Draft {
    fn new(of: &Chip) -> Result<Self, String> {
        let (library, chip, activity) = (of.library, of.name.as_ptr(), ACTIVITY_SAMPLED);
        // SAFETY: the name and the availability image outlive the calls.
        unsafe {
            let config = call!(library, Device_RawCounterConfig_Create { chip, activity })?.config;
            let mut draft = Self {
                library,
                config,
                builder: null_mut(),
            };
            draft.builder = call!(library, CounterDataBuilder_Create { chip })?.builder;
            if let Some(image) = of.availability.as_ref().map(Image::as_ptr) {
                call!(
                    library,
                    RawCounterConfig_SetCounterAvailability { config, image }
                )?;
            }
            Ok(draft)
        }
    }

    fn add(&self, counters: &BTreeMap<CString, Need>) -> Result<(), String> {
        let (library, config, builder) = (self.library, self.config, self.builder);
        // SAFETY: each list has the length given with it, and outlives the calls.
        unsafe {
            let count = call!(
                library,
                RawCounterConfig_GetAllAvailableRawCounterDomains { config }
            )?
            .count;
            let mut list = vec![0; count];
            let domains = list.as_mut_ptr();
            call!(
                library,
                RawCounterConfig_GetAllAvailableRawCounterDomains {
                    config,
                    count,
                    domains
                }
            )?;
            call!(
                library,
                RawCounterConfig_BeginPassGroup {
                    config,
                    count,
                    domains
                }
            )?;
            for (name, need) in counters {
                let request = CounterRequest {
                    name: name.as_ptr(),
                    keep_instances: need.instances.into(),
                    ..CounterRequest::default()
                };
                let (requests, request_size, count) = (&raw const request, CounterRequest::SIZE, 1);
                let added = call!(
                    library,
                    RawCounterConfig_AddRawCounters {
                        config,
                        request_size,
                        count,
                        requests
                    }
                );
                if added.is_ok() {
                    call!(
                        library,
                        CounterDataBuilder_AddRawCounters {
                            builder,
                            request_size,
                            count,
                            requests
                        }
                    )?;
                } else if need.required {
                    return Err("this GPU does not let one of its counters be sampled".into());
                }
            }
            call!(
                library,
                RawCounterConfig_EndPassGroup {
                    config,
                    count,
                    domains
                }
            )?;
        }
        Ok(())
    }

    fn finish(self) -> Result<Config, String> {
        let (library, config, builder) = (self.library, self.config, self.builder);
        // SAFETY: `fetch` gives no buffer, or one of `room` bytes.
        unsafe {
            call!(library, RawCounterConfig_GenerateConfigImage { config })?;
            Ok(Config {
                passes: call!(library, RawCounterConfig_GetNumPasses { config })?.passes,
                image: Image::fetch(|image, room| {
                    call!(
                        library,
                        RawCounterConfig_GetConfigImage {
                            config,
                            room,
                            image
                        }
                    )
                    .map(|got| got.size)
                })?,
                prefix: Image::fetch(|image, room| {
                    call!(
                        library,
                        CounterDataBuilder_GetCounterDataPrefix {
                            builder,
                            room,
                            image
                        }
                    )
                    .map(|got| got.size)
                })?,
            })
        }
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let (library, config, builder) = (self.library, self.config, self.builder);
        // SAFETY: this is their last use.
        unsafe {
            let _ = call!(library, RawCounterConfig_Destroy { config });
            if !builder.is_null() {
                let _ = call!(library, CounterDataBuilder_Destroy { builder });
            }
        }
    }
}
