//! A benchmark's files. They are replaced together, so that all of them describe one run.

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

/// When files are to be saved next. The default is at once.
#[derive(Clone, Copy, Debug, Default)]
struct NextSave(Option<Instant>);

impl NextSave {
    /// After a save that began at `started`, and holds the frames up to `now`.
    fn after(started: Instant, now: Instant) -> Self {
        let wait = SAVE_INTERVAL.max(started.elapsed() * WAIT_PER_SAVE);
        Self(Some(now + wait))
    }

    fn is_due(self, now: Instant) -> bool {
        self.0.is_none_or(|due| due <= now)
    }
}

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
    next_save: NextSave,
    /// The page has a schedule of its own. It is slow to make for large frames, and must not delay
    /// the other files.
    next_page: NextSave,
    /// Whether a frame has been measured since the last save.
    has_unsaved: bool,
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
            next_save: NextSave::default(),
            next_page: NextSave::default(),
            has_unsaved: false,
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
        summary: impl FnOnce() -> Summary,
        history: impl FnOnce() -> Option<History>,
    ) -> Result<(), Error> {
        self.log.announce_name();
        self.log.reopen()?;
        self.now = frame.cpu_end();
        self.has_unsaved |= status == FrameStatus::Measured;
        let is_due = self.next_save.is_due(self.now);
        let saved = match status {
            FrameStatus::Measured if is_due => self.save(|| summary().unfinished(), history),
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
        history: impl FnOnce() -> Option<History>,
    ) -> Result<(), Error> {
        self.log.announce_name();
        self.log.reopen()?;
        if summary.frame_count() > 0 || !(self.waiting_rows.is_some() || self.log.has_earlier_run())
        {
            self.next_page = NextSave::default();
            return self.save(|| summary, history);
        }
        sink_context::notice(format!(
            "a flush came before the benchmark had measured a frame, so {} was left as an earlier \
             run wrote it; it is replaced once a frame after the warm-up has ended",
            self.baseline.display()
        ));
        Ok(())
    }

    /// Saves the run as unfinished, if it has unsaved frames, or with `always`, any.
    pub(super) fn save_so_far(
        &mut self,
        always: bool,
        summary: impl FnOnce() -> Summary,
        history: impl FnOnce() -> Option<History>,
    ) -> Result<(), Error> {
        if !(self.has_unsaved || always && self.next_save.0.is_some()) {
            return Ok(());
        }
        self.log.reopen()?;
        self.next_page = NextSave::default();
        self.save(|| summary().unfinished(), history)
    }

    /// Forgets the frames so far.
    pub(super) fn restart(&mut self) -> Result<(), Error> {
        (self.next_save, self.next_page, self.has_unsaved) = Default::default();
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
    fn save(
        &mut self,
        summary: impl FnOnce() -> Summary,
        history: impl FnOnce() -> Option<History>,
    ) -> Result<(), Error> {
        let (started, now) = (Instant::now(), self.now);
        self.has_unsaved = false;
        let run = summary();
        let summary = self.after_earlier_runs(run.clone());
        let outcome = self.gate.as_ref().map(|gate| gate.judge(&summary));
        let saved = summary.save(&self.baseline).map(|()| {
            let table = replace(&self.table, format!("{summary}\n"));
            let report = |outcome: &Outcome| replace(&self.comparison, outcome.to_string());
            let report = outcome.as_ref().map_or(Ok(()), report);
            let rows = self.waiting_rows.take();
            let rows = rows.map_or(Ok(()), |rows| self.log_waiting_rows(rows));
            table.and(report).and(rows)
        });
        let next = |started| match summary.frame_count() {
            0 => NextSave::default(),
            _ => NextSave::after(started, now),
        };
        self.next_save = next(started);
        let mut saved = saved?;
        if self.next_page.is_due(now) {
            let started = Instant::now();
            let page = run_page(&run, history().as_ref(), outcome.as_ref());
            saved = saved.and(replace(&self.page, page));
            self.next_page = next(started);
        }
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

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::StatsAccumulator;
    use crate::model::fixture;

    #[test]
    fn a_page_that_is_slow_to_make_waits_longer_and_does_not_put_off_the_results() {
        const SLOW: Duration = Duration::from_millis(200);

        let out = tempfile::tempdir().unwrap();
        let mut files = BenchmarkFiles::create(out.path()).unwrap();
        let mut accumulator = StatsAccumulator::default();
        accumulator.warm_up = 0;
        // Adds a frame that ends at `end`. Returns how long its page took, if it got one.
        let mut add = |index, end| {
            let mut data = fixture::frame_data(index, &[(0, "scene", 0, 100)]);
            data.cpu_end = end;
            let frame = Frame(Arc::new(data));
            let totals = PathTotals::punctual(&frame);
            let status = accumulator.add(&frame, &totals);
            let mut slept = None;
            let history = || {
                let started = Instant::now();
                std::thread::sleep(SLOW);
                slept = Some(started.elapsed());
                accumulator.history()
            };
            (files.add(&frame, status, &totals, || accumulator.summary(), history)).unwrap();
            slept
        };
        let saved_frames = || {
            let saved = Summary::load(out.path().join("baseline.json"));
            saved.unwrap().frame_count()
        };

        let first = fixture::frame(0, &[]).cpu_end();
        let started = Instant::now();
        let slept = add(0, first).unwrap();
        let took = started.elapsed();
        assert_eq!(add(1, first + SAVE_INTERVAL / 2), None);
        assert_eq!(saved_frames(), 1);

        let wait = SAVE_INTERVAL.max((took - slept) * WAIT_PER_SAVE);
        let has_page = add(2, first + wait).is_some();
        assert_eq!(saved_frames(), 3);
        assert!(!has_page || wait >= SLOW * WAIT_PER_SAVE);
        assert!(has_page || add(3, first + wait + took * WAIT_PER_SAVE * 1000).is_some());
    }
}
