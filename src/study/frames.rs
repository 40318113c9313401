//! Gives a study's plans to the application's frames, and waits for what they measure.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::device::RunningStudy;
use super::inbox::Inbox;
use super::observed::{Observed, ObservedZone};
use super::plan::{Action, FramePlan};
use super::status::StudyStatus;
use crate::model::Error;

/// How many frames after the one that recorded it a command buffer may still be submitted.
const RECORD_AHEAD: u64 = 4;
/// After this many frames that run only old recordings, no new one is expected.
const MAX_STALE_FRAMES: usize = 8;
/// The same for frames with no zone, which may only show a scene that is drawn on demand.
const MAX_ZONELESS_FRAMES: usize = 240;

/// The study thread's link to the application's frames: plans go out, and observations come back.
pub(super) struct FrameRunner<'a> {
    pub running: &'a RunningStudy,
    pub inbox: Inbox,
    pub shared: &'a StudyStatus,
    /// The frames measured so far.
    pub taken: usize,
    /// How often plans were dropped because the application recorded nothing anew.
    pub give_ups: usize,
}

impl FrameRunner<'_> {
    /// Runs the plans, one a frame, and hands each such frame to `take`.
    ///
    /// If the application records nothing anew, it gives up, and may hand over one ordinary frame.
    pub(super) fn run(
        &mut self,
        plans: Vec<FramePlan>,
        mut take: impl FnMut(&Observed),
    ) -> Result<(), Error> {
        let plans: Vec<_> = plans.into_iter().map(Arc::new).collect();
        let mut unseen: Vec<_> = plans.iter().collect();
        let own: FxHashSet<_> = plans.iter().map(Arc::as_ptr).collect();
        let schedule = self.running.schedule();
        schedule.add(plans.iter().cloned());
        let first_frame = self.running.open_frame() + 1;
        let (mut stale_frames, mut zoneless_frames) = (0, 0);
        while !unseen.is_empty() {
            let (index, untimed, mut frame) = self.inbox.next_frame(self.shared)?;
            fail_disturbed(&mut frame);
            forget_other_plans(&mut frame, &own);
            let used: Vec<_> = frame
                .primaries
                .iter()
                .filter_map(|primary| primary.plan.as_ref())
                .collect();
            let before = unseen.len();
            unseen.retain(|plan| used.iter().all(|used| !Arc::ptr_eq(used, plan)));
            self.shared.advance(before - unseen.len());

            let (waiting, last_begun) = schedule.position();
            let began_nothing =
                waiting && index >= last_begun.map_or(first_frame, |begun| begun + 1);
            if !began_nothing {
                (stale_frames, zoneless_frames) = (0, 0);
            } else if used.is_empty() {
                if untimed || !frame.nodes.is_empty() {
                    (stale_frames, zoneless_frames) = (stale_frames + 1, 0);
                } else if !frame.primaries.is_empty() {
                    zoneless_frames += 1;
                }
            }
            let gives_up =
                stale_frames == MAX_STALE_FRAMES || zoneless_frames == MAX_ZONELESS_FRAMES;
            self.give_ups += usize::from(gives_up);
            // A frame with no zone would spoil all that has been measured.
            let explains = gives_up && (!frame.nodes.is_empty() || self.taken == 0);
            if !used.is_empty() || explains {
                self.taken += 1;
                take(&frame);
            }
            if gives_up
                || (!waiting && last_begun.is_some_and(|begun| index >= begun + RECORD_AHEAD))
            {
                break;
            }
        }
        schedule.clear();
        self.shared.advance(unseen.len());
        Ok(())
    }
}

/// What was recorded for an earlier stage, or another study, measures nothing for this one.
fn forget_other_plans(frame: &mut Observed, own: &FxHashSet<*const FramePlan>) {
    let is_other = |plan: &Arc<FramePlan>| !own.contains(&Arc::as_ptr(plan));
    let other = || Err("it was recorded for another frame of the study".to_owned());
    for primary in &mut frame.primaries {
        if primary.plan.take_if(|plan| is_other(plan)).is_some() {
            (primary.ends, primary.segments) = (None, vec![other()]);
        }
    }
    for node in &mut frame.nodes {
        if node
            .planned
            .take_if(|planned| is_other(&planned.plan))
            .is_some()
        {
            node.segments = vec![other()];
        }
    }
}

/// A primary and its secondaries may be recorded for different plans. What one of them wrote
/// then spoils what the other measures.
fn fail_disturbed(frame: &mut Observed) {
    let action = |node: &ObservedZone| node.planned.as_ref()?.action;
    let mut actions = vec![0; frame.primaries.len()];
    let mut holds_action = vec![false; frame.nodes.len()];
    for (index, node) in frame.nodes.iter().enumerate().rev() {
        actions[node.primary] += usize::from(action(node).is_some());
        if let Some(parent) = node.parent {
            holds_action[parent] |= holds_action[index] || action(node).is_some();
        }
    }
    for (node, holds_action) in frame.nodes.iter_mut().zip(holds_action) {
        let disturbed = match action(node) {
            Some(Action::InFlight | Action::Before) => actions[node.primary] > 1,
            Some(Action::Isolate) => holds_action,
            Some(Action::Time) | None => false,
        };
        if let (true, Some(planned)) = (disturbed, &mut node.planned) {
            let reason = "its command buffer runs secondaries that were recorded in another frame";
            planned.failure.get_or_insert(reason.into());
        }
    }
}
