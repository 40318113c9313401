//! Captures on disk, of which only the newest are kept.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::page::hitch_page;
use crate::analysis::{Hitch, Order, Table};
use crate::files::{absolute, scratch_file};
use crate::model::{Error, Frame};
use crate::report::PAGE;
use crate::sink::perfetto;

const TEXT: &str = "hitch.txt";
const TRACE: &str = "trace.json";
/// Each file has this name until it is whole, so that a kill leaves no part of one in its place.
const UNFINISHED: &str = "unfinished";
/// All that `write_capture` writes. Nothing else is ever deleted.
const FILES: [&str; 4] = [TEXT, PAGE, TRACE, UNFINISHED];

fn write_capture(directory: &Path, hitch: &Hitch) -> Result<(), Error> {
    let table = Table::new(hitch.frame())
        .sort_by(Order::Time)
        .fold_repeats(true);
    let unfinished = directory.join(UNFINISHED);
    let finish = |name, written: io::Result<()>| {
        let path = directory.join(name);
        (written.and_then(|()| crate::files::rename(&unfinished, &path)))
            .map_err(cannot("write", &path))
    };
    finish(
        TEXT,
        fs::write(&unfinished, format!("{hitch}\n\n{table}\n")),
    )?;
    finish(PAGE, fs::write(&unfinished, hitch_page(hitch)))?;
    perfetto::write_frames(&unfinished, hitch.frames())?;
    finish(TRACE, Ok(()))
}

/// The bytes of all paths in the frame, which its page lists in full.
fn path_bytes(frame: &Frame) -> u64 {
    let mut ancestors = Vec::new();
    let lengths = frame.zones().map(|zone| {
        ancestors.truncate(zone.depth());
        let length = ancestors.last().unwrap_or(&0) + zone.name().len() as u64;
        ancestors.push(length);
        length
    });
    lengths.sum()
}

/// How many captures, and how many bytes of them, may be on disk.
#[derive(Clone, Copy, Debug)]
pub(super) struct CaptureLimits {
    pub captures: usize,
    pub bytes: u64,
}

impl Default for CaptureLimits {
    fn default() -> Self {
        Self {
            captures: 16,
            bytes: 256 << 20,
        }
    }
}

/// The directory that holds the captures of this run and of earlier ones.
#[derive(Debug)]
pub(super) struct CaptureStore {
    directory: PathBuf,
}

/// A directory named `hitch-NUMBER-frame-INDEX`. Numbers go on from run to run.
struct CaptureDir {
    number: u64,
    directory: PathBuf,
}

impl CaptureStore {
    pub(super) fn open(directory: &Path) -> Result<Self, Error> {
        let directory = absolute(directory);
        let store = Self { directory };
        store.newest_first()?;
        let directory = &store.directory;
        scratch_file(directory).map_err(cannot("write to the directory", directory))?;
        Ok(store)
    }

    pub(super) fn save(&self, hitch: &Hitch, limits: CaptureLimits) -> Result<PathBuf, Error> {
        let earlier = self.newest_first()?;
        let last = earlier.first().map_or(0, |last| last.number);
        let capture = self.create_capture(last, hitch.frame().index())?;

        // The paths of deeply nested long names could fill the memory before they fill the disk.
        let mut bytes = (capture.within(path_bytes(hitch.frame()), limits))
            .and_then(|_| write_capture(&capture.directory, hitch))
            .and_then(|()| capture.within(capture.bytes(), limits))
            .inspect_err(|_| drop(capture.delete()))?;
        // A directory that has only a user's files left in it is no capture any more.
        let earlier = earlier.iter().filter(|old| old.bytes() > 0);
        for (newer, old) in (1..).zip(earlier) {
            bytes += old.bytes();
            if newer >= limits.captures || bytes > limits.bytes {
                old.delete()?;
            }
        }
        Ok(capture.directory)
    }

    /// Creates the directory with the next free number, as other processes may save here too.
    fn create_capture(&self, last: u64, frame: u64) -> Result<CaptureDir, Error> {
        let mut number = last;
        loop {
            number = number.saturating_add(1);
            let directory = (self.directory).join(format!("hitch-{number:04}-frame-{frame}"));
            match fs::create_dir(&directory) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists && number < u64::MAX => {
                }
                created => {
                    created.map_err(cannot("create", &directory))?;
                    return Ok(CaptureDir { number, directory });
                }
            }
        }
    }

    /// Lists the captures. Creates the directory if need be, as a user may delete it during a run.
    fn newest_first(&self) -> Result<Vec<CaptureDir>, Error> {
        let directory = &self.directory;
        fs::create_dir_all(directory).map_err(cannot("create the directory", directory))?;
        let entries = fs::read_dir(directory).map_err(cannot("read the directory", directory))?;
        let mut captures: Vec<_> = entries.flatten().filter_map(CaptureDir::found).collect();
        captures.sort_by_key(|capture| std::cmp::Reverse(capture.number));
        Ok(captures)
    }
}

impl CaptureDir {
    fn found(entry: fs::DirEntry) -> Option<Self> {
        let name = entry.file_name().into_string().ok()?;
        let (number, frame) = name.strip_prefix("hitch-")?.split_once("-frame-")?;
        let ours = frame.parse::<u64>().is_ok() && entry.file_type().ok()?.is_dir();
        ours.then_some(Self {
            number: number.parse().ok()?,
            directory: entry.path(),
        })
    }

    fn bytes(&self) -> u64 {
        let files = FILES.map(|name| fs::metadata(self.directory.join(name)));
        files.into_iter().flatten().map(|file| file.len()).sum()
    }

    fn within(&self, bytes: u64, limits: CaptureLimits) -> Result<u64, Error> {
        match bytes {
            bytes if bytes <= limits.bytes => Ok(bytes),
            bytes => Err(Error::Invalid {
                what: format!("the capture {}", self.directory.display()),
                cause: format!(
                    "its {bytes} bytes are over the limit of {}, so it was not kept; raise \
                     `Hitches::max_bytes`, or capture fewer frames",
                    limits.bytes
                ),
            }),
        }
    }

    fn delete(&self) -> Result<(), Error> {
        for path in FILES.map(|name| self.directory.join(name)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                result => result.map_err(cannot("delete", &path))?,
            }
        }
        // This fails, as it should, if a user has put files of their own there.
        let _ = fs::remove_dir(&self.directory);
        Ok(())
    }
}

fn cannot(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Error + use<> {
    let action = format!("{verb} {}", path.display());
    |source| Error::Io { action, source }
}
