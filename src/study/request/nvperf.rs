//! What a request can say about NVIDIA's counters.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Request;

#[derive(Clone, Debug, Default)]
pub(in crate::study) struct Options {
    pub library: Option<PathBuf>,
    pub interval: Option<Duration>,
    pub keep_images: bool,
}

impl Request {
    /// Loads NVIDIA's `nvperf_host` library from this file or directory, and from nowhere else.
    ///
    /// By default the system's library path, the CUDA toolkit and the Python package
    /// `nvidia-cuda-cupti` are searched. Loading a library runs its code.
    ///
    /// The last two are looked for below `CUDA_HOME`, `CUDA_PATH`, `VIRTUAL_ENV`, `CONDA_PREFIX`,
    /// `~/.local`, the prefixes in `PATH`, `/usr/local/cuda*`, `/opt/cuda`, `/usr/local` and `/usr`.
    /// Copies that are too old are passed over. That search has been tried only on Linux.
    ///
    /// ```
    /// use tracing_vulkan::study::Request;
    ///
    /// let request = Request::new()
    ///     .counters(true)
    ///     .add_metric("lts__t_sector_hit_rate")
    ///     .nvperf_library("/usr/local/cuda/lib64");
    /// ```
    pub fn nvperf_library(mut self, path: impl AsRef<Path>) -> Self {
        self.settings.nvperf.library = Some(path.as_ref().to_owned());
        self
    }

    /// How often NVIDIA's counters are sampled, from 1 µs to 10 ms. A zone needs ten samples.
    ///
    /// By default it starts at 2 µs, and grows until a frame's samples fit the buffer.
    ///
    /// The buffer holds 16,384 samples, about 200 MB on an H200. If you give the interval, the buffer
    /// grows instead, to at most four times that size, and zones beyond it get no number.
    pub fn sampling_interval(mut self, interval: Duration) -> Self {
        self.settings.nvperf.interval = Some(interval);
        self
    }

    /// Whether to write NVIDIA's raw configuration and counter-data images beside the report.
    ///
    /// They are `nvperf-G-config.bin` for each configuration, and `nvperf-G-pass-P-data-N.bin` for each
    /// frame, up to 256 MiB.
    pub fn keep_counter_images(mut self, on: bool) -> Self {
        self.settings.nvperf.keep_images = on;
        self
    }

    /// Whether to lock an NVIDIA GPU's clocks to their rated base while the study runs.
    ///
    /// This slows every program on that GPU. It is undone when the study ends in any way, when the
    /// device is destroyed and when the process exits, but not if the process aborts or is killed.
    /// It has been tested against a stand-in library only, never on a real GPU.
    pub fn lock_clocks(mut self, on: bool) -> Self {
        self.settings.locks_clocks = on;
        self
    }
}
