//! Work counts over a run. Unlike times, they have no noise.

use crate::model::Work;

/// The least and the most of each count in one frame.
///
/// Unlike a mean, these do not depend on the length of a run whose frames repeat. The least shows
/// growth in ordinary frames, which one heavy frame would hide from the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct WorkRange {
    pub least: Work,
    pub most: Work,
}

impl WorkRange {
    /// Widens `range` by one frame's work.
    pub(super) fn include(range: &mut Option<Self>, work: Work) {
        let (least, most) = (work, work);
        let frame = Self { least, most };
        *range = Some(range.map_or(frame, |range| range.union(frame)));
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self {
            least: pairwise(self.least, other.least, u64::min),
            most: pairwise(self.most, other.most, u64::max),
        }
    }

    /// Each count that differs from `before`, with its least and most, then and now.
    pub(super) fn changes(self, before: Self) -> impl Iterator<Item = CountChange> {
        let counts = |range: Self| range.least.counts().zip(range.most.counts());
        let changes = counts(before).zip(counts(self));
        changes
            .map(|(then, now)| CountChange {
                name: then.0.0,
                before: [then.0.1, then.1.1],
                after: [now.0.1, now.1.1],
            })
            .filter(|change| change.before != change.after)
    }
}

fn pairwise(left: Work, right: Work, pick: fn(u64, u64) -> u64) -> Work {
    let mut pairs = left.counts().zip(right.counts());
    Work::from_counts(|_| {
        pairs
            .next()
            .map_or(0, |(left, right)| pick(left.1, right.1))
    })
}

/// One count's least and most in a frame, in the baseline and in the run.
pub(crate) struct CountChange {
    name: &'static str,
    before: [u64; 2],
    after: [u64; 2],
}

impl CountChange {
    pub(super) fn grew_by_more_than(&self, percent: f64) -> bool {
        let grew = |(before, after): (u64, u64)| {
            after.saturating_sub(before) as f64 > before as f64 * percent / 100.0
        };
        self.before.into_iter().zip(self.after).any(grew)
    }
}

impl std::fmt::Display for CountChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [before, after] = [self.before, self.after].map(|[least, most]| match least == most {
            true => most.to_string(),
            false => format!("{least}..{most}"),
        });
        write!(f, "{} from {before} to {after}", self.name)
    }
}
