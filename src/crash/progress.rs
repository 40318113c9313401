//! How far one queue has come.
//!
//! A marker lands once all earlier work of its queue has finished. So the markers of all
//! submissions, primaries and secondaries form one line, and the last one that landed says where
//! the GPU is.

use super::State;
use super::history::TrackedSubmission;
use super::log::BreadcrumbLog;
use super::markers::Checkpoints;
use crate::engine::log::Recording;

/// A marker's number on its queue's line, counted from 1.
type Position = u64;

/// Where the markers of one run of a recording lie on its queue's line.
pub(super) struct RecordingProgress<'a> {
    pub recording: &'a Recording,
    /// One for each of the log's calls.
    pub calls: Vec<RecordingProgress<'a>>,
    /// Tells the runs of one recording apart.
    number: u32,
    /// The last marker before it, and the last one before what follows it.
    before: Position,
    after: Position,
    /// Markers up to this position do not prove that the run has started, as a semaphore may still
    /// hold it back.
    gate: Position,
}

impl<'a> RecordingProgress<'a> {
    fn new(
        recording: &'a Recording,
        numbers: &mut impl Iterator<Item = u32>,
        before: Position,
        gate: Position,
    ) -> Self {
        let mut run = Self {
            recording,
            calls: Vec::new(),
            number: numbers.next().unwrap_or(0),
            before,
            after: before,
            gate,
        };
        let Some(breadcrumbs) = run.breadcrumbs() else {
            return run;
        };
        for (call, &markers) in recording.log.calls.iter().zip(&breadcrumbs.calls) {
            run.after += u64::from(markers - run.markers_before_calls(run.calls.len()));
            let call = Self::new(call, numbers, run.after, gate);
            run.after = call.after;
            run.calls.push(call);
        }
        run.after += u64::from(breadcrumbs.written() - run.markers_before_calls(run.calls.len()));
        run
    }

    pub(super) fn breadcrumbs(&self) -> Option<&'a BreadcrumbLog> {
        BreadcrumbLog::of(&self.recording.log)
    }

    /// How many of its own markers come before the `calls`-th secondary that it runs, counted from
    /// 1.
    fn markers_before_calls(&self, calls: usize) -> u32 {
        let last = self.breadcrumbs().zip(calls.checked_sub(1));
        last.map_or(0, |(breadcrumbs, last)| breadcrumbs.calls[last])
    }

    /// The position of one of its own markers. 0 stands for the last marker before this run, and a
    /// number past its own for the first marker after it.
    fn position(&self, marker: u32) -> Position {
        let Some(breadcrumbs) = self
            .breadcrumbs()
            .filter(|breadcrumbs| marker <= breadcrumbs.written())
        else {
            return self.after + u64::from(marker > 0);
        };
        let calls = breadcrumbs
            .calls
            .partition_point(|&markers| markers < marker);
        let from = self.calls[..calls].last();
        from.map_or(self.before, |call| call.after)
            + u64::from(marker - self.markers_before_calls(calls))
    }

    /// The markers around all of its commands.
    fn whole(&self) -> (u32, u32) {
        self.breadcrumbs().map_or((0, 1), |breadcrumbs| {
            (breadcrumbs.whole.start, breadcrumbs.whole.end)
        })
    }

    fn visit(&self, visitor: &mut impl FnMut(&Self, &BreadcrumbLog)) {
        if let Some(breadcrumbs) = self.breadcrumbs() {
            visitor(self, breadcrumbs);
        }
        self.calls.iter().for_each(|call| call.visit(visitor));
    }
}

/// Where the markers of one submission lie on its queue's line.
pub(super) struct SubmissionProgress<'a> {
    pub tracked: &'a TrackedSubmission,
    pub primaries: Vec<RecordingProgress<'a>>,
    before: Position,
    after: Position,
}

/// The submissions of one queue, and how far along their markers the GPU is.
pub(super) struct QueueProgress<'a> {
    pub submissions: Vec<SubmissionProgress<'a>>,
    /// The last marker that the front of the pipe has reached. `None` if markers cannot be read.
    started: Option<Position>,
    /// The last marker that all earlier work has passed.
    finished: Position,
}

impl<'a> QueueProgress<'a> {
    /// Reads markers that lie in memory.
    pub(super) fn from_memory(submissions: &'a [TrackedSubmission]) -> Self {
        let mut progress = Self::new(submissions);
        let landed = progress.positions(|run, breadcrumbs| {
            breadcrumbs.reached(run.number).filter(|&marker| marker > 0)
        });
        progress.finished = landed.into_iter().fold(progress.finished, Position::max);
        progress.started = Some(progress.finished);
        progress
    }

    /// Reads the checkpoints that the driver gave, if it gave any.
    pub(super) fn from_checkpoints(
        submissions: &'a [TrackedSubmission],
        found: Option<Checkpoints>,
    ) -> Self {
        let mut progress = Self::new(submissions);
        let over = progress.positions(|run, breadcrumbs| {
            breadcrumbs
                .has_run_since(run.number)
                .then(|| breadcrumbs.written())
        });
        let known = over.into_iter().fold(progress.finished, Position::max);
        progress.finished = known;
        let Some(found) = found else { return progress };

        // Every run of a recording has the same checkpoints, so take the first match at or after
        // `from`. With none, take the last match, although it lies in work that counts as finished:
        // a lost device may claim completion.
        let find = |checkpoint: Option<usize>, from: Position| {
            let positions = progress.positions(|_, breadcrumbs| breadcrumbs.marker_of(checkpoint?));
            let ahead = positions.iter().find(|&&position| position >= from);
            ahead.or(positions.last()).copied()
        };
        let finished = find(found.finished, known).unwrap_or(known);
        let started = find(found.started, finished).map_or(finished, |at| at.max(finished));
        (progress.started, progress.finished) = (Some(started), finished);
        progress
    }

    /// Goes only by which submissions have completed, and reads no marker.
    fn new(history: &'a [TrackedSubmission]) -> Self {
        let (mut submissions, mut after, mut finished) = (Vec::new(), 0, 0);
        for tracked in history {
            let (before, mut gate) = (after, after);
            let mut numbers = tracked.runs.iter().copied();
            let mut primaries = Vec::new();
            for recording in &tracked.primaries {
                // A primary that resumes a pass shares a batch with the one before it, so no
                // semaphore can stand between them.
                if !recording.log.flags.starts_resuming {
                    gate = after;
                }
                let run = RecordingProgress::new(recording, &mut numbers, after, gate);
                after = run.after;
                primaries.push(run);
            }
            if tracked.finished {
                finished = after;
            }
            submissions.push(SubmissionProgress {
                tracked,
                primaries,
                before,
                after,
            });
        }
        Self {
            submissions,
            started: None,
            finished,
        }
    }

    /// The position of the marker that `pick` chooses in each run.
    fn positions(
        &self,
        pick: impl Fn(&RecordingProgress<'_>, &BreadcrumbLog) -> Option<u32>,
    ) -> Vec<Position> {
        let mut positions = Vec::new();
        for primary in self
            .submissions
            .iter()
            .flat_map(|submission| &submission.primaries)
        {
            primary.visit(&mut |run, breadcrumbs| {
                positions.extend(pick(run, breadcrumbs).map(|marker| run.position(marker)));
            });
        }
        positions
    }

    fn state_between(
        &self,
        submission: &SubmissionProgress<'_>,
        start: Position,
        end: Position,
        gate: Position,
    ) -> State {
        if end <= self.finished
            || (submission.tracked.finished && submission.after <= self.finished)
        {
            return State::Finished;
        }
        match self.started {
            Some(started) if started < start => State::NotStarted,
            Some(started) if started > gate => State::Running,
            _ => State::Unknown,
        }
    }

    /// The state of what lies between two of a run's markers.
    pub(super) fn state(
        &self,
        submission: &SubmissionProgress<'_>,
        run: &RecordingProgress<'_>,
        (start, end): (u32, u32),
    ) -> State {
        self.state_between(submission, run.position(start), run.position(end), run.gate)
    }

    pub(super) fn state_of_submission(&self, submission: &SubmissionProgress<'_>) -> State {
        let ends = submission
            .primaries
            .first()
            .zip(submission.primaries.last());
        ends.map_or(State::Finished, |(first, last)| {
            let start = first.position(first.whole().0);
            self.state_between(
                submission,
                start,
                last.position(last.whole().1),
                submission.before,
            )
        })
    }

    /// The first primary that has not finished: its submission, how many of that one's markers have
    /// landed, and its own state.
    pub(super) fn oldest(&self) -> Option<(&'a TrackedSubmission, u64, State)> {
        self.submissions.iter().find_map(|submission| {
            let states = submission.primaries.iter();
            let state = states
                .map(|run| self.state(submission, run, run.whole()))
                .find(|&state| state != State::Finished)?;
            Some((
                submission.tracked,
                self.finished.saturating_sub(submission.before),
                state,
            ))
        })
    }
}
