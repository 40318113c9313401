//! Finds the module that each path leads into.

use std::fmt;

use super::sources::{Modules, Segments};

/// A path in one module of the crate that leads into another, or into the same.
pub struct Import {
    pub from: Segments,
    pub to: Segments,
    pub is_glob: bool,
    /// The file and line, and the path as it is written.
    place: String,
}

impl fmt::Display for Import {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place)
    }
}

pub fn resolve(modules: &Modules) -> Vec<Import> {
    let paths = modules.iter().flat_map(|(from, module)| {
        module.paths.iter().filter_map(move |(path, line)| {
            Some(Import {
                from: from.clone(),
                to: follow(modules, from, path, 0)?,
                is_glob: path.last().is_some_and(|last| last == "*"),
                place: format!("src/{}:{line}: {}", module.file, path.join("::")),
            })
        })
    });
    paths.collect()
}

/// The innermost module that `path` names. `None` if it does not start in a module of this crate.
fn follow(modules: &Modules, from: &[String], path: &[String], depth: u32) -> Option<Segments> {
    // `use name::name;` of another crate would otherwise be followed for ever.
    if depth > 16 {
        return None;
    }
    let mut module = from.to_vec();
    for (index, segment) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(segment)].concat();
        match segment.as_str() {
            "crate" => module.clear(),
            "self" => {}
            "super" => _ = module.pop()?,
            _ if modules.contains_key(&child) => module = child,
            // What a module re-exports of another's is part of its own interface, unless that is
            // one of its children.
            name => match modules[&module].uses.get(name) {
                Some(used) if index == 0 || is_within(modules, &module, used, depth) => {
                    let path = [used, &path[index + 1..]].concat();
                    return follow(modules, &module, &path, depth + 1);
                }
                _ => return (index > 0).then_some(module),
            },
        }
    }
    Some(module)
}

/// Whether a path that `module` writes leads into one of its children.
fn is_within(modules: &Modules, module: &[String], path: &[String], depth: u32) -> bool {
    follow(modules, module, path, depth + 1).is_some_and(|to| to.starts_with(module))
}
