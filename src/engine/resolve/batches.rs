//! Finds when a submission kept its queue busy, and when the queue was idle before that.
//!
//! A batch counts as busy from the start of its first command buffer to the end of its last.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use crate::engine::gaps::{Idle, Waits};
use crate::engine::health::HealthLog;
use crate::engine::log::{Recording, Timestamps};
use crate::engine::shared::SubmitResources;
use crate::model::{LossReason, Queue, SubmissionData, merge_overlaps, uncovered};

/// How many waits of batches without commands are kept for the next batch that has some.
const MAX_CARRIED_WAITS: usize = 16;
/// How much of a zone's path a signal keeps.
const MAX_PATH_LEN: usize = 256;

/// How a queue's earlier batches ended, from which the gap before its next one is found.
#[derive(Default)]
pub(super) struct QueueEnd {
    /// When their work ended. `None` if the last of it was not timed.
    at: Option<Instant>,
    /// The path of the last batch's last zone.
    zone: Option<Arc<str>>,
    /// The waits of the batches since then, which hold up the next one that has commands.
    waits: Waits,
}

/// What the timestamps at the ends of a batch's primaries say.
#[derive(Default)]
struct BatchTimes {
    /// In nanoseconds after the submit.
    busy: Option<Range<u64>>,
    /// Whether work of unknown length lies before that, and after it.
    untimed_ends: (bool, bool),
}

/// Goes through the batches of one submission.
pub(super) struct Batches<'a> {
    health: &'a HealthLog,
    timestamps: &'a Timestamps,
    /// The next of the timestamps' runs.
    run: usize,
    /// The times between two primaries of a batch, in order.
    between_primaries: Vec<Range<u64>>,
    pub idle: Vec<Idle>,
    pub lost_buffers: u64,
}

impl<'a> Batches<'a> {
    /// Gives a submission, which has its zones already, its busy and unzoned times.
    pub(super) fn measure(
        resources: &SubmitResources,
        (timestamps, health): (&'a Timestamps, &'a HealthLog),
        queue: &mut QueueEnd,
        data: &mut SubmissionData,
    ) -> Self {
        let mut this = Self {
            health,
            timestamps,
            run: 0,
            between_primaries: Vec::new(),
            idle: Vec::new(),
            lost_buffers: 0,
        };
        let mut primaries = &resources.primaries[..];
        for batch in &resources.batches {
            let own = primaries.split_off(..batch.primaries).unwrap_or_default();
            let BatchTimes { busy, untimed_ends } = this.times(own);
            if batch.follows_untimed || batch.has_untimed || untimed_ends.0 {
                *queue = QueueEnd::default();
            }
            queue.waits.truncate(MAX_CARRIED_WAITS);
            queue.waits.insert_many(0, batch.waits.iter().cloned());
            if let Some(busy) = busy {
                let (during, waits) = (data.instants(&busy), std::mem::take(&mut queue.waits));
                if let Some(last) = queue.at.filter(|&last| last < during.start) {
                    let (during, submitted) = (last..during.start, data.submitted);
                    this.idle.push(Idle {
                        during,
                        submitted,
                        waits,
                    });
                }
                queue.at = queue.at.max(Some(during.end));
                queue.zone = last_zone(data, &busy);
                data.busy.push(busy);
            }
            if batch.has_untimed || untimed_ends.1 {
                *queue = QueueEnd::default();
            }
            // A batch with no commands signals when its waits end, at a time that we do not know.
            if let Some(end) = queue.at.filter(|_| queue.waits.is_empty()) {
                for signal in &batch.signals {
                    signal.set_signalled(end.max(data.submitted), queue.zone.clone());
                }
            }
        }

        let roots = data.zones.iter().filter(|zone| zone.depth == 0);
        let roots = merge_overlaps(roots.map(|zone| zone.start..zone.end));
        data.busy = merge_overlaps(data.busy.iter().chain(&roots).cloned());
        data.busy.shrink_to_fit();
        data.unzoned = uncovered(&data.busy, &roots);
        let key = |range: &Range<u64>| (range.start, range.end);
        (data.unzoned).retain(|part| {
            this.between_primaries
                .binary_search_by_key(&key(part), key)
                .is_err()
        });
        this
    }

    /// A primary with no timestamps is lost only if it does not lie between two that have them.
    fn times(&mut self, primaries: &[Arc<Recording>]) -> BatchTimes {
        let mut times = BatchTimes::default();
        let (mut start, mut previous_end) = (None, Err(LossReason::Internal));
        // The primaries since the last valid end, and why the last of them has none.
        let mut unended = (0, None);
        for primary in primaries {
            let (log, run) = (&primary.log, self.timestamps.runs[self.run]);
            primary.visit(&mut |_| self.run += 1);
            let time = |slot| self.timestamps.time(run, slot);
            if log.flags.is_stand_in {
                previous_end = time(log.end());
            }
            if !log.flags.is_timed_primary {
                continue;
            }
            let (first, last) = (log.start().map_or(previous_end, time), time(log.end()));
            start = start.or(first.ok());
            if let (Ok(end), Ok(first)) = (previous_end, first) {
                self.between_primaries.push(end..first);
            }
            previous_end = last;
            // A lost zone has told its reason already, but a start from outside costs no zone.
            let is_untold = log.zones == 0 || (log.flags.lacks_start && first.is_err());
            let reason = first.and(last).err().filter(|_| is_untold);
            match (start, last) {
                (None, _) => {
                    times.untimed_ends.0 = true;
                    self.lose(1, reason);
                    start = last.ok();
                }
                (Some(start), Ok(end)) if start <= end => {
                    times.busy = Some(start..end);
                    unended = (0, None);
                }
                _ => unended = (unended.0 + 1, reason.or(unended.1)),
            }
        }
        self.lose(unended.0, unended.1);
        times.untimed_ends.1 = unended.0 > 0 || (times.untimed_ends.0 && times.busy.is_none());
        times
    }

    fn lose(&mut self, buffers: u64, reason: Option<LossReason>) {
        self.lost_buffers += buffers;
        if let Some(reason) = reason {
            self.health.note_lost_buffer(reason);
        }
    }
}

/// The path of a batch's last zone, unless most of the batch's time came after it.
fn last_zone(data: &SubmissionData, batch: &Range<u64>) -> Option<Arc<str>> {
    let index = (data.zones.partition_point(|zone| zone.end <= batch.end)).checked_sub(1)?;
    let queue = Queue {
        submissions: std::slice::from_ref(data),
    };
    let zone = queue.submissions().next()?.zone(index);
    let is_last = zone.data().start >= batch.start
        && zone.data().end >= u64::midpoint(batch.start, batch.end);
    let path = is_last.then(|| zone.path())?;
    Some(path[..path.floor_char_boundary(MAX_PATH_LEN)].into())
}
