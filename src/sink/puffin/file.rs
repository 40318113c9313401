//! A `.puffin` file that grows frame by frame, and so takes no memory.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use puffin::{FrameData, ScopeCollection};

use crate::model::{Error, SinkError};

const MAGIC: &[u8] = b"PUF0";

#[derive(Debug)]
pub(super) struct Capture {
    path: PathBuf,
    file: File,
    /// Where the last whole frame ends.
    length: u64,
    /// A frame was not written, and neither were the names that it introduced.
    missed_names: bool,
}

impl Capture {
    pub(super) fn create(path: &Path) -> Result<Self, Error> {
        let file = File::create(path)
            .and_then(|mut file| file.write_all(MAGIC).map(|()| file))
            .map_err(|source| Error::Io {
                action: format!(
                    "create the puffin file `{}` (its directory must exist and be writable)",
                    path.display()
                ),
                source,
            })?;
        Ok(Self {
            path: path.to_owned(),
            file,
            length: MAGIC.len() as u64,
            missed_names: false,
        })
    }

    /// Writes the frame in one piece, so that the file is readable even after a crash.
    pub(super) fn append(
        &mut self,
        frame: &FrameData,
        scopes: &ScopeCollection,
    ) -> Result<(), SinkError> {
        let mut bytes = Vec::new();
        frame.write_into(self.missed_names.then_some(scopes), &mut bytes)?;
        let written = self.file.write_all(&bytes);
        self.missed_names = written.is_err();
        if let Err(source) = written {
            // The write's error is the one that names the cause.
            let _ = self.drop_torn_frame();
            let action = format!("write the puffin file `{}`", self.path.display());
            return Err(Error::Io { action, source }.into());
        }
        self.length += bytes.len() as u64;
        Ok(())
    }

    /// puffin refuses a whole file for one frame that is cut short.
    fn drop_torn_frame(&mut self) -> io::Result<()> {
        self.file.set_len(self.length)?;
        self.file.seek(SeekFrom::Start(self.length)).map(drop)
    }
}
