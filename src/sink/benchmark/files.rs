//! A benchmark's files, which always end with the same run.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::frames_csv::{FORMAT, rows};
use super::gate::{self, Gate, Outcome};
use super::page::run_page;
use crate::analysis::{FrameStatus, History, PathTotals, Summary};
use crate::engine::frames::sink_context;
use crate::files::{absolute, replace, scratch_file, with_suffix};
use crate::model::{Error, Frame};
use crate::report::PAGE;
use crate::sink::append_file::AppendFile;

/// The summary is saved during the run too, at most this often, in case the process is killed.
const SAVE_INTERVAL: Duration = Duration::from_secs(1);
/// The next save waits this many times as long as the last one took, so as not to disturb the run.
const WAIT_PER_SAVE: u32 = 100;

/// Where a benchmark writes.
#[derive(Debug)]
pub(super) struct BenchmarkFiles {
    log: AppendFile,
    baseline: PathBuf,
    table: PathBuf,
    page: PathBuf,
    /// The runs that stay in the baseline, before this one.
    earlier_runs: Vec<Summary>,
    gate: Option<Gate>,
    comparison: PathBuf,
    /// While the baseline is an earlier run's, the log's rows wait here for a measured frame.
    waiting_rows: Option<File>,
    next_save: Option<Instant>,
    /// When the newest frame ended.
    now: Instant,
}

impl BenchmarkFiles {
    pub(super) fn create(directory: &Path) -> Result<Self, Error> {
        let log = AppendFile::create(&directory.join("frames.csv"), &FORMAT)?;
        let directory = absolute(directory);
        let scratch = scratch_file(&directory).map_err(|source| Error::Io {
            action: format!("write to the directory {}", directory.display()),
            source,
        })?;
        let beside_log = |name| with_suffix(&directory.join(name), &log.suffix);
        let (baseline, table) = (beside_log("baseline.json"), beside_log("summary.txt"));
        let is_empty = |summary: Summary| summary.frame_count() == 0;
        let has_results = baseline.is_file() && !Summary::load(&baseline).is_ok_and(is_empty);
        Ok(Self {
            comparison: beside_log(gate::REPORT),
            page: beside_log(PAGE),
            earlier_runs: Vec::new(),
            gate: None,
            log,
            baseline,
            table,
            waiting_rows: has_results.then_some(scratch),
            next_save: None,
            now: Instant::now(),
        })
    }

    /// A baseline that cannot be read is replaced, as it is when no runs are kept.
    pub(super) fn keep_earlier_runs(&mut self, count: usize) {
        let earlier = Summary::load(&self.baseline);
        let runs = earlier.as_ref().map_or(&[][..], Summary::runs);
        let kept = runs[runs.len().saturating_sub(count)..].iter();
        self.earlier_runs = kept.filter(|run| run.frame_count() > 0).cloned().collect();
    }

    /// The report is written at once, so that an earlier `passed` never speaks for this run.
    pub(super) fn set_gate(&mut self, gate: Gate, so_far: &Summary) -> Result<(), Error> {
        let outcome = self.gate.insert(gate).judge(so_far);
        replace(&self.comparison, outcome.to_string())
    }

    /// Logs the frame, and saves the summary so far if that is due.
    pub(super) fn add(
        &mut self,
        frame: &Frame,
        status: FrameStatus,
        totals: &PathTotals,
        so_far: impl FnOnce() -> (Summary, Option<History>),
    ) -> Result<(), Error> {
        self.log.announce_name();
        self.log.reopen()?;
        self.now = frame.cpu_end();
        let is_due = self.next_save.is_none_or(|due| due <= self.now);
        let saved = match status {
            FrameStatus::Measured if is_due => self.save(|| {
                let (summary, history) = so_far();
                (summary.unfinished(), history)
            }),
            _ => Ok(()),
        };
        let mut rows = rows(frame, status, totals).map_err(|error| self.log.write_error(error))?;
        saved.and(match &mut self.waiting_rows {
            Some(file) => (file.write_all(&rows)).map_err(|error| self.log.write_error(error)),
            None => self.log.append(&mut rows),
        })
    }

    pub(super) fn flush(
        &mut self,
        summary: Summary,
        history: Option<History>,
    ) -> Result<(), Error> {
        self.log.announce_name();
        self.log.reopen()?;
        if summary.frame_count() > 0 || !(self.waiting_rows.is_some() || self.log.has_earlier_run())
        {
            return self.save(|| (summary, history));
        }
        sink_context::notice(format!(
            "a flush came before the benchmark had measured a frame, so {} was left as an earlier \
             run wrote it; it is replaced once a frame after the warm-up has ended",
            self.baseline.display()
        ));
        Ok(())
    }

    /// Forgets the frames so far.
    pub(super) fn restart(&mut self) -> Result<(), Error> {
        self.next_save = None;
        match &mut self.waiting_rows {
            Some(rows) => (rows.set_len(0).and_then(|()| rows.rewind()))
                .map_err(|error| self.log.write_error(error)),
            None => self.log.reopen().and_then(|()| self.log.clear()),
        }
    }

    /// Leaves the names to other benchmarks, until this one writes again.
    pub(super) fn close(&mut self) {
        self.log.close();
    }

    /// The baseline goes first, so that an earlier run's never stands beside this run's log.
    fn save(&mut self, so_far: impl FnOnce() -> (Summary, Option<History>)) -> Result<(), Error> {
        let started = Instant::now();
        let (run, history) = so_far();
        let summary = self.after_earlier_runs(run.clone());
        let saved = summary.save(&self.baseline).and_then(|()| {
            let table = replace(&self.table, format!("{summary}\n"));
            let outcome = self.gate.as_ref().map(|gate| gate.judge(&summary));
            let report = |outcome: &Outcome| replace(&self.comparison, outcome.to_string());
            let report = outcome.as_ref().map_or(Ok(()), report);
            let rows = self.waiting_rows.take();
            let rows = rows.map_or(Ok(()), |rows| self.log_waiting_rows(rows));
            let page = run_page(&run, history.as_ref(), outcome.as_ref());
            table.and(report).and(rows).and(replace(&self.page, page))
        });
        let wait = SAVE_INTERVAL.max(started.elapsed() * WAIT_PER_SAVE);
        self.next_save = (summary.frame_count() > 0).then(|| self.now + wait);
        saved
    }

    fn after_earlier_runs(&mut self, run: Summary) -> Summary {
        if self.earlier_runs.is_empty() {
            return run;
        }
        let runs = self.earlier_runs.iter().chain([&run]).cloned();
        Summary::combine(runs).unwrap_or_else(|error| {
            let path = self.baseline.display();
            sink_context::notice(format!("{path} starts anew with this run ({error})"));
            self.earlier_runs.clear();
            run
        })
    }

    fn log_waiting_rows(&mut self, mut rows: File) -> Result<(), Error> {
        self.log.replace_earlier()?;
        let mut chunk = Vec::new();
        rows.rewind().map_err(|error| self.log.write_error(error))?;
        loop {
            let read = (&rows).take(1 << 20).read_to_end(&mut chunk);
            match read.map_err(|error| self.log.write_error(error))? {
                0 => return Ok(()),
                _ => self.log.append(&mut chunk)?,
            }
        }
    }
}
