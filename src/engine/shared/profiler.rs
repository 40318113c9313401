//! What one profiler's layer, wrappers and handle share.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use crate::engine::frames::{CpuHook, Sink, Worker};
use crate::engine::frames::{Frames, Presents};
use crate::engine::health::HealthLog;
use crate::engine::options::{COMPILED_OUT, Options};
use crate::engine::time::Wakeup;

#[derive(Default)]
pub(crate) struct Outputs {
    /// Each sink, with its type's name for messages.
    pub sinks: Vec<(&'static str, Box<dyn Sink>)>,
    pub hooks: Vec<Arc<dyn CpuHook>>,
}

/// The background threads end when the last owner drops this.
pub(crate) struct ProfilerShared {
    /// Tells this profiler's spans and command buffers from those of others in the process.
    pub id: u32,
    pub options: Options,
    pub health: Arc<HealthLog>,
    pub frames: Arc<Frames>,
    pub presents: Presents,
    /// The outputs that show CPU spans.
    pub span_hooks: Vec<Arc<dyn CpuHook>>,
    pub live_devices: AtomicUsize,
    pub had_device: AtomicBool,
}

impl ProfilerShared {
    pub(crate) fn start(options: Options, outputs: Outputs) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);

        let wakeup = Arc::<Wakeup>::default();
        let health = Arc::new(HealthLog::new(wakeup.clone()));
        let workers = outputs
            .sinks
            .into_iter()
            .filter(|_| !COMPILED_OUT)
            .map(|(name, sink)| Worker::start(name, sink, options.max_queued_frames, &health))
            .collect();
        let span_hooks = outputs
            .hooks
            .iter()
            .filter(|hook| hook.wants_spans())
            .cloned()
            .collect();
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            frames: Frames::start(&options, &health, wakeup, workers, outputs.hooks),
            options,
            health,
            span_hooks,
            presents: Presents::default(),
            live_devices: AtomicUsize::new(0),
            had_device: AtomicBool::new(false),
        })
    }
}

impl Drop for ProfilerShared {
    fn drop(&mut self) {
        self.frames.stop();
    }
}

impl fmt::Debug for ProfilerShared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProfilerShared")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
