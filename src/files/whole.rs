//! Files that are written in one piece, and the cells of those that are spreadsheets.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use crate::model::Error;

/// Writes a whole file, so that a failure leaves the old one as it was.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    write_atomically(path, contents.as_ref()).map_err(|source| Error::Io {
        action: format!("write {}", path.display()),
        source,
    })
}

fn write_atomically(path: &Path, text: &[u8]) -> io::Result<()> {
    // An atomic write ends in a rename, which would replace a device or a pipe with a file.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, text);
    }
    // The rename would replace a link too, so it is aimed at the file behind the link.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    write_and_rename(&path, text)
}

#[cfg(not(windows))]
fn write_and_rename(path: &Path, text: &[u8]) -> io::Result<()> {
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(text)?;
    file.commit()
}

/// `AtomicWriteFile` tries its rename only once, and leaves its file behind if that fails.
#[cfg(windows)]
fn write_and_rename(path: &Path, text: &[u8]) -> io::Result<()> {
    let stem = path.with_added_extension("tmp");
    let (mut file, suffix) = super::create_beside(&stem)?;
    let unfinished = super::with_suffix(&stem, &suffix);
    let written = file.write_all(text).and_then(|()| file.sync_all());
    drop(file);
    (written.and_then(|()| rename(&unfinished, path))).inspect_err(|_| {
        // The first error says why.
        let _ = fs::remove_file(&unfinished);
    })
}

/// Gives a file the place of another, or a new one.
///
/// Windows refuses that while a reader has either open, as a virus scanner does with each new file.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    const TRIES: usize = 200;
    const PAUSE: Duration = Duration::from_millis(5);
    const ACCESS_DENIED_OR_SHARING_VIOLATION: [Option<i32>; 2] = [Some(5), Some(32)];

    for _ in (1..TRIES).take_while(|_| cfg!(windows)) {
        match fs::rename(from, to) {
            Err(error) if ACCESS_DENIED_OR_SHARING_VIOLATION.contains(&error.raw_os_error()) => {
                std::thread::sleep(PAUSE);
            }
            ended => return ended,
        }
    }
    fs::rename(from, to)
}

/// Keeps a spreadsheet from running a name as a formula. Dropping one leading `'` undoes it.
pub(crate) fn as_text(cell: &str) -> Cow<'_, str> {
    let formula = cell.trim_start().starts_with(['=', '+', '-', '@']);
    if formula || cell.starts_with(['\t', '\r', '\n', '\'']) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}
