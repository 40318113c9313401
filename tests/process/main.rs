//! `Profiler::watch_process`, under the system's loader. Each story has a process of its own, as the
//! call changes the environment.

#![cfg(all(feature = "watch-process", any(target_os = "linux", windows)))]

mod files;
#[cfg(unix)]
mod layers;
mod refusals;

use std::path::Path;
use std::process::{Command, Output};

use ash::vk::Handle;
use testkit::Capture;
use testkit::rig::{Config, Gpu, Usage, load, tree};
use tracing::info_span;
use tracing_vulkan::GpuLayer;

const CHILD: &str = "PROCESS_TEST_ROLE";
const TEMPORARY: &str = if cfg!(windows) { "TMP" } else { "TMPDIR" };

/// What the test's parent part has asked of this process.
fn role() -> Option<String> {
    std::env::var(CHILD).ok()
}

/// Runs the current test again, with its temporary files in `temporary`.
fn again(role: &str, temporary: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current().name().unwrap().to_owned();
    command.args([&test, "--exact", "--nocapture"]);
    command.env(CHILD, role).env(TEMPORARY, temporary);
    command
}

#[track_caller]
fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
}

/// Runs a story in a new process, which must leave no file that it can remove.
fn alone(story: impl FnOnce()) {
    if role().is_some() {
        return story();
    }
    let temporary = tempfile::TempDir::with_prefix("témp 一時").unwrap();
    succeed(&mut again("story", temporary.path()));
    // Windows cannot delete the library, which is loaded, but no loader may find it.
    let left = Vec::from_iter(temporary.path().read_dir().unwrap().flatten());
    assert_eq!(left.len(), usize::from(cfg!(windows)));
    for directory in left {
        let files = directory.path().join("vulkan/implicit_layer.d").read_dir();
        let names = Vec::from_iter(files.unwrap().map(|file| file.unwrap().file_name()));
        assert_eq!(names, ["tracing_vulkan.dll"]);
    }
}

fn watch_process(capture: &Capture) -> Result<(), tracing_vulkan::Error> {
    // SAFETY: a story's process has one test.
    unsafe { capture.profiler.watch_process() }
}

fn watching() -> Capture {
    let capture = Capture::new(GpuLayer::builder());
    watch_process(&capture).unwrap();
    capture.profiler.end_frame();
    capture
}

/// A device from the loader itself.
fn plain_gpu() -> Gpu {
    Gpu::new(load(), &Config::default())
}

/// Runs a zone twice, which takes command buffers of the profiler's own. Returns the frame's tree.
fn render(gpu: &Gpu, capture: &Capture) -> String {
    let cmd = gpu.record_for(gpu.queue(), Usage::Reusable, |cmd| {
        info_span!("pass", gpu = cmd.as_raw()).in_scope(|| gpu.work(cmd));
    });
    gpu.run(&[cmd]);
    gpu.run(&[cmd]);
    tree(&capture.frame())
}

#[test]
fn instances_and_devices_from_any_entry_are_watched_as_they_come_and_go() {
    alone(|| {
        let capture = watching();
        let mut gpus = vec![plain_gpu()];
        for _ in 0..3 {
            // SAFETY: the system's loader is trusted.
            let entry = unsafe { ash::Entry::load() }.unwrap();
            gpus.push(Gpu::new(entry, &Config::bare(ash::vk::API_VERSION_1_0)));
            gpus.push(plain_gpu());
            gpus.remove(0);
            for gpu in &gpus {
                assert_eq!(render(gpu, &capture), "pass,pass");
            }
            gpus.remove(0);
        }
        capture.assert_no_loss();
        let health = capture.profiler.health();
        assert!(
            health
                .devices()
                .iter()
                .any(|it| it.host_query_reset() && it.calibrated_timestamps())
        );
    });
}

#[test]
fn a_watched_entry_of_the_same_profiler_is_wrapped_once_and_sees_other_entries_commands() {
    alone(|| {
        let capture = watching();
        let gpu = Gpu::new(capture.watch(load()), &Config::default());
        // SAFETY: the instance and the device are alive.
        let other = unsafe {
            let instance = ash::Instance::load(load().static_fn(), gpu.instance.handle());
            ash::Device::load(instance.fp_v1_0(), gpu.device.handle())
        };
        let buffer = gpu.buffer(64);
        capture.frame();
        gpu.render(|cmd| {
            let _span = info_span!("library", gpu = true).entered();
            gpu.work(cmd);
            // SAFETY: the command buffer is recording, and the buffer has that size.
            unsafe { other.cmd_fill_buffer(cmd, buffer.handle, 0, 64, 0) };
        });
        let frame = capture.frame();
        assert_eq!(
            Vec::from_iter(frame.zones().map(|zone| zone.work().copies())),
            [2]
        );
    });
}

#[test]
fn the_last_caller_gets_new_instances_but_not_those_of_another_profilers_entry() {
    alone(|| {
        let first = watching();
        let kept = plain_gpu();
        assert_eq!(render(&kept, &first), "pass,pass");
        let second = watching();
        assert_eq!(render(&plain_gpu(), &second), "pass,pass");
        let third = Capture::new(GpuLayer::builder());
        third.profiler.end_frame();
        let gpu = Gpu::new(third.watch(load()), &Config::default());
        assert_eq!(render(&gpu, &third), "pass,pass");
        assert_eq!(second.frame().busy_queues().count(), 0);
    });
}
