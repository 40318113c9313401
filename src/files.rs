//! What benchmarks and reports share in writing their files.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use crate::model::Error;

/// Writes a whole file, so that a failure leaves the old one as it was.
pub(crate) fn replace(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    write_and_rename(path, contents.as_ref()).map_err(|source| Error::Io {
        action: format!("write {}", path.display()),
        source,
    })
}

fn write_and_rename(path: &Path, text: &[u8]) -> io::Result<()> {
    // A rename would replace a device, a pipe or a link, where the text should go through it.
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, text);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    if let Some(directory) = path.parent() {
        fs::create_dir_all(directory)?;
    }
    let draft = path.with_added_extension(format!("{}.tmp", std::process::id()));
    fs::write(&draft, text)
        .and_then(|()| fs::rename(&draft, &path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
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
