//! What each setting means. All are read before any sink is opened.

use std::path::PathBuf;
use std::time::Duration;

use super::words::{self, Length, Word};
use crate::builder::Builder;
use crate::crash::Breadcrumbs;

const CHOICES: &str = "tracy, tracy-gpu-only, puffin[=ADDRESS], puffin-file=FILE, \
    perfetto[=FILE], benchmark[=DIR], warm-up=N, keep-runs=N, baseline=FILE, \
    tolerance=PERCENT, strict[=off], work-tolerance=PERCENT, hitches[=DIR], hitch-budget=TIME, \
    hitch-multiple=X, hitch-whole-frame[=off], hitch-debounce=N, \
    breadcrumbs[=FILE], breadcrumb-depth=N, watchdog=TIME, \
    study[=DIR], study-after=N|TIME, study-zones=A+B, study-metrics=A+B, study-repeats=N, \
    study-commands[=off], study-counters[=off], \
    table-every=TIME, exit-after=N|TIME, flush-on-signal[=off], submits-per-frame[=N], \
    auto-zones[=passes|pipelines|commands|off], all-spans[=off], zone-spans=A+B, \
    name-fields=A+B, label-zones[=off], write-labels[=off], \
    stall-timeout=TIME, flush-timeout=TIME, max-queries=N, max-queued-frames=N, max-depth=N, \
    max-names=N, max-field-len=N";

/// Settings that tune a sink, with that sink.
const TUNING: [(&str, &str); 18] = [
    ("warm-up", "benchmark"),
    ("keep-runs", "benchmark"),
    ("baseline", "benchmark"),
    ("tolerance", "baseline"),
    ("strict", "baseline"),
    ("work-tolerance", "baseline"),
    ("hitch-budget", "hitches"),
    ("hitch-multiple", "hitches"),
    ("hitch-whole-frame", "hitches"),
    ("hitch-debounce", "hitches"),
    ("breadcrumb-depth", "breadcrumbs"),
    ("watchdog", "breadcrumbs"),
    ("study-after", "study"),
    ("study-zones", "study"),
    ("study-metrics", "study"),
    ("study-repeats", "study"),
    ("study-commands", "study"),
    ("study-counters", "study"),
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
    pub keep_runs: Option<usize>,
    pub baseline: Option<PathBuf>,
    pub tolerance: Option<f64>,
    pub strict: bool,
    pub work_tolerance: Option<f64>,
    pub hitches: Option<PathBuf>,
    pub hitch_budget: Option<Duration>,
    pub hitch_multiple: Option<f64>,
    pub hitch_whole_frame: bool,
    pub hitch_debounce: Option<u64>,
    pub crash_file: Option<PathBuf>,
    pub study: Option<PathBuf>,
    pub study_after: Option<Length>,
    pub study_zones: Vec<String>,
    pub study_metrics: Vec<String>,
    pub study_repeats: Option<usize>,
    pub study_commands: bool,
    pub study_counters: bool,
    pub table_every: Option<Duration>,
    pub exit_after: Option<Length>,
    pub flush_on_signal: bool,
    /// Whether the command `tracing-vulkan` gave them.
    #[cfg_attr(not(feature = "puffin"), allow(dead_code))]
    pub is_command: bool,
    /// The benchmarks that have been opened for them.
    #[cfg(feature = "reports")]
    pub opened: Vec<crate::sink::Benchmark>,
    /// Tells those that the next flush is the last.
    #[cfg(feature = "reports")]
    pub is_process_ending: std::sync::Arc<std::sync::atomic::AtomicBool>,
}

impl<'a> Settings<'a> {
    /// A later text's settings replace an earlier one's. The error is the cause and the remedy.
    pub(super) fn parse(texts: &[&'a str], builder: &mut Builder) -> Result<Self, String> {
        let mut settings = Self::default();
        let mut seen = Vec::<(String, Word<'_>)>::new();
        let mut words = Vec::<Word<'_>>::new();
        for text in texts {
            let later = words::split(text, is_name)?;
            if let [Word { name, value: None }] = later[..]
                && words::on_or_off(name) == Some(false)
            {
                continue;
            }
            words.retain(|word| {
                later
                    .iter()
                    .all(|it| canonical(it.name) != canonical(word.name))
            });
            words.extend(later);
        }
        for word in words {
            let name = canonical(word.name);
            settings.set(&name, word, builder)?;
            if seen.iter().any(|(earlier, _)| *earlier == name) {
                return Err(format!("`{name}` is given twice; remove one"));
            }
            seen.push((name, word));
        }
        let given = |name: &str| Some(seen.iter().find(|(seen, _)| seen == name)?.1);
        if let Some((name, sink)) = TUNING
            .iter()
            .find(|(name, sink)| given(name).is_some() && given(sink).is_none())
        {
            return Err(format!("`{name}` does nothing without `{sink}`; add that"));
        }
        // This comes last, as the settings that tune breadcrumbs turn them on.
        if given("breadcrumbs").is_some_and(Word::is_off) {
            builder.breadcrumbs = None;
        }
        if settings.tracy && settings.tracy_gpu_only {
            return Err("`tracy` includes `tracy-gpu-only`; choose one".to_owned());
        }
        match seen
            .iter()
            .filter(|(name, word)| !word.is_off() || name == "exit-after")
            .find_map(|(name, _)| Some((name, missing_feature(name)?)))
        {
            Some((name, feature)) => Err(format!(
                "`{name}` needs a build with the feature `{feature}` of tracing-vulkan"
            )),
            None => Ok(settings),
        }
    }

    /// The frames that come before a run's measured ones.
    #[cfg(feature = "reports")]
    pub(super) fn warm_up(&self) -> u64 {
        let usual = crate::analysis::StatsAccumulator::default().warm_up;
        (self.benchmark.as_ref()).map_or(0, |_| self.warm_up.unwrap_or(usual))
    }

    fn set(&mut self, name: &str, word: Word<'a>, builder: &mut Builder) -> Result<(), String> {
        match name {
            "tracy" => self.tracy = word.switch()?,
            "tracy-gpu-only" => self.tracy_gpu_only = word.switch()?,
            "puffin" => {
                let address = word.unless_off(|w| w.value.map(|_| w.address()).transpose())?;
                (self.puffin, self.puffin_address) = (address.is_some(), address.flatten());
            }
            "puffin-file" => self.puffin_file = word.unless_off(Word::path)?,
            "perfetto" => self.perfetto = word.unless_off(|w| w.or("trace.json").path())?,
            "benchmark" => self.benchmark = word.unless_off(|w| w.or("benchmark").path())?,
            "warm-up" => self.warm_up = Some(word.count()?),
            "keep-runs" => self.keep_runs = Some(word.count()?),
            "baseline" => self.baseline = word.unless_off(Word::path)?,
            "tolerance" => self.tolerance = Some(word.percent()?),
            "strict" => self.strict = word.switch()?,
            "work-tolerance" => self.work_tolerance = Some(word.percent()?),
            "hitches" => self.hitches = word.unless_off(|w| w.or("hitches").path())?,
            "hitch-budget" => self.hitch_budget = Some(word.time()?),
            "hitch-multiple" => self.hitch_multiple = Some(word.multiple()?),
            "hitch-whole-frame" => self.hitch_whole_frame = word.switch()?,
            "hitch-debounce" => self.hitch_debounce = Some(word.count()?),
            "breadcrumbs" => {
                breadcrumbs(builder);
                let file = word.unless_off(|w| w.value.map(|_| w.path()).transpose())?;
                self.crash_file = file.flatten();
            }
            "breadcrumb-depth" => breadcrumbs(builder).depth = word.count()?,
            "watchdog" if word.is_off() => breadcrumbs(builder).watchdog = None,
            "watchdog" => breadcrumbs(builder).watchdog = Some(word.time()?),
            "study" => self.study = word.unless_off(|w| w.or("study").path())?,
            "study-after" => self.study_after = Some(word.length()?),
            "study-zones" => self.study_zones = word.list()?,
            "study-metrics" => self.study_metrics = word.list()?,
            "study-repeats" => self.study_repeats = Some(word.count()?),
            "study-commands" => self.study_commands = word.switch()?,
            "study-counters" => {
                self.study_counters = word.switch()?;
                builder.performance_queries |= self.study_counters;
            }
            "table-every" => self.table_every = word.unless_off(Word::time)?,
            "exit-after" => self.exit_after = Some(word.length()?),
            "flush-on-signal" => self.flush_on_signal = word.switch()?,
            "submits-per-frame" => {
                builder.options.submits_per_frame =
                    word.unless_off(|w| w.or("1").count())?.unwrap_or(0);
            }
            "all-spans" => builder.options.all_spans = word.switch()?,
            "auto-zones" => builder.options.auto_zones = word.auto_zones()?,
            "zone-spans" => builder.options.zone_spans = word.list()?,
            "name-fields" => builder.options.name_fields = word.list()?,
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

fn canonical(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

fn is_name(word: &str) -> bool {
    let word = canonical(word);
    (CHOICES.split(", ")).any(|choice| choice.split(['[', '=']).next() == Some(&word))
}

/// Turns breadcrumbs on, keeping what the program has chosen for them.
fn breadcrumbs(builder: &mut Builder) -> &mut Breadcrumbs {
    builder.breadcrumbs.get_or_insert_default()
}

fn missing_feature(name: &str) -> Option<&'static str> {
    let (feature, on) = match name {
        "tracy" | "tracy-gpu-only" => ("tracy", cfg!(feature = "tracy-custom")),
        "puffin" | "puffin-file" => ("puffin", cfg!(feature = "puffin")),
        "perfetto" | "benchmark" | "hitches" | "study" | "table-every" | "exit-after"
        | "flush-on-signal" => ("reports", cfg!(feature = "reports")),
        _ => return None,
    };
    (!on).then_some(feature)
}
