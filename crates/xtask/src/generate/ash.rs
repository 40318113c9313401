//! Which types `ash` has. It follows an older `vk.xml` than the tables do.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The names of the types in `ash::vk`.
#[derive(Default)]
pub struct Ash(BTreeSet<String>);

impl Ash {
    /// Reads the version of `ash` that the workspace has locked.
    pub fn load(root: &Path) -> Result<Self> {
        // Without the filter, cargo would fetch the dependencies of every platform.
        let version = cargo(root, &["-vV"])?;
        let host = version.lines().find_map(|line| line.strip_prefix("host: "));
        let filter = format!("--filter-platform={}", host.context("cargo names no host")?);
        let metadata = cargo(root, &["metadata", "--format-version=1", &filter])?;
        let metadata: serde_json::Value = serde_json::from_str(&metadata)?;
        let manifest = metadata["packages"]
            .as_array()
            .and_then(|packages| packages.iter().find(|package| package["name"] == "ash"))
            .and_then(|ash| ash["manifest_path"].as_str())
            .context("the workspace does not depend on ash")?;

        let mut ash = Self::default();
        for file in Path::new(manifest).with_file_name("src/vk").read_dir()? {
            ash.scan(&super::read(&file?.path())?);
        }
        // A name that the scan misses loses its compile-time check, and nothing else would tell.
        for name in ["PFN_vkCmdDraw", "Device", "Buffer", "SubmitInfo"] {
            ensure!(ash.0.contains(name), "found no `{name}` in ash's source");
        }
        Ok(ash)
    }

    pub fn scan(&mut self, source: &str) {
        let words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
        let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
        for window in words.windows(3) {
            if let ["pub", "struct" | "union" | "type", name]
            | ["define_handle" | "handle_nondispatchable", name, _] = window
            {
                self.0.insert((*name).to_owned());
            }
        }
    }

    /// The path in `ash` of the first of these C types that it has.
    pub fn find(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
        names.into_iter().find_map(|name| {
            let name = name.as_ref();
            // `ash` has one type for a bitmask and its bits.
            let name = name.strip_prefix("Vk").unwrap_or(name);
            let name = name.replace("FlagBits", "Flags");
            self.0.contains(&name).then(|| format!("vk::{name}"))
        })
    }
}

fn cargo(root: &Path, arguments: &[&str]) -> Result<String> {
    let output = Command::new(env!("CARGO"))
        .args(arguments)
        .current_dir(root)
        .output()?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "cargo {arguments:?} failed: {errors}"
    );
    Ok(String::from_utf8(output.stdout)?)
}
