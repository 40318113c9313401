//! Captures on disk, of which only the newest are kept.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::page::hitch_page;
use crate::analysis::{Hitch, Order, Table};
use crate::model::Error;
use crate::report::PAGE;
use crate::sink::perfetto;

const TEXT: &str = "hitch.txt";
const TRACE: &str = "trace.json";
/// All that `write_capture` writes. Nothing else is ever deleted.
const FILES: [&str; 3] = [TEXT, PAGE, TRACE];

fn write_capture(directory: &Path, hitch: &Hitch) -> Result<(), Error> {
    let table = Table::new(hitch.frame())
        .sort_by(Order::Time)
        .fold_repeats(true);
    let text = directory.join(TEXT);
    fs::write(&text, format!("{hitch}\n\n{table}\n")).map_err(cannot("write", &text))?;
    let page = directory.join(PAGE);
    fs::write(&page, hitch_page(hitch)).map_err(cannot("write", &page))?;
    perfetto::write_frames(&directory.join(TRACE), hitch.frames())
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
        // An empty path means the working directory, but cannot be listed.
        let store = Self {
            directory: match directory.as_os_str().is_empty() {
                true => PathBuf::from("."),
                false => directory.to_owned(),
            },
        };
        store.newest_first().map(|_| store)
    }

    pub(super) fn save(&self, hitch: &Hitch, limits: CaptureLimits) -> Result<PathBuf, Error> {
        let earlier = self.newest_first()?;
        let number = earlier
            .first()
            .map_or(1, |last| last.number.saturating_add(1));
        let name = format!("hitch-{number:04}-frame-{}", hitch.frame().index());
        let directory = self.directory.join(name);
        fs::create_dir(&directory).map_err(cannot("create", &directory))?;
        let capture = CaptureDir { number, directory };

        let written = write_capture(&capture.directory, hitch);
        let mut bytes = written
            .and_then(|()| capture.bytes_within(limits))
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

    fn bytes_within(&self, limits: CaptureLimits) -> Result<u64, Error> {
        match self.bytes() {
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
