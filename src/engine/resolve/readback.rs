//! Fetches the timestamps of completed submissions.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crate::engine::device::{BLOCK, Block, QueryPools, QueryResult};
use crate::engine::log::{INVALID, Recording, Run, Timestamps};
use crate::engine::shared::{ResultSource, SubmitResources};
use crate::model::LossReason;

const BLOCK_LEN: usize = BLOCK as usize;
/// The pauses, in milliseconds, between reads of results that are not there yet.
const PAUSES: [u64; 8] = [1, 1, 2, 4, 8, 16, 32, 64];

/// The results of all one-time recordings that completed together.
///
/// They are read in as few calls as possible, as each call waits for the device on lavapipe.
#[derive(Debug, Default)]
pub(super) struct Readback {
    /// Each block, and how many of its slots are taken.
    blocks: Vec<(Block, usize)>,
    results: Vec<QueryResult>,
    /// By block id: its index in `blocks`, or why it could not be read.
    positions: Vec<Result<usize, LossReason>>,
    /// Whether the last `read` waited in vain. The next one then does not wait, so that a driver
    /// which never answers slows nothing down.
    gave_up: bool,
}

impl Readback {
    /// Allows for a driver that makes results available a little after it signals completion.
    pub(super) fn read<'a>(
        &mut self,
        queries: &QueryPools,
        submissions: impl Iterator<Item = &'a SubmitResources> + Clone,
    ) {
        let tries = if self.gave_up { 0 } else { PAUSES.len() };
        let mut pauses = PAUSES.into_iter().take(tries);
        self.gave_up = loop {
            self.read_once(queries, submissions.clone());
            if self.is_whole(submissions.clone()) {
                break false;
            }
            match pauses.next() {
                Some(pause) => std::thread::sleep(Duration::from_millis(pause)),
                None => break true,
            }
        };
    }

    /// Whether the last timestamp of each one-time recording is there, or cannot be read at all.
    fn is_whole<'a>(&self, submissions: impl Iterator<Item = &'a SubmitResources>) -> bool {
        let mut whole = true;
        for primary in submissions
            .filter(|resources| resources.failure.is_none())
            .flat_map(|resources| &resources.primaries)
        {
            primary.visit(&mut |Recording { log, .. }| {
                if let (false, Some(slots)) = (log.flags.reusable, log.slots.written.last()) {
                    let slot = slots.end as usize - 1;
                    if let Ok(position) =
                        self.positions[log.slots.blocks[slot / BLOCK_LEN].id as usize]
                    {
                        whole &= self.results[position * BLOCK_LEN + slot % BLOCK_LEN][1] != 0;
                    }
                }
            });
        }
        whole
    }

    fn read_once<'a>(
        &mut self,
        queries: &QueryPools,
        submissions: impl Iterator<Item = &'a SubmitResources>,
    ) {
        self.blocks.clear();
        for primary in submissions
            .filter(|resources| resources.failure.is_none())
            .flat_map(|resources| &resources.primaries)
        {
            primary.visit(&mut |Recording { log, .. }| {
                if !log.flags.reusable {
                    let taken = (0..)
                        .map(|index| (log.slots.len as usize - index * BLOCK_LEN).min(BLOCK_LEN));
                    self.blocks
                        .extend(log.slots.blocks.iter().copied().zip(taken));
                }
            });
        }
        self.blocks.sort_unstable();
        // Zeroed, as a driver may leave an unavailable result unwritten.
        self.results.clear();
        self.results.resize(self.blocks.len() * BLOCK_LEN, [0; 2]);
        let ids = self
            .blocks
            .last()
            .map_or(0, |(block, _)| block.id as usize + 1);
        self.positions.resize(ids.max(self.positions.len()), Ok(0));

        let mut index = 0;
        for run in self.blocks.chunk_by(|a, b| a.0.precedes(b.0)) {
            let len = (run.len() - 1) * BLOCK_LEN + run[run.len() - 1].1;
            let read = queries.read(run[0].0, &mut self.results[index * BLOCK_LEN..][..len]);
            for (block, _) in run {
                self.positions[block.id as usize] = read.map(|()| index);
                index += 1;
            }
        }
    }

    /// Collects the ticks of one of the submissions that `read` was given.
    pub(super) fn collect(
        &self,
        queries: &QueryPools,
        resources: &SubmitResources,
        timestamps: &mut Timestamps,
    ) {
        timestamps.runs.clear();
        timestamps.ticks.clear();
        timestamps.unavailable.clear();
        let mut sources = resources.sources.iter().copied();
        for primary in &resources.primaries {
            primary.visit(&mut |recording| {
                let first = timestamps.ticks.len();
                timestamps
                    .ticks
                    .resize(first + recording.log.slots.len as usize, INVALID);
                let source = recording
                    .log
                    .has_reusable_queries()
                    .then(|| sources.next())
                    .flatten();
                let failure = resources.failure.or_else(|| {
                    self.collect_run(queries, resources, recording, source, timestamps, first)
                        .err()
                });
                timestamps.runs.push(Run {
                    first,
                    failure,
                    is_first: !recording.has_run.swap(true, Ordering::Relaxed),
                    ordered: !recording.log.flags.timed_by_extension,
                });
            });
        }
    }

    fn collect_run(
        &self,
        queries: &QueryPools,
        resources: &SubmitResources,
        recording: &Recording,
        source: Option<ResultSource>,
        timestamps: &mut Timestamps,
        first: usize,
    ) -> Result<(), LossReason> {
        let log = &recording.log;
        // Held throughout, so that the next submit cannot reset the queries in mid-read.
        let host =
            matches!(source, Some(ResultSource::Queries { .. })).then(|| recording.host_run.lock());
        for (index, &block) in log.slots.blocks.iter().enumerate() {
            match source {
                None => {
                    let position = self.positions[block.id as usize]?;
                    timestamps.copy(log, first, index, &self.results[position * BLOCK_LEN..]);
                }
                Some(ResultSource::Pages { copy, first: page }) => {
                    let results = resources.copies[copy].pages[page + index].results();
                    timestamps.copy(log, first, index, &results);
                }
                Some(ResultSource::Queries { run })
                    if host.as_ref().is_some_and(|host| host.number == run) =>
                {
                    let mut results = [[0; 2]; BLOCK_LEN];
                    let taken = (log.slots.len as usize - index * BLOCK_LEN).min(BLOCK_LEN);
                    queries.read(block, &mut results[..taken])?;
                    timestamps.copy(log, first, index, &results);
                }
                Some(ResultSource::Queries { .. }) => return Err(LossReason::ResubmittedUnread),
            }
        }
        Ok(())
    }
}
