//! Checks which of the library's modules import which.
//!
//! `model` imports nothing, and `engine` only `model`. There is no cycle among the children of
//! any module, except those in [`CYCLIC`]. Code under `#[cfg(test)]` is exempt.

mod imports;
mod sources;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use anyhow::{Result, ensure};

use self::imports::Import;

/// The top-level modules whose imports are limited, and what each may import.
const ALLOWED: [(&str, &[&str]); 2] = [("model", &[]), ("engine", &["model"])];

/// The modules whose children may import each other.
const CYCLIC: [&[&str]; 2] = [
    // The recorder's methods are spread over the files of its parts.
    &["engine", "record"],
    // A frame, its queues and its zones are views of each other.
    &["model"],
];

pub fn run(src: &Path) -> Result<()> {
    let faults = faults(&|file| std::fs::read_to_string(src.join(file)).ok())?;
    ensure!(
        faults.is_empty(),
        "the layering is broken\n\n{}",
        faults.join("\n\n")
    );
    Ok(())
}

/// `read` gives the text of a file, by its path below `src`.
fn faults(read: sources::Read<'_>) -> Result<Vec<String>> {
    let modules = sources::load(read)?;
    let imports = imports::resolve(&modules);
    let parents = modules
        .keys()
        .filter_map(|module| Some(module.split_last()?.1));
    let parents =
        BTreeSet::from_iter(parents.filter(|parent| CYCLIC.iter().all(|cyclic| cyclic != parent)));
    let mut faults = Vec::new();
    for import in &imports {
        faults.extend(forbidden(import));
        if import.is_glob && parents.contains(&import.to[..]) {
            faults.push(format!(
                "{import}\n  This glob hides which modules are used; name them."
            ));
        }
    }
    for parent in parents {
        faults.extend(cycles(&imports, parent));
    }
    faults.dedup();
    Ok(faults)
}

fn forbidden(import: &Import) -> Option<String> {
    let from = import.from.first()?;
    let (_, allowed) = ALLOWED.iter().find(|(module, _)| module == from)?;
    let to = import.to.first().map_or("crate", String::as_str);
    let limit = match allowed {
        [] => "no other module".to_owned(),
        _ => format!("only `{}`", allowed.join("`, `")),
    };
    (to != from && !allowed.contains(&to))
        .then(|| format!("{import}\n  `{from}` may import {limit}, but this is in `{to}`."))
}

/// For each module, the first import of each of its siblings that it uses.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, &'a Import>>;

/// The shortest cycle through each child of `parent` that is on one.
fn cycles<'a>(imports: &'a [Import], parent: &[String]) -> Vec<String> {
    let child = |module: &'a [String]| {
        let (above, below) = module.split_at_checked(parent.len())?;
        below
            .first()
            .filter(|_| above == parent)
            .map(String::as_str)
    };
    let mut graph = Graph::new();
    for import in imports {
        if let (Some(from), Some(to)) = (child(&import.from), child(&import.to))
            && from != to
        {
            graph.entry(from).or_default().entry(to).or_insert(import);
        }
    }

    let mut cycles = Vec::from_iter(
        graph
            .keys()
            .filter_map(|start| shortest_cycle(&graph, start)),
    );
    // Each module of a cycle finds it, from a different start.
    for cycle in &mut cycles {
        let first = (0..cycle.len()).min_by_key(|&index| cycle[index]);
        cycle.rotate_left(first.unwrap_or(0));
    }
    cycles.sort();
    cycles.dedup();
    let describe = |mut cycle: Vec<&str>| {
        cycle.push(cycle[0]);
        let steps = cycle
            .windows(2)
            .map(|step| format!("\n  {}", graph[step[0]][step[1]]));
        let place = [&["src".to_owned()], parent].concat().join("/");
        format!(
            "a cycle in {place}: {}{}",
            cycle.join(" -> "),
            String::from_iter(steps)
        )
    };
    cycles.into_iter().map(describe).collect()
}

fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), Vec::new());
    while let Some(route) = routes.pop_front() {
        for &next in graph
            .get(route.last()?)
            .into_iter()
            .flat_map(BTreeMap::keys)
        {
            if next == start {
                return Some(route);
            }
            if !seen.contains(&next) {
                seen.push(next);
                routes.push_back([&route[..], &[next]].concat());
            }
        }
    }
    None
}
