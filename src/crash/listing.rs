//! From a queue's progress to its submissions and their zone trees.

use std::time::Instant;

use super::progress::{QueueProgress, RecordingProgress, SubmissionProgress};
use super::{SubmissionReport, ZoneReport};
use crate::engine::log::Item;
use crate::model::SpanId;

pub(super) fn list(progress: &QueueProgress<'_>, now: Instant) -> Vec<SubmissionReport> {
    let submission = |submission| {
        let mut tree = Tree {
            progress,
            submission,
            ancestors: Vec::new(),
            zones: Vec::new(),
        };
        for primary in &submission.primaries {
            tree.add_run(primary, 0);
        }
        SubmissionReport {
            frame: submission.tracked.frame,
            age: now - submission.tracked.submitted,
            state: progress.state_of_submission(submission),
            zones: tree.zones,
        }
    };
    progress.submissions.iter().map(submission).collect()
}

struct Tree<'a> {
    progress: &'a QueueProgress<'a>,
    submission: &'a SubmissionProgress<'a>,
    /// The level and span of each listed zone around the next.
    ancestors: Vec<(u32, SpanId)>,
    zones: Vec<ZoneReport>,
}

impl Tree<'_> {
    /// Adds a run that lies inside `level` zones of its callers.
    fn add_run(&mut self, run: &RecordingProgress<'_>, level: u32) {
        let log = &run.recording.log;
        self.ancestors.retain(|&(own, _)| own < level);
        for item in log.items() {
            match item {
                Item::Zone(index, _) => self.add_zone(run, index, level),
                Item::Call(index, call) => {
                    if let Some(called) = run.calls.get(index) {
                        self.add_run(called, level + call.depth);
                    }
                }
            }
        }
    }

    fn add_zone(&mut self, run: &RecordingProgress<'_>, index: usize, level: u32) {
        let log = &run.recording.log;
        let zone = &log.zones[index];
        let level = level + zone.depth;
        self.ancestors.retain(|&(own, _)| own < level);
        let Some(markers) = run
            .breadcrumbs()
            .and_then(|breadcrumbs| *breadcrumbs.zones.get(index)?)
        else {
            return;
        };
        if self.ancestors.iter().any(|&(_, span)| span == zone.span) {
            return;
        }
        let packed_fields = log.packed_fields(zone.packed_fields);
        self.zones.push(ZoneReport {
            name: packed_fields.name(zone.callsite).to_owned(),
            depth: self.ancestors.len(),
            state: self
                .progress
                .state(self.submission, run, (markers.start, markers.end)),
            widened: markers.widened,
            fields: packed_fields
                .fields(zone.callsite)
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            callsite: zone.callsite,
        });
        self.ancestors.push((level, zone.span));
    }
}
