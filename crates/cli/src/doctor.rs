//! `tracing-vulkan doctor`.

use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use ash::vk;
use tracing_vulkan::command::{self, LAYER, RunDirectory};
use tracing_vulkan::{GpuLayer, NoticeKind};

use crate::terminal::Terminal;
use crate::{FAILED, diagnosis};

/// The viewer for the `tracy-client-sys` in the layer's lock file.
const TRACY_VIEWER: &str = "0.15.0";

pub fn doctor() -> Result<i32> {
    let terminal = Terminal::stdout();
    terminal.heading("Tracy");
    terminal.text(&format!(
        "  `run --tracy` needs viewer {TRACY_VIEWER}, on localhost"
    ));

    // SAFETY: the system's loader is trusted.
    let entry = unsafe { ash::Entry::load() }.context(
        "there is no Vulkan loader; install your GPU's driver, or the package libvulkan1",
    )?;
    // SAFETY: these calls have no preconditions.
    let (version, layers) = unsafe {
        let version = entry.try_enumerate_instance_version()?;
        (version, entry.enumerate_instance_layer_properties()?)
    };
    let version = version.unwrap_or(vk::API_VERSION_1_0);
    terminal.heading(&format!("Loader {}", version_text(version)));
    let layers = layers.iter().filter_map(|layer| {
        let name = layer.layer_name_as_c_str().ok()?.to_string_lossy();
        Some(format!("{name} {}", version_text(layer.spec_version)))
    });
    terminal.text(&format!("  layers: {}", or_none(layers.collect())));
    let fault = layer_fault();
    match &fault {
        None => terminal.text("  it takes the profiler's layer"),
        Some(fault) => terminal.bad(&format!("  it does not take the profiler's layer: {fault}")),
    }

    let count = with_devices(&entry, version, |_, devices| Ok(devices.len())).unwrap_or(0);
    let mut has_timestamps = false;
    for index in 0..count {
        match describe_device(&terminal, &entry, version, index) {
            Ok(can_time) => has_timestamps |= can_time,
            Err(error) => terminal.bad(&format!("Device {index} cannot be used: {error:#}")),
        }
    }
    if !has_timestamps {
        terminal
            .bad("No device can be timed; install your GPU's Vulkan driver, or Mesa's lavapipe.");
    }
    Ok(if has_timestamps && fault.is_none() {
        0
    } else {
        FAILED.into()
    })
}

fn version_text(version: u32) -> String {
    let parts = [
        vk::api_version_major,
        vk::api_version_minor,
        vk::api_version_patch,
    ];
    parts.map(|part| part(version).to_string()).join(".")
}

fn or_none(names: Vec<String>) -> String {
    Some(names.join(", "))
        .filter(|it| !it.is_empty())
        .unwrap_or("none".to_owned())
}

/// The loader reads the environment, so a second process asks it.
fn layer_fault() -> Option<String> {
    let run = match RunDirectory::create(crate::LIBRARY) {
        Ok(run) => run,
        Err(error) => return Some(error.to_string()),
    };
    diagnosis::layer_fault(&run).or_else(|| {
        let asked = std::env::current_exe().and_then(|own| {
            let mut command = Command::new(own);
            command
                .arg("find-layer")
                .envs(run.variables.iter().cloned());
            command.stderr(Stdio::null()).status()
        });
        let why = "it is too old, or this process is privileged; update it, or run as a user";
        (!asked.is_ok_and(|status| status.success())).then(|| why.to_owned())
    })
}

/// The second process of [`layer_fault`].
pub fn find_layer() -> Result<i32> {
    // SAFETY: the system's loader is trusted, and the call has no preconditions.
    let layers = unsafe { ash::Entry::load()?.enumerate_instance_layer_properties() }?;
    let mut names = layers.iter().flat_map(|layer| layer.layer_name_as_c_str());
    Ok((!names.any(|name| name.to_bytes() == LAYER.as_bytes())).into())
}

fn with_devices<T>(
    entry: &ash::Entry,
    version: u32,
    work: impl FnOnce(&ash::Instance, &[vk::PhysicalDevice]) -> Result<T>,
) -> Result<T> {
    let application = vk::ApplicationInfo::default().api_version(version);
    let mut info = vk::InstanceCreateInfo::default().application_info(&application);
    let portability = [ash::khr::portability_enumeration::NAME.as_ptr()];
    if cfg!(target_vendor = "apple") {
        info = info.enabled_extension_names(&portability);
        info = info.flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
    }
    // SAFETY: the info is valid, and `work` destroys what it creates.
    unsafe {
        let instance = entry.create_instance(&info, None)?;
        let devices = instance.enumerate_physical_devices();
        let result = (devices.map_err(Into::into)).and_then(|devices| work(&instance, &devices));
        instance.destroy_instance(None);
        result
    }
}

/// Asks a profiler of its own. Returns whether the device has timestamps.
fn describe_device(
    terminal: &Terminal,
    entry: &ash::Entry,
    version: u32,
    index: usize,
) -> Result<bool> {
    let (_layer, profiler) = GpuLayer::builder().performance_queries(true).build();
    // SAFETY: no command buffer is recorded.
    let watched = unsafe { profiler.watch(entry.clone()) };
    let counters = with_devices(&watched, version, |instance, devices| {
        let queue = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queue);
        let physical = *devices.get(index).context("it is gone")?;
        // SAFETY: every device has a first queue family, and nothing is created from this one.
        unsafe {
            let device = instance.create_device(physical, &info, None)?;
            let counters = command::counters(&profiler);
            device.destroy_device(None);
            Ok(counters)
        }
    })?;
    let health = profiler.health();
    let device = health
        .devices()
        .first()
        .with_context(|| health.to_string())?;
    terminal.heading(&format!("Device {index}: {}", device.name()));
    terminal.text(&format!("  driver: {}", device.driver()));
    let bits = Vec::from_iter(device.timestamp_bits().iter().map(u32::to_string));
    terminal.text(&format!(
        "  timestamps: {} ns a tick; valid bits by queue family: {}",
        device.timestamp_period(),
        bits.join(", ")
    ));
    for (has, what, otherwise) in [
        (
            device.calibrated_timestamps(),
            "calibrated timestamps",
            "zones are placed by estimate",
        ),
        (
            device.host_query_reset(),
            "host query reset",
            "each submit gains a command buffer",
        ),
        (
            device.timeline_semaphores(),
            "timeline semaphores",
            "each submit gains a fence",
        ),
        (
            device.pipeline_statistics(),
            "pipeline statistics",
            "studies count no invocations",
        ),
    ] {
        let answer = if has {
            "yes".to_owned()
        } else {
            format!("no, so {otherwise}")
        };
        terminal.text(&format!("  {what}: {answer}"));
    }
    terminal.text(&match counters {
        Ok(count) => format!("  hardware counters: {count}"),
        Err(why) => format!("  hardware counters: none, as {why}"),
    });
    let notices = health
        .notices()
        .iter()
        .filter(|it| it.kind() != NoticeKind::UnknownCommand);
    let faults = command::limits(device).iter().map(ToString::to_string);
    for fault in notices.map(ToString::to_string).chain(faults) {
        terminal.text(&format!("  known fault: {fault}"));
    }
    Ok(device.timestamp_bits().iter().any(|&bits| bits > 0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_viewer_is_the_one_that_the_manual_gives_for_the_layers_client() {
        let mut lock = include_str!("../../layer/Cargo.lock").lines();
        lock.find(|&line| line == "name = \"tracy-client-sys\"");
        let client = lock.next().unwrap().split('"').nth(1).unwrap();
        let mut manual = include_str!("../../../docs/tracy.md").lines();
        let row = manual.find(|line| line.ends_with(&format!("| {client} |")));
        assert!(
            row.unwrap()
                .starts_with(&format!("| {} |", super::TRACY_VIEWER))
        );
    }
}
