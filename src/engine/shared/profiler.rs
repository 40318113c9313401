//! What one profiler's layer, wrappers and handle share.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

use crate::engine::extension::Extension;
use crate::engine::frames::{
    CpuHook, FrameAssembler, FrameBoundaries, Presents, Sampling, Sink, SinkQueue,
};
use crate::engine::health::HealthLog;
use crate::engine::options::{COMPILED_OUT, Options};
use crate::engine::threads::{is_own_thread, spawn_own_thread};
use crate::engine::time::Wakeup;
use crate::model::Frame;

/// How long the last owner waits for the sinks to be dropped.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// Where a profiler's frames and CPU spans go.
#[derive(Default)]
pub(crate) struct Outputs {
    /// Each sink, with its type's name for messages.
    pub sinks: Vec<(&'static str, Box<dyn Sink>)>,
    pub hooks: Vec<Arc<dyn CpuHook>>,
}

/// All the state of one profiler that belongs to no single device.
///
/// The frame thread and the sinks' threads end when the last owner drops this.
pub(crate) struct ProfilerShared {
    /// Tells this profiler's spans and command buffers from those of others in the process.
    pub id: u32,
    pub options: Options,
    pub extensions: Vec<Arc<dyn Extension>>,
    pub health: Arc<HealthLog>,
    pub frames: Arc<FrameBoundaries>,
    pub sampling: Arc<Sampling>,
    pub presents: Presents,
    /// The outputs that show CPU spans.
    pub span_hooks: Vec<Arc<dyn CpuHook>>,
    pub live_devices: AtomicUsize,
    pub had_device: AtomicBool,
    latest_frame: Arc<Mutex<Option<Frame>>>,
    /// Disconnects once every sink has been dropped.
    sinks_alive: Mutex<mpsc::Receiver<()>>,
}

impl ProfilerShared {
    pub(crate) fn start(
        options: Options,
        outputs: Outputs,
        extensions: Vec<Arc<dyn Extension>>,
    ) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);

        let wakeup = Arc::<Wakeup>::default();
        let health = Arc::new(HealthLog::new(wakeup.clone()));
        let (alive, sinks_alive) = mpsc::channel();
        let sinks = (outputs.sinks.into_iter())
            .filter(|_| !COMPILED_OUT)
            .map(|(name, sink)| {
                SinkQueue::start(
                    name,
                    sink,
                    options.max_queued_frames,
                    &health,
                    alive.clone(),
                )
            })
            .collect();
        let span_hooks = (outputs.hooks.iter())
            .filter(|hook| hook.wants_spans())
            .cloned()
            .collect();
        let frames = Arc::new(FrameBoundaries::new(
            &options,
            &health,
            wakeup,
            outputs.hooks,
        ));
        let latest_frame = Arc::<Mutex<_>>::default();
        let assembler = FrameAssembler::new(
            frames.clone(),
            &options,
            health.clone(),
            sinks,
            latest_frame.clone(),
        );
        if COMPILED_OUT || spawn_own_thread("gpu-frames", &health, || assembler.run()).is_none() {
            frames.stop();
        }
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            options,
            extensions,
            health,
            frames,
            sampling: Arc::default(),
            presents: Presents::default(),
            span_hooks,
            live_devices: AtomicUsize::new(0),
            had_device: AtomicBool::new(false),
            latest_frame,
            sinks_alive: Mutex::new(sinks_alive),
        })
    }

    /// Whether a recording that is begun now is timed.
    pub(crate) fn times_now(&self) -> bool {
        self.sampling.times(self.frames.index())
    }

    /// The newest fully timed frame that has zones.
    pub(crate) fn latest_frame(&self) -> Option<Frame> {
        self.latest_frame.lock().clone()
    }
}

impl Drop for ProfilerShared {
    fn drop(&mut self) {
        self.frames.stop();
        // The next profiler may want the same files and ports at once.
        if !is_own_thread() {
            let _ = self.sinks_alive.get_mut().recv_timeout(CLOSE_TIMEOUT);
        }
    }
}

impl fmt::Debug for ProfilerShared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfilerShared")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
