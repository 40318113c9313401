//! Tables, benchmarks, hitch captures and Perfetto traces, from a real device to their files.

#![cfg(feature = "reports")]

mod baseline;
mod benchmark;
mod env;
mod exact;
mod files;
mod gate;
mod hitch;
mod perfetto;
mod stutter;
mod table;

use std::process::Command;

use testkit::PATIENCE;
use testkit::rig::Rig;
use tracing_vulkan::Builder;

/// A name that every format has to escape.
const ODD_NAME: &str = "=\"影\",\n/ظل\\";

/// Ends frame 0 at once, so that a slow machine never gets a partial frame from the clock.
fn paced(builder: Builder) -> Rig {
    let rig = Rig::with(builder.stall_timeout(PATIENCE).flush_timeout(PATIENCE));
    rig.profiler().end_frame();
    rig
}

/// Records, runs and ends one frame.
fn frame(rig: &Rig, body: impl FnOnce(ash::vk::CommandBuffer)) {
    rig.render(body);
    rig.profiler().end_frame();
}

/// Runs the current test again in a process of its own, with `TRACING_VULKAN` set.
fn again_with(settings: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current().name().unwrap().to_owned();
    command.args([&test, "--exact", "--nocapture"]);
    command.env("TRACING_VULKAN", settings).env(CHILD, "1");
    command
}

#[track_caller]
fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
}

const CHILD: &str = "REPORTS_TEST_CHILD";

fn is_child() -> bool {
    std::env::var_os(CHILD).is_some()
}
