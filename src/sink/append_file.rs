//! A file that grows while the program runs, and that its readers can open after every write.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::engine::frames::sink_context;
use crate::files::{absolute, create_beside, with_suffix};
use crate::model::Error;

/// What an [`AppendFile`] needs to know about one kind of file.
#[derive(Debug)]
pub(super) struct FileFormat {
    /// What error messages call the file, as in "the trace".
    pub noun: &'static str,
    pub header: &'static str,
    /// Closes the file's syntax. Each append overwrites the trailer, and writes it again.
    pub trailer: &'static str,
    /// A reader stops at a record that starts with this many zeros. Those bytes are written last,
    /// so that a kill in mid-write hides the unfinished record. 0 if the format has no such rule.
    pub end_mark_len: usize,
}

/// Appends whole records, and takes back a record that was only partly written, as on a full disk.
///
/// The file is locked against other writers until this is closed or dropped.
#[derive(Debug)]
pub(super) struct AppendFile {
    /// The format's noun and the path.
    description: String,
    path: PathBuf,
    /// Once it is closed, the version that it was left in.
    file: Result<File, Option<Version>>,
    format: &'static FileFormat,
    state: State,
    /// What was added to the name, as another writer has the file that was asked for.
    #[cfg_attr(not(feature = "reports"), allow(dead_code))]
    pub suffix: String,
    /// Tells the user of that name. At set-up there is no subscriber to hear it yet.
    notice: Option<String>,
    /// The process that took the lock.
    #[cfg(unix)]
    owner: u32,
}

/// A file's length, and when it was last written.
type Version = (u64, SystemTime);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// The file still has what an earlier run wrote.
    Earlier,
    /// The last whole record ends at this offset.
    EndsAt(u64),
    /// A pipe or a device, which can take nothing back and therefore gets no trailer.
    Stream,
}

impl AppendFile {
    /// Opens or creates the file, and its directory. The first append replaces what it holds.
    ///
    /// If another writer has the file, this creates one with a name of its own.
    pub(super) fn create(path: &Path, format: &'static FileFormat) -> Result<Self, Error> {
        let mut file = Self::open(path, format).map_err(|source| Error::Io {
            action: format!("create {} {}", format.noun, path.display()),
            source,
        })?;
        if !file.has_earlier_run() {
            file.write(&mut format.header.into(), 0)?;
        }
        Ok(file)
    }

    fn open(wanted: &Path, format: &'static FileFormat) -> io::Result<Self> {
        wanted.parent().map_or(Ok(()), fs::create_dir_all)?;
        let (file, suffix) = match open_alone(wanted)? {
            Some(file) => (file, String::new()),
            None => create_beside(wanted)?,
        };
        let (noun, path) = (format.noun, with_suffix(wanted, &suffix));
        let found = file.metadata()?;
        Ok(Self {
            description: format!("{noun} {}", path.display()),
            state: match (found.is_file(), found.len()) {
                (false, _) => State::Stream,
                (true, 0) => State::EndsAt(0),
                (true, _) => State::Earlier,
            },
            notice: (!suffix.is_empty()).then(|| {
                format!(
                    "another process or profiler is writing {noun} {}, so this one writes {}; \
                     give each its own path",
                    wanted.display(),
                    absolute(&path).display()
                )
            }),
            path: absolute(&path),
            file: Ok(file),
            format,
            suffix,
            #[cfg(unix)]
            owner: std::process::id(),
        })
    }

    /// Frees a regular file for other writers.
    pub(super) fn close(&mut self) {
        let Some(file) = (self.file.as_ref().ok()).filter(|_| self.state != State::Stream) else {
            return;
        };
        // Closing would not free it while a child has a copy, as each has until its `exec`.
        #[cfg(unix)]
        if self.owner == std::process::id() {
            // This fails only where there is no lock.
            let _ = file.unlock();
        }
        self.file = Err(version(file));
    }

    /// Takes a closed file again, unless another writer has had it since.
    #[cfg_attr(not(feature = "reports"), allow(dead_code))]
    pub(super) fn reopen(&mut self) -> Result<(), Error> {
        if let Err(left) = self.file {
            let found = open_alone(&self.path).map_err(|error| self.write_error(error))?;
            let taken = "another run has taken it over; give each run its own path";
            let file = found.filter(|file| version(file) == left);
            self.file = Ok(file.ok_or_else(|| self.write_error(io::Error::other(taken)))?);
        }
        Ok(())
    }

    fn file(&self) -> io::Result<&File> {
        (self.file.as_ref()).map_err(|_| io::Error::other("it is closed"))
    }

    /// Whether the file still holds what an earlier run wrote.
    pub(super) fn has_earlier_run(&self) -> bool {
        self.state == State::Earlier
    }

    /// Says once that the file has a name of its own, if it has. Call it on the sink's thread.
    pub(super) fn announce_name(&mut self) {
        if let Some(notice) = self.notice.take() {
            sink_context::notice(notice);
        }
    }

    /// Empties `records` into the file. If that fails, a regular file has none of them.
    pub(super) fn append(&mut self, records: &mut Vec<u8>) -> Result<(), Error> {
        if records.is_empty() {
            return Ok(());
        }
        let written =
            (self.replace_earlier()).and_then(|()| self.write(records, self.format.end_mark_len));
        records.clear();
        written
    }

    /// Leaves only the header and the trailer, if the file still holds an earlier run.
    pub(super) fn replace_earlier(&mut self) -> Result<(), Error> {
        if self.has_earlier_run() {
            let empty = [self.format.header, self.format.trailer].concat();
            (self.file().and_then(|file| file.set_len(0)))
                .and_then(|()| self.write_at(0, empty.as_bytes()))
                .map_err(|source| self.write_error(source))?;
            self.state = State::EndsAt(self.format.header.len() as u64);
        }
        Ok(())
    }

    /// Takes back all records, unless it is a stream.
    #[cfg(feature = "reports")]
    pub(super) fn clear(&mut self) -> Result<(), Error> {
        if self.state != State::Stream {
            self.state = State::Earlier;
        }
        self.replace_earlier()
    }

    /// The error for records that did not reach this file.
    pub(super) fn write_error(&self, source: io::Error) -> Error {
        let action = format!("write {}", self.description);
        Error::Io { action, source }
    }

    fn write(&mut self, records: &mut Vec<u8>, written_last: usize) -> Result<(), Error> {
        let written = match self.state {
            State::EndsAt(end) => self.write_or_roll_back(end, records, written_last),
            _ => self.file().and_then(|mut file| file.write_all(records)),
        };
        written.map_err(|source| self.write_error(source))
    }

    fn write_or_roll_back(
        &mut self,
        end: u64,
        records: &mut Vec<u8>,
        written_last: usize,
    ) -> io::Result<()> {
        let (new_end, trailer) = (end + records.len() as u64, self.format.trailer.as_bytes());
        records.extend_from_slice(trailer);
        // The gap that the first write leaves reads as zeros.
        let (start, rest) = records.split_at(written_last);
        let written = (self.write_at(end + start.len() as u64, rest))
            .and_then(|()| self.write_at(end, start));
        if written.is_ok() {
            self.state = State::EndsAt(new_end);
        } else {
            // These only restore what had room before. If they fail too, the first error says why.
            let _ = self.file()?.set_len(end + trailer.len() as u64);
            let _ = self.write_at(end, trailer);
        }
        written
    }

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file()?.seek(SeekFrom::Start(offset))?;
        self.file()?.write_all(bytes)
    }
}

impl Drop for AppendFile {
    fn drop(&mut self) {
        self.close();
    }
}

fn version(file: &File) -> Option<Version> {
    let metadata = file.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Opens the file as its only writer. `None` means that it has one already.
#[cfg(not(windows))]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    let file = (File::options().write(true).create(true).truncate(false)).open(path)?;
    // Devices are there to be shared, and a file system without locks must still get its file.
    let is_taken =
        file.metadata()?.is_file() && matches!(file.try_lock(), Err(fs::TryLockError::WouldBlock));
    Ok((!is_taken).then_some(file))
}

/// On Windows a lock would keep out readers too, which a share mode does not.
#[cfg(windows)]
fn open_alone(path: &Path) -> io::Result<Option<File>> {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    const FILE_SHARE_DELETE: u32 = 4;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    let mut options = File::options();
    options.write(true).create(true).truncate(false);
    match (options.share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE)).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}
