//! Files that are written in one piece, and the cells of those that are spreadsheets.

use std::borrow::Cow;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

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
    let mut file = AtomicWriteFile::open(&path)?;
    file.write_all(text)?;
    file.commit()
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
