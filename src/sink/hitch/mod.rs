//! The sink that captures the frames around a slow one.

mod page;
mod store;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;
use std::time::Duration;

use crate::analysis::{Hitch, HitchDetector, HitchRules};
use crate::engine::threads::log;
use crate::engine::warnings::Severity;
use crate::model::Frame;
use crate::model::{Error, SinkError};
use crate::sink::Sink;
use store::{CaptureLimits, CaptureStore};

type Callback = Box<dyn FnMut(&Hitch) + Send>;

/// Captures the frames around a slow one, and names the zones that grew.
///
/// Each capture is a `tracing` warning, and can also go to files and to callbacks.
///
/// Medians are over the last 120 fully timed frames, and a frame without a zone counts as zero for
/// it. In a partial frame, and among late zones, a single submission must pass the limit. The frames
/// on either side of a hitch hold about 32 MiB at most.
///
/// ```no_run
/// use std::time::Duration;
/// use tracing_vulkan::{GpuLayer, sink::Hitches};
///
/// let hitches = Hitches::over_median(2.0)?
///     .or_over_budget(Duration::from_millis(33))
///     .on_hitch(|hitch| println!("{hitch}"))
///     .save_to("hitches")?;
/// let (layer, profiler) = GpuLayer::builder().sink(hitches).build();
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[must_use = "pass this to `Builder::sink`"]
pub struct Hitches {
    detector: HitchDetector,
    callbacks: Vec<Callback>,
    store: Option<CaptureStore>,
    limits: CaptureLimits,
}

impl Hitches {
    fn new(rules: HitchRules) -> Self {
        let mut detector = HitchDetector::default();
        detector.rules = rules;
        Self {
            detector,
            callbacks: Vec::new(),
            store: None,
            limits: CaptureLimits::default(),
        }
    }

    /// Triggers when a frame's GPU time exceeds `budget`.
    pub fn over_budget(budget: Duration) -> Self {
        Self::new(HitchRules::default()).or_over_budget(budget)
    }

    /// Triggers when a frame's GPU time exceeds this multiple of the median of the last 120.
    ///
    /// Nothing triggers until ten frames have been measured.
    ///
    /// # Errors
    ///
    /// Unless `multiple` is finite and above 1.
    pub fn over_median(multiple: f64) -> Result<Self, Error> {
        if !(multiple.is_finite() && multiple > 1.0) {
            return Err(Error::Invalid {
                what: format!("a hitch at {multiple} times the median"),
                cause: "the multiple must be a finite number above 1, such as 2".to_owned(),
            });
        }
        Ok(Self::new(HitchRules {
            multiple: Some(multiple),
            ..HitchRules::default()
        }))
    }

    /// Also triggers when a frame's GPU time exceeds `budget`.
    pub fn or_over_budget(mut self, budget: Duration) -> Self {
        self.detector.rules.budget = Some(budget);
        self
    }

    /// Whether the time from a frame's start to its end triggers too. Off by default.
    ///
    /// It is held against the same budget, and against the same multiple of its own median. That
    /// catches stutter on the CPU, as when a pipeline is compiled. The first frame is left out, as
    /// it holds the program's start-up.
    pub fn whole_frame(mut self, on: bool) -> Self {
        self.detector.rules.whole_frame = on;
        self
    }

    /// How many frames before the slow one a capture holds. The default is 5.
    pub fn frames_before(mut self, frames: usize) -> Self {
        self.detector.rules.before = frames;
        self
    }

    /// How many frames after the slow one a capture waits for. The default is 5.
    ///
    /// A flush ends the wait.
    pub fn frames_after(mut self, frames: usize) -> Self {
        self.detector.rules.after = frames;
        self
    }

    /// How many frames after a slow one cannot trigger. The default is 60.
    pub fn debounce(mut self, frames: u64) -> Self {
        self.detector.rules.debounce = frames;
        self
    }

    /// Adds a callback. It runs on the sink's thread, after the capture's files are written.
    pub fn on_hitch(mut self, callback: impl FnMut(&Hitch) + Send + 'static) -> Self {
        self.callbacks.push(Box::new(callback));
        self
    }

    /// Writes each capture to a directory of its own under `directory`, which is created.
    ///
    /// Captures of earlier runs count towards the limits, and the oldest are deleted first.
    ///
    /// # Errors
    ///
    /// If the directory cannot be created, read or written.
    pub fn save_to(mut self, directory: impl AsRef<Path>) -> Result<Self, Error> {
        self.store = Some(CaptureStore::open(directory.as_ref())?);
        Ok(self)
    }

    /// Limits the captures on disk. The default is 16, and the least is 1.
    pub fn max_captures(mut self, captures: usize) -> Self {
        self.limits.captures = captures.max(1);
        self
    }

    /// Limits the bytes of all captures on disk. The default is 256 MiB.
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// Saves the hitch, logs it and calls the callbacks. The last two happen even if saving fails.
    fn deliver(&mut self, hitch: &Hitch) -> Result<(), Error> {
        let saved = (self.store.as_ref())
            .map(|store| store.save(hitch, self.limits))
            .transpose();
        let see_files = match &saved {
            Ok(Some(directory)) => format!("; see {}", directory.display()),
            _ => String::new(),
        };
        log(
            Severity::Warning,
            format!("hitch: {}{see_files}", hitch.headline()),
        );
        for callback in &mut self.callbacks {
            callback(hitch);
        }
        saved.map(drop)
    }
}

impl Sink for Hitches {
    fn frame(&mut self, frame: &Frame) -> Result<(), SinkError> {
        if let Some(hitch) = self.detector.add(frame) {
            self.deliver(&hitch)?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), SinkError> {
        let mut result = Ok(());
        for hitch in self.detector.finish() {
            result = result.and(self.deliver(&hitch));
        }
        Ok(result?)
    }
}

impl fmt::Debug for Hitches {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hitches")
            .field("rules", &self.detector.rules)
            .field("store", &self.store)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
