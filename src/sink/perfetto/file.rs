//! A JSON array on disk that is whole after every write.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::model::Error;

const END: &[u8] = b"\n]\n";

pub(super) struct ArrayFile {
    path: PathBuf,
    file: File,
    /// Where the closing bracket starts. A pipe cannot take one back, and Perfetto needs none.
    end: Option<u64>,
}

impl ArrayFile {
    /// `first` is the first element, which lets every later one start with a comma.
    pub(super) fn create(path: &Path, first: &str) -> Result<Self, Error> {
        let open = || {
            if let Some(directory) = path.parent() {
                fs::create_dir_all(directory)?;
            }
            let file = File::create(path)?;
            Ok((file.metadata()?.is_file().then_some(0), file))
        };
        let (end, file) = open().map_err(|source| Error::Io {
            action: format!("create the trace {}", path.display()),
            source,
        })?;
        let path = path.to_owned();
        let mut array = Self { path, file, end };
        array.append(&mut format!("[\n{first}").into_bytes())?;
        Ok(array)
    }

    /// Empties `elements` into the file. If that fails, a regular file is left as it was.
    pub(super) fn append(&mut self, elements: &mut Vec<u8>) -> Result<(), Error> {
        if elements.is_empty() {
            return Ok(());
        }
        let written = self.write(elements);
        elements.clear();
        written.map_err(|source| Error::Io {
            action: format!("write the trace {}", self.path.display()),
            source,
        })
    }

    fn write(&mut self, elements: &mut Vec<u8>) -> io::Result<()> {
        let Some(end) = self.end else {
            return self.file.write_all(elements);
        };
        let new_end = end + elements.len() as u64;
        elements.extend_from_slice(END);
        let written = self.write_at(end, elements);
        if written.is_ok() {
            self.end = Some(new_end);
        } else {
            // The bracket had room before. If this fails too, the first error says why.
            let _ = self.file.set_len(end + END.len() as u64);
            let _ = self.write_at(end, END);
        }
        written
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.write_all(bytes)
    }
}
