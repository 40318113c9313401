//! Reports: a study's results as a page, a spreadsheet and raw JSON.

mod csv;
mod document;
#[cfg(all(test, unix, feature = "_testkit"))]
mod tests;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{Request, Results};
use crate::engine::threads::log;
use crate::engine::warnings::Severity;
use crate::files::{absolute, replace};
use crate::model::Error;
use crate::report::{PAGE, render};
pub(crate) use document::document;

/// Writes a study's report: `report.html`, `report.csv` and `report.json`.
///
/// ```no_run
/// use tracing_vulkan::study::{ReportWriter, Request};
///
/// # let (_, profiler) = tracing_vulkan::GpuLayer::builder().build();
/// let report = ReportWriter::new("studies").dated(true).open(true);
/// profiler.study(Request::new().report(report))?;
/// # Ok::<(), tracing_vulkan::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "pass this to `Request::report`, or call `write`"]
pub struct ReportWriter {
    directory: PathBuf,
    dated: bool,
    open: bool,
}

impl ReportWriter {
    /// A report in `directory`, which is created. It replaces an earlier report there.
    pub fn new(directory: impl AsRef<Path>) -> Self {
        Self {
            directory: absolute(directory.as_ref()),
            dated: false,
            open: false,
        }
    }

    /// Whether each report gets a new subdirectory, named for the time: `2026-03-14T09-26-53Z`.
    pub fn dated(mut self, on: bool) -> Self {
        self.dated = on;
        self
    }

    /// Whether to open the page in the default browser. A failure to do so is only a warning.
    pub fn open(mut self, on: bool) -> Self {
        self.open = on;
        self
    }

    /// Writes the report now, and returns the directory that holds its files.
    ///
    /// # Errors
    ///
    /// If the directory cannot be created, or a file cannot be written. The other files still are.
    pub fn write(&self, results: &Results) -> Result<PathBuf, Error> {
        let directory = self.create_directory().map_err(|source| Error::Io {
            action: format!("create the report's directory {}", self.directory.display()),
            source,
        })?;
        // Two writers take turns, so that all files are one study's. Not every system can lock a
        // directory, and the report matters more.
        let turn = fs::File::open(&directory).and_then(|file| file.lock().map(|()| file));
        let json = results.to_json();
        let page = directory.join(PAGE);
        let mut written = replace(&directory.join("report.json"), &json)
            .and(replace(&page, render(&json)))
            .and(replace(&directory.join("report.csv"), csv::table(results)));
        for (name, contents) in &results.attachments {
            written = written.and(replace(&directory.join(name), contents));
        }
        drop(turn);
        written?;
        if self.open
            && let Err(error) = open::that_detached(&page)
        {
            let page = page.display();
            let message = format!("cannot start a browser: {error}; open {page} by hand");
            log(Severity::Warning, message);
        }
        Ok(directory)
    }

    fn create_directory(&self) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.directory)?;
        if !self.dated {
            return Ok(self.directory.clone());
        }
        // Windows allows no colon in a name.
        let now = humantime::format_rfc3339_seconds(SystemTime::now().max(SystemTime::UNIX_EPOCH));
        let date = now.to_string().replace(':', "-");
        let (mut directory, mut number) = (self.directory.join(&date), 1);
        loop {
            match fs::create_dir(&directory) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                created => return created.map(|()| directory),
            }
            directory = self.directory.join(format!("{date}-{number}"));
        }
    }
}

impl Results {
    /// The text of a report's `report.json`.
    pub fn to_json(&self) -> String {
        document(self).to_json()
    }
}

impl Request {
    /// Writes a report when the study ends, on the study's own thread.
    ///
    /// [`Results::report_dir`] says where it went. If it cannot be written, that says why, a
    /// warning is logged, and the results are still returned, to be given to
    /// [`ReportWriter::write`].
    pub fn report(mut self, report: ReportWriter) -> Self {
        self.finishers.push(Box::new(move |results| {
            let written = report.write(results).inspect_err(|error| {
                log(
                    Severity::Warning,
                    format!("the study's report is not whole: {error}"),
                );
            });
            // With several reports, a later success must not hide a failure.
            if !matches!(results.report, Some(Err(_))) {
                results.report = Some(written.map_err(Arc::new));
            }
        }));
        self
    }
}
