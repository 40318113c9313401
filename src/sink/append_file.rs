//! A file that grows while the program runs, and that its readers can open after every write.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use crate::model::Error;

/// What an [`AppendFile`] needs to know about one kind of file.
pub(super) struct FileFormat {
    /// What error messages call the file, as in "the trace".
    pub noun: &'static str,
    pub header: &'static str,
    /// Closes the file's syntax. Each append overwrites the trailer, and writes it again.
    pub trailer: &'static str,
    pub creates_directory: bool,
}

/// Appends whole records, and takes back a record that was only partly written, as on a full disk.
#[derive(Debug)]
pub(super) struct AppendFile {
    /// The format's noun and the path.
    description: String,
    file: File,
    trailer: &'static [u8],
    /// Where the last whole record ends. `None` for a pipe or a device, which can take nothing
    /// back and therefore gets no trailer.
    end: Option<u64>,
}

impl AppendFile {
    /// Replaces any file at `path` with one that holds the format's header and trailer.
    pub(super) fn create(path: &Path, format: &FileFormat) -> Result<Self, Error> {
        let description = format!("{} {}", format.noun, path.display());
        let open = || {
            if let Some(directory) = path.parent().filter(|_| format.creates_directory) {
                fs::create_dir_all(directory)?;
            }
            let file = File::create(path)?;
            Ok((file.metadata()?.is_file().then_some(0), file))
        };
        let (end, file) = open().map_err(|source| Error::Io {
            action: match format.creates_directory {
                true => format!("create {description}"),
                false => format!("create {description} (its directory must exist and be writable)"),
            },
            source,
        })?;
        let mut file = Self {
            description,
            file,
            trailer: format.trailer.as_bytes(),
            end,
        };
        file.append(&mut format.header.into())?;
        Ok(file)
    }

    /// Empties `records` into the file in one write. If that fails, a regular file is left as it
    /// was.
    pub(super) fn append(&mut self, records: &mut Vec<u8>) -> Result<(), Error> {
        if records.is_empty() {
            return Ok(());
        }
        let written = self.write_or_roll_back(records);
        records.clear();
        written.map_err(|source| self.write_error(source))
    }

    /// The error for records that did not reach this file.
    pub(super) fn write_error(&self, source: io::Error) -> Error {
        let action = format!("write {}", self.description);
        Error::Io { action, source }
    }

    fn write_or_roll_back(&mut self, records: &mut Vec<u8>) -> io::Result<()> {
        let Some(end) = self.end else {
            return self.file.write_all(records);
        };
        let new_end = end + records.len() as u64;
        records.extend_from_slice(self.trailer);
        let written = self.write_at(end, records);
        if written.is_ok() {
            self.end = Some(new_end);
        } else {
            // These only restore what had room before. If they fail too, the first error says why.
            let _ = self.file.set_len(end + self.trailer.len() as u64);
            let _ = self.write_at(end, self.trailer);
        }
        written
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }
}
