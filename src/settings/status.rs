//! Keeps the command `tracing-vulkan` informed of this process.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::count::FrameCount;
use super::protocol::{STATUS, Status};
use crate::model::{Ending, Health};

/// The process's [`Status`], and its file.
pub(super) struct StatusFile {
    /// The command's private directory, and this process's own in it.
    pub run: PathBuf,
    pub directory: PathBuf,
    /// Whether warnings reach the standard error anyway.
    pub is_layer: bool,
    /// What the file holds.
    pub status: Mutex<Status>,
    pub _lock: File,
}

impl StatusFile {
    pub(super) fn update(&self, change: impl FnOnce(&mut Status)) {
        let mut status = self.status.lock();
        let before = status.clone();
        change(&mut status);
        if *status != before {
            // The command may be gone, and the results are still written.
            let _ = write(&self.directory, &status);
        }
    }

    pub(super) fn show(&self, count: FrameCount, gpu_seconds: Option<f64>, health: &Health) {
        let losses = (health.losses()).map(|(reason, count)| {
            format!(
                "{count} zones were lost because {reason}; {}",
                reason.remedy()
            )
        });
        let notices = health.notices().iter().filter(|_| !self.is_layer);
        let ending = match count.ending.0 {
            Ending::Partial => None,
            Ending::Submits(1) => Some("each submit"),
            Ending::Submits(_) => Some("a given number of submits"),
            Ending::Present => Some("each present"),
            Ending::Marked => Some("the program's frame boundaries"),
            Ending::Explicit => Some("the program's calls of `end_frame`"),
        };
        self.update(|status| {
            status.has_device = !health.devices().is_empty();
            status.has_work = gpu_seconds.is_some() || health.lost_zones() > 0;
            status.gpu_seconds = gpu_seconds.unwrap_or_default();
            status.frames = count.frames;
            status.frames_end_at = ending.map(str::to_owned);
            status.warnings = losses.chain(notices.map(ToString::to_string)).collect();
        });
    }
}

/// Unlike the results, this need not outlast a power cut, and so does not wait for the disk.
fn write(directory: &Path, status: &Status) -> std::io::Result<()> {
    let next = directory.join("next.json");
    fs::write(&next, serde_json::to_vec(status)?)?;
    crate::files::rename(&next, &directory.join(STATUS))
}
