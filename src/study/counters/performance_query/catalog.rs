//! A driver's counters as metrics: their names, units and roles, and which can be taken at all.

use ash::vk;
use rustc_hash::FxHashMap;

use super::vulkan::Counter;
use crate::study::metric::Role;
use crate::study::plan::Scope;
use crate::study::{Metric, Unit};

pub(super) type Flags = vk::PerformanceCounterDescriptionFlagsKHR;

/// Why a counter with `COMMAND_BUFFER` scope is refused. Its query would have to begin before it is
/// known whether the command buffer runs secondaries. If it does, the query may neither stay active
/// (VUID 07594) nor end early (VUID 03227).
const WHOLE_BUFFERS: &str = "the driver counts it only for whole command buffers, where a query \
    becomes invalid if the application goes on to run a secondary; use the vendor's own tool";
const TOO_NEW: &str = "its scope or storage type is newer than this crate; update the crate";

/// One hardware counter as a metric, with the driver's description of it on each queue family.
pub(super) struct CounterMetric {
    pub metric: Metric,
    /// The narrowest scope that all families allow, or why the counter cannot be taken.
    pub scope: Result<Scope, &'static str>,
    pub flags: Flags,
    families: Vec<(u32, Counter)>,
}

impl CounterMetric {
    pub(super) fn on(&self, family: u32) -> Option<&Counter> {
        let found = self.families.iter().find(|(own, _)| *own == family);
        found.map(|(_, counter)| counter)
    }

    /// Whether the counter is a quotient of two counts. Averaging such values by time is only
    /// roughly right.
    pub(super) fn is_quotient(&self) -> bool {
        self.metric.unit == Unit::Ratio || has_word(&self.metric.name, &["hit", "miss"])
    }

    pub(super) fn is_default(&self) -> bool {
        let name = self.metric.name.to_lowercase();
        self.metric.role != Role::Plain
            || name.ends_with("cache hit ratio")
            || ["gpu active cycles", "gpu core clocks", "instructions"].contains(&&*name)
    }
}

/// Joins the families' lists by name. A name that one list repeats gets a number.
pub(super) fn entries(lists: Vec<(u32, Vec<Counter>)>) -> Vec<CounterMetric> {
    let (mut entries, mut indices) = (Vec::<CounterMetric>::new(), FxHashMap::default());
    for (family, counters) in lists {
        let mut seen = FxHashMap::<String, usize>::default();
        for counter in counters {
            let count = seen.entry(counter.name.clone()).or_default();
            *count += 1;
            let name = match *count {
                1 => counter.name.clone(),
                count => format!("{} #{count}", counter.name),
            };
            let index = *indices.entry(name).or_insert_with_key(|name| {
                let mut metric = Metric::new(name, unit(&counter), counter.description.trim());
                metric.role = role(name, metric.unit);
                entries.push(CounterMetric {
                    metric,
                    scope: Ok(Scope::Commands),
                    flags: Flags::empty(),
                    families: Vec::new(),
                });
                entries.len() - 1
            });
            let entry = &mut entries[index];
            if entry.scope.is_ok() && scope(&counter) != Ok(Scope::Commands) {
                entry.scope = scope(&counter);
            }
            entry.flags |= counter.flags;
            entry.families.push((family, counter));
        }
    }
    entries.iter_mut().for_each(describe);
    entries
}

fn describe(entry: &mut CounterMetric) {
    let flag = |flag| entry.flags.contains(flag);
    let limits = [
        (
            entry.scope == Ok(Scope::RenderPasses),
            "whole render passes only",
        ),
        (flag(Flags::PERFORMANCE_IMPACTING), "slows the GPU down"),
        (
            flag(Flags::CONCURRENTLY_IMPACTED),
            "disturbed by other work",
        ),
    ];
    let limits = Vec::from_iter(limits.iter().filter(|l| l.0).map(|limit| limit.1));
    if !limits.is_empty() {
        entry.metric.description += &format!(" ({})", limits.join("; "));
    }
}

fn scope(counter: &Counter) -> Result<Scope, &'static str> {
    counter.value(0).ok_or(TOO_NEW)?;
    match counter.scope {
        vk::PerformanceCounterScopeKHR::COMMAND => Ok(Scope::Commands),
        vk::PerformanceCounterScopeKHR::RENDER_PASS => Ok(Scope::RenderPasses),
        vk::PerformanceCounterScopeKHR::COMMAND_BUFFER => Err(WHOLE_BUFFERS),
        _ => Err(TOO_NEW),
    }
}

fn has_word(name: &str, words: &[&str]) -> bool {
    let mut own = name.split(|c: char| !c.is_alphanumeric());
    own.any(|own| words.iter().any(|word| own.eq_ignore_ascii_case(word)))
}

fn unit(counter: &Counter) -> Unit {
    use vk::PerformanceCounterUnitKHR as Given;
    // Ratios must not be added up, but Vulkan has no unit for them (RADV says bytes), so only the
    // name can tell.
    let is_ratio = has_word(&counter.name, &["ratio", "rate", "avg", "average", "per"]);
    match counter.unit {
        Given::GENERIC | Given::BYTES | Given::CYCLES | Given::NANOSECONDS if is_ratio => {
            Unit::Ratio
        }
        Given::GENERIC => Unit::Count,
        Given::PERCENTAGE => Unit::Percent,
        Given::NANOSECONDS => Unit::Nanoseconds,
        Given::BYTES => Unit::Bytes,
        Given::CYCLES => Unit::Cycles,
        Given::BYTES_PER_SECOND => Unit::Other("bytes/s"),
        Given::KELVIN => Unit::Other("K"),
        Given::WATTS => Unit::Other("W"),
        Given::VOLTS => Unit::Other("V"),
        Given::AMPS => Unit::Other("A"),
        Given::HERTZ => Unit::Other("Hz"),
        _ => Unit::Other("?"),
    }
}

/// What a counter means to the report, for the names that Mesa's AMD and Intel drivers use.
fn role(name: &str, unit: Unit) -> Role {
    let busy = |unit, advice| Role::Throughput { unit, advice };
    match (&*name.to_lowercase(), unit) {
        ("valu busy", Unit::Percent) => busy(
            "VALU",
            "Cut the shader's arithmetic, use 16-bit types, or shade fewer pixels.",
        ),
        ("salu busy", Unit::Percent) => busy(
            "SALU",
            "Cut uniform branches and loops, or compute uniform values on the CPU.",
        ),
        ("eu active" | "xve active", Unit::Percent) => busy(
            "EU",
            "Cut the shader's arithmetic, use 16-bit types, or shade fewer pixels.",
        ),
        ("sampler busy" | "samplers busy", Unit::Percent) => busy(
            "Sampler",
            "Take fewer texture samples, or use cheaper filters and smaller formats.",
        ),
        ("vram read size" | "gti read throughput", Unit::Bytes) => Role::BytesRead,
        ("vram write size" | "gti write throughput", Unit::Bytes) => Role::BytesWritten,
        _ => Role::Plain,
    }
}

/// Up to three names that share most of their letter pairs with `wanted`, the nearest first.
pub(super) fn near<'a>(entries: &'a [CounterMetric], wanted: &str) -> Vec<&'a str> {
    let letters = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let wanted = letters(wanted);
    let mut near = Vec::from_iter(entries.iter().filter_map(|entry| {
        let likeness = strsim::sorensen_dice(&letters(&entry.metric.name), &wanted);
        (likeness >= 0.5).then_some((likeness, entry.metric.name()))
    }));
    near.sort_by(|a, b| b.0.total_cmp(&a.0));
    near.into_iter().take(3).map(|(_, name)| name).collect()
}
