//! The devices, layers and time budgets that the parts share.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use testkit::rig::{self, Config, Gpu};
use tracing_vulkan::{Builder, Profiler};

use crate::subscriber::{Choice, Chosen, Idle};
use crate::viewer::Viewer;

pub struct Lab {
    plain: Arc<Gpu>,
    config: Config,
    quick: bool,
    pub viewer: Viewer,
}

/// An application's set-up: its device, its layer, and our profiler if it has one.
#[derive(Clone)]
pub struct Subject {
    pub gpu: Arc<Gpu>,
    layer: Arc<Choice>,
    pub profiler: Option<Profiler>,
}

impl Lab {
    pub fn new(quick: bool, validation: bool) -> Self {
        let config = Config {
            validation,
            host_query_reset: true,
            ..Config::default()
        };
        Self {
            viewer: Viewer::connect(),
            plain: Arc::new(Gpu::new(rig::load(), &config)),
            config,
            quick,
        }
    }

    /// The unwatched device, and a layer that does nothing with its spans.
    pub fn unwatched(&self) -> Subject {
        Subject::new(self.plain.clone(), Choice::Idle(Idle), None)
    }

    /// An unwatched device of its own, as each profiler has. Contenders that shared one would keep
    /// the driver's memory warm for each other.
    pub fn unwatched_apart(&self, layer: Choice) -> Subject {
        Subject::new(Arc::new(Gpu::new(rig::load(), &self.config)), layer, None)
    }

    /// A new profiler, with a logical device of its own on the same GPU.
    pub fn watched(&self, builder: Builder) -> Subject {
        self.watched_over(rig::load(), builder)
    }

    pub fn watched_over(&self, entry: ash::Entry, builder: Builder) -> Subject {
        // The largest frames take seconds on lavapipe.
        let patience = Duration::from_secs(120);
        let (layer, profiler) = builder
            .flush_timeout(patience)
            .stall_timeout(patience)
            .build();
        // SAFETY: a `Gpu` makes every call through the entry that it was created from.
        let entry = unsafe { profiler.watch(entry) };
        Subject::new(
            Arc::new(Gpu::new(entry, &self.config)),
            Choice::Ours(layer),
            Some(profiler),
        )
    }

    /// How long to sample something that gets `seconds` in a full run.
    pub fn budget(&self, seconds: f64) -> Duration {
        Duration::from_secs_f64(if self.quick { seconds / 5.0 } else { seconds })
    }

    /// Zones in a command buffer. A driver that runs on the CPU is slow to execute timestamps.
    pub fn zones(&self) -> u32 {
        if self.plain.is_real() { 2000 } else { 500 }
    }

    pub fn cores(&self) -> usize {
        std::thread::available_parallelism().map_or(1, NonZero::get)
    }

    pub fn describe(&self) -> String {
        let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpus.lines().find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(':'));
        format!(
            "{}; {}, {} cores; {} zones in a command buffer. \
             Tracy is on-demand, and records to a reader on loopback.",
            self.plain.name(),
            model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()),
            self.cores(),
            self.zones(),
        )
    }
}

impl Subject {
    fn new(gpu: Arc<Gpu>, layer: Choice, profiler: Option<Profiler>) -> Self {
        Self {
            gpu,
            layer: Arc::new(layer),
            profiler,
        }
    }

    /// Sends this thread's spans to the subject's layer.
    pub fn choose_layer(&self) -> Chosen {
        Chosen::new(&self.layer)
    }

    pub fn end_frame(&self) {
        if let Some(profiler) = &self.profiler {
            profiler.end_frame();
        }
    }

    /// Lets the background threads finish, so that they do not slow the next contender. Fails
    /// unless the last frame had `zones`, since a profiler that drops them is cheap.
    pub fn settle(&self, zones: u32) {
        let Some(profiler) = &self.profiler else {
            return;
        };
        profiler.flush().unwrap();
        let health = profiler.health();
        assert_eq!(health.lost_zones(), 0, "{health}");
        let frame = profiler.latest_frame();
        let delivered = frame.map_or(0, |frame| frame.zones().count());
        let expected = if profiler.is_paused() { 0 } else { zones };
        assert_eq!(delivered, expected as usize, "zones delivered; {health}");
    }
}
