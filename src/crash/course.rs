//! How far one queue has come.
//!
//! A mark lands once all earlier work of its queue has finished. So the marks of all submissions,
//! primaries and secondaries form one line, and the last one that landed says where the GPU is.

use super::State;
use crate::engine::device::Checkpoints;
use crate::engine::record::{Recording, Trail};
use crate::engine::resolve::Traced;

/// A mark's number on its queue's line, counted from 1.
type Place = u64;

/// One run of a recording.
pub(super) struct Run<'a> {
    pub recording: &'a Recording,
    /// One for each of the log's calls.
    pub calls: Vec<Run<'a>>,
    /// Tells the runs of one recording apart.
    number: u32,
    /// The last mark before it, and the last one before what follows it.
    before: Place,
    after: Place,
    /// No mark up to here proves that it has started, as a semaphore may hold it back.
    gate: Place,
}

impl<'a> Run<'a> {
    fn new(
        recording: &'a Recording,
        numbers: &mut impl Iterator<Item = u32>,
        before: Place,
        gate: Place,
    ) -> Self {
        let mut run = Self {
            recording,
            calls: Vec::new(),
            number: numbers.next().unwrap_or(0),
            before,
            after: before,
            gate,
        };
        let Some(trail) = run.trail() else { return run };
        for (call, &marks) in recording.log.calls.iter().zip(&trail.calls) {
            run.after += u64::from(marks - run.marks_before_calls(run.calls.len()));
            let call = Self::new(&call.recording, numbers, run.after, gate);
            run.after = call.after;
            run.calls.push(call);
        }
        run.after += u64::from(trail.written() - run.marks_before_calls(run.calls.len()));
        run
    }

    pub(super) fn trail(&self) -> Option<&'a Trail> {
        self.recording.log.trail.as_deref()
    }

    /// How many of its own marks come before the last of its first `calls` calls.
    fn marks_before_calls(&self, calls: usize) -> u32 {
        let last = self.trail().zip(calls.checked_sub(1));
        last.map_or(0, |(trail, last)| trail.calls[last])
    }

    /// The place of one of its own marks. Those that it lacks are its neighbours'.
    fn place(&self, mark: u32) -> Place {
        let Some(trail) = self.trail().filter(|trail| mark <= trail.written()) else {
            return self.after + u64::from(mark > 0);
        };
        let calls = trail.calls.partition_point(|&marks| marks < mark);
        let from = self.calls[..calls].last();
        from.map_or(self.before, |call| call.after)
            + u64::from(mark - self.marks_before_calls(calls))
    }

    /// The marks around all of its commands.
    fn whole(&self) -> (u32, u32) {
        self.trail()
            .map_or((0, 1), |trail| (trail.whole.start, trail.whole.end))
    }

    fn visit(&self, visitor: &mut impl FnMut(&Self, &Trail)) {
        if let Some(trail) = self.trail() {
            visitor(self, trail);
        }
        self.calls.iter().for_each(|call| call.visit(visitor));
    }
}

/// One submission.
pub(super) struct Leg<'a> {
    pub traced: &'a Traced,
    pub primaries: Vec<Run<'a>>,
    before: Place,
    after: Place,
}

pub(super) struct Course<'a> {
    pub legs: Vec<Leg<'a>>,
    /// The last mark that the front of the pipe has reached. `None` if marks cannot be read.
    started: Option<Place>,
    /// The last mark that all earlier work has passed.
    finished: Place,
}

impl<'a> Course<'a> {
    /// Reads marks that lie in memory.
    pub(super) fn from_memory(submissions: &'a [Traced]) -> Self {
        let mut course = Self::new(submissions);
        let landed = course.places(|run, trail| trail.reached(run.number).filter(|&mark| mark > 0));
        course.finished = landed.into_iter().fold(course.finished, Place::max);
        course.started = Some(course.finished);
        course
    }

    /// Reads the checkpoints that the driver gave, if it gave any.
    pub(super) fn from_checkpoints(submissions: &'a [Traced], found: Option<Checkpoints>) -> Self {
        let mut course = Self::new(submissions);
        let over =
            course.places(|run, trail| trail.has_run_since(run.number).then(|| trail.written()));
        let known = over.into_iter().fold(course.finished, Place::max);
        course.finished = known;
        let Some(found) = found else { return course };

        // Every run of a recording has the same checkpoints, so take the first that can be meant.
        // One that lies behind what is known wins too, as a lost device may claim completion.
        let find = |checkpoint: Option<usize>, from: Place| {
            let places = course.places(|_, trail| trail.mark_of(checkpoint?));
            let ahead = places.iter().find(|&&place| place >= from);
            ahead.or(places.last()).copied()
        };
        let finished = find(found.finished, known).unwrap_or(known);
        let started = find(found.started, finished).map_or(finished, |at| at.max(finished));
        (course.started, course.finished) = (Some(started), finished);
        course
    }

    /// A course that knows only which submissions have completed.
    fn new(submissions: &'a [Traced]) -> Self {
        let (mut legs, mut after, mut finished) = (Vec::new(), 0, 0);
        for traced in submissions {
            let (before, mut gate) = (after, after);
            let mut numbers = traced.runs.iter().copied();
            let mut primaries = Vec::new();
            for recording in &traced.primaries {
                // One that resumes a pass is in the same batch as the one before it.
                if !recording.log.traits.starts_resuming {
                    gate = after;
                }
                let run = Run::new(recording, &mut numbers, after, gate);
                after = run.after;
                primaries.push(run);
            }
            if traced.finished {
                finished = after;
            }
            legs.push(Leg {
                traced,
                primaries,
                before,
                after,
            });
        }
        Self {
            legs,
            started: None,
            finished,
        }
    }

    /// The place of the mark that `pick` chooses in each run.
    fn places(&self, pick: impl Fn(&Run<'_>, &Trail) -> Option<u32>) -> Vec<Place> {
        let mut places = Vec::new();
        for primary in self.legs.iter().flat_map(|leg| &leg.primaries) {
            primary.visit(&mut |run, trail| {
                places.extend(pick(run, trail).map(|mark| run.place(mark)));
            });
        }
        places
    }

    fn state_between(&self, leg: &Leg<'_>, start: Place, end: Place, gate: Place) -> State {
        if end <= self.finished || (leg.traced.finished && leg.after <= self.finished) {
            return State::Finished;
        }
        match self.started {
            Some(started) if started < start => State::NotStarted,
            Some(started) if started > gate => State::Running,
            _ => State::Unknown,
        }
    }

    /// The state of what lies between two of a run's marks.
    pub(super) fn state(&self, leg: &Leg<'_>, run: &Run<'_>, (start, end): (u32, u32)) -> State {
        self.state_between(leg, run.place(start), run.place(end), run.gate)
    }

    pub(super) fn state_of_submission(&self, leg: &Leg<'_>) -> State {
        let ends = leg.primaries.first().zip(leg.primaries.last());
        ends.map_or(State::Finished, |(first, last)| {
            let start = first.place(first.whole().0);
            self.state_between(leg, start, last.place(last.whole().1), leg.before)
        })
    }

    /// The first primary that has not finished: its submission, how many of that one's marks have
    /// landed, and its own state.
    pub(super) fn front(&self) -> Option<(&'a Traced, u64, State)> {
        self.legs.iter().find_map(|leg| {
            let states = leg.primaries.iter();
            let state = states
                .map(|run| self.state(leg, run, run.whole()))
                .find(|&state| state != State::Finished)?;
            Some((leg.traced, self.finished.saturating_sub(leg.before), state))
        })
    }
}
