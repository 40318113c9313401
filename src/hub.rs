//! What one profiler's layer, wrappers and handle share.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

use crate::deliver::{CpuHook, Sink, Worker};
use crate::deliver::{Frames, Presents};
use crate::ledger::Ledger;
use crate::options::{COMPILED_OUT, Options};
use crate::pace::Pace;

#[derive(Default)]
pub(crate) struct Outputs {
    /// Each sink, with its type's name for messages.
    pub sinks: Vec<(&'static str, Box<dyn Sink>)>,
    pub hooks: Vec<Arc<dyn CpuHook>>,
}

/// The background threads end when the last owner drops this.
pub(crate) struct Hub {
    /// Tells this profiler's spans and command buffers from those of others in the process.
    pub id: u32,
    pub options: Options,
    pub ledger: Arc<Ledger>,
    pub frames: Arc<Frames>,
    pub presents: Presents,
    /// The outputs that show CPU spans.
    pub span_hooks: Vec<Arc<dyn CpuHook>>,
    pub live_devices: AtomicUsize,
    pub had_device: AtomicBool,
}

impl Hub {
    pub(crate) fn start(options: Options, outputs: Outputs) -> Arc<Self> {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);

        let pace = Arc::<Pace>::default();
        let ledger = Arc::new(Ledger::new(pace.clone()));
        let workers = outputs
            .sinks
            .into_iter()
            .filter(|_| !COMPILED_OUT)
            .map(|(name, sink)| Worker::start(name, sink, options.max_queued_frames, &ledger))
            .collect();
        let span_hooks = outputs
            .hooks
            .iter()
            .filter(|hook| hook.wants_spans())
            .cloned()
            .collect();
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            frames: Frames::start(&options, &ledger, pace, workers, outputs.hooks),
            options,
            ledger,
            span_hooks,
            presents: Presents::default(),
            live_devices: AtomicUsize::new(0),
            had_device: AtomicBool::new(false),
        })
    }
}

impl Drop for Hub {
    fn drop(&mut self) {
        self.frames.stop();
    }
}

impl fmt::Debug for Hub {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hub")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
