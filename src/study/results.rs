//! What a study found.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Metric;
use super::metric::Role;
use crate::model::{Error, Value, Work};

/// A metric's value for one row: a median over the repeats, with its spread.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub(crate) median: f64,
    pub(crate) min: f64,
    pub(crate) max: f64,
    pub(crate) own: Option<f64>,
    pub(crate) upper_bound: Option<f64>,
    pub(crate) samples: u64,
    pub(crate) caveat: Option<String>,
}

impl Measurement {
    /// The median, children included. If there is an upper bound, this is the lower one.
    pub fn median(&self) -> f64 {
        self.median
    }

    /// The smallest value of any repeat.
    pub fn min(&self) -> f64 {
        self.min
    }

    /// The largest value of any repeat.
    pub fn max(&self) -> f64 {
        self.max
    }

    /// The median without the children, for a count that can be told apart.
    pub fn own(&self) -> Option<f64> {
        self.own
    }

    /// Present if the value is known only to lie between the median and this.
    pub fn upper_bound(&self) -> Option<f64> {
        self.upper_bound
    }

    /// How many repeats it rests on, or for a sampled counter, how many samples in all.
    pub fn samples(&self) -> u64 {
        self.samples
    }

    /// Why the value deserves less trust than usual.
    pub fn caveat(&self) -> Option<&str> {
        self.caveat.as_deref()
    }
}

/// Why a row has no number for a metric.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Missing {
    /// The request did not pick the metric, or the row.
    #[error("not requested")]
    NotRequested,
    /// The zone was not the same in every frame of the study.
    #[error("the frames of the study differ here; hold the scene still while it runs")]
    FramesDiffer,
    /// The zone's command buffer was submitted again without being recorded anew.
    #[error(
        "its command buffer is not recorded anew; record it in every frame while the study runs"
    )]
    NotRecordedAnew,
    /// It could not be measured, for the reason given.
    #[error("{0}")]
    Unmeasurable(String),
}

impl Missing {
    pub(crate) fn because(reason: impl fmt::Display) -> Self {
        Self::Unmeasurable(reason.to_string())
    }
}

/// What a [`Row`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RowKind {
    /// The whole frame. It is the first row, and the root of all others.
    Frame,
    /// A span's or a label's zone.
    Zone,
    /// A single draw.
    Draw,
    /// A single dispatch.
    Dispatch,
    /// The work outside every zone.
    Unzoned,
}

/// The frame, a zone, a draw or a dispatch, with what was measured for it.
#[derive(Clone, Debug)]
pub struct Row {
    pub(crate) kind: RowKind,
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) occurrence: usize,
    pub(crate) parent: Option<usize>,
    /// Whether the request picked it.
    pub(crate) picked: bool,
    pub(crate) queue: Option<String>,
    pub(crate) source: Option<(&'static str, u32)>,
    /// After the frame's first timestamp, in one frame with every zone timed.
    pub(crate) interval: Option<Range<Duration>>,
    /// The colour that the application gave it, or else its nearest ancestor.
    #[cfg_attr(
        not(feature = "reports"),
        allow(dead_code, reason = "only reports show it")
    )]
    pub(crate) color: Option<u32>,
    pub(crate) work: Work,
    pub(crate) fields: Vec<(String, String)>,
    pub(crate) pipeline: Option<String>,
    pub(crate) shaders: Vec<String>,
    pub(crate) render_target: Option<String>,
    pub(crate) render_pass_epc: Option<Measurement>,
    /// In the order of the study's metrics.
    pub(crate) values: Vec<Result<Measurement, Missing>>,
    pub(crate) metrics: Arc<[Metric]>,
}

impl Row {
    /// A row that says nothing yet but what it stands for.
    pub(crate) fn new(kind: RowKind, name: &str, metrics: &Arc<[Metric]>) -> Self {
        Self {
            kind,
            name: name.to_owned(),
            path: String::new(),
            occurrence: 0,
            parent: None,
            picked: false,
            queue: None,
            source: None,
            interval: None,
            color: None,
            work: Work::new(),
            fields: Vec::new(),
            pipeline: None,
            shaders: Vec::new(),
            render_target: None,
            render_pass_epc: None,
            values: Vec::new(),
            metrics: metrics.clone(),
        }
    }

    /// What the row stands for.
    pub fn kind(&self) -> RowKind {
        self.kind
    }

    /// The zone's name, or `draw` or `dispatch`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names from the root zone down, joined by `/`. It is empty for the frame.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// How many rows with the same path come before this one in the frame.
    pub fn occurrence(&self) -> usize {
        self.occurrence
    }

    /// The index of the row that contains this one. Only the frame has none.
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }

    /// The name of the queue that ran it.
    pub fn queue_name(&self) -> Option<&str> {
        self.queue.as_deref()
    }

    /// The work recorded in it, its children included.
    pub fn work(&self) -> Work {
        self.work
    }

    /// The source file of its span.
    pub fn file(&self) -> Option<&str> {
        Some(self.source?.0)
    }

    /// The source line of its span.
    pub fn line(&self) -> Option<u32> {
        Some(self.source?.1)
    }

    /// When it ran, after the frame's first timestamp, in one frame with every zone timed.
    pub fn interval(&self) -> Option<Range<Duration>> {
        self.interval.clone()
    }

    /// The names and values of its span's fields. A study keeps each value as text.
    pub fn fields(&self) -> impl Iterator<Item = (&str, Value<'_>)> + Clone {
        (self.fields.iter()).map(|(name, value)| (name.as_str(), Value::Text(value)))
    }

    /// The shaders of its [pipeline](Self::pipeline).
    pub fn shaders(&self) -> impl Iterator<Item = &str> + Clone {
        self.shaders.iter().map(String::as_str)
    }

    /// The pipeline that all of its draws and dispatches use, by its debug name if it has one.
    pub fn pipeline(&self) -> Option<&str> {
        self.pipeline.as_deref()
    }

    /// The attachments that all of its draws go to, by their debug names if they have any.
    pub fn render_target(&self) -> Option<&str> {
        self.render_target.as_deref()
    }

    /// For a row with no empty-pipeline cost because its render pass cannot be split: that pass's.
    pub fn render_pass_epc(&self) -> Option<&Measurement> {
        self.render_pass_epc.as_ref()
    }

    /// The value of a metric.
    ///
    /// # Errors
    ///
    /// Why there is no number.
    pub fn get(&self, metric: &str) -> Result<&Measurement, Missing> {
        let index = self
            .metrics
            .iter()
            .position(|known| known.name == metric)
            .ok_or(Missing::NotRequested)?;
        self.values[index].as_ref().map_err(Missing::clone)
    }

    /// The hardware unit that is nearest its peak, such as `DRAM` or `SM`, if counters were taken.
    pub fn busiest_unit(&self) -> Option<&str> {
        busiest(
            &self.metrics,
            self.values
                .iter()
                .map(|value| Some(value.as_ref().ok()?.median)),
        )
        .map(|(unit, _)| unit)
    }
}

/// The unit with the highest throughput among `values`, and what to try about it.
pub(crate) fn busiest(
    metrics: &[Metric],
    values: impl Iterator<Item = Option<f64>>,
) -> Option<(&'static str, &'static str)> {
    let units = metrics
        .iter()
        .zip(values)
        .filter_map(|(metric, value)| match metric.role {
            Role::Throughput { unit, advice } => Some((value?, unit, advice)),
            _ => None,
        });
    units
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, unit, advice)| (unit, advice))
}

/// A time within the frame in which no queue was running a command buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap(pub(crate) Range<Duration>);

impl Gap {
    /// When it starts, after the frame's first timestamp.
    pub fn start(&self) -> Duration {
        self.0.start
    }

    /// How long it lasts.
    pub fn duration(&self) -> Duration {
        self.0.end - self.0.start
    }
}

/// All that a study found.
///
/// ```
/// use tracing_vulkan::study::{Metric, Results};
///
/// fn print(results: &Results) {
///     for row in results.rows() {
///         match row.get(Metric::EPC) {
///             Ok(cost) => println!("{}: {:.0} ns", row.path(), cost.median()),
///             Err(why) => println!("{}: {why}", row.path()),
///         }
///     }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Results {
    pub(crate) device: String,
    pub(crate) driver: String,
    pub(crate) clock_state: Option<String>,
    pub(crate) frames: usize,
    pub(crate) metrics: Arc<[Metric]>,
    pub(crate) rows: Vec<Row>,
    pub(crate) unzoned: Option<Row>,
    pub(crate) frame_without_zones: Option<Measurement>,
    pub(crate) frame_with_zones: Option<Measurement>,
    pub(crate) gaps: Vec<Gap>,
    /// The GPU time of the frame that has the gaps and the rows' intervals, or why some of its work
    /// was not timed, which leaves its gaps unknown.
    #[cfg_attr(
        not(feature = "reports"),
        allow(dead_code, reason = "only reports show it")
    )]
    pub(crate) timeline_gpu_time: Result<Duration, Missing>,
    pub(crate) notes: Vec<String>,
    /// File names and contents, to be written beside the report.
    #[cfg_attr(
        not(feature = "reports"),
        allow(dead_code, reason = "only reports show it")
    )]
    pub(crate) attachments: Vec<(String, Vec<u8>)>,
    pub(crate) report: Option<Result<PathBuf, Arc<Error>>>,
}

impl Results {
    pub(crate) fn new(device: &str, driver: &str, metrics: Arc<[Metric]>, rows: Vec<Row>) -> Self {
        Self {
            device: device.to_owned(),
            driver: driver.to_owned(),
            clock_state: None,
            frames: 0,
            metrics,
            rows,
            unzoned: None,
            frame_without_zones: None,
            frame_with_zones: None,
            gaps: Vec::new(),
            timeline_gpu_time: Err(Missing::NotRequested),
            notes: Vec::new(),
            attachments: Vec::new(),
            report: None,
        }
    }

    /// The physical device's name.
    pub fn device_name(&self) -> &str {
        &self.device
    }

    /// The driver's name and version.
    pub fn driver(&self) -> &str {
        &self.driver
    }

    /// Whether the GPU's clocks were locked, if a counter library could tell.
    pub fn clock_state(&self) -> Option<&str> {
        self.clock_state.as_deref()
    }

    /// How many frames were measured.
    pub fn frame_count(&self) -> usize {
        self.frames
    }

    /// The metrics that were taken.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// The frame, and then its zones: queue by queue, in GPU order, parents before children.
    ///
    /// Zones that the request did not pick are there too, with their time only.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row of the work outside every zone, if the frame has any. It is not among
    /// [`rows`](Self::rows), and has a time and the counts that can be told apart.
    pub fn unzoned(&self) -> Option<&Row> {
        self.unzoned.as_ref()
    }

    /// The row with this path and occurrence.
    pub fn row(&self, path: &str, occurrence: usize) -> Option<&Row> {
        self.rows
            .iter()
            .find(|row| row.path == path && row.occurrence == occurrence)
    }

    /// The frame's GPU time in nanoseconds, timed only at the ends of each command buffer.
    pub fn frame_without_zones(&self) -> Option<&Measurement> {
        self.frame_without_zones.as_ref()
    }

    /// The same with every zone timed. The difference is what ordinary profiling costs the GPU.
    pub fn frame_with_zones(&self) -> Option<&Measurement> {
        self.frame_with_zones.as_ref()
    }

    /// When the GPU was idle, in one frame with every zone timed.
    pub fn gaps(&self) -> &[Gap] {
        &self.gaps
    }

    /// What could not be done as asked, such as a metric that the device lacks, with the remedy.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The directory that the report was written to, or why it was not. `None` if none was asked
    /// for.
    pub fn report_dir(&self) -> Option<Result<&Path, &Error>> {
        Some(self.report.as_ref()?.as_deref().map_err(Arc::as_ref))
    }
}
