//! Adds up one frame's zones and marks by path.
//!
//! A path is the names from the root down, joined by `/`. A mark comes last, after an `@`. A
//! backslash goes before each `/` and `\` in a name and before a zone's leading `@`, so that two
//! different lists of names never share a path.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::model::{Frame, SpanId, Zone, join_path};

/// What one path took in one frame.
#[derive(Debug)]
pub(crate) struct PathTotal {
    pub path: String,
    /// One for each span, whose zones are added up, or one for each mark.
    pub samples: Vec<Duration>,
    /// `None` for a mark.
    pub self_time: Option<Duration>,
}

impl PathTotal {
    pub(crate) fn time(&self) -> Duration {
        self.samples.iter().sum()
    }
}

/// One frame's total for each path, in order of first appearance, so parents come before children.
#[derive(Debug, Default)]
pub(crate) struct PathTotals(pub Vec<PathTotal>);

/// The last name of a path.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step<'a> {
    Zone(&'a str),
    Mark(&'a str),
}

impl Step<'_> {
    fn escaped(self) -> String {
        let (prefix, name) = match self {
            Self::Zone(name) if name.starts_with('@') => (r"\", name),
            Self::Zone(name) => ("", name),
            Self::Mark(name) => ("@", name),
        };
        prefix.to_owned() + &name.replace('\\', r"\\").replace('/', r"\/")
    }
}

/// Finds a path's index in [`PathTotals`] by its parent's index and its last step.
type PathIndices<'a> = FxHashMap<(Option<usize>, Step<'a>), usize>;

impl PathTotals {
    /// The totals without the frame's late zones, which belong to an earlier frame.
    pub(crate) fn punctual(frame: &Frame) -> Self {
        Self::of(frame.zones().filter(|zone| !zone.is_late()))
    }

    /// `zones` must be whole trees, parents before children.
    pub(crate) fn of<'a>(zones: impl Iterator<Item = Zone<'a>>) -> Self {
        let mut totals = Self::default();
        let mut indices = PathIndices::default();
        let mut sample_of: FxHashMap<(usize, SpanId), usize> = FxHashMap::default();
        let mut ancestors = Vec::new();
        for zone in zones {
            ancestors.truncate(zone.depth());
            let parent = ancestors.last().copied();
            let index = totals.index_of(&mut indices, parent, Step::Zone(zone.name()));
            ancestors.push(index);

            let total = &mut totals.0[index];
            let sample = *sample_of.entry((index, zone.span_id())).or_insert_with(|| {
                total.samples.push(Duration::ZERO);
                total.samples.len() - 1
            });
            total.samples[sample] += zone.duration();
            *total.self_time.get_or_insert_default() += zone.self_time();
            for mark in zone.marks() {
                let index = totals.index_of(&mut indices, Some(index), Step::Mark(mark.name()));
                totals.0[index].samples.push(mark.duration());
            }
        }
        totals
    }

    fn index_of<'a>(
        &mut self,
        indices: &mut PathIndices<'a>,
        parent: Option<usize>,
        step: Step<'a>,
    ) -> usize {
        *indices.entry((parent, step)).or_insert_with(|| {
            let parent = parent.map(|parent| &*self.0[parent].path);
            let path = join_path(parent.into_iter().chain([&*step.escaped()]));
            self.0.push(PathTotal {
                path,
                samples: Vec::new(),
                self_time: None,
            });
            self.0.len() - 1
        })
    }
}

/// The steps of a path, still escaped.
pub(super) fn steps(path: &str) -> Vec<&str> {
    let mut escaped = false;
    path.split(move |c| {
        let separates = c == '/' && !escaped;
        escaped = c == '\\' && !escaped;
        separates
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::fixture;

    #[test]
    fn names_that_look_like_paths_or_marks_get_paths_of_their_own() {
        let rows = [
            (0, "a", 0, 9),
            (1, "b", 0, 1),
            (1, "@b", 1, 2),
            (0, "a/b", 9, 10),
            (0, "a\\", 10, 12),
            (1, "b", 10, 11),
        ];
        let totals = PathTotals::of(fixture::frame(0, &rows).zones());
        let paths: Vec<_> = totals.0.iter().map(|total| &*total.path).collect();
        assert_eq!(paths, ["a", "a/b", r"a/\@b", r"a\/b", r"a\\", r"a\\/b"]);
        let depths: Vec<_> = paths.iter().map(|path| steps(path).len()).collect();
        assert_eq!(depths, [1, 2, 2, 1, 1, 2]);
    }
}
