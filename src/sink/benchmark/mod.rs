//! The sink that gathers a run's statistics, and writes them to files.

mod baseline;
mod frames_csv;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::analysis::{PathTotals, StatsAccumulator, Summary};
use crate::files::replace;
use crate::model::Frame;
use crate::model::{Error, SinkError};
use crate::sink::Sink;

use frames_csv::FramesCsv;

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
    accumulator: Arc<Mutex<StatsAccumulator>>,
    /// Under a lock of their own, so that asking for the summary never waits for the disk.
    files: Option<Arc<Mutex<Files>>>,
    warned: bool,
}

/// Where a benchmark writes.
#[derive(Debug)]
struct Files {
    directory: PathBuf,
    log: FramesCsv,
}

impl Benchmark {
    /// A benchmark that writes no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// A benchmark that logs each frame to `frames.csv` in `directory`, and at each flush writes
    /// its summary to `baseline.json` and `summary.txt`.
    ///
    /// The directory is created, and files of those names are replaced.
    ///
    /// # Errors
    ///
    /// If the directory or the log cannot be created.
    pub fn create(directory: impl AsRef<Path>) -> Result<Self, Error> {
        let directory = directory.as_ref().to_owned();
        let log = FramesCsv::create(&directory.join("frames.csv"))?;
        Ok(Self {
            files: Some(Arc::new(Mutex::new(Files { directory, log }))),
            ..Self::default()
        })
    }

    /// Leaves out the first frames that would otherwise count. The default is 10.
    #[must_use]
    pub fn warm_up(self, frames: u64) -> Self {
        self.accumulator.lock().warm_up = frames;
        self
    }

    /// Limits the paths that get statistics, at about 20 kB each. The default is 16,384.
    ///
    /// The summary counts the samples of any further paths.
    #[must_use]
    pub fn max_paths(self, paths: usize) -> Self {
        self.accumulator.lock().max_paths = paths;
        self
    }

    /// The statistics of the frames that have arrived. [Flush](crate::Profiler::flush) first.
    pub fn summary(&self) -> Summary {
        self.accumulator.lock().summary()
    }
}

impl Sink for Benchmark {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        let totals = PathTotals::punctual(frame);
        let status = self.accumulator.lock().add(frame, &totals);
        if let Some(files) = &self.files {
            files.lock().log.write(frame, status, &totals)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        let summary = self.summary();
        // Having no whole frame is only a warning, as an application may flush its uploads before
        // its first frame.
        if let Err(why) = summary.gpu_time()
            && summary.has_only_partial_frames()
            && !std::mem::replace(&mut self.warned, true)
        {
            tracing::warn!(target: "tracing_vulkan", "{why}");
        }
        let Some(files) = &self.files else {
            return Ok(());
        };
        let directory = &files.lock().directory;
        let json = summary.save(directory.join("baseline.json"));
        let table = replace(&directory.join("summary.txt"), format!("{summary}\n"));
        Ok(json.and(table)?)
    }
}
