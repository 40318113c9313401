//! From a queue's progress to its submissions and their zone trees.

use std::time::Instant;

use super::progress::{QueueProgress, RecordingProgress, SubmissionProgress};
use super::{SubmissionReport, ZoneReport};
use crate::engine::log::{Recording, Tree};

pub(super) fn list(progress: &QueueProgress<'_>, now: Instant) -> Vec<SubmissionReport> {
    let submission = |submission: &SubmissionProgress<'_>| SubmissionReport {
        frame: submission.tracked.frame,
        age: now - submission.tracked.submitted,
        state: progress.state_of_submission(submission),
        zones: zones(progress, submission),
    };
    progress.submissions.iter().map(submission).collect()
}

/// Lists the progress of a run and of its secondaries, in the order of [`Tree::runs`].
fn add_runs<'a, 'b>(
    recording: &Recording,
    run: Option<&'a RecordingProgress<'b>>,
    runs: &mut Vec<Option<&'a RecordingProgress<'b>>>,
) {
    runs.push(run);
    for (index, call) in recording.log.calls.iter().enumerate() {
        add_runs(call, run.and_then(|run| run.calls.get(index)), runs);
    }
}

/// The zones that have markers.
fn zones(progress: &QueueProgress<'_>, submission: &SubmissionProgress<'_>) -> Vec<ZoneReport> {
    let primaries = submission.primaries.iter();
    let tree = Tree::of(primaries.clone().map(|primary| &primary.recording.log));
    let mut runs = Vec::new();
    primaries.for_each(|primary| add_runs(primary.recording, Some(primary), &mut runs));

    // For each node, whether it is listed, and the depth of its listed children.
    let mut listed = Vec::<(bool, usize)>::new();
    let mut zones = Vec::new();
    for (index, node) in tree.nodes.iter().enumerate() {
        let depth = node.parent.map_or(0, |parent| listed[parent].1);
        // Markers enclose the whole of a split zone, so only its last part is listed.
        let is_new = node.repeats.is_none_or(|outer| !listed[outer].0)
            && tree.node_of(node.run, node.zone) == Some(index);
        let marked = runs[node.run]
            .filter(|_| is_new)
            .and_then(|run| Some((run, (*run.breadcrumbs()?.zones.get(node.zone? as usize)?)?)));
        listed.push((marked.is_some(), depth + usize::from(marked.is_some())));
        let Some((run, markers)) = marked else {
            continue;
        };
        let packed_fields = tree.packed_fields(node);
        zones.push(ZoneReport {
            name: packed_fields.name(node.callsite).to_owned(),
            depth,
            state: progress.state(submission, run, (markers.start, markers.end)),
            widened: markers.widened,
            fields: packed_fields
                .fields(node.callsite)
                .map(|(name, value)| (name.to_owned(), value.to_string()))
                .collect(),
            callsite: node.callsite,
        });
    }
    zones
}
