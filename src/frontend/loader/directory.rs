//! The directory from which the loader reads the layer. Only this user can change it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const PREFIX: &str = "tracing-vulkan-layer-";
/// Its process holds a lock on this file, and has written to it once it does.
const LOCK: &str = "lock";

/// Dropping it removes it.
pub(crate) struct Directory {
    _lock: File,
    root: TempDir,
}

impl Directory {
    /// Creates one in `parent`, and removes those that killed processes have left there.
    pub(crate) fn create(parent: &Path) -> io::Result<Self> {
        let parent = std::path::absolute(parent)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        let parent = {
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            require_safe(parent.canonicalize()?)?
        };
        let root = builder.prefix(PREFIX).tempdir_in(&parent)?;
        let mut lock = File::create_new(root.path().join(LOCK))?;
        // On a file system without locks, the directory never counts as left.
        if lock.try_lock().is_ok() {
            write!(lock, "{}", std::process::id())?;
        }
        for entry in parent.read_dir().into_iter().flatten().flatten() {
            if entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(PREFIX.as_bytes())
                && is_abandoned(&entry.path(), root.path())
            {
                // The next process will try again.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Ok(Self { _lock: lock, root })
    }

    /// Windows cannot delete a library that is loaded, so there the next process removes the rest.
    pub(super) fn remove(self, manifest: &Path) {
        if cfg!(windows) {
            let _ = fs::remove_file(self.path().join(manifest));
            std::mem::forget(self);
        }
    }

    pub(crate) fn path(&self) -> &Path {
        self.root.path()
    }

    /// A path to it that no child process can follow, where the system has one.
    pub(super) fn private_path(&self) -> PathBuf {
        let own = |id| Path::new("/proc/self/task").join(id).join("root");
        (fs::read_link("/proc/self")
            .ok()
            .zip(self.path().strip_prefix("/").ok()))
        .map(|(id, path)| own(id).join(path))
        .filter(|path| path.is_dir())
        .unwrap_or_else(|| self.path().to_owned())
    }
}

/// Whether it is a directory like `own`, and of the same user, whose process has ended.
fn is_abandoned(directory: &Path, own: &Path) -> bool {
    #[cfg(unix)]
    let identity =
        |found: fs::Metadata| (found.is_dir(), std::os::unix::fs::MetadataExt::uid(&found));
    #[cfg(not(unix))]
    let identity = |found: fs::Metadata| found.is_dir();
    let [this, own] = [directory, own].map(|path| path.symlink_metadata().ok().map(identity));
    let is_unused =
        |lock: File| lock.metadata().is_ok_and(|it| it.len() > 0) && lock.try_lock().is_ok();
    this == own && File::open(directory.join(LOCK)).is_ok_and(is_unused)
}

/// Whoever can rename a directory above ours can put their own library in our place.
#[cfg(unix)]
fn require_safe(parent: PathBuf) -> io::Result<PathBuf> {
    use std::os::unix::fs::MetadataExt;

    const STICKY: u32 = 0o1000;
    // SAFETY: these calls cannot fail.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    // In a container, the system's directories may belong to a user with no number there.
    let system = Path::new("/").metadata()?.uid();
    for directory in parent.ancestors() {
        let found = directory.metadata()?;
        // Many systems give each user a group of their own, which may write their directories.
        let others = if (found.gid(), group) == (user, user) {
            0o002
        } else {
            0o022
        };
        if ![0, system, user].contains(&found.uid())
            || (found.mode() & others != 0 && found.mode() & STICKY == 0)
        {
            let cause = format!("other users can change {}", directory.display());
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
        }
    }
    Ok(parent)
}
