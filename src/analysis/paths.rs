//! Adds up one frame's zones and marks by path.
//!
//! A path is the names from the root down, joined by `/`. A mark comes last, after an `@`. A
//! backslash goes before each `/` and `\` in a name and before a zone's leading `@`, so that two
//! different lists of names never share a path.

use std::collections::hash_map::Entry;
use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::model::{Frame, SpanId, Work, Zone, join_path};

/// Bounds the text of one frame's paths, each of which repeats the names of all its ancestors.
const MAX_PATH_BYTES: usize = 32 << 20;

/// What one path took in one frame.
#[derive(Debug)]
pub(crate) struct PathTotal {
    pub path: String,
    /// One for each span, whose zones are added up, or one for each mark.
    pub samples: Vec<Duration>,
    /// `None` for a mark.
    pub self_time: Option<Duration>,
    /// With that of the children.
    pub work: Work,
    /// The colour that the application gave one of its zones, or else the nearest ancestor path.
    pub color: Option<u32>,
}

impl PathTotal {
    pub(crate) fn time(&self) -> Duration {
        self.samples.iter().sum()
    }
}

/// One frame's total for each path, in order of first appearance, so parents come before children.
#[derive(Debug, Default)]
pub(crate) struct PathTotals {
    pub paths: Vec<PathTotal>,
    /// The zones and marks whose paths came after [`MAX_PATH_BYTES`].
    pub past_limit: u64,
    path_bytes: usize,
}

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
        Self::placing(zones, |_| {})
    }

    /// Also tells `place` the index of each zone's path, unless that is past the limit.
    pub(crate) fn placing<'a>(
        zones: impl Iterator<Item = Zone<'a>>,
        mut place: impl FnMut(Option<usize>),
    ) -> Self {
        let mut totals = Self::default();
        let mut indices = PathIndices::default();
        let mut sample_of: FxHashMap<(usize, SpanId), usize> = FxHashMap::default();
        let mut ancestors = Vec::<Option<usize>>::new();
        for zone in zones {
            ancestors.truncate(zone.depth());
            let index = match ancestors.last().copied() {
                Some(None) => None,
                parent => totals.index_of(&mut indices, parent.flatten(), Step::Zone(zone.name())),
            };
            ancestors.push(index);
            place(index);
            let Some(index) = index else {
                totals.past_limit += 1 + zone.marks().count() as u64;
                continue;
            };

            let total = &mut totals.paths[index];
            let sample = *sample_of.entry((index, zone.span_id())).or_insert_with(|| {
                total.samples.push(Duration::ZERO);
                total.samples.len() - 1
            });
            total.samples[sample] += zone.duration();
            *total.self_time.get_or_insert_default() += zone.self_time();
            total.work += zone.work();
            total.color = zone.color().or(total.color);
            for mark in zone.marks() {
                match totals.index_of(&mut indices, Some(index), Step::Mark(mark.name())) {
                    Some(index) => totals.paths[index].samples.push(mark.duration()),
                    None => totals.past_limit += 1,
                }
            }
        }
        totals
    }

    fn index_of<'a>(
        &mut self,
        indices: &mut PathIndices<'a>,
        parent: Option<usize>,
        step: Step<'a>,
    ) -> Option<usize> {
        let entry = match indices.entry((parent, step)) {
            Entry::Occupied(known) => return Some(*known.get()),
            Entry::Vacant(_) if self.path_bytes >= MAX_PATH_BYTES => return None,
            Entry::Vacant(entry) => entry,
        };
        let color = parent.and_then(|parent| self.paths[parent].color);
        let parent = parent.map(|parent| &*self.paths[parent].path);
        let path = join_path(parent.into_iter().chain([&*step.escaped()]));
        self.path_bytes += path.len();
        self.paths.push(PathTotal {
            path,
            samples: Vec::new(),
            self_time: None,
            work: Work::new(),
            color,
        });
        Some(*entry.insert(self.paths.len() - 1))
    }
}

/// The path under which a zone is added up.
pub(crate) fn path_of(zone: Zone<'_>) -> String {
    let zones = std::iter::successors(Some(zone), |zone| zone.parent());
    let steps = Vec::from_iter(zones.map(|zone| Step::Zone(zone.name()).escaped()));
    join_path(steps.iter().rev().map(String::as_str))
}

/// The steps of a path, still escaped.
pub(crate) fn steps(path: &str) -> Vec<&str> {
    let mut escaped = false;
    path.split(move |c| {
        let separates = c == '/' && !escaped;
        escaped = c == '\\' && !escaped;
        separates
    })
    .collect()
}

/// The name that a path ends in, as it is, and whether that is a mark's.
pub(crate) fn last_step(path: &str) -> (String, bool) {
    let step = steps(path).pop().unwrap_or_default();
    let mark = step.strip_prefix('@');
    (unescaped(mark.unwrap_or(step)), mark.is_some())
}

/// The path with its names as they are, which is how `Zone::path` spells it.
pub(super) fn unescaped(path: &str) -> String {
    let mut escaped = false;
    let is_kept = |&c: &char| {
        escaped = c == '\\' && !escaped;
        !escaped
    };
    path.chars().filter(is_kept).collect()
}

/// Whether the last steps of `path`, [`unescaped`], are `ending`.
pub(super) fn ends_unescaped(path: &str, ending: &str) -> bool {
    let mut rest = ending;
    for step in steps(path).into_iter().rev() {
        match rest.strip_suffix(&unescaped(step)) {
            Some("") => return true,
            Some(before) if before.ends_with('/') => rest = &before[..before.len() - 1],
            _ => break,
        }
    }
    false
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
        let paths: Vec<_> = totals.paths.iter().map(|total| &*total.path).collect();
        assert_eq!(paths, ["a", "a/b", r"a/\@b", r"a\/b", r"a\\", r"a\\/b"]);
        let depths: Vec<_> = paths.iter().map(|path| steps(path).len()).collect();
        assert_eq!(depths, [1, 2, 2, 1, 1, 2]);
    }
}
