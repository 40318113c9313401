//! The interface behind which pipeline statistics and hardware counters sit.

use std::sync::Arc;

use super::observed::Observed;
use super::plan::QuerySource;
use super::{Metric, Missing, Results};

/// How a source wants a frame recorded.
pub(super) enum Method {
    /// Each picked zone runs alone between two timestamps, in one frame for each level of nesting.
    ///
    /// Such frames are taken one at a time, with `begin` before and `read` after each.
    #[cfg_attr(
        not(feature = "nvperf"),
        allow(dead_code, reason = "only the sampler needs it")
    )]
    Isolate,
    /// Queries around all commands, in one frame. `begin` is called once for all repeats.
    Queries(Arc<dyn QuerySource>),
}

/// What a source takes of a request.
#[derive(Default)]
pub(super) struct Selection {
    /// A [`Reading`] names these by their index.
    pub metrics: Vec<Metric>,
    /// How many sets they fall into, of which one frame can take one.
    pub sets: usize,
    /// Whether `begin` will answer [`Method::Isolate`].
    pub isolates: bool,
    /// What was asked of this source and cannot be had, with the remedy.
    pub notes: Vec<String>,
}

/// One repeat's value.
#[derive(Clone, Debug, Default)]
pub(super) struct Sample {
    /// Children included.
    pub value: f64,
    pub own: Option<f64>,
    /// The hardware samples behind it, or 1.
    pub count: u64,
    pub caveat: Option<String>,
}

/// What one frame gave for one metric of one row.
pub(super) struct Reading {
    /// An index into the frame's nodes, or `None` for the frame as a whole.
    pub node: Option<usize>,
    pub metric: usize,
    pub sample: Result<Sample, Missing>,
}

/// Where a study gets metrics other than the costs: pipeline statistics or hardware counters.
///
/// Every method runs on the study's own thread. An error is a sentence with the remedy; it ends
/// this source's part, and the rest of the study goes on. Dropping a source undoes all it did.
pub(super) trait Source {
    /// All that it offers on this device.
    fn list(&mut self) -> Vec<Metric>;

    /// Takes from `names` those that are its own, and adds its defaults if asked. It changes
    /// nothing on the GPU, as it is also called just to count frames.
    fn select(&mut self, names: &mut Vec<String>, defaults: bool) -> Selection;

    /// Prepares the GPU before the study's first frame. An error is only a note.
    fn start(&mut self) -> Result<(), String> {
        Ok(())
    }

    /// Whether the isolated frame just read is to be taken again. The source bounds the retries.
    fn wants_again(&mut self) -> bool {
        false
    }

    /// Prepares to take one set of metrics, and says how its frames are to be recorded.
    fn begin(&mut self, set: usize) -> Result<Method, String>;

    /// Reads one frame that was recorded as `begin` asked.
    fn read(&mut self, set: usize, frame: &Observed) -> Result<Vec<Reading>, String>;

    /// Adds what is no metric: notes, the clock state, attachments.
    fn finish(&mut self, _results: &mut Results) {}
}
