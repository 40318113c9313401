//! The values that one submission wrote into the slots of its recordings.

use super::{Log, QuerySlot};
use crate::engine::device::{BLOCK, QueryResult};
use crate::model::LossReason;

/// Stands for a timestamp that cannot be right. A driver that has no time to give writes it too.
pub(crate) const INVALID: u64 = 0;

/// Where one run of one recording has its timestamps.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    /// The index of its slot 0 in [`Timestamps`].
    pub first: usize,
    pub failure: Option<LossReason>,
    /// Whether the recording had not run before.
    pub is_first: bool,
    /// Whether its timestamps are at one stage, and so in order. An extension's may not be.
    pub ordered: bool,
}

/// One submission's timestamps.
#[derive(Debug, Default)]
pub(crate) struct Timestamps {
    /// In the order of `Recording::visit`.
    pub runs: Vec<Run>,
    /// By slot, as the GPU wrote them.
    pub ticks: Vec<u64>,
    /// By slot: nanoseconds after the submit plus one, so that 0 is [`INVALID`].
    pub values: Vec<u64>,
    /// The indices of the values that the driver never gave, in order.
    pub unavailable: Vec<usize>,
}

impl Timestamps {
    /// Nanoseconds after the submit.
    #[inline]
    pub(crate) fn time(&self, run: Run, slot: QuerySlot) -> Result<u64, LossReason> {
        let slot = slot.index()?;
        match self.values[run.first + slot] {
            INVALID => Err(self.why_not(run, slot)),
            value => Ok(value - 1),
        }
    }

    /// The last valid timestamp of the last recording that has one.
    pub(crate) fn last_time(&self) -> Option<u64> {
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
    /// says which. Both are marked invalid.
    pub(crate) fn drop_backward_steps(&mut self) {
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

    /// Takes the results of one of a recording's blocks. Its slot 0 stands at `first`.
    pub(crate) fn copy(&mut self, log: &Log, first: usize, block: usize, results: &[QueryResult]) {
        let from = log
            .slots
            .written
            .partition_point(|slots| ((slots.start / BLOCK) as usize) < block);
        let written = log.slots.written[from..]
            .iter()
            .take_while(|slots| (slots.start / BLOCK) as usize == block);
        for slots in written {
            let (start, len) = (slots.start as usize, slots.len());
            let results = &results[start % BLOCK as usize..][..len];
            for (index, (value, result)) in self.ticks[first + start..][..len]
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
