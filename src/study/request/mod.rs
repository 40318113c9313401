//! What a study is asked to measure.

#[cfg(feature = "nvperf")]
mod nvperf;

use std::fmt;

use super::{Results, pattern};
use crate::model::Error;

pub(super) type Finisher = Box<dyn FnOnce(&mut Results) + Send>;
pub(super) type Callback = Box<dyn FnOnce(&Result<Results, Error>) + Send>;

/// The options of a request that only counter sources read.
#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    /// A source is opened for this even if none of its metrics is asked for.
    pub locks_clocks: bool,
    #[cfg(feature = "nvperf")]
    pub nvperf: nvperf::Options,
}

/// Which metrics to take, for which zones.
///
/// By default a study takes the three costs and the pipeline statistics of up to 64 zones, five
/// times each.
///
/// ```
/// use tracing_vulkan::study::{Metric, Request};
///
/// let request = Request::new()
///     .metrics([Metric::EPC, Metric::IDC])
///     .zones("frame/gbuffer/**")
///     .commands(true);
/// ```
#[must_use = "a request does nothing until it is given to `Profiler::study`"]
pub struct Request {
    /// `None` for the defaults.
    pub(super) metrics: Option<Vec<String>>,
    pub(super) extra_metrics: Vec<String>,
    pub(super) counters: bool,
    pub(super) settings: Settings,
    patterns: Vec<String>,
    max_depth: usize,
    pub(super) max_zones: usize,
    pub(super) repeats: usize,
    pub(super) commands: bool,
    /// Run on the study's thread, before the results are handed over.
    pub(super) finishers: Vec<Finisher>,
    pub(super) callback: Option<Callback>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            metrics: None,
            extra_metrics: Vec::new(),
            counters: false,
            settings: Settings::default(),
            patterns: Vec::new(),
            max_depth: usize::MAX,
            max_zones: 64,
            repeats: 5,
            commands: false,
            finishers: Vec::new(),
            callback: None,
        }
    }
}

impl Request {
    /// The default request.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes these metrics instead of the default ones. A zone's time is always taken.
    pub fn metrics(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.metrics = Some(names.into_iter().map(Into::into).collect());
        self
    }

    /// Takes one more metric, such as a hardware counter by its vendor's name.
    ///
    /// A full name of NVIDIA's, such as `dram__bytes.sum.per_second`, is taken as it is. A bare one
    /// is completed:
    ///
    /// | Kind | Example | Completed with |
    /// |---|---|---|
    /// | Counter | `dram__bytes_read` | `.sum` |
    /// | Counter of cycles | `zrop__cycles_elapsed` | `.avg` |
    /// | Ratio | `lts__t_sector_hit_rate` | `.ratio` |
    /// | Throughput | `crop__write_throughput` | `.avg.pct_of_peak_sustained_elapsed` |
    pub fn add_metric(mut self, name: impl Into<String>) -> Self {
        self.extra_metrics.push(name.into());
        self
    }

    /// Whether to take the device's default hardware counters too.
    ///
    /// NVIDIA's take several passes, and each pass takes a frame for each level of nesting and each
    /// repeat. A metric of several passes combines different frames, so with little traffic
    /// `l2_hit_rate` can come out above 1. Only GH100 has run; tests check the other chips against
    /// NVIDIA's library, with no GPU.
    ///
    /// | Chips | Passes for the defaults | Defaults that they lack |
    /// |---|---|---|
    /// | TU10x, TU11x | 4 | |
    /// | GA102 to GA107, AD10x | 5 | |
    /// | GB202 to GB207 | 19 | |
    /// | GA100 | 14 | |
    /// | GH100, GB100, GB102, GB110 | 4 | ROP |
    /// | GA10B, GB10B | 5 | DRAM and bytes |
    /// | GB20B | 19 | DRAM and bytes |
    pub fn counters(mut self, on: bool) -> Self {
        self.counters = on;
        self
    }

    /// Picks the zones whose path fits a pattern. Call it again to pick more.
    ///
    /// `*` stands for any text within a name, and `**` for any text. `frame/**` also picks `frame`.
    pub fn zones(mut self, pattern: impl Into<String>) -> Self {
        self.patterns.push(pattern.into());
        self
    }

    /// Picks no zone deeper than this. Roots have depth 0.
    pub fn max_depth(mut self, depth: usize) -> Self {
        self.max_depth = depth;
        self
    }

    /// Picks at most this many zones, draws and dispatches: the shallowest, and then the longest.
    pub fn max_zones(mut self, zones: usize) -> Self {
        self.max_zones = zones;
        self
    }

    /// How often each measurement is repeated.
    pub fn repeats(mut self, repeats: usize) -> Self {
        self.repeats = repeats;
        self
    }

    /// Whether to go down to the single draws and dispatches of the zones that are picked.
    pub fn commands(mut self, on: bool) -> Self {
        self.commands = on;
        self
    }

    /// Calls `done` on a background thread when the study ends, before it can be polled.
    pub fn on_done(mut self, done: impl FnOnce(&Result<Results, Error>) + Send + 'static) -> Self {
        self.callback = Some(Box::new(done));
        self
    }

    pub(super) fn picks(&self, path: &str, depth: usize) -> bool {
        depth <= self.max_depth
            && (self.patterns.is_empty()
                || self
                    .patterns
                    .iter()
                    .any(|pattern| pattern::matches(pattern, path)))
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let (what, cause) = match self {
            Self { repeats: 0, .. }
            | Self {
                repeats: 1001.., ..
            } => ("Request::repeats", "give a number from 1 to 1,000"),
            Self { max_zones: 0, .. } => (
                "Request::max_zones",
                "0 leaves nothing to measure; give at least 1",
            ),
            _ => return Ok(()),
        };
        Err(Error::Invalid {
            what: what.into(),
            cause: cause.into(),
        })
    }
}

impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("metrics", &self.metrics)
            .field("zones", &self.patterns)
            .field("repeats", &self.repeats)
            .finish_non_exhaustive()
    }
}
