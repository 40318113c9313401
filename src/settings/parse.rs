//! What each setting means. All are read before any sink is opened.

use std::path::PathBuf;
use std::time::Duration;

use super::words::{self, Word};
use crate::builder::Builder;
use crate::crash::Breadcrumbs;

const CHOICES: &str = "tracy, tracy-gpu-only, puffin[=ADDRESS], puffin-file=FILE, \
    perfetto[=FILE], benchmark[=DIR], warm-up=N, hitches[=DIR], hitch-budget=TIME, \
    hitch-multiple=X, hitch-debounce=N, breadcrumbs[=FILE], breadcrumb-depth=N, watchdog=TIME, \
    all-spans[=off], label-zones[=off], write-labels[=off], \
    stall-timeout=TIME, flush-timeout=TIME, max-queries=N, max-queued-frames=N, max-depth=N, \
    max-names=N, max-field-len=N";

/// Settings that tune a sink, with that sink.
const TUNING: [(&str, &str); 6] = [
    ("warm-up", "benchmark"),
    ("hitch-budget", "hitches"),
    ("hitch-multiple", "hitches"),
    ("hitch-debounce", "hitches"),
    ("breadcrumb-depth", "breadcrumbs"),
    ("watchdog", "breadcrumbs"),
];

/// The sinks that were asked for.
#[derive(Debug, Default)]
pub(super) struct Settings<'a> {
    pub tracy: bool,
    pub tracy_gpu_only: bool,
    pub puffin: bool,
    pub puffin_address: Option<&'a str>,
    pub puffin_file: Option<PathBuf>,
    pub perfetto: Option<PathBuf>,
    pub benchmark: Option<PathBuf>,
    pub warm_up: Option<u64>,
    pub hitches: Option<PathBuf>,
    pub hitch_budget: Option<Duration>,
    pub hitch_multiple: Option<f64>,
    pub hitch_debounce: Option<u64>,
}

impl<'a> Settings<'a> {
    /// The error is the cause and the remedy.
    pub(super) fn parse(text: &'a str, builder: &mut Builder) -> Result<Self, String> {
        let mut settings = Self::default();
        let mut seen = Vec::new();
        for word in words::split(text)? {
            let name = word.name.to_ascii_lowercase().replace('_', "-");
            settings.set(&name, word, builder)?;
            if seen.contains(&name) {
                return Err(format!("`{name}` is given twice; remove one"));
            }
            seen.push(name);
        }
        let given = |name: &str| seen.iter().any(|seen| seen == name);
        if let Some((name, sink)) = TUNING
            .iter()
            .find(|(name, sink)| given(name) && !given(sink))
        {
            return Err(format!("`{name}` does nothing without `{sink}`; add that"));
        }
        if settings.tracy && settings.tracy_gpu_only {
            return Err("`tracy` includes `tracy-gpu-only`; choose one".to_owned());
        }
        match seen
            .iter()
            .find_map(|name| Some((name, missing_feature(name)?)))
        {
            Some((name, feature)) => Err(format!(
                "`{name}` needs a build with the feature `{feature}` of tracing-vulkan"
            )),
            None => Ok(settings),
        }
    }

    fn set(&mut self, name: &str, word: Word<'a>, builder: &mut Builder) -> Result<(), String> {
        match name {
            "tracy" => self.tracy = word.switch()?,
            "tracy-gpu-only" => self.tracy_gpu_only = word.switch()?,
            "puffin" => {
                self.puffin = true;
                self.puffin_address = word.value.map(|_| word.address()).transpose()?;
            }
            "puffin-file" => self.puffin_file = Some(word.path()?),
            "perfetto" => self.perfetto = Some(word.or("trace.json").path()?),
            "benchmark" => self.benchmark = Some(word.or("benchmark").path()?),
            "warm-up" => self.warm_up = Some(word.count()?),
            "hitches" => self.hitches = Some(word.or("hitches").path()?),
            "hitch-budget" => self.hitch_budget = Some(word.time()?),
            "hitch-multiple" => self.hitch_multiple = Some(word.multiple()?),
            "hitch-debounce" => self.hitch_debounce = Some(word.count()?),
            "breadcrumbs" => {
                let breadcrumbs = breadcrumbs(builder);
                if word.value.is_some() {
                    breadcrumbs.file = Some(word.path()?);
                }
            }
            "breadcrumb-depth" => breadcrumbs(builder).depth = word.count()?,
            "watchdog" => breadcrumbs(builder).watchdog = Some(word.time()?),
            "all-spans" => builder.options.all_spans = word.switch()?,
            "label-zones" => builder.options.label_zones = word.switch()?,
            "write-labels" => builder.options.write_labels = word.switch()?,
            "stall-timeout" => builder.options.stall_timeout = word.time()?,
            "flush-timeout" => builder.options.flush_timeout = word.time()?,
            "max-queries" => builder.options.max_queries = word.count()?,
            "max-queued-frames" => builder.options.max_queued_frames = word.count()?,
            "max-depth" => builder.options.max_depth = word.count()?,
            "max-names" => builder.options.max_names = word.count()?,
            "max-field-len" => builder.options.max_field_len = word.count()?,
            _ => {
                return Err(format!(
                    "`{}` is not a setting; the choices, separated by commas, are {CHOICES}",
                    word.name
                ));
            }
        }
        Ok(())
    }
}

/// Turns breadcrumbs on, keeping what the program has chosen for them.
fn breadcrumbs(builder: &mut Builder) -> &mut Breadcrumbs {
    builder.breadcrumbs.get_or_insert_default()
}

fn missing_feature(name: &str) -> Option<&'static str> {
    let (feature, on) = match name {
        "tracy" | "tracy-gpu-only" => ("tracy", cfg!(feature = "tracy-custom")),
        "puffin" | "puffin-file" => ("puffin", cfg!(feature = "puffin")),
        "perfetto" | "benchmark" | "hitches" => ("reports", cfg!(feature = "reports")),
        _ => return None,
    };
    (!on).then_some(feature)
}
