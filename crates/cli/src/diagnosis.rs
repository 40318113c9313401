//! Why a program gave no results.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use object::{Architecture, Object, ReadCache};
use tracing_vulkan::command::{RunDirectory, TEMPORARY_VARIABLE};

use crate::process::Process;

/// What was seen of a program that has not reached the layer.
#[derive(Clone, Copy, Default)]
pub struct Sightings {
    has_vulkan: bool,
}

impl Sightings {
    /// Only Linux has that file.
    pub fn look_at(&mut self, process: u32) {
        let maps = || fs::read_to_string(format!("/proc/{process}/maps")).unwrap_or_default();
        self.has_vulkan = self.has_vulkan || maps().contains("/libvulkan");
    }
}

pub fn not_started(program: &OsStr, error: &io::Error) -> String {
    let path = Path::new(program);
    other_architecture(program).unwrap_or_else(|| match error.kind() {
        io::ErrorKind::NotFound if which::which(program).is_ok() => {
            "its interpreter is missing; check its first line, and its line ends".to_owned()
        }
        io::ErrorKind::NotFound if path.is_file() => {
            format!("it is not on the PATH; write `./{}`", path.display())
        }
        io::ErrorKind::NotFound => "there is no such program; check its name or path".to_owned(),
        _ => format!("{error}; check that it is a program, and may be executed"),
    })
}

/// `idle` are the processes that created an instance.
pub fn no_work(program: &OsStr, idle: &[Process], seen: Sightings, run: &RunDirectory) -> String {
    if let Some(process) = idle.iter().max_by_key(|it| it.status.has_device) {
        return match process.status.has_device {
            true => format!("{} finished no GPU work before it ended", process.name()),
            false => format!("{} used Vulkan, but created no device", process.name()),
        };
    }
    let known =
        (other_architecture(program).or_else(|| privileged(program))).or_else(|| layer_fault(run));
    known.unwrap_or_else(|| {
        let program = program.display();
        match seen.has_vulkan {
            true => format!(
                "`{program}` loaded Vulkan, but created no instance under the layer; either no \
                 driver works (run `tracing-vulkan doctor`), or it ignores the layer, as when it \
                 changes its environment or opens the driver itself"
            ),
            false => format!(
                "`{program}` never used Vulkan, or it ignores the layer; choose its Vulkan \
                 backend, run `tracing-vulkan doctor`, and if it is a launcher, check that it keeps \
                 the environment and waits for its program, and that this has the command's architecture and no sandbox"
            ),
        }
    })
}

/// What keeps the layer out of every program.
pub fn layer_fault(run: &RunDirectory) -> Option<String> {
    let filters = std::env::var("VK_LOADER_LAYERS_DISABLE").unwrap_or_default();
    let is_filtered =
        (filters.split(',')).any(|it| ["*", "**", "~all~", "~implicit~"].contains(&it));
    let switches = [
        (
            "TRACING_VULKAN_NO_LAYER",
            std::env::var_os("TRACING_VULKAN_NO_LAYER").is_some(),
        ),
        ("VK_LOADER_LAYERS_DISABLE", is_filtered),
    ];
    if let Some((name, _)) = switches.into_iter().find(|switch| switch.1) {
        return Some(format!(
            "`{name}` has the loader ignore the layer; unset it"
        ));
    }
    // SAFETY: the library is our own, and starts nothing until the loader calls it.
    let error = unsafe { libloading::Library::new(&run.library) }.err()?;
    Some(format!(
        "the layer cannot be loaded ({error}); set `{TEMPORARY_VARIABLE}` to a directory in which \
         programs may run"
    ))
}

fn architecture(path: &Path) -> Option<Architecture> {
    let file = ReadCache::new(File::open(path).ok()?);
    Some(object::File::parse(&file).ok()?.architecture())
}

fn other_architecture(program: &OsStr) -> Option<String> {
    let theirs = architecture(&which::which(program).ok()?)?;
    let own = architecture(&std::env::current_exe().ok()?)?;
    (theirs != own).then(|| {
        format!(
            "the program's architecture is {theirs:?}, and the layer's {own:?}; install the command \
             for the program's, with `cargo install --target`"
        )
    })
}

#[cfg(unix)]
fn privileged(program: &OsStr) -> Option<String> {
    use std::os::unix::fs::MetadataExt;

    const SET_ID: u32 = 0o6000;
    let mode = which::which(program).ok()?.metadata().ok()?.mode();
    (mode & SET_ID != 0).then(|| {
        "the program is set-user-ID or set-group-ID, so the loader ignores the layer; run a copy \
         without that"
            .to_owned()
    })
}

#[cfg(windows)]
fn privileged(_: &OsStr) -> Option<String> {
    #[link(name = "shell32")]
    unsafe extern "system" {
        safe fn IsUserAnAdmin() -> i32;
    }

    (IsUserAnAdmin() != 0).then(|| {
        "the command is elevated, and so is the program, whose loader then ignores the layer; run \
         it from a terminal that was not started as an administrator"
            .to_owned()
    })
}
