//! What a run's page shows and its summary lacks: how it went over time, and single frames.

use std::collections::BTreeMap;
use std::ops::Add;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::stats::Bins;
use crate::model::Frame;

/// How many frames are kept, among which the typical one is chosen.
const MAX_SAMPLES: usize = 64;
const MAX_SAMPLE_BYTES: usize = 16 << 20;

/// The GPU times of measured frames that follow one another.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Column {
    pub frames: u64,
    /// The indices of its first and last frame.
    pub first: u64,
    pub last: u64,
    pub total: Duration,
    /// The slowest frame's time and index.
    pub slowest: (Duration, u64),
}

impl Column {
    pub(super) fn of(index: u64, time: Duration) -> Self {
        Self {
            frames: 1,
            first: index,
            last: index,
            total: time,
            slowest: (time, index),
        }
    }
}

impl Add for Column {
    type Output = Self;

    fn add(self, later: Self) -> Self {
        if self.frames == 0 {
            return later;
        }
        Self {
            frames: self.frames + later.frames,
            first: self.first,
            last: later.last,
            total: self.total.saturating_add(later.total),
            slowest: self.slowest.max(later.slowest),
        }
    }
}

/// The slowest frame, and a sample of all.
#[derive(Debug, Default)]
pub(super) struct KeptFrames {
    slowest: Option<(Duration, Frame)>,
    /// By a hash of the index, of which the lowest stay. Every n-th frame would fall in step with
    /// work that comes every few frames.
    samples: BTreeMap<u64, (Duration, Frame)>,
    sample_bytes: usize,
}

impl KeptFrames {
    pub(super) fn add(&mut self, frame: &Frame, time: Duration) {
        if self.slowest.as_ref().is_none_or(|(most, _)| time > *most) {
            self.slowest = Some((time, frame.clone()));
        }
        // Multiples of the golden ratio spread evenly over any stretch of indices.
        let hash = frame.index().wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.sample_bytes += frame.heap_bytes();
        let replaced = self.samples.insert(hash, (time, frame.clone()));
        self.forget(replaced);
        while self.samples.len() > MAX_SAMPLES
            || (self.sample_bytes > MAX_SAMPLE_BYTES && self.samples.len() > 1)
        {
            let last = self.samples.pop_last();
            self.forget(last.map(|(_, sample)| sample));
        }
    }

    fn forget(&mut self, sample: Option<(Duration, Frame)>) {
        self.sample_bytes -= sample.map_or(0, |(_, frame)| frame.heap_bytes());
    }

    pub(super) fn slowest(&self) -> Option<Frame> {
        self.slowest.as_ref().map(|(_, frame)| frame.clone())
    }

    pub(super) fn nearest(&self, wanted: Duration) -> Option<Frame> {
        let nearest = (self.samples.values()).min_by_key(|(time, _)| time.abs_diff(wanted));
        nearest.map(|(_, frame)| frame.clone())
    }
}

/// What one zone path has besides its statistics.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathHistory {
    /// Its time outside its children, over the whole run.
    pub own_nanos: u64,
    /// The colour that the application gave it or an ancestor.
    pub color: Option<u32>,
}

/// A run with at least one measured frame. Its size does not grow with the run's length.
#[derive(Debug)]
pub(crate) struct History {
    pub columns: Vec<Column>,
    /// The paths with the most own time, costliest first, with that time in each column.
    pub costliest: Vec<(String, Vec<u64>)>,
    /// The same for all other zones together, and for the work outside every zone.
    pub other_zones: Vec<u64>,
    pub unzoned: Vec<u64>,
    pub paths: FxHashMap<String, PathHistory>,
    pub distribution: Bins,
    /// Of the frames that were kept, the one nearest the median.
    pub typical: Frame,
    pub worst: Frame,
}
