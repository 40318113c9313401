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

/// The parts of `ranges` that lie outside `covers`. Both are as [`merge_overlaps`] leaves them.
pub(crate) fn uncovered<T: Copy + Ord>(ranges: &[Range<T>], covers: &[Range<T>]) -> Vec<Range<T>> {
    let mut parts = Vec::new();
    for &Range { mut start, end } in ranges {
        let first = covers.partition_point(|cover| cover.end <= start);
        for cover in covers[first..].iter().take_while(|cover| cover.start < end) {
            parts.extend((start < cover.start).then_some(start..cover.start));
            start = cover.end;
        }
        parts.extend((start < end).then_some(start..end));
    }
    parts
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

    #[test]
    fn covers_cut_ranges_at_their_ends_and_in_their_middle() {
        let (ranges, covers) = ([0..10, 20..30, 40..50], [0..2, 4..6, 8..22, 35..55]);
        assert_eq!(uncovered(&ranges, &covers), [2..4, 6..8, 22..30]);
        assert_eq!(uncovered(&ranges, &[]), ranges);
    }
}
