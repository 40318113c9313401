//! What one profiler's layer, wrappers and handle share.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::engine::extension::Extension;
use crate::engine::frames::{
    self, CpuHook, Flusher, FrameAssembler, FrameBoundaries, Presents, Sampling, Sink, SinkQueue,
};
use crate::engine::health::HealthLog;
use crate::engine::options::{COMPILED_OUT, Options};
use crate::engine::threads::{is_own_thread, spawn_own_thread};
use crate::engine::time::Parker;
use crate::model::Frame;

/// How long the last owner waits for the sinks to be dropped.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Where a profiler's frames and CPU spans go.
#[derive(Default)]
pub(crate) struct Outputs {
    /// Each sink, with its type's name for messages.
    pub sinks: Vec<(&'static str, Box<dyn Sink>)>,
    pub hooks: Vec<Arc<dyn CpuHook>>,
    /// What outputs do once they have a log to report to.
    pub on_start: Vec<fn(&Arc<HealthLog>)>,
}

/// All the state of one profiler that belongs to no single device.
///
/// Its threads end when the last owner drops this.
pub(crate) struct ProfilerShared {
    /// Tells this profiler's spans and command buffers from those of others in the process.
    pub id: u32,
    pub options: Options,
    pub extensions: Vec<Arc<dyn Extension>>,
    pub health: Arc<HealthLog>,
    pub frames: Arc<FrameBoundaries>,
    pub flusher: Flusher,
    pub sampling: Arc<Sampling>,
    pub presents: Presents,
    pub hooks: Vec<Arc<dyn CpuHook>>,
    /// Those of them that show CPU spans, as one.
    pub span_hook: Option<Arc<dyn CpuHook>>,
    pub live_devices: AtomicUsize,
    pub had_device: AtomicBool,
    /// Whether the command's layer times the process in its place, as a notice has said.
    pub is_replaced: AtomicBool,
    /// Whether the application still has a `Profiler`.
    pub has_handle: AtomicBool,
    latest_frame: Arc<Mutex<Option<Frame>>>,
}

impl ProfilerShared {
    pub(crate) fn start(
        options: Options,
        outputs: Outputs,
        extensions: Vec<Arc<dyn Extension>>,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);

        let health = Arc::<HealthLog>::default();
        let (parker, own) = (
            Parker::new(&health.warnings.wakeup, &options.clock),
            health.clone(),
        );
        let emit = move || own.emit_warnings(parker);
        if COMPILED_OUT || spawn_own_thread("gpu-warnings", &health, emit).is_none() {
            health.warnings.stop();
        }
        let sinks: Vec<_> = (outputs.sinks.into_iter())
            .filter(|_| !COMPILED_OUT)
            .map(|(name, sink)| SinkQueue::start(name, sink, &options, &health))
            .collect();
        for start in outputs.on_start.into_iter().filter(|_| !COMPILED_OUT) {
            start(&health);
        }
        let span_hook = frames::span_hook(&outputs.hooks, &health);
        let frames = Arc::new(FrameBoundaries::new(
            &options,
            &health,
            outputs.hooks.clone(),
        ));
        let latest_frame = Arc::<Mutex<_>>::default();
        let assembler = FrameAssembler::new(
            frames.clone(),
            &options,
            health.clone(),
            sinks.clone(),
            latest_frame.clone(),
        );
        if COMPILED_OUT || spawn_own_thread("gpu-frames", &health, || assembler.run()).is_none() {
            frames.stop();
        }
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            flusher: Flusher::new(&frames, sinks, options.flush_timeout, &health),
            options,
            extensions,
            health,
            frames,
            sampling: Arc::default(),
            presents: Presents::default(),
            hooks: outputs.hooks,
            span_hook,
            live_devices: AtomicUsize::new(0),
            had_device: AtomicBool::new(false),
            is_replaced: AtomicBool::new(false),
            has_handle: AtomicBool::new(true),
            latest_frame,
        })
    }

    /// Whether a recording that is begun now is timed.
    pub(crate) fn times_now(&self) -> bool {
        self.sampling.times(self.frames.index())
    }

    /// The newest fully timed frame that has zones.
    pub(crate) fn latest_frame(&self) -> Option<Frame> {
        (!self.health.is_forked()).then(|| self.latest_frame.lock().clone())?
    }
}

impl Drop for ProfilerShared {
    fn drop(&mut self) {
        if self.health.is_forked() {
            return;
        }
        self.frames.stop();
        // The next profiler may want the same files and ports at once.
        if !is_own_thread() {
            let deadline = Instant::now() + CLOSE_TIMEOUT;
            for sink in &self.flusher.sinks {
                sink.wait_for_end(deadline - Instant::now());
            }
            self.health.warnings.wait();
        }
        self.health.warnings.stop();
    }
}

impl fmt::Debug for ProfilerShared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfilerShared")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
