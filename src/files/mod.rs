//! What all outputs share in choosing and writing their files.

#[cfg(feature = "reports")]
mod whole;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

#[cfg(feature = "reports")]
pub(crate) use whole::{as_text, rename, replace};

/// What `path` means now, so that a later change of the working directory does not move it.
///
/// If there is no working directory, the path stays as it is, and writing to it gives the error.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.to_owned())
}

/// Creates a file that did not exist, at `path` with this process's id before the extension.
/// Also returns what was put there, such as `-4711`.
pub(crate) fn create_beside(path: &Path) -> io::Result<(File, String)> {
    let id = std::process::id();
    let (mut suffix, mut number) = (format!("-{id}"), 1);
    loop {
        match File::create_new(with_suffix(path, &suffix)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            created => return Ok((created?, suffix)),
        }
        suffix = format!("-{id}-{number}");
    }
}

/// Puts `suffix` before the path's extension.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(suffix);
    (path.with_file_name(name)).with_added_extension(path.extension().unwrap_or_default())
}

/// A file with no name, which is gone once it is closed. It proves that `directory` can be written.
pub(crate) fn scratch_file(directory: &Path) -> io::Result<File> {
    let path = directory.join(".tracing-vulkan");
    let (file, suffix) = create_beside(&path)?;
    fs::remove_file(with_suffix(&path, &suffix))?;
    Ok(file)
}

/// Finds out whether the file could be appended to, or else be created with its directories.
pub(crate) fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() || found.is_dir() => {
            File::options().append(true).open(path).map(drop)
        }
        // Opening a pipe would wait for its reader.
        Ok(_) => Ok(()),
        Err(_) => {
            let directory = path.ancestors().find(|above| above.exists());
            scratch_file(directory.unwrap_or(path)).map(drop)
        }
    }
}
