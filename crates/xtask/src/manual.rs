//! Checks the Markdown files: that their links lead somewhere, that the manual stays short, and
//! that rustdoc has each of its pages.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The README and `docs` together must stay below this.
const WORD_LIMIT: usize = 16_000;
const OUTSIDE_THE_MANUAL: [&str; 3] = ["CHANGELOG.md", "CONTRIBUTING.md", "benches/README.md"];
const RUSTDOC_PAGES: &str = "src/manual/mod.rs";
/// It names private items.
const NOT_IN_RUSTDOC: &str = "architecture.md";

pub fn run(root: &Path) -> Result<()> {
    let read = |file: &str| {
        fs::read_to_string(root.join(file)).with_context(|| format!("cannot read {file}"))
    };
    let mut faults = Vec::new();
    let mut manual = vec!["README.md".to_owned()];
    let rustdoc_pages = read(RUSTDOC_PAGES)?;
    for entry in fs::read_dir(root.join("docs"))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.ends_with(".md") {
            continue;
        }
        if name != NOT_IN_RUSTDOC && !rustdoc_pages.contains(&format!("\"{name}\"")) {
            faults.push(format!("docs/{name}: add it to {RUSTDOC_PAGES}"));
        }
        manual.push(format!("docs/{name}"));
    }

    let mut words = 0;
    for file in &manual {
        words += read(file)?.split_whitespace().count();
    }
    if words >= WORD_LIMIT {
        faults.push(format!(
            "the README and docs have {words} words; cut them to below {WORD_LIMIT}"
        ));
    }

    for file in manual.iter().map(String::as_str).chain(OUTSIDE_THE_MANUAL) {
        let broken = broken_links(&root.join(file), &read(file)?);
        faults.extend((broken.iter()).map(|link| format!("{file}: `{link}` leads nowhere")));
    }
    ensure!(
        faults.is_empty(),
        "the documentation has faults\n\n{}",
        faults.join("\n")
    );
    Ok(())
}

/// The relative links and pictures in `text`, the contents of `file`, that lack their target.
fn broken_links(file: &Path, text: &str) -> Vec<String> {
    let resolves = |link: &str| match link.split_once('#') {
        None => file.with_file_name(link).exists(),
        Some(("", anchor)) => has_anchor(text, anchor),
        Some((page, anchor)) => fs::read_to_string(file.with_file_name(page))
            .is_ok_and(|page| has_anchor(&page, anchor)),
    };
    let links = parse(text).filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    links
        .filter(|link| !link.contains("://") && !resolves(link))
        .map(|link| link.into_string())
        .collect()
}

fn has_anchor(text: &str, anchor: &str) -> bool {
    let mut heading = String::new();
    for event in parse(text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(part) | Event::Code(part) => heading += &part,
            Event::End(TagEnd::Heading(_)) if anchor_of(&heading) == anchor => return true,
            _ => {}
        }
    }
    false
}

/// The anchor that Git hosts and rustdoc give a heading.
fn anchor_of(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
    anchor
}

fn parse(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_TABLES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_needs_its_file_and_its_heading() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../page.md");
        let text = "# The `gpu` field, again\n\
            [a](#the-gpu-field-again) [b](#other) [c](README.md#licence) [d](README.md#other)\n\
            [e](Cargo.toml) ![f](gone.png) [g](https://example.org) `[h](code.md)`";
        assert_eq!(
            broken_links(&file, text),
            ["#other", "README.md#other", "gone.png"]
        );
    }
}
