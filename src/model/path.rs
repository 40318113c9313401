//! Paths: the names from a root zone down, as in `scene/shadow`.

use rustc_hash::FxHashMap;

/// Joins names, root first, as they are. A caller that wants them escaped does that first.
pub(crate) fn join_path<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    Vec::from_iter(names).join("/")
}

/// Each node's path, and how many earlier nodes have the same path.
///
/// A node is the index of its parent, which must come before it, and its name.
pub(crate) fn numbered_paths<'a>(
    nodes: impl Iterator<Item = (Option<usize>, &'a str)>,
) -> Vec<(String, usize)> {
    let mut counts = FxHashMap::<String, usize>::default();
    let mut paths = Vec::<(String, usize)>::new();
    for (parent, name) in nodes {
        let parent = parent.map(|parent| &*paths[parent].0);
        let path = join_path(parent.into_iter().chain([name]));
        let count = counts.entry(path.clone()).or_default();
        paths.push((path, *count));
        *count += 1;
    }
    paths
}
