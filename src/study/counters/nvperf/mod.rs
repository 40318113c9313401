//! NVIDIA's hardware counters, from the periodic sampler.
//!
//! The sampler reads the whole GPU at a fixed interval, on the clock of Vulkan's timestamps. It
//! runs in bursts, each around one frame whose zones are isolated. A zone's value is computed from
//! the sums of the raw counters in its samples, so ratios are weighted by their traffic.

mod accumulator;
mod bindings;
mod catalog;
mod defaults;
mod images;
mod plan;
mod sampling;
#[cfg(all(test, target_os = "linux"))]
mod tests;
mod zones;

use std::ops::Range;

use self::accumulator::{Burst, CounterAccumulator};
pub(crate) use self::bindings::{release_at_exit, release_device};
use self::catalog::Catalog;
use self::images::Images;
use self::plan::Group;
use self::sampling::SamplingConfig;
use crate::study::counters::nvperf::bindings::{Device, Library, Samples};
use crate::study::device::StudyDevice;
use crate::study::observed::Observed;
use crate::study::request::Settings;
use crate::study::source::{Method, Reading, Selection, Source};
use crate::study::{Metric, Results};

/// Intervals decoded on either side of the zones, as the outermost samples are of no use.
const MARGIN: u32 = 4;

/// The [`Source`] of NVIDIA's counters, for one study.
struct Sampler {
    device: Device,
    catalog: Catalog,
    locks_clocks: bool,
    groups: Vec<Group>,
    sampling: SamplingConfig,
    /// The sampling of the session that is open.
    session: Option<SamplingConfig>,
    /// The GPU's time at the start of the burst.
    started: u64,
    /// Whether the last burst did not cover its frame, and is to be repeated with wider sampling.
    again: bool,
    /// One for each group.
    accumulators: Vec<CounterAccumulator>,
    images: Option<Images>,
}

pub(super) fn open(studied: &StudyDevice, settings: &Settings) -> Result<Box<dyn Source>, String> {
    let options = &settings.nvperf;
    let sampling = SamplingConfig::new(options.interval)?;
    let (device, chip) = Device::open(Library::find(options.library.as_deref())?, studied)?;
    Ok(Box::new(Sampler {
        device,
        catalog: Catalog::new(chip)?,
        locks_clocks: settings.locks_clocks,
        groups: Vec::new(),
        sampling,
        session: None,
        started: 0,
        again: false,
        accumulators: Vec::new(),
        images: options.keep_images.then(Images::default),
    }))
}

impl Sampler {
    /// The group that a set belongs to, and which of its passes it is.
    fn locate(&self, mut set: usize) -> (usize, usize) {
        let mut group = 0;
        while set >= self.groups[group].config.passes {
            set -= self.groups[group].config.passes;
            group += 1;
        }
        (group, set)
    }

    /// Ends the burst, and decodes only this part of it, which is slow.
    fn decode(&self, group: usize, time: &Range<u64>) -> Result<Samples, String> {
        std::thread::sleep(self.sampling.interval * MARGIN);
        self.device.stop()?;
        let margin = self.sampling.nanos() * u64::from(MARGIN);
        let time = time.start.saturating_sub(margin)..time.end.saturating_add(margin);
        // An interval that is counted in cycles may come out shorter than was asked for.
        let room = ((time.end - time.start) / self.sampling.nanos()).saturating_mul(2);
        let room = room.min(2 * self.sampling.samples as u64) as u32;
        self.device.decode(&self.groups[group].config, time, room)
    }
}

impl Source for Sampler {
    fn list(&mut self) -> Vec<Metric> {
        self.catalog.list()
    }

    fn select(&mut self, names: &mut Vec<String>, defaults: bool) -> Selection {
        let selection;
        (self.groups, selection) = plan::plan(&self.catalog, names, defaults);
        self.accumulators = self
            .groups
            .iter()
            .map(|_| CounterAccumulator::default())
            .collect();
        selection
    }

    fn start(&mut self) -> Result<(), String> {
        if !self.locks_clocks {
            return Ok(());
        }
        (self.device.lock_clocks()).map_err(|reason| format!("the clocks are not locked: {reason}"))
    }

    fn begin(&mut self, set: usize) -> Result<Method, String> {
        if self.session != Some(self.sampling) {
            let mut size = 0;
            for group in &self.groups {
                size = size.max(
                    self.device
                        .buffer_size(&group.config, self.sampling.samples)?,
                );
            }
            self.device.begin_session(self.sampling.nanos(), size)?;
            self.session = Some(self.sampling);
        }
        let (group, pass) = self.locate(set);
        self.started = self.device.start(&self.groups[group].config, pass)?;
        Ok(Method::Isolate)
    }

    fn read(&mut self, set: usize, frame: &Observed) -> Result<Vec<Reading>, String> {
        let (group, pass) = self.locate(set);
        let isolated = zones::isolated(frame);
        let times = || isolated.iter().filter_map(|zone| zone.time.as_ref().ok());
        let start = times().map(|time| time.start).min().unwrap_or(self.started);
        let end = times().map(|time| time.end).max().unwrap_or(self.started);
        let samples = self.decode(group, &(start..end))?;

        if times().any(|time| zones::shares(&samples.times, time).is_none())
            && let Some(wider) = self.sampling.widened(end.saturating_sub(self.started))
        {
            (self.sampling, self.again) = (wider, true);
            return Ok(Vec::new());
        }
        if let Some(images) = &mut self.images {
            images.add_data(group, pass, samples.to_vec());
        }
        let burst = Burst {
            chip: &self.catalog.chip,
            group: &self.groups[group],
            pass,
            frame,
            samples: &samples,
        };
        let mut readings = Vec::new();
        for zone in &isolated {
            readings.extend(self.accumulators[group].add(&burst, zone)?);
        }
        Ok(readings)
    }

    fn wants_again(&mut self) -> bool {
        std::mem::take(&mut self.again)
    }

    fn finish(&mut self, results: &mut Results) {
        results.clock_state = self.device.clock_state().ok().map(str::to_owned);
        let undone = [self.device.unlock_clocks(), self.device.end_session()];
        (results.notes).extend(undone.into_iter().filter_map(Result::err));
        if let Some(images) = self.images.take() {
            let configs = self.groups.iter().map(|group| group.config.to_vec());
            images.attach(configs, results);
        }
    }
}
