//! Writes the library's tables of commands and structs from `vk.xml`.
//!
//! `registry` reads what Vulkan has, `ash` what the bindings have, and `rules` says what the
//! profiler does with each command. `tables` puts the three together.

mod ash;
mod registry;
mod rules;
mod tables;
#[cfg(test)]
mod tests;
mod types;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::ash::Ash;
use self::registry::Registry;

/// The release of `vk.xml` that the committed tables come from.
const VERSION: &str = "1.4.366";
const OUTPUT: &str = "src/engine";

pub enum Mode {
    Write,
    Check,
}

pub fn run(root: &Path, xml: Option<&Path>, mode: Mode) -> Result<()> {
    let path = xml.map_or_else(|| install_xml(root), |path| Ok(path.to_owned()))?;
    let xml = read(&path)?;
    let registry = Registry::parse(&xml).with_context(|| format!("in {}", path.display()))?;
    for (name, text) in tables::files(&registry, &Ash::load(root)?, &rules::RULES)? {
        let path = root.join(OUTPUT).join(name);
        match mode {
            Mode::Write => {
                fs::write(&path, text).with_context(|| format!("cannot write {OUTPUT}/{name}"))?;
            }
            // Git may have changed the line endings.
            Mode::Check => ensure!(
                read(&path)?.lines().eq(text.lines()),
                "{OUTPUT}/{name} is not what vk.xml {} gives; run `cargo xtask generate`",
                registry.version
            ),
        }
    }
    Ok(())
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The Python package `vulkan-object` carries the `vk.xml` of its version. None of its code is run.
fn install_xml(root: &Path) -> Result<PathBuf> {
    let folder = root.join("target/vk-xml").join(VERSION);
    let xml = folder.join("vulkan_object/vk.xml");
    if !xml.exists() {
        eprintln!("Installing vulkan-object {VERSION} with pip into target/vk-xml, for its vk.xml");
        let status = Command::new("python3")
            .args(["-m", "pip", "install", "--quiet", "--no-deps", "--upgrade"])
            .args(["--only-binary=:all:", "--target"])
            .arg(&folder)
            .arg(format!("vulkan-object=={VERSION}"))
            .status();
        ensure!(
            status.is_ok_and(|status| status.success()),
            "`python3 -m pip` could not install vk.xml; install pip, or pass the path of a vk.xml"
        );
    }
    Ok(xml)
}
