//! Prints the public API in a file of rustdoc's JSON, one item a line.

use std::collections::HashSet;

/// Traits that the compiler implements and stable Rust cannot name. They vary between releases.
const UNSTABLE: [&str; 4] = [
    "::Freeze for ",
    "::StructuralPartialEq for ",
    "::TrivialClone for ",
    "::UnsafeUnpin for ",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let json = std::env::args()
        .nth(1)
        .ok_or("usage: list-public-api FILE")?;
    let api = public_api::Builder::from_rustdoc_json(json)
        .omit_blanket_impls(true)
        .build()?;

    let mut trait_impls = HashSet::new();
    for item in api.items() {
        let line = item.to_string();
        if line.starts_with("impl") && line.contains(" for ") {
            trait_impls.insert(item.id());
        }
        // The trait fixes these, so its `impl` line says it all.
        let is_trait_method = line.starts_with("pub fn ")
            && item.parent_id().is_some_and(|id| trait_impls.contains(&id));
        if !is_trait_method && !UNSTABLE.iter().any(|name| line.contains(name)) {
            println!("{line}");
        }
    }
    Ok(())
}
