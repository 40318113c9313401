//! From the marks that the GPU has left to the state of each zone.

use std::time::Instant;

use super::{State, SubmissionReport, ZoneReport};
use crate::model::SpanId;
use crate::record::{Recording, Trail};
use crate::resolve::Traced;
use crate::vulkan::Checkpoints;

const ALL: u32 = u32::MAX;

/// How many of one run's marks have been reached by the front of the pipe, and have been passed
/// by all earlier work. `None` if that cannot be read.
type Reached = Option<(u32, u32)>;

/// For each of a queue's submissions, how far each run has come, in the order of `Recording::visit`.
pub(super) fn read(submissions: &[Traced], checkpoints: Option<Checkpoints>) -> Vec<Vec<Reached>> {
    let mut cursors = checkpoints
        .map(|found| [found.started, found.finished].map(|mark| Cursor::new(submissions, mark)));
    let read_one = |submission: &Traced| {
        let mut runs = Vec::new();
        for primary in &submission.primaries {
            match &mut cursors {
                _ if submission.finished => primary.visit(&mut |_| runs.push(Some((ALL, ALL)))),
                Some(cursors) => {
                    let [started, finished] = cursors.each_mut().map(|cursor| cursor.walk(primary));
                    runs.extend(
                        started
                            .into_iter()
                            .zip(finished)
                            .map(|(started, finished)| Some((started.max(finished), finished))),
                    );
                }
                None => primary.visit(&mut |recording| {
                    let run = submission.runs.get(runs.len()).copied();
                    let reached = recording
                        .log
                        .trail
                        .as_ref()
                        .zip(run)
                        .and_then(|(trail, run)| trail.reached(run));
                    runs.push(reached.map(|reached| (reached, reached)));
                }),
            }
        }
        runs
    };
    submissions.iter().map(read_one).collect()
}

/// Walks a queue's runs in order, up to one checkpoint.
struct Cursor {
    /// `None` once it has been met, or if it lies before all unfinished work.
    ahead: Option<usize>,
}

impl Cursor {
    fn new(submissions: &[Traced], checkpoint: Option<usize>) -> Self {
        let mut found = false;
        for primary in submissions
            .iter()
            .filter(|submission| !submission.finished)
            .flat_map(|submission| &submission.primaries)
        {
            primary.visit(&mut |recording| found |= mark_in(recording, checkpoint).is_some());
        }
        Self {
            ahead: checkpoint.filter(|_| found),
        }
    }

    fn walk(&mut self, recording: &Recording) -> Vec<u32> {
        let own = mark_in(recording, self.ahead);
        let mut reached = vec![if self.ahead.is_some() {
            own.unwrap_or(ALL)
        } else {
            0
        }];
        for (index, call) in recording.log.calls.iter().enumerate() {
            let marks_before = recording
                .log
                .trail
                .as_ref()
                .and_then(|trail| trail.calls.get(index).copied())
                .unwrap_or(0);
            if own.is_some_and(|own| own <= marks_before) {
                self.ahead = None;
            }
            let was_ahead = self.ahead.is_some();
            reached.extend(self.walk(&call.recording));
            if was_ahead && self.ahead.is_none() {
                reached[0] = marks_before;
            }
        }
        if own.is_some() {
            self.ahead = None;
        }
        reached
    }
}

fn mark_in(recording: &Recording, checkpoint: Option<usize>) -> Option<u32> {
    recording.log.trail.as_ref()?.mark_of(checkpoint?)
}

fn state(reached: Reached, start: u32, end: u32) -> State {
    match reached {
        Some((_, ALL)) => State::Finished,
        Some((_, finished)) if finished >= end => State::Finished,
        // With no mark before it, only a later one says that it has started.
        Some((0, _)) if start == 0 => State::Unknown,
        Some((started, _)) if started >= start => State::Running,
        Some(_) => State::NotStarted,
        None => State::Unknown,
    }
}

fn state_of_run(recording: &Recording, reached: Reached) -> State {
    state(
        reached,
        1,
        recording.log.trail.as_ref().map_or(ALL, |trail| trail.end),
    )
}

/// The states of a submission's primaries.
pub(super) fn primary_states(submission: &Traced, runs: &[Reached]) -> Vec<State> {
    let mut next = 0;
    let state = |primary: &std::sync::Arc<Recording>| {
        let state = state_of_run(primary, runs[next]);
        primary.visit(&mut |_| next += 1);
        state
    };
    submission.primaries.iter().map(state).collect()
}

pub(super) fn describe(submission: &Traced, runs: &[Reached], now: Instant) -> SubmissionReport {
    let states = primary_states(submission, runs);
    let all = |wanted: State| states.iter().all(|&state| state == wanted);
    let mut zones = Zones {
        runs: runs.iter(),
        ancestors: Vec::new(),
        zones: Vec::new(),
    };
    for (primary, &state) in submission.primaries.iter().zip(&states) {
        zones.add(primary, 0, state);
    }
    SubmissionReport {
        frame: submission.frame,
        age: now - submission.submitted,
        state: match () {
            () if all(State::Finished) => State::Finished,
            () if all(State::NotStarted) => State::NotStarted,
            () if states.contains(&State::Unknown) && !states.contains(&State::Running) => {
                State::Unknown
            }
            () => State::Running,
        },
        zones: zones.zones,
    }
}

struct Zones<'a> {
    runs: std::slice::Iter<'a, Reached>,
    /// The level and span of each listed zone around the next.
    ancestors: Vec<(u32, SpanId)>,
    zones: Vec<ZoneReport>,
}

impl Zones<'_> {
    /// Adds one run, which lies in a stretch of its caller that is in the state `around`.
    fn add(&mut self, recording: &Recording, level: u32, around: State) {
        let (log, reached) = (&recording.log, self.runs.next().copied().flatten());
        let state = |start, end| match (around, state(reached, start, end)) {
            (State::Finished | State::NotStarted, _) | (State::Running, State::Unknown)
                if reached.is_some() || around != State::Running =>
            {
                around
            }
            (_, own) => own,
        };
        let trail: Option<&Trail> = log.trail.as_deref();
        let mut calls = log.calls.iter().enumerate().peekable();
        for index in 0..=log.zones.len() {
            while let Some((number, call)) = calls.next_if(|(_, call)| call.after == index) {
                let before = trail
                    .and_then(|trail| trail.calls.get(number).copied())
                    .unwrap_or(0);
                self.add(
                    &call.recording,
                    level + call.depth,
                    state(before, before + 1),
                );
            }
            let Some((zone, Some(marks))) = log
                .zones
                .get(index)
                .zip(trail.and_then(|trail| trail.zones.get(index)))
            else {
                continue;
            };
            self.ancestors.retain(|&(own, _)| own < level + zone.depth);
            if self.ancestors.iter().any(|&(_, span)| span == zone.span) {
                continue;
            }
            let extras = log.extras(zone.extras);
            self.zones.push(ZoneReport {
                name: extras.name(zone.callsite).to_owned(),
                depth: self.ancestors.len(),
                state: state(marks.start, marks.end),
                widened: marks.widened,
                fields: extras
                    .fields(zone.callsite)
                    .map(|(name, value)| (name.to_owned(), value.to_string()))
                    .collect(),
                callsite: zone.callsite,
            });
            self.ancestors.push((level + zone.depth, zone.span));
        }
    }
}
