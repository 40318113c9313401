//! Adds up one frame's zones and marks by path.
//!
//! A path is the names from the root down, joined by `/`. A mark comes last, after an `@`. A
//! backslash goes before each `/` and `\` in a name and before a zone's leading `@`, so that two
//! places never share a path.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::model::{Frame, SpanId, Zone, join_path};

/// What one path took in one frame.
#[derive(Debug)]
pub(crate) struct Total {
    pub path: String,
    /// One for each span, whose zones are added up, or one for each mark.
    pub samples: Vec<Duration>,
    /// A mark has none.
    pub self_time: Option<Duration>,
}

impl Total {
    pub(crate) fn time(&self) -> Duration {
        self.samples.iter().sum()
    }
}

/// In order of first appearance, so parents come before children.
#[derive(Debug, Default)]
pub(crate) struct Totals(pub Vec<Total>);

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

type Places<'a> = FxHashMap<(Option<usize>, Step<'a>), usize>;

impl Totals {
    /// Late zones belong to another frame, and are left out.
    pub(crate) fn punctual(frame: &Frame) -> Self {
        Self::of(frame.zones().filter(|zone| !zone.is_late()))
    }

    /// `zones` must be whole trees, parents before children.
    pub(crate) fn of<'a>(zones: impl Iterator<Item = Zone<'a>>) -> Self {
        let mut totals = Self::default();
        let mut places = Places::default();
        let mut sample_of: FxHashMap<(usize, SpanId), usize> = FxHashMap::default();
        let mut ancestors = Vec::new();
        for zone in zones {
            ancestors.truncate(zone.depth());
            let parent = ancestors.last().copied();
            let place = totals.place(&mut places, parent, Step::Zone(zone.name()));
            ancestors.push(place);

            let total = &mut totals.0[place];
            let sample = *sample_of.entry((place, zone.span_id())).or_insert_with(|| {
                total.samples.push(Duration::ZERO);
                total.samples.len() - 1
            });
            total.samples[sample] += zone.duration();
            *total.self_time.get_or_insert_default() += zone.self_time();
            for mark in zone.marks() {
                let place = totals.place(&mut places, Some(place), Step::Mark(mark.name()));
                totals.0[place].samples.push(mark.duration());
            }
        }
        totals
    }

    fn place<'a>(
        &mut self,
        places: &mut Places<'a>,
        parent: Option<usize>,
        step: Step<'a>,
    ) -> usize {
        *places.entry((parent, step)).or_insert_with(|| {
            let parent = parent.map(|parent| &*self.0[parent].path);
            let path = join_path(parent.into_iter().chain([&*step.escaped()]));
            self.0.push(Total {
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
        let totals = Totals::of(fixture::frame(0, &rows).zones());
        let paths: Vec<_> = totals.0.iter().map(|total| &*total.path).collect();
        assert_eq!(paths, ["a", "a/b", r"a/\@b", r"a\/b", r"a\\", r"a\\/b"]);
        let depths: Vec<_> = paths.iter().map(|path| steps(path).len()).collect();
        assert_eq!(depths, [1, 2, 2, 1, 1, 2]);
    }
}
