//! Crash breadcrumbs. Only the scripted driver ever hangs or is lost; `live` uses the real one.

mod calls;
mod delivery;
mod live;
mod marks;
mod random;
mod runs;
mod studies;
mod watchdog;

use std::sync::{Arc, Mutex};

use ash::vk::{self, CommandBufferUsageFlags as Usage};
use testkit::scripted::{App, Commands, Gpu};
use tracing_vulkan::GpuLayer;
use tracing_vulkan::crash::{Breadcrumbs, Mechanism, QueueReport, Report, State};

const ONCE: Usage = Usage::ONE_TIME_SUBMIT;
const LOST: vk::Result = vk::Result::ERROR_DEVICE_LOST;
const MECHANISMS: [Mechanism; 3] = [
    Mechanism::BufferMarkers,
    Mechanism::Checkpoints,
    Mechanism::Fills,
];

/// A GPU whose best mechanism is this one.
fn gpu_with(mechanism: Mechanism) -> Gpu {
    match mechanism {
        Mechanism::BufferMarkers => Gpu::default().with(ash::amd::buffer_marker::NAME),
        Mechanism::Checkpoints => Gpu::default().with(ash::nv::device_diagnostic_checkpoints::NAME),
        _ => Gpu::default(),
    }
}

fn app_on(gpu: Gpu, breadcrumbs: Breadcrumbs) -> App {
    App::with(gpu, GpuLayer::builder().breadcrumbs(breadcrumbs), |_| {})
}

fn app(mechanism: Mechanism) -> App {
    app_on(gpu_with(mechanism), Breadcrumbs::new())
}

/// Records a frame that hangs, whose outline is [`DOOMED`].
fn doomed(cmd: Commands) {
    let _frame = cmd.enter("frame");
    cmd.zone("shadow", 10);
    cmd.enter("light").in_scope(|| cmd.hang());
    cmd.zone("post", 10);
}

const DOOMED: &str = ">[>frame(+shadow >light -post)]";

/// Loses the device once its first queue hangs, and returns the report.
#[track_caller]
fn crash(app: &App) -> Report {
    app.driver.wait_for_hang(app.queue(0, 0));
    app.driver.lose_devices();
    assert_eq!(app.wait_idle(), Err(LOST));
    app.seen.profiler.crash_report().expect("a report")
}

/// The reports that a callback has been given.
#[derive(Clone, Default)]
struct Inbox(Arc<Mutex<Vec<Report>>>);

impl Inbox {
    fn listen(&self, breadcrumbs: Breadcrumbs) -> Breadcrumbs {
        let inbox = self.clone();
        breadcrumbs.on_report(move |report| inbox.0.lock().unwrap().push(report.clone()))
    }

    fn reports(&self) -> Vec<Report> {
        self.0.lock().unwrap().clone()
    }

    #[track_caller]
    fn wait_for(&self, count: usize) -> Report {
        testkit::wait_until("a report comes", || self.reports().len() >= count);
        self.reports().remove(count - 1)
    }
}

/// A report on one line, with `|` between queues and each submission in brackets.
///
/// `+` is finished, `>` running, `-` not started and `?` unknown. `~` follows a widened zone.
fn outline(report: &Report) -> String {
    Vec::from_iter(report.queues().iter().map(queue_outline)).join(" | ")
}

fn queue_outline(queue: &QueueReport) -> String {
    let sign = |state| match state {
        State::Finished => '+',
        State::Running => '>',
        State::NotStarted => '-',
        _ => '?',
    };
    let submissions = queue.submissions().iter().map(|submission| {
        let (mut text, mut depth) = (String::new(), 0);
        for zone in submission.zones() {
            if zone.depth() > depth {
                text += "(";
            } else if !text.is_empty() {
                text += &(")".repeat(depth - zone.depth()) + " ");
            }
            let widened = if zone.is_widened() { "~" } else { "" };
            text += &format!("{}{}{widened}", sign(zone.state()), zone.name());
            depth = zone.depth();
        }
        format!("{}[{text}{}]", sign(submission.state()), ")".repeat(depth))
    });
    Vec::from_iter(submissions).join(" ")
}
