//! Frames reach the sinks, or their loss is told: past each bound on memory, while something
//! blocks, on each way out of a process, and after a fork.

mod blocked;
mod bytes;
mod exits;
#[cfg(unix)]
mod fork;

use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

use ash::vk::CommandBufferUsageFlags as Usage;
use testkit::heap::Counting;
use testkit::scripted::{App, Commands, Context, Driver, Gpu};
use testkit::wait_for;
use tracing::subscriber::DefaultGuard;
use tracing_subscriber::prelude::*;
use tracing_vulkan::{Builder, Frame, Profiler, Sink};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A time-out that a test never waits out, so that waiting for it shows as a hang.
const HOUR: Duration = Duration::from_secs(3600);

/// How a child process ended, and what it printed.
#[derive(Debug)]
struct Ended {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

/// Ends a child that hangs.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}

/// Runs the calling test again in a new process, where it runs `story` and gets `None`.
fn in_child(story: impl FnOnce()) -> Option<Ended> {
    const IN_CHILD: &str = "TRACING_VULKAN_TEST_CHILD";
    if std::env::var_os(IN_CHILD).is_some() {
        tracing_vulkan::testing::finish_at_any_exit();
        story();
        return None;
    }
    let files = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--nocapture"])
        .arg(std::thread::current().name().unwrap())
        .env(IN_CHILD, "1")
        .stdout(files[0].reopen().unwrap())
        .stderr(files[1].reopen().unwrap())
        .spawn();
    let mut child = Running(child.unwrap());
    let status = wait_for("the child's end", || child.0.try_wait().unwrap());
    let [stdout, stderr] = files.map(|file| std::fs::read_to_string(file).unwrap());
    Some(Ended {
        status,
        stdout,
        stderr,
    })
}

/// Runs `story` in a process of its own, where it must pass.
fn alone(story: impl FnOnce()) -> Option<Ended> {
    in_child(story).inspect(|child| {
        let passed = child.status.success() && child.stdout.contains(" 1 passed");
        assert!(passed, "{}\n{}{}", child.status, child.stdout, child.stderr);
    })
}

/// A program that logs to its standard output, and keeps no frames.
struct Program {
    context: Context,
    profiler: Profiler,
    driver: Driver,
    _subscriber: DefaultGuard,
}

impl Program {
    fn new(builder: Builder) -> Self {
        let (layer, profiler) = builder.build();
        let warnings =
            tracing_subscriber::fmt::layer().with_filter(tracing::level_filters::LevelFilter::WARN);
        let subscriber = tracing_subscriber::registry().with(layer).with(warnings);
        let gpu = Gpu {
            latency: Duration::ZERO,
            ..Gpu::default()
        };
        let driver = Driver::new(gpu.clone());
        // SAFETY: the context makes all its calls through this entry.
        let context = Context::new(&unsafe { profiler.watch(driver.entry()) }, &gpu);
        Self {
            context,
            profiler,
            driver,
            _subscriber: tracing::subscriber::set_default(subscriber),
        }
    }

    /// Runs frames of one zone each.
    fn frames(&self, count: usize) {
        for _ in 0..count {
            self.context.render(one_zone);
            self.profiler.end_frame();
        }
    }
}

fn one_zone(cmd: Commands) {
    cmd.enter("pass").in_scope(|| cmd.work(0, 0));
}

/// A sink that takes no frame until the sender is dropped.
fn gated(mut sink: impl FnMut(&Frame) + Send + 'static) -> (mpsc::Sender<()>, impl Sink) {
    let (open, gate) = mpsc::channel();
    let gated = move |frame: &Frame| {
        let _ = gate.recv();
        sink(frame);
    };
    (open, gated)
}

/// Ends a frame of one zone, and waits until the well-behaved sink has it.
fn deliver_frame(app: &App) {
    let index = app.seen.profiler.frame_index();
    app.render(one_zone);
    app.seen.profiler.end_frame();
    app.seen.wait_for_frame(|frame| frame.index() >= index);
}
