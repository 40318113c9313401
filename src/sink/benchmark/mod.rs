//! The sink that gathers a run's statistics, and writes them to files.

mod baseline;
mod files;
mod frames_csv;
mod gate;
mod page;

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::analysis::{History, PathTotals, StatsAccumulator, Summary, Tolerance};
use crate::engine::frames::sink_context;
use crate::engine::threads::log;
use crate::engine::warnings::Severity;
use crate::model::{Error, SinkError};
use crate::model::{Frame, fork};
use crate::sink::Sink;

use files::BenchmarkFiles;
pub(crate) use gate::Gate;

/// Gathers statistics for every zone path and mark, in bounded memory.
///
/// Clones share one benchmark: give one to the builder, and keep one to ask for the summary.
///
/// ```no_run
/// use tracing_vulkan::{GpuLayer, sink::Benchmark};
///
/// let benchmark = Benchmark::create("out")?.warm_up(30);
/// let (layer, profiler) = GpuLayer::builder().sink(benchmark.clone()).build();
/// // Run the frames.
/// profiler.flush()?;
/// println!("{}", benchmark.summary());
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Benchmark {
    accumulator: Arc<fork::Mutex<StatsAccumulator>>,
    /// Under a lock of their own, so that asking for the summary never waits for the disk.
    files: Option<Arc<Mutex<BenchmarkFiles>>>,
    /// Whether a profiler has used this copy.
    is_sink: bool,
    warned: bool,
    /// How many of the frames that this sink's queue had no room for have been counted.
    missed_frames: u64,
}

impl Benchmark {
    /// A benchmark that writes no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// A benchmark that logs each frame to `frames.csv` in `directory`, and at each flush writes
    /// its summary to `baseline.json` and `summary.txt`, and its page to `report.html`.
    ///
    /// The directory is created. An earlier run's files are replaced once a frame has been
    /// measured. If another benchmark is writing there, the names get this process's id.
    ///
    /// # Errors
    ///
    /// If the directory or the log cannot be created or written.
    pub fn create(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let files = BenchmarkFiles::create(directory.as_ref())?;
        let mut benchmark = Self::new();
        benchmark.files = Some(Arc::new(Mutex::new(files)));
        Ok(benchmark)
    }

    /// Leaves out the first frames that would otherwise count. The default is 10.
    #[must_use]
    pub fn warm_up(self, frames: u64) -> Self {
        self.accumulator.lock().warm_up = frames;
        self
    }

    /// Limits the paths that get statistics, at about 24 kB each. The default is 16,384.
    ///
    /// The summary counts the samples of any further paths.
    #[must_use]
    pub fn max_paths(self, paths: usize) -> Self {
        self.accumulator.lock().max_paths = paths;
        self
    }

    /// Has `baseline.json` hold the last `runs` runs in its directory, this one included, as
    /// [`Summary::combine`] joins them. The default is 1, and a benchmark with no files keeps none.
    ///
    /// After you change the program, run it `runs` times to replace every old run.
    #[must_use]
    pub fn keep_runs(self, runs: usize) -> Self {
        if let Some(files) = &self.files {
            files.lock().keep_earlier_runs(runs.saturating_sub(1));
        }
        self
    }

    /// Compares the run with `baseline` whenever its files are written. `report.html` then shows
    /// what changed, and `comparison.txt` has the outcome of
    /// [`Comparison::check`](crate::analysis::Comparison::check) and the table.
    ///
    /// It has no effect on a benchmark that writes no files.
    ///
    /// # Errors
    ///
    /// If `comparison.txt` cannot be written.
    pub fn baseline(self, baseline: Summary, tolerance: Tolerance) -> Result<Self, Error> {
        self.gate(Gate {
            baseline,
            tolerance,
            is_strict: false,
            work_tolerance: None,
        })
    }

    /// Writes `comparison.txt` beside each `baseline.json`.
    pub(crate) fn gate(self, gate: Gate) -> Result<Self, Error> {
        if let Some(files) = &self.files {
            files.lock().set_gate(gate, &self.summary())?;
        }
        Ok(self)
    }

    /// The statistics of this run's frames that have arrived. [Flush](crate::Profiler::flush) first.
    pub fn summary(&self) -> Summary {
        self.accumulator.lock().summary()
    }

    /// Saves what has come since the last save. With `has_crashed`, it also marks a run that has
    /// been flushed as unfinished. A failure is left for the sink's next save to report.
    pub(crate) fn save_so_far(&self, has_crashed: bool) {
        if let Some(files) = &self.files {
            let _ = (files.lock()).save_so_far(has_crashed, || self.summary(), || self.history());
        }
    }

    fn history(&self) -> Option<History> {
        self.accumulator.lock().history()
    }
}

impl Sink for Benchmark {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        self.is_sink = true;
        if self.accumulator.lock().restart_for(frame)
            && let Some(files) = &self.files
        {
            files.lock().restart()?;
        }
        let totals = PathTotals::punctual(frame);
        let status = self.accumulator.lock().add(frame, &totals);
        if let Some(files) = &self.files {
            files
                .lock()
                .add(frame, status, &totals, || self.summary(), || self.history())?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        self.is_sink = true;
        let missed = sink_context::missed_frames();
        let counted = std::mem::replace(&mut self.missed_frames, missed);
        (self.accumulator.lock()).add_missed_frames(missed.saturating_sub(counted));
        let summary = self.summary();
        // Having no whole frame is only a warning, as an application may flush its uploads before
        // its first frame.
        if let Err(why) = summary.gpu_time()
            && summary.has_only_partial_frames()
            && !std::mem::replace(&mut self.warned, true)
        {
            log(Severity::Warning, why.to_string());
        }
        match &self.files {
            Some(files) => Ok(files.lock().flush(summary, || self.history())?),
            None => Ok(()),
        }
    }
}

/// A clone that is kept for its summary must not keep the next run out of the directory.
impl Drop for Benchmark {
    fn drop(&mut self) {
        if let Some(files) = self.files.as_ref().filter(|_| self.is_sink) {
            files.lock().close();
        }
    }
}
