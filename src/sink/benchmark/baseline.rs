//! Baselines on disk.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::analysis::Summary;
use crate::error::Error;

/// Room for about 100,000 paths.
const MAX_BASELINE_MIB: u64 = 64;

impl Summary {
    /// Reads a baseline that this or an earlier version of the crate saved.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is damaged, is over 64 MiB or has a newer format.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let what = format!("the baseline {}", path.as_ref().display());
        let limit = MAX_BASELINE_MIB << 20;
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(|source| Error::Io {
                action: format!("read {what}"),
                source,
            })?;
        let parsed = if bytes.len() as u64 > limit {
            Err(format!(
                "it is over the limit of {MAX_BASELINE_MIB} MiB; check that it is the right file, \
                 or record it with a lower `Benchmark::max_paths`"
            ))
        } else {
            Self::parse(&bytes)
        };
        parsed.map_err(|cause| Error::Invalid { what, cause })
    }

    /// Writes the summary as a baseline, creating its directory.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An earlier file of that name is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        replace(path.as_ref(), self.to_json())
    }
}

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
