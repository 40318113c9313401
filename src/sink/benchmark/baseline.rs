//! Baselines on disk.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::analysis::Summary;
use crate::files::replace;
use crate::model::Error;

/// Room for about 60,000 paths, over all runs.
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
    /// If the file cannot be written, or if several runs together are too large to be loaded. An
    /// earlier file of that name is then left as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let text = self.to_json();
        if self.runs().len() > 1 && text.len() as u64 > MAX_BASELINE_MIB << 20 {
            return Err(Error::Invalid {
                what: format!("the baseline {}", path.as_ref().display()),
                cause: format!(
                    "its runs are over the limit of {MAX_BASELINE_MIB} MiB; keep fewer, or save \
                     each in a file of its own"
                ),
            });
        }
        replace(path.as_ref(), text)
    }
}
