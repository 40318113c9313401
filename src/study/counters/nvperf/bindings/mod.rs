//! NVIDIA's counter library, `nvperf_host`, loaded at run time from the user's own copy.
//!
//! A [`Chip`] knows the metrics and makes a [`Config`] for some of them, with no GPU. A [`Device`]
//! samples that configuration into [`Samples`]. A [`Total`] adds up the raw counters of some
//! samples, and the chip evaluates metrics from it.

mod api;
mod chip;
mod config;
mod device;
mod image;
mod library;
mod sampler;
mod search;
mod session;
mod total;

pub(crate) use chip::{Chip, Formula, Kind};
pub(crate) use config::Config;
pub(crate) use device::Device;
pub(crate) use library::Library;
pub(crate) use sampler::Samples;
pub(crate) use session::{release_at_exit, release_device};
pub(crate) use total::Total;

const VENDOR_ID: u32 = 0x10de;
