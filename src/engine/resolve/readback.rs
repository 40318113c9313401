//! Fetches the timestamps of completed submissions.

use std::sync::atomic::Ordering;
use std::time::Duration;

use super::clock::INVALID;
use super::lane::{Load, Source};
use crate::engine::device::{BLOCK, Block, Gpu, QueryResult};
use crate::engine::record::{Log, Recording};
use crate::model::LossReason;

const BLOCK_LEN: usize = BLOCK as usize;
/// The pauses, in milliseconds, between reads of results that are not there yet.
const PAUSES: [u64; 8] = [1, 1, 2, 4, 8, 16, 32, 64];

/// Where one run of one recording has its timestamps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    /// The index of its slot 0 in [`Stamps`].
    pub first: usize,
    pub failure: Option<LossReason>,
    /// Whether the recording had not run before.
    pub is_first: bool,
    /// Whether its timestamps are at one stage, and so in order. A study's may not be.
    ordered: bool,
}

/// One submission's timestamps.
#[derive(Debug, Default)]
pub(super) struct Stamps {
    /// In the order of `Recording::visit`.
    pub runs: Vec<Run>,
    /// By slot: ticks, and once placed, nanoseconds after the submit plus one.
    pub values: Vec<u64>,
    /// The indices of the values that the driver never gave, in order.
    unavailable: Vec<usize>,
}

impl Stamps {
    /// Nanoseconds after the submit.
    #[inline]
    pub(super) fn time(&self, run: Run, slot: usize) -> Result<u64, LossReason> {
        match self.values[run.first + slot] {
            INVALID => Err(self.why_not(run, slot)),
            value => Ok(value - 1),
        }
    }

    /// The last valid timestamp of the last recording that has one.
    pub(super) fn last_time(&self) -> Option<u64> {
        self.values
            .iter()
            .rfind(|&&value| value != INVALID)
            .map(|value| value - 1)
    }

    #[cold]
    fn why_not(&self, run: Run, slot: usize) -> LossReason {
        run.failure
            .unwrap_or(match self.unavailable.binary_search(&(run.first + slot)) {
                Ok(_) => LossReason::ResultUnavailable,
                Err(_) => LossReason::InvalidTimestamps,
            })
    }

    /// Where time runs backwards within a recording, one of two timestamps is wrong, and nothing
    /// says which. Both go.
    pub(super) fn drop_backward_steps(&mut self) {
        let ends = self
            .runs
            .iter()
            .skip(1)
            .map(|run| run.first)
            .chain([self.values.len()]);
        for (run, end) in self.runs.iter().zip(ends).filter(|(run, _)| run.ordered) {
            let (mut previous, mut previous_index) = (INVALID, 0);
            for index in run.first..end {
                let value = self.values[index];
                if value == INVALID {
                    continue;
                }
                if value < previous {
                    self.values[previous_index] = INVALID;
                    self.values[index] = INVALID;
                }
                (previous, previous_index) = (value, index);
            }
        }
    }

    fn copy(&mut self, log: &Log, first: usize, block: usize, results: &[QueryResult]) {
        let from = log
            .written
            .partition_point(|slots| ((slots.start / BLOCK) as usize) < block);
        let written = log.written[from..]
            .iter()
            .take_while(|slots| (slots.start / BLOCK) as usize == block);
        for slots in written {
            let (start, len) = (slots.start as usize, slots.len());
            let results = &results[start % BLOCK_LEN..][..len];
            for (index, (value, result)) in self.values[first + start..][..len]
                .iter_mut()
                .zip(results)
                .enumerate()
            {
                match *result {
                    [_, 0] => self.unavailable.push(first + start + index),
                    [ticks, _] => *value = ticks,
                }
            }
        }
    }
}

/// The results of all one-time recordings that completed together.
///
/// They are read in as few calls as possible, as each call waits for the device on lavapipe.
#[derive(Debug, Default)]
pub(super) struct Readback {
    /// Each block, and how many of its slots are taken.
    blocks: Vec<(Block, usize)>,
    results: Vec<QueryResult>,
    /// By block id: its index in `blocks`, or why it could not be read.
    places: Vec<Result<usize, LossReason>>,
    /// Waiting did not help last time, so a driver that never answers slows nothing down.
    gave_up: bool,
}

impl Readback {
    /// Allows for a driver that makes results available a little after it signals completion.
    pub(super) fn read<'a>(&mut self, gpu: &Gpu, loads: impl Iterator<Item = &'a Load> + Clone) {
        let tries = if self.gave_up { 0 } else { PAUSES.len() };
        let mut pauses = PAUSES.into_iter().take(tries);
        self.gave_up = loop {
            self.read_once(gpu, loads.clone());
            if self.is_whole(loads.clone()) {
                break false;
            }
            match pauses.next() {
                Some(pause) => std::thread::sleep(Duration::from_millis(pause)),
                None => break true,
            }
        };
    }

    /// Whether the last timestamp of each one-time recording is there, or cannot be read at all.
    fn is_whole<'a>(&self, loads: impl Iterator<Item = &'a Load>) -> bool {
        let mut whole = true;
        for primary in loads
            .filter(|load| load.failure.is_none())
            .flat_map(|load| &load.primaries)
        {
            primary.visit(&mut |Recording { log, .. }| {
                if let (false, Some(slots)) = (log.traits.reusable, log.written.last()) {
                    let slot = slots.end as usize - 1;
                    if let Ok(place) = self.places[log.blocks[slot / BLOCK_LEN].id as usize] {
                        whole &= self.results[place * BLOCK_LEN + slot % BLOCK_LEN][1] != 0;
                    }
                }
            });
        }
        whole
    }

    fn read_once<'a>(&mut self, gpu: &Gpu, loads: impl Iterator<Item = &'a Load>) {
        self.blocks.clear();
        for primary in loads
            .filter(|load| load.failure.is_none())
            .flat_map(|load| &load.primaries)
        {
            primary.visit(&mut |Recording { log, .. }| {
                if !log.traits.reusable {
                    let taken =
                        (0..).map(|index| (log.slots as usize - index * BLOCK_LEN).min(BLOCK_LEN));
                    self.blocks.extend(log.blocks.iter().copied().zip(taken));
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
        self.places.resize(ids.max(self.places.len()), Ok(0));

        let mut index = 0;
        for run in self.blocks.chunk_by(|a, b| a.0.precedes(b.0)) {
            let len = (run.len() - 1) * BLOCK_LEN + run[run.len() - 1].1;
            let read = gpu.read(run[0].0, &mut self.results[index * BLOCK_LEN..][..len]);
            for (block, _) in run {
                self.places[block.id as usize] = read.map(|()| index);
                index += 1;
            }
        }
    }

    /// Collects the ticks of one of the submissions that `read` was given.
    pub(super) fn collect(&self, gpu: &Gpu, load: &Load, stamps: &mut Stamps) {
        stamps.runs.clear();
        stamps.values.clear();
        stamps.unavailable.clear();
        let mut sources = load.sources.iter().copied();
        for primary in &load.primaries {
            primary.visit(&mut |recording| {
                let first = stamps.values.len();
                stamps
                    .values
                    .resize(first + recording.log.slots as usize, INVALID);
                let source = recording
                    .log
                    .has_reusable_queries()
                    .then(|| sources.next())
                    .flatten();
                let failure = load.failure.or_else(|| {
                    self.collect_run(gpu, load, recording, source, stamps, first)
                        .err()
                });
                stamps.runs.push(Run {
                    first,
                    failure,
                    is_first: !recording.has_run.swap(true, Ordering::Relaxed),
                    ordered: recording.log.findings.is_none(),
                });
            });
        }
    }

    fn collect_run(
        &self,
        gpu: &Gpu,
        load: &Load,
        recording: &Recording,
        source: Option<Source>,
        stamps: &mut Stamps,
        first: usize,
    ) -> Result<(), LossReason> {
        let log = &recording.log;
        // Held throughout, so that the next submit cannot reset the queries in mid-read.
        let host =
            matches!(source, Some(Source::Queries { .. })).then(|| recording.host_run.lock());
        for (index, &block) in log.blocks.iter().enumerate() {
            match source {
                None => {
                    let place = self.places[block.id as usize]?;
                    stamps.copy(log, first, index, &self.results[place * BLOCK_LEN..]);
                }
                Some(Source::Pages(page)) => {
                    stamps.copy(log, first, index, &load.pages[page + index].results());
                }
                Some(Source::Queries { run })
                    if host.as_ref().is_some_and(|host| host.number == run) =>
                {
                    let mut results = [[0; 2]; BLOCK_LEN];
                    let taken = (log.slots as usize - index * BLOCK_LEN).min(BLOCK_LEN);
                    gpu.read(block, &mut results[..taken])?;
                    stamps.copy(log, first, index, &results);
                }
                Some(Source::Queries { .. }) => return Err(LossReason::ResubmittedUnread),
            }
        }
        Ok(())
    }
}
