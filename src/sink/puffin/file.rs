//! A `.puffin` file that grows frame by frame, and so takes no memory.

use std::path::Path;

use puffin::{FrameData, ScopeCollection};

use crate::model::{Error, SinkError};
use crate::sink::append_file::{AppendFile, FileFormat};

const FORMAT: FileFormat = FileFormat {
    noun: "the puffin file",
    header: "PUF0",
    trailer: "",
    end_mark_len: 4,
};

/// An open `.puffin` file. Frames go in whole, as puffin refuses a file with a truncated one.
#[derive(Debug)]
pub(super) struct PuffinFile {
    file: AppendFile,
    /// The last frame was not written, so the next must repeat the scope names that it introduced.
    missed_names: bool,
}

impl PuffinFile {
    pub(super) fn create(path: &Path) -> Result<Self, Error> {
        Ok(Self {
            file: AppendFile::create(path, &FORMAT)?,
            missed_names: false,
        })
    }

    pub(super) fn append(
        &mut self,
        frame: &FrameData,
        scopes: &ScopeCollection,
    ) -> Result<(), SinkError> {
        self.file.announce_name();
        let mut bytes = Vec::new();
        frame.write_into(self.missed_names.then_some(scopes), &mut bytes)?;
        let written = self.file.append(&mut bytes);
        self.missed_names = written.is_err();
        Ok(written?)
    }
}
