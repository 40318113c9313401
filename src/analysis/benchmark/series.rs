//! A figure over a run of any length, in a bounded number of columns.

use std::ops::Add;

/// A long run has between half this many columns and this many.
const MAX_COLUMNS: u64 = 512;

/// Each column adds up the same number of frames, which doubles whenever the columns run out.
#[derive(Clone, Debug)]
pub(super) struct Series<T> {
    frames_per_column: u64,
    columns: Vec<T>,
}

impl<T> Default for Series<T> {
    fn default() -> Self {
        Self {
            frames_per_column: 1,
            columns: Vec::new(),
        }
    }
}

impl<T: Copy + Default + Add<Output = T>> Series<T> {
    /// Adds a value to the newest of `frames` frames.
    pub(super) fn add(&mut self, frames: u64, value: T) {
        self.extend_to(frames);
        if let Some(last) = self.columns.last_mut() {
            *last = *last + value;
        }
    }

    /// The columns of a run of `frames` frames, which are the same for each of its series.
    pub(super) fn columns(&self, frames: u64) -> Vec<T> {
        let mut series = self.clone();
        series.extend_to(frames);
        series.columns
    }

    pub(super) fn total(&self) -> T {
        sum(&self.columns)
    }

    fn extend_to(&mut self, frames: u64) {
        while frames.div_ceil(self.frames_per_column) > MAX_COLUMNS {
            self.columns = self.columns.chunks(2).map(sum).collect();
            self.frames_per_column *= 2;
        }
        let columns = frames.div_ceil(self.frames_per_column) as usize;
        self.columns.resize(columns, T::default());
    }
}

fn sum<T: Copy + Default + Add<Output = T>>(values: &[T]) -> T {
    values.iter().fold(T::default(), |sum, &value| sum + value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_series_that_skips_frames_lines_up_with_one_that_has_them_all() {
        let (mut every, mut rare) = (Series::<u64>::default(), Series::<u64>::default());
        for frames in 1..=5000 {
            every.add(frames, 1);
            if [3, 16, 17, 900].contains(&frames) {
                rare.add(frames, frames);
            }
        }
        let (every, rare) = (every.columns(5000), rare.columns(5000));
        assert_eq!((every.len(), rare.len()), (313, 313));
        assert_eq!((&every[..312], every[312]), (&[16; 312][..], 8));
        let filled = rare.into_iter().enumerate().filter(|&(_, sum)| sum > 0);
        assert_eq!(Vec::from_iter(filled), [(0, 19), (1, 17), (56, 900)]);
    }
}
