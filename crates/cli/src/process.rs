//! A process that has used Vulkan under the layer, and its files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tracing_vulkan::command::{LOCK, PROCESSES, STATUS, Status};

pub const BASELINE: &str = "baseline.json";
pub const SUMMARY: &str = "summary.txt";
pub const FRAMES: &str = "frames.csv";
pub const PAGE: &str = "report.html";
pub const COMPARISON: &str = "comparison.txt";
/// What a process writes even if it has measured nothing.
const EMPTY_FILES: [&str; 8] = [
    "report.csv",
    "report.json",
    BASELINE,
    SUMMARY,
    PAGE,
    COMPARISON,
    FRAMES,
    "trace.json",
];

pub struct Process {
    pub status: Status,
    pub is_running: bool,
    /// Its part of the private directory.
    pub private: PathBuf,
    /// Where its results are.
    pub out: PathBuf,
}

impl Process {
    /// All so far, with the one that has had the most GPU time first.
    pub fn all(run: &Path, out: &Path) -> Vec<Self> {
        let read = |entry: fs::DirEntry| {
            let private = entry.path();
            // Testing the lock before it has a status could keep the process from taking it.
            private.join(STATUS).metadata().ok()?;
            let lock = File::open(private.join(LOCK)).ok()?.try_lock();
            let status: Status =
                serde_json::from_slice(&fs::read(private.join(STATUS)).ok()?).ok()?;
            // A forked child keeps the lock after its parent has ended.
            let is_locked = matches!(lock, Err(fs::TryLockError::WouldBlock));
            Some(Self {
                is_running: is_locked && crate::signals::exists(status.id),
                status,
                out: out.join(entry.file_name()),
                private,
            })
        };
        let entries = run.join(PROCESSES).read_dir().into_iter().flatten();
        let mut all = Vec::from_iter(entries.flatten().filter_map(read));
        all.sort_by(|a, b| b.status.gpu_seconds.total_cmp(&a.status.gpu_seconds));
        all
    }

    pub fn name(&self) -> String {
        format!("{} (process {})", self.status.program, self.status.id)
    }

    /// Moves its files up, into the directory that the user named.
    pub fn move_results_to(&mut self, out: &Path) -> Result<()> {
        move_contents(&self.out, out).with_context(|| {
            let (from, to) = (self.out.display(), out.display());
            format!("cannot move the results from {from} to {to}")
        })?;
        self.out = out.to_owned();
        Ok(())
    }

    /// A crash report stays, and so does its directory.
    pub fn remove_empty_results(&self) {
        for name in EMPTY_FILES {
            let _ = fs::remove_file(self.out.join(name));
        }
        let _ = fs::remove_dir(&self.out);
    }
}

/// A directory cannot be renamed onto one that has files, so those are merged.
fn move_contents(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in from.read_dir()? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        match entry.file_type()?.is_dir() && target.is_dir() {
            true => move_contents(&entry.path(), &target)?,
            false => fs::rename(entry.path(), target)?,
        }
    }
    fs::remove_dir(from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_in_a_subdirectory_replace_those_of_an_earlier_run() {
        let out = tempfile::tempdir().unwrap();
        for run in ["first", "second"] {
            let mut process = Process {
                status: Status::default(),
                is_running: false,
                private: PathBuf::new(),
                out: out.path().join(run),
            };
            fs::create_dir_all(process.out.join("traces")).unwrap();
            fs::write(process.out.join("traces/trace.json"), run).unwrap();
            process.move_results_to(out.path()).unwrap();
            let moved = fs::read_to_string(out.path().join("traces/trace.json"));
            assert_eq!(moved.unwrap(), run);
            assert!(!out.path().join(run).exists());
        }
    }
}
