//! Keeps the command `tracing-vulkan` informed of this process.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::protocol::{STATUS, Status};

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
}

/// Unlike the results, this need not outlast a power cut, and so does not wait for the disk.
fn write(directory: &Path, status: &Status) -> std::io::Result<()> {
    let next = directory.join("next.json");
    fs::write(&next, serde_json::to_vec(status)?)?;
    crate::files::rename(&next, &directory.join(STATUS))
}
