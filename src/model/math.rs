//! The arithmetic that frames, analyses and studies share.

use std::ops::Range;

/// The middle value, or for an even count the midpoint of the two middle values.
pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let upper = *values.get(values.len() / 2)?;
    Some(f64::midpoint(values[(values.len() - 1) / 2], upper))
}

/// The union of `ranges`, in order. Ranges that overlap or touch become one.
pub(crate) fn merge_overlaps<T: Copy + Ord>(
    ranges: impl Iterator<Item = Range<T>>,
) -> Vec<Range<T>> {
    let mut ranges: Vec<_> = ranges.collect();
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, merged| {
        let overlaps = next.start <= merged.end;
        if overlaps {
            merged.end = merged.end.max(next.end);
        }
        overlaps
    });
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_lies_between_the_middle_values() {
        assert_eq!(median(vec![9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median(vec![9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median(Vec::new()), None);
    }

    #[test]
    fn ranges_that_nest_overlap_or_touch_become_one() {
        let ranges = [20..30, 0..10, 2..3, 8..12, 12..15];
        assert_eq!(merge_overlaps(ranges.into_iter()), [0..15, 20..30]);
    }
}
