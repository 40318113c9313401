//! Loads the library, and calls it.

use std::ffi::{CStr, c_char, c_void};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::api::{Params, SYMBOLS, call};
use super::search;

type Function = unsafe extern "C" fn(*mut c_void) -> u32;

const INSTALL: &str = "install CUDA 13 or run `pip install 'nvidia-cuda-cupti>=13'`, or give the \
    path to `Request::nvperf_library`";

/// NVIDIA's library, loaded. It is never unloaded, as it has no call that undoes its
/// initialization.
pub(crate) struct Library {
    pub path: PathBuf,
    functions: FxHashMap<&'static str, Function>,
    _file: libloading::Library,
}

enum Refusal {
    Absent(String),
    Unusable(String),
}

impl Library {
    /// Loads the given file, or the one in the given directory, or the first that will do.
    pub(crate) fn find(given: Option<&Path>) -> Result<&'static Self, String> {
        let candidates = match given {
            Some(path) if path.is_dir() => vec![path.join(search::file_name())],
            Some(path) => vec![path.to_owned()],
            None => search::candidates(),
        };
        let (mut absent, mut unusable) = (None, None);
        for path in candidates {
            match Self::load(path) {
                Ok(library) => return Ok(library),
                Err(Refusal::Absent(reason)) => absent = Some(reason),
                Err(Refusal::Unusable(reason)) => unusable = unusable.or(Some(reason)),
            }
        }
        let cause = unusable.or(absent).unwrap_or_default();
        Err(format!("no NVIDIA counters: {cause}; {INSTALL}"))
    }

    fn load(path: PathBuf) -> Result<&'static Self, Refusal> {
        static LOADED: Mutex<Vec<&Library>> = Mutex::new(Vec::new());
        let mut loaded = LOADED.lock();
        if let Some(library) = loaded.iter().find(|library| library.path == path) {
            return Ok(library);
        }
        // SAFETY: the user named this file, or installed it under NVIDIA's name.
        let file = unsafe { libloading::Library::new(&path) }.map_err(|error| {
            Refusal::Absent(format!("{} cannot be loaded ({error})", path.display()))
        })?;
        let function = |&symbol: &&'static str| {
            // SAFETY: every function of the library has this signature.
            let function = unsafe { file.get::<Function>(symbol.as_bytes()) };
            function.map(|function| (symbol, *function)).map_err(|_| {
                Refusal::Unusable(format!("{} is too old: it lacks {symbol}", path.display()))
            })
        };
        let library = Box::leak(Box::new(Self {
            functions: SYMBOLS.iter().map(function).collect::<Result<_, _>>()?,
            path,
            _file: file,
        }));
        // SAFETY: it has no parameters, and the lock keeps it to one thread.
        unsafe { call!(library, InitializeHost {}) }
            .map_err(|failure| Refusal::Unusable(failure.into()))?;
        loaded.push(library);
        Ok(library)
    }

    /// # Safety
    ///
    /// The fields must be as the function's header asks.
    pub(super) unsafe fn call<P: Params>(&self, mut params: P) -> Result<P, Failure> {
        // SAFETY: `P` has this function's layout, and the caller vouches for its fields.
        match unsafe { self.functions[P::SYMBOL]((&raw mut params).cast()) } {
            0 => Ok(params),
            status => Err(Failure {
                symbol: P::SYMBOL,
                status,
            }),
        }
    }
}

/// A call that did not succeed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    symbol: &'static str,
    status: u32,
}

impl From<Failure> for String {
    fn from(Failure { symbol, status }: Failure) -> Self {
        let cause = match status {
            11 => "NVIDIA's counter library ran out of memory; raise `Request::sampling_interval`",
            14 => "NVIDIA's counter library does not support this GPU; try a newer one",
            15 => "the NVIDIA driver is too old for the counter library; update the driver",
            17 | 25 => {
                "no permission to use NVIDIA's counters; run as root, or load the driver with \
                 `NVreg_RestrictProfilingToAdminUsers=0` (on Windows, allow it in the NVIDIA \
                 Control Panel's developer settings)"
            }
            20 => "NVIDIA's counters are in use; close other profilers, and pause DCGM",
            24 => "NVIDIA's counters are not offered on a virtual GPU; use a whole one",
            _ => "NVIDIA's counter library failed; use one of the driver's own CUDA version",
        };
        format!("{cause} ({symbol} returned {status})")
    }
}

/// # Safety
///
/// `text` is null or a C string.
pub(super) unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}
