//! From a queue's course to its submissions and their zone trees.

use std::time::Instant;

use super::course::{Course, Leg, Run};
use super::{SubmissionReport, ZoneReport};
use crate::model::SpanId;

pub(super) fn list(course: &Course<'_>, now: Instant) -> Vec<SubmissionReport> {
    let submission = |leg| {
        let mut tree = Tree {
            course,
            leg,
            ancestors: Vec::new(),
            zones: Vec::new(),
        };
        for primary in &leg.primaries {
            tree.add_run(primary, 0);
        }
        SubmissionReport {
            frame: leg.traced.frame,
            age: now - leg.traced.submitted,
            state: course.state_of_submission(leg),
            zones: tree.zones,
        }
    };
    course.legs.iter().map(submission).collect()
}

struct Tree<'a> {
    course: &'a Course<'a>,
    leg: &'a Leg<'a>,
    /// The level and span of each listed zone around the next.
    ancestors: Vec<(u32, SpanId)>,
    zones: Vec<ZoneReport>,
}

impl Tree<'_> {
    /// Adds a run that lies inside `level` zones of its callers.
    fn add_run(&mut self, run: &Run<'_>, level: u32) {
        let log = &run.recording.log;
        self.ancestors.retain(|&(own, _)| own < level);
        let mut next = 0;
        for (call, called) in log.calls.iter().zip(&run.calls) {
            (next..call.after).for_each(|zone| self.add_zone(run, zone, level));
            next = call.after;
            self.add_run(called, level + call.depth);
        }
        (next..log.zones.len()).for_each(|zone| self.add_zone(run, zone, level));
    }

    fn add_zone(&mut self, run: &Run<'_>, index: usize, level: u32) {
        let log = &run.recording.log;
        let zone = &log.zones[index];
        let level = level + zone.depth;
        self.ancestors.retain(|&(own, _)| own < level);
        let Some(marks) = run.trail().and_then(|trail| *trail.zones.get(index)?) else {
            return;
        };
        if self.ancestors.iter().any(|&(_, span)| span == zone.span) {
            return;
        }
        let packed_fields = log.packed_fields(zone.packed_fields);
        self.zones.push(ZoneReport {
            name: packed_fields.name(zone.callsite).to_owned(),
            depth: self.ancestors.len(),
            state: self.course.state(self.leg, run, (marks.start, marks.end)),
            widened: marks.widened,
            fields: packed_fields
                .fields(zone.callsite)
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            callsite: zone.callsite,
        });
        self.ancestors.push((level, zone.span));
    }
}
