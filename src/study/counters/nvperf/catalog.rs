//! Turns the names in a request into a chip's metrics.

use super::defaults::{DEFAULTS, Standard};
use crate::study::counters::nvperf::bindings::{Chip, Formula, Kind};
use crate::study::{Metric, Unit};

const OF_PEAK: &str = ".pct_of_peak_sustained_elapsed";
/// How alike two names must be, from 0 to 1, for one to be offered for the other.
const NEAR: f64 = 0.6;

pub(super) struct Entry {
    pub metric: Metric,
    pub formula: Formula,
}

/// The metrics that NVIDIA's library offers for one chip.
pub(super) struct Catalog {
    pub chip: Chip,
    /// Without rollup and submetric, but with a group such as `LTS.TriageCompute.` if it has one.
    names: Vec<(String, Kind)>,
}

/// The part of a name that has neither group, rollup nor submetric.
fn stem(name: &str) -> &str {
    let mut parts = name.split('.');
    parts.find(|part| part.contains("__")).unwrap_or(name)
}

impl Catalog {
    pub(super) fn new(chip: Chip) -> Result<Self, String> {
        let mut names = Vec::new();
        for kind in Kind::ALL {
            names.extend(chip.metrics(kind)?.into_iter().map(|name| (name, kind)));
        }
        names.sort_by_key(|(name, _)| name.contains('.'));
        Ok(Self { chip, names })
    }

    pub(super) fn list(&self) -> Vec<Metric> {
        let standard = DEFAULTS.iter().filter_map(|known| self.standard(known));
        let own = |(name, kind): &(String, Kind)| self.entry(name, &complete(name, *kind));
        (standard.chain(self.names.iter().filter_map(own)))
            .map(|entry| entry.metric)
            .collect()
    }

    /// The metric keeps the name as it was given.
    pub(super) fn find(&self, name: &str) -> Option<Entry> {
        if let Some(known) = DEFAULTS.iter().find(|known| known.name == name) {
            return self.standard(known);
        }
        let bare = |(known, _): &&(String, Kind)| known == name || stem(known) == name;
        match self.names.iter().find(bare) {
            Some((known, kind)) => self.entry(name, &complete(known, *kind)),
            None => {
                (self.entry(name, name)).or_else(|| self.entry(name, &(name.to_owned() + OF_PEAK)))
            }
        }
    }

    /// Says what the chip has instead, unless the name looks like none of NVIDIA's.
    pub(super) fn explain(&self, name: &str) -> Option<String> {
        let chip = self.chip.name();
        if DEFAULTS.iter().any(|known| known.name == name) {
            return Some(format!(
                "`{name}` is left out: {chip} has no counter for it"
            ));
        }
        let wanted = stem(name);
        if let Some((known, kind)) = self.names.iter().find(|(known, _)| stem(known) == wanted) {
            return Some(format!(
                "`{name}` has a group, rollup or submetric that {chip} lacks; use `{wanted}`, which stands for `{}`",
                complete(known, *kind)
            ));
        }
        let mut near: Vec<_> = (DEFAULTS.iter().map(|known| known.name))
            .chain(self.names.iter().map(|(known, _)| stem(known)))
            .map(|known| (strsim::normalized_damerau_levenshtein(known, wanted), known))
            .filter(|&(likeness, _)| likeness >= NEAR)
            .collect();
        near.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        near.dedup();
        let near = near.iter().filter(|(_, known)| self.find(known).is_some());
        let near: Vec<_> = near
            .take(3)
            .map(|(_, known)| format!("`{known}`"))
            .collect();
        let remedy = match near.is_empty() {
            true if !name.contains("__") => return None,
            true => "`Profiler::metrics` lists its own".into(),
            false => format!("the nearest are {}", near.join(", ")),
        };
        Some(format!("`{name}` is no metric of {chip}; {remedy}"))
    }

    fn standard(&self, known: &Standard) -> Option<Entry> {
        let spellings = known
            .sources
            .iter()
            .flat_map(|&source| (self.names.iter()).filter(move |(name, _)| stem(name) == source));
        let with_passes = |(name, kind): &(String, Kind)| {
            let full = complete(name, *kind);
            let config = self.chip.configure(&[self.chip.formula(&full)?]).ok()?;
            Some((config.passes, full))
        };
        let (_, full) = spellings
            .filter_map(with_passes)
            .min_by_key(|found| found.0)?;
        let mut entry = self.entry(known.name, &full)?;
        entry.metric.description = format!("{} ({full})", known.description);
        entry.metric.role = known.role;
        Some(entry)
    }

    fn entry(&self, name: &str, full: &str) -> Option<Entry> {
        let formula = self.chip.formula(full)?;
        let description = format!("{} ({full})", self.chip.description(formula).ok()?);
        let unit = unit(formula, &self.chip.dimensions(formula).ok()?);
        let metric = Metric::new(name, unit, &description);
        Some(Entry { metric, formula })
    }
}

/// Adds the rollup and submetric that a bare name most likely means.
fn complete(name: &str, kind: Kind) -> String {
    match kind {
        // Every instance of a unit counts the same cycles.
        Kind::Counter if name.contains("__cycles_") => format!("{name}.avg"),
        Kind::Counter => format!("{name}.sum"),
        // Not `.pct`, which a bucket would average by time rather than by traffic.
        Kind::Ratio => format!("{name}.ratio"),
        Kind::Throughput => format!("{name}.avg{OF_PEAK}"),
    }
}

fn unit(formula: Formula, dimensions: &[(String, i8)]) -> Unit {
    let has = |name: &str, power| dimensions.contains(&(name.to_owned(), power));
    match dimensions {
        _ if has("percent", 1) => Unit::Percent,
        [_, _] if has("seconds", -1) && has("bytes", 1) => Unit::Other("bytes/s"),
        _ if has("seconds", -1) => Unit::Other("/s"),
        [(name, 1)] if formula.is(Kind::Counter) => match name.as_str() {
            "bytes" => Unit::Bytes,
            "nanoseconds" => Unit::Nanoseconds,
            name if name.ends_with("cycles") => Unit::Cycles,
            _ => Unit::Count,
        },
        _ => Unit::Ratio,
    }
}
