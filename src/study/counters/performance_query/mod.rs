//! Hardware counters through `VK_KHR_performance_query`.
//!
//! Vulkan takes a large set by running the same batch again, which would do the application's work
//! twice. So a request is split into sets that need one pass, and each gets frames of its own.

mod catalog;
mod queries;
mod vulkan;

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use self::catalog::CounterMetric;
use self::queries::{APPLICATION_HAS_LOCK, Pools};
use self::vulkan::{Performance, ProfilingLockGuard};
use crate::study::device::StudyDevice;
use crate::study::observed::Observed;
use crate::study::plan::Scope;
use crate::study::source::{Method, Reading, Selection, Source};
use crate::study::{Metric, Results};

/// How long a study waits for the profiling lock. `vkDestroyDevice` may have to wait as long.
const LOCK_TIMEOUT: Duration = Duration::from_secs(1);
/// How many counters are the defaults, on a driver whose names are not known.
const BLIND_DEFAULTS: usize = 8;

const PERMISSION: &str = "on Intel GPUs under Linux, set the sysctl \
    `dev.i915.perf_stream_paranoid` or `dev.xe.observation_paranoid` to 0";
const MANY_PASSES: &str =
    "the driver needs the same work run several times for it; use the vendor's own tool";

/// Counters that one frame can take, as indices of entries.
struct Set {
    scope: Scope,
    members: Vec<usize>,
}

/// The [`Source`] of a driver's performance counters, for one study.
struct Counters {
    device: Arc<StudyDevice>,
    performance: Performance,
    families: Vec<u32>,
    entries: Vec<CounterMetric>,
    sets: Vec<Set>,
    /// Kept from set to set, as some drivers change the clocks with the lock.
    hold: Option<Arc<ProfilingLockGuard>>,
    skipped_attachments: bool,
}

/// The device's counters, or why it has none, with the remedy.
pub(super) fn open(device: &Arc<StudyDevice>) -> Result<Box<dyn Source>, String> {
    let name = &device.raw.support.name;
    let lacks = |why: &str| format!("{name} offers no hardware counters: {why}");
    let performance = match device.handles.performance_query {
        (false, _) => Err("its driver lacks `VK_KHR_performance_query`"),
        (true, false) => Err(
            "the device was created without `VK_KHR_performance_query`; \
            set `Builder::performance_queries(true)`",
        ),
        _ if device.profiling_lock.is_left_to_application() => Err(APPLICATION_HAS_LOCK),
        _ if !device.raw.support.host_query_reset => Err("they need the feature `hostQueryReset`"),
        _ => Performance::load(device).ok_or("its driver lacks a function of the extension"),
    };
    let performance = performance.map_err(lacks)?;

    let mut lists = Vec::new();
    for (family, properties) in (0..).zip(&device.raw.families) {
        if properties.created_queues > 0 && properties.runs_query_commands() {
            let list = performance.counters(family);
            let list = list.map_err(|error| lacks(&format!("listing them failed with {error:?}")));
            lists.push((family, list?));
        }
    }
    let families = lists.iter().map(|&(family, _)| family).collect();
    let entries = catalog::entries(lists);
    if entries.is_empty() {
        let why = format!("its driver lists none, and may want a permission; {PERMISSION}");
        return Err(lacks(&why));
    }
    Ok(Box::new(Counters {
        device: device.clone(),
        performance,
        families,
        entries,
        sets: Vec::new(),
        hold: None,
        skipped_attachments: false,
    }))
}

impl Counters {
    fn members(&self, set: usize) -> Vec<&CounterMetric> {
        let members = self.sets[set].members.iter();
        members.map(|&entry| &self.entries[entry]).collect()
    }

    fn fit_one_pass(&self, members: &[usize], more: usize) -> bool {
        self.families.iter().all(|&family| {
            let entries = members.iter().chain([&more]);
            let counters = Vec::from_iter(entries.filter_map(|&e| self.entries[e].on(family)));
            counters.is_empty() || self.performance.is_single_pass(family, &counters)
        })
    }

    /// The entry's scope, or why it cannot be taken.
    fn scope(&self, entry: usize) -> Result<Scope, &'static str> {
        let scope = self.entries[entry].scope?;
        let fits = self.fit_one_pass(&[], entry);
        fits.then_some(scope).ok_or(MANY_PASSES)
    }

    fn usable(&self) -> impl Iterator<Item = usize> {
        (0..self.entries.len()).filter(|&entry| self.scope(entry).is_ok())
    }

    /// The known default counters, or else the first usable ones. If none is usable, it picks
    /// unusable ones, so that the study's notes say why.
    fn defaults(&self) -> Vec<usize> {
        let known = self.usable().filter(|&e| self.entries[e].is_default());
        let mut defaults = Vec::from_iter(known);
        if defaults.is_empty() {
            defaults.extend(self.usable().take(BLIND_DEFAULTS));
        }
        if defaults.is_empty() {
            defaults.extend((0..self.entries.len()).take(BLIND_DEFAULTS));
        }
        defaults
    }

    /// Puts a counter into a set. Scopes never share one, as a counter with render-pass scope would
    /// keep the others from measuring zones inside render passes.
    fn place(&mut self, entry: usize) -> Result<(), &'static str> {
        let scope = self.scope(entry)?;
        let fits = |set: &Set| set.scope == scope && self.fit_one_pass(&set.members, entry);
        match self.sets.iter().position(fits) {
            Some(set) => self.sets[set].members.push(entry),
            None => self.sets.push(Set {
                scope,
                members: vec![entry],
            }),
        }
        Ok(())
    }

    fn hold(&mut self) -> Result<Arc<ProfilingLockGuard>, String> {
        if let Some(hold) = &self.hold {
            return Ok(hold.clone());
        }
        let lock = &self.device.profiling_lock;
        if lock.is_left_to_application() {
            return Err(APPLICATION_HAS_LOCK.into());
        }
        let hold = self.performance.lock(lock, LOCK_TIMEOUT).map_err(|error| {
            let what = match error {
                vk::Result::TIMEOUT => "was not granted in time".into(),
                error => format!("was refused with {error:?}"),
            };
            format!(
                "the profiling lock of {} {what}, so no hardware counters were taken; \
                close other GPU profilers, and {PERMISSION}",
                self.device.raw.support.name
            )
        })?;
        Ok(self.hold.insert(Arc::new(hold)).clone())
    }
}

fn quoted(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

impl Source for Counters {
    fn list(&mut self) -> Vec<Metric> {
        let metric = |entry: usize| self.entries[entry].metric.clone();
        self.usable().map(metric).collect()
    }

    fn select(&mut self, names: &mut Vec<String>, defaults: bool) -> Selection {
        let mut wanted = Vec::from_iter(defaults.then(|| self.defaults()).into_iter().flatten());
        let mut notes = Vec::new();
        names.retain(|name| {
            if let Some(entry) = self.entries.iter().position(|e| e.metric.name == *name) {
                wanted.push(entry);
                return false;
            }
            let near = catalog::near(&self.entries, name);
            if !near.is_empty() {
                let near = quoted(&near);
                notes.push(format!("`{name}` is no metric of this device; try {near}"));
            }
            near.is_empty()
        });
        wanted.sort_unstable();
        wanted.dedup();

        self.sets.clear();
        let refused = wanted.into_iter();
        let mut refused = Vec::from_iter(refused.filter_map(|e| Some((self.place(e).err()?, e))));
        refused.sort_unstable();
        for alike in refused.chunk_by(|a, b| a.0 == b.0) {
            let names = Vec::from_iter(alike.iter().map(|&(_, e)| self.entries[e].metric.name()));
            let (names, reason) = (quoted(&names), alike[0].0);
            notes.push(format!("{names} cannot be taken: {reason}"));
        }
        let taken = (0..self.sets.len()).flat_map(|set| self.members(set));
        Selection {
            metrics: taken.map(|entry| entry.metric.clone()).collect(),
            sets: self.sets.len(),
            notes,
            ..Selection::default()
        }
    }

    fn begin(&mut self, set: usize) -> Result<Method, String> {
        let lock = (self.device.profiling_lock.clone(), self.hold()?);
        let set = (self.sets[set].scope, &*self.members(set));
        let pools = Pools::new(&self.performance, &self.families, set, lock)?;
        Ok(Method::Queries(Arc::new(pools)))
    }

    fn read(&mut self, set: usize, frame: &Observed) -> Result<Vec<Reading>, String> {
        self.skipped_attachments |= self.sets[set].scope == Scope::Commands && frame.pixels() > 0;
        let first = self.sets[..set].iter().map(|set| set.members.len()).sum();
        Ok(queries::readings(&self.members(set), first, frame))
    }

    fn finish(&mut self, results: &mut Results) {
        if self.skipped_attachments {
            let note = "hardware counters leave out what a render pass does as it begins and \
                ends: loading, clearing, resolving and storing its attachments";
            results.notes.push(note.into());
        }
    }
}
